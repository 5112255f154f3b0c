"""A running subject: following its events, opening and closing its window, and checking it."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from msgspec.structs import replace

from skfiy.host.processes import Cleanup, ProcessIdentity
from skfiy.model.commands import Act
from skfiy.model.elements import quote
from skfiy.model.errors import Fault, Refused, SkfiyError
from skfiy.model.steps import Status, Step
from skfiy.surfaces.native.backend import AppNotResponding, Backend, Window, centre
from skfiy.surfaces.native.session import covering_windows
from skfiy.surfaces.native.snapshot import is_main_window
from skfiy.surfaces.native.worker import start_backend
from skfiy.verify.attempt import START_OVER_FIX, Attempt
from skfiy.verify.config import MenuItemConfig
from skfiy.verify.facts import (
    AnyFact,
    ClosedEvent,
    FramesEvent,
    GateResult,
    HelperEvent,
    OpenedEvent,
    Outcome,
    ReadyEvent,
    SubjectEvent,
    SubjectEventReader,
    append_fact,
)
from skfiy.verify.models import Launch
from skfiy.verify.processes import ProcessTracker
from skfiy.verify.surface import ACTION_SECONDS, ACTIVATION_SECONDS, SubjectSurface, open_run

POLL_SECONDS = 0.1
START_SECONDS = 30
MIN_FREE_MB = 500
MAX_FOCUS_NODES = 200

CheckOutcome = tuple[Outcome, str]
"""The outcome of a check, with a clause that explains it."""


class RunningSubject:
    """One launch of the subject. Every wait keeps checking that the attempt may continue."""

    def __init__(self, attempt: Attempt, launch: Launch, backend: Backend) -> None:
        assert launch.subject
        self._attempt, self._launch, self._backend = attempt, launch, backend
        self._pid = launch.subject[0]
        self._reader = SubjectEventReader(attempt.files.records, launch.purpose)
        self._checks = HealthChecks(attempt, launch, backend)
        self._surface = SubjectSurface(attempt, launch, backend, self._poll)
        self._ready: ReadyEvent | None = None
        self._was_active = self._must_stay_in_front = False
        self.processes = ProcessTracker(launch)
        self.events: list[SubjectEvent] = []
        self.open_views: dict[str, int] = {}
        """The generation of each open view, by the view's name."""
        self.cycle = 0

    @asynccontextmanager
    async def connected(self) -> AsyncIterator["RunningSubject"]:
        """Waits until the subject is ready, and opens the run through which it gets its input."""
        is_ready = await self._wait_until(lambda: self._ready, START_SECONDS)
        self.require("ready", is_ready, "a test build has to write the event `ready`")
        async with open_run(self._attempt, self._launch, self._surface) as self._run:
            yield self

    def record(self, fact: AnyFact) -> None:
        fact.at, fact.purpose = fact.at or time.time(), self._launch.purpose
        append_fact(self._attempt.files.records, fact)

    def require(self, name: str, result: Outcome | bool, detail: str) -> None:
        """Records the result of a check, and raises unless it has passed."""
        outcome: Outcome = "pass" if result is True else result or "fail"
        gate = GateResult(name=name, result=outcome, detail=detail, cycle=self.cycle)
        self.record(gate)
        if outcome != "pass":
            raise _gate_failure(gate)

    async def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            await self._poll(left)

    async def open_window(self) -> None:
        """Chooses the `open` menu item, and waits until the window is in front and has drawn."""
        config, earlier = self._attempt.config, len(self.events)
        self.processes.note_existing_processes()
        await self._choose_menu_item("open", config.open)
        has_opened = await self._wait_until(lambda: self.open_views, ACTION_SECONDS)
        self.require("opened", has_opened, "the action has to open a view")
        await self._bring_to_front()
        assert self._ready
        roles = [role for role in config.budget.roles if role in self._ready.roles]

        def is_drawn() -> bool:
            has_frames = any(isinstance(e, FramesEvent) and e.frames for e in self.events[earlier:])
            return has_frames and all(map(self.processes.has_helper, roles))

        # A timeout is no error here, since the attempt's result will say what was missing.
        await self._wait_until(is_drawn, ACTION_SECONDS)
        for gate in await self._checks.run_all(self._ready):
            gate.cycle = self.cycle
            self.record(gate)
            if gate.result == "fail":
                raise _gate_failure(gate)
        self._must_stay_in_front = True

    async def close_window(self) -> None:
        self._must_stay_in_front = False
        await self._choose_menu_item("close", self._attempt.config.close)
        has_closed = await self._wait_until(lambda: not self.open_views, ACTION_SECONDS)
        self.require("closed", has_closed, "the action has to close every view")

    async def _choose_menu_item(self, gate: str, item: MenuItemConfig) -> None:
        step = await self._act(Act(action="click", name=item.item, within=item.via))
        if step.status in (Status.NOT_FOUND, Status.AMBIGUOUS):
            self.require(gate, False, step.reason.removesuffix("."))
        received = ", ".join(map(quote, self._surface.received)) or "nothing"
        detail = f"{quote(item.item)} in its {item.via} was chosen, and the app got {received}"
        self.require(gate, self._surface.received == [item.item], detail)

    async def _bring_to_front(self) -> None:
        """Activates the process at most once, and never after it has been seen to be active."""
        await self._wait_until(self._main_window, ACTION_SECONDS)
        is_active = await self._wait_until(self._is_active, ACTIVATION_SECONDS)
        if not is_active and not self._was_active:
            await self._act(Act(action="switch", tab="main"))
        self._was_active = True

    async def _act(self, command: Act) -> Step:
        """Takes a step that the user has requested in the run config. Raises if it is denied."""
        command = replace(command, gate="requested", timeout=ACTION_SECONDS)
        try:
            step = await self._run.act(command, self._attempt.caller)
        except Fault as fault:
            # A step turns any error after its input into a fault, but a stop must stay a refusal.
            if isinstance(fault.__cause__, Refused):
                raise fault.__cause__ from None
            raise
        if step.status is Status.DENIED:
            raise Refused("denied", step.reason, step.fix)
        return step

    async def _main_window(self) -> Window | None:
        return _main_window_of(self._pid, await self._backend.windows())

    async def _is_active(self) -> bool:
        outcome, _ = await self._checks.active(self._pid)
        return outcome == "pass"

    async def _wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Polls until a function, which may be async, returns a true value or the time is up."""
        deadline = time.monotonic() + seconds
        while True:
            value = condition()
            if isinstance(value, Awaitable):
                value = await value
            if value or time.monotonic() > deadline:
                return bool(value)
            await self._poll(POLL_SECONDS / 4)

    async def _poll(self, seconds: float) -> list[SubjectEvent]:
        """Sleeps briefly, checks that the attempt may continue, and handles the new events."""
        await asyncio.sleep(min(seconds, POLL_SECONDS))
        self._attempt.require_guarded()
        events = self._reader.read_new()
        for event in events:
            self._handle(event)
        if self._must_stay_in_front:
            for name, check in (("active", self._checks.active), ("visible", self._checks.visible)):
                outcome, detail = await check(self._pid)
                if outcome != "pass":
                    self.require(name, outcome, detail)
        return events

    def _handle(self, event: SubjectEvent) -> None:
        self.events.append(event)
        self.record(event)
        match event:
            case ReadyEvent():
                self._ready = event
            case OpenedEvent():
                self.open_views[event.view] = event.generation
            case ClosedEvent() if self.open_views.get(event.view) == event.generation:
                del self.open_views[event.view]
                for retired in self.processes.retire_helpers(event.view):
                    self.record(retired)
            case HelperEvent():
                self._attribute(event)

    def _attribute(self, helper: HelperEvent) -> None:
        for decision in self.processes.attribute(helper, self.open_views):
            self.record(decision)
            if decision.state == "bound":  # On macOS, the cleanup has no other way to find it.
                with self._attempt.files.update() as state:
                    state.launches[-1].family.append(decision.process)
            if decision.state == "refused":
                detail = f"process {helper.pid} is refused, as {decision.why}"
                self.require("attribution", False, detail)


class HealthChecks:
    """The checks that `verify doctor` reports. None of them changes anything."""

    def __init__(self, attempt: Attempt, launch: Launch | None, backend: Backend) -> None:
        self._attempt, self._backend = attempt, backend
        self._subject = ProcessIdentity(*launch.subject) if launch and launch.subject else None

    async def run_all(self, ready: ReadyEvent | None) -> list[GateResult]:
        async def web_engine(_pid: int) -> CheckOutcome:
            if ready and ready.engine:
                return "pass", ready.engine
            return "not-run", "the subject has not named one, as a test build does"

        checks: dict[str, Callable[[int], Awaitable[CheckOutcome]]] = {
            "active": self.active,
            "key": self._keyboard_focus,
            "visible": self.visible,
            "webEngine": web_engine,
        }
        gates = [_gate("running", *self._running())]
        for name, check in checks.items():
            if self._subject and gates[0].result == "pass":
                gates.append(_gate(name, *await check(self._subject.pid)))
            else:
                gates.append(_gate(name, "not-run", "the subject is not running"))
        return [*gates, _gate("disk", *self._disk()), _gate("lease", *self._lease())]

    async def active(self, pid: int) -> CheckOutcome:
        front = (await self._backend.desktop_state()).front
        if front and front.pid == pid:
            return "pass", "the desktop has it in front"
        return "fail", f"process {front.pid} is in front" if front else "no window is in front"

    async def visible(self, pid: int) -> CheckOutcome:
        windows = await self._backend.windows()
        if not (window := _main_window_of(pid, windows)):
            return "fail", "it has no window on screen"
        if covers := covering_windows(windows, window, centre(window.box)):
            return "fail", f"a window of process {covers[0].pid} covers it"
        return "pass", f"its window shows, {window.box.width:g}x{window.box.height:g}"

    async def _keyboard_focus(self, pid: int) -> CheckOutcome:
        try:
            nodes = (await self._backend.tree(pid, MAX_FOCUS_NODES, False, False)).nodes
        except AppNotResponding:
            return "not-run", "the subject does not answer"
        if any("active" in node.states for node in nodes):
            return "pass", "the app says that its window has the keyboard"
        if nodes or (await self.visible(pid))[0] != "pass":
            return "fail", "the app has no window with the keyboard"
        return "unsupported", "the app offers no accessibility tree to ask"

    def _running(self) -> CheckOutcome:
        if not self._subject:
            return "not-run", "it has not been launched"
        if self._subject.find():
            return "pass", f"process {self._subject.pid}"
        return "fail", f"process {self._subject.pid} has ended"

    def _disk(self) -> CheckOutcome:
        folders = self._attempt.files.ledger.path.parent, "/tmp"
        free = min(shutil.disk_usage(folder).free for folder in folders) // 10**6
        detail = f"{free:,} MB free, of {MIN_FREE_MB} needed"
        return "pass" if free >= MIN_FREE_MB else "fail", detail

    def _lease(self) -> CheckOutcome:
        try:
            return "pass", f"{self._attempt.require_guarded().stop_at - time.time():.0f} s are left"
        except SkfiyError as error:
            return "fail", f"{error.code}: {error.message}"


async def check_latest_launch(attempt: Attempt) -> list[GateResult]:
    """Runs the health checks from outside the controller, for `verify doctor`."""
    records = attempt.files.records
    launch = next(reversed(attempt.files.state().launches), None)
    events = SubjectEventReader(records, launch.purpose).read_new() if launch else []
    ready = next((event for event in events if isinstance(event, ReadyEvent)), None)
    cleanup = Cleanup(records)
    try:
        backend = start_backend(attempt.caller.env, cleanup)
        return await HealthChecks(attempt, launch, backend).run_all(ready)
    finally:
        await cleanup.run()


def _main_window_of(pid: int, windows: list[Window]) -> Window | None:
    return next((each for each in windows if each.pid == pid and is_main_window(each)), None)


def _gate(name: str, outcome: Outcome, detail: str) -> GateResult:
    return GateResult(at=time.time(), name=name, result=outcome, detail=detail)


def _gate_failure(gate: GateResult) -> Refused:
    message = f"The gate {gate.name} is {gate.result}: {gate.detail}."
    return Refused("gate_failed", message, START_OVER_FIX)
