"""Noticing that a person uses the keyboard or the pointer. What they type is never read."""

import threading
from typing import Any

import Quartz

from skfiy.model.errors import Fault

OWN_MARK = int.from_bytes(b"skfiy")
"""On each event that skfiy makes."""


class Person:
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
            self._hear,
            None,
        )
        if self._tap is None:
            message = "macOS does not let skfiy notice your own input, so it sends none."
            raise Fault("accessibility_denied", message, "Run `skfiy permissions --open`.")
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        source = Quartz.CFMachPortCreateRunLoopSource(None, self._tap, 0)
        Quartz.CFRunLoopAddSource(
            Quartz.CFRunLoopGetCurrent(), source, Quartz.kCFRunLoopCommonModes
        )
        Quartz.CFRunLoopRun()

    def _hear(self, _proxy: Any, kind: int, event: Any, _context: None) -> Any:
        if kind in (Quartz.kCGEventTapDisabledByTimeout, Quartz.kCGEventTapDisabledByUserInput):
            Quartz.CGEventTapEnable(self._tap, True)
        elif _is_a_persons(kind, event):
            self.user_input_count += 1
        return event


def _is_a_persons(kind: int, event: Any) -> bool:
    if Quartz.CGEventGetIntegerValueField(event, Quartz.kCGEventSourceUserData) == OWN_MARK:
        return False
    # A move of no distance comes from the system, when a window appears under the pointer.
    ways = (Quartz.kCGMouseEventDeltaX, Quartz.kCGMouseEventDeltaY)
    return kind != Quartz.kCGEventMouseMoved or any(
        Quartz.CGEventGetIntegerValueField(event, way) for way in ways
    )
