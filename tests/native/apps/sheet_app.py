"""A GTK 3 app with a spreadsheet's ways: twin menu items, many tools, and a grid that it draws."""

import sys

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402

bar, tools, formula = Gtk.MenuBar(), Gtk.Box(), Gtk.Entry(placeholder_text="Formula")
grid, cells = Gtk.DrawingArea(height_request=40), [""]
rows = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 2**20, 1)
rows.get_accessible().set_name("Rows")


def opening(label, item):
    opener = Gtk.MenuItem(label=label, submenu=Gtk.Menu())
    opener.get_submenu().append(item)
    return opener


def rename(_, menu):
    with open(sys.argv[1], "a", encoding="utf-8") as witness:
        print(menu, file=witness)
    tools.foreach(lambda tool: tool.set_sensitive(False))


def enter(_):
    cells[0] = formula.get_text()
    formula.set_text("")
    grid.queue_draw()


def draw(_, pen):
    pen.rectangle(6, 4, 200, 24)
    pen.stroke()
    pen.set_font_size(14)
    pen.move_to(10, 21)
    pen.show_text(cells[0])


for menu in ("Edit", "Format"):
    item = Gtk.MenuItem(label="Rename...")
    item.connect("activate", rename, menu)
    bar.append(opening(menu, opening("Sheet", item)))
for number in range(12):
    tools.add(Gtk.Button(label=f"Tool {number}"))
formula.connect("activate", enter)
grid.connect("draw", draw)
page = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for part in (bar, tools, formula, grid, rows):
    page.add(part)
Gtk.Window(title="Sheet", child=page).show_all()
Gtk.main()
