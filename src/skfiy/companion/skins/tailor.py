"""Makes an atlas and its manifest of any picture."""

import math
from bisect import bisect_right
from itertools import accumulate, takewhile
from typing import NamedTuple

from PIL import Image

from skfiy.companion.skins.background import visible_box, without_background
from skfiy.companion.skins.models import STATES, ImportSkin, Layout, Manifest, Rendering, State
from skfiy.companion.skins.pictures import Frame
from skfiy.model.errors import BadInput

ATLAS_COLUMNS, ATLAS_SHAPE = 8, 192 / 208
ATLAS_MS = {"idle": 280, "waiting": 200, "failed": 180}
USUAL_MS, SHORTEST_MS, STILL_MS = 140, 20, 1000
MAX_COLUMNS = 120
PADDING = 1.14
LONGEST_FIGURE = 208
SHOWN_SIDE = 104


class Sheet(NamedTuple):
    rows: list[list[Image.Image]]
    states: dict[str, State]


def tailor(frames: list[Frame], command: ImportSkin) -> tuple[Manifest, Image.Image]:
    """The manifest's asset is yet to be named."""
    frames = [Frame(without_background(image), ms) for image, ms in frames]
    sheet = (len(frames) == 1 and _as_atlas(frames[0].image)) or _as_one_row(frames)
    if not (boxes := [box for row in sheet.rows for each in row if (box := visible_box(each))]):
        raise BadInput("bad_image", "The picture is blank.", "Use one that shows a figure.")
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    union = left, top, right, bottom = min(lefts), min(tops), max(rights), max(bottoms)
    shrink = min(1, LONGEST_FIGURE / max(right - left, bottom - top))
    figure = max(1, round((right - left) * shrink)), max(1, round((bottom - top) * shrink))
    width, height = (math.ceil(side * PADDING) for side in figure)
    columns = max(map(len, sheet.rows))
    atlas = Image.new("RGBA", (width * columns, height * len(sheet.rows)))
    for y, row in enumerate(sheet.rows):
        for x, each in enumerate(row):
            corner = x * width + (width - figure[0]) // 2, (y + 1) * height - figure[1]
            atlas.paste(each.crop(union).resize(figure, Image.Resampling.LANCZOS), corner)
    scale = SHOWN_SIDE / max(figure)
    is_one_row = len(sheet.rows) == 1
    manifest = Manifest(
        display_name=command.display_name,
        slug=command.slug,
        asset="",
        frame_width=width,
        frame_height=height,
        columns=columns,
        rows=len(sheet.rows),
        rendering=Rendering(ambient_motion=columns == 1, failure_shake=is_one_row),
        # Small pictures are pixel art, which only a whole factor keeps sharp.
        layout=Layout(*figure, min(int(scale), 16) if scale > 1 else round(scale, 3)),
        states=sheet.states,
        license_source=command.license_source,
        redistribution="local-only",
    )
    return manifest, atlas


def _as_atlas(image: Image.Image) -> Sheet | None:
    """By its shape, and by a figure in each row that keeps clear of the lines between rows."""
    width, height = image.width / ATLAS_COLUMNS, image.height / len(STATES)
    if not (width.is_integer() and height.is_integer()) or abs(width / height - ATLAS_SHAPE) > 0.1:
        return None
    rows = []
    for y in range(len(STATES)):
        cells = (
            image.crop((x * width, y * height, (x + 1) * width, (y + 1) * height))
            for x in range(ATLAS_COLUMNS)
        )
        rows.append(list(takewhile(visible_box, cells)))
    boxes = [box for row in rows for cell in row if (box := visible_box(cell))]
    spilling = sum(top == 0 and bottom == height for _, top, _, bottom in boxes)
    if not all(rows) or spilling > len(boxes) / 4:
        return None
    states = {
        name: State(row, len(rows[row]), ATLAS_MS.get(name, USUAL_MS))
        for row, name in enumerate(STATES)
    }
    return Sheet(rows, states)


def _as_one_row(frames: list[Frame]) -> Sheet:
    """A state has one pace, so a frame that lasts longer is repeated."""
    ends = list(accumulate(frame.ms for frame in frames))
    tick = max(math.gcd(*ends), SHORTEST_MS, math.ceil(ends[-1] / MAX_COLUMNS))
    row = [frames[bisect_right(ends, time)].image for time in range(0, ends[-1], tick)]
    if len(frames) == 1:
        row, tick = row[:1], STILL_MS
    return Sheet([row], dict.fromkeys(STATES, State(0, len(row), min(tick, 60_000))))
