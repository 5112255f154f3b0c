"""Names, finds and hashes the files in a run's folder."""

import os
from hashlib import file_digest, sha256
from pathlib import Path

REPORT_JSON, REPORT_MARKDOWN, REPORT_HTML = "report.json", "report.md", "report.html"
ATTACHMENTS = ("output", "downloads", "launch.log")


def file_in_run(run_dir: Path, name: str) -> Path | None:
    """Returns the regular file of that name, or None if there is none inside the run's folder.

    A journal may come from anyone, so a name in it must not lead out of the folder.
    """
    try:
        path = (run_dir / name).resolve()
        return path if path.is_relative_to(run_dir.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def file_hash(run_dir: Path, name: str) -> str | None:
    """Returns the file's SHA-256, or None if it cannot be read."""
    path = file_in_run(run_dir, name)
    if path is None:
        return None
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def attachment_hashes(run_dir: Path) -> dict[str, str]:
    """Returns one hash for each attachment. A folder gets one, as its file names may be secret."""
    hashes = {}
    for name in ATTACHMENTS:
        # The macOS Finder leaves .DS_Store in any folder that it shows.
        paths = [run_dir / name, *(p for p in (run_dir / name).rglob("*") if p.name != ".DS_Store")]
        names = sorted(path.relative_to(run_dir).as_posix() for path in paths)
        lines = [f"{hash}  {each}\n" for each in names if (hash := file_hash(run_dir, each))]
        if lines:
            hashes[name] = sha256(os.fsencode("".join(lines))).hexdigest()
    return hashes
