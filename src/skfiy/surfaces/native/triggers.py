"""Works out what an input would activate or run, so that the gate and the policy can judge it."""

import re
from contextlib import suppress
from dataclasses import replace

import psutil

from skfiy.core.surface import Triggers
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent, Placement
from skfiy.surfaces.native.backend import DesktopApp, format_shortcut
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.snapshot import (
    BUTTONS,
    CHOICES,
    MENU_ITEMS,
    AppSnapshot,
    UiElement,
    is_main_window,
)
from skfiy.surfaces.native.targets import TYPING_ACTIONS, ResolvedAction
from skfiy.surfaces.terminal.foreground import terminal_of
from skfiy.surfaces.terminal.line import InputLine, KeyResult, key_sequence

MAX_QUESTION_LENGTH = 5000
TERMINAL_NAME = re.compile(
    r"term|konsole|console|ghostty|alacritty|kitty|rxvt|tilix|ptyxis|guake|yakuake|warp|^foot$|^st$",
    re.IGNORECASE,
)
PASTE_LABEL = re.compile(r"paste|einfügen|coller|pegar|粘贴|貼上|ペースト|貼り付け", re.IGNORECASE)
NON_PASTING_ACTIONS = ("click", "double-click", "switch")
"""In a terminal, these paste nothing unless their target is a Paste control."""
LINE_NOT_EMPTY = "the terminal's line may contain text from before the run"
LINE_SWITCHED = "the terminal may have switched to another command line since this one was begun"
MAY_PASTE = "a terminal may paste on this input, and its shell would run the pasted text"


async def triggers_of(
    action: ResolvedAction, snapshot: AppSnapshot, monitor: AppMonitor
) -> Triggers:
    """Describes the controls that an action would activate, for the gate to judge."""
    target = action.target
    root = target.root if target else snapshot.front
    dialog = root if root and root.is_dialog else None
    keys = _keys_pressed(action.intent, target)
    presses_enter = any(key.key == "Enter" for key in keys)
    activated = [each for each in (action.option, action.destination) if each]
    nearby = []
    if action.uses_keyboard:
        activated += await _controls_activated_by_keys(keys, target, snapshot, monitor)
        if presses_enter and root and not activated:
            nearby = root.enabled_buttons
    elif target:
        activated.append(target)
    # If none of a dialog's buttons is marked as the default, Enter may press any of them.
    gated = activated + nearby if dialog else activated
    return Triggers(
        labels=tuple(dict.fromkeys(label for each in gated for label in _control_labels(each))),
        question=_dialog_question(dialog) if dialog else "",
        nearby=tuple(button.name for button in nearby),
        submits=bool(target and target.takes_text and presses_enter),
        placement=_placement_of(target) if target and activated == [target] else Placement(),
        choices_beside=_checked_options(dialog) if dialog else (),
        is_on_empty_cell=bool(target and keys == [Chord("Delete")] and _is_empty_cell(target)),
    )


def _keys_pressed(intent: Intent, target: UiElement | None) -> list[Chord]:
    """Returns the action's keys that could activate a control, and not only enter text."""
    if intent.chord:
        return [intent.chord]
    if intent.action not in TYPING_ACTIONS or intent.action == "fill" or _is_text_area(target):
        return []
    names = {"\n": "Enter", "\r": "Enter", "\t": "Tab"}
    return [Chord(names.get(character, character)) for character in intent.text or ""]


async def _controls_activated_by_keys(
    keys: list[Chord], target: UiElement | None, snapshot: AppSnapshot, monitor: AppMonitor
) -> list[UiElement]:
    root = target.root if target else snapshot.front
    if not root or not keys:
        return []
    if snapshot.open_popup and (items := _menu_items_activated_by_keys(keys, snapshot)):
        return items
    names = [key.key for key in keys]
    if "Tab" in names and {" ", "Enter"} & set(names[names.index("Tab") :]):
        return root.enabled_buttons  # After a Tab, the focus could be on any of them.
    activated = []
    if target and target.role in BUTTONS and {" ", "Enter"} & set(names):
        activated.append(target)
    elif "Enter" in names and not _is_text_area(target) and (default := root.default_button):
        activated.append(default)
    is_in_field = bool(target and target.takes_text)
    if shortcuts := {format_shortcut(key) for key in keys if _may_be_shortcut(key, is_in_field)}:
        with_menus = await monitor.snapshot_with_menus()
        window = with_menus.elements.get(root.id)
        menu_bars = [each for each in with_menus.roots if each.role == "menubar"]
        activated += [
            element
            for scope in filter(None, (window, *menu_bars))
            for element in scope.descendants()
            if element.node.shortcut in shortcuts and not element.has("disabled")
        ]
    return activated


def _menu_items_activated_by_keys(keys: list[Chord], snapshot: AppSnapshot) -> list[UiElement]:
    items = [
        each
        for each in snapshot.elements.values()
        if each.role in (*MENU_ITEMS, "option") and each.box and each.is_inside("menu", "menuitem")
    ]
    # A letter may be the mnemonic of any item whose name contains it.
    letters = {key.key.casefold() for key in keys if len(key.key) == 1 and key.key != " "}
    activated = [item for item in items if letters & set(item.name.casefold())]
    if any(key.key in ("Enter", " ") for key in keys):
        highlighted = [item for item in items if item.has("selected") or item.has("focused")]
        activated += highlighted or items
    return activated


def _may_be_shortcut(key: Chord, is_in_field: bool) -> bool:
    if set(key.modifiers) - {"Shift"} or (key.key[0] == "F" and key.key[1:].isdigit()):
        return True
    return not is_in_field and key.key in ("Delete", "Backspace", "Insert")


def _is_text_area(element: UiElement | None) -> bool:
    return element is not None and element.takes_text and element.has("multiline")


def _control_labels(element: UiElement) -> list[str]:
    """Returns a control's name, or its id if it has none, and the name of the menu it is in."""
    if element.takes_text or not element.parent:
        return []
    menu = next((each.name for each in element.ancestors() if each.role in MENU_ITEMS), "")
    return [label for label in (element.name or element.node.id, menu) if label]


def _dialog_question(dialog: UiElement) -> str:
    """Returns a dialog's title and message, without the text of its buttons and lists."""
    texts = [
        each.name or each.node.value or ""
        for each in dialog.descendants()
        if each.role in ("text", "heading") or (each.has("readonly") and not each.has("password"))
        if not each.is_inside(*BUTTONS, "listbox", "table")
    ]
    return "\n".join(filter(None, [dialog.name, *texts]))[:MAX_QUESTION_LENGTH]


def _placement_of(element: UiElement) -> Placement:
    root = element.root
    # A check box in a dialog does nothing yet. It is judged with the button that applies it.
    if element.role == "tab" or (element.role in ("checkbox", "radio") and root.is_dialog):
        return Placement("disclosure")
    row = next((each for each in (element, *element.ancestors()) if each.role in CHOICES), None)
    is_in_popup = element.is_inside("menu", "combobox") or not is_main_window(root.window)
    if not row or is_in_popup or element.role in BUTTONS:
        group = next((each.name for each in element.ancestors() if each.name and each.parent), "")
        return Placement(group=group)
    is_first = not (row.parent and row.parent.role == "row") or row.parent.children[0] is row
    return Placement("row", is_title=is_first)


def _checked_options(dialog: UiElement) -> tuple[str, ...]:
    options = (each for each in dialog.descendants() if each.role in ("checkbox", "radio"))
    return tuple(option.name for option in options if option.has("checked"))


def _is_empty_cell(target: UiElement) -> bool:
    """Tells whether the target and all that is selected in its table are empty cells."""
    # The target may be the table itself, if that has the focus.
    table = next((each for each in (target, *target.ancestors()) if each.role == "table"), None)
    if not table:
        return False
    selected = [
        each
        for each in table.descendants()
        if each is target or each.has("selected") or each.has("focused")
    ]
    return bool(selected) and all(
        each.role == "cell" and not (each.name or each.node.value) for each in selected
    )


class TerminalAppTracker:
    """Reconstructs the shell command that is typed into a terminal app, over any number of steps.

    The shell's line cannot be read from outside, so it is followed from the keys alone.
    """

    def __init__(self, app: DesktopApp, is_launched: bool) -> None:
        self._app = app
        self.line = InputLine(doubt="" if is_launched else LINE_NOT_EMPTY)
        """The line so far. The caller sets it to a prediction's `line` once that input is sent."""

    def predict(self, action: ResolvedAction, snapshot: AppSnapshot) -> KeyResult:
        """Predicts the shell's line after the action, and the command that it would run."""
        intent, target, line = action.intent, action.target, self.line
        no_effect = KeyResult(line, "", "", submits=False, is_harmless=True)
        if intent.spec.only_looks or intent.action == "close":
            return no_effect
        if not self._is_terminal(target, snapshot):
            return no_effect
        if intent.action in TYPING_ACTIONS:
            # `fill` begins with ctrl+a, which in a shell goes to the start of the line.
            prefix = "\x01" if intent.action == "fill" else ""
            return line.type(prefix + (intent.text or ""))
        chord = intent.chord
        if chord and not _is_terminal_shortcut(chord):
            with suppress(BadInput):
                return line.type(key_sequence(chord))
        if chord and chord.key.casefold() == "c":
            return no_effect
        line = replace(line, doubt=LINE_SWITCHED)
        if intent.action not in NON_PASTING_ACTIONS or (target and PASTE_LABEL.search(target.name)):
            return KeyResult(line, "", MAY_PASTE, submits=False, is_harmless=False)
        return KeyResult(line, "", "", submits=False, is_harmless=True)

    def _is_terminal(self, target: UiElement | None, snapshot: AppSnapshot) -> bool:
        if target and target.has("terminal"):
            return True
        if snapshot.front and snapshot.front.is_dialog:
            return False
        if any(map(TERMINAL_NAME.search, self._app.names)):
            return True
        return bool(snapshot.treeless_roots) and _has_child_on_own_tty(self._app.pid)


def _is_terminal_shortcut(chord: Chord) -> bool:
    """Tells whether a terminal app handles the chord itself, and does not pass it to the shell."""
    if "Meta" in chord.modifiers:
        return True
    return "Shift" in chord.modifiers and ("Control" in chord.modifiers or chord.key == "Insert")


def _has_child_on_own_tty(pid: int) -> bool:
    with suppress(psutil.Error):
        ttys = {terminal_of(child.pid) for child in psutil.Process(pid).children()}
        return bool(ttys - {None, terminal_of(pid)})
    return False
