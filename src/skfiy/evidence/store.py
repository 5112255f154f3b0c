"""Finds, lists, shows and removes stored runs."""

import os
import re
import shutil
import time
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from skfiy.evidence.commands import PruneResult, PruneRuns, RunDetails, RunList, RunSummary
from skfiy.evidence.journal import JOURNAL_FILE, REPORT_HTML, delete_head
from skfiy.evidence.record import load_record
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Refused, SkfiyError, disk_fault
from skfiy.model.fixes import Call, Fix
from skfiy.model.records import RunRecord, StepRecord

SHOWN_STEPS = 50

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def find_run(runs_dir: Path, given: str, caller: Caller) -> Path:
    """Returns a run's folder, given its path or its id."""
    folder = caller.path(given)
    if "/" in given or os.path.isdir(folder):
        return folder
    return run_folder_by_id(run_folders(runs_dir), given)


def list_runs(runs_dir: Path, limit: int = 20, open_ids: Collection[str] = ()) -> RunList:
    """Lists the runs, most recently active first."""
    folders = list(run_folders(runs_dir).values())
    runs = [
        summarize_run(folder, load_record_or_damaged(folder), open_ids)
        for folder in folders[:limit]
    ]
    return RunList(runs, len(folders) - len(runs))


def show_run(runs_dir: Path, run_id: str, open_ids: Collection[str] = ()) -> RunDetails:
    folder = run_folder_by_id(run_folders(runs_dir), run_id)
    record = load_record_or_damaged(folder)
    steps = [f"{step.step:>3} {step_line(step)}" for step in record.steps[-SHOWN_STEPS:]]
    report = folder / REPORT_HTML
    shown = str(report) if report.is_file() else None
    summary = summarize_run(folder, record, open_ids)
    return RunDetails(summary, record.goals, record.findings, steps, shown)


def step_line(step: StepRecord) -> str:
    return " ".join(filter(None, (step.status, step.action, step.target, step.given)))


def run_folders(runs_dir: Path) -> dict[str, Path]:
    """Returns the folders by run id. An id is never joined to a path, so it cannot escape."""
    try:
        folders = [p for p in runs_dir.iterdir() if not p.is_symlink() and p.is_dir()]
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise disk_fault(error) from error
    folders.sort(key=lambda folder: (last_active_time(folder), folder.name), reverse=True)
    return {folder.name: folder for folder in folders}


def run_folder_by_id(folders: dict[str, Path], id: str) -> Path:
    if id not in folders:
        nearest = get_close_matches(id, folders, n=1, cutoff=0.8)
        fix = f"Did you mean {nearest[0]}?" if nearest else "`skfiy runs` lists them."
        raise BadInput("unknown_run", f"There is no run {id!r}.", fix)
    return folders[id]


def last_active_time(folder: Path) -> float:
    """Returns the time when the run's journal was last written."""
    try:
        return (folder / JOURNAL_FILE).lstat().st_mtime
    except OSError:
        return 0


def load_record_or_damaged(folder: Path) -> RunRecord:
    try:
        return load_record(folder)
    except SkfiyError as error:
        return RunRecord(run_id=folder.name, state="damaged", damage=error.message)


def summarize_run(folder: Path, record: RunRecord, open_ids: Collection[str]) -> RunSummary:
    is_interrupted = record.state == "open" and folder.name not in open_ids
    return RunSummary(
        run_id=folder.name,
        run_dir=str(folder),
        state="interrupted" if is_interrupted else record.state,
        damage=record.damage,
        url=record.url,
        began_at=record.began_at,
        steps=len(record.steps),
        goals=len(record.goals),
        passed=sum(goal.verdict == "pass" for goal in record.goals),
        only_looked=sum(goal.only_looked for goal in record.goals),
        findings=len(record.findings),
        only_step=step_line(record.steps[0]) if len(record.steps) == 1 else "",
    )


def prune_runs(runs_dir: Path, command: PruneRuns, open_ids: Collection[str] = ()) -> PruneResult:
    """Removes the named runs, or the ended runs that match every rule. An open run is kept."""
    if bool(command.ids) == (command.older_than is not None or command.keep is not None):
        raise BadInput(
            "usage",
            "Prune needs either run ids, or rules for choosing runs.",
            "Give ids alone, or --older-than 30d, --keep 20 or both.",
        )
    folders = run_folders(runs_dir)
    kept: dict[str, str] = {}
    if command.ids:
        selected = [_removable_folder(folders, id, open_ids) for id in dict.fromkeys(command.ids)]
    else:
        selected, kept = _select_runs_by_rule(list(folders.values()), command, open_ids)
    freed = 0
    try:
        for folder in selected:
            freed += sum(p.lstat().st_size for p in folder.rglob("*") if not p.is_dir())
            if not command.dry_run:
                shutil.rmtree(folder)
                delete_head(folder)
    except OSError as error:
        raise disk_fault(error) from error
    return PruneResult([folder.name for folder in selected], kept, freed, command.dry_run)


def _removable_folder(folders: dict[str, Path], id: str, open_ids: Collection[str]) -> Path:
    folder = run_folder_by_id(folders, id)
    if id in open_ids or load_record_or_damaged(folder).state in ("open", "unclean"):
        raise Refused(
            "run_open",
            f"Run {id} is open, or its clean-up or reports are not complete. Nothing was removed.",
            Fix("End it first: {}", Call("end", run=id)),
        )
    return folder


def _select_runs_by_rule(
    folders: list[Path], command: PruneRuns, open_ids: Collection[str]
) -> tuple[list[Path], dict[str, str]]:
    age = _parse_age(command.older_than) if command.older_than else None
    reasons = {
        "open": "it has not been ended",
        "unclean": "its clean-up is not complete",
        "damaged": "it is damaged, so it can only be removed by its id",
    }
    selected, kept, ended = [], {}, 0
    for folder in folders:
        state = "open" if folder.name in open_ids else load_record_or_damaged(folder).state
        if state == "ended":
            ended += 1
        if age is not None and time.time() - last_active_time(folder) < age:
            continue
        if state != "ended":
            kept[folder.name] = reasons[state]
        elif ended > (command.keep or 0):
            selected.append(folder)
    return selected, kept


def _parse_age(age: str) -> float:
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", age.strip().lower()):
        return float(match[1]) * UNIT_SECONDS[match[2]]
    fix = "Write a number and s, m, h, d or w, such as 30d."
    raise BadInput("bad_age", f"{age!r} is not an age.", fix)
