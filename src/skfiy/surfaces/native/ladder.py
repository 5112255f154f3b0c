"""Chooses how an action reaches the app: on the lowest rung that is known to carry it."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from skfiy.core.surface import StepRefused
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import MOD, Chord, Intent
from skfiy.model.steps import InputMethod, Status
from skfiy.surfaces.native.backend import (
    Backend,
    Click,
    Drag,
    Input,
    Move,
    Press,
    Type,
    Verb,
    Wheel,
    Window,
)
from skfiy.surfaces.native.scene import CHOICES, ITEMS, Thing
from skfiy.surfaces.native.seat import Seat

KEYED = ("type", "fill", "press", "hotkey")
MAX_KEYS = 5000
"""Of a longer text, `fill` sets all but the end, and types that."""
PAGE = 0.8

Call = tuple[Thing, Verb, str]


@dataclass
class Way:
    """An accessibility action, then inputs; either may be missing."""

    rung: InputMethod
    window: Window | None
    call: Call | None = None
    inputs: list[Input] = field(default_factory=list)
    point: Point | None = None
    """Where the real pointer goes."""
    focus: Thing | None = None
    """What must be given the keyboard first."""
    option: Thing | None = None
    """What the inputs mark in the list that the call opens, before the last of them chooses it."""
    on_window: str = ""
    """`switch` or `close`, which go to the window and not to anything in it."""


@dataclass
class Errand:
    """An action, with all that it names found."""

    intent: Intent
    thing: Thing | None
    window: Window | None
    point: Point | None = None
    to: Point | None = None
    option: Thing | None = None
    has_focus: bool = True


class Ladder:
    def __init__(self, backend: Backend, seat: Seat) -> None:
        self._backend, self._seat = backend, seat
        self.spent: set[tuple[int, Verb]] = set()
        """What the back end has turned down in this step, with nothing sent."""

    async def way(self, errand: Errand) -> Way:
        intent = errand.intent
        way = None if intent.foreground else await self._in_background(errand)
        if way:
            return way
        if not (intent.foreground or self._seat.has_consent):
            self.spent.clear()
            reason = f"{self._why(errand)}, so this needs the real pointer and focus"
            fix = "Ask the user. Then repeat with --foreground, or begin with --private-desktop."
            raise StepRefused(Status.FOREGROUND_REQUIRED, reason, fix)
        return self._in_foreground(errand)

    def _can(self, thing: Thing | None, verb: Verb) -> bool:
        return bool(thing and verb in thing.node.verbs and (thing.id, verb) not in self.spent)

    async def _in_background(self, errand: Errand) -> Way | None:
        intent, thing, window = errand.intent, errand.thing, errand.window
        if intent.action == "close":
            return Way("process", window, on_window="close")
        if call := self._call(errand):
            return Way("accessibility", window, call)
        if intent.action == "switch" or not window:
            return None
        needs_focus = intent.action in KEYED and not errand.has_focus
        if needs_focus and not self._can(thing, "focus"):
            return None
        way = self._by_inputs("process", errand)
        way.focus = thing if needs_focus else None
        return way if way.inputs and await self._backend.can_post(window, way.inputs) else None

    def _call(self, errand: Errand) -> Call | None:
        intent, thing = errand.intent, errand.thing
        if not thing:
            return None
        if intent.action == "select" and errand.option and self._can(errand.option, "select"):
            return errand.option, "select", ""
        if intent.action == "fill" and thing.role == "slider" and self._can(thing, "set"):
            return thing, "set", _number(intent.text or "")
        # A pixel is meant where it is, unless it only points at something to press.
        is_pixel = bool(intent.target and intent.target.at)
        verbs: tuple[Verb, ...] = ("press",) if is_pixel else ("press", "select")
        if intent.action in ("click", "accept", "dismiss") and not thing.takes_text:
            return next(((thing, verb, "") for verb in verbs if self._can(thing, verb)), None)
        if intent.action == "click" and not is_pixel and self._can(thing, "focus"):
            return thing, "focus", ""
        return None

    def _in_foreground(self, errand: Errand) -> Way:
        intent, thing = errand.intent, errand.thing
        if intent.action in ("switch", "close"):
            return Way("foreground", errand.window, on_window=intent.action)
        if call := self._call(errand) if thing and (thing.has("hidden") or errand.option) else None:
            return Way("accessibility", errand.window, call)
        way = self._by_inputs("foreground", errand)
        if intent.action in KEYED and not errand.has_focus:
            # Asking for the focus may have failed only because the app was behind.
            may_ask = thing and "focus" in thing.node.verbs and not self._seat.is_in_front
            if may_ask or self._can(thing, "focus"):
                way.focus = thing
            elif errand.point:
                way.inputs.insert(0, Click(errand.point))
                way.point = errand.point
            elif thing:
                way.inputs = []
        elif intent.action not in KEYED:
            way.point = errand.point
        if not way.inputs or not errand.window:
            self.spent.clear()
            fix = "Open its menu or scroll to it first."
            raise StepRefused(Status.NOT_VISIBLE, "it is not on screen", fix)
        return way

    def _by_inputs(self, rung: InputMethod, errand: Errand) -> Way:
        intent, thing, text = errand.intent, errand.thing, errand.intent.text or ""
        way = Way(rung, errand.window)
        to_end = _press("End", MOD) if thing and thing.has("multiline") else _press("End")
        if intent.chord:
            way.inputs = [Press(intent.chord)]
        elif intent.action == "type":
            # Giving a field the focus selects its text, which must not be typed over.
            is_entering = thing and thing.takes_text and not errand.has_focus
            way.inputs = [to_end, Type(text)] if is_entering else [Type(text)]
        elif intent.action == "fill" and thing:
            text = text if thing.has("multiline") else text.replace("\n", " ").replace("\t", " ")
            if len(text) > MAX_KEYS and self._can(thing, "set"):
                way.call, way.inputs = (thing, "set", text[:-1]), [to_end, Type(text[-1])]
            else:
                way.inputs = [_press("a", MOD), Type(text) if text else _press("Backspace")]
        elif intent.action == "select" and thing and errand.option and errand.option.has("hidden"):
            way.call, way.inputs = (thing, "press", ""), _keys_to(errand.option)
            way.option = errand.option
        elif errand.point:
            way.inputs = [_by_pointer(errand, errand.point)]
        return way

    def _why(self, errand: Errand) -> str:
        action, thing = errand.intent.action, errand.thing
        if action == "switch":
            return "that brings a window to the front"
        if action in KEYED or action == "select":
            if self._seat.is_in_front:
                return "the app takes only real keys"
            return "another app is in front, and this one takes no such keys from behind"
        if thing and thing.role in (*CHOICES, *ITEMS, "button") and action != "click":
            return f"no accessibility action stands for {action}"
        return "it has no accessibility action for that"


def _by_pointer(errand: Errand, point: Point) -> Input:
    intent, box = errand.intent, errand.thing and errand.thing.box
    match intent.action:
        case "hover":
            return Move(point)
        case "drag" if errand.to:
            return Drag(point, errand.to)
        case "scroll":
            return Wheel(point, intent.by or Point(0, PAGE * (box.height if box else 400)))
        case "right-click":
            return Click(point, "right")
    return Click(point, count=2 if intent.action == "double-click" else 1)


def _keys_to(option: Thing) -> list[Input]:
    """In its list, once that is open."""
    assert option.parent
    rows = [
        row for row in option.parent.children if row.role == "option" and not row.has("disabled")
    ]
    return [_press("Home"), *[_press("ArrowDown")] * rows.index(option), _press("Enter")]


def _press(key: str, *modifiers: str) -> Press:
    return Press(Chord(key, modifiers))


def _number(text: str) -> str:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return str(number)
    raise BadInput("usage", "A slider takes a number.", "Write one, such as 50.")
