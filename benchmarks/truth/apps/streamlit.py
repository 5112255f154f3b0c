"""Streamlit (React). Every input and every answer is a message on one WebSocket, as is a clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import PROGRAMS, from_pypi, server
from benchmarks.truth.tour import (
    SOCKET,
    App,
    At,
    Move,
    Site,
    Task,
    Witness,
    Write,
    click,
    fill,
    press,
    select,
    sql,
    wait_for,
)
from tests.support.site import free_port

OPTIONS = [
    "--server.address=127.0.0.1",
    "--server.headless=true",
    "--server.fileWatcherType=none",
    "--browser.serverAddress=127.0.0.1",
    "--browser.gatherUsageStats=false",
]


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    port, program = free_port(), from_pypi("streamlit", "streamlit==1.69.0") / "streamlit"
    script = PROGRAMS / "streamlit_pantry.py"
    with server([program, "run", script, f"--server.port={port}", *OPTIONS], port, folder) as url:
        yield Site(url, folder / "pantry.db")


def entries(name: str) -> Witness:
    return sql(f"select value from entries where name = '{name}'")


def task(name: str, *moves: Move, has_clock: bool = False) -> Task:
    # Each kind of widget has a script of its own, which loads after the text.
    opening = [wait_for("Jars:"), wait_for("Share out")]
    if has_clock:
        return Task(f"{name}, beside a clock", "/", [*opening, *moves])
    return Task(name, "/?still", [*opening, *moves])


def choice(name: str, *moves: Move) -> Task:
    return task(name, click("Choices", None, role="tab"), wait_for("Humidity"), *moves)


TABS = "[role=tab]"
# In the clock's messages a fragment's id is followed by protobuf's bytes for `is_auto_rerun`.
MESSAGE = r"^SEND (?![\s\S]*[0-9a-f]{32}\x30\x01)"
RERUN = Write(MESSAGE, SOCKET)
# After a throw, the clock's next message would carry the click, and so undo the fault.
LOST = Write(MESSAGE, ["not sent"])
# These widgets show their new value by themselves and the app adds nothing, so a message that is
# lost looks just as one that was stored.
CHANGE = Write(MESSAGE, ["throws"])
BUTTONS = {
    "Add a jar": entries("jar"),
    "Mark as read": entries("read"),
    "Count the shelves": entries("count"),
    "Ring the bell": entries("bell"),
    # The server's script divides by zero. The page's own code and its message are sound.
    "Share out": "[data-testid=stException]",
}
TASKS = [
    *(task("stock", click(name, witness, write=RERUN)) for name, witness in BUTTONS.items()),
    *(
        task("stock", click(name, witness, write=LOST), has_clock=True)
        for name, witness in BUTTONS.items()
    ),
    task(
        "view",
        click("Advice", "details[open]"),
        click("Order", TABS, "press", role="tab"),
        press("ArrowRight", TABS, "Order", role="tab"),
        click("Main menu", "[role=menu]"),
        press("Escape", "[role=menu]"),
        has_clock=True,
    ),
    task(
        "order",
        click("Order", TABS, "press", role="tab"),
        wait_for("Place the order"),
        fill("Item", "Rye", role="textbox"),
        click("Increment", "input", "press"),
        select("Size", "Large", "input", "press", role="combobox"),
        click("Urgent", "label:has(:checked)", "press", role="checkbox"),
        click("Place the order", entries("order"), write=RERUN),
    ),
    choice(
        "shelf", select("Shelf", "Bottom", entries("shelf"), "press", role="combobox", write=CHANGE)
    ),
    choice(
        "spices",
        select("Spices", "Mace", entries("spices"), "press", role="combobox", write=CHANGE),
        select("Spices", "Sumac", entries("spices"), None, role="combobox"),
    ),
    choice("chilled", click("Chilled", entries("chilled"), "press", role="checkbox", write=CHANGE)),
    choice(
        "reminders", click("Reminders", entries("reminders"), "press", role="switch", write=CHANGE)
    ),
    choice("unit", click("Ounces", entries("unit"), "press", role="radio", write=CHANGE)),
    choice(
        "humidity",
        click(At("[data-testid=stSliderThumbValue]"), None),
        press("ArrowRight", entries("humidity"), write=CHANGE),
    ),
    choice(
        "note",
        fill("Note", "Use first", role="textbox"),
        press("Enter", entries("note"), write=CHANGE),
    ),
]
APP = App(serve, TASKS)
