"""Checks a run's folder offline. It changes nothing."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from skfiy.evidence.commands import Audit
from skfiy.evidence.files import (
    ATTACHMENTS,
    REPORT_HTML,
    REPORT_JSON,
    REPORT_MARKDOWN,
    attachment_hashes,
    file_hash,
    file_in_run,
)
from skfiy.evidence.journal import JournalContents
from skfiy.evidence.record import build_record, open_journal
from skfiy.evidence.reports import page_hashes, stored_report
from skfiy.host.build import UNKNOWN, build_commit
from skfiy.model.elements import quote
from skfiy.model.entries import EndEntry, ScreenshotEntry, VerdictEntry
from skfiy.model.errors import Refused
from skfiy.model.records import RunRecord

MAX_PROBLEMS = 50


def audit(run_dir: Path) -> Audit:
    reading = open_journal(run_dir)
    record = build_record(reading, run_dir.name)
    pictures = {
        e.file: e.sha256 for e in reading.entries if isinstance(e, ScreenshotEntry) and e.file
    }
    problems = list(record.unproved)
    missing = list(_file_problems(run_dir, pictures))
    if record.damage:
        problems.insert(0, f"The journal is damaged: {record.damage}.")
    elif not (end := reading.end):
        problems.insert(0, "The journal has no end: the run is still open, or lines were cut off.")
    else:
        found = list(_report_problems(run_dir, record))
        # A page that is made again without one of its pictures differs for that reason alone.
        problems += found if found or missing else _forged_pages(run_dir, record, end)
        problems += _attachment_problems(run_dir, end)
    problems += missing
    if len(problems) > MAX_PROBLEMS:
        problems[MAX_PROBLEMS:] = [f"And {len(problems) - MAX_PROBLEMS} more."]
    return Audit(
        run_id=record.run_id,
        run_dir=str(run_dir),
        ok=not problems,
        problems=problems,
        entries=len(reading.entries),
        pictures=len(pictures),
        verdicts=sum(isinstance(entry, VerdictEntry) for entry in reading.entries),
        journal_head=reading.head,
    )


def require_unchanged(run_dir: Path, reading: JournalContents) -> None:
    """For a run whose `end` was completed. Ending it again must not make a change look right."""
    stored = stored_report(run_dir)
    is_ended = bool(reading.end) and not reading.damage
    # An `end` that met damage has added nothing to the journal, and has reported that damage.
    is_reported = bool(stored and stored.damage and stored.damage == reading.damage)
    is_same = stored.journal_head == reading.head if stored else True
    if is_same and (is_ended or is_reported):
        return
    cause = reading.damage or ("its reports are of another" if reading.end else "it has no end")
    raise Refused(
        "evidence_changed",
        f"Run {run_dir.name} has ended, and its journal has changed since: {cause}. "
        "Nothing was written.",
        "Put the journal back from a copy, or begin another run.",
    )


def _report_problems(run_dir: Path, record: RunRecord) -> Iterator[str]:
    if not file_in_run(run_dir, REPORT_JSON):
        yield f"{REPORT_JSON} is missing. `skfiy end --run {record.run_id}` writes it again."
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


def _forged_pages(run_dir: Path, record: RunRecord, end: EndEntry) -> Iterator[str]:
    """Whoever edits a page can edit its hash in report.json. Another build words it otherwise."""
    if end.build == build_commit() != UNKNOWN:
        for name, hash in page_hashes(record, run_dir):
            if hash != record.report_hashes[name]:
                yield f"{quote(name)} does not say what the journal says."


def _attachment_problems(run_dir: Path, end: EndEntry) -> Iterator[str]:
    """An end without a build is from a skfiy that took no hashes of them."""
    found = attachment_hashes(run_dir) if end.build else {}
    for name in ATTACHMENTS:
        if found.get(name) != end.attachments.get(name):
            yield f"{quote(name)} {'was changed' if name in found else 'is missing'}."


def _file_problems(run_dir: Path, hashes: dict[str, str]) -> Iterator[str]:
    for name, wanted in hashes.items():
        if (found := file_hash(run_dir, name)) != wanted:
            yield f"{quote(name)} {'was changed' if found else 'is missing'}."
