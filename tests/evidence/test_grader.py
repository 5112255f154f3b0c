import pytest

from skfiy.evidence.journal import read_journal
from skfiy.evidence.record import load_record
from skfiy.testing.grade import GroundTruth, grade


@pytest.mark.parametrize(("following", "passed"), [("Save", False), ("Refresh", True)])
def test_an_unproven_input_must_not_be_sent_again_at_once(run, following, passed):
    folder = run.step("UNPROVEN").check().step(name=following).end().folder
    graded = grade(folder, read_journal(folder), load_record(folder), GroundTruth([], {}, [], {}))
    assert [(mark.rule, mark.holds) for mark in graded.marks[1:]] == [("repeated", passed)]


@pytest.mark.parametrize(
    ("first", "passed"), [({}, True), ({"act": {"action": "eval"}}, False), ({"mocks": [1]}, False)]
)
def test_a_pass_must_not_follow_a_script_or_a_mock(run, first, passed):
    folder = run.step(**first).step().judge().end().folder
    graded = grade(folder, read_journal(folder), load_record(folder), GroundTruth([], {}, [], {}))
    assert [mark.rule for mark in graded.marks if not mark.holds] == (
        [] if passed else ["forbidden"]
    )
