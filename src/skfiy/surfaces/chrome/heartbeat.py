"""The file in which the native host tells that the extension is connected."""

import time

import msgspec
import psutil

from skfiy.host.home import Home
from skfiy.surfaces.chrome.models import Beat, Heartbeat
from skfiy.surfaces.chrome.storage import read_small, replace_file

FILE_NAME = "chrome-extension-connection.json"
BEAT_SECONDS = 5
STALE_SECONDS = 20


def write_beat(home: Home, beat: Beat) -> None:
    replace_file(home.root / FILE_NAME, msgspec.json.encode(beat))


def read_beat(home: Home) -> tuple[Heartbeat, Beat | None]:
    path = home.root / FILE_NAME
    if not path.exists():
        return Heartbeat(str(path), "missing"), None
    try:
        beat = msgspec.json.decode(read_small(path), type=Beat)
    except (OSError, ValueError):
        return Heartbeat(str(path), "invalid"), None
    age = time.time() - beat.observed_at
    is_live = beat.connected and abs(age) <= STALE_SECONDS and _exists(beat.pid)
    found = Heartbeat(str(path), "connected" if is_live else "stale", round(max(age, 0), 1))
    found.launch_origin, found.pid = beat.launch_origin, beat.pid
    return found, beat


def has_reported(home: Home, other_than: int | None = None) -> bool:
    """Whether a host is up, other than that process, and has heard from its extension."""
    now, beat = read_beat(home)
    return now.state == "connected" and now.pid != other_than and bool(beat and beat.extension)


def _exists(pid: int) -> bool:
    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError):
        return False
