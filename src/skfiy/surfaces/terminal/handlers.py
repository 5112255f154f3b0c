"""`skfiy terminal run`: one command, in the open terminal run or in a run of its own."""

from contextlib import suppress

from msgspec.structs import asdict

from skfiy.core import consent
from skfiy.core.request import validate
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.core.single_step import SingleStepResult, run_single_step
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, End
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.terminal.commands import CommandResult, RunCommand


async def run_command(command: RunCommand, runs: RunManager, caller: Caller) -> CommandResult:
    options = asdict(command)
    begin = Begin(surface="terminal", via=options.pop("via"))
    act = Act(action="run", text=options.pop("command"), **options)
    validate(act)
    if run := _open_terminal(command, runs, caller):
        if command.via not in (None, run.began.command.via):
            message = f"Run {run.began.run_id} is open, and is in no window of {command.via}."
            raise BadInput("usage", message, "Give --via to its begin, or end it first.")
        step = await consent.act(run, act, runs.approvals, caller)
        return _spread(SingleStepResult(step, run.began.run_id, str(run.directory), None))
    for id, left in runs.begun_here(caller).items():
        if left.is_left_over and left.last_turn and left.last_turn.is_over:
            with suppress(Fault):  # What is left of it waits for an `end`.
                await runs.end(End(run=id), caller)
    return _spread(await run_single_step(begin, act, runs, caller))


def _open_terminal(command: RunCommand, runs: RunManager, caller: Caller) -> Run | None:
    """A run that an earlier command left open has that command's environment, and is not taken."""
    if command.run:
        return runs.find(command.run, caller)
    if caller.front == "cli" and caller.env.get("SKFIY_RUN"):
        run = runs.find(None, caller)
        return run if run.began.surface == "terminal" else None
    here = {
        id: run
        for id, run in runs.begun_here(caller).items()
        if run.began.surface == "terminal" and not run.is_left_over
    }
    if len(here) > 1:
        message = f"Several terminal runs were begun here: {', '.join(here)}."
        raise BadInput("ambiguous_run", message, "Name one with --run ID.")
    return next(iter(here.values()), None)


def _spread(done: SingleStepResult) -> CommandResult:
    turn = done.step.terminal
    ran = CommandResult(
        **asdict(done.step), run_id=done.run_id, run_dir=done.run_dir, report=done.report
    )
    ran.terminal, ran.is_left_open = None, done.is_left_open
    if turn:
        ran.state, ran.code, ran.jobs = turn.state, turn.code, turn.jobs
        ran.output, ran.file = turn.output, turn.file
    return ran
