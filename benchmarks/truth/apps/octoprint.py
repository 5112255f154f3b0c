"""OctoPrint, in Knockout, with its virtual printer, whose state streams over a socket.

The witness is its REST API.
"""

import json
import subprocess
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

from benchmarks.truth.apps.serving import from_pypi, server
from benchmarks.truth.tour import (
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
    wait_for,
)
from tests.support.site import free_port
from tests.support.waiting import eventually

USERNAME, PASSWORD, KEY = "keeper", "garden-gate", "truth"
# Each would use the network, or open a wizard or a notice over the page.
DISABLED_PLUGINS = [
    "achievements",
    "announcements",
    "classicwebcam",
    "corewizard",
    "discovery",
    "errortracking",
    "file_check",
    "firmware_check",
    "health_check",
    "pi_support",
    "pluginmanager",
    "softwareupdate",
    "tracking",
]
CONFIG = {
    "api": {"key": KEY},
    "accessControl": {"defaultReauthenticationTimeout": 0},
    "server": {
        "firstRun": False,
        "onlineCheck": {"enabled": False},
        "pluginBlacklist": {"enabled": False},
        "pythonEolCheck": {"enabled": False},
    },
    "plugins": {"_disabled": DISABLED_PLUGINS, "virtual_printer": {"enabled": True}},
    # It would look for a printer on the machine's own ports.
    "serial": {"blacklistedPorts": ["/dev/*"]},
}


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    octoprint = [str(from_pypi("octoprint", "octoprint==1.11.8") / "octoprint"), f"-b{folder}"]
    (folder / "config.yaml").write_text(json.dumps(CONFIG))
    (folder / "uploads").mkdir()
    for name in ("bracket", "hook"):
        (folder / "uploads" / f"{name}.gcode").write_text("G28\nG1 X10 Y10 E1\n")
    user = ["user", "add", USERNAME, f"--password={PASSWORD}", "--admin"]
    subprocess.run([*octoprint, *user], check=True, capture_output=True)
    port = free_port()
    # Without the last option it refuses to run as root.
    options = ["--host=127.0.0.1", f"--port={port}", "--ipv4", "--iknowwhatimdoing"]
    with server([*octoprint, "serve", *options], port, folder) as url:
        site = Site(url, folder, USERNAME, PASSWORD)
        # A stand-in holds the port while the server starts.
        if not eventually(lambda: is_ready(site), 300):
            raise RuntimeError("OctoPrint did not start.")
        yield site


def ask(site: Site, path: str, command: object = None) -> Any:
    headers = {"X-Api-Key": KEY, "Content-Type": "application/json"}
    body = json.dumps(command).encode() if command else None
    request = urllib.request.Request(f"{site.url}/api/{path}", body, headers)
    with urllib.request.urlopen(request, timeout=30) as answer:
        return json.loads(answer.read() or "null")


def is_ready(site: Site) -> bool:
    with suppress(OSError, HTTPException, ValueError):
        return bool(ask(site, "version"))
    return False


def reading(path: str, *keys: str) -> Callable[[Site], object]:
    def read(site: Site) -> object:
        value = ask(site, path)
        for key in keys:
            value = value[key]
        return value

    return read


def files(site: Site) -> list[str]:
    return sorted(file["name"] for file in ask(site, "files/local")["files"])


CONNECTION = reading("connection", "current", "state")


def printer(command: str, state: str) -> Callable[[Site], str]:
    def start(site: Site) -> str:
        if CONNECTION(site) != state:
            ask(site, "connection", {"command": command, "port": "VIRTUAL"})
            eventually(lambda: CONNECTION(site) == state, 60)
        return "/"

    return start


OFFLINE, ONLINE = printer("disconnect", "Closed"), printer("connect", "Operational")
LOADED = wait_for("hook.gcode")
DIALOG, TAB = ".modal.in h3", "#tabs li.active"
SIGN_IN = Task(
    "Sign in",
    "/login/",
    [fill("Username", USERNAME), fill("Password", PASSWORD), click("Log in", NEW_PAGE)],
)
TASKS = [
    Task(
        "Connect the printer",
        OFFLINE,
        [
            LOADED,
            select("Serial Port", "VIRTUAL", "#connection_ports"),
            click("Connect", CONNECTION, role="button", write=Write("^POST .*/api/connection")),
        ],
    ),
    Task(
        "Heat the bed",
        ONLINE,
        [
            LOADED,
            # The focus alone puts the present target into the field.
            fill(At("[data-bind*=bedTemp] input"), "60", "#temperature-table input", None),
            press(
                "Enter",
                reading("printer/bed", "bed", "target"),
                write=Write("^POST .*/api/printer/bed"),
            ),
        ],
    ),
    Task(
        "Load a file",
        ONLINE,
        [
            LOADED,
            click(
                At(".gcode_files .btn-files-select"),
                reading("job", "job", "file", "name"),
                write=Write("^POST .*/api/files/local/"),
            ),
        ],
    ),
    Task(
        "Create a folder",
        ONLINE,
        [
            LOADED,
            click("Create folder...", DIALOG),
            fill(At(".modal.in input"), "spares", ".modal.in input"),
            click("Create", files, write=Write("^POST .*/api/files/local")),
        ],
    ),
    Task(
        "Name the printer",
        ONLINE,
        [
            LOADED,
            click("Settings", DIALOG, role="link"),
            click("Appearance", "#settingsTabs li.active", role="link"),
            fill(At("#settings-appearanceName"), "Workshop", "#settings-appearanceName"),
            click(
                "Save",
                reading("settings", "appearance", "name"),
                role="button",
                write=Write("^POST .*/api/settings"),
            ),
        ],
    ),
    # The last, since the browser keeps the filter that hides the files.
    Task(
        "Look around",
        ONLINE,
        [
            LOADED,
            click("Control", TAB, role="link"),
            click("100", "#jog_distance .active", role="button"),
            click("Terminal", TAB, role="link"),
            click("Suppress temperature messages", "#term input[type=checkbox]"),
            click("State", "#state.in", role="heading"),
            click("File list settings", "#files_wrapper .dropdown-menu"),
            click("Only show files stored on SD", "#files .entry"),
            click(USERNAME, "#navbar_login .dropdown-menu", role="link"),
            click("User Settings", DIALOG),
            click("Interface", ".modal.in li.active", role="link"),
            press("Escape", DIALOG),
        ],
    ),
]
APP = App(serve, TASKS, SIGN_IN)
