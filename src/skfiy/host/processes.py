"""Programs that skfiy starts, and that cannot outlive it."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from skfiy.host.cleanup import Cleanup
from skfiy.host.holdings import MARK, SUFFIX, Holding, Identity

KEPT_OUTPUT = 256 * 1024

# The keeper leads a new process group, and its standard input is a socket to the daemon. It sends
# the program's exit code there. The socket closes when the daemon ends, also by SIGKILL; the
# keeper then ends the program's processes, or at least its group, and removes its folder.
# Its standard output, if the program wants a channel, becomes the program's files 3 and 4.
KEEPER = f"""
python=$1 record=$2/$${SUFFIX} folder=$3; shift 3
exec 5<&0
("$@" </dev/null 3<&1 4>&1 >&2 5<&-; echo $? >&5) &
exec >/dev/null 2>&1
trap '' TERM HUP PIPE
read -r _
"$python" -P -m skfiy.host.orphans "$record" || {{ kill -s TERM 0; sleep 1; }}
[ -z "$folder" ] || rm -rf -- "$folder"
kill -s KILL 0
"""


class Program:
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
                env={**env, MARK: mark} if mark else env,
                umask=umask,
                pass_fds=keep_open,
                start_new_session=True,
            )
        keeper = Identity.of(psutil.Process(self._keeper.pid))
        self._holding = Holding(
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
