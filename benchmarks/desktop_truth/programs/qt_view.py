"""The gallery's stock widgets in Qt 5 or 6. A widget with a value returns its setter."""

import sys
from importlib import import_module

QtCore, Qt = (import_module(f"PyQt{sys.argv[1][-1]}.{name}") for name in ("QtCore", "QtWidgets"))


def fill_menu(menu, items):
    for name, chosen in items.items():
        menu.addAction(name).triggered.connect(lambda _, chosen=chosen: chosen())
    return menu


def watch_checked(widget, changed):
    widget.setCheckable(True)
    widget.setChecked(False)
    widget.toggled.connect(changed)
    return widget.setChecked


class View:
    def __init__(self):
        self.application = Qt.QApplication(["gallery"])
        self.window = Qt.QMainWindow(windowTitle="Gallery")
        self.window.resize(900, 560)

    def run(self):
        self.application.exec()

    def later(self, milliseconds, function):
        QtCore.QTimer.singleShot(milliseconds, function)

    def clear(self, heading):
        self.window.setCentralWidget(page := Qt.QWidget())
        layout = Qt.QVBoxLayout(page)
        layout.addWidget(Qt.QLabel(heading))
        self.columns = Qt.QHBoxLayout()
        layout.addLayout(self.columns)
        layout.addStretch()

    def show(self):
        self.window.show()

    def menu_bar(self, name, items):
        self.window.setMenuBar(bar := Qt.QMenuBar())
        self.menu = fill_menu(bar.addMenu(name), items)

    def check_item(self, name, changed):
        return watch_checked(self.menu.addAction(name), changed)

    def column(self):
        self.box = Qt.QVBoxLayout()
        self.columns.addLayout(self.box, 1)

    def _add(self, widget):
        self.box.addWidget(widget)
        return widget

    def _labelled(self, name, widget):
        self._add(Qt.QLabel(name)).setBuddy(widget)
        widget.setAccessibleName(name)
        return self._add(widget)

    def label(self, text):
        return self._add(Qt.QLabel(text)).setText

    def button(self, name, clicked):
        def set_busy(is_busy):
            button.setEnabled(not is_busy)
            button.setText("Working…" if is_busy else name)

        button = self._add(Qt.QPushButton(name))
        button.clicked.connect(lambda _: clicked())
        return set_busy

    def menu_button(self, name, items):
        button = self._add(Qt.QPushButton(name))
        button.setMenu(fill_menu(Qt.QMenu(button), items))

    def toggle(self, name, changed):
        return watch_checked(self._add(Qt.QPushButton(name)), changed)

    def check(self, name, changed):
        return watch_checked(self._add(Qt.QCheckBox(name)), changed)

    def switch(self, name, changed):
        """Qt's widgets have no switch, so a group box with a check mark stands in."""
        group = self._add(Qt.QGroupBox(name))
        Qt.QVBoxLayout(group).addWidget(Qt.QLabel("By mail"))
        return watch_checked(group, changed)

    def radios(self, first_name, second_name, changed):
        first = self._add(Qt.QRadioButton(first_name, checked=True))
        second = self._add(Qt.QRadioButton(second_name))
        second.toggled.connect(changed)
        return lambda value: (second if value else first).setChecked(True)

    def entry(self, name, left, changed):
        entry = self._labelled(name, Qt.QLineEdit())
        entry.textChanged.connect(changed)
        entry.editingFinished.connect(left)
        return entry.setText

    def search(self, name, entered):
        entry = self._labelled(name, Qt.QLineEdit())
        entry.returnPressed.connect(lambda: entered(entry.text()))

    def _number(self, name, widget, value, changed):
        self._labelled(name, widget).setValue(value)
        widget.valueChanged.connect(changed)
        return widget.setValue

    def spin(self, name, value, changed):
        return self._number(name, Qt.QSpinBox(), value, changed)

    def slider(self, name, value, changed):
        slider = Qt.QSlider(QtCore.Qt.Orientation.Horizontal, singleStep=10)
        return self._number(name, slider, value, changed)

    def combo(self, name, options, changed):
        combo = self._labelled(name, Qt.QComboBox())
        combo.addItems(options)
        combo.currentIndexChanged.connect(changed)
        return combo.setCurrentIndex

    def rows(self, name, items, changed):
        rows = self._labelled(name, Qt.QListWidget(maximumHeight=150))
        rows.addItems(items)
        rows.setCurrentRow(0)
        rows.itemSelectionChanged.connect(
            lambda: [changed(rows.row(item)) for item in rows.selectedItems()]
        )
        return rows.setCurrentRow

    def tree(self, folders, opened, changed):
        """Return a setter that only clears the selection, which is the tree's first value."""
        tree = self._add(Qt.QTreeWidget(headerHidden=True, maximumHeight=150))
        for folder, children in folders.items():
            parent = Qt.QTreeWidgetItem(tree, [folder])
            for child in children:
                Qt.QTreeWidgetItem(parent, [child])
        tree.expandAll()
        tree.itemSelectionChanged.connect(
            lambda: [changed(item.text(0)) for item in tree.selectedItems()]
        )
        tree.itemDoubleClicked.connect(lambda item, _: opened(item.text(0)))
        return lambda _: tree.clearSelection()

    def tabs(self, pages, changed):
        tabs = self._add(Qt.QTabWidget())
        for name, text in pages.items():
            tabs.addTab(Qt.QLabel(text), name)
        tabs.currentChanged.connect(changed)
        return tabs.setCurrentIndex

    def dialog(self, title, field, text, confirm, answered):
        dialog = Qt.QInputDialog(self.window, windowTitle=title)
        dialog.setLabelText(field)
        dialog.setTextValue(text)
        dialog.setOkButtonText(confirm)
        dialog.finished.connect(lambda is_ok: answered(dialog.textValue() if is_ok else None))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
