"""Has the extension start again from its files, and waits until it is back."""

import asyncio
import time
from contextlib import aclosing

from skfiy.host.home import Home
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.chrome.bridge import Bridge, has_reported, read_beat
from skfiy.surfaces.chrome.commands import ReloadExtension
from skfiy.surfaces.chrome.opening import find_tab
from skfiy.surfaces.chrome.registration import checked_ids, origin_for

SECONDS = 20


async def reload_extension(command: ReloadExtension, home: Home) -> None:
    ids = checked_ids([command.extension_id] if command.extension_id else [])
    async with aclosing(await Bridge.dial(home)) as bridge:
        before, _ = read_beat(home)
        if ids and before.launch_origin != origin_for(ids[0]):
            message = f"The extension that is connected is {before.launch_origin}, not {ids[0]}."
            raise BadInput("extension_mismatch", message, "Give that id, or leave it out.")
        if command.target_tab_id is not None:
            await find_tab(bridge, command.target_tab_id)
        bridge.connection.browser.tell("skfiy.extension.reload", tabId=command.target_tab_id)
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            if has_reported(home, other_than=before.pid):
                return
            await asyncio.sleep(0.05)
    fix = "Turn on Developer mode in chrome://extensions, and then the extension."
    raise Fault("chrome_not_connected", f"The extension was not back within {SECONDS} s.", fix)
