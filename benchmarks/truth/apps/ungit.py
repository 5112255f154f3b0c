"""Ungit, in Knockout, which hears of changes over a socket. The witness is git itself."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from benchmarks.truth.apps.serving import from_npm, server
from benchmarks.truth.tour import App, At, Site, Task, Write, click, fill, press, type_in, wait_for
from tests.support.site import free_port

SETTINGS = {"launchBrowser": False, "bugtracking": False, "autoFetch": False}
# Its update check has no switch. With a registry of a scheme that Node does not know, the check
# fails before any connection is made.
NO_REGISTRY = {"npm_config_registry": "none://127.0.0.1/"}


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_npm("ungit", "ungit@1.5.30"), free_port()
    (folder / ".ungitrc").write_text(json.dumps(SETTINGS | {"port": port}))
    (folder / ".gitconfig").write_text("[user]\nname = Robin\nemail = robin@example.test\n")
    with server([programs / "ungit"], port, folder, NO_REGISTRY) as url:
        site = Site(url, folder / "garden")
        site.data.mkdir()
        git(site, "init", "--initial-branch=main")
        for name in ("beans", "kale"):
            (site.data / f"{name}.txt").write_text(f"Sow {name}\n")
            git(site, "add", ".")
            git(site, "commit", "-m", f"Plan the {name}")
        git(site, "branch", "winter")
        yield site


def git(site: Site, *arguments: str) -> str:
    env = {"HOME": str(site.data.parent), "PATH": os.environ["PATH"]}
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.check_output(command, cwd=site.data, env=env, text=True)


def reading(*arguments: str) -> Callable[[Site], str]:
    return lambda site: git(site, *arguments)


def edited(site: Site) -> str:
    """Leave a change in the work tree, and return the repository's page."""
    with (site.data / "beans.txt").open("a") as file:
        file.write("Water them\n")
    return f"/#/repository?path={quote(str(site.data))}"


def post(path: str) -> Write:
    return Write(rf"^POST \S*/api/{path}")


LOADED = [wait_for("Plan the kale"), wait_for("Stash all")]
MENU, DIALOG, REFS = ".open > .dropdown-menu", ".modal-title", reading("for-each-ref")
TASKS = [
    Task(
        "Commit a change",
        edited,
        [
            *LOADED,
            type_in("Commit message title", "Water the beans"),
            click("Commit", REFS, role="button", write=post("commit"), gate="requested"),
        ],
    ),
    Task(
        "Tag a commit",
        edited,
        [
            *LOADED,
            click(At(".showBranchingForm"), ".new-ref form"),
            type_in("New branch name", "spring"),
            click("Tag", REFS, role="button", write=post("tags")),
        ],
    ),
    Task(
        "Stash a change",
        edited,
        [*LOADED, click(At(".stash-all"), REFS, write=post("stashes"))],
    ),
    Task(
        "Discard a change",
        edited,
        [
            *LOADED,
            click(At(".file .discard"), DIALOG, gate="requested"),
            click(
                "Yes",
                reading("status", "--short"),
                role="button",
                write=post("discardchanges"),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Add a remote",
        edited,
        [
            *LOADED,
            click("Toggle Remote List", MENU),
            click("Add a new remote", DIALOG),
            fill("Name", "shed", role="textbox"),
            fill("Url", "../shed"),
            press("Enter", reading("remote"), write=post("remotes/")),
        ],
    ),
    Task(
        "Switch to a branch",
        edited,
        [
            *LOADED,
            click("Toggle Branch List", MENU),
            click(
                At("[data-ta-clickable='checkoutrefs/heads/winter']"),
                reading("branch", "--show-current"),
                write=post("checkout"),
            ),
        ],
    ),
    Task(
        "Read a change",
        edited,
        [
            *LOADED,
            click(At(".file .name"), ".diffContainer"),
            click(At(".staging [data-bind*='textDiffType.toggle']"), ".staging .btn-toolbar"),
            click(At(".file .checkmark"), ".file .checkmark.checked"),
            click("Toggle all", ".file .checkmark.checked"),
            click("Amend last commit", ".amend-button .checked"),
            click(At(".stash-toggle"), ".stash"),
        ],
    ),
    Task(
        "Look at the history",
        edited,
        [
            *LOADED,
            click(At(".ref.branch:not(.current)"), ".ref.focused"),
            click(".gitignore", DIALOG, role="button"),
            click("Cancel", DIALOG, role="button"),
        ],
    ),
]
APP = App(serve, TASKS)
