"""JSON-RPC 2.0 on the standard streams, one message a line, with MCP's cancellation."""

import asyncio
import itertools
import json
import os
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

T = TypeVar("T")
RequestId = int | str
JsonObject = dict[str, Any]

MAX_LINE = 4 * 1024 * 1024
MAX_REQUESTS = 128
CANCELLED = "notifications/cancelled"
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class RpcError(Exception):
    """An error that is sent to the peer as a request's response."""

    def __init__(self, code: int, message: str, data: JsonObject | None = None) -> None:
        super().__init__(message)
        self.fields: JsonObject = {"code": code, "message": message}
        if data:
            self.fields["data"] = data


class _Message(Struct):
    jsonrpc: Literal["2.0"]
    id: RequestId | None = None
    method: str | None = None
    params: Raw = Raw(b"{}")
    """The params are decoded later, so that an error in them is sent with the request's id."""
    result: Raw = Raw(b"null")


class _Cancellation(Struct, rename="camel"):
    request_id: RequestId


def read_params(params: Raw, params_type: type[T]) -> T:
    try:
        return msgspec.json.decode(b"{}" if params == Raw(b"null") else params, type=params_type)
    except (ValueError, RecursionError) as error:
        raise RpcError(INVALID_PARAMS, f"The params cannot be read: {error}.") from error


class RpcPeer:
    """The client at the other end of the standard streams. Each of its requests runs as a task."""

    def __init__(self) -> None:
        self._incoming: dict[RequestId, asyncio.Task[None]] = {}
        self._outgoing: dict[RequestId, asyncio.Future[Raw]] = {}
        self._ids = itertools.count(1)
        self._disconnected = asyncio.Event()

    async def serve(self, handle: Callable[[str, Raw], Awaitable[JsonObject]]) -> None:
        """Handles requests until the peer disconnects, then cancels those still running."""
        self._handle = handle
        loop = asyncio.get_running_loop()
        # Requests inherit their context variables from the thread that schedules them.
        threading.Thread(target=copy_context().run, args=(self._read, loop), daemon=True).start()
        await self._disconnected.wait()
        for task in self._incoming.values():
            task.cancel()
        await asyncio.gather(*self._incoming.values(), return_exceptions=True)

    def notify(self, method: str, params: JsonObject) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: JsonObject) -> Raw:
        """Sends a request, and returns its result. The result is null if the peer sent an error."""
        id = f"skfiy-{next(self._ids)}"
        self._outgoing[id] = asyncio.Future()
        self._send(id=id, method=method, params=params)
        try:
            return await self._outgoing[id]
        except asyncio.CancelledError:
            self.notify(CANCELLED, {"requestId": id})
            raise
        finally:
            del self._outgoing[id]

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        """Reads standard input in a thread, as it may be a file, which asyncio cannot watch."""
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):
                for line in _read_lines():
                    loop.call_soon_threadsafe(self._receive, line)
            loop.call_soon_threadsafe(self._disconnected.set)

    def _receive(self, line: bytes) -> None:
        try:
            message = _parse(line)
        except RpcError as error:
            return self._send_error(_request_id_of(line), error)
        id, method = message.id, message.method
        if method is not None and id is not None:
            self._start(id, method, message.params)
        elif method == CANCELLED:
            with suppress(RpcError, KeyError):  # It may have been answered meanwhile.
                self._incoming.pop(read_params(message.params, _Cancellation).request_id).cancel()
        elif id in self._outgoing and not self._outgoing[id].done():
            self._outgoing[id].set_result(message.result)
        return None

    def _start(self, id: RequestId, method: str, params: Raw) -> None:
        if id in self._incoming:
            message = f"Request {id!r} is still under way; give each request its own id."
            self._send_error(None, RpcError(INVALID_REQUEST, message))
        elif len(self._incoming) >= MAX_REQUESTS:
            message = f"{MAX_REQUESTS} requests are under way; wait for their answers."
            self._send_error(id, RpcError(INVALID_REQUEST, message))
        else:
            self._incoming[id] = asyncio.create_task(self._respond(id, method, params))

    async def _respond(self, id: RequestId, method: str, params: Raw) -> None:
        try:
            self._send(id=id, result=await self._handle(method, params))
        except RpcError as error:
            self._send_error(id, error)
        except Exception as error:
            traceback.print_tb(error.__traceback__)  # Its message could quote a password.
            message = f"skfiy failed with {type(error).__name__}. An input may have been sent."
            self._send_error(id, RpcError(INTERNAL_ERROR, message))
        finally:
            if self._incoming.get(id) is asyncio.current_task():
                del self._incoming[id]

    def _send_error(self, id: RequestId | None, error: RpcError) -> None:
        if id is None:  # MCP's schema leaves out an unknown id, where plain JSON-RPC has null.
            self._send(error=error.fields)
        else:
            self._send(id=id, error=error.fields)

    def _send(self, **fields: object) -> None:
        data = memoryview(msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n")
        try:
            while data:
                data = data[os.write(1, data) :]
        except OSError:
            self._disconnected.set()


def _read_lines() -> Iterator[bytes]:
    """Yields the lines of standard input. One that is too long is cut just past the limit."""
    with open(0, "rb", closefd=False) as stream:
        while line := stream.readline(MAX_LINE + 1):
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = stream.readline(MAX_LINE)
            if line.strip():
                yield line


def _request_id_of(line: bytes) -> RequestId | None:
    """Finds the id of an invalid request, so that the error can end its sender's wait.

    `json` accepts more than msgspec does, such as a lone surrogate from a JavaScript client.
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
