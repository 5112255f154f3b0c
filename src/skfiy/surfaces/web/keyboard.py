"""Key events as a US keyboard sends them."""

import string
import sys

from skfiy.model.intents import Chord
from skfiy.surfaces.web.cdp import Json

MODIFIER_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_NAMED = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Shift": 16,
    "Control": 17,
    "Alt": 18,
    "Escape": 27,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "Insert": 45,
    "Delete": 46,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "Meta": 91,
    "ContextMenu": 93,
    **{f"F{number}": 111 + number for number in range(1, 13)},
}
# Each key's code and number, and the characters that it gives without Shift and with it.
_PRINTING = [
    *((f"Key{x.upper()}", ord(x.upper()), x + x.upper()) for x in string.ascii_lowercase),
    *((f"Digit{digit}", 48 + digit, f"{digit}{sign}") for digit, sign in enumerate(")!@#$%^&*(")),
    ("Space", 32, " "),
    ("Semicolon", 186, ";:"),
    ("Equal", 187, "=+"),
    ("Comma", 188, ",<"),
    ("Minus", 189, "-_"),
    ("Period", 190, ".>"),
    ("Slash", 191, "/?"),
    ("Backquote", 192, "`~"),
    ("BracketLeft", 219, "[{"),
    ("Backslash", 220, "\\|"),
    ("BracketRight", 221, "]}"),
    ("Quote", 222, "'\""),
]
_CHARACTERS = {
    character: (code, number, bool(shifted))
    for code, number, characters in _PRINTING
    for shifted, character in enumerate(characters)
}
# On a Mac the menu bar handles these, so the browser must be told what they mean.
_MAC_COMMANDS = {
    "Meta+a": "selectAll",
    "Meta+c": "copy",
    "Meta+v": "paste",
    "Meta+x": "cut",
    "Meta+z": "undo",
    "Meta+Shift+Z": "redo",
}


def key_events(chord: Chord) -> list[Json]:
    """Presses the modifiers and the key, and lets go of them all."""
    downs, ups, held = [], [], 0
    for key in (*chord.modifiers, chord.key):
        named = (key + "Left" * (key in MODIFIER_BITS), _NAMED.get(key, 0), False)
        code, number, is_shifted = _CHARACTERS.get(key, named if len(key) > 1 else ("", 0, False))
        event: Json = {"key": key, "code": code, "windowsVirtualKeyCode": number}
        shift = MODIFIER_BITS["Shift"] * is_shifted
        ups.append({**event, "type": "keyUp", "modifiers": held | shift})
        held |= MODIFIER_BITS.get(key, 0)
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        if text and not held & ~MODIFIER_BITS["Shift"]:
            event["text"] = text
        kind = "keyDown" if "text" in event else "rawKeyDown"
        downs.append({**event, "type": kind, "modifiers": held | shift})
    if sys.platform == "darwin" and (command := _MAC_COMMANDS.get(str(chord))):
        downs[-1]["commands"] = [command]
    return downs + ups[::-1]
