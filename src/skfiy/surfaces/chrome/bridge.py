"""A channel to the extension, which answers on it as a browser would that has no other tabs."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil

from skfiy import __version__
from skfiy.host.home import Home
from skfiy.host.storage import atomic_write
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.surfaces.chrome.commands import Beat, ChromeStatus, Heartbeat, NativeHost, PageControl
from skfiy.surfaces.chrome.registration import examine
from skfiy.surfaces.chrome.storage import read_small
from skfiy.surfaces.web.cdp import CdpError, Connection, Json

MAX_MESSAGE = 256 * 1024 * 1024


def bridge_socket(home: Home) -> Path:
    """Beside the daemon's, and no longer, so that it fits a socket's address too."""
    return home.socket.with_suffix(".tabs")


ANSWER_SECONDS = 10
CONNECT = (
    "Start Chrome with skfiy's extension, and click its icon to connect at once. "
    "`skfiy chrome status` says what is missing."
)


class Bridge:
    """When it closes, for whatever reason, the extension lets go of its tabs."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.closed = asyncio.Event()
        self.connection = Connection(self._messages(), self._send, _lost)

    @classmethod
    async def dial(cls, home: Home, patience: float = 0) -> "Bridge":
        deadline = time.monotonic() + patience
        while True:
            with suppress(OSError):
                path = bridge_socket(home)
                return cls(*await asyncio.open_unix_connection(path, limit=MAX_MESSAGE))
            if time.monotonic() >= deadline:
                raise Fault("chrome_not_connected", "The extension is not connected.", CONNECT)
            await asyncio.sleep(0.05)

    async def ask(self, method: str, /, **params: Any) -> Json:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self.connection.browser.ask(method, **params)
        except (CdpError, TimeoutError) as error:
            cause = str(error) or f"It did not answer in {ANSWER_SECONDS} s."
            fix = "Try again; if it stays so, run `skfiy chrome reload-extension`."
            raise Fault(
                "chrome_failed", f"The extension failed at {method}: {cause}", fix
            ) from None

    async def aclose(self) -> None:
        self._writer.transport.abort()
        await self.closed.wait()

    def _send(self, message: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(message + b"\0")

    async def _messages(self) -> AsyncIterator[bytes]:
        try:
            with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, OSError):
                while True:
                    yield (await self._reader.readuntil(b"\0"))[:-1]
        finally:
            self.closed.set()


def _lost() -> Fault:
    message = "Chrome has closed, or its extension was stopped or reloaded."
    return Fault("chrome_disconnected", message, "End the run, if there is one, and begin again.")


FILE_NAME = "chrome-extension-connection.json"
BEAT_SECONDS = 5
STALE_SECONDS = 20


def write_beat(home: Home, beat: Beat) -> None:
    with atomic_write(home.root / FILE_NAME) as file:
        file.write(msgspec.json.encode(beat))


def read_beat(home: Home) -> tuple[Heartbeat, Beat | None]:
    path = home.root / FILE_NAME
    if not path.exists():
        return Heartbeat(str(path), "missing"), None
    try:
        beat = msgspec.json.decode(read_small(path), type=Beat)
    except (OSError, ValueError):
        return Heartbeat(str(path), "invalid"), None
    age = time.time() - beat.observed_at
    is_live = beat.connected and abs(age) <= STALE_SECONDS and _exists(beat.pid)
    found = Heartbeat(str(path), "connected" if is_live else "stale", round(max(age, 0), 1))
    found.launch_origin, found.pid = beat.launch_origin, beat.pid
    return found, beat


def has_reported(home: Home, other_than: int | None = None) -> bool:
    """Whether a host is up, other than that process, and has heard from its extension."""
    now, beat = read_beat(home)
    return now.state == "connected" and now.pid != other_than and bool(beat and beat.extension)


def _exists(pid: int) -> bool:
    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError):
        return False


HEALTH = "skfiy.page_control.health"


def chrome_status(home: Home, caller: Caller, extension_ids: Sequence[str] = ()) -> ChromeStatus:
    """From files alone. What a browser said before it went away is not told as current."""
    host = examine(home, caller, extension_ids)
    heartbeat, beat = read_beat(home)
    control = PageControl(reason="The extension is not connected.")
    if beat and heartbeat.state == "connected":
        control = beat.page_control
    readiness = _readiness(host, heartbeat, beat, extension_ids)
    extension = beat.extension if beat else None
    return ChromeStatus(readiness, host, heartbeat, extension, control, control.page_safety)


async def probe_status(
    home: Home, caller: Caller, extension_ids: Sequence[str] = ()
) -> ChromeStatus:
    """Has the extension look at the active tab first, which asks for no access."""

    try:
        async with aclosing(await Bridge.dial(home)) as bridge:
            await bridge.ask(HEALTH)
    except Fault as fault:
        status = chrome_status(home, caller, extension_ids)
        if status.readiness.ready:
            status.readiness = Readiness(False, fault.message, fault.fix)
            status.page_control = PageControl(reason=fault.message)
            status.page_safety = status.page_control.page_safety
        return status
    return chrome_status(home, caller, extension_ids)


def _readiness(
    host: NativeHost, heartbeat: Heartbeat, beat: Beat | None, given: Sequence[str]
) -> Readiness:
    if host.state != "installed":
        flags = "".join(f" --extension-id {id}" for id in given)
        causes = [*(f"it lacks {id}" for id in host.missing_extension_ids), *host.mismatches]
        detail = f"the native host's manifest is {host.state}"
        detail += f": {'; '.join(causes)}" * (host.state == "mismatched")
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
