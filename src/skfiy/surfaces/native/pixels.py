"""The pixels of an app's own windows, and where two takes of them differ."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

from skfiy.core.surface import Screenshot
from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import Backend, UnsupportedOperation, Window
from skfiy.surfaces.native.ocr import picture_of

TILE = 8
MAX_SIDE = 2000
QUALITY = 70
BACKDROP = "#3c3f44"
RING = 4
"""A caret, or the outline of a focus ring, is no thicker."""
_NOTICEABLE = [255 * (level > 24) for level in range(256)] * 3
_ANY = [255 * (level > 0) for level in range(256)]


class Take(NamedTuple):
    window: Window
    image: Image.Image

    def place(self, box: Box, margin: int = 0) -> tuple[int, int, int, int]:
        """A box of the screen, as its corners in the image."""
        left, top = int(box.x - self.window.box.x), int(box.y - self.window.box.y)
        right, bottom = left + int(box.width), top + int(box.height)
        return left - margin, top - margin, right + margin, bottom + margin


class Tile(NamedTuple):
    window: int
    column: int
    row: int


Film = dict[int, Take]
"""By window id, the topmost first."""


async def shoot(backend: Backend, windows: Iterable[Window]) -> Film:
    film = {}
    for window in windows:
        with suppress(UnsupportedOperation):
            image = picture_of(await backend.capture(window))
            size = max(1, round(window.box.width)), max(1, round(window.box.height))
            film[window.id] = Take(window, image if image.size == size else image.resize(size))
    return film


def changed_tiles(
    before: Film, after: Film, masks: Sequence[tuple[int, Box]] = (), *, skips_rings: bool = False
) -> set[Tile]:
    """`masks` are boxes to pass over, each with its window's id."""
    tiles: set[Tile] = set()
    for id, take in after.items():
        if id not in before or before[id].image.size != take.image.size:
            continue
        difference = ImageChops.difference(before[id].image, take.image)
        if not difference.getbbox():
            continue
        marks = difference.point(_NOTICEABLE).convert("L").point(_ANY)
        pen = ImageDraw.Draw(marks)
        for box in (box for window, box in masks if window == id):
            pen.rectangle(take.place(box, margin=RING), fill=0)
        coarse = marks.reduce(TILE)
        found = {Tile(id, i % coarse.width, i // coarse.width) for i in _set_in(coarse.tobytes())}
        for patch in _patches(found) if skips_rings else [found]:
            if not (skips_rings and _is_ring(marks.crop(_corners(patch)))):
                tiles |= patch
    return tiles


def box_of(tiles: set[Tile], film: Film) -> list[Box]:
    """One for each window."""
    boxes = []
    for id, take in film.items():
        if own := {tile for tile in tiles if tile.window == id}:
            left, top, right, bottom = _corners(own)
            origin = take.window.box
            boxes.append(Box(origin.x + left, origin.y + top, right - left, bottom - top))
    return boxes


def is_blank(take: Take, box: Box) -> bool:
    darkest, lightest = take.image.crop(take.place(box)).convert("L").getextrema()
    return bool(lightest - darkest < 24)  # type: ignore[operator]


def develop(film: Film, screen: Box) -> Screenshot:
    """The app's windows where they are on the screen. Nothing of any other app is in it."""
    size = int(screen.width), int(screen.height)
    sheet = Image.new("RGB", size, BACKDROP)
    for window, image in reversed(film.values()):
        sheet.paste(image, (int(window.box.x), int(window.box.y)))
    scale = min(1, MAX_SIDE / max(size))
    if scale < 1:
        sheet = sheet.resize((round(size[0] * scale), round(size[1] * scale)))
    file = io.BytesIO()
    sheet.save(file, "JPEG", quality=QUALITY)
    return Screenshot(file.getvalue(), size, scale)


def _set_in(levels: bytes) -> Iterator[int]:
    return (index for index, level in enumerate(levels) if level)


def _patches(tiles: set[Tile]) -> Iterator[set[Tile]]:
    """Tiles that touch each other."""
    left = set(tiles)
    while left:
        patch, edge = set(), {left.pop()}
        while edge:
            patch |= edge
            edge = {near for tile in edge for near in around(tile, 1, 1)} & left
            left -= edge
        yield patch


def around(tile: Tile, columns: int, rows: int) -> Iterator[Tile]:
    for column in range(tile.column - columns, tile.column + columns + 1):
        for row in range(tile.row - rows, tile.row + rows + 1):
            yield Tile(tile.window, column, row)


def _corners(tiles: set[Tile]) -> tuple[int, int, int, int]:
    _, columns, rows = zip(*tiles, strict=True)
    return min(columns) * TILE, min(rows) * TILE, (max(columns) + 1) * TILE, (max(rows) + 1) * TILE


def _is_ring(marks: Image.Image) -> bool:
    left, top, right, bottom = marks.getbbox() or (0, 0, 0, 0)
    width, height = right - left, bottom - top
    if min(width, height) <= 2 * RING:
        return width <= RING
    return not marks.crop((left + RING, top + RING, right - RING, bottom - RING)).getbbox()
