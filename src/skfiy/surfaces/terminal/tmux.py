"""A private tmux server, which runs a run's shell and is its terminal emulator."""

import asyncio
import os
import shlex
import socket
import subprocess
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from skfiy.host.processes import Cleanup, ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault

COLUMNS, ROWS = 120, 36
PANE = "%0"
BYTES_PER_COMMAND = 500
MAX_LINE = 1 << 24
GRACE_SECONDS = 0.5
RENDER_SECONDS = 30
HISTORY_ROWS = 10_000
TMUX_CONFIG = f"""
set -g default-terminal screen-256color
set -g history-limit {HISTORY_ROWS}
set -g remain-on-exit on
set -g status off
set -s escape-time 0
set -s set-clipboard off
"""
# With -D the server stays a child of its keeper. It then takes no command, so a client sends it.
START_SCRIPT = f"""
tmux=$1 socket=$2/socket settings=$2/tmux.conf; shift 2
"$tmux" -D -S "$socket" -f "$settings" 3<&- 4>&- &
until "$tmux" -N -S "$socket" list-sessions >/dev/null 2>&1; do kill -0 $! || exit; sleep 0.01; done
exec "$tmux" -N -u -S "$socket" -C new-session -s skfiy -x {COLUMNS} -y {ROWS} "$@" <&3 >&4
"""


class TmuxServer:
    """A tmux server that only one run uses, and the control client that talks to it."""

    def __init__(self, path: str, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._replies: deque[asyncio.Future[list[str]]] = deque()
        self._is_gone = False
        self.socket = folder / "socket"
        self.attach_argv = [path, "-u", "-S", str(self.socket), "attach"]
        self.attach = shlex.join(["tmux", "-S", str(self.socket), "attach"])
        """The command that a person can run to see the terminal."""

    async def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        caller: Caller,
        cleanup: Cleanup,
        on_output: Callable[[bytes], None],
    ) -> None:
        """Starts the server with `argv` in its one pane. Its folder is removed when it ends."""
        (self._folder / "tmux.conf").write_text(TMUX_CONFIG)
        near, far = socket.socketpair()
        with far:
            self.program = ManagedProgram(
                "the terminal",
                ["/bin/sh", "-c", START_SCRIPT, "skfiy", self._path, str(self._folder), *argv],
                env=env,
                directory=caller.directory,
                cleanup=cleanup,
                grace=GRACE_SECONDS,
                umask=caller.umask,
                folder=self._folder,
                channel=far,
                may_detach=True,
            )
        reader, self._writer = await asyncio.open_unix_connection(sock=near, limit=MAX_LINE)
        first = self._next_reply()
        self._reading = asyncio.create_task(self._read_stream(reader, on_output))
        cleanup.add("the connection to tmux", self._hang_up)
        await first

    def command(self, command: str) -> asyncio.Future[list[str]]:
        """Sends a tmux command. Commands take effect in order, whether or not they are awaited."""
        if self._is_gone:
            raise self._gone_error()
        self._writer.write(f"{command}\n".encode())
        return self._next_reply()

    def send(self, keys: str) -> asyncio.Future[list[str]]:
        """Sends keys as hex bytes, so tmux cannot mistake text for a key's name or a command."""
        data = keys.encode(errors="replace")
        # A person who scrolls back would otherwise get the keys.
        reply = self.command(f"copy-mode -q -t {PANE}")
        for start in range(0, len(data), BYTES_PER_COMMAND):
            piece = data[start : start + BYTES_PER_COMMAND]
            reply = self.command(f"send-keys -t {PANE} -H {piece.hex(' ')}")
        return reply

    async def values(self, *names: str) -> list[str]:
        """Reads tmux format variables of the pane."""
        template = "|".join(f"#{{{name}}}" for name in names)
        [line] = await self.command(f"display-message -p -t {PANE} '{template}'")
        return line.split("|")

    async def capture(self, flags: str = "") -> list[str]:
        """Returns the rows of the screen, with wrapped lines joined."""
        return await self.command(f"capture-pane -p -J -t {PANE} {flags}")

    async def render(self, data: bytes) -> str:
        """Returns the text that a program's output leaves on the screen and above it.

        The output is played into an empty pane, in a hidden window of the same size.
        """
        name = os.urandom(4).hex()
        pane = f"-t skfiy:={name}"
        rows = HISTORY_ROWS + data.count(b"\n") + len(data) // COLUMNS
        commands = (
            f"set -g history-limit {rows}",
            # Only a split gives a pane that has no process.
            f"new-window -d -n {name} sleep {RENDER_SECONDS}",
            f"split-window -d {pane} ''",
            f"kill-pane {pane}.0",
            # Otherwise each frame of a display that clears the screen would be kept.
            f"set -q -p {pane} scroll-on-clear off",
            f"display-message -I {pane}",
            f"capture-pane -p -J -S - {pane}",
        )
        argv = [self._path, "-N", "-u", "-S", str(self.socket), *shlex.split(" ; ".join(commands))]
        try:
            client = await asyncio.to_thread(
                subprocess.run, argv, input=data, capture_output=True, timeout=RENDER_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise self._gone_error(f"no answer in {RENDER_SECONDS} s") from None
        finally:
            if not self._is_gone:
                self.command(f"kill-window {pane}")
        if client.returncode:
            raise self._gone_error(client.stderr.decode(errors="replace").strip())
        return client.stdout.decode(errors="replace")

    def _next_reply(self) -> asyncio.Future[list[str]]:
        reply: asyncio.Future[list[str]] = asyncio.Future()
        reply.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._replies.append(reply)
        return reply

    async def _read_stream(
        self, reader: asyncio.StreamReader, on_output: Callable[[bytes], None]
    ) -> None:
        output, ends = f"%output {PANE} ".encode(), (b"", b"")
        lines: list[str] | None = None
        try:
            while line := await reader.readline():
                if lines is not None and line in ends:
                    self._resolve_reply(lines, is_error=line == ends[1])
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
                    reply.set_exception(self._gone_error())

    def _resolve_reply(self, lines: list[str], is_error: bool) -> None:
        if not self._replies or (reply := self._replies.popleft()).done():
            return
        if is_error:
            reply.set_exception(self._gone_error(" ".join(lines)))
        else:
            reply.set_result(lines)

    def _gone_error(self, output: str = "") -> Fault:
        output = output or self.program.output().strip()[-500:]
        message = f"The run's tmux is gone: {output}." if output else "The run's tmux is gone."
        fix = "End the run, and begin another. skfiy needs tmux 3.2."
        return Fault("terminal_gone", message, fix)

    async def _hang_up(self) -> None:
        self._reading.cancel()
        self._writer.transport.abort()
