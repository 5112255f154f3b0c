"""The card on which a person opens a gate, or keeps it shut."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSizeF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QShowEvent
from PySide6.QtWidgets import QLabel

from skfiy.companion.pet.parts import Column, Row, Scroller, Text, button, label
from skfiy.companion.pet.theme import BYPASS_COLOUR
from skfiy.model.activity import ClosedGate, TargetScreenshot
from skfiy.model.elements import printable

ARMING_MS = 600
PICTURE_HEIGHT = 120
TEXT_HEIGHT = 150
INSET = 20
RISK_TONES = {"low": "plain", "medium": "caution", "high": "bad"}


class GateCard(Column):
    def __init__(self, gate: ClosedGate, width: int, decide: Callable[[bool], None]) -> None:
        self._width = width - INSET
        action = "\n".join(map(printable, gate.action.split("\n")))
        self._words = Scroller(Column(Text(action, "title"), Text(gate.reason, "small")))
        self._approve = button("Approve", lambda: decide(True), "main")
        self.others = label("", "small")
        risk = label(f"{gate.risk.capitalize()} risk", "status", RISK_TONES[gate.risk])
        super().__init__(
            Row(risk, None, self.others),
            self._words,
            _picture(gate.picture, self._width) if gate.picture else None,
            Row(None, button("Deny", lambda: decide(False)), self._approve),
            look="gate",
            spacing=6,
        )
        self._arming = QTimer(self, singleShot=True, interval=ARMING_MS)
        self._arming.timeout.connect(lambda: self._approve.setEnabled(True))

    def fit(self) -> None:
        self._words.fit(self._width, TEXT_HEIGHT)
        self.setFixedHeight(self.parts.totalSizeHint().height())

    def showEvent(self, _event: QShowEvent) -> None:
        """A click that was meant for what was here before approves nothing."""
        self._approve.setEnabled(False)
        self._arming.start()


def _picture(sighting: TargetScreenshot, width: int) -> QLabel | None:
    """The target and what is round it, or all that was in view."""
    if (image := QImage(sighting.path)).isNull():
        return None
    view, size = QRectF(0, 0, *sighting.viewport), QSizeF(width, PICTURE_HEIGHT)
    target = QRectF(*sighting.box).adjusted(-3, -3, 3, 3) if sighting.box else view
    zoom = min(1, size.width() / target.width(), size.height() / target.height())
    part = QRectF(0, 0, min(view.width(), width / zoom), min(view.height(), PICTURE_HEIGHT / zoom))
    part.moveCenter(target.center())
    part.moveLeft(max(0, min(part.left(), view.width() - part.width())))
    part.moveTop(max(0, min(part.top(), view.height() - part.height())))

    shown = label("")
    density = shown.devicePixelRatio()
    canvas = QPixmap((part.size() * zoom * density).toSize())
    with QPainter(canvas) as painter:
        painter.setRenderHints(
            QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing
        )
        painter.scale(zoom * density, zoom * density)
        painter.translate(-part.topLeft())
        painter.drawImage(view, image)
        if sighting.box:
            painter.setPen(QPen(QColor(BYPASS_COLOUR), 2 / zoom))
            painter.drawRoundedRect(target, 4, 4)
    canvas.setDevicePixelRatio(density)
    shown.setPixmap(canvas)
    shown.setAlignment(Qt.AlignmentFlag.AlignCenter)
    shown.setAccessibleName("The target")
    return shown
