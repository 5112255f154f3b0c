"""The moves of the four galleries, which share the app in `programs/gallery.py`.

These faults are left out, because nobody watching the app could tell them from success:

- A missing handler behind a widget that shows and keeps its own value: the toggle button, check
  box, switch, radio button, entry, spin button, slider, combo box, list, tree selection and tabs.
  A handler that throws there is tried, because its traceback is in the app's output.
- Any fault of Cancel, whose whole result is that its dialog closes.
"""

import json
import shlex
from dataclasses import replace
from pathlib import Path

from benchmarks.desktop_truth.desktop import Desktop
from benchmarks.desktop_truth.moves import App, Move
from benchmarks.truth.libraries.moves import EMAIL, Input, click, fill, press, select

TOOLKITS = ("gtk3", "gtk4", "qt5", "qt6")
PROGRAM = Path(__file__).with_name("programs") / "gallery.py"
COMMAND_FAULTS = ("missing", "throws", "rolled back", "missing", "rolled back later")
VALUE_FAULTS = ("throws", "rolled back", "rolled back later")
OPEN_DIALOG = click("Change folder")


def _move(name: str, control: str, value: object, faults: tuple[str, ...], *inputs: Input) -> Move:
    def has_value(desktop: Desktop) -> bool:
        return bool(json.loads((desktop.home / "state.json").read_text())[control] == value)

    return Move(name, inputs, has_value, faults, control=control)


def _command(name: str, control: str, value: object, *inputs: Input) -> Move:
    return _move(name, control, value, COMMAND_FAULTS, *inputs)


def _value(name: str, control: str, value: object, *inputs: Input) -> Move:
    return _move(name, control, value, VALUE_FAULTS, *inputs)


def _moves(toolkit: str) -> list[Move]:
    switch = click("Alerts", role="button" if toolkit == "gtk3" else "checkbox")
    size = {"target": "Size", "role": "combobox"}
    quantity = {"target": "Quantity", "role": "spinbutton"}
    email = fill("Email", EMAIL, role="textbox")
    half_email = fill("Email", "team", role="textbox")
    return [
        _command("button", "copies", 1, click("Add copy")),
        _command("button after an edit", "copies", 1, half_email, click("Add copy")),
        _command("busy button", "sync", "just now", click("Sync now")),
        _command("menu item", "position", "pinned", click("Project"), click("Pin to top")),
        _command("menu tick", "ruler", True, click("Project"), click("Show ruler")),
        _command("menu button", "access", "private", click("Actions"), click("Make private")),
        _value("toggle button", "bold", True, click("Bold")),
        _value("check box", "digest", True, click("Weekly digest")),
        _value("check box after an edit", "digest", True, half_email, click("Weekly digest")),
        _value("switch", "alerts", True, switch),
        _value("radio button", "plan", True, click("Yearly")),
        _value("entry", "email", EMAIL, email),
        _command("form", "contact", EMAIL, email, click("Save contact")),
        _command(
            "Enter in an entry",
            "query",
            "milk",
            fill("Search", "milk", role="textbox"),
            press(None, "Enter"),
        ),
        _value("spin button", "quantity", 2, press(key="ArrowUp", **quantity)),
        _command("spin button, Apply", "order", 4, fill(text="4", **quantity), click("Apply")),
        _value("slider", "volume", 40, press("Volume", "ArrowRight", role="slider")),
        _value("combo box", "size", 2, select(text="Large", **size)),
        _value("combo box option", "size", 2, click(**size), click("Large")),
        _value("list row", "city", 2, click("Oslo")),
        _value("list row below the fold", "city", 23, click("Zurich")),
        _value("tree row", "node", "Letters", click("Letters")),
        _command(
            "tree row, opened",
            "opened",
            "Reports",
            click("Reports"),
            Input("double_click", "Reports"),
        ),
        _value("tab", "tab", 1, click("History")),
        _move("dialog open", "dialog", True, ("missing", "throws"), OPEN_DIALOG),
        _move("dialog cancel", "dialog", False, (), OPEN_DIALOG, click("Cancel")),
        _command("dialog confirm", "folder", "Projects", OPEN_DIALOG, click("Use it")),
        _command(
            "dialog default",
            "folder",
            "Taxes",
            OPEN_DIALOG,
            fill("Destination", "Taxes", role="textbox"),
            press(None, "Enter"),
        ),
    ]


def _deal(move: Move, turn: int) -> Move:
    """Give a move one or two of its faults, so that the galleries together try all of them."""
    is_command = move.faults == COMMAND_FAULTS
    turns = (turn, turn + 1) if is_command else (turn,)
    faults = tuple(move.faults[each % len(move.faults)] for each in turns if move.faults)
    return replace(move, faults=faults, handlers=("delayed" if is_command and turn % 2 else "",))


def gallery(toolkit: str) -> App:
    moves = enumerate(_moves(toolkit), TOOLKITS.index(toolkit))
    return App(
        shlex.join(["/usr/bin/python3", str(PROGRAM), toolkit]),
        tuple(_deal(move, turn) for turn, move in moves),
        reset=click("Next page"),
    )
