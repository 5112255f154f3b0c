"""Reads a tab as lines of text, as hints about its markup, and as a screenshot."""

from collections.abc import Callable
from contextlib import suppress

from skfiy.core.surface import MarkupHints, Screenshot, ScreenshotWithheld, View, ViewLine
from skfiy.model.elements import Box
from skfiy.surfaces.web.browser import Frame, Tab
from skfiy.surfaces.web.devices import EmulatedScreen
from skfiy.surfaces.web.engine import EngineError
from skfiy.surfaces.web.finding import ElementHandle, WebRefRegistry
from skfiy.surfaces.web.reader import DocumentReader, ScreenContent

MAX_SCREENSHOT_SIDE = 2000
JPEG_QUALITY = 70


async def read_view(
    tab: Tab, refs: WebRefRegistry, size: int, find: str | None, scope: ElementHandle | None
) -> View:
    visible = {frame.id: frame for frame in await tab.visible_frames(refresh=True)}
    lines: list[ViewLine] = []
    path_lines: set[int] = set()

    async def add_frame(frame: Frame, within: int | None, depth: int, rank: float) -> int:
        """Adds the lines of a frame and of its children, and returns how many were left out."""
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
            if child := visible.get(line.get("frame", "")):
                with suppress(EngineError):
                    left_out += await add_frame(child, None, lines[-1].depth + 1, lines[-1].rank)
        return left_out

    frame, within = (scope.frame, scope.id) if scope else (tab.main, None)
    left_out = await add_frame(frame, within, 0, 0)
    title = (await tab.main.reader.page_info())["title"]
    return View(tab.main.url, title, _without_empty_paths(lines, path_lines), left_out)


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


async def take_screenshot(
    tab: Tab, screen: EmulatedScreen | None, is_secret: Callable[[str], bool]
) -> Screenshot:
    before = await _check_for_secrets(tab, is_secret)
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
    is_steady = await _check_for_secrets(tab, is_secret) == before and tab.main.document is reader
    return Screenshot(jpeg, viewport, zoom * screen.scale * shrink, is_steady)


async def _check_for_secrets(tab: Tab, is_secret: Callable[[str], bool]) -> list[ScreenContent]:
    """Returns what each frame shows, or raises `ScreenshotWithheld` if any shows a secret."""
    frames = await tab.visible_frames(include_denied=True)
    contents = [await frame.reader.screen_content() for frame in frames]
    if any(each["showsPassword"] or is_secret(each["text"]) for each in contents):
        raise ScreenshotWithheld("a password or another secret is readable on screen")
    return contents
