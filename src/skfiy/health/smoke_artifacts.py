"""The files that record a smoke test's result and a release, and how they are read.

They are stored formats, so no field is ever renamed.
"""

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
FRESH_SECONDS = 7 * 86400
MAX_FILES = 500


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
    """An assertion that passed during a smoke test, and its time."""

    at: float
    text: str


class SmokeArtifact(Data, kw_only=True):
    """The stored result of one smoke test."""

    schema_version: int = SCHEMA_VERSION
    name: str
    result: SmokeResult
    commit: str
    version: str = ""
    platform: str = ""
    finished_at: float
    product_path: str = ""
    """The command line of the `skfiy` that was tested."""
    blocker: Blocker | None = None
    failure: str = ""
    stand_in: str = ""
    """The program that was used in place of the one that the smoke test is named for."""
    permissions: list[Blocker] = []
    """The permissions that the desktop lacked at the time."""
    events: list[SmokeEvent] = []
    evidence: dict[str, Any] = {}
    """The details that only this smoke test records."""


class SmokeSummary(Data, kw_only=True):
    """A smoke test's stored result in brief, with its age."""

    name: str
    path: str
    result: SmokeResult | Literal["invalid"]
    commit: str = ""
    age_seconds: int = 0
    stale: bool = False
    """Whether the result is too old, or comes from a commit other than the running build's."""
    blocker: Blocker | None = None
    detail: str = ""
    stand_in: str = ""

    def __str__(self) -> str:
        words: list[str] = [self.result]
        if self.stand_in:
            words.append(f"on {self.stand_in}")
        if self.stale:
            words.append("but stale")
        if self.detail:
            words.append(f"({self.detail})")
        return f"{' '.join(words)}: {self.path}"


class ReleaseEvidence(Data, kw_only=True):
    """The record of the latest published release."""

    schema_version: int = SCHEMA_VERSION
    tag: str
    commit: str
    url: str = ""
    published_at: float = 0
    checksums: dict[str, str] = {}
    """The SHA-256 of each published file."""


def latest_smokes(directory: Path) -> dict[str, SmokeSummary]:
    """Returns the newest result of each smoke test in this directory, by name."""
    paths = sorted((directory / SMOKE_FOLDER).glob("*-*.json"), key=lambda p: -p.lstat().st_mtime)
    summaries = sorted(
        map(summarize_artifact, paths[:MAX_FILES]), key=lambda each: -each.age_seconds
    )
    return dict(sorted({each.name: each for each in summaries}.items()))


def summarize_artifact(path: Path) -> SmokeSummary:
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
