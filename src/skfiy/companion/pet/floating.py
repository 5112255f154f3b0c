"""What the pet's two windows have in common."""

import os

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QWidget


def start_qt(flags: list[str], settings: dict[str, str]) -> QApplication:
    # Past `os.environ`, which is what the daemon gives to the apps that a task starts.
    for name, value in settings.items():
        os.putenv(name, value)
    app = QApplication(["skfiy", *flags])
    app.setApplicationName("skfiy")
    app.setQuitOnLastWindowClosed(False)
    return app


class Floating(QWidget):
    """Frameless, clear and on top, and it takes no focus."""

    def __init__(self, title: str) -> None:
        kinds, attributes = Qt.WindowType, Qt.WidgetAttribute
        flags = kinds.Tool | kinds.FramelessWindowHint | kinds.NoDropShadowWindowHint
        super().__init__(None, flags | kinds.WindowStaysOnTopHint | kinds.WindowDoesNotAcceptFocus)
        self.setAttribute(attributes.WA_TranslucentBackground)
        self.setAttribute(attributes.WA_ShowWithoutActivating)
        self.setAttribute(attributes.WA_MacAlwaysShowToolWindow)
        self.setWindowTitle(title)


def room_at(point: QPoint) -> QRect:
    """Of the screen that is nearest, less its panels."""

    def distance(room: QRect) -> int:
        return (kept_inside(QRect(point, point), room) - point).manhattanLength()

    return min((screen.availableGeometry() for screen in QGuiApplication.screens()), key=distance)


def kept_inside(box: QRect, room: QRect) -> QPoint:
    x = max(room.left(), min(box.left(), room.right() + 1 - box.width()))
    return QPoint(x, max(room.top(), min(box.top(), room.bottom() + 1 - box.height())))
