"""An app's menu bar and context menus, which xa11y does not count among its children."""

from collections.abc import Iterator
from typing import Any

from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import STATUS_MENU, AccessibilityNode, format_shortcut
from skfiy.surfaces.native.macos import ax

ROLES = {
    "AXMenuBar": "menubar",
    "AXMenuBarItem": "menuitem",
    "AXMenu": "menu",
    "AXMenuItem": "menuitem",
}
ATTRIBUTES = (
    *("AXRole", "AXTitle", "AXEnabled", "AXChildren", "AXPosition", "AXSize"),
    *("AXMenuItemMarkChar", "AXMenuItemCmdChar", "AXMenuItemCmdModifiers"),
)
MODIFIER_BITS = {"Shift": 1, "Alt": 2, "Control": 4}
NO_COMMAND = 8
KNOWN_BITS = 15


def menus_of(pid: int, closed_too: bool) -> Iterator[tuple[AccessibilityNode, Any]]:
    """Each node, still without a key, and its element."""
    app = ax.app(pid)
    if (bar := ax.get(app, "AXMenuBar")) is not None:
        yield from _walk(bar, 0, False, closed_too)
    for child in ax.get(app, "AXChildren") or ():
        if ax.get(child, "AXRole") == "AXMenu":
            yield from _walk(child, 0, False, closed_too)
    extras = ax.get(app, "AXExtrasMenuBar") if closed_too else None
    for status_item in (ax.get(extras, "AXChildren") if extras is not None else None) or ():
        for menu in ax.get(status_item, "AXChildren") or ():
            for node, element in _walk(menu, 0, False, closed_too):
                node.id = STATUS_MENU
                yield node, element


def _walk(
    element: Any, depth: int, hidden: bool, closed_too: bool
) -> Iterator[tuple[AccessibilityNode, Any]]:
    found = ax.get_all(element, ATTRIBUTES)
    role, name = ROLES.get(found.get("AXRole", "")), str(found.get("AXTitle", ""))
    box = ax.box_in(found)
    # A closed menu has no size.
    hidden = hidden or (role == "menu" and not box)
    if not role or (role == "menuitem" and not name) or (hidden and not closed_too):
        return
    mark = found.get("AXMenuItemMarkChar")
    held = {
        "hidden": hidden,
        "disabled": role == "menuitem" and not found.get("AXEnabled", True),
        "checked": bool(mark) and mark != "-",
        "mixed": mark == "-",
    }
    node = AccessibilityNode(
        key="",
        depth=depth,
        role=role,
        name=name,
        states=frozenset(state for state, holds in held.items() if holds),
        # The bar on screen may be another app's, so a click at this box could go astray.
        box=None if hidden or found["AXRole"].startswith("AXMenuBar") else box,
        verbs=frozenset(["press"] if role == "menuitem" else []),
        shortcut=_shortcut(found),
    )
    yield node, element
    children = list(found.get("AXChildren", ()))
    # The bar's first menu is the system's own, with Shut Down and System Settings.
    for child in children[1:] if role == "menubar" else children:
        yield from _walk(child, depth + 1, hidden, closed_too)


def _shortcut(found: dict[str, Any]) -> str:
    key, bits = str(found.get("AXMenuItemCmdChar", "")), int(found.get("AXMenuItemCmdModifiers", 0))
    if len(key) != 1 or not key.isprintable() or bits & ~KNOWN_BITS:
        return ""
    held = [] if bits & NO_COMMAND else ["Meta"]
    held += [name for name, bit in MODIFIER_BITS.items() if bits & bit]
    return format_shortcut(Chord(key.upper() if "Shift" in held else key.lower(), tuple(held)))
