"""What xa11y does not tell of an app: the caret, the default button, and where keys go."""

from typing import Any

from skfiy.surfaces.native.backend import AccessibilityNode, Window
from skfiy.surfaces.native.macos import ax

FIELDS = ("AXTextField", "AXTextArea", "AXComboBox")


def add(pid: int, nodes: list[AccessibilityNode]) -> None:
    """Its elements and xa11y's have nothing in common but their frames."""
    app = ax.app(pid)
    for window in ax.get(app, "AXWindows") or ():
        for holder in (window, *ax.sheets_of(window)):
            if button := _node_at(ax.get(holder, "AXDefaultButton"), nodes, "button"):
                button.states |= {"default"}
    focused = ax.get(app, "AXFocusedUIElement")
    if not (field := _node_at(focused, nodes, "textbox", "searchbox", "combobox")):
        return
    # An app in the background marks no element as focused, but its keys would go to this one.
    for node in nodes:
        node.states = node.states | {"focused"} if node is field else node.states - {"focused"}
    if "editable" in field.states and not ax.can_put(focused, "AXValue"):
        field.verbs -= {"set"}
    if field.value is not None and (selection := ax.selection_of(focused)):
        start, length = selection
        field.selection = _characters(field.value, start), _characters(field.value, start + length)


def takes_keys(window: Window) -> bool:
    """Posted keys go to the focused window, but not on to a file panel in another process."""
    app = ax.app(window.pid)
    key_window, focused = ax.get(app, "AXFocusedWindow"), ax.get(app, "AXFocusedUIElement")
    return (
        window.kind == "window"
        and ax.is_at(ax.box_of(key_window), window.box)
        and not ax.sheets_of(key_window)
        and ax.get(focused, "AXRole") in FIELDS
        and ax.pid_of(focused) == window.pid
        and ax.can_put(focused, "AXSelectedTextRange")
    )


def select(pid: int, everything: bool) -> None:
    """Selects the focused field's text, or else puts the caret after it."""
    field = ax.get(ax.app(pid), "AXFocusedUIElement")
    length = int(ax.get(field, "AXNumberOfCharacters") or 0)
    ax.select(field, *((0, length) if everything else (length, 0)))


def _node_at(element: Any, nodes: list[AccessibilityNode], *roles: str) -> AccessibilityNode | None:
    box = ax.box_of(element)
    return next((n for n in nodes if box and n.role in roles and ax.is_at(n.box, box)), None)


def _characters(text: str, units: int) -> int:
    return len(text.encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore"))
