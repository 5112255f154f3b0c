"""Makes Quartz input events, and tells a person's events from skfiy's own."""

import threading
from collections.abc import Iterator
from typing import Any

import AppKit
import objc
import Quartz

from skfiy.model.elements import Point
from skfiy.model.errors import Fault
from skfiy.model.intents import KEYS, Chord
from skfiy.surfaces.native.backend import (
    InputEvent,
    MouseButton,
    MouseClick,
    MouseDrag,
    MouseMove,
    MouseWheel,
    PressKey,
    TypeText,
    UnsupportedOperation,
    points_between,
)

OWN_EVENT_MARK = int.from_bytes(b"skfiy")
"""The user data that marks each event that skfiy makes."""
# From HIToolbox's Events.h. These keys are in the same place on every layout.
_KEY_CODES = """Enter=24 Tab=30 Backspace=33 Escape=35 Meta=37 Shift=38 Alt=3A Control=3B
    ContextMenu=6E Insert=72 Home=73 PageUp=74 Delete=75 End=77 PageDown=79
    ArrowLeft=7B ArrowRight=7C ArrowDown=7D ArrowUp=7E
    F1=7A F2=78 F3=63 F4=76 F5=60 F6=61 F7=62 F8=64 F9=65 F10=6D F11=67 F12=6F"""
FIXED_KEYS = {" ": 0x31} | {pair[:-3]: int(pair[-2:], 16) for pair in _KEY_CODES.split()}
CHARACTER_KEYS = [code for code in range(0x33) if code not in FIXED_KEYS.values()]
MODIFIER_FLAGS = {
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
Gesture = list[Any]
"""Quartz events that must be sent together, so that no key or button stays down."""


class EventFactory:
    """Converts portable input events to Quartz events."""

    def __init__(self) -> None:
        # With a private state, a modifier that the person holds down does not affect these events.
        self._source = Quartz.CGEventSourceCreate(Quartz.kCGEventSourceStatePrivate)
        Quartz.CGEventSourceSetUserData(self._source, OWN_EVENT_MARK)
        # Otherwise macOS drops the person's input for a quarter of a second after each event.
        Quartz.CGEventSourceSetLocalEventsSuppressionInterval(self._source, 0)

    def gestures(self, events: list[InputEvent]) -> list[Gesture]:
        """Makes all the gestures at once, so that an `UnsupportedOperation` precedes any input."""
        with objc.autorelease_pool():
            return [gesture for event in events for gesture in self._gestures_for(event)]

    def _gestures_for(self, event: InputEvent) -> Iterator[Gesture]:
        match event:
            case MouseMove(point):
                yield [self._mouse_event(Quartz.kCGEventMouseMoved, point)]
            case MouseClick(point, button, count):
                button_number, *kinds = BUTTONS[button]
                clicks = [
                    self._mouse_event(k, point, button_number, n + 1)
                    for n in range(count)
                    for k in kinds
                ]
                yield [self._mouse_event(Quartz.kCGEventMouseMoved, point), *clicks]
            case MouseButton(point, is_down):
                button_number, down, up = BUTTONS["left"]
                yield [self._mouse_event(down if is_down else up, point, button_number, 1)]
            case MouseDrag(point, to):
                yield self._drag_gesture(point, to)
            case MouseWheel(point, by):
                unit, up, left = Quartz.kCGScrollEventUnitPixel, -round(by.y), -round(by.x)
                wheel = Quartz.CGEventCreateScrollWheelEvent(self._source, unit, 2, up, left)
                Quartz.CGEventSetLocation(wheel, tuple(point))
                yield [self._mouse_event(Quartz.kCGEventMouseMoved, point), wheel]
            case PressKey(chord):
                yield self._chord_gesture(chord, self._read_layout("Meta" in chord.modifiers))
            case TypeText(text):
                layout = self._read_layout(False)
                for character in text.replace("\r\n", "\n"):
                    key = KEYS[character] if character in "\r\n\t" else character
                    yield self._chord_gesture(Chord(key), layout)

    def _drag_gesture(self, start: Point, end: Point) -> Gesture:
        path = points_between(start, end, DRAG_STEPS)[1:]
        return [
            self._mouse_event(Quartz.kCGEventMouseMoved, start),
            self._mouse_event(Quartz.kCGEventLeftMouseDown, start, clicks=1),
            *(self._mouse_event(Quartz.kCGEventLeftMouseDragged, point) for point in path),
            self._mouse_event(Quartz.kCGEventLeftMouseUp, end, clicks=1),
        ]

    def _mouse_event(self, kind: int, point: Point, button: int = 0, clicks: int = 0) -> Any:
        event = Quartz.CGEventCreateMouseEvent(self._source, kind, tuple(point), button)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventClickState, clicks)
        Quartz.CGEventSetFlags(event, 0)
        return event

    def _chord_gesture(self, chord: Chord, layout: dict[str, tuple[int, bool]]) -> Gesture:
        key, modifiers = chord.key, list(chord.modifiers)
        if key in FIXED_KEYS:
            code, shifted = FIXED_KEYS[key], False
        elif modifiers and key not in layout and key.lower() not in layout:
            raise UnsupportedOperation(f"the keyboard's layout has no key for {key}")
        else:
            # Without such a key any will do, as the event carries the character itself.
            code, shifted = layout.get(key) or layout.get(key.lower()) or (0, False)
        text = "" if modifiers or key in FIXED_KEYS else key
        if shifted and "Shift" not in modifiers:
            modifiers.append("Shift")
        flags = [
            sum(MODIFIER_FLAGS[name] for name in modifiers[:n]) for n in range(len(modifiers) + 1)
        ]
        return [
            *(
                self._key_event(FIXED_KEYS[name], True, flags[n + 1])
                for n, name in enumerate(modifiers)
            ),
            self._key_event(code, True, flags[-1] | MODIFIER_FLAGS.get(key, 0), text),
            self._key_event(code, False, flags[-1], text),
            *(
                self._key_event(FIXED_KEYS[name], False, flags[n])
                for n, name in [*enumerate(modifiers)][::-1]
            ),
        ]

    def _key_event(self, code: int, down: bool, flags: int, text: str = "") -> Any:
        event = Quartz.CGEventCreateKeyboardEvent(self._source, code, down)
        # Arrows and function keys come with flags of their own, which shortcuts depend on.
        key_flags = Quartz.CGEventGetFlags(event) & ~sum(MODIFIER_FLAGS.values())
        Quartz.CGEventSetFlags(event, key_flags | flags)
        if text:
            Quartz.CGEventKeyboardSetUnicodeString(event, len(text.encode("utf-16-le")) // 2, text)
        return event

    def _read_layout(self, command: bool) -> dict[str, tuple[int, bool]]:
        """Returns each character's key code, and whether it needs Shift. Command can alter both."""
        base = AppKit.NSEventModifierFlagCommand if command else 0
        layout: dict[str, tuple[int, bool]] = {}
        for shift in (0, AppKit.NSEventModifierFlagShift):
            for code in CHARACTER_KEYS:
                press = AppKit.NSEvent.eventWithCGEvent_(self._key_event(code, True, 0))
                if character := press.charactersByApplyingModifiers_(base | shift):
                    layout.setdefault(str(character), (code, bool(shift)))
        return layout


def pause_after(event: Any) -> float:
    """Returns the delay after an event. Apps drop keys and miss drags that come too fast."""
    is_key = Quartz.CGEventGetType(event) in (Quartz.kCGEventKeyDown, Quartz.kCGEventKeyUp)
    return 0.002 if is_key else 0.015


class UserInputCounter:
    """Counts a person's keyboard and pointer events. It never reads what they type."""

    def __init__(self) -> None:
        self.user_input_count = 0
        kinds = (
            Quartz.kCGEventKeyDown,
            Quartz.kCGEventFlagsChanged,
            Quartz.kCGEventLeftMouseDown,
            Quartz.kCGEventRightMouseDown,
            Quartz.kCGEventOtherMouseDown,
            Quartz.kCGEventMouseMoved,
            Quartz.kCGEventLeftMouseDragged,
            Quartz.kCGEventScrollWheel,
        )
        self._tap = Quartz.CGEventTapCreate(
            Quartz.kCGSessionEventTap,
            Quartz.kCGHeadInsertEventTap,
            Quartz.kCGEventTapOptionListenOnly,
            sum(1 << kind for kind in kinds),
            self._on_event,
            None,
        )
        if self._tap is None:
            message = "macOS does not let skfiy notice your own input, so it sends none."
            raise Fault("accessibility_denied", message, "Run `skfiy permissions --open`.")
        threading.Thread(target=self._run_event_tap, daemon=True).start()

    def _run_event_tap(self) -> None:
        source = Quartz.CFMachPortCreateRunLoopSource(None, self._tap, 0)
        Quartz.CFRunLoopAddSource(
            Quartz.CFRunLoopGetCurrent(), source, Quartz.kCFRunLoopCommonModes
        )
        Quartz.CFRunLoopRun()

    def _on_event(self, _proxy: Any, kind: int, event: Any, _context: None) -> Any:
        if kind in (Quartz.kCGEventTapDisabledByTimeout, Quartz.kCGEventTapDisabledByUserInput):
            Quartz.CGEventTapEnable(self._tap, True)
        elif _is_user_input(kind, event):
            self.user_input_count += 1
        return event


def _is_user_input(kind: int, event: Any) -> bool:
    if Quartz.CGEventGetIntegerValueField(event, Quartz.kCGEventSourceUserData) == OWN_EVENT_MARK:
        return False
    # A move of no distance comes from the system, when a window appears under the pointer.
    axes = (Quartz.kCGMouseEventDeltaX, Quartz.kCGMouseEventDeltaY)
    return kind != Quartz.kCGEventMouseMoved or any(
        Quartz.CGEventGetIntegerValueField(event, axis) for axis in axes
    )
