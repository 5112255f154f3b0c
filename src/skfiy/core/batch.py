"""Takes several steps in turn, each through the guard, until one is not OBSERVED."""

from skfiy.core import consent
from skfiy.core.plan import passwords_in
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.model.answers import BatchResult
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_BATCH_STEPS, Act, Batch, BatchStep, Check
from skfiy.model.errors import BadInput, ErrorInfo, SkfiyError
from skfiy.model.steps import Status, Step


async def play_batch(batch: Batch, runs: RunManager, caller: Caller) -> BatchResult:
    run = runs.find(batch.run, caller)
    commands = _vet_all(batch, run, caller)
    stops, total = run.stops, len(commands)
    steps: list[Step] = []

    def ended(by: Status | SkfiyError) -> BatchResult:
        trouble = run.secrets.redact_data(ErrorInfo.of(by)) if isinstance(by, SkfiyError) else None
        not_run = list(range(len(steps) + bool(trouble) + 1, total + 1))
        status = by if isinstance(by, Status) else None
        return BatchResult(status, steps, not_run, trouble, _exit_code(by, steps))

    for place, command in enumerate(commands, 1):
        # An action would be STOPPED by its run, which a check is not.
        if run.stops != stops and isinstance(command, Check):
            return ended(Status.STOPPED)
        try:
            if isinstance(command, Check):
                step = await run.check(command)
            else:
                step = await consent.act(run, command, runs.approvals, caller)
        except SkfiyError as error:
            if not steps:
                raise
            # As an error, the answer would hide that the earlier steps were taken.
            return ended(error)
        steps.append(step)
        if step.status is not Status.OBSERVED:
            return ended(step.status)
        if caller.front != "cli":  # There it would only repeat the answer.
            caller.progress(f"Step {place} of {total} was OBSERVED")
    return ended(Status.OBSERVED)


def _exit_code(ending: Status | SkfiyError, steps: list[Step]) -> int:
    """2 and 3 promise that no input was sent, which is untrue once an action was observed."""
    has_acted = any(step.action != "check" and step.status is Status.OBSERVED for step in steps)
    return 1 if has_acted and ending.exit_code in (2, 3) else ending.exit_code


def _vet_all(batch: Batch, run: Run, caller: Caller) -> list[Act | Check]:
    """Finds every mistake that shows without the app, before any input is sent."""
    if not 0 < len(batch.steps) <= MAX_BATCH_STEPS:
        message = f"A batch has 1 to {MAX_BATCH_STEPS} steps, and this has {len(batch.steps)}."
        raise BadInput("usage", message, "Split it." if batch.steps else "Add one.")
    commands = []
    for place, step in enumerate(batch.steps, 1):
        try:
            commands.append(_vet(step, batch, run, caller))
        except SkfiyError as error:
            message = f"No step was run, as step {place} is wrong: {error.message}"
            for password in passwords_in(step.url):
                message = message.replace(password, "…")
            raise type(error)(error.code, message, error.fix) from None
    return commands


def _vet(step: BatchStep, batch: Batch, run: Run, caller: Caller) -> Act | Check:
    if step.run not in (None, run.began.run_id):
        raise BadInput("usage", "A batch keeps to one run.", "Give --run to the batch itself.")
    command = step.command(batch.goal)
    run.validate(command, caller)
    return command
