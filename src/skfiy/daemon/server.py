"""The daemon's life: it serves connections until it is stopped, replaced or idle."""

import asyncio
import re
import signal
import socket
import time
from contextlib import suppress
from typing import Any

from skfiy import __version__
from skfiy.companion.agent.assistant import Assistant
from skfiy.core.operation import Service
from skfiy.core.runs import RunManager
from skfiy.daemon.connection import Connection, read_frame
from skfiy.daemon.log import log_failure
from skfiy.daemon.recorder import Recorder
from skfiy.host import wire
from skfiy.host.home import Home
from skfiy.model.errors import SkfiyError

IDLE_SECONDS = 600.0
TICK_SECONDS = 5.0
HELLO_SECONDS = 30
FAREWELL_SECONDS = 5


class Daemon:
    def __init__(self, home: Home) -> None:
        self._home, self._runs = home, RunManager(home)
        self._connections: set[Connection] = set()
        self._leaving = asyncio.Event()
        self._service = Service(self._runs, Assistant(self._runs), self._leaving.set)
        self._last_busy = time.monotonic()

    async def serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._log_stray)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._leaving.set)
        self._inode = self._socket_inode()
        recorder = Recorder(self._runs)
        recording = asyncio.create_task(recorder.keep_current())
        server = await asyncio.start_unix_server(
            self._greet, sock=listener, backlog=socket.SOMAXCONN
        )
        while not self._leaving.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), TICK_SECONDS)
            self._tick()
        server.close()
        self._service.agent.stop()
        if self._socket_inode() == self._inode:
            self._home.socket.unlink(missing_ok=True)
        with suppress(SkfiyError):  # What is left stays on disk, for a later `end`.
            await self._runs.close()
        recording.cancel()
        recorder.write()
        farewells = (connection.finish(FAREWELL_SECONDS) for connection in self._connections)
        await asyncio.gather(*farewells)

    def _tick(self) -> None:
        self._runs.end_idle()
        if self._connections or self._runs.busy:
            self._last_busy = time.monotonic()
        # With its socket removed, nobody could ever reach this daemon again.
        unreachable = self._socket_inode() != self._inode or not self._home.root.exists()
        if unreachable or time.monotonic() - self._last_busy > IDLE_SECONDS:
            self._leaving.set()

    def _socket_inode(self) -> tuple[int, float] | None:
        with suppress(OSError):
            found = self._home.socket.lstat()
            return found.st_ino, found.st_mtime
        return None

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            hello = await asyncio.wait_for(read_frame(reader), HELLO_SECONDS)
            if hello and self._stays_for(hello[1]):
                writer.write(wire.pack(wire.WELCOME, __version__))
                await self._serve(Connection(reader, writer, hello[2], self._service))
        finally:
            writer.close()

    def _stays_for(self, version: str) -> bool:
        in_use = self._runs.busy or any(connection.busy for connection in self._connections)
        if _release(version) > _release(__version__) and not in_use:
            self._leaving.set()
        return not self._leaving.is_set()

    async def _serve(self, connection: Connection) -> None:
        self._connections.add(connection)
        try:
            await connection.serve()
        finally:
            self._connections.remove(connection)
            self._last_busy = time.monotonic()

    def _log_stray(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        log_failure(self._home.log, context["message"], context.get("exception"), self._runs.redact)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
