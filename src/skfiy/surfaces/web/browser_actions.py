"""The actions on the browser itself, and not on a page: `resize` and `save-state`."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from skfiy.core.surface import Triggers
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.model.intents import Intent
from skfiy.model.steps import Change
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.devices import parse_size
from skfiy.surfaces.web.storage_state import StorageState, check_destination, write_state

MAX_NAMED_HOSTS = 5


class BrowserAim(NamedTuple):
    triggers: Triggers
    state: StorageState | None = None
    """What `save-state` will write. It is read first, so that the gate judges exactly that."""


async def aim_at_browser(browser: Browser, intent: Intent) -> BrowserAim:
    if not browser.screen:
        message = f"{intent.action} is for a browser that skfiy starts."
        raise BadInput("usage", message, Fix("Begin a run with {} web.", Flag("surface")))
    if not intent.path:
        parse_size(intent.viewport or "")
        return BrowserAim(Triggers(browser.url))
    check_destination(intent.path)
    state = await browser.delegate.read_storage(list(browser.visited_origins))
    state.hide_values(browser.surroundings.secrets)
    hosts, hazard = state.third_parties(browser.surroundings), ""
    if hosts:
        more = " and others" if hosts[MAX_NAMED_HOSTS:] else ""
        named = ", ".join(hosts[:MAX_NAMED_HOSTS]) + more
        hazard = f"it writes a third party's cookies or storage ({named}) to {intent.path}"
    triggers = Triggers(browser.url, paths=(intent.path,), hazard=hazard, state=" ".join(hosts))
    return BrowserAim(triggers, state)


async def resize(browser: Browser, intent: Intent) -> Change:
    """Gives every tab the new size, including those that open later."""
    assert browser.screen
    old, (width, height) = browser.screen, parse_size(intent.viewport or "")
    browser.screen = replace(old, width=width, height=height)
    for tab in browser.tabs:
        tab.delegate.emulate_screen(browser.screen)
    # A page gets its `resize` event with its next frame.
    await browser.current.main.reader.next_frame()
    return Change("resized", text=f"{width}x{height}", was=f"{old.width}x{old.height}")


async def save_state(intent: Intent, state: StorageState) -> Change:
    assert intent.path
    await asyncio.to_thread(write_state, intent.path, state)
    return Change("saved", text=f"{intent.path} ({state})")
