"""What a caller asks of a step, checked and parsed before anything is looked at."""

import math
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

from skfiy.core.file_wishes import FILE_ACTIONS, check_operands, file_intent
from skfiy.core.target import target_url
from skfiy.evidence.markers import labels_in
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Aimed, Check
from skfiy.model.conditions import Condition
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent, Query
from skfiy.model.keys import Chord

MAX_CONDITIONS = 50
MAX_TYPED = 5000
MAX_PIXELS = 1_000_000

TARGET = ("ref", "name", "at")
TEXT = ("text", "secret")
DESTINATION = ("to_ref", "to_name", "to_at")
KEY, FILE, BY, URL, TAB = ("key",), ("file",), ("by",), ("url",), ("tab",)
TO = ("to",)
OPERANDS = (TARGET, TEXT, DESTINATION, KEY, FILE, TO, BY, URL, TAB)

Group = tuple[str, ...]
# For each action, what it needs and what else it may have. A group's flags exclude each other.
SHAPES: dict[str, tuple[list[Group], list[Group]]] = {
    **dict.fromkeys(("click", "double-click", "right-click", "hover"), ([TARGET], [])),
    **dict.fromkeys(("fill", "select"), ([TARGET, TEXT], [])),
    **dict.fromkeys(("press", "hotkey"), ([KEY], [TARGET])),
    **dict.fromkeys(("dismiss", "back", "reload"), ([], [])),
    "type": ([TEXT], [TARGET]),
    "run": ([TEXT], []),
    "scroll": ([], [TARGET, BY]),
    "drag": ([TARGET, DESTINATION], []),
    "upload": ([FILE], [TARGET]),
    "accept": ([], [TEXT]),
    "navigate": ([URL], []),
    "switch": ([TAB], []),
    "close": ([], [TAB]),
    "check": ([], [TARGET]),
    **dict.fromkeys(("mkdir", "trash"), ([FILE], [])),
    **dict.fromkeys(("move", "rename", "copy"), ([FILE, TO], [])),
    "organize": ([], [FILE, BY]),
    "undo": ([], [TARGET]),
}


@dataclass(frozen=True)
class Wish:
    command: Act
    intent: Intent
    conditions: list[Condition]
    is_patient: bool = True
    """Whether a target that is out of reach is waited for."""
    concern: str = ""
    """Why whoever plays the step wants it gated, whatever it is."""


def validate(command: Act | Check) -> list[Condition]:
    """Finds every mistake that shows without the app, and gives the conditions."""
    verb = command.action if isinstance(command, Act) else "check"
    needed, optional = SHAPES[verb]
    fills_markers = isinstance(command, Act) and _fills_markers(command)
    for group in OPERANDS:
        given = [name for name in group if getattr(command, name, None) not in (None, ())]
        if fills_markers and group is TEXT:
            given.remove("secret")
        if len(given) > 1:
            raise _usage(f"{_flags(given, 'and')} contradict each other.", "Give only one.")
        if group is TARGET and command.row and command.role and not given:
            given = ["row"]
        if given and group not in needed + optional:
            raise _usage(f"{verb} takes no {_flags(given)}.", "Leave it out.")
        if not given and group in needed:
            raise _usage(f"{verb} needs {_flags(group)}.", "See `skfiy act --help`.")
    is_by_row = command.row and command.role and not (command.ref or command.at)
    if not (command.name or is_by_row) and (command.role or command.within or command.row):
        message = "--role, --row and --within narrow a --name down."
        raise _usage(message, "Add --name, or leave them out.")
    target_of(command)
    if isinstance(command, Act):
        (check_operands if verb in FILE_ACTIONS else _validate_operands)(command)
    return _conditions(command)


def secret_names(command: Act) -> list[str]:
    if not command.secret:
        return []
    names = command.secret.lower()
    return names.split(",") if command.text or command.url else [names]


def _fills_markers(command: Act) -> bool:
    """Whether its text or its address has a `[NAME]` for each name in its `secret`."""
    labels = {label.lower() for label in labels_in(command.text or command.url or "")}
    return bool(command.secret) and labels.issuperset(secret_names(command))


def check_surface(action: str, surface: str) -> None:
    if surface == "files" and action not in FILE_ACTIONS:
        raise BadInput("usage", f"Files take no {action}.", f"Use: {', '.join(FILE_ACTIONS)}.")
    if surface != "terminal" and action == "run":
        message = f"run is for a terminal, and this run's surface is {surface}."
        raise BadInput("usage", message, "Use skfiy terminal run, without this run's id.")
    if surface != "files" and action in FILE_ACTIONS:
        message = f"{action} is for files, and this run's surface is {surface}."
        raise BadInput("usage", message, f"Use skfiy files {action}.")


def target_of(command: Aimed, scale: float = 1) -> Query | None:
    if not (command.ref or command.name or command.at or command.row):
        return None
    at = _point("--at", command.at, scale)
    return Query(command.ref, command.name, command.role, command.within, at, command.row)


def make_wish(command: Act, text: str | None, caller: Caller, url: str, scale: float) -> Wish:
    """`url` is the current page's, and `scale` that of the caller's latest screenshot."""
    if command.action in FILE_ACTIONS:
        return Wish(command, file_intent(command, caller), _conditions(command))
    to_at = _point("--to-at", command.to_at, scale)
    has_destination = command.to_ref or command.to_name or to_at
    intent = Intent(
        command.action,
        target_of(command, scale),
        Query(command.to_ref, command.to_name, at=to_at) if has_destination else None,
        text and text.replace("\r\n", "\n"),
        Chord.parse(command.key) if command.key else None,
        tuple(_file(caller.path(name)) for name in command.file),
        _point("--by", command.by),
        None if command.url is None else address_of(command.url.strip(), url, caller),
        command.tab,
        command.foreground,
    )
    return Wish(command, intent, _conditions(command))


def _validate_operands(command: Act) -> None:
    _point("--to-at", command.to_at)
    _point("--by", command.by)
    if command.key:
        Chord.parse(command.key)
    if command.action == "run" and not (command.text or "").strip():
        raise _usage("There is no command to run.", "Write skfiy terminal run -- COMMAND.")
    if command.action == "type" and command.text == "":
        raise _usage("There is no text to type.", "To clear a field, use fill --text ''.")
    if command.action == "type" and len(command.text or "") > MAX_TYPED:
        raise _usage(f"type sends at most {MAX_TYPED} keys.", "Use fill for longer text.")


def _conditions(command: Act | Check) -> list[Condition]:
    if len(command.expect) > MAX_CONDITIONS:
        raise _usage(f"A step has at most {MAX_CONDITIONS} conditions.", "Add a check.")
    conditions = list(dict.fromkeys(map(Condition.parse, command.expect)))
    if isinstance(command, Check) and not conditions:
        raise _usage("check needs a condition.", "Add one, such as --expect text=Saved.")
    has_text = isinstance(command, Act) and (command.text is not None or command.secret)
    is_keys = isinstance(command, Act) and command.action in ("type", "press", "hotkey")
    for condition in conditions:
        if condition.is_about_target and not (target_of(command) or is_keys):
            message = f"{condition.kind} is about the target, and there is none."
            raise BadInput("bad_condition", message, "Add --name or --ref.")
        if condition == Condition("value") and not has_text:
            message = "A bare value means the text given, and there is none."
            raise BadInput("bad_condition", message, "Write value=….")
    return conditions


def _point(flag: str, source: str | None, scale: float = 1) -> Point | None:
    if source is None:
        return None
    try:
        x, y = (float(part) / scale for part in source.split(","))
    except ValueError:
        x = y = math.nan
    if not (abs(x) <= MAX_PIXELS and abs(y) <= MAX_PIXELS):
        raise _usage(f"{flag} {source!r} is not two numbers.", "Write pixels, such as 120,300.")
    return Point(x, y)


def _file(path: Path) -> Path:
    if not path.is_file():
        raise BadInput("no_file", f"There is no file {path}.", "Check the path of --file.")
    return path.resolve()


def address_of(given: str, current: str, caller: Caller) -> str:
    if given.startswith(("/", "?", "#", "./", "../")):
        return urljoin(current, given)
    return given if given == "about:blank" else target_url(given or ".", caller)


def _flags(names: list[str] | Group, joint: str = "or") -> str:
    return f" {joint} ".join(f"--{name.replace('_', '-')}" for name in names)


def _usage(message: str, fix: str) -> BadInput:
    return BadInput("usage", message, fix)
