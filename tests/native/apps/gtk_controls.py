"""Controls of GTK 3 or 4 that an accessibility action only half operates.

The arguments are the file to which the app appends all that it really gets, and GTK's version.
"""

import sys

import gi

gi.require_version("Gtk", f"{sys.argv[2]}.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402

IS_GTK3 = sys.argv[2] == "3"
Gtk.init()
status, columns = Gtk.Label(label="Ready"), Gtk.Box(spacing=12)
model = {"note": ""}


def record(*words):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(*words, file=witness)


def add(box, *widgets):
    for widget in widgets:
        (box.add if IS_GTK3 else box.append)(widget)
    return box


def labelled(text, widget):
    return add(Gtk.Box(spacing=6), Gtk.Label(label=text, mnemonic_widget=widget), widget)


def button(label, action=lambda: None):
    made = Gtk.Button(label=label)
    made.connect("clicked", lambda _: action())
    return made


def scrolled(child):
    return Gtk.ScrolledWindow(child=child, min_content_height=200, min_content_width=170)


def commit_note(*_):
    if note.get_text() != model["note"]:
        model["note"] = note.get_text()
        status.set_text(f"Note has {len(model['note'])} letters")


def apply():
    record("apply", amount.get_value_as_int(), model["note"])
    status.set_text(f"Ordered {model['note']}")


def crash():
    status.set_text("Exported")
    raise ValueError("no such depot")


def toggle(_, path):
    depots[path][1] = not depots[path][1]
    record("ticked", *depots[path])


amount, note = Gtk.SpinButton.new_with_range(0, 10, 1), Gtk.Entry()
volume = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 100, 1)
volume.set_hexpand(True)
volume.connect("value-changed", lambda _: record("volume", int(volume.get_value())))
names = ["Acme", "Birch", "Cobalt", *(f"Firm {number}" for number in range(30))]
if IS_GTK3:
    note.connect("focus-out-event", commit_note)
    supplier = Gtk.ComboBoxText()
    for name in names:
        supplier.append_text(name)
    supplier.set_active(0)
    supplier.connect("changed", lambda _: record("supplier", supplier.get_active_text()))
else:
    focus = Gtk.EventControllerFocus()
    focus.connect("leave", commit_note)
    note.add_controller(focus)
    supplier = Gtk.DropDown.new_from_strings(names)
    supplier.connect(
        "notify::selected", lambda *_: record("supplier", names[supplier.get_selected()])
    )

depots = Gtk.ListStore(str, bool)
for number in range(400):
    depots.append([f"Depot {number}", False])
table, tick = Gtk.TreeView(model=depots), Gtk.CellRendererToggle()
tick.connect("toggled", toggle)
table.append_column(Gtk.TreeViewColumn("Open", tick, active=1))
table.append_column(Gtk.TreeViewColumn("Place", Gtk.CellRendererText(), text=0))
table.connect("cursor-changed", lambda _: record("row", depots[table.get_cursor()[0]][0]))
shelves = add(Gtk.ListBox(), *(Gtk.Label(label=f"Shelf {number}") for number in range(30)))
shelves.connect("row-activated", lambda _, row: record("shelf", row.get_index()))

rush, menu, actions = Gtk.CheckButton(label="Rush"), Gio.Menu(), Gio.SimpleActionGroup()
rush.connect("toggled", lambda _: record("rush"))
menu.append("Unwired", "view.unwired")
actions.add_action(Gio.SimpleAction(name="unwired"))
menu.append("Wrap", "view.wrap")
actions.add_action(Gio.SimpleAction.new_stateful("wrap", None, GLib.Variant("b", False)))
actions.connect("action-state-changed", lambda *change: record("wrap", change[2].unpack()))
columns.insert_action_group("view", actions)

form = add(
    Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6),
    labelled("Amount", amount),
    labelled("Note", note),
    labelled("Volume", volume),
    labelled("Supplier", supplier),
    rush,
    Gtk.MenuButton(label="View", menu_model=menu),
    button("Apply", apply),
    button("Dead"),
    button("Crash", crash),
    status,
)
add(columns, form, scrolled(shelves), *([scrolled(table)] if IS_GTK3 else []))
window = Gtk.Window(title="Order", child=columns)
window.show_all() if IS_GTK3 else window.present()
GLib.MainLoop().run()
