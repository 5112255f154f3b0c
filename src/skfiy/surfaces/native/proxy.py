"""The daemon's end of a worker, the process that talks to one display and can be killed."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, cast

import msgspec

from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import without_secrets
from skfiy.host.processes import ManagedProgram
from skfiy.model.errors import Fault
from skfiy.surfaces.native.backend import Backend, Silent, Unsupported
from skfiy.surfaces.native.worker import Call, Result, read, signature, write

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
            raise Silent("the desktop driver does not answer") from None
        match result.error:
            case ("Fault", code, message, fix):
                raise Fault(code, message, fix)
            case (kind, reason):
                raise (Silent if kind == Silent.__name__ else Unsupported)(reason)
        return msgspec.msgpack.decode(result.value, type=signature(method)[1])
