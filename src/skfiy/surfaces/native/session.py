"""Shares the desktop with a person: holds its lock, detects takeovers, and restores its state."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from skfiy.core.surface import StepRefused
from skfiy.host.desktop.blockers import SYSTEM_PROMPT, SYSTEM_PROMPT_APP, or_private_desktop
from skfiy.host.desktop.lock import DisplayBusy, DisplayLock
from skfiy.model.elements import Point, quote
from skfiy.model.intents import Chord
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import (
    Backend,
    DesktopState,
    MouseMove,
    PressKey,
    UnsupportedOperation,
    Window,
    centre,
    contains,
)
from skfiy.surfaces.native.snapshot import is_main_window

WINDOW_SECONDS = 2.0
"""The time that a window gets to come to the front, or to close."""
USER_IDLE_SECONDS = 0.7
MAX_IDLE_WAIT_SECONDS = 10
POLL_SECONDS = 0.01
TAKEN_OVER = "a person has used the keyboard or the pointer"


class DesktopSession:
    """One run's use of a desktop. Once a person or another app interferes, it refuses all steps."""

    def __init__(
        self, backend: Backend, lock: DisplayLock, initial: DesktopState, has_consent: bool
    ) -> None:
        self._backend, self._lock, self._initial = backend, lock, initial
        self.has_consent = has_consent
        """The whole run may use the real pointer and focus."""
        self.pid = 0
        self.state = initial
        """The desktop's state when it was last read."""
        self._baseline = initial
        """The desktop's state as the run's latest input left it."""
        self._known_covers: set[int] = set()
        """The ids of the windows that were already above the app at the baseline."""
        self._initial_windows: set[int] = set()
        self._drift: StepRefused | None = None
        self._has_moved_focus = False
        self._has_moved_pointer = False
        self._saved_clipboard_version: int | None = None
        self._own_clipboard_version: int | None = None
        """The version of the clipboard that one of the run's steps produced."""

    async def attach(self, pid: int, is_launched: bool) -> None:
        """Binds the session to an app, and records the desktop's windows and state."""
        self.pid, self._has_moved_focus = pid, is_launched
        windows = await self._backend.windows()
        self._initial_windows = {window.id for window in windows}
        self._set_baseline(await self._backend.desktop_state(), windows)

    @property
    def is_in_front(self) -> bool:
        return self.state.front is not None and self.state.front.pid == self.pid

    async def check_available(self) -> None:
        """Refuses a step if another run or a person is using the desktop."""
        if self._drift:
            raise self._drift
        try:
            self._lock.take()
        except DisplayBusy as busy:
            fix = or_private_desktop("Wait for that run to end")
            raise StepRefused(Status.DESKTOP_BUSY, str(busy).removesuffix("."), fix) from None
        self.state = await self._backend.desktop_state()
        if self._is_taken_over(self._baseline):
            raise self._record_drift(TAKEN_OVER)

    async def resume_after_approval(self) -> None:
        """Waits until the approver's keys and clicks stop, so they do not count as a takeover."""
        previous, state = self._baseline, await self._backend.desktop_state()
        deadline = time.monotonic() + MAX_IDLE_WAIT_SECONDS
        while state.user_input_count != previous.user_input_count:
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(USER_IDLE_SECONDS)
            previous, state = state, await self._backend.desktop_state()
        if state.user_input_count != self._baseline.user_input_count:
            self._set_baseline(state, await self._backend.windows())

    async def check_unobstructed(
        self, all_windows: list[Window], window: Window, point: Point | None
    ) -> None:
        """Refuses a step if another app has covered its target, or has taken the keyboard focus."""
        if self._has_user_input_since(self._baseline):
            return
        for cover in covering_windows(all_windows, window, point or centre(window.box)):
            if cover.id not in self._known_covers:
                raise await self._record_obstruction(cover, "covers the target")
        front, previous_front = self.state.front, self._baseline.front
        had_focus = previous_front is not None and previous_front.pid == self.pid
        if not point and had_focus and front and not self.is_in_front:
            raise await self._record_obstruction(front, "has taken the keyboard focus")

    async def bring_to_front(self, window: Window, point: Point | None) -> bool:
        """Makes sure that real input would reach the window. Returns whether it was raised."""
        start, has_raised = self.state, False
        deadline = time.monotonic() + WINDOW_SECONDS
        while True:
            state, windows = await self._backend.desktop_state(), await self._backend.windows()
            self.state, front = state, state.front
            if self._has_user_input_since(start):
                raise self._record_drift("a person is using the keyboard or the pointer")
            covers = covering_windows(windows, window, point) if point else []
            has_focus = front and (front.id == window.id or not is_main_window(window))
            if self.is_in_front and has_focus and not covers:
                return has_raised
            if time.monotonic() > deadline:
                if obstacle := next(iter(covers), None if self.is_in_front else front):
                    raise await self._record_obstruction(obstacle, "stays in front of the app")
                reason, fix = "its window does not come to the front", "Close the app's dialog."
                raise StepRefused(Status.NOT_VISIBLE, reason, fix)
            if not has_raised:
                await self._backend.activate(window)
                self._has_moved_focus = has_raised = True
            await asyncio.sleep(POLL_SECONDS)

    async def wait_for_windows(
        self, condition: Callable[[list[Window]], bool], seconds: float
    ) -> None:
        """Waits until the app's windows meet the condition, or the time is up."""
        deadline = time.monotonic() + seconds
        while not condition(await self._app_windows()) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)

    async def before_input(self, moves_pointer: bool) -> None:
        """Saves the person's clipboard, and notes whether the pointer must be put back later."""
        self._has_moved_pointer |= moves_pointer
        version = self.state.clipboard_version
        if version not in (self._saved_clipboard_version, self._own_clipboard_version):
            await self._backend.save_clipboard()
            self._saved_clipboard_version = self.state.clipboard_version
            self._own_clipboard_version = None

    async def after_input(self, all_windows: list[Window], start: DesktopState) -> bool:
        """Takes the desktop's state as the new baseline. Returns False if a person took over."""
        self.state = state = await self._backend.desktop_state()
        if self._is_taken_over(start):
            self._record_drift(TAKEN_OVER)
            return False
        if self.has_changed_clipboard(start):
            self._own_clipboard_version = state.clipboard_version
        self._set_baseline(state, all_windows)
        return True

    def has_changed_clipboard(self, start: DesktopState) -> bool:
        """Tells whether the clipboard has changed since `start`, with no input from a person."""
        has_changed = self.state.clipboard_version != start.clipboard_version
        return has_changed and not self._has_user_input_since(start)

    async def restore(self, is_launched: bool) -> None:
        """Puts back the clipboard, pointer and focus, unless someone else has the desktop."""
        if not self._lock.held:
            return
        backend, initial = self._backend, self._initial
        state = await backend.desktop_state()
        if state.clipboard_version == self._own_clipboard_version:
            self._own_clipboard_version = None
            await backend.restore_clipboard()
        self.state = state
        if self._is_taken_over(self._baseline):
            return
        if not is_launched and not self._drift:
            await self._dismiss_new_windows()
        if self._has_user_input_since(self._baseline):
            return
        if self._has_moved_pointer:
            await backend.send(None, [MouseMove(initial.pointer)])
        if self._has_moved_focus and initial.front and self.is_in_front:
            await backend.activate(initial.front)

    async def _dismiss_new_windows(self) -> None:
        """Closes the dialogs and menus that the run has left open."""
        windows = await self._app_windows()
        main = next(filter(is_main_window, windows), None)
        for window in windows:
            if window.id in self._initial_windows:
                continue
            with suppress(UnsupportedOperation):
                if window.kind == "dialog":
                    await self._close_dialog(window)
                elif window.kind == "popup" and main:
                    escape = PressKey(Chord("Escape"))
                    if await self._backend.can_post(main, [escape]):
                        await self._backend.post(main, [escape])

    async def _close_dialog(self, dialog: Window) -> None:
        await self._backend.close(dialog)
        # A closing dialog gives its parent the focus, even if that has just been put elsewhere.
        await self.wait_for_windows(
            lambda windows: all(window.id != dialog.id for window in windows), WINDOW_SECONDS
        )

    async def _app_windows(self) -> list[Window]:
        return [window for window in await self._backend.windows() if window.pid == self.pid]

    def _has_user_input_since(self, earlier: DesktopState) -> bool:
        return self.state.user_input_count != earlier.user_input_count

    def _is_taken_over(self, earlier: DesktopState) -> bool:
        # A run without consent stays in the background, so a person may work in another app.
        return self._has_user_input_since(earlier) and (self.has_consent or self.is_in_front)

    def _set_baseline(self, state: DesktopState, all_windows: list[Window]) -> None:
        self.state = self._baseline = state
        indexes = [index for index, window in enumerate(all_windows) if window.pid == self.pid]
        lowest = max(indexes, default=len(all_windows))
        self._known_covers = {window.id for window in all_windows[:lowest]}

    async def _record_obstruction(self, window: Window, problem: str) -> StepRefused:
        # The window's title is another app's content, so only the app's name is reported.
        app = next((app for app in await self._backend.apps() if app.pid == window.pid), None)
        if app and app.id == SYSTEM_PROMPT_APP:
            return self._record_drift(f"{SYSTEM_PROMPT} {problem}")
        name = quote(app.name) if app else f"process {window.pid}"
        return self._record_drift(f"another app, {name}, {problem}")

    def _record_drift(self, reason: str) -> StepRefused:
        """Records interference on the desktop, and returns the refusal for all further steps."""
        fix = "This run will send no more input. End it, and ask the user before you begin another."
        self._drift = self._drift or StepRefused(Status.DRIFT, reason, fix)
        return self._drift


def covering_windows(all_windows: list[Window], window: Window, point: Point) -> list[Window]:
    """Returns the windows of other apps that are above the window at this point."""
    covers = []
    for other in all_windows:
        is_hit = contains(other.frame or other.box, point)
        is_same_app = other.pid == window.pid
        if other.id == window.id or (is_same_app and other.kind == "popup" and is_hit):
            break
        if is_hit and not is_same_app:
            covers.append(other)
    return covers
