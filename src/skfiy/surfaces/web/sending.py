"""Sends each action as the input that a person would give. Nothing here is ever sent twice.

`SENDERS`, at the end, maps each action that web pages take to the function that sends it.
"""

import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from skfiy.core.surface import StepRefused
from skfiy.host.load import load_factor
from skfiy.model.elements import Element, Point, quote
from skfiy.model.fixes import Call, Fix
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.surfaces.web.aiming import WebAim
from skfiy.surfaces.web.browser import Browser, Tab
from skfiy.surfaces.web.devices import EmulatedScreen
from skfiy.surfaces.web.engine import BlockedByDialog, InputDelegate, MouseButton, PageDelegate
from skfiy.surfaces.web.finding import WebFinder, WebTarget
from skfiy.surfaces.web.reader import Caret
from skfiy.surfaces.web.watching import WebWatcher

CHOOSER_SECONDS = 1
OPTION_SECONDS = 2
ALWAYS_OPEN_ROLES = ("listbox", "radiogroup", "group")
DRAG_STEPS = 6
DRAG_THRESHOLD = 12
DRAG_OVERSHOOT = 4
"""A sortable list makes room only once the pointer is some pixels past an item's middle."""
CLOSE_DIALOG = Fix("Close it first: {}, or {}", Call("act", "accept"), Call("act", "dismiss"))


class TabInput:
    """The pointer and the keyboard of one tab."""

    def __init__(self, delegate: InputDelegate, has_touch: bool) -> None:
        self.delegate, self._has_touch = delegate, has_touch
        self._position: Point | None = None

    async def move(self, point: Point) -> None:
        if point == self._position:
            return
        start, self._position = self._position, point
        # jQuery UI activates a menu item that opened under the pointer at the next move, which
        # must not be the move onto another item.
        if start:
            await self.delegate.move(start)
        await self.delegate.move(point)

    async def approach(self, point: Point) -> None:
        """Moves the pointer before a press, unless the screen is a touch screen."""
        if not self._has_touch:
            await self.move(point)

    async def click(self, point: Point, button: MouseButton = "left", count: int = 1) -> None:
        if self._has_touch and button == "left":
            await self.delegate.tap(point, count)
        else:
            await self.delegate.click(point, button, count)

    async def press(self, chord: Chord) -> None:
        await self.delegate.press(chord)

    async def type(self, text: str) -> None:
        for character in text:
            if character == "\n":
                await self.press(Chord("Enter"))
            # A Tab key would move the focus, and no key gives a character beyond the first plane.
            elif character.isprintable() and ord(character) <= 0xFFFF:
                await self.press(Chord(character))
            else:
                await self.delegate.insert_text(character)

    async def drag(
        self, start: Point, find_end: Callable[[], Awaitable[Point]], is_exact: bool
    ) -> None:
        """Drags in pages that follow the pointer themselves, and in those with drag and drop."""
        point = start
        try:
            await self.delegate.start_drag(start)
            origin = Point(start.x + DRAG_THRESHOLD, start.y)
            await self.delegate.drag_to(origin)
            end = await find_end()
            beyond = 1 if is_exact else 1 + DRAG_OVERSHOOT / max(math.dist(origin, end), 1)
            for share in (*(step / DRAG_STEPS for step in range(1, DRAG_STEPS)), beyond, 1):
                point = Point(*(a + (b - a) * share for a, b in zip(origin, end, strict=True)))
                await self.delegate.drag_to(point)
            await self.delegate.drop(end)
        except BaseException:
            point = start  # Releasing the button halfway would drop the item there.
            self.delegate.cancel_drag(start)
            raise
        finally:
            self._position = point
            self.delegate.end_drag(point)


@dataclass(frozen=True)
class ArmedStep:
    """Everything that a sender needs: the action, where it goes, and the means to send it."""

    intent: Intent
    aim: WebAim
    browser: Browser
    finder: WebFinder
    input: TabInput
    watcher: WebWatcher

    @property
    def text(self) -> str:
        return self.intent.text or ""

    @property
    def point(self) -> Point:
        assert self.aim.point
        return self.aim.point

    @property
    def target(self) -> WebTarget:
        assert self.aim.target
        return self.aim.target

    @property
    def tab(self) -> Tab:
        assert self.aim.tab
        return self.aim.tab


async def _focus(step: ArmedStep, caret: Caret) -> None:
    frame, reader, id = step.target.handle
    try:
        has_focus = await reader.focus(id, caret)
    except BlockedByDialog:
        reason = "as it got the focus, and before any key was sent, it was covered"
        cover = step.browser.dialogs.open[0].element
        raise StepRefused(Status.NOT_VISIBLE, reason, CLOSE_DIALOG, cover=cover) from None
    if not has_focus:
        fix = "Click it, then send the keys without a target."
        raise StepRefused(Status.NOT_ENABLED, "it does not take the focus", fix)
    if frame.parent:
        # The browser must learn which frame has the focus before it can route keys there.
        await step.browser.current.main.reader.next_frame()


async def _send_keys(step: ArmedStep) -> None:
    if step.intent.target:
        await _focus(step, "end")
    if step.intent.chord:
        await step.input.press(step.intent.chord)
    else:
        await step.input.type(step.text)


async def _set_value(step: ArmedStep) -> None:
    _, reader, id = step.target.handle
    option = step.aim.option
    if option is not None or step.target.kind == "picked":
        await reader.focus(id, "keep")
        await reader.pick(id, step.text if option is None else option)
    elif step.intent.action == "select" and not await reader.has_datalist(id):
        await _select_from_list(step)
    else:
        await _replace_text(step, step.text)


async def _replace_text(step: ArmedStep, text: str) -> None:
    await _focus(step, "all")
    if text:
        await step.input.delegate.insert_text(text)
    else:
        await step.input.press(Chord("Delete"))


async def _select_from_list(step: ArmedStep) -> None:
    """Chooses from a custom list. If that fails, the list and its field are left as they were."""
    target = step.target
    is_always_open = target.element.role in ALWAYS_OPEN_ROLES
    was_open = is_always_open or "expanded" in target.element.states
    can_search, has_searched = target.takes_text and not target.is_read_only, False
    choices: Sequence[Element] = ()
    if not was_open:
        await _open_list(step)
    try:
        try:
            option = await _wait_for_option(step, is_last_try=not can_search)
        except StepRefused as refusal:
            if not can_search or refusal.status is not Status.NOT_FOUND:
                raise
            choices, has_searched = refusal.candidates, True
            await _replace_text(step, step.text)
            option = await _wait_for_option(step, is_last_try=True)
        _require_choosable(step.intent, option)
    except StepRefused as refusal:
        if has_searched:
            await _replace_text(step, target.element.value or "")
        if not was_open:
            await step.input.press(Chord("Escape"))
        raise _no_such_option(step.text, refusal, refusal.candidates or choices) from None
    # In a list that stays open, a second click would undo the choice.
    is_chosen = {"selected", "checked"}.intersection(option.element.states)
    _, reader, id = option.handle
    stays_open = is_always_open or await reader.is_multiselectable(id)
    if not (is_chosen and stays_open):
        point = await _approach(step, option)
        # The step starts anew, since opening and searching the list are not its result.
        step.watcher.forget_readings()
        await reader.arm("click", id, False, False, step.browser.interceptor.step.number)
        await step.input.click(point)


async def _approach(step: ArmedStep, target: WebTarget) -> Point:
    point = (await step.finder.position(target, needs_pointer=False)).point
    await step.input.approach(point)
    return point


async def _open_list(step: ArmedStep) -> None:
    target = step.target
    await step.input.click(await _approach(step, target))
    if target.takes_text and target.element.role == "combobox":
        progress = await step.watcher.progress(0)
        is_opening = progress.changes or progress.work or progress.is_silent
        # The ARIA pattern allows a combobox to open only for a key.
        if not (is_opening or await target.handle.reader.is_expanded(target.handle.id)):
            await step.input.press(Chord("ArrowDown"))


async def _wait_for_option(step: ArmedStep, is_last_try: bool) -> WebTarget:
    """Looks for the option once the list has opened, and for longer if it is slow to fill."""
    deadline, element = time.monotonic() + OPTION_SECONDS * load_factor(), step.target.element
    within = element.ref if element.role in ALWAYS_OPEN_ROLES else None
    query = TargetQuery(name=step.text, within=within)
    while True:
        is_busy = bool((await step.watcher.progress(0.02)).work)
        try:
            option = await step.finder.locate(query, "option")
            if not is_busy or time.monotonic() > deadline:
                return option
        except StepRefused as refusal:
            is_final = not is_busy and (refusal.candidates or not is_last_try)
            if is_final or time.monotonic() > deadline:
                raise


def _require_choosable(intent: Intent, option: WebTarget) -> None:
    if option.is_disabled:
        raise StepRefused(Status.NOT_ENABLED, "that option is disabled", "Choose another.")
    if not intent.may_choose(option.element.name):
        raise StepRefused(Status.NOT_FOUND, "", "", candidates=[option.element])


def _no_such_option(text: str, refusal: StepRefused, choices: Sequence[Element]) -> StepRefused:
    if refusal.status is Status.NOT_ENABLED:
        return refusal
    amount = "several options like" if refusal.status is Status.AMBIGUOUS else "no option"
    fix = "Give the whole name of one of these." if choices else "Click it to see its options."
    # The options' refs are useless now that the list has closed.
    names = [Element(each.role, each.name, states=each.states) for each in choices]
    return StepRefused(refusal.status, f"it has {amount} {quote(text)}", fix, None, names)


async def _drag(step: ArmedStep) -> None:
    assert step.intent.destination
    pixel, destination = step.intent.destination.at, step.aim.destination

    async def find_end() -> Point:
        assert destination
        return pixel or await step.finder.drop_point(destination)

    await step.input.drag(step.point, find_end, is_exact=bool(pixel))


async def _scroll(step: ArmedStep) -> None:
    if step.aim.point:
        one_page = Point(0, (step.browser.screen or EmulatedScreen()).height * 0.8)
        await step.input.delegate.wheel(step.point, step.intent.by or one_page)
    else:
        await step.target.handle.reader.scroll_to(step.target.handle.id)


async def _upload(step: ArmedStep) -> None:
    tab, target = step.browser.current, step.aim.target
    paths = [str(path) for path in step.intent.files]
    if target and target.has_file_input:
        _, reader, id = target.handle
        await reader.realm.set_files(await reader.file_input(id), paths)
        return
    if target and target.is_control:
        await step.input.click(step.point)
        deadline = time.monotonic() + CHOOSER_SECONDS * load_factor()
        while not tab.file_chooser and time.monotonic() < deadline:
            await step.watcher.progress(0.02)
    if choose_files := tab.file_chooser:
        tab.file_chooser = None
        await choose_files(paths)
    else:
        # The browser itself would open a dropped file that the page does not accept.
        is_accepted = step.target.handle.reader.accepts_drop
        await step.input.delegate.drop_files(step.point, paths, is_accepted)


async def _accept(step: ArmedStep) -> None:
    if step.aim.is_for_held:
        step.watcher.was_request_cancelled = not await step.browser.interceptor.release()
    else:
        await _answer_dialog(step, accept=True)


async def _dismiss(step: ArmedStep) -> None:
    if step.aim.is_for_held:
        step.browser.interceptor.drop()
    else:
        await _answer_dialog(step, accept=False)


async def _answer_dialog(step: ArmedStep, accept: bool) -> None:
    dialog, text = step.browser.dialogs.open[0], step.intent.text
    if dialog.page:
        step.browser.dialogs.on_closed(dialog.page)
        await dialog.page.answer_dialog(accept, dialog.default_text if text is None else text)


def _begin_navigation(tab: Tab) -> PageDelegate:
    tab.main.requested_at, tab.has_crashed = time.monotonic(), False
    return tab.delegate


async def _navigate(step: ArmedStep) -> None:
    assert step.intent.url
    _begin_navigation(step.tab).navigate(step.intent.url)


async def _go_back(step: ArmedStep) -> None:
    assert step.aim.history_entry
    _begin_navigation(step.tab).go_to(step.aim.history_entry)


async def _reload(step: ArmedStep) -> None:
    _begin_navigation(step.tab).reload()


async def _switch_tab(step: ArmedStep) -> None:
    step.browser.switch(step.tab)


async def _close_tab(step: ArmedStep) -> None:
    step.watcher.closing_tab = step.tab
    step.tab.delegate.close()


SENDERS: Mapping[str, Callable[[ArmedStep], Awaitable[None]]] = {
    "click": lambda step: step.input.click(step.point),
    "double-click": lambda step: step.input.click(step.point, count=2),
    "right-click": lambda step: step.input.click(step.point, button="right"),
    "hover": lambda step: step.input.move(step.point),
    "fill": _set_value,
    "type": _send_keys,
    "select": _set_value,
    "press": _send_keys,
    "hotkey": _send_keys,
    "scroll": _scroll,
    "drag": _drag,
    "upload": _upload,
    "accept": _accept,
    "dismiss": _dismiss,
    "navigate": _navigate,
    "back": _go_back,
    "reload": _reload,
    "switch": _switch_tab,
    "close": _close_tab,
}
