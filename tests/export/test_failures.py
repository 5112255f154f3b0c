"""How export treats steps that failed or were UNPROVEN."""

import pytest

from skfiy.model.entries import Goal
from skfiy.model.steps import ConditionResult, Request
from tests.evidence.runs import ESCAPE, Run

REFUSED = {"failure": "POST /save 401", "requests": [Request("r1", "POST", "/save", 401)]}
TAKEN = {"requests": [Request("r2", "POST", "/save", 200)]}


@pytest.fixture
def export(skfiy):
    def export(run, *flags):
        exported = skfiy("export", run.end().folder, *flags)
        return exported["text"], " ".join(exported["caveats"])

    return export


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "r1")


@pytest.mark.parametrize(
    ("asked", "kept"), [("failure=401", "failure=401"), ("failure=[password]", "failure")]
)
def test_an_expected_failure_is_expected_again(run, export, asked, kept):
    run.step(act={"expect": (asked,)}, expect={asked: True}, **REFUSED).judge()
    assert f"expect: {kept}\n" in export(run)[0]


def test_an_unexpected_failure_fails_the_test(run, export):
    text, caveats = export(run.step("UNEXPECTED", **REFUSED).judge("fail"))
    assert ("expect: failure" in text, "the test fails here" in caveats) == (False, True)


def test_a_failure_whose_repeat_worked_and_an_idle_key_are_left_out(run, export):
    run.step("UNEXPECTED", **REFUSED).step(**TAKEN).step("NO_EFFECT", act=ESCAPE).judge()
    text, caveats = export(run)
    assert (text.count("- click: Save"), "- press" in text) == (1, False)
    assert "showed no control to be broken" in caveats


def test_a_failure_that_led_to_the_result_stays(tmp_path, export):
    run = Run(tmp_path / "r1", [Goal("g1", "Save", ["text=Saved"])])
    run.step("UNEXPECTED", **REFUSED).step(name="Retry")
    run.judge(done_when=[ConditionResult("text=Saved", True, false_before=2)])
    assert "expect: failure\n      - click: Retry" in export(run)[0]


def test_an_unproven_step_is_allowed_only_if_it_was_proved(run, export, tmp_path):
    run.step("UNPROVEN", **TAKEN).check(proves=[1]).judge()
    assert "allow: UNPROVEN" in export(run)[0]
    assert 'allow="UNPROVEN"' in export(run, "--format", "pytest")[0]
    text, caveats = export(Run(tmp_path / "r2").step("UNPROVEN", **TAKEN).check())
    assert ("allow:" in text, "the test fails here" in caveats) == (False, True)
