"""What the bubble is built of. Each part shows its text as text."""

import math
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from skfiy.model.elements import printable

_NEVER = Qt.ScrollBarPolicy.ScrollBarAlwaysOff


def literal(text: str) -> str:
    """Spells out what would hide or turn other text. Joiners stay, as many scripts need them."""
    kept = "\n\t\xa0\u3000\u200c\u200d"
    return "".join(each if each in kept else printable(each) for each in text)


class Text(QTextEdit):
    """As tall as its text, which wraps even within a long path, and can be copied."""

    def __init__(self, text: str, look: str = "", tone: str = "") -> None:
        super().__init__()
        _dress(self, look, tone)
        self.setReadOnly(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(_NEVER)
        self.setHorizontalScrollBarPolicy(_NEVER)
        self.setTabStopDistance(24)
        self.document().setDocumentMargin(0)
        self.setPlainText(literal(text))
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._heights: dict[int, int] = {}

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            self.ensurePolished()
            trial = self.document().clone()
            trial.setDocumentMargin(0)
            trial.setTextWidth(width)
            self._heights[width] = math.ceil(trial.size().height())
        return self._heights[width]

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def sizeHint(self) -> QSize:
        return QSize(0, 0)


class Column(QFrame):
    def __init__(self, *parts: QWidget | None, look: str = "", spacing: int = 4) -> None:
        super().__init__()
        _dress(self, look)
        self.parts = QVBoxLayout(self)
        self.parts.setSpacing(spacing)
        self.parts.setContentsMargins(*((9, 7, 9, 7) if look else (0, 0, 0, 0)))
        for part in filter(None, parts):
            self.parts.addWidget(part)


class Row(QWidget):
    def __init__(self, *parts: QWidget | None) -> None:
        """None is room that stretches."""
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        for part in parts:
            if part:
                layout.addWidget(part, stretch=int(isinstance(part, Text)))
            else:
                layout.addStretch()


class Scroller(QScrollArea):
    """As tall as what it holds, up to a limit."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self.setWidget(content)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(_NEVER)

    def fit(self, width: int, limit: int) -> None:
        if (height := self._content.heightForWidth(width)) > limit:
            width -= 10
            height = self._content.heightForWidth(width)
        self._content.resize(width, max(height, 0))
        self.setFixedHeight(max(0, min(height, limit)))


def label(text: str, look: str = "", tone: str = "") -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(literal(text))
    _dress(made, look, tone)
    return made


def button(text: str, on_click: Callable[[], object], look: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    # A click leaves the keyboard where it is, so that no later space presses the button again.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: on_click())
    _dress(made, look)
    return made


def _dress(widget: QWidget, look: str, tone: str = "") -> None:
    widget.setProperty("look", look)
    widget.setProperty("tone", tone)
