"""An app's windows as a tree, its events and its actions, through xa11y."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple

import xa11y
from xa11y import Element

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AccessibilityNode,
    AccessibilityTree,
    AppNotResponding,
    UnsupportedOperation,
)
from skfiy.surfaces.native.geometry import overlap
from skfiy.surfaces.native.macos.calls import answered
from skfiy.surfaces.native.macos.nodes import kinds_of, node_of

MESSAGE_SECONDS = 2.0
"""macOS gives up on a message after this long, and xa11y then reports that nothing is there."""
PRESS_SECONDS = 0.2
POLL_SECONDS = 0.005
KEPT_KEYS = 20_000
MAX_DEPTH = 100
LEAVES = {"text", "img", "checkbox", "radio", "switch", "slider", "separator", "scrollbar"}
MENUS = ("menu", "menuitem")
CANNOT_COMPLETE = "-25204"

Perform = Callable[[AccessibilityAction, str], None]


class _Place(NamedTuple):
    element: Element
    depth: int = 0
    hidden: bool = False
    view: Box | None = None
    """The nearest scroll area around it."""


class Accessibility:
    def __init__(self) -> None:
        self._performers: dict[str, tuple[frozenset[AccessibilityAction], Perform]] = {}
        self._keys = map(str, count(1))
        self._events: dict[int, xa11y.Subscription] = {}
        self._told: set[int] = set()

    def remember(self, node: AccessibilityNode, perform: Perform) -> AccessibilityNode:
        """Gives it a new key if it has none. The oldest are forgotten, and never given again."""
        node.key = node.key or next(self._keys)
        if node.verbs:
            self._performers.pop(node.key, None)
            self._performers[node.key] = (node.verbs, perform)
            if len(self._performers) > KEPT_KEYS:
                del self._performers[next(iter(self._performers))]
        return node

    async def tree(
        self, pid: int, limit: int, menus: bool, pages: bool = True
    ) -> AccessibilityTree:
        if not (app := await self._attach(pid)):
            return AccessibilityTree([])
        self._has_told(pid)
        self._told.discard(pid)
        tree = AccessibilityTree([])
        windows = await _children(app.as_element())
        pending = [_Place(window) for window in reversed(windows) if not window.minimized]
        while pending:
            place = pending.pop()
            node = node_of(place.element, "", place.depth)
            hidden = place.hidden or not place.element.visible or _is_closed(node)
            if place.depth and node.role == "dialog":
                pending.insert(0, _Place(place.element))  # A sheet comes after its window.
            elif _is_wanted(place.element, node, hidden, menus):
                if len(tree.nodes) >= limit or place.depth > MAX_DEPTH:
                    tree.left_out += 1
                    continue
                if not place.depth:
                    # Nothing else tells that a window which is off screen is still the same.
                    twins = sum(not n.depth and n.name == node.name for n in tree.nodes)
                    node.key, node.verbs = f"{pid} {twins} {node.name}", frozenset()
                _mark_unseen(node, hidden, place.view)
                tree.nodes.append(self.remember(node, partial(_perform, place.element, node.role)))
                is_leaf = node.role in LEAVES or (node.role == "document" and not pages)
                children = [] if is_leaf else await _children(place.element)
                view = node.box if node.role == "scrollarea" else place.view
                pending += [_Place(c, place.depth + 1, hidden, view) for c in reversed(children)]
        return tree

    async def wait(self, pid: int, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self._has_told(pid):
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(POLL_SECONDS)
        return True

    async def perform(self, key: str, verb: AccessibilityAction, value: str) -> None:
        verbs, perform = self._performers.get(key, (frozenset(), None))
        if not perform or verb not in verbs:
            raise UnsupportedOperation(f"this element does not offer to {verb}")
        if verb in ("focus", "set"):
            try:
                await answered(partial(perform, verb, value))
            except xa11y.XA11yError as error:
                if CANNOT_COMPLETE in str(error):
                    raise AppNotResponding("the app does not answer") from error
                raise UnsupportedOperation(str(error)) from error
            return
        # An action answers only when the menu or dialog that it opens has closed, and some apps
        # report an error for one that they carried out. So only its effect can tell.
        with suppress(AppNotResponding, xa11y.XA11yError):
            await answered(partial(perform, verb, value), PRESS_SECONDS)

    def release(self) -> None:
        while self._events:
            self._events.popitem()[1].close()

    async def _attach(self, pid: int) -> xa11y.App | None:
        started = time.monotonic()
        try:
            app = await answered(partial(xa11y.App.by_pid, pid, timeout=0))
        except xa11y.SelectorNotMatchedError as error:
            if CANNOT_COMPLETE in str(error) and time.monotonic() - started >= MESSAGE_SECONDS:
                raise AppNotResponding("the app does not answer") from error
            return None
        if pid not in self._events:
            with suppress(xa11y.XA11yError):  # Without events, a change is found by looking.
                self._events[pid] = await answered(app.subscribe)
        return app

    def _has_told(self, pid: int) -> bool:
        while (events := self._events.get(pid)) and events.try_recv():
            self._told.add(pid)
        return pid in self._told


def _is_closed(node: AccessibilityNode) -> bool:
    """A closed menu claims to be visible. It has no size on macOS, and is far away on Linux."""
    return node.role in MENUS and (not node.box or node.box.x < -(2**30))


def _is_wanted(element: Element, node: AccessibilityNode, hidden: bool, menus: bool) -> bool:
    if "AXColumn" in kinds_of(element):  # It repeats the cells of the rows.
        return False
    return not hidden or (menus and node.role in MENUS)


def _mark_unseen(node: AccessibilityNode, hidden: bool, view: Box | None) -> None:
    if hidden:
        node.states, node.box = node.states | {"hidden"}, None
    elif view and node.box and not overlap(view, node.box):
        node.states |= {"offscreen"}


async def _children(element: Element) -> list[Element]:
    started = time.monotonic()
    try:
        children = await answered(element.children)
    except xa11y.AccessibilityNotEnabledError:
        return []
    except (xa11y.PlatformError, xa11y.SelectorNotMatchedError) as error:
        if CANNOT_COMPLETE in str(error):
            raise AppNotResponding("the app does not answer") from error
        return []  # It has just gone.
    # A tree with a hole in it would pass for a change.
    if not children and time.monotonic() - started >= MESSAGE_SECONDS:
        raise AppNotResponding("the app does not answer")
    return children


def _perform(element: Element, role: str, verb: AccessibilityAction, value: str) -> None:
    match verb:
        case "set" if role == "slider":
            element.set_numeric_value(_number(value))
        case "set":
            element.set_value(value)
        case "focus":
            element.focus()
        case "select" if role not in ("tab", "menuitem"):
            element.select()
        case "reveal":
            # xa11y's own scroll_into_view does nothing on macOS.
            element.perform_action("scroll_to_visible")
        case _:
            element.press()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UnsupportedOperation("a slider takes a number") from None
