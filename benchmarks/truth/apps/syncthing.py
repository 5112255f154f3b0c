"""Syncthing, in AngularJS, which follows a stream of events. The witness is its REST API."""

import json
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import from_conda_forge, server
from benchmarks.truth.tour import App, At, Site, Task, Write, click, fill, select, wait_for
from tests.support.site import free_port

KEY = "truth"
# It looks for no other device and no update, and reports nothing.
CONFIG = """\
<configuration version="51">
  <folder id="music" label="Music" path="~/Music"/>
  <folder id="papers" label="Papers" path="~/Papers"/>
  <folder id="photos" label="Photos" path="~/Photos"/>
  <gui enabled="true"><address>127.0.0.1:{port}</address><apikey>{key}</apikey></gui>
  <options>
    <listenAddress>tcp://127.0.0.1:0</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled>
    <localAnnounceEnabled>false</localAnnounceEnabled>
    <relaysEnabled>false</relaysEnabled>
    <natEnabled>false</natEnabled>
    <stunKeepaliveStartS>0</stunKeepaliveStartS>
    <urAccepted>-1</urAccepted>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
    <crashReportingEnabled>false</crashReportingEnabled>
  </options>
</configuration>
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_conda_forge("syncthing", "syncthing=2.0.15"), free_port()
    (folder / "config.xml").write_text(CONFIG.format(port=port, key=KEY))
    options = [f"--home={folder}", "--no-browser", "--no-restart", "--no-upgrade"]
    with server([programs / "syncthing", "serve", *options], port, folder) as url:
        yield Site(url, folder)


def config(part: str) -> Callable[[Site], object]:
    def read(site: Site) -> object:
        address = f"{site.url}/rest/config/{part}"
        request = urllib.request.Request(address, headers={"X-API-Key": KEY})
        with urllib.request.urlopen(request, timeout=30) as answer:
            return json.load(answer)

    return read


FOLDERS, DEVICES = config("folders"), config("devices")
SAVE = Write("^(PUT|POST) .*/rest/(system/)?config")
DIALOG, PANELS, PANE = ".modal", ".panel-collapse.in", ".modal .tab-pane"
LOADED = wait_for("Unshared")
"""The buttons are drawn before the settings that they need have come."""
TASKS = [
    Task(
        "Pause a folder",
        "/",
        [LOADED, click("Music", PANELS), click("Pause", FOLDERS, write=SAVE)],
    ),
    Task(
        "Keep old versions",
        "/",
        [
            LOADED,
            click("Photos", PANELS),
            click("Edit", DIALOG),
            click("File Versioning", PANE, role="link"),
            select(At("#folder-versioning select"), "Simple File Versioning", PANE),
            click("Save", FOLDERS, write=SAVE),
        ],
    ),
    Task(
        "Add a folder",
        "/",
        [
            LOADED,
            click("Add Folder", DIALOG),
            fill("Folder Label", "Recipes"),
            fill("Folder Path", "~/Recipes"),
            click("Save", FOLDERS, write=SAVE),
        ],
    ),
    Task(
        "Rename this device",
        "/",
        [
            LOADED,
            click("Actions", ".dropdown-menu"),
            click("Settings", DIALOG, role="link"),
            fill("Device Name", "Attic"),
            click("Save", DEVICES, write=SAVE),
        ],
    ),
    Task(
        "Remove a folder",
        "/",
        [
            LOADED,
            click("Papers", PANELS),
            click("Edit", DIALOG),
            click("Remove", DIALOG, gate="requested"),
            click("Yes", FOLDERS, write=SAVE, gate="requested"),
        ],
    ),
    Task(
        "Begin to add a device",
        "/",
        [
            LOADED,
            click("Add Remote Device", DIALOG),
            click("Sharing", PANE, role="link"),
            click("Photos", ".modal input[type=checkbox]", role="checkbox"),
        ],
    ),
    # The last, since the browser keeps the choice.
    Task(
        "Change the language",
        "/",
        [
            LOADED,
            click("Recent Changes", DIALOG),
            click("Close", DIALOG),
            click("English", ".dropdown-menu"),
            click("German", "h3"),
        ],
    ),
]
APP = App(serve, TASKS)
