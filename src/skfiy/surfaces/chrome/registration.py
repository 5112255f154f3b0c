"""The manifests by which browsers find the native host, and the script that they start."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from skfiy.host.home import Home
from skfiy.host.storage import atomic_write
from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Fault, disk_fault
from skfiy.surfaces.chrome.commands import (
    ExtensionInfo,
    HostChanged,
    HostManifest,
    InstallHost,
    ManifestSummary,
    NativeHost,
    UninstallHost,
)
from skfiy.surfaces.chrome.storage import read_small

FOLDER = Path(__file__).with_name("bundled")
OWN_ID = "naboancpkkfklmhodkdpilpchcmaonca"
"""It follows from the key in the manifest, so it is the same wherever the folder is."""


def checked_ids(given: Sequence[str]) -> list[str]:
    ids = [id.strip().removeprefix("chrome-extension://").removesuffix("/") for id in given]
    for id in ids:
        if not re.fullmatch(r"[a-p]{32}", id):
            fix = "Copy it from chrome://extensions: 32 letters from a to p."
            raise BadInput("bad_extension_id", f"{id!r} is not an extension's id.", fix)
    return list(dict.fromkeys(ids))


def origin_for(id: str) -> str:
    return f"chrome-extension://{id}/"


def describe_extension() -> ExtensionInfo:
    manifest = json.loads((FOLDER / "manifest.json").read_bytes())
    summary = ManifestSummary(**{key: manifest[key] for key in ManifestSummary.__struct_fields__})
    steps = [
        "Let the browser start skfiy's native host, with the first command below.",
        'In chrome://extensions, turn on Developer mode, press "Load unpacked" and give the path.',
        'On a site that skfiy is to use, click the extension\'s icon and "Grant site access".',
        "Check the bridge, and begin a run in the active tab, with the other two.",
    ]
    commands = [
        f"skfiy chrome install-host --extension-id {OWN_ID}",
        f"skfiy chrome status --extension-id {OWN_ID}",
        "skfiy begin --surface chrome",
    ]
    return ExtensionInfo(str(FOLDER), OWN_ID, summary, steps, commands)


HOST_NAME = "skfiy.bridge"
SCRIPT = "chrome-native-host"
RECORD = "chrome-native-host.json"
# Each browser's user data folder: below ~/Library/Application Support, and below ~/.config.
FOLDERS = {
    "chrome": ("Google/Chrome", "google-chrome"),
    "chrome-for-testing": ("Google/Chrome for Testing", "google-chrome-for-testing"),
    "chromium": ("Chromium", "chromium"),
    "edge": ("Microsoft Edge", "microsoft-edge"),
}
BEST_FIRST = ("installed", "mismatched", "invalid", "missing")


class Manifest(msgspec.Struct):
    """Chrome's format."""

    name: str = ""
    description: str = ""
    path: str = ""
    type: str = ""
    allowed_origins: list[str] = msgspec.field(default_factory=list)


class Record(Data):
    """Where this home's host was installed, as a user data folder can be anywhere."""

    schema_version: Literal[1]
    folders: list[str]
    extension_ids: list[str]


def install(command: InstallHost, home: Home, caller: Caller) -> HostChanged:
    ids = checked_ids(command.extension_id) or [OWN_ID]
    folders = _chosen(command, caller) or [f for f in _usual(caller).values() if f.is_dir()]
    if not folders:
        fix = "Start the browser once, or name it with --browser or --user-data-dir."
        raise Fault("no_browser", "Found no profile of Chrome, Chromium or Edge.", fix)
    origins = [origin_for(id) for id in ids]
    manifest = Manifest(HOST_NAME, "skfiy", str(home.root / SCRIPT), "stdio", origins)
    try:
        with atomic_write(home.root / SCRIPT, mode=0o700) as file:
            file.write(_script(home))
        _save(home, [*_recorded(home)[0], *folders], ids)
        for folder in folders:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _manifest_in(folder).parent.mkdir(0o700, exist_ok=True)
            with atomic_write(_manifest_in(folder)) as file:
                file.write(msgspec.json.format(msgspec.json.encode(manifest)))
    except OSError as error:
        raise disk_fault(error) from error
    return HostChanged([str(_manifest_in(folder)) for folder in folders], allowed_origins=origins)


def uninstall(command: UninstallHost, home: Home, caller: Caller) -> HostChanged:
    """Unless a browser is named, the host of another home stays."""
    recorded, ids = _recorded(home)
    folders = _chosen(command, caller) or [
        folder
        for folder in dict.fromkeys([*recorded, *_usual(caller).values()])
        if not _is_anothers(folder, home)
    ]
    paths = [path for path in map(_manifest_in, folders) if os.path.lexists(path)]
    try:
        for path in paths:
            path.unlink()
        if left := [f for f in recorded if _manifest_in(f).exists() and not _is_anothers(f, home)]:
            _save(home, left, ids)
        else:
            for name in (SCRIPT, RECORD):
                (home.root / name).unlink(missing_ok=True)
    except OSError as error:
        raise disk_fault(error) from error
    return HostChanged(removed=[str(path) for path in paths])


def examine(home: Home, caller: Caller, extension_ids: Sequence[str]) -> NativeHost:
    recorded, recorded_ids = _recorded(home)
    ids = checked_ids(extension_ids) or recorded_ids or [OWN_ID]
    names = {folder: name for name, folder in _usual(caller).items()}
    folders = dict.fromkeys([*recorded, *(folder for folder in names if os.path.isdir(folder))])
    found = [_examine(names.get(f, str(f)), _manifest_in(f), ids, home) for f in folders]
    none = HostManifest("", "", "missing", missing_extension_ids=ids)
    best = min(found, key=lambda each: BEST_FIRST.index(each.state), default=none)
    return NativeHost(
        HOST_NAME,
        best.state,
        [origin_for(id) for id in ids],
        best.installed_origins,
        best.missing_extension_ids,
        best.mismatches,
        found,
    )


def _examine(browser: str, path: Path, ids: list[str], home: Home) -> HostManifest:
    try:
        manifest = msgspec.json.decode(read_small(path), type=Manifest)
    except (FileNotFoundError, NotADirectoryError):
        return HostManifest(browser, str(path), "missing", [], ids)
    except (OSError, ValueError) as error:
        return HostManifest(browser, str(path), "invalid", [], ids, [f"it is unreadable: {error}"])
    script = home.root / SCRIPT
    wanted = {"name": HOST_NAME, "type": "stdio", "path": str(script)}
    mismatches = [
        f"its {key} is {quote(getattr(manifest, key), 300)}, not {quote(value, 300)}"
        for key, value in wanted.items()
        if getattr(manifest, key) != value
    ]
    if manifest.path == str(script):
        mismatches += _script_faults(script, home)
    missing = [id for id in ids if origin_for(id) not in manifest.allowed_origins]
    found = HostManifest(browser, str(path), "installed", manifest.allowed_origins, missing)
    if missing or mismatches:
        found.state, found.mismatches = "mismatched", mismatches
    return found


def _script_faults(script: Path, home: Home) -> list[str]:
    with suppress(OSError):
        if read_small(script) != _script(home):
            return [f"{script} starts another installation of skfiy"]
    return [] if os.access(script, os.X_OK) else [f"{script} is missing or cannot be run"]


def _script(home: Home) -> bytes:
    """A manifest can name only a program, with no arguments and no environment."""
    # In bin/, python and python3 are links to one another.
    python = Path(sys.executable).with_name("python3")
    words = [str(python) if python.exists() else sys.executable, "-I", "-m"]
    words += ["skfiy.surfaces.chrome.native_host", str(home.root)]
    return os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')


def _usual(caller: Caller) -> dict[str, Path]:
    if sys.platform == "darwin":
        base = caller.path("~/Library/Application Support")
        return {name: base / folder for name, (folder, _) in FOLDERS.items()}
    env = caller.env
    base = caller.path(env.get("CHROME_CONFIG_HOME") or env.get("XDG_CONFIG_HOME") or "~/.config")
    return {name: base / folder for name, (_, folder) in FOLDERS.items()}


def _chosen(command: UninstallHost, caller: Caller) -> list[Path]:
    if command.browser and command.user_data_dir:
        message = "--browser and --user-data-dir each name a browser."
        raise BadInput("usage", message, "Give one of them.")
    if command.user_data_dir:
        return [caller.path(command.user_data_dir).resolve()]
    return [_usual(caller)[command.browser]] if command.browser else []


def _manifest_in(folder: Path) -> Path:
    return folder / "NativeMessagingHosts" / f"{HOST_NAME}.json"


def _is_anothers(folder: Path, home: Home) -> bool:
    try:
        manifest = msgspec.json.decode(read_small(_manifest_in(folder)), type=Manifest)
    except (OSError, ValueError):
        return False
    return manifest.path != str(home.root / SCRIPT)


def _recorded(home: Home) -> tuple[list[Path], list[str]]:
    try:
        record = msgspec.json.decode(read_small(home.root / RECORD), type=Record)
    except (OSError, ValueError):
        return [], []
    return [Path(folder) for folder in record.folders], record.extension_ids


def _save(home: Home, folders: list[Path], ids: list[str]) -> None:
    record = Record(1, list(dict.fromkeys(map(str, folders))), ids)
    with atomic_write(home.root / RECORD) as file:
        file.write(msgspec.json.encode(record))
