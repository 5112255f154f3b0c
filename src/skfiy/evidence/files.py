"""The files in a run's folder."""

import os
from collections.abc import Callable
from hashlib import file_digest, sha256
from pathlib import Path

import msgspec

from skfiy.host.storage import atomic_write

REPORT_JSON, REPORT_MARKDOWN, REPORT_HTML = "report.json", "report.md", "report.html"
ATTACHMENTS = ("output", "downloads", "launch.log")


def write_json(path: Path, data: object, prepare: Callable[[Path], None] | None = None) -> None:
    with atomic_write(path, prepare=prepare) as file:
        file.write(msgspec.json.format(msgspec.json.encode(data), indent=1) + b"\n")


def file_in_run(run_dir: Path, name: str) -> Path | None:
    """The regular file of that name. A journal can come from anyone, so none outside counts."""
    try:
        path = (run_dir / name).resolve()
        return path if path.is_relative_to(run_dir.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def file_hash(run_dir: Path, name: str) -> str | None:
    """The file's SHA-256, or None if it cannot be read."""
    path = file_in_run(run_dir, name)
    if path is None:
        return None
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def attachment_hashes(run_dir: Path) -> dict[str, str]:
    """One for a whole folder, as a file's name may hold a secret."""
    hashes = {}
    for name in ATTACHMENTS:
        # A file manager that shows a folder leaves this file in it.
        paths = [run_dir / name, *(p for p in (run_dir / name).rglob("*") if p.name != ".DS_Store")]
        names = sorted(path.relative_to(run_dir).as_posix() for path in paths)
        lines = [f"{hash}  {each}\n" for each in names if (hash := file_hash(run_dir, each))]
        if lines:
            hashes[name] = sha256(os.fsencode("".join(lines))).hexdigest()
    return hashes
