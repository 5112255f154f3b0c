"""Direct calls to the macOS accessibility API, for what xa11y does not provide."""

from collections.abc import Iterator
from typing import Any

import ApplicationServices

from skfiy.model.elements import Box
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import (
    STATUS_MENU,
    AccessibilityNode,
    AppNotResponding,
    Window,
    centre,
    format_shortcut,
)

# The window server and an app round a frame differently.
FRAME_TOLERANCE = 2
TEXT_ROLES = ("AXTextField", "AXTextArea", "AXComboBox")
SWITCH_ROLES = ("AXCheckBox", "AXButton", "AXSwitch")
MAX_CORRECTED_NODES = 100
"""Each costs up to four messages, and a table can have thousands of fields."""
MENU_ROLES = {
    "AXMenuBar": "menubar",
    "AXMenuBarItem": "menuitem",
    "AXMenu": "menu",
    "AXMenuItem": "menuitem",
}
MENU_ATTRIBUTES = (
    *("AXRole", "AXTitle", "AXEnabled", "AXChildren", "AXPosition", "AXSize"),
    *("AXMenuItemMarkChar", "AXMenuItemCmdChar", "AXMenuItemCmdModifiers"),
)
MODIFIER_BITS = {"Shift": 1, "Alt": 2, "Control": 4}
NO_COMMAND_BIT = 8
KNOWN_BITS = 15


def set_message_timeout(seconds: float) -> None:
    """Sets the timeout of accessibility messages for the whole process, including xa11y."""
    system_wide = ApplicationServices.AXUIElementCreateSystemWide()
    ApplicationServices.AXUIElementSetMessagingTimeout(system_wide, seconds)


def app_element(pid: int) -> Any:
    return ApplicationServices.AXUIElementCreateApplication(pid)


def get(element: Any, name: str) -> Any:
    """Returns an attribute's value, or None if there is no such element or attribute."""
    if element is None:
        return None
    error, value = ApplicationServices.AXUIElementCopyAttributeValue(element, name, None)
    _raise_if_timed_out(error)
    return None if error else value


def get_all(element: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """Reads several attributes in one message, and omits any that the element lacks."""
    copy_values = ApplicationServices.AXUIElementCopyMultipleAttributeValues
    error, values = copy_values(element, list(names), 0, None)
    _raise_if_timed_out(error)
    pairs = () if error else zip(names, values, strict=True)
    return {name: value for name, value in pairs if not _is_missing_value(value)}


def set_attribute(element: Any, name: str, value: object) -> bool:
    """Sets an attribute, and returns whether the element accepted the value."""
    error = ApplicationServices.AXUIElementSetAttributeValue(element, name, value)
    _raise_if_timed_out(error)
    return not error


def is_settable(element: Any, name: str) -> bool:
    error, settable = ApplicationServices.AXUIElementIsAttributeSettable(element, name, None)
    _raise_if_timed_out(error)
    return not error and bool(settable)


def perform_action(element: Any, action: str) -> None:
    _raise_if_timed_out(ApplicationServices.AXUIElementPerformAction(element, action))


def pid_of(element: Any) -> int:
    error, pid = ApplicationServices.AXUIElementGetPid(element, None)
    return 0 if error else int(pid)


def box_of(element: Any) -> Box | None:
    return box_in(get_all(element, ("AXPosition", "AXSize"))) if element is not None else None


def box_in(attributes: dict[str, Any]) -> Box | None:
    position = _unpack_value(attributes.get("AXPosition"), ApplicationServices.kAXValueTypeCGPoint)
    size = _unpack_value(attributes.get("AXSize"), ApplicationServices.kAXValueTypeCGSize)
    return Box(*map(int, (*position, *size))) if position and size and any(size) else None


def selection_of(element: Any) -> tuple[int, int] | None:
    """Returns the start and length of the selected text, in UTF-16 units."""
    found = _unpack_value(
        get(element, "AXSelectedTextRange"), ApplicationServices.kAXValueTypeCFRange
    )
    return (found[0], found[1]) if found else None


def set_selection(element: Any, start: int, length: int) -> None:
    span = ApplicationServices.AXValueCreate(
        ApplicationServices.kAXValueTypeCFRange, (start, length)
    )
    set_attribute(element, "AXSelectedTextRange", span)


def is_same_frame(box: Box | None, other: Box) -> bool:
    return box is not None and all(
        abs(a - b) <= FRAME_TOLERANCE for a, b in zip(box, other, strict=True)
    )


def sheets_of(window: Any) -> list[Any]:
    """Lists a window's sheets, including nested ones such as a prompt to replace a file."""
    sheets = [c for c in get(window, "AXChildren") or () if get(c, "AXRole") == "AXSheet"]
    return [each for sheet in sheets for each in (sheet, *sheets_of(sheet))]


def window_element(window: Window) -> Any:
    """Finds a window's element by its frame and title, as an app does not know the window's id."""
    windows = list(get(app_element(window.pid), "AXWindows") or ())
    sheets = [sheet for parent in windows for sheet in sheets_of(parent)]
    found = [element for element in windows + sheets if is_same_frame(box_of(element), window.box)]
    if len(found) > 1:
        found = [element for element in found if get(element, "AXTitle") == window.title]
    return found[0] if len(found) == 1 else None


def _unpack_value(value: Any, kind: int) -> tuple[Any, ...] | None:
    if not isinstance(value, ApplicationServices.AXValueRef):
        return None
    unpacked, content = ApplicationServices.AXValueGetValue(value, kind, None)
    return tuple(content) if unpacked else None


def _is_missing_value(value: Any) -> bool:
    return value is None or (
        isinstance(value, ApplicationServices.AXValueRef)
        and ApplicationServices.AXValueGetType(value) == ApplicationServices.kAXValueTypeAXError
    )


def _raise_if_timed_out(error: int) -> None:
    if error == ApplicationServices.kAXErrorCannotComplete:
        raise AppNotResponding("the app does not answer")


def add_focus_and_defaults(pid: int, nodes: list[AccessibilityNode]) -> None:
    """Marks the default buttons, the focused field and its selection, which xa11y does not report.

    The API's elements are matched to the nodes by their frames, which is all that they share.
    """
    app = app_element(pid)
    for window in get(app, "AXWindows") or ():
        for window_or_sheet in (window, *sheets_of(window)):
            if button := _find_node(get(window_or_sheet, "AXDefaultButton"), nodes, "button"):
                button.states |= {"default"}
    focused = get(app, "AXFocusedUIElement")
    if not (field := _find_node(focused, nodes, "textbox", "searchbox", "combobox")):
        return
    # An app in the background marks no element as focused, but its keys would go to this one.
    for node in nodes:
        node.states = node.states | {"focused"} if node is field else node.states - {"focused"}
    if "editable" in field.states and not is_settable(focused, "AXValue"):
        field.actions -= {"set"}
    if field.value is not None and (selection := selection_of(focused)):
        start, length = selection
        field.selection = (
            _character_index(field.value, start),
            _character_index(field.value, start + length),
        )


def correct_switches_and_fields(pid: int, nodes: list[AccessibilityNode]) -> None:
    """Reads what xa11y gets wrong. It drops a boolean value, and calls every field editable."""
    app = app_element(pid)
    shown = (n for n in nodes if n.box and "offscreen" not in n.states)
    doubtful = [n for n in shown if n.role == "switch" or "editable" in n.states]
    for node in doubtful[:MAX_CORRECTED_NODES]:
        if (element := _element_of(app, node)) is None:
            continue
        if node.role == "switch":
            if get(element, "AXValue") == 1:
                node.states |= {"checked"}
        elif not is_settable(element, "AXValue"):
            node.actions -= {"set"}
            # A terminal's value cannot be set either, yet it takes the focus and keys.
            if not is_settable(element, "AXFocused"):
                node.states = node.states - {"editable"} | {"readonly"}


def _element_of(app: Any, node: AccessibilityNode) -> Any:
    """Finds a node's element by a hit test in its app, which other apps' windows do not affect."""
    assert node.box
    x, y = centre(node.box)
    error, element = ApplicationServices.AXUIElementCopyElementAtPosition(app, x, y, None)
    _raise_if_timed_out(error)
    found = {} if error else get_all(element, ("AXRole", "AXPosition", "AXSize"))
    roles = SWITCH_ROLES if node.role == "switch" else TEXT_ROLES
    is_same = found.get("AXRole") in roles and is_same_frame(box_in(found), node.box)
    return element if is_same else None


def accepts_posted_keys(window: Window) -> bool:
    """Tells whether posted keys would reach a text field in this window and this process."""
    app = app_element(window.pid)
    key_window, focused = get(app, "AXFocusedWindow"), get(app, "AXFocusedUIElement")
    return (
        window.kind == "window"
        and is_same_frame(box_of(key_window), window.box)
        and not sheets_of(key_window)
        and get(focused, "AXRole") in TEXT_ROLES
        and pid_of(focused) == window.pid
        and is_settable(focused, "AXSelectedTextRange")
    )


def select_focused_text(pid: int, select_all: bool) -> None:
    """Selects the focused field's text, or else puts the caret after it."""
    field = get(app_element(pid), "AXFocusedUIElement")
    length = int(get(field, "AXNumberOfCharacters") or 0)
    set_selection(field, *((0, length) if select_all else (length, 0)))


def _find_node(
    element: Any, nodes: list[AccessibilityNode], *roles: str
) -> AccessibilityNode | None:
    box = box_of(element)
    return next((n for n in nodes if box and n.role in roles and is_same_frame(n.box, box)), None)


def _character_index(text: str, units: int) -> int:
    """Converts an offset in UTF-16 units to an index in a Python string."""
    return len(text.encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore"))


def menu_nodes(pid: int, includes_closed: bool) -> Iterator[tuple[AccessibilityNode, Any]]:
    """Yields the nodes, without keys, and the elements of the menus that xa11y does not list."""
    app = app_element(pid)
    if (bar := get(app, "AXMenuBar")) is not None:
        yield from _walk_menu(bar, 0, False, includes_closed)
    for child in get(app, "AXChildren") or ():
        if get(child, "AXRole") == "AXMenu":
            yield from _walk_menu(child, 0, False, includes_closed)
    extras = get(app, "AXExtrasMenuBar") if includes_closed else None
    for status_item in (get(extras, "AXChildren") if extras is not None else None) or ():
        for menu in get(status_item, "AXChildren") or ():
            for node, element in _walk_menu(menu, 0, False, includes_closed):
                node.id = STATUS_MENU
                yield node, element


def _walk_menu(
    element: Any, depth: int, hidden: bool, includes_closed: bool
) -> Iterator[tuple[AccessibilityNode, Any]]:
    found = get_all(element, MENU_ATTRIBUTES)
    role, name = MENU_ROLES.get(found.get("AXRole", "")), str(found.get("AXTitle", ""))
    box = box_in(found)
    # A closed menu has no size.
    hidden = hidden or (role == "menu" and not box)
    if not role or (role == "menuitem" and not name) or (hidden and not includes_closed):
        return
    mark = found.get("AXMenuItemMarkChar")
    applies = {
        "hidden": hidden,
        "disabled": role == "menuitem" and not found.get("AXEnabled", True),
        "checked": bool(mark) and mark != "-",
        "mixed": mark == "-",
        "tickable": role == "menuitem",
    }
    node = AccessibilityNode(
        key="",
        depth=depth,
        role=role,
        name=name,
        states=frozenset(state for state, is_set in applies.items() if is_set),
        # The bar on screen may be another app's, so a click at this box could hit that app.
        box=None if hidden or found["AXRole"].startswith("AXMenuBar") else box,
        actions=frozenset(["press"] if role == "menuitem" else []),
        shortcut=_menu_shortcut(found),
    )
    yield node, element
    children = list(found.get("AXChildren", ()))
    # The bar's first menu is the system's own, with Shut Down and System Settings.
    for child in children[1:] if role == "menubar" else children:
        yield from _walk_menu(child, depth + 1, hidden, includes_closed)


def _menu_shortcut(found: dict[str, Any]) -> str:
    key, bits = str(found.get("AXMenuItemCmdChar", "")), int(found.get("AXMenuItemCmdModifiers", 0))
    if len(key) != 1 or not key.isprintable() or bits & ~KNOWN_BITS:
        return ""
    modifiers = [] if bits & NO_COMMAND_BIT else ["Meta"]
    modifiers += [name for name, bit in MODIFIER_BITS.items() if bits & bit]
    key = key.upper() if "Shift" in modifiers else key.lower()
    return format_shortcut(Chord(key, tuple(modifiers)))
