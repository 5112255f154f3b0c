"""A run's journal: JSON lines, each sealed with a hash of itself and of the one before."""

import os
import time
from collections import deque
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from skfiy.evidence.files import replacing
from skfiy.host.home import private
from skfiy.model.entries import AnyEntry, Began
from skfiy.model.errors import BadInput, Fault, disk_fault

FILE_NAME = "journal.jsonl"
FORMAT_VERSION = 2


class Line(msgspec.Struct):
    version: int
    # With defaults, a line of any later format still gives its version.
    hash: str = ""
    entry: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class Reading(NamedTuple):
    entries: list[AnyEntry]
    """Those before any damage."""
    head: str
    """The hash of the last of them."""
    size: int
    """Their length in bytes."""
    damage: str | None

    @property
    def format(self) -> int:
        began = self.entries[0] if self.entries else None
        return began.format if isinstance(began, Began) else FORMAT_VERSION


def seal(previous: str, entry: bytes) -> str:
    return sha256(previous.encode() + entry).hexdigest()


def read_journal(run_dir: Path) -> Reading:
    entries: list[AnyEntry] = []
    head, size = "", 0
    with (run_dir / FILE_NAME).open("rb") as file:
        for number, text in enumerate(file, start=1):
            try:
                line = msgspec.json.decode(text, type=Line)
                if line.version > FORMAT_VERSION:
                    raise BadInput(
                        "newer_format",
                        f"{run_dir} has journal format {line.version}, from a newer skfiy.",
                        "Upgrade skfiy to open it.",
                    )
                if line.version < 1 or line.hash != seal(head, bytes(line.entry)):
                    damage = f"line {number} was changed, or a line before it is missing"
                    return Reading(entries, head, size, damage)
                entries.append(_ENTRY.decode(line.entry))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                fault = "is unreadable" if text.endswith(b"\n") else "is cut short"
                return Reading(entries, head, size, f"line {number} {fault}")
            head, size = line.hash, size + len(text)
    return Reading(entries, head, size, None)


_ENTRY: msgspec.json.Decoder[AnyEntry] = msgspec.json.Decoder(AnyEntry)


class Journal:
    """Appends whole lines. What a full disk refuses is kept, and written before anything newer."""

    def __init__(
        self, run_dir: Path, head: str = "", size: int = 0, format: int = FORMAT_VERSION
    ) -> None:
        self._path, self._head, self._size = run_dir / FILE_NAME, head, size
        self._format = format
        self._unwritten: deque[bytes] = deque()
        self.on_entry: Callable[[AnyEntry], None] = lambda _entry: None

    @classmethod
    def resume(cls, run_dir: Path) -> "Journal | None":
        """Drops a last line that a crash cut short. With any other damage, it cannot go on."""
        reading = read_journal(run_dir)
        path = run_dir / FILE_NAME
        content = path.read_bytes()
        if b"\n" in content[reading.size :]:
            return None
        os.truncate(path, reading.size)
        journal = cls(run_dir, reading.head, reading.size, reading.format)
        if reading.size and not content.endswith(b"\n", 0, reading.size):
            journal._write(b"\n")
        return journal

    def append(self, entry: AnyEntry, *, keep_on_failure: bool = True) -> None:
        entry.at = round(time.time(), 3)
        if isinstance(entry, Began):
            entry.format = self._format
        self._unwritten.append(msgspec.json.encode(entry))
        try:
            while self._unwritten:
                head, line = self._sealed(self._head, self._unwritten[0])
                self._write(line)
                self._head = head
                self._unwritten.popleft()
        except OSError as error:
            if not keep_on_failure:
                self._unwritten.pop()
            raise disk_fault(error) from error
        self.on_entry(entry)

    def rewrite(self, transform: Callable[[AnyEntry], AnyEntry]) -> None:
        """Seals the entries anew, if `transform` changes any. For a secret that is learned late."""
        self._unwritten = deque(
            msgspec.json.encode(transform(_ENTRY.decode(entry))) for entry in self._unwritten
        )
        try:
            if self._size:
                self._rewrite(transform)
        except OSError as error:
            raise disk_fault(error) from error

    def _rewrite(self, transform: Callable[[AnyEntry], AnyEntry]) -> None:
        reading = read_journal(self._path.parent)
        # New seals would hide what someone else did to the file.
        if reading.damage or reading.head != self._head:
            raise Fault(
                "journal_damaged",
                f"{self._path} was changed by something other than this run.",
                "End the run, and begin another.",
            )
        before = [msgspec.json.encode(entry) for entry in reading.entries]
        after = [msgspec.json.encode(transform(entry)) for entry in reading.entries]
        if after == before:
            return
        head, size = "", 0
        with replacing(self._path) as file:
            for entry in after:
                head, line = self._sealed(head, entry)
                size += file.write(line)
        self._head, self._size = head, size

    def _write(self, line: bytes) -> None:
        try:
            with open(self._path, "ab", opener=private) as file:
                file.write(line)
        except OSError:
            if self._path.is_file():
                os.truncate(self._path, self._size)
            raise
        self._size += len(line)

    def _sealed(self, previous: str, entry: bytes) -> tuple[str, bytes]:
        head = seal(previous, entry)
        return head, msgspec.json.encode(Line(self._format, head, msgspec.Raw(entry))) + b"\n"
