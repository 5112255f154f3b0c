"""A client of the Chrome DevTools Protocol."""

import asyncio
import itertools
import re
from collections.abc import AsyncIterable, Callable
from typing import Any

import msgspec

from skfiy.model.errors import Fault

Json = dict[str, Any]
Handler = Callable[[Json], None]


class CdpError(Exception):
    """The browser refused a command, most often as what it was meant for has gone."""


class Message(msgspec.Struct, rename="camel"):
    id: int | None = None
    method: str = ""
    session_id: str = ""
    params: msgspec.Raw = msgspec.Raw(b"{}")
    result: msgspec.Raw = msgspec.Raw(b"{}")
    error: Json | None = None


class Connection:
    def __init__(
        self,
        messages: AsyncIterable[bytes],
        write: Callable[[bytes], None],
        on_loss: Callable[[], Fault],
        write_if_lost: Callable[[bytes], None] = lambda _message: None,
    ) -> None:
        self._write, self._on_loss, self._write_if_lost = write, on_loss, write_if_lost
        self._ids = itertools.count(1)
        self._waiting: dict[int, tuple[str, asyncio.Future[Json]]] = {}
        self._sessions: dict[str, Session] = {}
        self.handlers: dict[int, Handler] = {}
        self.browser = self.session("")
        self._reading = asyncio.create_task(self._read(messages))

    def session(self, id: str) -> "Session":
        return self._sessions.setdefault(id, Session(self, id))

    def check(self) -> None:
        if self._reading.done():
            raise self._on_loss()

    async def closed(self) -> None:
        await asyncio.wait([self._reading])

    def write(self, session: str, method: str, params: Json, if_lost: bool = False) -> int:
        id = next(self._ids)
        message: Json = {"id": id, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        if not self._reading.done():
            (self._write_if_lost if if_lost else self._write)(msgspec.json.encode(message))
        return id

    def ask(self, session: str, method: str, params: Json) -> asyncio.Future[Json]:
        self.check()
        if session not in self._sessions:
            raise CdpError("The target has closed.")
        future = asyncio.get_running_loop().create_future()
        # Whoever asked may have stopped waiting by the time that it fails.
        future.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._waiting[self.write(session, method, params)] = (session, future)
        return future

    def detach(self, session: str) -> None:
        self._sessions.pop(session, None)
        self.fail(session, CdpError("The target has closed."))

    def fail(self, session: str | None, error: Exception) -> None:
        for id, (owner, future) in list(self._waiting.items()):
            if session in (None, owner):
                del self._waiting[id]
                if not future.done():
                    future.set_exception(error)

    async def _read(self, messages: AsyncIterable[bytes]) -> None:
        try:
            async for message in messages:
                self._receive(message)
        finally:
            self.fail(None, self._on_loss())

    def _receive(self, data: bytes) -> None:
        message = _MESSAGE.decode(_SURROGATE.sub(_keep_pairs, data) if b"\\ud" in data else data)
        if message.id is None:
            session = self._sessions.get(message.session_id)
            for handler in session.handlers.get(message.method, ()) if session else ():
                handler(msgspec.json.decode(message.params))
        elif (then := self.handlers.pop(message.id, None)) and not message.error:
            then(msgspec.json.decode(message.result))
        elif (waiting := self._waiting.pop(message.id, None)) and not waiting[1].done():
            if message.error:
                waiting[1].set_exception(CdpError(message.error.get("message")))
            else:
                waiting[1].set_result(msgspec.json.decode(message.result))


_MESSAGE = msgspec.json.Decoder(Message)
# A page's strings may hold half of a surrogate pair, which is not text.
_SURROGATE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


def _keep_pairs(match: re.Match[bytes]) -> bytes:
    return b"\\ufffd" if match[1] else match[0]


class Session:
    def __init__(self, connection: Connection, id: str) -> None:
        self.connection, self.id = connection, id
        self.handlers: dict[str, list[Handler]] = {}

    def on(self, events: dict[str, Handler]) -> None:
        for method, handler in events.items():
            self.handlers.setdefault(method, []).append(handler)

    def ask(self, method: str, /, **params: Any) -> asyncio.Future[Json]:
        """Sent at once, so that several can be under way, in order."""
        return self.connection.ask(self.id, method, params)

    def then(self, method: str, handler: Handler) -> None:
        """Hands the answer on in its place among the events, which a future would not."""
        self.connection.handlers[self.connection.write(self.id, method, {})] = handler

    def tell_if_lost(self, method: str, /, **params: Any) -> None:
        """The browser gets it only once the daemon has gone, if this connection can see to that."""
        self.connection.write(self.id, method, params, if_lost=True)

    def tell(self, method: str, /, **params: Any) -> None:
        """For a command whose answer is of no use."""
        self.connection.write(self.id, method, params)
