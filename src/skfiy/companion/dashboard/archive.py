"""The stored runs, a page at a time. A journal is read again only once it has grown."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from skfiy.evidence.commands import RunSummary
from skfiy.evidence.store import last_active, load_record_or_damaged, run_folders, summary_of
from skfiy.model.records import FindingRecord

SHOWN_FINDINGS = 20


@dataclass(frozen=True)
class Row:
    run: RunSummary
    failed: int
    """How many goals have the verdict `fail`."""
    findings: list[FindingRecord]


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    number: int
    pages: int
    total: int


def page_of(runs_dir: Path, number: int, size: int, open_ids: Collection[str]) -> Page:
    """A number past either end gives the page at that end."""
    folders = list(run_folders(runs_dir).values())
    pages = max(-(-len(folders) // size), 1)
    number = min(max(number, 1), pages)
    shown = folders[(number - 1) * size : number * size]
    rows = [_row(folder, last_active(folder), folder.name in open_ids) for folder in shown]
    return Page(rows, number, pages, len(folders))


@lru_cache(maxsize=1000)
def _row(folder: Path, _changed: float, is_open: bool) -> Row:
    record = load_record_or_damaged(folder)
    failed = sum(goal.verdict == "fail" for goal in record.goals)
    summary = summary_of(folder, record, [folder.name] * is_open)
    return Row(summary, failed, record.findings[:SHOWN_FINDINGS])
