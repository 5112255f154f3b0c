"""Native Messaging: JSON on the standard streams, each message after its length."""

import asyncio
import struct
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec

from skfiy.model.data import Data
from skfiy.surfaces.chrome.commands import ExtensionReport, PageControl

LENGTH = struct.Struct("=I")
MAX_RECEIVED = 64 * 1024 * 1024
PART = 150_000
"""Chrome hangs up on a message over 1 MB, and JSON may spend six bytes on a character."""


class Relayed(Data, tag="skfiy.relay"):
    channel: int
    text: str


class Report(Data, tag="skfiy.report"):
    extension: ExtensionReport
    page_control: PageControl


class PolicyRequest(Data, tag="skfiy.host_policy.request"):
    id: int
    origin: str


Received = Relayed | Report | PolicyRequest
_DECODER: msgspec.json.Decoder[Received] = msgspec.json.Decoder(Received)


class Port:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls) -> "Port":
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
        return cls(reader, writer)

    async def messages(self) -> AsyncIterator[Received]:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                [length] = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
                if length > MAX_RECEIVED:
                    self.complain(f"A message of {length:,} bytes is over the limit.")
                    return
                try:
                    message = _DECODER.decode(await self._reader.readexactly(length))
                except ValueError as error:
                    fix = "Run: skfiy chrome reload-extension"
                    self.complain(f"The host did not understand a message: {error}. {fix}")
                else:
                    yield message

    def send(self, type: str, **fields: object) -> None:
        data = msgspec.json.encode({"type": type, **fields})
        if not self._writer.is_closing():
            self._writer.write(LENGTH.pack(len(data)) + data)

    def relay(self, channel: int, text: str) -> None:
        for start in range(0, len(text), PART):
            end = start + PART
            self.send("skfiy.relay", channel=channel, text=text[start:end], hasMore=end < len(text))

    def complain(self, message: str) -> None:
        self.send("skfiy.host.error", message=message[:1000])
