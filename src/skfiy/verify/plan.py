"""A run config, with its files found and its pins checked."""

import os
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path
from typing import get_args

import msgspec

from skfiy.host.environment import looks_sensitive
from skfiy.model.errors import BadInput
from skfiy.verify.attempts import MAX_SECONDS, PhaseName, RunConfig, Stage
from skfiy.verify.settings import read_settings

CYCLES = 3
PHASES: tuple[PhaseName, ...] = get_args(PhaseName)
STAGES: tuple[Stage, ...] = get_args(Stage)
MAX_PROFILE_FILES = 10_000
ALLOWANCES: dict[Stage, float] = {"qualify": 30, "preflight": 15, "launch": 5, "drive": 10}
"""Seconds that admission sets aside for each stage's starts and actions."""
OWN_VARIABLES = ("HOME", "TMPDIR", "CFFIXED_USER_HOME", "XDG_", "SKFIY_")


@dataclass(frozen=True)
class Plan:
    path: Path
    config: RunConfig

    @classmethod
    def read(cls, path: Path) -> "Plan":
        plan = cls(path, read_settings(path, RunConfig))
        if b"\\u0000" in msgspec.json.encode(plan.config):
            raise BadInput("bad_config", f"{path} has a NUL character in a text.", "Remove it.")
        for name, value in plan.config.subject.env.items():
            if name.startswith(OWN_VARIABLES) or looks_sensitive(name, value):
                fix = "skfiy sets the folders, and a config goes into the evidence. Remove it."
                raise BadInput("bad_config", f"{path}: subject.env may not set {name}.", fix)
        if (needed := plan.seconds_needed) > MAX_SECONDS:
            message = f"{path} needs {needed} s, and a run has at most {MAX_SECONDS}."
            raise BadInput("bad_config", message, "Shorten its phases.")
        return plan

    @property
    def executable(self) -> Path:
        return self.file(self.config.subject.executable)

    @property
    def arguments(self) -> list[str]:
        here = os.path.abspath(self.path.parent)
        return [word.replace("{here}", here) for word in self.config.subject.args]

    @property
    def seconds_needed(self) -> int:
        return round(self.seconds_from("qualify") + self.config.stop_margin)

    def file(self, given: str) -> Path:
        return Path(os.path.abspath(self.path.parent / os.path.expanduser(given)))

    def seconds_from(self, stage: Stage) -> float:
        """What this stage and those after it need."""
        stages = [s for s in STAGES[STAGES.index(stage) :] if s != "qualify" or self.config.qualify]
        phases = CYCLES * sum(map(self.config.phases.seconds, PHASES))
        return phases + sum(ALLOWANCES[each] for each in stages)

    def check_pins(self) -> None:
        subject = self.config.subject
        check_pin(self.executable, subject.sha256)
        if not os.access(self.executable, os.X_OK):
            message = f"{self.executable} is not executable."
            raise BadInput("bad_config", message, "Give the app's program, or chmod +x it.")
        for name, pinned in self.config.inputs.items():
            check_pin(self.file(name), pinned)
        for name in subject.bundle.resources:
            if not self.file(name).exists():
                message = f"The resource {self.file(name)} is missing."
                raise BadInput("bad_config", message, "Mend subject.bundle.resources.")

    def profile(self) -> dict[str, str]:
        """The hash of each of its files."""
        if not (given := self.config.subject.profile):
            return {}
        folder = self.file(given)
        hashes: dict[str, str] = {}
        if not folder.is_dir():
            raise BadInput("bad_config", f"The profile {folder} is no folder.", "Check the path.")
        for path in folder.rglob("*"):
            if path.is_symlink() or len(hashes) >= MAX_PROFILE_FILES:
                message = f"The profile has a link, or over {MAX_PROFILE_FILES:,} files: {path}."
                raise BadInput("bad_config", message, "A profile is a few files of made-up data.")
            if not path.is_dir():
                hashes[str(path.relative_to(folder))] = hash_of(path)
        return dict(sorted(hashes.items()))

    def fingerprint(self) -> str:
        return fingerprint(self.config, self.profile())


def fingerprint(config: RunConfig, profile: dict[str, str]) -> str:
    return sha256(msgspec.json.encode([config, profile])).hexdigest()


def hash_of(path: Path) -> str:
    if not path.is_file():
        raise BadInput("no_file", f"{path} is not a file.", "Paths start at the config's folder.")
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def check_pin(path: Path, pinned: str) -> None:
    if (found := hash_of(path)) != pinned.lower():
        message = f"{path} has the SHA-256 {found}, and the config pins {pinned}."
        raise BadInput("hash_mismatch", message, "Use the pinned build, or pin this one.")
