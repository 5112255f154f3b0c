"""The moves (user actions) that every gallery supports, and each library's exceptions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

EMAIL = "team@example.test"


@dataclass(frozen=True)
class At:
    """A control with no usable name, which skfiy targets by pixel."""

    selector: str
    across: float = 0.5
    """The pixel's distance from the control's left edge, as a fraction of its width."""


@dataclass(frozen=True)
class Input:
    action: str
    """The name of a method of `skfiy.Run`."""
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
    """The control's key in the app's state, the query string and the server's record."""
    value: object
    """The control's value after the move has worked."""
    inputs: tuple[Input, ...]
    """The inputs to send. Only the last one is judged, and the others set it up."""
    faults: int = 3
    """The number of broken trials per round, or 0 if the control's handler is fixed."""


def _move(control: str, value: object, *inputs: Input, faults: int = 3) -> Move:
    return Move(control, value, inputs, faults)


def _choices(label: str, option: str, value: object) -> dict[str, Move]:
    """Return the moves that pick an option by `select` and by clicks, which share their faults."""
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
"""The moves that are sometimes made while another field has the focus or an open pop-up."""
FILLED_EMAIL = (fill("Email", EMAIL),)
HALF_FILLED_EMAIL = (fill("Email", "team"),)
FIELDS = ("size", "city", "tags", "digest", "alerts", "plan", "due", "volume")
CHOSEN_TAG = MOVES["Tags option"].inputs


@dataclass(frozen=True)
class Library:
    inputs: Mapping[str, tuple[Input, ...]] = field(default_factory=dict)
    """The inputs that replace the default ones in this library, by move."""
    lacks: tuple[str, ...] = ()
    """The moves for which the library has no widget, or none that the action can target."""
    keeps_own_state: tuple[str, ...] = ()
    """The controls whose widget shows and keeps the new value even with no handler.

    They look the same as a working form field, so the fault `missing` is not tried on them.
    """
    hides_rollback: tuple[str, ...] = ()
    """The controls that still show the new value after the app rolls it back.

    No failed request reveals that, so the fault `undone` is not tried on them.
    """
    leftovers: Mapping[str, tuple[Input, ...]] = field(default_factory=dict)
    """Inputs that leave a field focused or a pop-up open, besides the email field.

    Modal pop-ups are left out, because they would intercept the next click.
    """

    def excluded(self, control: str) -> set[str]:
        """Return the handlers that are not tried on this control."""
        controls = {"missing": self.keeps_own_state, "undone": self.hides_rollback}
        return {handler for handler in controls if control in controls[handler]}

    @property
    def moves(self) -> dict[str, Move]:
        return {
            name: replace(move, inputs=self.inputs.get(name, move.inputs))
            for name, move in MOVES.items()
            if name not in self.lacks
        }
