"""An app at one moment: its windows and elements, each with an identity that lasts."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product
from typing import Literal, NamedTuple

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import AccessibilityNode, AccessibilityTree, Window
from skfiy.surfaces.native.geometry import is_level_with, overlap_ratio

MENU_ITEMS = ("menuitem", "menuitemcheckbox", "menuitemradio")
BUTTONS = ("button", "checkbox", "radio", "switch", "link", "tab", "columnheader", *MENU_ITEMS)
FIELDS = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
CHOICES = ("option", "cell", "row", "treeitem")
CONTROLS = BUTTONS + FIELDS + CHOICES
MAX_KEYS = 50_000
LABEL_REACH = 200


@dataclass(eq=False)
class UiElement:
    node: AccessibilityNode
    parent: "UiElement | None"
    window: Window | None
    id: int = 0
    children: list["UiElement"] = field(default_factory=list)
    words: list[AccessibilityNode] = field(default_factory=list)
    """Of text that was read from pixels."""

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
        is_framed_as_one = self.window is not None and self.window.kind == "dialog"
        return not self.parent and (self.role == "dialog" or self.has("modal") or is_framed_as_one)

    @property
    def buttons(self) -> list["UiElement"]:
        """Those in it that can be pressed."""
        return [t for t in self.descendants() if t.role == "button" and not t.has("disabled")]

    @property
    def default_button(self) -> "UiElement | None":
        return next((button for button in self.buttons if button.has("default")), None)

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

    @cached_property
    def name(self) -> str:
        """Its own; else, for a control, the text in it or the label before it."""
        if self.node.name or self.role not in CONTROLS:
            return self.node.name
        if self.role in FIELDS:
            return self._label()
        inside = (each.node.name for each in self.descendants() if each.role in ("text", "cell"))
        return " ".join(filter(None, inside))

    @cached_property
    def namesakes(self) -> Counter[tuple[str, str]]:
        """How many of each role and name are in it."""
        return Counter((each.role, each.name) for each in self.descendants())

    def _label(self) -> str:
        if not (box := self.box):
            return ""
        before = [
            (gap, text.node.name)
            for text in self.root.descendants()
            if text.role == "text" and text.box and is_level_with(text.box, box)
            if -2 <= (gap := box.x - text.box.x - text.box.width) < LABEL_REACH
        ]
        return min(before)[1] if before and not self.has("multiline") else ""


@dataclass(eq=False)
class AppSnapshot:
    roots: list[UiElement]
    """The topmost first."""
    stack: list[Window]
    """The windows of all apps, the topmost first."""
    windows: list[Window]
    """The app's own."""
    at: float
    """When its reading began."""
    left_out: int = 0
    is_busy: bool = False
    hosts: list[UiElement] = field(default_factory=list)
    """The windows that show a page which another surface reads."""

    def leave_out_pages(self) -> None:
        for root in self.roots:
            pages = [each for each in root.descendants() if each.role == "document"]
            for page in pages:
                assert page.parent
                page.parent.children.remove(page)
            if pages or (is_main_window(root.window) and not root.is_dialog):
                self.hosts.append(root)
        self.roots = [root for root in self.roots if root.window or root.children]

    @cached_property
    def elements(self) -> dict[int, UiElement]:
        return {t.id: t for root in self.roots for t in (root, *root.descendants())}

    @cached_property
    def bare(self) -> list[UiElement]:
        """The windows that tell nothing of what is in them."""
        return [
            root
            for root in self.roots
            if root.window and root not in self.hosts
            if all(each.role == "group" for each in root.descendants())
        ]

    @property
    def modal(self) -> UiElement | None:
        return next((root for root in self.roots if root.has("modal")), None)

    @property
    def front(self) -> UiElement | None:
        """The window that keys are for."""
        mains = (root for root in self.roots if is_main_window(root.window))
        return self.modal or next(mains, None)

    @property
    def focused(self) -> UiElement | None:
        found = [t for t in self.elements.values() if t.has("focused") and t.parent]
        # Qt calls the current tab and its bar focused, wherever the keys go.
        found.sort(key=lambda thing: (thing.takes_text, thing.role not in ("tab", "group")))
        return next((t for t in reversed(found) if t.root is self.front), None)

    @property
    def menu(self) -> Window | None:
        """The pop-up that is open, if any."""
        return next((window for window in self.windows if window.kind == "popup"), None)

    def blocker(self, thing: UiElement) -> UiElement | None:
        """The dialog that keeps input from it."""
        modal, root = self.modal, thing.root
        return modal if modal and self.roots.index(root) > self.roots.index(modal) else None


def id_of(thing: UiElement | None) -> int | None:
    return thing.id if thing else None


def is_main_window(window: Window | None) -> bool:
    return window is not None and window.kind in ("window", "dialog")


def build_snapshot(
    tree: AccessibilityTree, stack: list[Window], pid: int, at: float
) -> AppSnapshot:
    """The things have no ids yet."""
    windows = [window for window in stack if window.pid == pid]
    roots: list[UiElement] = []
    path: list[UiElement] = []
    placed = _place([node for node in tree.nodes if not node.depth], windows)
    free = [window for window in windows if window not in placed.values()]
    for node in tree.nodes:
        del path[node.depth :]
        if path:
            thing = UiElement(node, path[-1], path[-1].window)
            path[-1].children.append(thing)
        else:
            roots.append(thing := UiElement(node, None, placed.get(id(node))))
        path.append(thing)
    has_tree = any(root.children for root in roots)
    # What a menu shows hangs from the item that opened it, which leaves its window empty.
    roots = [root for root in roots if root.children or is_main_window(root.window)]
    for window in free:
        if is_main_window(window) or not has_tree:
            role = {"popup": "menu"}.get(window.kind, window.kind)
            roots.append(
                UiElement(
                    AccessibilityNode("", 0, role, window.title, box=window.box), None, window
                )
            )
    for root in roots:
        if root.window and root.window.is_modal:
            root.node.states |= {"modal"}
    roots.sort(key=lambda root: windows.index(root.window) if root.window else len(windows))
    return AppSnapshot(roots, stack, windows, at, tree.left_out, tree.is_busy)


def _place(roots: list[AccessibilityNode], windows: list[Window]) -> dict[int, Window]:
    """Each root's window, by the root's `id()`. The best fits go first."""

    def fit(pair: tuple[AccessibilityNode, Window]) -> float:
        node, window = pair
        is_namesake = bool(node.name) and node.name == window.title
        return is_namesake + (overlap_ratio(node.box, window.box) if node.box else 0)

    placed: dict[int, Window] = {}
    for node, window in sorted(product(roots, windows), key=fit, reverse=True):
        if fit((node, window)) >= 0.5 and id(node) not in placed and window not in placed.values():
            placed[id(node)] = window
    return placed


class IdentityTracker:
    """Tells which element is which from one scene to the next.

    A back end's key is good evidence while it lasts. An element with a new key is still the old
    one if that has gone from the same parent, and has its role and name, or else its place.
    """

    def __init__(self) -> None:
        self._ids = count(1)
        self._by_key: dict[str, int] = {}

    def assign(self, scene: AppSnapshot, *earlier: AppSnapshot | None) -> None:
        elements = [t for root in scene.roots for t in (root, *root.descendants())]
        if len(self._by_key) > MAX_KEYS:
            self._by_key = {k: self._by_key[k] for k in map(_key, elements) if k in self._by_key}
        taken = {0}
        for thing in elements:
            id = self._by_key.get(_key(thing), 0)
            thing.id = 0 if id in taken else id
            taken.add(id)
        olds = [each.elements for each in earlier if each]
        self._adopt(scene.roots, [], taken)
        for thing in elements:
            if any(not child.id for child in thing.children):
                families = (old[thing.id].children for old in olds if thing.id in old)
                gone = {child.id: child for family in families for child in family}
                self._adopt(thing.children, list(gone.values()), taken)

    def _adopt(self, family: list[UiElement], before: list[UiElement], taken: set[int]) -> None:
        for trait in (_named, _placed):
            olds: dict[object, list[UiElement]] = defaultdict(list)
            news: dict[object, list[UiElement]] = defaultdict(list)
            for old in before:
                olds[trait(old)] += [old] * (old.id not in taken)
            for new in family:
                news[trait(new)] += [new] * (not new.id)
            for value, twins in news.items():
                # Of twins whose number has changed, nobody can say which is which.
                if value and len(olds[value]) == len(twins):
                    for new, old in zip(twins, olds[value], strict=True):
                        new.id = old.id
                        taken.add(old.id)
        for thing in family:
            thing.id = thing.id or next(self._ids)
            self._by_key[_key(thing)] = thing.id


def _key(thing: UiElement) -> str:
    window = thing.window.id if thing.window else ""
    return f"{window} {thing.node.key if thing.parent or not window else ''}"


def _named(thing: UiElement) -> object:
    return thing.role, thing.node.id, thing.node.name


def _placed(thing: UiElement) -> object:
    """A row that took another's place is not that row."""
    return thing.role not in CHOICES and (thing.role, thing.node.id)


PERCEIVED = frozenset(
    {"disabled", "readonly", "checked", "mixed", "pressed", "selected", "expanded", "busy"}
)
_NUMBER = re.compile(r"\d+")

Kind = Literal["appeared", "disappeared", "changed", "order"]


class Difference(NamedTuple):
    kind: Kind
    thing: UiElement
    """As it is now, unless it has disappeared."""
    was: UiElement | None = None

    @property
    def place(self) -> Hashable:
        """Where it happens. What comes and goes does so in its parent."""
        if self.kind == "changed":
            return self.thing.id
        holder = self.thing if self.kind == "order" else self.thing.parent or self.thing
        return "in", holder.id

    @property
    def is_numeric(self) -> bool:
        """Whether only its numbers differ, as when a clock ticks."""
        if not self.was or states_of(self.was) != states_of(self.thing):
            return False
        return _NUMBER.sub("0", words_of(self.was)) == _NUMBER.sub("0", words_of(self.thing))


def words_of(thing: UiElement) -> str:
    return f"{thing.node.name} {thing.node.value or ''}".strip()


def states_of(thing: UiElement) -> frozenset[str]:
    # In a menu, `selected` is only the highlight.
    return thing.node.states & PERCEIVED - ({"selected"} if thing.role in MENU_ITEMS else set())


def is_telling(thing: UiElement) -> bool:
    """Whether a person would notice it, apart from what is in it."""
    if thing.role in ("group", "text", "img", "status", "scrollarea", "menu", "listbox"):
        return bool(words_of(thing)) or not thing.parent
    return thing.role not in ("separator", "scrollbar")


def differences(before: AppSnapshot, after: AppSnapshot) -> Iterator[Difference]:
    old, new = before.elements, after.elements
    for id, thing in new.items():
        if not (was := old.get(id)):
            if is_telling(thing):
                yield Difference("appeared", thing)
            continue
        has_changed = (thing.node.name, thing.node.value) != (was.node.name, was.node.value)
        if has_changed or (thing.node.states != was.node.states and _shows_otherwise(thing, was)):
            yield Difference("changed", thing, was)
        if len(thing.children) > 1:
            kept = [child.id for child in was.children if child.id in new]
            if kept != [child.id for child in thing.children if child.id in old]:
                yield Difference("order", thing)
    for id, was in old.items():
        if id not in new and is_telling(was):
            yield Difference("disappeared", was)


def moved(before: AppSnapshot, after: AppSnapshot) -> list[tuple[UiElement, UiElement]]:
    """What has another place or size in its window, as it is and as it was."""
    pairs = ((thing, before.elements.get(id)) for id, thing in after.elements.items())
    return [
        (thing, was)
        for thing, was in pairs
        if was and thing.box != was.box and thing.role != "scrollbar"
    ]


def _shows_otherwise(thing: UiElement, was: UiElement) -> bool:
    return is_telling(thing) and states_of(thing) != states_of(was)
