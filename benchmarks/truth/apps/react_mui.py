"""The tests' React app of stock MUI parts, which a clock renders anew four times a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.tour import App, At, Site, Task, click, fill, press, select, type_in
from tests.apps import react_mui


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    with react_mui.prepare(folder) as script, react_mui.serve(script) as site:
        yield Site(site.url.rstrip("/"), folder)


MENU, DIALOG, SIZE = "[role=menu]", "[role=dialog]", "[role=combobox]"
TOUR = [
    click("Sort", MENU),
    click("By date", MENU),
    press("Enter", MENU, "Sort"),
    press("Escape", MENU),
    click("Rename", DIALOG),
    fill("New title", "Harvest"),
    click("Apply", "h1"),
    press("Space", DIALOG, "Rename"),
    type_in("New title", " moon"),
    click(At("h1"), DIALOG, "press"),
    click("Alerts", "[type=checkbox]"),
    press("Space", "[type=checkbox]", "Alerts"),
    select("Size", "Large", SIZE, "press"),
    click("Size", SIZE, "press", role="combobox"),
    click("Medium", SIZE),
    click("Archive", ".MuiSnackbar-root"),
    fill("Search", "pap"),
    press("Backspace", "input", "Search"),
    type_in("Search", "x"),
]
APP = App(serve, [Task("board", "/", TOUR)])
