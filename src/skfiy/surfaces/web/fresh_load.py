"""Loads the current page once more in a tab of its own, for `stored=`.

That tab has its own `Browser`, so its requests, errors and dialogs never reach the run's.
"""

import asyncio
import time
from contextlib import closing, suppress

from skfiy.core.probes import Unreadable
from skfiy.core.surface import StepRefused, StepWatcher
from skfiy.host.load import load_factor
from skfiy.model.errors import Fault
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.engine import EngineError
from skfiy.surfaces.web.surface import WebSurface

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.5
"""How long a page that has loaded gets to show the text."""
LATE_SECONDS = 3
"""The same, while a timer, a poll or a socket may still bring it."""
VIEW_SIZE = 8000


async def shows_afresh(browser: Browser, text: str) -> tuple[bool, str]:
    """Returns whether the page shows the text when it is loaded again, and if not, what it is."""
    url = browser.url
    beside = Browser(
        browser.delegate,
        browser.request_filter,
        browser.screen,
        browser.access,
        browser.surroundings,
    )
    beside.pdfs = browser.pdfs
    async with browser.delegate.open_beside(beside):
        surface = WebSurface(beside)
        dismissing = asyncio.create_task(_dismiss_dialogs(beside))
        try:
            with closing(await surface.load(url)) as watcher:
                is_shown = await _wait_for_text(surface, watcher, text)
        except Fault as fault:
            raise Unreadable(fault.message) from None
        finally:
            dismissing.cancel()
        is_same = surface.url == url
        return is_shown, "not on the page as it loads" if is_same else f"it leads to {surface.url}"


async def _wait_for_text(surface: WebSurface, watcher: StepWatcher, text: str) -> bool:
    """Looks only while the page is idle, since it may show a cached copy until its data comes."""
    busy_at = time.monotonic()
    while True:
        progress = await watcher.progress(POLL_SECONDS)
        with suppress(StepRefused):  # A dialog is about to be dismissed.
            if progress.work or progress.is_silent or progress.is_blocked:
                busy_at = time.monotonic()
            elif await _shows_text_or_value(surface, text):
                return True
            is_awaited = progress.late_work or progress.may_be_answered
            seconds = LATE_SECONDS if is_awaited else QUIET_SECONDS
            if time.monotonic() > busy_at + seconds * load_factor():
                return False
        await asyncio.sleep(POLL_SECONDS)


async def _shows_text_or_value(surface: WebSurface, text: str) -> bool:
    """A form shows what was stored in its fields, which `text=` does not read."""
    if await surface.shows(text):
        return True
    wanted, view = " ".join(text.split()), await surface.view(VIEW_SIZE, find=text)
    return any(wanted in " ".join((line.element.value or "").split()) for line in view.lines)


async def _dismiss_dialogs(browser: Browser) -> None:
    while True:
        for dialog in browser.dialogs.open:
            with suppress(EngineError):
                if dialog.page:
                    await dialog.page.answer_dialog(False, "")
        await asyncio.sleep(POLL_SECONDS)
