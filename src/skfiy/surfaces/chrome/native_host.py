"""The native messaging host: the program that Chrome starts for the extension.

It outlives daemons. It relays each connection to its socket to a channel of the extension, and
keeps the heartbeat file fresh. Its arguments are skfiy's home, and the origin that Chrome adds.
"""

import asyncio
import itertools
import os
import signal
import struct
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from skfiy import __version__
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, SkfiyError
from skfiy.model.policies import Decision
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.bridge import HEARTBEAT_SECONDS, bridge_socket, write_heartbeat
from skfiy.surfaces.chrome.commands import ExtensionReport, HeartbeatFile, PageControl, PolicySync
from skfiy.surfaces.web.chromium.transport import MAX_MESSAGE

LOCK_FILE = "chrome-native-host.lock"
HANDOVER_SECONDS = 0.5
"""How long the host of an extension that was reloaded gets to exit."""
POLICY_SECONDS = 1
MAX_CHANNELS = 64
LENGTH_PREFIX = struct.Struct("=I")
MAX_RECEIVED = 64 * 1024 * 1024
MAX_PART = 150_000
"""Chrome disconnects on a message over 1 MB, and JSON may spend six bytes on a character."""


class RelayedMessage(Data, tag="skfiy.relay"):
    """A message from the extension to the client on one channel."""

    channel: int
    text: str


class StatusReport(Data, tag="skfiy.report"):
    extension: ExtensionReport
    page_control: PageControl


class PolicyRequest(Data, tag="skfiy.host_policy.request"):
    id: int
    origin: str


ExtensionMessage = RelayedMessage | StatusReport | PolicyRequest
_DECODER: msgspec.json.Decoder[ExtensionMessage] = msgspec.json.Decoder(ExtensionMessage)


class NativeMessagingPort:
    """Exchanges JSON messages with Chrome on the standard streams, each after its length."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls) -> "NativeMessagingPort":
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
        return cls(reader, writer)

    async def messages(self) -> AsyncIterator[ExtensionMessage]:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                [length] = LENGTH_PREFIX.unpack(await self._reader.readexactly(LENGTH_PREFIX.size))
                if length > MAX_RECEIVED:
                    self.send_error(f"A message of {length:,} bytes is over the limit.")
                    return
                try:
                    message = _DECODER.decode(await self._reader.readexactly(length))
                except ValueError as error:
                    fix = "Run: skfiy chrome reload-extension"
                    self.send_error(f"The host did not understand a message: {error}. {fix}")
                else:
                    yield message

    def send(self, type: str, **fields: object) -> None:
        data = msgspec.json.encode({"type": type, **fields})
        if not self._writer.is_closing():
            self._writer.write(LENGTH_PREFIX.pack(len(data)) + data)

    def relay(self, channel: int, text: str) -> None:
        for start in range(0, len(text), MAX_PART):
            end = start + MAX_PART
            self.send("skfiy.relay", channel=channel, text=text[start:end], hasMore=end < len(text))

    def send_error(self, message: str) -> None:
        self.send("skfiy.host.error", message=message[:1000])


async def serve(home: Home, origin: str) -> None:
    port = await NativeMessagingPort.open()
    try:
        with FileLock(home.prepare().root / LOCK_FILE, HANDOVER_SECONDS, mode=0o600):
            await ExtensionRelay(home, origin, port).run()
    except Timeout:
        port.send_error("Another browser or profile is connected to skfiy. Turn it off there.")
    except (SkfiyError, OSError) as error:
        port.send_error(f"The native host cannot use {home.root}: {error}")


class ExtensionRelay:
    """Connects each client of the bridge's socket to a channel of the extension."""

    def __init__(self, home: Home, origin: str, port: NativeMessagingPort) -> None:
        self._home, self._port, self._rules = home, port, HostRules(home)
        self._beat = HeartbeatFile(1, 0, True, os.getpid(), __version__, origin)
        self._channels: dict[int, asyncio.StreamWriter] = {}
        self._numbers = itertools.count(1)

    async def run(self) -> None:
        address = bridge_socket(self._home)
        self._write_heartbeat()
        server = await asyncio.start_unix_server(self._serve_channel, address, limit=MAX_MESSAGE)
        address.chmod(0o600)
        listening = asyncio.create_task(self._listen())
        keeping_alive = asyncio.create_task(self._keep_alive())
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, listening.cancel)
        self._port.send("skfiy.host.ready", launchOrigin=self._beat.launch_origin)
        try:
            await asyncio.wait([listening, keeping_alive], return_when=asyncio.FIRST_COMPLETED)
        finally:
            server.close()
            address.unlink(missing_ok=True)
            for writer in self._channels.values():
                writer.transport.abort()
            self._beat.connected, self._beat.page_control = False, PageControl()
            self._write_heartbeat()

    async def _listen(self) -> None:
        async for message in self._port.messages():
            match message:
                case RelayedMessage(channel, text):
                    if (writer := self._channels.get(channel)) and not writer.is_closing():
                        writer.write(text.encode() + b"\0")
                case StatusReport(extension, page_control):
                    self._beat.extension, self._beat.page_control = extension, page_control
                    self._write_heartbeat()
                case PolicyRequest(id, origin):
                    policy, decision = self._rules.summary(), self._rules.decide(origin)
                    self._port.send(
                        "skfiy.host_policy.response", id=id, policy=policy, decision=decision
                    )

    async def _keep_alive(self) -> None:
        """Runs until the socket is removed, after which the extension starts a new host."""
        known = self._rules.entries()
        while bridge_socket(self._home).exists():
            if (entries := self._rules.entries()) != known:
                known = entries
                self._port.send("skfiy.host_policy.changed")
            if abs(time.time() - self._beat.observed_at) >= HEARTBEAT_SECONDS:
                self._write_heartbeat()
            await asyncio.sleep(POLICY_SECONDS)

    async def _serve_channel(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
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

    def _write_heartbeat(self) -> None:
        self._beat.observed_at = time.time()
        with suppress(OSError):  # On a full disk the heartbeat goes stale, but runs continue.
            write_heartbeat(self._home, self._beat)


class HostRules:
    """The user's host rules, for the extension. A project's rules apply only to its runs."""

    def __init__(self, home: Home) -> None:
        self._policy = Policy(home, Caller(Path("/"), {}))

    def entries(self) -> dict[str, Decision] | None:
        """Returns each pattern's decision, or None if the policy file is invalid."""
        try:
            return {rule.pattern: rule.decision for rule in self._policy.files()[0].rules["hosts"]}
        except BadInput:
            return None

    def summary(self) -> PolicySync:
        if (entries := self.entries()) is None:
            return PolicySync("broken")
        counts = Counter(entries.values())
        return PolicySync("synced", counts["allow"], counts["ask"], counts["deny"])

    def decide(self, origin: str) -> Decision:
        try:
            return self._policy.host(origin, is_users_browser=True).decision
        except BadInput:
            return "deny"


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[2].startswith("chrome-extension://"):
        sys.exit("Chrome starts this program for skfiy's extension. See `skfiy chrome status`.")
    os.umask(0o077)
    asyncio.run(serve(Home(Path(sys.argv[1])), sys.argv[2]))
