"""What a run's steps say of themselves and of each other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from skfiy.model.entries import StepEntry
from skfiy.model.steps import Finding, Status

FAILURES = (Status.NO_EFFECT, Status.UNEXPECTED)
KEYS = ("press", "hotkey")
LOOKING = ("scroll", "hover")
_QUERY_OR_ANCHOR = re.compile(r"\?[^#]*|#(?![/!]).*")


def essence(entry: StepEntry) -> StepEntry:
    """Without what no rule reads, so that a long run's steps can stay in memory."""
    pages = [change for change in entry.answer.changes if change.kind == "page"]
    answer = replace(
        entry.answer, changes=pages, set_aside=[], candidates=[], observation=None, terminal=None
    )
    return replace(entry, answer=answer, change_boxes=[])


def is_input(step: StepEntry) -> bool:
    return step.act is not None and step.answer.exit_code != 3


def is_dead(step: StepEntry) -> bool:
    return any(finding.kind == "dead_control" for finding in step.answer.findings)


def has_failed(step: StepEntry) -> bool:
    """A failure that the step itself asked for is its result."""
    answer = step.answer
    is_wanted = any(each.holds and each.kind == "failure" for each in answer.conditions)
    return bool(answer.failure) and not is_wanted


def is_idle(step: StepEntry) -> bool:
    """Nothing came of it, and it accuses no control. Few controls answer a hover."""
    answer, act = step.answer, step.act
    if not act or answer.status is not Status.NO_EFFECT or answer.failure or is_dead(step):
        return False
    is_aimed = any((act.ref, act.name, act.role, act.row, act.at))
    asks_nothing = act.action == "hover" or (act.action in (*KEYS, "scroll") and not is_aimed)
    return asks_nothing and all(result.holds for result in answer.conditions)


def has_asked_server(step: StepEntry) -> bool:
    answer = step.answer
    has_loaded = any(change.kind == "page" for change in answer.changes)
    return has_loaded or any(request.succeeded for request in answer.requests)


def unrepaired(steps: Sequence[StepEntry], may_fail: bool = False) -> list[StepEntry]:
    """Those that went wrong and were not repeated with success, in their order.

    Unless the steps `may_fail`, a repeat that expects the failure does not make up for it.
    """
    wrong = []
    repeats: defaultdict[object, list[StepEntry]] = defaultdict(list)
    for step in reversed(steps):
        later = repeats[identity(step)]
        if step.answer.status is Status.OBSERVED:
            later.append(step)
        elif _went_wrong(step) and not any(_repairs(each, step, may_fail) for each in later):
            wrong.append(step)
    return wrong[::-1]


def unrepaired_faults(steps: Sequence[StepEntry]) -> list[StepEntry]:
    """Those of them that are the app's doing."""
    return [step for step in unrepaired(steps) if is_dead(step) or has_failed(step)]


def _went_wrong(step: StepEntry) -> bool:
    return (step.answer.status in FAILURES or has_failed(step)) and not is_idle(step)


def _repairs(repeat: StepEntry, step: StepEntry, may_fail: bool) -> bool:
    then, now = step.answer, repeat.answer
    # Dropping the condition that failed does not make it the same step.
    unmet = {result.condition for result in then.conditions if not result.holds}
    if not unmet <= {result.condition for result in now.conditions}:
        return False
    if now.failure:
        return may_fail or not (has_failed(step) or is_dead(step))
    # A form that now stops at its own validation has not shown that the server takes it.
    needs_server = has_failed(step) and any(request.failed for request in then.requests)
    return has_asked_server(repeat) or not needs_server


def identity(step: StepEntry) -> tuple[object, ...]:
    """What was done to what. The target's ref is left out, since a reload renews it."""
    act = step.act
    return (
        step.answer.action,
        _control(step),
        act and (act.text, act.secret, act.file, act.url, act.tab, act.to_name, act.to_ref),
        act and (act.to, act.action == "undo" and act.ref),
        act and act.key and act.key.lower(),
        act and act.by and (act.by if act.action == "organize" else _direction(act.by)),
    )


def _control(step: StepEntry) -> tuple[str, ...] | None:
    """Save on another page is another control. A query or an anchor makes no other page."""
    if not (target := step.answer.target):
        return None
    return _QUERY_OR_ANCHOR.sub("", step.url_before), target.role, target.name, target.row


def _direction(by: str) -> tuple[object, ...]:
    return tuple(part.strip(" +0.") and "-" in part for part in by.split(","))


class Working:
    """The controls that were seen to work. A finding that says otherwise of one is withdrawn."""

    def __init__(self, steps: Iterable[StepEntry] = ()) -> None:
        self._first: dict[object, int] = {}
        for step in steps:
            self.add(step)

    def add(self, step: StepEntry) -> None:
        answer = step.answer
        has_worked = answer.status is Status.OBSERVED and not answer.failure
        if has_worked and step.act and answer.target and answer.action not in LOOKING:
            for kind in ("dead_control", "visibility"):
                self._first.setdefault(_use(step, kind), answer.step)

    def refutes(self, step: StepEntry, finding: Finding) -> int | None:
        """The step in which the control worked, if this finding of `step` is withdrawn."""
        return self._first.get(_use(step, finding.kind))


def _use(step: StepEntry, kind: str) -> object:
    """A control that takes a click may still ignore Enter, but it is within reach."""
    target, key = step.answer.target, step.act and step.act.key
    nameless = target and not (target.name or target.row) and target.ref
    way = kind == "dead_control" and (step.answer.action, key and key.lower())
    return kind, _control(step), nameless, way
