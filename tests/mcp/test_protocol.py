"""The server, tested with raw lines, including those that no well-behaved client sends."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

from skfiy.fronts.jsonrpc import MAX_LINE
from tests.support.cli import EXECUTABLE, Skfiy
from tests.support.processes import daemon_of, kill, wait_until

STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
}
DELETE = {"action": "click", "name": "Delete all plants"}


class Wire:
    def __init__(self, process):
        self.process = process

    def exchange(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
        return self.exchange(json.dumps(message).encode())

    def __call__(self, tool, **arguments):
        answer = self.request("tools/call", name=f"skfiy_{tool}", arguments=arguments)
        return answer["result"]["content"][0]["text"]


@contextmanager
def wire_of(skfiy, **env):
    command, pipe = [EXECUTABLE, "mcp", "serve", "--stdio"], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=skfiy.env | env, cwd=skfiy.directory
    ) as process:
        yield Wire(process)


@pytest.fixture(scope="module")
def wire(shared_home):
    with wire_of(Skfiy(shared_home, shared_home.parent)) as wire:
        yield wire
    assert wire.process.returncode == 0


@pytest.mark.parametrize(
    ("wanted", "agreed"),
    [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("2099-01-01", "2025-11-25")],
)
def test_the_handshake_agrees_on_a_version(wire, wanted, agreed):
    result = wire.request("initialize", protocolVersion=wanted, capabilities={})["result"]
    assert result["protocolVersion"] == agreed


def test_an_unknown_stateless_version_gets_the_supported_ones(wire):
    error = wire.request("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2099"})
    assert error["error"]["code"] == -32022
    assert error["error"]["data"] == {"requested": "2099", "supported": ["2026-07-28"]}


def test_a_stateless_request_must_state_the_capabilities_of_its_client(wire):
    answer = wire.request("ping", _meta={"io.modelcontextprotocol/protocolVersion": "2026-07-28"})
    assert answer["error"]["code"] == -32602
    assert "clientCapabilities" in answer["error"]["message"]


CALL = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":%b}'
BAD_LINES = {
    "not JSON": (b"{nope", None, -32700),
    "not UTF-8": (b'{"jsonrpc":"2.0","id":1,"method":"\xff"}', None, -32700),
    "a list": (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', None, -32600),
    "too deep": (CALL % (b"[" * 100_000), None, -32700),
    "too long": (b"x" * (2 * MAX_LINE + 5), None, -32600),
    "no such method": (b'{"jsonrpc":"2.0","id":"a","method":"prompts/list"}', "a", -32601),
    "no tool named": (CALL % b"{}", 1, -32602),
    "arguments in a list": (CALL % b'{"name":"skfiy_act","arguments":[]}', 1, -32602),
    "half a character": (CALL % rb'{"name":"skfiy_act","arguments":{"text":"\ud83d"}}', 1, -32700),
    "no version": (b'{"id":1,"method":"ping"}', 1, -32600),
}


@pytest.mark.parametrize("case", BAD_LINES)
def test_a_bad_line_gets_one_error_and_the_server_goes_on(wire, case):
    line, id, code = BAD_LINES[case]
    answer = wire.exchange(line)
    assert (answer.get("id"), answer["error"]["code"]) == (id, code)
    assert None not in answer.values()
    assert wire.request("ping")["result"] == {}


def test_blank_lines_notifications_and_stray_responses_get_no_answer(wire):
    lines = [
        b'\xef\xbb\xbf{"jsonrpc":"2.0","method":"notifications/initialized"}',
        b"",
        b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":99}}',
        b'{"jsonrpc":"2.0","id":"skfiy-1","result":{"action":"accept"}}',
        b'{"jsonrpc":"2.0","id":0,"method":"ping","params":null}',
    ]
    assert wire.exchange(b"\r\n".join(lines)) == {"jsonrpc": "2.0", "id": 0, "result": {}}


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("act", {"action": "click", "nmae": "Save"}, "no argument 'nmae'.\n  Did you mean name?"),
        ("act", {"action": "clik"}, "Did you mean click?"),
        ("act", {}, "missing required field `action`"),
        ("act", {"action": "back", "timeout": 601}, "<= 600"),
        ("begin", {"done_when": []}, "Did you mean doneWhen?"),
        ("batch", {"steps": [{"action": "back"}, {"txt": ""}]}, "steps[1] has no argument 'txt'"),
        ("status", {"verbose": True}, "It takes none."),
        ("check", {"expect": "text=A", "timeout": None}, 'skfiy_begin {"target": "URL"}'),
    ],
)
def test_bad_arguments_are_explained_to_the_model(wire, tool, arguments, words):
    assert words in wire(tool, **arguments)


def test_status_reports_what_is_missing(skfiy):
    with wire_of(skfiy, SKFIY_BROWSER="no-such-browser", SKFIY_BYPASS_APPROVAL="ask") as wire:
        status = wire("status")
        assert "browser not ready: SKFIY_BROWSER names" in status
        assert "approval mode strict" in status
        loosened = wire("begin", target="https://shop.invalid", owner="yours")
        assert loosened.startswith("error needs_person")
        assert "needs_person" in wire("begin", target="localhost:1", launch="true")
        assert "needs_person" in wire("begin", launch="true")
        assert "needs_person" in wire("begin", target="mousepad", allowForeground=True)
        assert "needs_person" in wire("begin", target="mousepad", owner="yours")
    assert skfiy("status")["readiness"]["browser"]["ready"]


def test_an_unusable_home_fails_the_calls_and_not_the_handshake(skfiy, tmp_path):
    (tmp_path / "file").touch()
    with wire_of(skfiy, SKFIY_HOME=str(tmp_path / "file")) as wire:
        assert wire.request("tools/list")["result"]["tools"]
        assert wire("status").startswith("error unsafe_home")


def test_a_strict_run_belongs_to_its_client_and_needs_a_person(skfiy, app):
    with wire_of(skfiy) as wire:
        run = wire("begin", target=app.url, strict=True).split()[1]

        held = wire("act", **DELETE, gate="approved")
        approval = re.search(r"`skfiy approve (\w+)` at a terminal", held)[1]
        assert f"repeat with `approval` {approval}" in held
        assert wire("act", **DELETE, approval=approval).startswith("GATE_REQUIRED")

        with wire_of(skfiy, SKFIY_RUN=run) as other:
            assert other("observe").startswith("error no_run")
            assert other("act", **DELETE, run=run).startswith("error foreign_run")
            assert other("end", run=run).startswith("error foreign_run")
            assert other("end", all=True) == "No run is open."
            assert run not in other("status")
        assert skfiy("observe", "--run", run).status == "ok"

        def call(arguments, **round):
            params = {"name": "skfiy_act", "arguments": arguments, "_meta": STATELESS}
            return wire.request("tools/call", **params, **round)

        yes = {"gate": {"action": "accept", "content": {"allow": True}}}
        asked = call(DELETE, inputResponses=yes)["result"]
        assert asked["resultType"] == "input_required"
        state = asked["requestState"]
        assert "error" in call(DELETE, inputResponses=yes, requestState="0" * 32)
        assert "error" in call(DELETE | {"name": "Add"}, inputResponses=yes, requestState=state)
        assert len(app.garden.plants) == 4
        assert not call(DELETE, inputResponses=yes, requestState=state)["result"]["isError"]
        assert app.garden.plants == []
        assert "error" in call(DELETE, inputResponses=yes, requestState=state)

        wire.process.kill()
    wait_until((skfiy.home / "runs" / run / "report.html").exists)


def test_after_the_daemon_dies_the_next_call_starts_another(lone_skfiy, site):
    site.pages["/"] = """<button onclick="fetch('/hit')">Go</button>"""
    with wire_of(lone_skfiy) as wire:
        run = wire("begin", target=site.url).split()[1]
        daemon = daemon_of(lone_skfiy)
        site.routes["/hit"] = lambda _: kill(daemon) or site.routes["/fail"]
        lost = wire("act", action="click", name="Go")
        assert lost.startswith("error daemon_gone")
        assert "skfiy_end writes the run's reports" in lost
        assert wire("observe").startswith("error run_interrupted")
        assert wire("end").startswith(f"ended {run}")
        assert site.hits == 1


def test_the_server_loads_nothing_heavy():
    program = "import sys, skfiy.fronts.cli.local, skfiy.fronts.mcp_server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = ("skfiy.core.", "skfiy.surfaces.", "skfiy.testing.", "mcp", "jinja2", "yaml", "psutil")
    # The table of operations needs each feature's commands, and the packages that contain them.
    light = {"skfiy.core.operation", "skfiy.core.text"}
    for name in loaded:
        if name.startswith("skfiy.") and name.endswith(".commands"):
            light |= {name, name.removesuffix(".commands")}
    assert [name for name in loaded if name.startswith(heavy) and name not in light] == []


def test_the_command_has_help_and_one_spelling(skfiy):
    assert "mcp serve --stdio" in skfiy.text("mcp serve --help")
    assert skfiy("mcp serve --http").status == "usage"
