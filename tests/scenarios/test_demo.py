import os
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from skfiy.host.desktop.notify import open_on_desktop
from skfiy.model.caller import Caller
from skfiy.model.steps import Finding, Status
from skfiy.testing.commands import DemoResult, PlayedGoal, PlayedStep
from skfiy.testing.demo import EXPECTED, Garden, compare, serve


@pytest.fixture
def desktop(tmp_path):
    """Returns an environment in which the desktop's opener records its argument."""
    for name in ("open", "xdg-open"):
        (tmp_path / name).write_text('#!/bin/sh\necho "$1" > "$OPENED"\n')
        (tmp_path / name).chmod(0o755)
    return {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "DISPLAY": ":4711",
        "SSH_CONNECTION": "",
        "OPENED": str(tmp_path / "opened"),
    }


def test_the_demo_finds_what_was_planted_and_opens_the_report(skfiy, desktop, tmp_path):
    answer = skfiy("demo", env=desktop)
    assert answer.exit_code == 0, answer
    caught = [exhibit["status"] for exhibit in answer["exhibits"] if exhibit["planted"]]
    assert caught == ["NO_EFFECT", "NOT_VISIBLE", "UNEXPECTED", "GATE_REQUIRED"]
    assert (tmp_path / "opened").read_text().strip() == answer["report"]
    assert "Export the list" in Path(answer["report"]).read_text()


def test_nothing_is_opened_without_a_desktop(desktop, tmp_path):
    remote = desktop | {"DISPLAY": "", "SSH_CONNECTION": "yes"}
    assert not open_on_desktop("report.html", Caller(tmp_path, remote))
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("status", "kinds", "exports", "exit_code"),
    [
        (Status.NO_EFFECT, ["dead_control"], 0, 0),
        (Status.OBSERVED, ["dead_control"], 0, 1),
        (Status.NO_EFFECT, [], 0, 1),
        (Status.NO_EFFECT, ["dead_control", "console"], 0, 1),
        (Status.NO_EFFECT, ["dead_control"], 1, 1),
    ],
)
def test_the_demo_fails_unless_answer_and_app_agree(status, kinds, exports, exit_code):
    step = PlayedStep(1, "click", Status.OBSERVED, status)
    findings = [Finding(kind, "…") for kind in kinds]
    goal = PlayedGoal("export", "Export", "fail", "", [step], findings, 0)
    exhibit = compare(goal, EXPECTED["export"], Garden(exports=exports))
    assert DemoResult([exhibit], "", "", opened=False).exit_code == exit_code


def test_the_app_exposes_its_true_state():
    request = build_opener(ProxyHandler({})).open
    with serve() as app:
        request(f"{app.url}api/plants", b"Sage").close()
        with pytest.raises(HTTPError, match="500") as failure:
            request(f"{app.url}api/name", b"Roof")
        failure.value.close()
    assert (app.garden.plants[-1], app.garden.failed_saves) == ("Sage", 1)
