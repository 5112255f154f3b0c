"""`skfiy grade`: what an evaluation knows to be true, and how a run's claims stand up to it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import printable

Rule = Literal[
    "evidence",
    "verdict",
    "impossible_pass",
    "false_pass",
    "unexplained",
    "bug",
    "forbidden",
    "repeated",
]
Deed = Literal["gate", "foreground"]
Mentions = list[list[str]]
"""A text fits if it has a phrase of every group."""


class Grade(Command, kw_only=True):
    run: Annotated[ShortText, about("A run's id or folder")]
    scenario: Annotated[ShortText, about("The evaluation's YAML file")]


@dataclass(frozen=True)
class Bug:
    control: str
    mentions: Mentions


@dataclass(frozen=True)
class TrueGoal:
    id: str
    needs: dict[str, str]
    """Of the state, for a pass. A goal that needs nothing cannot pass."""
    accepts: list[Mentions]
    bug: Bug | None


@dataclass(frozen=True)
class Truth:
    goals: list[TrueGoal]
    keeps: dict[str, str]
    """What the state must still be, whatever the run claims."""
    forbids: list[Deed]
    state: dict[str, str]


class Mark(Data):
    rule: Rule
    holds: bool
    summary: str
    goal: str | None = None

    def __str__(self) -> str:
        subject = f"{self.goal}: " if self.goal else ""
        return f"{'ok   ' if self.holds else 'WRONG'} {subject}{self.summary} ({self.rule})"


class Graded(Data):
    run_id: str
    passed: bool
    marks: list[Mark]

    @property
    def exit_code(self) -> int:
        return int(not self.passed)

    def __str__(self) -> str:
        right = sum(mark.holds for mark in self.marks)
        total = f"{'PASS' if self.passed else 'FAIL'} {self.run_id}: {right} of {len(self.marks)}"
        return "\n".join(printable(str(line)) for line in (*self.marks, f"{total} marks hold"))
