"""The gallery's stock widgets in GTK 3 or 4. A widget with a value returns its setter."""

import sys
from importlib import import_module

import gi

IS_GTK4 = sys.argv[1] == "gtk4"
gi.require_version("Gtk", "4.0" if IS_GTK4 else "3.0")
Gio, GLib, Gtk = (import_module(f"gi.repository.{name}") for name in ("Gio", "GLib", "Gtk"))


def append(box, child):
    (box.append if IS_GTK4 else box.add)(child)
    return child


def set_child(parent, child):
    (parent.set_child if IS_GTK4 else parent.add)(child)
    return parent


def vertical_box():
    return Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6)


def watch(widget, name, changed):
    widget.connect(f"notify::{name}", lambda *_: changed(widget.get_property(name)))
    return lambda value: widget.set_property(name, value)


class View:
    def __init__(self):
        self.window = Gtk.Window(title="Gallery", default_width=900, default_height=560)

    def run(self):
        GLib.MainLoop().run()

    def later(self, milliseconds, function):
        GLib.timeout_add(milliseconds, function)

    def clear(self, heading):
        if not IS_GTK4 and self.window.get_child():
            self.window.get_child().destroy()
        self.actions = Gio.SimpleActionGroup()
        self.window.insert_action_group("page", self.actions)
        self.page = vertical_box()
        set_child(self.window, self.page)
        self.heading = heading

    def show(self):
        (self.window.present if IS_GTK4 else self.window.show_all)()

    def _menu(self, items):
        menu = Gio.Menu()
        for name, chosen in items.items():
            action = Gio.SimpleAction(name=name.replace(" ", "-"))
            action.connect("activate", lambda *_, chosen=chosen: chosen())
            self.actions.add_action(action)
            menu.append(name, f"page.{action.get_name()}")
        return menu

    def menu_bar(self, name, items):
        self.menu, bar = self._menu(items), Gio.Menu()
        bar.append_submenu(name, self.menu)
        append(self.page, (Gtk.PopoverMenuBar if IS_GTK4 else Gtk.MenuBar).new_from_model(bar))
        append(self.page, Gtk.Label(label=self.heading))
        self.columns = append(self.page, Gtk.Box(spacing=12, homogeneous=True))

    def check_item(self, name, changed):
        action = Gio.SimpleAction.new_stateful("check", None, GLib.Variant("b", False))
        self.actions.add_action(action)
        self.menu.append(name, "page.check")
        set_state = watch(action, "state", lambda state: changed(state.unpack()))
        return lambda value: set_state(GLib.Variant("b", value))

    def column(self):
        self.box = append(self.columns, vertical_box())

    def _labelled(self, name, widget):
        append(self.box, Gtk.Label(label=name, xalign=0, mnemonic_widget=widget))
        return append(self.box, widget)

    def _scrolled(self, widget):
        append(self.box, set_child(Gtk.ScrolledWindow(min_content_height=150), widget))

    def label(self, text):
        return append(self.box, Gtk.Label(label=text, xalign=0)).set_text

    def button(self, name, clicked):
        def set_busy(is_busy):
            button.set_sensitive(not is_busy)
            button.set_label("Working…" if is_busy else name)

        button = append(self.box, Gtk.Button(label=name))
        button.connect("clicked", lambda _: clicked())
        return set_busy

    def menu_button(self, name, items):
        append(self.box, Gtk.MenuButton(label=name, menu_model=self._menu(items)))

    def toggle(self, name, changed):
        return watch(append(self.box, Gtk.ToggleButton(label=name)), "active", changed)

    def check(self, name, changed):
        return watch(append(self.box, Gtk.CheckButton(label=name)), "active", changed)

    def switch(self, name, changed):
        switch = self._labelled(name, Gtk.Switch(halign=Gtk.Align.START))
        if not IS_GTK4:
            switch.get_accessible().set_name(name)
        return watch(switch, "active", changed)

    def radios(self, first_name, second_name, changed):
        kind = Gtk.CheckButton if IS_GTK4 else Gtk.RadioButton
        first = append(self.box, kind(label=first_name, active=True))
        second = append(self.box, kind(label=second_name, group=first))
        watch(second, "active", changed)
        return lambda value: (second if value else first).set_active(True)

    def entry(self, name, left, changed):
        entry = self._labelled(name, Gtk.Entry())
        if IS_GTK4:
            entry.add_controller(focus := Gtk.EventControllerFocus())
            focus.connect("leave", lambda _: left())
        else:
            entry.connect("focus-out-event", lambda *_: left())
        return watch(entry, "text", changed)

    def search(self, name, entered):
        entry = self._labelled(name, Gtk.Entry())
        entry.connect("activate", lambda _: entered(entry.get_text()))

    def spin(self, name, value, changed):
        spin = self._labelled(name, Gtk.SpinButton.new_with_range(0, 99, 1))
        spin.set_value(value)
        return watch(spin.get_adjustment(), "value", changed)

    def slider(self, name, value, changed):
        scale = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 100, 10)
        self._labelled(name, scale).set_value(value)
        return watch(scale.get_adjustment(), "value", changed)

    def combo(self, name, options, changed):
        if IS_GTK4:
            drop_down = self._labelled(name, Gtk.DropDown.new_from_strings(options))
            return watch(drop_down, "selected", changed)
        combo = self._labelled(name, Gtk.ComboBoxText())
        for option in options:
            combo.append_text(option)
        combo.set_active(0)
        return watch(combo, "active", changed)

    def rows(self, name, items, changed):
        def select(index):
            rows.select_row(rows.get_row_at_index(index))

        rows = Gtk.ListBox()
        for item in items:
            append(rows, Gtk.Label(label=item, xalign=0))
        select(0)
        rows.connect("row-selected", lambda _, row: row and changed(row.get_index()))
        self.label(name)
        self._scrolled(rows)
        return select

    def tree(self, folders, opened, changed):
        """Return a setter that only clears the selection, which is the tree's first value."""
        return (self._list_view if IS_GTK4 else self._tree_view)(folders, opened, changed)

    def _tree_view(self, folders, opened, changed):
        def selected(selection):
            if row := selection.get_selected()[1]:
                changed(store[row][0])

        store = Gtk.TreeStore(str)
        for folder, children in folders.items():
            parent = store.append(None, [folder])
            for child in children:
                store.append(parent, [child])
        tree = Gtk.TreeView(model=store, headers_visible=False)
        tree.append_column(Gtk.TreeViewColumn("Folder", Gtk.CellRendererText(), text=0))
        tree.expand_all()
        tree.get_selection().connect("changed", selected)
        tree.connect("row-activated", lambda _, path, __: opened(store[path][0]))
        self._scrolled(tree)
        return lambda _: tree.get_selection().unselect_all()

    def _list_view(self, folders, opened, changed):
        def children(item):
            names = folders.get(item.get_string())
            return names and Gtk.StringList.new(names)

        def name(row):
            return row.get_item().get_string()

        def bind(_, item):
            row = item.get_item()
            item.set_child(Gtk.TreeExpander(list_row=row, child=Gtk.Label(label=name(row))))

        model = Gtk.TreeListModel.new(Gtk.StringList.new(list(folders)), False, True, children)
        selection = Gtk.SingleSelection(autoselect=False, can_unselect=True)
        selection.set_model(model)
        factory = Gtk.SignalListItemFactory()
        factory.connect("bind", bind)
        tree = Gtk.ListView(model=selection, factory=factory)
        watch(selection, "selected-item", lambda row: row and changed(name(row)))
        tree.connect("activate", lambda _, index: opened(name(model.get_item(index))))
        self._scrolled(tree)
        return lambda _: selection.set_selected(Gtk.INVALID_LIST_POSITION)

    def tabs(self, pages, changed):
        notebook = append(self.box, Gtk.Notebook())
        for name, text in pages.items():
            notebook.append_page(Gtk.Label(label=text, visible=True), Gtk.Label(label=name))
        notebook.connect_after("switch-page", lambda _, __, index: changed(index))
        return notebook.set_current_page

    def dialog(self, title, field, text, confirm, answered):
        def respond(_, response):
            answer = entry.get_text() if response == Gtk.ResponseType.OK else None
            dialog.destroy()
            answered(answer)

        dialog = Gtk.Dialog(title=title, transient_for=self.window, modal=True)
        dialog.add_buttons("Cancel", Gtk.ResponseType.CANCEL, confirm, Gtk.ResponseType.OK)
        dialog.set_default_response(Gtk.ResponseType.OK)
        self.box = dialog.get_content_area()
        entry = self._labelled(field, Gtk.Entry(text=text, activates_default=True))
        dialog.connect("response", respond)
        (dialog.present if IS_GTK4 else dialog.show_all)()
