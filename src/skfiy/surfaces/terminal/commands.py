"""`skfiy terminal run`: what is asked, and what comes of it."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import field
from msgspec.structs import replace

from skfiy.core.operation import Service, Topic
from skfiy.core.text import lines_of
from skfiy.model.caller import Caller
from skfiy.model.commands import (
    CommandInRun,
    GateClaim,
    Seconds,
    ShortText,
    TerminalApp,
    Text,
    about,
)
from skfiy.model.steps import Step, TerminalOutcome, TerminalState
from skfiy.surfaces.terminal.supervision.models import Supervise, Supervised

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


class Ran(Step, kw_only=True):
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
def _(ran: Ran) -> Iterator[str]:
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
async def run_command(command: RunCommand, service: Service, caller: Caller) -> Ran:
    from skfiy.surfaces.terminal.running import run_command

    return await run_command(command, service.runs, caller)


@topic.operation(
    "supervise",
    "Tell how each pane of a tmux session is doing",
    positional=("session",),
    read_only=True,
    tool=True,
    advice="A watch returns at the first change.",
)
async def supervise(command: Supervise, _service: Service, caller: Caller) -> Supervised:
    from skfiy.surfaces.terminal.supervision.supervisor import supervise

    return await supervise(command, caller)
