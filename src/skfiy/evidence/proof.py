"""The rule for a pass. The guard applies it to a verdict, and reports and audits apply it again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from skfiy.model.entries import Goal, StepEntry, VerdictEntry
from skfiy.model.steps import Finding, Request, Status

FAILED_STATUSES = (Status.NO_EFFECT, Status.UNEXPECTED)
KEY_ACTIONS = ("press", "hotkey")
LOOK_ACTIONS = ("scroll", "hover")
_QUERY_OR_ANCHOR = re.compile(r"\?[^#]*|#(?![/!]).*")


def compact_step(entry: StepEntry) -> StepEntry:
    """Without what no rule reads, so that a long run's steps can stay in memory."""
    pages = [change for change in entry.answer.changes if change.kind == "page"]
    answer = replace(
        entry.answer, changes=pages, set_aside=[], candidates=[], observation=None, terminal=None
    )
    return replace(entry, answer=answer, change_boxes=[])


def is_input(step: StepEntry) -> bool:
    return step.act is not None and step.answer.exit_code != 3


def found_dead_control(step: StepEntry) -> bool:
    return any(finding.kind == "dead_control" for finding in step.answer.findings)


def has_failed(step: StepEntry) -> bool:
    """A failure that the step itself asked for is its result."""
    answer = step.answer
    is_wanted = any(each.holds and each.kind == "failure" for each in answer.conditions)
    return bool(answer.failure) and not is_wanted


def is_noop(step: StepEntry) -> bool:
    """Nothing came of it, and it accuses no control. Few controls answer a hover."""
    answer, act = step.answer, step.act
    if (
        not act
        or answer.status is not Status.NO_EFFECT
        or answer.failure
        or found_dead_control(step)
    ):
        return False
    is_aimed = any((act.ref, act.name, act.role, act.row, act.at))
    asks_nothing = act.action == "hover" or (
        act.action in (*KEY_ACTIONS, "scroll") and not is_aimed
    )
    return asks_nothing and all(result.holds for result in answer.conditions)


def has_reached_server(step: StepEntry) -> bool:
    answer = step.answer
    has_loaded = any(change.kind == "page" for change in answer.changes)
    return has_loaded or any(request.succeeded for request in answer.requests)


def unresolved_failures(steps: Sequence[StepEntry], may_fail: bool = False) -> list[StepEntry]:
    """Those that went wrong and were not repeated with success, in their order.

    Unless the steps `may_fail`, a repeat that expects the failure does not make up for it.
    """
    wrong = []
    repeats: defaultdict[object, list[StepEntry]] = defaultdict(list)
    for step in reversed(steps):
        later = repeats[step_identity(step)]
        if step.answer.status is Status.OBSERVED:
            later.append(step)
        elif _went_wrong(step) and not any(_repairs(each, step, may_fail) for each in later):
            wrong.append(step)
    return wrong[::-1]


def unresolved_app_faults(steps: Sequence[StepEntry]) -> list[StepEntry]:
    """Those of them that are the app's doing."""
    return [
        step for step in unresolved_failures(steps) if found_dead_control(step) or has_failed(step)
    ]


def _went_wrong(step: StepEntry) -> bool:
    return (step.answer.status in FAILED_STATUSES or has_failed(step)) and not is_noop(step)


def _repairs(repeat: StepEntry, step: StepEntry, may_fail: bool) -> bool:
    then, now = step.answer, repeat.answer
    # Dropping the condition that failed does not make it the same step.
    unmet = {result.condition for result in then.conditions if not result.holds}
    if not unmet <= {result.condition for result in now.conditions}:
        return False
    if now.failure:
        return may_fail or not (has_failed(step) or found_dead_control(step))
    # A form that now stops at its own validation has not shown that the server takes it.
    needs_server = has_failed(step) and any(request.failed for request in then.requests)
    return has_reached_server(repeat) or not needs_server


def step_identity(step: StepEntry) -> tuple[object, ...]:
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


class WorkingControls:
    """The controls that were seen to work. A finding that says otherwise of one is withdrawn."""

    def __init__(self, steps: Iterable[StepEntry] = ()) -> None:
        self._first: dict[object, int] = {}
        for step in steps:
            self.add(step)

    def add(self, step: StepEntry) -> None:
        answer = step.answer
        has_worked = answer.status is Status.OBSERVED and not answer.failure
        if has_worked and step.act and answer.target and answer.action not in LOOK_ACTIONS:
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


class ProofGap(NamedTuple):
    """Why a goal's steps do not support a pass."""

    reason: str
    step: int | None = None
    """The one that is in the way."""


class GoalEvidence:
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
        return not any(is_input(step) and not is_noop(step) for step in self._own)

    def gap(self) -> ProofGap | None:
        checks = (self._claims(), self._ending(), self._failures(), self._doubts())
        return next(chain(*checks), None)

    def why_not_set_aside(self, number: int) -> str | None:
        """None for a step that may be set aside."""
        if not (step := self._steps.get(number)):
            return "its outcome is not on record"
        working = WorkingControls(self._steps.values())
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

    def _claims(self) -> Iterator[ProofGap]:
        for number in self._verdict.set_aside:
            if why := self.why_not_set_aside(number):
                yield ProofGap(f"step {number} cannot be set aside, as {why}")

    def _ending(self) -> Iterator[ProofGap]:
        telling = [step for step in self._own if not is_noop(step)] or self._own
        if not telling:
            yield ProofGap("no step has served it")
        elif (last := telling[-1].answer).status is not Status.OBSERVED:
            yield ProofGap(f"its last step, {last.step}, was {last.status}", last.step)
        held = {result.condition for result in self._verdict.done_when if result.holds}
        for condition in self._goal.done_when:
            if condition not in held:
                yield ProofGap(f"its condition {condition} does not hold")

    def _failures(self) -> Iterator[ProofGap]:
        for step in unresolved_failures(self._own, self._may_fail):
            number, status = step.answer.step, step.answer.status
            if not self._is_made_up_for(step):
                what = "failed" if has_failed(step) else f"was {status}"
                yield ProofGap(f"step {number} {what}, and has not worked since", number)
        leaned_on = {*self._causes, *self._looked_at()}
        for step in unresolved_failures(list(self._steps.values()), self._may_fail):
            if has_failed(step) and (number := step.answer.step) in leaned_on:
                yield ProofGap(f"its proof is what step {number} showed, and that step failed")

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
            if is_input(step) and not is_noop(step):
                latest, has_acted = None if is_own else step, has_acted or is_own
            elif is_own and step.check and latest and (has_acted or not latest.goal):
                yield latest.answer.step

    def _doubts(self) -> Iterator[ProofGap]:
        proved = {number for step in self._own for number in step.proves}
        waiting = {each.id for each in self._verdict.late_requests if each.is_under_way}
        dropped = {each.id for each in self._verdict.late_requests if each.held == "dropped"}
        for place, step in enumerate(self._own):
            answer = step.answer
            if answer.step in self._causes and any(each.id in dropped for each in answer.requests):
                yield ProofGap(
                    f"its proof is what step {answer.step} showed, whose request was dropped"
                )
            if any(each.id in waiting and each.is_write for each in answer.requests):
                yield ProofGap(
                    f"the request of step {answer.step} still has no answer", answer.step
                )
            if answer.status is Status.UNPROVEN and answer.step not in proved:
                later = (
                    each for each in self._own[place:] if step_identity(each) == step_identity(step)
                )
                is_repeated = any(
                    each.answer.status is Status.OBSERVED and not each.answer.failure
                    for each in later
                )
                if not (is_repeated or self._is_made_up_for(step)):
                    yield ProofGap(
                        f"step {answer.step} was UNPROVEN, and no condition has proved it"
                    )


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


def missing_proof_v1(goal: Goal, steps: Sequence[StepEntry], verdict: VerdictEntry) -> str:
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
        if step.answer.status in FAILED_STATUSES and not any(
            _repeats_v1(r, step) for r in own[place:]
        ):
            return f"step {step.answer.step} was {step.answer.status}, and has not worked since"
    return ""


def _repeats_v1(later: StepEntry, step: StepEntry) -> bool:
    unmet = {result.condition for result in step.answer.conditions if not result.holds}
    return (
        later.answer.status is Status.OBSERVED
        and step_identity(later) == step_identity(step)
        and unmet <= {result.condition for result in later.answer.conditions}
    )
