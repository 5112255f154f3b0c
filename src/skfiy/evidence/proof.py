"""The rule for a pass. The guard applies it to a verdict, and reports and audits apply it again."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from skfiy.evidence.history import (
    Working,
    has_failed,
    identity,
    is_idle,
    is_input,
    unrepaired,
)
from skfiy.model.entries import Goal, StepEntry, VerdictEntry
from skfiy.model.steps import Request, Status


class Gap(NamedTuple):
    """Why a goal's steps do not support a pass."""

    reason: str
    step: int | None = None
    """The one that is in the way."""


class Evidence:
    """For one verdict. `steps` are all of the run's so far, whatever their goals."""

    def __init__(
        self, goal: Goal, steps: Sequence[StepEntry], verdict: VerdictEntry, is_strict: bool = False
    ) -> None:
        self._goal, self._verdict, self._is_strict = goal, verdict, is_strict
        self._steps = {step.answer.step: step for step in _with_late_failures(steps, verdict)}
        self._own = [
            step
            for number, step in self._steps.items()
            if step.goal == goal.id and number not in verdict.set_aside
        ]
        self._causes = {
            number
            for result in verdict.done_when
            if result.holds and (number := result.false_before) and number in self._steps
        }
        """The inputs that brought the goal's conditions about."""
        self._may_fail = any(result.kind == "failure" for result in verdict.done_when)

    @property
    def is_look(self) -> bool:
        """The goal has no input of its own that did anything."""
        return not any(is_input(step) and not is_idle(step) for step in self._own)

    def gap(self) -> Gap | None:
        checks = (self._claims(), self._ending(), self._failures(), self._doubts())
        return next(chain(*checks), None)

    def why_not_set_aside(self, number: int) -> str | None:
        """None for a step that may be set aside."""
        if not (step := self._steps.get(number)):
            return "its outcome is not on record"
        working = Working(self._steps.values())
        accusations = [each for each in step.answer.findings if each.kind == "dead_control"]
        if step.answer.failure:
            return "it failed"
        if not all(working.refutes(step, finding) for finding in accusations):
            return "it found a dead control"
        if step.answer.status is Status.UNPROVEN:
            return "it may have changed something unseen"
        if step.goal != self._goal.id:
            return "it does not serve this goal"
        return "the run is strict" if self._is_strict else None

    def _claims(self) -> Iterator[Gap]:
        for number in self._verdict.set_aside:
            if why := self.why_not_set_aside(number):
                yield Gap(f"step {number} cannot be set aside, as {why}")

    def _ending(self) -> Iterator[Gap]:
        telling = [step for step in self._own if not is_idle(step)] or self._own
        if not telling:
            yield Gap("no step has served it")
        elif (last := telling[-1].answer).status is not Status.OBSERVED:
            yield Gap(f"its last step, {last.step}, was {last.status}", last.step)
        held = {result.condition for result in self._verdict.done_when if result.holds}
        for condition in self._goal.done_when:
            if condition not in held:
                yield Gap(f"its condition {condition} does not hold")

    def _failures(self) -> Iterator[Gap]:
        for step in unrepaired(self._own, self._may_fail):
            number, status = step.answer.step, step.answer.status
            if not self._is_made_up_for(step):
                what = "failed" if has_failed(step) else f"was {status}"
                yield Gap(f"step {number} {what}, and has not worked since", number)
        leaned_on = {*self._causes, *self._looked_at()}
        for step in unrepaired(list(self._steps.values()), self._may_fail):
            if has_failed(step) and (number := step.answer.step) in leaned_on:
                yield Gap(f"its proof is what step {number} showed, and that step failed")

    def _is_made_up_for(self, step: StepEntry) -> bool:
        """By a condition of the goal that came true no earlier than in this step."""
        causes = [self._steps[number] for number in self._causes if number >= step.answer.step]
        if has_failed(step):
            # What shows after an input that did nothing is more likely the failed step's doing.
            causes = [cause for cause in causes if cause.answer.status is not Status.NO_EFFECT]
        return any(
            not cause.answer.failure or (self._may_fail and not has_failed(cause))
            for cause in causes
        )

    def _looked_at(self) -> Iterator[int]:
        """The inputs outside the goal whose aftermath one of its checks has read.

        An earlier goal's last step is left to that goal.
        """
        latest, has_acted = None, False
        for step in self._steps.values():
            is_own = step.goal == self._goal.id
            if is_input(step) and not is_idle(step):
                latest, has_acted = None if is_own else step, has_acted or is_own
            elif is_own and step.check and latest and (has_acted or not latest.goal):
                yield latest.answer.step

    def _doubts(self) -> Iterator[Gap]:
        proved = {number for step in self._own for number in step.proves}
        waiting = {each.id for each in self._verdict.late_requests if each.is_under_way}
        dropped = {each.id for each in self._verdict.late_requests if each.held == "dropped"}
        for place, step in enumerate(self._own):
            answer = step.answer
            if answer.step in self._causes and any(each.id in dropped for each in answer.requests):
                yield Gap(f"its proof is what step {answer.step} showed, whose request was dropped")
            if any(each.id in waiting and each.is_write for each in answer.requests):
                yield Gap(f"the request of step {answer.step} still has no answer", answer.step)
            if answer.status is Status.UNPROVEN and answer.step not in proved:
                later = (each for each in self._own[place:] if identity(each) == identity(step))
                is_repeated = any(
                    each.answer.status is Status.OBSERVED and not each.answer.failure
                    for each in later
                )
                if not (is_repeated or self._is_made_up_for(step)):
                    yield Gap(f"step {answer.step} was UNPROVEN, and no condition has proved it")


def _with_late_failures(steps: Sequence[StepEntry], verdict: VerdictEntry) -> Iterator[StepEntry]:
    """A short time limit must not hide what became of a step's requests."""
    failed = {each.id: each for each in verdict.late_requests if _fails_its_step(each)}
    for step in steps:
        late = [failed[each.id] for each in step.answer.requests if each.id in failed]
        if late:
            yield replace(step, answer=replace(step.answer, failure=str(late[0]), requests=late))
        else:
            yield step


def _fails_its_step(request: Request) -> bool:
    return request.failed and (request.is_write or (request.status or 0) >= 500)
