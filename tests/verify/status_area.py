"""A minimal StatusNotifierWatcher, which gives the test desktop a status area."""

import asyncio

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

NAME = "org.kde.StatusNotifierWatcher"
INTROSPECTION = f"""<node><interface name="{NAME}">
<property name="IsStatusNotifierHostRegistered" type="b" access="read"/></interface></node>"""
items = []


def answer(message):
    if message.message_type is not MessageType.METHOD_CALL:
        return None
    if message.member == "Introspect":
        return Message.new_method_return(message, "s", [INTROSPECTION])
    if message.member == "Get":
        is_list = message.body[1] == "RegisteredStatusNotifierItems"
        value = Variant("as", items) if is_list else Variant("b", True)
        return Message.new_method_return(message, "v", [value])
    if message.member == "RegisterStatusNotifierItem":
        items.append(message.body[0])
    return Message.new_method_return(message)


async def main():
    bus = await MessageBus().connect()
    bus.add_message_handler(answer)
    await bus.request_name(NAME)
    print("up", flush=True)
    await bus.wait_for_disconnect()


asyncio.run(main())
