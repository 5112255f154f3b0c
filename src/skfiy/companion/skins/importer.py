"""Builds a skin's sprite atlas and manifest from any image."""

import math
from bisect import bisect_right
from itertools import accumulate, takewhile
from typing import NamedTuple

from PIL import Image

from skfiy.companion.skins.images import ImageFrame, visible_box, without_background
from skfiy.companion.skins.models import (
    STATES,
    ImportSkin,
    SkinAnimation,
    SkinLayout,
    SkinManifest,
    SkinRendering,
)
from skfiy.model.errors import BadInput

STANDARD_COLUMNS = 8
STANDARD_ASPECT = 192 / 208
"""The width of a standard atlas's frame, divided by its height."""
STATE_FRAME_MS = {"idle": 280, "waiting": 200, "failed": 180}
DEFAULT_FRAME_MS = 140
STILL_FRAME_MS = 1000
MIN_FRAME_MS, MAX_FRAME_MS = 20, 60_000
MAX_COLUMNS = 120
PADDING_FACTOR = 1.14
MAX_FIGURE_SIDE = 208
SHOWN_FIGURE_SIDE = 104


class SpriteSheet(NamedTuple):
    """An atlas's frames before they are cropped and scaled, and the row that each state plays."""

    rows: list[list[Image.Image]]
    states: dict[str, SkinAnimation]


def build_skin(frames: list[ImageFrame], command: ImportSkin) -> tuple[SkinManifest, Image.Image]:
    """Returns a manifest and its atlas. The caller sets `asset` when it saves the atlas."""
    frames = [ImageFrame(without_background(image), ms) for image, ms in frames]
    sheet = _split_standard_atlas(frames[0].image) if len(frames) == 1 else None
    sheet = sheet or _as_one_row(frames)
    boxes = _visible_boxes(sheet.rows)
    if not boxes:
        raise BadInput("bad_image", "The picture is blank.", "Use one that shows a figure.")
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    union = left, top, right, bottom = min(lefts), min(tops), max(rights), max(bottoms)
    shrink = min(1, MAX_FIGURE_SIDE / max(right - left, bottom - top))
    figure = max(1, round((right - left) * shrink)), max(1, round((bottom - top) * shrink))
    width, height = (math.ceil(side * PADDING_FACTOR) for side in figure)
    columns = max(map(len, sheet.rows))
    atlas = Image.new("RGBA", (width * columns, height * len(sheet.rows)))
    for y, row in enumerate(sheet.rows):
        for x, cell in enumerate(row):
            corner = x * width + (width - figure[0]) // 2, (y + 1) * height - figure[1]
            atlas.paste(cell.crop(union).resize(figure, Image.Resampling.LANCZOS), corner)
    scale = SHOWN_FIGURE_SIDE / max(figure)
    manifest = SkinManifest(
        display_name=command.display_name,
        slug=command.slug,
        asset="",
        frame_width=width,
        frame_height=height,
        columns=columns,
        rows=len(sheet.rows),
        rendering=SkinRendering(ambient_motion=columns == 1, failure_shake=len(sheet.rows) == 1),
        # A small image is taken for pixel art, which stays sharp only at a whole-number scale.
        layout=SkinLayout(*figure, min(int(scale), 16) if scale > 1 else round(scale, 3)),
        states=sheet.states,
        license_source=command.license_source,
        redistribution="local-only",
    )
    return manifest, atlas


def _split_standard_atlas(image: Image.Image) -> SpriteSheet | None:
    """Splits an image that has an atlas's proportions, and a separate figure in each row."""
    width, height = image.width / STANDARD_COLUMNS, image.height / len(STATES)
    is_grid = width.is_integer() and height.is_integer()
    if not is_grid or abs(width / height - STANDARD_ASPECT) > 0.1:
        return None
    rows = []
    for y in range(len(STATES)):
        cells = (
            image.crop((x * width, y * height, (x + 1) * width, (y + 1) * height))
            for x in range(STANDARD_COLUMNS)
        )
        rows.append(list(takewhile(visible_box, cells)))
    boxes = _visible_boxes(rows)
    full_height = [top for _, top, _, bottom in boxes if top == 0 and bottom == height]
    if not all(rows) or len(full_height) > len(boxes) / 4:
        return None
    states = {
        name: SkinAnimation(row, len(rows[row]), STATE_FRAME_MS.get(name, DEFAULT_FRAME_MS))
        for row, name in enumerate(STATES)
    }
    return SpriteSheet(rows, states)


def _as_one_row(frames: list[ImageFrame]) -> SpriteSheet:
    """Gives all states the same frames. A state has one frame rate, so long frames are repeated."""
    if len(frames) == 1:
        row, ms = [frames[0].image], STILL_FRAME_MS
    else:
        ends = list(accumulate(frame.ms for frame in frames))
        ms = max(math.gcd(*ends), MIN_FRAME_MS, math.ceil(ends[-1] / MAX_COLUMNS))
        row = [frames[bisect_right(ends, time)].image for time in range(0, ends[-1], ms)]
    animation = SkinAnimation(0, len(row), min(ms, MAX_FRAME_MS))
    return SpriteSheet([row], dict.fromkeys(STATES, animation))


def _visible_boxes(rows: list[list[Image.Image]]) -> list[tuple[int, int, int, int]]:
    return [box for row in rows for cell in row if (box := visible_box(cell))]
