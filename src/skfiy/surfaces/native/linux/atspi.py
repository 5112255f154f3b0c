"""A client of the AT-SPI bus, which finds apps, calls them, and receives their events."""

import asyncio
import io
import os
import socket
import struct
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from dbus_fast import Message, MessageType
from dbus_fast._private.address import parse_address
from dbus_fast._private.unmarshaller import Unmarshaller

from skfiy.surfaces.native.backend import AppNotResponding, UnsupportedOperation

HEADER_BYTES = 16
ROOT_PATH = "/org/a11y/atspi/accessible/root"
NULL_PATH = "/org/a11y/atspi/null"
REGISTRY = "org.a11y.atspi.Registry"
DBUS = "org.freedesktop.DBus"
PROPERTIES = f"{DBUS}.Properties"
EVENTS = ("object:", "window:")
REPLY_SECONDS = 2.0
MAX_SHOWN_PATHS = 50
MAX_PENDING_CALLS = 400
"""This is well below the number of unanswered calls that a bus allows."""


class DBusCall(NamedTuple):
    """A D-Bus method call, without its destination."""

    path: str
    interface: str
    """The interface's name. For one of AT-SPI's own, the last part is enough."""
    member: str
    signature: str = ""
    body: tuple[Any, ...] = ()


def get_property(path: str, interface: str, name: str) -> DBusCall:
    """Returns the call that reads one of an element's AT-SPI properties."""
    return DBusCall(path, PROPERTIES, "Get", "ss", (f"org.a11y.atspi.{interface}", name))


class AtspiBus:
    """The desktop's accessibility bus."""

    def __init__(self, connection: "DBusConnection") -> None:
        self._connection = connection
        self._peers: dict[int, AtspiPeer] = {}
        self._pids: dict[str, int] = {}
        connection.on_signal = self._dispatch

    @classmethod
    async def connect(cls, address: str) -> "AtspiBus":
        bus = cls(await DBusConnection.open(address))
        await bus._call_bus("Hello")
        # GTK 3 sends no events until a client has registered for them.
        path = "/org/a11y/atspi/registry"
        calls = [DBusCall(path, "Registry", "RegisterEvent", "s", (event,)) for event in EVENTS]
        await bus._connection.call(REGISTRY, calls)
        return bus

    async def peer(self, pid: int) -> "AtspiPeer | None":
        """Finds a process on the bus. No other app is called, so a frozen one cannot block this."""
        if pid not in self._peers:
            list_apps = DBusCall(ROOT_PATH, "Accessible", "GetChildren")
            [listed] = await self._connection.call(REGISTRY, [list_apps])
            for name, _ in listed or ():
                if name not in self._pids:
                    self._pids[name] = await self._call_bus("GetConnectionUnixProcessID", name)
                if self._pids[name] == pid:
                    peer = AtspiPeer(self._connection, name)
                    await peer.identify()
                    await self._call_bus("AddMatch", f"type='signal',sender='{name}'")
                    return self._peers.setdefault(pid, peer)
        return self._peers.get(pid)

    async def _call_bus(self, member: str, *arguments: str) -> Any:
        call = DBusCall("/org/freedesktop/DBus", DBUS, member, "s" * len(arguments), arguments)
        return (await self._connection.call(DBUS, [call]))[0]

    def _dispatch(self, signal: Message) -> None:
        for peer in self._peers.values():
            if peer.name == signal.sender:
                peer.changed.set()
                if signal.member == "StateChanged" and signal.body[:2] == ["showing", 1]:
                    peer.shown_paths.append(signal.path or NULL_PATH)


class AtspiPeer:
    """One app on the accessibility bus."""

    def __init__(self, connection: "DBusConnection", name: str) -> None:
        self._connection, self.name = connection, name
        self.toolkit = ""
        """The toolkit's name and major version, such as `gtk3` or `qt5`."""
        self.changed = asyncio.Event()
        """This event is set whenever the app sends a signal."""
        self.shown_paths: deque[str] = deque(maxlen=MAX_SHOWN_PATHS)
        """The elements that the app has lately reported as shown."""
        self._address = ""
        """The address for direct connections, if the app accepts them, as GTK 3 and Chromium do."""

    async def identify(self) -> None:
        """Asks for the app's toolkit, and switches to a direct connection if it offers one."""
        name, version, address = await self.call(
            get_property(ROOT_PATH, "Application", "ToolkitName"),
            get_property(ROOT_PATH, "Application", "Version"),
            DBusCall(ROOT_PATH, "Application", "GetApplicationBusAddress"),
        )
        self.toolkit = f"{name or ''}{(version or '')[:1]}".lower()
        if address:
            with suppress(OSError):  # A sandboxed app's socket is out of reach.
                async with asyncio.timeout(REPLY_SECONDS):
                    self._connection = await DBusConnection.open(address)
                self._address = address

    async def call(self, *calls: DBusCall) -> list[Any]:
        values = []
        for start in range(0, len(calls), MAX_PENDING_CALLS):
            batch = calls[start : start + MAX_PENDING_CALLS]
            try:
                async with asyncio.timeout(REPLY_SECONDS):
                    values += await self._connection.call(self.name, batch)
            except TimeoutError:
                raise AppNotResponding("the app does not answer") from None
        return values

    async def send_action(self, call: DBusCall) -> None:
        """Sends an action without waiting for it to end, since it may run a modal dialog.

        GTK 3 answers nothing on a connection while an action from it runs, so each action gets a
        new connection. If that closes during the action, the next key press hangs the app.
        """
        if not self._address:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._connection.call(self.name, [call]), 0.02)
            return
        with ExitStack() as stack:
            try:
                async with asyncio.timeout(2 * REPLY_SECONDS):
                    sock = stack.enter_context(await connect_socket(self._address))
                    await ping(sock, self.name)
            except OSError:
                reason = "the app takes no accessibility action just now"
                raise UnsupportedOperation(reason) from None
            with suppress(OSError):
                await asyncio.wait_for(send_with_own_socket(sock, self.name, call), REPLY_SECONDS)


class DBusConnection:
    """A connection to a bus, or directly to an app, that can make hundreds of calls at once.

    It uses only dbus-fast's codec. That library's own connection needs a bus, writes each message
    separately, and fails when the socket is full.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._serials = count(1)
        self._pending: dict[int, tuple[_ReplyBatch, int]] = {}
        self.on_signal: Callable[[Message], None] = lambda _signal: None
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def open(cls, address: str) -> "DBusConnection":
        """Connects to a D-Bus address, or raises `OSError`. A frozen peer blocks it for ever."""
        return cls(*await asyncio.open_unix_connection(sock=await connect_socket(address)))

    async def call(self, name: str, calls: Sequence[DBusCall]) -> list[Any]:
        """Sends D-Bus calls, and returns each reply's value, or None for a call that failed."""
        batch, data = _ReplyBatch(len(calls)), bytearray()
        if not calls or self._listening.done():
            return batch.values
        serials = [next(self._serials) for _ in calls]
        for index, (serial, call) in enumerate(zip(serials, calls, strict=True)):
            # A variant is not hashable, so a call that has one cannot be cached.
            encode = _encode_call if "v" in call.signature else _encode_call_cached
            data += _with_serial(encode(name, call), serial)
            self._pending[serial] = batch, index
        self._writer.write(data)
        try:
            await batch.done
        finally:
            for serial in serials:
                self._pending.pop(serial, None)
        return batch.values

    async def _listen(self) -> None:
        pending = b""
        with suppress(ConnectionError):
            while chunk := await self._reader.read(1 << 18):
                pending, start = pending + chunk, 0
                while (end := _end_of_message(pending, start)) <= len(pending):
                    stream: Any = io.BytesIO(pending[start:end])
                    if message := Unmarshaller(stream).unmarshall():
                        self._dispatch(message)
                    start = end
                pending = pending[start:]
        for batch, _ in self._pending.values():
            if not batch.done.done():
                batch.done.set_result(None)

    def _dispatch(self, message: Message) -> None:
        if message.message_type is MessageType.SIGNAL:
            self.on_signal(message)
        elif waiting := self._pending.get(message.reply_serial):
            batch, index = waiting
            batch.values[index] = _reply_value(message)
            batch.missing -= 1
            if not batch.missing and not batch.done.done():
                batch.done.set_result(None)


class _ReplyBatch:
    """The replies to a group of calls that were sent together."""

    def __init__(self, size: int) -> None:
        self.values: list[Any] = [None] * size
        self.missing = size
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()


async def connect_socket(address: str) -> socket.socket:
    """Opens a socket to a D-Bus address, and authenticates on it."""
    _, options = parse_address(address)[0]
    loop, sock = asyncio.get_running_loop(), socket.socket(socket.AF_UNIX)
    user = str(os.geteuid()).encode().hex()
    try:
        sock.setblocking(False)
        await loop.sock_connect(sock, options.get("path") or f"\0{options.get('abstract', '')}")
        for line, expected in ((f"\0AUTH EXTERNAL {user}", b"OK"), ("NEGOTIATE_UNIX_FD", b"AGREE")):
            sock.sendall(f"{line}\r\n".encode())
            if not (await loop.sock_recv(sock, 1024)).startswith(expected):
                raise ConnectionRefusedError(address)
        sock.sendall(b"BEGIN\r\n")
    except BaseException:
        sock.close()
        raise
    return sock


async def ping(sock: socket.socket, name: str) -> None:
    """Pings a D-Bus peer, which would lose a file descriptor that came with the handshake."""
    call = DBusCall("/", "org.freedesktop.DBus.Peer", "Ping")
    sock.sendall(_with_serial(_encode_call(name, call), 1))
    if not await asyncio.get_running_loop().sock_recv(sock, 1024):
        raise ConnectionResetError


async def send_with_own_socket(sock: socket.socket, name: str, call: DBusCall) -> None:
    """Sends one call with this socket's own file descriptor attached, and waits for the reply.

    The app's copy of the descriptor keeps the connection open until it has finished the call.
    """
    loop = asyncio.get_running_loop()
    message = _with_serial(_encode_call(name, call, [sock.fileno()]), 2)
    sent = socket.send_fds(sock, [message], [sock.fileno()])
    await loop.sock_sendall(sock, message[sent:])
    await loop.sock_recv(sock, 1024)


def _encode_call(name: str, call: DBusCall, fds: Sequence[int] = ()) -> bytes:
    path, interface, member, signature, body = call
    interface = interface if "." in interface else f"org.a11y.atspi.{interface}"
    message = Message(name, path, interface, member, signature=signature, body=list(body))
    message.unix_fds = list(fds)
    return bytes(message._marshall(bool(fds)))


_encode_call_cached = lru_cache(maxsize=20_000)(_encode_call)


def _with_serial(message: bytes, serial: int) -> bytes:
    return message[:8] + struct.pack("<I", serial) + message[12:]


def _end_of_message(data: bytes, start: int) -> int:
    if len(data) < start + HEADER_BYTES:
        return start + HEADER_BYTES
    order = "<" if data[start] == ord("l") else ">"
    body, _, fields = struct.unpack_from(f"{order}III", data, start + 4)
    return int(start + HEADER_BYTES + fields + -fields % 8 + body)


def _reply_value(reply: Message) -> Any:
    if reply.message_type is MessageType.ERROR or not reply.body:
        return None
    if len(reply.body) > 1:
        return reply.body
    return reply.body[0].value if reply.signature == "v" else reply.body[0]
