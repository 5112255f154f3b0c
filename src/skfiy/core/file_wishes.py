"""What is particular to a run on files, before anything is looked at."""

import os
from pathlib import Path
from typing import get_args

from skfiy.model.caller import Caller
from skfiy.model.commands import Act, FileAction
from skfiy.model.errors import BadInput, suggest
from skfiy.model.intents import Intent, Query
from skfiy.model.moves import spell, unspell, whole
from skfiy.surfaces.files.commands import Rule

FILE_ACTIONS = get_args(FileAction)


def root_of(given: str | None, caller: Caller) -> Path:
    """The root may be named through links. From then on, it is the folder that they led to."""
    if not given:
        raise BadInput("bad_root", "No root was named.", "Add --root FOLDER.")
    path = caller.path(unspell(given))
    if not os.path.isdir(path):
        message = f"The root {whole(spell(path))} is not a folder."
        raise BadInput("bad_root", message, "Name a folder that exists.")
    return path.resolve()


def check_operands(command: Act) -> None:
    if command.by and command.by not in (rules := get_args(Rule)):
        raise BadInput("usage", f"--by cannot be {command.by!r}.", suggest(command.by, rules))
    if command.name or command.at or command.row:
        raise BadInput("usage", "undo takes the id of a change.", "Give it as --ref.")


def file_intent(command: Act, caller: Caller) -> Intent:
    """Its `text` is the destination or the rule, and its `target` the change to undo."""
    return Intent(
        command.action,
        target=Query(command.ref) if command.ref else None,
        text=command.by or (command.to and from_home(command.to, caller)),
        files=tuple(Path(from_home(name, caller)) for name in command.file),
    )


def from_home(given: str, caller: Caller) -> str:
    return caller.env.get("HOME", "~") + given[1:] if given.startswith("~/") else given
