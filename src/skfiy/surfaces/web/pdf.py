"""The text of the PDFs that tabs and frames show. The viewer draws it outside the page."""

import asyncio
import base64
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

import msgspec

from skfiy.host.load import load_factor
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.web.engine import BlockedByDialog, EngineError
from skfiy.surfaces.web.reader import DocumentReader

if TYPE_CHECKING:
    from skfiy.surfaces.web.browser import Frame

MAX_PDF_BYTES = 25_000_000
MAX_KEPT = 5
READ_SECONDS = 8
TOO_LARGE = f"it has more than {MAX_PDF_BYTES // 10**6} MB"


class PdfText:
    def __init__(self, pages: list[str], problem: str = "") -> None:
        self.pages, self.problem = pages, problem
        """`problem` says why some or all of the text is missing."""

    @cached_property
    def text(self) -> str:
        return "\n".join(line for page in self.pages for line in lines_of(page))

    def shows(self, text: str) -> bool:
        return " ".join(text.split()) in self.text.replace("\n", " ")


class _BlobMessage(msgspec.Struct):
    url: str
    body: bytes


class PdfLibrary:
    """Reads each PDF once, from the bytes that the browser got, if those were seen."""

    def __init__(self) -> None:
        self._bodies: dict[str, bytes | None] = {}
        """The latest PDFs by URL. None stands for one that is too large."""
        self._readings: WeakKeyDictionary[DocumentReader, asyncio.Task[PdfText]] = (
            WeakKeyDictionary()
        )
        self._turns = asyncio.Semaphore(2)

    def on_body(self, url: str, body: bytes | None) -> None:
        self._bodies.pop(url, None)
        self._bodies[url] = body
        if len(self._bodies) > MAX_KEPT:
            del self._bodies[next(iter(self._bodies))]

    def on_blob(self, payload: str) -> None:
        blob = msgspec.json.decode(payload, type=_BlobMessage)
        self.on_body(blob.url, blob.body)

    def is_reading(self, frames: Iterable["Frame"]) -> bool:
        """Starts to read the PDFs among these frames, and tells whether any is unfinished."""
        readings = [self._reading(frame) for frame in frames if frame.is_pdf and frame.document]
        return not all(reading.done() for reading in readings)

    async def text_of(self, frame: "Frame") -> PdfText:
        return await asyncio.shield(self._reading(frame))

    def _reading(self, frame: "Frame") -> asyncio.Task[PdfText]:
        reader = frame.reader
        if reader not in self._readings:
            url = frame.url.partition("#")[0]
            self._readings[reader] = asyncio.create_task(self._read(url, reader))
        return self._readings[reader]

    async def _read(self, url: str, reader: DocumentReader) -> PdfText:
        async with self._turns:
            try:
                async with asyncio.timeout(READ_SECONDS * load_factor()):
                    body = self._bodies[url] if url in self._bodies else await _fetch(url, reader)
            except (EngineError, BlockedByDialog, OSError, SkfiyError, RuntimeError):
                # A revoked blob's bytes may have arrived meanwhile.
                if not (body := self._bodies.get(url)):
                    return PdfText([], "the browser does not give it out")
            return PdfText([], TOO_LARGE) if body is None else await read_pdf(body)


async def read_pdf(data: bytes) -> PdfText:
    seconds, pipe = READ_SECONDS * load_factor(), asyncio.subprocess.PIPE
    argv = (sys.executable, "-P", "-m", "skfiy.surfaces.web.pdf_text")
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(data), seconds)
        return PdfText(*msgspec.json.decode(output, type=tuple[list[str], str]))
    except TimeoutError:
        return PdfText([], f"reading it takes more than {seconds:.0f} s")
    except msgspec.DecodeError:
        return PdfText([], "the program that reads it failed")
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


def lines_of(page: str) -> list[str]:
    return [" ".join(words) for line in page.splitlines() if (words := line.split())]


async def _fetch(url: str, reader: DocumentReader) -> bytes | None:
    if url.startswith("file:"):
        path = Path(unquote(urlsplit(url).path))
        return path.read_bytes() if path.stat().st_size <= MAX_PDF_BYTES else None
    encoded = await reader.own_bytes(MAX_PDF_BYTES)
    return None if encoded is None else base64.b64decode(encoded)
