"""The surface through which a verification sends input, so that it is gated and journaled.

The native surface would disturb the measurement, because it takes screenshots and polls the app's
accessibility tree. This one reads only the menus, and learns each result from the subject's hooks.
"""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from skfiy import __version__
from skfiy.core.gate import Gate
from skfiy.core.run import Run
from skfiy.core.stop import StopState
from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    IdleWatcher,
    Screenshot,
    ScreenshotWithheld,
    StepProgress,
    StepRefused,
    StepWatcher,
    Surface,
    Target,
    Triggers,
    View,
)
from skfiy.evidence.journal import Journal
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.commands import Begin
from skfiy.model.elements import Element, quote
from skfiy.model.entries import BeginEntry, EndEntry
from skfiy.model.intents import Intent
from skfiy.model.steps import Change, Status
from skfiy.policy.approvals import Approvals
from skfiy.policy.credentials import Credentials
from skfiy.policy.rules import Policy
from skfiy.surfaces.native.backend import (
    STATUS_MENU,
    AppNotResponding,
    Backend,
    UnsupportedOperation,
)
from skfiy.surfaces.native.snapshot import MENU_ITEMS, is_main_window
from skfiy.verify.attempt import Attempt
from skfiy.verify.facts import ActionEvent, SubjectEvent
from skfiy.verify.models import Launch

ACTION_SECONDS = 15
SEND_SECONDS = ACTION_SECONDS - 1
"""This ends before the step's own timeout, so that an input that hangs is still looked for."""
ACTIVATION_SECONDS = 2
ACTIVATION_CALL = "AXRaise and AXFrontmost" if sys.platform == "darwin" else "_NET_ACTIVE_WINDOW"
MAX_MENU_NODES = 3000

Sender = Callable[[], Awaitable[None]]
EventPoller = Callable[[float], Awaitable[list[SubjectEvent]]]
"""Waits that long, raises if the attempt must end, and returns the subject's new events."""


class SubjectSurface(Surface):
    """`click` chooses an item `within` a kind of menu, and `switch` activates the main window."""

    actions = ("click", "switch")

    def __init__(
        self, attempt: Attempt, launch: Launch, backend: Backend, poll: EventPoller
    ) -> None:
        assert launch.subject
        self._attempt, self._backend, self._poll = attempt, backend, poll
        self._pid, self._purpose = launch.subject[0], launch.purpose
        self._sender: Sender | None = None
        self.received: list[str] = []
        """The menu items that the hooks have reported as chosen, since the latest input."""

    @property
    def url(self) -> str:
        return f"app:{self._pid}"

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        return View(self.url, "", [])

    async def title(self) -> str:
        return ""

    async def shows(self, text: str) -> bool:
        return False

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        raise ScreenshotWithheld("it would disturb the measurement")

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        self.received = []
        if intent.action == "switch":
            element, self._sender = Element("window"), await self._find_window()
        else:
            assert intent.target
            element = Element("menuitem", intent.target.name or "")
            self._sender = await self._find_item(element.name, intent.target.within)
        triggers = Triggers(labels=(element.name,), app=self._attempt.config_file.app_names)
        return Aim(triggers, Target(element, True, False, False), rung="accessibility")

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        await self._poll(0)  # An earlier event must not count as this input's result.
        if intent.action == "switch":
            return _PollingWatcher(self._poll_for_focus, ACTIVATION_SECONDS)
        return _PollingWatcher(self._poll_for_actions, ACTION_SECONDS)

    async def send(self, intent: Intent, aim: Aim) -> None:
        sender, self._sender = self._sender, None
        assert sender
        if intent.action == "switch":
            with self._attempt.files.update() as state:
                state.activations[self._purpose] = ACTIVATION_CALL
        # An error does not show that the input was lost, so the watcher decides.
        with suppress(AppNotResponding, UnsupportedOperation, TimeoutError):
            await asyncio.wait_for(sender(), SEND_SECONDS)

    async def _find_window(self) -> Sender:
        for window in await self._backend.windows():
            if window.pid == self._pid and is_main_window(window):
                return partial(self._backend.activate, window)
        raise StepRefused(Status.NOT_FOUND, "the subject has no window", "Open one first.")

    async def _find_item(self, name: str, menu: str | None) -> Sender:
        senders: list[Sender] = []
        with suppress(AppNotResponding, TimeoutError):
            senders = await asyncio.wait_for(self._items_named(name, menu), ACTION_SECONDS)
        if len(senders) == 1:
            return senders[0]
        await self._poll(0)  # The step may now retry for a long time.
        reason = f"the subject has {len(senders)} enabled items {quote(name)} in its {menu}"
        status = Status.AMBIGUOUS if senders else Status.NOT_FOUND
        raise StepRefused(status, reason, "Check the run config.", may_pass=not senders)

    async def _items_named(self, name: str, menu: str | None) -> list[Sender]:
        is_status_menu = menu == STATUS_MENU
        if is_status_menu and sys.platform == "linux":
            from skfiy.verify.tray import find_tray_items

            bus_address = self._attempt.caller.env.get("DBUS_SESSION_BUS_ADDRESS", "")
            return await find_tray_items(name, self._pid, bus_address)
        tree = await self._backend.tree(self._pid, MAX_MENU_NODES, True, False)
        return [
            partial(self._backend.perform, self._pid, node.key, "press", "")
            for node in tree.nodes
            if node.role in MENU_ITEMS and node.name == name and "disabled" not in node.states
            if (node.id == STATUS_MENU) == is_status_menu
        ]

    async def _poll_for_actions(self, seconds: float) -> list[Change]:
        self.received += [e.name for e in await self._poll(seconds) if isinstance(e, ActionEvent)]
        return [Change("selection", Element("menuitem", name)) for name in self.received]

    async def _poll_for_focus(self, seconds: float) -> list[Change]:
        await self._poll(seconds)
        front = (await self._backend.desktop_state()).front
        return [Change("focus", Element("window"))] if front and front.pid == self._pid else []


class _PollingWatcher(IdleWatcher):
    """Polls for the result of an input, and reports a failure if none comes in time."""

    def __init__(self, poll: Callable[[float], Awaitable[list[Change]]], seconds: float) -> None:
        self._poll, self._seconds, self._deadline = poll, seconds, 0.0

    async def progress(self, patience: float) -> StepProgress:
        self._deadline = self._deadline or time.monotonic() + self._seconds
        if changes := await self._poll(patience):
            return StepProgress(changes)
        if time.monotonic() > self._deadline:
            return StepProgress(failure="the subject did not respond to it")
        return StepProgress(work=["the subject's response"])


@asynccontextmanager
async def open_run(attempt: Attempt, launch: Launch, surface: SubjectSurface) -> AsyncIterator[Run]:
    """Opens a run on the subject in this process. Its journal is kept in the lease's records."""
    caller, secrets, records = attempt.caller, Secrets(), Home(attempt.files.records)
    began = BeginEntry(
        run_id=launch.purpose,
        version=__version__,
        url=surface.url,
        owner="yours",
        # The receipt is the approval that strict mode would ask a person for.
        mode="default",
        goals=[],
        command=Begin(launch=launch.executable),
        directory=launch.home,
        front=caller.front,
        has_credentials=False,
        surface="native",
    )
    directory = records.runs / began.run_id
    directory.mkdir(0o700, parents=True)
    journal = Journal(directory)
    journal.append(began)
    gate = Gate(began, Approvals(), secrets, Policy(Home.of(caller.env), caller))
    run = Run(began, directory, journal, surface, Credentials(), secrets, gate, StopState())
    try:
        await run.open(began.url)
        yield run
    finally:
        await run.finish()
    journal.append(EndEntry(reason="asked"))
