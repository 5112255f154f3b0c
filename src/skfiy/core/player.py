"""Plays a list of steps for a caller, in an open run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import partial

from skfiy.core import consent
from skfiy.core.plan import passwords_in
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.model.answers import BatchResult
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_BATCH_STEPS, Act, AnyStepCommand, Batch, BatchStep, Check
from skfiy.model.errors import BadInput, ErrorInfo, Refused, SkfiyError
from skfiy.model.fixes import Fix, Flag
from skfiy.model.steps import Status, Step
from skfiy.policy.approvals import Approvals

StepCallback = Callable[[int, Step | SkfiyError], bool]
"""Gets a step's index, and its answer or the error that refused it. Returns whether to go on."""


class PlayEnding(Enum):
    """Why a list of steps ended."""

    COMPLETED = auto()
    FAILED = auto()
    STOPPED = auto()


class StepPlayer:
    """Takes steps in order, until one fails or the user stops the run.

    If the run was begun only for these steps (`owns_run`), any stop of the run ends them. In a
    run that the caller goes on using, only a later stop counts, and the next action is left to
    answer STOPPED. With `approvals`, a closed gate is put to the person.
    """

    def __init__(
        self, run: Run, caller: Caller, *, owns_run: bool, approvals: Approvals | None = None
    ) -> None:
        self._run, self._caller = run, caller
        self._owns_run, self._approvals = owns_run, approvals
        self._earlier_stops = 0 if owns_run else run.stops

    def validate(
        self,
        commands: Iterable[AnyStepCommand],
        reword: Callable[[int, SkfiyError], SkfiyError] | None = None,
    ) -> list[AnyStepCommand]:
        """Raises for the first mistake that shows without the app, before any input is sent.

        `reword` gets the index of the wrong step and its error, and returns the error to raise.
        """
        valid: list[AnyStepCommand] = []
        try:
            for command in commands:
                self._run.validate(command, self._caller)
                valid.append(command)
        except SkfiyError as error:
            if reword:
                raise reword(len(valid), error) from None
            raise
        return valid

    async def play(self, commands: Sequence[AnyStepCommand], on_step: StepCallback) -> PlayEnding:
        """Takes the steps. A fault of the environment is raised, and not passed to `on_step`."""
        for index, command in enumerate(commands):
            # The run answers STOPPED to an action after a stop, but it lets a check through.
            if self._is_stopped and not self._owns_run and not isinstance(command, Act):
                return PlayEnding.STOPPED
            has_passed = on_step(index, await self._take_step(command))
            if self._is_stopped and self._owns_run:
                return PlayEnding.STOPPED
            if not has_passed:
                return PlayEnding.FAILED
        return PlayEnding.COMPLETED

    @property
    def _is_stopped(self) -> bool:
        return self._run.stops != self._earlier_stops

    async def _take_step(self, command: AnyStepCommand) -> Step | SkfiyError:
        try:
            if isinstance(command, Act) and self._approvals is not None:
                return await consent.act(self._run, command, self._approvals, self._caller)
            return await self._run.take(command, self._caller)
        except (BadInput, Refused) as error:
            return error


async def play_batch(batch: Batch, runs: RunManager, caller: Caller) -> BatchResult:
    """Takes a batch's steps until one is not OBSERVED."""
    run = runs.find(batch.run, caller)
    player = StepPlayer(run, caller, owns_run=False, approvals=runs.approvals)
    commands = player.validate(_batch_commands(batch, run), partial(_invalid_step_error, batch))
    steps: list[Step] = []

    def on_step(index: int, answer: Step | SkfiyError) -> bool:
        if isinstance(answer, SkfiyError):
            raise answer
        steps.append(answer)
        if answer.status is not Status.OBSERVED:
            return False
        if caller.front != "cli":  # On the command line, this would only repeat the answer.
            caller.progress(f"Step {index + 1} of {len(commands)} was OBSERVED")
        return True

    numbers = list(range(1, len(commands) + 1))
    try:
        ending = await player.play(commands, on_step)
    except SkfiyError as error:
        if not steps:
            raise
        # Raising the error would hide that the earlier steps were taken.
        info, not_run = run.secrets.redact_data(ErrorInfo.of(error)), numbers[len(steps) + 1 :]
        return BatchResult(None, steps, not_run, info, _batch_exit_code(error.exit_code, steps))
    status = Status.STOPPED if ending is PlayEnding.STOPPED else steps[-1].status
    not_run = numbers[len(steps) :]
    return BatchResult(status, steps, not_run, None, _batch_exit_code(status.exit_code, steps))


def _batch_commands(batch: Batch, run: Run) -> Iterator[Act | Check]:
    """Validates the batch's size, and lazily converts each of its steps to a command."""
    if not 0 < len(batch.steps) <= MAX_BATCH_STEPS:
        message = f"A batch has 1 to {MAX_BATCH_STEPS} steps, and this has {len(batch.steps)}."
        raise BadInput("usage", message, "Split it." if batch.steps else "Add one.")

    def command_of(step: BatchStep) -> Act | Check:
        if step.run not in (None, run.began.run_id):
            fix = Fix("Give {} to the batch itself.", Flag("run"))
            raise BadInput("usage", "A batch keeps to one run.", fix)
        return step.command(batch.goal)

    return map(command_of, batch.steps)


def _invalid_step_error(batch: Batch, index: int, error: SkfiyError) -> SkfiyError:
    message = f"No step was run, as step {index + 1} is wrong: {error.message}"
    for password in passwords_in(batch.steps[index].url):
        message = message.replace(password, "…")
    return type(error)(error.code, message, error.fix)


def _batch_exit_code(code: int, steps: list[Step]) -> int:
    """Codes 2 and 3 promise that no input was sent, so they become 1 once an action has worked."""
    has_acted = any(step.action != "check" and step.status is Status.OBSERVED for step in steps)
    return 1 if has_acted and code in (2, 3) else code
