"""Keys as the characters that a terminal sends for them."""

from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord

ESCAPE = "\x1b"
_PLAIN = {"Enter": "\r", "Tab": "\t", "Escape": ESCAPE, "Backspace": "\x7f"}
_ARROWS = {"ArrowUp": "A", "ArrowDown": "B", "ArrowRight": "C", "ArrowLeft": "D"}
_LETTERED = {**_ARROWS, "F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
_NUMBERED = {"Home": 1, "Insert": 2, "Delete": 3, "End": 4, "PageUp": 5, "PageDown": 6}
_NUMBERED |= {"F5": 15, "F6": 17, "F7": 18, "F8": 19, "F9": 20, "F10": 21, "F11": 23, "F12": 24}
_BITS = {"Shift": 1, "Alt": 2, "Control": 4}


def sequence_of(chord: Chord, application_arrows: bool = False) -> str:
    """A full-screen program may have asked for the arrows' other spelling."""
    key, held = chord.key, set(chord.modifiers)
    if "Meta" in held:
        raise _unknown(chord)
    variant = f";{1 + sum(_BITS[name] for name in held)}" if held else ""
    if key in _NUMBERED:
        return f"{ESCAPE}[{_NUMBERED[key]}{variant}~"
    if key in _LETTERED:
        is_short = application_arrows or key not in _ARROWS
        return ESCAPE + (f"[1{variant}" if held else "O" if is_short else "[") + _LETTERED[key]
    if key == "Tab" and held == {"Shift"}:
        return f"{ESCAPE}[Z"
    character = _PLAIN.get(key, key)
    if len(character) > 1:
        raise _unknown(chord)
    if "Control" in held and key not in _PLAIN:
        if not (key == " " or (key.isascii() and "@" <= key.upper() <= "_")):
            raise _unknown(chord)
        character = chr(ord(key) & 0x1F)
    return ESCAPE * ("Alt" in held) + character


def _unknown(chord: Chord) -> BadInput:
    return BadInput("bad_key", f"A terminal has no key {chord}.", "Use ctrl or alt with a letter.")
