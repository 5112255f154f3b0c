"""Reads and operates an app's accessibility tree through the xa11y library."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple, TypeVar

import xa11y
from xa11y import Element

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AccessibilityNode,
    AccessibilityTree,
    AppNotResponding,
    UnsupportedOperation,
    overlap,
)

T = TypeVar("T")
CALL_SECONDS = 8.0
ROLES = {
    "alert": "alert",
    "button": "button",
    "check_box": "checkbox",
    "combo_box": "combobox",
    "dialog": "dialog",
    "heading": "heading",
    "image": "img",
    "link": "link",
    "list": "list",
    "list_item": "listitem",
    "menu": "menu",
    "menu_bar": "menubar",
    "menu_item": "menuitem",
    "navigation": "navigation",
    "progress_bar": "progressbar",
    "radio_button": "radio",
    "scroll_bar": "scrollbar",
    "separator": "separator",
    "slider": "slider",
    "spin_button": "spinbutton",
    "static_text": "text",
    "status": "status",
    "switch": "switch",
    "tab": "tab",
    "tab_group": "tablist",
    "table": "table",
    "table_cell": "cell",
    "table_row": "row",
    "text_area": "textbox",
    "text_field": "textbox",
    "toolbar": "toolbar",
    "tooltip": "tooltip",
    "tree_item": "treeitem",
    "web_area": "document",
    "window": "window",
}
# These roles and subroles of the platform are more specific than xa11y's.
SPECIFIC_ROLES = {
    "AXScrollArea": "scrollarea",
    "AXSearchField": "searchbox",
    "AXDisclosureTriangle": "button",
    "AXMenuButton": "button",
    "AXOutline": "tree",
    "AXSystemDialog": "dialog",
    "AXSortButton": "columnheader",
}
PASSWORD_ROLES = {"AXSecureTextField", "password text"}
SELECTABLE = {"row", "listitem", "treeitem"}
RANGES = {"slider", "spinbutton", "progressbar", "scrollbar"}
# For these roles, macOS reports a state as a value of 0 or 1.
VALUE_IS_STATE = {"switch": "checked", "tab": "selected"}
MESSAGE_SECONDS = 2.0
"""macOS gives up on a message after this long, and xa11y then reports that nothing is there."""
PRESS_SECONDS = 0.2
POLL_SECONDS = 0.005
MAX_KEYS = 20_000
MAX_DEPTH = 100
LEAVES = {"text", "img", "checkbox", "radio", "switch", "slider", "separator", "scrollbar"}
MENUS = ("menu", "menuitem")
CANNOT_COMPLETE, INVALID_ELEMENT = "-25204", "-25202"
Performer = Callable[[AccessibilityAction, str], None]


class _PendingElement(NamedTuple):
    """An element that the tree walk has yet to visit."""

    element: Element
    depth: int = 0
    hidden: bool = False
    viewport: Box | None = None
    """The box of the nearest scroll area around the element."""


class Xa11yClient:
    """Reads apps' trees, receives their events, and performs actions on their elements."""

    def __init__(self) -> None:
        self._performers: dict[str, tuple[frozenset[AccessibilityAction], Performer]] = {}
        self._keys = map(str, count(1))
        self._subscriptions: dict[int, xa11y.Subscription] = {}
        self._changed_pids: set[int] = set()

    def register(self, node: AccessibilityNode, perform: Performer) -> AccessibilityNode:
        """Stores the function that performs a node's actions, under a key that is never reused."""
        node.key = node.key or next(self._keys)
        if node.actions:
            self._performers.pop(node.key, None)
            self._performers[node.key] = (node.actions, perform)
            if len(self._performers) > MAX_KEYS:
                del self._performers[next(iter(self._performers))]
        return node

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        if not (app := await self._attach_to_app(pid)):
            return AccessibilityTree([])
        self._drain_events(pid)
        self._changed_pids.discard(pid)
        tree = AccessibilityTree([])
        windows = await _read_children(app.as_element(), tree)
        pending = [_PendingElement(window) for window in reversed(windows) if not window.minimized]
        while pending:
            entry = pending.pop()
            node = to_node(entry.element, "", entry.depth)
            hidden = entry.hidden or not entry.element.visible or _is_closed_menu(node)
            if entry.depth and node.role == "dialog":
                pending.insert(0, _PendingElement(entry.element))  # A sheet comes after its window.
            elif _belongs_in_tree(entry.element, node, hidden, menus):
                if len(tree.nodes) >= limit or entry.depth > MAX_DEPTH:
                    tree.left_out += 1
                    continue
                if not entry.depth:
                    # Only this key can identify a window that is off screen.
                    window_names = [each.name for each in tree.nodes if not each.depth]
                    same_name_count = window_names.count(node.name)
                    node.key, node.actions = f"{pid} {same_name_count} {node.name}", frozenset()
                _mark_hidden_or_offscreen(node, hidden, entry.viewport)
                perform = partial(_perform_action, entry.element, node.role)
                tree.nodes.append(self.register(node, perform))
                is_leaf = node.role in LEAVES or (node.role == "document" and not pages)
                children = [] if is_leaf else await _read_children(entry.element, tree)
                viewport = node.box if node.role == "scrollarea" else entry.viewport
                for child in reversed(children):
                    pending.append(_PendingElement(child, entry.depth + 1, hidden, viewport))
        return tree

    async def wait_for_change(self, pid: int, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self._drain_events(pid):
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(POLL_SECONDS)
        return True

    async def perform(self, key: str, action: AccessibilityAction, value: str) -> None:
        actions, perform = self._performers.get(key, (frozenset(), None))
        if not perform or action not in actions:
            raise UnsupportedOperation(f"this element does not support {action}")
        if action in ("focus", "set"):
            try:
                await call_in_thread(partial(perform, action, value))
            except xa11y.XA11yError as error:
                if CANNOT_COMPLETE in str(error):
                    raise AppNotResponding("the app does not answer") from error
                raise UnsupportedOperation(str(error)) from error
            return
        # An action returns only when the menu or dialog that it opens has closed, and some apps
        # report an error for an action that worked. So only its effect shows whether it did.
        with suppress(AppNotResponding, xa11y.XA11yError):
            await call_in_thread(partial(perform, action, value), PRESS_SECONDS)

    def release(self) -> None:
        while self._subscriptions:
            self._subscriptions.popitem()[1].close()

    async def _attach_to_app(self, pid: int) -> xa11y.App | None:
        started = time.monotonic()
        try:
            app = await call_in_thread(partial(xa11y.App.by_pid, pid, timeout=0))
        except xa11y.SelectorNotMatchedError as error:
            if CANNOT_COMPLETE in str(error) and time.monotonic() - started >= MESSAGE_SECONDS:
                raise AppNotResponding("the app does not answer") from error
            return None
        if pid not in self._subscriptions:
            with suppress(xa11y.XA11yError):  # Without events, polling still finds changes.
                self._subscriptions[pid] = await call_in_thread(app.subscribe)
        return app

    def _drain_events(self, pid: int) -> bool:
        """Reads the app's queued events. Returns whether it has sent any since its last tree."""
        while (events := self._subscriptions.get(pid)) and events.try_recv():
            self._changed_pids.add(pid)
        return pid in self._changed_pids


async def call_in_thread(call: Callable[[], T], seconds: float | None = None) -> T:
    """Runs a blocking call. At the timeout, abandons it and raises `AppNotResponding`."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    # The process would wait at its exit for a pool's thread, but not for a daemon thread.
    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(result), seconds or CALL_SECONDS)
    except TimeoutError:
        raise AppNotResponding("the app does not answer") from None


def to_node(element: Element, key: str, depth: int) -> AccessibilityNode:
    roles = platform_roles(element)
    specific = (SPECIFIC_ROLES[kind] for kind in roles if kind in SPECIFIC_ROLES)
    role = next(specific, ROLES.get(element.role, "group"))
    states = _states_of(element, role, roles)
    bounds = element.bounds
    return AccessibilityNode(
        key=key,
        depth=depth,
        role=role,
        name=_name_of(element, role),
        value=_value_of(element, role, states),
        states=frozenset(states),
        box=Box(bounds.x, bounds.y, bounds.width, bounds.height) if bounds else None,
        actions=frozenset(_supported_actions(element, role, states)),
        id=_identifier_of(element),
    )


def platform_roles(element: Element) -> list[str]:
    """Returns the platform's own names for the element's role, the most specific first."""
    raw = element.raw
    return [str(raw[key]) for key in ("ax_subrole", "ax_role", "atspi_role") if key in raw]


def _name_of(element: Element, role: str) -> str:
    if role == "text":
        return element.value or element.name or ""
    # xa11y ignores the description if the title is empty, and an icon may have only a help text.
    return element.name or str(element.raw.get("AXDescription") or element.description or "")


def _identifier_of(element: Element) -> str:
    # AppKit numbers the views that their developer did not name.
    identifier = str(element.raw.get("ax_identifier", ""))
    return "" if identifier.startswith("_NS:") else identifier


def _value_of(element: Element, role: str, states: set[str]) -> str | None:
    if role in RANGES and element.numeric_value is not None:
        return f"{element.numeric_value:.15g}"
    if "editable" not in states:
        return element.value if role in ("combobox", "cell") else None
    # xa11y's `value` drops text direction marks, and so would differ from what was typed.
    exact = element.raw.get("AXValue", element.raw.get("atspi_value"))
    text = exact if isinstance(exact, str) else element.value or ""
    return "•" * len(text) if "password" in states else text


def _states_of(element: Element, role: str, roles: list[str]) -> set[str]:
    applies = {
        "disabled": not element.enabled,
        "checked": element.checked == "on",
        "mixed": element.checked == "mixed",
        "selected": element.selected,
        "expanded": element.expanded is True,
        "collapsed": element.expanded is False,
        "focused": element.focused,
        "busy": element.busy or "AXBusyIndicator" in roles,
        "modal": element.modal or "AXSheet" in roles,
        "active": element.active and role in ("window", "dialog"),
        "editable": element.editable or "AXComboBox" in roles,
        "multiline": element.role == "text_area",
        "password": not PASSWORD_ROLES.isdisjoint(roles),
    }
    if role in VALUE_IS_STATE and element.raw.get("AXValue") == 1:
        applies[VALUE_IS_STATE[role]] = True
    return {state for state, is_set in applies.items() if is_set}


def _supported_actions(element: Element, role: str, states: set[str]) -> set[AccessibilityAction]:
    actions = element.actions
    offered: dict[AccessibilityAction, bool] = {
        # xa11y also lists a field's AXConfirm as `press`, which would submit it.
        "press": "press" in actions and "editable" not in states,
        "focus": "focus" in actions and ("editable" in states or role in ("slider", "spinbutton")),
        "select": role in SELECTABLE or (role in ("tab", "menuitem") and "press" in actions),
        "set": "editable" in states or role == "slider",
        "reveal": "scroll_to_visible" in actions,
    }
    return {action for action, is_offered in offered.items() if is_offered}


def _is_closed_menu(node: AccessibilityNode) -> bool:
    """Detects a closed menu, which has no size on macOS and is far off screen on Linux."""
    return node.role in MENUS and (not node.box or node.box.x < -(2**30))


def _belongs_in_tree(element: Element, node: AccessibilityNode, hidden: bool, menus: bool) -> bool:
    if "AXColumn" in platform_roles(element):  # It repeats the cells of the rows.
        return False
    return not hidden or (menus and node.role in MENUS)


def _mark_hidden_or_offscreen(node: AccessibilityNode, hidden: bool, viewport: Box | None) -> None:
    if hidden:
        node.states, node.box = node.states | {"hidden"}, None
    elif viewport and node.box and not overlap(viewport, node.box):
        node.states |= {"offscreen"}


async def _read_children(
    element: Element, tree: AccessibilityTree, may_retry: bool = True
) -> list[Element]:
    """Reads an element's children. If they cannot be read, marks the tree as incomplete."""
    started = time.monotonic()
    try:
        children = await call_in_thread(element.children)
    except xa11y.AccessibilityNotEnabledError:
        return []
    except (xa11y.PlatformError, xa11y.SelectorNotMatchedError) as error:
        if CANNOT_COMPLETE in str(error):
            raise AppNotResponding("the app does not answer") from error
        if INVALID_ELEMENT in str(error) or isinstance(error, xa11y.SelectorNotMatchedError):
            return []  # The element has just been removed.
        # xa11y fails the whole list if one child gives an odd error, often one that is changing.
        if may_retry:
            return await _read_children(element, tree, may_retry=False)
        tree.left_out += 1
        return []
    # An empty result after a timeout would be mistaken for a change in the app.
    if not children and time.monotonic() - started >= MESSAGE_SECONDS:
        raise AppNotResponding("the app does not answer")
    return children


def _perform_action(element: Element, role: str, action: AccessibilityAction, value: str) -> None:
    match action:
        case "set" if role == "slider":
            element.set_numeric_value(_parse_slider_value(value))
        case "set":
            element.set_value(value)
        case "focus":
            element.focus()
        case "select" if role not in ("tab", "menuitem"):
            element.select()
        case "reveal":
            # xa11y's own scroll_into_view does nothing on macOS.
            element.perform_action("scroll_to_visible")
        case "press" | "select":
            element.press()


def _parse_slider_value(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UnsupportedOperation("a slider takes a number") from None
