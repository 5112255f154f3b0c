"""Named browser profiles, which keep their logins from run to run."""

import asyncio
import fcntl
import os
import re
import shutil
import time
from pathlib import Path

from skfiy.host.home import Home
from skfiy.model.errors import BadInput, Fault

# The browser of a killed daemon takes a moment to exit.
LOCK_SECONDS = 5

# Everything else is deleted after each run: history, sessions, caches and form data can contain
# secrets, and each browser version adds new files.
KEPT_AT_TOP = {"Default", "Local State"}
KEPT_IN_DEFAULT = {
    "Cookies",
    "Cookies-journal",
    "File System",
    "IndexedDB",
    "Local Storage",
    "Network",
    "WebStorage",
}
KEPT_IN_NETWORK = {"Cookies", "Cookies-journal"}
OWN_FILE_PREFIX = "skfiy"


class Profile:
    """The folder of a named browser profile, which one run uses at a time."""

    def __init__(self, home: Home, name: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
            raise BadInput(
                "bad_profile",
                f"{name!r} cannot name a profile.",
                "Use up to 64 letters, digits, dots and dashes, starting with a letter or digit.",
            )
        self.name, self.folder = name, home.profiles / name
        self.lock: int | None = None
        """A file lock, which the system drops when the last process that holds it ends."""

    async def acquire(self) -> int:
        """Waits briefly for the profile's lock, and returns its file descriptor."""
        deadline = time.monotonic() + LOCK_SECONDS
        while not self.try_to_acquire():
            if time.monotonic() > deadline:
                raise Fault(
                    "profile_in_use",
                    f"Another run is using the profile {self.name!r}.",
                    "End that run (`skfiy runs list` shows it), or use another profile.",
                )
            await asyncio.sleep(0.05)
        assert self.lock is not None
        return self.lock

    def try_to_acquire(self) -> bool:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return False
        self.lock = lock
        return True

    def strip(self) -> None:
        """Deletes everything in the profile except cookies and site storage."""
        _delete_all_except(self.folder, KEPT_AT_TOP)
        _delete_all_except(self.folder / "Default", KEPT_IN_DEFAULT)
        _delete_all_except(self.folder / "Default" / "Network", KEPT_IN_NETWORK)

    async def release(self) -> None:
        """Strips and unlocks the profile, unless a later run has locked it in the meantime."""
        if self.lock is None and not self.try_to_acquire():
            return
        try:
            await asyncio.to_thread(self.strip)
        finally:
            assert self.lock is not None
            os.close(self.lock)
            self.lock = None


def _delete_all_except(folder: Path, kept: set[str]) -> None:
    for path in folder.glob("*"):
        if path.name in kept or path.name.startswith(OWN_FILE_PREFIX):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
