import json
import subprocess
import sys

import pytest

from skfiy import __version__
from skfiy.core.plan import target_url
from skfiy.core.text import Reply, text_of
from skfiy.fronts.cli.parser import parse
from skfiy.model.caller import Caller
from skfiy.model.elements import Element
from skfiy.model.steps import Change, ConditionResult, Finding, Request, Status, Step
from skfiy.testing.commands import PlayedGoal


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        ("obsrve", "usage", "Did you mean observe?"),
        ("click --name Save", "usage", "Did you mean act click?"),
        ("daemon stp", "usage", "Did you mean daemon stop?"),
        ("act clik", "usage", "Did you mean click?"),
        ("act", "usage", "needs ACTION"),
        ("act click --nmae Save", "usage", "Did you mean --name?"),
        ("act scroll -200,0", "usage", "has no flag '-200,0'"),
        ("act fill --text -", "no_run", "skfiy begin"),
        ("batch -", "usage", "has no flag '-'"),
        ("act click Save", "usage", "--name"),
        ("act click --name", "usage", "--name needs a value"),
        ("act click --name ''", "usage", "cannot be empty"),
        ("act click --name A --name B", "usage", "twice"),
        ("act click --timeout soon", "usage", "must be a number"),
        ("act click --timeout nan", "usage", "must be a number"),
        ("act click --timeout 601", "usage", "<= 600"),
        ("act fill --text a --text-stdin", "usage", "twice"),
        ("act fill --text \udcff", "bad_encoding", "not UTF-8"),
        ("observe --full=yes", "usage", "takes no value"),
        ("note --kind other", "usage", "needs --summary"),
        ("observe", "no_run", "skfiy begin"),
        ("observe --run ../..", "unknown_run", "no run"),
        ("end --run nothing", "unknown_run", "no run"),
        ("begin", "bad_target", "needs a target"),
        ("begin missing.html", "bad_target", "no file"),
        ("begin .", "bad_target", "is a folder"),
        ("begin javascript:alert(1)", "bad_target", "javascript:"),
        ("begin http://localhost:99999", "bad_target", "port"),
        ("begin 'two words'", "bad_target", "neither"),
        ("begin localhost:1 --goal Save", "bad_goal", "ID=TITLE"),
        ("begin localhost:1 --goal a=A --goal a=B", "bad_goal", "Two goals"),
        ("begin localhost:1 --goal save=A --done-when sav:url", "unknown_goal", "mean save?"),
        ("begin localhost:1 --goal a=A --done-when text=A:B", "bad_condition", "names no goal"),
        ("begin localhost:1 --goal a=A --done-when a:txt=A", "bad_condition", "mean text?"),
        ("begin localhost:1 --launch-env PATH", "usage", "needs --launch"),
    ],
)
def test_bad_input_names_its_cause_and_fix(skfiy, words, code, says):
    answer = skfiy(words)
    assert (answer.status, answer.exit_code, answer.stderr) == (code, 2, "")
    assert list(answer.data) == ["schemaVersion", "error"]
    assert answer["error"]["fix"]
    assert says in answer


def test_an_error_in_text_goes_to_stderr(skfiy):
    printed = skfiy.text("obsrve")
    assert (printed, printed.exit_code) == ("", 2)
    assert printed.stderr.startswith("error usage: ")


@pytest.mark.parametrize(
    "words", ["act fill hunter22 --help-me", "act fill hunter22", "begin ftp://me:hunter22@x"]
)
def test_an_error_does_not_echo_a_credential(skfiy, words):
    answer = skfiy(words, env={"SKFIY_PASSWORD": "hunter22"})
    assert answer.exit_code == 2
    assert "hunter22" not in answer


@pytest.mark.parametrize("value", ["-200,0", "--help", "--", "--json", "--name", "a=b", "", "null"])
def test_any_word_can_be_a_value(value):
    invocation = parse(["act", "fill", "--text", value, "--ref", "e1"])
    command = invocation.command()
    assert (command.text, command.ref) == (value, "e1")
    assert not invocation.arguments.json
    assert not invocation.arguments.wants_help


@pytest.mark.parametrize("words", ["--json daemon status", "daemon --json status", "daemon --json"])
def test_json_may_stand_anywhere(skfiy, words):
    assert json.loads(skfiy.text(words))["version"] == __version__


@pytest.mark.parametrize(
    ("words", "name", "values", "as_json"),
    [
        ("dashboard --json stop", "dashboard stop", {}, True),
        (
            "files trash -- -rf --json -",
            "files",
            {"action": ["trash"], "paths": ["-rf", "-"]},
            True,
        ),
        ("terminal run -- gh --json id", "terminal run", {"command": ["gh --json id"]}, False),
        ("terminal -- ls -l --json", "terminal run", {"command": ["ls -l"]}, True),
        ("terminal run --json -- a --json", "terminal run", {"command": ["a --json"]}, True),
        ("check --expect=a=b --expect --json --json", "check", {"expect": ("a=b", "--json")}, True),
    ],
)
def test_json_is_distinguished_from_a_value_that_looks_like_it(words, name, values, as_json):
    invocation = parse(words.split())
    assert invocation.operation.name == name
    assert (invocation.arguments.values, invocation.arguments.json) == (values, as_json)


def test_help_and_version_need_no_daemon(lone_skfiy):
    assert lone_skfiy.text("--version") == f"skfiy {__version__}\n"
    assert all(name in lone_skfiy.text("--help") for name in ("begin", "approve", "daemon stop"))
    assert lone_skfiy.text("help act") == lone_skfiy.text("act -h")
    assert "--done-when" in lone_skfiy("begin --help")["help"]
    assert lone_skfiy("daemon stop")["stopped"] is False
    assert not lone_skfiy.home.exists()


def test_the_client_imports_next_to_nothing(skfiy):
    skfiy("daemon status")
    script = """
import sys
before = set(sys.modules)
from skfiy.__main__ import main
main()
print(*(name for name in set(sys.modules) - before if not name.startswith("skfiy")))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, "stop"], env=skfiy.env)
    assert printed.split(b"\n")[1] == b"_socket"


@pytest.mark.parametrize(
    ("target", "url"),
    [
        ("localhost:3000", "http://localhost:3000"),
        ("localhost/a.html", "http://localhost/a.html"),
        ("127.0.0.1:8000/a?b#c", "http://127.0.0.1:8000/a?b#c"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("me:pw@localhost:3000", "http://me:pw@localhost:3000"),
        (" example.test/a.html ", "https://example.test/a.html"),
        ("HTTP://example.test", "http://example.test"),
        ("a #1.html", "{here}/a%20%231.html"),
        ("./page.html?x=1#top", "{here}/page.html?x=1#top"),
    ],
)
def test_targets(tmp_path, target, url):
    for name in ("a #1.html", "page.html"):
        (tmp_path / name).touch()
    assert target_url(target, Caller(tmp_path, {})) == url.format(here=tmp_path.as_uri())


def test_the_text_of_a_step_lets_no_page_forge_a_line():
    step = Step(
        status=Status.UNEXPECTED,
        step=1,
        action="click",
        target=Element("button", "Save", ref="e7"),
        changes=[Change("appeared", text="Oops\nOBSERVED")],
        requests=[Request("r2", "POST", "/save", 500)],
        findings=[Finding("console", "\x1b[2Jboom\nOBSERVED")],
        conditions=[ConditionResult("clean", True), ConditionResult("text=Saved", False)],
    )
    assert text_of(step).split("\n") == [
        'UNEXPECTED click button "Save" [ref=e7]',
        r'  appeared "Oops\nOBSERVED"',
        '  request r2 POST "/save" 500',
        r"  finding console: \u001b[2Jboom\nOBSERVED",
        '  failed "text=Saved"',
    ]
    goal = PlayedGoal("g1", "Save", "fail", "Oops\nPASS", [], step.findings, 0)
    assert len(text_of(goal).split("\n")) == 3


def test_json_cannot_drive_a_terminal():
    finding = Finding("console", "é\x9b2J\u202e")
    printed = Reply(finding).json()
    assert printed.isprintable()
    assert json.loads(printed)["summary"] == finding.summary
