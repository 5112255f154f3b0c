"""Reads an image's frames within limits, and removes a flat background from them."""

import io
import re
import struct
import subprocess
import sys
import warnings
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageChops, ImageOps, ImageSequence

from skfiy.model.errors import BadInput

MAX_IMAGE_BYTES = 20 * 1024 * 1024
MAX_PIXELS = 50_000_000
"""The limit for all frames together."""
MAX_FRAMES = 300
SVG_SECONDS = 20
DEFAULT_FRAME_MS = 100
FORMATS = ("PNG", "GIF", "WEBP", "JPEG")
_DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, IndexError, struct.error)
_SIZE_ERRORS = (Image.DecompressionBombError, Image.DecompressionBombWarning)
BACKGROUND_TOLERANCE = 24
"""How many levels a background pixel may differ by. JPEG blurs a flat colour about this much."""
MAX_INVISIBLE_ALPHA = 16

PixelSpan = tuple[int, int]


class ImageFrame(NamedTuple):
    """One frame of an image, and the milliseconds for which it is shown."""

    image: Image.Image
    ms: int


def read_limited(path: Path, limit: int) -> bytes:
    """Reads a regular file of at most `limit` bytes."""
    try:
        if not path.is_file():
            raise BadInput("no_file", f"There is no file {path}.", "Check the path.")
        if path.stat().st_size > limit:
            message = f"{path} has more than {limit:,} bytes, which is the limit."
            raise BadInput("bad_image", message, "Use a smaller file.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput("no_file", f"{path}: {error.strerror}.", "Check the path.") from None


def read_frames(path: Path) -> list[ImageFrame]:
    data = read_limited(path, MAX_IMAGE_BYTES)
    if path.suffix.lower() == ".svg":
        data = _render_svg(data, path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(data), formats=FORMATS)
        # A camera's JPEG may hold a second picture, which is not an animation.
        count = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        if count > MAX_FRAMES or picture.width * picture.height * count > MAX_PIXELS:
            raise _too_large(path)
        frames = zip(range(count), ImageSequence.Iterator(picture), strict=False)
        return [_to_frame(each) for _, each in frames]
    except _SIZE_ERRORS:
        raise _too_large(path) from None
    except _DECODE_ERRORS:
        message = f"{path} is damaged, or is not a PNG, GIF, WebP, SVG or JPEG file."
        raise BadInput("bad_image", message, "Save it again in one of those formats.") from None


def _to_frame(picture: Image.Image) -> ImageFrame:
    upright = ImageOps.exif_transpose(picture)
    if upright.mode == "I;16":
        upright = upright.point(lambda level: level / 256)
    ms = round(picture.info.get("duration", 0))
    # Browsers also replace a delay of almost zero.
    return ImageFrame(upright.convert("RGBA"), ms if ms > 10 else DEFAULT_FRAME_MS)


def _render_svg(svg: bytes, path: Path) -> bytes:
    """Returns an SVG as a PNG. A subprocess can time out, and keeps Qt out of the daemon."""
    argv = [sys.executable, "-P", "-m", "skfiy.companion.skins.svg"]
    try:
        process = subprocess.run(argv, input=svg, capture_output=True, timeout=SVG_SECONDS)
    except subprocess.TimeoutExpired:
        message = f"{path} takes more than {SVG_SECONDS} s to draw."
        raise BadInput("bad_image", message, "Export it as a PNG.") from None
    if process.returncode:
        error = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        fix = "Export it as a PNG. SVG also needs the extra `pet`."
        raise BadInput("bad_image", f"{path} cannot be drawn: {error[:200]}.", fix)
    return process.stdout


def _too_large(path: Path) -> BadInput:
    message = f"{path} has more than {MAX_FRAMES} frames, or {MAX_PIXELS:,} pixels in all."
    return BadInput("bad_image", message, "Make it smaller or shorter.")


def visible_box(image: Image.Image) -> tuple[int, int, int, int] | None:
    """Returns the bounding box of the visible pixels, or None if there are none."""
    return _threshold(image.getchannel("A"), MAX_INVISIBLE_ALPHA).getbbox()


def without_background(image: Image.Image) -> Image.Image:
    """Clears a flat background. Only what touches the edge is cleared, so a white eye stays."""
    right, bottom = image.width - 1, image.height - 1
    if image.getchannel("A").getextrema() != (255, 255):
        return image
    flat = Image.new("RGB", image.size, image.convert("RGB").getpixel((0, 0)))
    distance = reduce(ImageChops.lighter, ImageChops.difference(image.convert("RGB"), flat).split())
    foreground = _threshold(distance, BACKGROUND_TOLERANCE)
    # A figure may stand on the lower edge and cover one corner, but not two.
    corners = (right, 0), (0, bottom), (right, bottom)
    if len([corner for corner in corners if foreground.getpixel(corner)]) > 1:
        return image
    cleared = image.copy()
    cleared.putalpha(_fill_holes(foreground))
    return cleared


def _threshold(channel: Image.Image, limit: int) -> Image.Image:
    return channel.point(lambda level: 255 if level > limit else 0)


def _fill_holes(mask: Image.Image) -> Image.Image:
    """Returns the mask with every area filled that does not touch the edge.

    It floods whole spans of a row, because Pillow's flood fill takes seconds on a photograph.
    """
    (width, height), pixels = mask.size, mask.tobytes()
    rows: list[set[PixelSpan]] = [
        {found.span() for found in re.finditer(b"\0+", pixels[y * width : (y + 1) * width])}
        for y in range(height)
    ]
    pending = [
        (y, span)
        for y, spans in enumerate(rows)
        for span in spans
        if y in (0, height - 1) or span[0] == 0 or span[1] == width
    ]
    alpha = bytearray(b"\xff" * len(pixels))
    while pending:
        y, (start, end) = pending.pop()
        alpha[y * width + start : y * width + end] = bytes(end - start)
        for neighbour in (row for row in (y - 1, y + 1) if 0 <= row < height):
            touched = {span for span in rows[neighbour] if span[0] < end and span[1] > start}
            rows[neighbour] -= touched
            pending += [(neighbour, span) for span in touched]
    return Image.frombytes("L", mask.size, bytes(alpha))
