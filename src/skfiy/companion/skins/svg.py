"""Run with an SVG on its standard input: prints it as a PNG, which is animated if the SVG is."""

import io
import sys

from PIL import Image
from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

LONGEST = 4096
RATE, MAX_FRAMES, MOVING_SIDE = 20, 120, 512


def draw(renderer: QSvgRenderer, size: QSize) -> Image.Image:
    canvas = QImage(size, QImage.Format.Format_RGBA8888)
    canvas.fill(Qt.GlobalColor.transparent)
    with QPainter(canvas) as painter:
        renderer.render(painter)
    return Image.frombytes("RGBA", (size.width(), size.height()), bytes(canvas.constBits()))


def main() -> None:
    _fonts = QGuiApplication(["skfiy", "-platform", "offscreen"])
    renderer = QSvgRenderer(QByteArray(sys.stdin.buffer.read()))
    if not renderer.isValid() or (size := renderer.defaultSize()).isEmpty():
        sys.exit("it is not valid SVG")
    renderer.setFramesPerSecond(RATE)
    count = min(max(renderer.animationDuration() * RATE // 1000, 1), MAX_FRAMES)
    longest = MOVING_SIDE if count > 1 else LONGEST
    if max(size.width(), size.height()) > longest:
        size.scale(longest, longest, Qt.AspectRatioMode.KeepAspectRatio)
    frames = []
    for index in range(count):
        renderer.setCurrentFrame(index)
        frames.append(draw(renderer, size))
    png = io.BytesIO()
    frames[0].save(png, "PNG", save_all=True, append_images=frames[1:], duration=1000 // RATE)
    sys.stdout.buffer.write(png.getvalue())


main()
