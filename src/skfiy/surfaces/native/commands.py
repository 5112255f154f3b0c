"""What is typed into a terminal app is a shell command, however it is split."""

import re
from contextlib import suppress
from dataclasses import replace

import psutil

from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent
from skfiy.surfaces.native.backend import App
from skfiy.surfaces.native.scene import Scene, Thing
from skfiy.surfaces.terminal.foreground import terminal_of
from skfiy.surfaces.terminal.keys import sequence_of
from skfiy.surfaces.terminal.line import Line, Typed

TERMINALS = re.compile(
    r"term|konsole|console|ghostty|alacritty|kitty|rxvt|tilix|ptyxis|guake|yakuake|warp|^foot$|^st$",
    re.IGNORECASE,
)
PASTE = re.compile(r"paste|einfügen|coller|pegar|粘贴|貼上|ペースト|貼り付け", re.IGNORECASE)
UNSEEN = "the terminal's line may hold text from before the run"
MOVED = "the terminal may have turned to another line since this one was begun"
PASTED = "a terminal may paste at this, and its shell would run what it got"
IDLE = ("hover", "scroll", "close")


class CommandLine:
    """Nothing can see such a shell's line, so it is followed from the keys alone."""

    def __init__(self, app: App, is_launched: bool) -> None:
        self._app = app
        self.line = Line(doubt="" if is_launched else UNSEEN)
        """Set it to the `line` of what was followed, once that is sent."""

    def follow(self, intent: Intent, thing: Thing | None, scene: Scene) -> Typed:
        line, chord = self.line, intent.chord
        if intent.action in IDLE or not self._is_terminal(thing, scene):
            return Typed(line, "", "", submits=False, is_harmless=True)
        if intent.action in ("type", "fill"):
            # Its ctrl+a goes to the start of the line, and selects nothing.
            return line.type("\x01" * (intent.action == "fill") + (intent.text or ""))
        if chord and not _is_the_apps(chord):
            with suppress(BadInput):
                return line.type(sequence_of(chord))
        if chord and chord.key.casefold() == "c":
            return Typed(line, "", "", submits=False, is_harmless=True)
        is_plain = intent.action in ("click", "double-click", "switch")
        may_paste = not is_plain or bool(thing and PASTE.search(thing.name))
        return Typed(replace(line, doubt=MOVED), "", PASTED * may_paste, False, not may_paste)

    def _is_terminal(self, thing: Thing | None, scene: Scene) -> bool:
        if thing and thing.has("terminal"):
            return True
        if scene.front and scene.front.is_dialog:
            return False
        return any(map(TERMINALS.search, self._app.names)) or (
            bool(scene.bare) and _has_a_terminal(self._app.pid)
        )


def _is_the_apps(chord: Chord) -> bool:
    """The terminal app keeps these for itself."""
    held = set(chord.modifiers)
    return "Meta" in held or ("Shift" in held and ("Control" in held or chord.key == "Insert"))


def _has_a_terminal(pid: int) -> bool:
    with suppress(psutil.Error):
        found = {terminal_of(child.pid) for child in psutil.Process(pid).children()}
        return bool(found - {None, terminal_of(pid)})
    return False
