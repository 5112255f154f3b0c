"""Reading text from pixels: tesseract on Linux, Vision on macOS."""

import asyncio
import io
import shutil
import sys
from collections.abc import Mapping
from itertools import groupby

import msgspec
from PIL import Image as Pillow
from PIL import ImageOps, ImageStat

from skfiy.host.environment import without_secrets
from skfiy.host.processes import output_of
from skfiy.model.desktop import OcrLine, OcrWord
from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.surfaces.native.backend import RawImage

OCR_SECONDS = 60
# Tesseract is trained on print. At three times, it takes the 3 of xterm's own font for a 5.
ENLARGEMENT = 2
MARGIN = 8
"""It drops letters that touch the edge."""
MAX_PIXELS = 12_000_000
MIN_CONFIDENCE = 20


def picture_of(image: RawImage) -> Pillow.Image:
    return Pillow.frombytes("RGB", (image.width, image.height), image.pixels, "raw", image.layout)


async def read_text(picture: Pillow.Image, env: Mapping[str, str]) -> list[OcrLine]:
    """Its lines from the top down, with boxes in the picture's pixels. No file is written."""
    try:
        lines = await (_vision if sys.platform == "darwin" else _tesseract)(picture, env)
    except TimeoutError:
        message = f"OCR did not finish in {OCR_SECONDS} s."
        raise Fault("driver_failed", message, "Read one window, not the screen.") from None
    return sorted(lines, key=lambda line: (line.box.y, line.box.x))


async def _vision(picture: Pillow.Image, env: Mapping[str, str]) -> list[OcrLine]:
    argv = [sys.executable, "-P", "-m", "skfiy.surfaces.native.macos.vision"]
    given = await asyncio.to_thread(_encoded, picture, "TIFF")
    said = await output_of("Vision", argv, without_secrets(env), OCR_SECONDS, given)
    return msgspec.json.decode(said, type=list[OcrLine])


def find_tesseract(env: Mapping[str, str]) -> str:
    if not (program := shutil.which("tesseract", path=env.get("PATH"))):
        fix = "On Debian or Ubuntu: sudo apt-get install tesseract-ocr"
        raise Fault("program_missing", "OCR needs tesseract, which skfiy cannot find.", fix)
    return program


async def _tesseract(picture: Pillow.Image, env: Mapping[str, str]) -> list[OcrLine]:
    program = find_tesseract(env)
    scale = max(1, min(ENLARGEMENT, int((MAX_PIXELS / (picture.width * picture.height)) ** 0.5)))
    given = await asyncio.to_thread(_prepared, picture, scale)
    languages = env.get("SKFIY_OCR_LANGUAGES") or "eng"
    argv = [program, "-", "-", "-l", languages, "--psm", "6", "--dpi", str(96 * scale), "tsv"]
    # Its threads spin, which makes it many times slower on a busy machine.
    settings = without_secrets(env) | {"OMP_THREAD_LIMIT": "1"}
    table = await output_of("tesseract", argv, settings, OCR_SECONDS, given)
    return _lines(table.decode(), scale)


def _prepared(picture: Pillow.Image, scale: int) -> bytes:
    gray = picture.convert("L")
    if ImageStat.Stat(gray).median[0] < 128:
        gray = ImageOps.invert(gray)
    gray = ImageOps.expand(gray, MARGIN, ImageStat.Stat(gray).median[0])
    size = (gray.width * scale, gray.height * scale)
    return _encoded(gray.resize(size, Pillow.Resampling.BICUBIC), "PPM")


def _encoded(picture: Pillow.Image, kind: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind)
    return file.getvalue()


def _lines(table: str, scale: int) -> list[OcrLine]:
    """A row is: level, page, block, paragraph, line, word, a box, confidence and text."""
    rows = [row.split("\t") for row in table.split("\n")[1:] if row]
    sure = [row for row in rows if row[11].strip() and float(row[10]) >= MIN_CONFIDENCE]
    lines = []
    for _, group in groupby(sure, key=lambda row: row[2:5]):
        lines.append(line_of([OcrWord(row[11], _box(row[6:10], scale)) for row in group]))
    return lines


def _box(sides: list[str], scale: int) -> Box:
    x, y, width, height = (round(int(side) / scale) for side in sides)
    return Box(x - MARGIN, y - MARGIN, width, height)


def line_of(words: list[OcrWord]) -> OcrLine:
    boxes = [word.box for word in words]
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    right = max(box.x + box.width for box in boxes)
    bottom = max(box.y + box.height for box in boxes)
    text = " ".join(word.text for word in words)
    return OcrLine(text, Box(left, top, right - left, bottom - top), words)
