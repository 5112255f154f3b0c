"""Isso's comment widget and its admin page, in plain scripts. The witness is its SQLite file."""

import json
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    sql,
    wait_for,
)
from tests.support.site import free_port

PASSWORD = "garden-gate"
SETTINGS = """\
[general]
dbpath = comments.db
host = {url}
[server]
listen = {url}
public-endpoint = {url}
[guard]
enabled = false
[admin]
enabled = true
password = {password}
"""
THREAD = "/demo/index.html"
COMMENTS = ("Sow the beans in May", "Kale likes frost", "Cheap watches", "Leeks need a trench")


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_pypi("isso", "isso==0.14.0"), free_port()
    settings = SETTINGS.format(url=f"http://127.0.0.1:{port}", password=PASSWORD)
    (folder / "isso.cfg").write_text(settings)
    with server([programs / "isso", "-c", "isso.cfg", "run"], port, folder) as url:
        site = Site(url, folder / "comments.db", password=PASSWORD)
        for text in COMMENTS:
            body = json.dumps({"text": text, "author": "Robin", "title": "Garden"}).encode()
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(f"{url}/new?uri={THREAD}", body, headers)
            urllib.request.urlopen(request, timeout=30).close()
        # Isso takes no vote from the author's address, which is also the browser's.
        sql("update comments set voters = zeroblob(256)")(site)
        # The last two wait for a moderator.
        sql("update comments set mode = 2 where id > 2")(site)
        yield site


def without_own_comments(site: Site) -> str:
    """Only its author may change a comment, so each trial of that posts one first."""
    sql("delete from comments where id > 2 and author is not 'Robin'")(site)
    return THREAD


def comments(column: str) -> Callable[[Site], object]:
    return sql(f"select {column} from comments order by id")


LOADED = wait_for("Kale likes frost")
BOX, REPLY = "#isso-thread > .isso-postbox", "#isso-2 .isso-postbox"
POST = Write(r"^POST \S*/new\?")
OWN_COMMENT = [
    LOADED,
    fill(At(f"{BOX} textarea"), "Water at dusk", None),
    click("Submit", None, gate="requested"),
    wait_for("Delete"),
]
SIGN_IN = Task(
    "Sign in", "/admin/", [fill(At("[type=password]"), PASSWORD, None), press("Enter", NEW_PAGE)]
)
TASKS = [
    Task(
        "Vote for a comment",
        THREAD,
        [LOADED, click(At(".isso-upvote"), comments("likes"), write=Write(r"^POST \S*/like"))],
    ),
    Task(
        "Edit one's own comment",
        without_own_comments,
        [
            *OWN_COMMENT,
            click(At("a.isso-edit"), ".isso-comment-footer"),
            fill(At(".isso-comment textarea"), "Water at dawn"),
            click("Save", comments("text"), write=Write(r"^PUT \S*/id/")),
        ],
    ),
    Task(
        "Delete one's own comment",
        without_own_comments,
        [
            *OWN_COMMENT,
            click("Delete", ".isso-delete", gate="requested"),
            click("Confirm", comments("id"), write=Write(r"^DELETE \S*/id/"), gate="requested"),
        ],
    ),
    Task(
        "Post a comment",
        without_own_comments,
        [
            LOADED,
            fill(At(f"{BOX} textarea"), "Mulch the *roses*"),
            click("Submit", comments("id"), write=POST, gate="requested"),
        ],
    ),
    Task(
        "Draft a reply",
        THREAD,
        [
            LOADED,
            click(At("#isso-2 .isso-reply"), REPLY),
            fill(At(f"{REPLY} textarea"), "So do **sprouts**"),
            fill(At(f"{REPLY} [name=author]"), "Wren"),
            click(At(f"{REPLY} [name=preview]"), ".isso-preview"),
            click(At(f"{REPLY} [name=edit]"), ".isso-preview"),
            click("Close", REPLY),
        ],
    ),
    Task(
        "Approve a comment",
        "/admin/?mode=2",
        [click(At("#isso-4 .validate"), comments("mode"), write=Write(r"^POST \S*/activate/"))],
    ),
    Task(
        "Correct a comment",
        "/admin/?mode=1",
        [
            click(At("#edit-btn-1"), "textarea"),
            fill(At("#isso-1 textarea"), "Sow the beans in June"),
            click(
                "Send",
                comments("text"),
                # Left out: "not sent". The new text is shown and stays, with no sign of waiting.
                write=Write(r"^POST \S*/edit/", (*FORM, "throws")),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Look through the comments",
        "/admin/?mode=2",
        [
            click(At("a[href^='?mode=1']"), NEW_PAGE),
            click(At("[type=checkbox]"), NEW_PAGE),
            click(At(".search-tooltip-icon"), ".search-tooltip-text"),
            click(At("#edit-btn-2"), "textarea"),
            click("Cancel", "textarea"),
            click(At("a[href*='order_by=likes']"), NEW_PAGE),
        ],
    ),
]
APP = App(serve, TASKS, SIGN_IN)
