"""Stops a run: halts the steps under way, and answers its next action with STOPPED."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from skfiy.host.home import Home
from skfiy.model.caller import Caller

HALT_SECONDS = 2
"""How long `stop` waits for a halted step to end."""


class Stopped(Exception):
    """The step's run was stopped."""


@dataclass
class PendingStep:
    """A step that has been requested and not yet answered, which a stop can halt."""

    is_stopped: bool
    resumes_run: bool
    """This is the first action since the stop. Its STOPPED answer tells the caller."""
    stops: int
    timeout: asyncio.Timeout | None = None

    def check(self) -> None:
        if self.is_stopped:
            raise Stopped


class StopState:
    """Whether one run has been stopped, and the steps that a stop would halt."""

    def __init__(self) -> None:
        self.stops = 0
        self.on_stop: Callable[[], None] = lambda: None
        self._is_stopped = False
        self._pending: dict[int, PendingStep] = {}
        self._idle = asyncio.Event()
        self._idle.set()

    def stop(self) -> bool:
        """Stops the run, and returns whether a step was under way."""
        self.stops += 1
        self._is_stopped = True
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
        """Registers a step. A check sends no input, so a stopped run still allows it."""
        is_refused = self._is_stopped and is_action
        step = PendingStep(is_stopped=is_refused, resumes_run=is_refused, stops=self.stops)
        self._pending[id(step)] = step
        self._idle.clear()
        try:
            yield step
            if step.resumes_run and step.stops == self.stops:
                self._is_stopped = False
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
    """When each caller last stopped, for commands that begin several runs in a row."""

    def __init__(self, home: Home) -> None:
        self._home, self._for_all = home, 0.0
        self._by_client: dict[str, float] = {}

    def note(self, caller: Caller) -> None:
        if caller.is_operator:
            self._for_all = time.monotonic()
            # The file is empty, so a full disk takes it. No error may keep runs from stopping.
            with suppress(OSError):
                self._home.last_stop.touch(0o600)
                os.utime(self._home.last_stop, (time.time(), time.time()))
        else:
            self._by_client[caller.front] = time.monotonic()

    def has_stopped(self, caller: Caller) -> bool:
        return max(self._for_all, self._by_client.get(caller.client, 0)) > caller.asked_at

    def forget(self, client: str) -> None:
        self._by_client.pop(client, None)


def has_stopped_since(home: Home, moment: float) -> bool:
    """Tells a process outside the daemon whether everything was stopped after that Unix time."""
    try:
        return moment < home.last_stop.stat().st_mtime <= time.time()
    except OSError:
        return False
