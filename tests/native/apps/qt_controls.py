"""Controls of Qt 5 or 6 that an accessibility action only half operates.

The arguments are the file to which the app appends all that it really gets, and Qt's version.
"""

import sys
from importlib import import_module

widgets = import_module(f"PyQt{sys.argv[2]}.QtWidgets")
core = import_module(f"PyQt{sys.argv[2]}.QtCore")
Qt = core.Qt
# Without a hook of the app's own, PyQt aborts on an exception.
sys.excepthook = lambda *error: sys.__excepthook__(*error)
app, window, page = widgets.QApplication([]), widgets.QMainWindow(), widgets.QWidget()
form, status = widgets.QFormLayout(page), widgets.QLabel("Ready")
model = {"note": ""}


def record(*words):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(*words, file=witness)


def labelled(text, widget):
    form.addRow(f"&{text}", widget)
    return widget


def button(label, action=lambda: None):
    made = widgets.QPushButton(label)
    made.clicked.connect(lambda: action())
    form.addRow(made)


def commit_note():
    if note.text() != model["note"]:
        model["note"] = note.text()
        status.setText(f"Note has {len(model['note'])} letters")


def apply():
    record("apply", amount.value(), model["note"])
    status.setText(f"Ordered {model['note']}")


def export():
    path, _ = widgets.QFileDialog.getSaveFileName(window, "Export")
    record(path)
    status.setText(f"Saved {path.rpartition('/')[2]}")


def rename():
    widgets.QInputDialog.getText(window, "Rename", "Name")
    record("the dialog's size")  # As an app stores its settings, whatever the answer.


def pin():
    before = status.text()
    status.setText("Pinned")
    spinner.show()
    core.QTimer.singleShot(600, lambda: (status.setText(before), spinner.hide()))


def crash():
    status.setText("Exported")
    raise ValueError("no such depot")


amount, note = labelled("Amount", widgets.QSpinBox()), labelled("Note", widgets.QLineEdit())
amount.setRange(0, 10)
amount.setSuffix(" kg")
amount.setKeyboardTracking(False)
note.editingFinished.connect(commit_note)
volume = labelled("Volume", widgets.QSlider(Qt.Orientation.Horizontal))
volume.setRange(0, 100)
volume.valueChanged.connect(lambda value: record("volume", value))
supplier = labelled("Supplier", widgets.QComboBox())
supplier.addItems(["Acme", "Birch", "Cobalt", *(f"Firm {number}" for number in range(30))])
supplier.textActivated.connect(lambda text: record("supplier", text))
button("Apply", apply)
button("Dead")
button("Crash", crash)
button("Export", export)
button("Rename", rename)
button("Pin", pin)
spinner = widgets.QProgressBar(window, maximum=0, visible=False)
button("Print", lambda: widgets.QMessageBox.critical(window, "Error", "There is no printer."))
more = widgets.QPushButton("More")
more.setMenu(widgets.QMenu(more))
more.menu().addAction("Archive").triggered.connect(
    lambda: (record("archive"), status.setText("Put away"))
)
form.addRow(more)
rush = widgets.QCheckBox("Rush")
rush.clicked.connect(lambda: record("rush"))
form.addRow(rush)

depots, shelves = widgets.QTreeWidget(), widgets.QListWidget()
depots.setHeaderLabels(["Place"])
for number in range(400):
    item = widgets.QTreeWidgetItem(depots, [f"Depot {number}"])
    item.setCheckState(0, Qt.CheckState.Unchecked)
depots.itemClicked.connect(lambda item: record("row", item.text(0)))
depots.itemChanged.connect(
    lambda item: record("ticked", item.text(0), item.checkState(0) == Qt.CheckState.Checked)
)
shelves.addItems([f"Shelf {number}" for number in range(30)])
shelves.itemClicked.connect(lambda item: record("shelf", shelves.row(item)))
form.addRow(depots, shelves)
grid = widgets.QTableWidget(60, 12)
for row, column in ((50, 9), (2, 0)):
    grid.setItem(row, column, widgets.QTableWidgetItem(f"Bin {row}-{column}"))
grid.cellClicked.connect(lambda row, column: record("bin", row, column))
form.addRow(grid)
form.addRow(status)

view = window.menuBar().addMenu("View")
wrap = view.addAction("Wrap")
wrap.setCheckable(True)
wrap.toggled.connect(lambda is_on: record("wrap", is_on))
view.addAction("Unwired")
view.addAction("Mail").triggered.connect(lambda: status.setText("Cannot be sent!"))
view.addAction("Go Back")
window.setCentralWidget(page)
window.show()
app.exec()
