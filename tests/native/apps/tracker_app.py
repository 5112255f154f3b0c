"""A Qt app whose rows, tabs and marks have the words of gated commands."""

import sys

from PySide6 import QtWidgets as Qt


def note(text):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(text, file=witness)


class Grid(Qt.QTableWidget):
    def keyPressEvent(self, event):
        note(f"key in column {self.currentColumn()}")


def export():
    box = Qt.QMessageBox(parent=window, text="Export the issues")
    box.setCheckBox(Qt.QCheckBox("Delete originals", box))
    box.accepted.connect(lambda: note("exported"))
    box.open()


app, window = Qt.QApplication([]), Qt.QWidget(windowTitle="Tracker")
issues, tabs, grid = Qt.QListWidget(), Qt.QTabBar(), Grid(1, 2, accessibleName="Hours")
issues.addItems(["Add a footer", "Remove the old logo", "Delete all"])
for name in ("Open", "Erase"):
    tabs.addTab(name)
grid.setItem(0, 1, Qt.QTableWidgetItem("Seven"))
grid.setCurrentCell(0, 0)
layout = Qt.QVBoxLayout(window)
for part in (grid, issues, tabs, Qt.QPushButton("Export", clicked=export)):
    layout.addWidget(part)
layout.addWidget(Qt.QPushButton("Reset database", clicked=lambda: note("reset")))
window.show()
app.exec()
