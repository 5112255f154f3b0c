import shutil

import pytest

from skfiy.evidence.audit import audit
from skfiy.model.errors import BadInput
from tests.evidence.runs import jpeg


@pytest.fixture
def ended(run):
    return run.step("NO_EFFECT").picture(jpeg("red")).judge("fail", "Save is dead").end()


def test_a_whole_run_passes_wherever_it_is_and_whatever_its_verdicts(ended, tmp_path):
    result = audit(shutil.copytree(ended.folder, tmp_path / "copy"))
    assert (result.exit_code, result.pictures, result.verdicts) == (0, 1, 1)
    assert result.journal_head in str(result)


@pytest.mark.parametrize(
    ("name", "spoil", "problem"),
    [
        ("journal.jsonl", lambda b: b.replace(b'"fail"', b'"pass"'), "line 5 was changed"),
        ("journal.jsonl", lambda b: b"".join(b.splitlines(True)[:-1]), "has no end"),
        ("journal.jsonl", lambda b: b[:-9], "line 6 is cut short"),
        ("journal.jsonl", lambda b: b"", "how the run began"),
        ("1-after.jpg", lambda b: jpeg("blue"), '"1-after.jpg" was changed'),
        ("1-after.jpg", None, '"1-after.jpg" is missing'),
        ("report.json", lambda b: b.replace(b'"fail"', b'"pass"'), "journal about goals"),
        ("report.json", lambda b: b"[", "unreadable"),
        ("report.json", None, "report.json is missing"),
        ("report.md", lambda b: b.replace(b"Fail", b"Pass"), '"report.md" was changed'),
        ("report.html", lambda b: b.replace(b"Fail", b"Pass"), '"report.html" was changed'),
    ],
)
def test_each_change_is_named(ended, name, spoil, problem):
    path = ended.folder / name
    if spoil:
        path.write_bytes(spoil(path.read_bytes()))
    else:
        path.unlink()
    result = audit(ended.folder)
    assert result.exit_code == 1
    assert problem in str(result)


def test_a_verdict_needs_its_evidence_even_in_an_intact_journal(run):
    run.step("NO_EFFECT").judge("pass").judge("fail", " ").end()
    assert audit(run.folder).problems == [
        "The pass of g1 has no proof: its last step, 1, was NO_EFFECT.",
        "The verdict fail of g1 has no summary.",
    ]


def test_a_pass_that_a_later_step_voided_does_not_fail_the_audit(run):
    assert audit(run.step().judge().step("NO_EFFECT").end().folder).ok


@pytest.mark.parametrize("name", [".", "missing", "runs/r1/journal.jsonl"])
def test_a_folder_without_a_journal_is_bad_input(run, tmp_path, name):
    with pytest.raises(BadInput, match="not a run's folder"):
        audit(tmp_path / name)
