"""Presents an app's elements to the caller: their refs, and the outline that a view shows."""

from collections.abc import Iterator
from typing import NamedTuple

from skfiy.core.surface import StepRefused, Target, ViewLine
from skfiy.model.elements import Element
from skfiy.model.fixes import Call, Fix
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import is_on_same_line
from skfiy.surfaces.native.monitor import AmbientChanges
from skfiy.surfaces.native.snapshot import (
    CHOICES,
    CONTROLS,
    FIELDS,
    MENU_ITEMS,
    AppSnapshot,
    UiElement,
)

REPORTED_STATES = (
    *("disabled", "readonly", "checked", "mixed", "pressed", "selected", "expanded", "collapsed"),
    *("busy", "modal", "default", "focused", "password", "offscreen"),
)
SCROLLABLE = ("scrollarea", "listbox")
MAX_ROW_LENGTH = 200


class _RefEntry(NamedTuple):
    """The element that a ref stands for, as it was when the ref was issued."""

    id: int
    role: str
    name: str
    row: str


class RefRegistry:
    """Issues and resolves refs. A ref means one element under one name, and is never reused."""

    def __init__(self, ambient: AmbientChanges, prefix: str) -> None:
        self._ambient, self._prefix = ambient, prefix
        self._entries: dict[str, _RefEntry] = {}
        self._ref_by_id: dict[int, str] = {}

    def describe(self, element: UiElement, has_ref: bool = True) -> Element:
        """Returns the element as an answer shows it, which is without a password's value."""
        states = tuple(state for state in REPORTED_STATES if element.has(state))
        value = None if element.has("password") else element.node.value
        if element.has("password") and element.node.value:
            states += ("filled",)
        ref = self.ref_of(element) if has_ref else None
        row = self._entries[ref].row if ref else ""
        return Element(element.role, element.name, value, states, ref, row)

    def as_target(self, element: UiElement) -> Target:
        # A click on the focused field, or on the selected item, is not expected to do anything.
        is_current = element.has("focused" if element.takes_text else "selected")
        is_control = element.role in CONTROLS and not is_current
        is_password = element.has("password")
        return Target(self.describe(element), is_control, is_password, element.takes_text)

    def ref_of(self, element: UiElement) -> str:
        """Returns the element's ref, and issues a new one if the element has changed."""
        ref = self._ref_by_id.get(element.id)
        if not ref or not self._entry_matches_element(self._entries[ref], element):
            ref = self._ref_by_id[element.id] = f"{self._prefix}{len(self._entries) + 1}"
            row = self.row_text(element) if _has_duplicate_name(element) else ""
            self._entries[ref] = _RefEntry(element.id, element.role, element.name, row)
        return ref

    def id_of(self, ref: str | None) -> int | None:
        return self._entries[ref].id if ref in self._entries else None

    def resolve(self, ref: str, snapshot: AppSnapshot) -> UiElement:
        """Returns the element that a ref stands for. Refuses the step if the ref is stale."""
        fix = Fix("Run {} for new refs.", Call("observe"))
        if not (entry := self._entries.get(ref)):
            raise StepRefused(Status.STALE, f"{ref} is not a ref of this run", fix)
        if not (element := snapshot.elements.get(entry.id)):
            raise StepRefused(Status.STALE, f"{ref} is gone", fix)
        if not self._entry_matches_element(entry, element):
            raise StepRefused(
                Status.STALE,
                f"{ref} has changed since it was given",
                "If it is still the right element, use its new ref.",
                candidates=[self.describe(element)],
            )
        return element

    def row_text(self, element: UiElement) -> str:
        """Returns the text on the same line as the element, or the path to a menu item."""
        menus = [each.name for each in element.ancestors() if each.role in MENU_ITEMS]
        if menus:
            return " > ".join(reversed(menus))[:MAX_ROW_LENGTH]
        if not (box := element.box):
            return ""
        for ancestor in element.ancestors():
            texts = [
                other.node.name
                for other in ancestor.descendants()
                if other.role in ("text", *CHOICES) and other.node.name not in ("", element.name)
                if other.box and is_on_same_line(other.box, box)
                if not self._ambient.keeps_changing(other.id)
            ]
            if texts:
                return " ".join(texts)[:MAX_ROW_LENGTH]
        return ""

    def _entry_matches_element(self, entry: _RefEntry, element: UiElement) -> bool:
        # A window's title follows its document, and a text's name is its content.
        may_be_renamed = not element.parent or element.role in ("text", "status")
        has_same_name = entry.name == element.name or self._ambient.keeps_changing(element.id)
        has_same_row = not entry.row or not element.box or entry.row == self.row_text(element)
        return entry.role == element.role and (may_be_renamed or has_same_name) and has_same_row


def _has_duplicate_name(element: UiElement) -> bool:
    """Tells whether another control in the window has the same role and name."""
    return element.role in CONTROLS and element.root.name_counts[element.role, element.name] > 1


def outline(
    snapshot: AppSnapshot, refs: RefRegistry, find: str | None, scope: UiElement | None
) -> list[ViewLine]:
    """Lists the elements of the app, or of `scope`. With `find`, lists only those that match."""
    query = collapse_spaces(find or "").casefold()
    lines = []
    for index, root in enumerate([scope] if scope else snapshot.roots):
        for element, depth in _matching_elements(root, 0, query):
            described = refs.describe(element, has_ref=element.role != "text")
            if element.has("hidden"):
                described.states += ("in closed menu",)
            if element is root:
                rank = 0
                if snapshot.blocking_dialog(root):
                    described.states += ("behind dialog",)
                if any(child.ocr_words for child in root.children):
                    described.states += ("read by OCR",)
            elif any(each.box for each in (element, *element.descendants())):
                rank = 2 * index + 1
            else:
                rank = 2 * index + 2
            lines.append(ViewLine(described, depth, rank))
    return lines


def is_listed(element: UiElement) -> bool:
    """Tells whether the element gets a line of its own in a view."""
    role, value = element.role, element.node.value
    if role in ("text", "img"):
        return bool(element.name) and not _repeats_control_name(element)
    if role in SCROLLABLE:  # These have no name, but need a ref for scrolling.
        return bool(element.box)
    if role == "progressbar":
        return bool(value) or element.has("busy")
    if role == "cell":
        is_nested = element.parent is not None and element.parent.role == "cell"
        return not is_nested and bool(element.name or value or element.has("selected"))
    if role == "group" and any(child.name == element.name for child in element.children):
        return False
    return element.is_noticeable


def collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _matching_elements(
    element: UiElement, depth: int, query: str
) -> Iterator[tuple[UiElement, int]]:
    """Yields each element that contains the query, with its ancestors and its descendants."""
    has_line = is_listed(element)
    value = "" if element.has("password") else element.node.value or ""
    is_match = has_line and query in collapse_spaces(f"{element.name} {value}").casefold()
    child_query = "" if is_match and element.parent else query
    child_depth = depth + 1 if has_line else depth
    descendants = [
        line
        for child in element.children
        for line in _matching_elements(child, child_depth, child_query)
    ]
    if has_line and (is_match or descendants):
        yield element, depth
    yield from descendants


def _repeats_control_name(text: UiElement) -> bool:
    """Tells whether a text only repeats the name of a field, or of the control around it."""
    if any(each.role in CONTROLS and text.name in each.name for each in text.ancestors()):
        return True
    return any(text.root.name_counts[role, text.name] for role in FIELDS)
