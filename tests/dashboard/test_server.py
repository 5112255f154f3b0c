import json
import shlex
import shutil
import socket
from pathlib import Path

import psutil
import pytest

from tests.dashboard.client import Dashboard
from tests.docs.manual import examples
from tests.evidence.runs import DEAD, FORMAT_1, Run
from tests.support.person import as_a_person
from tests.support.processes import alive, daemon_of, kill, wait_until

POLICY = "/api/chrome-host-policy"
WITH_DATA = [
    *((path, None) for path in ("/snapshot.json", "/events", "/healthz", "/panels/runs", POLICY)),
    (POLICY, {"action": "allow", "host": "example.test"}),
    ("/api/approvals", {"approvalId": "a1", "approve": True}),
    ("/api/stop", {}),
]


@pytest.mark.parametrize(("path", "body"), WITH_DATA)
def test_no_token_a_wrong_host_and_another_origin_are_refused(served, path, body):
    for headers, refusal in (
        ({"Authorization": None}, (401, "token_required")),
        ({"Authorization": "Bearer wrong-é"}, (401, "token_required")),
        ({"Host": f"rebound.test:{served.port}"}, (403, "wrong_host")),
        ({"Origin": "http://127.0.0.1:3000"}, (403, "wrong_origin")),
        ({"Origin": "null"}, (403, "wrong_origin")),
    ):
        response = served(path, body, **headers)
        assert (response.status, response.data["error"]["code"]) == refusal
    assert not (served.skfiy.home / "policy.toml").exists()


def test_it_binds_loopback_and_shows_its_token_nowhere(served):
    server, home = psutil.Process(served.opened["pid"]), served.skfiy.home
    listening = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", served.port)]
    shell = served("/", Authorization=None)
    assert "default-src 'none'" in shell.headers["content-security-policy"]
    again, status = served.skfiy.text("dashboard --no-open"), served.skfiy("status")
    outputs = [served.opened.stdout, again, status.stdout, shell.text, *server.cmdline()]
    assert served.url in again
    assert not any(served.token in text for text in outputs)
    files = [path for path in home.rglob("*") if path.is_file()]
    holders = {path for path in files if served.token.encode() in path.read_bytes()}
    assert holders == {Path(served.entry), home / "dashboard.key"}
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}
    for line in (*(f"cat {path}" for path in holders), f"grep -r submit {home}"):
        assert served.skfiy("policy", "check", "--command", line)["decision"] == "ask"
    shown = served.skfiy("terminal", "run", "--gate", "requested", "--", f"cat {served.entry}")
    assert 'value="[token]"' in shown["output"]


def test_the_entry_takes_only_the_right_token_from_a_file(served):
    def enter(token, origin="null"):
        response = served("/enter", f"token={token}".encode(), Authorization=None, Origin=origin)
        return response.status, served.token in response.text

    assert enter(served.token) == (200, True)
    assert enter("") == enter(served.token[:-1]) == enter(served.token * 99) == (401, False)
    assert enter(served.token, "http://127.0.0.1:1") == (403, False)


def test_status_finds_it_unaided_and_notices_a_dead_process(lone_skfiy):
    assert lone_skfiy("status")["readiness"]["dashboard"]["detail"] == "not running"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert lone_skfiy(f"dashboard --port {taken.getsockname()[1]}").status == "port_in_use"
    first = Dashboard(lone_skfiy)
    lone_skfiy("daemon stop")
    found = lone_skfiy("status")["readiness"]["dashboard"]
    assert (found["ready"], first.url in found["detail"]) == (True, True)
    assert lone_skfiy("dashboard --port 1").status == "dashboard_running"
    kill(psutil.Process(first.opened["pid"]))
    lost = lone_skfiy("status")["readiness"]["dashboard"]
    assert (lost["ready"], lost["detail"]) == (
        False,
        f"its process {first.opened['pid']} has ended",
    )
    second = Dashboard(lone_skfiy)
    assert second("/healthz", Authorization=f"Bearer {first.token}").status == 401


def test_the_manuals_commands_give_the_browser_a_file_and_leave_nothing(lone_skfiy, tmp_path):
    [example] = examples("monitoring", "sh", "The dashboard")
    start, stop = (shlex.split(line, comments=True)[1:] for line in example.splitlines())
    for name in ("xdg-open", "open"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/opened\n')
        (tmp_path / name).chmod(0o700)
    started = lone_skfiy(*start, env={"PATH": tmp_path, "DISPLAY": ":0"})
    server = psutil.Process(started["pid"])
    assert started["opened"]
    assert (tmp_path / "opened").read_text() == f"{started['auth']['entryFile']}\n"
    assert lone_skfiy(*stop)["stopped"]
    assert not alive([server])
    assert not list(lone_skfiy.home.glob("dashboard*"))


def test_the_command_line_and_the_dashboard_share_one_host_policy(dashboard):
    skfiy = dashboard.skfiy

    def rules(answer):
        return {rule["host"]: rule["decision"] for rule in answer["rules"]}

    assert skfiy("chrome policy set allow --host docs.test").status == "needs_terminal"
    skfiy("chrome policy set block --host ads.test")
    assert dashboard(POLICY, {"action": "allow", "host": " docs.test "}).status == 200
    both = {"ads.test": "block", "docs.test": "allow"}
    assert rules(skfiy("chrome policy")) == rules(dashboard(POLICY).data) == both
    assert 'docs.test" = "allow"' in (skfiy.home / "policy.toml").read_text()
    for bad in (
        {"action": "allow"},
        {"action": "allow", "host": "https://a.test/b"},
        {"action": "erase"},
        b"\xff",
        b"[" * 20_000,
    ):
        assert dashboard(POLICY, bad).status == 400
    assert rules(dashboard(POLICY, {"action": "reset", "host": "ads.test"}).data) == {
        "docs.test": "allow"
    }
    assert skfiy("chrome policy reset").status == "needs_terminal"
    assert as_a_person(skfiy, "chrome policy reset", b"y\n")[0] == 0
    assert dashboard(POLICY).data["rules"] == []


def test_a_run_cannot_reach_its_own_dashboard(dashboard, site):
    skfiy = dashboard.skfiy
    (skfiy.home / "policy.toml").write_text('version = 1\n[hosts]\n"*" = "allow"\n')
    for target in (dashboard.url, f"localhost:{dashboard.port}/runs", dashboard.entry):
        assert skfiy("begin", target).status == "denied"
    site.pages["/"] = f'<a href="{dashboard.address()}">Go</a>'
    with skfiy.begin(site.url) as run:
        assert run("act", "navigate", "--url", dashboard.url).status == "DENIED"
        run("act click --name Go")
        assert "Supervision" not in run("observe")


def test_the_snapshot_and_its_stream_follow_a_run_and_stay_bounded(dashboard, site):
    site.pages["/"] = "<button onclick=o.append(1)>Add</button><button>Delete</button><p id=o>"
    with dashboard.connect("/events") as connection, connection.getresponse() as events:
        run = dashboard.skfiy.begin(site.url, "--goal", "g1=Add", "--strict")
        run("batch", *["click --name Add"] * 32)
        run("act click --name Delete")
        outputs = (json.loads(each[5:]) for each in events if each.startswith(b"data:"))
        now = next(each for each in outputs if each["approvals"] and each["openRuns"] == [run.id])
    turn = now["currentTurn"]
    assert (turn["id"], turn["approvalState"], turn["stopState"]) == (
        run.id,
        "required",
        "available",
    )
    wait_until(lambda: "GATE_REQUIRED" in dashboard("/snapshot.json").text)
    replay = dashboard("/snapshot.json").data["replay"]
    assert replay["latestVerification"] == {
        "status": "GATE_REQUIRED",
        "text": 'click button "Delete"',
    }
    assert (len(replay["timelineTail"]), Path(replay["latestScreenshot"]).is_file()) == (30, True)
    kill(daemon_of(dashboard.skfiy))
    after = dashboard("/snapshot.json").data
    assert (after["currentTurn"]["state"], after["approvals"]) == ("interrupted", [])


def test_a_thousand_runs_come_a_page_at_a_time(lone_skfiy):
    dashboard = Dashboard(lone_skfiy)
    first = Run(lone_skfiy.home / "runs" / "r0").step().end()
    for number in range(1, 1000):
        (folder := first.folder.with_name(f"r{number}")).mkdir()
        (folder / "journal.jsonl").hardlink_to(first.path)
    page = dashboard("/panels/runs?page=99").text
    assert ("1,000 runs" in page, "Page 40 of 40" in page, page.count("<li>")) == (True, True, 25)
    assert "OBSERVED click button &#34;Save&#34;" in page
    assert "There is no run" in dashboard("/panels/replay?run=../runs/r0").text


def test_it_shows_failures_looks_and_old_runs_but_no_withdrawn_finding(lone_skfiy):
    dashboard, runs = Dashboard(lone_skfiy), lone_skfiy.home / "runs"
    run = Run(runs / "r1").check().judge().step(goal=None)
    run.step("NO_EFFECT", goal=None, findings=[DEAD])
    run.step("UNEXPECTED", "Send", goal=None, failure="POST /send 500").end()
    assert "ignores click" not in dashboard("/panels/findings").text
    assert "1 goal only looked at" in dashboard("/panels/runs").text
    assert "Withdrawn" in dashboard("/panels/replay?run=r1&step=3").text
    assert "POST /send 500" in dashboard("/panels/replay?run=r1&step=4").text
    shutil.copytree(FORMAT_1, runs / "old")
    assert "2 of 4 goals passed" in dashboard("/panels/replay?run=old").text
