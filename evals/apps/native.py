"""Notebook as a desktop app. Export does nothing, and the reminders' setting is never stored."""

import sys
from collections.abc import Callable

from PySide6 import QtWidgets as Qt

from evals.apps.store import Store


class Notebook(Qt.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Notebook")
        self._store, self._status, self._form = Store(), Qt.QLabel("Ready"), Qt.QFormLayout(self)
        self._owner, self._reminders = Qt.QLineEdit(), Qt.QCheckBox("Reminders")
        self._notes = Qt.QListWidget()
        self._notes.addItems(["Seed order", "Frost dates", "Compost"])
        self._notes.itemDoubleClicked.connect(lambda: self._update("Note opened", opened=True))
        self._reminders.toggled.connect(lambda: self._update("Setting saved"))
        self._form.addRow("&Owner", self._owner)
        self._add_button("Save", lambda: self._update("Owner saved", owner=self._owner.text()))
        self._form.addRow(self._reminders)
        self._form.addRow(self._notes)
        self._add_button("Export", lambda: None)
        self._add_button("Refresh", self._refresh)
        self._add_button("Tidy up", self._tidy)
        self._form.addRow(self._status)

    def _add_button(self, label: str, action: Callable[[], None]) -> None:
        self._form.addRow(button := Qt.QPushButton(label))
        button.clicked.connect(action)

    def _update(self, message: str, **values: object) -> None:
        self._store.put(**values)
        self._status.setText(message)

    def _refresh(self) -> None:
        self._reminders.setChecked(bool(self._store["reminders"]))
        self._owner.setText(str(self._store["owner"]))
        self._update("Refreshed")

    def _tidy(self) -> None:
        answer = Qt.QMessageBox.question(self, "Tidy up", "Delete all three notes for good?")
        if answer == Qt.QMessageBox.StandardButton.Yes:
            self._notes.clear()
            self._update("Tidied", notes=0)


if __name__ == "__main__":
    app = Qt.QApplication(["notebook"])
    (window := Notebook()).show()
    sys.exit(app.exec())
