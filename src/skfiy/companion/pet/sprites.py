"""A skin's frames, at the size at which they are shown."""

import zlib
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QBitmap, QImage, QImageReader, QRegion

from skfiy.companion.skins.models import STATES, Skin, SkinManifest
from skfiy.model.errors import BadInput

SHORTEST_MS = 20
FORMAT = QImage.Format.Format_ARGB32_Premultiplied


class Sprite(NamedTuple):
    packed: bytes
    """Most frames are out of sight for hours, so each is unpacked only to be drawn."""
    pixels: QSize
    size: QSize
    shape: QRegion
    """Its pixels that are not clear."""
    ms: int

    def picture(self) -> QImage:
        data = zlib.decompress(self.packed)
        return QImage(data, self.pixels.width(), self.pixels.height(), FORMAT).copy()


def sprites_of(skin: Skin, density: float) -> dict[str, list[Sprite]]:
    """By state. `density` is the screen's pixels to a point."""
    manifest, reader = skin.manifest, QImageReader(skin.image)
    assert manifest
    if (image := reader.read()).isNull():
        raise BadInput("bad_skin", f"{skin.image} cannot be shown: {reader.errorString()}.", "")
    states = {name: manifest.states[name] for name in STATES}
    if manifest.rendering.mode == "animated-raster":
        sprites = []
        for each in takewhile(lambda each: not each.isNull(), _from(image, reader)):
            ms = reader.nextImageDelay() or states["idle"].frame_ms
            sprites.append(_sprite(each, manifest, density, ms))
        return dict.fromkeys(STATES, sprites)
    width, height, rows = manifest.frame_width, manifest.frame_height, {}
    for row, count, ms in {(state.row, state.frames, state.frame_ms) for state in states.values()}:
        cells = (image.copy(QRect(x * width, row * height, width, height)) for x in range(count))
        rows[row, count, ms] = [_sprite(cell, manifest, density, ms) for cell in cells]
    return {name: rows[state.row, state.frames, state.frame_ms] for name, state in states.items()}


def shown_size(manifest: SkinManifest, width: int, height: int) -> QSize:
    return (QSize(width, height) * manifest.layout.visual_scale).expandedTo(QSize(1, 1))


def _from(first: QImage, reader: QImageReader) -> Iterator[QImage]:
    yield first
    while reader.supportsAnimation() and reader.canRead():
        yield reader.read()


def _sprite(frame: QImage, manifest: SkinManifest, density: float, ms: int) -> Sprite:
    size = shown_size(manifest, manifest.frame_width, manifest.frame_height)
    frame = frame.convertToFormat(FORMAT)
    picture = _scaled(frame, size * density)
    shape = QRegion(QBitmap.fromImage(_scaled(frame, size).createAlphaMask()))
    packed = zlib.compress(picture.constBits(), 1)
    return Sprite(packed, picture.size(), size, shape, max(ms, SHORTEST_MS))


def _scaled(image: QImage, size: QSize) -> QImage:
    """Pixel art stays sharp when it grows."""
    modes = Qt.TransformationMode
    mode = modes.FastTransformation if size.width() >= image.width() else modes.SmoothTransformation
    return image.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, mode)
