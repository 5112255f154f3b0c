import pytest
from msgspec.structs import replace

from skfiy.evidence.proof import GoalEvidence
from skfiy.evidence.record import load_record
from skfiy.model.entries import Goal, NoteEntry, VerdictEntry
from skfiy.model.steps import ConditionResult, Finding, Request
from tests.evidence.runs import DEAD, ESCAPE, SAVE, Run, checked, stepped

PASS = VerdictEntry(goal="g1", outcome="pass", summary="")


def missing_proof(steps):
    gap = GoalEvidence(SAVE, steps, PASS).gap()
    return gap and gap.reason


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
    found = missing_proof(entries)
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
    assert (missing_proof(steps) is None) is same


@pytest.mark.parametrize(
    ("action", "was_already_so", "is_proof"),
    [("tick", False, True), ("tick", True, False), ("pinch", False, False)],
)
def test_only_an_input_that_the_app_answered_follows_a_script(action, was_already_so, is_proof):
    script = stepped(1, "OBSERVED", act={"action": "eval"})
    later = stepped(2, "OBSERVED", act={"action": action}, more={"was_already_so": was_already_so})
    assert (missing_proof([script, later]) is None) is is_proof


def test_dropping_the_failed_condition_makes_up_for_nothing():
    failure = stepped(1, "UNEXPECTED", expect={"text=Saved": False})
    assert missing_proof([failure, stepped(2, "OBSERVED")])
    repeat = stepped(2, "OBSERVED", expect={"text=Saved": True})
    assert missing_proof([failure, repeat]) is None


WROTE, REFUSED = Request("r1", "POST", "/save", 200), Request("r2", "POST", "/save", 500)
KINDS = {
    "works": ("OBSERVED", {"requests": [WROTE]}),
    "validates": ("OBSERVED", {}),
    "help": ("OBSERVED", {"name": "Help"}),
    "dead": ("NO_EFFECT", {"findings": [DEAD]}),
    "throws": ("NO_EFFECT", {"findings": [DEAD], "failure": "TypeError"}),
    "fails": ("UNEXPECTED", {"requests": [REFUSED], "failure": "POST /save 500"}),
    "wanted": ("OBSERVED", {"failure": "POST /save 500", "expect": {"failure": True}}),
    "silent": ("UNPROVEN", {"requests": [WROTE]}),
    "slow": ("UNSETTLED", {"requests": [Request("r2", "POST", "/save")]}),
    "typo": ("UNEXPECTED", {"expect": {"text=Svaed": False}}),
    "missed": ("NOT_FOUND", {}),
    "escape": ("NO_EFFECT", {"act": ESCAPE}),
    "scroll": ("NO_EFFECT", {"act": {"action": "scroll", "name": None}}),
    "hover": ("NO_EFFECT", {"act": {"action": "hover"}}),
    "aimed-key": ("NO_EFFECT", {"act": {"action": "press", "key": "ArrowUp"}}),
    "dead-enter": ("NO_EFFECT", {"act": {**ESCAPE, "key": "Enter"}, "findings": [DEAD]}),
    "hopeful-key": ("NO_EFFECT", {"act": ESCAPE, "expect": {"no-text=Menu": False}}),
    "elsewhere": ("OBSERVED", {"requests": [WROTE], "more": {"url_before": "/other"}}),
}


def steps_of(story):
    """A step that ends in `@` serves no goal, and one in `@g2` another."""
    steps = []
    for number, word in enumerate(story.split(), 1):
        kind, at, other = word.partition("@")
        goal = other or None if at else "g1"
        if kind in ("check", "proof"):
            steps.append(checked(number, goal=goal, proves=[1] if kind == "proof" else []))
        else:
            status, details = KINDS[kind]
            steps.append(stepped(number, status, goal=goal, **details))
    return steps


def assert_gap(why, story, causes=(), is_strict=False, **claims):
    """`causes` has, for each condition of the goal, the input in which it came true."""
    results = [
        ConditionResult(name, True, false_before=step) for name, step in dict(causes).items()
    ]
    goal = Goal("g1", "Save", [result.condition for result in results])
    verdict = replace(PASS, done_when=results, **claims)
    gap = GoalEvidence(goal, steps_of(story), verdict, is_strict).gap()
    assert (gap and why in gap.reason) if why else gap is None, gap


@pytest.mark.parametrize(
    ("story", "why"),
    [
        ("escape works", None),
        ("works escape scroll hover", None),
        ("escape", "last step, 1, was NO_EFFECT"),
        ("dead escape", "last step, 1, was NO_EFFECT"),
        ("aimed-key works", "step 1 was NO_EFFECT"),
        ("dead-enter works", "step 1 was NO_EFFECT"),
        ("hopeful-key works", "step 1 was NO_EFFECT"),
    ],
)
def test_a_noop_neither_blocks_nor_proves_a_pass(story, why):
    assert_gap(why, story)


@pytest.mark.parametrize(
    ("story", "why"),
    [
        ("fails works", None),
        ("throws validates", None),
        ("wanted", None),
        ("fails help check", "step 1 failed"),
        ("fails wanted", "step 1 failed"),
        ("dead wanted", "step 1 was NO_EFFECT"),
        ("fails validates", "step 1 failed"),
        ("fails elsewhere", "step 1 failed"),
        ("fails works@ check", "step 1 failed"),
        ("works fails help", "step 2 failed"),
        ("fails@ check", "what step 1 showed"),
        ("help fails@ escape check", "what step 2 showed"),
        ("help fails@g2 check", "what step 2 showed"),
        ("fails@g2 check", None),
        ("fails@ works@ check", None),
        ("help fails@g2 dead@ help check", None),
        ("help check fails@", None),
    ],
)
def test_no_later_step_hides_a_failure(story, why):
    assert_gap(why, story)


@pytest.mark.parametrize(
    ("story", "causes", "why"),
    [
        ("dead help", {"text=Saved": 2}, None),
        ("fails help", {"text=Saved": 2}, None),
        ("typo check", {"text=Saved": 1}, None),
        ("fails wanted", {"failure": 1}, None),
        ("dead help", {"text=Saved": None}, "step 1 was NO_EFFECT"),
        ("help dead check", {"text=Saved": 1}, "step 2 was NO_EFFECT"),
        ("fails check", {"text=Saved": 1}, "step 1 failed"),
        ("fails escape check", {"text=Saved": 2}, "step 1 failed"),
        ("fails wanted", {"text=Saved": 2}, "step 1 failed"),
        ("fails help", {"text=Saved": 1, "text=Help": 2}, "what step 1 showed"),
        ("help fails@g2 help", {"text=Saved": 2}, "what step 2 showed"),
    ],
)
def test_a_condition_makes_up_only_for_what_came_before_it(story, causes, why):
    assert_gap(why, story, causes)


@pytest.mark.parametrize(
    ("story", "causes", "why"),
    [
        ("silent", {}, "last step, 1, was UNPROVEN"),
        ("silent help check", {}, "no condition has proved it"),
        ("silent proof@ check", {}, "no condition has proved it"),
        ("help silent check", {"text=Saved": 1}, "no condition has proved it"),
        ("silent wanted", {}, "no condition has proved it"),
        ("silent proof", {}, None),
        ("silent works", {}, None),
        ("silent help", {"text=Saved": 2}, None),
        ("silent check", {"request=/save": 1}, None),
    ],
)
def test_an_unproven_step_needs_a_later_condition(story, causes, why):
    assert_gap(why, story, causes)


@pytest.mark.parametrize(
    ("story", "why"),
    [
        ("typo help", None),
        ("aimed-key help", None),
        ("missed", "no step has served it"),
        ("dead help", "found a dead control"),
        ("dead works", None),
        ("throws works", "as it failed"),
        ("fails help", "as it failed"),
        ("wanted help", "as it failed"),
        ("silent help", "something unseen"),
        ("typo@ help", "does not serve this goal"),
    ],
)
def test_only_a_callers_mistake_can_be_set_aside(story, why):
    assert_gap(why, story, set_aside=[1])


def test_a_last_step_can_be_set_aside_but_not_in_strict_mode():
    assert_gap(None, "works missed", set_aside=[2])
    assert_gap("the run is strict", "works missed", is_strict=True, set_aside=[2])


@pytest.mark.parametrize(
    ("status", "slips", "why"),
    [
        (200, [], None),
        (None, [], "still has no answer"),
        (None, [1], None),
        (500, [], "step 1 failed"),
        (403, [1], "as it failed"),
    ],
)
def test_a_short_time_limit_hides_no_failed_write(status, slips, why):
    late = [replace(REFUSED, status=status)]
    assert_gap(why, "slow check", late_requests=late, set_aside=slips)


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
    run.add(NoteEntry(finding=Finding("other", "Slow"), goal="g1", by="caller"))
    goal = load_record(run.folder).goals[0]
    assert goal.verdict == "pass"
    assert [(f.kind, f.steps, f.by) for f in goal.findings] == [
        ("network", [1, 2], "skfiy"),
        ("other", [], "caller"),
    ]


def test_a_noop_key_voids_no_pass_and_each_verdict_sets_steps_aside_again(run):
    assert verdict(run.step().judge().step("NO_EFFECT", act=ESCAPE)) == "pass"
    assert verdict(run.step("NOT_FOUND")) is None
    assert verdict(run.judge(set_aside=[3])) == "pass"
    assert verdict(run.judge()) is None


def test_a_journal_cannot_set_a_step_aside_in_strict_mode(tmp_path):
    run = Run(tmp_path / "r1", mode="strict").step().step("NOT_FOUND").judge(set_aside=[2])
    assert "the run is strict" in load_record(run.folder).goals[0].void


COVERED = Finding("visibility", 'button "Save": it is covered')


@pytest.mark.parametrize(
    ("finding", "other", "stands"),
    [
        (DEAD, {}, False),
        (COVERED, {}, False),
        (COVERED, {"act": {"action": "double-click"}}, False),
        (DEAD, {"more": {"url_before": "/?sort=name#top"}}, False),
        (DEAD, {"act": {"action": "double-click"}}, True),
        (COVERED, {"act": {"action": "hover"}}, True),
        (DEAD, {"name": "Help"}, True),
        (DEAD, {"more": {"url_before": "/#/other"}}, True),
        (DEAD, {"failure": "POST /save 500"}, True),
        (DEAD, {"status": "UNPROVEN"}, True),
        (Finding("console", "TypeError"), {}, True),
    ],
)
@pytest.mark.parametrize("order", [1, -1], ids=["works later", "worked before"])
def test_a_finding_is_withdrawn_once_its_control_is_seen_to_work(
    run, finding, other, stands, order
):
    here = {"more": {"url_before": "/"}}
    for details in [{"status": "NO_EFFECT", "findings": [finding]}, other][::order]:
        run.step(**here | details)
    record = load_record(run.folder)
    assert (bool(record.findings), bool(record.goals[0].findings)) == (stands, stands)
    assert record.steps[::order][0].answer.findings == [finding]
