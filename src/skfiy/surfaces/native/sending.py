"""Chooses how an action reaches the app: on the lowest rung that is known to carry it."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field

from skfiy.core.surface import InputNotSent, StepRefused
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import MOD, Chord, Intent
from skfiy.model.steps import InputMethod, Status
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    Backend,
    InputEvent,
    MouseClick,
    MouseDrag,
    MouseMove,
    MouseWheel,
    PressKey,
    TypeText,
    UnsupportedOperation,
    Window,
)
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import CHOICES, MENU_ITEMS, AppSnapshot, UiElement

KEYED = ("type", "fill", "press", "hotkey")
MAX_KEYS = 5000
"""Of a longer text, `fill` sets all but the end, and types that."""
PAGE = 0.8

AccessibilityCall = tuple[UiElement, AccessibilityAction, str]


@dataclass
class Way:
    """An accessibility action, then inputs; either may be missing."""

    rung: InputMethod
    window: Window | None
    call: AccessibilityCall | None = None
    inputs: list[InputEvent] = field(default_factory=list)
    point: Point | None = None
    """Where the real pointer goes."""
    focus: UiElement | None = None
    """What must be given the keyboard first."""
    option: UiElement | None = None
    """What the inputs mark in the list that the call opens, before the last of them chooses it."""
    on_window: str = ""
    """`switch` or `close`, which go to the window and not to anything in it."""


@dataclass
class Errand:
    """An action, with all that it names found."""

    intent: Intent
    thing: UiElement | None
    window: Window | None
    point: Point | None = None
    to: Point | None = None
    option: UiElement | None = None
    has_focus: bool = True


class Ladder:
    def __init__(self, backend: Backend, seat: DesktopSession) -> None:
        self._backend, self._seat = backend, seat
        self.spent: set[tuple[int, AccessibilityAction]] = set()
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

    def _can(self, thing: UiElement | None, verb: AccessibilityAction) -> bool:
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

    def _call(self, errand: Errand) -> AccessibilityCall | None:
        intent, thing = errand.intent, errand.thing
        if not thing:
            return None
        if intent.action == "select" and errand.option and self._can(errand.option, "select"):
            return errand.option, "select", ""
        if intent.action == "fill" and thing.role == "slider" and self._can(thing, "set"):
            return thing, "set", _number(intent.text or "")
        # A pixel is meant where it is, unless it only points at something to press.
        is_pixel = bool(intent.target and intent.target.at)
        verbs: tuple[AccessibilityAction, ...] = ("press",) if is_pixel else ("press", "select")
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
                way.inputs.insert(0, MouseClick(errand.point))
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
            way.inputs = [PressKey(intent.chord)]
        elif intent.action == "type":
            # Giving a field the focus selects its text, which must not be typed over.
            is_entering = thing and thing.takes_text and not errand.has_focus
            way.inputs = [to_end, TypeText(text)] if is_entering else [TypeText(text)]
        elif intent.action == "fill" and thing:
            text = text if thing.has("multiline") else text.replace("\n", " ").replace("\t", " ")
            if len(text) > MAX_KEYS and self._can(thing, "set"):
                way.call, way.inputs = (thing, "set", text[:-1]), [to_end, TypeText(text[-1])]
            else:
                way.inputs = [_press("a", MOD), TypeText(text) if text else _press("Backspace")]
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
        if thing and thing.role in (*CHOICES, *MENU_ITEMS, "button") and action != "click":
            return f"no accessibility action stands for {action}"
        return "it has no accessibility action for that"


def _by_pointer(errand: Errand, point: Point) -> InputEvent:
    intent, box = errand.intent, errand.thing and errand.thing.box
    match intent.action:
        case "hover":
            return MouseMove(point)
        case "drag" if errand.to:
            return MouseDrag(point, errand.to)
        case "scroll":
            return MouseWheel(point, intent.by or Point(0, PAGE * (box.height if box else 400)))
        case "right-click":
            return MouseClick(point, "right")
    return MouseClick(point, count=2 if intent.action == "double-click" else 1)


def _keys_to(option: UiElement) -> list[InputEvent]:
    """In its list, once that is open."""
    assert option.parent
    rows = [
        row for row in option.parent.children if row.role == "option" and not row.has("disabled")
    ]
    return [_press("Home"), *[_press("ArrowDown")] * rows.index(option), _press("Enter")]


def _press(key: str, *modifiers: str) -> PressKey:
    return PressKey(Chord(key, modifiers))


def _number(text: str) -> str:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return str(number)
    raise BadInput("usage", "A slider takes a number.", "Write one, such as 50.")


FOCUS_SECONDS = 2.0
FADE_SECONDS = 0.4
"""Themes fade from one look to the next for about half of that."""
FRAME_SECONDS = 0.05


class Hands:
    def __init__(self, eye: AppMonitor, seat: DesktopSession, ladder: Ladder) -> None:
        self._eye, self._seat, self._ladder, self._backend = eye, seat, ladder, eye.backend

    async def get_ready(self, way: Way, hovers: bool) -> AppSnapshot:
        """Raises, focuses and hovers, so that none of that is taken for the step's effect."""
        eye, seat = self._eye, self._seat
        await seat.before_input(moves_pointer=way.point is not None)
        is_touched = way.focus is not None
        if way.rung == "foreground" and way.window and not way.on_window:
            is_touched |= await seat.come_forward(way.window, way.point)
            if way.point and hovers and way.point != seat.desk.pointer:
                await self._backend.send(way.window, [MouseMove(way.point)])
                is_touched = True
        eye.is_in_step = True
        try:
            if way.focus:
                await self._focus(way.focus)
            if is_touched:
                eye.reshaped_at = time.monotonic()
            # Keys change the tree, so the fading of a focus ring is no reason to wait.
            is_fading = time.monotonic() < eye.reshaped_at + FADE_SECONDS
            if is_fading and not way.focus:
                await self._let_fade()
            if is_touched or is_fading or await self._backend.wait(eye.pid, 0):
                eye.is_in_step = is_touched
                await eye.look()
            await eye.shoot(await eye.look(max_age=FRAME_SECONDS))
        finally:
            eye.is_in_step = False
        return eye.latest

    async def deliver(self, way: Way) -> None:
        window = way.window
        try:
            if way.call:
                await self._perform(*way.call)
            elif way.on_window == "close" and window:
                await self._backend.close(window)
        except UnsupportedOperation as reason:
            if way.call:
                self._ladder.spent.add((way.call[0].id, way.call[1]))
            fix = "Use the app's own controls."
            raise InputNotSent(
                Status.NOT_ENABLED, str(reason), fix, may_pass=bool(way.call)
            ) from None
        self._ladder.spent.clear()
        if way.on_window == "switch" and window:
            await self._seat.come_forward(window, None)
        inputs = way.inputs
        if way.option:
            # Keys for a list must not reach the window instead. The guard limits the wait.
            await self._seat.await_windows(
                lambda own: any(w.kind == "popup" for w in own), math.inf
            )
            await self._give(way, inputs[:-1])
            await self._await_mark(way.option)
            inputs = inputs[-1:]
        await self._give(way, inputs)

    async def _perform(self, thing: UiElement, verb: AccessibilityAction, value: str) -> None:
        key = self._eye.latest.elements.get(thing.id, thing).node.key
        await self._backend.perform(self._eye.pid, key, verb, value)

    async def _give(self, way: Way, inputs: list[InputEvent]) -> None:
        if inputs and way.rung == "foreground":
            await self._backend.send(way.window, inputs)
        elif inputs and way.window:
            await self._backend.post(way.window, inputs)

    async def _await_mark(self, option: UiElement) -> None:
        """Qt shows each key to the accessibility bus first, so Enter could overtake the arrows."""

        def is_marked(scene: AppSnapshot) -> bool:
            return any(t.name == option.name and t.has("selected") for t in scene.elements.values())

        await self._eye.until(is_marked, FOCUS_SECONDS)

    async def _focus(self, thing: UiElement) -> None:
        def has_focus(scene: AppSnapshot) -> bool:
            return thing.id in scene.elements and scene.elements[thing.id].has("focused")

        with suppress(UnsupportedOperation):
            await self._perform(thing, "focus", "")
            if await self._eye.until(has_focus, FOCUS_SECONDS):
                return
        self._ladder.spent.add((thing.id, "focus"))
        fix = "Click it, then type without a target."
        raise StepRefused(Status.NOT_ENABLED, "it does not take the focus", fix, may_pass=True)

    async def _let_fade(self) -> None:
        eye = self._eye
        film = await eye.shoot(eye.latest)
        while time.monotonic() < eye.reshaped_at + FADE_SECONDS:
            await asyncio.sleep(FRAME_SECONDS)
            before, film = film, await eye.shoot(eye.latest)
            if all(id in before and before[id].image == take.image for id, take in film.items()):
                return
