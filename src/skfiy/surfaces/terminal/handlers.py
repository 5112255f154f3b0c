"""Carries out `skfiy terminal run`, in the open terminal run or else in a run of its own."""

from contextlib import suppress

from msgspec.structs import asdict

from skfiy.core import consent
from skfiy.core.player import SingleStepResult, run_single_step
from skfiy.core.request import validate
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, End
from skfiy.model.errors import BadInput, Fault
from skfiy.model.fixes import Fix, Flag
from skfiy.surfaces.terminal.commands import CommandResult, RunCommand


async def run_command(command: RunCommand, runs: RunManager, caller: Caller) -> CommandResult:
    options = asdict(command)
    begin = Begin(surface="terminal", via=options.pop("via"))
    act = Act(action="run", text=options.pop("command"), **options)
    validate(act)
    if run := _find_terminal_run(command, runs, caller):
        if command.via not in (None, run.began.command.via):
            message = f"Run {run.began.run_id} is open, and is in no window of {command.via}."
            raise BadInput(
                "usage", message, Fix("Give {} to its begin, or end it first.", Flag("via"))
            )
        step = await consent.act(run, act, runs.approvals, caller)
        return _as_result(SingleStepResult(step, run.began.run_id, str(run.directory), None))
    for id, earlier in runs.runs_begun_here(caller).items():
        if earlier.is_left_over and earlier.last_terminal and earlier.last_terminal.is_over:
            with suppress(Fault):  # If this fails, a later `end` cleans up.
                await runs.end(End(run=id), caller)
    return _as_result(await run_single_step(begin, act, runs, caller))


def _find_terminal_run(command: RunCommand, runs: RunManager, caller: Caller) -> Run | None:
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


def _as_result(done: SingleStepResult) -> CommandResult:
    outcome = done.step.terminal
    result = CommandResult(
        **asdict(done.step), run_id=done.run_id, run_dir=done.run_dir, report=done.report
    )
    result.terminal, result.is_left_open = None, done.is_left_open
    if outcome:
        result.state, result.code, result.jobs = outcome.state, outcome.code, outcome.jobs
        result.output, result.file = outcome.output, outcome.file
    return result
