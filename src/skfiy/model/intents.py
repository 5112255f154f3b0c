"""An action that has been checked and parsed, as a surface gets it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from skfiy.model.commands import Action
from skfiy.model.elements import Point, quote
from skfiy.model.keys import Chord


@dataclass(frozen=True)
class Query:
    """How a caller points at an element: by one of `ref`, `name` and `at`."""

    ref: str | None = None
    name: str | None = None
    role: str | None = None
    within: str | None = None
    at: Point | None = None
    """In the viewport's own pixels."""
    row: str | None = None
    """Whole words of its row or card. With this and a role, it needs no name."""

    def __str__(self) -> str:
        if self.at:
            return f"the point {self.at.x:g},{self.at.y:g}"
        parts = (self.role, self.name and quote(self.name), self.row and f"in {quote(self.row)}")
        return self.ref or " ".join(filter(None, parts))


@dataclass(frozen=True)
class Intent:
    action: Action
    target: Query | None = None
    destination: Query | None = None
    text: str | None = field(default=None, repr=False)
    chord: Chord | None = None
    files: tuple[Path, ...] = ()
    by: Point | None = None
    url: str | None = None
    tab: str | None = None
    foreground: bool = False
    may_choose: Callable[[str], bool] = field(default=lambda _: False, repr=False, compare=False)
    """The gate's answer for an option that `select` finds only once its list is open."""
