"""TensorBoard (Angular Material). Its runs keep growing, and it reloads them every 30 s."""

from functools import partial

from benchmarks.truth.apps.serving import program
from benchmarks.truth.tour import (
    App,
    At,
    Task,
    click,
    fill,
    press,
    scroll,
    select,
    type_in,
    wait_for,
)

BOXES, MENU, CARDS = "[type=checkbox]", "[role=menu]", "card-view .tag"
DIALOG, PANE, CHOICES = "mat-dialog-container h3", "metrics-dashboard-right-pane h3", "mat-select"
RUNS = "runs-data-table [type=checkbox]"
TOUR = [
    wait_for("Smoothed"),
    click(At("runs-data-table tb-data-table-content-row input"), RUNS),
    click(At("runs-data-table tb-data-table-header-cell input"), RUNS),
    fill("Filter runs (regex)", "r$"),
    click("Color runs by...", MENU),
    press("Escape", MENU),
    click("Enable Range Selection", BOXES),
    click("Enable step selection and data table", BOXES),
    press("Space", BOXES, "Ignore outliers in chart scaling"),
    click("Limit tooltip rows to", BOXES),
    fill("Tooltip rows limit", "3"),
    fill("Smoothing", "0.2", role="spinbutton"),
    select("Nearest Pixel", "Descending", CHOICES, "click"),
    click(At("mat-select:has(.mat-mdc-select-min-line):is(.sidebar *)"), "[role=listbox]"),
    click("Wall", "[role=listbox]", role="option"),
    press("ArrowRight", "[type=range]", At("[type=range]")),
    click("Reset card width", "[type=range]"),
    scroll("Horizontal Axis", 200, ".sidebar"),
    click("Close side pane", PANE),
    click("Toggle settings side pane", PANE),
    click(
        At("[aria-label='Toggle full size mode']"), "card-view.full-width,.full-width,.full-height"
    ),
    click(At("[aria-label='More line chart options']"), MENU),
    click("Toggle Y-axis log scale", MENU),
    click(At("[aria-label='Pin card']"), CARDS),
    click("Clear all pinned cards", CARDS),
    click(At("[aria-label='Expand group']"), CARDS),
    click("Image", ".filter-view button,[role=checkbox]", role="checkbox"),
    click("All", ".filter-view button,[role=checkbox]", role="checkbox"),
    click("Menu for changing light or dark theme", MENU),
    click("Dark", "body.dark-mode nav"),
    click(At("settings-button button"), DIALOG),
    click("Reload data", BOXES),
    fill("Pagination Limit", "8"),
    press("Escape", DIALOG, "Pagination Limit"),
    # Its suggestions open on the focus, which a broken field still takes.
    click("Filter tags (regex)", None),
    type_in("Filter tags (regex)", "loss"),
    click("scalars", "[role=tab]", role="tab"),
]
APP = App(partial(program, "training.py", "tensorboard==2.22.0"), [Task("runs", "/", TOUR)])
