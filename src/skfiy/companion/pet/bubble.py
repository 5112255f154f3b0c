"""The speech bubble. It takes the keyboard only when its person asks for that."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QColor,
    QGuiApplication,
    QKeyEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPolygonF,
    QRegion,
)
from PySide6.QtWidgets import QLineEdit, QVBoxLayout

from skfiy.companion.pet.conversation import Conversation, Thing
from skfiy.companion.pet.floating import Floating, kept_inside, room_at
from skfiy.companion.pet.gate import GateCard
from skfiy.companion.pet.parts import Row, button, label
from skfiy.companion.pet.theme import BYPASS, colours, style_sheet
from skfiy.model.activity import ClosedGate

WIDTH, PADDING, TAIL, RADIUS = 360, 14, 10, 12
INNER = WIDTH - 2 * PADDING
TALLEST = 520


class Bubble(Floating):
    asked = Signal(str)
    decided = Signal(str, bool)
    stopped = Signal()
    escaped = Signal()
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__("skfiy chat")
        self.status, self.badge = label("", "small"), label(BYPASS, "badge")
        self.stop = button("Stop", self.stopped.emit, "link")
        self.input = QLineEdit(placeholderText="Ask, or say what to do")
        self.input.setAccessibleName("Request")
        self.input.returnPressed.connect(lambda: self.asked.emit(self.input.text()))
        self.input.installEventFilter(self)
        self.conversation = Conversation()
        self._gate: tuple[ClosedGate, GateCard] | None = None
        self._outline = QPainterPath()
        close = button("Close", self.dismissed.emit, "link")
        self._parts = QVBoxLayout(self)
        self._parts.setSpacing(8)
        self._parts.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)
        self._parts.addWidget(
            Row(label("skfiy", "title"), self.status, self.badge, None, self.stop, close)
        )
        self._parts.addWidget(self.conversation)
        self._parts.addWidget(self.input)
        self._restyle()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def take_keyboard(self) -> None:
        self._accept_focus(True)
        self.show()
        self.raise_()
        self.activateWindow()
        self.input.setFocus()

    def put_away(self) -> None:
        self.hide()
        self._accept_focus(False)

    def fill(self, things: Sequence[Thing], gates: Sequence[ClosedGate]) -> None:
        self.conversation.show_all(things)
        # The oldest, so that no other takes its place under the pointer.
        gate = replace(gates[0], seconds_left=0) if gates else None
        if self._gate and self._gate[0] != gate:
            self._parts.removeWidget(old := self._gate[1])
            old.hide()
            old.deleteLater()
            self._gate = None
        if gate and not self._gate:
            card = GateCard(
                gate, INNER, lambda approve: self.decided.emit(gate.approval_id, approve)
            )
            self._parts.insertWidget(2, card)
            card.show()
            self._gate = gate, card
        if self._gate:
            self._gate[1].others.setText(f"{len(gates) - 1} more waiting" * (len(gates) > 1))
            self._gate[1].fit()

    def point_at(self, figure: QRect) -> None:
        """From above, unless there is more room below and too little above."""
        room = room_at(figure.center())
        above, below = figure.top() - room.top(), room.bottom() - figure.bottom()
        is_above = above >= min(below, TALLEST)
        top, bottom = (0, TAIL) if is_above else (TAIL, 0)
        self._parts.setContentsMargins(PADDING, PADDING - 3 + top, PADDING, PADDING + bottom)
        self.conversation.setFixedHeight(0)
        self._parts.invalidate()
        rest = self._parts.sizeHint().height()
        self.conversation.fit(INNER, min(TALLEST, above if is_above else below) - rest)
        box = QRect(0, 0, WIDTH, rest + self.conversation.maximumHeight())
        box.moveCenter(figure.center())
        box.moveTop(figure.top() - box.height() if is_above else figure.bottom())
        box.moveTopLeft(kept_inside(box, room.adjusted(TAIL, 0, -TAIL, 0)))
        self.setFixedSize(box.size())
        self.setGeometry(box)
        self._shape(figure.center().x() - box.left(), is_above)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours()["edge"]), 2))
            painter.setBrush(QColor(colours()["paper"]))
            painter.drawPath(self._outline)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and not event.isAutoRepeat():
            self.escaped.emit()

    def closeEvent(self, _event: QCloseEvent) -> None:
        self.dismissed.emit()

    def eventFilter(self, _input: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress and not self.isActiveWindow():
            self.take_keyboard()
        return False

    def _accept_focus(self, accepts: bool) -> None:
        """Through the native window, as the widget's own way would make that anew."""
        flags = self.windowFlags() & ~Qt.WindowType.WindowDoesNotAcceptFocus
        self.overrideWindowFlags(
            flags if accepts else flags | Qt.WindowType.WindowDoesNotAcceptFocus
        )
        if native := self.windowHandle():
            native.setFlags(self.windowFlags())
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating, not accepts)

    def _shape(self, tip_x: int, is_above: bool) -> None:
        body = QRectF(1, 1 + TAIL * (not is_above), WIDTH - 2, self.height() - TAIL - 2)
        x = max(RADIUS + TAIL, min(tip_x, WIDTH - RADIUS - TAIL))
        base, tip = (body.bottom() - 1, self.height() - 1) if is_above else (body.top() + 1, 1)
        outline, tail = QPainterPath(), QPainterPath()
        outline.addRoundedRect(body, RADIUS, RADIUS)
        tail.addPolygon(
            QPolygonF([QPointF(x - TAIL, base), QPointF(x, tip), QPointF(x + TAIL, base)])
        )
        self._outline = outline.united(tail)
        inside = QRegion(self._outline.toFillPolygon().toPolygon())
        for shift in (QPoint(1, 0), QPoint(-1, 0), QPoint(0, 1), QPoint(0, -1)):
            inside += inside.translated(shift)
        self.setMask(inside)
        self.update()

    def _restyle(self) -> None:
        self.setStyleSheet(style_sheet())
