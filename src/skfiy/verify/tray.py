"""A Linux app's status menu: a StatusNotifierItem, whose menu speaks com.canonical.dbusmenu."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from dbus_fast import DBusError, Message, Variant
from dbus_fast.aio import MessageBus

from skfiy.host.desktop.dbus import PROPERTIES, call_method, connect_bus
from skfiy.model.errors import Fault

BUS = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
WATCHER_NAME = "org.kde.StatusNotifierWatcher"
ITEM_INTERFACE = "org.kde.StatusNotifierItem"
MENU_INTERFACE = "com.canonical.dbusmenu"


async def find_tray_items(
    label: str, pid: int, bus_address: str
) -> list[Callable[[], Awaitable[None]]]:
    """Returns a function that clicks it, for each of the process's items with that label."""
    clicks: list[Callable[[], Awaitable[None]]] = []
    try:
        async with connect_bus(bus_address) as bus:
            watcher = WATCHER_NAME, "/StatusNotifierWatcher", WATCHER_NAME
            for entry in await _get_property(bus, *watcher, "RegisteredStatusNotifierItems"):
                with suppress(DBusError):  # Another app's item may be going away.
                    name, slash, path = entry.partition("/")
                    owner = Message(*BUS, "GetConnectionUnixProcessID", signature="s", body=[name])
                    if await call_method(bus, owner) == pid:
                        path = slash + path or "/StatusNotifierItem"
                        menu = await _get_property(bus, name, path, ITEM_INTERFACE, "Menu")
                        ids = _ids_with_label(label, await _get_layout(bus, name, menu))
                        clicks += (partial(_click, bus_address, name, menu, id) for id in ids)
    except (DBusError, OSError, ValueError) as error:
        fix = 'Use a desktop with a status area, or via = "menu".'
        raise Fault("no_status_area", f"No status menu can be reached: {error}", fix) from error
    return clicks


async def _get_property(bus: MessageBus, name: str, path: str, interface: str, key: str) -> Any:
    message = Message(name, path, PROPERTIES, "Get", signature="ss", body=[interface, key])
    return (await call_method(bus, message)).value


async def _get_layout(bus: MessageBus, name: str, menu: str) -> Any:
    message = Message(name, menu, MENU_INTERFACE, "GetLayout", signature="iias", body=[0, -1, []])
    reply = await bus.call(message)
    return reply.body[1] if reply.signature == "u(ia{sv}av)" else (0, {}, [])


def _ids_with_label(label: str, node: Any) -> Iterator[int]:
    """Yields the ids of the enabled, visible items with that label in a menu's layout."""
    id, variants, children = node
    properties = {key: variant.value for key, variant in variants.items()}
    if properties.get("enabled", True) and properties.get("visible", True):
        # An underscore marks the access key, and two stand for one.
        if re.sub(r"_(.)", r"\1", properties.get("label", "")) == label:
            yield id
        for child in children:
            yield from _ids_with_label(label, child.value)


async def _click(bus_address: str, name: str, menu: str, id: int) -> None:
    body = [id, "clicked", Variant("s", ""), 0]
    message = Message(name, menu, MENU_INTERFACE, "Event", signature="isvu", body=body)
    # An error does not show that the click was lost. The subject's own event shows if it arrived.
    with suppress(DBusError):
        async with connect_bus(bus_address) as bus:
            await call_method(bus, message)
