"""What describes an app: how to start it, its moves (user actions), and their witnesses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from benchmarks.desktop_truth.desktop import Desktop
from benchmarks.truth.libraries.moves import Input, click

DROPPED = "dropped"
"""The fault in which `saboteur.c` skips the app's handler."""
READ_ONLY = "read-only"
"""The fault in which the app may not write to its documents or their folder."""

Inputs = tuple[Input, ...]
Witness = Callable[[Desktop], object]


@dataclass(frozen=True)
class Move:
    name: str
    inputs: Inputs
    """Only the last input is judged, and the others set it up."""
    witness: Witness
    """Reads something outside skfiy that changes if, and only if, the move works."""
    faults: tuple[str, ...] = (DROPPED,)
    """Each gives one broken trial."""
    handlers: tuple[str, ...] = ("",)
    """Each gives one working trial. Only a gallery has more than the plain handler, ""."""
    control: str = ""
    """The key of the gallery's control that gets the fault or the handler."""
    save: Inputs = ()
    """Makes the app write what the witness reads. It is sent before the move, and after it."""
    undo: Inputs = ()
    """Sent once the move has worked, if later moves need that."""


@dataclass(frozen=True)
class App:
    command: str
    """A shell command. It runs in the app's home folder, which has the folder `documents`."""
    moves: tuple[Move, ...]
    files: Mapping[str, str] = field(default_factory=dict)
    """The texts in the home folder at the start, by path."""
    reset: Input | None = None
    """Brings a gallery back to its first state."""


def item(
    path: str,
    witness: Witness,
    *before: Input,
    faults: tuple[str, ...] = (DROPPED,),
    save: Inputs = (),
    undo: Inputs = (),
) -> tuple[Move, Move]:
    """Return two moves on the menu item at a path such as `Edit > Undo`: menu closed, and open.

    Both are broken, but only one is also left working, since its effect may not be repeatable.
    The length of the path picks that one, so that each kind gets about half.
    """
    *menus, name = path.split(" > ")
    target = click(name, row=menus[-1])
    closed = Move(path, (*before, target), witness, faults, save=save, undo=undo)
    opening = (click(menus[0]), *(click(menu, row=parent) for parent, menu in pairwise(menus)))
    opened = replace(closed, name=f"{path}, menu open", inputs=(*before, *opening, target))
    broken, working = (closed, opened) if len(path) % 2 else (opened, closed)
    return replace(broken, faults=(DROPPED,), handlers=()), working


def window(title: str) -> Witness:
    """Witness whether a window's title contains this text."""
    return lambda desktop: any(title in each for each in desktop.titles())


def window_count(desktop: Desktop) -> int:
    return len(desktop.titles())


def content(path: str, read: Callable[[Path], object] = Path.read_text) -> Witness:
    """Witness a file in the app's home folder, which need not exist."""
    return lambda desktop: (desktop.home / path).exists() and read(desktop.home / path)


def exists(name: str) -> Witness:
    return lambda desktop: (desktop.home / "documents" / name).exists()
