"""A snapshot of an app's windows and elements, and the differences between two snapshots."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product
from typing import Literal, NamedTuple

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import (
    AccessibilityNode,
    AccessibilityTree,
    Window,
    is_on_same_line,
    overlap_ratio,
)

MENU_ITEMS = ("menuitem", "menuitemcheckbox", "menuitemradio")
BUTTONS = ("button", "checkbox", "radio", "switch", "link", "tab", "columnheader", *MENU_ITEMS)
FIELDS = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
CHOICES = ("option", "cell", "row", "treeitem")
CONTROLS = BUTTONS + FIELDS + CHOICES
LISTS = ("listbox", "table", "tree")
TICKED = ("checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio")
VISIBLE_STATES = frozenset(
    {"disabled", "readonly", "checked", "mixed", "pressed", "selected", "expanded", "busy"}
)
MAX_TRACKED_KEYS = 50_000
MAX_LABEL_DISTANCE = 200
MIN_CANVAS_WIDTH, MIN_CANVAS_HEIGHT = 40, 16
_NUMBER = re.compile(r"\d+")


@dataclass(eq=False)
class UiElement:
    """An element of an app's user interface, with an id that stays the same across snapshots."""

    node: AccessibilityNode
    parent: "UiElement | None"
    window: Window | None
    id: int = 0
    children: list["UiElement"] = field(default_factory=list)
    ocr_words: list[AccessibilityNode] = field(default_factory=list)
    """The separate words, if the element is a line of text that OCR found."""

    @property
    def role(self) -> str:
        return self.node.role

    @property
    def box(self) -> Box | None:
        return None if self.has("offscreen") else self.node.box

    @property
    def root(self) -> "UiElement":
        return self.parent.root if self.parent else self

    @property
    def takes_text(self) -> bool:
        return self.has("editable")

    @property
    def is_dialog(self) -> bool:
        has_dialog_window = self.window is not None and self.window.kind == "dialog"
        return not self.parent and (self.role == "dialog" or self.has("modal") or has_dialog_window)

    @property
    def enabled_buttons(self) -> list["UiElement"]:
        buttons = (each for each in self.descendants() if each.role == "button")
        return [button for button in buttons if not button.has("disabled")]

    @property
    def default_button(self) -> "UiElement | None":
        return next((button for button in self.enabled_buttons if button.has("default")), None)

    @property
    def tick_box(self) -> "UiElement | None":
        """The element that shows this one's tick: itself, or the only check box of its row."""
        if self.role in TICKED or self.has("tickable") or self.has("checked"):
            return self
        if self.role not in CHOICES or not self.parent:
            return None
        row = self.node.row
        cells = [self] if row is None else [c for c in self.parent.children if c.node.row == row]
        parts = (each for cell in cells for each in (cell, *cell.descendants()))
        boxes = [each for each in parts if each.role in TICKED]
        return boxes[0] if len(boxes) == 1 else None

    @property
    def is_in_popup(self) -> bool:
        """Whether the element is part of a menu, a popover or a drop-down list."""
        popups = ("menu", "combobox", *MENU_ITEMS)
        return any(each.role in popups or each.has("popup") for each in self.ancestors())

    @property
    def text(self) -> str:
        """The element's own name, followed by its value."""
        return f"{self.node.name} {self.node.value or ''}".strip()

    @property
    def visible_states(self) -> frozenset[str]:
        """The element's states that show on screen, such as `checked` or `disabled`."""
        states = self.node.states & VISIBLE_STATES
        # In a menu, `selected` is only the highlight.
        return states - {"selected"} if self.role in MENU_ITEMS else states

    @property
    def is_noticeable(self) -> bool:
        """Whether a person would notice the element itself, apart from its children."""
        if self.role in ("group", "text", "img", "status", "scrollarea", "menu", "listbox"):
            return bool(self.text) or not self.parent
        return self.role not in ("separator", "scrollbar")

    @cached_property
    def name(self) -> str:
        """The element's own name. An unnamed control takes the text inside it or before it."""
        if self.node.name or self.role not in CONTROLS:
            return self.node.name
        if self.role in FIELDS:
            return self._nearest_label()
        inside = (each.node.name for each in self.descendants() if each.role in ("text", "cell"))
        return " ".join(filter(None, inside))

    @cached_property
    def name_counts(self) -> Counter[tuple[str, str]]:
        """The number of descendants that have each role and name."""
        return Counter((each.role, each.name) for each in self.descendants())

    def has(self, state: str) -> bool:
        return state in self.node.states

    def ancestors(self) -> Iterator["UiElement"]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()

    def descendants(self) -> Iterator["UiElement"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def is_inside(self, *roles: str) -> bool:
        """Tells whether any ancestor has one of these roles."""
        return any(ancestor.role in roles for ancestor in self.ancestors())

    def _nearest_label(self) -> str:
        if not (box := self.box) or self.has("multiline"):
            return ""
        labels = [
            (gap, text.node.name)
            for text in self.root.descendants()
            if text.role == "text" and text.box and is_on_same_line(text.box, box)
            if -2 <= (gap := box.x - text.box.x - text.box.width) < MAX_LABEL_DISTANCE
        ]
        return min(labels)[1] if labels else ""


@dataclass(eq=False)
class AppSnapshot:
    """An app's windows and elements at one moment."""

    roots: list[UiElement]
    """The app's top-level elements, topmost first."""
    all_windows: list[Window]
    """The windows of all apps, topmost first."""
    windows: list[Window]
    """The windows of this app, topmost first."""
    taken_at: float
    """The monotonic time at which reading the tree began."""
    left_out: int = 0
    is_busy: bool = False
    page_hosts: list[UiElement] = field(default_factory=list)
    """The roots that show a web page, which another surface reads."""

    def remove_pages(self) -> None:
        """Removes web pages from the tree, and records the roots that show them."""
        for root in self.roots:
            pages = [each for each in root.descendants() if each.role == "document"]
            for page in pages:
                assert page.parent
                page.parent.children.remove(page)
            if pages or (is_main_window(root.window) and not root.is_dialog):
                self.page_hosts.append(root)
        self.roots = [root for root in self.roots if root.window or root.children]

    @cached_property
    def elements(self) -> dict[int, UiElement]:
        return {each.id: each for root in self.roots for each in (root, *root.descendants())}

    @cached_property
    def treeless_roots(self) -> list[UiElement]:
        """The windows whose contents are missing from the accessibility tree."""
        return [
            root
            for root in self.roots
            if root.window and root not in self.page_hosts
            if all(each.role == "group" for each in root.descendants())
        ]

    @property
    def main_roots(self) -> list[UiElement]:
        """The app's windows and dialogs, without its pop-ups and tooltips."""
        return [root for root in self.roots if is_main_window(root.window)]

    @property
    def modal(self) -> UiElement | None:
        return next((root for root in self.roots if root.has("modal")), None)

    @property
    def front(self) -> UiElement | None:
        """The app's window that gets keyboard input."""
        return self.modal or next(iter(self.main_roots), None)

    @property
    def focused(self) -> UiElement | None:
        found = [each for each in self.elements.values() if each.has("focused") and each.parent]
        # Qt marks the current tab and its bar as focused, wherever the keys go.
        found.sort(key=lambda each: (each.takes_text, each.role not in ("tab", "group")))
        return next((each for each in reversed(found) if each.root is self.front), None)

    @property
    def open_popup(self) -> Window | None:
        return next((window for window in self.windows if window.kind == "popup"), None)

    @cached_property
    def popovers(self) -> list[UiElement]:
        return [each for each in self.elements.values() if each.has("popup")]

    @cached_property
    def layers(self) -> frozenset[int]:
        """The ids of the open windows and pop-ups, and the negated ids of the popovers."""
        windows = (window.id for window in self.windows if window.kind != "tooltip")
        return frozenset([*windows, *(-each.id for each in self.popovers)])

    @property
    def canvases(self) -> list[UiElement]:
        """The areas that the app draws itself. Qt and GTK 4 report one as an empty group."""
        return [
            each
            for each in self.elements.values()
            if each.box and each.parent and each.root not in self.treeless_roots
            if each.role == "canvas" or (each.role == "group" and not (each.children or each.name))
            if each.box.width >= MIN_CANVAS_WIDTH and each.box.height >= MIN_CANVAS_HEIGHT
        ]

    def blocking_dialog(self, element: UiElement) -> UiElement | None:
        """Returns the modal dialog that keeps input from the element, if there is one."""
        modal = self.modal
        if modal and self.roots.index(element.root) > self.roots.index(modal):
            return modal
        return None


def id_of(element: UiElement | None) -> int | None:
    return element.id if element else None


def is_main_window(window: Window | None) -> bool:
    """Tells whether this is a window or a dialog, and not a pop-up or a tooltip."""
    return window is not None and window.kind in ("window", "dialog")


def build_snapshot(
    tree: AccessibilityTree, all_windows: list[Window], pid: int, taken_at: float
) -> AppSnapshot:
    """Joins an app's tree with its windows. An `IdentityTracker` must then assign the ids."""
    windows = [window for window in all_windows if window.pid == pid]
    roots: list[UiElement] = []
    path: list[UiElement] = []
    matched = _match_windows([node for node in tree.nodes if not node.depth], windows)
    unmatched = [window for window in windows if window not in matched.values()]
    for node in tree.nodes:
        del path[node.depth :]
        if path:
            element = UiElement(node, path[-1], path[-1].window)
            path[-1].children.append(element)
        else:
            element = UiElement(node, None, matched.get(id(node)))
            roots.append(element)
        path.append(element)
    has_tree = any(root.children for root in roots)
    # A menu's items are children of the item that opened it, so the menu's own window is empty.
    roots = [root for root in roots if root.children or is_main_window(root.window)]
    for window in unmatched:
        if is_main_window(window) or not has_tree:
            role = "menu" if window.kind == "popup" else window.kind
            node = AccessibilityNode("", 0, role, window.title, box=window.box)
            roots.append(UiElement(node, None, window))
    for root in roots:
        if root.window and root.window.is_modal:
            root.node.states |= {"modal"}
    roots.sort(key=lambda root: windows.index(root.window) if root.window else len(windows))
    return AppSnapshot(roots, all_windows, windows, taken_at, tree.left_out, tree.is_busy)


def _match_windows(roots: list[AccessibilityNode], windows: list[Window]) -> dict[int, Window]:
    """Pairs roots with windows by title and position. The result is keyed by a root's `id()`."""

    def score(pair: tuple[AccessibilityNode, Window]) -> float:
        node, window = pair
        ratio = overlap_ratio(node.box, window.box) if node.box else 0
        return ratio + 1 if node.name and node.name == window.title else ratio

    matched: dict[int, Window] = {}
    for node, window in sorted(product(roots, windows), key=score, reverse=True):
        is_free = id(node) not in matched and window not in matched.values()
        if is_free and score((node, window)) >= 0.5:
            matched[id(node)] = window
    return matched


class IdentityTracker:
    """Gives an element the same id in one snapshot after another.

    The backend's key identifies an element for as long as that key lasts. An element with a new
    key takes the id of one that has gone from the same parent and had the same role and name, or
    failing that, the same role and position.
    """

    def __init__(self) -> None:
        self._ids = count(1)
        self._id_by_key: dict[str, int] = {}

    def assign_ids(self, snapshot: AppSnapshot, *earlier: AppSnapshot | None) -> None:
        elements = [each for root in snapshot.roots for each in (root, *root.descendants())]
        if len(self._id_by_key) > MAX_TRACKED_KEYS:
            keys = [key for key in map(_tracking_key, elements) if key in self._id_by_key]
            self._id_by_key = {key: self._id_by_key[key] for key in keys}
        used_ids = {0}
        for element in elements:
            id = self._id_by_key.get(_tracking_key(element), 0)
            element.id = 0 if id in used_ids else id
            used_ids.add(id)
        history = [each.elements for each in earlier if each]
        self._assign_sibling_ids(snapshot.roots, [], used_ids)
        for element in elements:
            if any(not child.id for child in element.children):
                versions = (past[element.id] for past in history if element.id in past)
                previous = {child.id: child for each in versions for child in each.children}
                self._assign_sibling_ids(element.children, list(previous.values()), used_ids)

    def _assign_sibling_ids(
        self, siblings: list[UiElement], previous: list[UiElement], used_ids: set[int]
    ) -> None:
        """Gives each sibling that has no id the id of its predecessor, or else a new one."""
        for signature_of in (_name_signature, _role_signature):
            old_groups: dict[object, list[UiElement]] = defaultdict(list)
            new_groups: dict[object, list[UiElement]] = defaultdict(list)
            for old in previous:
                if old.id not in used_ids:
                    old_groups[signature_of(old)].append(old)
            for new in siblings:
                if not new.id:
                    new_groups[signature_of(new)].append(new)
            for signature, group in new_groups.items():
                # Identical siblings cannot be told apart once their number has changed.
                if signature and len(old_groups[signature]) == len(group):
                    for new, old in zip(group, old_groups[signature], strict=True):
                        new.id = old.id
                        used_ids.add(old.id)
        for element in siblings:
            element.id = element.id or next(self._ids)
            self._id_by_key[_tracking_key(element)] = element.id


def _tracking_key(element: UiElement) -> str:
    window_id = element.window.id if element.window else ""
    return f"{window_id} {element.node.key if element.parent or not window_id else ''}"


def _name_signature(element: UiElement) -> object:
    return element.role, element.node.id, element.node.name


def _role_signature(element: UiElement) -> object:
    # A row that has taken another row's position is a different row.
    return None if element.role in CHOICES else (element.role, element.node.id)


class ElementChange(NamedTuple):
    """A difference between two snapshots that a person could see."""

    kind: Literal["appeared", "disappeared", "changed", "order"]
    element: UiElement
    """The element in the later snapshot, or in the earlier one if it has disappeared."""
    previous: UiElement | None = None

    @property
    def location(self) -> Hashable:
        """A key for where the change happened. Elements appear and disappear in their parent."""
        if self.kind == "changed":
            return self.element.id
        if self.kind == "order" or not self.element.parent:
            return "in", self.element.id
        return "in", self.element.parent.id

    @property
    def is_numeric(self) -> bool:
        """Whether only the numbers in the element's text differ, as when a clock ticks."""
        if not self.previous or self.previous.visible_states != self.element.visible_states:
            return False
        return _NUMBER.sub("0", self.previous.text) == _NUMBER.sub("0", self.element.text)


def diff_snapshots(before: AppSnapshot, after: AppSnapshot) -> Iterator[ElementChange]:
    old, new = before.elements, after.elements
    for id, element in new.items():
        if not (previous := old.get(id)):
            if element.is_noticeable:
                yield ElementChange("appeared", element)
            continue
        if _has_visibly_changed(element, previous):
            yield ElementChange("changed", element, previous)
        if len(element.children) > 1:
            old_order = [child.id for child in previous.children if child.id in new]
            if old_order != [child.id for child in element.children if child.id in old]:
                yield ElementChange("order", element)
    for id, previous in old.items():
        if id not in new and previous.is_noticeable:
            yield ElementChange("disappeared", previous)


def moved_elements(before: AppSnapshot, after: AppSnapshot) -> list[tuple[UiElement, UiElement]]:
    """Returns the new and the old version of each element whose position or size has changed."""
    pairs = ((element, before.elements.get(id)) for id, element in after.elements.items())
    return [
        (element, previous)
        for element, previous in pairs
        if previous and element.box != previous.box and element.role != "scrollbar"
    ]


def _has_visibly_changed(element: UiElement, previous: UiElement) -> bool:
    new, old = element.node, previous.node
    if (new.name, new.value) != (old.name, old.value):
        return True
    if new.states == old.states:
        return False
    return element.is_noticeable and element.visible_states != previous.visible_states
