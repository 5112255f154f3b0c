"""Programs that skfiy starts, and that cannot outlive it."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

import msgspec
import psutil

from skfiy.host.cleanup import Cleanup
from skfiy.host.storage import atomic_write
from skfiy.model.data import Data
from skfiy.model.errors import Fault

RECORD_SUFFIX = ".owned"
MARK_VARIABLE = "LAUNCH_MARK"
"""A process that leaves both its session and its parent still has this variable."""
KILL_SECONDS = 5
ORPHAN_GRACE = 1
# Linux derives start times from the boot time, which moves when the clock is corrected.
CLOCK_SLACK = 1.5


class ProcessIdentity(NamedTuple):
    """A pid alone may have passed to another process."""

    pid: int
    started: float

    @classmethod
    def of(cls, process: psutil.Process) -> "ProcessIdentity":
        return cls(process.pid, process.create_time())

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < CLOCK_SLACK
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


class ProcessRecord(Data, kw_only=True):
    version: int = 1
    what: str
    keeper: ProcessIdentity
    """Leads the session that the program runs in."""
    descendants: list[ProcessIdentity] = msgspec.field(default_factory=list)
    folder: str | None = None
    mark: str | None = None
    """The value of `MARK_VARIABLE` that its processes inherit."""

    @classmethod
    def read(cls, path: Path) -> "ProcessRecord":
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
                    self.descendants.append(ProcessIdentity.of(process))
        return _alive(self.descendants)

    async def end_processes(self, grace: float) -> None:
        """Gives them `grace` seconds to end, and kills the rest."""
        if self.mark:
            self.descendants += _marked_orphans(self.mark, since=self.keeper.started)
        if grace:
            _signal_all(self.look_around(), signal.SIGTERM)
            await wait_until_gone(self.descendants, grace)
        deadline = time.monotonic() + KILL_SECONDS
        while survivors := self.look_around():
            if time.monotonic() > deadline:
                pids = " ".join(str(process.pid) for process in survivors)
                raise Fault("cleanup_failed", f"process {pids} would not end", "End it yourself.")
            _signal_all(survivors, signal.SIGKILL)
            await wait_until_gone(self.descendants, 1)

    async def release(self, grace: float) -> None:
        # The keeper goes last: while it lives, children born meanwhile can still be found.
        await self.end_processes(grace)
        if self.keeper.find():
            # With its group, as it may just have begun to remove the folder itself.
            with suppress(OSError):
                os.killpg(self.keeper.pid, signal.SIGKILL)
        await wait_until_gone([self.keeper], KILL_SECONDS)
        if self.folder and os.path.lexists(self.folder):
            await asyncio.to_thread(shutil.rmtree, self.folder)

    def record(self, run_dir: Path) -> Path:
        path = run_dir / f"{self.keeper.pid}{RECORD_SUFFIX}"
        with atomic_write(path) as file:
            file.write(msgspec.json.encode(self))
        return path


async def terminate_all(identities: list[ProcessIdentity], grace: float) -> None:
    """Just these processes, and none of their children."""
    _signal_all(_alive(identities), signal.SIGTERM)
    await wait_until_gone(identities, grace)
    _signal_all(_alive(identities), signal.SIGKILL)
    await wait_until_gone(identities, KILL_SECONDS)


def adopt_orphans(cleanup: Cleanup) -> None:
    """Adds what a run still holds after its daemon is gone."""
    for path in sorted(cleanup.directory.glob(f"*{RECORD_SUFFIX}")):
        cleanup.add(f"what {path} lists", partial(_release_recorded, path))


async def _release_recorded(path: Path) -> None:
    await ProcessRecord.read(path).release(ORPHAN_GRACE)
    path.unlink()


def _alive(identities: Iterable[ProcessIdentity]) -> list[psutil.Process]:
    return [process for identity in identities if (process := identity.find())]


def _in_sessions(leaders: set[int]) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        # To getsid, pid 0 means the caller.
        with suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) in leaders:
                members.append(psutil.Process(pid))
    return members


def _marked_orphans(mark: str, since: float) -> list[ProcessIdentity]:
    """An open editor or terminal may copy the mark into a window of its own, which is no orphan."""
    # An orphan passes to init, or to an ancestor that has taken on that task, such as systemd.
    found, adopters = [], {1}
    with suppress(psutil.Error):
        adopters.update(parent.pid for parent in psutil.Process().parents())
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            process = psutil.Process(pid)
            is_new = process.create_time() > since - CLOCK_SLACK
            if (
                is_new
                and process.ppid() in adopters
                and process.environ().get(MARK_VARIABLE) == mark
            ):
                found.append(ProcessIdentity.of(process))
    return found


def _signal_all(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


async def wait_until_gone(identities: list[ProcessIdentity], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(identity.find() for identity in identities) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


KEPT_OUTPUT = 256 * 1024

# The keeper leads a new process group, and its standard input is a socket to the daemon. It sends
# the program's exit code there. The socket closes when the daemon ends, also by SIGKILL; the
# keeper then ends the program's processes, or at least its group, and removes its folder.
# Its standard output, if the program wants a channel, becomes the program's files 3 and 4.
KEEPER = f"""
python=$1 record=$2/$${RECORD_SUFFIX} folder=$3; shift 3
exec 5<&0
("$@" </dev/null 3<&1 4>&1 >&2 5<&-; echo $? >&5) &
exec >/dev/null 2>&1
trap '' TERM HUP PIPE
read -r _
"$python" -P -m skfiy.host.processes "$record" || {{ kill -s TERM 0; sleep 1; }}
[ -z "$folder" ] || rm -rf -- "$folder"
kill -s KILL 0
"""


class ManagedProgram:
    """A program under its keeper. It is on `cleanup` from the moment that it exists."""

    def __init__(
        self,
        what: str,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        directory: Path,
        cleanup: Cleanup,
        grace: float,
        umask: int = 0o077,
        folder: Path | None = None,
        channel: socket.socket | None = None,
        keep_open: Sequence[int] = (),
        may_detach: bool = False,
    ) -> None:
        mark = os.urandom(8).hex() if may_detach else None
        self._lifeline, far_end = socket.socketpair()
        settings = (sys.executable, str(cleanup.directory), str(folder or ""))
        with far_end:
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", KEEPER, "skfiy", *settings, *argv],
                stdin=far_end.fileno(),
                stdout=channel.fileno() if channel else subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=directory,
                env={**env, MARK_VARIABLE: mark} if mark else env,
                umask=umask,
                pass_fds=keep_open,
                start_new_session=True,
            )
        keeper = ProcessIdentity.of(psutil.Process(self._keeper.pid))
        self._holding = ProcessRecord(
            what=what, keeper=keeper, folder=str(folder) if folder else None, mark=mark
        )
        self._run_dir, self._grace = cleanup.directory, grace
        self._record: Path | None = None
        self._output = bytearray()
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[int | None] = self._loop.create_future()
        """Its exit code, or None if that was lost with the keeper."""
        assert self._keeper.stderr
        self._pipe = self._keeper.stderr
        os.set_blocking(self._pipe.fileno(), False)
        self._loop.add_reader(self._pipe, self._read_output)
        self._loop.add_reader(self._lifeline, self._read_exit_code)
        cleanup.add(what, self.stop)
        self._save()

    def output(self) -> str:
        """The last of what it printed, in whole lines, so that no secret is cut in two."""
        if not self._pipe.closed:
            self._read_output()
        kept = self._output
        if len(kept) >= KEPT_OUTPUT:
            kept = kept.partition(b"\n")[2]
        return kept.decode(errors="replace")

    def track(self) -> bool:
        """Records its processes as they are now, and says whether there are any."""
        before = set(self._holding.descendants)
        alive = self._holding.look_around()
        if set(self._holding.descendants) != before:
            with suppress(OSError):  # On a full disk, the older record still serves.
                self._save()
        return bool(alive)

    def pids(self) -> set[int]:
        """Of its processes, as `track` last saw them."""
        return {identity.pid for identity in self._holding.descendants}

    async def stop(self) -> None:
        await self._holding.release(self._grace)
        self._keeper.poll()
        if not self._pipe.closed:
            self._read_output()
            for end in (self._pipe, self._lifeline):
                self._loop.remove_reader(end)
                end.close()
        if self._record:
            self._record.unlink(missing_ok=True)

    def _save(self) -> None:
        self._record = self._holding.record(self._run_dir)

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(self._pipe.fileno(), KEPT_OUTPUT):
                self._output += chunk
                del self._output[:-KEPT_OUTPUT]
            else:
                self._loop.remove_reader(self._pipe)

    def _read_exit_code(self) -> None:
        self._loop.remove_reader(self._lifeline)
        code = self._lifeline.recv(16)
        if not self.exited.done():
            self.exited.set_result(int(code) if code else None)


async def output_of(
    what: str, argv: Sequence[str], env: Mapping[str, str], seconds: float, given: bytes = b""
) -> bytes:
    """It is killed when the time is up, which raises TimeoutError, or when the caller gives up."""
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, cwd="/"
    )
    try:
        output, errors = await asyncio.wait_for(process.communicate(given), seconds)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        said = " ".join(errors.decode(errors="replace").strip().splitlines()[-3:])[-400:]
        message = f"{what} failed with code {process.returncode}. {said}".strip()
        raise Fault("driver_failed", message, "Mend what it names, then try again.")
    return output


if __name__ == "__main__":
    asyncio.run(ProcessRecord.read(Path(sys.argv[1])).end_processes(ORPHAN_GRACE))
