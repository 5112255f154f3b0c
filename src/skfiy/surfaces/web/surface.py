"""Web pages, in a browser of the run's own."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    FieldState,
    HasFields,
    HasHistory,
    HasInterception,
    HasMarkupHints,
    HasPasswordFields,
    HasStartUp,
    MarkupHints,
    Screenshot,
    ScreenshotWithheld,
    StepRefused,
    Surface,
    Target,
    Triggers,
    View,
)
from skfiy.host.cleanup import Cleanup
from skfiy.host.home import Home
from skfiy.model.actions import InputKind, actions_of
from skfiy.model.answers import InspectResult
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, Inspect
from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.model.intents import Intent, TargetQuery
from skfiy.model.steps import Finding, Status
from skfiy.policy.rules import Policy
from skfiy.surfaces.web import history, looking
from skfiy.surfaces.web.actions import Performance
from skfiy.surfaces.web.aiming import CLICKS, KEYS, Aimer, WebAim
from skfiy.surfaces.web.cdp import CdpError, Connection
from skfiy.surfaces.web.chromium.launch import start_browser
from skfiy.surfaces.web.cookies import restore_cookies, save_cookies
from skfiy.surfaces.web.devices import screen_for
from skfiy.surfaces.web.downloads import Downloads
from skfiy.surfaces.web.fallback import Fallback
from skfiy.surfaces.web.fence import Fence
from skfiy.surfaces.web.finder import LOOK_AGAIN, Finder, WebTarget
from skfiy.surfaces.web.frames import CLOSE_DIALOG, Blocked, Document, Frame
from skfiy.surfaces.web.hands import Hands
from skfiy.surfaces.web.interception import Interceptor
from skfiy.surfaces.web.refs import Refs
from skfiy.surfaces.web.tab import Tab
from skfiy.surfaces.web.tabs import Tabs
from skfiy.surfaces.web.watch import WebWatch

T = TypeVar("T")

START_SECONDS = 30
LOAD_SECONDS = 30
HUNG_SECONDS = 2
GESTURES = {
    **dict.fromkeys(CLICKS, "click"),
    **dict.fromkeys(KEYS, "keys"),
    **dict.fromkeys(("fill", "select", "upload"), "edit"),
    **{action: action for action in ("hover", "drag", "scroll")},
}


async def open_web(begin: Begin, url: str, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    fence = Fence(begin, url, Policy(home, caller))
    browser = await start_browser(begin, caller, home, cleanup, fence.browser_flags())

    def on_loss() -> Fault:
        fix = "`skfiy end` still writes the reports; then begin again."
        return Fault("browser_closed", "The browser has closed or crashed.", fix)

    fallback = Fallback(browser.writer.get_extra_info("socket").fileno(), cleanup)
    connection = Connection(browser.messages(), browser.send, on_loss, fallback.add)
    tabs = Tabs(connection, screen_for(begin))
    tabs.on_session = fence.offline.add
    downloads = Downloads(connection.browser, browser.scratch / "downloads")
    try:
        async with asyncio.timeout(START_SECONDS):
            await fence.put_up(connection.browser, tabs.interceptor)
            await tabs.start()
            if profile := browser.profile:
                await restore_cookies(connection.browser, profile)
                cleanup.add("the cookies", lambda: save_cookies(connection.browser, profile))
    except (Fault, CdpError, TimeoutError) as error:
        await asyncio.wait([browser.program.exited], timeout=1)
        message = f"The browser did not start. {browser.last_words() or 'It printed nothing.'}"
        fix = "Remove that cause, or set SKFIY_BROWSER to another browser."
        raise Fault("browser_failed", message, fix) from error
    return WebSurface(tabs, downloads, fence)


class WebSurface(
    Surface, HasStartUp, HasFields, HasHistory, HasPasswordFields, HasMarkupHints, HasInterception
):
    actions = actions_of(
        InputKind.POINTER,
        InputKind.KEYS,
        InputKind.VALUE,
        InputKind.UPLOAD,
        InputKind.DIALOG,
        InputKind.NAVIGATION,
        InputKind.TAB,
    )
    CERTIFICATE_FIX = "For a self-signed certificate, add --insecure."

    def __init__(self, tabs: Tabs, downloads: Downloads, fence: Fence) -> None:
        self._tabs, self._downloads, self._refs = tabs, downloads, Refs()
        self._finder = Finder(tabs, self._refs)
        self._aimer = Aimer(tabs, self._finder, fence)
        self._hands_of: WeakKeyDictionary[Tab, Hands] = WeakKeyDictionary()
        self._watch = WebWatch(tabs, downloads, self._refs)

    @property
    def url(self) -> str:
        return self._tabs.url

    @property
    def dialog(self) -> Element | None:
        return self._tabs.dialogs.open[0].element if self._tabs.dialogs.open else None

    @property
    def interception(self) -> Interceptor:
        return self._tabs.interceptor

    @property
    def latest_watch(self) -> WebWatch:
        return self._watch

    @property
    def _hands(self) -> Hands:
        tab = self._tabs.current
        if tab not in self._hands_of:
            screen = self._tabs.screen
            self._hands_of[tab] = Hands(tab, self._tabs.dialogs, bool(screen and screen.touch))
        return self._hands_of[tab]

    async def _steadily(self, read: Callable[[], Awaitable[T]]) -> T:
        """Reads again if the document was replaced meanwhile. The guard limits the time."""
        while True:
            if self._tabs.current.has_crashed:
                raise Fault("page_crashed", "The page has crashed.", "Try `skfiy act reload`.")
            try:
                return await read()
            except CdpError:
                await asyncio.sleep(0.02)
            except Blocked:
                reason = "the page is covered"
                raise StepRefused(
                    Status.NOT_VISIBLE, reason, CLOSE_DIALOG, cover=self.dialog
                ) from None

    async def load(self, url: str) -> WebWatch:
        fix = "Check the address, and that its server is up."
        try:
            asking = self._tabs.current.session.ask("Page.navigate", url=url)
            async with asyncio.timeout(LOAD_SECONDS):
                failure = (await self._tabs.dialogs.unless_blocked(asking)).get("errorText", "")
        except Blocked:
            failure = ""
        except TimeoutError:
            failure = f"no answer in {LOAD_SECONDS} s"
        except CdpError as error:
            failure = str(error)
        if failure and "RESPONSE_CODE" not in failure:
            fix = self.CERTIFICATE_FIX if "CERT" in failure else fix
            fix = "Allow where it leads, with --allow-origin." if "BLOCKED" in failure else fix
            raise Fault("unreachable", f"Could not open {url}: {failure}.", fix)
        return self._watch

    async def turn_to(self, title: str) -> None:
        """Makes the tab with that title the current one, if there is one."""
        titles = await self._tabs.titles()
        if tab := next((tab for tab in self._tabs.open if titles[tab] == title), None):
            self._tabs.switch(tab)
        self._watch = WebWatch(self._tabs, self._downloads, self._refs)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        async def read() -> View:
            scope = await self._finder.by_ref(within) if within else None
            return await looking.view(self._tabs.current, self._refs, size, find, scope)

        try:
            return await self._steadily(read)
        except StepRefused:
            if dialog := self.dialog:
                return looking.dialog_view(self.url, dialog)
            raise

    async def hints(self, refs: list[str]) -> dict[str, MarkupHints]:
        try:
            return await looking.hints(self._refs, refs)
        except (CdpError, Blocked):
            raise StepRefused(Status.STALE, "the page has changed", LOOK_AGAIN) from None

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        tabs = self._tabs
        try:
            return await self._steadily(
                lambda: looking.picture(tabs.current, tabs.screen, is_secret)
            )
        except StepRefused:
            raise ScreenshotWithheld("a browser dialog is open") from None

    async def inspect(self, command: Inspect) -> InspectResult:
        return await history.inspect(self._tabs, command)

    async def title(self) -> str:
        page = await self._steadily(lambda: self._tabs.current.main.reader.call("page"))
        return str(page["title"])

    async def _ask_frames(self, name: str, *args: object) -> list[tuple[Frame, Any]]:
        async def read() -> list[tuple[Frame, Any]]:
            frames = await self._tabs.current.shown_frames(refresh=False)
            return [(frame, await frame.reader.call(name, *args)) for frame in frames]

        return await self._steadily(read)

    async def shows(self, text: str) -> bool:
        return any(answer for _, answer in await self._ask_frames("shows", text))

    async def text_fields(self) -> list[Target]:
        answers = await self._ask_frames("fields")
        return [self._finder.target(frame, facts) for frame, all in answers for facts in all]

    async def locate(self, query: TargetQuery) -> Target:
        return await self._steadily(lambda: self._finder.locate(query, "control"))

    async def field(self, target: Target) -> FieldState | None:
        assert isinstance(target, WebTarget)
        try:
            found = await target.handle.reader.call("field", target.handle.id)
        except (CdpError, Blocked):
            return None
        values = found["values"] + found["choices"]
        return FieldState(values, found["checked"], found["isPassword"], found["isSearching"])

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        if intent.action not in GESTURES and not self.dialog:
            return await self._aimer.aim(intent, before_moving)
        if self.dialog and intent.action not in ("accept", "dismiss"):
            await self._steadily(lambda: self._tabs.current.main.reader.call("page"))
        return await self._steadily(lambda: self._aimer.aim(intent, before_moving))

    async def arm(self, intent: Intent, aim: Aim) -> WebWatch:
        assert isinstance(aim, WebAim)
        tab = self._tabs.current
        if intent.action != "upload" or intent.target:
            tab.file_chooser = None
        if aim.is_for_held:
            await self._arm_for_held(intent, aim)
        elif self.dialog:
            self.go_on().is_accepting = intent.action == "accept"
        elif intent.action in GESTURES:
            await self._steadily(lambda: self._arm_frames(intent, aim))
        else:
            await self._arm_for_leaving(intent, aim)
        return self._watch

    async def stand_by(self) -> WebWatch:
        """Takes the baseline for an input that goes to something else."""
        if self.dialog:
            return self.go_on()
        await self._steadily(lambda: self._arm_frames(Intent("accept"), WebAim(Triggers())))
        return self._watch

    def go_on(self) -> WebWatch:
        """What a dialog held up goes on under the baseline of the step that opened it."""
        earlier, self._watch = self._watch, WebWatch(self._tabs, self._downloads, self._refs)
        self._watch.armed, self._watch.focus = earlier.armed, earlier.focus
        self.interception.step.is_under_way = True
        return self._watch

    async def _arm_for_held(self, intent: Intent, aim: WebAim) -> None:
        """The step that sent them goes on. One that had ended has no baseline any more."""
        interceptor = self.interception
        step = interceptor.step
        is_late = not step.is_under_way or any(p.step is not step for p in interceptor.waiting)
        if is_late and self.dialog:
            self.go_on()
        elif is_late:
            await self._steadily(lambda: self._arm_frames(intent, aim))
        self._watch.expect_answer(is_told=is_late or intent.action == "dismiss")

    async def _arm_for_leaving(self, intent: Intent, aim: WebAim) -> None:
        """Leaving is the way out of a page that hangs or has crashed."""
        try:
            await asyncio.wait_for(self._arm_frames(intent, aim), HUNG_SECONDS)
        except (CdpError, Blocked, TimeoutError) as error:
            if isinstance(error, TimeoutError) and intent.action != "switch":
                self._tabs.current.session.tell("Runtime.terminateExecution")
            self.interception.begin_step()
            self._watch = WebWatch(self._tabs, self._downloads, self._refs)
        self._watch.must_load = intent.action in ("navigate", "back", "reload")

    async def _arm_frames(self, intent: Intent, aim: WebAim) -> None:
        action, target = intent.action, aim.target
        presses = action in (*CLICKS, "drag")
        if aim.point and (presses or action == "scroll"):
            await self._hands.approach(aim.point)
        frames = await self._tabs.current.shown_frames(refresh=False)
        readers = [frame.reader for frame in frames]
        if action not in ("navigate", "reload"):
            await self._tabs.sockets.before_input()
        gesture, number = GESTURES.get(action, "other"), self.interception.begin_step()

        async def arm(reader: Document) -> None:
            id = target.handle.id if target and target.handle.reader is reader else None
            with suppress(CdpError):
                await reader.call("arm", gesture, id, presses, action == "type", number)

        # Asked together, to spare a round trip. A page answers in the order of the questions.
        *_, is_as_aimed = await asyncio.gather(*map(arm, readers), self._is_as_aimed(intent, aim))
        self._watch = WebWatch(self._tabs, self._downloads, self._refs)
        self._watch.armed, self._watch.focus = readers, target.handle.frame if target else None
        if target and not is_as_aimed:
            self._watch.close()
            reason = "it changed as the pointer reached it"
            raise StepRefused(Status.STALE, reason, LOOK_AGAIN, target.element, may_pass=True)

    async def _is_as_aimed(self, intent: Intent, aim: WebAim) -> bool:
        if not aim.target:
            return True
        try:
            now = await self._aimer.triggers(intent, aim)
        except CdpError:
            return False
        return list(map(_words, now.labels)) == list(map(_words, aim.triggers.labels))

    async def send(self, intent: Intent, aim: Aim) -> None:
        assert isinstance(aim, WebAim)
        play = Performance(intent, aim, self._tabs, self._finder, self._hands, self._watch).play
        # The input may open a dialog or close the page before the browser confirms it.
        with suppress(Blocked, CdpError):
            await play()

    def take_findings(self) -> list[Finding]:
        return history.take_findings(self._tabs) + self.interception.take_findings()

    def take_passwords(self) -> set[str]:
        passwords, self._tabs.passwords = self._tabs.passwords, set()
        return passwords


def _words(label: str) -> str:
    """A count in a label may tick without changing what the control does."""
    return "".join(filter(str.isalpha, label))
