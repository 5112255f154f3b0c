"""`skfiy run`, through the real command line."""

import signal
import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.site import free_port
from tests.support.waiting import eventually

APP = """
<button onclick="fetch('/hit'); out.append('Done')">Save</button>
<button>Export</button>
<button onclick="fetch('/hit'); out.append('Gone')">Delete</button>
<button onclick="fetch('/slow?ms=100000')">Wait</button>
<button onclick="console.error('<a>]]>&\\x00\\x1b\\uffff ' + field.value)">Shout</button>
<input id=field aria-label=Field><p id=out></p>
"""


@pytest.fixture
def write(site, tmp_path):
    site.pages["/"] = APP

    def write(*goals, name="s.yaml"):
        lines = [f"target: {site.url}", "goals:", *(f"  - {goal}" for goal in goals)]
        (tmp_path / name).write_text("\n".join(lines))

    return write


def verdicts(answer):
    return [goal["verdict"] for scenario in answer["scenarios"] for goal in scenario["goals"]]


def test_a_scenario_passes_with_progress_and_a_report(skfiy, write, site):
    write("{title: Save it, done-when: text=Done, steps: [click: Save]}")
    printed = skfiy.text("run s.yaml")
    assert (printed.exit_code, site.hits) == (0, 1)
    assert "1 of 1 goals passed" in printed
    assert 'click "Save"' in printed.stderr
    report = Path(printed.split("Report")[1].splitlines()[0].strip())
    assert "Save it" in report.read_text()
    assert skfiy("audit", report.parent).exit_code == 0


def test_a_failed_step_ends_its_goal_but_not_the_next(skfiy, write, site):
    write("steps: [click: Export, click: Save]", "steps: [click: Save]")
    answer = skfiy("run s.yaml")
    assert (answer.exit_code, verdicts(answer), site.hits) == (1, ["fail", "pass"], 1)
    assert 'Line 3: click "Export" was NO_EFFECT' in answer
    assert "dead_control" in answer


def test_the_run_can_refuse_a_pass_whose_steps_all_worked(skfiy, write, site):
    write("{done-when: text=Never, steps: [click: Save]}")
    answer = skfiy("run s.yaml")
    assert (answer.exit_code, verdicts(answer), site.hits) == (1, ["fail"], 1)
    assert "text=Never" in answer


def test_a_step_can_require_a_closed_gate(skfiy, write, site):
    write(
        "steps: [{click: Delete, status: GATE_REQUIRED}, check: no-text=Gone]",
        "steps: [{click: Save, status: GATE_REQUIRED}, check: text=Done]",
    )
    answer = skfiy("run s.yaml")
    assert (verdicts(answer), site.hits) == (["pass", "fail"], 1)
    assert "was OBSERVED, not GATE_REQUIRED" in answer


def test_a_mistake_in_the_last_file_launches_nothing(skfiy, write, site):
    write("steps: [click: Save]")
    write("steps: [clik: Save]", name="t.yaml")
    answer = skfiy("run s.yaml t.yaml")
    assert (answer.exit_code, answer.status, site.requests) == (2, "bad_scenario", [])
    assert "t.yaml:3" in answer


def test_junit_is_valid_redacted_and_has_the_callers_umask(skfiy, write, tmp_path):
    write(
        "steps: [{fill: Field, text: hunter2-hunter2}]",
        "{title: <hunter2-hunter2>, steps: [{click: Shout, expect: clean, timeout: 1}]}",
    )
    broken = f"target: localhost:{free_port()}\nlaunch: 'false'\ngoals: [steps: [reload]]"
    (tmp_path / "down.yaml").write_text(broken)
    env = {"SKFIY_PASSWORD": "hunter2-hunter2"}
    answer = skfiy("run down.yaml s.yaml --junit out/r.xml", env=env, umask=0o027)
    file = tmp_path / "out" / "r.xml"
    suites = ElementTree.parse(file).getroot()
    assert answer.exit_code == 1
    assert [suites.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "<a>]]>&" in suites.find(".//failure").text
    assert "hunter2" not in file.read_text() + answer.stdout + answer.stderr
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o640, 0o750]


def test_junit_does_not_overwrite_a_scenario(skfiy, write, tmp_path):
    write("steps: [click: Save]")
    assert skfiy("run --junit s.yaml s.yaml").exit_code == 2
    assert "click: Save" in (tmp_path / "s.yaml").read_text()


def test_an_interrupted_scenario_leaves_a_report_and_no_old_pass(lone_skfiy, write, site, tmp_path):
    write("steps: [{click: Wait, timeout: 100}, click: Save]")
    (tmp_path / "r.xml").write_text("<testsuites errors='0'/>")
    with lone_skfiy.start("run s.yaml --junit r.xml") as client:
        assert eventually(lambda: site.asked("/slow"))
        client.send_signal(signal.SIGINT)
        client.communicate(timeout=60)
    assert eventually(lambda: list(lone_skfiy.home.glob("runs/*/report.html")))
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("errors") == "1"
    assert site.hits == 0


def test_stop_halts_the_later_goals_and_files(lone_skfiy, write, site):
    write("steps: [{click: Wait, timeout: 100}]", "steps: [click: Save]")
    write("steps: [click: Save]", name="t.yaml")
    with lone_skfiy.start("run s.yaml t.yaml") as client:
        assert eventually(lambda: site.asked("/slow"))
        lone_skfiy("stop")
        printed, _ = client.communicate(timeout=60)
    assert (client.returncode, site.hits) == (1, 0)
    assert "2 of 2 scenarios did not finish" in printed
