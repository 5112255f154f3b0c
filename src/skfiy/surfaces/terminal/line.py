"""Turns keys into the characters that a terminal sends, and those into a shell's command line.

The line is simulated from the keys alone. Only keys that mean the same in every shell, with or
without a line editor, are trusted. After any other key the line is in doubt, until it is cancelled
or the caller corrects it.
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
_CONTINUATION = re.compile(r"(?:(?<!\\)(?:\\\\)*\\|(?:\||&&)\s*)\Z")

LINE_EDITED = "keys that edit, recall or complete were used, so the line is not known for certain"
UNPREDICTABLE_KEY = "a shell may run or rewrite its line at this key"
MAY_BE_EXPANDED = "this shell may read its ! or # in a way that changes the command"

ESCAPE = "\x1b"
_CHARACTER_KEYS = {"Enter": "\r", "Tab": "\t", "Escape": ESCAPE, "Backspace": "\x7f"}
_ARROWS = {"ArrowUp": "A", "ArrowDown": "B", "ArrowRight": "C", "ArrowLeft": "D"}
_LETTER_CODES = {**_ARROWS, "F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
_NUMBER_CODES = {"Home": 1, "Insert": 2, "Delete": 3, "End": 4, "PageUp": 5, "PageDown": 6}
_NUMBER_CODES |= {"F5": 15, "F6": 17, "F7": 18, "F8": 19, "F9": 20, "F10": 21, "F11": 23, "F12": 24}
_MODIFIER_BITS = {"Shift": 1, "Alt": 2, "Control": 4}


class KeyResult(NamedTuple):
    """The result of typing some keys into a line."""

    line: "InputLine"
    """The line after the keys."""
    command: str
    """All that the keys may run, one command a line. With a `concern`, it is a best guess."""
    concern: str
    """Why `command` may not be what the shell runs, or empty if it is certain."""
    submits: bool
    """The keys include an Enter."""
    is_harmless: bool
    """The keys run nothing, whatever the line contains."""


@dataclass(frozen=True)
class InputLine:
    """The command line that is being typed at a shell, as far as the keys reveal it."""

    before: str = ""
    """The text before the cursor."""
    after: str = ""
    """The text after the cursor."""
    earlier: str = ""
    """The lines of a multi-line command that were already entered, each with its newline."""
    doubt: str = ""
    """Why the text may differ from the shell's real line, or empty if it is certain."""
    has_prefix: bool = False
    """The last key was one of `PREFIXES`."""
    is_literal: bool = False
    """The shell is known to expand no history, and to take # for a comment."""

    @property
    def text(self) -> str:
        return self.earlier + self.before + self.after

    def type(self, keys: str) -> KeyResult:
        """Simulates typing into the line. `keys` are characters as `key_sequence` returns them."""
        commands: list[str] = []
        concerns: list[str] = []
        line, submits, is_harmless = self, False, True
        for key in _KEY.findall(keys):
            is_unpredictable = line._is_unpredictable_key(key)
            if is_unpredictable or key in (*ENTER, *PREFIXES, TAB, END_OF_FILE):
                is_harmless = False
            if is_unpredictable or line._may_run_line(key):
                # A multi-line command is judged whole, once its last line is among these keys.
                if commands and line.earlier.startswith(f"{commands[-1]}\n"):
                    commands.pop()
                commands.append(line.text)
                concerns.append(UNPREDICTABLE_KEY if is_unpredictable else line._reason_for_doubt())
            line = line._apply_key(key)
            if key in ENTER:
                submits = True
        command = "\n".join(each for each in commands if each.strip())
        return KeyResult(line, command, next(filter(None, concerns), ""), submits, is_harmless)

    def _is_unpredictable_key(self, key: str) -> bool:
        """Tells whether a key may run or rewrite the line, like ctrl+o, or ctrl+e after ctrl+x."""
        if key == CANCEL or (self.has_prefix and key in PREFIXES):
            return False
        known = (*ENTER, *ERASE, *PREFIXES, ERASE_ALL, TAB, END_OF_FILE)
        return self.has_prefix or not (_is_text_key(key) or key in known or _EDITING.fullmatch(key))

    def _may_run_line(self, key: str) -> bool:
        if key == TAB:
            return bool(_SUBSTITUTION.search(self.text))
        # A shell with no line editor takes its line at ctrl+d too.
        return key in ENTER or (key == END_OF_FILE and bool(self.text or self.doubt))

    def _reason_for_doubt(self) -> str:
        may_expand = _HISTORY.search(self.text) or _COMMENT.search(self.text)
        return self.doubt or (MAY_BE_EXPANDED if may_expand and not self.is_literal else "")

    def _apply_key(self, key: str) -> "InputLine":
        if key == CANCEL:
            return InputLine(is_literal=self.is_literal)
        if self.has_prefix:
            return replace(self, doubt=LINE_EDITED, has_prefix=key in PREFIXES)
        if key in ENTER:
            earlier = f"{self.text}\n" if _is_incomplete_command(self.text) else ""
            doubt = self.doubt if earlier else ""
            return InputLine(earlier=earlier, doubt=doubt, is_literal=self.is_literal)
        if _is_text_key(key):
            return replace(self, before=self.before + key)
        # Shells differ in how much of any other character they erase.
        if key in ERASE and self.before[-1:].isascii():
            return replace(self, before=self.before[:-1])
        if key == ERASE_ALL and not self.after and "\n" not in self.before:
            return replace(self, before="")
        if key == END_OF_FILE and not self.text:
            return self
        return replace(self, doubt=LINE_EDITED, has_prefix=key in PREFIXES)


def key_sequence(chord: Chord, application_arrows: bool = False) -> str:
    """Returns the characters that a terminal sends for a key.

    `application_arrows` is the mode in which full-screen programs get other codes for arrows.
    """
    key, modifiers = chord.key, set(chord.modifiers)
    if "Meta" in modifiers:
        raise _unknown_key_error(chord)
    variant = f";{1 + sum(_MODIFIER_BITS[name] for name in modifiers)}" if modifiers else ""
    if key in _NUMBER_CODES:
        return f"{ESCAPE}[{_NUMBER_CODES[key]}{variant}~"
    if key in _LETTER_CODES:
        if modifiers:
            return f"{ESCAPE}[1{variant}{_LETTER_CODES[key]}"
        introducer = "O" if application_arrows or key not in _ARROWS else "["
        return ESCAPE + introducer + _LETTER_CODES[key]
    if key == "Tab" and modifiers == {"Shift"}:
        return f"{ESCAPE}[Z"
    character = _CHARACTER_KEYS.get(key, key)
    if len(character) > 1:
        raise _unknown_key_error(chord)
    if "Control" in modifiers and key not in _CHARACTER_KEYS:
        if not (key == " " or (key.isascii() and "@" <= key.upper() <= "_")):
            raise _unknown_key_error(chord)
        character = chr(ord(key) & 0x1F)
    return ESCAPE + character if "Alt" in modifiers else character


def _is_text_key(key: str) -> bool:
    return key >= " " and not "\x7f" <= key <= "\x9f"


def _is_incomplete_command(text: str) -> bool:
    """Tells whether the next line would continue this command, and not start a new one."""
    lines = [line.strip() for line in text.split("\n")]
    if _CONTINUATION.search(text) or any(end not in lines for end in _HEREDOC.findall(text)):
        return True
    try:
        shlex.split(text)
    except ValueError:
        return True
    return text.count("`") % 2 == 1 or text.count("(") > text.count(")")


def _unknown_key_error(chord: Chord) -> BadInput:
    return BadInput("bad_key", f"A terminal has no key {chord}.", "Use ctrl or alt with a letter.")
