"""Sends keyboard and pointer input to an X display."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from Xlib import XK, X
from Xlib.protocol.event import KeyPress, KeyRelease

from skfiy.model.elements import Point
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import (
    MouseButton,
    MouseClick,
    MouseDrag,
    MouseMove,
    MouseWheel,
    UnsuitableDisplay,
    points_between,
)
from skfiy.surfaces.native.linux.x11 import XServer, XWindow

KEYSYMS = {
    "Enter": "Return",
    "Backspace": "BackSpace",
    "PageUp": "Prior",
    "PageDown": "Next",
    "ContextMenu": "Menu",
    **{f"Arrow{direction}": direction for direction in ("Up", "Down", "Left", "Right")},
    "Control": "Control_L",
    "Shift": "Shift_L",
    "Alt": "Alt_L",
    "Meta": "Super_L",
}
MODIFIER_MASKS = {
    "Shift": X.ShiftMask,
    "Control": X.ControlMask,
    "Alt": X.Mod1Mask,
    "Meta": X.Mod4Mask,
}
GROUP_MASK = 0x6000
UNICODE_KEYSYM_BIT = 0x01000000
BATCH_SIZE = 100
"""Typing pauses after this many keys, so that it can be stopped."""
Layout = dict[int, tuple[int, bool]]
"""The keycode of each keysym, and whether it needs Shift."""
BUTTONS = {"left": 1, "right": 3}
WHEEL_UP, WHEEL_DOWN, WHEEL_LEFT, WHEEL_RIGHT = 4, 5, 6, 7
PIXELS_PER_NOTCH = 60
MAX_NOTCHES = 500
DRAG_STEPS = 12
DRAG_STEP_SECONDS = 0.015


class _Keystroke(NamedTuple):
    keycode: int
    modifiers: tuple[str, ...]


class XKeyboard:
    """Types on any layout. A character that the layout lacks is mapped to a free keycode."""

    def __init__(self, server: XServer) -> None:
        self._server = server
        self._remapped: dict[int, int] = {}
        """The free keycodes that are mapped at the moment, by keysym."""

    async def press_keys(
        self,
        chords: Sequence[Chord],
        window: XWindow | None,
        wait_for_app: Callable[[], Awaitable[bool]],
    ) -> None:
        """Posts the keys to the window, or presses them on the real keyboard if there is none.

        An app reads the keymap only when it handles a key, so a changed keymap must stay in place
        until `wait_for_app` returns.
        """
        self.restore_keymap()
        layout, free_keycodes = self._read_layout(is_real=window is None)
        modifiers = {name: layout.get(keysym_of(name), (0, False))[0] for name in MODIFIER_MASKS}
        user_input_count = self._server.user_input_count
        batches = list(_split_key_batches(chords, layout, len(free_keycodes)))
        for batch, missing in batches:
            self._remap_free_keycodes(dict(zip(missing, free_keycodes, strict=False)))
            strokes = [self._keystroke_for(chord, layout) for chord in batch]
            if window:
                self._post_keystrokes(strokes, window)
            else:
                self._press_keystrokes(strokes, modifiers, layout)
            must_wait = missing or batch is not batches[-1][0]
            # The rest is dropped if the app hangs, or if a person takes the keyboard.
            if must_wait and not await wait_for_app():
                return
            if not window and self._server.user_input_count > user_input_count:
                return
        self.restore_keymap()

    def restore_keymap(self) -> None:
        self._write_keymap(dict.fromkeys(self._remapped.values(), X.NoSymbol))
        self._remapped = {}

    def _read_layout(self, is_real: bool) -> tuple[Layout, list[int]]:
        """Returns the current layout, and the keycodes that have no keysym."""
        display = self._server.display
        first, last = display.display.info.min_keycode, display.display.info.max_keycode
        rows = dict(enumerate(display.get_keyboard_mapping(first, last - first + 1), first))
        layout: Layout = {}
        for level in (0, 1):
            for keycode, keysyms in rows.items():
                layout.setdefault(keysyms[level], (keycode, bool(level)))
        if is_real and self._server.root.query_pointer().mask & GROUP_MASK:
            # A secondary layout is active, in which only the non-character keys are certain.
            layout = {keysym: key for keysym, key in layout.items() if keysym >> 8 == 0xFF}
        # Toolkits treat the first keycode as no key.
        return layout, [code for code, keysyms in rows.items() if code > first and not any(keysyms)]

    def _remap_free_keycodes(self, keycodes: dict[int, int]) -> None:
        cleared = dict.fromkeys(self._remapped.values(), X.NoSymbol)
        self._remapped = keycodes
        self._write_keymap(cleared | {keycode: keysym for keysym, keycode in keycodes.items()})

    def _write_keymap(self, keysyms: dict[int, int]) -> None:
        # Every app is notified of each request, so adjacent keycodes share one.
        for _, run in groupby(enumerate(sorted(keysyms)), key=lambda pair: pair[1] - pair[0]):
            keycodes = [keycode for _, keycode in run]
            rows = [[keysyms[keycode]] * 2 for keycode in keycodes]
            self._server.display.change_keyboard_mapping(keycodes[0], rows)
        if keysyms:
            self._server.sync()

    def _keystroke_for(self, chord: Chord, layout: Layout) -> _Keystroke:
        keysym = keysym_of(chord.key)
        keycode, is_shifted = layout.get(keysym) or (self._remapped[keysym], False)
        modifiers = (*chord.modifiers, "Shift") if is_shifted else chord.modifiers
        return _Keystroke(keycode, tuple(dict.fromkeys(modifiers)))

    def _post_keystrokes(self, strokes: list[_Keystroke], window: XWindow) -> None:
        fields = dict.fromkeys(("root_x", "root_y", "event_x", "event_y"), 0)
        fields |= {"root": self._server.root, "window": window, "child": X.NONE, "same_screen": 1}
        for keycode, modifiers in strokes:
            state = sum(MODIFIER_MASKS[name] for name in modifiers)
            for kind in (KeyPress, KeyRelease):
                window.send_event(kind(detail=keycode, state=state, time=X.CurrentTime, **fields))
        self._server.sync()

    def _press_keystrokes(
        self, strokes: list[_Keystroke], modifiers: dict[str, int], layout: Layout
    ) -> None:
        server, caps_lock = self._server, layout.get(keysym_of("Caps_Lock"))
        if caps_lock and server.root.query_pointer().mask & X.LockMask:
            toggle = _Keystroke(caps_lock[0], ())
            strokes = [toggle, *strokes, toggle]
        with server.own_input():
            for keycode, held_modifiers in strokes:
                keycodes = [*(modifiers[name] for name in held_modifiers), keycode]
                for code in keycodes:
                    server.display.xtest_fake_input(X.KeyPress, code)
                for code in reversed(keycodes):
                    server.display.xtest_fake_input(X.KeyRelease, code)


class XPointer:
    """The real pointer of an X display."""

    def __init__(self, server: XServer) -> None:
        self._server = server

    @property
    def position(self) -> Point:
        found = self._server.root.query_pointer()
        return Point(found.root_x, found.root_y)

    async def send(
        self,
        event: MouseMove | MouseClick | MouseButton | MouseDrag | MouseWheel,
        wait_for_app: Callable[[], Awaitable[bool]],
    ) -> None:
        is_release = isinstance(event, MouseButton) and not event.is_down
        if not is_release and (round(event.point.x), round(event.point.y)) == self.position:
            # GTK 4 finds a widget that has appeared under a resting pointer only once that moves.
            self._move(Point(abs(round(event.point.x) - 1), event.point.y))
        self._move(event.point)
        match event:
            case MouseClick():
                self._click(self._physical_button(BUTTONS[event.button]), event.count)
            case MouseButton():
                kind = X.ButtonPress if event.is_down else X.ButtonRelease
                self._fake_input(kind, self._physical_button(BUTTONS["left"]))
            case MouseWheel(by=by):
                self._scroll(WHEEL_DOWN if by.y > 0 else WHEEL_UP, abs(by.y))
                self._scroll(WHEEL_RIGHT if by.x > 0 else WHEEL_LEFT, abs(by.x))
            case MouseDrag():
                await self._drag(event.point, event.to, wait_for_app)

    def _scroll(self, button: int, pixels: float) -> None:
        if pixels:
            notches = min(MAX_NOTCHES, max(1, round(pixels / PIXELS_PER_NOTCH)))
            self._click(self._physical_button(button), notches)

    async def _drag(
        self, start: Point, end: Point, wait_for_app: Callable[[], Awaitable[bool]]
    ) -> None:
        """Drags in small steps, because source and target negotiate the drop during the move."""
        button = self._physical_button(BUTTONS["left"])
        self._fake_input(X.ButtonPress, button)
        try:
            for point in (*points_between(start, end, DRAG_STEPS), Point(end.x + 1, end.y), end):
                self._move(point)
                await wait_for_app()
                await asyncio.sleep(DRAG_STEP_SECONDS)
        finally:
            self._fake_input(X.ButtonRelease, button)

    def _physical_button(self, logical: int) -> int:
        """Applies the pointer's button mapping, which is swapped for a left-handed user."""
        mapping = list(self._server.display.get_pointer_mapping())
        return mapping.index(logical) + 1 if logical in mapping else logical

    def _move(self, point: Point) -> None:
        if (x := round(point.x), y := round(point.y)) != self.position:
            self._fake_input(X.MotionNotify, 0, x=x, y=y)

    def _click(self, button: int, count: int) -> None:
        with self._server.own_input():
            for kind in (X.ButtonPress, X.ButtonRelease) * count:
                self._server.display.xtest_fake_input(kind, button)

    def _fake_input(self, kind: int, detail: int, **position: int) -> None:
        with self._server.own_input():
            self._server.display.xtest_fake_input(kind, detail, **position)


def keysym_of(key: str) -> int:
    if len(key) > 1:
        return int(XK.string_to_keysym(KEYSYMS.get(key, key)))
    if key in "\n\r\t":
        return keysym_of("Tab" if key == "\t" else "Enter")
    return ord(key) if ord(key) <= 0xFF else UNICODE_KEYSYM_BIT | ord(key)


def _split_key_batches(
    chords: Sequence[Chord], layout: Layout, free_count: int
) -> Iterator[tuple[list[Chord], list[int]]]:
    """Splits keys into batches, each with the keysyms that need a free keycode."""
    batch: list[Chord] = []
    missing: list[int] = []
    for chord in chords:
        keysym = keysym_of(chord.key)
        if keysym not in layout and not free_count:
            message = f"The keymap lacks {chord.key!r}, and has no free keycode to map it to."
            raise UnsuitableDisplay("driver_failed", message)
        is_new = keysym not in layout and keysym not in missing
        if len(batch) == BATCH_SIZE or (is_new and len(missing) == free_count):
            yield batch, missing
            batch, missing = [], []
        batch.append(chord)
        if keysym not in layout and keysym not in missing:
            missing.append(keysym)
    yield batch, missing
