"""The pet's speech bubble, with its cards for tasks, runs, notices and approvals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import (
    QEvent,
    QObject,
    QPoint,
    QPointF,
    QRect,
    QRectF,
    QSizeF,
    Qt,
    QTimer,
    QUrl,
    Signal,
)
from PySide6.QtGui import (
    QCloseEvent,
    QColor,
    QDesktopServices,
    QGuiApplication,
    QImage,
    QKeyEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
    QRegion,
    QShowEvent,
)
from PySide6.QtWidgets import QLabel, QLineEdit, QVBoxLayout, QWidget

from skfiy.companion.pet.moods import STATUS_STYLES
from skfiy.companion.pet.widgets import (
    ALERT_COLOUR,
    BYPASS_LABEL,
    FittedScrollArea,
    FloatingWindow,
    WidgetColumn,
    WidgetRow,
    WrappedText,
    button,
    clamp_to_area,
    colours,
    label,
    screen_area_at,
    style_sheet,
)
from skfiy.model.activity import (
    SENDING,
    AgentTask,
    ClosedGate,
    LiveRun,
    StepSummary,
    TargetScreenshot,
)
from skfiy.model.elements import printable, shorten
from skfiy.model.steps import Status

WIDTH = 360
PADDING = 14
TAIL_SIZE = 10
CORNER_RADIUS = 12
INNER_WIDTH = WIDTH - 2 * PADDING
MAX_HEIGHT = 520
SHOWN_STEPS = 6
SHOWN_CHARACTERS = 8000
FRONT_LABELS = {"cli": "The command line", "mcp": "An agent", "python": "A Python program"}
RUN_LABELS = {"idle": "Ended", "running": "Under way", "answered": "Only looked"}
UNDECIDED_TONES = {SENDING: "busy", Status.UNPROVEN: "caution", Status.UNSETTLED: "caution"}
EXIT_CODE_TONES = {0: "good", 1: "bad", 3: "caution"}
RISK_TONES = {"low": "plain", "medium": "caution", "high": "bad"}
APPROVE_DELAY_MS = 600
SCREENSHOT_HEIGHT = 120
DESCRIPTION_HEIGHT = 150
APPROVAL_WIDTH = INNER_WIDTH - 20


class Notice(NamedTuple):
    """A message from the pet itself. Each action is a button's label and its callback."""

    title: str
    text: str = ""
    actions: tuple[tuple[str, Callable[[], object]], ...] = ()


BubbleItem = AgentTask | LiveRun | Notice


class BubbleWindow(FloatingWindow):
    """The chat window. It takes the keyboard only when the user clicks it or the cat."""

    submitted = Signal(str)
    decided = Signal(str, bool)
    stop_clicked = Signal()
    escape_pressed = Signal()
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__("skfiy chat")
        self.status, self.bypass_badge = label("", "small"), label(BYPASS_LABEL, "badge")
        self.stop_button = button("Stop", self.stop_clicked.emit, "link")
        self.input = QLineEdit(placeholderText="Ask, or say what to do")
        self.input.setAccessibleName("Request")
        self.input.returnPressed.connect(lambda: self.submitted.emit(self.input.text()))
        self.input.installEventFilter(self)
        self.conversation = ConversationView()
        self._approval: ApprovalCard | None = None
        self._outline = QPainterPath()
        close = button("Close", self.dismissed.emit, "link")
        self._box = QVBoxLayout(self)
        self._box.setSpacing(8)
        self._box.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)
        title = label("skfiy", "title")
        header = WidgetRow(title, self.status, self.bypass_badge, None, self.stop_button, close)
        self._box.addWidget(header)
        self._box.addWidget(self.conversation)
        self._box.addWidget(self.input)
        self._apply_style()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_style)

    def take_keyboard(self) -> None:
        self._accept_focus(True)
        self.show()
        self.raise_()
        self.activateWindow()
        self.input.setFocus()

    def hide_and_unfocus(self) -> None:
        self.hide()
        self._accept_focus(False)

    def set_content(self, items: Sequence[BubbleItem], gates: Sequence[ClosedGate]) -> None:
        self.conversation.set_items(items)
        # Only the oldest gate is shown, so that a new one cannot replace it under the pointer.
        # Its countdown is left out, or each report would rebuild the card.
        gate = replace(gates[0], seconds_left=0) if gates else None
        if self._approval and self._approval.gate != gate:
            _remove_card(self._box, self._approval)
            self._approval = None
        if gate and not self._approval:
            self._approval = ApprovalCard(
                gate, lambda approve: self.decided.emit(gate.approval_id, approve)
            )
            self._box.insertWidget(2, self._approval)
            self._approval.show()
        if self._approval:
            self._approval.set_others_waiting(len(gates) - 1)
            self._approval.fit()

    def point_at(self, figure: QRect) -> None:
        """Places the bubble above the figure, unless it is cramped there and has more below."""
        area = screen_area_at(figure.center())
        above, below = figure.top() - area.top(), area.bottom() - figure.bottom()
        is_above = above >= min(below, MAX_HEIGHT)
        top, bottom = (0, TAIL_SIZE) if is_above else (TAIL_SIZE, 0)
        self._box.setContentsMargins(PADDING, PADDING - 3 + top, PADDING, PADDING + bottom)
        self.conversation.setFixedHeight(0)
        self._box.invalidate()
        rest = self._box.sizeHint().height()
        self.conversation.fit(INNER_WIDTH, min(MAX_HEIGHT, above if is_above else below) - rest)
        box = QRect(0, 0, WIDTH, rest + self.conversation.maximumHeight())
        box.moveCenter(figure.center())
        box.moveTop(figure.top() - box.height() if is_above else figure.bottom())
        box.moveTopLeft(clamp_to_area(box, area.adjusted(TAIL_SIZE, 0, -TAIL_SIZE, 0)))
        self.setFixedSize(box.size())
        self.setGeometry(box)
        self._update_outline(figure.center().x() - box.left(), is_above)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours()["outline"]), 2))
            painter.setBrush(QColor(colours()["window"]))
            painter.drawPath(self._outline)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and not event.isAutoRepeat():
            self.escape_pressed.emit()

    def closeEvent(self, _event: QCloseEvent) -> None:
        self.dismissed.emit()

    def eventFilter(self, _input: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress and not self.isActiveWindow():
            self.take_keyboard()
        return False

    def _accept_focus(self, accepts: bool) -> None:
        """Sets the flag on the native window, because `setWindowFlags` would recreate it."""
        flags = self.windowFlags() & ~Qt.WindowType.WindowDoesNotAcceptFocus
        self.overrideWindowFlags(
            flags if accepts else flags | Qt.WindowType.WindowDoesNotAcceptFocus
        )
        if native := self.windowHandle():
            native.setFlags(self.windowFlags())
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating, not accepts)

    def _update_outline(self, tip_x: int, is_above: bool) -> None:
        body = QRectF(1, 1 if is_above else 1 + TAIL_SIZE, WIDTH - 2, self.height() - TAIL_SIZE - 2)
        x = max(CORNER_RADIUS + TAIL_SIZE, min(tip_x, WIDTH - CORNER_RADIUS - TAIL_SIZE))
        base, tip = (body.bottom() - 1, self.height() - 1) if is_above else (body.top() + 1, 1)
        outline, tail = QPainterPath(), QPainterPath()
        outline.addRoundedRect(body, CORNER_RADIUS, CORNER_RADIUS)
        tail.addPolygon(
            QPolygonF([QPointF(x - TAIL_SIZE, base), QPointF(x, tip), QPointF(x + TAIL_SIZE, base)])
        )
        self._outline = outline.united(tail)
        inside = QRegion(self._outline.toFillPolygon().toPolygon())
        for shift in (QPoint(1, 0), QPoint(-1, 0), QPoint(0, 1), QPoint(0, -1)):
            inside += inside.translated(shift)
        self.setMask(inside)
        self.update()

    def _apply_style(self) -> None:
        self.setStyleSheet(style_sheet())


class ConversationView(FittedScrollArea):
    """The scrolling list of cards. It stays at its end unless the user has scrolled up."""

    def __init__(self) -> None:
        self._column = WidgetColumn(spacing=10)
        super().__init__(self._column)
        self._cards: list[tuple[BubbleItem, QWidget]] = []
        self._stays_at_end = True
        bar = self.verticalScrollBar()
        bar.actionTriggered.connect(self._on_scroll)
        bar.rangeChanged.connect(
            lambda _, end: bar.setValue(end if self._stays_at_end else bar.value())
        )

    def set_items(self, items: Sequence[BubbleItem]) -> None:
        """Shows these items. An unchanged item keeps its card, and so its selected text."""
        old, self._cards = self._cards, []
        for index, item in enumerate(items):
            kept = next((each for each in old if each[0] == item), None)
            if kept:
                old.remove(kept)
            card = kept[1] if kept else _card_for(item)
            self._cards.append((item, card))
            self._column.box.insertWidget(index, card)
            card.show()
        for _, card in old:
            _remove_card(self._column.box, card)

    def scroll_to_end(self) -> None:
        self._stays_at_end = True
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _on_scroll(self) -> None:
        bar = self.verticalScrollBar()
        self._stays_at_end = bar.sliderPosition() >= bar.maximum()


class ApprovalCard(WidgetColumn):
    """Shows an action that waits at a gate, with buttons to approve or deny it."""

    def __init__(self, gate: ClosedGate, decide: Callable[[bool], None]) -> None:
        self.gate = gate
        action = "\n".join(map(printable, gate.action.split("\n")))
        self._description = FittedScrollArea(
            WidgetColumn(WrappedText(action, "title"), WrappedText(gate.reason, "small"))
        )
        self._approve = button("Approve", lambda: decide(True), "primary")
        self._others = label("", "small")
        risk = label(f"{gate.risk.capitalize()} risk", "status", RISK_TONES[gate.risk])
        super().__init__(
            WidgetRow(risk, None, self._others),
            self._description,
            _target_preview(gate.picture, APPROVAL_WIDTH) if gate.picture else None,
            WidgetRow(None, button("Deny", lambda: decide(False)), self._approve),
            variant="gate",
            spacing=6,
        )
        self._delay = QTimer(self, singleShot=True, interval=APPROVE_DELAY_MS)
        self._delay.timeout.connect(lambda: self._approve.setEnabled(True))

    def set_others_waiting(self, count: int) -> None:
        self._others.setText(f"{count} more waiting" if count else "")

    def fit(self) -> None:
        self._description.fit(APPROVAL_WIDTH, DESCRIPTION_HEIGHT)
        self.setFixedHeight(self.box.totalSizeHint().height())

    def showEvent(self, _event: QShowEvent) -> None:
        """Disables Approve briefly, so that a click meant for the old content cannot approve."""
        self._approve.setEnabled(False)
        self._delay.start()


def _remove_card(layout: QVBoxLayout, card: QWidget) -> None:
    layout.removeWidget(card)
    card.hide()
    card.deleteLater()


def _card_for(item: BubbleItem) -> QWidget:
    if isinstance(item, AgentTask):
        return _task_card(item)
    return _run_card(item) if isinstance(item, LiveRun) else _notice_card(item)


def _task_card(task: AgentTask) -> QWidget:
    style = STATUS_STYLES[task.status]
    status = label("Stopped" if task.status == "idle" else style.label, "status", style.tone)
    return WidgetColumn(
        WidgetColumn(WrappedText(task.request), variant="request"),
        *(_step_row(step) for run in task.runs for step in run.steps[-SHOWN_STEPS:]),
        WidgetRow(status, None, *(_report_link(run.report) for run in task.runs if run.report)),
        WrappedText(shorten(task.message, SHOWN_CHARACTERS)) if task.message else None,
    )


def _run_card(run: LiveRun) -> QWidget:
    style = STATUS_STYLES[run.status]
    status = label(RUN_LABELS.get(run.status, style.label), "status", style.tone)
    reports = [_report_link(run.report)] if run.report else []
    caller = FRONT_LABELS.get(run.front.partition("-")[0], "A program")
    return WidgetColumn(
        WrappedText(f"{caller} on {run.url}", "small"),
        *map(_step_row, run.steps[-SHOWN_STEPS:]),
        WidgetRow(status, None, *reports),
        variant="card",
    )


def _notice_card(notice: Notice) -> QWidget:
    buttons = [button(text, on_click) for text, on_click in notice.actions]
    return WidgetColumn(
        WrappedText(notice.title, "title"),
        WrappedText(notice.text) if notice.text else None,
        WidgetRow(None, *buttons) if buttons else None,
        variant="card",
    )


def _step_row(step: StepSummary) -> QWidget:
    tone = UNDECIDED_TONES.get(step.status) or EXIT_CODE_TONES[Status(step.status).exit_code]
    status = label(step.status, "status", tone)
    status.setAlignment(Qt.AlignmentFlag.AlignTop)
    return WidgetRow(status, WrappedText(step.text, "small"))


def _report_link(path: str) -> QWidget:
    return button("Report", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path)), "link")


def _target_preview(screenshot: TargetScreenshot, width: int) -> QLabel | None:
    """Shows the target with its surroundings, or the whole screenshot if there is no target."""
    if (image := QImage(screenshot.path)).isNull():
        return None
    view, size = QRectF(0, 0, *screenshot.viewport), QSizeF(width, SCREENSHOT_HEIGHT)
    target = QRectF(*screenshot.box).adjusted(-3, -3, 3, 3) if screenshot.box else view
    zoom = min(1, size.width() / target.width(), size.height() / target.height())
    crop = QRectF(
        0, 0, min(view.width(), width / zoom), min(view.height(), SCREENSHOT_HEIGHT / zoom)
    )
    crop.moveCenter(target.center())
    crop.moveLeft(max(0, min(crop.left(), view.width() - crop.width())))
    crop.moveTop(max(0, min(crop.top(), view.height() - crop.height())))

    preview = label("")
    pixel_ratio = preview.devicePixelRatio()
    canvas = QPixmap((crop.size() * zoom * pixel_ratio).toSize())
    with QPainter(canvas) as painter:
        painter.setRenderHints(
            QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing
        )
        painter.scale(zoom * pixel_ratio, zoom * pixel_ratio)
        painter.translate(-crop.topLeft())
        painter.drawImage(view, image)
        if screenshot.box:
            painter.setPen(QPen(QColor(ALERT_COLOUR), 2 / zoom))
            painter.drawRoundedRect(target, 4, 4)
    canvas.setDevicePixelRatio(pixel_ratio)
    preview.setPixmap(canvas)
    preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
    preview.setAccessibleName("The target")
    return preview
