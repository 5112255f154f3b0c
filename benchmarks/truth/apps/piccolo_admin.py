"""Piccolo Admin on its own example tables, in Vue with axios. The witness is its SQLite file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import PROGRAMS, from_pypi, server
from benchmarks.truth.tour import (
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
    sql,
    wait_for,
)
from tests.support.site import free_port

USERNAME, PASSWORD, NEW_PASSWORD = "piccolo", "piccolo123", "garden-gate"


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs = from_pypi("piccolo_admin", "piccolo-admin==1.14.0", "piccolo[sqlite]==1.38.0")
    port = free_port()
    with server(
        [programs / "python", PROGRAMS / "piccolo_films.py", str(port)], port, folder
    ) as url:
        yield Site(url, folder / "films.db", USERNAME, PASSWORD)


def field(name: str) -> At:
    return At(f"[name={name}]")


def marked(name: str) -> At:
    return At(f"[data-uitest={name}]")


def table(method: str, name: str) -> Write:
    return Write(rf"^{method} \S*/api/tables/{name}/")


ROWS, DIALOG, MENU = "tbody tr", ".modal", "ul#drop_down_menu"
DIRECTORS = sql("select * from director")
SIGN_IN = Task(
    "Sign in",
    "/#/login/",
    [
        wait_for("Username"),
        fill(field("username"), USERNAME),
        fill(field("password"), PASSWORD, None),
        click(marked("login_button"), "h1"),
    ],
)
TASKS = [
    Task(
        "Add a director",
        "/#/director/",
        [
            wait_for("Peter Jackson"),
            click("Add Row", "h1"),
            fill(field("name"), "Agnes Moss"),
            select(field("gender"), "Female", "select"),
            click("Create", DIRECTORS, role="button", write=table("POST", "director")),
        ],
    ),
    Task(
        "Edit a ticket",
        "/#/ticket/1/",
        [
            wait_for("Booked By"),
            fill(field("booked_by"), "Robin Reed"),
            click(
                marked("save_button"), sql("select * from ticket"), write=table("PATCH", "ticket")
            ),
        ],
    ),
    Task(
        "Rename a director",
        "/#/director/3/",
        [
            wait_for("Years Nominated"),
            fill(field("name"), "Jeffrey Abrams"),
            press("Enter", DIRECTORS, write=table("PATCH", "director")),
        ],
    ),
    Task(
        "Update several films",
        "/#/movie/",
        [
            wait_for("A New Hope"),
            click(At("tbody [type=checkbox]"), "tbody [type=checkbox]"),
            click("Update 1 rows", DIALOG),
            select(At(".modal select"), "Barcode", ".modal select"),
            fill(At(".modal input"), "4711"),
            click(
                At(".modal button"),
                sql("select barcode from movie"),
                write=table("PATCH", "movie"),
            ),
        ],
    ),
    Task(
        "Delete a director",
        "/#/director/7/",
        [
            wait_for("Years Nominated"),
            click(marked("drop_down_button"), MENU),
            click(marked("delete_row_button"), None, gate="requested"),
            # No fault can be injected while the browser's dialog blocks the page.
            Move("accept", None, DIRECTORS, None, {"gate": "requested"}),
        ],
    ),
    Task(
        "Filter and sort the films",
        "/#/movie/",
        [
            wait_for("A New Hope"),
            click(marked("filter_button"), marked("right_sidebar")),
            fill(field("name"), "Lord"),
            click(marked("submit_filter_button"), ROWS),
            click("Clear filters", ROWS),
            click(marked("sort_button"), DIALOG),
            select(marked("sort_by_selector"), "Name", ".modal select"),
            click(marked("sort_form_button"), ROWS),
        ],
    ),
    Task(
        "Look around",
        "/#/movie/",
        [
            wait_for("A New Hope"),
            click("Studio", "h1", role="link"),
            click(marked("nav_dropdown_button"), MENU),
            click("About", DIALOG),
        ],
    ),
    # The last, since it signs the user out.
    Task(
        "Change the password",
        "/#/change-password/",
        [
            wait_for("Current password"),
            fill(At("form div:nth-of-type(1) input"), PASSWORD, None),
            fill(At("form div:nth-of-type(2) input"), NEW_PASSWORD, None),
            fill(At("form div:nth-of-type(3) input"), NEW_PASSWORD, None),
            click(
                "Change Password",
                sql("select password from piccolo_user"),
                role="button",
                write=Write(r"^POST \S*/change-password/"),
                gate="requested",
            ),
        ],
    ),
]
APP = App(serve, TASKS, SIGN_IN)
