"""`skfiy terminal run`: what is asked, and what comes of it."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from skfiy.core.operation import Service, Topic
from skfiy.core.text import lines_of
from skfiy.model.caller import Caller
from skfiy.model.commands import (
    Command,
    CommandInRun,
    GateClaim,
    Seconds,
    ShortText,
    TerminalApp,
    Text,
    about,
)
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.model.steps import Finding, Step, TerminalOutcome, TerminalState

PaneState = Literal["working", "waiting_input", "waiting_approval", "stalled", "failed", "dead"]
Long = Annotated[float, Meta(gt=0, le=366 * 86400)]


class Supervise(Command, kw_only=True):
    session: Annotated[ShortText, about("Its exact name")] = "money-run"
    stall_after: Annotated[Long, about("Seconds without output")] = 300
    watch: Annotated[bool, about("Go on, and tell of changes of state")] = False
    interval: Annotated[float, Meta(ge=0.05, le=3600), about("Seconds between looks")] = 2
    timeout: Annotated[Long | None, about("Seconds after which a watch ends")] = None


class PaneReport(Data, kw_only=True):
    id: str
    place: str
    """WINDOW.PANE, by their numbers."""
    window: str
    command: str
    state: PaneState
    reason: str
    lines: list[str]
    """Those that show the state."""
    recommendation: str
    quiet_seconds: int
    code: int | None = field(default=None, name="exitCode")

    @property
    def headline(self) -> str:
        return f"{self.state.upper()} pane {self.place} {quote(self.command)}: {self.reason}"

    def __str__(self) -> str:
        lines = (f"  | {line}" for line in self.lines)
        return "\n".join([self.headline, *lines, f"  {self.recommendation}"])


class StateChange(Data):
    at: float
    pane: str
    was: PaneState | None
    state: PaneState


class SupervisionReport(Data, kw_only=True):
    session: str
    mutates_session: bool = False
    state: PaneState
    """That of the pane which most needs attention."""
    recommendation: str
    panes: list[PaneReport]
    findings: list[Finding] = []
    changes: list[StateChange] = []
    """The latest that a watch saw."""

    def __str__(self) -> str:
        head = f"session {quote(self.session)}: {self.state.replace('_', ' for ')}"
        return "\n".join([head, *map(str, self.panes), *(f"finding {f}" for f in self.findings)])


COMMAND_SECONDS = 30


class RunCommand(CommandInRun, kw_only=True):
    command: Annotated[Text, about("A shell command line")]
    expect: Annotated[tuple[Text, ...], about("text=T, no-text=T, exit[=N]")] = ()
    via: Annotated[TerminalApp | None, about("Show it in a new window of that app")] = None
    timeout: Annotated[Seconds, about("Seconds")] = COMMAND_SECONDS
    goal: Annotated[ShortText | None, about("The goal that this serves")] = None
    gate: Annotated[GateClaim | None, about("Your claim, as in act")] = None
    approval: Annotated[ShortText | None, about("Id of a person's approval")] = None
    wait_approval: Annotated[Seconds | None, about("Seconds to wait for a person")] = None


class CommandResult(Step, kw_only=True):
    """The step, with its `terminal` spread out. Without a `state`, nothing was run."""

    state: TerminalState | None = None
    code: int | None = field(default=None, name="exitCode")
    output: str = ""
    file: str | None = field(default=None, name="outputFile")
    jobs: int = 0
    run_id: str
    run_dir: str
    report: str | None = None
    """Once a run of its own has ended."""
    is_left_open: bool = field(default=False, name="leftOpen")
    """A run of its own stays open, as something in it goes on."""


@lines_of.register
def _(ran: CommandResult) -> Iterator[str]:
    turn = ran.state and TerminalOutcome(
        state=ran.state, code=ran.code, output=ran.output, file=ran.file, jobs=ran.jobs
    )
    yield from lines_of.dispatch(Step)(replace(ran, terminal=turn))
    if ran.is_left_open:
        way = "act type" if ran.state == "waiting" else "check --expect exit"
        yield f"(the run stays open: `skfiy {way} --run {ran.run_id}`, and `skfiy end` when done)"


topic = Topic("Terminals")


@topic.operation(
    "terminal run",
    "Run a command in a real terminal",
    positional=("command",),
    destructive=True,
    tool=True,
    advice="Needs no run; in a terminal run the shell keeps its state. If it waits for input, "
    "use act type or press; if it still runs, check with expect exit.",
)
async def run_command(command: RunCommand, service: Service, caller: Caller) -> CommandResult:
    from skfiy.surfaces.terminal.handlers import run_command

    return await run_command(command, service.runs, caller)


@topic.operation(
    "supervise",
    "Tell how each pane of a tmux session is doing",
    positional=("session",),
    read_only=True,
    tool=True,
    advice="A watch returns at the first change.",
)
async def supervise(command: Supervise, _service: Service, caller: Caller) -> SupervisionReport:
    from skfiy.surfaces.terminal.supervisor import supervise

    return await supervise(command, caller)
