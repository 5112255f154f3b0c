"""Real apps from Debian, and the moves that are tried in them.

The witness is a saved file, a settings file or a folder. For a move that only opens a window or
goes somewhere, it is the window manager's list of titles.

These faults are left out, because nobody watching the app could tell them from success:

- A dropped Copy, which shows nothing either way.
- A dropped handler of a check box in a dialog of settings, which keeps its own tick.
"""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks.desktop_truth.moves import (
    DROPPED,
    READ_ONLY,
    App,
    Move,
    Witness,
    content,
    exists,
    item,
    window,
    window_count,
)
from benchmarks.truth.libraries.moves import Input, click, fill, press

WRITE_FAULTS = (DROPPED, READ_ONLY)
# A short timeout, because there is often nothing to save, and then nothing to wait for.
SAVE = (press(None, "ctrl+s", timeout=1),)
TEXT = {"documents/notes.py": "".join(f"\titem_{n} = 'milk'    # {n}  \n" for n in range(20))}
NOTES = content("documents/notes.py")
SELECT_ALL = press(None, "ctrl+a", timeout=1)


def typing(text: str) -> Input:
    return Input("type", None, {"text": text})


def button(name: str) -> Input:
    return click(name, role="button")


def menu(name: str, parent: str) -> Input:
    return click(name, row=parent)


def edits(*paths: str) -> Iterable[Move]:
    return (move for path in paths for move in item(path, NOTES, save=SAVE))


def openers(*paths: str) -> Iterable[Move]:
    return (move for path in paths for move in item(path, window_count))


def setting(path: str, key: str) -> Witness:
    return content(path, lambda file: re.findall(rf"^{key}=.*", file.read_text(), re.MULTILINE))


GEANY_SETTINGS = ".config/geany/geany.conf"
NEW_PROJECT = (menu("New...", "Project"), fill("Name:", "shop"), button("Create"))
GEANY = App(
    "geany --new-instance --no-terminal documents/notes.py",
    files=TEXT | {GEANY_SETTINGS: "[geany]\nallow_always_save=true\n", "projects/shop/list": ""},
    moves=(
        *edits(
            "Document > Strip Trailing Spaces",
            "Document > Replace Tabs with Spaces",
            "Edit > Commands > Duplicate Line or Selection",
            "Edit > Commands > Delete Current Line(s)",
            "Edit > Commands > Cut Current Line(s)",
            "Edit > Commands > Move Line(s) Down",
            "Edit > Format > Comment Line(s)",
            "Edit > Format > Toggle Line Commentation",
            "Edit > Format > Increase Indent",
            "Edit > Format > Decrease Indent",
        ),
        *item("File > Save", NOTES, typing("a"), faults=WRITE_FAULTS),
        *item("File > Save All", NOTES, typing("b"), faults=WRITE_FAULTS),
        Move("toolbar Save", (typing("c"), button("Save")), NOTES, WRITE_FAULTS),
        Move("typing", (typing("tea"),), NOTES, (), save=SAVE),
        *item("File > New", window("untitled"), undo=(menu("Close", "File"),)),
        Move("toolbar New", (button("New"),), window("untitled"), undo=(menu("Close", "File"),)),
        Move("toolbar Open", (button("Open"),), window_count),
        *openers(
            "File > Save As...",
            "File > Properties",
            "Search > Find...",
            "Search > Find in Files...",
            "Search > Go to Line...",
            "Project > New...",
            "Tools > Word Count",
            "Tools > Color Chooser",
        ),
        *item("View > Show Sidebar", setting(GEANY_SETTINGS, "sidebar_visible"), save=SAVE),
        *item(
            "View > Show Message Window", setting(GEANY_SETTINGS, "msgwindow_visible"), save=SAVE
        ),
        *item(
            "View > Show Line Numbers", setting(GEANY_SETTINGS, "show_linenumber_margin"), save=SAVE
        ),
        Move(
            "Word Count, Close",
            (menu("Word Count", "Tools"), click("Close", role="button", nth=1)),
            window_count,
        ),
        # Once the question is open, tidying up would make the project, so no trial ends there.
        Move("New Project, Create", NEW_PROJECT, window("Question"), handlers=()),
        Move("New Project, No", (*NEW_PROJECT, button("No")), content("projects/shop.geany"), ()),
    ),
)

FILES = {f"documents/{name}": "Milk\n" for name in ("a.txt", "b.txt", "c.txt", "inner/d.txt")}
GO_BACK = (press(None, "alt+ArrowLeft"),)
OK = button("OK")


PCMANFM_QT = App(
    "pcmanfm-qt documents",
    files=FILES,
    moves=(
        *openers(
            "File > New Window",
            "File > Folder Properties",
            "File > Create New > Folder",
            "File > Create New > Blank File",
            "Edit > Preferences",
            "Bookmarks > Edit Bookmarks",
            "Go > Connect to Server",
            "Tools > Find Files",
            "Help > About",
        ),
        *item("Go > Go Up", window("home"), undo=GO_BACK),
        *item("Go > Home", window("home"), undo=GO_BACK),
        *item("Go > Go Back", window("inner"), Input("double_click", "inner")),
        Move("toolbar Go Up", (button("Go Up"),), window("home"), undo=GO_BACK),
        Move("shortcut Go Up", (press(None, "alt+ArrowUp"),), window("home"), undo=GO_BACK),
        *item("Bookmarks > Add to Bookmarks", content(".gtk-bookmarks")),
        Move(
            "new folder, OK",
            (menu("Folder", "Create New"), typing("plans"), OK),
            exists("plans"),
            WRITE_FAULTS,
        ),
        Move(
            "new file, OK",
            (menu("Blank File", "Create New"), typing("list.txt"), OK),
            exists("list.txt"),
            WRITE_FAULTS,
        ),
        Move(
            "new folder, Enter",
            (menu("Folder", "Create New"), typing("taxes"), press(None, "Enter")),
            exists("taxes"),
            WRITE_FAULTS,
        ),
        *item("Edit > Delete", window_count, click("a.txt")),
        Move(
            "delete, Yes",
            (click("b.txt"), menu("Delete", "Edit"), button("Yes")),
            exists("b.txt"),
        ),
    ),
)

MOUSEPAD = App(
    "mousepad documents/notes.py",
    files=TEXT,
    moves=(
        *edits("Edit > Duplicate Line / Selection", "Edit > Increase Indent"),
        *item("File > Save", NOTES, typing("a"), faults=WRITE_FAULTS),
        *openers("Search > Go to..."),
    ),
)

FEATHERPAD = App(
    "featherpad --standalone documents/notes.py",
    files=TEXT,
    moves=(
        *edits("Edit > Paste Date and Time"),
        *item("File > Save", NOTES, typing("a"), faults=WRITE_FAULTS),
        Move("shortcut Save", (typing("b"), press(None, "ctrl+s")), NOTES, WRITE_FAULTS),
        *openers("Help > About"),
    ),
)

THUNAR = App(
    "thunar documents",
    files=FILES,
    moves=(
        Move("menu Create Folder", (click("File"), click("Create Folder...")), window_count),
        Move(
            "new folder, Create",
            (click("File"), click("Create Folder..."), typing("plans"), button("Create")),
            exists("plans"),
        ),
        Move("toolbar Open Parent", (button("Open Parent"),), window("home"), undo=GO_BACK),
    ),
)

WORKBOOK = """<?xml version="1.0" encoding="UTF-8"?>
<gnm:Workbook xmlns:gnm="http://www.gnumeric.org/v10.dtd">
<gnm:SheetNameIndex><gnm:SheetName>Costs</gnm:SheetName></gnm:SheetNameIndex>
<gnm:Sheets><gnm:Sheet><gnm:Name>Costs</gnm:Name><gnm:Cells>
<gnm:Cell Row="0" Col="0" ValueType="60">Milk</gnm:Cell>
<gnm:Cell Row="1" Col="1" ValueType="40">12</gnm:Cell>
</gnm:Cells></gnm:Sheet></gnm:Sheets></gnm:Workbook>
"""


def _read_cells(path: Path) -> list[bytes]:
    data = path.read_bytes()
    return re.findall(rb"<gnm:Cell .*", data if data.startswith(b"<") else gzip.decompress(data))


CELLS = content("documents/costs.gnumeric", _read_cells)
# Gnumeric enables these items only once the selection has moved.
TO_FIRST_CELL = (press(None, "ArrowDown"), press(None, "ctrl+Home"))
GNUMERIC = App(
    "gnumeric --no-splash documents/costs.gnumeric",
    files={"documents/costs.gnumeric": WORKBOOK},
    moves=(
        *item("Insert > Rows", CELLS, *TO_FIRST_CELL, save=SAVE),
        *item("Insert > Columns", CELLS, *TO_FIRST_CELL, save=SAVE),
        Move("cell entry", (typing("7"), press(None, "Enter")), CELLS, (), save=SAVE),
        *item("File > Save", CELLS, typing("8\n"), faults=WRITE_FAULTS),
    ),
)

FIRST_SIGHT = {"geany": GEANY, "pcmanfm-qt": PCMANFM_QT}
FITTED = {"mousepad": MOUSEPAD, "gnumeric": GNUMERIC, "thunar": THUNAR, "featherpad": FEATHERPAD}
