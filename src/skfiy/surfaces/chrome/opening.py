"""Takes hold of one tab of the user's Chrome: a new one behind the others, or one that is open."""

import asyncio
from contextlib import suppress

from skfiy.core.surface import Surface
from skfiy.host.cleanup import Cleanup
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.policy.origins import origin_of
from skfiy.policy.rules import Policy
from skfiy.surfaces.chrome.access import SiteAccess
from skfiy.surfaces.chrome.blocking import Blocking
from skfiy.surfaces.chrome.bridge import ANSWER_SECONDS, Bridge, read_beat
from skfiy.surfaces.chrome.surface import ChromeSurface
from skfiy.surfaces.chrome.tabs import ChromeTabs
from skfiy.surfaces.web.cdp import Json
from skfiy.surfaces.web.fence import Fence

RETURN_SECONDS = 5
"""How long an extension that was connected a moment ago is waited for."""
LATELY_SECONDS = 60


async def open_chrome(
    begin: Begin, url: str, caller: Caller, home: Home, cleanup: Cleanup
) -> Surface:
    age = read_beat(home)[0].age_seconds
    bridge = await Bridge.dial(home, RETURN_SECONDS * (age is not None and age < LATELY_SECONDS))

    async def let_go() -> None:
        with suppress(Fault):  # The extension lets go by itself when a channel is lost.
            await bridge.ask("skfiy.release")
        await bridge.aclose()

    cleanup.add("the tabs in Chrome", let_go)
    policy = Policy(home, caller)
    access = SiteAccess(bridge.connection.browser, policy)
    access.update(await bridge.ask("skfiy.access"))
    tab = None
    if url.startswith("tab:"):
        tab = await _tab_to_borrow(bridge, url.removeprefix("tab:"))
        url = tab["url"]
    access.require(url)
    fence = Fence(begin, url, policy)
    blocking = Blocking(bridge, fence.origins, policy, url)
    await blocking.update()
    tabs = ChromeTabs(bridge.connection, access, fence)
    starting = asyncio.create_task(tabs.start())
    try:
        await (
            bridge.ask("skfiy.tab.borrow", tabId=tab["id"]) if tab else bridge.ask("skfiy.tab.open")
        )
        await asyncio.wait_for(starting, ANSWER_SECONDS)
    except TimeoutError:
        fix = "Close the dialog that it shows, or reload it."
        raise Fault("app_unresponsive", "The tab does not answer.", fix) from None
    finally:
        starting.cancel()
    return ChromeSurface(tabs, access, fence, blocking, is_borrowed=bool(tab))


async def _tab_to_borrow(bridge: Bridge, which: str) -> Json:
    tab = await find_tab(bridge, None if which == "active" else int(which))
    if tab["isHeld"]:
        fix = "End that run, or give a URL to get a tab of this run's own."
        raise Refused("tab_in_use", f"Another run has tab {tab['id']}.", fix)
    # A blank tab may hold what any site wrote into it, and does not tell which.
    if not origin_of(tab["url"]).startswith("http"):
        fix = "Turn to an http or https page, or give a URL to get a tab of this run's own."
        raise Refused("no_web_page", f"Tab {tab['id']} shows no web page.", fix)
    return tab


async def find_tab(bridge: Bridge, id: int | None) -> Json:
    """With no id, the active one."""
    if (id or 0) < 2**31 and (tab := await bridge.ask("skfiy.tab.find", tabId=id)):
        return tab
    fix = "`skfiy chrome status` and the extension's popup give the active tab's id."
    raise BadInput(
        "unknown_tab", f"Chrome has no {'active tab' if id is None else f'tab {id}'}.", fix
    )
