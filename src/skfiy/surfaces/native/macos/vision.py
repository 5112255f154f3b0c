"""Run by `ocr`: reads a picture from standard input, and prints its lines as JSON."""

import io
import re
import sys
from typing import Any

import Foundation
import msgspec
import Vision
from PIL import Image

from skfiy.model.desktop import OcrLine, OcrWord
from skfiy.model.elements import Box


def read_lines(picture: bytes) -> list[OcrLine]:
    request = Vision.VNRecognizeTextRequest.alloc().init()
    request.setRecognitionLevel_(Vision.VNRequestTextRecognitionLevelAccurate)
    request.setAutomaticallyDetectsLanguage_(True)
    # It would mend the very typo that a run is looking for.
    request.setUsesLanguageCorrection_(False)
    data = Foundation.NSData.dataWithBytes_length_(picture, len(picture))
    handler = Vision.VNImageRequestHandler.alloc().initWithData_options_(data, None)
    done, error = handler.performRequests_error_([request], None)
    if not done:
        sys.exit(str(error.localizedDescription()))
    size = Image.open(io.BytesIO(picture)).size
    return [
        _line(text, _box(found, size), size)
        for found in request.results() or ()
        for text in found.topCandidates_(1)
    ]


def _line(recognized: Any, box: Box, size: tuple[int, int]) -> OcrLine:
    text, words = str(recognized.string()), []
    for word in re.finditer(r"\S+", text):
        span = _units(text[: word.start()]), _units(word[0])
        place, _ = recognized.boundingBoxForRange_error_(span, None)
        words.append(OcrWord(word[0], _box(place, size) if place else box))
    return OcrLine(text, box, words)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _box(found: Any, size: tuple[int, int]) -> Box:
    """Vision measures from the bottom left, in shares of the picture."""
    (left, bottom), (width, height) = found.boundingBox()
    shares = left, 1 - bottom - height, width, height
    return Box(*(round(share * whole) for share, whole in zip(shares, size * 2, strict=True)))


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(read_lines(sys.stdin.buffer.read())))
