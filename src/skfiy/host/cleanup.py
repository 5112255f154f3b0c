"""Releases the processes, locks and folders that a run acquired."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from skfiy.model.errors import SkfiyError

UNDO_SECONDS = 30


class Cleanup:
    """A stack of callbacks that run when a run ends. One that fails can be retried."""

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
