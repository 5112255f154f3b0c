"""A program that converts the SVG on its standard input to a PNG, animated if the SVG is."""

import io
import sys

from PIL import Image
from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

MAX_STILL_SIDE = 4096
MAX_ANIMATED_SIDE = 512
MAX_FRAMES = 120
FPS = 20


def render_frame(renderer: QSvgRenderer, size: QSize) -> Image.Image:
    canvas = QImage(size, QImage.Format.Format_RGBA8888)
    canvas.fill(Qt.GlobalColor.transparent)
    with QPainter(canvas) as painter:
        renderer.render(painter)
    return Image.frombytes("RGBA", (size.width(), size.height()), bytes(canvas.constBits()))


def main() -> None:
    # Qt draws text only while an application exists.
    _app = QGuiApplication(["skfiy", "-platform", "offscreen"])
    renderer = QSvgRenderer(QByteArray(sys.stdin.buffer.read()))
    if not renderer.isValid() or (size := renderer.defaultSize()).isEmpty():
        sys.exit("it is not valid SVG")
    renderer.setFramesPerSecond(FPS)
    count = min(max(renderer.animationDuration() * FPS // 1000, 1), MAX_FRAMES)
    longest = MAX_ANIMATED_SIDE if count > 1 else MAX_STILL_SIDE
    if max(size.width(), size.height()) > longest:
        size.scale(longest, longest, Qt.AspectRatioMode.KeepAspectRatio)
    frames = []
    for index in range(count):
        renderer.setCurrentFrame(index)
        frames.append(render_frame(renderer, size))
    png = io.BytesIO()
    frames[0].save(png, "PNG", save_all=True, append_images=frames[1:], duration=1000 // FPS)
    sys.stdout.buffer.write(png.getvalue())


main()
