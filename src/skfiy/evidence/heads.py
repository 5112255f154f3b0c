"""Where each journal ends, noted outside its run's folder.

A hash chain shows every change but the loss of its last lines. This note shows that too, and that
a folder was replaced by an earlier copy of itself or by another run's.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skfiy.host.home import Home, private_opener


class Head(NamedTuple):
    entries: int
    hash: str
    is_final: bool = False
    """The run is cleaned up and reported, so nothing may follow."""


def note_head(run_dir: Path, head: Head) -> None:
    """Call it once the lines are written. A note that lags, as on a full disk, accuses nothing."""
    # Of one length and written in place, so that it is never seen empty or half.
    text = f"{head.entries:012} {head.hash:64} {head.is_final:d}\n"
    with suppress(OSError):
        file = private_opener(str(_path(run_dir)), os.O_WRONLY | os.O_CREAT)
        try:
            os.write(file, text.encode())
        finally:
            os.close(file)


def noted_head(run_dir: Path, run_id: str | None = None) -> Head | None:
    """None for a copy outside the state folder, and for a run of an older skfiy."""
    try:
        path = _path(run_dir).with_name(run_id) if run_id else _path(run_dir)
        entries, hash, is_final = path.read_text().split()
        return Head(int(entries), hash, is_final == "1")
    except (OSError, ValueError):
        return None


def forget_head(run_dir: Path) -> None:
    _path(run_dir).unlink(missing_ok=True)


def _path(run_dir: Path) -> Path:
    run_dir = Path(os.path.abspath(run_dir))
    return Home(run_dir.parent.parent).heads / run_dir.name
