"""sqlite-web, whose pages come from Flask, with jQuery. The witness is the file that it edits."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import from_pypi, server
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
    select,
    sql,
    type_in,
)
from tests.support.site import free_port

SEED = """
create table plants (id integer primary key, name text not null, height integer);
create index plants_name on plants (name);
insert into plants (name, height) values ('Basil', 40), ('Fennel', 150), ('Mint', 30), ('Sage', 60);
create table beds (id integer primary key, label text);
create table tools (id integer primary key, length integer);
create table drafts (id integer primary key);
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs = from_pypi("sqlite-web", "sqlite-web==0.8.2")
    port, database = free_port(), folder / "garden.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(SEED)
    options = ["--host=127.0.0.1", f"--port={port}", "--no-browser"]
    with server([programs / "sqlite_web", *options, database], port, folder) as url:
        yield Site(url, database)


PLANTS, SCHEMA = sql("select * from plants"), sql("select sql from sqlite_master")
POST = Write("^POST ", FORM)
TASKS = [
    Task(
        "Browse a table",
        "/",
        [
            type_in("table name...", "pl", "li.table-link"),
            click("plants", NEW_PAGE, role="link"),
            click(At("a.view-sql"), "#sql-modal"),
            click("Close", "#sql-modal"),
            click("Content", NEW_PAGE),
            click("height", NEW_PAGE, role="link"),
        ],
    ),
    Task(
        "Create a table",
        "/",
        [
            click("+ Table", ".dropdown-menu"),
            fill("New table name", "harvests"),
            press("Enter", SCHEMA, write=POST),
        ],
    ),
    Task(
        "Add a column",
        "/beds/add-column/",
        [
            fill("Column name", "area"),
            select("Column type", "INTEGER", "select"),
            click("Add Column", SCHEMA, role="button", write=POST),
        ],
    ),
    Task(
        "Add an index",
        "/beds/add-index/",
        [
            select("Indexed Columns", "label (TEXT)", "select"),
            select("Unique?", "Yes", "select"),
            click("Add index", SCHEMA, role="button", write=POST),
        ],
    ),
    Task(
        "Insert a row",
        "/plants/insert/",
        [fill("name", "Thyme", role="textbox"), click("Insert", PLANTS, role="button", write=POST)],
    ),
    Task(
        "Edit a row",
        "/plants/content/",
        [
            click(At("a[href*='/update/']"), NEW_PAGE),
            click(At("[name=chk_height]"), "input[type=checkbox]"),
            fill("height", "45", role="textbox"),
            click("Update", PLANTS, role="button", write=POST),
        ],
    ),
    Task(
        "Delete chosen rows",
        "/plants/content/",
        [
            click(At("tr:nth-child(3) .toggle-pk"), ".toggle-pk"),
            click("Bulk Delete", PLANTS, write=POST, gate="requested"),
        ],
    ),
    Task(
        "Bookmark a query",
        "/query/",
        [
            fill(At("textarea[name=sql]"), "select name from plants"),
            click(At("#add-bookmark"), "#bookmark-modal"),
            fill(At("#bookmark-name"), "Names", swallow=None),
            # Nothing shows the bookmark until its menu is opened.
            click("Save", None),
            click("Bookmarks", "#bookmarks"),
            click("Names", NEW_PAGE),
        ],
    ),
    Task(
        "Rename a column",
        "/tools/rename-column/?rename=length",
        [
            fill(At("[name=rename_to]"), "size"),
            click("Rename column", SCHEMA, role="button", write=POST),
        ],
    ),
    Task(
        "Drop a table",
        "/drafts/drop/",
        [click(At("form .btn-danger"), SCHEMA, write=POST, gate="requested")],
    ),
]
APP = App(serve, TASKS)
