"""Reads text from pixels, with tesseract on Linux and Vision on macOS."""

import asyncio
import io
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby, pairwise

import msgspec
from PIL import Image, ImageChops, ImageOps, ImageStat

from skfiy.host.environment import without_secrets
from skfiy.host.processes import output_of
from skfiy.model.desktop import OcrLine, OcrWord
from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.surfaces.native.backend import AccessibilityNode
from skfiy.surfaces.native.pixels import Captures
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement

OCR_SECONDS = 60
ENLARGEMENT = 2
"""Tesseract is trained on print, but at three times the size it reads xterm's 3 as a 5."""
MARGIN = 8
"""Tesseract drops letters that touch the edge of the image."""
MAX_PIXELS = 12_000_000
MIN_CONFIDENCE = 20
MAX_CACHED_IMAGES = 8
RULE_SHIFTS = (1, 2, 4, 8, 16)
"""These add up to the length, in pixels, from which a straight stroke is a grid's line."""
PHRASE_GAP = 2.0
"""A gap of this many line heights between two words starts a new phrase."""


async def read_text(image: Image.Image, env: Mapping[str, str]) -> list[OcrLine]:
    """Returns an image's lines from the top down, with boxes in its pixels. Writes no file."""
    read = _read_with_vision if sys.platform == "darwin" else _read_with_tesseract
    try:
        lines = await read(image, env)
    except TimeoutError:
        message = f"OCR did not finish in {OCR_SECONDS} s."
        raise Fault("driver_failed", message, "Read one window, not the screen.") from None
    return sorted(lines, key=lambda line: (line.box.y, line.box.x))


def find_tesseract(env: Mapping[str, str]) -> str:
    if not (program := shutil.which("tesseract", path=env.get("PATH"))):
        fix = "On Debian or Ubuntu: sudo apt-get install tesseract-ocr"
        raise Fault("program_missing", "OCR needs tesseract, which skfiy cannot find.", fix)
    return program


class WindowTextReader:
    """Reads the text of windows that have no accessibility tree, and caches the results."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._cache: dict[bytes, asyncio.Task[list[OcrLine]]] = {}

    async def add_text(self, snapshot: AppSnapshot, captures: Captures) -> AppSnapshot:
        """Returns a copy of the snapshot in which each treeless window has text elements."""
        roots = []
        for root in snapshot.roots:
            if root in snapshot.treeless_roots and root.window and root.window.id in captures:
                phrases = await self._read_phrases(captures[root.window.id].image)
                root = UiElement(root.node, None, root.window, root.id)
                root.children = [_text_element(phrase, root) for phrase in phrases]
            roots.append(root)
        return replace(snapshot, roots=roots)

    async def read_canvases(self, canvases: list[UiElement], captures: Captures) -> list[str]:
        """Returns the lines of text that the app has drawn in these elements."""
        texts = []
        for canvas in canvases:
            capture = captures.get(canvas.window.id) if canvas.window else None
            if capture and canvas.box and not capture.is_blank(canvas.box):
                image = capture.image.crop(capture.corners_of(canvas.box))
                lines = await self._read_lines(image, has_rules=True)
                texts += [line.text for line in lines]
        return texts

    async def close(self) -> None:
        for task in self._cache.values():
            task.cancel()
        await asyncio.gather(*self._cache.values(), return_exceptions=True)

    async def _read_phrases(self, image: Image.Image) -> list[OcrLine]:
        lines = await self._read_lines(image, has_rules=False)
        return [phrase for line in lines for phrase in _split_into_phrases(line)]

    async def _read_lines(self, image: Image.Image, has_rules: bool) -> list[OcrLine]:
        digest = blake2b(image.tobytes()).digest()
        if not (task := self._cache.pop(digest, None)):
            image = _without_rules(image) if has_rules else image
            task = asyncio.create_task(read_text(image, self._env))
        self._cache[digest] = task
        if len(self._cache) > MAX_CACHED_IMAGES:
            del self._cache[next(iter(self._cache))]
        # The next caller can still use the result if this one stops waiting.
        return await asyncio.shield(task)


def _without_rules(image: Image.Image) -> Image.Image:
    """Erases a grid's lines and fills, which OCR takes for letters."""
    gray = image.convert("L")
    if ImageStat.Stat(gray).median[0] < 128:
        gray = ImageOps.invert(gray)
    for step_x, step_y in ((1, 0), (0, 1)):
        # What is dark along a whole stretch is no letter. This is a morphological closing.
        lines = gray
        for combine, sign in ((ImageChops.lighter, 1), (ImageChops.darker, -1)):
            for shift in RULE_SHIFTS:
                moved = ImageChops.offset(lines, sign * shift * step_x, sign * shift * step_y)
                lines = combine(lines, moved)
        gray = ImageOps.invert(ImageChops.subtract(lines, gray))
    return gray


def _split_into_phrases(line: OcrLine) -> list[OcrLine]:
    phrases = [line.words[:1]]
    for word, following in pairwise(line.words):
        if following.box.x - word.box.x - word.box.width > PHRASE_GAP * line.box.height:
            phrases.append([])
        phrases[-1].append(following)
    return [_join_words(words) for words in phrases if words]


def _text_element(phrase: OcrLine, root: UiElement) -> UiElement:
    assert root.window
    origin = root.window.box

    def text_node(text: str, box: Box, depth: int) -> AccessibilityNode:
        on_screen = box._replace(x=origin.x + box.x, y=origin.y + box.y)
        return AccessibilityNode("", depth, "text", text, box=on_screen)

    # A phrase keeps its id for as long as it has the same text in the same position.
    id = -abs(hash((root.id, phrase.text, phrase.box.x // 8, phrase.box.y // 8)))
    element = UiElement(text_node(phrase.text, phrase.box, 1), root, root.window, id)
    element.ocr_words = [text_node(word.text, word.box, 2) for word in phrase.words]
    return element


async def _read_with_vision(image: Image.Image, env: Mapping[str, str]) -> list[OcrLine]:
    argv = [sys.executable, "-P", "-m", "skfiy.surfaces.native.macos.vision"]
    data = await asyncio.to_thread(_encode_image, image, "TIFF")
    output = await output_of("Vision", argv, without_secrets(env), OCR_SECONDS, data)
    return msgspec.json.decode(output, type=list[OcrLine])


async def _read_with_tesseract(image: Image.Image, env: Mapping[str, str]) -> list[OcrLine]:
    program = find_tesseract(env)
    scale = max(1, min(ENLARGEMENT, int((MAX_PIXELS / (image.width * image.height)) ** 0.5)))
    data = await asyncio.to_thread(_prepare_for_tesseract, image, scale)
    languages = env.get("SKFIY_OCR_LANGUAGES") or "eng"
    argv = [program, "-", "-", "-l", languages, "--psm", "6", "--dpi", str(96 * scale), "tsv"]
    # Tesseract's threads busy-wait, which makes it many times slower on a loaded machine.
    settings = without_secrets(env) | {"OMP_THREAD_LIMIT": "1"}
    table = await output_of("tesseract", argv, settings, OCR_SECONDS, data)
    return _parse_tsv(table.decode(), scale)


def _prepare_for_tesseract(image: Image.Image, scale: int) -> bytes:
    """Makes the text dark on light, adds a margin, and enlarges the image."""
    gray = image.convert("L")
    if ImageStat.Stat(gray).median[0] < 128:
        gray = ImageOps.invert(gray)
    gray = ImageOps.expand(gray, MARGIN, ImageStat.Stat(gray).median[0])
    size = (gray.width * scale, gray.height * scale)
    return _encode_image(gray.resize(size, Image.Resampling.BICUBIC), "PPM")


def _encode_image(image: Image.Image, format: str) -> bytes:
    file = io.BytesIO()
    image.save(file, format)
    return file.getvalue()


def _parse_tsv(table: str, scale: int) -> list[OcrLine]:
    # The columns are level, page, block, paragraph, line, word, a box, confidence and text.
    rows = [row.split("\t") for row in table.split("\n")[1:] if row]
    confident = [row for row in rows if row[11].strip() and float(row[10]) >= MIN_CONFIDENCE]
    lines = []
    for _, group in groupby(confident, key=lambda row: row[2:5]):
        lines.append(_join_words([OcrWord(row[11], _parse_box(row[6:10], scale)) for row in group]))
    return lines


def _parse_box(columns: list[str], scale: int) -> Box:
    x, y, width, height = (round(int(column) / scale) for column in columns)
    return Box(x - MARGIN, y - MARGIN, width, height)


def _join_words(words: list[OcrWord]) -> OcrLine:
    boxes = [word.box for word in words]
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    right = max(box.x + box.width for box in boxes)
    bottom = max(box.y + box.height for box in boxes)
    text = " ".join(word.text for word in words)
    return OcrLine(text, Box(left, top, right - left, bottom - top), words)
