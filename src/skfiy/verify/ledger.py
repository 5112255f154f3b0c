"""The files that a test machine's users share: the booking ledger, and each lease's files."""

import fcntl
import getpass
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import psutil

from skfiy.evidence.chain import BrokenLink, HashChain, UnreadableLine
from skfiy.host.storage import load_json, write_json
from skfiy.model.caller import Caller
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput, Fault, Refused, SkfiyError, disk_fault
from skfiy.verify.models import (
    Booking,
    BookingState,
    Lease,
    LeaseState,
    LedgerLine,
    Receipt,
    StopReason,
)

LEDGER_VARIABLE = "SKFIY_BOOKING_LEDGER"
MAX_LEDGER_BYTES = 32 * 1024 * 1024
LINE_PREFIX = b'{"schemaVersion":'
LOCK_SECONDS = 10
NETWORK_FILESYSTEM = "nfs|cifs|smb|afp|webdav|davfs|sshfs|ceph|gluster|lustre"


class Ledger:
    """An append-only, hash-chained log of every change to a booking."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.path, self.clock = path, clock
        # What was last read is cached, as callers poll the ledger.
        self._data, self._chain = b"", _LedgerChain()
        self._bookings: dict[str, Booking] = {}

    @classmethod
    def of(cls, caller: Caller) -> "Ledger":
        """Opens the ledger that the caller's environment names."""
        fix = f"Set {LEDGER_VARIABLE} to a file that all users share, in a folder that exists."
        if not (name := caller.env.get(LEDGER_VARIABLE, "").strip()):
            raise BadInput("no_ledger", f"{LEDGER_VARIABLE} is not set, and has no default.", fix)
        path = caller.path(name).resolve()
        if path.is_dir() or not path.parent.is_dir():
            raise BadInput("no_ledger", f"{path} cannot be the ledger's file.", fix)
        _require_local_disk(path.parent)
        return cls(path)

    def bookings(self) -> dict[str, Booking]:
        """Returns the bookings, oldest first. It needs no lock, as a partial line is ignored."""
        if (data := self._read_complete_lines()) != self._data:
            chain = _LedgerChain()
            self._bookings = self._parse(chain, data)
            self._data, self._chain = data, chain
        for booking in self._bookings.values():
            lease = booking.lease if booking.state == "started" else None
            booking.expired = bool(lease and self.clock() >= lease.expires_at)
        return self._bookings

    @contextmanager
    def transaction(self) -> Iterator["LedgerTransaction"]:
        """Locks the ledger against other writers."""
        with _locked(self.path) as file:
            bookings = self.bookings()
            yield LedgerTransaction(self, bookings, file, copy(self._chain))

    def _read_complete_lines(self) -> bytes:
        if not self.path.exists():
            return b""
        if self.path.stat().st_size > MAX_LEDGER_BYTES:
            fix = "While no booking is started, move it away. The next request begins a new one."
            raise Fault("ledger_damaged", f"{self.path} has over {MAX_LEDGER_BYTES:,} bytes.", fix)
        complete, newline, partial = self.path.read_bytes().rpartition(b"\n")
        complete += newline
        if not LINE_PREFIX.startswith(partial[: len(LINE_PREFIX)]):
            raise self._damage_at(complete.count(b"\n") + 1, "it is not a line of a ledger")
        return complete

    def _parse(self, chain: "_LedgerChain", data: bytes) -> dict[str, Booking]:
        bookings: dict[str, Booking] = {}
        broken = "the line before it was changed or removed"
        try:
            for line in chain.read(BytesIO(data)):
                if line.request:
                    request = msgspec.structs.asdict(line.request)
                    bookings[line.id] = Booking(id=line.id, state=line.state, **request)
                elif line.id not in bookings:
                    raise self._damage_at(chain.length, broken)
                booking = bookings[line.id]
                booking.state, booking.cleaned = line.state, line.cleaned
                booking.lease = line.lease or booking.lease
                booking.history.append(line)
        except BrokenLink:
            raise self._damage_at(chain.length + 1, broken) from None
        except UnreadableLine as error:
            raise self._damage_at(chain.length + 1, str(error)) from None
        except _NewerFormat:
            message = f"{self.path} is from a newer skfiy."
            raise BadInput("newer_format", message, "Upgrade skfiy.") from None
        return bookings

    def _damage_at(self, line_number: int, cause: str) -> Fault:
        fix = "Put back the file as skfiy wrote it. If the machine is free, move it away instead."
        return Fault("ledger_damaged", f"{self.path}:{line_number}: {cause}.", fix)


@dataclass
class LedgerTransaction:
    """A locked ledger, to which lines can be appended."""

    ledger: Ledger
    bookings: dict[str, Booking]
    file: BinaryIO
    chain: "_LedgerChain"

    def append(self, state: BookingState, id: str, lane: str, **details: Any) -> Booking:
        """Moves a booking to a new state, and returns the updated booking."""
        line = LedgerLine(
            schema_version=SCHEMA_VERSION,
            at=self.ledger.clock(),
            state=state,
            id=id,
            lane=lane,
            user=getpass.getuser(),
            **details,
        )
        # Half a line, left by a crash or a full disk, was never part of the history.
        self.file.truncate(self.chain.size)
        try:
            self.chain.append(self.file, line)
        except OSError as error:
            raise disk_fault(error) from error
        os.fsync(self.file.fileno())
        return self.ledger.bookings()[id]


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
    """A line of the ledger was written by a newer skfiy."""


class LeaseFiles:
    """The files of one lease. Every write goes through `update`, and reads need no lock."""

    def __init__(self, ledger: Ledger, lease: Lease) -> None:
        self.ledger, self.lease = ledger, lease
        self.folder = ledger.path.with_name(f"{ledger.path.name}.leases") / lease.id
        self.records = self.folder / "records"
        """The folder for the facts and the subject's output. Other users cannot read it."""

    def state(self) -> LeaseState:
        return load_json(self.folder / "lease.json", LeaseState) or LeaseState(lease=self.lease)

    def receipt(self) -> Receipt | None:
        return load_json(self.folder / "receipt.json", Receipt)

    def stop_reason(self) -> StopReason | None:
        """Reads the stop file. An empty one counts, so that `touch` can stop an attempt."""
        if not os.path.lexists(path := self.folder / "stop"):
            return None
        with suppress(SkfiyError):
            if reason := load_json(path, StopReason):
                return reason
        return StopReason("stop_file", "Someone made the stop file.")

    @contextmanager
    def update(self) -> Iterator[LeaseState]:
        """Locks the lease's files and yields its state, which is saved unless the block raises."""
        for folder in (self.folder.parent, self.folder):
            if not folder.exists():
                folder.mkdir(0o700, exist_ok=True)
                _share_with_group(folder)
        with _locked(self.folder / "lease.lock"):
            state = self.state()
            yield state
            self._write("lease.json", state)

    def stop(self, code: str, reason: str) -> None:
        """Writes the stop file, unless the attempt has already been stopped."""
        with self.update():
            if not self.stop_reason():
                self._write("stop", StopReason(code, reason, time.time()))

    def write_receipt(self, receipt: Receipt) -> None:
        with self.update():
            if os.path.lexists(self.folder / "receipt.json"):
                fix = "A receipt is never replaced. For another attempt, book again."
                raise Refused("receipt_exists", f"Booking {self.lease.id} has a receipt.", fix)
            self._write("receipt.json", receipt)

    def _write(self, name: str, data: object) -> None:
        write_json(self.folder / name, data, prepare=_share_with_group)


def _require_local_disk(folder: Path) -> None:
    """Refuses a folder on a network disk, where locks and timestamps are unreliable."""
    real = folder.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if real.is_relative_to(m.mountpoint)]
    kind = max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
    if re.match(NETWORK_FILESYSTEM, kind.removeprefix("fuse.")):
        message = f"{folder} is on a network disk ({kind})."
        raise Fault("ledger_not_local", message, "Keep the ledger on the test machine's own disk.")


def _share_with_group(path: Path) -> None:
    """Gives the group access if the parent folder is group-writable, but not world-writable."""
    parent = path.parent.stat()
    is_shared = parent.st_mode & stat.S_IWGRP and not parent.st_mode & stat.S_IWOTH
    mode = 0o770 if is_shared else 0o700
    with suppress(PermissionError):  # Another user owns the file, and has already shared it.
        if is_shared:
            os.chown(path, -1, parent.st_gid)
        path.chmod(mode if path.is_dir() else mode & 0o666)


@contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    """Opens a file for reading and appending, under an exclusive lock."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW, 0o600)

    is_new = not path.exists()
    with open(path, "a+b", buffering=0, opener=opener) as file:
        if is_new:
            _share_with_group(path)
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    message = f"Another process has held {path} for {LOCK_SECONDS} s."
                    raise Fault("ledger_busy", message, "See whether it is suspended.") from None
                time.sleep(0.005)
        yield file
