"""The window with the animated figure, and the sprites that it draws from a skin."""

import zlib
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QBitmap,
    QColor,
    QEnterEvent,
    QImage,
    QImageReader,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QRegion,
)
from PySide6.QtWidgets import QApplication

from skfiy.companion.pet.widgets import (
    ALERT_COLOUR,
    BYPASS_LABEL,
    FloatingWindow,
    clamp_to_area,
    screen_area_at,
)
from skfiy.companion.skins.models import STATES, Skin, SkinManifest, SkinRendering
from skfiy.model.errors import BadInput

MARGIN = 4
"""The pixels around the figure, which leave it room to bob and shake."""
BOB_OFFSETS, BOB_MS = (0, 1, 2, 1), 450
SHAKE_OFFSETS, SHAKE_MS = (4, -4, 3, -3, 2, -2, 1, -1), 45
BADGE_SIZE = QSize(56, 16)
QUIET_OPACITY = 0.7
MIN_FRAME_MS = 20
PIXEL_FORMAT = QImage.Format.Format_ARGB32_Premultiplied


class Sprite(NamedTuple):
    """One frame of a skin, scaled for the screen."""

    compressed: bytes
    """The pixels stay compressed until they are drawn, since most frames are unused for hours."""
    pixel_size: QSize
    size: QSize
    shape: QRegion
    """The region that is not transparent."""
    ms: int

    def image(self) -> QImage:
        data = zlib.decompress(self.compressed)
        return QImage(data, self.pixel_size.width(), self.pixel_size.height(), PIXEL_FORMAT).copy()


class CatWindow(FloatingWindow):
    """The figure on the desktop. Clicks on its transparent pixels reach the app below."""

    clicked = Signal()
    menu_requested = Signal(QPoint)
    moved = Signal()
    dropped = Signal()

    def __init__(self) -> None:
        super().__init__("skfiy")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._sprites: dict[str, list[Sprite]] = {}
        self._rendering, self._hitbox = SkinRendering(), QSize()
        self._state, self._tick, self._offset = "idle", 0, QPoint()
        self._is_quiet = self._is_bypassing = False
        self.anchor = QPoint()
        """The middle of the window's lower edge. Qt's own position can be stale under X11."""
        self._drag_offset: QPoint | None = None
        self._drag_state: str | None = None
        """The animation that plays while the figure is dragged."""
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._next_frame)

    @property
    def hitbox(self) -> QRect:
        """The skin's hitbox, in screen coordinates."""
        corner = self.anchor - QPoint(self._hitbox.width() // 2, self._hitbox.height() + MARGIN)
        return QRect(corner, self._hitbox)

    def move_to(self, anchor: QPoint) -> None:
        wanted = QRect(anchor - QPoint(self.width() // 2, self.height()), self.size())
        corner = clamp_to_area(wanted, screen_area_at(wanted.center()))
        self.move(corner)
        self.anchor = anchor + corner - wanted.topLeft()
        self.moved.emit()

    def set_skin(self, skin: Skin) -> None:
        manifest, anchor = skin.manifest, self.anchor
        assert manifest
        pixel_ratio = max(screen.devicePixelRatio() for screen in QApplication.screens())
        self._sprites, self._rendering = _load_sprites(skin, pixel_ratio), manifest.rendering
        frame = _shown_size(manifest, manifest.frame_width, manifest.frame_height)
        hitbox = _shown_size(manifest, manifest.layout.hitbox_width, manifest.layout.hitbox_height)
        self._hitbox = hitbox.boundedTo(frame)
        self.setFixedSize(frame.expandedTo(BADGE_SIZE) + QSize(MARGIN, MARGIN) * 2)
        self.move_to(anchor)
        self._restart_animation()

    def play(self, state: str, status_label: str) -> None:
        self.setAccessibleName(f"skfiy: {status_label}")
        if state != self._state:
            self._state = state
            self._restart_animation()

    def set_modes(self, *, is_quiet: bool, is_bypassing: bool) -> None:
        self._is_quiet, self._is_bypassing = is_quiet, is_bypassing
        self.setAccessibleDescription(BYPASS_LABEL if is_bypassing else "")
        self._restart_animation()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setOpacity(QUIET_OPACITY if self._is_dimmed else 1)
            painter.drawImage(QRect(self._offset, self._sprite.size), self._sprite.image())
            if self._is_bypassing:
                painter.setOpacity(1)
                painter.fillRect(self._badge, QColor(ALERT_COLOUR))
                font = painter.font()
                font.setPixelSize(10)
                font.setBold(True)
                painter.setFont(font)
                painter.setPen(Qt.GlobalColor.white)
                painter.drawText(self._badge, Qt.AlignmentFlag.AlignCenter, BYPASS_LABEL)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._drag_offset = event.globalPosition().toPoint() - self.anchor
        elif event.button() == Qt.MouseButton.RightButton and self._drag_offset is None:
            self.menu_requested.emit(event.globalPosition().toPoint())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_offset is None:
            return
        delta = event.globalPosition().toPoint() - self._drag_offset - self.anchor
        if self._drag_state or delta.manhattanLength() >= QApplication.startDragDistance():
            previous = self._drag_state
            if delta.x() != 0 or not previous:
                self._drag_state = "running-left" if delta.x() < 0 else "running-right"
            self.move_to(self.anchor + delta)
            if self._drag_state != previous:
                self._restart_animation()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._drag_offset is None:
            return
        was_dragged = bool(self._drag_state)
        self._drag_offset = self._drag_state = None
        self._restart_animation()
        if was_dragged:
            self.dropped.emit()
        else:
            self.clicked.emit()

    def enterEvent(self, _event: QEnterEvent) -> None:
        self._draw()

    def leaveEvent(self, _event: QEvent) -> None:
        self._draw()

    @property
    def _is_dimmed(self) -> bool:
        return (
            self._is_quiet and self._state == "idle" and not (self._drag_state or self.underMouse())
        )

    @property
    def _sprite(self) -> Sprite:
        sprites = self._sprites[self._drag_state or self._state]
        return sprites[self._tick % len(sprites)]

    @property
    def _badge(self) -> QRect:
        return QRect(
            QPoint((self.width() - BADGE_SIZE.width()) // 2, self.height() - BADGE_SIZE.height()),
            BADGE_SIZE,
        )

    def _restart_animation(self) -> None:
        self._tick = 0
        self._draw()

    def _next_frame(self) -> None:
        self._tick += 1
        self._draw()

    def _draw(self) -> None:
        if not self._sprites:
            return
        sprite, tick = self._sprite, self._tick
        size, ms = sprite.size, sprite.ms
        self._offset = QPoint(
            (self.width() - size.width()) // 2, self.height() - MARGIN - size.height()
        )
        if self._rendering.failure_shake and self._state == "failed" and tick < len(SHAKE_OFFSETS):
            self._offset, ms = self._offset + QPoint(SHAKE_OFFSETS[tick], 0), SHAKE_MS
        elif self._rendering.ambient_motion:
            # An animation keeps its own frame rate. Only a still image ticks at the bob's rate.
            ms = ms if len(self._sprites[self._state]) > 1 else BOB_MS
            self._offset -= QPoint(0, BOB_OFFSETS[tick * ms // BOB_MS % len(BOB_OFFSETS)])
        shape = sprite.shape.translated(self._offset)
        if self._is_bypassing:
            shape += self._badge
        # Qt ignores an empty mask, and the whole window would then take clicks.
        self.setMask(QRegion(0, 0, 1, 1) if shape.isEmpty() else shape)
        self.update()
        if self._is_dimmed:
            self._timer.stop()
        else:
            self._timer.start(ms)


def _load_sprites(skin: Skin, pixel_ratio: float) -> dict[str, list[Sprite]]:
    """Returns the frames of each state. `pixel_ratio` is the screen's pixels per point."""
    manifest, reader = skin.manifest, QImageReader(skin.image)
    assert manifest
    if (image := reader.read()).isNull():
        raise BadInput("bad_skin", f"{skin.image} cannot be shown: {reader.errorString()}.", "")
    states = {name: manifest.states[name] for name in STATES}
    if manifest.rendering.mode == "animated-raster":
        sprites = []
        for each in takewhile(lambda each: not each.isNull(), _read_frames(image, reader)):
            ms = reader.nextImageDelay() or states["idle"].frame_ms
            sprites.append(_make_sprite(each, manifest, pixel_ratio, ms))
        return dict.fromkeys(STATES, sprites)
    width, height, rows = manifest.frame_width, manifest.frame_height, {}
    for row, count, ms in {(state.row, state.frames, state.frame_ms) for state in states.values()}:
        cells = (image.copy(QRect(x * width, row * height, width, height)) for x in range(count))
        rows[row, count, ms] = [_make_sprite(cell, manifest, pixel_ratio, ms) for cell in cells]
    return {name: rows[state.row, state.frames, state.frame_ms] for name, state in states.items()}


def _shown_size(manifest: SkinManifest, width: int, height: int) -> QSize:
    return (QSize(width, height) * manifest.layout.visual_scale).expandedTo(QSize(1, 1))


def _read_frames(first: QImage, reader: QImageReader) -> Iterator[QImage]:
    yield first
    while reader.supportsAnimation() and reader.canRead():
        yield reader.read()


def _make_sprite(frame: QImage, manifest: SkinManifest, pixel_ratio: float, ms: int) -> Sprite:
    size = _shown_size(manifest, manifest.frame_width, manifest.frame_height)
    frame = frame.convertToFormat(PIXEL_FORMAT)
    pixels = _scaled(frame, size * pixel_ratio)
    shape = QRegion(QBitmap.fromImage(_scaled(frame, size).createAlphaMask()))
    compressed = zlib.compress(pixels.constBits(), 1)
    return Sprite(compressed, pixels.size(), size, shape, max(ms, MIN_FRAME_MS))


def _scaled(image: QImage, size: QSize) -> QImage:
    """Smooths an image only when it shrinks, so that enlarged pixel art stays sharp."""
    modes = Qt.TransformationMode
    mode = modes.FastTransformation if size.width() >= image.width() else modes.SmoothTransformation
    return image.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, mode)
