"""Removes stale evidence from the checkout in the current folder."""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from skfiy.health.smoke_artifacts import FRESH_SECONDS, RELEASE_FILE, SMOKE_FOLDER, ReleaseEvidence
from skfiy.host.storage import MAX_BYTES, load_json
from skfiy.model.errors import BadInput, SkfiyError, disk_fault

FOLDERS = (SMOKE_FOLDER, ".skfiy-verify", ".skfiy-alpha", ".skfiy-dogfood")
# The empty suffix matches an alpha's SHA256SUMS and the COMMIT file of an unpacked build.
TEXT_SUFFIXES = (".json", ".md", "")
DAY = 86400
COMMIT = re.compile(r"[0-9a-f]{7,}")


def prune(days: int, dry_run: bool) -> None:
    current, cutoff = _current_commits(), time.time() - days * DAY
    stale = []
    # Every entry is checked before any is removed, so that a read error removes nothing.
    for entry in _entries():
        if reason := _reason_to_keep(entry, current, cutoff):
            print(f"keep    {entry} ({reason})")
        else:
            stale.append(entry)
    for entry in stale:
        print(f"{'stale  ' if dry_run else 'remove '} {entry}")
        if dry_run:
            continue
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    print(f"{'Would remove' if dry_run else 'Removed'} {len(stale)}.")


def _current_commits() -> dict[str, str]:
    try:
        head = subprocess.check_output(
            ["git", "rev-parse", "HEAD"], text=True, stderr=subprocess.DEVNULL, timeout=10
        )
    except (OSError, subprocess.SubprocessError) as error:
        message = "git cannot name HEAD here, so nothing is known to be stale."
        raise BadInput("usage", message, "Run this in a git clone of skfiy.") from error
    current = {"HEAD": head.strip()}
    if release := load_json(Path(RELEASE_FILE), ReleaseEvidence):
        if not COMMIT.fullmatch(release.commit):
            fix = "Put back the file as `alpha github-release` wrote it."
            raise BadInput("bad_file", f"{RELEASE_FILE} names no commit.", fix)
        current["the latest alpha"] = release.commit
    return current


def _entries() -> Iterator[Path]:
    for folder in map(Path, FOLDERS):
        if folder.is_symlink():
            yield folder
        elif folder.is_dir():
            yield from sorted(folder.iterdir())


def _reason_to_keep(entry: Path, current: dict[str, str], cutoff: float) -> str | None:
    if entry.is_symlink():
        return "a link"
    parts = list(_walk(entry))
    named = {commit for part in parts for commit in _commits_named_by(part)}
    for label, commit in current.items():
        if any(commit.startswith(each) or each.startswith(commit) for each in named):
            return f"of {label}"
    return "recent" if any(part.lstat().st_mtime > cutoff for part in parts) else None


def _walk(path: Path) -> Iterator[Path]:
    yield path
    if not path.is_symlink() and path.is_dir():
        for child in path.iterdir():
            yield from _walk(child)


def _commits_named_by(path: Path) -> list[str]:
    """Find every full or short commit hash in a file's name and text, whatever its format."""
    text = path.name
    is_text = path.suffix in TEXT_SUFFIXES and not path.is_symlink() and path.is_file()
    if is_text and path.stat().st_size <= MAX_BYTES:
        text += f" {path.read_text(errors='replace')}"
    return COMMIT.findall(text)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/prune-evidence",
        description=f"Prunes {', '.join(FOLDERS)}. Evidence for HEAD and the latest alpha stays.",
        allow_abbrev=False,
    )
    parser.add_argument("--dry-run", action="store_true", help="List what would go, and keep it")
    parser.add_argument(
        "--keep-days",
        type=int,
        default=FRESH_SECONDS // DAY,
        metavar="N",
        help="Also keep what changed in the last N days; default %(default)s",
    )
    options = parser.parse_args(argv)
    if options.keep_days < 0:
        parser.error("--keep-days takes 0 or more")
    try:
        prune(options.keep_days, options.dry_run)
    except (SkfiyError, OSError) as error:
        failure = error if isinstance(error, SkfiyError) else disk_fault(error)
        print(f"error: {failure}", file=sys.stderr)
        return failure.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
