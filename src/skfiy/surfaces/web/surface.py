"""The surface for web pages, in any browser that has a delegate."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary

from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    FieldState,
    HasElements,
    HasFields,
    HasFreshLoad,
    HasFullPage,
    HasHistory,
    HasHttpSignIn,
    HasInterception,
    HasMarkupHints,
    HasPasswordFields,
    HasScripts,
    HasSelectors,
    HasStartUp,
    HiddenText,
    MarkupHints,
    PageTexts,
    Screenshot,
    ScreenshotWithheld,
    SignInHistory,
    StepRefused,
    Surface,
    Target,
    Triggers,
    View,
    ViewLine,
)
from skfiy.model.actions import InputKind, spec_of
from skfiy.model.answers import InspectResult, TabInfo
from skfiy.model.commands import Inspect
from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent, Locator, TargetQuery
from skfiy.model.steps import Finding, Status
from skfiy.surfaces.web.accessibility import find_violations
from skfiy.surfaces.web.aiming import WebAim, WebAimer, gesture_of, is_page_input
from skfiy.surfaces.web.browser import Browser, Frame, Tab
from skfiy.surfaces.web.engine import BlockedByDialog, EngineError, LoadFailure
from skfiy.surfaces.web.finding import OBSERVE_AGAIN, WebFinder, WebRefRegistry, WebTarget
from skfiy.surfaces.web.history import take_findings
from skfiy.surfaces.web.interception import Interceptor
from skfiy.surfaces.web.prompts import close_passing_prompts
from skfiy.surfaces.web.reader import DocumentReader, PageInfo
from skfiy.surfaces.web.scripts import ScriptScope
from skfiy.surfaces.web.sending import CLOSE_DIALOG, SENDERS, ArmedStep
from skfiy.surfaces.web.tab_input import TabInput
from skfiy.surfaces.web.viewing import (
    pdfs_show,
    read_hints,
    read_view,
    take_full_screenshot,
    take_screenshot,
)
from skfiy.surfaces.web.watching import WebWatcher

T = TypeVar("T")

LOAD_SECONDS = 30
HUNG_SECONDS = 2


class WebSurface(
    Surface,
    HasScripts,
    HasFullPage,
    HasHttpSignIn,
    HasStartUp,
    HasFields,
    HasHistory,
    HasPasswordFields,
    HasMarkupHints,
    HasInterception,
    HasElements,
    HasSelectors,
    HasFreshLoad,
):
    actions = tuple(SENDERS)
    CERTIFICATE_FIX: ClassVar[str | Fix] = Fix(
        "For a self-signed certificate, add {}.", Flag("insecure")
    )

    def __init__(self, browser: Browser) -> None:
        self._browser, self._refs = browser, WebRefRegistry()
        self._finder = WebFinder(browser, self._refs)
        self._aimer = WebAimer(browser, self._finder)
        self._inputs: WeakKeyDictionary[Tab, TabInput] = WeakKeyDictionary()
        self.watcher = WebWatcher(browser, self._refs)
        """The watcher of the latest step."""

    @property
    def url(self) -> str:
        return self._browser.url

    @property
    def dialog(self) -> Element | None:
        dialogs = self._browser.dialogs.open
        return dialogs[0].element if dialogs else None

    @property
    def interception(self) -> Interceptor:
        return self._browser.interceptor

    @property
    def sign_ins(self) -> SignInHistory:
        return self._browser.sign_in.history

    async def load(self, url: str) -> WebWatcher:
        try:
            async with asyncio.timeout(LOAD_SECONDS):
                failure = await self._browser.current.delegate.load(url)
        except BlockedByDialog:
            failure = None
        except TimeoutError:
            failure = LoadFailure(f"no answer in {LOAD_SECONDS} s")
        except EngineError as error:
            failure = LoadFailure(str(error))
        if not failure:
            return self.watcher
        fixes: dict[str, str | Fix] = {
            "certificate": self.CERTIFICATE_FIX,
            "blocked": Fix("Allow where it leads, with {}.", Flag("allow_origin")),
            "other": "Check the address, and that its server is up.",
        }
        message = f"Could not open {url}: {failure.message}."
        raise Fault("unreachable", message, fixes[failure.cause])

    async def switch_to_title(self, title: str) -> None:
        """Makes the tab with that title the current one, if there is one."""
        titles = await self._browser.titles()
        if tab := next((tab for tab in titles if titles[tab] == title), None):
            self._browser.switch(tab)
        self._start_watcher()

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        async def read() -> View:
            scope = await self._finder.by_ref(within) if within else None
            return await read_view(self._browser, self._refs, size, find, scope)

        try:
            return await self._retrying(read)
        except StepRefused:
            if dialog := self.dialog:
                return View(self.url, "", [ViewLine(dialog, 0, 0)])
            raise

    async def hints(self, refs: list[str]) -> dict[str, MarkupHints]:
        try:
            return await read_hints(self._refs, refs)
        except (EngineError, BlockedByDialog):
            raise StepRefused(Status.STALE, "the page has changed", OBSERVE_AGAIN) from None

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        return await self._capture(lambda: take_screenshot(self._browser, is_secret))

    async def full_picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        return await self._capture(lambda: take_full_screenshot(self._browser, is_secret))

    async def _capture(self, take: Callable[[], Awaitable[Screenshot]]) -> Screenshot:
        try:
            with self._browser.current.delegate.keep_painting():
                return await self._retrying(take)
        except StepRefused:
            raise ScreenshotWithheld("a browser dialog is open") from None

    async def inspect(self, command: Inspect) -> InspectResult:
        browser = self._browser
        if command.request:
            return await browser.requests.details(command.request)
        if command.what == "requests":
            return browser.requests.listing()
        if command.what == "accessibility":
            return await self._retrying(lambda: find_violations(browser.current, self._refs))
        if command.what == "console":
            return browser.console.listing()
        tabs = [
            TabInfo(tab.id, tab.main.url, title, tab is browser.current)
            for tab, title in (await browser.titles()).items()
        ]
        return InspectResult(tabs=tabs)

    async def page_texts(self, target: TargetQuery | None) -> PageTexts:
        return await self._in_scope(target, ScriptScope.texts)

    async def read_script(
        self,
        script: str,
        target: TargetQuery | None,
        hidden: Sequence[HiddenText],
        redact_variable: Callable[[Any], Any] | None,
        seconds: float,
    ) -> str:
        return await self._in_scope(
            target, lambda scope: scope.read(script, hidden, redact_variable, seconds)
        )

    async def _in_scope(
        self, query: TargetQuery | None, ask: Callable[[ScriptScope], Awaitable[T]]
    ) -> T:
        async def read() -> T:
            target = await self._finder.locate(query, "anything") if query else None
            return await ask(ScriptScope(self._browser.current, target))

        return await self._retrying(read)

    async def title(self) -> str:
        return (await self._page_info())["title"]

    async def shows(self, text: str) -> bool:
        answers = await self._ask_frames(lambda reader: reader.shows(text))
        if any(answer for _, answer in answers):
            return True
        frames = [frame for frame, _ in answers]
        return await self._retrying(lambda: pdfs_show(self._browser, frames, text))

    async def text_fields(self) -> list[Target]:
        answers = await self._ask_frames(DocumentReader.text_fields)
        return [self._finder.target(frame, facts) for frame, fields in answers for facts in fields]

    async def locate(self, query: TargetQuery) -> Target:
        return await self._retrying(lambda: self._finder.locate(query, "control"))

    async def count(self, query: TargetQuery) -> int:
        return await self._retrying(lambda: self._finder.count(query))

    async def text_of(self, target: Target | None) -> str | None:
        if not isinstance(target, WebTarget):
            answers = await self._ask_frames(lambda reader: reader.visible_text(None))
            return " ".join(text for _, text in answers if text)
        try:
            return await target.handle.reader.visible_text(target.handle.id)
        except (EngineError, BlockedByDialog):
            return None

    def hide_from_selectors(self, mask: Callable[[str], str]) -> None:
        self._finder.mask = mask

    async def locators(
        self, target: Target, action: str | None, may_use_role: bool
    ) -> list[Locator]:
        assert isinstance(target, WebTarget)
        try:
            prefers = spec_of(action).prefers if action else "control"
            return await self._finder.locators(target, prefers, may_use_role)
        except (EngineError, BlockedByDialog):
            return []

    async def shows_afresh(self, text: str) -> tuple[bool, str]:
        from skfiy.surfaces.web.fresh_load import shows_afresh

        return await shows_afresh(self._browser, text)

    async def field(self, target: Target) -> FieldState | None:
        assert isinstance(target, WebTarget)
        try:
            field = await target.handle.reader.read_field(target.handle.id)
        except (EngineError, BlockedByDialog):
            return None
        values = field["values"] + field["choices"]
        return FieldState(values, field["checked"], field["isPassword"], field["isSearching"])

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        if not is_page_input(intent) and not self.dialog:
            return await self._aimer.aim(intent, before_moving)
        if self.dialog and intent.spec.kind is not InputKind.DIALOG:
            await self._page_info()  # This refuses the step, since the dialog blocks the page.
        return await self._retrying(lambda: self._aimer.aim(intent, before_moving))

    async def arm(self, intent: Intent, aim: Aim) -> WebWatcher:
        assert isinstance(aim, WebAim)
        tab = self._browser.current
        if intent.spec.kind is not InputKind.UPLOAD or intent.target:
            tab.file_chooser = None
        if not aim.prompt:
            close_passing_prompts(self._browser)
        if aim.is_for_held:
            await self._arm_for_held(intent, aim)
        elif self.dialog:
            self.continue_step().accepts_dialog = intent.action == "accept"
        elif is_page_input(intent):
            await self._retrying(lambda: self._arm_frames(intent, aim))
        else:
            await self._arm_for_leaving(intent, aim)
        return self.watcher

    async def send(self, intent: Intent, aim: Aim) -> None:
        assert isinstance(aim, WebAim)
        step = ArmedStep(intent, aim, self._browser, self._finder, self._input(), self.watcher)
        # The input may open a dialog or close the page before the browser confirms it.
        with suppress(BlockedByDialog, EngineError), step.input.delegate.holding(intent.modifiers):
            await SENDERS[intent.action](step)

    async def watch_outside_input(self) -> WebWatcher:
        """Takes the baseline for an input that goes elsewhere, such as to a native menu."""
        if self.dialog:
            return self.continue_step()
        await self._retrying(lambda: self._arm_frames(Intent("accept"), WebAim(Triggers())))
        return self.watcher

    def continue_step(self) -> WebWatcher:
        """Watches the code that a dialog paused, under the baseline of the step that opened it."""
        earlier = self.watcher
        self._start_watcher()
        self.watcher.armed, self.watcher.input_frame = earlier.armed, earlier.input_frame
        self.interception.step.is_running = True
        return self.watcher

    def take_findings(self) -> list[Finding]:
        failed = [record for record in self._browser.requests.records if record.request.failed]
        findings = take_findings([e for e in self._browser.console.errors if not e.is_reported])
        findings += take_findings([record for record in failed if not record.is_reported])
        return findings + self.interception.take_findings()

    def take_passwords(self) -> set[str]:
        passwords, self._browser.passwords = self._browser.passwords, set()
        return passwords

    def _start_watcher(self) -> None:
        self.watcher = WebWatcher(self._browser, self._refs)

    def _input(self) -> TabInput:
        tab, screen = self._browser.current, self._browser.screen
        if tab not in self._inputs:
            self._inputs[tab] = TabInput(tab.delegate.input, bool(screen and screen.touch))
        return self._inputs[tab]

    async def _retrying(self, read: Callable[[], Awaitable[T]]) -> T:
        """Reads again if the document was replaced meanwhile. The core limits the time."""
        while True:
            if self._browser.current.has_crashed:
                fix = Fix("Try {}.", Call("act", "reload"))
                raise Fault("page_crashed", "The page has crashed.", fix)
            try:
                return await read()
            except EngineError:
                await asyncio.sleep(0.02)
            except BlockedByDialog:
                raise StepRefused(
                    Status.NOT_VISIBLE, "the page is covered", CLOSE_DIALOG, cover=self.dialog
                ) from None

    async def _page_info(self) -> PageInfo:
        return await self._retrying(lambda: self._browser.current.main.reader.page_info())

    async def _ask_frames(
        self, ask: Callable[[DocumentReader], Awaitable[T]]
    ) -> list[tuple[Frame, T]]:
        async def read() -> list[tuple[Frame, T]]:
            frames = await self._browser.current.visible_frames()
            return [(frame, await ask(frame.reader)) for frame in frames]

        return await self._retrying(read)

    async def _arm_for_held(self, intent: Intent, aim: WebAim) -> None:
        """Continues the step that sent the held requests, or takes a new baseline if it ended."""
        step, waiting = self.interception.step, self.interception.waiting
        is_late = not step.is_running or any(each.step is not step for each in waiting)
        if is_late and self.dialog:
            self.continue_step()
        elif is_late:
            await self._retrying(lambda: self._arm_frames(intent, aim))
        self.watcher.expect_answer_to_held(is_result=is_late or intent.action == "dismiss")

    async def _arm_for_leaving(self, intent: Intent, aim: WebAim) -> None:
        """Arms a navigation or a change of tabs, which must work on a hung or crashed page too."""
        try:
            await asyncio.wait_for(self._arm_frames(intent, aim), HUNG_SECONDS)
        except (EngineError, BlockedByDialog, TimeoutError) as error:
            if isinstance(error, TimeoutError) and intent.action != "switch":
                self._browser.current.delegate.terminate_script()
            self.interception.begin_step()
            self._start_watcher()
        self.watcher.must_load = intent.spec.kind is InputKind.NAVIGATION

    async def _arm_frames(self, intent: Intent, aim: WebAim) -> None:
        gesture, target = gesture_of(intent), aim.target
        presses = gesture in ("click", "drag")
        if aim.point and (presses or gesture == "scroll"):
            await self._input().approach(aim.point)
        readers = [frame.reader for frame in await self._browser.current.visible_frames()]
        if intent.action not in ("navigate", "reload"):
            await self._browser.sockets.before_input()
        number = self.interception.begin_step()

        async def arm(reader: DocumentReader) -> None:
            id = target.handle.id if target and target.handle.reader is reader else None
            with suppress(EngineError):
                await reader.arm(gesture, id, presses, intent.action == "type", number)

        # These go together to save a round trip. A page answers calls in their order.
        *_, is_as_aimed = await asyncio.gather(*map(arm, readers), self._is_as_aimed(intent, aim))
        self._start_watcher()
        self.watcher.armed = readers
        self.watcher.input_frame = target.handle.frame if target else None
        if target and not is_as_aimed:
            self.watcher.close()
            reason = "it changed as the pointer reached it"
            raise StepRefused(Status.STALE, reason, OBSERVE_AGAIN, target.element, may_pass=True)

    async def _is_as_aimed(self, intent: Intent, aim: WebAim) -> bool:
        if not aim.target:
            return True
        try:
            now = await self._aimer.triggers(intent, aim)
        except EngineError:
            return False
        return _letters_of(now) == _letters_of(aim.triggers)


def _letters_of(triggers: Triggers) -> list[str]:
    """Reduces labels to their letters, since a count may change without changing the control."""
    return ["".join(filter(str.isalpha, label)) for label in triggers.labels]
