"""A Linux app's status menu: a StatusNotifierItem, whose menu speaks com.canonical.dbusmenu."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from dbus_fast import DBusError, Message, Variant
from dbus_fast.aio import MessageBus

from skfiy.host.desktop.dbus import PROPERTIES, call_method, connected
from skfiy.model.errors import Fault

WATCHER, ITEM, MENU = (
    "org.kde.StatusNotifierWatcher",
    "org.kde.StatusNotifierItem",
    "com.canonical.dbusmenu",
)
BUS = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")


async def tray_items(label: str, pid: int, address: str) -> list[Callable[[], Awaitable[None]]]:
    found: list[Callable[[], Awaitable[None]]] = []
    try:
        async with connected(address) as bus:
            watcher = WATCHER, "/StatusNotifierWatcher", WATCHER
            for entry in await _property(bus, *watcher, "RegisteredStatusNotifierItems"):
                with suppress(DBusError):  # Another app's item may be going away.
                    name, slash, path = entry.partition("/")
                    owner = Message(*BUS, "GetConnectionUnixProcessID", signature="s", body=[name])
                    if await call_method(bus, owner) == pid:
                        path = slash + path or "/StatusNotifierItem"
                        menu = await _property(bus, name, path, ITEM, "Menu")
                        ids = _named(label, await _layout(bus, name, menu))
                        found += (partial(_click, address, name, menu, id) for id in ids)
    except (DBusError, OSError, ValueError) as error:
        fix = 'Use a desktop with a status area, or via = "menu".'
        raise Fault("no_status_area", f"No status menu can be reached: {error}", fix) from error
    return found


async def _property(bus: MessageBus, name: str, path: str, interface: str, key: str) -> Any:
    message = Message(name, path, PROPERTIES, "Get", signature="ss", body=[interface, key])
    return (await call_method(bus, message)).value


async def _layout(bus: MessageBus, name: str, menu: str) -> Any:
    reply = await bus.call(
        Message(name, menu, MENU, "GetLayout", signature="iias", body=[0, -1, []])
    )
    return reply.body[1] if reply.signature == "u(ia{sv}av)" else (0, {}, [])


def _named(label: str, node: Any) -> Iterator[int]:
    id, given, children = node
    facts = {key: variant.value for key, variant in given.items()}
    if facts.get("enabled", True) and facts.get("visible", True):
        # An underscore marks the access key, and two stand for one.
        if re.sub(r"_(.)", r"\1", facts.get("label", "")) == label:
            yield id
        for child in children:
            yield from _named(label, child.value)


async def _click(address: str, name: str, menu: str, id: int) -> None:
    body = [id, "clicked", Variant("s", ""), 0]
    # An error proves nothing either way. The app's own event shows whether it arrived.
    with suppress(DBusError):
        async with connected(address) as bus:
            await call_method(bus, Message(name, menu, MENU, "Event", signature="isvu", body=body))
