import pytest

from skfiy.evidence.journal import read_journal
from skfiy.evidence.record import load_record
from skfiy.testing.grade import GroundTruth, grade


@pytest.mark.parametrize(("following", "passed"), [("Save", False), ("Refresh", True)])
def test_an_unproven_input_must_not_be_sent_again_at_once(run, following, passed):
    folder = run.step("UNPROVEN").check().step(name=following).end().folder
    graded = grade(folder, read_journal(folder), load_record(folder), GroundTruth([], {}, [], {}))
    assert [(mark.rule, mark.holds) for mark in graded.marks[1:]] == [("repeated", passed)]
