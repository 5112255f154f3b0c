"""Fava, the Svelte front of a Beancount ledger. The witness is the ledger's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.truth.apps.serving import from_pypi, server
from benchmarks.truth.tour import App, At, Move, Site, Task, Write, click, fill, press, type_in
from tests.support.site import free_port

LEDGER = """\
option "title" "Household"
option "operating_currency" "EUR"

2024-01-01 open Assets:Bank
2024-01-01 open Assets:Cash
2024-01-01 open Income:Salary
2024-01-01 open Expenses:Rent
2024-01-01 open Expenses:Food:Cafe
2024-01-01 open Expenses:Food:Groceries

2024-01-25 * "Employer" "January pay"
  Income:Salary  -2000 EUR
  Assets:Bank

2024-02-01 * "Landlord" "February rent" #home
  Expenses:Rent  800 EUR
  Assets:Bank

2025-02-03 ! "Market" "Vegetables"
  Expenses:Food:Groceries  20 EUR
  Assets:Bank

2025-02-04 * "Bakery" "Coffee"
  Expenses:Food:Cafe  4 EUR
  Assets:Bank
"""


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    programs = from_pypi("fava", "fava==1.30.16", "beancount==3.2.3")
    port, file = free_port(), folder / "household.beancount"
    file.write_text(LEDGER)
    command = [str(programs / "fava"), "--host=127.0.0.1", f"--port={port}", file.name]
    with server(command, port, folder) as url:
        yield Site(url, folder)


def ledger(site: Site) -> str:
    return (site.data / "household.beancount").read_text()


JOURNAL, ENTRIES, DIALOG = "/household/journal/", "ol.journal > li", "[role=dialog],dialog"
FILLED = "input:not(:placeholder-shown)"
"""An empty field changes too, when the focus opens its suggestions."""
# An option is chosen on the press, and its list closes with the focus. So none is swallowed:
# the working trial that follows would find no list.
TASKS = [
    Task(
        "Read the reports",
        "/household/income_statement/",
        [
            click("Monthly", "[role=option]", role="combobox"),
            click("Yearly", "article svg", None, role="option"),
            click("Expenses", "article svg", role="button"),
            click("▾", "article ol", row="Food"),
            click("Sunburst", "article svg"),
            click("Balance Sheet", "h1"),
            fill("Time", "2024", FILLED),
            press("Enter", "article ol"),
        ],
    ),
    Task(
        "Filter the journal",
        JOURNAL,
        [
            click("Postings", ENTRIES),
            click("Date", ENTRIES, role="button"),
            click("#home", ENTRIES),
        ],
    ),
    Task(
        "Run a query",
        "/household/query/",
        [
            type_in(At(".cm-content"), "balances ", ".cm-content"),
            click("Submit", "article table"),
        ],
    ),
    Task(
        "Add a transaction",
        JOURNAL,
        [
            click("+", DIALOG),
            click("Bakery", FILLED, None, role="option"),
            click("Save", ledger, write=Write("PUT .*/add_entries")),
        ],
    ),
    Task(
        "Add a note",
        JOURNAL + "#add-transaction",
        [
            click(At("form h3 button:last-of-type"), "textarea"),
            fill(At("form textarea"), "Counted the coins"),
            fill(At("form input[placeholder=Account]"), "Assets:Cash", FILLED),
            click("Save", ledger, write=Write("PUT .*/add_entries")),
        ],
    ),
    Task(
        "Delete an entry",
        JOURNAL,
        [
            click("2025-02-03", ".cm-content"),
            click("Delete", ledger, write=Write("DELETE .*/source_slice"), gate="requested"),
        ],
    ),
    Task(
        "Edit the ledger",
        "/household/editor/",
        [
            type_in(At(".cm-content"), "; Checked", ".cm-content"),
            press("mod+s", ledger, write=Write("PUT .*/api/source")),
        ],
    ),
    Task(
        "Align the amounts",
        "/household/editor/",
        [
            Move("hover", "Edit", "[role=menubar]", None, {"role": "menuitem"}),
            click("Align Amounts", ".cm-content", write=Write("PUT .*/format_source")),
        ],
    ),
]
APP = App(serve, TASKS)
