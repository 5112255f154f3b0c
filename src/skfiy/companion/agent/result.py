"""What makes a task done. The model writes its own conditions, so a pass is not enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from skfiy.core.goals import Baseline
from skfiy.evidence.proof import (
    KEY_ACTIONS,
    LOOK_ACTIONS,
    has_reached_server,
    is_input,
    is_noop,
    unresolved_app_faults,
)
from skfiy.model.commands import Act, Condition, SurfaceName
from skfiy.model.elements import Element, quote
from skfiy.model.entries import StepEntry, VerdictEntry
from skfiy.model.steps import Change, ConditionResult, Status
from skfiy.policy.hazards import is_submit_like
from skfiy.policy.phrases import Phrases, fold_accents, normalize

SELF_PROVING = ("terminal", "files")
"""An exit code and the disk are witnesses that no model chooses."""
ENTERING = ("fill", "type", "select", "upload")
MARKS = ("checkbox", "radio", "switch", "option", "slider")
_SAVES = Phrases(
    ["save, apply, store, update, create, publish, speichern, enregistrer, guardar", "保存"]
)


def only_looks(act: Act) -> bool:
    return act.action in (*LOOK_ACTIONS, "reload")


def is_effective(step: StepEntry) -> bool:
    """An Enter or a shortcut that did nothing was still an attempt at the task."""
    if not step.act or not is_input(step) or only_looks(step.act):
        return False
    key = (step.act.key or "").lower() if step.act.action in KEY_ACTIONS else ""
    return not is_noop(step) or key in ("enter", "return") or "+" in key


@dataclass
class Result:
    surface: SurfaceName
    _start: Baseline | None = None
    _last: tuple[int, Baseline] | None = None
    """The last effective step, and the app before it."""

    @property
    def needs_baselines(self) -> bool:
        return self.surface not in SELF_PROVING

    def note(self, step: StepEntry, before: Baseline, changes: list[Change]) -> None:
        if is_effective(step):
            self._start, self._last = self._start or before, (step.answer.step, before)
            for baseline in (self._start, before):
                baseline.note(changes)

    def lack(self, steps: Sequence[StepEntry], verdict: VerdictEntry) -> str | None:
        """Why a task that the guard would pass is not done. None for one that only looked, too."""
        if fault := fault_in(steps):
            return fault
        if not self._last:
            return None
        number, before = self._last
        last, *later = (step for step in steps if step.answer.step >= number)
        news = [*_of_steps(before, last, later), *_of_goal(before, last, verdict)]
        news = [each for each in news if self._was_false_at_start(each, before, last)]
        if _only_enters(last):
            if any(_saves(line.element) for line in before.view.lines):
                return f"step {number} only entered a value, and its form was not sent"
            news = [each for each in news if self.surface != "web" or not _echoes(each, last)]
        if not news:
            return f"no condition was false at the start and brought about by step {number}"
        return None

    def _was_false_at_start(self, condition: Condition, before: Baseline, last: StepEntry) -> bool:
        assert self._start
        # What is to go from another page could not be seen from the first.
        if condition.kind == "no-text" and before.view.url != self._start.view.url:
            return True
        return self._start.lacks(condition, last.answer.target, is_of_next_input=True)


def fault_in(steps: Sequence[StepEntry]) -> str | None:
    """A model that expects a failure does not thereby make it a success."""
    unwanted = [
        replace(step, answer=replace(step.answer, status=Status.UNEXPECTED, conditions=[]))
        if step.answer.failure
        else step
        for step in steps
    ]
    for step in unresolved_app_faults(unwanted):
        target, what = step.answer.target, "failed" if step.answer.failure else "did nothing"
        deed = f"{step.answer.action} {quote(target.name, 80) if target else ''}".strip()
        return f"step {step.answer.step}, {deed}, {what}, and has not worked since"
    return None


def _of_steps(before: Baseline, last: StepEntry, later: list[StepEntry]) -> Iterator[Condition]:
    yield from before.news(last.answer, is_of_next_input=True)
    for place, step in enumerate(later, 1):
        yield from before.news(step.answer, not any(map(is_input, later[:place])))


def _of_goal(before: Baseline, last: StepEntry, verdict: VerdictEntry) -> Iterator[Condition]:
    def is_due_to_it(result: ConditionResult) -> bool:
        is_of_field = Condition.parse(result.condition).is_about_target
        return is_of_field or (result.false_before or 0) >= last.answer.step

    due = replace(last.answer, conditions=list(filter(is_due_to_it, verdict.done_when)))
    yield from before.news(due, is_of_next_input=True)


def _only_enters(step: StepEntry) -> bool:
    act, target = step.act, step.answer.target
    assert act
    if has_reached_server(step) or (act.text or "").endswith("\n"):
        return False
    role = target.role if target else ""
    return role != "searchbox" and (act.action in ENTERING or role in MARKS)


def _saves(element: Element) -> bool:
    name = element.name
    return element.role == "button" and bool(
        is_submit_like(name) or _SAVES.search(fold_accents(normalize(name)))
    )


def _echoes(condition: Condition, step: StepEntry) -> bool:
    """A page that shows what was typed into it has not thereby kept it."""
    typed = (step.act and step.act.text) or ""
    return condition.kind == "value" or (
        condition.kind == "text" and (condition.operand or "") in typed
    )
