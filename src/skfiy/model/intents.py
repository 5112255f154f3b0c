"""A parsed action as a surface receives it, with its target and its keys."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from skfiy.model.actions import Action, ActionSpec, spec_of
from skfiy.model.data import Sparse
from skfiy.model.elements import Point, quote
from skfiy.model.errors import BadInput, suggest

MOD = "Meta" if sys.platform == "darwin" else "Control"
MODIFIERS = {
    **dict.fromkeys(("ctrl", "control"), "Control"),
    **dict.fromkeys(("alt", "option"), "Alt"),
    **dict.fromkeys(("meta", "cmd", "command", "super", "win"), "Meta"),
    "shift": "Shift",
    "mod": MOD,
}
_NAMES = """Enter Tab Escape Backspace Delete Insert Home End PageUp PageDown ContextMenu
    ArrowUp ArrowDown ArrowLeft ArrowRight F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12"""
KEYS = {
    **{name.lower(): name for name in _NAMES.split()},
    **{direction: f"Arrow{direction.title()}" for direction in ("up", "down", "left", "right")},
    "return": "Enter",
    "esc": "Escape",
    "del": "Delete",
    "space": " ",
    "plus": "+",
    "\n": "Enter",
    "\r": "Enter",
    "\t": "Tab",
    **MODIFIERS,
}


def parse_modifiers(names: Sequence[str]) -> tuple[str, ...]:
    if unknown := [name for name in names if name.lower() not in MODIFIERS]:
        fix = suggest(unknown[0], MODIFIERS)
        raise BadInput("bad_key", f"{unknown[0]!r} is not a modifier key.", fix)
    return tuple(dict.fromkeys(MODIFIERS[name.lower()] for name in names))


class Chord(NamedTuple):
    """A key, together with the modifier keys that are held while it is pressed."""

    key: str
    """A character, or a name as in the web's KeyboardEvent.key."""
    modifiers: tuple[str, ...] = ()

    @classmethod
    def parse(cls, source: str) -> "Chord":
        *held, last = (part.strip() or part for part in re.split(r"\+(?!$)", source))
        modifiers = parse_modifiers(held)
        if name := KEYS.get(last.lower().replace("_", "").replace("-", "")):
            return cls(name, modifiers)
        if len(last) != 1 or not last.isprintable():
            fix = suggest(last, [name for name in KEYS if name.isalnum()])
            raise BadInput("bad_key", f"{last!r} is not a key.", f"{fix} For text, use type.")
        if modifiers:
            last = last.upper() if "Shift" in modifiers else last.lower()
        return cls(last, modifiers)

    def __str__(self) -> str:
        return "+".join([*self.modifiers, "Space" if self.key == " " else self.key])


@dataclass(frozen=True)
class TargetQuery:
    """How a caller points at an element: by a ref, a name, a point, a test id or a selector."""

    ref: str | None = None
    name: str | None = None
    role: str | None = None
    within: str | None = None
    at: Point | None = None
    """A point, in viewport pixels."""
    row: str | None = None
    """Words from the element's row or card. With these and a role, no name is needed."""
    test_id: str | None = None
    selector: str | None = None
    nth: int | None = None
    """Which of the matches is meant, from 1."""

    def __str__(self) -> str:
        if self.at:
            return f"the point {self.at.x:g},{self.at.y:g}"
        parts = (
            self.nth and f"match {self.nth} of",
            self.role,
            self.name and quote(self.name),
            self.test_id and f"the test id {quote(self.test_id)}",
            self.selector and f"the selector {quote(self.selector)}",
            self.row and f"in {quote(self.row)}",
        )
        return self.ref or " ".join(str(part) for part in parts if part)


class Locator(Sparse):
    """A way to find a step's target in another run, which was seen to find it in this one."""

    name: str | None = None
    role: str | None = None
    row: str | None = None
    selector: str | None = None
    nth: int | None = None
    """The target's place among the matches, if there are others."""

    @property
    def query(self) -> TargetQuery:
        return TargetQuery(name=self.name, role=self.role, row=self.row, selector=self.selector)


@dataclass(frozen=True)
class Intent:
    """An action with its parsed operands. Its text may be a secret."""

    action: Action
    target: TargetQuery | None = None
    destination: TargetQuery | None = None
    text: str | None = field(default=None, repr=False)
    chord: Chord | None = None
    files: tuple[Path, ...] = ()
    by: Point | None = None
    url: str | None = None
    tab: str | None = None
    foreground: bool = False
    modifiers: tuple[str, ...] = field(default=(), kw_only=True)
    """The keys that are held during a pointer action."""
    hold: float | None = field(default=None, kw_only=True)
    """How many seconds the press lasts."""
    scale: float | None = field(default=None, kw_only=True)
    viewport: str | None = field(default=None, kw_only=True)
    path: Path | None = field(default=None, kw_only=True)
    """The file that the action writes."""
    folder_contents: tuple[Path, ...] = field(default=(), kw_only=True, repr=False)
    """The files inside those of `files` that are folders."""
    expects_tick: bool = field(default=False, kw_only=True)
    """A condition is about the target's tick, so a click on a row is meant for its check box."""
    may_choose: Callable[[str], bool] = field(default=lambda _: False, repr=False, compare=False)
    """Asks the gate about an option that `select` finds only after opening the list."""

    @property
    def spec(self) -> ActionSpec:
        """The action's row in the table of actions."""
        return spec_of(self.action)


PlacementRole = Literal["command", "disclosure", "form-reset", "link", "row", "item"]
"""A `command` may change something. A `link` only leads to an address, a `row` belongs to a table
or a tree, and an `item` is any other element that is not a button."""


@dataclass(frozen=True)
class Placement:
    """A control's role and position, which the gate considers together with its label."""

    role: PlacementRole = "command"
    is_title: bool = False
    """The control is a heading, or the first text of its row or list item."""
    address: str = ""
    """The URL of the control's link or form."""
    group: str = ""
    """The name of the toolbar, group or list that contains the control."""
