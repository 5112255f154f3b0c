"""Transmission's web interface, in jQuery UI, which polls. The witness is its RPC API."""

import json
import urllib.request
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from benchmarks.truth.apps.serving import from_debian, server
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
    type_in,
    wait_for,
)
from tests.support.site import free_port

VERSION = "3.00-2.1+deb12u1"
LIBRARIES = ("libevent-2.1-7", "libminiupnpc17", "libnatpmp1")
# It looks for no peer, and its torrents have no tracker.
SETTINGS = {
    "bind-address-ipv4": "127.0.0.1",
    "bind-address-ipv6": "::1",
    "rpc-bind-address": "127.0.0.1",
    "dht-enabled": False,
    "lpd-enabled": False,
    "pex-enabled": False,
    "port-forwarding-enabled": False,
    "utp-enabled": False,
}
TOKEN = "X-Transmission-Session-Id"


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    pins = [f"transmission-{part}={VERSION}" for part in ("common", "daemon")]
    usr, port = from_debian("transmission", *pins, *LIBRARIES), free_port()
    ports = {"rpc-port": port, "peer-port": free_port()}
    (folder / "settings.json").write_text(json.dumps(SETTINGS | ports))
    env = {
        "LD_LIBRARY_PATH": ":".join(map(str, usr.glob("lib/*-linux-*"))),
        "TRANSMISSION_WEB_HOME": str(usr / "share/transmission/web"),
        # The preferences ask a public server to test the port. With a proxy of a kind that curl
        # does not know, that fails before any connection is made.
        "all_proxy": "none://127.0.0.1",
    }
    command = [str(usr / "bin/transmission-daemon"), "--foreground", "--config-dir", str(folder)]
    with server(command, port, folder, env) as url:
        site = Site(url, folder)
        for name in ("Almanac", "Birdsong", "Charts", "Diaries"):
            ask(site, "torrent-add", metainfo=metainfo(name), paused=True)
        yield site


def metainfo(name: str) -> str:
    """A torrent of two files in one piece."""
    files = "".join(f"d6:lengthi8000e4:pathl9:part{number}.txtee" for number in (1, 2))
    pieces = f"12:piece lengthi16384e6:pieces20:{'x' * 20}"
    torrent = f"d4:infod5:filesl{files}e4:name{len(name)}:{name}{pieces}7:privatei1eee"
    return b64encode(torrent.encode()).decode()


def ask(site: Site, method: str, **arguments: object) -> Any:
    body = json.dumps({"method": method, "arguments": arguments}).encode()

    def send(token: str) -> Any:
        request = urllib.request.Request(f"{site.url}/transmission/rpc", body, {TOKEN: token})
        with urllib.request.urlopen(request, timeout=30) as answer:
            return json.load(answer)["arguments"]

    try:
        return send("")
    except HTTPError as refusal:
        # The first answer only hands out the token.
        with refusal:
            return send(refusal.headers[TOKEN])


def torrents(field: str) -> Callable[[Site], object]:
    return lambda site: ask(site, "torrent-get", fields=[field])["torrents"]


def setting(key: str) -> Callable[[Site], object]:
    return lambda site: ask(site, "session-get")[key]


def call(method: str) -> Write:
    return Write(f'^POST .*/rpc .*"method":"{method}"')


HOME = "/transmission/web/"
LOADED = wait_for("Charts")
NAMES = torrents("name")
DIALOG, WINDOW = ".dialog_heading", ".ui-dialog"
ROWS, SELECTED = "#torrent_list .torrent_name", "#torrent_list .selected .torrent_name"
MAGNET = f"magnet:?xt=urn:btih:{'12' * 20}&dn=Essays"
TASKS = [
    Task(
        "Resume a torrent",
        HOME,
        [LOADED, click(At(".torrent_resume"), torrents("status"), write=call("torrent-start"))],
    ),
    Task(
        "Slow everything down",
        HOME,
        [
            LOADED,
            click(At("#turtle-button"), setting("alt-speed-enabled"), write=call("session-set")),
        ],
    ),
    Task(
        "Rename a torrent",
        HOME,
        [
            LOADED,
            Move("right_click", "Birdsong", "#torrent_context_menu"),
            click("Rename…", DIALOG),
            fill("Enter new name:", "Blackbirds", "#torrent_rename_name"),
            press("Enter", NAMES, write=call("torrent-rename-path")),
        ],
    ),
    Task(
        "Require encryption",
        HOME,
        [
            LOADED,
            click(At("#prefs-button"), WINDOW),
            click("Peers", ".ui-tabs-active", role="tab"),
            # A choice that is not sent does not stay: the next poll, within 8 s, takes it back.
            select(
                At("#encryption"),
                "Require encryption",
                setting("encryption"),
                write=call("session-set"),
            ),
        ],
    ),
    Task(
        "Add a magnet link",
        HOME,
        [
            LOADED,
            click(At("#toolbar-open"), DIALOG),
            fill("Or enter a URL:", MAGNET, "#torrent_upload_url"),
            click("Start when added", "#torrent_auto_start", role="checkbox"),
            click("Upload", NAMES, role="link", write=call("torrent-add")),
        ],
    ),
    Task(
        "Remove a torrent",
        HOME,
        [
            LOADED,
            click("Diaries", SELECTED),
            click(At("#toolbar-remove"), DIALOG, gate="requested"),
            click("Remove", NAMES, role="link", write=call("torrent-remove"), gate="requested"),
        ],
    ),
    Task(
        "Inspect a torrent",
        HOME,
        [
            LOADED,
            click("Charts", SELECTED),
            click(At("#toolbar-inspector"), "#inspector-tabs"),
            click(At("#inspector-tab-files"), "#inspector_file_list"),
            press("ArrowUp", SELECTED),
        ],
    ),
    Task(
        "Read the statistics",
        HOME,
        [
            LOADED,
            click(At("#settings_menu"), "#footer_super_menu"),
            click("Statistics", ".ui-dialog-title"),
            click("Close", ".ui-dialog-title", role="button"),
        ],
    ),
    # The last, since the browser keeps the view and the filter.
    Task(
        "Narrow the list",
        HOME,
        [
            LOADED,
            click(At("#compact-button"), "#torrent_list .compact"),
            type_in(At("#torrent_search"), "alm", ROWS),
            select(At("#filter-mode"), "Seeding", "#filter-mode"),
        ],
    ),
]
APP = App(serve, TASKS)
