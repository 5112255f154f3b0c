"""Joins each caller on the socket to a channel of the extension, and keeps the heartbeat."""

import asyncio
import itertools
import os
import signal
import time
from contextlib import suppress

from filelock import FileLock, Timeout

from skfiy import __version__
from skfiy.host.home import Home
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.chrome.bridge import BEAT_SECONDS, MAX_MESSAGE, bridge_socket, write_beat
from skfiy.surfaces.chrome.commands import Beat, PageControl
from skfiy.surfaces.chrome.native_host.port import PolicyRequest, Port, Relayed, Report
from skfiy.surfaces.chrome.native_host.rules import HostRules

LOCK = "chrome-native-host.lock"
HANDOVER_SECONDS = 0.5
"""How long the host of an extension that was reloaded gets to leave."""
POLICY_SECONDS = 1
MAX_CHANNELS = 64


async def serve(home: Home, origin: str) -> None:
    port = await Port.open()
    try:
        with FileLock(home.prepare().root / LOCK, HANDOVER_SECONDS, mode=0o600):
            await Relay(home, origin, port).run()
    except Timeout:
        port.complain("Another browser or profile is connected to skfiy. Turn it off there.")
    except (SkfiyError, OSError) as error:
        port.complain(f"The native host cannot use {home.root}: {error}")


class Relay:
    def __init__(self, home: Home, origin: str, port: Port) -> None:
        self._home, self._port, self._rules = home, port, HostRules(home)
        self._beat = Beat(1, 0, True, os.getpid(), __version__, origin)
        self._channels: dict[int, asyncio.StreamWriter] = {}
        self._numbers = itertools.count(1)

    async def run(self) -> None:
        address = bridge_socket(self._home)
        self._write_beat()
        server = await asyncio.start_unix_server(self._serve, address, limit=MAX_MESSAGE)
        address.chmod(0o600)
        listening = asyncio.create_task(self._listen())
        ticking = asyncio.create_task(self._tick())
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, listening.cancel)
        self._port.send("skfiy.host.ready", launchOrigin=self._beat.launch_origin)
        try:
            await asyncio.wait([listening, ticking], return_when=asyncio.FIRST_COMPLETED)
        finally:
            server.close()
            address.unlink(missing_ok=True)
            for writer in self._channels.values():
                writer.transport.abort()
            self._beat.connected, self._beat.page_control = False, PageControl()
            self._write_beat()

    async def _listen(self) -> None:
        async for message in self._port.messages():
            match message:
                case Relayed(channel, text):
                    if (writer := self._channels.get(channel)) and not writer.is_closing():
                        writer.write(text.encode() + b"\0")
                case Report(extension, page_control):
                    self._beat.extension, self._beat.page_control = extension, page_control
                    self._write_beat()
                case PolicyRequest(id, origin):
                    policy, decision = self._rules.summary(), self._rules.decide(origin)
                    self._port.send(
                        "skfiy.host_policy.response", id=id, policy=policy, decision=decision
                    )

    async def _tick(self) -> None:
        """Until the socket is removed. The extension then starts a host that makes a new one."""
        known = self._rules.entries()
        while bridge_socket(self._home).exists():
            if (entries := self._rules.entries()) != known:
                known = entries
                self._port.send("skfiy.host_policy.changed")
            if abs(time.time() - self._beat.observed_at) >= BEAT_SECONDS:
                self._write_beat()
            await asyncio.sleep(POLICY_SECONDS)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._channels) >= MAX_CHANNELS:
            writer.close()
            return
        channel = next(self._numbers)
        self._channels[channel] = writer
        try:
            with suppress(EOFError, asyncio.LimitOverrunError, OSError, UnicodeDecodeError):
                while True:
                    self._port.relay(channel, (await reader.readuntil(b"\0"))[:-1].decode())
        finally:
            del self._channels[channel]
            writer.close()
            self._port.send("skfiy.hang_up", channel=channel)

    def _write_beat(self) -> None:
        self._beat.observed_at = time.time()
        with suppress(OSError):  # On a full disk it goes stale, and runs go on.
            write_beat(self._home, self._beat)
