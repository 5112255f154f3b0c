"""Calls on a Linux desktop's D-Bus session bus and accessibility bus."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from dbus_fast import DBusError, DBusFastError, Message, MessageType, Variant
from dbus_fast.aio import MessageBus

LAUNCHER = ("org.a11y.Bus", "/org/a11y/bus")
PROPERTIES = "org.freedesktop.DBus.Properties"
BUS_ERRORS = (DBusFastError, OSError, EOFError)


@asynccontextmanager
async def connect_bus(address: str) -> AsyncIterator[MessageBus]:
    bus = await MessageBus(bus_address=address).connect()
    try:
        yield bus
    finally:
        bus.disconnect()
        await bus.wait_for_disconnect()  # type: ignore[no-untyped-call]


async def call_method(bus: MessageBus, message: Message) -> Any:
    """Calls a D-Bus method, and returns the first value of the reply if it has one."""
    reply = await bus.call(message)
    if reply.message_type is MessageType.ERROR:
        raise DBusError(reply.error_name or "", " ".join(map(str, reply.body)))
    return reply.body[0] if reply.body else None


def session_address() -> str:
    usual = f"unix:path={os.environ.get('XDG_RUNTIME_DIR', '/nonexistent')}/bus"
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or usual


async def accessibility_address(published: str | None) -> str | None:
    """Finds the accessibility bus. `published` is the X root window's `AT_SPI_BUS` property."""
    if named := os.environ.get("AT_SPI_BUS_ADDRESS"):
        return named
    if published and not os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        return published
    with suppress(*BUS_ERRORS):
        async with connect_bus(session_address()) as bus:
            return str(await call_method(bus, Message(*LAUNCHER, "org.a11y.Bus", "GetAddress")))
    return published


async def switch_accessibility_on(session: str) -> None:
    """Starts the accessibility bus and enables it, since Qt and Chromium join it only then."""
    async with connect_bus(session) as bus:
        await call_method(bus, Message(*LAUNCHER, "org.a11y.Bus", "GetAddress"))
        setting = ["org.a11y.Status", "IsEnabled", Variant("b", True)]
        await call_method(bus, Message(*LAUNCHER, PROPERTIES, "Set", signature="ssv", body=setting))
