"""The app at one moment, to tell later whether a condition was false then."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from skfiy.core.surface import View
from skfiy.model.conditions import Condition
from skfiy.model.elements import Element
from skfiy.model.steps import Change, Step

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
