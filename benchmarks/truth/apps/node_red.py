"""Node-RED's editor, in jQuery UI and D3, with a socket for events. The witness is its folder."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import from_npm, server
from benchmarks.truth.tour import App, At, Move, Site, Task, Write, click, fill, press, type_in
from tests.support.site import free_port

SETTINGS = {
    "uiHost": "127.0.0.1",
    "flowFile": "flows.json",
    "credentialSecret": False,
    "telemetry": {"enabled": False, "updateNotification": False},
    "externalModules": {"palette": {"allowInstall": False}},
    "editorTheme": {"tours": False, "palette": {"catalogues": []}},
}


def node(id: str, type: str, x: int, y: int, *to: str, **fields: object) -> dict[str, object]:
    return {"id": id, "type": type, "z": "house", "x": x, "y": y, "wires": [to], **fields}


ONCE = {"props": [{"p": "payload"}], "payload": "", "payloadType": "date", "repeat": ""}
FLOWS = [
    {"id": "house", "type": "tab", "label": "Greenhouse"},
    {"id": "garage", "type": "tab", "label": "Garage"},
    node("read", "inject", 160, 100, "show", "keep", name="Reading", **ONCE),
    node("show", "debug", 420, 100, name="Monitor", active=True),
    node("keep", "file", 420, 180, name="Log", filename="readings.txt", overwriteFile="false"),
    node("note", "comment", 160, 260, name="Unused"),
]


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs, port = from_npm("node-red", "node-red@4.1.18"), free_port()
    (folder / "settings.js").write_text(f"module.exports = {json.dumps(SETTINGS)};")
    (folder / "flows.json").write_text(json.dumps(FLOWS))
    options = ["--userDir", str(folder), "--port", str(port)]
    with server([programs / "node-red", *options], port, folder) as url:
        yield Site(url, folder)


def stored(pattern: str) -> Callable[[Site], list[str]]:
    return lambda site: [file.read_text() for file in sorted(site.data.glob(pattern))]


START = "/#flow/house"
# The flows are drawn behind the progress bar.
LOADED = Move("check", None, None, None, {"expect": ["text=Reading", "no-text=Loading"]})
DEPLOY = click("Deploy", stored("flows.json"), write=Write("^POST .*/flows "))
NODES, TABS = ".red-ui-flow-node-label", "#red-ui-workspace-tabs li"
TRAY, DIALOG, MENU = ".red-ui-tray-titlebar", ".ui-dialog-title", ".red-ui-menu-dropdown"
OPEN_MENU = click(At("#red-ui-header-button-sidemenu"), MENU)
TASKS = [
    Task(
        "Take a reading",
        START,
        [
            LOADED,
            # The reading shows in this sidebar. The browser remembers that it was open.
            click(At("#red-ui-tab-debug-link-button"), None),
            click(
                At("#read .red-ui-flow-node-button-button"),
                stored("readings.txt"),
                "press",
                write=Write("^POST .*/inject/"),
            ),
        ],
    ),
    Task(
        "Rename a node",
        START,
        [
            LOADED,
            Move("double_click", At("#show .red-ui-flow-node"), TRAY, "press"),
            fill(At("#node-input-name"), "Display", "#node-input-name"),
            click("Done", NODES),
            DEPLOY,
        ],
    ),
    Task(
        "Add a flow",
        START,
        [LOADED, click(At(".red-ui-tab-button.red-ui-tabs-add a"), TABS), DEPLOY],
    ),
    Task(
        "Delete a node",
        START,
        [
            LOADED,
            click(At("#note .red-ui-flow-node"), ".red-ui-flow-node-selected", "press"),
            press("Delete", NODES, gate="requested"),
            DEPLOY,
        ],
    ),
    Task(
        "Keep a flow in the library",
        START,
        [
            LOADED,
            OPEN_MENU,
            click("Export", DIALOG),
            click("Local", "#red-ui-clipboard-dialog-export-tabs .active"),
            click("Export to library", stored("lib/flows/*"), write=Write("^POST .*/library/")),
        ],
    ),
    Task(
        "Look around",
        START,
        [
            LOADED,
            click(At("#red-ui-tab-help-link-button"), "#red-ui-sidebar .red-ui-tab.active"),
            type_in("filter nodes", "switch", ".red-ui-palette-node"),
            click("Garage", NODES, "press", role="link"),
            click(At("#red-ui-header-button-deploy-options"), MENU),
            click("Modified Flows", "#red-ui-header-button-deploy img[src*=flows]"),
            OPEN_MENU,
            click("Settings", TRAY),
            click("Show grid", "#user-settings-view-show-grid"),
            click("Keyboard", ".red-ui-settings-tabs-container .active", "press"),
            click("Close", TRAY),
            press("ctrl+f", "#red-ui-search"),
            type_in(None, "Log", ".red-ui-search-result"),
        ],
    ),
]
APP = App(serve, TASKS)
