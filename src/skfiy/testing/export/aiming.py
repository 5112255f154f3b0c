"""Points at a step's target in words that outlast its refs."""

from typing import Any

from skfiy.model.commands import StepCommand
from skfiy.model.elements import Box, Element
from skfiy.model.entries import StepEntry
from skfiy.testing.export.steady import IN_NAMES, Steady

LONGEST_NAME = 200
# Anywhere on these is as good as anywhere else, which is not so for a canvas or a slider.
WHOLE = ("button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "option", "textbox")
NO_ROLE = ("text", "generic", "paragraph")


def aim_at(
    entry: StepEntry, asked: StepCommand, steady: Steady, has_scrolled: bool
) -> dict[str, Any]:
    """The fields of a command that reach its target. Empty if nothing does."""
    element = entry.answer.target or Element(asked.role or "", asked.name or "")
    role = None if element.role in NO_ROLE else element.role or None
    if asked.at and not (element.role in WHOLE and element.name):
        return {"at": _unscaled(asked.at, entry.scale)}
    name = _name(asked.name, steady, is_given=True) or _name(element.name, steady)
    # A name that found its target alone needs no row.
    row = _name(asked.row, steady, is_given=True)
    if not row and (asked.within or asked.row or not asked.name):
        row = _row(element.row, steady)
    if name or (row and role):
        return {"name": name, "role": role, "row": row}
    # The box of a target that was scrolled to says nothing of where it is before that.
    return {"at": _middle(entry.target_box)} if entry.target_box and not has_scrolled else {}


def destination_of(entry: StepEntry, steady: Steady) -> dict[str, Any]:
    assert entry.act
    if entry.act.to_at:
        return {"to_at": _unscaled(entry.act.to_at, entry.scale)}
    name = _name(entry.act.to_name, steady, is_given=True)
    name = name or _name(entry.destination.name if entry.destination else None, steady)
    return {"to_name": name} if name else {}


def _name(text: str | None, steady: Steady, *, is_given: bool = False) -> str | None:
    if not text:
        return None
    is_plain = is_given or (len(text) <= LONGEST_NAME and not IN_NAMES.search(text))
    if is_plain and not steady.secret_in(text):
        return text
    # A run reads [username] in a name as its own username.
    whole = text if is_plain and steady.secrets_in(text) == ["username"] else None
    return next(iter(steady.phrases(text, IN_NAMES)), whole)


def _row(text: str, steady: Steady) -> str | None:
    """A row that the run made has numbers of its own next time, beside the same words."""
    typed = steady.typed_in(text)
    if typed and any(character.isdigit() for character in text.replace(typed, "")):
        return typed
    return _name(text, steady)


def _unscaled(point: str, scale: float) -> str:
    return ",".join(f"{round(float(part) / scale, 1):g}" for part in point.split(","))


def _middle(box: Box) -> str:
    return f"{round(box.x + box.width / 2)},{round(box.y + box.height / 2)}"
