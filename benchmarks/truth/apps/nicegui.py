"""A program in NiceGUI (Vue, Quasar). Its server hears each event over a socket, and answers there.

The witness is its SQLite file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import program
from benchmarks.truth.tour import (
    SOCKET,
    App,
    At,
    Site,
    Task,
    Write,
    click,
    fill,
    press,
    select,
    sql,
)


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    with program("nicegui_tools.py", "nicegui==4.2.0", folder) as site:
        yield Site(site.url, folder / "tools.db")


TOOLS, SETTINGS = sql("select * from tools"), sql("select * from settings")
EVENT = Write('^SEND .*"event"', SOCKET)
DIALOG, MENU, PANEL = ".q-dialog .q-card", ".q-menu", ".q-tab-panel"
TASKS = [
    Task(
        "Add a tool",
        "/",
        [
            click("New tool", DIALOG, write=EVENT),
            fill("Name of the tool", "Spade"),
            click("Save", TOOLS, write=EVENT),
        ],
    ),
    Task(
        "Think better of a tool",
        "/",
        [click("New tool", None), click("Cancel", DIALOG, write=EVENT)],
    ),
    Task("Lend a tool", "/", [click("Drill is lent", TOOLS, write=EVENT)]),
    Task(
        "Move a tool",
        "/",
        [
            click("Place of Ladder", MENU, role="combobox"),
            click("Garage", TOOLS, role="option", write=EVENT),
        ],
    ),
    Task("Move another", "/", [select("Place of Drill", "Cellar", TOOLS, "click", write=EVENT)]),
    Task(
        "Duplicate a tool",
        "/",
        [click("More on Rake", MENU), click("Duplicate", TOOLS, write=EVENT)],
    ),
    Task("Leave a menu", "/", [click("More on Drill", MENU), press("Escape", MENU)]),
    Task(
        "Remove a tool",
        "/",
        [
            click("More on Saw", MENU),
            click("Remove", DIALOG, write=EVENT, gate="requested"),
            click("Yes", TOOLS, write=EVENT, gate="requested"),
        ],
    ),
    Task(
        "Take stock",
        "/",
        [
            fill("Search", "Lad", ".q-card"),
            click("Inventory", PANEL, role="tab", write=EVENT),
            click(At("th.sortable"), "tbody"),
            click("Next page", "tbody"),
            click(At(".q-table__select"), MENU),
            click("All", "tbody", role="option"),
        ],
    ),
    Task(
        "Turn on reminders",
        "/",
        [click("Settings", PANEL, role="tab"), click("Send reminders", SETTINGS, write=EVENT)],
    ),
    Task(
        "Lengthen the loans",
        "/",
        [click("Settings", None, role="tab"), click("Month", SETTINGS, write=EVENT)],
    ),
    Task(
        "Close for a day",
        "/",
        [
            click("Settings", None, role="tab"),
            click("Closed on", ".q-date"),
            click("Next month", ".q-date"),
            click("18", SETTINGS, role="button", write=EVENT),
        ],
    ),
]
APP = App(serve, TASKS)
