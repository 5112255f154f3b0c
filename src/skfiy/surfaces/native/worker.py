"""Runs a platform's backend in a worker process, and gives the daemon a proxy for it.

A backend's calls can block for good, and a separate process can be killed and replaced.
"""

import asyncio
import inspect
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import count
from typing import Any, cast, get_type_hints

import msgspec

from skfiy.host.environment import without_secrets
from skfiy.host.processes import Cleanup, ManagedProgram
from skfiy.model.errors import Fault, SkfiyError
from skfiy.model.fixes import Fix, Flag
from skfiy.surfaces.native.backend import (
    AppNotResponding,
    Backend,
    UnsuitableDisplay,
    UnsupportedOperation,
)

PLATFORM = "macos" if sys.platform == "darwin" else "linux"
PLATFORM_MODULE = f"skfiy.surfaces.native.{PLATFORM}.backend"
CALL_SECONDS = 20.0
"""A backend that takes longer than this is stuck in a call that cannot be cancelled."""
UNTIMED_METHODS = ("post", "send")
"""These take longer for a longer text, so only the step's timeout limits them."""
GRACE_SECONDS = 2
BUFFER_BYTES = 1 << 24
CHANNEL_FD = 3


class _Request(msgspec.Struct, array_like=True):
    id: int
    method: str
    """The name of a `Backend` method. An empty name cancels the request that has this id."""
    arguments: list[Any] = []


class _Response(msgspec.Struct, array_like=True):
    id: int
    value: msgspec.Raw
    error: tuple[str, ...] = ()
    """The name of the exception that the method raised, followed by its arguments."""


def start_backend(
    env: Mapping[str, str], cleanup: Cleanup, module: str = PLATFORM_MODULE
) -> Backend:
    """Returns the backend for the display that `env` names. The first call starts its worker."""
    return cast(Backend, _BackendProxy(without_secrets(env), cleanup, module))


class _BackendProxy:
    """Forwards the methods of `Backend` to a worker, and replaces one that is stuck or gone."""

    def __init__(self, env: Mapping[str, str], cleanup: Cleanup, module: str) -> None:
        self._start: Callable[[], _WorkerProcess] = lambda: _WorkerProcess(env, cleanup, module)
        self._worker: _WorkerProcess | None = None

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return lambda *arguments: self._call(method, list(arguments))

    async def _call(self, method: str, arguments: list[Any]) -> Any:
        if not self._worker or self._worker.listening.done():
            self._worker = self._start()
        worker = self._worker
        try:
            async with asyncio.timeout(None if method in UNTIMED_METHODS else CALL_SECONDS):
                response = await worker.request(method, arguments)
        except TimeoutError:
            if self._worker is worker:
                self._worker = None
                await worker.program.stop()
            raise AppNotResponding("the desktop driver does not answer") from None
        match response.error:
            case ("Fault", code, message, fix):
                raise Fault(code, message, fix)
            case (UnsuitableDisplay.__name__, code, message):
                # Only the daemon knows how the caller's front spells a flag.
                raise Fault(code, message, Fix("Use {}.", Flag("private_desktop")))
            case (AppNotResponding.__name__, reason):
                raise AppNotResponding(reason)
            case (_, reason):
                raise UnsupportedOperation(reason)
        return msgspec.msgpack.decode(response.value, type=_method_types(method)[1])


class _WorkerProcess:
    """The daemon's handle on one worker process."""

    def __init__(self, env: Mapping[str, str], cleanup: Cleanup, module: str) -> None:
        daemon_end, worker_end = socket.socketpair()
        with worker_end:
            self.program = ManagedProgram(
                "the desktop worker",
                [sys.executable, "-P", "-m", "skfiy.surfaces.native.worker", module],
                env=env,
                directory=cleanup.directory,
                cleanup=cleanup,
                grace=GRACE_SECONDS,
                channel=worker_end,
            )
        self._streams = asyncio.create_task(
            asyncio.open_connection(sock=daemon_end, limit=BUFFER_BYTES)
        )
        self._pending: dict[int, asyncio.Future[_Response]] = {}
        self._ids = count(1)
        self.listening = asyncio.create_task(self._read_responses())

    async def request(self, method: str, arguments: list[Any]) -> _Response:
        _, writer = await asyncio.shield(self._streams)
        id = next(self._ids)
        future: asyncio.Future[_Response] = asyncio.get_running_loop().create_future()
        self._pending[id] = future
        _write_message(writer, _Request(id, method, arguments))
        try:
            return await future
        finally:
            del self._pending[id]
            if future.cancelled() and not writer.is_closing():
                _write_message(writer, _Request(id, ""))

    async def _read_responses(self) -> None:
        reader, writer = await self._streams
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                response = msgspec.msgpack.decode(await _read_message(reader), type=_Response)
                if (future := self._pending.get(response.id)) and not future.done():
                    future.set_result(response)
        writer.close()
        last_line = "".join(self.program.output().strip().splitlines()[-1:])
        for future in self._pending.values():
            if not future.done():
                message = f"The desktop worker ended. {last_line}".strip()
                future.set_exception(Fault("driver_failed", message, "Try again."))


async def serve(module: str) -> None:
    """Runs in the worker, and handles requests until the daemon closes the channel."""
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=CHANNEL_FD))
    backend = asyncio.create_task(_connect_backend(module))
    tasks: dict[int, asyncio.Task[None]] = {}

    async def reply(request: _Request) -> None:
        try:
            _write_message(writer, await _handle_request(backend, request))
        finally:
            del tasks[request.id]

    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, reader.feed_eof)
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            request = msgspec.msgpack.decode(await _read_message(reader), type=_Request)
            if request.method:
                tasks[request.id] = asyncio.create_task(reply(request))
            elif task := tasks.get(request.id):
                task.cancel()
    # Even if the daemon was killed, all keys must be released and the keymap restored.
    for task in tasks.values():
        task.cancel()
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    await _handle_request(backend, _Request(0, "release"))


async def _connect_backend(module: str) -> Backend:
    backend: Backend = await import_module(module).connect()
    return backend


async def _handle_request(backend: "asyncio.Task[Backend]", request: _Request) -> _Response:
    value: object = None
    error: tuple[str, ...] = ()
    try:
        types, _ = _method_types(request.method)
        arguments = map(msgspec.convert, request.arguments, types)
        value = await getattr(await asyncio.shield(backend), request.method)(*arguments)
    except (UnsupportedOperation, AppNotResponding, UnsuitableDisplay) as failure:
        error = (type(failure).__name__, *map(str, failure.args))
    except SkfiyError as fault:
        error = ("Fault", fault.code, fault.message, fault.fix)
    except Exception as bug:
        message = f"The desktop driver failed in {request.method}: {type(bug).__name__}: {bug}"
        error = ("Fault", "driver_failed", message, "Check that the display is still there.")
    return _Response(request.id, msgspec.Raw(msgspec.msgpack.encode(value)), error)


@cache
def _method_types(method: str) -> tuple[list[Any], Any]:
    """Returns the types of a `Backend` method's arguments, and the type of its result."""
    function = getattr(Backend, method)
    hints = get_type_hints(function)
    return [hints[name] for name in [*inspect.signature(function).parameters][1:]], hints["return"]


def _write_message(writer: asyncio.StreamWriter, message: _Request | _Response) -> None:
    body = msgspec.msgpack.encode(message)
    writer.write(len(body).to_bytes(4) + body)


async def _read_message(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
