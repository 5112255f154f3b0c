"""The plan of a change to files, and the escaping of file names that are not valid UTF-8."""

import re
from collections import Counter
from collections.abc import Iterator
from os import PathLike, fspath
from typing import Literal

from skfiy.model.data import Data, Sparse
from skfiy.model.elements import quote

MoveKind = Literal["mkdir", "move", "copy", "trash", "restore", "rmdir", "discard"]
MoveState = Literal["planned", "done", "failed", "unconfirmed", "refused"]
MoveMethod = Literal["drag", "manager"]
METHOD_NOTES = {"drag": " (dragged)", "manager": " (in the file manager)", None: ""}

MAX_DESCRIBED = 100
_CODE = r"x(5c|[89a-f][0-9a-f])"


def escape_path(path: str | PathLike[str]) -> str:
    r"""Writes a byte that is not UTF-8 as `\xe9`, and an ambiguous backslash as `\x5c`."""
    text = re.sub(rf"\\(?={_CODE})", r"\\x5c", fspath(path))
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def unescape_path(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    data = re.sub(rf"\\{_CODE}".encode(), lambda found: bytes([int(found[1], 16)]), data)
    return data.decode(errors="surrogateescape")


def quote_whole(text: str) -> str:
    """Quotes text without shortening it, since two paths may differ only at their ends."""
    return quote(text, len(text))


class FileMove(Sparse):
    """One change to one path. If `unconfirmed`, it may have happened. An undo skips `refused`."""

    kind: MoveKind
    name: str
    """The path, relative to the root."""
    state: MoveState
    to: str | None = None
    why: str = ""
    via: MoveMethod | None = None

    @property
    def summary(self) -> str:
        destination = f" to {quote_whole(self.to)}" if self.to else ""
        return f"{self.kind} {quote_whole(self.name)}{destination}"

    def __str__(self) -> str:
        why = f": {self.why}" if self.why else ""
        return f"{self.state} {self.summary}{METHOD_NOTES[self.via]}{why}"


class FilePlan(Data):
    """The moves that a file action makes, with the state of each."""

    root: str
    moves: list[FileMove]
    """The moves in order. After one fails, the rest stay `planned`."""
    undo_id: str | None = None
    """Set once there may be something to undo."""

    def tally(self, state: MoveState) -> str:
        counts = Counter(move.kind for move in self.moves if move.state == state)
        return ", ".join(f"{kind} {number:,}" for kind, number in counts.items())

    def description(self) -> str:
        """Lists the planned moves for the person who is asked to approve them."""
        lines = [move.summary for move in self.moves if move.state == "planned"]
        separator = "\n  " if len(lines) > 1 else " "
        if len(lines) > MAX_DESCRIBED:
            lines[MAX_DESCRIBED:] = [f"and {len(lines) - MAX_DESCRIBED:,} more"]
        return separator.join([f"{quote_whole(self.root)}:", *lines])

    def describe_progress(self) -> str:
        done = sum(move.state == "done" for move in self.moves)
        return f"{done:,} of {len(self.moves):,} moves are done"

    def excerpt(self, most: int) -> Iterator[FileMove | str]:
        """Yields up to `most` moves of each state, in order, then a count of the others."""
        seen: Counter[str] = Counter()
        for move in self.moves:
            seen[move.state] += 1
            if seen[move.state] <= most:
                yield move
        for state, number in seen.items():
            if number > most:
                yield f"and {number - most:,} more {state}"
