"""The UNPROVEN steps of a run's goals, and the later conditions that prove them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from skfiy.core.observer import Observer
from skfiy.core.surface import StepRefused, View
from skfiy.evidence.history import has_asked_server, is_idle, is_input
from skfiy.model.conditions import Condition
from skfiy.model.elements import Element
from skfiy.model.entries import StepEntry
from skfiy.model.errors import Fault
from skfiy.model.steps import Change, Status, Step

EVENTS = ("request", "download", "dialog")
"""The conditions that tell of the latest input, and not of what the app shows."""


@dataclass
class Baseline:
    view: View
    since: list[Change] = field(default_factory=list)
    """What changed between that moment and the view."""

    def __post_init__(self) -> None:
        self._text = _squeezed(_words(line.element) for line in self.view.lines)
        come = [change for change in self.since if change.kind != "disappeared"]
        gone = [change for change in self.since if change.kind == "disappeared"]
        self._new = _squeezed(map(_shown, come))
        self._old = _squeezed([*map(_shown, gone), *(change.was or "" for change in come)])
        self._arrived = ""

    def note(self, changes: list[Change]) -> None:
        """Of an app that was read only in part, a text is new only if it was seen to arrive."""
        self._arrived += _squeezed(_shown(each) for each in changes if each.kind != "disappeared")

    def news(self, step: Step, is_of_next_input: bool) -> list[Condition]:
        """The step's conditions that hold, and are known to have been false at that moment."""
        held = (Condition.parse(each.condition) for each in step.conditions if each.holds)
        return [each for each in held if self.lacks(each, step.target, is_of_next_input)]

    def lacks(self, condition: Condition, target: Element | None, is_of_next_input: bool) -> bool:
        """A request, a download or a dialog is news only of the input that came next."""
        if condition.kind in EVENTS:
            return is_of_next_input
        if condition.is_about_target:
            return target is not None and self._field_lacks(condition, target)
        return bool(condition.operand) and self._page_lacks(condition.kind, condition.operand or "")

    def _field_lacks(self, condition: Condition, target: Element) -> bool:
        elements = (line.element for line in self.view.lines)
        twins = [each for each in elements if (each.role, each.name) == (target.role, target.name)]
        if not twins:
            return not self.view.left_out
        if condition.kind == "value":
            return condition.operand is not None and all(
                each.value != condition.operand for each in twins
            )
        return any(("checked" in each.states) != (condition.kind == "checked") for each in twins)

    def _page_lacks(self, kind: str, operand: str) -> bool:
        view, text = self.view, _squeezed([operand])
        match kind:
            case "text":
                is_absent = text not in self._text and (not view.left_out or text in self._arrived)
                return text not in self._old and (is_absent or text in self._new)
            case "no-text":
                return text in self._text or text in self._old
            case "url":
                return operand not in view.url and operand not in unquote(view.url)
            case "title":
                return operand not in view.title
        return False


def _words(element: Element) -> str:
    return f"{element.name}{element.value or ''}"


def _shown(change: Change) -> str:
    return f"{_words(change.element) if change.element else ''}{change.text}"


def _squeezed(texts: Iterable[str]) -> str:
    """A text that runs over several elements must still be found, however it is spaced."""
    return "".join("".join(texts).split())


@dataclass
class _Unproven:
    step: StepEntry
    baseline: Baseline
    is_latest: bool = True
    """No input has come since."""
    is_reread: bool = False
    """The app has asked its server since, and so may show what the step wrote."""


class UnprovenSteps:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._open: list[_Unproven] = []

    def proved_by(self, step: StepEntry) -> list[int]:
        """The steps that this one's conditions prove."""
        answer, proved = step.answer, []
        if is_input(step) and not is_idle(step):
            for doubt in self._open:
                doubt.is_latest = False
                doubt.baseline.note(answer.changes)
                doubt.is_reread |= has_asked_server(step)
        if answer.status is not Status.OBSERVED or answer.failure:
            return []
        for doubt in [each for each in self._open if each.step.goal == step.goal]:
            # What another input shows without asking the server is that input's own result.
            may_tell = doubt.is_reread or not is_input(step)
            if may_tell and doubt.baseline.news(answer, doubt.is_latest):
                self._open.remove(doubt)
                proved.append(doubt.step.answer.step)
        return proved

    async def update(self, step: StepEntry) -> None:
        answer = step.answer
        is_new = answer.status is Status.UNPROVEN and step.goal
        outdated = [each for each in self._open if is_input(step) and not each.is_reread]
        if not (is_new or outdated):
            return
        # Of an app that cannot be read, no text is known to have been absent.
        view = View(step.url, "", [], left_out=1)
        with suppress(Fault, StepRefused):
            view = await self._observer.read()
        for doubt in outdated:
            doubt.baseline = Baseline(view, doubt.baseline.since)
        if is_new:
            since = [*answer.changes, *(each.change for each in answer.set_aside)]
            self._open.append(_Unproven(step, Baseline(view, since)))
