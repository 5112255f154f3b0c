"""Decides whether a goal's steps prove a pass.

The rule is applied when a verdict is given, and again by reports and audits. An audit compares the
reasons with those stored in report.json, so their wording is part of the stored format.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from skfiy.model.actions import ACTIONS, KEY
from skfiy.model.entries import Goal, StepEntry, VerdictEntry
from skfiy.model.steps import Finding, Request, Status

FAILED_STATUSES = (Status.NO_EFFECT, Status.UNEXPECTED)
KEY_ACTIONS = tuple(name for name, spec in ACTIONS.items() if KEY in spec.required)
LOOK_ACTIONS = tuple(name for name, spec in ACTIONS.items() if spec.only_looks)
PASSIVE_ACTIONS = (
    *("scroll", "pinch", "switch", "close", "resize", "save-state"),
    *("accept", "dismiss"),
)
"""These are OBSERVED in any app, or may answer a dialog that a script opened."""
_QUERY_OR_ANCHOR = re.compile(r"\?[^#]*|#(?![/!]).*")


class ProofGap(NamedTuple):
    """Why a goal's steps do not support a pass."""

    reason: str
    step: int | None = None
    """The step that prevents the pass."""


class GoalEvidence:
    """Checks whether the run's steps so far support a goal's pass verdict."""

    def __init__(
        self, goal: Goal, steps: Sequence[StepEntry], verdict: VerdictEntry, is_strict: bool = False
    ) -> None:
        self._goal, self._verdict, self._is_strict = goal, verdict, is_strict
        self._steps = {step.answer.step: step for step in _with_late_failures(steps, verdict)}
        self._goal_steps = [
            step
            for number, step in self._steps.items()
            if step.goal == goal.id and number not in verdict.set_aside
        ]
        self._causes = {
            number
            for result in verdict.done_when
            if result.holds and (number := result.false_before) and number in self._steps
        }
        """The numbers of the steps that made the goal's conditions true."""
        self._may_fail = any(result.kind == "failure" for result in verdict.done_when)

    @property
    def is_look(self) -> bool:
        """Whether the goal's steps only checked the app, and sent no effective input."""
        return not any(is_input(step) and not is_noop(step) for step in self._goal_steps)

    @property
    def scripts(self) -> list[int]:
        """The steps in which a script may have changed the page, whichever goal they served."""
        return [number for number, step in self._steps.items() if is_script(step)]

    @property
    def mocks(self) -> list[int]:
        """The steps that set the mocks which had answered the pages of the goal's steps."""
        met: set[int] = set(self._verdict.mocks)
        on_page: set[int] = set()
        for step in self._steps.values():
            if any(change.kind == "page" for change in step.answer.changes):
                on_page = set()
            on_page.update(step.answer.mocks)
            if step.goal == self._goal.id:
                met |= on_page
        return sorted(met | on_page if self._goal.done_when else met)

    def gap(self) -> ProofGap | None:
        """Returns the first reason why the steps do not prove a pass, or None if they do."""
        gaps = chain(self._set_aside_gaps(), self._final_state_gaps(), self._failure_gaps())
        return next(chain(gaps, self._unproven_gaps(), self._script_gaps()), None)

    def why_not_set_aside(self, number: int) -> str | None:
        """Returns why the caller may not exclude a step from the proof, or None if it may."""
        if not (step := self._steps.get(number)):
            return "its outcome is not on record"
        working = WorkingControls(self._steps.values())
        dead_controls = [each for each in step.answer.findings if each.kind == "dead_control"]
        if step.answer.failure:
            return "it failed"
        if not all(working.refutes(step, finding) for finding in dead_controls):
            return "it found a dead control"
        if step.answer.status is Status.UNPROVEN:
            return "it may have changed something unseen"
        if step.goal != self._goal.id:
            return "it does not serve this goal"
        return "the run is strict" if self._is_strict else None

    def _set_aside_gaps(self) -> Iterator[ProofGap]:
        for number in self._verdict.set_aside:
            if why := self.why_not_set_aside(number):
                yield ProofGap(f"step {number} cannot be set aside, as {why}")

    def _final_state_gaps(self) -> Iterator[ProofGap]:
        effective = [step for step in self._goal_steps if not is_noop(step)] or self._goal_steps
        if not effective:
            yield ProofGap("no step has served it")
        elif (last := effective[-1].answer).status is not Status.OBSERVED:
            yield ProofGap(f"its last step, {last.step}, was {last.status}", last.step)
        held = {result.condition for result in self._verdict.done_when if result.holds}
        for condition in self._goal.done_when:
            if condition not in held:
                yield ProofGap(f"its condition {condition} does not hold")

    def _failure_gaps(self) -> Iterator[ProofGap]:
        for step in unresolved_failures(self._goal_steps, self._may_fail):
            number, status = step.answer.step, step.answer.status
            if not self._is_followed_by_proof(step):
                what = "failed" if has_failed(step) else f"was {status}"
                yield ProofGap(f"step {number} {what}, and has not worked since", number)
        relied_on = {*self._causes, *self._checked_outside_inputs()}
        for step in unresolved_failures(list(self._steps.values()), self._may_fail):
            if has_failed(step) and (number := step.answer.step) in relied_on:
                yield ProofGap(f"its proof is what step {number} showed, and that step failed")

    def _is_followed_by_proof(self, step: StepEntry) -> bool:
        """Whether one of the goal's conditions became true in this step or a later one."""
        causes = [self._steps[number] for number in self._causes if number >= step.answer.step]
        if has_failed(step):
            # A change after an input with no effect was more likely caused by the failed step.
            causes = [cause for cause in causes if cause.answer.status is not Status.NO_EFFECT]
        return any(
            not cause.answer.failure or (self._may_fail and not has_failed(cause))
            for cause in causes
        )

    def _checked_outside_inputs(self) -> Iterator[int]:
        """Yields the inputs outside the goal whose results one of its checks has read.

        The last step of an earlier goal counts against that goal instead.
        """
        latest, has_acted = None, False
        for step in self._steps.values():
            is_own = step.goal == self._goal.id
            if is_input(step) and not is_noop(step):
                latest = None if is_own else step
                has_acted = has_acted or is_own
            elif (
                is_own
                and (step.check or step.was_already_so)
                and latest
                and (has_acted or not latest.goal)
            ):
                yield latest.answer.step

    def _script_gaps(self) -> Iterator[ProofGap]:
        """What a script changed proves nothing, so the app must have answered an input since."""
        if not (scripts := self.scripts):
            return
        for result in self._verdict.done_when:
            if (number := result.false_before) in scripts:
                yield ProofGap(f"the script of step {number} made {result.condition} true")
        last = max(step.answer.step for step in self._goal_steps)
        later = [step for number, step in self._steps.items() if scripts[-1] < number <= last]
        seen = [step for step in later if step.answer.status is Status.OBSERVED]
        if not any(is_input(each) and each.answer.action not in PASSIVE_ACTIONS for each in seen):
            yield ProofGap(f"no input has been OBSERVED since the script of step {scripts[-1]}")

    def _unproven_gaps(self) -> Iterator[ProofGap]:
        proved = {number for step in self._goal_steps for number in step.proves}
        waiting = {each.id for each in self._verdict.late_requests if each.is_under_way}
        dropped = {each.id for each in self._verdict.late_requests if each.held == "dropped"}
        for index, step in enumerate(self._goal_steps):
            number, requests = step.answer.step, step.answer.requests
            if number in self._causes and any(each.id in dropped for each in requests):
                yield ProofGap(f"its proof is what step {number} showed, whose request was dropped")
            if any(each.id in waiting and each.is_write for each in requests):
                yield ProofGap(f"the request of step {number} still has no answer", number)
            if step.answer.status is Status.UNPROVEN and number not in proved:
                successes = filter(_has_worked, self._goal_steps[index:])
                is_repeated = step_identity(step) in map(step_identity, successes)
                if not (is_repeated or self._is_followed_by_proof(step)):
                    yield ProofGap(f"step {number} was UNPROVEN, and no condition has proved it")


class WorkingControls:
    """The controls that were seen to work. Findings that call them dead or hidden are withdrawn."""

    def __init__(self, steps: Iterable[StepEntry] = ()) -> None:
        self._first_success: dict[object, int] = {}
        for step in steps:
            self.add(step)

    def add(self, step: StepEntry) -> None:
        answer = step.answer
        is_use = step.act and answer.action not in (*LOOK_ACTIONS, "eval")
        if _has_worked(step) and is_use and answer.target:
            for kind in ("dead_control", "visibility"):
                self._first_success.setdefault(_finding_key(step, kind), answer.step)

    def refutes(self, step: StepEntry, finding: Finding) -> int | None:
        """Returns the number of a step in which the control that the finding blames did work."""
        return self._first_success.get(_finding_key(step, finding.kind))


def compact_step(entry: StepEntry) -> StepEntry:
    """Drops the step's fields that proofs do not read, so that a long run fits in memory."""
    pages = [change for change in entry.answer.changes if change.kind == "page"]
    answer = replace(
        entry.answer, changes=pages, set_aside=[], candidates=[], observation=None, terminal=None
    )
    return replace(entry, answer=replace(answer, value=None), change_boxes=[], mock=None)


def is_input(step: StepEntry) -> bool:
    """Whether the step was an action that was neither refused nor needless."""
    return step.act is not None and step.answer.exit_code != 3 and not step.was_already_so


def is_script(step: StepEntry) -> bool:
    """Whether the step ran a script that may have changed the page."""
    return is_input(step) and step.answer.action == "eval"


def is_noop(step: StepEntry) -> bool:
    """Whether the step had no effect where none was to be expected, as with most hovers."""
    answer, act = step.answer, step.act
    is_faulty = answer.failure or found_dead_control(step)
    if not act or answer.status is not Status.NO_EFFECT or is_faulty:
        return False
    is_key_or_scroll = act.action in (*KEY_ACTIONS, "scroll")
    expects_nothing = act.action == "hover" or (is_key_or_scroll and not act.has_target)
    return expects_nothing and all(result.holds for result in answer.conditions)


def has_failed(step: StepEntry) -> bool:
    """Whether the step caused a failure that its conditions did not expect."""
    answer = step.answer
    is_expected = any(each.holds and each.kind == "failure" for each in answer.conditions)
    return bool(answer.failure) and not is_expected


def found_dead_control(step: StepEntry) -> bool:
    return any(finding.kind == "dead_control" for finding in step.answer.findings)


def has_reached_server(step: StepEntry) -> bool:
    """Whether the step loaded a page or made a request that succeeded."""
    answer = step.answer
    has_loaded = any(change.kind == "page" for change in answer.changes)
    return has_loaded or any(request.succeeded for request in answer.requests)


def step_identity(step: StepEntry) -> tuple[object, ...]:
    """Returns a key that is equal for repeats of a step. It omits refs, which a reload changes."""
    act = step.act
    return (
        step.answer.action,
        _control_identity(step),
        act and (act.text, act.secret, act.file, act.url, act.tab, act.to_name, act.to_ref),
        act and (act.to, act.action == "undo" and act.ref),
        act and (act.nth, act.to_test_id, act.to_selector, act.to_row, act.to_nth),
        act and act.key and act.key.lower(),
        act and (frozenset(map(str.lower, act.modifier)), act.scale and act.scale > 1),
        act and act.by and (act.by if act.action == "organize" else _offset_signs(act.by)),
    )


def unresolved_failures(steps: Sequence[StepEntry], may_fail: bool = False) -> list[StepEntry]:
    """Returns the steps that went wrong and were not repeated successfully, in order.

    A repeat that expects the failure resolves it only if `may_fail` is set.
    """
    unresolved = []
    repeats: defaultdict[object, list[StepEntry]] = defaultdict(list)
    for step in reversed(steps):
        later = repeats[step_identity(step)]
        if step.answer.status is Status.OBSERVED and not step.was_already_so:
            later.append(step)
        elif _went_wrong(step) and not any(
            _is_successful_repeat(each, step, may_fail) for each in later
        ):
            unresolved.append(step)
    return unresolved[::-1]


def unresolved_app_faults(steps: Sequence[StepEntry]) -> list[StepEntry]:
    """Returns the unresolved failures that the app caused."""
    return [
        step for step in unresolved_failures(steps) if found_dead_control(step) or has_failed(step)
    ]


def missing_proof_v1(goal: Goal, steps: Sequence[StepEntry], verdict: VerdictEntry) -> str:
    """Applies the older rule of journal format 1. Returns why a pass is unproven, or ""."""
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
    for index, step in enumerate(own):
        is_failure = step.answer.status in FAILED_STATUSES
        if is_failure and not any(_is_repeat_v1(later, step) for later in own[index:]):
            return f"step {step.answer.step} was {step.answer.status}, and has not worked since"
    return ""


def _has_worked(step: StepEntry) -> bool:
    answer = step.answer
    return answer.status is Status.OBSERVED and not (answer.failure or step.was_already_so)


def _went_wrong(step: StepEntry) -> bool:
    return (step.answer.status in FAILED_STATUSES or has_failed(step)) and not is_noop(step)


def _is_successful_repeat(repeat: StepEntry, step: StepEntry, may_fail: bool) -> bool:
    first, second = step.answer, repeat.answer
    # A repeat must include every condition that failed.
    unmet = {result.condition for result in first.conditions if not result.holds}
    if not unmet <= {result.condition for result in second.conditions}:
        return False
    if second.failure:
        return may_fail or not (has_failed(step) or found_dead_control(step))
    # A form that now stops at its own validation has not shown that the server accepts it.
    needs_server = has_failed(step) and any(request.failed for request in first.requests)
    return has_reached_server(repeat) or not needs_server


def _control_identity(step: StepEntry) -> tuple[str, ...] | None:
    """Identifies a control by its role, name, row and page URL without query or anchor."""
    if not (target := step.answer.target):
        return None
    return _QUERY_OR_ANCHOR.sub("", step.url_before), target.role, target.name, target.row


def _offset_signs(by: str) -> tuple[object, ...]:
    return tuple(part.strip(" +0.") and "-" in part for part in by.split(","))


def _finding_key(step: StepEntry, kind: str) -> object:
    """Returns the key that links a finding to the steps that would disprove it."""
    target, key = step.answer.target, step.act and step.act.key
    ref_if_unnamed = target and not (target.name or target.row) and target.ref
    # A click disproves that a control is hidden, but not that it ignores the Enter key.
    input_method = kind == "dead_control" and (step.answer.action, key and key.lower())
    return kind, _control_identity(step), ref_if_unnamed, input_method


def _with_late_failures(steps: Sequence[StepEntry], verdict: VerdictEntry) -> Iterator[StepEntry]:
    """Adds the requests that failed after their step ended, which a short timeout would hide."""
    failed = {each.id: each for each in verdict.late_requests if _fails_its_step(each)}
    for step in steps:
        late = [failed[each.id] for each in step.answer.requests if each.id in failed]
        if late:
            yield replace(step, answer=replace(step.answer, failure=str(late[0]), requests=late))
        else:
            yield step


def _fails_its_step(request: Request) -> bool:
    return request.failed and (request.is_write or (request.status or 0) >= 500)


def _is_repeat_v1(later: StepEntry, step: StepEntry) -> bool:
    unmet = {result.condition for result in step.answer.conditions if not result.holds}
    return (
        later.answer.status is Status.OBSERVED
        and step_identity(later) == step_identity(step)
        and unmet <= {result.condition for result in later.answer.conditions}
    )
