"""Clears a flat background."""

import re
from functools import reduce

from PIL import Image, ImageChops

TOLERANCE = 24
"""In levels of a channel; JPEG blurs a flat colour by about this much."""
FAINT = 16

Span = tuple[int, int]


def visible_box(image: Image.Image) -> tuple[int, int, int, int] | None:
    return image.getchannel("A").point(lambda alpha: 255 * (alpha > FAINT)).getbbox()


def without_background(image: Image.Image) -> Image.Image:
    """Only what is joined to the edge goes, so that the white of an eye stays."""
    right, bottom = image.width - 1, image.height - 1
    if image.getchannel("A").getextrema() != (255, 255):
        return image
    flat = Image.new("RGB", image.size, image.convert("RGB").getpixel((0, 0)))
    distance = reduce(ImageChops.lighter, ImageChops.difference(image.convert("RGB"), flat).split())
    unlike = distance.point(lambda level: 255 * (level > TOLERANCE))
    # A figure may stand on the lower edge, and reach one corner.
    if sum(bool(unlike.getpixel(at)) for at in ((right, 0), (0, bottom), (right, bottom))) > 1:
        return image
    cleared = image.copy()
    cleared.putalpha(_enclosed(unlike))
    return cleared


def _enclosed(figure: Image.Image) -> Image.Image:
    """A flood from the edge, by spans of a row. Pillow's own takes seconds on a photograph."""
    (width, height), pixels = figure.size, figure.tobytes()
    rows: list[set[Span]] = [
        {found.span() for found in re.finditer(b"\0+", pixels[y * width : (y + 1) * width])}
        for y in range(height)
    ]
    wet = [
        (y, span)
        for y, spans in enumerate(rows)
        for span in spans
        if y in (0, height - 1) or span[0] == 0 or span[1] == width
    ]
    alpha = bytearray(b"\xff" * len(pixels))
    while wet:
        y, (start, end) = wet.pop()
        alpha[y * width + start : y * width + end] = bytes(end - start)
        for near in (row for row in (y - 1, y + 1) if 0 <= row < height):
            touched = {span for span in rows[near] if span[0] < end and span[1] > start}
            rows[near] -= touched
            wet += [(near, span) for span in touched]
    return Image.frombytes("L", figure.size, bytes(alpha))
