"""The app behind every gallery: its state, and its working and broken handlers.

Run it with the system's Python, as `gallery.py gtk3`, `gtk4`, `qt5` or `qt6`. The file
$TRIAL_ORDER names a handler and the control that gets it. Other controls work at once.
"""

import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

DELAY_MS = 400
SIZES = ("Small", "Medium", "Large")
CITIES = ("Athens", "Berlin", "Oslo", *(f"Town {number}" for number in range(20)), "Zurich")
FOLDERS = {"Documents": ("Letters", "Reports"), "Pictures": ("Holidays",)}
SHOWN = {
    "copies": 0,
    "sync": "never",
    "position": "normal",
    "ruler": False,
    "access": "public",
    "contact": "none",
    "query": "none",
    "order": 0,
    "opened": "nothing",
    "folder": "Inbox",
}
"""The state that the app shows in labels, with its first values."""
IN_WIDGETS = {
    "bold": False,
    "digest": False,
    "alerts": False,
    "plan": False,
    "email": "",
    "quantity": 1,
    "volume": 30,
    "size": 0,
    "city": 0,
    "node": "",
    "tab": 0,
    "dialog": False,
}
"""The state that only its widget shows."""


class App:
    def __init__(self, view):
        self.view = view
        self.page = 0
        self.is_drawing = False

    def next_page(self):
        """Start again with new widgets, as a web page does when it loads."""
        self.page += 1
        self.state = SHOWN | IN_WIDGETS
        self.setters = {}
        self.is_drawing = True
        self.view.clear(f"Page {self.page}")
        self._build()
        self.is_drawing = False
        self._save()

    def _build(self):
        view = self.view
        view.menu_bar("Project", {"Pin to top": lambda: self.handle("position", "pinned")})
        self._bind("ruler", view.check_item, "Show ruler")
        view.column()
        view.button("Next page", lambda: view.later(0, self.next_page))
        view.button("Add copy", lambda: self.handle("copies", self.state["copies"] + 1))
        self.set_busy = view.button("Sync now", self._sync)
        view.menu_button("Actions", {"Make private": lambda: self.handle("access", "private")})
        view.button("Change folder", lambda: self.handle("dialog", True))
        self._bind("bold", view.toggle, "Bold")
        self._bind("digest", view.check, "Weekly digest")
        self._bind("alerts", view.switch, "Alerts")
        self._bind("plan", view.radios, "Monthly", "Yearly")
        view.column()
        self._bind("email", view.entry, "Email", self._validate)
        self.set_hint = view.label("")
        view.button("Save contact", lambda: self.handle("contact", self.state["email"]))
        view.search("Search", lambda text: self.handle("query", text))
        self._bind("quantity", view.spin, "Quantity", IN_WIDGETS["quantity"])
        view.button("Apply", lambda: self.handle("order", self.state["quantity"]))
        self._bind("volume", view.slider, "Volume", IN_WIDGETS["volume"])
        self._bind("size", view.combo, "Size", SIZES)
        view.column()
        self._bind("city", view.rows, "Cities", CITIES)
        self._bind("node", view.tree, FOLDERS, lambda name: self.handle("opened", name))
        self._bind("tab", view.tabs, {"Summary": "Three open tasks", "History": "Made on Monday"})
        view.column()
        self.labels = {key: view.label(f"{key}: {value}") for key, value in SHOWN.items()}
        view.show()

    def _bind(self, control, make_widget, *arguments):
        """Make a widget that holds a value, and keep the function that sets it."""
        self.setters[control] = make_widget(*arguments, lambda value: self.handle(control, value))

    def _validate(self):
        if not self.is_drawing and (email := self.state["email"]):
            self.set_hint("Looks good" if "@" in email else "Not an address")

    def _sync(self):
        def finish():
            self.set_busy(False)
            self.handle("sync", "just now")

        self.set_busy(True)
        self.view.later(DELAY_MS, finish)

    def _open_dialog(self):
        def answer(folder):
            self._commit("dialog", False)
            if folder is not None:
                self.handle("folder", folder)

        self.view.dialog("Choose a folder", "Destination", "Projects", "Use it", answer)

    def handle(self, control, value):
        if self.is_drawing or value == self.state[control]:
            return
        handler, _, ordered = Path(os.environ["TRIAL_ORDER"]).read_text().partition("\n")
        if ordered != control:
            handler = ""
        else:
            Path(os.environ["TRIAL_HEARD"]).write_text(control)
        if handler == "missing":
            return
        if handler == "throws":
            raise KeyError(control)
        if handler.startswith("rolled back"):
            self._show(control, value)
            delay = DELAY_MS if handler.endswith("later") else 0
            self.view.later(delay, lambda: self._restore(control))
        elif handler == "delayed":
            self.view.later(DELAY_MS, lambda: self._commit(control, value))
        else:
            self._commit(control, value)

    def _commit(self, control, value):
        self.state[control] = value
        self._show(control, value)
        if control == "dialog" and value:
            self._open_dialog()
        self._save()

    def _show(self, control, value):
        if control in SHOWN:
            self.labels[control](f"{control}: {value}")

    def _restore(self, control):
        self.is_drawing = True
        self._show(control, self.state[control])
        if control in self.setters:
            self.setters[control](self.state[control])
        self.is_drawing = False

    def _save(self):
        draft = Path("state.draft")
        draft.write_text(json.dumps(self.state | {"page": self.page}))
        draft.replace("state.json")


if __name__ == "__main__":
    # PyQt would otherwise end the program when a handler throws.
    sys.excepthook = traceback.print_exception
    app = App(import_module(f"{sys.argv[1][:-1]}_view").View())
    app.next_page()
    app.view.run()
