"""Follows one step in both halves of an app. Either may answer an input to the other."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from skfiy.core.surface import SideEffects, StepProgress, StepWatcher
from skfiy.model.errors import Fault

DIALOG_SECONDS = 1.5
"""How long the app gets to show the page's `alert` or `confirm` as a window of its own."""
LINGER = 0.02


class TwinWatch:
    def __init__(
        self, page: StepWatcher, frame: StepWatcher, is_stalled: Callable[[], bool]
    ) -> None:
        self._page, self._frame, self._is_stalled = page, frame, is_stalled
        self._of_page = StepProgress()
        self._blocked_at = 0.0
        self._was_stalled = is_stalled()

    async def progress(self, patience: float) -> StepProgress:
        asking = None if self._is_stalled() else asyncio.create_task(self._ask_page(patience))
        try:
            frame = await self._frame.progress(min(patience, LINGER) if asking else patience)
            if asking:
                await asking
        finally:
            if asking:
                asking.cancel()
        if self._is_stalled():
            return self._while_stalled(frame)
        if not asking:
            await self._ask_page(0)
        return self._joined(self._of_page, frame)

    def traces(self) -> SideEffects:
        return self._page.traces()

    def close(self) -> None:
        self._frame.close()
        # What the dialog held up goes on under this baseline.
        if not self._is_stalled():
            self._page.close()

    async def _ask_page(self, patience: float) -> None:
        page = StepProgress()
        with suppress(Fault):  # The app has quit, which its windows tell.
            page = await self._page.progress(patience)
        self._of_page = page

    def _while_stalled(self, frame: StepProgress) -> StepProgress:
        """The page may answer nothing now, and is not waited for."""
        earlier = [] if self._was_stalled else self._of_page.changes
        frame.changes = [each for each in earlier if each.kind != "dialog"] + frame.changes
        return frame

    def _joined(self, page: StepProgress, frame: StepProgress) -> StepProgress:
        now = time.monotonic()
        self._blocked_at = (self._blocked_at or now) if page.is_blocked else 0
        if page.is_blocked and now < self._blocked_at + DIALOG_SECONDS:
            return StepProgress(page.changes, work=["a dialog is opening"])
        # A window's title follows that of its page.
        told = {"title"} & {change.kind for change in page.changes}
        is_late = bool(frame.changes) and not page.changes
        return replace(
            page,
            changes=page.changes + [each for each in frame.changes if each.kind not in told],
            glimpsed=page.glimpsed + frame.glimpsed,
            work=page.work + frame.work,
            # The frame's input leaves no mark on what the page does about it, so that takes longer.
            is_lingering=page.is_lingering or frame.is_lingering or (page.is_doubtful and is_late),
            is_doubtful=page.is_doubtful or frame.is_doubtful,
            is_silent=page.is_silent or frame.is_silent,
            failure=page.failure or frame.failure,
        )
