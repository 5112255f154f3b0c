"""Reads a tab as lines of text, as hints about its markup, and as a screenshot."""

import math
from collections.abc import Callable
from contextlib import suppress

from skfiy.core.surface import (
    MarkupHints,
    Screenshot,
    ScreenshotWithheld,
    StepRefused,
    View,
    ViewLine,
)
from skfiy.model.elements import Box, Element
from skfiy.model.steps import Status
from skfiy.surfaces.web.browser import Browser, Frame, Tab
from skfiy.surfaces.web.devices import EmulatedScreen
from skfiy.surfaces.web.engine import EngineError
from skfiy.surfaces.web.finding import ElementHandle, WebRefRegistry
from skfiy.surfaces.web.pdf import PdfText, lines_of
from skfiy.surfaces.web.reader import DocumentReader, ScreenContent

MAX_SCREENSHOT_SIDE = 2000
MAX_FULL_PAGE_SIDE = 8000
MAX_FULL_PAGE_LENGTH = 40_000
"""Scaled down to fit, a page of more CSS pixels than this would show nothing readable."""
JPEG_QUALITY = 70


async def read_view(
    browser: Browser, refs: WebRefRegistry, size: int, find: str | None, scope: ElementHandle | None
) -> View:
    tab = browser.current
    visible = {frame.id: frame for frame in await tab.visible_frames(refresh=True)}
    lines: list[ViewLine] = []
    path_lines: set[int] = set()

    async def add_frame(frame: Frame, within: int | None, depth: int, rank: float) -> int:
        """Adds the lines of a frame and of its children, and returns how many were left out."""
        if frame.is_pdf:
            found, left_out = _pdf_lines(await browser.pdfs.text_of(frame), size, find)
            lines.extend(ViewLine(each, depth + inset, rank) for each, inset in found)
            return left_out
        reader = frame.reader
        with suppress(EngineError):
            await frame.register_closed_shadow_roots()
        outline = await reader.outline(size, find, within)
        left_out = outline["leftOut"]
        for line in outline["lines"]:
            element = refs.element(frame, reader, line)
            if line.get("isPath"):
                path_lines.add(len(lines))
            lines.append(ViewLine(element, depth + line["depth"], max(rank, line["rank"])))
            if child := visible.pop(line.get("frame", ""), None):
                with suppress(EngineError):
                    left_out += await add_frame(child, None, lines[-1].depth + 1, lines[-1].rank)
        # An `embed` or an `object` has no line under which its PDF could go.
        embedded = [each for each in visible.values() if each.is_pdf and each.parent is frame]
        for child in embedded if within is None else ():
            left_out += await add_frame(child, None, depth, max([rank, *(x.rank for x in lines)]))
        return left_out

    frame, within = (scope.frame, scope.id) if scope else (tab.main, None)
    left_out = await add_frame(frame, within, 0, 0)
    title = (await tab.main.reader.page_info())["title"]
    lines = _without_empty_paths(lines, path_lines)
    if (prompt := tab.prompt) and not (find or scope):
        lines.insert(0, ViewLine(prompt.element, 0, -math.inf))
    return View(tab.main.url, title, lines, left_out)


def _pdf_lines(pdf: PdfText, size: int, find: str | None) -> tuple[list[tuple[Element, int]], int]:
    """Returns the lines that fit, each with its depth, and how many more there are."""
    wanted, lines = " ".join((find or "").split()).casefold(), []
    if pdf.problem:
        lines.append((Element("note", f"This PDF is not read in full: {pdf.problem}."), 0))
    left_out = 0
    for number, page in enumerate(pdf.pages, 1):
        texts = [text for text in lines_of(page) if wanted in text.casefold()]
        if size < 0:
            left_out += len(texts)
        elif texts or not wanted:
            lines.append((Element("document", f"PDF page {number}"), 0))
            lines += [(Element("text", text), 1) for text in texts]
            size -= sum(map(len, texts))
    return lines, left_out


async def pdfs_show(browser: Browser, frames: list[Frame], text: str) -> bool:
    """Raises if a PDF that is not read in full might have the text, so that no condition holds."""
    pdfs = [
        await browser.pdfs.text_of(frame) for frame in frames if frame.is_pdf and frame.document
    ]
    if any(pdf.shows(text) for pdf in pdfs):
        return True
    if problem := next(filter(None, (pdf.problem for pdf in pdfs)), None):
        reason = f"a PDF is not read in full: {problem}"
        raise StepRefused(Status.NOT_VISIBLE, reason, "Check something else, such as the URL.")
    return False


def _without_empty_paths(lines: list[ViewLine], path_lines: set[int]) -> list[ViewLine]:
    """Drops the lines that only lead to a frame in which a search found nothing."""
    kept: list[ViewLine] = []
    for index, line in reversed(list(enumerate(lines))):
        if index not in path_lines or (kept and kept[-1].depth > line.depth):
            kept.append(line)
    return kept[::-1]


async def read_hints(refs: WebRefRegistry, wanted: list[str]) -> dict[str, MarkupHints]:
    ids_by_document: dict[tuple[Frame, DocumentReader], dict[str, int]] = {}
    for ref in wanted:
        if handle := refs.handle(ref):
            ids_by_document.setdefault((handle.frame, handle.reader), {})[ref] = handle.id
    hints: dict[str, MarkupHints] = {}
    for (frame, reader), ids in ids_by_document.items():
        for ref, markup in zip(ids, await reader.markup_hints(list(ids.values())), strict=True):
            hints[ref] = MarkupHints(frame.owner_url, **markup)
    return hints


async def take_screenshot(browser: Browser, is_secret: Callable[[str], bool]) -> Screenshot:
    tab, screen = browser.current, browser.screen
    before = await _check_for_secrets(browser, tab, is_secret)
    page = before[0]
    # A screenshot includes the scroll bars. A phone's take no room, and its page may be zoomed out.
    size = page if screen and screen.mobile else page["withScrollBars"]
    viewport = round(size["width"]), round(size["height"])
    screen = screen or EmulatedScreen(*viewport, page["pixelRatio"])
    shrink = min(1, MAX_SCREENSHOT_SIDE / (max(screen.width, screen.height) * screen.scale))
    zoom = screen.width / size["width"]
    clip = Box(page["x"], page["y"], size["width"], size["height"]) if shrink < 1 else None
    reader = tab.main.reader
    jpeg = await tab.delegate.screenshot(JPEG_QUALITY, clip, shrink * zoom)
    # The page may have shown a password while the screenshot was being taken.
    is_steady = (
        await _check_for_secrets(browser, tab, is_secret) == before and tab.main.document is reader
    )
    return Screenshot(jpeg, viewport, zoom * screen.scale * shrink, is_steady)


async def take_full_screenshot(browser: Browser, is_secret: Callable[[str], bool]) -> Screenshot:
    """Captures the main frame from top to bottom. Its scrolling areas show what they show now."""
    tab = browser.current
    page, *_ = await _check_for_secrets(browser, tab, is_secret, is_full_page=True)
    box, ratio = await tab.delegate.content_box(), page["pixelRatio"]
    if max(box.width, box.height) > MAX_FULL_PAGE_LENGTH:
        raise ScreenshotWithheld(f"a side of the page has over {MAX_FULL_PAGE_LENGTH:,} pixels")
    scale = min(ratio, MAX_SCREENSHOT_SIDE / box.width, MAX_FULL_PAGE_SIDE / box.height)
    jpeg = await tab.delegate.screenshot(JPEG_QUALITY, box, scale / ratio, is_full_page=True)
    await _check_for_secrets(browser, tab, is_secret, is_full_page=True)
    return Screenshot(jpeg, (round(box.width), round(box.height)), scale)


async def _check_for_secrets(
    browser: Browser, tab: Tab, is_secret: Callable[[str], bool], is_full_page: bool = False
) -> list[ScreenContent]:
    """Returns what each frame shows, or raises `ScreenshotWithheld` if any shows a secret."""
    frames = await tab.visible_frames(include_denied=True)
    contents = [await frame.reader.screen_content(is_full_page) for frame in frames]
    if any(each["showsPassword"] or is_secret(each["text"]) for each in contents):
        raise ScreenshotWithheld("a password or another secret is readable on screen")
    # Which of its pages the viewer shows is not known, so all of a PDF counts.
    for pdf in [await browser.pdfs.text_of(frame) for frame in frames if frame.is_pdf]:
        if pdf.problem or is_secret(pdf.text):
            raise ScreenshotWithheld("a PDF has a secret, or could not be checked for one")
    return contents
