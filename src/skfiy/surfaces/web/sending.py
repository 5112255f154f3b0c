"""Sends each action as the input that a person would give. Nothing here is ever sent twice.

`SENDERS`, at the end, maps each action that web pages take to the function that sends it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from skfiy.core.surface import StepRefused
from skfiy.host.load import load_factor
from skfiy.model.elements import Element, Point, quote
from skfiy.model.fixes import Call, Fix
from skfiy.model.intents import MOD, Chord, Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.surfaces.web.aiming import WebAim, file_mismatch, seek_milliseconds
from skfiy.surfaces.web.browser import Browser, Tab
from skfiy.surfaces.web.browser_actions import resize, save_state
from skfiy.surfaces.web.devices import EmulatedScreen
from skfiy.surfaces.web.engine import BlockedByDialog, EngineError, MouseButton, PageDelegate
from skfiy.surfaces.web.finding import WebFinder, WebTarget
from skfiy.surfaces.web.prompts import answer_prompt
from skfiy.surfaces.web.reader import Caret, EditorFacts, RowSearch
from skfiy.surfaces.web.scripts import ScriptScope
from skfiy.surfaces.web.tab_input import REST_SECONDS, Drag, TabInput
from skfiy.surfaces.web.watching import WebWatcher

CHOOSER_SECONDS = 1
OPTION_SECONDS = 2
ALWAYS_OPEN_ROLES = ("listbox", "radiogroup", "group")
PRESS_SECONDS = 0.4
"""How long a drag rests before it moves. Some pages time that by the clock, with no timer."""
LONG_PRESS_SECONDS = 1.1
"""The browser opens a context menu after one second at most."""
HOLD_SECONDS = 2
"""The longest wait for the timers that a press or a move has set."""
SCROLL_SHARE = 0.8
"""A scroll moves by this part of what its area shows, so that no row passes unseen."""
SELECT_ALL = Chord("a", (MOD,))
END_OF_TEXT = Chord("ArrowDown" if MOD == "Meta" else "End", (MOD,))
CLOSE_DIALOG = Fix("Close it first: {}, or {}", Call("act", "accept"), Call("act", "dismiss"))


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
    assert step.intent.chord
    if step.intent.target:
        await _focus(step, "end")
    await step.input.press(step.intent.chord)


async def _type(step: ArmedStep) -> None:
    if step.intent.target:
        await _focus(step, "end")
    if step.aim.editor and not step.aim.editor["hasFocus"]:
        await _press_in_editor(step, END_OF_TEXT)
    frame = step.aim.target.handle.frame if step.aim.target else step.browser.current.main
    for position, character in enumerate(step.text):
        if position and frame.document:
            with suppress(EngineError):  # An earlier key may have loaded another page.
                await frame.document.wait_for_focus()
        await step.input.type(character)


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
    if step.aim.editor:
        await _replace_in_editor(step, step.aim.editor, text)
    elif text:
        await step.input.delegate.insert_text(text)
    else:
        await step.input.press(Chord("Delete"))


async def _replace_in_editor(step: ArmedStep, editor: EditorFacts, text: str) -> None:
    """Pastes what typing would change: an editor closes brackets, and Enter may send."""
    _, reader, id = step.target.handle
    await _press_in_editor(step, SELECT_ALL)
    is_pasted = editor["isCode"] or "\n" in text
    # A rich editor may learn of the selection only from an edit, and turn pasted text into a link.
    must_clear = not text or (is_pasted and not editor["isCode"])
    if must_clear and not editor["isEmpty"]:
        await step.input.press(Chord("Backspace"))
        await reader.next_frame()
    if text and not (is_pasted and await reader.paste(id, text)):
        await step.input.delegate.insert_text(text)
    # A code editor draws only the lines in view, so its whole text is read back by copying it.
    if text and editor["isCode"] and text not in (await reader.read_field(id))["values"]:
        await _press_in_editor(step, SELECT_ALL)
        await reader.copy_whole_text(id)
        await _press_in_editor(step, END_OF_TEXT)
        await reader.keep_copy(id)


async def _press_in_editor(step: ArmedStep, chord: Chord) -> None:
    """Moves an editor's own caret, which it restores on getting the focus and reads in a frame."""
    await step.target.handle.reader.next_frame()
    await step.input.press(chord)
    await step.target.handle.reader.next_frame()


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
            option = await _find_option(step, is_last_try=not can_search)
        except StepRefused as refusal:
            if not can_search or refusal.status is not Status.NOT_FOUND:
                raise
            choices, has_searched = refusal.candidates, True
            await _replace_text(step, step.text)
            option = await _find_option(step, is_last_try=True)
        option = await _bring_into_view(step, option)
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


async def _find_option(step: ArmedStep, is_last_try: bool) -> WebTarget:
    """Finds the option, also among those that a virtual list has not drawn."""
    _, reader, id = step.target.handle

    async def seek(is_exact: bool) -> bool:
        within = id if step.target.element.role in ALWAYS_OPEN_ROLES else None
        search = RowSearch(
            text=step.text, isExact=is_exact, isOption=True, milliseconds=seek_milliseconds()
        )
        return await reader.seek_row(search, within)

    try:
        option = await _wait_for_option(step, is_last_try)
        if option.element.name.casefold() == step.text.casefold():
            return option
        # Seeking draws the rows anew, even if it finds no closer match.
        await seek(is_exact=True)
    except StepRefused as refusal:
        if not (is_last_try and await seek(is_exact=refusal.status is Status.AMBIGUOUS)):
            raise
    return await _wait_for_option(step, is_last_try)


async def _bring_into_view(step: ArmedStep, option: WebTarget) -> WebTarget:
    """Scrolls to an option, and finds it again, since a virtual list then draws its rows anew."""
    if await step.finder.position_without_scrolling(option, needs_pointer=False):
        return option
    with suppress(StepRefused, EngineError):
        await step.finder.position(option, needs_pointer=False)
    return await _wait_for_option(step, is_last_try=True)


async def _wait_for_option(step: ArmedStep, is_last_try: bool) -> WebTarget:
    """Looks for the option once the list has opened, and for longer if it is slow to fill."""
    deadline, element = time.monotonic() + OPTION_SECONDS * load_factor(), step.target.element
    within = element.ref if element.role in ALWAYS_OPEN_ROLES else None
    query = TargetQuery(name=step.text, within=within)
    seen: set[str] = set()
    while True:
        is_busy = bool((await step.watcher.progress(0.02)).work)
        try:
            option = await step.finder.locate(query, "option")
            if not is_busy or time.monotonic() > deadline:
                return option
        except StepRefused as refusal:
            # The candidates are read after the search, so new ones may include the option.
            earlier, seen = seen, {each.name for each in refusal.candidates}
            is_final = not is_busy and seen == earlier and (seen or not is_last_try)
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


async def _click(step: ArmedStep, button: MouseButton = "left") -> None:
    hold = step.intent.hold
    if hold is None and button == "right" and step.input.has_touch:
        hold = LONG_PRESS_SECONDS
    if hold:
        await step.input.long_press(step.point, button, hold)
    else:
        await step.input.click(step.point, button)


async def _untick(step: ArmedStep) -> None:
    await _click(step)
    # A partly ticked box goes through the ticked state.
    if "mixed" in step.target.element.states:
        _, reader, id = step.target.handle
        await reader.next_frame()
        if (await reader.read_field(id))["checked"]:
            await _click(step)


async def _rest(step: ArmedStep, seconds: float) -> None:
    """Keeps the pointer still for `seconds`, and on until the page's timers for it have run."""
    reader = step.target.handle.reader
    await asyncio.gather(asyncio.sleep(seconds), reader.wait_for_timers(HOLD_SECONDS * 1000))


async def _drag(step: ArmedStep) -> None:
    assert step.intent.destination
    pixel, destination, hold = step.intent.destination.at, step.aim.destination, step.intent.hold
    _, reader, id = step.target.handle
    # A desktop browser starts HTML drag and drop only for a mouse, whatever it emulates.
    is_by_finger = step.input.has_touch and not await reader.is_draggable(id)
    is_swipe = is_by_finger and bool(pixel)

    async def find_end() -> Point:
        assert destination
        return pixel or await step.finder.drop_point(destination)

    async def after_press() -> None:
        if hold is not None:
            await asyncio.sleep(hold)
        elif not is_swipe:
            await _rest(step, PRESS_SECONDS)

    async def before_release() -> None:
        if hold or not is_swipe:
            await _rest(step, REST_SECONDS if is_by_finger else 0)

    drag = Drag(step.point, find_end, bool(pixel), after_press, before_release)
    await (step.input.drag_finger(drag) if is_by_finger else step.input.drag_mouse(drag))


async def _scroll(step: ArmedStep) -> None:
    if not step.aim.point:
        await step.target.handle.reader.scroll_to(step.target.handle.id)
    elif step.intent.by:
        await step.input.scroll(step.point, step.intent.by)
    else:
        height = await step.browser.current.main.reader.scroll_area_height(step.point)
        await step.input.scroll(step.point, Point(0, height * SCROLL_SHARE))


async def _pinch(step: ArmedStep) -> None:
    assert step.intent.scale
    width = (step.browser.screen or EmulatedScreen()).width
    room = min(width, step.aim.box.width) if step.aim.box else width
    await step.input.pinch(step.point, step.intent.scale, room * 0.8)


async def _upload(step: ArmedStep) -> None:
    tab, target = step.browser.current, step.aim.target
    paths = [str(path) for path in step.intent.files]
    if target and target.has_file_input:
        _, reader, id = target.handle
        await reader.realm.set_files(await reader.file_input(id), paths)
        await _wait_for_folder(step)
        return
    if target and target.is_control:
        await step.input.click(step.point)
        deadline = time.monotonic() + CHOOSER_SECONDS * load_factor()
        while not tab.file_chooser and time.monotonic() < deadline:
            await step.watcher.progress(0.02)
    if chooser := tab.file_chooser:
        if problem := file_mismatch(await chooser.takes(), step.intent.files):
            fix = Fix("It is still open: {}", Call("act", "upload", file="PATH"))
            raise StepRefused(Status.NOT_ENABLED, f"the file chooser {problem}", fix)
        tab.file_chooser = None
        await chooser.choose(paths)
        await _wait_for_folder(step)
    else:
        # The browser itself would open a dropped file that the page does not accept.
        is_accepted = step.target.handle.reader.accepts_drop
        await step.input.delegate.drop_files(step.point, paths, is_accepted)


async def _wait_for_folder(step: ArmedStep) -> None:
    """Waits while the browser lists a folder, which it does before it tells the page anything."""
    deadline = time.monotonic() + CHOOSER_SECONDS * load_factor()
    while step.intent.folder_contents and time.monotonic() < deadline:
        if (await step.watcher.progress(0.02)).changes:
            return


async def _run_script(step: ArmedStep) -> None:
    scope = ScriptScope(step.browser.current, step.aim.target)
    step.watcher.script = await scope.start(step.text)
    await scope.stop_if_looping(step.watcher.script)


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
    if step.aim.prompt:
        step.watcher.own_changes += await answer_prompt(step.browser, step.aim.prompt, step.intent)
        return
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


async def _resize(step: ArmedStep) -> None:
    step.watcher.own_changes.append(await resize(step.browser, step.intent))


async def _save_state(step: ArmedStep) -> None:
    assert step.aim.state
    step.watcher.own_changes.append(await save_state(step.intent, step.aim.state))


SENDERS: Mapping[str, Callable[[ArmedStep], Awaitable[None]]] = {
    "click": _click,
    "double-click": lambda step: step.input.click(step.point, count=2),
    "right-click": lambda step: _click(step, "right"),
    "tick": _click,
    "untick": _untick,
    "hover": lambda step: step.input.move(step.point),
    "fill": _set_value,
    "type": _type,
    "select": _set_value,
    "press": _send_keys,
    "hotkey": _send_keys,
    "scroll": _scroll,
    "drag": _drag,
    "pinch": _pinch,
    "upload": _upload,
    "eval": _run_script,
    "accept": _accept,
    "dismiss": _dismiss,
    "navigate": _navigate,
    "back": _go_back,
    "reload": _reload,
    "switch": _switch_tab,
    "close": _close_tab,
    "resize": _resize,
    "save-state": _save_state,
}
