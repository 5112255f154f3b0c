"""The Qt building blocks of the pet: its window type, its widgets and their style sheet.

No widget interprets markup, because their text comes from apps and models.
"""

import math
import os
from collections.abc import Callable
from string import Template

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QGuiApplication, QTextOption
from PySide6.QtWidgets import (
    QApplication,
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

BYPASS_LABEL = "BYPASS"
ALERT_COLOUR = "#c2410c"

LIGHT_COLOURS = {
    "window": "#fffdf8",
    "outline": "#3a3440",
    "card": "#f1ede4",
    "text": "#221f26",
    "plain": "#645f6b",
    "busy": "#2558c9",
    "good": "#15703a",
    "caution": "#935400",
    "bad": "#b42323",
    "request": "#e3ebff",
    "gate": "#fff3d6",
}
DARK_COLOURS = {
    "window": "#232028",
    "outline": "#bdb6c9",
    "card": "#312d38",
    "text": "#f2eff6",
    "plain": "#b1abbb",
    "busy": "#93b4ff",
    "good": "#74d697",
    "caution": "#f5bd5c",
    "bad": "#ff9494",
    "request": "#2d3a5c",
    "gate": "#3d3220",
}
TONES = ("plain", "busy", "good", "caution", "bad")

_STYLE_SHEET = Template("""
* { color: $text; font-size: 13px; background: transparent; border: none; }
[variant=title] { font-weight: 600; }
[variant=small] { font-size: 11px; color: $plain; }
[variant=status] { font-size: 11px; font-weight: 600; }
[variant=badge] { font-size: 10px; font-weight: 600; color: white; background: $bypass;
               border-radius: 3px; padding: 1px 5px; }
QFrame[variant=request] { background: $request; border-radius: 8px; }
QFrame[variant=card] { background: $card; border-radius: 8px; }
QFrame[variant=gate] { background: $gate; border: 1px solid $caution; border-radius: 8px; }
QLineEdit { background: $card; border: 1px solid $card; border-radius: 8px; padding: 7px 8px;
            placeholder-text-color: $plain; }
QLineEdit:focus { border-color: $busy; }
QPushButton { background: $window; border: 1px solid $plain; border-radius: 6px; padding: 4px 12px;
              outline: none; }
QPushButton:hover, QPushButton:focus { border-color: $busy; background: $request; }
QPushButton[variant=primary] { background: $text; color: $window; border-color: $text;
                               font-weight: 600; }
QPushButton[variant=primary]:hover, QPushButton[variant=primary]:focus { background: $busy; }
QPushButton[variant=primary]:disabled { background: $card; color: $plain; border-color: $card; }
QPushButton[variant=link] { border: none; background: none; padding: 0 2px; color: $busy;
                            font-size: 12px; }
QPushButton[variant=link]:hover, QPushButton[variant=link]:focus { text-decoration: underline; }
QScrollBar { width: 6px; }
QScrollBar::handle { background: $plain; border-radius: 3px; min-height: 24px; }
QScrollBar::add-line, QScrollBar::sub-line { height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QMenu { background: $window; border: 1px solid $plain; }
QMenu::item:selected { background: $request; }
QMenu::item:disabled { color: $plain; }
""")
_NO_SCROLL_BAR = Qt.ScrollBarPolicy.ScrollBarAlwaysOff


def start_qt(flags: list[str], env: dict[str, str]) -> QApplication:
    """Creates the Qt application, with environment variables that only Qt sees."""
    # `putenv` leaves `os.environ` alone, which is passed on to the apps that a task starts.
    for name, value in env.items():
        os.putenv(name, value)
    app = QApplication(["skfiy", *flags])
    app.setApplicationName("skfiy")
    app.setQuitOnLastWindowClosed(False)
    return app


class FloatingWindow(QWidget):
    """A frameless, transparent window that stays on top and does not take the focus."""

    def __init__(self, title: str) -> None:
        kinds, attributes = Qt.WindowType, Qt.WidgetAttribute
        flags = kinds.Tool | kinds.FramelessWindowHint | kinds.NoDropShadowWindowHint
        super().__init__(None, flags | kinds.WindowStaysOnTopHint | kinds.WindowDoesNotAcceptFocus)
        self.setAttribute(attributes.WA_TranslucentBackground)
        self.setAttribute(attributes.WA_ShowWithoutActivating)
        self.setAttribute(attributes.WA_MacAlwaysShowToolWindow)
        self.setWindowTitle(title)


class WrappedText(QTextEdit):
    """Selectable text that wraps even within a long path, and is as tall as it needs to be."""

    def __init__(self, text: str, variant: str = "", tone: str = "") -> None:
        super().__init__()
        _set_style(self, variant, tone)
        self.setReadOnly(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(_NO_SCROLL_BAR)
        self.setHorizontalScrollBarPolicy(_NO_SCROLL_BAR)
        self.setTabStopDistance(24)
        self.document().setDocumentMargin(0)
        self.setPlainText(_escape_controls(text))
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._heights: dict[int, int] = {}

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            self.ensurePolished()
            copy = self.document().clone()
            copy.setDocumentMargin(0)
            copy.setTextWidth(width)
            self._heights[width] = math.ceil(copy.size().height())
        return self._heights[width]

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def sizeHint(self) -> QSize:
        return QSize(0, 0)


class WidgetColumn(QFrame):
    """Stacks widgets vertically, and skips any that is None."""

    def __init__(self, *children: QWidget | None, variant: str = "", spacing: int = 4) -> None:
        super().__init__()
        _set_style(self, variant)
        self.box = QVBoxLayout(self)
        self.box.setSpacing(spacing)
        self.box.setContentsMargins(*((9, 7, 9, 7) if variant else (0, 0, 0, 0)))
        for child in filter(None, children):
            self.box.addWidget(child)


class WidgetRow(QWidget):
    """Lines widgets up horizontally. None stands for a stretchable space."""

    def __init__(self, *children: QWidget | None) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        for child in children:
            if child:
                layout.addWidget(child, stretch=1 if isinstance(child, WrappedText) else 0)
            else:
                layout.addStretch()


class FittedScrollArea(QScrollArea):
    """A scroll area that is as tall as its content, up to a limit."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self.setWidget(content)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(_NO_SCROLL_BAR)

    def fit(self, width: int, limit: int) -> None:
        height = self._content.heightForWidth(width)
        if height > limit:
            width -= 10  # This leaves room for the scroll bar.
            height = self._content.heightForWidth(width)
        self._content.resize(width, max(height, 0))
        self.setFixedHeight(max(0, min(height, limit)))


def label(text: str, variant: str = "", tone: str = "") -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(_escape_controls(text))
    _set_style(widget, variant, tone)
    return widget


def button(text: str, on_click: Callable[[], object], variant: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    # A click does not focus the button, so that a later space cannot press it again.
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: on_click())
    _set_style(widget, variant)
    return widget


def _set_style(widget: QWidget, variant: str, tone: str = "") -> None:
    """Sets the properties by which the style sheet selects a widget."""
    widget.setProperty("variant", variant)
    widget.setProperty("tone", tone)


def _escape_controls(text: str) -> str:
    """Escapes characters that could hide or reorder text. Joiners stay, for Persian and emoji."""
    kept = "\n\t\xa0\u3000\u200c\u200d"
    return "".join(each if each in kept else printable(each) for each in text)


def colours() -> dict[str, str]:
    is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return DARK_COLOURS if is_dark else LIGHT_COLOURS


def style_sheet() -> str:
    palette = colours()
    tones = (f"[tone={tone}] {{ color: {palette[tone]}; }}" for tone in TONES)
    return "\n".join([_STYLE_SHEET.substitute(palette, bypass=ALERT_COLOUR), *tones])


def screen_area_at(point: QPoint) -> QRect:
    """Returns the area of the screen nearest to a point, without its docks and panels."""

    def distance(area: QRect) -> int:
        return (clamp_to_area(QRect(point, point), area) - point).manhattanLength()

    return min((screen.availableGeometry() for screen in QGuiApplication.screens()), key=distance)


def clamp_to_area(box: QRect, area: QRect) -> QPoint:
    """Returns the top left corner of `box` once it has been moved inside `area`."""
    x = max(area.left(), min(box.left(), area.right() + 1 - box.width()))
    y = max(area.top(), min(box.top(), area.bottom() + 1 - box.height()))
    return QPoint(x, y)
