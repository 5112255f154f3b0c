"""The moves that every gallery offers, and how a library departs from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

EMAIL = "team@example.test"


@dataclass(frozen=True)
class At:
    """A control that no name reaches. skfiy is given a pixel of it."""

    selector: str
    across: float = 0.5
    """How far from its left edge, as a share of its width."""


@dataclass(frozen=True)
class Input:
    action: str
    """A method of `skfiy.Run`."""
    target: str | At | None
    options: Mapping[str, Any] = field(default_factory=dict)


def click(target: str | At, **options: Any) -> Input:
    return Input("click", target, options)


def fill(target: str, text: str, **options: Any) -> Input:
    return Input("fill", target, {"text": text, **options})


def select(target: str | At, text: str, **options: Any) -> Input:
    return Input("select", target, {"text": text, **options})


def press(target: str | At | None, key: str, **options: Any) -> Input:
    return Input("press", target, {"key": key, **options})


@dataclass(frozen=True)
class Move:
    control: str
    """Its key in the app's state, in the query string and in the server's record."""
    value: object
    """What that key holds once the move has worked."""
    inputs: tuple[Input, ...]
    """The last is the trial. The others lead up to it."""
    faults: int = 3
    """Broken trials in a round. With none, the control has no handler to choose."""


def _move(control: str, value: object, *inputs: Input, faults: int = 3) -> Move:
    return Move(control, value, inputs, faults)


def _choices(label: str, option: str, value: object) -> dict[str, Move]:
    """Both ways to choose. They share a control, so each has fewer faults."""
    control, opening = label.lower(), click(label, role="combobox")
    return {
        f"{label} select": _move(control, value, select(label, option, role="combobox"), faults=2),
        f"{label} option": _move(control, value, opening, click(option), faults=2),
    }


MOVES = {
    "button": _move("copies", 1, click("Add copy")),
    "loading button": _move("sync", "just now", click("Sync now")),
    "menu item": _move("position", "pinned", click("Actions"), click("Pin to top")),
    **_choices("Size", "Large", "Large"),
    **_choices("City", "Oslo", "Oslo"),
    **_choices("Tags", "Urgent", ["Draft", "Urgent"]),
    "checkbox": _move("digest", True, click("Weekly digest")),
    "switch": _move("alerts", True, click("Alerts")),
    "radio": _move("plan", "Yearly", click("Yearly")),
    "tab": _move("tab", "History", click("History")),
    "date": _move("due", "2026-03-20", click("Due date"), click("20")),
    "slider": _move("volume", 40, press("Volume", "ArrowRight", role="slider")),
    "dialog open": _move("dialog", True, click("Move project"), faults=0),
    "dialog cancel": _move("dialog", False, click("Move project"), click("Cancel"), faults=0),
    "dialog confirm": _move("folder", "Projects", click("Move project"), click("Move it")),
    "form field": _move("email", EMAIL, fill("Email", EMAIL), faults=0),
    "form submit": _move("contact", EMAIL, fill("Email", EMAIL), click("Save contact")),
}

AFTER_LEFTOVERS = ("button", "loading button", "checkbox", "switch", "radio", "tab")
"""These are sometimes made while another field still has the focus, or its pop-up is open."""
FILLED_EMAIL = (fill("Email", EMAIL),)
HALF_FILLED_EMAIL = (fill("Email", "team"),)
FIELDS = ("size", "city", "tags", "digest", "alerts", "plan", "due", "volume")
CHOSEN_TAG = MOVES["Tags option"].inputs


@dataclass(frozen=True)
class Library:
    inputs: Mapping[str, tuple[Input, ...]] = field(default_factory=dict)
    """For the moves that take other inputs here."""
    lacks: tuple[str, ...] = ()
    """The moves that it has no widget for, or whose widget the action cannot be aimed at."""
    keeps_own_state: tuple[str, ...] = ()
    """The controls whose widget shows the new value and keeps it, with no handler at all.

    Nothing in the page tells that from a working form field, so `missing` is no trial for them.
    """
    hides_rollback: tuple[str, ...] = ()
    """Those of them that still show the new value when the app takes it back.

    With no refused write to tell by, `undone` is no trial for them either.
    """
    leftovers: Mapping[str, tuple[Input, ...]] = field(default_factory=dict)
    """Inputs that leave a field or a pop-up behind, other than the email field.

    A modal pop-up is none of them, as it would take the click.
    """

    def excluded(self, control: str) -> set[str]:
        """The handlers that are no trial for it."""
        controls = {"missing": self.keeps_own_state, "undone": self.hides_rollback}
        return {handler for handler in controls if control in controls[handler]}

    @property
    def moves(self) -> dict[str, Move]:
        return {
            name: replace(move, inputs=self.inputs.get(name, move.inputs))
            for name, move in MOVES.items()
            if name not in self.lacks
        }
