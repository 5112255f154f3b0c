"""Waits until the app has finished responding to an input, and decides the step's status."""

import asyncio
import time
from dataclasses import dataclass, field

from skfiy.core.conditions import GONE, ConditionContext, evaluate
from skfiy.core.surface import StepProgress, StepWatcher, Surface
from skfiy.host.load import load_factor
from skfiy.model.actions import InputKind
from skfiy.model.commands import Condition
from skfiy.model.steps import ConditionResult, Status

QUIET_SECONDS = 0.3
DOUBT_SECONDS = 2.5
"""How long past its timeout a step may be watched, to tell a ticking clock from an effect."""
POLL_SECONDS = 0.05
READ_SECONDS = 3
"""The time that an app gets to answer a read, even after the step's timeout."""
VALUE, CLEAN, SUCCESS = Condition("value"), Condition("clean"), Condition("exit", "0")


@dataclass
class Settlement:
    """The status of a step, with the progress and conditions that it was decided by."""

    status: Status
    progress: StepProgress
    conditions: list[ConditionResult] = field(default_factory=list)


class Settler:
    """Polls a step's watcher until the status is certain or the timeout has passed."""

    def __init__(
        self,
        surface: Surface,
        watcher: StepWatcher,
        context: ConditionContext,
        conditions: list[Condition],
    ) -> None:
        self._surface, self._watcher, self._context = surface, watcher, context
        self._conditions = conditions
        self._sets_value = bool(context.intent and context.intent.spec.kind is InputKind.VALUE)
        self._busy_at = self._responded_at = time.monotonic()
        self._conditions_held = False
        self.progress = StepProgress()

    async def settle(self, seconds: float) -> Settlement:
        started, patience = time.monotonic(), 0.0
        while True:
            self.progress = await self._watcher.progress(patience)
            overtime = time.monotonic() - started - seconds * load_factor()
            try:
                reading = READ_SECONDS + self._context.extra_seconds(self._conditions)
                async with asyncio.timeout(max(reading * load_factor(), -overtime)):
                    if settlement := await self._decide_status(overtime):
                        return settlement
            except TimeoutError:
                self.progress.is_silent = True
                return Settlement(Status.UNSETTLED, self.progress)
            patience = POLL_SECONDS

    async def _decide_status(self, overtime: float) -> Settlement | None:
        """Returns the step's settlement, or None while its status is not yet certain."""
        progress, is_late, now = self.progress, overtime >= 0, time.monotonic()
        if progress.has_missed:
            return Settlement(Status.NO_EFFECT, progress)
        if progress.is_held:
            return Settlement(Status.UNSETTLED, progress)
        if not progress.is_silent:
            self._responded_at = now
        if not progress.is_blocked:
            if progress.work or progress.is_silent:
                self._busy_at = now
                # An app that answered a moment ago is only slow.
                is_hung = now > self._responded_at + READ_SECONDS * (load_factor() - 1)
                is_over = is_late and (bool(progress.work) or is_hung)
                return Settlement(Status.UNSETTLED, progress) if is_over else None
            if progress.is_lingering and not is_late:
                return None
        if progress.is_withheld:
            return Settlement(Status.UNPROVEN, progress)
        results, has_result = await self._evaluate_conditions()
        holds = all(result.holds for result in results)
        if progress.failure:
            status: Status | None = Status.UNEXPECTED
        elif self._has_unexpected_failure():
            status = self._status_after_failure(has_result, is_late)
        elif progress.has_complaint and not self._conditions:
            status = Status.UNEXPECTED
        elif has_result:
            status = Status.OBSERVED if holds else self._status_with_unmet_conditions(is_late)
        else:
            status = self._status_without_result(holds, overtime)
        return Settlement(status, progress, results) if status else None

    def _has_unexpected_failure(self) -> bool:
        """Tells whether a failure was unexpected. If a request failed, exceptions are ignored."""
        failures = self.progress.failures
        parts = [each.operand or "" for each in self._conditions if each.kind == "failure"]
        deciding = [each for each in failures if each.is_request] or failures
        return any(not any(part in each.text for part in parts) for each in deciding)

    def _status_after_failure(self, has_result: bool, is_late: bool) -> Status | None:
        progress = self.progress
        is_by_request = any(each.is_request for each in progress.failures)
        if is_by_request and progress.late_work and not (has_result or is_late):
            return None  # The app may yet retry the request.
        has_sent = is_by_request or bool(progress.unproven)
        return Status.UNEXPECTED if has_result or has_sent else Status.NO_EFFECT

    def _status_with_unmet_conditions(self, is_late: bool) -> Status | None:
        # Once an error has occurred, waiting cannot make `clean` true.
        is_hopeless = CLEAN in self._conditions and bool(self._context.faults)
        return Status.UNEXPECTED if is_late or is_hopeless or self.progress.is_blocked else None

    def _status_without_result(self, holds: bool, overtime: float) -> Status | None:
        progress = self.progress
        is_late = overtime >= 0 or (CLEAN in self._conditions and bool(self._context.faults))
        is_quiet = time.monotonic() >= self._busy_at + QUIET_SECONDS
        is_sure = (is_quiet and not progress.is_doubtful) or overtime > DOUBT_SECONDS
        # Conditions are read after the changes, so one that has just come true needs another look.
        had_held, self._conditions_held = self._conditions_held, holds
        is_awaited = bool(progress.late_work) or progress.may_be_answered
        is_done = (had_held and (is_late or not is_awaited)) if holds else is_late
        if not (is_sure and is_done):
            return None
        if progress.late_work:
            return Status.UNSETTLED
        return Status.UNPROVEN if progress.unproven else Status.NO_EFFECT

    async def _evaluate_conditions(self) -> tuple[list[ConditionResult], bool]:
        """Returns the state of the conditions, and whether the step has had a result."""
        context = self._context
        context.note_progress(self.progress)
        context.note_side_effects(self._watcher.side_effects())
        results = await evaluate(self._conditions, context, self._surface)
        has_result = bool(context.kinds) or any(
            result.holds and result.condition in context.false_at_start for result in results
        )
        # A script's result is that it ran. The rule for a pass gives it no weight.
        has_result |= bool(context.intent and context.intent.spec.kind is InputKind.SCRIPT)
        if self.progress.has_exited and not any(c.kind == "exit" for c in self._conditions):
            results += await evaluate([SUCCESS], context, self._surface)
        if self._sets_value and not (results and has_result):
            [value] = await evaluate([VALUE], context, self._surface)
            # A field may act on its value and disappear, as a field for a one-time code does.
            has_moved_on = has_result and (value.found == GONE or self.progress.is_blocked)
            if not results and not has_moved_on:
                results = [value]
            has_result |= value.holds
        if context.intent and (wanted := context.intent.spec.ends_as):
            [state] = await evaluate([Condition(wanted)], context, self._surface)
            # A ticked item may leave its list, or ask for a confirmation first.
            has_moved_on = has_result and (state.found == GONE or self.progress.is_blocked)
            if Condition(wanted) not in self._conditions and not has_moved_on:
                results.append(state)
            has_result |= state.holds
        return results, has_result


async def wait_until_idle(watcher: StepWatcher, seconds: float) -> None:
    """Waits up to `seconds` for the app to finish the work that it has under way."""
    deadline, patience = time.monotonic() + seconds * load_factor(), 0.0
    while time.monotonic() < deadline:
        progress, patience = await watcher.progress(patience), POLL_SECONDS
        if progress.is_blocked or not (
            progress.work or progress.is_silent or progress.is_lingering
        ):
            return
