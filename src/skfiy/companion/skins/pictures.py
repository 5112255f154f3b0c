"""Reads a picture's frames, within limits."""

import io
import struct
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps, ImageSequence

from skfiy.model.errors import BadInput

MAX_BYTES = 20 * 1024 * 1024
MAX_PIXELS = 50_000_000
"""Of all frames together."""
MAX_FRAMES = 300
SVG_SECONDS = 20
USUAL_MS = 100
FORMATS = ("PNG", "GIF", "WEBP", "JPEG")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, IndexError, struct.error)
_TOO_LARGE = (Image.DecompressionBombError, Image.DecompressionBombWarning)


class Frame(NamedTuple):
    image: Image.Image
    ms: int


def read_small(path: Path, limit: int) -> bytes:
    try:
        if not path.is_file():
            raise BadInput("no_file", f"There is no file {path}.", "Check the path.")
        if path.stat().st_size > limit:
            message = f"{path} has more than {limit:,} bytes, which is the limit."
            raise BadInput("bad_image", message, "Use a smaller file.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput("no_file", f"{path}: {error.strerror}.", "Check the path.") from None


def read_frames(path: Path) -> list[Frame]:
    data = read_small(path, MAX_BYTES)
    if path.suffix.lower() == ".svg":
        data = _drawn(data, path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(data), formats=FORMATS)
        # A camera's JPEG may hold a second picture, which is no animation.
        count = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        if count > MAX_FRAMES or picture.width * picture.height * count > MAX_PIXELS:
            raise _too_large(path)
        frames = zip(range(count), ImageSequence.Iterator(picture), strict=False)
        return [_frame(each) for _, each in frames]
    except _TOO_LARGE:
        raise _too_large(path) from None
    except _DAMAGE:
        message = f"{path} is damaged, or is no PNG, GIF, WebP, SVG or JPEG file."
        raise BadInput("bad_image", message, "Save it again in one of those formats.") from None


def _frame(picture: Image.Image) -> Frame:
    upright = ImageOps.exif_transpose(picture)
    if upright.mode == "I;16":
        upright = upright.point(lambda level: level / 256)
    ms = round(picture.info.get("duration", 0))
    # As browsers play a delay of next to nothing.
    return Frame(upright.convert("RGBA"), ms if ms > 10 else USUAL_MS)


def _drawn(svg: bytes, path: Path) -> bytes:
    """In a process of its own, which can be ended, and which keeps Qt out of the daemon."""
    argv = [sys.executable, "-P", "-m", "skfiy.companion.skins.svg"]
    try:
        done = subprocess.run(argv, input=svg, capture_output=True, timeout=SVG_SECONDS)
    except subprocess.TimeoutExpired:
        message = f"{path} takes more than {SVG_SECONDS} s to draw."
        raise BadInput("bad_image", message, "Export it as a PNG.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        fix = "Export it as a PNG. SVG also needs the extra `pet`."
        raise BadInput("bad_image", f"{path} cannot be drawn: {said[:200]}.", fix)
    return done.stdout


def _too_large(path: Path) -> BadInput:
    message = f"{path} has more than {MAX_FRAMES} frames, or {MAX_PIXELS:,} pixels in all."
    return BadInput("bad_image", message, "Make it smaller or shorter.")
