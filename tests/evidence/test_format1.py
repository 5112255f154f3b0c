"""A run that skfiy 0.1.0 wrote. Today's rule would judge two of its four goals otherwise."""

import shutil

import pytest

from skfiy.evidence.audit import audit
from skfiy.evidence.journal import Journal, read_journal
from skfiy.evidence.record import load_record
from skfiy.model.entries import EndEntry
from tests.evidence.runs import FORMAT_1

VERDICTS = {"sort": "pass", "save": None, "look": "pass", "export": "fail"}


def test_it_keeps_its_statuses_verdicts_and_findings():
    record = load_record(FORMAT_1)
    assert {goal.id: goal.verdict for goal in record.goals} == VERDICTS
    assert [step.status for step in record.steps if step.action == "click"] == [
        "OBSERVED",
        "NO_EFFECT",
        "OBSERVED",
        "NO_EFFECT",
    ]
    assert [each.kind for each in record.findings] == ["dead_control", "network", "dead_control"]
    assert audit(FORMAT_1).problems == []


@pytest.fixture
def copy(lone_skfiy):
    lone_skfiy("runs")
    return shutil.copytree(FORMAT_1, lone_skfiy.home / "runs" / FORMAT_1.name)


def test_it_is_listed_shown_exported_and_reported_again(lone_skfiy, copy):
    assert "2 of 4 passed" in lone_skfiy.text("runs")
    assert "pass void" in lone_skfiy.text("runs", "show", copy.name)
    assert "- click: Sort" in lone_skfiy.text("export", copy.name)
    ended = lone_skfiy("end", "--run", copy.name)
    assert {goal["id"]: goal["verdict"] for goal in ended["goals"]} == VERDICTS
    assert lone_skfiy("audit", copy.name).exit_code == 0


def test_an_interrupted_one_is_ended_in_its_own_format(tmp_path):
    lines = (FORMAT_1 / "journal.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "journal.jsonl").write_bytes(b"".join(lines[:-1]))
    Journal.resume(tmp_path).append(EndEntry(reason="interrupted"))
    assert b'{"version":2' not in (tmp_path / "journal.jsonl").read_bytes()
    assert {goal.id: goal.verdict for goal in load_record(tmp_path).goals} == VERDICTS


def test_a_new_journal_does_not_get_the_old_rule_by_a_changed_version(run):
    run.path.write_bytes(run.step().path.read_bytes().replace(b'{"version":2', b'{"version":1'))
    assert read_journal(run.folder).format == 2
