"""The booking ledger: a hash-chained log of every change to a booking."""

import getpass
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from skfiy.evidence.chain import BrokenLink, HashChain, UnreadableLine
from skfiy.model.caller import Caller
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput, Fault, disk_fault
from skfiy.verify.booking.models import Booking, BookingState, LedgerLine
from skfiy.verify.booking.shared import locked, require_local

VARIABLE = "SKFIY_BOOKING_LEDGER"
MAX_BYTES = 32 * 1024 * 1024


class _LedgerChain(HashChain[LedgerLine, LedgerLine]):
    """The ledger's line format: each line contains the SHA-256 of the line before it."""

    def encode(self, record: LedgerLine) -> tuple[bytes, str]:
        line = msgspec.json.encode(msgspec.structs.replace(record, previous=self.head))
        return line, sha256(line).hexdigest()

    def decode(self, line: bytes) -> tuple[LedgerLine, str]:
        record = msgspec.json.decode(line, type=LedgerLine)
        if record.schema_version > SCHEMA_VERSION:
            raise _NewerFormat
        if record.previous != self.head:
            raise BrokenLink
        return record, sha256(line).hexdigest()


class _NewerFormat(Exception):
    """A line was written by a newer skfiy."""


class Ledger:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.path, self.clock = path, clock
        # What was last read is cached, as callers poll the ledger.
        self._data, self._chain = b"", _LedgerChain()
        self._bookings: dict[str, Booking] = {}

    @classmethod
    def of(cls, caller: Caller) -> "Ledger":
        fix = f"Set {VARIABLE} to the file that all its users share, in a folder that exists."
        if not (given := caller.env.get(VARIABLE, "").strip()):
            raise BadInput("no_ledger", f"{VARIABLE} is not set, and there is no default.", fix)
        path = caller.path(given).resolve()
        if path.is_dir() or not path.parent.is_dir():
            raise BadInput("no_ledger", f"{path} cannot be the ledger's file.", fix)
        require_local(path.parent)
        return cls(path)

    def bookings(self) -> dict[str, Booking]:
        """Returns the bookings, oldest first. It needs no lock, as a partial line is ignored."""
        if (data := self._whole_lines()) != self._data:
            chain = _LedgerChain()
            self._bookings = self._read(chain, data)
            self._data, self._chain = data, chain
        for booking in self._bookings.values():
            lease = booking.lease if booking.state == "started" else None
            booking.expired = bool(lease and self.clock() >= lease.expires_at)
        return self._bookings

    @contextmanager
    def editing(self) -> Iterator["Edit"]:
        with locked(self.path) as file:
            bookings = self.bookings()
            yield Edit(self, file, copy(self._chain), bookings)

    def _whole_lines(self) -> bytes:
        if not self.path.exists():
            return b""
        if self.path.stat().st_size > MAX_BYTES:
            fix = "While no booking is started, move it away. The next request begins a new one."
            raise Fault("ledger_damaged", f"{self.path} has over {MAX_BYTES:,} bytes.", fix)
        data = self.path.read_bytes()
        whole = data[: data.rfind(b"\n") + 1]
        if (rest := data[len(whole) :]) and not b'{"schemaVersion":'.startswith(rest[:17]):
            raise self._damaged(whole.count(b"\n") + 1, "it is no line of a ledger")
        return whole

    def _read(self, chain: _LedgerChain, data: bytes) -> dict[str, Booking]:
        bookings: dict[str, Booking] = {}
        broken = "the line before it was changed or removed"
        try:
            for line in chain.read(BytesIO(data)):
                if line.request:
                    asked = msgspec.structs.asdict(line.request)
                    bookings[line.id] = Booking(id=line.id, state=line.state, **asked)
                elif line.id not in bookings:
                    raise self._damaged(chain.length, broken)
                booking = bookings[line.id]
                booking.state, booking.cleaned = line.state, line.cleaned
                booking.lease = line.lease or booking.lease
                booking.history.append(line)
        except BrokenLink:
            raise self._damaged(chain.length + 1, broken) from None
        except UnreadableLine as error:
            raise self._damaged(chain.length + 1, str(error)) from None
        except _NewerFormat:
            message = f"{self.path} is from a newer skfiy."
            raise BadInput("newer_format", message, "Upgrade skfiy.") from None
        return bookings

    def _damaged(self, number: int, why: str) -> Fault:
        fix = "Put back the file as skfiy wrote it. If the machine is free, move it away instead."
        return Fault("ledger_damaged", f"{self.path}:{number}: {why}.", fix)


class Edit:
    """The ledger while nobody else can write to it."""

    def __init__(
        self, ledger: Ledger, file: BinaryIO, chain: _LedgerChain, bookings: dict[str, Booking]
    ) -> None:
        self._ledger, self._file, self._chain = ledger, file, chain
        self.bookings = bookings

    def append(self, state: BookingState, id: str, lane: str, **details: Any) -> Booking:
        line = LedgerLine(
            schema_version=SCHEMA_VERSION,
            at=self._ledger.clock(),
            state=state,
            id=id,
            lane=lane,
            user=getpass.getuser(),
            **details,
        )
        # Half a line, left by a crash or a full disk, was never part of the history.
        self._file.truncate(self._chain.size)
        try:
            self._chain.append(self._file, line)
        except OSError as error:
            raise disk_fault(error) from error
        os.fsync(self._file.fileno())
        return self._ledger.bookings()[id]
