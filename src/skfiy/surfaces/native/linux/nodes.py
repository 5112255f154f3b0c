"""Converts AT-SPI elements to portable nodes, allowing for the faults of each toolkit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from skfiy.model.elements import Box, Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AccessibilityNode,
    Window,
    centre,
    contains,
    format_shortcut,
    overlap,
)

PASSWORD = 40
TERMINAL = 60
TOGGLE_BUTTON = 62
PRESSABLE = {"button", "checkbox", "radio", "switch", "link", "combobox", "columnheader", "menu"}
MENU_ITEMS = {"menuitem", "menuitemcheckbox", "menuitemradio"}
RANGES = {"slider", "spinbutton", "progressbar", "scrollbar"}
LISTS = {"table", "listbox", "tree"}
MENU_OPENERS = {"menu", "combobox", *MENU_ITEMS}
SCROLL_BAR_THICKNESS = 16
POPOVER_MARGIN = 16
MAX_WINDOW_BORDER = 12
GTK4_PRESSES = ("click", "toggle", "activate")
"""Every GTK 4 widget has actions, but most are commands such as `clipboard.copy`."""
CHOICES = ("tab", "option", "cell", "row", "treeitem")
CLASS_NAME = re.compile(r"(Gtk|Adw)[A-Z]\w+")


class AtspiState:
    """AT-SPI's state bits. They are plain integers, as an `enum.Flag` is slow to test in bulk."""

    ACTIVE = 1 << 1
    BUSY = 1 << 3
    CHECKED = 1 << 4
    DEFUNCT = 1 << 6
    EDITABLE = 1 << 7
    ENABLED = 1 << 8
    EXPANDABLE = 1 << 9
    EXPANDED = 1 << 10
    FOCUSABLE = 1 << 11
    FOCUSED = 1 << 12
    MODAL = 1 << 16
    MULTI_LINE = 1 << 17
    PRESSED = 1 << 20
    SELECTED = 1 << 23
    SENSITIVE = 1 << 24
    SHOWING = 1 << 25
    VISIBLE = 1 << 30
    INDETERMINATE = 1 << 32
    IS_DEFAULT = 1 << 39
    READ_ONLY = 1 << 43


PLAIN_STATES = {
    "busy": AtspiState.BUSY,
    "focused": AtspiState.FOCUSED,
    "focusable": AtspiState.FOCUSABLE,
    "selected": AtspiState.SELECTED,
    "mixed": AtspiState.INDETERMINATE,
    "modal": AtspiState.MODAL,
    "default": AtspiState.IS_DEFAULT,
}


@dataclass
class StaticProperties:
    """The properties of an element that never change, and so are read only once."""

    role_number: int
    role: str
    interfaces: set[str]
    id: str
    key: str
    """The element's path plus a serial number, because Qt reuses the paths of dead elements."""
    label_path: str | None = None
    """The path of the element that is this one's label."""
    action: str = ""
    """The name of the element's first action."""
    key_binding: str = ""
    placeholder: str = ""


@dataclass
class AtspiElement:
    """An element as AT-SPI reports it."""

    path: str
    parent: "AtspiElement | None"
    static: StaticProperties = field(init=False)
    state: int = 0
    is_hidden: bool = False
    index: int = 0
    """The element's position among all of its parent's children, read or not."""
    properties: dict[str, Any] = field(default_factory=dict)
    """The replies to the calls that were made for this element, by a short name."""
    children: list["AtspiElement"] = field(default_factory=list)

    def has(self, state: int) -> bool:
        return bool(self.state & state)

    @property
    def box(self) -> Box | None:
        box = Box(*(self.properties.get("extents") or (0, 0, 0, 0)))
        # GTK 3 gives an off-screen element the lowest possible coordinates.
        return box if box.width > 0 and box.height > 0 and box.x > -(1 << 30) else None

    @property
    def row(self) -> int | None:
        columns = self.parent and self.parent.properties.get("columns")
        return self.index // columns if columns else None

    def descendants(self) -> Iterator["AtspiElement"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def ancestors(self) -> list["AtspiElement"]:
        return [self.parent, *self.parent.ancestors()] if self.parent else []


class NodeBuilder:
    """Converts one window's AT-SPI elements to nodes, and hides the toolkits' differences."""

    def __init__(self, toolkit: str, root: AtspiElement, windows: list[Window]) -> None:
        self._toolkit, self._root = toolkit, root
        self._scale, self._origin = 1.0, Point(0, 0)
        self._popups = [window for window in windows if window.kind == "popup"]
        titled = [window for window in windows if window.title == root.properties.get("name")]
        window = next(iter(titled or windows), None)
        if window and root.box and toolkit.startswith("gtk"):
            # On a high-density display, one of GTK's units is several pixels.
            self._scale = max(1, round(window.box.width / root.box.width)) if titled else 1
            if toolkit == "gtk4":
                # A window that draws its own frame has a border around its contents.
                border = max(0, window.box.width - root.box.width * self._scale) / 2
                border = border if border <= MAX_WINDOW_BORDER * self._scale else 0
                self._origin = Point(window.box.x + border, window.box.y + border)

    def nodes(self) -> Iterator[AccessibilityNode]:
        return self._subtree_nodes(self._root, 0, None, self._origin)

    def _subtree_nodes(
        self, element: AtspiElement, depth: int, clip: Box | None, origin: Point
    ) -> Iterator[AccessibilityNode]:
        role, box = self._portable_role(element), element.box
        states = self._portable_states(element, role)
        if element.parent and element.parent.static.role in MENU_OPENERS:
            clip = None
        if popover_origin := self._popover_origin(element):
            clip, origin = None, popover_origin
            states.add("popup")
        is_off_centre = box and clip and not contains(clip, centre(box))
        is_clipped = box and clip and is_off_centre and not _is_partly_visible(box, clip)
        if not element.is_hidden and (is_clipped or not (box or role in ("group", "tab"))):
            states.add("offscreen")
        name, value = self._name_and_value(element, role)
        node = AccessibilityNode(
            element.static.key, depth, role, name, value, frozenset(states), id=element.static.id
        )
        if box:
            x, y, width, height = (
                n * self._scale for n in (not is_clipped and clip and overlap(box, clip)) or box
            )
            node.box = Box(x + origin.x, y + origin.y, width, height)
        node.actions, node.row = _supported_actions(element, role, self._toolkit), element.row
        if role == "spinbutton" and element.properties.get("value") is not None:
            node.number = f"{element.properties['value']:.10g}"
        if role == "slider" and node.box and self._toolkit == "gtk4":
            node.handle = _gtk4_handle(element, node.box)
        node.shortcut = _parse_shortcut(element.static.key_binding)
        if (caret := element.properties.get("caret")) is not None:
            start, end = element.properties.get("selection") or (caret, caret)
            node.selection = (start, end)
        yield node
        # GTK 3's popovers and tab pages lie outside their parents.
        clips = role == "scrollarea" if self._toolkit.startswith("gtk") else role != "tab"
        if box and clips:
            clip = (overlap(box, clip) or clip) if clip else box
        is_qt_list = element.static.role in LISTS and self._toolkit.startswith("qt")
        row_clip = _qt_viewport(element, clip) if is_qt_list and clip else clip
        for child in element.children:
            if not self._is_drop_down_placeholder(child):
                is_header = child.static.role in ("columnheader", "rowheader")
                child_clip = clip if is_header else row_clip
                yield from self._subtree_nodes(child, depth + 1, child_clip, origin)

    def _popover_origin(self, element: AtspiElement) -> Point | None:
        """Returns the origin of the boxes in a GTK 4 popover, or None for any other element.

        GTK 4 reports a popover as if its window began at the corner of the widget that owns it.
        """
        box, owner = element.box, element.parent
        if not (self._popups and self._toolkit == "gtk4" and box and owner and owner.box):
            return None
        names = [child.properties.get("name") for child in element.children]
        is_list = owner.static.role == "combobox" and element.static.role == "group"
        if not (is_list or element.static.role == "menu" or "GtkPopoverContent" in names):
            return None
        scale = self._scale
        for popup in self._popups:
            gaps = popup.box.width / scale - box.width, popup.box.height / scale - box.height
            if max(map(abs, gaps)) <= POPOVER_MARGIN:
                return Point(popup.box.x - owner.box.x * scale, popup.box.y - owner.box.y * scale)
        return None

    def _is_drop_down_placeholder(self, element: AtspiElement) -> bool:
        """Detects the label "(None)", which a GTK 4 drop-down keeps behind its chosen item."""
        if self._toolkit != "gtk4" or element.static.role != "text" or element.box:
            return False
        roles = [each.static.role for each in element.ancestors()]
        return "combobox" in roles and "button" in roles

    def _portable_role(self, element: AtspiElement) -> str:
        role = element.static.role
        if not element.parent:
            return {"dialog": "dialog", "alert": "dialog", "menu": "menu"}.get(role, "window")
        # GTK 3 calls an item with a submenu a menu.
        if role == "menu" and element.static.action and self._toolkit != "gtk4":
            return "menuitem"
        outer_roles = [each.static.role for each in element.ancestors()[:2]]
        if role == "menuitem" and outer_roles == ["menu", "combobox"]:
            return "option"
        if role == "cell" and element.static.action == "toggle" and self._toolkit == "gtk3":
            return "checkbox"
        # GTK 4 wraps the button that opens a menu in another, which does nothing.
        is_wrapper = role == "button" and self._toolkit == "gtk4" and not element.static.action
        return "group" if is_wrapper or role in ("window", "dialog") else role

    def _portable_states(self, element: AtspiElement, role: str) -> set[str]:
        states = {name for name, bit in PLAIN_STATES.items() if element.has(bit)}
        is_editable = element.has(AtspiState.EDITABLE) and not element.has(AtspiState.READ_ONLY)
        is_editable |= element.static.role_number == TERMINAL
        is_qt = self._toolkit.startswith("qt")
        # Qt says of no spin box that it is editable.
        is_editable |= is_qt and role == "spinbutton" and not element.has(AtspiState.READ_ONLY)
        is_field = role in ("textbox", "spinbutton")
        is_open = element.has(AtspiState.EXPANDED)
        is_pressed = element.static.role_number == TOGGLE_BUTTON and element.has(AtspiState.PRESSED)
        is_checked = element.has(AtspiState.CHECKED) or is_pressed
        applies = {
            "disabled": not element.has(AtspiState.SENSITIVE | AtspiState.ENABLED),
            "pressed" if role == "button" else "checked": is_checked,
            "expanded" if is_open else "collapsed": element.has(AtspiState.EXPANDABLE),
            "editable" if is_editable else "readonly": is_field,
            "multiline": is_field and element.has(AtspiState.MULTI_LINE),
            "password": element.static.role_number == PASSWORD,
            "terminal": element.static.role_number == TERMINAL,
            "active": not element.parent and element.has(AtspiState.ACTIVE),
            "hidden": element.is_hidden,
            "tickable": (role == "menuitem" and self._toolkit != "gtk3")
            or (is_qt and role in CHOICES and role != "tab"),
            # A GTK 3 popover is drawn inside its window.
            "popup": bool(element.parent) and role == "group" and element.has(AtspiState.MODAL),
        }
        return states | {name for name, is_set in applies.items() if is_set}

    def _name_and_value(self, element: AtspiElement, role: str) -> tuple[str, str | None]:
        properties = element.properties
        name = self._clean_name(properties.get("name"))
        label = self._clean_name(properties.get("label"))
        if role == "combobox" and self._toolkit == "gtk4":
            return label or name, _gtk4_choice(element)
        if role == "combobox":  # AT-SPI gives the chosen option as its name.
            return label, name
        description = self._clean_name(properties.get("description"))
        name = label or name or element.static.placeholder or description
        if element.static.role_number == PASSWORD:
            return name, "•" * (properties.get("length") or 0)
        if "length" in properties:
            return name, properties.get("text") or ""
        is_indeterminate = role == "progressbar" and not properties.get("maximum")
        value = properties.get("value")
        return name, None if value is None or is_indeterminate else f"{value:.10g}"

    def _clean_name(self, name: str | None) -> str:
        name = (name or "").strip()
        if self._toolkit != "gtk4":
            return name
        # GTK 4 names an unnamed widget after its class, and repeats a labelled button's name.
        if CLASS_NAME.fullmatch(name):
            return ""
        half = name[: len(name) // 2]
        return half if name == f"{half} {half}" else name


def _gtk4_choice(combobox: AtspiElement) -> str:
    """Returns what a GTK 4 drop-down shows in its entry, or else on its button."""
    for each in combobox.descendants():
        if each.static.role == "textbox" and each.box and each.parent and each.parent.box:
            if len(each.ancestors()) <= len(combobox.ancestors()) + 2:
                return str(each.properties.get("text") or "")
        elif each.static.role == "button":
            texts = (text for text in each.descendants() if text.static.role == "text" and text.box)
            return " ".join(text.properties.get("name") or "" for text in texts)
    return ""


def _gtk4_handle(slider: AtspiElement, box: Box) -> Point | None:
    """Returns the place of a horizontal slider's handle. A vertical one is often inverted."""
    value, low, high = map(slider.properties.get, ("value", "minimum", "maximum"))
    if value is None or low is None or high is None or high <= low or box.height > box.width:
        return None
    return Point(box.x + (box.width - 1) * (value - low) / (high - low), centre(box).y)


def _qt_viewport(table: AtspiElement, clip: Box) -> Box:
    """Returns the part of a Qt list in which neither a header nor a scroll bar hides a cell."""
    left, top, right, bottom = clip.x, clip.y, clip.x + clip.width, clip.y + clip.height
    if not (outer := table.box):
        return clip
    # The bars are not in the tree, but a cell that is left out or sticks out implies one.
    if len(table.children) < _child_count(table):
        right = min(right, outer.x + outer.width - SCROLL_BAR_THICKNESS)
    is_drop_down = table.parent and table.parent.static.role == "combobox"
    for child in table.children:
        if not (box := child.box):
            continue
        if child.static.role == "columnheader":
            top = max(top, box.y + box.height)
        elif child.static.role == "rowheader":
            left = max(left, box.x + box.width)
        sticks_out = box.x < outer.x or box.x + box.width > outer.x + outer.width
        if sticks_out and not is_drop_down:  # A drop-down shortens its options instead.
            bottom = min(bottom, outer.y + outer.height - SCROLL_BAR_THICKNESS)
    return Box(left, top, max(0, right - left), max(0, bottom - top))


def _is_partly_visible(box: Box, clip: Box) -> bool:
    """Tells whether enough of the box is inside the clip to be seen, wherever its centre is."""
    part = overlap(box, clip)
    return bool(part and part.width >= min(box.width, 20) and part.height >= min(box.height, 20))


def _is_press_like_click(element: AtspiElement, role: str, toolkit: str) -> bool:
    """Tells whether the element's first action does all that a click on it does."""
    static = element.static
    # The role decides, as Qt lists no action while a control is disabled, and that is read once.
    is_pressable = static.role in MENU_ITEMS or role in PRESSABLE | MENU_ITEMS
    is_pressable |= role == "tab" and bool(static.action)
    if not is_pressable or role == "menu" or "Action" not in static.interfaces:
        return False
    if static.role == "cell":  # A check box in a row, on which a click also moves the cursor.
        return False
    if toolkit == "gtk4":
        return static.action in GTK4_PRESSES and not element.is_hidden
    if not toolkit.startswith("qt"):
        return True
    if role in MENU_ITEMS:
        # `QAction::trigger` leaves a context menu open, and `QMenu::exec` never returns the item.
        is_in_bar = any(each.static.role == "menubar" for each in element.ancestors())
        return is_in_bar or element.is_hidden
    # `QAbstractButton::toggle` does not emit `clicked`, and a split button would show its menu.
    is_other_action = role == "button" and static.action in ("toggle", "showmenu")
    return not is_other_action and role not in ("checkbox", "radio")


def _supported_actions(
    element: AtspiElement, role: str, toolkit: str
) -> frozenset[AccessibilityAction]:
    static, parent = element.static, element.parent
    # Selecting a row moves no cursor and activates nothing, and a GTK 4 drop-down ignores it.
    is_selectable = role == "tab" or (role == "option" and element.is_hidden)
    offered: dict[AccessibilityAction, object] = {
        "press": _is_press_like_click(element, role, toolkit),
        "select": is_selectable and parent and "Selection" in parent.static.interfaces,
        # GTK 4 does not implement `GrabFocus`.
        "focus": element.has(AtspiState.FOCUSABLE) and toolkit != "gtk4",
        "set": {"Value", "EditableText"} & static.interfaces,
        "reveal": True,
        "seek": not element.is_hidden and len(element.children) < _child_count(element),
    }
    return frozenset(action for action, is_offered in offered.items() if is_offered)


def _child_count(element: AtspiElement) -> int:
    return element.properties.get("count") or 0


def _parse_shortcut(binding: str) -> str:
    """Parses a key binding, which is `mnemonic;path;<Primary>s` in GTK and `Ctrl+S` in Qt."""
    parts = binding.split(";")
    keys = parts[2] if len(parts) > 2 and parts[2] else parts[0]
    if not keys:
        return ""
    keys = re.sub(r"<(\w+)>", r"\1+", keys).replace("Primary", "Control")
    with suppress(BadInput):
        return format_shortcut(Chord.parse(keys))
    return ""
