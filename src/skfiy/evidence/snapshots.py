"""Reads the runtime snapshot and the turn marker, which the daemon writes to disk."""

import time
from contextlib import suppress
from pathlib import Path

from skfiy.host.home import Home
from skfiy.host.processes import ProcessIdentity
from skfiy.host.storage import load_json
from skfiy.model.activity import UNDER_WAY, RuntimeSnapshot, SnapshotState, TurnMarker
from skfiy.model.errors import SkfiyError


def snapshot_path(home: Home) -> Path:
    return home.root / "runtime-snapshot.json"


def marker_path(home: Home) -> Path:
    return home.root / "runtime-turn-marker.json"


def read_snapshot(home: Home) -> tuple[RuntimeSnapshot, SnapshotState]:
    """Returns the snapshot and its state. An invalid or stale snapshot is returned as empty."""
    path, now = snapshot_path(home), time.time()
    # The marker is read first, since it is written last.
    started = _turn_started(marker_path(home))
    turn_age = None if started is None else int(now - started)
    try:
        snapshot = load_json(path, RuntimeSnapshot)
    except SkfiyError:
        return RuntimeSnapshot(), SnapshotState("invalid", str(path), turn_age)
    if not snapshot and started is None:
        return RuntimeSnapshot(), SnapshotState("freshInstall", str(path))
    if not snapshot:
        return RuntimeSnapshot(), SnapshotState("missing-after-turn", str(path), turn_age)
    age = max(int(now - snapshot.updated_at), 0)
    if started and snapshot.updated_at < started:
        return RuntimeSnapshot(), SnapshotState("stale-after-turn", str(path), age)
    if snapshot.daemon and not ProcessIdentity(*snapshot.daemon).find():
        _mark_daemon_gone(snapshot)
    return snapshot, SnapshotState("current", str(path), age)


def _turn_started(marker: Path) -> float | None:
    with suppress(SkfiyError):
        found = load_json(marker, TurnMarker)
        return found.started_at if found else None
    return marker.lstat().st_mtime  # Even a damaged marker shows that there was a turn.


def _mark_daemon_gone(snapshot: RuntimeSnapshot) -> None:
    snapshot.approvals, snapshot.open_runs = [], []
    if (turn := snapshot.current_turn) and turn.state in UNDER_WAY:
        turn.state, turn.approval_state, turn.stop_state = "interrupted", "none", "unavailable"
