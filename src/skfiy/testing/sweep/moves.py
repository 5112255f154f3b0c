"""How each kind of control is tried, and with what values."""

import re
from dataclasses import dataclass, replace

from skfiy.model.actions import Action
from skfiy.model.sweeps import ReproStep
from skfiy.testing.sweep.caution import Caution, deletes
from skfiy.testing.sweep.screens import TYPED, Control

# Each has a second value, for a field that holds the first already.
_BY_KIND = {
    "date": ("2031-03-09", "2031-04-10"),
    "time": ("17:45", "09:30"),
    "datetime-local": ("2031-03-09T17:45", "2031-04-10T09:30"),
    "month": ("2031-03", "2031-04"),
    "week": ("2031-W10", "2031-W11"),
    "color": ("#ff8800", "#0088ff"),
    "email": ("ada@example.test", "bo@example.test"),
    "url": ("https://example.test/", "https://example.test/more"),
    "tel": ("2025550143", "2025550178"),
    "number": ("2", "3"),
}
_KIND_BY_WORDS = {
    "email": r"e-?mail",
    "url": r"\b(url|website|homepage)\b",
    "tel": r"phone|mobile|\btel\b",
    "date": r"\bdate\b|birth|^\d{4}-\d\d-\d\d$",
    "time": r"\btime\b|^\d\d:\d\d(:\d\d)?$",
    "number": r"\b(amount|quantity|qty|price|age|count|number)\b|^[\d.,]+$",
}
_TEXT = ("Sample", "Example")


@dataclass(frozen=True)
class Move:
    control: Control
    """As it was before the move."""
    action: Action = "click"
    given: str | None = None

    @property
    def deed(self) -> ReproStep:
        element = self.control.element
        return ReproStep(self.action, element.role, element.name, self.control.nth, self.given)


def move_for(control: Control) -> Move | None:
    """None for a list that offers no other choice."""
    role, hints, value = control.element.role, control.hints, control.element.value or ""
    if hints.kind.startswith("select"):
        choices = (each for each in hints.options if each not in value and not deletes(each))
        return next((Move(control, "select", choice) for choice in choices), None)
    if role == "slider":
        return Move(control, "press", "ArrowRight")
    if role in TYPED:
        return Move(control, "fill", _plausible(control))
    return Move(control)


def another_way(move: Move) -> Move | None:
    """For a slider at its end, and a field that takes only digits."""
    given = {"press": "ArrowLeft", "fill": "7"}.get(move.action)
    return replace(move, given=given) if given else None


def fills_for(control: Control, caution: Caution) -> list[Move]:
    """Only what is empty is filled in, so that a save leaves stored values as they are."""
    wanted = [
        each
        for each in control.fields
        if _wants_value(each) and not (each.has("disabled", "readonly") or caution.against(each))
    ]
    # One radio button answers for its group.
    groups = {each.hints.id if each.element.role == "radio" else each.key: each for each in wanted}
    taken = {each.hints.id for each in control.fields if each.has("checked")}
    return [move for id, each in groups.items() if id not in taken and (move := move_for(each))]


def _wants_value(field: Control) -> bool:
    element, hints = field.element, field.hints
    if element.role in TYPED:
        return not element.value and not field.is_repeat
    is_blank = element.value not in hints.options if hints.options else not field.has("checked")
    return hints.is_required and is_blank and hints.kind != "text"


def _plausible(control: Control) -> str:
    element, hints = control.element, control.hints
    kind = "number" if element.role == "spinbutton" else hints.kind
    if kind not in _BY_KIND:
        clues = f"{element.name}\n{hints.id.replace('_', ' ')}\n{element.value or ''}"
        kinds = (k for k, words in _KIND_BY_WORDS.items() if re.search(f"(?im){words}", clues))
        kind = next(kinds, "")
    values = [hints.least, *_BY_KIND.get(kind, _TEXT)]
    fitting = (value[: hints.longest or None] for value in values if value not in ("", "0"))
    return next((value for value in fitting if value != element.value), "7")
