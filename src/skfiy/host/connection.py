"""A persistent, asynchronous connection to the daemon, for fronts that call operations by name."""

import asyncio
import itertools
import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from skfiy.host import wire
from skfiy.host.client import connect, own_context
from skfiy.host.starter import daemon_gone_fault
from skfiy.model.errors import BadInput, SkfiyError, disk_fault

Ask = Callable[[str], Awaitable[bool | None]]
"""Asks a person a yes-or-no question. It returns None if they did not choose."""


class CallResult(NamedTuple):
    """The daemon's answer to a call, both as JSON and as text."""

    exit_code: int
    json: bytes
    text: str


class DaemonConnection:
    """A connection that carries several calls at once. Closing it ends the runs that it began.

    Cancelling a call cancels its step. If the daemon exits, the calls in progress fail, and the
    next call starts a new daemon.
    """

    def __init__(self, front: str) -> None:
        # The name outlives a daemon, so that the next one can report what became of our runs.
        self._context = own_context(front) | {"name": os.urandom(4).hex()}
        self._last_context: dict[str, Any] = {}
        self._ids = itertools.count(1)
        self._inboxes: dict[int, asyncio.Queue[wire.Frame | None]] = {}
        self._connecting: asyncio.Task[asyncio.StreamWriter] | None = None
        self._listening: asyncio.Task[None] | None = None

    async def warm_up(self) -> None:
        """Connects before the first call. If that fails, the first call reports it."""
        with suppress(SkfiyError):
            await self._connection()

    async def call(
        self,
        operation: str,
        arguments: Mapping[str, Any],
        progress: Callable[[str], None] = lambda _message: None,
        ask: Ask | None = None,
    ) -> CallResult:
        kind = wire.CALL_ASKING if ask else wire.CALL
        return await self._request(kind, (operation, _encode_arguments(arguments)), progress, ask)

    async def decide(self, approval_id: str, approve: bool) -> CallResult:
        """Grants or denies an approval. The daemon accepts that only from a person's front."""
        return await self._request(wire.APPROVAL, (approval_id, approve))

    async def _request(
        self,
        kind: str,
        fields: tuple[object, ...],
        progress: Callable[[str], None] = lambda _message: None,
        ask: Ask | None = None,
    ) -> CallResult:
        request = next(self._ids)
        frame = wire.pack(kind, request, *fields)
        if len(frame) > wire.MAX_REQUEST:
            message = f"The arguments have more than {wire.MAX_REQUEST} bytes."
            raise BadInput("usage", message, "Send less at a time.")
        writer = await self._connection()
        if writer.is_closing():
            raise daemon_gone_fault()
        self._send_context(writer)
        writer.write(frame)
        self._inboxes[request] = asyncio.Queue()
        try:
            return await self._await_result(writer, request, progress, ask)
        except asyncio.CancelledError:
            _send_frame(writer, wire.CANCEL, request)
            raise
        finally:
            del self._inboxes[request]

    async def close(self) -> None:
        if self._connecting:
            with suppress(SkfiyError):
                (await self._connecting).close()
        if self._listening:
            await self._listening

    async def _await_result(
        self,
        writer: asyncio.StreamWriter,
        request: int,
        progress: Callable[[str], None],
        ask: Ask | None,
    ) -> CallResult:
        async def answer(ask: Ask, question: str) -> None:
            _send_frame(writer, wire.ANSWER, request, await ask(question))

        asking = None
        try:
            while frame := await self._inboxes[request].get():
                kind, _, *fields = frame
                if kind == wire.RESULT:
                    return CallResult(*fields)
                if kind == wire.PROGRESS:
                    progress(*fields)
                elif kind == wire.QUESTION and ask:
                    asking = asyncio.create_task(answer(ask, *fields))
            raise daemon_gone_fault()
        finally:
            if asking:
                asking.cancel()

    def _send_context(self, writer: asyncio.StreamWriter) -> None:
        """Sends this process's directory and environment, if they changed since the last call."""
        setting = self._last_context | {"env": dict(os.environ)}
        with suppress(OSError):  # A run must still be able to end once its directory has gone.
            setting["directory"] = os.getcwd()
        if setting != self._last_context:
            self._last_context = setting
            _send_frame(writer, wire.SETTING, 0, setting["directory"], setting["env"])

    async def _connection(self) -> asyncio.StreamWriter:
        if not self._connecting:
            self._connecting = asyncio.create_task(self._connect())
        return await asyncio.shield(self._connecting)

    async def _connect(self) -> asyncio.StreamWriter:
        try:
            connection = await asyncio.to_thread(connect, self._context)
        except Exception as error:
            self._connecting = None
            if isinstance(error, OSError):
                raise disk_fault(error) from error
            raise
        assert connection
        connected = socket.socket(fileno=connection.socket.detach())
        reader, writer = await asyncio.open_unix_connection(sock=connected)
        self._last_context = {key: self._context[key] for key in ("directory", "env")}
        self._listening = asyncio.create_task(self._listen(reader, writer))
        return writer

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    size = wire.body_size(await reader.readexactly(wire.HEADER_SIZE))
                    frame = wire.unpack(await reader.readexactly(size))
                    if inbox := self._inboxes.get(frame[1]):
                        inbox.put_nowait(frame)
        finally:
            self._connecting = None
            writer.close()
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)


def _encode_arguments(arguments: Mapping[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(arguments, enc_hook=os.fspath)
    except UnicodeEncodeError:
        message = "An argument contains a lone surrogate, which is not text."
        raise BadInput("bad_encoding", message, "Pass it as valid Unicode.") from None
    except (TypeError, RecursionError) as error:
        fix = "Give text, numbers, paths, and lists of them."
        raise BadInput("usage", f"An argument cannot be sent: {error}.", fix) from None


def _send_frame(writer: asyncio.StreamWriter, *frame: object) -> None:
    if not writer.is_closing():
        writer.write(wire.pack(*frame))
