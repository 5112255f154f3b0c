"""Turns what AT-SPI says into nodes, and evens out the toolkits' differences."""

import re
from collections.abc import Iterator
from contextlib import suppress

from skfiy.model.elements import Box
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AccessibilityNode,
    Window,
    format_shortcut,
)
from skfiy.surfaces.native.geometry import centre, contains, overlap
from skfiy.surfaces.native.linux.vocabulary import PASSWORD, TERMINAL, TOGGLE_BUTTON, State
from skfiy.surfaces.native.linux.walk import ITEMS, OPENING, PRESSABLE, Item

PLAIN_STATES = {
    "busy": State.BUSY,
    "focused": State.FOCUSED,
    "selected": State.SELECTED,
    "mixed": State.INDETERMINATE,
    "modal": State.MODAL,
    "default": State.IS_DEFAULT,
}
CHOICES = ("tab", "option", "cell", "row", "treeitem")
_CLASS_NAME = re.compile(r"(Gtk|Adw)[A-Z]\w+")


class Translator:
    def __init__(self, toolkit: str, root: Item, windows: list[Window]) -> None:
        self._toolkit, self._root = toolkit, root
        self._scale, self._left, self._top = 1.0, 0.0, 0.0
        titled = [window for window in windows if window.title == root.said.get("name")]
        window = next(iter(titled or windows), None)
        if window and root.box and toolkit.startswith("gtk"):
            # GTK counts in units of its own, of one or more pixels each.
            self._scale = max(1, round(window.box.width / root.box.width)) if titled else 1
            if toolkit == "gtk4":
                self._left, self._top = window.box.x, window.box.y

    def nodes(self) -> Iterator[AccessibilityNode]:
        return self._below(self._root, 0, None)

    def _below(self, item: Item, depth: int, clip: Box | None) -> Iterator[AccessibilityNode]:
        role, box = self._role(item), item.box
        states = self._states(item, role)
        if item.parent and item.parent.facts.role in OPENING:
            clip = None
        is_clipped = box and clip and not contains(clip, centre(box)) and not _fills(box, clip)
        if not item.is_hidden and (is_clipped or not (box or role in ("group", "tab"))):
            states.add("offscreen")
        name, value = self._words(item, role)
        node = AccessibilityNode(
            item.facts.key, depth, role, name, value, frozenset(states), id=item.facts.id
        )
        if box and not is_clipped:
            x, y, width, height = (n * self._scale for n in (clip and overlap(box, clip)) or box)
            node.box = Box(x + self._left, y + self._top, width, height)
        node.verbs, node.shortcut = _verbs(item, role), _shortcut(item.facts.keys)
        if (caret := item.said.get("caret")) is not None:
            start, end = item.said.get("selection") or (caret, caret)
            node.selection = (start, end)
        yield node
        # GTK 3's popovers and tab pages lie outside their parents.
        clips = role == "scrollarea" if self._toolkit.startswith("gtk") else role != "tab"
        if box and clips:
            clip = (overlap(box, clip) or clip) if clip else box
        for child in item.children:
            yield from self._below(child, depth + 1, clip)

    def _role(self, item: Item) -> str:
        role, above = item.facts.role, [each.facts.role for each in item.ancestors()[:2]]
        if not item.parent:
            return "dialog" if role in ("dialog", "alert") else role if role == "menu" else "window"
        if role == "menu" and item.facts.action:  # GTK 3's item that opens one.
            return "menuitem"
        if role == "menuitem" and above == ["menu", "combobox"]:
            return "option"
        if role == "cell" and item.facts.action == "toggle" and self._toolkit == "gtk3":
            return "checkbox"
        # GTK 4 wraps the button that opens a menu in another, which does nothing.
        is_wrapper = role == "button" and self._toolkit == "gtk4" and not item.facts.action
        return "group" if is_wrapper or role in ("window", "dialog") else role

    def _states(self, item: Item, role: str) -> set[str]:
        states = {name for name, bit in PLAIN_STATES.items() if item.has(bit)}
        is_editable = item.has(State.EDITABLE) and not item.has(State.READ_ONLY)
        is_editable |= item.facts.number == TERMINAL
        is_field = role in ("textbox", "spinbutton")
        is_open = item.has(State.EXPANDED)
        holds = {
            "disabled": not item.has(State.SENSITIVE | State.ENABLED),
            "pressed" if role == "button" else "checked": item.has(State.CHECKED)
            or (item.facts.number == TOGGLE_BUTTON and item.has(State.PRESSED)),
            "expanded" if is_open else "collapsed": item.has(State.EXPANDABLE),
            "editable" if is_editable else "readonly": is_field,
            "multiline": is_field and item.has(State.MULTI_LINE),
            "password": item.facts.number == PASSWORD,
            "terminal": item.facts.number == TERMINAL,
            "active": not item.parent and item.has(State.ACTIVE),
            "hidden": item.is_hidden,
        }
        return states | {name for name, does in holds.items() if does}

    def _words(self, item: Item, role: str) -> tuple[str, str | None]:
        said = item.said
        name, label = self._tidy(said.get("name")), self._tidy(said.get("label"))
        if role == "combobox":  # It is named after its choice.
            return label, name
        name = label or name or item.facts.hint or self._tidy(said.get("description"))
        if item.facts.number == PASSWORD:
            return name, "•" * (said.get("length") or 0)
        if "length" in said:
            return name, said.get("text") or ""
        is_endless = role == "progressbar" and not said.get("most")
        return name, None if said.get("value") is None or is_endless else f"{said['value']:.10g}"

    def _tidy(self, name: str | None) -> str:
        name = (name or "").strip()
        if self._toolkit != "gtk4":
            return name
        # GTK 4 names the nameless after their class, and says a labelled button's name twice.
        half = name[: len(name) // 2]
        return "" if _CLASS_NAME.fullmatch(name) else half if name == f"{half} {half}" else name


def _fills(box: Box, clip: Box) -> bool:
    """Whether something larger than its view has a fair part in it."""
    part = overlap(box, clip)
    return bool(part and part.width >= min(box.width, 20) and part.height >= min(box.height, 20))


def _verbs(item: Item, role: str) -> frozenset[AccessibilityAction]:
    facts, parent = item.facts, item.parent
    around = parent.facts.interfaces if parent else set()
    can: dict[AccessibilityAction, object] = {
        # Qt lists no action while a control is disabled, and facts are asked once.
        "press": "Action" in facts.interfaces
        and (role in PRESSABLE | ITEMS or (role == "tab" and facts.action))
        and role != "menu",
        "select": role in CHOICES
        and "Selection" in around
        and (role != "cell" or "Table" in around),
        "focus": item.has(State.FOCUSABLE),
        "set": {"Value", "EditableText"} & facts.interfaces,
        "reveal": True,
    }
    return frozenset(verb for verb, is_able in can.items() if is_able)


def _shortcut(binding: str) -> str:
    """GTK writes `mnemonic;path;<Primary>s`, and Qt `Ctrl+S`."""
    parts = binding.split(";")
    keys = parts[2] if len(parts) > 2 and parts[2] else parts[0]
    if not keys:
        return ""
    with suppress(BadInput):
        return format_shortcut(
            Chord.parse(re.sub(r"<(\w+)>", r"\1+", keys).replace("Primary", "Control"))
        )
    return ""
