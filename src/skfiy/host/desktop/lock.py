"""One run holds a display. The lock is the user's, whichever SKFIY_HOME a run has."""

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
    run_id: str
    home: str
    pid: int
    version: int = 1

    def __str__(self) -> str:
        return f"run {self.run_id} (SKFIY_HOME={self.home}, process {self.pid})"


class DisplayBusy(Exception):
    """Its message names the holder."""

    def __init__(self, holder: LockOwner | None) -> None:
        super().__init__(f"The desktop is held by {holder or 'another run'}.")
        self.holder = holder


class DisplayLock:
    """The kernel drops it with its process, so a dead holder blocks nobody."""

    def __init__(self, env: Mapping[str, str], run_id: str, home: Path) -> None:
        self._path = Path(f"/tmp/skfiy-{os.geteuid()}", f"display-{display_name(env)}.lock")
        self._holder = LockOwner(run_id, str(home), os.getpid())
        self._file: BinaryIO | None = None

    @property
    def held(self) -> bool:
        """False also if a cleaner of /tmp took the file away, as another run may then hold it."""
        try:
            return self._file is not None and os.path.samestat(
                os.fstat(self._file.fileno()), self._path.stat()
            )
        except FileNotFoundError:
            return False

    def take(self) -> None:
        """Raises DisplayBusy if another run has it. Taking it again costs two system calls."""
        if self.held:
            return
        self._close()
        try:
            self._path.parent.mkdir(0o700, exist_ok=True)
            check_folder(str(self._path.parent))
            self._file = file = open(self._path, "a+b", buffering=0, opener=private_opener)  # noqa: SIM115
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            file.write(msgspec.json.encode(self._holder))
        except BlockingIOError:
            self._close()
            raise DisplayBusy(self._named_holder()) from None
        except UnsafeFolder as error:
            message = f"{error}, so it cannot hold the desktop's lock."
            raise Fault("file_error", message, "Remove it, then try again.") from error
        except OSError as error:
            self._close()
            raise disk_fault(error) from error

    async def release(self) -> None:
        """Fits `Cleanup.add`."""
        if self._file:
            self._file.truncate(0)
        self._close()

    def _close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _named_holder(self) -> LockOwner | None:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=LockOwner)
        except (OSError, msgspec.DecodeError):  # It is just coming or going.
            return None


def display_name(env: Mapping[str, str]) -> str:
    """The same for each spelling of one display: `:0`, `:0.1` and `unix:0` share a pointer."""
    if sys.platform == "darwin":
        return "macos"
    display = env.get("DISPLAY") or env.get("WAYLAND_DISPLAY", "")
    if local := _LOCAL_DISPLAY.fullmatch(display):
        return local[1]
    return re.sub(r"\W", "_", re.sub(r"\.\d+$", "", display))[-100:]
