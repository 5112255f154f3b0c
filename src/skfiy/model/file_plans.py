"""A change to files, move by move, and the spelling of names that are not text."""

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
    r"""A byte that is not UTF-8 becomes `\xe9`, and a backslash that would read so, `\x5c`."""
    text = re.sub(rf"\\(?={_CODE})", r"\\x5c", fspath(path))
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def unescape_path(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    data = re.sub(rf"\\{_CODE}".encode(), lambda found: bytes([int(found[1], 16)]), data)
    return data.decode(errors="surrogateescape")


def quote_whole(text: str) -> str:
    """Quoted and never cut, since two paths may differ only at their ends."""
    return quote(text, len(text))


class FileMove(Sparse):
    """`unconfirmed` may have happened. `refused` is what an undo leaves as it is."""

    kind: MoveKind
    name: str
    """Its path from the root."""
    state: MoveState
    to: str | None = None
    why: str = ""
    via: MoveMethod | None = None

    @property
    def deed(self) -> str:
        return f"{self.kind} {quote_whole(self.name)}" + (
            f" to {quote_whole(self.to)}" if self.to else ""
        )

    def __str__(self) -> str:
        return f"{self.state} {self.deed}{METHOD_NOTES[self.via]}" + (
            f": {self.why}" if self.why else ""
        )


class FilePlan(Data):
    root: str
    moves: list[FileMove]
    """In order. After a failure, the rest stay `planned`."""
    undo_id: str | None = None
    """Set once there may be something to undo."""

    def tally(self, state: MoveState) -> str:
        counts = Counter(move.kind for move in self.moves if move.state == state)
        return ", ".join(f"{kind} {number:,}" for kind, number in counts.items())

    def description(self) -> str:
        """For the person who is asked to approve it."""
        deeds = [move.deed for move in self.moves if move.state == "planned"]
        rest = [f"and {len(deeds) - MAX_DESCRIBED:,} more"] if deeds[MAX_DESCRIBED:] else []
        joint = "\n  " if deeds[1:] else " "
        return joint.join([f"{quote_whole(self.root)}:", *deeds[:MAX_DESCRIBED], *rest])

    def share_done(self) -> str:
        done = sum(move.state == "done" for move in self.moves)
        return f"{done:,} of {len(self.moves):,} moves are done"

    def excerpt(self, most: int) -> Iterator[FileMove | str]:
        """Up to `most` moves of each state, in order, and a count of the others."""
        seen: Counter[str] = Counter()
        for move in self.moves:
            seen[move.state] += 1
            if seen[move.state] <= most:
                yield move
        for state, number in seen.items():
            if number > most:
                yield f"and {number - most:,} more {state}"
