"""A program that runs Apple's OCR on an image from standard input, and prints the lines as JSON."""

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


def read_lines(image: bytes) -> list[OcrLine]:
    request = Vision.VNRecognizeTextRequest.alloc().init()
    request.setRecognitionLevel_(Vision.VNRequestTextRecognitionLevelAccurate)
    request.setAutomaticallyDetectsLanguage_(True)
    # Language correction would hide the typos that a run may be looking for.
    request.setUsesLanguageCorrection_(False)
    data = Foundation.NSData.dataWithBytes_length_(image, len(image))
    handler = Vision.VNImageRequestHandler.alloc().initWithData_options_(data, None)
    done, error = handler.performRequests_error_([request], None)
    if not done:
        sys.exit(str(error.localizedDescription()))
    size = Image.open(io.BytesIO(image)).size
    return [
        _to_ocr_line(text, _pixel_box(observation, size), size)
        for observation in request.results() or ()
        for text in observation.topCandidates_(1)
    ]


def _to_ocr_line(recognized: Any, box: Box, size: tuple[int, int]) -> OcrLine:
    text, words = str(recognized.string()), []
    for word in re.finditer(r"\S+", text):
        span = _utf16_length(text[: word.start()]), _utf16_length(word[0])
        observation, _ = recognized.boundingBoxForRange_error_(span, None)
        words.append(OcrWord(word[0], _pixel_box(observation, size) if observation else box))
    return OcrLine(text, box, words)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _pixel_box(observation: Any, size: tuple[int, int]) -> Box:
    """Converts a box to pixels. Vision measures from the bottom left, in fractions of the image."""
    (left, bottom), (width, height) = observation.boundingBox()
    fractions = left, 1 - bottom - height, width, height
    pairs = zip(fractions, size * 2, strict=True)
    return Box(*(round(fraction * side) for fraction, side in pairs))


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(read_lines(sys.stdin.buffer.read())))
