"""A Qt 5 app with planted bugs. It appends all that really happens to the file it is given."""

import sys
import time
from pathlib import Path

from PyQt5 import QtCore, QtGui
from PyQt5 import QtWidgets as Qt

app = Qt.QApplication(["planted-qt"])
window = Qt.QMainWindow(windowTitle="Planted Qt")
status, clock, counter = Qt.QLabel("Ready"), Qt.QLabel(), Qt.QLabel("Count 0")
spinner = Qt.QProgressBar(minimum=0, maximum=0, visible=False)
later = QtCore.QTimer.singleShot
state = {"count": 0, "model": "", "red": False, "said": 0}


class Swatch(Qt.QWidget):
    def paintEvent(self, _):
        QtGui.QPainter(self).fillRect(self.rect(), QtGui.QColor("red" if state["red"] else "blue"))


class KeyedField(Qt.QLineEdit):
    """Its model hears only of keys, as in an app that listens for nothing else."""

    def keyPressEvent(self, event):
        super().keyPressEvent(event)
        state["model"] = self.text()


class Card(Qt.QLabel):
    def mouseMoveEvent(self, _):
        drag, data = QtGui.QDrag(self), QtCore.QMimeData()
        data.setText("card")
        drag.setMimeData(data)
        drag.exec()

    def mousePressEvent(self, event):
        event.accept()


class Basket(Qt.QLabel):
    def dragEnterEvent(self, event):
        event.accept()

    def dropEvent(self, event):
        say(f"dropped {event.mimeData().text()}")


def record(what):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(what, file=witness)


def say(what):
    record(what)
    state["said"] += 1
    status.setText(f"{what} ({state['said']})")


def count():
    state["count"] += 1
    record("count")
    counter.setText(f"Count {state['count']}")


def work():
    spinner.show()
    later(700, lambda: spinner.hide() or say("worked"))


def toast():
    say("toast")
    later(1800, status.clear)


def freeze():
    while not Path(sys.argv[1]).with_suffix(".thaw").exists():
        time.sleep(0.05)
    say("thawed")


def paint():
    record("paint")
    state["red"] = not state["red"]
    swatch.update()


def ask():
    box = Qt.QMessageBox
    answer = box.question(window, "Notes", "Erase all notes?", box.Ok | box.Cancel, box.Ok)
    say("erased" if answer == box.Ok else "kept")


def add_person():
    people.insertItem(0, "Newcomer")
    say("added")


def button(label, action=None):
    made = Qt.QPushButton(label)
    if action:
        made.clicked.connect(lambda: action())
    return made


def labelled(text, widget):
    label = Qt.QLabel(text)
    label.setBuddy(widget)
    return label, widget


swatch = Swatch(minimumWidth=60)
locked = button("Locked", lambda: say("locked"))
locked.setEnabled(False)
password = Qt.QLineEdit(echoMode=Qt.QLineEdit.Password)
password.returnPressed.connect(lambda: say(f"{len(password.text())} characters"))
agree = Qt.QCheckBox("Agree")
agree.toggled.connect(lambda is_on: record(f"agree {is_on}"))
size = Qt.QComboBox()
size.addItems(["Small", "Medium", "Large"])
size.currentTextChanged.connect(lambda text: record(f"size {text}"))
people = Qt.QListWidget(maximumHeight=120)
people.addItems(f"Person {number}" for number in range(1000))
people.itemDoubleClicked.connect(lambda item: say(f"opened {item.text()}"))
far, terms = Qt.QWidget(), Qt.QScrollArea(maximumHeight=120)
Qt.QVBoxLayout(far).addWidget(Qt.QLabel("Terms", minimumHeight=600))
far.layout().addWidget(button("Far below", lambda: say("far")))
terms.setWidget(far)

tools = window.menuBar().addMenu("Tools")
tools.addAction("Sort", lambda: say("sort"), "Ctrl+T")
tools.addAction("Delete all", lambda: say("delete all"), "Ctrl+D")
tools.addAction("Unwired")

window.setCentralWidget(Qt.QWidget())
page = Qt.QVBoxLayout(window.centralWidget())
for widgets in (
    (button("Count", count), button("Dead"), locked, counter, clock),
    (
        button("Slow", lambda: later(1200, lambda: say("slow"))),
        button("Work", work),
        button("Toast", toast),
        button("Freeze", freeze),
        spinner,
    ),
    (button("Delete", lambda: say("deleted")), button("Tidy", ask), button("Paint", paint), swatch),
    (*labelled("Name", KeyedField()), button("Store", lambda: say(f"stored {state['model']}"))),
    labelled("Password", password),
    (agree, *labelled("Size", size), Card("Card"), Basket("Basket", acceptDrops=True)),
    (people, terms, button("Add", add_person)),
    (status,),
):
    line = Qt.QHBoxLayout()
    page.addLayout(line)
    for widget in widgets:
        line.addWidget(widget)
status.setSizePolicy(Qt.QSizePolicy.Ignored, Qt.QSizePolicy.Fixed)
timer = QtCore.QTimer(interval=1000, timeout=lambda: clock.setText(f"Up {time.monotonic():.0f} s"))
timer.timeout.emit()
timer.start()
window.show()
app.exec()
