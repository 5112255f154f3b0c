"""The worker process: it hosts one back end, and answers the daemon on its files 3 and 4."""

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

from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import without_secrets
from skfiy.host.processes import ManagedProgram
from skfiy.model.errors import Fault, SkfiyError
from skfiy.surfaces.native.backend import AppNotResponding, Backend, UnsupportedOperation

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
    except (UnsupportedOperation, AppNotResponding) as refusal:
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


PLATFORM = f"skfiy.surfaces.native.{'macos' if sys.platform == 'darwin' else 'linux'}.backend"
CALL_SECONDS = 20.0
"""A back end that takes longer is stuck in a call that cannot be cancelled."""
UNLIMITED = ("post", "send")
"""These take as long as their text is. The guard limits them."""
GRACE_SECONDS = 2
BUFFER = 1 << 24


def start_backend(env: Mapping[str, str], cleanup: Cleanup, module: str = PLATFORM) -> Backend:
    """The back end for the display that `env` names. Its worker starts with the first call."""
    return cast(Backend, _Remote(without_secrets(env), cleanup, module))


class _Worker:
    def __init__(self, env: Mapping[str, str], cleanup: Cleanup, module: str) -> None:
        near, far = socket.socketpair()
        with far:
            self.program = ManagedProgram(
                "the desktop worker",
                [sys.executable, "-P", "-m", "skfiy.surfaces.native.worker", module],
                env=env,
                directory=cleanup.directory,
                cleanup=cleanup,
                grace=GRACE_SECONDS,
                channel=far,
            )
        self._streams = asyncio.create_task(asyncio.open_connection(sock=near, limit=BUFFER))
        self._waiting: dict[int, asyncio.Future[Result]] = {}
        self._ids = count(1)
        self.listening = asyncio.create_task(self._listen())

    async def call(self, method: str, arguments: list[Any]) -> Result:
        _, writer = await asyncio.shield(self._streams)
        id = next(self._ids)
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting[id] = answer
        write(writer, Call(id, method, arguments))
        try:
            return await answer
        finally:
            del self._waiting[id]
            if answer.cancelled() and not writer.is_closing():
                write(writer, Call(id, ""))

    async def _listen(self) -> None:
        reader, writer = await self._streams
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                result = msgspec.msgpack.decode(await read(reader), type=Result)
                if (answer := self._waiting.get(result.id)) and not answer.done():
                    answer.set_result(result)
        writer.close()
        said = "".join(self.program.output().strip().splitlines()[-1:])
        for answer in self._waiting.values():
            if not answer.done():
                message = f"The desktop worker ended. {said}".strip()
                answer.set_exception(Fault("driver_failed", message, "Try again."))


class _Remote:
    """Has the methods of `Backend`. A worker that is stuck or gone is replaced."""

    def __init__(self, env: Mapping[str, str], cleanup: Cleanup, module: str) -> None:
        self._start: Callable[[], _Worker] = lambda: _Worker(env, cleanup, module)
        self._worker: _Worker | None = None

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return lambda *arguments: self._call(method, list(arguments))

    async def _call(self, method: str, arguments: list[Any]) -> Any:
        if not self._worker or self._worker.listening.done():
            self._worker = self._start()
        worker = self._worker
        try:
            async with asyncio.timeout(None if method in UNLIMITED else CALL_SECONDS):
                result = await worker.call(method, arguments)
        except TimeoutError:
            if self._worker is worker:
                self._worker = None
                await worker.program.stop()
            raise AppNotResponding("the desktop driver does not answer") from None
        match result.error:
            case ("Fault", code, message, fix):
                raise Fault(code, message, fix)
            case (kind, reason):
                raise (
                    AppNotResponding if kind == AppNotResponding.__name__ else UnsupportedOperation
                )(reason)
        return msgspec.msgpack.decode(result.value, type=signature(method)[1])
