"""The current tab as lines of text, and as a picture."""

import base64
from collections.abc import Callable
from contextlib import suppress

from skfiy.core.surface import MarkupHints, Screenshot, ScreenshotWithheld, View, ViewLine
from skfiy.model.elements import Element
from skfiy.surfaces.web.cdp import CdpError, Json
from skfiy.surfaces.web.devices import Screen
from skfiy.surfaces.web.frames import Document, Frame
from skfiy.surfaces.web.refs import Handle, Refs
from skfiy.surfaces.web.tab import Tab

MAX_SIDE = 2000
QUALITY = 70


async def view(tab: Tab, refs: Refs, size: int, find: str | None, scope: Handle | None) -> View:
    shown = {frame.id: frame for frame in await tab.shown_frames()}
    lines: list[ViewLine] = []
    paths: set[int] = set()

    async def add(frame: Frame, within: int | None, depth: int, rank: float) -> int:
        reader = frame.reader
        with suppress(CdpError):
            await frame.find_closed_roots()
        outline = await reader.call("outline", size, find, within)
        left_out: int = outline["leftOut"]
        for line in outline["lines"]:
            element = refs.element(frame, reader, line)
            if line.get("isPath"):
                paths.add(len(lines))
            lines.append(ViewLine(element, depth + line["depth"], max(rank, line["rank"])))
            if inner := shown.get(line.get("frame")):
                with suppress(CdpError):
                    left_out += await add(inner, None, lines[-1].depth + 1, lines[-1].rank)
        return left_out

    left_out = await add(scope.frame if scope else tab.main, scope.id if scope else None, 0, 0)
    title = (await tab.main.reader.call("page"))["title"]
    return View(tab.main.url, title, _without_dead_ends(lines, paths), left_out)


def _without_dead_ends(lines: list[ViewLine], paths: set[int]) -> list[ViewLine]:
    """A search goes into every frame, and tells only of those in which it finds something."""
    kept: list[ViewLine] = []
    for index, line in reversed(list(enumerate(lines))):
        if index not in paths or (kept and kept[-1].depth > line.depth):
            kept.append(line)
    return kept[::-1]


async def hints(refs: Refs, wanted: list[str]) -> dict[str, MarkupHints]:
    documents: dict[tuple[Frame, Document], dict[str, int]] = {}
    for ref in wanted:
        if handle := refs.handle(ref):
            documents.setdefault((handle.frame, handle.reader), {})[ref] = handle.id
    found: dict[str, MarkupHints] = {}
    for (frame, reader), ids in documents.items():
        answers = await reader.call("hints", list(ids.values()))
        found |= {
            ref: MarkupHints(frame.owner_url, **answer)
            for ref, answer in zip(ids, answers, strict=True)
        }
    return found


def dialog_view(url: str, dialog: Element) -> View:
    return View(url, "", [ViewLine(dialog, 0, 0)])


async def picture(tab: Tab, screen: Screen | None, is_secret: Callable[[str], bool]) -> Screenshot:
    page, *_ = before = await _check_exposure(tab, is_secret)
    # A picture shows the scroll bars too. A phone's take no room, and its page may be zoomed out.
    page = page if screen and screen.mobile else page | page["withScrollBars"]
    screen = screen or Screen(round(page["width"]), round(page["height"]), page["ratio"])
    shrink = min(1, MAX_SIDE / (max(screen.width, screen.height) * screen.scale))
    options: Json = {"format": "jpeg", "quality": QUALITY, "optimizeForSpeed": True}
    zoom = screen.width / page["width"]
    if shrink < 1:
        area = {key: page[key] for key in ("x", "y", "width", "height")}
        options["clip"] = {**area, "scale": shrink * zoom}
    reader = tab.main.reader
    shot = await reader.dialogs.unless_blocked(tab.session.ask("Page.captureScreenshot", **options))
    # The page may have shown a password while the picture was being taken.
    is_steady = await _check_exposure(tab, is_secret) == before and tab.main.document is reader
    viewport = round(page["width"]), round(page["height"])
    return Screenshot(
        base64.b64decode(shot["data"]), viewport, zoom * screen.scale * shrink, is_steady
    )


async def _check_exposure(tab: Tab, is_secret: Callable[[str], bool]) -> list[Json]:
    frames = await tab.shown_frames(refresh=False, barred_too=True)
    pages = [await frame.reader.call("exposure") for frame in frames]
    if any(page["showsPassword"] or is_secret(page["text"]) for page in pages):
        raise ScreenshotWithheld("a password or another secret is readable on screen")
    return pages
