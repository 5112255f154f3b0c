"""Elements on a screen, and the safe quoting of their text."""

import json
from typing import NamedTuple

from skfiy.model.data import Data, Sparse

SHOWN_CHARACTERS = 300


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    """A rectangle in the viewport's own pixels."""

    x: float
    y: float
    width: float
    height: float


def shorten(text: str, limit: int = SHOWN_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(text: str, limit: int = SHOWN_CHARACTERS) -> str:
    """Quotes an app's text as a JSON string, so that it cannot forge a line of an answer."""
    quoted = json.dumps(shorten(text, limit), ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)


def printable(text: str) -> str:
    """Escapes control characters, so that text cannot forge a line or control a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else quote(c)[1:-1] for c in text)


class Element(Sparse):
    """A control, a container or a piece of text."""

    role: str
    name: str = ""
    value: str | None = None
    states: tuple[str, ...] = ()
    ref: str | None = None
    row: str = ""
    """The text of the element's row or card, if other elements have the same name."""
    url: str = ""
    """Where a link leads, if the caller asked for that."""

    def __str__(self) -> str:
        return self.line(SHOWN_CHARACTERS)

    def line(self, longest: int) -> str:
        parts = [self.role]
        if self.name:
            parts.append(quote(self.name, longest))
        if self.ref:
            parts.append(f"[ref={self.ref}]")
        parts += [f"[{state}]" for state in self.states]
        if self.value is not None:
            parts.append(f"value={quote(self.value, longest)}")
        if self.url:
            parts.append(f"url={quote(self.url, longest)}")
        if self.row:
            parts.append(f"in {quote(self.row, 80)}")
        return " ".join(parts)


class Observation(Data):
    """What an app shows, as redacted text within a size limit."""

    id: str
    url: str
    title: str
    tree: str
    truncated: bool
    screenshot: str | None = None
    scale: float | None = None
    """Screenshot pixels per viewport pixel."""
    withheld: str | None = None
    """Why there is no screenshot, if one was asked for."""
