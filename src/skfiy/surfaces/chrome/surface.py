"""The web surface in the user's own Chrome, which adds site access and care on sensitive pages."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from skfiy.core.plan import RunPlan
from skfiy.core.surface import Aim, BeforeMoving, Screenshot, StepRefused, Target
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.actions import InputKind
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault, Refused
from skfiy.model.fixes import Call, Fix
from skfiy.model.intents import Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.policy.origins import OPAQUE_ORIGIN, host_of, origin_of
from skfiy.policy.rules import BlockedHosts, Policy, denial_fix
from skfiy.surfaces.chrome.bridge import connect_extension, read_heartbeat, require_tab
from skfiy.surfaces.web.access import PageAccess, PageDenied, RequestFilter
from skfiy.surfaces.web.aiming import is_page_input
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.chromium.extension import ANSWER_SECONDS, ExtensionBrowser, UserTab
from skfiy.surfaces.web.reader import DocumentReader
from skfiy.surfaces.web.surface import WebSurface
from skfiy.surfaces.web.surroundings import Surroundings
from skfiy.surfaces.web.watching import WebWatcher

T = TypeVar("T")

RECONNECT_SECONDS = 5
"""How long to wait for an extension that was connected within `RECENT_SECONDS`."""
RECENT_SECONDS = 60
NOT_GRANTED = "chrome_host_permission_missing"
GRANT_FIX = (
    'Ask the user to press "Grant site access" in the popup of skfiy\'s extension; then repeat.'
)
FILE_ACCESS_FIX = (
    'Ask the user to turn on "Allow access to file URLs" under Details of skfiy in '
    "chrome://extensions. That restarts the extension, so then begin again."
)
_MATCH_PATTERN = re.compile(r"(\*|https?)://(\*\.?)?([^/]*?)(?::(\d+|\*))?/.*")


async def open_chrome(
    plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup
) -> "ChromeSurface":
    """Opens a background tab in the user's Chrome, or borrows a tab that is open."""
    begin, url = plan.began.command, plan.began.url
    age = read_heartbeat(home)[0].age_seconds
    was_connected = age is not None and age < RECENT_SECONDS
    extension = await connect_extension(home, RECONNECT_SECONDS if was_connected else 0)

    async def release() -> None:
        with suppress(Fault):  # The extension also releases the tabs when the channel is lost.
            await extension.release_tabs()
        await extension.aclose()

    cleanup.add("the tabs in Chrome", release)
    policy = Policy(home, caller)
    access = SiteAccess(extension, policy)
    await extension.read_access()
    borrowed = None
    if url.startswith("tab:"):
        borrowed = await _tab_to_borrow(extension, url.removeprefix("tab:"))
        url = borrowed.url
    access.require(url)
    request_filter = RequestFilter(begin, url, policy)
    blocking = BlockingRules(extension, request_filter.origins, policy, url)
    await blocking.update()
    surroundings = replace(Surroundings.of(plan), url=url)
    browser = Browser(extension, request_filter, access=access, surroundings=surroundings)
    starting = asyncio.create_task(browser.start())
    try:
        await (extension.borrow_tab(borrowed.id) if borrowed else extension.open_tab())
        await asyncio.wait_for(starting, ANSWER_SECONDS)
    except TimeoutError:
        fix = "Close the dialog that it shows, or reload it."
        raise Fault("app_unresponsive", "The tab does not answer.", fix) from None
    finally:
        starting.cancel()
    return ChromeSurface(browser, extension, blocking, is_borrowed=bool(borrowed))


class ChromeSurface(WebSurface):
    CERTIFICATE_FIX = "Open it in Chrome yourself, and accept the certificate if you trust it."

    def __init__(
        self,
        browser: Browser,
        extension: ExtensionBrowser,
        blocking: "BlockingRules",
        is_borrowed: bool,
    ) -> None:
        super().__init__(browser)
        self._access, self._extension, self._blocking = browser.access, extension, blocking
        self._borrowed_tab = browser.tabs[0].id if is_borrowed else None

    async def load(self, url: str) -> WebWatcher:
        return self.watcher if self._borrowed_tab else await super().load(url)

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        self._access.require(self._browser.current.main.url)
        return await super().picture(is_secret)

    async def title(self) -> str:
        with _denial_as_refusal():
            return await super().title()

    async def shows(self, text: str) -> bool:
        with _denial_as_refusal():
            return await super().shows(text)

    async def locate(self, query: TargetQuery) -> Target:
        with _denial_as_refusal():
            return await super().locate(query)

    async def count(self, query: TargetQuery) -> int:
        with _denial_as_refusal():
            return await super().count(query)

    async def text_of(self, target: Target | None) -> str | None:
        with _denial_as_refusal():
            return await super().text_of(target)

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        if self._extension.is_taken_back:
            reason = "the person has canceled the debugging of Chrome"
            raise StepRefused(Status.DRIFT, reason, "End the run, and ask the user.")
        if intent.spec.kind is InputKind.UPLOAD and not self._extension.has_file_access:
            message = "Chrome does not let the extension hand a file to a page."
            raise Refused("chrome_file_access_missing", message, FILE_ACCESS_FIX)
        if (
            intent.action == "close"
            and (intent.tab or self._browser.current.id) == self._borrowed_tab
        ):
            fix = Fix("Leave it open; {} gives it back.", Call("end"))
            raise StepRefused(Status.NOT_ENABLED, "that tab is the user's own", fix)
        if intent.action == "dismiss":  # Like `back`, it must work on a page that may not be read.
            return await self._aimer.aim(intent, before_moving)
        await self._blocking.update()
        with _denial_as_refusal(except_code=NOT_GRANTED):
            if intent.url:
                self._access.require(intent.url)
            aim = await super().aim(intent, before_moving)
            if intent.action in ("accept", "reload"):
                self._access.require(aim.triggers.url)
            if not is_page_input(intent):
                return aim
            answers = await self._ask_frames(DocumentReader.hazards)
        hazards = sorted({hazard for _, found in answers for hazard in found})
        hazard = f"the page asks for a {' and a '.join(hazards)}" if hazards else ""
        return replace(aim, triggers=replace(aim.triggers, hazard=hazard))

    async def _retrying(self, read: Callable[[], Awaitable[T]]) -> T:
        """Checks access before and after each read, since a page can navigate at any time."""

        async def checked() -> T:
            self._access.require(self.url)
            try:
                return await read()
            finally:
                self._access.require(self.url)

        return await super()._retrying(checked)


class SiteAccess(PageAccess):
    """Allows a page only if the policy does not block it, and Chrome has granted its site."""

    def __init__(self, extension: ExtensionBrowser, policy: Policy) -> None:
        self._extension, self._policy = extension, policy

    def denial(self, url: str) -> PageDenied | None:
        # Such a document has no site of its own, only that of the page that created it.
        if not url or url.startswith(("about:", "data:", "blob:null", "chrome-error:")):
            return None
        if not (origin := origin_of(url)).startswith("http"):
            kind = url.partition(":")[0] if origin == OPAQUE_ORIGIN else "file"
            message = f"skfiy does not work on {kind}: pages of your own Chrome."
            return PageDenied("no_web_page", message, "Go to an http or https page.")
        try:
            decided = self._policy.host(url, is_users_browser=True)
        except BadInput as error:
            return PageDenied(error.code, error.message, error.fix)
        if decided.decision == "deny":
            return PageDenied("denied", f"{decided.reason()}.", denial_fix(decided))
        if not any(pattern_covers(each, origin) for each in self._extension.granted_patterns):
            message = f"Chrome has not given skfiy access to {origin}."
            return PageDenied(NOT_GRANTED, message, GRANT_FIX)
        return None

    def require(self, url: str) -> None:
        if denial := self.denial(url):
            if denial.code == NOT_GRANTED:
                self._extension.request_access(origin_of(url))
            raise denial


class BlockingRules:
    """Keeps Chrome's request filter in step with `--allow-origin` and the policy's hosts."""

    def __init__(
        self, extension: ExtensionBrowser, origins: set[str], policy: Policy, url: str
    ) -> None:
        self._extension, self._origins, self._url = extension, origins, url
        self._hosts, self._is_current = BlockedHosts(policy), False

    async def update(self) -> None:
        """Runs before each input, so that a change of the policy reaches an open run."""
        if self._hosts.refresh() or not self._is_current:
            self._is_current = False
            await self._extension.set_blocking(self._origins, self._hosts, self._url)
            self._is_current = True


def pattern_covers(pattern: str, origin: str) -> bool:
    """Tells whether one of Chrome's match patterns covers the origin."""
    if not (match := _MATCH_PATTERN.fullmatch(pattern)) or not (place := host_of(origin)):
        return pattern == "<all_urls>"
    (scheme, wildcard, host, port), (its_host, its_port) = match.groups(), place
    is_host = wildcard == "*" or its_host == host or (wildcard and its_host.endswith(f".{host}"))
    is_scheme = scheme in ("*", origin.partition(":")[0])
    return bool(is_host) and is_scheme and port in (None, "*", its_port)


async def _tab_to_borrow(extension: ExtensionBrowser, which: str) -> UserTab:
    tab = await require_tab(extension, None if which == "active" else int(which))
    if tab.is_in_use:
        fix = "End that run, or give a URL to get a tab of this run's own."
        raise Refused("tab_in_use", f"Another run has tab {tab.id}.", fix)
    # Any site may have written into a blank tab, and its URL does not show which.
    if not origin_of(tab.url).startswith("http"):
        fix = "Turn to an http or https page, or give a URL to get a tab of this run's own."
        raise Refused("no_web_page", f"Tab {tab.id} shows no web page.", fix)
    return tab


@contextmanager
def _denial_as_refusal(except_code: str = "") -> Iterator[None]:
    """Turns a denied page into a refused step, so that a condition on that page is false."""
    try:
        yield
    except PageDenied as denial:
        if denial.code == except_code:
            raise
        raise StepRefused(Status.DENIED, denial.message.removesuffix("."), denial.fix) from None
