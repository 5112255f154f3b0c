"""The typed client of the reader script, which runs in each document.

The other side is `ReaderApi` in page/src/reader/main.ts. tests/web/test_reader_api.py has the
TypeScript compiler check that the two agree.
"""

import time
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Literal, NotRequired, TypedDict, TypeVar, cast

from skfiy.model.elements import Point
from skfiy.surfaces.web.engine import FileChoice, NodeHandle, ReaderRealm

T = TypeVar("T")

GONE = "skfiy: gone"
"""The message of the error that the reader throws for an element that has left the page."""

Gesture = Literal["click", "hover", "drag", "keys", "edit", "scroll", "other"]
Preference = Literal["field", "control", "option", "anything"]
Caret = Literal["all", "end", "keep"]
FieldKind = Literal["text", "picked", "select", "chooser", "file", "slider", "other"]
Numbers = list[float]
"""A point as x and y, or a box as x, y, width and height."""


class ElementDescription(TypedDict):
    id: NotRequired[int]
    role: str
    name: str
    value: NotRequired[str]
    states: NotRequired[list[str]]
    row: NotRequired[str]


class OutlineLine(ElementDescription):
    depth: int
    rank: float
    frame: NotRequired[str]
    isPath: NotRequired[bool]
    """The line matches no search, and is only the path to something inside it."""


class PageOutline(TypedDict):
    lines: list[OutlineLine]
    leftOut: int


class ViewportSize(TypedDict):
    width: float
    height: float


class PageInfo(ViewportSize):
    title: str
    withScrollBars: ViewportSize
    x: float
    y: float
    pixelRatio: float


class ScreenContent(PageInfo):
    """What a screenshot would show. Two equal answers mean that nothing changed in between."""

    text: str
    showsPassword: bool
    changeCount: int


class ElementQuery(TypedDict):
    name: str
    selector: str | None
    role: str | None
    row: str | None
    prefers: Preference
    isComplete: bool
    """Every match is needed, however many there are."""


class ElementMatches(TypedDict):
    rank: float
    """Lower is better. Ranks are comparable across frames."""
    count: int
    candidates: list[ElementDescription]
    uncovered: NotRequired[ElementDescription]
    """The only match that nothing covers, if there are several."""
    isHidden: bool


class FoundLocator(TypedDict):
    """A search that finds an element, and the element's place among its matches."""

    name: NotRequired[str]
    role: NotRequired[str]
    row: NotRequired[str]
    selector: NotRequired[str]
    place: int
    count: int


class RefStatus(TypedDict):
    changed: NotRequired[str]
    """Which part of the element differs from when its ref was given out."""
    now: ElementDescription | None


class ElementOrFrame(TypedDict):
    """An element's id, or the child frame to ask next and the point inside that frame."""

    id: NotRequired[int]
    frame: NotRequired[str]
    point: NotRequired[Numbers]


class ElementFacts(TypedDict):
    element: ElementDescription
    kind: FieldKind
    isControl: bool
    isDisabled: bool
    isReadOnly: bool
    isPassword: bool
    secretKind: str
    hasFileInput: bool


class EditorFacts(TypedDict):
    """A field that keeps its text and its caret itself, such as Monaco or ProseMirror."""

    input: ElementFacts
    isCode: bool
    isEmpty: bool
    hasFocus: bool


class RowSearch(TypedDict):
    """What to look for in virtual lists. page/src/reader/targeting/virtual-lists.ts has details."""

    text: str
    isExact: bool
    isOption: bool
    milliseconds: float


class InputPoint(TypedDict):
    """Where to send input to an element, or why there is no such point."""

    point: NotRequired[Numbers]
    box: NotRequired[Numbers]
    cover: NotRequired[ElementDescription]
    waysOut: NotRequired[list[ElementDescription]]
    """The buttons of the covering element, which may dismiss it."""
    isHidden: bool
    hasScrolled: bool


class ControlMarkup(TypedDict):
    """The fields of `MarkupHints` that the page supplies."""

    link: str
    form: int
    submits: bool
    posts_to: str
    submits_password: bool
    kind: str
    id: str
    is_required: bool
    least: str
    longest: int
    options: list[str]


class ControlTriggers(TypedDict):
    """The fields of `Triggers` and of its `Placement` that the page supplies."""

    labels: list[str]
    question: str
    nearby: list[str]
    submits: bool
    implied: list[str]
    choices: list[str]
    choicesBeside: list[str]
    role: Literal["command", "disclosure", "form-reset", "link", "row", "item"]
    isTitle: bool
    address: str
    group: str


class FieldReading(TypedDict):
    values: list[str]
    choices: list[str]
    checked: bool | None
    isPassword: bool
    isSearching: bool


class SelectOption(TypedDict):
    label: str
    value: str
    disabled: bool


class ChangeReport(TypedDict):
    """One line of an answer about a change in the page."""

    kind: str
    element: NotRequired[ElementDescription]
    text: NotRequired[str]
    was: NotRequired[str]
    box: NotRequired[Numbers]
    replaced: NotRequired[bool]


class DocumentFacts(TypedDict):
    """What a step changed in one document. The judge decodes the fields of type `object`."""

    gesture: Gesture
    key: str
    target: NotRequired[object]
    differences: list[object]
    reports: list[list[ChangeReport]]
    leftOut: int


class Workload(TypedDict):
    """The work that a step has started in a document. page/src/shared/protocol.ts has details."""

    firm: list[str]
    late: list[str]
    loose: bool
    loopDue: bool
    hasIncidentalTimer: bool
    isConnected: bool
    liveLoops: list[int]
    stoppedLoops: list[int]
    usedWorker: bool
    listener: Literal["own", "delegated", "none"]
    message: Literal["none", "unanswered", "answered"]


class DocumentProgress(TypedDict):
    """The state of a step in one document. Only an armed document has `facts`."""

    missed: bool
    work: Workload
    facts: NotRequired[DocumentFacts]
    expectsDownload: bool
    heldBack: bool
    hasFocusMoved: bool


class AxeViolation(TypedDict):
    rule: str
    impact: str
    help: str
    count: int
    elements: list[ElementDescription]


class DocumentReader:
    """Calls the reader script of one loaded document. An `id` is the script's id of an element."""

    def __init__(self, realm: ReaderRealm) -> None:
        self.realm = realm
        self.created_at = time.monotonic()

    async def _call(self, method: str, *args: object) -> T:
        return cast(T, await self.realm.call(method, *args))

    def register_frame(self, owner: NodeHandle, frame_id: str) -> None:
        self.realm.notify("registerFrame", frame_id, node=owner)

    def register_shadow_root(self, root: NodeHandle) -> None:
        self.realm.notify("registerShadowRoot", node=root)

    async def root_element(self) -> NodeHandle:
        return await self.realm.call_for_node("rootElement")

    async def element(self, id: int) -> NodeHandle:
        return await self.realm.call_for_node("element", id)

    async def secret_values(self) -> list[str]:
        """Returns the values of the fields for a password, a card or a one-time code."""
        return await self._call("secretValues")

    async def has_axe(self) -> bool:
        return await self._call("hasAxe")

    async def violations(self, most: int) -> list[AxeViolation]:
        return await self._call("violations", most)

    async def is_small_and_parsed(self) -> bool:
        return await self._call("isSmallAndParsed")

    async def refresh(self, frame_ids: list[str]) -> list[str]:
        """Brings the reader's snapshot up to date, and then acts as `visible_frames`."""
        return await self._call("refresh", frame_ids)

    async def visible_frames(self, frame_ids: list[str]) -> list[str]:
        return await self._call("visibleFrames", frame_ids)

    async def frames_within(self, id: int) -> list[str | None]:
        return await self._call("framesWithin", id)

    async def page_info(self) -> PageInfo:
        return await self._call("pageInfo")

    async def page_text(self) -> str:
        return await self._call("pageText")

    async def outline(self, size: int, find: str | None, within: int | None) -> PageOutline:
        return await self._call("outline", size, find, within)

    async def shows(self, text: str) -> bool:
        return await self._call("shows", text)

    async def hazards(self) -> list[Literal["password", "payment"]]:
        """Returns the kinds of sensitive field that the document shows."""
        return await self._call("hazards")

    async def screen_content(self, is_full_page: bool) -> ScreenContent:
        return await self._call("screenContent", is_full_page)

    async def own_bytes(self, limit: int) -> str | None:
        """Fetches the document's own URL. Returns it in base64, or None if it is over the limit."""
        return await self._call("ownBytes", limit)

    async def close_prompt(self, key: str) -> None:
        await self._call("closePrompt", key)

    async def find(
        self, query: ElementQuery, within: int | None, skip: int
    ) -> ElementMatches | None:
        """Describes the first matches after `skip`. Returns None if the selector is not valid."""
        return await self._call("find", query, within, skip)

    async def selector_in_frame(self, frame_id: str, selector: str) -> str:
        return await self._call("selectorInFrame", frame_id, selector)

    async def attribute_values(self, name: str) -> list[str]:
        return await self._call("attributeValues", name)

    async def locators(
        self, id: int, prefers: Preference, may_use_role: bool
    ) -> list[FoundLocator]:
        return await self._call("locators", id, prefers, may_use_role)

    async def visible_text(self, id: int | None) -> str:
        return await self._call("visibleText", id)

    async def controls(self, prefers: Preference, within: int | None) -> list[ElementDescription]:
        return await self._call("controls", prefers, within)

    async def select_with_option(self, name: str) -> ElementDescription | None:
        return await self._call("selectWithOption", name)

    async def ref_status(self, id: int) -> RefStatus:
        return await self._call("refStatus", id)

    async def element_at(self, point: Point) -> ElementOrFrame:
        return await self._call("elementAt", point)

    async def focused_element(self) -> ElementOrFrame:
        return await self._call("focusedElement")

    async def element_facts(self, id: int) -> ElementFacts:
        return await self._call("elementFacts", id)

    async def markup_hints(self, ids: list[int]) -> list[ControlMarkup]:
        return await self._call("markupHints", ids)

    async def is_shown(self, id: int) -> bool:
        return await self._call("isShown", id)

    async def input_point(
        self, id: int, needs_pointer: bool, pixel: Point | None, may_scroll: bool
    ) -> InputPoint:
        return await self._call("inputPoint", id, needs_pointer, pixel, may_scroll)

    async def input_point_through(self, frame_id: str, point: Point, box: Numbers) -> InputPoint:
        """Converts a child frame's input point to this document, scrolling to it if needed."""
        return await self._call("inputPointThrough", frame_id, point, box)

    async def point_from_frame(self, frame_id: str, point: Point) -> Numbers:
        return await self._call("pointFromFrame", frame_id, point)

    async def visible_center(self, id: int) -> Numbers:
        return await self._call("visibleCenter", id)

    async def wheel_point(self) -> Numbers:
        return await self._call("wheelPoint")

    async def scroll_area_height(self, point: Point) -> float:
        return await self._call("scrollAreaHeight", point)

    async def seek_row(self, row: RowSearch, within: int | None) -> bool:
        """Scrolls a virtual list to the row, and returns whether there is one."""
        return await self._call("seekRow", row, within)

    async def scroll_to(self, id: int) -> None:
        await self.realm.call("scrollTo", id)

    async def click_triggers(self, id: int, point: Point | None) -> ControlTriggers:
        """With a point, describes what is under it, such as a button on a card."""
        return await self._call("clickTriggers", id, point)

    async def enter_triggers(self, id: int) -> ControlTriggers:
        return await self._call("enterTriggers", id)

    async def shortcut_labels(self, key: str, modifiers: Sequence[str]) -> list[str]:
        return await self._call("shortcutLabels", key, modifiers)

    async def is_on_empty_cell(self, id: int) -> bool:
        return await self._call("isOnEmptyCell", id)

    async def arm(
        self, gesture: Gesture, id: int | None, presses: bool, guards_keys: bool, step_number: int
    ) -> None:
        """Ends the previous step, and starts a new one from a fresh baseline."""
        await self.realm.call("arm", gesture, id, presses, guards_keys, step_number)

    async def poll(self, milliseconds: float, awaits_frame: bool) -> DocumentProgress:
        """Waits that long at most for anything to happen, and returns the step's state."""
        return await self._call("poll", milliseconds, awaits_frame)

    def end_step(self, kept_entries: list[int]) -> None:
        """Ends the step. `kept_entries` are the changes that the judge did not set aside."""
        self.realm.notify("endStep", kept_entries)

    async def next_frame(self) -> None:
        await self.realm.call("nextFrame")

    async def focus(self, id: int, caret: Caret) -> bool:
        """Returns whether the element took the focus."""
        return await self._call("focus", id, caret)

    async def wait_for_focus(self) -> None:
        """Waits while the page may be about to move the focus in answer to the last key."""
        await self.realm.call("waitForFocus")

    async def wait_for_timers(self, milliseconds: float) -> None:
        await self.realm.call("waitForTimers", milliseconds)

    async def is_draggable(self, id: int) -> bool:
        return await self._call("isDraggable", id)

    async def editor(self, id: int) -> EditorFacts | None:
        """Describes the editor that the element is, is part of, wraps, or was replaced by."""
        return await self._call("editor", id)

    async def paste(self, id: int, text: str) -> bool:
        """Returns whether the editor took the text. The real clipboard is not used."""
        return await self._call("paste", id, text)

    async def copy_whole_text(self, id: int) -> None:
        await self.realm.call("copyWholeText", id)

    async def keep_copy(self, id: int) -> None:
        await self.realm.call("keepCopy", id)

    async def read_field(self, id: int) -> FieldReading:
        return await self._call("readField", id)

    async def text_fields(self) -> list[ElementFacts]:
        return await self._call("textFields")

    async def accepts_value(self, id: int, text: str) -> bool:
        return await self._call("acceptsValue", id, text)

    async def options(self, id: int) -> list[SelectOption]:
        return await self._call("options", id)

    async def pick(self, id: int, value: str | int) -> None:
        """Sets a picker's value, or selects the option with that index."""
        await self.realm.call("pick", id, value)

    async def is_multiline(self, id: int) -> bool:
        return await self._call("isMultiline", id)

    async def has_datalist(self, id: int) -> bool:
        return await self._call("hasDatalist", id)

    async def is_expanded(self, id: int) -> bool:
        return await self._call("isExpanded", id)

    async def is_multiselectable(self, id: int) -> bool:
        return await self._call("isMultiselectable", id)

    async def file_choice(self, id: int) -> FileChoice:
        return await self._call("fileChoice", id)

    async def accepts_drop(self) -> bool:
        return await self._call("acceptsDrop")

    async def file_input(self, id: int) -> NodeHandle:
        return await self.realm.call_for_node("fileInput", id)


@cache
def page_script(
    name: Literal["reader", "hooks", "storage", "withholding", "evaluate", "acorn", "axe"],
) -> str:
    """Returns the source of a bundled script, named so that its stack frames can be told apart."""
    source = (files(__package__) / "bundled" / f"{name}.js").read_text(encoding="utf-8")
    return f"{source}\n//# sourceURL=skfiy-{name}.js"
