"""The transports to a launched app's pages: a debugging pipe, or else a debugging port."""

import asyncio
import http.client
import json
import os
import re
import shlex
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import psutil
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from skfiy.host.processes import Cleanup, ProcessIdentity
from skfiy.model.errors import Fault
from skfiy.model.fixes import Fix, Flag
from skfiy.surfaces.web.access import RequestFilter
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.chromium.browser import ChromiumBrowser
from skfiy.surfaces.web.chromium.transport import (
    MAX_MESSAGE,
    DeadMansSwitch,
    Transport,
    browser_closed,
    read_pipe,
)
from skfiy.surfaces.web.engine import EngineError
from skfiy.surfaces.web.surface import WebSurface

HOST = "127.0.0.1"
PORT_VARIABLE = "REMOTE_DEBUGGING_PORT"
CONNECT_SECONDS = 20
EXIT_POLL_SECONDS = 0.1
OLDEST_CHROMIUM = 120
NODE_PRELOAD = Path(__file__).with_name("pass_pipe.cjs")
USE_NATIVE = Fix("Use {} native for this app.", Flag("surface"))


class AppDebugger:
    """Offers an app a pipe and a port. Electron then takes only the pipe, and Qt only the port."""

    def __init__(self, folder: Path, cleanup: Cleanup) -> None:
        self._cleanup = cleanup
        self._port, self._pipe = DebuggingPort(), DebuggingPipe(folder, cleanup)
        self._uses_pipe = False

    def add_flags(self, command: str, env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """Returns the command and the environment that turn debugging on."""
        env = {**env, PORT_VARIABLE: str(self._port.number)}
        if PORT_VARIABLE in command:  # Such a command passes the port on by itself.
            return command, env
        flags = f"--remote-debugging-pipe --remote-debugging-port={self._port.number}"
        line = f"{with_flags(command, flags)} {self._pipe.redirections()}"
        return line, env | self._pipe.variables(env)

    async def owners(self, pids: set[int]) -> set[int]:
        """Returns those of the processes that have taken the pipe or the port."""
        if not (found := self._pipe.owners(pids)):
            return await self._port.owners(pids)
        self._uses_pipe = True
        self._pipe.close_on_exit(*found)
        return found

    async def attach(self, request_filter: RequestFilter) -> WebSurface:
        """Takes control of the app's pages. They keep their size, and handle their downloads."""
        if self._uses_pipe:
            delegate = self._pipe.delegate
        else:
            delegate = ChromiumBrowser(await self._port.connect(self._cleanup))
        browser = Browser(delegate, request_filter)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await browser.start()
        except (TimeoutError, EngineError) as error:
            cause = str(error) or f"none came in {CONNECT_SECONDS} s"
            message = f"The app's page cannot be reached: {cause}."
            raise Fault("launch_failed", message, USE_NATIVE) from None
        return WebSurface(browser)


class DebuggingPipe:
    """A debugging pipe, which unlike a port no other user can reach.

    It is two named pipes in a private folder, so that it can be opened again behind a wrapper.
    """

    def __init__(self, folder: Path, cleanup: Cleanup) -> None:
        self._folder = folder
        self._commands = _open_fifo(folder / "commands")
        self._answers = _open_fifo(folder / "answers")
        self._unsent = bytearray()
        self._loop = asyncio.get_running_loop()
        self._reader = asyncio.StreamReader(MAX_MESSAGE)
        self._exit_monitor: asyncio.Task[None] | None = None
        self._loop.add_reader(self._answers, self._read)
        cleanup.add("the debugging pipe", self._close)
        switch = DeadMansSwitch(self._commands, cleanup)
        transport = Transport(read_pipe(self._reader), self._send, _app_closed, switch.add)
        self.delegate = ChromiumBrowser(transport)
        self._identity = asyncio.create_task(self.delegate.identify())

    def redirections(self) -> str:
        """Returns the shell redirections to files 3 and 4, where Chromium expects the pipe."""
        folder = shlex.quote(str(self._folder))
        return f"3<{folder}/commands 4>{folder}/answers"

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that make a wrapper written in Node pass the pipe on."""
        preload = f"--require {json.dumps(str(NODE_PRELOAD), ensure_ascii=False)}"
        return {
            "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {preload}".lstrip(),
            "REMOTE_DEBUGGING_PIPE": str(self._folder),
        }

    def owners(self, pids: set[int]) -> set[int]:
        """Returns the one of these processes that has answered on the pipe, if one has."""
        if not self._identity.done():
            return set()
        identity = self._identity.result()
        _require_recent_chromium(identity.product)
        return pids & identity.pids

    def close_on_exit(self, pid: int) -> None:
        """Ends the connection with the app, since a wrapper may keep the pipe open for longer."""

        async def wait_for_exit() -> None:
            with suppress(psutil.Error):
                app = ProcessIdentity.of(psutil.Process(pid))
                while app.find():
                    await asyncio.sleep(EXIT_POLL_SECONDS)
            self._stop_reading()

        self._exit_monitor = asyncio.create_task(wait_for_exit())

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._reader.feed_data(os.read(self._answers, 1 << 20))

    def _send(self, message: bytes) -> None:
        self._unsent += message + b"\0"
        self._write()

    def _write(self) -> None:
        with suppress(BlockingIOError):
            del self._unsent[: os.write(self._commands, self._unsent)]
        if self._unsent:
            self._loop.add_writer(self._commands, self._write)
        else:
            self._loop.remove_writer(self._commands)

    def _stop_reading(self) -> None:
        self._loop.remove_reader(self._answers)
        self._reader.feed_eof()

    async def _close(self) -> None:
        self._identity.cancel()
        if self._exit_monitor:
            self._exit_monitor.cancel()
        self._stop_reading()
        await self.delegate.wait_closed()
        self._loop.remove_writer(self._commands)
        os.close(self._commands)
        os.close(self._answers)


class _VersionInfo(msgspec.Struct):
    """What a debugging port serves at `/json/version`."""

    user_agent: str = msgspec.field(name="User-Agent")
    socket_url: str = msgspec.field(name="webSocketDebuggerUrl")


class DebuggingPort:
    """A free loopback port, for an app that cannot take a pipe."""

    def __init__(self) -> None:
        with socket.create_server((HOST, 0)) as probe:
            self.number: int = probe.getsockname()[1]

    async def owners(self, pids: set[int]) -> set[int]:
        """Returns those of the processes that listen on the port. A child may share the socket."""
        found = set()
        for pid in pids:
            with suppress(psutil.Error):
                for each in psutil.Process(pid).net_connections("tcp"):
                    if each.status == psutil.CONN_LISTEN and each.laddr.port == self.number:
                        _require_loopback(each.laddr.ip)
                        found.add(pid)
        return found

    async def connect(self, cleanup: Cleanup) -> Transport:
        try:
            version = await asyncio.to_thread(self._fetch_version)
            _require_recent_chromium(version.user_agent)
            websocket = await connect(
                f"ws://{HOST}:{self.number}{urlsplit(version.socket_url).path}",
                proxy=None,
                compression=None,
                open_timeout=CONNECT_SECONDS,
                ping_interval=None,  # A dialog can block the app for any length of time.
                close_timeout=0,
                max_size=MAX_MESSAGE,
            )
        except (OSError, http.client.HTTPException, msgspec.MsgspecError, WebSocketException) as e:
            message = f"The app's debugging port does not speak the DevTools protocol: {e}."
            raise Fault("launch_failed", message, USE_NATIVE) from e
        outbox: asyncio.Queue[bytes] = asyncio.Queue()

        async def send_all() -> None:
            with suppress(WebSocketException):
                while True:
                    await websocket.send(await outbox.get(), text=True)

        async def messages() -> AsyncIterator[bytes]:
            with suppress(WebSocketException):
                while True:
                    yield await websocket.recv(decode=False)

        async def close() -> None:
            sending.cancel()
            await websocket.close()

        sending = asyncio.create_task(send_all())
        cleanup.add("the debugging connection", close)
        return Transport(messages(), outbox.put_nowait, _app_closed)

    def _fetch_version(self) -> _VersionInfo:
        server = http.client.HTTPConnection(HOST, self.number, timeout=CONNECT_SECONDS)
        with closing(server):
            server.request("GET", "/json/version")
            return msgspec.json.decode(server.getresponse().read(1 << 16), type=_VersionInfo)


def with_flags(command: str, flags: str) -> str:
    """Appends flags for the app to a command line. npm would keep those before a `--`."""
    npm = re.search(r"\bnpm\s[^;&|]*$", command)
    separator = " --" if npm and "--" not in npm[0].split() else ""
    return f"{command.rstrip()}{separator} {flags}"


def _open_fifo(path: Path) -> int:
    """Creates a named pipe, and opens it both ways so that neither side waits for the other."""
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def _require_loopback(address: str) -> None:
    if address != HOST:
        message = f"The app opened its debugging port on {address}, where others could use it."
        raise Fault("unsafe_port", message, f"Have it listen on {HOST} alone.")


def _require_recent_chromium(product: str) -> None:
    if (match := re.search(r"Chrome/(\d+)", product)) and int(match[1]) < OLDEST_CHROMIUM:
        message = f"The app has Chromium {match[1]}, and skfiy needs {OLDEST_CHROMIUM} or later."
        raise Fault("launch_failed", message, Fix("Upgrade it, or use {} native.", Flag("surface")))


def _app_closed() -> Fault:
    return browser_closed("The app has quit or crashed.")
