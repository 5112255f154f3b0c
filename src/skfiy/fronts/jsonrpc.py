"""JSON-RPC 2.0 on the standard streams, one message a line, with MCP's way of cancelling."""

import asyncio
import itertools
import json
import os
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

T = TypeVar("T")
RequestId = int | str
JsonObject = dict[str, Any]

MAX_LINE = 4 * 1024 * 1024
MAX_REQUESTS = 128
CANCELLED = "notifications/cancelled"
PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, INTERNAL_ERROR = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
)


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: JsonObject | None = None) -> None:
        super().__init__(message)
        self.fields = {"code": code, "message": message} | ({"data": data} if data else {})


class _Message(Struct):
    jsonrpc: Literal["2.0"]
    id: RequestId | None = None
    method: str | None = None
    params: Raw = Raw(b"{}")
    """Read later, so that a mistake in them is answered under the request's id."""
    result: Raw = Raw(b"null")


class _Cancellation(Struct, rename="camel"):
    request_id: RequestId


def read_params(params: Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(b"{}" if params == Raw(b"null") else params, type=shape)
    except (ValueError, RecursionError) as error:
        raise RpcError(INVALID_PARAMS, f"The params cannot be read: {error}.") from error


class RpcPeer:
    """The other end of the standard streams. Each of its requests is a task."""

    def __init__(self) -> None:
        self._theirs: dict[RequestId, asyncio.Task[None]] = {}
        self._ours: dict[RequestId, asyncio.Future[Raw]] = {}
        self._ids = itertools.count(1)
        self._gone = asyncio.Event()

    async def serve(self, handle: Callable[[str, Raw], Awaitable[JsonObject]]) -> None:
        """Returns once the peer has gone, and cancels what it left under way."""
        self._handle = handle
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, args=(loop,), daemon=True).start()
        await self._gone.wait()
        for task in self._theirs.values():
            task.cancel()
        await asyncio.gather(*self._theirs.values(), return_exceptions=True)

    def notify(self, method: str, params: JsonObject) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: JsonObject) -> Raw:
        """Gives the peer's result, which is null if it answered with an error."""
        id = f"skfiy-{next(self._ids)}"
        self._ours[id] = asyncio.Future()
        self._send(id=id, method=method, params=params)
        try:
            return await self._ours[id]
        except asyncio.CancelledError:
            self.notify(CANCELLED, {"requestId": id})
            raise
        finally:
            del self._ours[id]

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        """In a thread, as standard input may be a file, which the event loop cannot watch."""
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):
                for line in _lines():
                    loop.call_soon_threadsafe(self._receive, line)
            loop.call_soon_threadsafe(self._gone.set)

    def _receive(self, line: bytes) -> None:
        try:
            message = _parse(line)
        except RpcError as error:
            return self._send(id=_id_in(line), error=error.fields)
        id, method = message.id, message.method
        if method is not None and id is not None:
            self._start(id, method, message.params)
        elif method == CANCELLED:
            with suppress(RpcError, KeyError):  # It may have been answered meanwhile.
                self._theirs.pop(read_params(message.params, _Cancellation).request_id).cancel()
        elif id in self._ours and not self._ours[id].done():
            self._ours[id].set_result(message.result)
        return None

    def _start(self, id: RequestId, method: str, params: Raw) -> None:
        if id in self._theirs:
            message = f"Request {id!r} is still under way; give each request its own id."
            self._send(id=None, error=RpcError(INVALID_REQUEST, message).fields)
        elif len(self._theirs) >= MAX_REQUESTS:
            message = f"{MAX_REQUESTS} requests are under way; wait for their answers."
            self._send(id=id, error=RpcError(INVALID_REQUEST, message).fields)
        else:
            self._theirs[id] = asyncio.create_task(self._answer(id, method, params))

    async def _answer(self, id: RequestId, method: str, params: Raw) -> None:
        try:
            self._send(id=id, result=await self._handle(method, params))
        except RpcError as error:
            self._send(id=id, error=error.fields)
        except Exception as error:
            traceback.print_tb(error.__traceback__)  # Its message could quote a password.
            message = f"skfiy failed with {type(error).__name__}. An input may have been sent."
            self._send(id=id, error=RpcError(INTERNAL_ERROR, message).fields)
        finally:
            if self._theirs.get(id) is asyncio.current_task():
                del self._theirs[id]

    def _send(self, **fields: object) -> None:
        data = memoryview(msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n")
        try:
            while data:
                data = data[os.write(1, data) :]
        except OSError:
            self._gone.set()


def _lines() -> Iterator[bytes]:
    """Of a line that is too long, only enough to tell so is kept."""
    with open(0, "rb", closefd=False) as stream:
        while line := stream.readline(MAX_LINE + 1):
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = stream.readline(MAX_LINE)
            if line.strip():
                yield line


def _id_in(line: bytes) -> RequestId | None:
    """Of a request that is refused, so that its sender stops waiting.

    `json` reads more than msgspec does, such as the half of an emoji that JavaScript may send.
    """
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"id": int() | str() as id, "method": _} if str(id).isprintable():
                return id
    return None


def _parse(line: bytes) -> _Message:
    if len(line) > MAX_LINE:
        raise RpcError(INVALID_REQUEST, f"A message has at most {MAX_LINE} bytes.")
    try:
        return msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=_Message)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_REQUEST, f"This is not one JSON-RPC message: {error}.") from error
    except (ValueError, RecursionError) as error:
        raise RpcError(PARSE_ERROR, f"{error}. Send one JSON object a line.") from error
