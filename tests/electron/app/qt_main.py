"""A page in a native frame, as in Electron. It appends all that happens to the file in WITNESS."""

import json
import os
import sys
from pathlib import Path

from PySide6 import QtWidgets as Qt
from PySide6.QtCore import QUrl
from PySide6.QtWebEngineCore import QWebEnginePage, QWebEngineSettings
from PySide6.QtWebEngineWidgets import QWebEngineView


def record(what):
    with open(os.environ["WITNESS"], "a", encoding="utf-8") as witness:
        print(what, file=witness)


def say(what):
    record(what)
    page.runJavaScript(f"show({json.dumps(what)})")


def tidy():
    buttons = Qt.QMessageBox.StandardButton
    answer = Qt.QMessageBox.question(
        window, "Tidy", "Erase all notes?", buttons.Ok | buttons.Cancel
    )
    say("erased" if answer == buttons.Ok else "kept")


def save_as():
    if path := Qt.QFileDialog.getSaveFileName(window, "Save As", "notes.txt")[0]:
        say(f"saved {Path(path).name}")


class Page(QWebEnginePage):
    def javaScriptConsoleMessage(self, _level, message, *_where):
        # The dialog opens inside Chromium's own task, so its debugging port stalls meanwhile.
        if message == "host tidy":
            tidy()
        elif message.startswith("host record "):
            record(message.removeprefix("host record "))


app = Qt.QApplication(["notes", "--webEngineArgs", *sys.argv[1:]])
window, view = Qt.QMainWindow(windowTitle="Notes"), QWebEngineView()
view.setPage(page := Page(view))
page.settings().setAttribute(QWebEngineSettings.LocalContentCanAccessRemoteUrls, True)
view.load(QUrl.fromLocalFile(Path(__file__).with_name("index.html")))
menu = window.menuBar().addMenu("Notes")
menu.addAction("Sort", "Ctrl+T", lambda: say("sorted"))
menu.addAction("Save As…", save_as)
menu.addAction("Broken")
menu.addAction("Delete note", "Ctrl+D", lambda: say("deleted"))
menu.addAction("Quit", app.quit)
window.setCentralWidget(view)
window.resize(700, 400)
window.show()
sys.exit(app.exec())
