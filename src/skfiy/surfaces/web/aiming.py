"""Checks that an action can be done on its target, and finds what it would trigger.

Nothing here sends input. Decisions follow the action's row in model/actions.py, so a new pointer
action has its target's labels gated unless its row says that it is harmless.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from skfiy.core.surface import Aim, BeforeMoving, StepRefused, Triggers
from skfiy.host.load import load_factor
from skfiy.model.actions import InputKind
from skfiy.model.elements import Element, Point, quote
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent, Placement, TargetQuery
from skfiy.model.steps import Status, listed_requests
from skfiy.surfaces.web.browser import Browser, Prompt, Tab
from skfiy.surfaces.web.browser_actions import aim_at_browser
from skfiy.surfaces.web.engine import Dialog, FileChoice, HistoryEntry
from skfiy.surfaces.web.finding import WebFinder, WebTarget
from skfiy.surfaces.web.prompts import open_prompt, triggers_of
from skfiy.surfaces.web.reader import (
    ControlTriggers,
    DocumentReader,
    EditorFacts,
    Gesture,
    RowSearch,
    SelectOption,
)
from skfiy.surfaces.web.scripts import ScriptScope
from skfiy.surfaces.web.storage_state import StorageState

MAX_OPTIONS = 50
SEEK_SECONDS = 4
"""How long virtual lists are scrolled through for one row."""
VALUE_FORMATS = "Write it as 2031-03-09, 17:45, 2031-03-09T17:45, 2031-03, 2031-W10, 7 or #ff8800."
_GESTURES_BY_ACTION: dict[str, Gesture] = {"hover": "hover", "drag": "drag", "scroll": "scroll"}
_GESTURES_BY_KIND: dict[InputKind, Gesture] = {
    InputKind.POINTER: "click",
    InputKind.TOUCH: "scroll",
    InputKind.KEYS: "keys",
    InputKind.VALUE: "edit",
    InputKind.UPLOAD: "edit",
    InputKind.SCRIPT: "other",
}


@dataclass(frozen=True)
class WebAim(Aim):
    target: WebTarget | None = None
    point_in_frame: Point | None = None
    destination: WebTarget | None = None
    option: int | None = None
    """The index of the option to choose in a native select."""
    option_label: str = ""
    editor: EditorFacts | None = None
    """Set if text goes into a rich-text or code editor."""
    tab: Tab | None = None
    history_entry: HistoryEntry | None = None
    is_for_held: bool = False
    """The action answers the requests that are held in the browser."""
    prompt: Dialog | Prompt | None = None
    """The browser's own prompt that the action answers."""
    state: StorageState | None = None
    """What `save-state` writes."""


def gesture_of(intent: Intent) -> Gesture:
    """Returns the kind of input that the page's scripts should expect."""
    return _GESTURES_BY_ACTION.get(intent.action) or _GESTURES_BY_KIND.get(
        intent.spec.kind, "other"
    )


def is_page_input(intent: Intent) -> bool:
    """Tells whether the action goes to the page's content, and not to a dialog or a tab."""
    return intent.spec.kind in _GESTURES_BY_KIND


class WebAimer:
    """Turns an intent into a `WebAim`, or refuses the step."""

    def __init__(self, browser: Browser, finder: WebFinder) -> None:
        self._browser, self._finder = browser, finder

    @property
    def _has_touch(self) -> bool:
        return bool(self._browser.screen and self._browser.screen.touch)

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> WebAim:
        self._browser.delegate.refresh_blocked_hosts()
        match intent.spec.kind:
            case InputKind.DIALOG if self._browser.interceptor.waiting:
                return self._at_held_requests(intent)
            case InputKind.DIALOG if prompt := open_prompt(self._browser):
                return WebAim(triggers_of(self._browser, prompt, intent), prompt=prompt)
            case InputKind.BROWSER:
                triggers, state = await aim_at_browser(self._browser, intent)
                return WebAim(triggers, state=state)
            case InputKind.DIALOG:
                return self._at_dialog(intent)
            case InputKind.SCRIPT:
                return await self._at_document(intent)
            case InputKind.NAVIGATION | InputKind.TAB:
                return await self._at_tab(intent)
            case InputKind.TOUCH if not self._has_touch:
                fix = Fix("Begin a run with {}, such as pixel-7.", Flag("device"))
                raise BadInput("usage", f"{intent.action} needs a touch screen.", fix)
        aim = await self._at_element(intent, before_moving)
        return replace(aim, triggers=await self.triggers(intent, aim))

    async def triggers(self, intent: Intent, aim: WebAim) -> Triggers:
        """Asks the page what an input to its content would trigger."""
        action, target, main = intent.action, aim.target, self._browser.current.main
        url = target.handle.frame.owner_url if target else main.url
        if action == "select" or aim.option is not None:
            return Triggers(url, (aim.option_label or intent.text or "",))
        if not target:
            return await _shortcut_triggers(intent, url, main.reader)
        _, reader, id = target.handle
        typed = (intent.text or "") if action == "type" else ""
        keys = intent.chord.key if intent.chord else typed
        if str(intent.chord) == "Shift+Enter" and await reader.is_multiline(id):
            return Triggers(url)
        if keys == "Enter" or "\n" in typed:
            return _to_triggers(url, await reader.enter_triggers(id))
        # To a page that knows no long press, lifting the finger is a tap.
        is_long_press = action == "right-click" and self._has_touch
        if " " in keys or is_long_press or presses_target(intent, target.is_control):
            point = None if keys else aim.point_in_frame
            triggers = _to_triggers(url, await reader.click_triggers(id, point))
            triggers = replace(triggers, may_activate=is_long_press)
        elif str(intent.chord) == "Delete" and await reader.is_on_empty_cell(id):
            triggers = Triggers(url, is_on_empty_cell=True)
        elif target.takes_text and not (intent.chord and intent.chord.modifiers):
            triggers = Triggers(url)
        else:
            triggers = await _shortcut_triggers(intent, url, reader)
        if aim.destination:
            _, reader, id = aim.destination.handle
            labels = (await reader.click_triggers(id, aim.destination.pixel))["labels"]
            moves = (f"move to {label}" for label in labels)
            return replace(triggers, labels=(*triggers.labels, *moves), placement=Placement())
        return triggers

    async def _at_document(self, intent: Intent) -> WebAim:
        target = await self._finder.locate(intent.target, "anything") if intent.target else None
        scope = ScriptScope(self._browser.current, target)
        await scope.compile(intent.text or "")  # Nobody is asked to approve a syntax error.
        hazard = "it runs a script, which can do whatever the page can"
        return WebAim(Triggers(scope.frame.owner_url, hazard=hazard), target)

    def _at_held_requests(self, intent: Intent) -> WebAim:
        if intent.text is not None:
            raise BadInput("usage", "A held request takes no text.", "Leave it out.")
        interceptor = self._browser.interceptor
        requests = listed_requests(interceptor.held)
        state = " ".join(sorted(str(each.paused.http.identity) for each in interceptor.waiting))
        triggers = Triggers(
            self._browser.url, question=requests, hazard=f"it sends {requests}", state=state
        )
        return WebAim(triggers, is_for_held=True)

    def _at_dialog(self, intent: Intent) -> WebAim:
        if not self._browser.dialogs.open:
            if self._browser.current.file_chooser:
                text = "Answer it with upload {} PATH; any other action cancels it."
                raise StepRefused(
                    Status.NOT_FOUND, "only a file chooser is open", Fix(text, Flag("file"))
                )
            reason = "no browser dialog is open, and no request is held"
            fix = "For a dialog that is part of the page, click its button."
            raise StepRefused(Status.NOT_FOUND, reason, fix, may_pass=True)
        dialog = self._browser.dialogs.open[0]
        if intent.text is not None and dialog.kind != "prompt":
            raise BadInput("usage", f"This {dialog.kind} dialog takes no text.", "Leave it out.")
        if intent.spec.is_harmless or dialog.kind not in ("confirm", "prompt"):
            return WebAim(Triggers(dialog.url))
        url = self._browser.current.main.url if dialog.url.startswith("about:") else dialog.url
        return WebAim(Triggers(url, ("OK",), dialog.message))

    async def _at_tab(self, intent: Intent) -> WebAim:
        tabs = {tab.id: tab for tab in self._browser.tabs}
        tab = tabs.get(intent.tab) if intent.tab else self._browser.current
        if not tab:
            listed = [Element("tab", each.main.url, states=(each.id,)) for each in tabs.values()]
            reason = f"there is no tab {quote(intent.tab or '')}"
            raise StepRefused(Status.NOT_FOUND, reason, "Use one of these ids.", candidates=listed)
        aim = WebAim(Triggers(tab.main.url), tab=tab)
        if intent.action == "close" and len(tabs) == 1:
            fix = Fix("{} closes it.", Call("end"))
            raise StepRefused(Status.NOT_ENABLED, "this is the last tab", fix)
        if intent.action == "back":
            earlier = await tab.delegate.earlier_entries()
            if all(entry.url == "about:blank" for entry in earlier):
                raise StepRefused(Status.NOT_ENABLED, "there is no earlier page", "Use navigate.")
            return replace(aim, history_entry=earlier[-1])
        if intent.url and not self._browser.request_filter.allows_origin(intent.url):
            host = str(urlsplit(intent.url).hostname)
            reason = str(Fix("{} does not list {}", Flag("allow_origin"), host))
            raise StepRefused(Status.DENIED, reason, "Begin a run that allows its origin.")
        return aim

    async def _at_element(self, intent: Intent, before_moving: BeforeMoving) -> WebAim:
        if not intent.target:
            return await self._without_target(intent)
        spec = intent.spec
        try:
            target, has_sought = await self._finder.locate(intent.target, spec.prefers), False
        except StepRefused as refusal:
            is_missing = refusal.status is Status.NOT_FOUND
            if not (is_missing and await self._seek_row(intent.target, before_moving)):
                raise
            target, has_sought = await self._finder.locate(intent.target, spec.prefers), True
        target, editor = await self._as_editor(intent, target)
        if not spec.only_looks:
            _require_enabled(intent, target)
        # A file input need not be reachable, since pages hide it behind a button of their own.
        is_file_input = spec.kind is InputKind.UPLOAD and target.has_file_input
        _, reader, id = target.handle
        if is_file_input and (problem := file_mismatch(await reader.file_choice(id), intent.files)):
            raise BadInput("usage", f"This field {problem}.", Fix("Change {}.", Flag("file")))
        if is_file_input or (intent.action == "scroll" and intent.by is None):
            return WebAim(Triggers(), target)
        needs_pointer = spec.kind not in (InputKind.VALUE, InputKind.KEYS)
        if not (position := await self._finder.position_without_scrolling(target, needs_pointer)):
            await before_moving()
            position = await self._finder.position(target, needs_pointer)
        point, point_in_frame, box, has_scrolled = position
        aim = WebAim(
            Triggers(),
            target,
            point,
            box,
            has_scrolled or has_sought,
            point_in_frame=point_in_frame,
            editor=editor,
        )
        if intent.destination:
            return replace(aim, destination=await self._destination(intent))
        if spec.kind is InputKind.VALUE:
            return await _with_value(intent, aim, target)
        return aim

    async def _seek_row(self, query: TargetQuery, before_moving: BeforeMoving) -> bool:
        """Scrolls a virtual list to a row with the query's words, and returns whether one has."""
        if not (text := query.row or query.name):
            return False
        await before_moving()
        search = RowSearch(
            text=text, isExact=False, isOption=False, milliseconds=seek_milliseconds()
        )
        if query.within:
            container = await self._finder.by_ref(query.within)
            return await container.reader.seek_row(search, container.id)
        for frame in await self._browser.current.visible_frames():
            if await frame.reader.seek_row(search, None):
                return True
        return False

    async def _as_editor(
        self, intent: Intent, target: WebTarget
    ) -> tuple[WebTarget, EditorFacts | None]:
        """If text is aimed at an editor, at a part of one or at its wrapper, returns its input."""
        if intent.action not in ("fill", "type"):
            return target, None
        frame, reader, id = target.handle
        found = await reader.editor(id)
        return (self._finder.target(frame, found["input"]), found) if found else (target, None)

    async def _destination(self, intent: Intent) -> WebTarget:
        assert intent.destination
        target = await self._finder.locate(intent.destination, "anything")
        if not await target.handle.reader.is_shown(target.handle.id):
            fix = Fix("Make it visible first, or give a point with {}.", Flag("to_at"))
            reason = "the destination is hidden"
            raise StepRefused(Status.NOT_VISIBLE, reason, fix, target.element, may_pass=True)
        return target

    async def _without_target(self, intent: Intent) -> WebAim:
        tab = self._browser.current
        if gesture_of(intent) == "scroll":
            return WebAim(Triggers(), point=Point(*await tab.main.reader.wheel_point()))
        if intent.spec.kind is InputKind.UPLOAD:
            if not tab.file_chooser:
                fix = "Name the file input, its button or a drop zone."
                raise StepRefused(Status.NOT_FOUND, "no file chooser is open", fix)
            return WebAim(Triggers())
        target = await self._finder.focused()
        if target and intent.action == "type":
            _require_enabled(intent, target)
        return WebAim(Triggers(), target)


def seek_milliseconds() -> float:
    return SEEK_SECONDS * 1000 * load_factor()


def file_mismatch(takes: FileChoice, paths: Sequence[Path]) -> str | None:
    """Says what a file input takes, if that is not what it would be given."""
    has_folder = any(path.is_dir() for path in paths)
    if takes == "folder":
        return None if has_folder and len(paths) == 1 else "takes one folder"
    if has_folder:
        return "takes no folder"
    return "takes one file" if takes == "file" and len(paths) > 1 else None


def presses_target(intent: Intent, is_control: bool) -> bool:
    """Tells whether the pointer may activate the target, so that its labels must be gated."""
    if intent.action in ("drag", "upload"):
        return is_control
    return intent.spec.kind is InputKind.POINTER and not intent.spec.is_harmless


async def _shortcut_triggers(intent: Intent, url: str, reader: DocumentReader) -> Triggers:
    if not (chord := intent.chord):
        return Triggers(url)
    return Triggers(url, tuple(await reader.shortcut_labels(chord.key, chord.modifiers)))


def _to_triggers(url: str, found: ControlTriggers) -> Triggers:
    return Triggers(
        url,
        tuple(found["labels"]),
        found["question"],
        tuple(found["nearby"]),
        found["submits"],
        Placement(found["role"], found["isTitle"], found["address"], found["group"]),
        tuple(found["implied"]),
        tuple(found["choices"]),
        tuple(found["choicesBeside"]),
    )


def _require_enabled(intent: Intent, target: WebTarget) -> None:
    is_locked = target.is_read_only and intent.action in ("fill", "type")
    if target.is_disabled or is_locked:
        reason = "it is disabled" if target.is_disabled else "it is read-only"
        fix = "Do first what the page needs to enable it."
        raise StepRefused(Status.NOT_ENABLED, reason, fix, target.element, may_pass=True)


async def _with_value(intent: Intent, aim: WebAim, target: WebTarget) -> WebAim:
    """Checks that the field can take the intent's text, and adds the option that it means."""
    _, reader, id = target.handle
    text = intent.text or ""
    if target.kind == "select":
        options = await reader.options(id)
        index = _option_index(options, text, target)
        return replace(aim, option=index, option_label=options[index]["label"])
    if intent.action == "select":
        if target.kind == "other" and target.is_control and target.element.role != "button":
            raise StepRefused(Status.NOT_ENABLED, "it has no options", "Click it.", target.element)
        return aim
    if target.kind == "picked" and not await reader.accepts_value(id, text):
        raise BadInput("bad_value", "This field does not take that text.", VALUE_FORMATS)
    if target.kind not in ("text", "picked"):
        fix = "Use click for a checkbox, select for a list, and press or drag for a slider."
        raise StepRefused(Status.NOT_ENABLED, "it takes no text", fix, target.element)
    return aim


def _option_index(options: list[SelectOption], text: str, target: WebTarget) -> int:
    wanted = " ".join(text.split())
    matchers: tuple[Callable[[SelectOption], bool], ...] = (
        lambda option: option["label"] == wanted,
        lambda option: option["value"] == text,
        lambda option: option["label"].casefold() == wanted.casefold(),
    )
    for is_match in matchers:
        if matches := [index for index, option in enumerate(options) if is_match(option)]:
            if enabled := [index for index in matches if not options[index]["disabled"]]:
                return enabled[0]
            fix = "Choose another option."
            raise StepRefused(Status.NOT_ENABLED, "that option is disabled", fix, target.element)
    choices = [Element("option", option["label"]) for option in options[:MAX_OPTIONS]]
    reason, fix = f"it has no option {quote(text)}", "Choose one of these."
    raise StepRefused(Status.NOT_FOUND, reason, fix, target.element, choices, may_pass=True)
