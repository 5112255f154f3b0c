import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from skfiy.model.entries import ScreenshotEntry, SendEntry, StepEntry
from tests.docs.manual import examples
from tests.docs.reader import shell_of
from tests.support.processes import wait_until
from tests.verify.killing import kill_and_check
from tests.verify.machine import APP, APP_ENV, APPROVAL, PHASES


def neighbour(lab, events):
    """A second such app, with a busy page."""
    env = APP_ENV | {"SKFIY_VERIFY_EVENTS": str(events)}
    return lab.app(sys.executable, APP / "main.py", APP / "busy.html", "shown", env=env)


@pytest.mark.long
def test_the_manuals_run_passes_a_light_page_beside_a_busy_neighbour(bench, lab, tmp_path):
    bench.configure(qualify=True)
    with neighbour(lab, events := tmp_path / "events") as other:
        wait_until(lambda: events.exists() and '"frames"' in events.read_text())
        [example] = examples("verify", "sh")
        done = shell_of(bench.skfiy)(example.replace("/srv/skfiy", str(bench.skfiy.directory)))
        theirs = {other.pid, *(each.pid for each in psutil.Process(other.pid).children(True))}
        assert other.poll() is None
    assert (done.returncode, "\nPASS" in done.stdout) == (0, True), done
    readings = [each for sample in bench.facts("sample") for each in sample["readings"]]
    assert not theirs & {each["process"][0] for each in readings}
    assert len({each["process"][0] for each in readings if each["role"] == "web-content"}) == 3
    launches = bench.state()["launches"]
    assert [each["state"] for each in launches] == ["closed"] * 5
    assert (bench.booking["cleaned"], bench.processes()) == (True, [])

    journal = bench.journal("measured")
    clicks = [e.target for e in journal if isinstance(e, SendEntry) and e.action == "click"]
    assert clicks == ['menuitem "Show meter"', 'menuitem "Put away"'] * 3
    assert not any(each.file for each in journal if isinstance(each, ScreenshotEntry))

    [batch] = tmp_path.glob(".skfiy-verify/*")
    subprocess.run(["sha256sum", "--quiet", "-c", "files.txt"], cwd=batch, check=True)
    assert bench.skfiy("verify", "check", batch, env={"SKFIY_BOOKING_LEDGER": None})["ok"]
    manifest = json.loads((batch / "manifest.json").read_text())
    manifest["outcomes"]["figures"][0]["value"] = 0.1
    (batch / "manifest.json").write_text(json.dumps(manifest))
    assert "do not follow from the facts" in bench.skfiy("verify", "check", batch)
    (batch / "samples.csv").write_text("")
    assert "samples.csv is missing, or was changed" in bench.skfiy("verify", "check", batch)
    assert bench.verify(f"evidence --output {batch}").status == "evidence_refused"


@pytest.mark.long
def test_a_busy_page_fails_its_budget_step_by_step(bench, tmp_path):
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile/notes.txt").write_text("made up")
    bench.configure("busy", subject={"profile": "profile"})
    with bench.guarded():
        assert bench.verify("preflight").exit_code == 0
        launch = bench.verify("launch --execute", env={"API_TOKEN": "t"})["launch"]
        wait_until(lambda: bench.file("records/measured.events").exists())
        env = psutil.Process(launch["subject"][0]).environ()
        assert (Path(env["HOME"], "notes.txt").read_text(), "API_TOKEN" in env) == (
            "made up",
            False,
        )
        doctor = bench.verify("doctor")
        results = {gate["name"]: gate["result"] for gate in doctor["gates"]}
        assert (results["running"], results["visible"]) == ("pass", "fail")
        assert doctor["activation"] == "not-invoked"
        with bench.start("drive") as drive:
            wait_until(lambda: bench.state()["controller"])
            assert bench.verify("drive").status == "controller_exists"
            result = json.load(drive.stdout)["result"]
        assert (result["outcome"], drive.returncode) == ("fail", 1), result["reasons"]
        assert bench.verify("drive").status == "wrong_stage"
    assert bench.verify("evidence")["result"] == result


@pytest.mark.long
def test_a_frozen_page_is_not_run_and_a_second_run_on_its_lease_is_refused(bench):
    bench.configure("frozen")
    bench.book()
    bench.verify(f"release {APPROVAL}")
    with bench.start("run") as one, bench.start("run") as other:
        printed = sorted(each.stdout.read() for each in (one, other))
    assert ("error" in json.loads(printed[0]), "did not keep moving" in printed[1]) == (True, True)
    assert json.loads(printed[1])["result"]["outcome"] == "not-run"


def test_a_configured_item_passes_a_gate_of_words_but_not_a_denial(bench, tmp_path):
    bench.skfiy.env["SKFIY_MODE"] = "strict"
    bench.configure(close={"item": "Delete meter"}, phases=PHASES | {"baseline": 3})
    with bench.start(f"run --epoch 1 {APPROVAL}") as run:
        wait_until(lambda: bench.facts("sample"), 90)
        (tmp_path / "draft").write_text('version = 1\n[apps]\n"python*" = "deny"\n')
        (tmp_path / "draft").replace(tmp_path / "skfiy-policy.toml")
        result = json.load(run.stdout)["result"]
    [close] = [e for e in bench.journal("preflight") if isinstance(e, StepEntry) and e.passage]
    assert (close.act.name, close.answer.status) == ("Delete meter", "OBSERVED")
    assert close.passage.opened_by == "requested"
    assert (result["outcome"], result["attempt"]) == ("not-run", "interrupted")
    assert json.loads(bench.file("stop").read_text())["code"] == "denied"
    assert not any(isinstance(entry, SendEntry) for entry in bench.journal("measured"))
    assert not any(each["purpose"] == "measured" for each in bench.facts("action"))


@pytest.mark.long
def test_a_window_that_opens_behind_is_activated_once(bench):
    bench.configure(subject={"args": [str(APP / "main.py"), str(APP / "frozen.html"), "inactive"]})
    assert "did not keep moving" in bench.verify(f"run --epoch 1 {APPROVAL}")
    steps = [each.answer for each in bench.journal("preflight") if isinstance(each, StepEntry)]
    assert [(each.action, each.status) for each in steps] == [
        ("click", "OBSERVED"),
        ("switch", "OBSERVED"),
    ]
    assert bench.state()["activations"] == {"preflight": "_NET_ACTIVE_WINDOW"}


@pytest.mark.long
def test_losing_activation_ends_the_run(bench, lab):
    bench.configure(phases=PHASES | {"open": 60})
    with bench.start(f"run --epoch 1 {APPROVAL}") as run:
        wait_until(lambda: any(each["phase"] == "open" for each in bench.facts("sample")), 90)
        with lab.app("xterm"):
            result = json.load(run.stdout)["result"]
    assert (result["outcome"], result["attempt"]) == ("not-run", "interrupted")
    assert "is fail" in result["reasons"][0]
    assert "process" in result["reasons"][0]


def test_skfiy_stop_ends_the_attempt_and_nothing_more_is_sent(bench):
    bench.configure(phases=PHASES | {"open": 60})
    bench.skfiy("stop")  # One from before the attempt does not count.
    with bench.start(f"run --epoch 1 {APPROVAL}") as run:
        wait_until(lambda: any(each["phase"] == "open" for each in bench.facts("sample")), 90)
        bench.skfiy("stop")
        answer = json.load(run.stdout)
    result = answer["result"]
    assert (run.returncode, result["outcome"], result["attempt"]) == (1, "not-run", "interrupted")
    assert "skfiy stop" in result["reasons"][0]
    received = [each["name"] for each in bench.facts("action") if each["purpose"] == "measured"]
    assert received == ["Show meter"]
    assert (answer["cleaned"], bench.booking["cleaned"], bench.processes()) == (True, True, [])


@pytest.mark.parametrize("victim", ["controller", "guardian", "subject"])
@pytest.mark.long
def test_sigkill_leaves_no_stray_process_and_no_false_cleaned(bench, victim):
    kill_and_check(bench, victim, "preflight")
