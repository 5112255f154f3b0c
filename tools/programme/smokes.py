"""Summarizes a smoke test's artifact so that it is safe to publish."""

import os
import re
from pathlib import Path

import msgspec

from skfiy.health.smoke_artifacts import SMOKE_FOLDER, SmokeArtifact, SmokeName
from skfiy.host.environment import looks_sensitive
from skfiy.model.desktop import Blocker
from skfiy.model.errors import BadInput
from tools.programme.model import PERMISSION_CODES, SmokeCounts, SmokeSummary
from tools.programme.store import checksum, load_required

MAX_TEXT_LENGTH, MIN_SECRET_LENGTH = 300, 6


def smoke_path(directory: Path, name: str, commit: str) -> Path:
    return directory / SMOKE_FOLDER / f"{name}-{commit}.json"


def summarize_smoke(directory: Path, name: SmokeName, commit: str) -> SmokeSummary:
    path, fix = smoke_path(directory, name, commit), f"Run `skfiy smoke {name}` again."
    smoke = load_required(path, SmokeArtifact, fix)
    if (smoke.name, smoke.commit) != (name, commit):
        raise BadInput("bad_file", f"{path} does not match the smoke and commit in its name.", fix)
    try:
        tally = msgspec.convert(smoke.evidence.get("scorecard", {}), SmokeCounts)
    except msgspec.ValidationError as error:
        raise BadInput("bad_file", f"{path} has an invalid scorecard: {error}.", fix) from error
    if blocker := smoke.blocker:
        blocker = Blocker(
            publishable(blocker.code), publishable(blocker.message), publishable(blocker.fix)
        )
    return SmokeSummary(
        name=name,
        result=smoke.result,
        commit=commit,
        sha256=checksum(path),
        stand_in=publishable(smoke.stand_in),
        blocker=blocker,
        failure=publishable(smoke.failure),
        lacked=[each.code for each in smoke.permissions if each.code in PERMISSION_CODES],
        shown=[key for key, value in smoke.evidence.items() if value is True],
        tally=tally,
    )


def publishable(text: str) -> str:
    """Shorten the text, and remove the environment's secrets and the user's folder names."""
    secrets = [value for name, value in os.environ.items() if looks_sensitive(name, value)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, "[redacted]")
    for folder, short in ((Path.cwd(), "."), (Path.home(), "~")):
        if folder.name:
            text = re.sub(rf"{re.escape(str(folder))}(?![\w-])", short, text)
    text = re.sub(r"/(Users|home)/[^/\s]+", "~", text)
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[: MAX_TEXT_LENGTH - 1]}…"
