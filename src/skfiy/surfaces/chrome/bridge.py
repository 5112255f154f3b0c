"""The bridge to the extension: its socket, the native host's heartbeat, and their status."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import psutil

from skfiy import __version__
from skfiy.host.home import Home
from skfiy.host.storage import atomic_write
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.chrome.commands import (
    ChromeStatus,
    Heartbeat,
    HeartbeatFile,
    NativeHost,
    PageControl,
    ReloadExtension,
)
from skfiy.surfaces.chrome.registration import (
    host_status,
    origin_for,
    parse_extension_ids,
    read_small_file,
)
from skfiy.surfaces.web.chromium.transport import MAX_MESSAGE

if TYPE_CHECKING:
    from skfiy.surfaces.web.chromium.extension import ExtensionBrowser, UserTab

HEARTBEAT_FILE = "chrome-extension-connection.json"
HEARTBEAT_SECONDS = 5
STALE_SECONDS = 20
RELOAD_SECONDS = 20
CONNECT_FIX = (
    "Start Chrome with skfiy's extension, and click its icon to connect at once. "
    "`skfiy chrome status` says what is missing."
)


def bridge_socket(home: Home) -> Path:
    """Returns where the native host listens. The path is no longer than the daemon's socket's."""
    return home.socket.with_suffix(".tabs")


async def connect_extension(home: Home, patience: float = 0) -> "ExtensionBrowser":
    """Opens a channel to the extension, retrying for `patience` seconds."""
    deadline = time.monotonic() + patience
    while True:
        with suppress(OSError):
            streams = await asyncio.open_unix_connection(bridge_socket(home), limit=MAX_MESSAGE)
            break
        if time.monotonic() >= deadline:
            raise Fault("chrome_not_connected", "The extension is not connected.", CONNECT_FIX)
        await asyncio.sleep(0.05)

    from skfiy.surfaces.web.chromium.extension import ExtensionBrowser

    return ExtensionBrowser(*streams)


async def require_tab(extension: "ExtensionBrowser", id: int | None) -> "UserTab":
    """Returns the tab with this id, or without one the active tab."""
    if (id or 0) < 2**31 and (tab := await extension.find_tab(id)):
        return tab
    message = f"Chrome has no {'active tab' if id is None else f'tab {id}'}."
    fix = "`skfiy chrome status` and the extension's popup give the active tab's id."
    raise BadInput("unknown_tab", message, fix)


async def reload_extension(command: ReloadExtension, home: Home) -> None:
    """Restarts the extension from its files, and waits until it has connected again."""
    ids = parse_extension_ids([command.extension_id] if command.extension_id else [])
    async with aclosing(await connect_extension(home)) as extension:
        before, _ = read_heartbeat(home)
        if ids and before.launch_origin != origin_for(ids[0]):
            message = f"The extension that is connected is {before.launch_origin}, not {ids[0]}."
            raise BadInput("extension_mismatch", message, "Give that id, or leave it out.")
        if command.target_tab_id is not None:
            await require_tab(extension, command.target_tab_id)
        extension.reload_extension(command.target_tab_id)
        deadline = time.monotonic() + RELOAD_SECONDS
        while time.monotonic() < deadline:
            if has_reported(home, other_than=before.pid):
                return
            await asyncio.sleep(0.05)
    message = f"The extension was not back within {RELOAD_SECONDS} s."
    fix = "Turn on Developer mode in chrome://extensions, and then the extension."
    raise Fault("chrome_not_connected", message, fix)


def write_heartbeat(home: Home, beat: HeartbeatFile) -> None:
    with atomic_write(home.root / HEARTBEAT_FILE) as file:
        file.write(msgspec.json.encode(beat))


def read_heartbeat(home: Home) -> tuple[Heartbeat, HeartbeatFile | None]:
    """Returns the heartbeat's state, and the file's content if that is valid."""
    path = home.root / HEARTBEAT_FILE
    if not path.exists():
        return Heartbeat(str(path), "missing"), None
    try:
        beat = msgspec.json.decode(read_small_file(path), type=HeartbeatFile)
    except (OSError, ValueError):
        return Heartbeat(str(path), "invalid"), None
    age = time.time() - beat.observed_at
    is_live = beat.connected and abs(age) <= STALE_SECONDS and _is_running(beat.pid)
    found = Heartbeat(str(path), "connected" if is_live else "stale", round(max(age, 0), 1))
    found.launch_origin, found.pid = beat.launch_origin, beat.pid
    return found, beat


def has_reported(home: Home, other_than: int | None = None) -> bool:
    """Tells whether a native host, other than that process, has a report from its extension."""
    now, beat = read_heartbeat(home)
    return now.state == "connected" and now.pid != other_than and bool(beat and beat.extension)


def _is_running(pid: int) -> bool:
    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError):
        return False


def chrome_status(home: Home, caller: Caller, extension_ids: Sequence[str] = ()) -> ChromeStatus:
    """Reads the status from files alone. A browser that has gone has no `page_control`."""
    host = host_status(home, caller, extension_ids)
    heartbeat, beat = read_heartbeat(home)
    control = PageControl(reason="The extension is not connected.")
    if beat and heartbeat.state == "connected":
        control = beat.page_control
    readiness = _readiness(host, heartbeat, beat, extension_ids)
    extension = beat.extension if beat else None
    return ChromeStatus(readiness, host, heartbeat, extension, control, control.page_safety)


async def probe_status(
    home: Home, caller: Caller, extension_ids: Sequence[str] = ()
) -> ChromeStatus:
    """Returns the status after the extension has checked the active tab, which needs no grant."""

    try:
        async with aclosing(await connect_extension(home)) as extension:
            await extension.probe_active_tab()
    except Fault as fault:
        status = chrome_status(home, caller, extension_ids)
        if status.readiness.ready:
            status.readiness = Readiness(False, fault.message, fault.fix)
            status.page_control = PageControl(reason=fault.message)
            status.page_safety = status.page_control.page_safety
        return status
    return chrome_status(home, caller, extension_ids)


def _readiness(
    host: NativeHost, heartbeat: Heartbeat, beat: HeartbeatFile | None, given: Sequence[str]
) -> Readiness:
    if host.state != "installed":
        flags = "".join(f" --extension-id {id}" for id in given)
        causes = [*(f"it lacks {id}" for id in host.missing_extension_ids), *host.mismatches]
        detail = f"the native host's manifest is {host.state}"
        if host.state == "mismatched":
            detail += f": {'; '.join(causes)}"
        return Readiness(False, detail, f"Run: skfiy chrome install-host{flags}")
    if not beat:
        fix = "Load it as `skfiy chrome extension-info` says, and click its icon."
        return Readiness(False, f"the extension's heartbeat is {heartbeat.state}", fix)
    if heartbeat.state != "connected":
        detail = f"the extension was last heard {heartbeat.age_seconds:.0f} s ago"
        return Readiness(False, detail, "Start Chrome, or click the extension's icon.")
    if beat.launch_origin not in host.expected_origins:
        fix = "Turn that one off in chrome://extensions, or give its id with --extension-id."
        return Readiness(False, f"another extension is connected, {beat.launch_origin}", fix)
    if not beat.extension or {beat.extension.version, beat.host_version} != {__version__}:
        detail = f"the extension that is running is not that of skfiy {__version__}"
        return Readiness(False, detail, "Run: skfiy chrome reload-extension")
    return Readiness(True, f"extension {beat.extension.version} is connected")
