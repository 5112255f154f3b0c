"""Checks, without changing anything, that a run's folder is as skfiy wrote it."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from skfiy.evidence.commands import Audit
from skfiy.evidence.journal import (
    ATTACHMENTS,
    REPORT_HTML,
    REPORT_JSON,
    REPORT_MARKDOWN,
    JournalContents,
    attachment_hashes,
    file_hash,
    file_in_run,
)
from skfiy.evidence.record import build_record, open_journal
from skfiy.evidence.reports import render_report_hashes, stored_report
from skfiy.host.build import UNKNOWN, build_commit
from skfiy.model.elements import quote
from skfiy.model.entries import EndEntry, ScreenshotEntry, VerdictEntry
from skfiy.model.errors import Refused
from skfiy.model.fixes import Call, spell
from skfiy.model.records import RunRecord

MAX_PROBLEMS = 50


def audit(run_dir: Path) -> Audit:
    """Verifies the journal, and checks the verdicts, reports and files against it."""
    contents = open_journal(run_dir)
    record = build_record(contents, run_dir.name)
    pictures = {
        e.file: e.sha256 for e in contents.entries if isinstance(e, ScreenshotEntry) and e.file
    }
    problems = list(record.unproved)
    missing = list(_file_problems(run_dir, pictures))
    if record.damage:
        problems.insert(0, f"The journal is damaged: {record.damage}.")
    elif not (end := contents.end):
        problems.insert(0, "The journal has no end: the run is still open, or lines were cut off.")
    else:
        found = list(_report_problems(run_dir, record))
        # A report that is rendered again without one of its screenshots would always differ.
        problems += found if found or missing else _edited_report_problems(run_dir, record, end)
        problems += _attachment_problems(run_dir, end)
    problems += missing
    if len(problems) > MAX_PROBLEMS:
        problems[MAX_PROBLEMS:] = [f"And {len(problems) - MAX_PROBLEMS} more."]
    return Audit(
        run_id=record.run_id,
        run_dir=str(run_dir),
        ok=not problems,
        problems=problems,
        entries=len(contents.entries),
        pictures=len(pictures),
        verdicts=sum(isinstance(entry, VerdictEntry) for entry in contents.entries),
        journal_head=contents.head,
    )


def require_unchanged(run_dir: Path, contents: JournalContents) -> None:
    """Raises if an ended run's journal has changed, so that ending it again cannot hide that."""
    stored = stored_report(run_dir)
    is_ended = bool(contents.end) and not contents.damage
    # An `end` that found damage added nothing to the journal, but reported the damage.
    is_reported = bool(stored and stored.damage and stored.damage == contents.damage)
    is_same = stored.journal_head == contents.head if stored else True
    if is_same and (is_ended or is_reported):
        return
    cause = contents.damage or ("its reports do not match it" if contents.end else "it has no end")
    raise Refused(
        "evidence_changed",
        f"Run {run_dir.name} has ended, and its journal has changed since: {cause}. "
        "Nothing was written.",
        "Put the journal back from a copy, or begin another run.",
    )


def _report_problems(run_dir: Path, record: RunRecord) -> Iterator[str]:
    if not file_in_run(run_dir, REPORT_JSON):
        end = spell(Call("end", run=record.run_id))
        yield f"{REPORT_JSON} is missing. {end} writes it again."
        return
    if not (stored := stored_report(run_dir)):
        yield f"{REPORT_JSON} is unreadable."
        return
    record.report_hashes = stored.report_hashes
    for field in msgspec.structs.fields(RunRecord):
        if getattr(stored, field.name) != getattr(record, field.name):
            yield f"{REPORT_JSON} disagrees with the journal about {field.encode_name}."
    hashes = {name: stored.report_hashes.get(name, "") for name in (REPORT_MARKDOWN, REPORT_HTML)}
    yield from _file_problems(run_dir, hashes)


def _edited_report_problems(run_dir: Path, record: RunRecord, end: EndEntry) -> Iterator[str]:
    """Renders the reports again, since whoever edits one can also edit its hash in report.json.

    Only the build that wrote them can do so, as another build may word them differently.
    """
    if end.build == build_commit() != UNKNOWN:
        for name, hash in render_report_hashes(record, run_dir):
            if hash != record.report_hashes[name]:
                yield f"{quote(name)} does not say what the journal says."


def _attachment_problems(run_dir: Path, end: EndEntry) -> Iterator[str]:
    """Reports changed or missing attachments. An older skfiy stored no build and no hashes."""
    found = attachment_hashes(run_dir) if end.build else {}
    for name in ATTACHMENTS:
        if found.get(name) != end.attachments.get(name):
            yield f"{quote(name)} {'was changed' if name in found else 'is missing'}."


def _file_problems(run_dir: Path, hashes: dict[str, str]) -> Iterator[str]:
    for name, expected in hashes.items():
        if (found := file_hash(run_dir, name)) != expected:
            yield f"{quote(name)} {'was changed' if found else 'is missing'}."
