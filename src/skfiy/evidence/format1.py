"""The rule for a pass in a journal of format 1. A stored verdict is held to the rule of its day."""

from collections.abc import Sequence

from skfiy.evidence.history import FAILURES, identity
from skfiy.model.entries import Goal, StepEntry, VerdictEntry
from skfiy.model.steps import Status


def missing_proof(goal: Goal, steps: Sequence[StepEntry], verdict: VerdictEntry) -> str:
    """Says why the goal's steps do not support a pass, or nothing if they do."""
    own = [step for step in steps if step.goal == goal.id]
    if not own:
        return "no step has served it"
    last = own[-1].answer
    if last.status is not Status.OBSERVED:
        return f"its last step, {last.step}, was {last.status}"
    held = {result.condition for result in verdict.done_when if result.holds}
    if unmet := [condition for condition in goal.done_when if condition not in held]:
        return f"its condition {unmet[0]} does not hold"
    if held.intersection(verdict.false_at_start):
        return ""
    for place, step in enumerate(own):
        if step.answer.status in FAILURES and not any(_repeats(r, step) for r in own[place:]):
            return f"step {step.answer.step} was {step.answer.status}, and has not worked since"
    return ""


def _repeats(later: StepEntry, step: StepEntry) -> bool:
    unmet = {result.condition for result in step.answer.conditions if not result.holds}
    return (
        later.answer.status is Status.OBSERVED
        and identity(later) == identity(step)
        and unmet <= {result.condition for result in later.answer.conditions}
    )
