"""Radicale's manager of calendars, in plain JavaScript over WebDAV. The witness is its folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.truth.apps.serving import from_pypi, server
from benchmarks.truth.tour import App, At, Move, Site, Task, Write, click, fill, press, select
from tests.support.site import free_port

USERNAME, PASSWORD = "keeper", "garden-gate"
CONFIG = """\
[server]
hosts = 127.0.0.1:{port}
[auth]
type = htpasswd
htpasswd_filename = users
htpasswd_encryption = plain
[storage]
filesystem_folder = {data}
[sharing]
type = csv
collection_by_token = true
permit_create_token = true
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs = from_pypi("radicale", "radicale==3.9.4")
    port, data = free_port(), folder / "data"
    (folder / "users").write_text(f"{USERNAME}:{PASSWORD}\n")
    (folder / "config").write_text(CONFIG.format(port=port, data=data))
    for title in ("Bins", "Choir", "Holidays"):
        calendar = data / "collection-root" / USERNAME / title.lower()
        calendar.mkdir(parents=True)
        properties = {
            "tag": "VCALENDAR",
            "D:displayname": title,
            "C:supported-calendar-component-set": "VEVENT",
        }
        (calendar / ".Radicale.props").write_text(json.dumps(properties))
    with server([programs / "radicale", "--config", "config"], port, folder) as url:
        yield Site(url, data, USERNAME, PASSWORD)


def calendars(site: Site) -> dict[Path, str]:
    return {file: file.read_text() for file in site.data.glob("*/*/*/.Radicale.props")}


def shares(site: Site) -> list[str]:
    return [file.read_text() for file in site.data.rglob("*.csv")]


def action(calendar: str, name: str, **options: Any) -> list[Move]:
    """A card shows its actions under the pointer."""
    card = f"article:has(a[href*='/{calendar}/'])"
    return [
        Move("hover", At(f"{card} h3"), None),
        click(At(f"{card} [data-name={name}]"), SCENE, **options),
    ]


SCENE = "section h1,article h3"
# The page forgets the password when it is loaded again.
SIGN_IN = [fill("Username", USERNAME, None), fill("Password", PASSWORD, None), press("Enter", None)]
SHARE = Write("^POST .*/token/create")
TASKS = [
    Task(
        "Sign in and out",
        "/.web/",
        [
            fill("Username", USERNAME),
            fill("Password", PASSWORD),
            click("Next", "article h3"),
            click("Logout", SCENE, gate="requested"),
        ],
    ),
    Task(
        "Create an address book",
        "/.web/",
        [
            *SIGN_IN,
            click(At("[data-name=new]"), SCENE),
            select(At("select"), "Address book", "select"),
            fill(At("#create_displayname"), "Neighbours"),
            click("Create", calendars, role="button", write=Write("^MKCOL ")),
        ],
    ),
    Task(
        "Describe a calendar",
        "/.web/",
        [
            *SIGN_IN,
            *action("choir", "edit"),
            fill("Description:", "Rehearsals"),
            click("Save", calendars, write=Write("^PROPPATCH ")),
        ],
    ),
    Task(
        "Give a calendar tasks",
        "/.web/",
        [
            *SIGN_IN,
            *action("holidays", "edit"),
            select(At("select"), "calendar and tasks", "select"),
            press("Enter", calendars, "Title:", write=Write("^PROPPATCH ")),
        ],
    ),
    Task(
        "Share a calendar",
        "/.web/",
        [
            *SIGN_IN,
            *action("holidays", "share"),
            click("New Share by Token", SCENE),
            click("Hidden", "input[type=checkbox]", role="checkbox"),
            click("Read/Write", "input[type=radio]"),
            click("Create", shares, role="button", write=SHARE),
            click("Close", SCENE),
        ],
    ),
    Task(
        "Think better of an upload",
        "/.web/",
        [*SIGN_IN, click(At("[data-name=upload]"), SCENE), click("Close", SCENE)],
    ),
    Task(
        "Delete a calendar",
        "/.web/",
        [
            *SIGN_IN,
            *action("bins", "delete", gate="requested"),
            fill(At(".deleteconfirmationtxt"), "DELETE"),
            click("Delete", calendars, role="button", write=Write("^DELETE "), gate="requested"),
        ],
    ),
]
APP = App(serve, TASKS)
