"""A GTK form. It appends what really happens to the file that it is given."""

import sys
import time
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402


def record(what):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(what, file=witness)
    status.set_text(what)


def named(widget, name):
    widget.get_accessible().set_name(name)
    return widget


def ask(_):
    dialog = Gtk.Dialog(title="Sure?", transient_for=window, modal=True)
    dialog.add_button("Yes", 1)
    dialog.connect("response", lambda _, answer: record(f"answered {answer}") or dialog.destroy())
    dialog.show_all()


def block(_):
    """Blocks until the test appends to the log, which it can do only if its press returned."""
    while "go on" not in Path(sys.argv[1]).read_text("utf-8"):
        time.sleep(0.02)
    record("went on")


window, status = Gtk.Window(title="Form"), Gtk.Label(label="Ready")
name = named(Gtk.Entry(), "Name")
password = named(Gtk.Entry(visibility=False, text="hunter2"), "Password")
volume = named(Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 10, 1), "Volume")
agree, save, question = Gtk.CheckButton(label="Agree"), Gtk.Button(label="Save"), Gtk.Button("Ask")
save.connect(
    "clicked", lambda _: record(f"{name.get_text()} {agree.get_active()} {volume.get_value()}")
)
question.connect("clicked", ask)
slow = Gtk.Button(label="Slow")
slow.connect("clicked", block)
bar, tools, menu = Gtk.MenuBar(), Gtk.MenuItem(label="Tools"), Gtk.Menu()
menu.append(sort := Gtk.MenuItem(label="Sort"))
sort.connect("activate", lambda _: record("sorted"))
tools.set_submenu(menu)
bar.append(tools)
page = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
locked = Gtk.Button(label="Locked", sensitive=False)
for part in (
    bar,
    name,
    password,
    volume,
    agree,
    save,
    question,
    slow,
    Gtk.Button(label="Dead"),
    locked,
    status,
):
    page.add(part)
window.add(page)
window.show_all()
Gtk.main()
