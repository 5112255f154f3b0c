"""Sets a test's timeouts from how long its run took, so that it passes on a busier machine."""

import math
from itertools import pairwise

from skfiy.model.commands import DEFAULT_TIMEOUT, Begin
from skfiy.model.steps import Status
from skfiy.testing.export.steps import ScriptStep

SLOW_SECONDS = 30
"""The timeout of a step that outlasted its own in the run, and the most that any other gets."""
SLOWER = 3
"""How many times slower than in the run a step may be."""


def allow_time(begin: Begin, steps: list[ScriptStep]) -> None:
    """Raises the timeouts of the steps that have their own, and the run's for the others."""
    default = begin.timeout or DEFAULT_TIMEOUT
    # The app also had the caller's pauses to finish its work in, and a test makes none.
    pauses = [0, *(b.entry.at - _seconds_of(b) - a.entry.at for a, b in pairwise(steps)), 0]
    follows_slow_step = False
    for step, (pause_before, pause_after) in zip(steps, pairwise(pauses), strict=True):
        command, answer = step.command, step.entry.answer
        limit = command.timeout or default
        is_slow = Status.UNSETTLED in step.allowed
        needed = SLOWER * _seconds_of(step) + pause_before
        if is_slow and (limit < DEFAULT_TIMEOUT or answer.terminal) and step is not steps[-1]:
            # The next step may be meant to meet the work while it is under way, and cancel it.
            needed = limit + pause_after
        elif is_slow or follows_slow_step:
            needed = SLOW_SECONDS
        needed = math.ceil(min(needed, SLOW_SECONDS))
        if is_slow or (
            needed > limit and (command.timeout or follows_slow_step or answer.terminal)
        ):
            command.timeout = max(needed, limit)
        elif needed > max(limit, begin.timeout or 0):
            begin.timeout = needed
        follows_slow_step = is_slow


def _seconds_of(step: ScriptStep) -> float:
    return step.entry.answer.elapsed_ms / 1000
