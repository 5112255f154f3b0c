"""TiddlyWiki, which has widgets of its own, on its Node server. The witness is its REST API.

The page shows each change at once, and sends it afterwards.
"""

import json
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from benchmarks.truth.apps.serving import from_npm, server
from benchmarks.truth.tour import (
    FORM,
    REQUEST,
    App,
    At,
    Site,
    Task,
    Write,
    WriteFault,
    click,
    fill,
    press,
    select,
)
from tests.support.site import free_port

WIKI = {
    "plugins": ["tiddlywiki/tiddlyweb", "tiddlywiki/filesystem"],
    "themes": ["tiddlywiki/vanilla", "tiddlywiki/snowwhite"],
}
CHORES = """\
<$checkbox field="watered" checked="yes" unchecked="no"> Water the beans</$checkbox>

See [[Compost]] and [[Seeds]].
"""
TIDDLERS = {
    "Chores": {"text": CHORES, "tags": "Garden"},
    "Compost": {"text": "Turn it in spring.", "tags": "Garden"},
    "Seeds": {"text": "Beans, leeks and kale.", "tags": "Garden Shopping"},
    "$:/DefaultTiddlers": {"text": "Chores"},
}


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    tiddlywiki, port = from_npm("tiddlywiki", "tiddlywiki@5.4.1") / "tiddlywiki", free_port()
    (folder / "tiddlywiki.info").write_text(json.dumps(WIKI))
    command = [str(tiddlywiki), ".", "--listen", "host=127.0.0.1", f"port={port}"]
    with server(command, port, folder) as url:
        site = Site(url, folder)
        for title, fields in TIDDLERS.items():
            ask(site, "PUT", f"recipes/default/tiddlers/{quote(title, '')}", fields)
        yield site


def ask(site: Site, method: str, path: str, fields: object = None) -> Any:
    headers = {"X-Requested-With": "TiddlyWiki", "Content-Type": "application/json"}
    body = json.dumps(fields).encode() if fields else None
    request = urllib.request.Request(f"{site.url}/{path}", body, headers, method=method)
    with urllib.request.urlopen(request, timeout=30) as answer:
        return json.loads(answer.read() or "null")


def stored(title: str) -> Callable[[Site], object]:
    def read(site: Site) -> object:
        try:
            return ask(site, "GET", f"recipes/default/tiddlers/{quote(title, '')}")
        except HTTPError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
            return None

    return read


def showing(title: str) -> Callable[[Site], str]:
    """The server keeps drafts, and an editor would go on from one that a broken trial left."""

    def start(site: Site) -> str:
        for tiddler in ask(site, "GET", "recipes/default/tiddlers.json"):
            if "draft.of" in tiddler:
                ask(site, "DELETE", f"bags/default/tiddlers/{quote(tiddler['title'], '')}")
        return f"/#{title}"

    return start


def put(title: str, faults: Sequence[WriteFault] = REQUEST) -> Write:
    """Most moves also save a draft or the list of open tiddlers, and those get through."""
    return Write(rf"^PUT \S*/tiddlers/{quote(title, '')} ", faults)


# The cloud in the sidebar turns red and busy only once some write has ended. So a write that is
# the only one of its move, and is never sent, leaves the page as a success does.
LONE: tuple[WriteFault, ...] = (*FORM, "throws")
STORY, TAB, MENU = ".tc-story-river .tc-titlebar", ".tc-tab-selected", ".tc-drop-down"
FOCUS, PALETTE = "$:/config/AutoFocus", "$:/palette"
TASKS = [
    Task(
        "Tick a chore",
        showing("Chores"),
        # No "not sent": the tick stays, and the cloud is idle.
        [click("Water the beans", stored("Chores"), role="checkbox", write=put("Chores", LONE))],
    ),
    Task(
        "Tag a tiddler",
        showing("Compost"),
        [
            click("Edit this tiddler", STORY),
            click("tag list", ".tc-block-tags-dropdown"),
            click(At(".tc-block-tags-dropdown [data-tag-title=Shopping]"), ".tc-tag-list-item"),
            # It deletes the draft, as every way out of the editor does.
            click(
                "Confirm changes to this tiddler",
                stored("Compost"),
                write=put("Compost"),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Write a tiddler",
        showing("Chores"),
        [
            click("new tiddler", STORY),
            fill(At("input.tc-titlebar"), "Mulch", "input.tc-titlebar"),
            press("Control+Enter", stored("Mulch"), write=put("Mulch"), gate="requested"),
        ],
    ),
    Task(
        "Choose the first field",
        showing("Chores"),
        [
            click("control panel", STORY),
            # No "not sent": the choice stays, and the cloud is idle.
            select(At(".tc-control-panel select"), "text", stored(FOCUS), write=put(FOCUS, LONE)),
        ],
    ),
    Task(
        "Look around",
        showing("Chores"),
        [
            click(At(".tc-tiddler-controls [aria-label=more]"), MENU),
            click("info", ".tc-tiddler-info", role="button"),
            click("Tagging", TAB, role="tab"),
            click("Compost", STORY, role="link"),
            click("Recent", TAB, role="tab"),
            fill(At(".tc-sidebar-search input"), "kale", ".tc-search-drop-down"),
            click(At(".tc-search-drop-down a"), STORY),
            click("hide sidebar", ".tc-site-title"),
        ],
    ),
    Task(
        "Delete a tiddler",
        showing("Chores"),
        [
            click("advanced search", STORY),
            click("Filter", TAB, role="tab"),
            fill(At(".tc-advanced-search input"), "[[Seeds]]", ".tc-advanced-search input"),
            click("Delete tiddlers", ".tc-advanced-search .tc-block-dropdown", gate="requested"),
            click(
                At(".tc-advanced-search .tc-block-dropdown button"),
                stored("Seeds"),
                # No "not sent": the question closes, the link turns italic, and the cloud is idle.
                write=Write(r"^DELETE \S*/tiddlers/Seeds ", LONE),
                gate="requested",
            ),
        ],
    ),
    Task(
        "Choose a palette",
        showing("Chores"),
        [
            click("control panel", None),
            click("Appearance", TAB, role="tab"),
            click("Palette", TAB, role="tab"),
            # No "not sent": the page stays blue, and the cloud is idle.
            click("Blue - A blue theme", stored(PALETTE), write=put(PALETTE, LONE)),
        ],
    ),
]
APP = App(serve, TASKS)
