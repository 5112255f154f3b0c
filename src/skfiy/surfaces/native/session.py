"""A run's seat at a desk that it may share with a person: the lock, drift, and tidying up."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from skfiy.core.surface import StepRefused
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
)
from skfiy.surfaces.native.geometry import centre, contains
from skfiy.surfaces.native.snapshot import is_main_window

FRONT_SECONDS = 2.0
REST_SECONDS = 0.7
LONGEST_REST = 10
POLL_SECONDS = 0.01
TAKEN_OVER = "a person has used the keyboard or the pointer"


class DesktopSession:
    def __init__(
        self, backend: Backend, lock: DisplayLock, found: DesktopState, has_consent: bool
    ) -> None:
        """`found` is the desk as it was before the run did anything."""
        self._backend, self._lock, self._found = backend, lock, found
        self.has_consent = has_consent
        """To the real pointer and focus, for the whole run."""
        self.pid = 0
        self.desk = self._known = found
        """The latest look, and the baseline. A step that sends nothing leaves that as it is."""
        self._above: set[int] = set()
        self._there_before: set[int] = set()
        self._drift: StepRefused | None = None
        self._has_moved_focus = self._has_moved_pointer = False
        self._kept_clipboard: int | None = None
        self._our_clipboard: int | None = None

    async def sit_down(self, pid: int, is_launched: bool) -> None:
        self.pid, self._has_moved_focus = pid, is_launched
        stack = await self._backend.windows()
        self._there_before = {window.id for window in stack}
        self._accept(await self._backend.desktop_state(), stack)

    @property
    def is_in_front(self) -> bool:
        return self.desk.front is not None and self.desk.front.pid == self.pid

    async def check(self) -> None:
        """Refuses a step if another run, or a person, has the desk."""
        if self._drift:
            raise self._drift
        try:
            self._lock.take()
        except DisplayBusy as busy:
            fix = "Wait for that run to end, or begin this one with --private-desktop."
            raise StepRefused(Status.DESKTOP_BUSY, str(busy).removesuffix("."), fix) from None
        self.desk = await self._backend.desktop_state()
        if self._is_taken_over(self._known):
            raise self._drifted(TAKEN_OVER)

    async def resume_after_approval(self) -> None:
        """Takes the desk as the person has left it, once their hands are at rest."""
        desk, deadline = await self._backend.desktop_state(), time.monotonic() + LONGEST_REST
        last = self._known
        while desk.user_input_count != last.user_input_count:
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(REST_SECONDS)
            last, desk = desk, await self._backend.desktop_state()
        if desk.user_input_count != self._known.user_input_count:
            self._accept(desk, await self._backend.windows())

    async def check_way(self, stack: list[Window], window: Window, point: Point | None) -> None:
        """Refuses a step if another app has come over its target, or has taken the keyboard."""
        if self.desk.user_input_count != self._known.user_input_count:
            return
        front, was_front = self.desk.front, self._known.front
        covers = covering_windows(stack, window, point or centre(window.box))
        if cover := next((each for each in covers if each.id not in self._above), None):
            raise await self._in_the_way(cover, "covers the target")
        had_keys = was_front is not None and was_front.pid == self.pid
        if not point and had_keys and front and not self.is_in_front:
            raise await self._in_the_way(front, "has taken the keyboard")

    async def come_forward(self, window: Window, point: Point | None) -> bool:
        """Makes sure that real input would reach the window. Says whether that took raising it."""
        user_input_count, deadline, has_raised = (
            self.desk.user_input_count,
            time.monotonic() + FRONT_SECONDS,
            False,
        )
        while True:
            self.desk, stack = await self._backend.desktop_state(), await self._backend.windows()
            if self.desk.user_input_count != user_input_count:
                raise self._drifted("a person is using the keyboard or the pointer")
            front, covers = self.desk.front, covering_windows(stack, window, point) if point else []
            is_front = (
                self.is_in_front and front and (front.id == window.id or not is_main_window(window))
            )
            if is_front and not covers:
                return has_raised
            if time.monotonic() > deadline:
                if intruder := next(iter(covers), None if self.is_in_front else front):
                    raise await self._in_the_way(intruder, "stays in front of the app")
                reason, fix = "its window does not come to the front", "Close the app's dialog."
                raise StepRefused(Status.NOT_VISIBLE, reason, fix)
            if not has_raised:
                await self._backend.activate(window)
                self._has_moved_focus = has_raised = True
            await asyncio.sleep(POLL_SECONDS)

    async def await_windows(self, are_so: Callable[[list[Window]], bool], seconds: float) -> None:
        """Until the app's own windows are so, or the time is up."""
        deadline = time.monotonic() + seconds
        while not are_so(await self._own_windows()) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)

    async def before_input(self, moves_pointer: bool) -> None:
        self._has_moved_pointer |= moves_pointer
        if self.desk.clipboard not in (self._kept_clipboard, self._our_clipboard):
            await self._backend.keep_clipboard()
            self._kept_clipboard, self._our_clipboard = self.desk.clipboard, None

    async def during_step(self, stack: list[Window], start: DesktopState) -> bool:
        """Takes what the step has done as the new baseline. False if a person had a hand in it."""
        self.desk = desk = await self._backend.desktop_state()
        if self._is_taken_over(start):
            self._drifted(TAKEN_OVER)
            return False
        if desk.user_input_count == start.user_input_count and desk.clipboard != start.clipboard:
            self._our_clipboard = desk.clipboard
        self._accept(desk, stack)
        return True

    async def leave(self, is_launched: bool) -> None:
        """Puts back what the run moved. A desk that a person or another run has is left alone."""
        if not self._lock.held:
            return
        backend, found, desk = self._backend, self._found, await self._backend.desktop_state()
        if desk.clipboard == self._our_clipboard:
            self._our_clipboard = None
            await backend.restore_clipboard()
        self.desk = desk
        if self._is_taken_over(self._known):
            return
        if not is_launched and not self._drift:
            await self._dismiss_leftovers()
        if desk.user_input_count != self._known.user_input_count:
            return
        if self._has_moved_pointer:
            await backend.send(None, [MouseMove(found.pointer)])
        if self._has_moved_focus and found.front and self.is_in_front:
            await backend.activate(found.front)

    async def _dismiss_leftovers(self) -> None:
        own = await self._own_windows()
        main = next(filter(is_main_window, own), None)
        for window in (each for each in own if each.id not in self._there_before):
            with suppress(UnsupportedOperation):
                if window.kind == "dialog":
                    await self._close(window)
                elif window.kind == "popup" and main:
                    escape = PressKey(Chord("Escape"))
                    if await self._backend.can_post(main, [escape]):
                        await self._backend.post(main, [escape])

    async def _close(self, dialog: Window) -> None:
        await self._backend.close(dialog)
        # Its parent gets the focus as it goes, even if that has just been given elsewhere.
        await self.await_windows(lambda own: all(w.id != dialog.id for w in own), FRONT_SECONDS)

    async def _own_windows(self) -> list[Window]:
        return [window for window in await self._backend.windows() if window.pid == self.pid]

    def _is_taken_over(self, since: DesktopState) -> bool:
        # Without consent the run keeps to the background, and a person may work elsewhere.
        return self.desk.user_input_count != since.user_input_count and (
            self.has_consent or self.is_in_front
        )

    def _accept(self, desk: DesktopState, stack: list[Window]) -> None:
        self.desk = self._known = desk
        own = [place for place, window in enumerate(stack) if window.pid == self.pid]
        self._above = {window.id for window in stack[: max(own, default=len(stack))]}

    async def _in_the_way(self, window: Window, what: str) -> StepRefused:
        # Not by its title, which is another app's content.
        names = [app.name for app in await self._backend.apps() if app.pid == window.pid]
        name = quote(names[0]) if names else f"process {window.pid}"
        return self._drifted(f"another app, {name}, {what}")

    def _drifted(self, reason: str) -> StepRefused:
        fix = "This run acts no more. End it, and ask the user before you begin another."
        self._drift = self._drift or StepRefused(Status.DRIFT, reason, fix)
        return self._drift


def covering_windows(stack: list[Window], window: Window, point: Point) -> list[Window]:
    """The windows of other apps that are above it at that point."""
    found = []
    for other in stack:
        is_hit, is_own = contains(other.frame or other.box, point), other.pid == window.pid
        if other.id == window.id or (is_own and other.kind == "popup" and is_hit):
            break
        if is_hit and not is_own:
            found.append(other)
    return found
