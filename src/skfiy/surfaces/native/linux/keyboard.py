"""Keys on any layout. A character that the layout lacks borrows a keycode that has no key."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from Xlib import XK, X
from Xlib.protocol.event import KeyPress, KeyRelease

from skfiy.model.errors import Fault
from skfiy.model.intents import Chord
from skfiy.surfaces.native.linux.x11 import Server, XWindow

KEYSYMS = {
    "Enter": "Return",
    "Backspace": "BackSpace",
    "PageUp": "Prior",
    "PageDown": "Next",
    "ContextMenu": "Menu",
    **{f"Arrow{way}": way for way in ("Up", "Down", "Left", "Right")},
    "Control": "Control_L",
    "Shift": "Shift_L",
    "Alt": "Alt_L",
    "Meta": "Super_L",
}
MASKS = {"Shift": X.ShiftMask, "Control": X.ControlMask, "Alt": X.Mod1Mask, "Meta": X.Mod4Mask}
GROUP_MASK = 0x6000
UNICODE = 0x01000000
BATCH = 100
"""Keys between two pauses, at which typing can be stopped."""


class _Stroke(NamedTuple):
    keycode: int
    modifiers: tuple[str, ...]


def keysym_of(key: str) -> int:
    if len(key) > 1:
        return int(XK.string_to_keysym(KEYSYMS.get(key, key)))
    if key in "\n\r\t":
        return keysym_of("Tab" if key == "\t" else "Enter")
    return ord(key) if ord(key) <= 0xFF else UNICODE | ord(key)


class Keyboard:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._borrowed: dict[int, int] = {}
        """Keycodes by the keysyms that they stand for just now."""

    async def strike(
        self, chords: Sequence[Chord], to: XWindow | None, caught_up: Callable[[], Awaitable[bool]]
    ) -> None:
        """Posts them to a window, or else uses the real keyboard.

        An app reads the keymap when it gets to a key, so that must stay until it has `caught_up`.
        """
        self.restore()
        layout, spare = self._read_layout(is_real=to is None)
        modifiers = {name: layout.get(keysym_of(name), (0, False))[0] for name in MASKS}
        user_input_count, batches = (
            self._server.user_input_count,
            list(_batches(chords, layout, len(spare))),
        )
        for batch, foreign in batches:
            self._borrow(dict(zip(foreign, spare, strict=False)))
            strokes = [self._stroke(chord, layout) for chord in batch]
            if to:
                self._post(strokes, to)
            else:
                self._press(strokes, modifiers, layout)
            must_wait = foreign or batch is not batches[-1][0]
            # The rest is dropped if the app hangs, or if a person takes the keyboard.
            if (must_wait and not await caught_up()) or (
                not to and self._server.user_input_count > user_input_count
            ):
                return
        self.restore()

    def restore(self) -> None:
        self._map(dict.fromkeys(self._borrowed.values(), X.NoSymbol))
        self._borrowed = {}

    def _read_layout(self, is_real: bool) -> tuple[dict[int, tuple[int, bool]], list[int]]:
        """Each keysym's keycode and whether it needs Shift; and the keycodes that are free."""
        display = self._server.display
        first, last = display.display.info.min_keycode, display.display.info.max_keycode
        rows = dict(enumerate(display.get_keyboard_mapping(first, last - first + 1), first))
        layout: dict[int, tuple[int, bool]] = {}
        for level in (0, 1):
            for keycode, keysyms in rows.items():
                layout.setdefault(keysyms[level], (keycode, bool(level)))
        if is_real and self._server.root.query_pointer().mask & GROUP_MASK:
            # Another layout is switched on, where only the keys that are no characters are sure.
            layout = {keysym: key for keysym, key in layout.items() if keysym >> 8 == 0xFF}
        # Toolkits take the first keycode for none.
        return layout, [code for code, keysyms in rows.items() if code > first and not any(keysyms)]

    def _borrow(self, keycodes: dict[int, int]) -> None:
        returned = dict.fromkeys(self._borrowed.values(), X.NoSymbol)
        self._borrowed = keycodes
        self._map(returned | {keycode: keysym for keysym, keycode in keycodes.items()})

    def _map(self, keysyms: dict[int, int]) -> None:
        # Every app hears of each request, so neighbours go together.
        for _, run in groupby(enumerate(sorted(keysyms)), key=lambda pair: pair[1] - pair[0]):
            keycodes = [keycode for _, keycode in run]
            rows = [[keysyms[keycode]] * 2 for keycode in keycodes]
            self._server.display.change_keyboard_mapping(keycodes[0], rows)
        if keysyms:
            self._server.sync()

    def _stroke(self, chord: Chord, layout: dict[int, tuple[int, bool]]) -> _Stroke:
        keysym = keysym_of(chord.key)
        keycode, is_shifted = layout.get(keysym) or (self._borrowed[keysym], False)
        return _Stroke(keycode, tuple(dict.fromkeys(chord.modifiers + ("Shift",) * is_shifted)))

    def _post(self, strokes: list[_Stroke], window: XWindow) -> None:
        place = dict.fromkeys(("root_x", "root_y", "event_x", "event_y"), 0)
        place |= {"root": self._server.root, "window": window, "child": X.NONE, "same_screen": 1}
        for keycode, modifiers in strokes:
            state = sum(MASKS[name] for name in modifiers)
            for kind in (KeyPress, KeyRelease):
                window.send_event(kind(detail=keycode, state=state, time=X.CurrentTime, **place))
        self._server.sync()

    def _press(
        self, strokes: list[_Stroke], modifiers: dict[str, int], layout: dict[int, tuple[int, bool]]
    ) -> None:
        server, lock = self._server, layout.get(keysym_of("Caps_Lock"))
        if lock and server.root.query_pointer().mask & X.LockMask:
            strokes = [_Stroke(lock[0], ()), *strokes, _Stroke(lock[0], ())]
        with server.sending():
            for keycode, held in strokes:
                keycodes = [*(modifiers[name] for name in held), keycode]
                for code in keycodes:
                    server.display.xtest_fake_input(X.KeyPress, code)
                for code in reversed(keycodes):
                    server.display.xtest_fake_input(X.KeyRelease, code)


def _batches(
    chords: Sequence[Chord], layout: dict[int, tuple[int, bool]], room: int
) -> Iterator[tuple[list[Chord], list[int]]]:
    """Runs of keys, each with the keysyms that it must borrow keycodes for."""
    batch: list[Chord] = []
    foreign: list[int] = []
    for chord in chords:
        keysym = keysym_of(chord.key)
        if keysym not in layout and not room:
            message = f"The keymap lacks {chord.key!r}, and has no free keycode to lend it."
            raise Fault("driver_failed", message, "Use --private-desktop.")
        is_new = keysym not in layout and keysym not in foreign
        if len(batch) == BATCH or (is_new and len(foreign) == room):
            yield batch, foreign
            batch, foreign = [], []
        batch.append(chord)
        if keysym not in layout and keysym not in foreign:
            foreign.append(keysym)
    yield batch, foreign
