"""Operations on the daemon and on all of its runs: what is asked, and what comes of it."""

from collections.abc import Callable

from skfiy.model.answers import Finished
from skfiy.model.commands import Command
from skfiy.model.data import Data
from skfiy.model.entries import Mode
from skfiy.model.errors import SkfiyError


class NoArguments(Command, kw_only=True):
    """An operation without arguments."""


class EndAllResult(Data):
    runs: list[Finished]

    @property
    def exit_code(self) -> int:
        return max((run.exit_code for run in self.runs), default=0)


class StopResult(Data):
    halted: list[str]
    """The runs that had a step under way."""
    held: list[str]
    """The open and opening runs. Each answers its next action with STOPPED."""
    task_stopped: bool = False
    """The agent had a task under way."""


class DaemonStatus(Data):
    pid: int
    version: str
    home: str
    open_runs: list[str]


class OpenRun(Data):
    run_id: str
    url: str
    """Where it began."""
    mode: Mode


class Readiness(Data):
    ready: bool
    detail: str
    """What was found, or what is missing."""
    fix: str = ""

    @classmethod
    def of(cls, find: Callable[[], str]) -> "Readiness":
        try:
            return cls(True, find())
        except SkfiyError as error:
            return cls(False, error.message, error.fix)


class StatusSummary(Data):
    """`status` without its evidence, whose types the pet need not keep in memory."""

    version: str
    pid: int
    home: str
    approval_mode: Mode
    """Of the runs that this caller would begin."""
    readiness: dict[str, Readiness]
    """By part. Callers must expect parts that they do not know."""
    open_runs: list[OpenRun]


class DaemonStopped(Data):
    stopped: bool
    """False if none was running."""
    runs: list[Finished]


class ApprovalQuestion(Data):
    """What a person is asked to approve, and their answer once given."""

    approval_id: str
    run_id: str
    action: str
    reason: str
    approved: bool | None
