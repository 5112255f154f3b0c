"""What a started program holds of this machine, recorded so that it outlives the daemon."""

import asyncio
import os
import shutil
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil

from skfiy.host.cleanup import Cleanup
from skfiy.model.data import Data
from skfiy.model.errors import Fault

SUFFIX = ".owned"
MARK = "LAUNCH_MARK"
"""A process that leaves both its session and its parent still has this variable."""
KILL_SECONDS = 5
ORPHAN_GRACE = 1
# Linux derives start times from the boot time, which moves when the clock is corrected.
CLOCK_SLACK = 1.5


class Identity(NamedTuple):
    """A pid alone may have passed to another process."""

    pid: int
    started: float

    @classmethod
    def of(cls, process: psutil.Process) -> "Identity":
        return cls(process.pid, process.create_time())

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < CLOCK_SLACK
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


class Holding(Data, kw_only=True):
    version: int = 1
    what: str
    keeper: Identity
    """Leads the session that the program runs in."""
    descendants: list[Identity] = msgspec.field(default_factory=list)
    folder: str | None = None
    mark: str | None = None
    """The value of `MARK` that its processes inherit."""

    @classmethod
    def read(cls, path: Path) -> "Holding":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def look_around(self) -> list[psutil.Process]:
        """Finds the program's live processes, and remembers them in case they leave the session."""
        roots = _alive(self.descendants)
        # A terminal's shell leads a session too, in which an orphaned job stays.
        leaders = {process.pid for process in (*roots, self.keeper.find()) if process}
        roots += _in_sessions(leaders) if leaders else []
        family = set(roots)
        for root in roots:
            with suppress(psutil.Error):
                if root.parent() not in roots:
                    family.update(root.children(recursive=True))
        self.descendants = []
        for process in family:
            with suppress(psutil.Error):
                if process.pid not in (self.keeper.pid, os.getpid()):
                    self.descendants.append(Identity.of(process))
        return _alive(self.descendants)

    async def end_processes(self, grace: float) -> None:
        """Gives them `grace` seconds to end, and kills the rest."""
        if self.mark:
            self.descendants += _marked_orphans(self.mark, since=self.keeper.started)
        if grace:
            _send(self.look_around(), signal.SIGTERM)
            await gone(self.descendants, grace)
        deadline = time.monotonic() + KILL_SECONDS
        while survivors := self.look_around():
            if time.monotonic() > deadline:
                pids = " ".join(str(process.pid) for process in survivors)
                raise Fault("cleanup_failed", f"process {pids} would not end", "End it yourself.")
            _send(survivors, signal.SIGKILL)
            await gone(self.descendants, 1)

    async def release(self, grace: float) -> None:
        # The keeper goes last: while it lives, children born meanwhile can still be found.
        await self.end_processes(grace)
        if self.keeper.find():
            # With its group, as it may just have begun to remove the folder itself.
            with suppress(OSError):
                os.killpg(self.keeper.pid, signal.SIGKILL)
        await gone([self.keeper], KILL_SECONDS)
        if self.folder and os.path.lexists(self.folder):
            await asyncio.to_thread(shutil.rmtree, self.folder)

    def record(self, run_dir: Path) -> Path:
        path = run_dir / f"{self.keeper.pid}{SUFFIX}"
        draft = path.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(self))
        return draft.replace(path)


async def end_all(identities: list[Identity], grace: float) -> None:
    """Just these processes, and none of their children."""
    _send(_alive(identities), signal.SIGTERM)
    await gone(identities, grace)
    _send(_alive(identities), signal.SIGKILL)
    await gone(identities, KILL_SECONDS)


def left_behind(cleanup: Cleanup) -> None:
    """Adds what a run still holds after its daemon is gone."""
    for path in sorted(cleanup.directory.glob(f"*{SUFFIX}")):
        cleanup.add(f"what {path} lists", partial(_release_recorded, path))


async def _release_recorded(path: Path) -> None:
    await Holding.read(path).release(ORPHAN_GRACE)
    path.unlink()


def _alive(identities: Iterable[Identity]) -> list[psutil.Process]:
    return [process for identity in identities if (process := identity.find())]


def _in_sessions(leaders: set[int]) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        # To getsid, pid 0 means the caller.
        with suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) in leaders:
                members.append(psutil.Process(pid))
    return members


def _marked_orphans(mark: str, since: float) -> list[Identity]:
    """An open editor or terminal may copy the mark into a window of its own, which is no orphan."""
    # An orphan passes to init, or to an ancestor that has taken on that task, such as systemd.
    found, adopters = [], {1}
    with suppress(psutil.Error):
        adopters.update(parent.pid for parent in psutil.Process().parents())
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            process = psutil.Process(pid)
            is_new = process.create_time() > since - CLOCK_SLACK
            if is_new and process.ppid() in adopters and process.environ().get(MARK) == mark:
                found.append(Identity.of(process))
    return found


def _send(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


async def gone(identities: list[Identity], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(identity.find() for identity in identities) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
