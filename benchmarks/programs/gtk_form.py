"""A GTK form with four fields and a button that counts clicks. The system's Python runs it."""

import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402

clicks, label, wording = Path(sys.argv[1]), *sys.argv[2:]
count, button = Gtk.Label(label=wording.format(0)), Gtk.Button(label=label)


def on_click(_):
    clicks.write_text(marks := f"{clicks.read_text()}.")
    count.set_text(wording.format(len(marks)))


grid = Gtk.Grid(margin=12, row_spacing=6, column_spacing=6)
for row, name in enumerate(("Name", "Email", "City", "Phone")):
    grid.attach(Gtk.Label(label=name), 0, row, 1, 1)
    grid.attach(Gtk.Entry(), 1, row, 1, 1)
grid.attach(button, 0, 4, 1, 1)
grid.attach(count, 1, 4, 1, 1)
button.connect("clicked", on_click)
window = Gtk.Window(title="Form", child=grid)
window.connect("map-event", lambda *_: clicks.touch())
window.show_all()
Gtk.main()
