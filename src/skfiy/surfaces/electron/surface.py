"""The surface for an Electron app: its web page, and the native frame of menus and dialogs."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    FieldState,
    HasElements,
    HasFields,
    HasHistory,
    HasInterception,
    HasMarkupHints,
    HasPasswordFields,
    HasScripts,
    HasSelectors,
    HasStartUp,
    HiddenText,
    Interception,
    MarkupHints,
    PageTexts,
    Screenshot,
    ScreenshotWithheld,
    SharesDesktop,
    SideEffects,
    StepProgress,
    StepRefused,
    StepWatcher,
    Surface,
    Target,
    View,
)
from skfiy.model.actions import InputKind
from skfiy.model.answers import InspectResult
from skfiy.model.commands import Inspect
from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.model.intents import MOD, Chord, Intent, Locator, TargetQuery
from skfiy.model.steps import Finding, Status
from skfiy.surfaces.native.surface import FRAME_REF_PREFIX, NativeFrame
from skfiy.surfaces.native.targets import normalize_name
from skfiy.surfaces.web.aiming import WebAim
from skfiy.surfaces.web.finding import WebTarget
from skfiy.surfaces.web.surface import WebSurface

T = TypeVar("T")

FROZEN_CHECK_SECONDS = 0.1
EDITING_SHORTCUTS = tuple(Chord(key, (MOD,)) for key in "acvxyz")
"""An Edit menu lists these shortcuts, but the page carries them out."""
DIALOG_SECONDS = 1.5
"""How long the app gets to show the page's `alert` or `confirm` as a window of its own."""
FRAME_POLL_SECONDS = 0.02


class _PageCovered(Exception):
    """A native dialog or menu is in front, and the page may not answer until that closes."""


class ElectronSurface(
    Surface,
    HasStartUp,
    HasFields,
    HasElements,
    HasSelectors,
    HasHistory,
    HasPasswordFields,
    HasMarkupHints,
    HasInterception,
    HasScripts,
    SharesDesktop,
):
    actions = WebSurface.actions

    def __init__(self, page: WebSurface, frame: NativeFrame) -> None:
        self._page, self._frame = page, frame

    @property
    def url(self) -> str:
        return self._page.url

    @property
    def dialog(self) -> Element | None:
        return None if self._is_covered() else self._page.dialog

    @property
    def interception(self) -> Interception:
        return self._page.interception

    def _is_covered(self) -> bool:
        return self._frame.cover is not None

    def _is_frozen(self) -> bool:
        """Tells whether a native dialog has stopped the page. A page keeps running under a menu."""
        return (cover := self._frame.cover) is not None and cover.role != "menu"

    async def _unless_covered(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Asks the page, or raises `_PageCovered` if a native dialog or menu covers it."""
        if self._is_covered() and await self._frame.find_cover():
            raise _PageCovered
        return await self._unless_frozen(ask)

    async def _unless_frozen(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Asks the page, and looks for a native dialog or menu only if the page is slow."""
        asking = asyncio.create_task(ask())
        try:
            while not (await asyncio.wait([asking], timeout=FROZEN_CHECK_SECONDS))[0]:
                if await self._frame.find_cover():
                    raise _PageCovered
            return asking.result()
        finally:
            asking.cancel()

    async def load(self, url: str) -> StepWatcher:
        """Loads nothing, but picks the page that is in front. An app may have hidden ones too."""
        frame = await self._frame.load(url)
        with suppress(_PageCovered):
            title = await self._frame.title()
            await self._unless_covered(lambda: self._page.switch_to_title(title))
        return ElectronWatcher(self._page.watcher, frame, self._is_frozen)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        frame = await self._frame.view(size, find, within) if not _is_page_ref(within) else None
        if not _is_frame_ref(within):
            with suppress(_PageCovered):
                page = await self._unless_covered(lambda: self._page.view(size, find, within))
                return page._replace(lines=(frame.lines if frame else []) + page.lines)
        return (frame or await self._frame.view(size))._replace(url=self.url)

    async def hints(self, refs: list[str]) -> dict[str, MarkupHints]:
        with suppress(_PageCovered):
            return await self._unless_covered(
                lambda: self._page.hints([*filter(_is_page_ref, refs)])
            )
        return {}

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        """Captures the page, or what covers it. A page that cannot be checked is never captured."""
        if self._frame.is_in_step:
            raise ScreenshotWithheld("a step is under way")
        with suppress(_PageCovered):
            return await self._unless_covered(lambda: self._page.picture(is_secret))
        return await self._frame.picture(is_secret)

    async def inspect(self, command: Inspect) -> InspectResult:
        if command.what == "accessibility":
            return await self._require_page(lambda: self._page.inspect(command))
        return await self._page.inspect(command)

    async def page_texts(self, target: TargetQuery | None) -> PageTexts:
        return await self._require_page(lambda: self._page.page_texts(target))

    async def read_script(
        self,
        script: str,
        target: TargetQuery | None,
        hidden: Sequence[HiddenText],
        redact_variable: Callable[[Any], Any] | None,
        seconds: float,
    ) -> str:
        return await self._require_page(
            lambda: self._page.read_script(script, target, hidden, redact_variable, seconds)
        )

    async def title(self) -> str:
        with suppress(_PageCovered):
            return await self._unless_covered(self._page.title)
        return await self._frame.title()

    async def shows(self, text: str) -> bool:
        with suppress(_PageCovered):
            if await self._unless_covered(lambda: self._page.shows(text)):
                return True
        return await self._frame.shows(text)

    async def locate(self, query: TargetQuery) -> Target:
        if await self._is_in_frame(query):
            return await self._frame.locate(query)
        return await self._require_page(lambda: self._page.locate(query))

    async def count(self, query: TargetQuery) -> int:
        if await self._is_in_frame(query):
            return await self._frame.count(query)
        return await self._require_page(lambda: self._page.count(query))

    async def text_of(self, target: Target | None) -> str | None:
        if isinstance(target, WebTarget) or not (target or self._is_covered()):
            return await self._require_page(lambda: self._page.text_of(target))
        return await self._frame.text_of(target)

    def hide_from_selectors(self, mask: Callable[[str], str]) -> None:
        self._page.hide_from_selectors(mask)

    async def locators(
        self, target: Target, action: str | None, may_use_role: bool
    ) -> list[Locator]:
        if not isinstance(target, WebTarget):
            return []
        return await self._require_page(lambda: self._page.locators(target, action, may_use_role))

    async def field(self, target: Target) -> FieldState | None:
        if isinstance(target, WebTarget):
            return await self._require_page(lambda: self._page.field(target))
        return await self._frame.field(target)

    async def text_fields(self) -> list[Target]:
        with suppress(_PageCovered):
            return await self._unless_covered(self._page.text_fields)
        return await self._frame.text_fields()

    async def resume_after_approval(self) -> None:
        await self._frame.resume_after_approval()

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        await self._frame.check_desktop()
        cover = await self._frame.find_cover()
        if await self._is_for_frame(intent):
            aim = await self._frame.aim(intent, before_moving)
            # The box is in screen coordinates, but the screenshot shows only the page.
            return aim if cover else replace(aim, box=None)
        aim = await self._require_page(lambda: self._page.aim(intent, before_moving))
        return replace(aim, triggers=replace(aim.triggers, app=self._frame.app.names))

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        if isinstance(aim, WebAim):
            page: StepWatcher = await self._require_page(lambda: self._page.arm(intent, aim))
            return ElectronWatcher(
                page, await self._frame.watch_during_page_input(intent), self._is_frozen
            )
        page = self._page.continue_step()
        if not self._is_frozen():
            with suppress(_PageCovered):
                page = await self._unless_frozen(self._page.watch_outside_input)
        try:
            return ElectronWatcher(page, await self._frame.arm(intent, aim), self._is_frozen)
        except BaseException:
            if not self._is_frozen():
                page.close()
            raise

    async def send(self, intent: Intent, aim: Aim) -> None:
        if not isinstance(aim, WebAim):
            return await self._frame.send(intent, aim)
        # The input may open a dialog before the app confirms it.
        with suppress(_PageCovered):
            await self._unless_covered(lambda: self._page.send(intent, aim))
        return None

    def take_findings(self) -> list[Finding]:
        return self._page.take_findings() + self._frame.take_findings()

    def take_passwords(self) -> set[str]:
        return self._page.take_passwords()

    async def _require_page(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        try:
            return await self._unless_covered(ask)
        except _PageCovered:
            fix, cover = "Answer or close that first.", self._frame.cover
            raise StepRefused(
                Status.NOT_VISIBLE, "the page is covered", fix, cover=cover, may_pass=True
            ) from None

    async def _is_for_frame(self, intent: Intent) -> bool:
        if intent.spec.kind is InputKind.SCRIPT:
            return False
        if intent.target:
            return await self._is_in_frame(intent.target)
        kind = intent.spec.kind
        if kind is InputKind.DIALOG and not self._is_covered() and self.interception.held:
            return False
        if kind in (InputKind.NAVIGATION, InputKind.UPLOAD) or intent.action == "switch":
            return False
        if self._is_covered() or (self._frame.has_dialog and not self._page.dialog):
            return True
        if intent.action == "close":
            return _is_frame_ref(intent.tab)
        # A key that is sent to the page never reaches the native menus.
        chord = intent.chord
        return bool(
            chord and chord not in EDITING_SHORTCUTS and await self._frame.has_shortcut(chord)
        )

    async def _is_in_frame(self, query: TargetQuery) -> bool:
        """A name means the page's element, unless only the frame has that whole name."""
        if ref := query.ref or query.within:
            return _is_frame_ref(ref)
        if query.test_id or query.selector:
            return False
        if query.at:
            return self._is_covered()
        in_page = None
        try:
            with suppress(_PageCovered):
                in_page = await self._unless_covered(lambda: self._page.locate(query))
        except StepRefused as refusal:
            if refusal.status is Status.AMBIGUOUS:
                return False
        if in_page and _has_whole_name(in_page, query):
            return False
        try:
            in_frame = await self._frame.locate(query)
        except StepRefused as refusal:
            return refusal.status is Status.AMBIGUOUS and not in_page
        return self._is_covered() or not in_page or _has_whole_name(in_frame, query)


class ElectronWatcher:
    """Watches the page and the native frame, since either may respond to input to the other."""

    def __init__(
        self, page: StepWatcher, frame: StepWatcher, is_frozen: Callable[[], bool]
    ) -> None:
        self._page, self._frame, self._is_frozen = page, frame, is_frozen
        self._page_progress = StepProgress()
        self._blocked_at = 0.0
        self._was_frozen = is_frozen()

    async def progress(self, patience: float) -> StepProgress:
        asking = None if self._is_frozen() else asyncio.create_task(self._ask_page(patience))
        try:
            frame = await self._frame.progress(
                min(patience, FRAME_POLL_SECONDS) if asking else patience
            )
            if asking:
                await asking
        finally:
            if asking:
                asking.cancel()
        if self._is_frozen():
            return self._while_frozen(frame)
        if not asking:
            await self._ask_page(0)
        return self._combine(self._page_progress, frame)

    def side_effects(self) -> SideEffects:
        return self._page.side_effects()

    def close(self) -> None:
        self._frame.close()
        # Code that a dialog has paused will continue under this baseline.
        if not self._is_frozen():
            self._page.close()

    async def _ask_page(self, patience: float) -> None:
        page = StepProgress()
        with suppress(Fault):  # The app has quit, which the frame's watcher reports.
            page = await self._page.progress(patience)
        self._page_progress = page

    def _while_frozen(self, frame: StepProgress) -> StepProgress:
        """Adds the page's earlier changes, without waiting for a page that may not answer."""
        earlier = [] if self._was_frozen else self._page_progress.changes
        frame.changes = [each for each in earlier if each.kind != "dialog"] + frame.changes
        return frame

    def _combine(self, page: StepProgress, frame: StepProgress) -> StepProgress:
        now = time.monotonic()
        self._blocked_at = (self._blocked_at or now) if page.is_blocked else 0
        if page.is_blocked and now < self._blocked_at + DIALOG_SECONDS:
            return StepProgress(page.changes, work=["a dialog is opening"])
        # A window's title follows that of its page.
        repeated = {"title"} & {change.kind for change in page.changes}
        is_late = bool(frame.changes) and not page.changes
        return replace(
            page,
            changes=page.changes + [each for each in frame.changes if each.kind not in repeated],
            glimpsed=page.glimpsed + frame.glimpsed,
            work=page.work + frame.work,
            # The page's response to native input cannot be attributed, so it is watched for longer.
            is_lingering=page.is_lingering or frame.is_lingering or (page.is_doubtful and is_late),
            is_doubtful=page.is_doubtful or frame.is_doubtful,
            is_silent=page.is_silent or frame.is_silent,
            failure=page.failure or frame.failure,
        )


def _is_frame_ref(ref: str | None) -> bool:
    return ref is not None and ref.startswith(FRAME_REF_PREFIX)


def _is_page_ref(ref: str | None) -> bool:
    return ref is not None and not _is_frame_ref(ref)


def _has_whole_name(target: Target, query: TargetQuery) -> bool:
    return not query.name or normalize_name(target.element.name) == normalize_name(query.name)
