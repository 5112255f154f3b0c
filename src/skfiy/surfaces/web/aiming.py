"""Whether an action can be done on its target, and what it would set off. Sends no input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from skfiy.core.surface import Aim, BeforeMoving, StepRefused, Triggers
from skfiy.model.elements import Element, Point, quote
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent, Placement
from skfiy.model.steps import Status, listed_requests
from skfiy.surfaces.web.cdp import Json
from skfiy.surfaces.web.fence import Fence
from skfiy.surfaces.web.finder import Finder, Preference, WebTarget
from skfiy.surfaces.web.frames import Document
from skfiy.surfaces.web.tab import Tab
from skfiy.surfaces.web.tabs import Tabs

CLICKS = ("click", "double-click", "right-click")
KEYS = ("type", "press", "hotkey")
PREFERENCES: dict[str, Preference] = {
    **dict.fromkeys(("fill", "type", "select"), "field"),
    **dict.fromkeys((*CLICKS, "press", "hotkey", "upload"), "control"),
}
FORMATS = "Write it as 2031-03-09, 17:45, 2031-03-09T17:45, 2031-03, 2031-W10, 7 or #ff8800."


@dataclass(frozen=True)
class WebAim(Aim):
    target: WebTarget | None = None
    own_point: Point | None = None
    destination: WebTarget | None = None
    option: int | None = None
    """For a native select, the index of the option."""
    option_label: str = ""
    tab: Tab | None = None
    history_entry: int | None = None
    is_for_held: bool = False
    """It answers the requests that wait in the browser."""


class Aimer:
    def __init__(self, tabs: Tabs, finder: Finder, fence: Fence) -> None:
        self._tabs, self._finder, self._fence = tabs, finder, fence

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> WebAim:
        self._fence.offline.update()
        match intent.action:
            case "accept" | "dismiss" if self._tabs.interceptor.waiting:
                return self._at_held(intent)
            case "accept" | "dismiss":
                return self._at_dialog(intent)
            case "navigate" | "back" | "reload" | "switch" | "close":
                return await self._at_tab(intent)
        aim = await self._at_element(intent, before_moving)
        return replace(aim, triggers=await self.triggers(intent, aim))

    def _at_held(self, intent: Intent) -> WebAim:
        if intent.text is not None:
            raise BadInput("usage", "A held request takes no text.", "Leave it out.")
        interceptor = self._tabs.interceptor
        requests = listed_requests(interceptor.held)
        state = " ".join(sorted(str(each.http.identity) for each in interceptor.waiting))
        triggers = Triggers(self._tabs.url, question=requests, hazard=f"it sends {requests}")
        return WebAim(replace(triggers, state=state), is_for_held=True)

    def _at_dialog(self, intent: Intent) -> WebAim:
        if not self._tabs.dialogs.open:
            if self._tabs.current.file_chooser:
                fix = "Answer it with upload --file PATH; any other action cancels it."
                raise StepRefused(Status.NOT_FOUND, "only a file chooser is open", fix)
            fix = "For a dialog that is part of the page, click its button."
            raise StepRefused(
                Status.NOT_FOUND,
                "no browser dialog is open, and no request is held",
                fix,
                may_pass=True,
            )
        dialog = self._tabs.dialogs.open[0]
        if intent.text is not None and dialog.kind != "prompt":
            raise BadInput("usage", f"This {dialog.kind} dialog takes no text.", "Leave it out.")
        if intent.action == "dismiss" or dialog.kind not in ("confirm", "prompt"):
            return WebAim(Triggers(dialog.url))
        url = self._tabs.current.main.url if dialog.url.startswith("about:") else dialog.url
        return WebAim(Triggers(url, ("OK",), dialog.message))

    async def _at_tab(self, intent: Intent) -> WebAim:
        tabs = {tab.id: tab for tab in self._tabs.open}
        tab = tabs.get(intent.tab) if intent.tab else self._tabs.current
        if not tab:
            listed = [Element("tab", each.main.url, states=(each.id,)) for each in tabs.values()]
            reason = f"there is no tab {quote(intent.tab or '')}"
            raise StepRefused(Status.NOT_FOUND, reason, "Use one of these ids.", candidates=listed)
        aim = WebAim(Triggers(tab.main.url), tab=tab)
        if intent.action == "close" and len(tabs) == 1:
            raise StepRefused(Status.NOT_ENABLED, "this is the last tab", "`skfiy end` closes it.")
        if intent.action == "back":
            history = await tab.session.ask("Page.getNavigationHistory")
            earlier = history["entries"][: history["currentIndex"]]
            if all(entry["url"] == "about:blank" for entry in earlier):
                raise StepRefused(Status.NOT_ENABLED, "there is no earlier page", "Use navigate.")
            return replace(aim, history_entry=earlier[-1]["id"])
        if intent.url and not self._fence.allows(intent.url):
            reason = f"--allow-origin does not list {urlsplit(intent.url).hostname}"
            raise StepRefused(Status.DENIED, reason, "Begin a run that allows its origin.")
        return aim

    async def _at_element(self, intent: Intent, before_moving: BeforeMoving) -> WebAim:
        action, finder = intent.action, self._finder
        if not intent.target:
            return await self._without_target(intent)
        target = await finder.locate(intent.target, PREFERENCES.get(action, "anything"))
        aim = WebAim(Triggers(), target)
        if action not in ("hover", "scroll"):
            _require_enabled(intent, target)
        # Pages hide their file inputs behind buttons of their own.
        is_reached = action == "upload" and target.has_file_input
        _, reader, id = target.handle
        if is_reached and intent.files[1:] and not await reader.call("takesSeveralFiles", id):
            raise BadInput("usage", "This field takes one file.", "Give one --file.")
        if not is_reached and not (action == "scroll" and intent.by is None):
            needs_pointer = action not in ("fill", "select", *KEYS)
            if not (spot := await finder.spot_as_it_is(target, needs_pointer)):
                await before_moving()
                spot = await finder.spot(target, needs_pointer)
            aim = WebAim(aim.triggers, target, spot.point, spot.box, spot.has_scrolled)
            aim = replace(aim, own_point=spot.own_point)
        if intent.destination:
            return replace(aim, destination=await self._destination(intent))
        if action in ("fill", "select"):
            return await self._with_value(intent, aim, target)
        return aim

    async def _destination(self, intent: Intent) -> WebTarget:
        assert intent.destination
        target = await self._finder.locate(intent.destination, "anything")
        if not await target.handle.reader.call("isShown", target.handle.id):
            fix = "Make it visible first, or give a point with --to-at."
            reason = "the destination is hidden"
            raise StepRefused(Status.NOT_VISIBLE, reason, fix, target.element, may_pass=True)
        return target

    async def _without_target(self, intent: Intent) -> WebAim:
        tab = self._tabs.current
        if intent.action == "scroll":
            return WebAim(Triggers(), point=Point(*await tab.main.reader.call("wheelPoint")))
        if intent.action == "upload":
            if not tab.file_chooser:
                fix = "Name the file input, its button or a drop zone."
                raise StepRefused(Status.NOT_FOUND, "no file chooser is open", fix)
            return WebAim(Triggers())
        target = await self._finder.focused()
        if target and intent.action == "type":
            _require_enabled(intent, target)
        return WebAim(Triggers(), target)

    async def _with_value(self, intent: Intent, aim: WebAim, target: WebTarget) -> WebAim:
        _, reader, id = target.handle
        text = intent.text or ""
        if target.kind == "select":
            options = await reader.call("options", id)
            index = _choose(options, text, target)
            return replace(aim, option=index, option_label=options[index]["label"])
        if intent.action == "select":
            if target.kind == "other" and target.is_control and target.element.role != "button":
                raise StepRefused(
                    Status.NOT_ENABLED, "it has no options", "Click it.", target.element
                )
            return aim
        if target.kind == "picked" and not await reader.call("accepts", id, text):
            raise BadInput("bad_value", "This field does not take that text.", FORMATS)
        if target.kind not in ("text", "picked"):
            fix = "Use click for a checkbox, select for a list, and press or drag for a slider."
            raise StepRefused(Status.NOT_ENABLED, "it takes no text", fix, target.element)
        return aim

    async def triggers(self, intent: Intent, aim: WebAim) -> Triggers:
        action, target = intent.action, aim.target
        url = target.handle.frame.owner_url if target else self._tabs.current.main.url
        if action == "select" or aim.option is not None:
            return Triggers(url, (aim.option_label or intent.text or "",))
        if not target:
            return await self._of_shortcut(intent, url, self._tabs.current.main.reader)
        _, reader, id = target.handle
        keys = intent.chord.key if intent.chord else intent.text if action == "type" else ""
        if str(intent.chord) == "Shift+Enter" and await reader.call("isMultiline", id):
            return Triggers(url)
        if keys == "Enter" or (action == "type" and "\n" in (keys or "")):
            return _parse(url, await reader.call("triggers", id, "Enter", None))
        is_pressed = action in ("click", "double-click") or (" " in (keys or ""))
        if is_pressed or (action in ("drag", "upload") and target.is_control):
            point = None if keys else aim.own_point
            triggers = _parse(url, await reader.call("triggers", id, None, point))
        elif str(intent.chord) == "Delete" and await reader.call("isOnEmptyCell", id):
            triggers = Triggers(url, is_on_empty_cell=True)
        elif target.takes_text and not (intent.chord and intent.chord.modifiers):
            triggers = Triggers(url)
        else:
            triggers = await self._of_shortcut(intent, url, reader)
        if aim.destination:
            _, reader, id = aim.destination.handle
            labels = (await reader.call("triggers", id, None, aim.destination.pixel))["labels"]
            moves = (f"move to {label}" for label in labels)
            return replace(triggers, labels=(*triggers.labels, *moves), placement=Placement())
        return triggers

    async def _of_shortcut(self, intent: Intent, url: str, reader: Document) -> Triggers:
        if not (chord := intent.chord):
            return Triggers(url)
        return Triggers(url, tuple(await reader.call("ofShortcut", chord.key, chord.modifiers)))


def _parse(url: str, found: Json) -> Triggers:
    labels, nearby = tuple(found["labels"]), tuple(found["nearby"])
    return Triggers(
        url,
        labels,
        found["question"],
        nearby,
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


def _choose(options: list[Json], text: str, target: WebTarget) -> int:
    wanted = " ".join(text.split())
    spellings: tuple[Callable[[Json], bool], ...] = (
        lambda option: option["label"] == wanted,
        lambda option: option["value"] == text,
        lambda option: option["label"].casefold() == wanted.casefold(),
    )
    for is_meant in spellings:
        if matches := [index for index, option in enumerate(options) if is_meant(option)]:
            if enabled := [index for index in matches if not options[index]["disabled"]]:
                return enabled[0]
            fix = "Choose another option."
            raise StepRefused(Status.NOT_ENABLED, "that option is disabled", fix, target.element)
    choices = [Element("option", option["label"]) for option in options[:50]]
    reason, fix = f"it has no option {quote(text)}", "Choose one of these."
    raise StepRefused(Status.NOT_FOUND, reason, fix, target.element, choices, may_pass=True)
