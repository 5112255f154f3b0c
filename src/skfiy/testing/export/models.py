"""Keeping a run as a test, and playing it again: what is asked, and what comes of it."""

from typing import Annotated, Literal

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import count, printable
from skfiy.model.steps import Change, Status

Format = Literal["scenario", "pytest"]


class FromRun(Command, kw_only=True):
    run: Annotated[ShortText, about("A run's id or folder")]
    target: Annotated[ShortText | None, about("In place of the run's own target")] = None


class Export(FromRun, kw_only=True):
    output: Annotated[ShortText | None, about("The file to write; default standard output")] = None
    format: Annotated[Format | None, about("Default pytest for a .py file, else scenario")] = None
    open_gates: Annotated[bool, about("Let the file open the gates that the run opened")] = False
    force: Annotated[bool, about("Replace the file if it exists")] = False


class Replay(FromRun, kw_only=True):
    pass


class Exported(Data, kw_only=True):
    run_id: str
    format: Format
    file: str | None
    text: str | None
    """The test itself, if it went to no file."""
    steps: int
    caveats: list[str]
    """What a person should know before they rely on it. The test has these as comments."""

    def __str__(self) -> str:
        if self.file is None:
            return (self.text or "").removesuffix("\n")
        head = f"Wrote {count(self.steps, 'step')} to {self.file}"
        return "\n".join(map(printable, [head, *(f"  {caveat}" for caveat in self.caveats)]))


class Outcome(Data):
    """What came of a step, in the first run or in its replay."""

    status: Status | None
    """None if it ended in an error."""
    reason: str = ""
    changes: list[Change] = []

    def lines(self, label: str) -> list[str]:
        head = f"  {label:6}{self.status or 'ERROR'} {self.reason}".rstrip()
        return [head, *(f"{'':10}{change}" for change in self.changes)]


class Difference(Data):
    step: int
    """Its number in the first run."""
    title: str
    then: Outcome
    now: Outcome


class Replayed(Data, kw_only=True):
    same: bool
    replay_of: str
    steps: int
    """How many went as before."""
    difference: Difference | None
    run_id: str
    run_dir: str
    report: str

    @property
    def exit_code(self) -> int:
        return int(not self.same)

    def __str__(self) -> str:
        lines = [f"No step differs: {self.steps} went as in {self.replay_of}."]
        if found := self.difference:
            head = f"Step {found.step} of {self.replay_of} differs: {found.title}"
            lines = [head, *found.then.lines("then"), *found.now.lines("now")]
        return "\n".join(map(printable, [*lines, f"Report {self.report}"]))
