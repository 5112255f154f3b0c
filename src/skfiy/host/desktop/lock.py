"""The lock that gives a display to one run at a time, across all of a user's state folders."""

import fcntl
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import msgspec

from skfiy.host.address import UnsafeFolder, check_folder
from skfiy.host.home import private_opener
from skfiy.model.data import Data
from skfiy.model.errors import Fault, disk_fault

_LOCAL_DISPLAY = re.compile(r"(?:unix)?:0*(\d+)(?:\.\d+)?")


class LockOwner(Data):
    """The run that holds a display's lock, as the lock file names it."""

    run_id: str
    home: str
    pid: int
    version: int = 1

    def __str__(self) -> str:
        return f"run {self.run_id} (SKFIY_HOME={self.home}, process {self.pid})"


class DisplayBusy(Exception):
    """Another run holds the display's lock. The message names that run."""

    def __init__(self, holder: LockOwner | None) -> None:
        super().__init__(f"The desktop is held by {holder or 'another run'}.")
        self.holder = holder


class DisplayLock:
    """A file lock on a display. The kernel releases it when its process exits."""

    def __init__(self, env: Mapping[str, str], run_id: str, home: Path) -> None:
        self._path = Path(f"/tmp/skfiy-{os.geteuid()}", f"display-{display_name(env)}.lock")
        self._owner = LockOwner(run_id, str(home), os.getpid())
        self._file: BinaryIO | None = None

    @property
    def held(self) -> bool:
        """Whether this run has the lock. It is lost if something removes the file from /tmp."""
        try:
            return self._file is not None and os.path.samestat(
                os.fstat(self._file.fileno()), self._path.stat()
            )
        except FileNotFoundError:
            return False

    def take(self) -> None:
        """Takes the display's lock, or raises `DisplayBusy`. Taking it again does nothing."""
        if self.held:
            return
        self._close()
        try:
            self._path.parent.mkdir(0o700, exist_ok=True)
            check_folder(str(self._path.parent))
            self._file = file = open(self._path, "a+b", buffering=0, opener=private_opener)  # noqa: SIM115
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            file.write(msgspec.json.encode(self._owner))
        except BlockingIOError:
            self._close()
            raise DisplayBusy(self._read_owner()) from None
        except UnsafeFolder as error:
            message = f"{error}, so it cannot hold the desktop's lock."
            raise Fault("file_error", message, "Remove it, then try again.") from error
        except OSError as error:
            self._close()
            raise disk_fault(error) from error

    async def release(self) -> None:
        """Releases the lock. It is a coroutine so that it can be given to `Cleanup.add`."""
        if self._file:
            self._file.truncate(0)
        self._close()

    def _close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _read_owner(self) -> LockOwner | None:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=LockOwner)
        except (OSError, msgspec.DecodeError):  # The lock is changing owners.
            return None


def display_name(env: Mapping[str, str]) -> str:
    """Returns one name for all spellings of a display, such as `:0`, `:0.1` and `unix:0`."""
    if sys.platform == "darwin":
        return "macos"
    display = env.get("DISPLAY") or env.get("WAYLAND_DISPLAY", "")
    if local := _LOCAL_DISPLAY.fullmatch(display):
        return local[1]
    return re.sub(r"\W", "_", re.sub(r"\.\d+$", "", display))[-100:]
