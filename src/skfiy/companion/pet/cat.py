"""The figure on the desktop."""

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QEnterEvent, QMouseEvent, QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QApplication

from skfiy.companion.pet.floating import Floating, kept_inside, room_at
from skfiy.companion.pet.sprites import Sprite, shown_size, sprites_of
from skfiy.companion.pet.theme import BYPASS, BYPASS_COLOUR
from skfiy.companion.skins.models import Skin, SkinRendering

MARGIN = 4
"""Room for it to bob and shake."""
BOB, BOB_MS = (0, 1, 2, 1), 450
SHAKE, SHAKE_MS = (4, -4, 3, -3, 2, -2, 1, -1), 45
BADGE = QSize(56, 16)
QUIET_OPACITY = 0.7


class Cat(Floating):
    clicked = Signal()
    menu_wanted = Signal(QPoint)
    moved = Signal()
    dropped = Signal()

    def __init__(self) -> None:
        super().__init__("skfiy")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._sprites: dict[str, list[Sprite]] = {}
        self._rendering, self._hitbox = SkinRendering(), QSize()
        self._state, self._tick, self._offset = "idle", 0, QPoint()
        self._is_quiet = self._is_bypassing = False
        self.foot = QPoint()
        """The middle of its lower edge. Qt's own idea of that can be stale under X11."""
        self._grip: QPoint | None = None
        self._gait: str | None = None
        """The state while it is dragged."""
        self._clock = QTimer(self, singleShot=True)
        self._clock.timeout.connect(self._advance)

    @property
    def figure(self) -> QRect:
        """The skin's hitbox, on the screen."""
        corner = self.foot - QPoint(self._hitbox.width() // 2, self._hitbox.height() + MARGIN)
        return QRect(corner, self._hitbox)

    def stand_at(self, foot: QPoint) -> None:
        wanted = QRect(foot - QPoint(self.width() // 2, self.height()), self.size())
        self.move(corner := kept_inside(wanted, room_at(wanted.center())))
        self.foot = foot + corner - wanted.topLeft()
        self.moved.emit()

    def wear(self, skin: Skin) -> None:
        manifest, foot = skin.manifest, self.foot
        assert manifest
        density = max(screen.devicePixelRatio() for screen in QApplication.screens())
        self._sprites, self._rendering = sprites_of(skin, density), manifest.rendering
        frame = shown_size(manifest, manifest.frame_width, manifest.frame_height)
        hitbox = shown_size(manifest, manifest.layout.hitbox_width, manifest.layout.hitbox_height)
        self._hitbox = hitbox.boundedTo(frame)
        self.setFixedSize(frame.expandedTo(BADGE) + QSize(MARGIN, MARGIN) * 2)
        self.stand_at(foot)
        self._restart()

    def act(self, state: str, words: str) -> None:
        self.setAccessibleName(f"skfiy: {words}")
        if state != self._state:
            self._state = state
            self._restart()

    def set_modes(self, *, is_quiet: bool, is_bypassing: bool) -> None:
        self._is_quiet, self._is_bypassing = is_quiet, is_bypassing
        self.setAccessibleDescription(BYPASS if is_bypassing else "")
        self._restart()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setOpacity(QUIET_OPACITY if self._is_resting else 1)
            painter.drawImage(QRect(self._offset, self._sprite.size), self._sprite.picture())
            if self._is_bypassing:
                painter.setOpacity(1)
                painter.fillRect(self._badge, QColor(BYPASS_COLOUR))
                font = painter.font()
                font.setPixelSize(10)
                font.setBold(True)
                painter.setFont(font)
                painter.setPen(Qt.GlobalColor.white)
                painter.drawText(self._badge, Qt.AlignmentFlag.AlignCenter, BYPASS)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._grip = event.globalPosition().toPoint() - self.foot
        elif event.button() == Qt.MouseButton.RightButton and self._grip is None:
            self.menu_wanted.emit(event.globalPosition().toPoint())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is None:
            return
        way = event.globalPosition().toPoint() - self._grip - self.foot
        if self._gait or way.manhattanLength() >= QApplication.startDragDistance():
            was, is_turning = self._gait, way.x() != 0 or not self._gait
            if is_turning:
                self._gait = "running-left" if way.x() < 0 else "running-right"
            self.stand_at(self.foot + way)
            if self._gait != was:
                self._restart()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._grip is None:
            return
        was_dragged, self._grip, self._gait = bool(self._gait), None, None
        self._restart()
        (self.dropped if was_dragged else self.clicked).emit()

    def enterEvent(self, _event: QEnterEvent) -> None:
        self._draw()

    def leaveEvent(self, _event: QEvent) -> None:
        self._draw()

    @property
    def _is_resting(self) -> bool:
        return self._is_quiet and self._state == "idle" and not (self._gait or self.underMouse())

    @property
    def _sprite(self) -> Sprite:
        sprites = self._sprites[self._gait or self._state]
        return sprites[self._tick % len(sprites)]

    @property
    def _badge(self) -> QRect:
        return QRect(
            QPoint((self.width() - BADGE.width()) // 2, self.height() - BADGE.height()), BADGE
        )

    def _restart(self) -> None:
        self._tick = 0
        self._draw()

    def _advance(self) -> None:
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
        if self._rendering.failure_shake and self._state == "failed" and tick < len(SHAKE):
            self._offset, ms = self._offset + QPoint(SHAKE[tick], 0), SHAKE_MS
        elif self._rendering.ambient_motion:
            # An animation keeps its own pace, and bobs along with it.
            ms = ms if len(self._sprites[self._state]) > 1 else BOB_MS
            self._offset -= QPoint(0, BOB[tick * ms // BOB_MS % len(BOB)])
        shape = sprite.shape.translated(self._offset)
        if self._is_bypassing:
            shape += self._badge
        # An empty mask is no mask, under which the whole window would take clicks.
        self.setMask(QRegion(0, 0, 1, 1) if shape.isEmpty() else shape)
        self.update()
        if self._is_resting:
            self._clock.stop()
        else:
            self._clock.start(ms)
