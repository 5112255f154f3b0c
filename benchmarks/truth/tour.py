"""The vocabulary for writing tours.

A tour is the list of tasks in one app, and a task is a list of moves (user actions). A move's
witness is a value that changes if the move works, and is read independently of skfiy.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Events = Literal["click", "press", "keys", "choice", "wheel", "hover"]
"""A set of events that saboteur.js swallows."""

WriteFault = Literal["500", "403", "no connection", "not sent", "throws"]
FORM: tuple[WriteFault, ...] = ("500", "403", "no connection")
"""The faults of a form that the browser submits, for which no script makes a call."""
SOCKET: tuple[WriteFault, ...] = ("not sent", "throws")
"""The faults of a WebSocket message, which has no status."""
REQUEST = FORM + SOCKET
"""The faults of `fetch` and `XMLHttpRequest`."""

NEW_PAGE = ":not(*)"
"""The witness of a move that loads a document. Any selector's matches change with the document."""


@dataclass(frozen=True)
class Site:
    """An app that is being served."""

    url: str
    """The base URL, with no trailing slash."""
    data: Path
    """The app's SQLite file or data folder."""
    username: str = ""
    password: str = ""


Witness = str | Callable[[Site], object]
"""A value that changes if a move works: a selector's matches, or a reading of the app's data."""


@dataclass(frozen=True)
class Write:
    """What a move sends to the server, and the ways in which that is broken."""

    pattern: str
    """A regular expression that Python and JavaScript read alike, and that no polling matches.

    It is searched for in `METHOD URL BODY`. The method of a socket message is SEND.
    """
    faults: Sequence[WriteFault] = REQUEST
    """The faults to try.

    Leave one out only if the page then looks as it does after a success, with no failed request and
    no error. Never leave one out because of skfiy's answer.
    """


class At(str):
    """The selector of a control with no unique name. skfiy targets the control's middle pixel."""


@dataclass(frozen=True)
class Move:
    action: str
    """The name of a method of `skfiy.Run`."""
    target: str | None
    witness: Witness | None
    """What changes if the move works. A move without a witness only sets up later ones."""
    swallow: Events | None = "click"
    """The events to block to break the control, or None if it works even without them."""
    options: Mapping[str, Any] = field(default_factory=dict)
    write: Write | None = None

    def __str__(self) -> str:
        operand = self.options.get("key") or self.options.get("role")
        return " ".join(filter(None, [self.action, self.target, operand and f"({operand})"]))


@dataclass(frozen=True)
class Task:
    """A sequence of moves that does not depend on any other task.

    A broken write may leave the page in any state, so each is tried from the start. The moves
    before one with a `write` are therefore made many times, and should store nothing.
    """

    name: str
    start: str | Callable[[Site], str]
    """The path to start at, or a function that resets the app's data and returns the path."""
    moves: Sequence[Move]


@dataclass(frozen=True)
class App:
    serve: Callable[[Path], AbstractContextManager[Site]]
    """A function that starts the app with fresh data in an empty folder."""
    tasks: Sequence[Task]
    sign_in: Task | None = None
    """The task that runs first in every new browser."""


def sql(query: str) -> Callable[[Site], list[Any]]:
    def rows(site: Site) -> list[Any]:
        with closing(sqlite3.connect(site.data, timeout=30)) as connection, connection:
            return connection.execute(query).fetchall()

    return rows


def _move(
    action: str,
    target: str | None,
    witness: Witness | None,
    swallow: Events | None,
    write: Write | None = None,
    **options: Any,
) -> Move:
    return Move(action, target, witness, swallow, options, write)


# The functions below also accept `write`, and the options of the `skfiy.Run` method.


def click(
    target: str, witness: Witness | None, swallow: Events | None = "click", **options: Any
) -> Move:
    return _move("click", target, witness, swallow, **options)


def fill(
    target: str,
    text: str,
    witness: Witness | None = "input,textarea",
    swallow: Events | None = "keys",
    **options: Any,
) -> Move:
    return _move("fill", target, witness, swallow, text=text, **options)


def type_in(
    target: str | None,
    text: str,
    witness: Witness | None = "input,textarea",
    swallow: Events | None = "keys",
    **options: Any,
) -> Move:
    return _move("type", target, witness, swallow, text=text, **options)


def select(
    target: str,
    text: str,
    witness: Witness | None,
    swallow: Events | None = "choice",
    **options: Any,
) -> Move:
    return _move("select", target, witness, swallow, text=text, **options)


def press(
    key: str,
    witness: Witness | None,
    target: str | None = None,
    swallow: Events | None = "keys",
    **options: Any,
) -> Move:
    return _move("press", target, witness, swallow, key=key, **options)


def scroll(target: str | None, down: int, witness: Witness, **options: Any) -> Move:
    return _move("scroll", target, witness, "wheel", by=(0, down), **options)


def wait_for(text: str) -> Move:
    return _move("check", None, None, None, expect=f"text={text}", timeout=120)
