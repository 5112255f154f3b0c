"""One app with two halves: its page, and the frame of native menus and dialogs around that."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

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
    Interception,
    MarkupHints,
    Screenshot,
    ScreenshotWithheld,
    SharesDesktop,
    StepRefused,
    StepWatcher,
    Surface,
    Target,
    View,
)
from skfiy.model.answers import InspectResult
from skfiy.model.commands import Inspect
from skfiy.model.elements import Element
from skfiy.model.intents import MOD, Chord, Intent, TargetQuery
from skfiy.model.steps import Finding, Status
from skfiy.surfaces.electron.watch import TwinWatch
from skfiy.surfaces.native.surface import FRAME_REF_PREFIX, NativeFrame
from skfiy.surfaces.native.targets import normalize_name
from skfiy.surfaces.web.aiming import WebAim
from skfiy.surfaces.web.finder import WebTarget
from skfiy.surfaces.web.surface import WebSurface

T = TypeVar("T")

STALL_SECONDS = 0.1
EDITING = tuple(Chord(key, (MOD,)) for key in "acvxyz")
"""An Edit menu lists these, but the page carries them out."""


class _Held(Exception):
    """A native dialog or menu is in front, and the page may not answer until that closes."""


class ElectronSurface(
    Surface,
    HasStartUp,
    HasFields,
    HasHistory,
    HasPasswordFields,
    HasMarkupHints,
    HasInterception,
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
        return None if self._is_held() else self._page.dialog

    @property
    def interception(self) -> Interception:
        return self._page.interception

    def _is_held(self) -> bool:
        return self._frame.cover is not None

    def _is_stalled(self) -> bool:
        """A page goes on beneath a menu, and shows at once what an item has done."""
        return (cover := self._frame.cover) is not None and cover.role != "menu"

    async def _unless_held(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Asks the page, and gives up once the frame turns out to hold it up."""
        if self._is_held() and await self._frame.find_cover():
            raise _Held
        return await self._unless_stalled(ask)

    async def _unless_stalled(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        asking = asyncio.create_task(ask())
        try:
            while not (await asyncio.wait([asking], timeout=STALL_SECONDS))[0]:
                if await self._frame.find_cover():
                    raise _Held
            return asking.result()
        finally:
            asking.cancel()

    async def load(self, url: str) -> StepWatcher:
        """The app has loaded what it likes, and may have hidden pages beside the one in front."""
        frame = await self._frame.load(url)
        with suppress(_Held):
            title = await self._frame.title()
            await self._unless_held(lambda: self._page.turn_to(title))
        return TwinWatch(self._page.latest_watch, frame, self._is_stalled)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        frame = await self._frame.view(size, find, within) if not _is_page_ref(within) else None
        if not _is_frame_ref(within):
            with suppress(_Held):
                page = await self._unless_held(lambda: self._page.view(size, find, within))
                return page._replace(lines=(frame.lines if frame else []) + page.lines)
        return (frame or await self._frame.view(size))._replace(url=self.url)

    async def hints(self, refs: list[str]) -> dict[str, MarkupHints]:
        with suppress(_Held):
            return await self._unless_held(lambda: self._page.hints([*filter(_is_page_ref, refs)]))
        return {}

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        """Of the half in front. A page that cannot be checked for secrets is never in it."""
        if self._frame.is_in_step:
            raise ScreenshotWithheld("a step is under way")
        with suppress(_Held):
            return await self._unless_held(lambda: self._page.picture(is_secret))
        return await self._frame.picture(is_secret)

    async def inspect(self, command: Inspect) -> InspectResult:
        return await self._page.inspect(command)

    async def title(self) -> str:
        with suppress(_Held):
            return await self._unless_held(self._page.title)
        return await self._frame.title()

    async def shows(self, text: str) -> bool:
        with suppress(_Held):
            if await self._unless_held(lambda: self._page.shows(text)):
                return True
        return await self._frame.shows(text)

    async def locate(self, query: TargetQuery) -> Target:
        if await self._is_in_frame(query):
            return await self._frame.locate(query)
        return await self._of_page(lambda: self._page.locate(query))

    async def field(self, target: Target) -> FieldState | None:
        if isinstance(target, WebTarget):
            return await self._of_page(lambda: self._page.field(target))
        return await self._frame.field(target)

    async def text_fields(self) -> list[Target]:
        with suppress(_Held):
            return await self._unless_held(self._page.text_fields)
        return await self._frame.text_fields()

    async def resume_after_approval(self) -> None:
        await self._frame.resume_after_approval()

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        await self._frame.check_desktop()
        cover = await self._frame.find_cover()
        if await self._is_for_frame(intent):
            aim = await self._frame.aim(intent, before_moving)
            # Its box is of the screen, and the picture is of the page.
            return aim if cover else replace(aim, box=None)
        aim = await self._of_page(lambda: self._page.aim(intent, before_moving))
        return replace(aim, triggers=replace(aim.triggers, app=self._frame.app.names))

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        if isinstance(aim, WebAim):
            page: StepWatcher = await self._of_page(lambda: self._page.arm(intent, aim))
            return TwinWatch(page, await self._frame.stand_by(intent), self._is_stalled)
        page = self._page.go_on()
        if not self._is_stalled():
            with suppress(_Held):
                page = await self._unless_stalled(self._page.stand_by)
        try:
            return TwinWatch(page, await self._frame.arm(intent, aim), self._is_stalled)
        except BaseException:
            if not self._is_stalled():
                page.close()
            raise

    async def send(self, intent: Intent, aim: Aim) -> None:
        if not isinstance(aim, WebAim):
            return await self._frame.send(intent, aim)
        # The input may open a dialog before the app confirms it.
        with suppress(_Held):
            await self._unless_held(lambda: self._page.send(intent, aim))
        return None

    def take_findings(self) -> list[Finding]:
        return self._page.take_findings() + self._frame.take_findings()

    def take_passwords(self) -> set[str]:
        return self._page.take_passwords()

    async def _of_page(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        try:
            return await self._unless_held(ask)
        except _Held:
            fix, cover = "Answer or close that first.", self._frame.cover
            raise StepRefused(
                Status.NOT_VISIBLE, "the page is covered", fix, cover=cover, may_pass=True
            ) from None

    async def _is_for_frame(self, intent: Intent) -> bool:
        if intent.target:
            return await self._is_in_frame(intent.target)
        if (
            intent.action in ("accept", "dismiss")
            and not self._is_held()
            and self.interception.held
        ):
            return False
        if intent.action in ("navigate", "back", "reload", "switch", "upload"):
            return False
        if self._is_held() or (self._frame.has_dialog and not self._page.dialog):
            return True
        if intent.action == "close":
            return _is_frame_ref(intent.tab)
        # A key that the page is sent never reaches the menus.
        chord = intent.chord
        return bool(chord and chord not in EDITING and await self._frame.has_shortcut(chord))

    async def _is_in_frame(self, query: TargetQuery) -> bool:
        """A name means the page's element, unless only the frame has that whole name."""
        if ref := query.ref or query.within:
            return _is_frame_ref(ref)
        if query.at:
            return self._is_held()
        in_page = None
        try:
            with suppress(_Held):
                in_page = await self._unless_held(lambda: self._page.locate(query))
        except StepRefused as refusal:
            if refusal.status is Status.AMBIGUOUS:
                return False
        if in_page and _is_whole(in_page, query):
            return False
        try:
            in_frame = await self._frame.locate(query)
        except StepRefused as refusal:
            return refusal.status is Status.AMBIGUOUS and not in_page
        return self._is_held() or not in_page or _is_whole(in_frame, query)


def _is_frame_ref(ref: str | None) -> bool:
    return ref is not None and ref.startswith(FRAME_REF_PREFIX)


def _is_page_ref(ref: str | None) -> bool:
    return ref is not None and not _is_frame_ref(ref)


def _is_whole(target: Target, query: TargetQuery) -> bool:
    return not query.name or normalize_name(target.element.name) == normalize_name(query.name)
