"""A shed's tools and their loans, in NiceGUI, kept in tools.db. Takes the port to serve on."""

import sqlite3
import sys
from contextlib import closing

from nicegui import ui

PLACES = ["Shed", "Cellar", "Garage"]
SEED = """
create table tools (name text primary key, place text default 'Shed', lent integer default 0);
insert into tools (name) values ('Rake'), ('Saw'), ('Ladder'), ('Drill');
create table settings (name text primary key, value);
insert into settings values ('reminders', 0), ('period', 'Week'), ('closed', '2025-03-10');
"""


def execute(query: str, *values: object) -> list[tuple]:
    with closing(sqlite3.connect("tools.db")) as connection, connection:
        return connection.execute(query, values).fetchall()


@ui.page("/", title="Tools")
def page() -> None:
    def change(query: str, *values: object) -> None:
        execute(query, *values)
        cards.refresh()

    def add() -> None:
        change("insert into tools (name) values (?)", new_name.value)
        adding.close()
        ui.notify(f"Added {new_name.value}")

    async def remove(name: str) -> None:
        if await asking:
            change("delete from tools where name = ?", name)

    def card(name: str, place: str, lent: int) -> None:
        def update(column: str, value: object) -> None:
            execute(f"update tools set {column} = ? where name = ?", value, name)

        with ui.card().classes("w-56"):
            ui.label(name).classes("text-h6")
            ui.checkbox(f"{name} is lent", value=bool(lent)).on_value_change(
                lambda event: update("lent", event.value)
            )
            ui.select(PLACES, label=f"Place of {name}", value=place).classes(
                "w-full"
            ).on_value_change(lambda event: update("place", event.value))
            with ui.button(icon="more_vert").props(f'flat aria-label="More on {name}"'), ui.menu():
                copy = "insert into tools (name, place) values (?, ?)"
                ui.menu_item("Duplicate", lambda: change(copy, f"Spare {name.lower()}", place))
                ui.menu_item("Remove", lambda: remove(name))

    @ui.refreshable
    def cards() -> None:
        with ui.row():
            for row in execute("select * from tools where instr(name, ?)", search.value):
                card(*row)

    def keep(name: str, element: ui.element) -> None:
        [(value,)] = execute("select value from settings where name = ?", name)
        element.value = bool(value) if isinstance(value, int) else value
        element.on_value_change(
            lambda event: execute("update settings set value = ? where name = ?", event.value, name)
        )

    with ui.dialog() as adding, ui.card():
        new_name = ui.input("Name of the tool")
        with ui.row():
            ui.button("Cancel", on_click=adding.close).props("flat")
            ui.button("Save", on_click=add)
    with ui.dialog() as asking, ui.card():
        ui.label("Remove this tool?")
        ui.button("Yes", on_click=lambda: asking.submit(True))

    with ui.header(), ui.tabs() as tabs:
        for title in ("Tools", "Inventory", "Settings"):
            ui.tab(title)
    with ui.tab_panels(tabs, value="Tools").classes("w-full"):
        with ui.tab_panel("Tools"):
            with ui.row().classes("items-center"):
                search = ui.input("Search", on_change=lambda: cards.refresh())
                ui.button("New tool", on_click=adding.open)
            cards()
        with ui.tab_panel("Inventory"):
            rows = [{"tool": name, "place": at} for name, at, _ in execute("select * from tools")]
            ui.table(rows=rows, row_key="tool", pagination=2)
        with ui.tab_panel("Settings"):
            keep("reminders", ui.switch("Send reminders"))
            keep("period", ui.toggle(["Day", "Week", "Month"]))
            with ui.expansion("Closed on"):
                keep("closed", ui.date())


with closing(sqlite3.connect("tools.db")) as database:
    database.executescript(SEED)
ui.run(host="127.0.0.1", port=int(sys.argv[1]), show=False, reload=False)
