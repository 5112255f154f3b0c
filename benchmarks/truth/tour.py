"""A tour is a list of tasks in an app. Each move has a witness, by which its effect is known."""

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
"""The witness of a move that loads a document. Every selector tells documents apart."""


@dataclass(frozen=True)
class Site:
    """An app that is being served."""

    url: str
    """With no slash at its end."""
    data: Path
    """Its SQLite file, or its folder."""
    username: str = ""
    password: str = ""


Witness = str | Callable[[Site], object]
"""What changes if a move works: the matches of a selector, or a reading of the app's own data."""


@dataclass(frozen=True)
class Write:
    """What a move sends to the server, and the ways in which that is broken."""

    pattern: str
    """A regular expression that Python and JavaScript read alike, and that no polling matches.

    It is searched for in `METHOD URL BODY`. The method of a socket message is SEND.
    """
    faults: Sequence[WriteFault] = REQUEST
    """Leave one out only if the page then looks as it does after a success, with no failed request
    and no error, so that no observer of the page could tell. skfiy's status is never a reason."""


class At(str):
    """A selector, for a control that no name singles out. skfiy is given its middle pixel."""


@dataclass(frozen=True)
class Move:
    action: str
    """A method of `skfiy.Run`."""
    target: str | None
    witness: Witness | None
    """Without one the move is no trial."""
    swallow: Events | None = "click"
    """None if the control shows a true result even without its events."""
    options: Mapping[str, Any] = field(default_factory=dict)
    write: Write | None = None

    def __str__(self) -> str:
        operand = self.options.get("key") or self.options.get("role")
        return " ".join(filter(None, [self.action, self.target, operand and f"({operand})"]))


@dataclass(frozen=True)
class Task:
    """Moves that count on no other task.

    A broken write may leave the page in any state, so each is tried from the start. The moves
    before one with a `write` are therefore made many times, and should store nothing.
    """

    name: str
    start: str | Callable[[Site], str]
    """A path, or a function that puts the app's data in order and gives one."""
    moves: Sequence[Move]


@dataclass(frozen=True)
class App:
    serve: Callable[[Path], AbstractContextManager[Site]]
    """Starts it with fresh data in an empty folder."""
    tasks: Sequence[Task]
    sign_in: Task | None = None
    """Comes first in every browser."""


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


# These take `write`, and the options of skfiy's own methods.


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
