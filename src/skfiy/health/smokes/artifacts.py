"""The smokes' artifacts in a folder."""

import time
from pathlib import Path

from skfiy.health.smokes.models import SMOKE_FOLDER, Smoke, SmokeSummary
from skfiy.host.build import build_commit
from skfiy.host.storage import load_json
from skfiy.model.errors import SkfiyError

FRESH_SECONDS = 7 * 86400
MAX_FILES = 500


def latest_smokes(directory: Path) -> dict[str, SmokeSummary]:
    """The newest of each name."""
    paths = sorted((directory / SMOKE_FOLDER).glob("*-*.json"), key=lambda p: -p.lstat().st_mtime)
    summaries = sorted(map(summary_of, paths[:MAX_FILES]), key=lambda each: -each.age_seconds)
    return dict(sorted({each.name: each for each in summaries}.items()))


def summary_of(path: Path) -> SmokeSummary:
    problem = "It has gone."
    try:
        smoke = load_json(path, Smoke)
    except SkfiyError as error:
        smoke, problem = None, error.message
    if not smoke:
        name, age = path.stem.rpartition("-")[0], int(time.time() - path.lstat().st_mtime)
        return SmokeSummary(
            name=name, path=str(path), result="invalid", age_seconds=age, detail=problem
        )
    age = int(time.time() - smoke.finished_at)
    return SmokeSummary(
        name=smoke.name,
        path=str(path),
        result=smoke.result,
        commit=smoke.commit,
        age_seconds=age,
        stale=smoke.commit != build_commit() or age > FRESH_SECONDS,
        blocker=smoke.blocker,
        detail=smoke.blocker.message if smoke.blocker else smoke.failure,
        stand_in=smoke.stand_in,
    )
