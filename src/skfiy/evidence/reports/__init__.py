"""A run's three reports. They are made from the journal alone, so they can be made again."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from skfiy.evidence.files import replacing, save
from skfiy.evidence.record import load_record
from skfiy.model.answers import Finished, GoalResult
from skfiy.model.errors import disk_fault
from skfiy.model.records import FindingRecord, GoalRecord
from skfiy.model.steps import Finding

JSON, MARKDOWN, HTML = "report.json", "report.md", "report.html"


def write_reports(run_dir: Path) -> Finished:
    from skfiy.evidence.reports.html import render_html
    from skfiy.evidence.reports.markdown import render_markdown

    record = load_record(run_dir)
    try:
        record.report_hashes = {
            MARKDOWN: _write(run_dir / MARKDOWN, render_markdown(record)),
            HTML: _write(run_dir / HTML, render_html(record, run_dir)),
        }
        save(run_dir / JSON, record)
    except OSError as error:
        raise disk_fault(error) from error
    findings = _plain(record.findings)
    if record.damage:
        findings.insert(0, Finding("other", f"The journal is damaged: {record.damage}."))
    return Finished(
        run_id=record.run_id,
        run_dir=str(run_dir),
        report=str(run_dir / HTML),
        goals=[_result(goal) for goal in record.goals],
        steps=len(record.steps),
        findings=findings,
    )


def _write(path: Path, pieces: Iterable[str]) -> str:
    hash = sha256()
    with replacing(path) as file:
        for piece in map(str.encode, pieces):
            file.write(piece)
            hash.update(piece)
    return hash.hexdigest()


def _result(goal: GoalRecord) -> GoalResult:
    summary = f"Its pass is void: {goal.void}." if goal.void else goal.summary
    findings = _plain(goal.findings)
    return GoalResult(
        goal.id, goal.title, goal.verdict, summary, findings, goal.set_aside, goal.only_looked
    )


def _plain(findings: list[FindingRecord]) -> list[Finding]:
    return [Finding(finding.kind, finding.summary) for finding in findings]
