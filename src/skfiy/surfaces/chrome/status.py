"""How the bridge is. It only reads."""

from collections.abc import Sequence
from contextlib import aclosing

from skfiy import __version__
from skfiy.host.home import Home
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.surfaces.chrome.heartbeat import read_beat
from skfiy.surfaces.chrome.models import Beat, ChromeStatus, Heartbeat, NativeHost, PageControl
from skfiy.surfaces.chrome.registration import examine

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
    from skfiy.surfaces.chrome.bridge import Bridge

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
