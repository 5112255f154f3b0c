"""One running subject, as its controller sees and works it. Every wait asks admission again."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skfiy.model.elements import quote
from skfiy.model.errors import Refused
from skfiy.surfaces.native.backend import AppNotResponding, Backend, UnsupportedOperation, Window
from skfiy.surfaces.native.snapshot import is_main_window
from skfiy.verify.attempts import Launch, MenuAction
from skfiy.verify.booking.admission import AGAIN, Attempt
from skfiy.verify.measurements import (
    Action,
    AnyFact,
    Closed,
    Frames,
    Gate,
    Helper,
    Opened,
    Outcome,
    Ready,
    SubjectEvent,
)
from skfiy.verify.watch.attribution import Attribution
from skfiy.verify.watch.doctor import Doctor
from skfiy.verify.watch.facts import Feed, append_fact
from skfiy.verify.watch.menus import Press, find_items

TICK_SECONDS = 0.1
START_SECONDS, ACTION_SECONDS, FRONT_SECONDS = 30, 15, 2
ACTIVATION = "AXRaise and AXFrontmost" if sys.platform == "darwin" else "_NET_ACTIVE_WINDOW"


class Subject:
    def __init__(self, attempt: Attempt, launch: Launch, backend: Backend) -> None:
        assert launch.subject
        self._attempt, self._backend, self._purpose = attempt, backend, launch.purpose
        self._config, self._pid = attempt.plan.config, launch.subject[0]
        self._feed = Feed(attempt.files.records, launch.purpose)
        self._doctor = Doctor(attempt, launch, backend)
        self._ready: Ready | None = None
        self._was_active = self._must_stay_in_front = False
        self.attribution = Attribution(launch)
        self.events: list[SubjectEvent] = []
        self.views: dict[str, int] = {}
        """The generation of each that is open."""
        self.cycle = 0

    def record(self, fact: AnyFact) -> None:
        fact.at, fact.purpose = fact.at or time.time(), self._purpose
        append_fact(self._attempt.files.records, fact)

    def require(self, name: str, result: Outcome | bool, detail: str) -> None:
        """Records a gate, and ends the run unless it has passed."""
        outcome: Outcome = "pass" if result is True else result or "fail"
        self.record(gate := Gate(name=name, result=outcome, detail=detail, cycle=self.cycle))
        if outcome != "pass":
            raise _refusal(gate)

    async def tick(self, seconds: float = TICK_SECONDS) -> None:
        await asyncio.sleep(min(max(seconds, 0), TICK_SECONDS))
        self._attempt.admit()
        for event in self._feed.news():
            self._hear(event)
        if self._must_stay_in_front:
            for name, check in (("active", self._doctor.active), ("visible", self._doctor.visible)):
                if (found := await check(self._pid))[0] != "pass":
                    self.require(name, *found)

    async def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            await self.tick(left)

    async def wait_until_ready(self) -> None:
        is_ready = await self._until(lambda: self._ready, START_SECONDS)
        self.require("ready", is_ready, "a test build has to write the event `ready`")

    async def open(self) -> None:
        self.attribution.take_snapshot()
        heard = len(self.events)
        await self._choose("open", self._config.open)
        has_opened = await self._until(lambda: self.views, ACTION_SECONDS)
        self.require("opened", has_opened, "the action has to open a view")
        await self._come_forward()
        assert self._ready
        roles = [role for role in self._config.budget.roles if role in self._ready.roles]

        def is_drawn() -> bool:
            has_frames = any(isinstance(e, Frames) and e.frames for e in self.events[heard:])
            return has_frames and all(map(self.attribution.has, roles))

        # If it never is, the reducer says what is missing.
        await self._until(is_drawn, ACTION_SECONDS)
        for gate in await self._doctor.examine(self._ready):
            gate.cycle = self.cycle
            self.record(gate)
            if gate.result == "fail":
                raise _refusal(gate)
        self._must_stay_in_front = True

    async def close(self) -> None:
        self._must_stay_in_front = False
        await self._choose("close", self._config.close)
        has_closed = await self._until(lambda: not self.views, ACTION_SECONDS)
        self.require("closed", has_closed, "the action has to close every view")

    async def _choose(self, gate: str, action: MenuAction) -> None:
        items: list[Press] = []

        async def has_item() -> bool:
            with suppress(AppNotResponding, TimeoutError):
                finding = find_items(action, self._pid, self._backend, self._attempt.caller.env)
                items[:] = await asyncio.wait_for(finding, ACTION_SECONDS)
            return bool(items)

        await self._until_so(has_item, ACTION_SECONDS)
        what = f"{quote(action.item)} in its {action.via}"
        if len(items) != 1:
            self.require(gate, False, f"the subject has {len(items)} enabled items {what}")
        await self.tick(0)
        heard = len(self.events)
        with suppress(
            AppNotResponding, UnsupportedOperation, TimeoutError
        ):  # Only its arrival counts.
            await asyncio.wait_for(items[0](), ACTION_SECONDS)

        def arrivals() -> list[str]:
            return [each.name for each in self.events[heard:] if isinstance(each, Action)]

        await self._until(arrivals, ACTION_SECONDS)
        told = (
            f"{what} was chosen, and the app got {', '.join(map(quote, arrivals())) or 'nothing'}"
        )
        self.require(gate, arrivals() == [action.item], told)

    async def _come_forward(self) -> None:
        """A process is activated at most once, and never after it has been seen active."""

        async def passes(check: Callable[[int], Awaitable[tuple[Outcome, str]]]) -> bool:
            return (await check(self._pid))[0] == "pass"

        async def own_windows() -> list[Window]:
            return [
                w for w in await self._backend.windows() if w.pid == self._pid and is_main_window(w)
            ]

        await self._until_so(own_windows, ACTION_SECONDS)
        is_active = await self._until_so(lambda: passes(self._doctor.active), FRONT_SECONDS)
        if not is_active and not self._was_active and (windows := await own_windows()):
            with self._attempt.files.update() as state:
                state.activations[self._purpose] = ACTIVATION
            await self._backend.activate(windows[0])
            await self._until_so(lambda: passes(self._doctor.active), FRONT_SECONDS)
        self._was_active = True

    async def _until(self, condition: Callable[[], object], seconds: float) -> bool:
        async def asked() -> object:
            return condition()

        return await self._until_so(asked, seconds)

    async def _until_so(self, condition: Callable[[], Awaitable[object]], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not await condition():
            if time.monotonic() > deadline:
                return False
            await self.tick(TICK_SECONDS / 4)
        return True

    def _hear(self, event: SubjectEvent) -> None:
        self.events.append(event)
        self.record(event)
        match event:
            case Ready():
                self._ready = event
            case Opened():
                self.views[event.view] = event.generation
            case Closed() if self.views.get(event.view) == event.generation:
                del self.views[event.view]
                for retired in self.attribution.release(event.view):
                    self.record(retired)
            case Helper():
                for told in self.attribution.claim(event, self.views):
                    self.record(told)
                    if told.state == "bound":  # On macOS nothing else would lead closure to it.
                        with self._attempt.files.update() as state:
                            state.launches[-1].family.append(told.process)
                    if told.state == "refused":
                        self.require(
                            "attribution", False, f"process {event.pid} is refused, as {told.why}"
                        )


def _refusal(gate: Gate) -> Refused:
    return Refused("gate_failed", f"The gate {gate.name} is {gate.result}: {gate.detail}.", AGAIN)
