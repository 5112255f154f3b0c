"""A run's journal: JSON lines, each sealed with a hash of itself and of the one before."""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from skfiy.evidence.files import JSON
from skfiy.host.home import Home, private_opener
from skfiy.host.storage import atomic_write
from skfiy.model.entries import AnyEntry, BeginEntry, EndEntry
from skfiy.model.errors import BadInput, Fault, disk_fault


class JournalHead(NamedTuple):
    entries: int
    hash: str
    is_final: bool = False
    """The run is cleaned up and reported, so nothing may follow."""


def save_head(run_dir: Path, head: JournalHead) -> None:
    """Call it once the lines are written. A note that lags, as on a full disk, accuses nothing."""
    # Of one length and written in place, so that it is never seen empty or half.
    text = f"{head.entries:012} {head.hash:64} {head.is_final:d}\n"
    with suppress(OSError):
        file = private_opener(str(_head_path(run_dir)), os.O_WRONLY | os.O_CREAT)
        try:
            os.write(file, text.encode())
        finally:
            os.close(file)


def load_head(run_dir: Path, run_id: str | None = None) -> JournalHead | None:
    """None for a copy outside the state folder, and for a run of an older skfiy."""
    try:
        path = _head_path(run_dir).with_name(run_id) if run_id else _head_path(run_dir)
        entries, hash, is_final = path.read_text().split()
        return JournalHead(int(entries), hash, is_final == "1")
    except (OSError, ValueError):
        return None


def delete_head(run_dir: Path) -> None:
    _head_path(run_dir).unlink(missing_ok=True)


def _head_path(run_dir: Path) -> Path:
    run_dir = Path(os.path.abspath(run_dir))
    return Home(run_dir.parent.parent).heads / run_dir.name


JOURNAL_FILE = "journal.jsonl"
FORMAT_VERSION = 2


class JournalLine(msgspec.Struct):
    version: int
    # With defaults, a line of any later format still gives its version.
    hash: str = ""
    entry: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class JournalContents(NamedTuple):
    entries: list[AnyEntry]
    """Those before any damage."""
    head: str
    """The hash of the last of them."""
    size: int
    """Their length in bytes."""
    damage: str | None
    is_torn: bool = False
    """The only damage is a last line that a crash may have cut short."""

    @property
    def end(self) -> EndEntry | None:
        return next((each for each in reversed(self.entries) if isinstance(each, EndEntry)), None)

    @property
    def format(self) -> int:
        began = self.entries[0] if self.entries else None
        return began.format if isinstance(began, BeginEntry) else FORMAT_VERSION


def seal(previous: str, entry: bytes) -> str:
    return sha256(previous.encode() + entry).hexdigest()


def read_journal(run_dir: Path) -> JournalContents:
    # Both are written after the journal, so they are read before it.
    noted, is_reported = load_head(run_dir), (run_dir / JSON).is_file()
    reading = _read_lines(run_dir)
    if reading.damage and not reading.is_torn:
        return reading
    loss = _loss(reading, noted)
    began = reading.entries[0] if reading.entries else None
    if isinstance(began, BeginEntry) and began.run_id != run_dir.name:
        loss = loss or _loss(reading, load_head(run_dir, began.run_id))
    if began and is_reported and not reading.end:
        loss = loss or reading.damage or "it has no end, though the run has reports"
    return reading._replace(damage=loss, is_torn=False) if loss else reading


def _loss(reading: JournalContents, noted: JournalHead | None) -> str | None:
    if noted and (count := len(reading.entries)) < noted.entries:
        return f"it has only {count} of the {noted.entries} lines that were written"
    is_other = noted and noted.is_final and reading.head != noted.hash
    return "it is not the one with which this run ended" if is_other else None


def _read_lines(run_dir: Path) -> JournalContents:
    entries: list[AnyEntry] = []
    head, size = "", 0
    with (run_dir / JOURNAL_FILE).open("rb") as file:
        for number, text in enumerate(file, start=1):
            try:
                line = msgspec.json.decode(text, type=JournalLine)
                if line.version > FORMAT_VERSION:
                    raise BadInput(
                        "newer_format",
                        f"{run_dir} has journal format {line.version}, from a newer skfiy.",
                        "Upgrade skfiy to open it.",
                    )
                if line.version < 1 or line.hash != seal(head, bytes(line.entry)):
                    damage = f"line {number} was changed, or a line before it is missing"
                    return JournalContents(entries, head, size, damage)
                entries.append(_ENTRY.decode(line.entry))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                is_torn = not text.endswith(b"\n")
                fault = "is cut short" if is_torn else "is unreadable"
                return JournalContents(entries, head, size, f"line {number} {fault}", is_torn)
            head, size = line.hash, size + len(text)
    return JournalContents(entries, head, size, None)


_ENTRY: msgspec.json.Decoder[AnyEntry] = msgspec.json.Decoder(AnyEntry)


class Journal:
    """Appends whole lines. What a full disk refuses is kept, and written before anything newer."""

    def __init__(self, run_dir: Path, so_far: JournalContents | None = None) -> None:
        so_far = so_far or JournalContents([], "", 0, None)
        self._path, self._head, self._size = run_dir / JOURNAL_FILE, so_far.head, so_far.size
        self._format, self._count = so_far.format, len(so_far.entries)
        self._unwritten: deque[bytes] = deque()
        self.on_entry: Callable[[AnyEntry], None] = lambda _entry: None

    @classmethod
    def resume(cls, run_dir: Path) -> "Journal | None":
        """Drops a last line that a crash cut short. With any other damage, it cannot go on."""
        reading = read_journal(run_dir)
        if reading.damage and not reading.is_torn:
            return None
        path = run_dir / JOURNAL_FILE
        if reading.is_torn:
            os.truncate(path, reading.size)
        journal = cls(run_dir, reading)
        if reading.size and not path.read_bytes().endswith(b"\n"):
            journal._write(b"\n")
        return journal

    def append(self, entry: AnyEntry, *, keep_on_failure: bool = True) -> None:
        entry.at = round(time.time(), 3)
        if isinstance(entry, BeginEntry):
            entry.format = self._format
        self._unwritten.append(msgspec.json.encode(entry))
        try:
            while self._unwritten:
                head, line = self._sealed(self._head, self._unwritten[0])
                self._write(line)
                self._head, self._count = head, self._count + 1
                self._unwritten.popleft()
                save_head(self._path.parent, JournalHead(self._count, head))
        except OSError as error:
            if not keep_on_failure:
                self._unwritten.pop()
            raise disk_fault(error) from error
        self.on_entry(entry)

    def close(self) -> None:
        """From now on, any other journal in this run's place counts as damaged."""
        save_head(self._path.parent, JournalHead(self._count, self._head, is_final=True))

    def contains_any(self, words: Sequence[str]) -> bool:
        """Whether any of these words, which JSON must not escape, is in an entry."""
        try:
            content = b"".join([self._path.read_bytes(), *self._unwritten])
        except OSError as error:
            raise disk_fault(error) from error
        return any(word.encode() in content for word in words)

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
        with atomic_write(self._path) as file:
            for entry in after:
                head, line = self._sealed(head, entry)
                size += file.write(line)
        self._head, self._size = head, size

    def _write(self, line: bytes) -> None:
        try:
            with open(self._path, "ab", opener=private_opener) as file:
                file.write(line)
        except OSError:
            if self._path.is_file():
                os.truncate(self._path, self._size)
            raise
        self._size += len(line)

    def _sealed(self, previous: str, entry: bytes) -> tuple[str, bytes]:
        head = seal(previous, entry)
        return head, msgspec.json.encode(
            JournalLine(self._format, head, msgspec.Raw(entry))
        ) + b"\n"
