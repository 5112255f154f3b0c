"""An append-only log of JSON lines, in which a hash links each line to the one before it.

A line that is changed, removed or moved breaks the chain. A run's journal and the booking ledger
are both such logs, and each has a subclass that defines its lines.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import BinaryIO, Generic, TypeVar

Decoded = TypeVar("Decoded")
Record = TypeVar("Record")


class BrokenLink(Exception):
    """A line's hash does not match the lines before it."""


class UnreadableLine(Exception):
    """A line cannot be decoded."""

    def __init__(self, cause: str, is_torn: bool) -> None:
        super().__init__(cause)
        self.is_torn = is_torn
        """The line has no newline, so a crash may have cut it short."""


class HashChain(ABC, Generic[Decoded, Record]):
    """Reads and appends the lines of a hash-chained log, and tracks its last hash."""

    def __init__(self, head: str = "", size: int = 0, length: int = 0) -> None:
        self.head = head
        """The hash that the next line must link to."""
        self.size = size
        """The number of bytes in the intact lines."""
        self.length = length
        """The number of intact lines."""

    @abstractmethod
    def encode(self, record: Record) -> tuple[bytes, str]:
        """Returns the record's line, linked to the current head, and the new head."""

    @abstractmethod
    def decode(self, line: bytes) -> tuple[Decoded, str]:
        """Returns the line's record and the new head, or raises `BrokenLink`."""

    def read(self, lines: Iterable[bytes]) -> Iterator[Decoded]:
        """Yields each line's record. If it raises, the damage is in line `length + 1`."""
        for line in lines:
            try:
                record, head = self.decode(line.removesuffix(b"\n"))
            except (ValueError, RecursionError) as error:
                raise UnreadableLine(str(error), is_torn=not line.endswith(b"\n")) from None
            self._advance(line, head)
            yield record

    def append(self, file: BinaryIO, record: Record) -> None:
        """Writes the record's line in full, or else leaves the file as it was."""
        line, head = self.encode(record)
        line += b"\n"
        try:
            written = 0
            while written < len(line):
                written += file.write(line[written:])
        except OSError:
            file.truncate(self.size)
            raise
        self._advance(line, head)

    def _advance(self, line: bytes, head: str) -> None:
        self.head = head
        self.size += len(line)
        self.length += 1
