"""The evidence of a smoke and of a release. Both are stored, so no field is ever renamed."""

import time
from pathlib import Path
from typing import Any, Literal

from skfiy.host.build import build_commit
from skfiy.host.storage import load_json
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.desktop import Blocker
from skfiy.model.errors import SkfiyError

SMOKE_FOLDER = ".skfiy-smoke"
RELEASE_FILE = "docs/release-evidence/latest-alpha.json"
SmokeName = Literal[
    "desktop-session",
    "ui",
    "ghostty",
    "chrome",
    "finder",
    "cli",
    "dashboard",
    "codex-plugin",
    "money-run",
]
SmokeResult = Literal["passed", "blocked", "failed"]


class SmokeEvent(Data):
    at: float
    text: str


class SmokeArtifact(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    name: str
    result: SmokeResult
    commit: str
    version: str = ""
    platform: str = ""
    finished_at: float
    product_path: str = ""
    """The `skfiy` that was run."""
    blocker: Blocker | None = None
    failure: str = ""
    stand_in: str = ""
    """The program that took the place of the one that the smoke is named for."""
    permissions: list[Blocker] = []
    """What the desktop lacked at the time."""
    events: list[SmokeEvent] = []
    evidence: dict[str, Any] = {}
    """What is particular to this smoke."""


class SmokeSummary(Data, kw_only=True):
    name: str
    path: str
    result: SmokeResult | Literal["invalid"]
    commit: str = ""
    age_seconds: int = 0
    stale: bool = False
    """It is of another commit than the running build, or too old."""
    blocker: Blocker | None = None
    detail: str = ""
    stand_in: str = ""

    def __str__(self) -> str:
        facts = (self.result, self.stand_in and f"on {self.stand_in}", "but stale" * self.stale)
        detail = f" ({self.detail})" if self.detail else ""
        return f"{' '.join(filter(None, facts))}{detail}: {self.path}"


class ReleaseEvidence(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    tag: str
    commit: str
    url: str = ""
    published_at: float = 0
    checksums: dict[str, str] = {}
    """The SHA-256 of each published file."""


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
        smoke = load_json(path, SmokeArtifact)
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
