"""Starts programs that cannot outlive skfiy, and releases them when their run ends.

Each program runs under a keeper, a shell that cleans up if the daemon is killed. The keeper then
runs this module with the path of the program's `ProcessRecord`.
"""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

import msgspec
import psutil

from skfiy.host.storage import atomic_write
from skfiy.model.data import Data
from skfiy.model.errors import Fault, SkfiyError

RECORD_SUFFIX = ".owned"
MARK_VARIABLE = "LAUNCH_MARK"
"""Identifies a program's processes even after they leave both their session and their parent."""
KILL_SECONDS = 5
UNDO_SECONDS = 30
ORPHAN_GRACE_SECONDS = 1
# Linux derives start times from the boot time, which moves when the clock is corrected.
CLOCK_SLACK = 1.5

MAX_OUTPUT = 256 * 1024
PROCESS_ERRORS = (psutil.Error, OSError, SystemError)
"""What reading a process can raise. On macOS, psutil 7.2.2 may raise the last for the first."""
HAS_LAUNCH_SERVICES = sys.platform == "darwin"

# The keeper leads a new process group, and its standard input is a socket to the daemon. It sends
# the program's exit code there. The socket closes when the daemon ends, also by SIGKILL; the
# keeper then ends the program's processes, or at least its group, and removes its folder.
# Its standard output, if the program wants a channel, becomes the program's files 3 and 4.
KEEPER_SCRIPT = f"""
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


class Cleanup:
    """The callbacks that release a run's processes, locks and folders when it ends."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        """The run's folder, where its processes are recorded so that `end` finds them later."""
        self.on_death: Callable[[str], None] = lambda _summary: None
        """Called with a summary when a process of the run exits unexpectedly."""
        self._pending: list[tuple[str, Callable[[], Awaitable[None]]]] = []

    def add(self, what: str, undo: Callable[[], Awaitable[None]]) -> None:
        self._pending.append((what, undo))

    async def run(self) -> list[str]:
        """Runs the callbacks, newest first. Returns the failures, which the next call retries."""
        failures = []
        for entry in list(reversed(self._pending)):
            what, undo = entry
            try:
                await asyncio.wait_for(undo(), UNDO_SECONDS)
            except TimeoutError:
                failures.append(f"{what}: it did not close in time")
            except Exception as error:
                reason = error.message if isinstance(error, SkfiyError) else error
                failures.append(f"{what}: {reason}")
            else:
                self._pending.remove(entry)
        return failures


class ManagedProgram:
    """A program that runs under a keeper. It adds itself to `cleanup` as soon as it starts."""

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
        self._keeper_socket, far_end = socket.socketpair()
        settings = (sys.executable, str(cleanup.directory), str(folder or ""))
        with far_end:
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", KEEPER_SCRIPT, "skfiy", *settings, *argv],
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
        self._record = ProcessRecord(
            what=what, keeper=keeper, folder=str(folder) if folder else None, mark=mark
        )
        self._run_dir, self._grace = cleanup.directory, grace
        self._record_path: Path | None = None
        self._output = bytearray()
        self._loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[int | None] = self._loop.create_future()
        """The program's exit code, or None if the keeper died before it could report one."""
        assert self._keeper.stderr
        self._pipe = self._keeper.stderr
        os.set_blocking(self._pipe.fileno(), False)
        self._loop.add_reader(self._pipe, self._read_output)
        self._loop.add_reader(self._keeper_socket, self._read_exit_code)
        cleanup.add(what, self.stop)
        self._save_record()

    def output(self) -> str:
        """Returns the end of the output, in whole lines so that no secret is cut in two."""
        if not self._pipe.closed:
            self._read_output()
        kept = self._output
        if len(kept) >= MAX_OUTPUT:
            kept = kept.partition(b"\n")[2]
        return kept.decode(errors="replace")

    def track(self) -> bool:
        """Records the program's current processes, and returns whether there are any."""
        before = set(self._record.descendants)
        if HAS_LAUNCH_SERVICES:  # An app that the program opens is no descendant of it.
            self._record.add_marked_orphans()
        alive = self._record.refresh()
        if set(self._record.descendants) != before:
            with suppress(OSError):  # On a full disk, the older record still serves.
                self._save_record()
        return bool(alive)

    def pids(self) -> set[int]:
        """Returns the pids of the program's processes, as of the last `track`."""
        return {identity.pid for identity in self._record.descendants}

    async def stop(self) -> None:
        await self._record.release(self._grace)
        self._keeper.poll()
        if not self._pipe.closed:
            self._read_output()
            for end in (self._pipe, self._keeper_socket):
                self._loop.remove_reader(end)
                end.close()
        if self._record_path:
            self._record_path.unlink(missing_ok=True)

    def _save_record(self) -> None:
        self._record_path = self._record.save(self._run_dir)

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(self._pipe.fileno(), MAX_OUTPUT):
                self._output += chunk
                del self._output[:-MAX_OUTPUT]
            else:
                self._loop.remove_reader(self._pipe)

    def _read_exit_code(self) -> None:
        self._loop.remove_reader(self._keeper_socket)
        code = self._keeper_socket.recv(16)
        if not self.exited.done():
            self.exited.set_result(int(code) if code else None)


class ProcessIdentity(NamedTuple):
    """A pid with its start time, since the system reuses pids."""

    pid: int
    started: float

    @classmethod
    def of(cls, process: psutil.Process) -> "ProcessIdentity":
        return cls(process.pid, process.create_time())

    def find(self) -> psutil.Process | None:
        """Returns the process if it is still running."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < CLOCK_SLACK
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


class ProcessRecord(Data, kw_only=True):
    """A program's processes and folder, stored so that they can be found after a crash."""

    version: int = 1
    what: str
    keeper: ProcessIdentity
    """The leader of the session that the program runs in."""
    descendants: list[ProcessIdentity] = msgspec.field(default_factory=list)
    folder: str | None = None
    mark: str | None = None
    """The value of `MARK_VARIABLE` that its processes inherit."""

    @classmethod
    def read(cls, path: Path) -> "ProcessRecord":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def refresh(self) -> list[psutil.Process]:
        """Finds the program's live processes, and remembers them in case they leave the session."""
        roots = _live_processes(self.descendants)
        # A terminal's shell leads a session too, in which an orphaned job stays.
        leaders = {process.pid for process in (*roots, self.keeper.find()) if process}
        roots += _session_members(leaders) if leaders else []
        tree = set(roots)
        for root in roots:
            with suppress(psutil.Error):
                if root.parent() not in roots:
                    tree.update(root.children(recursive=True))
        self.descendants = []
        for process in tree:
            with suppress(psutil.Error):
                if process.pid not in (self.keeper.pid, os.getpid()):
                    self.descendants.append(ProcessIdentity.of(process))
        return _live_processes(self.descendants)

    def add_marked_orphans(self) -> None:
        if self.mark:
            self.descendants += _marked_orphans(self.mark, since=self.keeper.started)

    async def end_processes(self, grace: float) -> None:
        """Sends SIGTERM to the program's processes, and SIGKILL after `grace` seconds."""
        self.add_marked_orphans()
        if grace:
            _signal_all(self.refresh(), signal.SIGTERM)
            await wait_until_gone(self.descendants, grace)
        deadline = time.monotonic() + KILL_SECONDS
        while survivors := self.refresh():
            if time.monotonic() > deadline:
                pids = " ".join(str(process.pid) for process in survivors)
                raise Fault("cleanup_failed", f"process {pids} would not end", "End it yourself.")
            _signal_all(survivors, signal.SIGKILL)
            await wait_until_gone(self.descendants, 1)

    async def release(self, grace: float) -> None:
        """Ends the program's processes and its keeper, and removes its folder."""
        # The keeper goes last: while it lives, children born meanwhile can still be found.
        await self.end_processes(grace)
        if self.keeper.find():
            # Its whole group is killed, as it may just have begun to remove the folder itself.
            with suppress(OSError):
                os.killpg(self.keeper.pid, signal.SIGKILL)
        await wait_until_gone([self.keeper], KILL_SECONDS)
        if self.folder and os.path.lexists(self.folder):
            await asyncio.to_thread(shutil.rmtree, self.folder)

    def save(self, run_dir: Path) -> Path:
        path = run_dir / f"{self.keeper.pid}{RECORD_SUFFIX}"
        with atomic_write(path) as file:
            file.write(msgspec.json.encode(self))
        return path


async def output_of(
    what: str, argv: Sequence[str], env: Mapping[str, str], seconds: float, stdin: bytes = b""
) -> bytes:
    """Runs a short program and returns its output. Raises TimeoutError after `seconds`.

    The program is killed on a timeout, and when the caller is cancelled.
    """
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, cwd="/"
    )
    try:
        output, errors = await asyncio.wait_for(process.communicate(stdin), seconds)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        tail = " ".join(errors.decode(errors="replace").strip().splitlines()[-3:])[-400:]
        message = f"{what} failed with code {process.returncode}. {tail}".strip()
        raise Fault("driver_failed", message, "Fix the problem that it reports, then try again.")
    return output


async def terminate_all(identities: list[ProcessIdentity], grace: float) -> None:
    """Sends SIGTERM to the processes but not their children, and SIGKILL after `grace` seconds."""
    _signal_all(_live_processes(identities), signal.SIGTERM)
    await wait_until_gone(identities, grace)
    _signal_all(_live_processes(identities), signal.SIGKILL)
    await wait_until_gone(identities, KILL_SECONDS)


async def wait_until_gone(identities: list[ProcessIdentity], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(identity.find() for identity in identities) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


def adopt_orphans(cleanup: Cleanup) -> None:
    """Adds to a run's cleanup the programs that an earlier daemon recorded for it."""
    for path in sorted(cleanup.directory.glob(f"*{RECORD_SUFFIX}")):
        cleanup.add(f"what {path} lists", partial(_release_recorded_program, path))


async def _release_recorded_program(path: Path) -> None:
    await ProcessRecord.read(path).release(ORPHAN_GRACE_SECONDS)
    path.unlink()


def _live_processes(identities: Iterable[ProcessIdentity]) -> list[psutil.Process]:
    return [process for identity in identities if (process := identity.find())]


def _session_members(leaders: set[int]) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        # To getsid, pid 0 means the caller.
        with suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) in leaders:
                members.append(psutil.Process(pid))
    return members


def _marked_orphans(mark: str, since: float) -> list[ProcessIdentity]:
    """Finds the orphans that have the mark in their arguments or their environment.

    Only orphans count, because a running editor or terminal may copy the mark into a new window.
    """
    # An orphan passes to init, or to an ancestor that has taken on that task, such as systemd.
    found, adopters = [], {1}
    with suppress(psutil.Error):
        adopters.update(parent.pid for parent in psutil.Process().parents())
    for pid in psutil.pids():
        with suppress(*PROCESS_ERRORS):
            process = psutil.Process(pid)
            is_new = process.create_time() > since - CLOCK_SLACK
            is_new_orphan = is_new and process.ppid() in adopters
            if is_new_orphan and (
                mark in process.cmdline() or process.environ().get(MARK_VARIABLE) == mark
            ):
                found.append(ProcessIdentity.of(process))
    return found


def _signal_all(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


if __name__ == "__main__":
    asyncio.run(ProcessRecord.read(Path(sys.argv[1])).end_processes(ORPHAN_GRACE_SECONDS))
