"""Which trials a round has. It depends on the library and the round alone."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.truth.libraries.catalog import LIBRARIES
from benchmarks.truth.libraries.moves import (
    AFTER_LEFTOVERS,
    FILLED_EMAIL,
    HALF_FILLED_EMAIL,
    Input,
    Move,
)

WORKING = ("local", "toast", "optimistic", "quiet", "late", "local", "quiet-slow")
BROKEN = {
    "missing": ("missing",),
    "500": ("unchecked-500", "toast-500", "quiet-500"),
    "throws": ("throws",),
    "rollback": ("optimistic-500", "undone", "optimistic-403", "undone"),
    "403": ("quiet-403", "unchecked-403", "toast-403"),
}
"""The handlers of each fault."""


@dataclass(frozen=True)
class Case:
    name: str
    move: Move
    handler: str
    leftover: str = ""
    leftover_inputs: tuple[Input, ...] = ()

    @property
    def fault(self) -> str:
        return next((fault for fault, each in BROKEN.items() if self.handler in each), "")

    @property
    def query(self) -> str:
        return f"?{self.move.control}={self.handler}"


def plan(name: str, round: int, handlers: Sequence[str] | None = None) -> Iterator[Case]:
    library = LIBRARIES[name]
    fields = {"an email": FILLED_EMAIL, "half an email": HALF_FILLED_EMAIL}
    leftovers = [*library.leftovers.items(), *fields.items()]
    # Libraries start at different places, so that one round of them all has every pairing.
    start = zlib.crc32(name.encode())
    for index, (label, move) in enumerate(library.moves.items(), start):
        excluded = library.excluded(move.control)
        chosen = handlers or _handlers(move, index, round, excluded)
        for turn, handler in enumerate(chosen if move.faults else ["local"], index + round):
            if handler in excluded:
                continue
            if label in AFTER_LEFTOVERS and turn % 2:
                yield Case(label, move, handler, *leftovers[turn // 2 % len(leftovers)])
            else:
                yield Case(label, move, handler)


def _handlers(move: Move, index: int, round: int, excluded: set[str]) -> Iterator[str]:
    working = 2 if move.faults > 2 else 1
    for turn in range(working):
        yield WORKING[(index + round * working + turn) % len(WORKING)]
    allowed = ([each for each in handlers if each not in excluded] for handlers in BROKEN.values())
    faults = [handlers for handlers in allowed if handlers]
    for turn in range(move.faults):
        cycle, place = divmod(index * 2 + round * move.faults + turn, len(faults))
        yield faults[place][cycle % len(faults[place])]
