"""The debugging port of a launched app that takes no pipe: finding its owner, and connecting."""

import asyncio
import http.client
import re
import socket
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from urllib.parse import urlsplit

import msgspec
import psutil
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from skfiy.host.cleanup import Cleanup
from skfiy.model.errors import Fault
from skfiy.surfaces.web.cdp import Connection
from skfiy.surfaces.web.chromium.launch import MAX_MESSAGE

HOST = "127.0.0.1"
VARIABLE = "REMOTE_DEBUGGING_PORT"
SECONDS = 20
OLDEST_CHROMIUM = 120


class _Version(msgspec.Struct):
    agent: str = msgspec.field(name="User-Agent")
    socket: str = msgspec.field(name="webSocketDebuggerUrl")


class DebuggingPort:
    def __init__(self) -> None:
        with socket.create_server((HOST, 0)) as probe:
            self.number: int = probe.getsockname()[1]

    async def owners(self, pids: set[int]) -> set[int]:
        """Those of these processes that listen on it. A child may have inherited the socket."""
        found = set()
        for pid in pids:
            with suppress(psutil.Error):
                for each in psutil.Process(pid).net_connections("tcp"):
                    if each.status == psutil.CONN_LISTEN and each.laddr.port == self.number:
                        _require_loopback(each.laddr.ip)
                        found.add(pid)
        return found

    async def connect(self, cleanup: Cleanup) -> Connection:
        try:
            version = await asyncio.to_thread(self._version)
            require_recent(version.agent)
            address = f"ws://{HOST}:{self.number}{urlsplit(version.socket).path}"
            # A dialog can hold the app up for as long as it likes, so nothing pings it.
            line = await connect(
                address,
                proxy=None,
                compression=None,
                open_timeout=SECONDS,
                ping_interval=None,
                close_timeout=0,
                max_size=MAX_MESSAGE,
            )
        except (OSError, http.client.HTTPException, msgspec.MsgspecError, WebSocketException) as e:
            message = f"The app's debugging port does not speak the DevTools protocol: {e}."
            raise Fault("launch_failed", message, "Use --surface native for this app.") from e
        outbox: asyncio.Queue[bytes] = asyncio.Queue()

        async def send_all() -> None:
            with suppress(WebSocketException):
                while True:
                    await line.send(await outbox.get(), text=True)

        async def messages() -> AsyncIterator[bytes]:
            with suppress(WebSocketException):
                while True:
                    yield await line.recv(decode=False)

        async def hang_up() -> None:
            sending.cancel()
            await line.close()

        sending = asyncio.create_task(send_all())
        cleanup.add("the debugging connection", hang_up)
        return Connection(messages(), outbox.put_nowait, app_closed)

    def _version(self) -> _Version:
        with closing(http.client.HTTPConnection(HOST, self.number, timeout=SECONDS)) as server:
            server.request("GET", "/json/version")
            return msgspec.json.decode(server.getresponse().read(1 << 16), type=_Version)


def _require_loopback(address: str) -> None:
    if address != HOST:
        message = f"The app opened its debugging port on {address}, where others could use it."
        raise Fault("unsafe_port", message, f"Have it listen on {HOST} alone.")


def require_recent(agent: str) -> None:
    if (match := re.search(r"Chrome/(\d+)", agent)) and int(match[1]) < OLDEST_CHROMIUM:
        message = f"The app has Chromium {match[1]}, and skfiy needs {OLDEST_CHROMIUM} or later."
        raise Fault("launch_failed", message, "Upgrade it, or use --surface native.")


def app_closed() -> Fault:
    fix = "`skfiy end` still writes the reports; then begin again."
    return Fault("browser_closed", "The app has quit or crashed.", fix)
