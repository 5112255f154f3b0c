"""The rule for a pass. The guard applies it to a verdict, and reports and audits apply it again."""

from collections import defaultdict
from collections.abc import Sequence

from skfiy.model.entries import Goal, Judged, Stepped
from skfiy.model.steps import Status, Step

FAILURES = (Status.NO_EFFECT, Status.UNEXPECTED)


def missing_proof(goal: Goal, steps: Sequence[Stepped], verdict: Judged) -> str | None:
    """Says why the goal's steps do not support a pass, or None if they do."""
    if not steps:
        return "no step has served it"
    last = steps[-1].answer
    if last.status is not Status.OBSERVED:
        return f"its last step, {last.step}, was {last.status}"
    held = {result.condition for result in verdict.done_when if result.holds}
    if unmet := [condition for condition in goal.done_when if condition not in held]:
        return f"its condition {unmet[0]} does not hold"
    if held.intersection(verdict.false_at_start):
        return None
    if failure := next(iter(unrepaired(steps)), None):
        return f"step {failure.step} was {failure.status}, and has not worked since"
    return None


def unrepaired(steps: Sequence[Stepped]) -> list[Step]:
    """The failures that were not repeated with success, in their order."""
    failures = []
    repeats: defaultdict[object, set[frozenset[str]]] = defaultdict(set)
    for step in reversed(steps):
        answer, proved = step.answer, repeats[_identity(step)]
        if answer.status is Status.OBSERVED:
            proved.add(frozenset(result.condition for result in answer.conditions))
        elif answer.status in FAILURES:
            # Dropping the condition that failed does not make it the same step.
            unmet = {result.condition for result in answer.conditions if not result.holds}
            if not any(unmet <= conditions for conditions in proved):
                failures.append(answer)
    return failures[::-1]


def _identity(step: Stepped) -> tuple[object, ...]:
    """What was done to what. The target's ref is left out, since a reload renews it."""
    target, act = step.answer.target, step.act
    return (
        step.answer.action,
        target and (target.role, target.name, target.row),
        act and (act.text, act.secret, act.file, act.url, act.tab, act.to_name, act.to_ref),
        act and (act.to, act.action == "undo" and act.ref),
        act and act.key and act.key.lower(),
        act and act.by and (act.by if act.action == "organize" else _direction(act.by)),
    )


def _direction(by: str) -> tuple[object, ...]:
    return tuple(part.strip(" +0.") and "-" in part for part in by.split(","))
