"""Accessibility actions on the elements of one app."""

from dbus_fast import Variant

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import AccessibilityAction, UnsupportedOperation
from skfiy.surfaces.native.geometry import centre, contains
from skfiy.surfaces.native.linux.atspi import PROPERTIES, get
from skfiy.surfaces.native.linux.line import Ask
from skfiy.surfaces.native.linux.walk import ITEMS, Item, Walker

MAX_PAGES = 200


async def perform(walker: Walker, key: str, verb: AccessibilityAction, value: str) -> None:
    peer, path = walker.peer, key.partition(" ")[0]
    if not (item := walker.items.get(path)) or item.facts.key != key:
        raise UnsupportedOperation("the element is gone")
    match verb:
        case "press":
            walker.is_focus_lost |= item.is_hidden and peer.toolkit == "gtk3"
            openers = [above for above in item.ancestors() if above.facts.role == "menuitem"]
            is_last = item.facts.role in ITEMS and not (item.is_hidden or item.said.get("children"))
            if peer.toolkit.startswith("qt") and is_last:
                # Qt would leave the menus open. Pressing what opened them closes them.
                for opener in openers:
                    await peer.tell(Ask(opener.path, "Action", "DoAction", "i", (0,)))
            await peer.tell(Ask(path, "Action", "DoAction", "i", (0,)))
        case "focus":
            if not (await peer.ask(Ask(path, "Component", "GrabFocus")))[0]:
                raise UnsupportedOperation("it does not take the focus when asked")
        case "select":
            await _select(walker, item)
        case "set" if "Value" in item.facts.interfaces:
            await peer.tell(_set_value(path, float(value)))
        case "set":
            await peer.tell(Ask(path, "EditableText", "SetTextContents", "s", (value,)))
        case "reveal":
            await _reveal(walker, item)


async def _select(walker: Walker, item: Item) -> None:
    peer, (parent, *above) = walker.peer, item.ancestors()
    [index] = await peer.ask(Ask(item.path, "Accessible", "GetIndexInParent"))
    if index is None or index < 0:
        raise UnsupportedOperation("the element is gone")
    if above and above[0].facts.role == "combobox":
        parent = above[0]
    if "Table" not in parent.facts.interfaces:
        await peer.tell(Ask(parent.path, "Selection", "SelectChild", "i", (index,)))
        return
    [row] = await peer.ask(Ask(parent.path, "Table", "GetRowAtIndex", "i", (index,)))
    if row is None or row < 0:
        raise UnsupportedOperation("the row is gone")
    # A click leaves only its own row selected.
    [rows] = await peer.ask(Ask(parent.path, "Table", "GetSelectedRows"))
    if set(rows or ()) - {row}:
        await peer.tell(Ask(parent.path, "Selection", "ClearSelection"))
    await peer.tell(Ask(parent.path, "Table", "AddRowSelection", "i", (row,)))


async def _reveal(walker: Walker, item: Item) -> None:
    """Neither GTK nor Qt scrolls to an element when asked, so this moves the scroll bar."""
    peer = walker.peer
    view, bar = _scroller(item)
    start, least, most = await peer.ask(
        *(get(bar.path, "Value", f"{which}Value") for which in ("Current", "Minimum", "Maximum"))
    )
    if start is None or least is None or most is None:
        raise UnsupportedOperation("its scroll bar is gone")
    # In both, an area's bar counts pixels.
    stride = max(view.height / 2, (most - least) / MAX_PAGES)
    for page in range(int((most - least) / stride) + 2):
        _, extents = await peer.ask(
            _set_value(bar.path, min(most, least + page * stride)), walker.extents(item.path)
        )
        if extents and contains(view, centre(Box(*extents))):
            return
    await peer.ask(_set_value(bar.path, start))
    raise UnsupportedOperation("scrolling does not bring it into view")


def _scroller(item: Item) -> tuple[Box, Item]:
    for above in item.ancestors():
        for near in (*above.children, *(c for child in above.children for c in child.children)):
            is_bar = near.facts.role == "scrollbar" and "Value" in near.facts.interfaces
            is_upright = near.box and near.box.height > near.box.width
            if is_bar and is_upright and above.box:
                return above.box, near
    raise UnsupportedOperation("it has no scroll bar")


def _set_value(path: str, number: float) -> Ask:
    body = ("org.a11y.atspi.Value", "CurrentValue", Variant("d", float(number)))
    return Ask(path, PROPERTIES, "Set", "ssv", body)
