"""The worker process: it hosts one back end, and answers the daemon on its files 3 and 4."""

import asyncio
import inspect
import signal
import socket
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

import msgspec

from skfiy.model.errors import SkfiyError
from skfiy.surfaces.native.backend import Backend, Silent, Unsupported

CHANNEL = 3


class Call(msgspec.Struct, array_like=True):
    id: int
    method: str
    """Empty to cancel the call with that id."""
    arguments: list[Any] = []


class Result(msgspec.Struct, array_like=True):
    id: int
    value: msgspec.Raw
    error: tuple[str, ...] = ()
    """A kind, then its arguments."""


@cache
def signature(method: str) -> tuple[list[Any], Any]:
    """The types of a back end method's arguments, and of its result."""
    function = getattr(Backend, method)
    hints = get_type_hints(function)
    return [hints[name] for name in [*inspect.signature(function).parameters][1:]], hints["return"]


def write(writer: asyncio.StreamWriter, message: Call | Result) -> None:
    body = msgspec.msgpack.encode(message)
    writer.write(len(body).to_bytes(4) + body)


async def read(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))


async def _answer(backend: "asyncio.Task[Backend]", call: Call) -> Result:
    value: object = None
    error: tuple[str, ...] = ()
    try:
        types, _ = signature(call.method)
        arguments = map(msgspec.convert, call.arguments, types)
        value = await getattr(await asyncio.shield(backend), call.method)(*arguments)
    except (Unsupported, Silent) as refusal:
        error = (type(refusal).__name__, str(refusal))
    except SkfiyError as fault:
        error = ("Fault", fault.code, fault.message, fault.fix)
    except Exception as bug:
        message = f"The desktop driver failed in {call.method}: {type(bug).__name__}: {bug}"
        error = ("Fault", "driver_failed", message, "Check that the display is still there.")
    return Result(call.id, msgspec.Raw(msgspec.msgpack.encode(value)), error)


async def _connect(module: str) -> Backend:
    backend: Backend = await import_module(module).connect()
    return backend


async def serve(module: str) -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=CHANNEL))
    backend = asyncio.create_task(_connect(module))
    tasks: dict[int, asyncio.Task[None]] = {}

    async def reply(call: Call) -> None:
        try:
            write(writer, await _answer(backend, call))
        finally:
            del tasks[call.id]

    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, reader.feed_eof)
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            call = msgspec.msgpack.decode(await read(reader), type=Call)
            if call.method:
                tasks[call.id] = asyncio.create_task(reply(call))
            elif task := tasks.get(call.id):
                task.cancel()
    # Also when the daemon was killed: no key may stay down, and no keymap changed.
    for task in tasks.values():
        task.cancel()
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    await _answer(backend, Call(0, "release"))


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
