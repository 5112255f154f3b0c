"""Stop: it halts the steps under way, and no input follows until the caller has been told."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from skfiy.model.caller import Caller

HALT_SECONDS = 2
"""How long `stop` waits for a halted step to end."""


class Stopped(Exception):
    """The step goes no further."""


@dataclass
class PendingStep:
    """A step that has been asked for, and has no answer yet."""

    is_stopped: bool
    lifts_hold: bool
    """It is the first action since the stop, so its answer tells the caller."""
    stops: int
    timeout: asyncio.Timeout | None = None

    def check(self) -> None:
        if self.is_stopped:
            raise Stopped


class StopState:
    """What Stop does to one run."""

    def __init__(self) -> None:
        self.stops = 0
        self.on_stop: Callable[[], None] = lambda: None
        self._is_held = False
        self._pending: dict[int, PendingStep] = {}
        self._idle = asyncio.Event()
        self._idle.set()

    def stop(self) -> bool:
        """Says whether a step was under way."""
        self.stops += 1
        self._is_held = True
        self.on_stop()
        for step in self._pending.values():
            step.is_stopped = True
            if step.timeout and not step.timeout.expired():
                step.timeout.reschedule(0)
        return bool(self._pending)

    async def wait_until_halted(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(HALT_SECONDS):
                await self._idle.wait()

    @contextmanager
    def pending(self, is_action: bool) -> Iterator[PendingStep]:
        """A check sends nothing, so a held run may still be checked."""
        is_held = self._is_held and is_action
        step = PendingStep(is_stopped=is_held, lifts_hold=is_held, stops=self.stops)
        self._pending[id(step)] = step
        self._idle.clear()
        try:
            yield step
            if step.lifts_hold and step.stops == self.stops:
                self._is_held = False
        finally:
            del self._pending[id(step)]
            if not self._pending:
                self._idle.set()


@asynccontextmanager
async def stoppable(step: PendingStep) -> AsyncIterator[None]:
    """Raises `Stopped` as soon as the step's run is stopped."""
    step.check()
    try:
        async with asyncio.timeout(None) as step.timeout:
            yield
    except TimeoutError:
        step.check()
        raise
    finally:
        step.timeout = None


class StopTimes:
    """For a command that begins its runs one after another, and has none open when Stop comes."""

    def __init__(self) -> None:
        self._for_all = 0.0
        self._by_client: dict[str, float] = {}

    def note(self, caller: Caller) -> None:
        if caller.is_operator:
            self._for_all = time.monotonic()
        else:
            self._by_client[caller.front] = time.monotonic()

    def has_stopped(self, caller: Caller) -> bool:
        return max(self._for_all, self._by_client.get(caller.client, 0)) > caller.asked_at

    def forget(self, client: str) -> None:
        self._by_client.pop(client, None)
