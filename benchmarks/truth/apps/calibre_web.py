"""Calibre-Web: Flask's forms, with jQuery and Bootstrap Table. The witness is its SQLite files."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.truth.apps.serving import PROGRAMS, from_pypi, server
from benchmarks.truth.tour import (
    FORM,
    NEW_PAGE,
    App,
    At,
    Site,
    Task,
    Write,
    click,
    fill,
    press,
    sql,
    wait_for,
)
from tests.support.site import free_port

USERNAME, PASSWORD = "admin", "admin123"


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_pypi("calibre_web", "calibreweb==0.6.27"), free_port()
    env = {"CALIBRE_DBPATH": str(folder), "CACHE_DIRECTORY": str(folder / "cache")}
    prepare = [str(programs / "python"), str(PROGRAMS / "calibre_library.py"), str(port)]
    subprocess.run(prepare, cwd=folder, env={"HOME": str(folder), **env}, check=True)
    with server([programs / "cps", "-i", "127.0.0.1"], port, folder, env) as url:
        yield Site(url, folder / "app.db", USERNAME, PASSWORD)


def library(query: str) -> Callable[[Site], object]:
    return lambda site: sql(query)(replace(site, data=site.data.with_name("metadata.db")))


MENU, DIALOG = ".open > .dropdown-menu", ".modal.in"
SHELVES, TITLES = sql("select name from shelf"), library("select title from books")
SIGN_IN = Task(
    "Sign in",
    "/login",
    [
        fill("Username", USERNAME),
        fill("Password", PASSWORD, None),
        click("Login", NEW_PAGE, role="button"),
    ],
)
TASKS = [
    Task(
        "Mark a book as read",
        "/book/1",
        [
            click(
                At("#have_read_cb"),
                sql("select read_status from book_read_link"),
                # Left out: "not sent". The tick is shown and stays, with no sign of waiting.
                write=Write(r"^POST \S*/toggleread/", (*FORM, "throws")),
            )
        ],
    ),
    Task(
        "Shelve a book",
        "/book/2",
        [
            click("Add to shelf", MENU, role="button"),
            click(
                At("#add-to-shelves a"),
                sql("select * from book_shelf_link"),
                write=Write(r"^POST \S*/shelf/add/"),
            ),
        ],
    ),
    Task(
        "Create a shelf",
        "/",
        [
            click("Create a Shelf", NEW_PAGE),
            fill("Title", "Autumn", role="textbox"),
            click("Share with Everyone", "[type=checkbox]", role="checkbox"),
            click("Save", SHELVES, write=Write(r"^POST \S*/shelf/create", FORM)),
        ],
    ),
    Task(
        "Delete a shelf",
        "/shelf/2",
        [
            click(At("#delete_shelf"), DIALOG, gate="requested"),
            click(
                At("#btnConfirmYes-GeneralDeleteModal"),
                SHELVES,
                write=Write(r"^POST \S*/shelf/delete/", FORM),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Retitle a book",
        "/book/3",
        [
            click("Edit Metadata", NEW_PAGE),
            fill(At("#title"), "Curly kale", "#title"),
            click(
                At("#submit"),
                TITLES,
                write=Write(r"^POST \S*/admin/book/3", FORM),
            ),
        ],
    ),
    Task(
        "Retitle a book in the table",
        "/table",
        [
            wait_for("Leeks"),
            click(At("a[data-name=title]"), ".editable-input"),
            fill(At(".editable-input input"), "Winter leeks"),
            press(
                "Enter",
                TITLES,
                write=Write(r"^POST \S*/editbooks/title"),
            ),
        ],
    ),
    Task(
        "Change the profile",
        "/me",
        [
            fill(At("#email"), "robin@example.test"),
            click("Show Hot Books", "[type=checkbox]", role="checkbox"),
            click(
                At("#user_submit"),
                sql("select email from user"),
                write=Write(r"^POST \S*/me", FORM),
            ),
        ],
    ),
    Task(
        "Find a book",
        "/",
        [
            fill(At("#query"), "Kale"),
            press("Enter", NEW_PAGE),
            click(At(".book .title"), DIALOG),
            click(At("#details_close"), DIALOG),
            click("Authors", NEW_PAGE, role="link"),
            click("Ada Moss", NEW_PAGE),
        ],
    ),
]
APP = App(serve, TASKS, SIGN_IN)
