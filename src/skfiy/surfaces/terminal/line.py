"""Follows keystrokes into the command that a shell would run. It knows of no terminal.

It trusts only the keys that mean the same in every shell, with or without a line editor. After any
other it has a doubt, until the line is cancelled or someone who can see the line corrects it.
"""

import re
import shlex
from dataclasses import dataclass, replace
from typing import NamedTuple

from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord

ENTER = ("\r", "\n")
CANCEL, END_OF_FILE, ERASE_ALL, TAB = "\x03", "\x04", "\x15", "\t"
ERASE = ("\x7f", "\x08")
PREFIXES = ("\x1b", "\x18", "\x16", "\x1d")
"""Escape, ctrl+x, ctrl+v and ctrl+], which give the next key another meaning."""

_KEY = re.compile(r"\x1b(?:\[[\d;]*[@-~]|O[A-Z]|.)?|.", re.DOTALL)
# Moving, erasing, yanking, searching and recalling.
_EDITING = re.compile(
    r"[\x01\x02\x05\x06\x07\x0b\x0c\x0e\x10\x12\x14\x17\x19\x1a\x1c\x1f]"
    r"|\x1b(?:[\[O](?:1;\d)?[A-DFH]|\[[1-6](?:;\d)?~|[bfd.\x7f])"
)
# zsh runs these in order to complete a word.
_SUBSTITUTION = re.compile(r"[`(]|\$[{\[]")
_HISTORY = re.compile(r"![^\s=(]|^\^", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)#")
_HEREDOC = re.compile(r"(?<!<)<<-?\s*\\?['\"]?([\w.-]+)")
_GOES_ON = re.compile(r"(?:(?<!\\)(?:\\\\)*\\|(?:\||&&)\s*)\Z")

EDITED = "keys that edit, recall or complete were used, so the line is not known for certain"
STRANGE = "a shell may run or rewrite its line at this key"
EXPANDED = "this shell may read its ! or # in a way that changes the command"


class KeyResult(NamedTuple):
    """What some keys come to."""

    line: "InputLine"
    """As it is after them."""
    command: str
    """All that they may run, one command a line. With a concern, it is the best guess."""
    concern: str
    submits: bool
    """They hold an Enter."""
    is_harmless: bool
    """They run nothing, whatever the line holds."""


@dataclass(frozen=True)
class InputLine:
    before: str = ""
    after: str = ""
    """The text on each side of the cursor."""
    earlier: str = ""
    """The submitted lines of a command that goes on, each with its newline."""
    doubt: str = ""
    has_prefix: bool = False
    is_literal: bool = False
    """The shell is known to expand no history, and to take # for a comment."""

    @property
    def text(self) -> str:
        return self.earlier + self.before + self.after

    def type(self, keys: str) -> KeyResult:
        """`keys` are characters as a terminal sends them; see `sequence_of`."""
        commands: list[str] = []
        concerns: list[str] = []
        line, submits, is_harmless = self, False, True
        for key in _KEY.findall(keys):
            is_strange = line._is_strange(key)
            is_harmless &= not (is_strange or key in (*ENTER, *PREFIXES, TAB, END_OF_FILE))
            if is_strange or line._runs(key):
                # A command that goes on is judged whole, once its last line is among these keys.
                if commands and line.earlier.startswith(f"{commands[-1]}\n"):
                    commands.pop()
                commands.append(line.text)
                concerns.append(STRANGE if is_strange else line._concern())
            line = line._after(key)
            submits |= key in ENTER
        command = "\n".join(each for each in commands if each.strip())
        return KeyResult(line, command, next(filter(None, concerns), ""), submits, is_harmless)

    def _is_strange(self, key: str) -> bool:
        """Such as ctrl+o, or ctrl+e after ctrl+x."""
        if key == CANCEL or (self.has_prefix and key in PREFIXES):
            return False
        known = (*ENTER, *ERASE, *PREFIXES, ERASE_ALL, TAB, END_OF_FILE)
        return self.has_prefix or not (_is_text(key) or key in known or _EDITING.fullmatch(key))

    def _runs(self, key: str) -> bool:
        if key == TAB:
            return bool(_SUBSTITUTION.search(self.text))
        # A shell with no line editor takes its line at ctrl+d too.
        return key in ENTER or (key == END_OF_FILE and bool(self.text or self.doubt))

    def _concern(self) -> str:
        is_risky = not self.is_literal and (
            _HISTORY.search(self.text) or _COMMENT.search(self.text)
        )
        return self.doubt or (EXPANDED if is_risky else "")

    def _after(self, key: str) -> "InputLine":
        if key == CANCEL:
            return InputLine(is_literal=self.is_literal)
        if self.has_prefix:
            return replace(self, doubt=EDITED, has_prefix=key in PREFIXES)
        if key in ENTER:
            earlier = f"{self.text}\n" if _goes_on(self.text) else ""
            return InputLine(
                earlier=earlier, doubt=earlier and self.doubt, is_literal=self.is_literal
            )
        if _is_text(key):
            return replace(self, before=self.before + key)
        # Shells differ in how much of any other character they erase.
        if key in ERASE and self.before[-1:].isascii():
            return replace(self, before=self.before[:-1])
        if key == ERASE_ALL and not self.after and "\n" not in self.before:
            return replace(self, before="")
        if key == END_OF_FILE and not self.text:
            return self
        return replace(self, doubt=EDITED, has_prefix=key in PREFIXES)


def _is_text(key: str) -> bool:
    return key >= " " and not "\x7f" <= key <= "\x9f"


def _goes_on(text: str) -> bool:
    """Whether the next line would be part of this one's words, and not a command in itself."""
    lines = [line.strip() for line in text.split("\n")]
    if _GOES_ON.search(text) or any(end not in lines for end in _HEREDOC.findall(text)):
        return True
    try:
        shlex.split(text)
    except ValueError:
        return True
    return text.count("`") % 2 == 1 or text.count("(") > text.count(")")


ESCAPE = "\x1b"
_PLAIN = {"Enter": "\r", "Tab": "\t", "Escape": ESCAPE, "Backspace": "\x7f"}
_ARROWS = {"ArrowUp": "A", "ArrowDown": "B", "ArrowRight": "C", "ArrowLeft": "D"}
_LETTERED = {**_ARROWS, "F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
_NUMBERED = {"Home": 1, "Insert": 2, "Delete": 3, "End": 4, "PageUp": 5, "PageDown": 6}
_NUMBERED |= {"F5": 15, "F6": 17, "F7": 18, "F8": 19, "F9": 20, "F10": 21, "F11": 23, "F12": 24}
_BITS = {"Shift": 1, "Alt": 2, "Control": 4}


def key_sequence(chord: Chord, application_arrows: bool = False) -> str:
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
