"""The web surface, with what the user's own browser adds: site access, and sensitive pages."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from skfiy.core.surface import Aim, BeforeMoving, Screenshot, StepRefused, Target
from skfiy.model.errors import Refused
from skfiy.model.intents import Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.surfaces.chrome.access import MISSING, SiteAccess
from skfiy.surfaces.chrome.blocking import Blocking
from skfiy.surfaces.chrome.downloads import ChromeDownloads
from skfiy.surfaces.chrome.tabs import ChromeTabs
from skfiy.surfaces.web.access import Barred
from skfiy.surfaces.web.fence import Fence
from skfiy.surfaces.web.surface import GESTURES, WebSurface
from skfiy.surfaces.web.watch import WebWatch

T = TypeVar("T")

ALLOW_FILES = (
    'Ask the user to turn on "Allow access to file URLs" under Details of skfiy in '
    "chrome://extensions. That restarts the extension, so then begin again."
)


class ChromeSurface(WebSurface):
    CERTIFICATE_FIX = "Open it in Chrome yourself, and accept the certificate if you trust it."
    _tabs: ChromeTabs

    def __init__(
        self,
        tabs: ChromeTabs,
        access: SiteAccess,
        fence: Fence,
        blocking: Blocking,
        is_borrowed: bool,
    ) -> None:
        super().__init__(tabs, ChromeDownloads(tabs.connection.browser), fence)
        self._access, self._blocking = access, blocking
        self._borrowed = tabs.open[0].id if is_borrowed else None

    async def _steadily(self, read: Callable[[], Awaitable[T]]) -> T:
        """Afterwards too, as a page can leave for another site at any time."""

        async def checked() -> T:
            self._access.require(self.url)
            try:
                return await read()
            finally:
                self._access.require(self.url)

        return await super()._steadily(checked)

    async def load(self, url: str) -> WebWatch:
        return self._watch if self._borrowed else await super().load(url)

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        """A tab behind another is drawn only while it is filmed. The film itself is of no use."""
        session = self._tabs.current.session
        self._access.require(self.url)
        session.tell("Page.startScreencast", maxWidth=16, maxHeight=16, everyNthFrame=1000)
        try:
            return await super().picture(is_secret)
        finally:
            session.tell("Page.stopScreencast")

    async def title(self) -> str:
        with _as_refusal():
            return await super().title()

    async def shows(self, text: str) -> bool:
        with _as_refusal():
            return await super().shows(text)

    async def locate(self, query: TargetQuery) -> Target:
        with _as_refusal():
            return await super().locate(query)

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        if self._tabs.is_taken_back:
            reason = "the person has canceled the debugging of Chrome"
            raise StepRefused(Status.DRIFT, reason, "End the run, and ask the user.")
        if intent.action == "upload" and not self._access.has_files:
            message = "Chrome does not let the extension hand a file to a page."
            raise Refused("chrome_file_access_missing", message, ALLOW_FILES)
        if intent.action == "close" and (intent.tab or self._tabs.current.id) == self._borrowed:
            fix = "Leave it open; `skfiy end` gives it back."
            raise StepRefused(Status.NOT_ENABLED, "that tab is the user's own", fix)
        if intent.action == "dismiss":  # Like `back`, a way out of a page that may not be read.
            return await self._aimer.aim(intent, before_moving)
        await self._blocking.update()
        with _as_refusal(but=MISSING):
            if intent.url:
                self._access.require(intent.url)
            aim = await super().aim(intent, before_moving)
            if intent.action in ("accept", "reload"):
                self._access.require(aim.triggers.url)
            if intent.action not in GESTURES:
                return aim
            frames = await self._ask_frames("hazards")
        hazards = sorted({hazard for _, found in frames for hazard in found})
        hazard = f"the page asks for a {' and a '.join(hazards)}" if hazards else ""
        return replace(aim, triggers=replace(aim.triggers, hazard=hazard))


@contextmanager
def _as_refusal(but: str = "") -> Iterator[None]:
    """A step then gets a status, and a condition on a page that cannot be read does not hold."""
    try:
        yield
    except Barred as barred:
        if barred.code == but:
            raise
        raise StepRefused(Status.DENIED, barred.message.removesuffix("."), barred.fix) from None
