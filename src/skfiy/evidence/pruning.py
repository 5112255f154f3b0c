"""Removes stored runs, but never one that still needs its `end`."""

import re
import shutil
import time
from collections.abc import Collection
from pathlib import Path

from skfiy.evidence.heads import forget_head
from skfiy.evidence.shelf import last_active, pick_run, record_of, run_folders
from skfiy.evidence.shelf_models import Pruned, PruneRuns
from skfiy.model.errors import BadInput, Refused, disk_fault

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def prune_runs(runs_dir: Path, command: PruneRuns, open_ids: Collection[str] = ()) -> Pruned:
    """Removes the runs named, or else the ended runs that meet every rule given."""
    if bool(command.ids) == (command.older_than is not None or command.keep is not None):
        raise BadInput(
            "usage",
            "Prune needs either run ids, or rules for choosing runs.",
            "Give ids alone, or --older-than 30d, --keep 20 or both.",
        )
    folders = run_folders(runs_dir)
    kept: dict[str, str] = {}
    if command.ids:
        due = [_named(folders, id, open_ids) for id in dict.fromkeys(command.ids)]
    else:
        due, kept = _by_rule(list(folders.values()), command, open_ids)
    freed = 0
    try:
        for folder in due:
            freed += sum(p.lstat().st_size for p in folder.rglob("*") if not p.is_dir())
            if not command.dry_run:
                shutil.rmtree(folder)
                forget_head(folder)
    except OSError as error:
        raise disk_fault(error) from error
    return Pruned([folder.name for folder in due], kept, freed, command.dry_run)


def _named(folders: dict[str, Path], id: str, open_ids: Collection[str]) -> Path:
    folder = pick_run(folders, id)
    if id in open_ids or record_of(folder).state in ("open", "unclean"):
        raise Refused(
            "run_open",
            f"Run {id} is open, or its clean-up or reports are not complete. Nothing was removed.",
            f"End it first: skfiy end --run {id}",
        )
    return folder


def _by_rule(
    folders: list[Path], command: PruneRuns, open_ids: Collection[str]
) -> tuple[list[Path], dict[str, str]]:
    age = _seconds(command.older_than) if command.older_than else None
    reasons = {
        "open": "it still needs its `end`",
        "unclean": "its clean-up is not complete",
        "damaged": "it is damaged, so it goes only by its id",
    }
    due, kept, ended = [], {}, 0
    for folder in folders:
        state = "open" if folder.name in open_ids else record_of(folder).state
        ended += state == "ended"
        if age is not None and time.time() - last_active(folder) < age:
            continue
        if state != "ended":
            kept[folder.name] = reasons[state]
        elif ended > (command.keep or 0):
            due.append(folder)
    return due, kept


def _seconds(age: str) -> float:
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", age.strip().lower()):
        return float(match[1]) * SECONDS[match[2]]
    raise BadInput(
        "bad_age", f"{age!r} is not an age.", "Write a number and s, m, h, d or w, such as 30d."
    )
