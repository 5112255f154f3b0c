"""A client of the Chrome DevTools Protocol."""

import asyncio
import itertools
import re
from collections.abc import Callable
from typing import Any

import msgspec

from skfiy.surfaces.web.chromium.transport import Transport
from skfiy.surfaces.web.engine import EngineError

Json = dict[str, Any]
Handler = Callable[[Json], None]

# A page's strings may contain half of a surrogate pair, which is not valid text.
_SURROGATE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


class CdpError(EngineError):
    """The browser answered a command with an error, or the command's target has gone."""


class _Message(msgspec.Struct, rename="camel"):
    id: int | None = None
    method: str = ""
    session_id: str = ""
    params: msgspec.Raw = msgspec.Raw(b"{}")
    result: msgspec.Raw = msgspec.Raw(b"{}")
    error: Json | None = None


_DECODER = msgspec.json.Decoder(_Message)


class CdpConnection:
    """Matches a browser's answers to commands, and routes its events to sessions."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._ids = itertools.count(1)
        self._pending: dict[int, tuple[str, asyncio.Future[Json]]] = {}
        self._sessions: dict[str, CdpSession] = {}
        self.callbacks: dict[int, Handler] = {}
        self.root = self.session("")
        """The session of the browser itself."""
        self._reading = asyncio.create_task(self._read())

    def session(self, id: str) -> "CdpSession":
        return self._sessions.setdefault(id, CdpSession(self, id))

    def check(self) -> None:
        if self._reading.done():
            raise self._transport.closed_error()

    async def wait_closed(self) -> None:
        await asyncio.wait([self._reading])

    def write(self, session: str, method: str, params: Json, if_daemon_dies: bool = False) -> int:
        """Sends a command, and returns its id."""
        id = next(self._ids)
        message: Json = {"id": id, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        if not self._reading.done():
            send = self._transport.send_if_daemon_dies if if_daemon_dies else self._transport.send
            send(msgspec.json.encode(message))
        return id

    def call(self, session: str, method: str, params: Json) -> asyncio.Future[Json]:
        self.check()
        if session not in self._sessions:
            raise CdpError("The target has closed.")
        future = asyncio.get_running_loop().create_future()
        # The caller may have stopped waiting, and asyncio logs an exception that nobody reads.
        future.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._pending[self.write(session, method, params)] = (session, future)
        return future

    def detach(self, session: str) -> None:
        self._sessions.pop(session, None)
        self.fail_pending(session, CdpError("The target has closed."))

    def fail_pending(self, session: str | None, error: Exception) -> None:
        """Fails the unanswered commands of a session, or with None those of all sessions."""
        for id, (owner, future) in list(self._pending.items()):
            if session in (None, owner):
                del self._pending[id]
                if not future.done():
                    future.set_exception(error)

    async def _read(self) -> None:
        try:
            async for message in self._transport.messages:
                self._receive(message)
        finally:
            self.fail_pending(None, self._transport.closed_error())

    def _receive(self, data: bytes) -> None:
        if b"\\ud" in data:
            data = without_lone_surrogates(data)
        message = _DECODER.decode(data)
        if message.id is None:
            if session := self._sessions.get(message.session_id):
                for handler in session.handlers.get(message.method, ()):
                    handler(msgspec.json.decode(message.params))
        elif (callback := self.callbacks.pop(message.id, None)) and not message.error:
            callback(msgspec.json.decode(message.result))
        elif pending := self._pending.pop(message.id, None):
            _, future = pending
            if future.done():
                return
            if message.error:
                future.set_exception(CdpError(message.error.get("message")))
            else:
                future.set_result(msgspec.json.decode(message.result))


class CdpSession:
    """The commands and events of one target: the browser, a page, a separate frame or a worker."""

    def __init__(self, connection: CdpConnection, id: str) -> None:
        self.connection, self.id = connection, id
        self.handlers: dict[str, list[Handler]] = {}

    def on(self, handlers: dict[str, Handler]) -> None:
        for event, handler in handlers.items():
            self.handlers.setdefault(event, []).append(handler)

    def call(self, method: str, /, **params: Any) -> asyncio.Future[Json]:
        """Sends a command at once, so that several can be pending in a known order."""
        return self.connection.call(self.id, method, params)

    def call_then(self, method: str, callback: Handler) -> None:
        """Passes the answer to `callback` before any later event, which a future would not do."""
        self.connection.callbacks[self.connection.write(self.id, method, {})] = callback

    def send(self, method: str, /, **params: Any) -> None:
        """Sends a command, and ignores its answer."""
        self.connection.write(self.id, method, params)

    def send_if_daemon_dies(self, method: str, /, **params: Any) -> None:
        """Has a command sent once the daemon has gone, if the transport can do that."""
        self.connection.write(self.id, method, params, if_daemon_dies=True)


def exception_text(answer: Json) -> str | None:
    """Returns what an evaluated script threw, if it threw."""
    if details := answer.get("exceptionDetails"):
        return str(details.get("exception", {}).get("description", details["text"]))
    return None


def without_lone_surrogates(json: bytes) -> bytes:
    return _SURROGATE.sub(lambda match: b"\\ufffd" if match[1] else match[0], json)
