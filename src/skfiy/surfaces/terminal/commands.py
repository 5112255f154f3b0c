"""The commands `skfiy terminal run` and `skfiy supervise`, and their answers."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from skfiy.core.operation import Service, Topic
from skfiy.core.text import lines_of
from skfiy.model.caller import Caller
from skfiy.model.commands import (
    Act,
    Begin,
    Command,
    CommandInRun,
    End,
    GateClaim,
    Seconds,
    ShortText,
    TerminalApp,
    Text,
    about,
)
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Fault
from skfiy.model.fixes import Call, Fix, Flag, spell
from skfiy.model.steps import Finding, Step, TerminalOutcome, TerminalState

if TYPE_CHECKING:
    from skfiy.core.run import Run
    from skfiy.core.runs import RunManager
    from skfiy.core.single_step import SingleStepResult

PaneState = Literal["working", "waiting_input", "waiting_approval", "stalled", "failed", "dead"]
LongSeconds = Annotated[float, Meta(gt=0, le=366 * 86400)]

COMMAND_SECONDS = 30


class RunCommand(CommandInRun, kw_only=True):
    """The arguments of `skfiy terminal run`."""

    command: Annotated[Text, about("A shell command line")]
    expect: Annotated[tuple[Text, ...], about("text=T, no-text=T, exit[=N]")] = ()
    via: Annotated[TerminalApp | None, about("Show it in a new window of that app")] = None
    timeout: Annotated[Seconds, about("Seconds")] = COMMAND_SECONDS
    goal: Annotated[ShortText | None, about("The goal that this serves")] = None
    gate: Annotated[GateClaim | None, about("Your claim, as in act")] = None
    approval: Annotated[ShortText | None, about("Id of a person's approval")] = None
    wait_approval: Annotated[Seconds | None, about("Seconds to wait for a person")] = None


class CommandResult(Step, kw_only=True):
    """The answer of `skfiy terminal run`: a step with the fields of its `terminal` inlined."""

    state: TerminalState | None = None
    """None if the command was not run."""
    code: int | None = field(default=None, name="exitCode")
    output: str = ""
    file: str | None = field(default=None, name="outputFile")
    jobs: int = 0
    run_id: str
    run_dir: str
    report: str | None = None
    """The report's path, if the command had a run of its own and that run has ended."""
    is_left_open: bool = field(default=False, name="leftOpen")
    """The command's own run stays open, because the command or a job is still running."""


@lines_of.register
def _(result: CommandResult) -> Iterator[str]:
    outcome = result.state and TerminalOutcome(
        state=result.state,
        code=result.code,
        output=result.output,
        file=result.file,
        jobs=result.jobs,
    )
    yield from lines_of.dispatch(Step)(replace(result, terminal=outcome))
    if result.is_left_open:
        if result.state == "waiting":
            next_call = Call("act", "type", run=result.run_id)
        else:
            next_call = Call("check", expect="exit", run=result.run_id)
        yield f"(the run stays open: {spell(next_call)}, and {spell(Call('end'))} when done)"


class Supervise(Command, kw_only=True):
    """The arguments of `skfiy supervise`."""

    session: Annotated[ShortText, about("Its exact name")] = "money-run"
    stall_after: Annotated[LongSeconds, about("Seconds without output")] = 300
    watch: Annotated[bool, about("Go on, and tell of changes of state")] = False
    interval: Annotated[float, Meta(ge=0.05, le=3600), about("Seconds between looks")] = 2
    timeout: Annotated[LongSeconds | None, about("Seconds after which a watch ends")] = None


class PaneReport(Data, kw_only=True):
    """The state of one supervised tmux pane."""

    id: str
    place: str
    """The numbers of the window and the pane, as WINDOW.PANE."""
    window: str
    command: str
    state: PaneState
    reason: str
    lines: list[str]
    """The lines of output that show the state."""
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
    """A change of a pane's state that a watch saw."""

    at: float
    pane: str
    was: PaneState | None
    state: PaneState


class SupervisionReport(Data, kw_only=True):
    """The answer of `skfiy supervise`."""

    session: str
    mutates_session: bool = False
    state: PaneState
    """The state of the pane that most needs attention."""
    recommendation: str
    panes: list[PaneReport]
    findings: list[Finding] = []
    changes: list[StateChange] = []
    """The latest changes that a watch saw."""

    def __str__(self) -> str:
        head = f"session {quote(self.session)}: {self.state.replace('_', ' for ')}"
        return "\n".join([head, *map(str, self.panes), *(f"finding {f}" for f in self.findings)])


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
    from skfiy.core import consent
    from skfiy.core.request import validate
    from skfiy.core.single_step import SingleStepResult, run_single_step

    runs, options = service.runs, asdict(command)
    begin = Begin(surface="terminal", via=options.pop("via"))
    act = Act(action="run", text=options.pop("command"), **options)
    validate(act)
    if run := _find_terminal_run(command, runs, caller):
        if command.via not in (None, run.began.command.via):
            message = f"Run {run.began.run_id} is open, and is in no window of {command.via}."
            fix = Fix("Give {} to its begin, or end it first.", Flag("via"))
            raise BadInput("usage", message, fix)
        step = await consent.act(run, act, runs.approvals, caller)
        done = SingleStepResult(step, run.began.run_id, str(run.directory), None)
        return _to_command_result(done)
    for id, earlier in runs.runs_begun_here(caller).items():
        if earlier.is_left_over and earlier.last_terminal and earlier.last_terminal.is_over:
            with suppress(Fault):  # If this fails, a later `end` cleans up.
                await runs.end(End(run=id), caller)
    return _to_command_result(await run_single_step(begin, act, runs, caller))


@topic.operation(
    "supervise",
    "Tell how each pane of a tmux session is doing",
    positional=("session",),
    read_only=True,
    tool=True,
    advice="A watch returns at the first change.",
)
async def supervise(command: Supervise, _service: Service, caller: Caller) -> SupervisionReport:
    from skfiy.surfaces.terminal.supervision import supervise

    return await supervise(command, caller)


def _find_terminal_run(command: RunCommand, runs: "RunManager", caller: Caller) -> "Run | None":
    """Finds the terminal run that the caller began, if there is one.

    A run that an earlier command left open is not used, as it has that command's environment.
    """
    if command.run:
        return runs.find(command.run, caller)
    if caller.front == "cli" and caller.env.get("SKFIY_RUN"):
        run = runs.find(None, caller)
        return run if run.began.surface == "terminal" else None
    here = {
        id: run
        for id, run in runs.runs_begun_here(caller).items()
        if run.began.surface == "terminal" and not run.is_left_over
    }
    if len(here) > 1:
        message = f"Several terminal runs were begun here: {', '.join(here)}."
        raise BadInput("ambiguous_run", message, Fix("Name one with {} ID.", Flag("run")))
    return next(iter(here.values()), None)


def _to_command_result(done: "SingleStepResult") -> CommandResult:
    outcome = done.step.terminal
    result = CommandResult(
        **asdict(done.step), run_id=done.run_id, run_dir=done.run_dir, report=done.report
    )
    result.terminal, result.is_left_open = None, done.is_left_open
    if outcome:
        result.state, result.code, result.jobs = outcome.state, outcome.code, outcome.jobs
        result.output, result.file = outcome.output, outcome.file
    return result
