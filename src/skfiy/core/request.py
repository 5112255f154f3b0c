"""Validates and parses what a caller asks of a step, before the app is touched."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import get_args
from urllib.parse import urljoin

from skfiy.core.plan import target_url
from skfiy.evidence.redaction import marker_labels
from skfiy.model.actions import InputKind, Operand, OrganizeRule, spec_of
from skfiy.model.caller import Caller
from skfiy.model.commands import DEFAULT_TIMEOUT, MAX_SCRIPT, Act, Check, Condition, StepCommand
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput, suggest
from skfiy.model.fixes import Call, Fix, Flag, spell
from skfiy.model.intents import Chord, Intent, TargetQuery, parse_modifiers
from skfiy.model.selectors import check_selector

MAX_CONDITIONS = 50
MAX_TYPED = 5000
MAX_FOLDER_ENTRIES = 5000
MAX_PIXELS = 1_000_000


@dataclass(frozen=True)
class StepRequest:
    """An action with its parsed operands and conditions."""

    command: Act
    intent: Intent
    conditions: list[Condition]
    is_patient: bool = True
    """Whether to wait for a target that is out of reach."""
    concern: str = ""
    """A reason to gate the step whatever it does, from the sweep or agent that asks for it."""

    @property
    def timeout(self) -> float:
        return self.command.timeout or DEFAULT_TIMEOUT


def validate(command: Act | Check) -> list[Condition]:
    """Checks a step's arguments without touching the app, and returns its parsed conditions."""
    if isinstance(command, Act):
        spec = spec_of(command.action)
        _check_operands(command, spec.name, spec.required, spec.operands)
    else:
        _check_operands(command, "check", (), (Operand.TARGET,))
    _check_target(command)
    target_of(command)
    if isinstance(command, Act):
        _check_values(command)
    return parse_conditions(command)


def parse_action(command: Act, caller: Caller, url: str, scale: float) -> Intent:
    """Parses the operands against the current `url` and the latest screenshot's `scale`."""
    files = tuple(_existing_file(caller.path(name)) for name in command.file)
    return Intent(
        command.action,
        target_of(command, scale),
        _destination_of(command, scale),
        command.text and command.text.replace("\r\n", "\n"),
        Chord.parse(command.key) if command.key else None,
        files,
        _parse_point("by", command.by),
        None if command.url is None else resolve_url(command.url.strip(), url, caller),
        command.tab,
        command.foreground,
        modifiers=parse_modifiers(command.modifier),
        hold=None if command.hold is None else command.hold / 1000,
        scale=command.scale,
        expects_tick=not {"checked", "unchecked"}.isdisjoint(command.expect),
        viewport=command.viewport,
        path=Path(os.path.realpath(caller.path(command.to))) if command.to else None,
        folder_contents=tuple(each for path in files if path.is_dir() for each in _files_in(path)),
    )


def parse_conditions(command: Act | Check) -> list[Condition]:
    if len(command.expect) > MAX_CONDITIONS:
        raise _usage_error(f"A step has at most {MAX_CONDITIONS} conditions.", "Add a check.")
    conditions = list(dict.fromkeys(map(Condition.parse, command.expect)))
    if isinstance(command, Check) and not conditions:
        fix = Fix("Add one, such as {} text=Saved.", Flag("expect"))
        raise _usage_error("check needs a condition.", fix)
    has_text = isinstance(command, Act) and (command.text is not None or command.secret)
    # Keys without a target go to the focused element.
    is_keys = isinstance(command, Act) and spec_of(command.action).kind is InputKind.KEYS
    for condition in conditions:
        if condition.is_about_target and not (
            command.has_target or (is_keys and condition.kind != "count")
        ):
            message = f"{condition.kind} is about the target, and there is none."
            raise BadInput("bad_condition", message, Fix("Add {}.", _spell_flags(["name", "ref"])))
        if condition == Condition("value") and not has_text:
            message = "A bare value means the text given, and there is none."
            raise BadInput("bad_condition", message, "Write value=….")
    return conditions


def target_of(command: StepCommand, scale: float = 1) -> TargetQuery | None:
    if not command.has_target:
        return None
    return TargetQuery(
        *(command.ref, command.name, command.role, command.within),
        _parse_point("at", command.at, scale),
        *(command.row, command.test_id, command.selector, command.nth),
    )


def _destination_of(command: Act, scale: float) -> TargetQuery | None:
    if not _given(command, Operand.DESTINATION.value):
        return None
    return TargetQuery(
        command.to_ref,
        command.to_name,
        at=_parse_point("to_at", command.to_at, scale),
        row=command.to_row,
        test_id=command.to_test_id,
        selector=command.to_selector,
        nth=command.to_nth,
    )


def _check_target(command: Act | Check) -> None:
    """Checks that each argument which narrows a search has one to narrow."""
    searches = ["name", "test_id", "selector"]
    is_counted = any(each.partition("=")[0].strip() == "count" for each in command.expect)
    is_by_role = command.role and (command.row or command.nth or is_counted)
    if is_counted and (command.ref or command.at):
        message = Fix("count= counts matches, and {} is one element.", _spell_flags(["ref", "at"]))
        raise BadInput("bad_condition", message, Fix("Use {}.", _spell_flags(searches)))
    if not is_by_role or command.ref or command.at:
        _check_narrowing(command, ["role", "row", "within", "nth"], searches)
    _check_narrowing(command, ["to_row", "to_nth"], [f"to_{name}" for name in searches])
    for name in _given(command, ["selector", "to_selector"]):
        check_selector(getattr(command, name))


def _check_narrowing(command: Act | Check, narrowing: list[str], searches: list[str]) -> None:
    if _given(command, narrowing) and not _given(command, searches):
        message = Fix("{} narrow a search down.", _spell_flags(narrowing, "and"))
        raise _usage_error(message, Fix("Add {}, or leave them out.", _spell_flags(searches)))


def _given(command: Act | Check, names: Sequence[str]) -> list[str]:
    return [name for name in names if getattr(command, name, None) not in (None, ())]


def secret_names(command: Act) -> list[str]:
    """Returns the names in `--secret`. There may be several only if they fill markers."""
    if not command.secret:
        return []
    names = command.secret.lower()
    return names.split(",") if command.text or command.url else [names]


def resolve_url(given: str, current: str, caller: Caller) -> str:
    """Makes an absolute URL of what the caller gave to `navigate`."""
    if given.startswith(("/", "?", "#", "./", "../")):
        return urljoin(current, given)
    return given if given == "about:blank" else target_url(given or ".", caller)


def _check_operands(
    command: Act | Check, verb: str, required: Sequence[Operand], allowed: Sequence[Operand]
) -> None:
    for operand in Operand:
        given = _given(command, operand.value)
        if operand is Operand.TEXT and isinstance(command, Act) and _fills_markers(command):
            given.remove("secret")
        if len(given) > 1:
            message = f"{_spell_flags(given, 'and')} contradict each other."
            raise _usage_error(message, "Give only one.")
        if operand is Operand.TARGET and command.role and not given:
            given = ["role"]
        if given and operand not in allowed:
            raise _usage_error(f"{verb} takes no {_spell_flags(given)}.", "Leave it out.")
        if not given and operand in required:
            fix = Fix("See {}.", Call("act", help=True))
            raise _usage_error(f"{verb} needs {_spell_flags(operand.value)}.", fix)


def _fills_markers(command: Act) -> bool:
    """Tells whether the text or URL has a `[NAME]` marker for each name in `--secret`."""
    labels = {label.lower() for label in marker_labels(command.text or command.url or "")}
    return bool(command.secret) and labels.issuperset(secret_names(command))


def _check_values(command: Act) -> None:
    if spec_of(command.action).kind is InputKind.FILES:
        return _check_file_values(command)
    _parse_point("to_at", command.to_at)
    _parse_point("by", command.by)
    parse_modifiers(command.modifier)
    if command.scale == 1:
        fix = Fix("Give a {} above 1 to zoom in, or below 1 to zoom out.", Flag("scale"))
        raise _usage_error("A pinch by 1 moves no finger.", fix)
    if command.key:
        Chord.parse(command.key)
    if command.action == "run" and not (command.text or "").strip():
        raise _usage_error("There is no command to run.", "Give a shell command line.")
    if command.action == "eval" and command.secret:
        raise _usage_error("A script takes no secret, which it could give out.", "Use fill.")
    if command.action == "eval" and len(command.text or "") > MAX_SCRIPT:
        raise _usage_error(f"A script has at most {MAX_SCRIPT} characters.", "Split it.")
    if command.action == "type" and command.text == "":
        fix = Fix("To clear a field, use fill with {} ''.", Flag("text"))
        raise _usage_error("There is no text to type.", fix)
    if command.action == "type" and len(command.text or "") > MAX_TYPED:
        raise _usage_error(f"type sends at most {MAX_TYPED} keys.", "Use fill for longer text.")
    return None


def _check_file_values(command: Act) -> None:
    if command.by and command.by not in (rules := get_args(OrganizeRule)):
        message = Fix("{} cannot be {}.", Flag("by"), repr(command.by))
        raise _usage_error(message, suggest(command.by, rules))
    if command.has_target and not command.ref:
        raise _usage_error("undo takes the id of a change.", Fix("Give it as {}.", Flag("ref")))


def _parse_point(field: str, source: str | None, scale: float = 1) -> Point | None:
    if source is None:
        return None
    try:
        x, y = (float(part) / scale for part in source.split(","))
    except ValueError:
        x = y = math.nan
    if not (abs(x) <= MAX_PIXELS and abs(y) <= MAX_PIXELS):
        message = Fix("{} {} is not two numbers.", Flag(field), repr(source))
        raise _usage_error(message, "Write pixels, such as 120,300.")
    return Point(x, y)


def _existing_file(path: Path) -> Path:
    if not (path.is_file() or path.is_dir()):
        fix = Fix("Check the path of {}.", Flag("file"))
        raise BadInput("no_file", f"There is no file {path}.", fix)
    return path.resolve()


def _files_in(folder: Path) -> list[Path]:
    """Lists the files that a browser would take from a folder, which follows symbolic links."""
    tree = os.walk(folder, followlinks=True)
    paths = (Path(parent, name) for parent, folders, files in tree for name in (*folders, *files))
    entries = list(islice(paths, MAX_FOLDER_ENTRIES + 1))
    if len(entries) > MAX_FOLDER_ENTRIES:
        message = f"The folder {folder} has over {MAX_FOLDER_ENTRIES:,} entries."
        raise _usage_error(message, "Upload a smaller one.")
    if not (files := [each.resolve() for each in entries if os.path.isfile(each)]):
        raise BadInput("no_file", f"The folder {folder} has no files.", "Give another.")
    return files


def _spell_flags(names: Sequence[str], conjunction: str = "or") -> str:
    return f" {conjunction} ".join(spell(Flag(name)) for name in names)


def _usage_error(message: str | Fix, fix: str | Fix) -> BadInput:
    return BadInput("usage", message, fix)
