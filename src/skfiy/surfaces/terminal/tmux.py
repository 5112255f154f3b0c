"""A tmux server that only one run uses, and the control client that talks to it."""

import asyncio
import shlex
import socket
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from skfiy.host.cleanup import Cleanup
from skfiy.host.processes import ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault

COLUMNS, ROWS = 120, 36
PANE = "%0"
KEYS_A_COMMAND = 500
LONGEST_LINE = 1 << 24
GRACE_SECONDS = 0.5
SETTINGS = """
set -g default-terminal screen-256color
set -g history-limit 10000
set -g remain-on-exit on
set -g status off
set -s escape-time 0
set -s set-clipboard off
"""
# With -D the server stays a child of its keeper. It then takes no command, so a client brings it.
START = f"""
tmux=$1 socket=$2/socket settings=$2/tmux.conf; shift 2
"$tmux" -D -S "$socket" -f "$settings" 3<&- 4>&- &
until "$tmux" -N -S "$socket" list-sessions >/dev/null 2>&1; do kill -0 $! || exit; sleep 0.01; done
exec "$tmux" -N -u -S "$socket" -C new-session -s skfiy -x {COLUMNS} -y {ROWS} "$@" <&3 >&4
"""


class Tmux:
    def __init__(self, path: str, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._replies: deque[asyncio.Future[list[str]]] = deque()
        self._is_gone = False
        self.socket = folder / "socket"
        self.attach_argv = [path, "-u", "-S", str(self.socket), "attach"]
        self.attach = shlex.join(["tmux", "-S", str(self.socket), "attach"])
        """The command with which a person sees the terminal."""

    async def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        caller: Caller,
        cleanup: Cleanup,
        on_output: Callable[[bytes], None],
    ) -> None:
        """Runs `argv` in its one pane. The folder goes when the server does."""
        (self._folder / "tmux.conf").write_text(SETTINGS)
        near, far = socket.socketpair()
        with far:
            self.program = ManagedProgram(
                "the terminal",
                ["/bin/sh", "-c", START, "skfiy", self._path, str(self._folder), *argv],
                env=env,
                directory=caller.directory,
                cleanup=cleanup,
                grace=GRACE_SECONDS,
                umask=caller.umask,
                folder=self._folder,
                channel=far,
                may_detach=True,
            )
        reader, self._writer = await asyncio.open_unix_connection(sock=near, limit=LONGEST_LINE)
        first = self._expect()
        self._reading = asyncio.create_task(self._read(reader, on_output))
        cleanup.add("the line to tmux", self._hang_up)
        await first

    def ask(self, command: str) -> asyncio.Future[list[str]]:
        """Commands take effect in the order in which they are asked, awaited or not."""
        if self._is_gone:
            raise self._gone()
        self._writer.write(f"{command}\n".encode())
        return self._expect()

    def send(self, keys: str) -> asyncio.Future[list[str]]:
        """As bytes, so that no text can be taken for a key's name or for a command."""
        data = keys.encode(errors="replace")
        # A person who scrolls back would otherwise get the keys.
        reply = self.ask(f"copy-mode -q -t {PANE}")
        for start in range(0, len(data), KEYS_A_COMMAND):
            piece = data[start : start + KEYS_A_COMMAND]
            reply = self.ask(f"send-keys -t {PANE} -H {piece.hex(' ')}")
        return reply

    async def values(self, *names: str) -> list[str]:
        template = "|".join(f"#{{{name}}}" for name in names)
        [line] = await self.ask(f"display-message -p -t {PANE} '{template}'")
        return line.split("|")

    async def capture(self, flags: str = "") -> list[str]:
        """The screen, with wrapped lines joined."""
        return await self.ask(f"capture-pane -p -J -t {PANE} {flags}")

    def _expect(self) -> asyncio.Future[list[str]]:
        reply: asyncio.Future[list[str]] = asyncio.Future()
        reply.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._replies.append(reply)
        return reply

    async def _read(self, reader: asyncio.StreamReader, on_output: Callable[[bytes], None]) -> None:
        output, ends = f"%output {PANE} ".encode(), (b"", b"")
        lines: list[str] | None = None
        try:
            while line := await reader.readline():
                if lines is not None and line in ends:
                    self._answer(lines, is_error=line == ends[1])
                    lines = None
                elif lines is not None:
                    lines.append(line[:-1].decode(errors="replace"))
                elif line.startswith(b"%begin "):
                    lines, ends = [], (b"%end" + line[6:], b"%error" + line[6:])
                elif line.startswith(output):
                    on_output(line[len(output) : -1].decode("unicode_escape").encode("latin-1"))
                    await asyncio.sleep(0)  # A flood must not hold up the daemon.
                elif line.startswith(b"%exit"):
                    break
        except ConnectionError:
            pass
        finally:
            self._is_gone = True
            for reply in self._replies:
                if not reply.done():
                    reply.set_exception(self._gone())

    def _answer(self, lines: list[str], is_error: bool) -> None:
        if not self._replies or (reply := self._replies.popleft()).done():
            return
        if is_error:
            reply.set_exception(self._gone(" ".join(lines)))
        else:
            reply.set_result(lines)

    def _gone(self, said: str = "") -> Fault:
        said = said or self.program.output().strip()[-500:]
        message = f"The run's tmux is gone{f': {said}' if said else ''}."
        return Fault(
            "terminal_gone", message, "End the run, and begin another. skfiy needs tmux 3.2."
        )

    async def _hang_up(self) -> None:
        self._reading.cancel()
        self._writer.transport.abort()
