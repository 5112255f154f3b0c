"""Mailpit, in Vue and Bootstrap, which hears of changes over a socket.

The witness is its REST API.
"""

import json
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.truth.apps.serving import from_conda_forge, server
from benchmarks.truth.tour import (
    FORM,
    App,
    At,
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
from tests.support.site import free_port

OLD_MAIL = {f"Newsletter {number}": ["News"] for number in range(1, 25)}
"""Enough for a second page."""
NEW_MAIL = {"Water bill": ["Bills"], "Choir practice": [], "Prize draw": [], "Seed order": []}


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_conda_forge("mailpit", "mailpit=1.30.1"), free_port()
    options = [
        f"--listen=127.0.0.1:{port}",
        f"--smtp=127.0.0.1:{free_port()}",
        "--database=mail.db",
        "--disable-version-check",
        "--smtp-disable-rdns",
        "--enable-chaos",
    ]
    with server([programs / "mailpit", *options], port, folder) as url:
        site = Site(url, folder)
        for subject, tags in (OLD_MAIL | NEW_MAIL).items():
            mail = {
                "From": {"Email": "post@example.test"},
                "To": [{"Email": "keeper@example.test"}],
                "Subject": subject,
                "Text": "With best wishes",
                "HTML": "<p>With <b>best</b> wishes</p>",
                "Tags": tags,
            }
            ask(site, "send", mail)
        yield site


def ask(site: Site, path: str, data: object = None) -> Any:
    body = json.dumps(data).encode() if data else None
    with urllib.request.urlopen(f"{site.url}/api/v1/{path}", body, timeout=30) as answer:
        return json.load(answer)


def reading(path: str) -> Callable[[Site], object]:
    return lambda site: ask(site, path)


def messages(field: str) -> Callable[[Site], dict[str, Any]]:
    return lambda site: {each["Subject"]: each[field] for each in ask(site, "messages")["messages"]}


def opened(subject: str) -> Callable[[Site], str]:
    return lambda site: f"/view/{messages('ID')(site)[subject]}"


LOADED, SHOWN = wait_for("Seed order"), wait_for("HTML Check")
DIALOG, MENU, TAB = ".modal.show .modal-title", ".dropdown-menu.show", ".nav-link.active"
SUBJECTS = ".message .subject"
MARK = Write("^PUT .*/api/v1/messages")
TASKS = [
    Task(
        "Mark a message unread",
        opened("Seed order"),
        [SHOWN, click("Mark unread", messages("Read"), write=MARK)],
    ),
    Task(
        "Tag a message",
        opened("Choir practice"),
        [
            SHOWN,
            type_in(At(".messageHeaders input"), "Music", ".messageHeaders input"),
            # Left out: "not sent". The new tag is shown and stays, with no sign of waiting.
            press("Enter", messages("Tags"), write=Write("^PUT .*/v1/tags", (*FORM, "throws"))),
        ],
    ),
    Task(
        "Delete a message",
        opened("Prize draw"),
        [
            SHOWN,
            click(
                "Delete",
                messages("ID"),
                role="button",
                write=Write("^DELETE .*/api/v1/messages"),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Rename a tag",
        "/",
        [
            LOADED,
            click("Tags", MENU, role="button"),
            click("Edit tags", DIALOG, role="button"),
            fill(At("#EditTagsModal input"), "Invoices", "#EditTagsModal input"),
            click("Save", reading("tags"), write=Write("^PUT .*/api/v1/tags/")),
        ],
    ),
    Task(
        "Change an error code",
        "/",
        [
            LOADED,
            click(At("[data-bs-target='#SettingsModal']"), DIALOG),
            click("Chaos", TAB, role="tab"),
            fill(At("#chaos-tab-pane input"), "550", "#chaos-tab-pane input"),
            click("Update Chaos", reading("chaos"), write=Write("^PUT .*/api/v1/chaos")),
        ],
    ),
    Task(
        "Mark everything read",
        "/",
        [
            LOADED,
            click("Mark all read", DIALOG),
            click("Confirm", messages("Read"), write=MARK),
        ],
    ),
    Task(
        "Find and read a message",
        "/",
        [
            LOADED,
            fill("Search", "water"),
            press("Enter", SUBJECTS),
            click("Water bill", ".messageHeaders"),
            click("Headers", TAB, role="tab"),
            click("Download", MENU, role="button"),
        ],
    ),
    Task(
        "Browse the inbox",
        "/",
        [
            LOADED,
            select(At("select[title]"), "25", SUBJECTS),
            click(At("[title^='View next']"), SUBJECTS),
            click(At("a.list-group-item[href*=News]"), SUBJECTS),
        ],
    ),
    # The last, since the browser keeps the choices.
    Task(
        "Change the look",
        "/",
        [
            LOADED,
            click(At("[data-bs-target='#SettingsModal']"), DIALOG),
            select("Mailpit theme", "Dark theme", "#theme"),
            click("Use auto-generated tag colors", "#tagColors"),
            click(At("#SettingsModal .modal-footer button"), DIALOG),
        ],
    ),
]
APP = App(serve, TASKS)
