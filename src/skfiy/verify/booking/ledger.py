"""The ledger: lines that are only ever appended, each naming the hash of the one before."""

import getpass
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from skfiy.model.caller import Caller
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput, Fault
from skfiy.verify.booking.models import Booking, BookingState, LedgerLine
from skfiy.verify.booking.shared import locked, require_local

VARIABLE = "SKFIY_BOOKING_LEDGER"
MAX_BYTES = 32 * 1024 * 1024


class Ledger:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.path, self.clock = path, clock
        self._known: tuple[bytes, dict[str, Booking]] = b"", {}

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
        """Oldest first. It takes no lock, as a line counts only once it is whole."""
        return self._fold(self._whole_lines())

    @contextmanager
    def editing(self) -> Iterator["Edit"]:
        with locked(self.path) as file:
            yield Edit(self, file, self._whole_lines())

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

    def _fold(self, data: bytes) -> dict[str, Booking]:
        if data != self._known[0]:
            self._known = data, self._read(data.split(b"\n")[:-1])
        for booking in (bookings := self._known[1]).values():
            lease = booking.lease if booking.state == "started" else None
            booking.expired = bool(lease and self.clock() >= lease.expires_at)
        return bookings

    def _read(self, lines: list[bytes]) -> dict[str, Booking]:
        bookings: dict[str, Booking] = {}
        previous = ""
        for number, text in enumerate(lines, 1):
            try:
                line = msgspec.json.decode(text, type=LedgerLine)
            except ValueError as error:
                raise self._damaged(number, str(error)) from None
            if line.schema_version > SCHEMA_VERSION:
                message = f"{self.path} is from a newer skfiy."
                raise BadInput("newer_format", message, "Upgrade skfiy.")
            if line.previous != previous or not (line.request or line.id in bookings):
                raise self._damaged(number, "the line before it was changed or removed")
            if line.request:
                asked = msgspec.structs.asdict(line.request)
                bookings[line.id] = Booking(id=line.id, state=line.state, **asked)
            booking = bookings[line.id]
            booking.state, booking.cleaned = line.state, line.cleaned
            booking.lease = line.lease or booking.lease
            booking.history.append(line)
            previous = sha256(text).hexdigest()
        return bookings

    def _damaged(self, number: int, why: str) -> Fault:
        fix = "Put back the file as skfiy wrote it. If the machine is free, move it away instead."
        return Fault("ledger_damaged", f"{self.path}:{number}: {why}.", fix)


class Edit:
    """The ledger while nobody else can write to it."""

    def __init__(self, ledger: Ledger, file: BinaryIO, data: bytes) -> None:
        self._ledger, self._file, self._data = ledger, file, data
        self.bookings = ledger.bookings()

    def append(self, state: BookingState, id: str, lane: str, **details: Any) -> Booking:
        last = self._data[:-1].rpartition(b"\n")[2]
        line = LedgerLine(
            schema_version=SCHEMA_VERSION,
            at=self._ledger.clock(),
            state=state,
            id=id,
            lane=lane,
            user=getpass.getuser(),
            previous=sha256(last).hexdigest() if last else "",
            **details,
        )
        # Half a line, left by a crash or a full disk, was never part of the history.
        self._file.truncate(len(self._data))
        text = msgspec.json.encode(line) + b"\n"
        if self._file.write(text) != len(text):
            raise Fault("disk_full", f"{self._ledger.path} could not grow.", "Free some space.")
        os.fsync(self._file.fileno())
        return self._ledger.bookings()[id]
