"""Commands that reach a browser if the daemon dies, as it would then send what it has paused."""

import asyncio
import subprocess
from contextlib import suppress

from skfiy.host.cleanup import Cleanup

# It keeps the pipe open until it has written them. The first NUL ends a message that was cut off.
_RELAY = r"""commands=$(cat); printf '\n%s\n' "$commands" | tr '\n' '\0'"""
END_SECONDS = 5


class Fallback:
    """A small shell holds them, and writes them once its input closes. It starts on first use."""

    def __init__(self, pipe: int, cleanup: Cleanup) -> None:
        self._pipe, self._cleanup = pipe, cleanup
        self._shell: subprocess.Popen[bytes] | None = None

    def add(self, message: bytes) -> None:
        """It is also sent at the run's end, so it must be harmless by then."""
        with suppress(OSError):
            if not self._shell:
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _RELAY],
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
