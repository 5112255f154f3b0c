import pytest

from skfiy.evidence.proof import missing_proof
from skfiy.evidence.record import load_record
from skfiy.model.entries import Goal, Judged, Noted
from skfiy.model.steps import Expectation, Finding
from tests.evidence.runs import SAVE, stepped

PASS = Judged(goal="g1", outcome="pass", summary="")


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([], "no step"),
        (["OBSERVED"], None),
        (["OBSERVED", "UNSETTLED"], "last step, 2, was UNSETTLED"),
        (["OBSERVED", "GATE_REQUIRED"], "last step"),
        (["UNSETTLED", "OBSERVED Other"], None),
        (["NOT_FOUND", "OBSERVED Other"], None),
        (["NO_EFFECT", "OBSERVED"], None),
        (["NO_EFFECT", "OBSERVED Help"], "step 1 was NO_EFFECT"),
        (["OBSERVED", "UNEXPECTED", "OBSERVED Help"], "step 2 was UNEXPECTED"),
    ],
)
def test_the_rule_for_a_pass(steps, why):
    entries = [stepped(number, *step.split()) for number, step in enumerate(steps, 1)]
    found = missing_proof(SAVE, entries, PASS)
    assert why in found if why else found is None


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({"action": "press", "key": "enter"}, {"action": "press", "key": "Enter"}, True),
        ({"action": "press", "key": "Enter"}, {"action": "press", "key": "Tab"}, False),
        ({"action": "click"}, {"action": "hover"}, False),
        ({"action": "select", "text": "Red"}, {"action": "select", "text": "Blue"}, False),
        ({"action": "scroll", "by": "0,1"}, {"action": "scroll", "by": "0, 300"}, True),
        ({"action": "scroll", "by": "0,-300"}, {"action": "scroll", "by": "0,300"}, False),
        ({"action": "organize", "by": "type"}, {"action": "organize", "by": "month"}, False),
    ],
)
def test_only_the_same_step_makes_up_for_a_failure(first, second, same):
    steps = [stepped(1, "NO_EFFECT", act=first), stepped(2, "OBSERVED", act=second)]
    assert (missing_proof(SAVE, steps, PASS) is None) is same


def test_dropping_the_failed_condition_makes_up_for_nothing():
    failure = stepped(1, "UNEXPECTED", expect={"text=Saved": False})
    assert missing_proof(SAVE, [failure, stepped(2, "OBSERVED")], PASS)
    repeat = stepped(2, "OBSERVED", expect={"text=Saved": True})
    assert missing_proof(SAVE, [failure, repeat], PASS) is None


@pytest.mark.parametrize(
    ("holds", "false_at_start", "proved"),
    [(True, ["text=Saved"], True), (True, [], False), (False, ["text=Saved"], False)],
)
def test_a_condition_that_came_true_makes_up_for_a_failure(holds, false_at_start, proved):
    verdict = Judged(
        goal="g1",
        outcome="pass",
        summary="",
        done_when=[Expectation("text=Saved", holds)],
        false_at_start=false_at_start,
    )
    steps = [stepped(1, "NO_EFFECT"), stepped(2, "OBSERVED", "Other")]
    assert (missing_proof(Goal("g1", "Save", ["text=Saved"]), steps, verdict) is None) is proved


def verdict(run):
    return load_record(run.folder).goals[0].verdict


def test_a_later_failure_voids_a_pass_until_it_is_given_again(run):
    assert verdict(run.step().judge().step().step("NO_EFFECT", goal=None)) == "pass"
    assert verdict(run.step("NO_EFFECT")) is None
    assert verdict(run.step()) is None
    assert verdict(run.judge()) == "pass"


def test_an_input_of_unknown_outcome_is_shown_and_voids_a_pass(run):
    record = load_record(run.step().judge().send().folder)
    assert [step.status for step in record.steps] == ["OBSERVED", "UNKNOWN"]
    assert "outcome is unknown" in record.goals[0].findings[0].summary
    assert verdict(run) is None
    assert verdict(run.judge()) is None


def test_findings_stay_beside_the_verdict(run):
    failed = Finding("network", "POST /save answered 500")
    run.step(findings=[failed]).step(findings=[failed]).judge()
    run.add(Noted(finding=Finding("other", "Slow"), goal="g1", by="caller"))
    goal = load_record(run.folder).goals[0]
    assert goal.verdict == "pass"
    assert [(f.kind, f.steps, f.by) for f in goal.findings] == [
        ("network", [1, 2], "skfiy"),
        ("other", [], "caller"),
    ]
