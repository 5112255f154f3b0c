"""The bundled extension, and the manifests and launcher by which Chrome finds its native host."""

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

EXTENSION_FOLDER = Path(__file__).with_name("bundled")
OWN_ID = "naboancpkkfklmhodkdpilpchcmaonca"
"""The extension's id. It derives from the manifest's key, so it is the same in any folder."""
MAX_FILE_BYTES = 64_000
HOST_NAME = "skfiy.bridge"
LAUNCHER_FILE = "chrome-native-host"
RECORD_FILE = "chrome-native-host.json"
# Each browser's user data folder: below ~/Library/Application Support, and below ~/.config.
USER_DATA_FOLDERS = {
    "chrome": ("Google/Chrome", "google-chrome"),
    "chrome-for-testing": ("Google/Chrome for Testing", "google-chrome-for-testing"),
    "chromium": ("Chromium", "chromium"),
    "edge": ("Microsoft Edge", "microsoft-edge"),
}
STATES_BEST_FIRST = ("installed", "mismatched", "invalid", "missing")


class NativeHostManifest(msgspec.Struct):
    """A native messaging host's manifest, in Chrome's format."""

    name: str = ""
    description: str = ""
    path: str = ""
    type: str = ""
    allowed_origins: list[str] = msgspec.field(default_factory=list)


class InstallRecord(Data):
    """Records where this home's host was installed, since a user data folder can be anywhere."""

    schema_version: Literal[1]
    folders: list[str]
    extension_ids: list[str]


def install(command: InstallHost, home: Home, caller: Caller) -> HostChanged:
    """Writes the native host's start script, and registers it with one or every browser."""
    ids = parse_extension_ids(command.extension_id) or [OWN_ID]
    folders = _named_folders(command, caller) or [
        f for f in _default_folders(caller).values() if f.is_dir()
    ]
    if not folders:
        fix = "Start the browser once, or name it with --browser or --user-data-dir."
        raise Fault("no_browser", "Found no profile of Chrome, Chromium or Edge.", fix)
    origins = [origin_for(id) for id in ids]
    manifest = NativeHostManifest(
        HOST_NAME, "skfiy", str(home.root / LAUNCHER_FILE), "stdio", origins
    )
    try:
        with atomic_write(home.root / LAUNCHER_FILE, mode=0o700) as file:
            file.write(_launcher(home))
        _write_record(home, [*_read_record(home)[0], *folders], ids)
        for folder in folders:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _manifest_path(folder).parent.mkdir(0o700, exist_ok=True)
            with atomic_write(_manifest_path(folder)) as file:
                file.write(msgspec.json.format(msgspec.json.encode(manifest)))
    except OSError as error:
        raise disk_fault(error) from error
    return HostChanged([str(_manifest_path(folder)) for folder in folders], allowed_origins=origins)


def uninstall(command: UninstallHost, home: Home, caller: Caller) -> HostChanged:
    """Removes the host's manifests. Those of another home stay, unless their browser is named."""
    recorded, ids = _read_record(home)
    folders = _named_folders(command, caller) or [
        folder
        for folder in dict.fromkeys([*recorded, *_default_folders(caller).values()])
        if not _belongs_to_another_home(folder, home)
    ]
    paths = [path for path in map(_manifest_path, folders) if os.path.lexists(path)]
    try:
        for path in paths:
            path.unlink()
        if left := [
            f
            for f in recorded
            if _manifest_path(f).exists() and not _belongs_to_another_home(f, home)
        ]:
            _write_record(home, left, ids)
        else:
            for name in (LAUNCHER_FILE, RECORD_FILE):
                (home.root / name).unlink(missing_ok=True)
    except OSError as error:
        raise disk_fault(error) from error
    return HostChanged(removed=[str(path) for path in paths])


def host_status(home: Home, caller: Caller, extension_ids: Sequence[str]) -> NativeHost:
    """Compares each browser's manifest with what `install` would write."""
    recorded, recorded_ids = _read_record(home)
    ids = parse_extension_ids(extension_ids) or recorded_ids or [OWN_ID]
    names = {folder: name for name, folder in _default_folders(caller).items()}
    folders = dict.fromkeys([*recorded, *(folder for folder in names if os.path.isdir(folder))])
    found = [_check_manifest(names.get(f, str(f)), _manifest_path(f), ids, home) for f in folders]
    none = HostManifest("", "", "missing", missing_extension_ids=ids)
    best = min(found, key=lambda each: STATES_BEST_FIRST.index(each.state), default=none)
    return NativeHost(
        HOST_NAME,
        best.state,
        [origin_for(id) for id in ids],
        best.installed_origins,
        best.missing_extension_ids,
        best.mismatches,
        found,
    )


def parse_extension_ids(given: Sequence[str]) -> list[str]:
    ids = [id.strip().removeprefix("chrome-extension://").removesuffix("/") for id in given]
    for id in ids:
        if not re.fullmatch(r"[a-p]{32}", id):
            fix = "Copy it from chrome://extensions: 32 letters from a to p."
            raise BadInput("bad_extension_id", f"{id!r} is not an extension's id.", fix)
    return list(dict.fromkeys(ids))


def origin_for(id: str) -> str:
    return f"chrome-extension://{id}/"


def describe_extension() -> ExtensionInfo:
    manifest = json.loads((EXTENSION_FOLDER / "manifest.json").read_bytes())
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
    return ExtensionInfo(str(EXTENSION_FOLDER), OWN_ID, summary, steps, commands)


def read_small_file(path: Path) -> bytes:
    """Reads the start of a regular file. Anything else, such as a pipe, might never end."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a file")
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES)


def _check_manifest(browser: str, path: Path, ids: list[str], home: Home) -> HostManifest:
    try:
        manifest = msgspec.json.decode(read_small_file(path), type=NativeHostManifest)
    except (FileNotFoundError, NotADirectoryError):
        return HostManifest(browser, str(path), "missing", [], ids)
    except (OSError, ValueError) as error:
        return HostManifest(browser, str(path), "invalid", [], ids, [f"it is unreadable: {error}"])
    script = home.root / LAUNCHER_FILE
    wanted = {"name": HOST_NAME, "type": "stdio", "path": str(script)}
    mismatches = [
        f"its {key} is {quote(getattr(manifest, key), 300)}, not {quote(value, 300)}"
        for key, value in wanted.items()
        if getattr(manifest, key) != value
    ]
    if manifest.path == str(script):
        mismatches += _launcher_problems(script, home)
    missing = [id for id in ids if origin_for(id) not in manifest.allowed_origins]
    found = HostManifest(browser, str(path), "installed", manifest.allowed_origins, missing)
    if missing or mismatches:
        found.state, found.mismatches = "mismatched", mismatches
    return found


def _launcher_problems(script: Path, home: Home) -> list[str]:
    with suppress(OSError):
        if read_small_file(script) != _launcher(home):
            return [f"{script} starts another installation of skfiy"]
    return [] if os.access(script, os.X_OK) else [f"{script} is missing or cannot be run"]


def _launcher(home: Home) -> bytes:
    """Returns the script that starts the host, since a manifest cannot give it arguments."""
    # In bin/, python and python3 are links to one another.
    python = Path(sys.executable).with_name("python3")
    words = [str(python) if python.exists() else sys.executable, "-I", "-m"]
    words += ["skfiy.surfaces.chrome.native_host", str(home.root)]
    return os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')


def _default_folders(caller: Caller) -> dict[str, Path]:
    if sys.platform == "darwin":
        base = caller.path("~/Library/Application Support")
        return {name: base / folder for name, (folder, _) in USER_DATA_FOLDERS.items()}
    env = caller.env
    base = caller.path(env.get("CHROME_CONFIG_HOME") or env.get("XDG_CONFIG_HOME") or "~/.config")
    return {name: base / folder for name, (_, folder) in USER_DATA_FOLDERS.items()}


def _named_folders(command: UninstallHost, caller: Caller) -> list[Path]:
    if command.browser and command.user_data_dir:
        message = "--browser and --user-data-dir each name a browser."
        raise BadInput("usage", message, "Give one of them.")
    if command.user_data_dir:
        return [caller.path(command.user_data_dir).resolve()]
    return [_default_folders(caller)[command.browser]] if command.browser else []


def _manifest_path(folder: Path) -> Path:
    return folder / "NativeMessagingHosts" / f"{HOST_NAME}.json"


def _belongs_to_another_home(folder: Path, home: Home) -> bool:
    try:
        manifest = msgspec.json.decode(
            read_small_file(_manifest_path(folder)), type=NativeHostManifest
        )
    except (OSError, ValueError):
        return False
    return manifest.path != str(home.root / LAUNCHER_FILE)


def _read_record(home: Home) -> tuple[list[Path], list[str]]:
    try:
        record = msgspec.json.decode(read_small_file(home.root / RECORD_FILE), type=InstallRecord)
    except (OSError, ValueError):
        return [], []
    return [Path(folder) for folder in record.folders], record.extension_ids


def _write_record(home: Home, folders: list[Path], ids: list[str]) -> None:
    record = InstallRecord(1, list(dict.fromkeys(map(str, folders))), ids)
    with atomic_write(home.root / RECORD_FILE) as file:
        file.write(msgspec.json.encode(record))
