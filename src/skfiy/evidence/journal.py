"""A run's journal: a hash-chained log of its events, with the hashes of the files in its folder.

The chain reveals any change except the loss of its last lines. So the journal's head is also saved
outside the run's folder, which reveals that loss, and a folder that was replaced by an older copy
or by another run's.

Descriptions of damage are stored in report.json and compared later, so their wording is fixed.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from skfiy.evidence.chain import BrokenLink, HashChain, UnreadableLine
from skfiy.host.home import Home, private_opener
from skfiy.host.storage import atomic_write
from skfiy.model.entries import AnyEntry, BeginEntry, EndEntry
from skfiy.model.errors import BadInput, Fault, disk_fault

REPORT_JSON, REPORT_MARKDOWN, REPORT_HTML = "report.json", "report.md", "report.html"
ATTACHMENTS = ("output", "downloads", "launch.log")
JOURNAL_FILE = "journal.jsonl"
FORMAT_VERSION = 2

_ENTRY_DECODER: msgspec.json.Decoder[AnyEntry] = msgspec.json.Decoder(AnyEntry)


class JournalContents(NamedTuple):
    """The intact part of a journal, and the damage that follows it, if any."""

    entries: list[AnyEntry]
    head: str
    """The hash of the last intact entry."""
    size: int
    """The number of bytes in the intact lines."""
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


class Journal:
    """Writes a run's journal. Entries that fail on a full disk are retried on the next append."""

    def __init__(self, run_dir: Path, contents: JournalContents | None = None) -> None:
        self._run_dir, self._path = run_dir, run_dir / JOURNAL_FILE
        self._chain = _JournalChain(run_dir, contents)
        self._unwritten: deque[bytes] = deque()
        self.on_entry: Callable[[AnyEntry], None] = lambda _entry: None

    @classmethod
    def resume(cls, run_dir: Path) -> "Journal | None":
        """Reopens a journal, without a torn last line. Returns None if it has other damage."""
        contents = read_journal(run_dir)
        if contents.damage and not contents.is_torn:
            return None
        path = run_dir / JOURNAL_FILE
        if contents.is_torn:
            os.truncate(path, contents.size)
        if contents.size and not path.read_bytes().endswith(b"\n"):
            with path.open("ab") as file:
                contents = contents._replace(size=contents.size + file.write(b"\n"))
        return cls(run_dir, contents)

    def append(self, entry: AnyEntry, *, keep_on_failure: bool = True) -> None:
        entry.at = round(time.time(), 3)
        if isinstance(entry, BeginEntry):
            entry.format = self._chain.format
        self._unwritten.append(msgspec.json.encode(entry))
        try:
            while self._unwritten:
                with open(self._path, "ab", buffering=0, opener=private_opener) as file:
                    self._chain.append(file, self._unwritten[0])
                self._unwritten.popleft()
                save_head(self._run_dir, JournalHead(self._chain.length, self._chain.head))
        except OSError as error:
            if not keep_on_failure:
                self._unwritten.pop()
            raise disk_fault(error) from error
        self.on_entry(entry)

    def close(self) -> None:
        """Marks the head as final, so that any later change to the journal counts as damage."""
        save_head(self._run_dir, JournalHead(self._chain.length, self._chain.head, is_final=True))

    def contains_any(self, words: Sequence[str]) -> bool:
        """Whether an entry contains one of the words, which must need no escaping in JSON."""
        try:
            content = b"".join([self._path.read_bytes(), *self._unwritten])
        except OSError as error:
            raise disk_fault(error) from error
        return any(word.encode() in content for word in words)

    def rewrite(self, transform: Callable[[AnyEntry], AnyEntry]) -> None:
        """Transforms every entry and rebuilds the chain, to remove a secret that was found late."""
        self._unwritten = deque(
            msgspec.json.encode(transform(_ENTRY_DECODER.decode(each))) for each in self._unwritten
        )
        try:
            if self._chain.size:
                self._rewrite_file(transform)
        except OSError as error:
            raise disk_fault(error) from error

    def _rewrite_file(self, transform: Callable[[AnyEntry], AnyEntry]) -> None:
        contents = read_journal(self._run_dir)
        # New hashes would hide what someone else did to the file.
        if contents.damage or contents.head != self._chain.head:
            raise Fault(
                "journal_damaged",
                f"{self._path} was changed by something other than this run.",
                "End the run, and begin another.",
            )
        before = [msgspec.json.encode(entry) for entry in contents.entries]
        after = [msgspec.json.encode(transform(entry)) for entry in contents.entries]
        if after == before:
            return
        chain = _JournalChain(self._run_dir)
        chain.format = self._chain.format
        with atomic_write(self._path) as file:
            for entry in after:
                chain.append(file, entry)
        self._chain = chain


def read_journal(run_dir: Path) -> JournalContents:
    """Reads the journal, and checks it against its saved head and the run's reports."""
    # These two are written after the journal, so they must be read before it.
    saved, has_report = load_head(run_dir), (run_dir / REPORT_JSON).is_file()
    contents = _read_lines(run_dir)
    if contents.damage and not contents.is_torn:
        return contents
    damage = _describe_head_mismatch(contents, saved)
    first = contents.entries[0] if contents.entries else None
    if isinstance(first, BeginEntry) and first.run_id != run_dir.name:
        damage = damage or _describe_head_mismatch(contents, load_head(run_dir, first.run_id))
    if first and has_report and not contents.end:
        damage = damage or contents.damage or "it has no end, though the run has reports"
    return contents._replace(damage=damage, is_torn=False) if damage else contents


def _read_lines(run_dir: Path) -> JournalContents:
    chain = _JournalChain(run_dir)
    entries: list[AnyEntry] = []
    cause, is_torn = None, False
    with (run_dir / JOURNAL_FILE).open("rb") as file:
        try:
            for entry in chain.read(file):
                entries.append(entry)
        except BrokenLink:
            cause = "was changed, or a line before it is missing"
        except UnreadableLine as error:
            is_torn = error.is_torn
            cause = "is cut short" if is_torn else "is unreadable"
    damage = cause and f"line {chain.length + 1} {cause}"
    return JournalContents(entries, chain.head, chain.size, damage, is_torn)


class JournalLine(msgspec.Struct):
    """One line of a journal file. Its hash covers the entry and the previous line's hash."""

    version: int
    # The defaults let a line of a future format be decoded far enough to read its version.
    hash: str = ""
    entry: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class _JournalChain(HashChain[AnyEntry, bytes]):
    """The journal's line format. It takes entries that are already encoded as JSON."""

    def __init__(self, run_dir: Path, contents: JournalContents | None = None) -> None:
        contents = contents or JournalContents([], "", 0, None)
        super().__init__(contents.head, contents.size, len(contents.entries))
        self._run_dir, self.format = run_dir, contents.format

    def encode(self, record: bytes) -> tuple[bytes, str]:
        head = self._hash(record)
        return msgspec.json.encode(JournalLine(self.format, head, msgspec.Raw(record))), head

    def decode(self, line: bytes) -> tuple[AnyEntry, str]:
        decoded = msgspec.json.decode(line, type=JournalLine)
        if decoded.version > FORMAT_VERSION:
            raise BadInput(
                "newer_format",
                f"{self._run_dir} has journal format {decoded.version}, from a newer skfiy.",
                "Upgrade skfiy to open it.",
            )
        if decoded.version < 1 or decoded.hash != self._hash(bytes(decoded.entry)):
            raise BrokenLink
        return _ENTRY_DECODER.decode(decoded.entry), decoded.hash

    def _hash(self, entry: bytes) -> str:
        return sha256(self.head.encode() + entry).hexdigest()


class JournalHead(NamedTuple):
    """Where a journal ends: its number of entries and the hash of the last one."""

    entries: int
    hash: str
    is_final: bool = False
    """The run has been cleaned up and reported, so no entry may follow."""


def save_head(run_dir: Path, head: JournalHead) -> None:
    """Saves a journal's head. A failure is ignored, as an outdated head is not damage."""
    # It has a fixed length and is overwritten in place, so a reader never sees a partial one.
    text = f"{head.entries:012} {head.hash:64} {head.is_final:d}\n"
    with suppress(OSError):
        file = private_opener(str(_head_path(run_dir)), os.O_WRONLY | os.O_CREAT)
        try:
            os.write(file, text.encode())
        finally:
            os.close(file)


def load_head(run_dir: Path, run_id: str | None = None) -> JournalHead | None:
    """Reads a journal's saved head. Runs from elsewhere or from an older skfiy have none."""
    try:
        path = _head_path(run_dir).with_name(run_id) if run_id else _head_path(run_dir)
        entries, hash, is_final = path.read_text().split()
        return JournalHead(int(entries), hash, is_final == "1")
    except (OSError, ValueError):
        return None


def delete_head(run_dir: Path) -> None:
    _head_path(run_dir).unlink(missing_ok=True)


def _describe_head_mismatch(contents: JournalContents, saved: JournalHead | None) -> str | None:
    if saved and (count := len(contents.entries)) < saved.entries:
        return f"it has only {count} of the {saved.entries} lines that were written"
    if saved and saved.is_final and contents.head != saved.hash:
        return "it is not the one with which this run ended"
    return None


def _head_path(run_dir: Path) -> Path:
    run_dir = Path(os.path.abspath(run_dir))
    return Home(run_dir.parent.parent).heads / run_dir.name


def file_in_run(run_dir: Path, name: str) -> Path | None:
    """Returns the regular file of that name, or None if there is none inside the run's folder.

    A journal may come from anyone, so a name in it must not lead out of the folder.
    """
    try:
        path = (run_dir / name).resolve()
        return path if path.is_relative_to(run_dir.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def file_hash(run_dir: Path, name: str) -> str | None:
    """Returns the file's SHA-256, or None if it cannot be read."""
    path = file_in_run(run_dir, name)
    if path is None:
        return None
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def attachment_hashes(run_dir: Path) -> dict[str, str]:
    """Returns one hash for each attachment. A folder gets one, as its file names may be secret."""
    hashes = {}
    for name in ATTACHMENTS:
        # The macOS Finder leaves .DS_Store in any folder that it shows.
        paths = [run_dir / name, *(p for p in (run_dir / name).rglob("*") if p.name != ".DS_Store")]
        names = sorted(path.relative_to(run_dir).as_posix() for path in paths)
        lines = [f"{hash}  {each}\n" for each in names if (hash := file_hash(run_dir, each))]
        if lines:
            hashes[name] = sha256(os.fsencode("".join(lines))).hexdigest()
    return hashes
