"""JupyterLab (Lumino, React and CodeMirror), which polls its server and talks to a kernel."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.truth.tour import (
    SOCKET,
    App,
    At,
    Move,
    Site,
    Task,
    Write,
    click,
    fill,
    press,
    select,
    type_in,
    wait_for,
)
from tests.apps.jupyter_lab import prepare


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    with prepare(folder) as lab:
        (lab.notebooks / "drafts").mkdir()
        (lab.notebooks / "notes.txt").write_text("Sow in March\n")
        yield Site(lab.url.rstrip("/"), lab.notebooks, password=lab.token)


MENU, TABS, CELLS, DIALOG = ".lm-Menu", ".lm-DockPanel .lm-TabBar-tab", ".jp-Cell", ".jp-Dialog"
SIDEBAR, FILES = ".jp-SideBar .lm-TabBar-tab", ".jp-DirListing-itemText"
PALETTE, SEARCH = ".jp-ModalCommandPalette", ".jp-DocumentSearch-overlay"
FILE = At(".jp-DirListing-item[data-isdir=false]")


def tool(command: str) -> At:
    return At(f"jp-button[data-command='{command}']")


TOUR = [
    wait_for("Python 3"),
    wait_for("notes.txt"),
    click("View", MENU, "press", role="menuitem"),
    Move("hover", "Appearance", MENU, "hover"),
    press("ArrowDown", ".lm-Menu .lm-mod-active"),
    click("Launcher", None, role="tab"),
    click(At("[data-id=jp-running-sessions]"), SIDEBAR, "press"),
    click(At("[data-id=filebrowser]"), SIDEBAR, "press"),
    click(FILE, ".jp-DirListing .jp-mod-selected", "press"),
    Move("right_click", "notes.txt", MENU),
    press("Escape", MENU),
    Move("double_click", "drafts", FILES, "press"),
    click(At(".jp-BreadCrumbs-home"), FILES),
    click(tool("filebrowser:toggle-file-filter"), ".jp-FileBrowser-filterBox", "press"),
    # Else the first press would select the row, broken or not.
    click(FILE, None),
    Move("double_click", FILE, TABS),
    wait_for("Sow in March"),
    click(At(".lm-DockPanel .lm-mod-current .lm-TabBar-tabCloseIcon"), TABS, "press"),
    click(At(".jp-LauncherCard[data-category=Notebook]"), TABS),
    wait_for("| Idle"),
    type_in(None, "12345*6789", ".cm-content"),
    press("shift+Enter", ".jp-OutputArea-output"),
    click(tool("notebook:insert-cell-below"), CELLS, "press"),
    select("Cell type", "Markdown", ".jp-MarkdownCell"),
    # JupyterLab follows the focus, which a broken control still takes.
    click(At(".jp-Cell .cm-content"), None),
    click(tool("notebook:duplicate-below"), CELLS, "press"),
    click(tool("notebook:move-cell-down"), CELLS, "press"),
    click(tool("notebook:run-cell-and-select-next"), ".jp-InputPrompt", "press"),
    click(tool("notebook:cut-cell"), CELLS, "press"),
    click(tool("notebook:paste-cell-below"), CELLS, "press"),
    press("mod+s", ".lm-TabBar-tab.jp-mod-dirty"),
    press("mod+f", SEARCH),
    fill("Find", "6789", "textarea"),
    click("Match Case", ".jp-DocumentSearch-input-button-on"),
    click("Close Search Box", SEARCH),
    click(tool("notebook:restart-run-all"), DIALOG, "press"),
    click("Cancel", DIALOG),
    press("mod+shift+c", PALETTE),
    type_in(None, "line numbers", ".lm-CommandPalette-input"),
    click("Show Line Numbers", ".cm-lineNumbers"),
    click("Kernel", MENU, "press", role="menuitem"),
    click("Shut Down Kernel", MENU, "press", gate="requested"),
]
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    "cells": [
        {
            "cell_type": "code",
            "source": "import pathlib; pathlib.Path('harvest.txt').write_text('Leeks')",
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
    ],
}
_workspaces = count()


def opened(file: str = "") -> Callable[[Site], str]:
    """Starts in a folder that is filled anew, with no layout left from an earlier load."""

    def start(site: Site) -> str:
        folder = site.data / "beds"
        folder.mkdir(exist_ok=True)
        # The folder itself stays, as a kernel may be working in it.
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        (folder / "plan.txt").write_text("Sow in March\n")
        (folder / "pick.ipynb").write_text(json.dumps(NOTEBOOK))
        return f"/lab/workspaces/{next(_workspaces)}/tree/beds/{file}?token={site.password}"

    return start


def files(site: Site) -> object:
    return sorted(path.name for path in site.data.glob("beds/[!.]*"))


def plan(site: Site) -> object:
    return (site.data / "beds" / "plan.txt").read_text()


def contents(method: str) -> Write:
    # Opening a file makes a checkpoint, which is no move's write.
    return Write(rf"^{method} (?!\S*checkpoints)\S*/api/contents/beds")


IN_MENU = [wait_for("plan.txt"), Move("right_click", "plan.txt", MENU, None)]
TASKS = [
    Task("lab", lambda site: f"/lab?reset&token={site.password}", TOUR),
    Task(
        "save",
        opened("plan.txt"),
        [
            wait_for("Sow in March"),
            click(At(".cm-content"), None),
            type_in(None, "Thin", ".cm-content"),
            press("mod+s", plan, write=contents("PUT")),
        ],
    ),
    Task(
        "new folder",
        opened(),
        [
            wait_for("plan.txt"),
            click(tool("filebrowser:create-new-directory"), files, "press", write=contents("POST")),
        ],
    ),
    Task(
        "duplicate",
        opened(),
        [*IN_MENU, click("Duplicate", files, "press", write=contents("POST"))],
    ),
    Task(
        "delete",
        opened(),
        [
            *IN_MENU,
            click(At("[data-command='filebrowser:delete']"), DIALOG, "press", gate="created"),
            click(At(".jp-Dialog .jp-mod-accept"), files, write=contents("DELETE"), gate="created"),
        ],
    ),
    Task(
        "run a cell",
        opened("pick.ipynb"),
        [
            wait_for("| Idle"),
            click(At(".jp-InputPrompt"), None),
            press("mod+Enter", files, write=Write("execute_request", SOCKET)),
        ],
    ),
]
APP = App(serve, TASKS)
