import json
import time

import pytest

from tests.support.processes import wait_until

LOCKED = {"code": "session_locked", "message": "The screen is locked.", "fix": "Unlock it."}
REFUSED = {"code": "automation_denied", "message": "No Automation.", "fix": "Grant it."}


def write(path, data, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"schemaVersion": 1, **data}), encoding)


def commit_of(skfiy):
    return skfiy("status")["evidence"]["install"]["commit"]


def smoke(skfiy, name, encoding="utf-8", **facts):
    facts = {"result": "passed", "commit": commit_of(skfiy), "finishedAt": time.time(), **facts}
    path = skfiy.directory / ".skfiy-smoke" / f"{name}-{facts['commit']}.json"
    write(path, {"name": name, **facts}, encoding)


def alerts(answer):
    found = {alert["code"]: alert["band"] for alert in answer["alerts"]}
    return {code: band for code, band in found.items() if band != "Desktop session"}


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_lost_snapshot_is_never_taken_for_a_fresh_install(lone_skfiy):
    def snapshot():
        return lone_skfiy("status")["evidence"]["runtimeSnapshot"]

    path = lone_skfiy.home / "runtime-snapshot.json"
    assert snapshot() == {"state": "freshInstall", "path": str(path), "ageSeconds": None}
    lone_skfiy("begin . --surface files")
    assert lone_skfiy("status")["evidence"]["currentTurn"]["state"] == "running"
    lone_skfiy("daemon stop")
    old = path.read_bytes()
    assert (snapshot()["state"], json.loads(old)["currentTurn"]["state"]) == ("current", "idle")
    lone_skfiy("begin . --surface files")
    lone_skfiy("daemon stop")
    for damage, state in (
        (lambda: path.write_bytes(old), "stale-after-turn"),
        (lambda: path.write_text("{"), "invalid"),
        (path.unlink, "missing-after-turn"),
    ):
        damage()
        before, status = files_in(lone_skfiy.home / "runs"), lone_skfiy("status")
        reported = status["evidence"]["runtimeSnapshot"]
        assert (reported["state"], reported["ageSeconds"] >= 0) == (state, True)
        assert not status["readiness"]["runtime"]["ready"]
        assert status["evidence"]["currentTurn"] is None
        assert alerts(lone_skfiy("doctor")) == {f"runtime-snapshot-{state}": "Runtime snapshot"}
    assert (files_in(lone_skfiy.home / "runs"), path.exists()) == (before, False)


def test_a_stopped_task_shows_in_the_snapshot_without_its_request(dashboard):
    with dashboard.skfiy.start("ask run mkdir hunter2"):
        wait_until(lambda: dashboard.turn().get("state") == "approval_required")
        assert (dashboard.turn()["kind"], dashboard.turn()["subject"]) == (
            "task",
            "run mkdir hunter2",
        )
        assert dashboard("/api/stop", {}).data["taskStopped"]
    wait_until(lambda: dashboard.turn()["stopState"] == "stopped")
    assert (dashboard.turn()["subject"], dashboard("/snapshot.json").data["approvals"]) == ("", [])
    assert not (dashboard.skfiy.directory / "hunter2").exists()


def test_doctor_gives_each_failure_its_fix_and_changes_nothing(lone_skfiy):
    lone_skfiy("status")
    (lone_skfiy.home / "policy.toml").write_text("[hosts\n")
    before = files_in(lone_skfiy.home)
    answer = lone_skfiy("doctor", "--extension-id", "a" * 32, env={"PATH": "/nowhere"})
    checks = answer["preflight"]
    failed = [checks[name] for name in ("paths", "tmux", "providers")] + [
        checks["chrome"]["bridge"]
    ]
    assert [(each["state"], bool(each["fix"])) for each in failed] == [("failed", True)] * 4
    assert (answer.exit_code, checks["dashboard"]["server"]["state"]) == (1, "off")
    assert files_in(lone_skfiy.home) == before


def test_doctor_probes_the_dashboard_and_sends_its_token_nowhere_else(served, skfiy, site):
    def states(asker, *flags):
        return [
            each["state"] for each in asker("doctor", *flags)["preflight"]["dashboard"].values()
        ]

    assert states(served.skfiy) == ["ok", "ok"]
    assert states(served.skfiy, "--dashboard-url", f"localhost:{served.port}") == ["ok", "ok"]
    assert states(skfiy, "--dashboard-url", served.url) == ["ok", "unproven"]
    assert states(served.skfiy, "--dashboard-url", site.url) == ["failed", "off"]
    assert served.skfiy("doctor --dashboard-url ftp://localhost").status == "usage"


@pytest.mark.parametrize(
    ("blocker", "state", "alert"),
    [
        (LOCKED, "unproven", {"finder-automation-unproven": "Smoke evidence"}),
        (REFUSED, "failed", {"finder-automation-missing": "Permissions"}),
    ],
)
def test_a_locked_desktop_is_no_failed_grant(skfiy, blocker, state, alert):
    smoke(skfiy, "finder", result="blocked", blocker=blocker)
    answer = skfiy("doctor")
    assert answer["preflight"]["finder"]["automation"]["state"] == state
    assert alerts(answer) == {**alert, "smoke-blocked": "Smoke evidence"}


def test_stale_evidence_and_release_drift(skfiy):
    release = skfiy.directory / "docs/release-evidence/latest-alpha.json"
    smoke(skfiy, "dashboard", commit="old", finishedAt=time.time() - 60)
    write(release, {"tag": "alpha-1", "commit": "old"})
    drift = {"smoke-evidence-stale": "Smoke evidence", "release-drift": "Release drift"}
    assert alerts(skfiy("doctor")) == drift
    smoke(skfiy, "dashboard", encoding="utf-8-sig")
    write(release, {"tag": "alpha-2", "commit": commit_of(skfiy)})
    assert alerts(skfiy("doctor")) == {}
    newest = skfiy("status")["evidence"]["dashboardSmoke"]
    assert (newest["result"], newest["stale"]) == ("passed", False)
    smoke(skfiy, "cli", finishedAt=time.time() - 8 * 86400)
    smoke(skfiy, "ui", schemaVersion=2)
    write(release, {"tag": 7})
    assert set(alerts(skfiy("doctor"))) == {
        "smoke-evidence-stale",
        "smoke-invalid",
        "release-evidence-invalid",
    }


def test_a_password_that_is_learned_late_leaves_the_snapshot(lone_skfiy, site):
    site.pages["/"] = "<input type=password aria-label=Password>"
    with lone_skfiy.begin(f"{site.url}/?p=swordfish99") as run:
        run("act fill --name Password --text swordfish99")
    lone_skfiy("daemon stop")
    assert "/?p=[password]" in (lone_skfiy.home / "runtime-snapshot.json").read_text()
