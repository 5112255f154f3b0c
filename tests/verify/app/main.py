"""A status-area app with a page in its window: `main.py PAGE [shown | inactive]`."""

import sys
from pathlib import Path

from PySide6 import QtWidgets as Qt
from PySide6.QtCore import Qt as QtEnums
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QPixmap
from PySide6.QtWebEngineWidgets import QWebEngineView

if __debug__:
    import skfiy_probe


class Window(Qt.QMainWindow):
    def __init__(self):
        super().__init__(windowTitle="Meter")
        view, page = QWebEngineView(), QUrl.fromLocalFile(Path(sys.argv[1]))
        if __debug__:
            page, self.probe = skfiy_probe.page_or(page), skfiy_probe.Probe(view.page(), "main")
        view.load(page)
        window_menu = self.menuBar().addMenu("Window")
        window_menu.addAction("Put away", lambda: put_away("Put away"))
        window_menu.addAction("Delete meter", lambda: put_away("Delete meter"))
        self.setCentralWidget(view)
        self.resize(320, 160)
        self.setAttribute(QtEnums.WA_ShowWithoutActivating, "inactive" in sys.argv)
        self.show()


def show():
    if __debug__:
        skfiy_probe.action("Show meter")
    windows.append(Window())


def put_away(item):
    if __debug__:
        skfiy_probe.action(item)
        windows[-1].probe.close()
    QTimer.singleShot(0, windows.clear)  # Not from inside its own menu.


app, windows = Qt.QApplication(["meter"]), []
app.setQuitOnLastWindowClosed(False)
(icon := QPixmap(16, 16)).fill("black")
tray, menu = Qt.QSystemTrayIcon(icon), Qt.QMenu()
menu.addAction("Show &meter", show)
menu.addAction("Dead")
tray.setContextMenu(menu)
tray.show()
if __debug__:
    skfiy_probe.ready()
if "shown" in sys.argv:
    show()
sys.exit(app.exec())
