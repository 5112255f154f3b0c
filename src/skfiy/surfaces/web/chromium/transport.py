"""The channel that carries DevTools messages: a pipe, a WebSocket or the extension's socket."""

import asyncio
import re
import subprocess
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass

from skfiy.host.processes import Cleanup
from skfiy.model.errors import Fault
from skfiy.model.fixes import Call, Fix

MAX_MESSAGE = 256 * 1024 * 1024
MAX_ENVELOPE = 1024 * 1024
"""The most that a paused request's message takes without its body."""
END_SECONDS = 5
_PAUSED_HEAD = re.compile(rb'\{"method":"Fetch\.requestPaused".*?\},(?="(has)?[pP]ostData":)')
# The shell keeps the pipe open until it has written. The first NUL ends a message that was cut off.
_WRITE_AT_EOF = r"""commands=$(cat); printf '\n%s\n' "$commands" | tr '\n' '\0'"""


@dataclass(frozen=True)
class Transport:
    """Carries whole messages to and from a browser."""

    messages: AsyncIterable[bytes]
    send: Callable[[bytes], None]
    closed_error: Callable[[], Fault]
    """Returns the error to raise once `messages` has ended."""
    send_if_daemon_dies: Callable[[bytes], None] = lambda _message: None


def browser_closed(message: str) -> Fault:
    fix = Fix("{} still writes the reports; then begin again.", Call("end"))
    return Fault("browser_closed", message, fix)


async def read_pipe(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Yields the messages of a debugging pipe, each of which ends with a NUL."""
    with suppress(asyncio.IncompleteReadError, OSError):
        while True:
            try:
                yield (await reader.readuntil(b"\0"))[:-1]
            except asyncio.LimitOverrunError:
                yield await _read_without_upload(reader)


async def _read_without_upload(reader: asyncio.StreamReader) -> bytes:
    """Cuts the body out of a paused request's message, since an upload may be of any size."""
    head, tail = _PAUSED_HEAD.match(await reader.read(MAX_ENVELOPE)), b""
    if not head:
        raise OSError("The browser sent too long a message.")
    while not tail.endswith(b"\0"):
        try:
            piece = await reader.readuntil(b"\0")
        except asyncio.LimitOverrunError as overrun:
            piece = await reader.readexactly(overrun.consumed)
        tail = tail[-MAX_ENVELOPE:] + piece[-MAX_ENVELOPE:]
    return head[0] + tail[tail.rindex(b'"initialPriority":') : -1]


class DeadMansSwitch:
    """Writes commands to a debugging pipe if the daemon dies.

    A browser that loses its debugger sends the requests that it had paused. A small shell, started
    on first use, collects the commands that abort them, and writes those when its input closes.
    """

    def __init__(self, pipe: int, cleanup: Cleanup) -> None:
        self._pipe, self._cleanup = pipe, cleanup
        self._shell: subprocess.Popen[bytes] | None = None

    def add(self, message: bytes) -> None:
        """Adds a command. It is also sent at the run's end, so it must be harmless by then."""
        with suppress(OSError):
            if not self._shell:
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _WRITE_AT_EOF],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=self._pipe,
                    stderr=subprocess.DEVNULL,
                    env={"PATH": "/usr/bin:/bin"},
                    start_new_session=True,
                )
                self._cleanup.add("the fallback for held requests", self._end)
            assert self._shell.stdin
            self._shell.stdin.write(message + b"\n")

    async def _end(self) -> None:
        assert self._shell
        await asyncio.to_thread(self._shell.communicate, timeout=END_SECONDS)
