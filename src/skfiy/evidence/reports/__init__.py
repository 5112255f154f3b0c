"""Writes a run's three reports. They depend only on the run's folder, so they can be rebuilt."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

import msgspec

from skfiy.evidence.journal import REPORT_HTML, REPORT_JSON, REPORT_MARKDOWN, file_hash, file_in_run
from skfiy.evidence.record import load_record
from skfiy.host.storage import atomic_write, write_json
from skfiy.model.answers import Finished, GoalResult
from skfiy.model.errors import disk_fault
from skfiy.model.records import FindingRecord, GoalRecord, RunRecord
from skfiy.model.steps import Finding


def write_reports(run_dir: Path) -> Finished:
    record = load_record(run_dir)
    try:
        if not _should_keep_reports(run_dir, record):
            pages = _render_reports(record, run_dir)
            record.report_hashes = {
                name: _write_and_hash(run_dir / name, pages[name]) for name in pages
            }
            write_json(run_dir / REPORT_JSON, record)
    except OSError as error:
        raise disk_fault(error) from error
    findings = _as_findings(record.findings)
    if record.damage:
        findings.insert(0, Finding("other", f"The journal is damaged: {record.damage}."))
    return Finished(
        run_id=record.run_id,
        run_dir=str(run_dir),
        report=str(run_dir / REPORT_HTML),
        goals=[_goal_result(goal) for goal in record.goals],
        steps=len(record.steps),
        findings=findings,
    )


def stored_report(run_dir: Path) -> RunRecord | None:
    """Returns the contents of report.json, or None if it is missing or unreadable."""
    path = file_in_run(run_dir, REPORT_JSON)
    try:
        return msgspec.json.decode(path.read_bytes(), type=RunRecord) if path else None
    except (OSError, ValueError, RecursionError):
        return None


def render_report_hashes(record: RunRecord, run_dir: Path) -> Iterator[tuple[str, str]]:
    """Yields the hashes of the Markdown and HTML reports, as this build would write them."""
    for name, pieces in _render_reports(record, run_dir).items():
        hash = sha256()
        for piece in pieces:
            hash.update(piece.encode())
        yield name, hash.hexdigest()


def _render_reports(record: RunRecord, run_dir: Path) -> dict[str, Iterable[str]]:
    from skfiy.evidence.reports.html import render_html
    from skfiy.evidence.reports.markdown import render_markdown

    return {REPORT_MARKDOWN: render_markdown(record), REPORT_HTML: render_html(record, run_dir)}


def _should_keep_reports(run_dir: Path, record: RunRecord) -> bool:
    """Whether the reports are up to date, or describe entries that the journal has lost."""
    if not (stored := stored_report(run_dir)):
        return False
    if record.damage and (not stored.damage or stored.journal_entries > record.journal_entries):
        return True
    hashes = stored.report_hashes
    is_intact = all(
        hashes.get(name, "") == file_hash(run_dir, name) for name in (REPORT_MARKDOWN, REPORT_HTML)
    )
    return is_intact and stored == msgspec.structs.replace(record, report_hashes=hashes)


def _write_and_hash(path: Path, pieces: Iterable[str]) -> str:
    hash = sha256()
    with atomic_write(path) as file:
        for piece in map(str.encode, pieces):
            file.write(piece)
            hash.update(piece)
    return hash.hexdigest()


def _goal_result(goal: GoalRecord) -> GoalResult:
    summary = f"Its pass is void: {goal.void}." if goal.void else goal.summary
    findings = _as_findings(goal.findings)
    return GoalResult(
        goal.id,
        goal.title,
        goal.verdict,
        summary,
        findings,
        goal.set_aside,
        goal.only_looked,
        goal.mocks,
        goal.scripts,
    )


def _as_findings(findings: list[FindingRecord]) -> list[Finding]:
    return [Finding(finding.kind, finding.summary) for finding in findings]
