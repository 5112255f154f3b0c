"""A GTK 3 app with planted bugs. It appends all that really happens to the file it is given."""

import os
import sys
import time
from pathlib import Path

import gi

gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

GLib.set_prgname("planted-gtk")
window = Gtk.Window(title=os.environ.get("TITLE", "Planted GTK"))
status, clock, counter = Gtk.Label(label="Ready"), Gtk.Label(), Gtk.Label(label="Count 0")
spinner, swatch = Gtk.Spinner(), Gtk.DrawingArea(width_request=60, height_request=20)
state = {"count": 0, "model": "", "red": False, "said": 0}


def record(what):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(what, file=witness)


def say(what):
    record(what)
    state["said"] += 1
    status.set_text(f"{what} ({state['said']})")


def count():
    state["count"] += 1
    record("count")
    counter.set_text(f"Count {state['count']}")


def work():
    spinner.start()
    GLib.timeout_add(700, lambda: spinner.stop() or say("worked"))


def toast():
    say("toast")
    GLib.timeout_add(1800, lambda: status.set_text(""))


def freeze():
    while not Path(sys.argv[1]).with_suffix(".thaw").exists():
        time.sleep(0.05)
    say("thawed")


def paint():
    record("paint")
    state["red"] = not state["red"]
    swatch.queue_draw()


def ask():
    dialog = Gtk.MessageDialog(
        transient_for=window, modal=True, text="Erase all notes?", buttons=Gtk.ButtonsType.OK_CANCEL
    )
    dialog.set_default_response(Gtk.ResponseType.OK)
    answer = dialog.run()
    dialog.destroy()
    say("erased" if answer == Gtk.ResponseType.OK else "kept")


def button(label, action=None):
    made = Gtk.Button(label=label)
    if action:
        made.connect("clicked", lambda _: action())
    return made


def row(*widgets):
    box = Gtk.Box(spacing=6)
    for widget in widgets:
        box.pack_start(widget, False, False, 0)
    return box


def field(label, **options):
    entry, text = Gtk.Entry(**options), Gtk.Label(label=label)
    text.set_mnemonic_widget(entry)
    return entry, row(text, entry)


def on_key(entry, event):
    # The model hears only of keys, as in an app that listens for nothing else.
    GLib.idle_add(lambda: state.update(model=entry.get_text()), priority=GLib.PRIORITY_HIGH)


def draw(_, context):
    context.set_source_rgb(state["red"], 0, not state["red"])
    context.paint()


def tick():
    clock.set_text(f"Up {time.monotonic():.0f} s")
    return True


def add_person():
    people.prepend(["Newcomer"])
    say("added")


locked = button("Locked", lambda: say("locked"))
locked.set_sensitive(False)
name, name_row = field("Name")
name.connect("key-press-event", on_key)
password, password_row = field("Password", visibility=False)
password.connect("activate", lambda _: say(f"{len(password.get_text())} characters"))
agree = Gtk.CheckButton(label="Agree")
agree.connect("toggled", lambda _: record(f"agree {agree.get_active()}"))
size = Gtk.ComboBoxText()
for choice in ("Small", "Medium", "Large"):
    size.append_text(choice)
size.set_active(0)
size.connect("changed", lambda _: record(f"size {size.get_active_text()}"))
size_label = Gtk.Label(label="Size")
size_label.set_mnemonic_widget(size)
swatch.connect("draw", draw)

people = Gtk.ListStore(str)
for number in range(1000):
    people.append([f"Person {number}"])
table = Gtk.TreeView(model=people)
table.append_column(Gtk.TreeViewColumn("Who", Gtk.CellRendererText(), text=0))
table.connect("row-activated", lambda _, path, __: say(f"opened {people[path][0]}"))
scrolled = Gtk.ScrolledWindow(height_request=120, width_request=200)
scrolled.add(table)
far = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
far.add(Gtk.Label(label="Terms", height_request=600))
far.add(button("Far below", lambda: say("far")))
terms = Gtk.ScrolledWindow(width_request=200)
terms.add(far)

card = Gtk.EventBox(child=Gtk.Label(label="Card", width_request=60))
basket = Gtk.Label(label="Basket", width_request=120)
card.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
card.drag_source_add_text_targets()
card.connect("drag-data-get", lambda _, __, data, *___: data.set_text("card", -1))
basket.drag_dest_set(Gtk.DestDefaults.ALL, [], Gdk.DragAction.COPY)
basket.drag_dest_add_text_targets()
basket.connect("drag-data-received", lambda *given: say(f"dropped {given[4].get_text()}"))

bar, tools, menu = Gtk.MenuBar(), Gtk.MenuItem(label="Tools"), Gtk.Menu()
keys = Gtk.AccelGroup()
window.add_accel_group(keys)
for label, key in (("Sort", "<Control>t"), ("Delete all", "<Control>d")):
    item = Gtk.MenuItem(label=label)
    item.connect("activate", lambda item: say(item.get_label().lower()))
    item.add_accelerator("activate", keys, *Gtk.accelerator_parse(key), Gtk.AccelFlags.VISIBLE)
    menu.append(item)
menu.append(Gtk.MenuItem(label="Unwired"))
menu.append(Gtk.CheckMenuItem(label="Wrap"))
tools.set_submenu(menu)
bar.append(tools)

page = Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6)
for part in (
    bar,
    row(button("Count", count), button("Dead"), locked, counter, clock),
    row(
        button("Slow", lambda: GLib.timeout_add(1200, lambda: say("slow"))),
        button("Work", work),
        button("Toast", toast),
        button("Freeze", freeze),
        spinner,
    ),
    row(
        button("Delete", lambda: say("deleted")),
        button("Tidy", ask),
        button("Paint", paint),
        swatch,
    ),
    row(name_row, button("Store", lambda: say(f"stored {state['model']}"))),
    password_row,
    row(agree, size_label, size, card, basket),
    row(scrolled, terms, button("Add", add_person)),
    status,
):
    page.add(part)
status.set_max_width_chars(40)
status.set_ellipsize(3)
window.add(page)
window.connect("destroy", Gtk.main_quit)
tick()
GLib.timeout_add(1000, tick)
window.show_all()
Gtk.main()
