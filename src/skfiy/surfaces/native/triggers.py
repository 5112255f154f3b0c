"""What an input would really set off, for the gates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import psutil

from skfiy.core.surface import Triggers
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent, Placement
from skfiy.surfaces.native.backend import DesktopApp, format_shortcut
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.sending import KEYED
from skfiy.surfaces.native.snapshot import (
    BUTTONS,
    CHOICES,
    MENU_ITEMS,
    AppSnapshot,
    UiElement,
    is_main_window,
)
from skfiy.surfaces.terminal.foreground import terminal_of
from skfiy.surfaces.terminal.line import InputLine, KeyResult, key_sequence

MAX_QUESTION = 5000


async def triggers_of(
    intent: Intent,
    thing: UiElement | None,
    others: Iterable[UiElement],
    scene: AppSnapshot,
    eye: AppMonitor,
) -> Triggers:
    """`thing` gets the input, and `others` are set off with it: an option, where a drag ends."""
    root = thing.root if thing else scene.front
    keys = _keys(intent, thing)
    set_off, nearby = list(others), []
    if intent.action in KEYED:
        set_off += await _by_keys(keys, thing, scene, eye)
        if "Enter" in {key.key for key in keys} and root and not set_off:
            nearby = root.buttons
    elif thing:
        set_off.append(thing)
    # Where no button says that it is the default one, any of a dialog's may be.
    is_dialog = bool(root and root.is_dialog)
    labels = [label for each in (*set_off, *nearby * is_dialog) for label in _labels(each)]
    is_enter = bool(thing and thing.takes_text and any(key.key == "Enter" for key in keys))
    return Triggers(
        labels=tuple(dict.fromkeys(labels)),
        question=_question(root) if root and is_dialog else "",
        nearby=tuple(each.name for each in nearby),
        submits=is_enter,
        placement=_placement(thing) if thing and set_off == [thing] else Placement(),
        choices_beside=_ticked(root) if root and is_dialog else (),
        is_on_empty_cell=bool(thing and keys == [Chord("Delete")] and _is_empty_cell(thing)),
    )


def _placement(thing: UiElement) -> Placement:
    group = next((each.name for each in thing.ancestors() if each.name and each.parent), "")
    # A mark in a dialog does nothing yet. It is judged with the button that applies it.
    if thing.role == "tab" or (thing.role in ("checkbox", "radio") and thing.root.is_dialog):
        return Placement("disclosure")
    row = next((each for each in (thing, *thing.ancestors()) if each.role in CHOICES), None)
    is_popup = any(each.role in ("menu", "combobox") for each in thing.ancestors())
    if not row or is_popup or thing.role in BUTTONS or not is_main_window(thing.root.window):
        return Placement(group=group)
    is_first = not (row.parent and row.parent.role == "row") or row.parent.children[0] is row
    return Placement("row", is_title=is_first)


def _ticked(root: UiElement) -> tuple[str, ...]:
    marks = (each for each in root.descendants() if each.role in ("checkbox", "radio"))
    return tuple(each.name for each in marks if each.has("checked"))


def _is_empty_cell(thing: UiElement) -> bool:
    """And so is all that is selected with it. `thing` may be the table that has the focus."""
    table = next((each for each in (thing, *thing.ancestors()) if each.role == "table"), None)
    if not table:
        return False
    cells = [t for t in table.descendants() if t is thing or t.has("selected") or t.has("focused")]
    return bool(cells) and all(t.role == "cell" and not (t.name or t.node.value) for t in cells)


def _keys(intent: Intent, thing: UiElement | None) -> list[Chord]:
    if intent.chord:
        return [intent.chord]
    is_only_text = intent.action == "fill" or (
        thing and thing.takes_text and thing.has("multiline")
    )
    if intent.action not in ("type", "fill") or is_only_text:
        return []
    names = {"\n": "Enter", "\r": "Enter", "\t": "Tab"}
    return [Chord(names.get(character, character)) for character in intent.text or ""]


async def _by_keys(
    keys: list[Chord], thing: UiElement | None, scene: AppSnapshot, eye: AppMonitor
) -> list[UiElement]:
    root = thing.root if thing else scene.front
    if not root or not keys:
        return []
    if scene.menu and (items := _in_open_menu(keys, scene)):
        return items
    names, found = [key.key for key in keys], []
    if "Tab" in names and {" ", "Enter"} & set(names[names.index("Tab") :]):
        return root.buttons  # Nobody can say where the focus is by then.
    if thing and thing.role in BUTTONS and {" ", "Enter"} & set(names):
        found.append(thing)
    elif "Enter" in names and not (thing and thing.takes_text and thing.has("multiline")):
        found += filter(None, [root.default_button])
    is_typing = bool(thing and thing.takes_text)
    if shortcuts := {format_shortcut(key) for key in keys if _may_be_shortcut(key, is_typing)}:
        full = await eye.with_menus()
        owner = full.elements.get(root.id)
        every = [*owner.descendants()] if owner else []
        every += [t for r in full.roots if r.role == "menubar" for t in r.descendants()]
        found += [t for t in every if t.node.shortcut in shortcuts and not t.has("disabled")]
    return found


def _in_open_menu(keys: list[Chord], scene: AppSnapshot) -> list[UiElement]:
    items = [t for t in scene.elements.values() if t.role in (*MENU_ITEMS, "option") and t.box]
    items = [t for t in items if any(a.role in ("menu", "menuitem") for a in t.ancestors())]
    letters = {key.key.casefold() for key in keys if len(key.key) == 1 and key.key != " "}
    confirms = any(key.key in ("Enter", " ") for key in keys)
    marked = [item for item in items if item.has("selected") or item.has("focused")]
    # A letter may be the underlined one of any item that has it.
    lettered = [item for item in items if letters & set(item.name.casefold())]
    return lettered + ((marked or items) if confirms else [])


def _may_be_shortcut(key: Chord, is_typing: bool) -> bool:
    if set(key.modifiers) - {"Shift"} or (key.key[0] == "F" and key.key[1:].isdigit()):
        return True
    return not is_typing and key.key in ("Delete", "Backspace", "Insert")


def _labels(thing: UiElement) -> list[str]:
    """A nameless button goes by what its developer calls it, and an item also by its menu."""
    if thing.takes_text or not thing.parent:
        return []
    menus = [above.name for above in thing.ancestors() if above.role in MENU_ITEMS][:1]
    return [label for label in (thing.name or thing.node.id, *menus) if label]


def _question(root: UiElement) -> str:
    texts = [
        each.name or each.node.value or ""
        for each in root.descendants()
        if each.role in ("text", "heading") or (each.has("readonly") and not each.has("password"))
        if not any(above.role in (*BUTTONS, "listbox", "table") for above in each.ancestors())
    ]
    return "\n".join(filter(None, [root.name, *texts]))[:MAX_QUESTION]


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

    def __init__(self, app: DesktopApp, is_launched: bool) -> None:
        self._app = app
        self.line = InputLine(doubt="" if is_launched else UNSEEN)
        """Set it to the `line` of what was followed, once that is sent."""

    def follow(self, intent: Intent, thing: UiElement | None, scene: AppSnapshot) -> KeyResult:
        line, chord = self.line, intent.chord
        if intent.action in IDLE or not self._is_terminal(thing, scene):
            return KeyResult(line, "", "", submits=False, is_harmless=True)
        if intent.action in ("type", "fill"):
            # Its ctrl+a goes to the start of the line, and selects nothing.
            return line.type("\x01" * (intent.action == "fill") + (intent.text or ""))
        if chord and not _is_the_apps(chord):
            with suppress(BadInput):
                return line.type(key_sequence(chord))
        if chord and chord.key.casefold() == "c":
            return KeyResult(line, "", "", submits=False, is_harmless=True)
        is_plain = intent.action in ("click", "double-click", "switch")
        may_paste = not is_plain or bool(thing and PASTE.search(thing.name))
        return KeyResult(replace(line, doubt=MOVED), "", PASTED * may_paste, False, not may_paste)

    def _is_terminal(self, thing: UiElement | None, scene: AppSnapshot) -> bool:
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
