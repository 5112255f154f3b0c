import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.processes import wait_until
from tests.verify.machine import APPROVAL, pin

COMMENT = "--coordinator-go https://github.com/team/app/issues/7#issuecomment-12"
CI_RULE = 'version = 1\n[hosts.lab-1]\nci = true\nreleaser = "coordinator"\n'
PERSON = Path(__file__).parents[1] / "native" / "person.py"


def stop_code(guardian):
    return json.loads(guardian.communicate(timeout=60)[0])["code"]


def test_a_receipt_is_written_once_for_a_started_lease_on_this_host(machine):
    machine.configure(approval="https://example.test/approved")
    assert machine.verify(f"release {APPROVAL}").status == "not_booked"
    machine.book()
    elsewhere = {"SKFIY_VERIFICATION_HOST": "lab-2"}
    for words, env, code in (
        ("launch --execute", None, "not_released"),
        ("release", None, "usage"),
        ("release --approval http://example.test/1", None, "usage"),
        (f"release {COMMENT}", None, "wrong_basis"),
        (f"release {APPROVAL} --lane other", None, "wrong_lane"),
        (f"release {APPROVAL}", elsewhere, "host_mismatch"),
        (f"release {APPROVAL}", None, "ok"),
        (f"release {APPROVAL}", None, "receipt_exists"),
        ("preflight", None, "no_guardian"),
        ("preflight", elsewhere, "host_mismatch"),
    ):
        assert machine.verify(words, env=env).status == code, words
    receipt = json.loads(machine.file("receipt.json").read_text())
    assert receipt["deadline"] - receipt["releasedAt"] <= 1200
    machine.configure(host="lab-2")
    assert "The receipt is for lab-1" in machine.verify("preflight", env=elsewhere)
    machine.configure(budget={"cpu_percent": 99})
    assert {machine.verify(words).status for words in ("guardian", "evidence")} == {
        "inputs_changed"
    }


def test_a_mistake_in_a_run_uses_up_no_epoch(machine, tmp_path):
    for flags in ("", "--approval 'https://a[b/1'", f"{APPROVAL} --seconds 20"):
        assert machine.verify(f"run --epoch 7 {flags}").status == "usage"
    if sys.platform == "linux":
        blind = machine.verify(f"run --epoch 7 {APPROVAL}")
        assert (blind.status, "--private-desktop" in blind) == ("no_display", False)
    (tmp_path / "skfiy-policy.toml").write_text('version = 1\n[apps]\n"python*" = "deny"\n')
    assert machine.verify(f"run --epoch 7 {APPROVAL}").status == "denied"
    assert not machine.ledger.exists()


def test_a_ci_host_releases_on_its_coordinators_comment(machine):
    machine.ledger.with_name("hosts.toml").write_text(CI_RULE)
    machine.book()
    for flags, code in (
        (COMMENT, "wrong_lane"),
        (f"--lane coordinator {APPROVAL}", "wrong_basis"),
        ("--lane coordinator --coordinator-go https://github.com/team/app/issues/7", "usage"),
        (f"--lane coordinator {COMMENT}", "ok"),
    ):
        assert machine.verify(f"release {flags}").status == code
    result = machine.verify("evidence")["result"]
    assert (result["outcome"], result["attempt"]) == ("not-run", "never-launched")
    assert {figure["value"] for figure in result["figures"]} == {None}


@pytest.mark.parametrize(
    ("changes", "code", "says"),
    [
        ({"subject": {"sha256": "0" * 64}}, "hash_mismatch", "pins 0000"),
        ({"subject": {"env": {"API_TOKEN": "x"}}}, "bad_config", "may not set API_TOKEN"),
        ({"inputs": {"gone.js": "0" * 64}}, "no_file", "gone.js"),
        ({"phases": {"open": 400}}, "bad_config", "at most 1200"),
        ({"stop_margin": 24}, "bad_config", "stop_margin"),
        ({"lane": "two words"}, "bad_config", "lane"),
        ({"budgets": 1}, "bad_config", "budgets"),
    ],
)
def test_launch_only_validates(machine, changes, code, says):
    machine.configure(**changes)
    answer = machine.verify("launch")
    assert (answer.status, says in answer) == (code, True), answer


def test_a_config_as_windows_saves_it_is_the_same_config(machine):
    machine.book()
    machine.verify(f"release {APPROVAL}")
    machine.path.write_text(machine.path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert machine.verify("launch")["executed"] is False
    assert machine.verify("preflight").status == "no_guardian"


def test_an_attempt_is_refused_without_the_guardians_heartbeat(bench):
    with bench.guarded() as guardian:
        assert bench.verify("guardian").status == "desktop_busy"
        assert bench.verify("drive").status == "wrong_stage"
        assert bench.finish().status == "not_cleaned"
        guardian.send_signal(signal.SIGSTOP)
        wait_until(lambda: time.time() - bench.state()["heartbeat"] > 2)
        lease = bench.verify("doctor")["gates"][-1]
        guardian.send_signal(signal.SIGCONT)
        assert (lease["result"], "heartbeat" in lease["detail"]) == ("fail", True)
        bench.file("stop").touch()
        assert stop_code(guardian) == "stop_file"
        assert bench.verify("preflight").status == "stopped"
    assert bench.finish()["cleaned"]


def test_skfiy_stop_between_two_stages_holds(machine):
    machine.book()
    machine.verify(f"release {APPROVAL}")
    machine.skfiy("stop")
    assert {machine.verify(stage).status for stage in ("guardian", "preflight")} == {"stopped"}


def test_the_stop_file_comes_thirty_seconds_before_the_deadline(bench):
    with bench.guarded("--seconds 65") as guardian:
        assert bench.verify("preflight").status == "no_time"
        receipt = json.loads(bench.file("receipt.json").read_text())
        assert receipt["deadline"] - receipt["stopAt"] == 30
        # As if it had been released 40 s ago.
        receipt |= {key: receipt[key] - 40 for key in ("releasedAt", "stopAt", "deadline")}
        bench.file("draft").write_text(json.dumps(receipt))
        bench.file("draft").replace(bench.file("receipt.json"))
        assert stop_code(guardian) == "deadline"
    assert json.loads(bench.file("stop").read_text())["code"] == "deadline"
    assert bench.state()["launches"] == []


def test_a_persons_takeover_stops_it(bench, lab):
    with bench.guarded() as guardian:
        subprocess.run([sys.executable, PERSON, "move", "9", "9"], env=lab.env, check=True)
        assert stop_code(guardian) == "takeover"


LAUNCHER = """
import asyncio, os, pathlib, sys
from skfiy.host import handover
from skfiy.model.caller import Caller
from skfiy.verify.attempt import Attempt
from skfiy.verify import launch
launch.HAS_LAUNCH_SERVICES, handover.OPEN = True, os.path.abspath("open")
attempt = Attempt.load("run.toml", Caller(pathlib.Path.cwd(), os.environ))
if sys.argv[1] != "lives":
    launch._register = launch._wait_for_process = lambda *_: os._exit(9)
asyncio.run(launch.launch_subject(attempt, "measured"))
os._exit(0)
"""
# As LaunchServices does, it starts the app as nobody's child, in a session of its own.
OPEN = """#!{python}
import os, pathlib, subprocess, sys, time
words = sys.argv[1:]
pathlib.Path({asked!r}).write_text(" ".join(words))
env = dict(words[at + 1].split("=", 1) for at, word in enumerate(words) if word == "--env")
[program] = pathlib.Path(words[words.index("-a") + 1], "Contents/MacOS").iterdir()
if {starts}:
    subprocess.run(["setsid", "-f", program, *words[words.index("--args") + 1 :]], env=env)
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("launcher", "starts", "ending"),
    [
        ("lives", True, "closed"),
        ("dies", True, "unregistered-stopped"),
        ("dies", False, "never-started"),
    ],
)
def test_launch_services_with_a_stand_in_for_open(bench, tmp_path, launcher, starts, ending):
    asked, sleep = tmp_path / "asked", shutil.which("sleep")
    (tmp_path / "open").write_text(
        OPEN.format(python=sys.executable, asked=str(asked), starts=starts)
    )
    (tmp_path / "open").chmod(0o700)
    bundle = {"id": "test.meter", "ui_element": True, "resources": ["run.toml"]}
    subject = {"executable": sleep, "sha256": pin(sleep), "args": ["600"], "mode": "launchservices"}
    bench.configure(subject={**subject, "bundle": bundle})
    with subprocess.Popen([sleep, "600"]) as namesake, bench.guarded() as guardian:
        subprocess.run(
            [sys.executable, "-c", LAUNCHER, launcher], env=bench.skfiy.env, cwd=tmp_path
        )
        contents = Path(bench.state()["launches"][0]["executable"]).parents[1]
        assert "test.meter" in (contents / "Info.plist").read_text()
        assert (contents / "Resources/run.toml").exists()
        if launcher == "lives":
            assert asked.read_text().startswith("-n -W --env ")
            guardian.terminate()
        assert stop_code(guardian) == (
            "launcher_died" if launcher == "dies" else "guardian_signalled"
        )
        assert (bench.state()["launches"][0]["state"], bench.processes()) == (ending, [])
        assert namesake.poll() is None
        namesake.kill()
