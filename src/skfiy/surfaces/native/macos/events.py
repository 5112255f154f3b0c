"""Inputs as Quartz events. A stroke is sent whole, so that no key or button stays down."""

from collections.abc import Iterator
from typing import Any

import AppKit
import objc
import Quartz

from skfiy.model.elements import Point
from skfiy.model.intents import KEYS, Chord
from skfiy.surfaces.native.backend import (
    InputEvent,
    MouseClick,
    MouseDrag,
    MouseMove,
    MouseWheel,
    PressKey,
    TypeText,
    UnsupportedOperation,
)
from skfiy.surfaces.native.geometry import points_between
from skfiy.surfaces.native.macos.person import OWN_MARK

# From HIToolbox's Events.h. These keys are in the same place on every layout.
_KEY_CODES = """Enter=24 Tab=30 Backspace=33 Escape=35 Meta=37 Shift=38 Alt=3A Control=3B
    ContextMenu=6E Insert=72 Home=73 PageUp=74 Delete=75 End=77 PageDown=79
    ArrowLeft=7B ArrowRight=7C ArrowDown=7D ArrowUp=7E
    F1=7A F2=78 F3=63 F4=76 F5=60 F6=61 F7=62 F8=64 F9=65 F10=6D F11=67 F12=6F"""
FIXED_KEYS = {" ": 0x31} | {pair[:-3]: int(pair[-2:], 16) for pair in _KEY_CODES.split()}
CHARACTER_KEYS = [code for code in range(0x33) if code not in FIXED_KEYS.values()]
FLAGS = {
    "Meta": Quartz.kCGEventFlagMaskCommand,
    "Shift": Quartz.kCGEventFlagMaskShift,
    "Alt": Quartz.kCGEventFlagMaskAlternate,
    "Control": Quartz.kCGEventFlagMaskControl,
}
BUTTONS = {
    "left": (Quartz.kCGMouseButtonLeft, Quartz.kCGEventLeftMouseDown, Quartz.kCGEventLeftMouseUp),
    "right": (
        Quartz.kCGMouseButtonRight,
        Quartz.kCGEventRightMouseDown,
        Quartz.kCGEventRightMouseUp,
    ),
}
DRAG_STEPS = 12

Stroke = list[Any]


def pause_after(event: Any) -> float:
    """Apps drop keys that come all at once, and take a drag for one only if it lasts."""
    is_key = Quartz.CGEventGetType(event) in (Quartz.kCGEventKeyDown, Quartz.kCGEventKeyUp)
    return 0.002 if is_key else 0.015


class Events:
    def __init__(self) -> None:
        # A state of its own, so that a key which the person holds does not mix with these.
        self._source = Quartz.CGEventSourceCreate(Quartz.kCGEventSourceStatePrivate)
        Quartz.CGEventSourceSetUserData(self._source, OWN_MARK)
        # Otherwise macOS drops the person's input for a quarter of a second after each event.
        Quartz.CGEventSourceSetLocalEventsSuppressionInterval(self._source, 0)

    def strokes(self, inputs: list[InputEvent]) -> list[Stroke]:
        """All are made before the first is sent, so that `Unsupported` means nothing was."""
        with objc.autorelease_pool():
            return [stroke for given in inputs for stroke in self._strokes(given)]

    def _strokes(self, given: InputEvent) -> Iterator[Stroke]:
        match given:
            case MouseMove(point):
                yield [self._mouse(Quartz.kCGEventMouseMoved, point)]
            case MouseClick(point, button, count):
                which, *kinds = BUTTONS[button]
                clicks = [self._mouse(k, point, which, n + 1) for n in range(count) for k in kinds]
                yield [self._mouse(Quartz.kCGEventMouseMoved, point), *clicks]
            case MouseDrag(point, to):
                yield self._drag(point, to)
            case MouseWheel(point, by):
                unit, up, left = Quartz.kCGScrollEventUnitPixel, -round(by.y), -round(by.x)
                turn = Quartz.CGEventCreateScrollWheelEvent(self._source, unit, 2, up, left)
                Quartz.CGEventSetLocation(turn, tuple(point))
                yield [self._mouse(Quartz.kCGEventMouseMoved, point), turn]
            case PressKey(chord):
                yield self._chord(chord, self._layout("Meta" in chord.modifiers))
            case TypeText(text):
                layout = self._layout(False)
                for character in text.replace("\r\n", "\n"):
                    key = KEYS[character] if character in "\r\n\t" else character
                    yield self._chord(Chord(key), layout)

    def _drag(self, start: Point, end: Point) -> Stroke:
        way = points_between(start, end, DRAG_STEPS)[1:]
        return [
            self._mouse(Quartz.kCGEventMouseMoved, start),
            self._mouse(Quartz.kCGEventLeftMouseDown, start, clicks=1),
            *(self._mouse(Quartz.kCGEventLeftMouseDragged, point) for point in way),
            self._mouse(Quartz.kCGEventLeftMouseUp, end, clicks=1),
        ]

    def _mouse(self, kind: int, point: Point, button: int = 0, clicks: int = 0) -> Any:
        event = Quartz.CGEventCreateMouseEvent(self._source, kind, tuple(point), button)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventClickState, clicks)
        Quartz.CGEventSetFlags(event, 0)
        return event

    def _chord(self, chord: Chord, layout: dict[str, tuple[int, bool]]) -> Stroke:
        key, held = chord.key, list(chord.modifiers)
        if key in FIXED_KEYS:
            code, shifted = FIXED_KEYS[key], False
        elif held and key not in layout and key.lower() not in layout:
            raise UnsupportedOperation(f"the keyboard's layout has no key for {key}")
        else:
            # Without such a key any will do, as the event carries the character itself.
            code, shifted = layout.get(key) or layout.get(key.lower()) or (0, False)
        text = "" if held or key in FIXED_KEYS else key
        held += ["Shift"] if shifted and "Shift" not in held else []
        flags = [sum(FLAGS[name] for name in held[:n]) for n in range(len(held) + 1)]
        return [
            *(self._key(FIXED_KEYS[name], True, flags[n + 1]) for n, name in enumerate(held)),
            self._key(code, True, flags[-1] | FLAGS.get(key, 0), text),
            self._key(code, False, flags[-1], text),
            *(self._key(FIXED_KEYS[name], False, flags[n]) for n, name in [*enumerate(held)][::-1]),
        ]

    def _key(self, code: int, down: bool, flags: int, text: str = "") -> Any:
        event = Quartz.CGEventCreateKeyboardEvent(self._source, code, down)
        # Arrows and function keys come with flags of their own, which shortcuts depend on.
        own = Quartz.CGEventGetFlags(event) & ~sum(FLAGS.values())
        Quartz.CGEventSetFlags(event, own | flags)
        if text:
            Quartz.CGEventKeyboardSetUnicodeString(event, len(text.encode("utf-16-le")) // 2, text)
        return event

    def _layout(self, command: bool) -> dict[str, tuple[int, bool]]:
        """Each character's key, and whether it needs Shift. Command can change the layout."""
        base = AppKit.NSEventModifierFlagCommand if command else 0
        layout: dict[str, tuple[int, bool]] = {}
        for shift in (0, AppKit.NSEventModifierFlagShift):
            for code in CHARACTER_KEYS:
                press = AppKit.NSEvent.eventWithCGEvent_(self._key(code, True, 0))
                if character := press.charactersByApplyingModifiers_(base | shift):
                    layout.setdefault(str(character), (code, bool(shift)))
        return layout
