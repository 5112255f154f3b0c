"""What the two kinds of test file share."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import fields

from skfiy.core.plan import MAX_GOALS
from skfiy.host.home import Home
from skfiy.model.actions import FILE_ACTIONS
from skfiy.model.caller import Caller
from skfiy.model.commands import Command
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.steps import Status
from skfiy.surfaces.terminal.commands import COMMAND_SECONDS
from skfiy.testing.commands import Export, ExportFormat, ExportResult
from skfiy.testing.document import MAX_BYTES
from skfiy.testing.export.script import Script, caveats_of, make_script
from skfiy.testing.export.steps import Retake
from skfiy.testing.export.stored_run import Source, cannot_repeat
from skfiy.testing.outputs import write_output
from skfiy.testing.scenario import FORMAT_VERSION, OPERANDS

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_LAST = ("expect", "timeout", "goal")


def given(command: Command) -> dict[str, Any]:
    """The fields that differ from their defaults, with the conditions after the operands."""
    pairs = [(field, getattr(command, field.name)) for field in fields(command)]
    pairs.sort(key=lambda pair: pair[0].name in _LAST)
    return {f.name: value for f, value in pairs if value != f.default and f.name != "action"}


def literal(text: str) -> str:
    """In double quotes, on one line, with escapes that YAML and Python read alike."""
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


# What no YAML reader takes for anything but text, in a list in brackets too.
_PLAIN = re.compile(r"(?:[^\W\d]|\.{0,2}/)(?:[\w./=@+()-]|:(?=[\w/])| (?=\S))*")
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null", "y", "n")


def as_scenario(script: Script) -> str:
    lines = [f"# {note}" for note in (f"Exported from the run {script.run_id}.", *script.notes)]
    lines += [f"version: {FORMAT_VERSION}", *_entries(given(script.begin)), "goals:"]
    for index, chapter in enumerate(script.chapters):
        lines += [""] * bool(index) + [f"  - id: {to_yaml(chapter.id)}"]
        about = {"title": chapter.title, "done_when": tuple(chapter.done_when)}
        lines += [f"    {line}" for line in _entries({k: v for k, v in about.items() if v})]
        lines += [
            "    steps:",
            *(f"      {x}" for each in chapter.retakes for x in _scenario_step(each)),
        ]
    return "\n".join([*lines, ""])


def _scenario_step(retake: Retake) -> Iterator[str]:
    yield from (f"# {caveat}" for caveat in caveats_of(retake))
    fields = given(retake.command)
    operand = fields.pop(OPERANDS.get(retake.verb, "name"), None)
    if retake.wanted is not Status.OBSERVED:
        fields["status"] = retake.wanted.value
    if operand is not None:
        yield f"- {retake.verb}: {to_yaml(operand)}"
    else:
        yield f"- {retake.verb}{':' * bool(fields)}"
    yield from (f"  {line}" for line in _entries(fields))


def _entries(fields: dict[str, object]) -> Iterator[str]:
    return (f"{name.replace('_', '-')}: {to_yaml(value)}" for name, value in fields.items())


def to_yaml(value: object) -> str:
    match value:
        case (only,):
            return to_yaml(only)
        case tuple():
            return f"[{', '.join(map(to_yaml, value))}]"
        case bool():
            return str(value).lower()
        case str() if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
            return value if value.isprintable() else literal(value)
        case str():
            return literal(value)
    return f"{value:g}"


WIDTH = 88
INDENT = "    "
METHODS = {"hotkey": "press", "switch": "switch_tab", "close": "close_tab"}
# What each method takes without a keyword, where that is not just its target.
POSITIONAL = {
    **dict.fromkeys(("fill", "select"), ("target", "text")),
    **dict.fromkeys(("type", "accept", "run"), ("text",)),
    **dict.fromkeys(("press", "hotkey"), ("key",)),
    **dict.fromkeys(("switch", "close"), ("tab",)),
    "drag": ("target", "to"),
    "upload": ("file",),
    "navigate": ("url",),
}


def as_pytest(script: Script) -> str:
    retakes, begin = script.retakes, given(script.begin)
    lines = [f"# {note}" for note in (f"Exported from the run {script.run_id}.", *script.notes)]
    if script.has_paths:
        lines += ["", "from pathlib import Path"]
    if any(retake.wanted is not Status.OBSERVED for retake in retakes):
        lines += ["", "import pytest"]
    fixtures = "skfiy, monkeypatch" if script.has_paths else "skfiy"
    lines += ["", "", f"def {_test_name(script)}({fixtures}):"]
    body = ["monkeypatch.chdir(Path(__file__).parent)"] if script.has_paths else []
    target = [begin.pop("target")] if "target" in begin else []
    begin["goals"] = {chapter.id: chapter.title for chapter in script.chapters}
    if done_when := {each.id: tuple(each.done_when) for each in script.chapters if each.done_when}:
        begin["done_when"] = done_when
    body += _call("run = skfiy.begin", target, begin)
    if script.surface == "files":
        body += _call("files = skfiy.Files", target, {})
    for chapter in script.chapters:
        body += ["", *(line for each in chapter.retakes for line in _step(each, chapter.id))]
        body += _call("run.verdict", [chapter.id, "pass"], {})
    return "\n".join([*lines, *(line and INDENT + line for line in body), ""])


def _test_name(script: Script) -> str:
    titled = (chapter.title for chapter in script.chapters if chapter.retakes[0].entry.goal)
    words = re.findall(r"[a-z0-9]+", next(titled, "").lower())[:8]
    return f"test_{'_'.join(words) or 'run'}"


def _step(retake: Retake, goal: str) -> Iterator[str]:
    yield from (f"# {caveat}" for caveat in caveats_of(retake))
    verb, fields = retake.verb, given(retake.command)
    if verb in FILE_ACTIONS:
        yield from _change_of_files(verb, fields, goal)
        return
    for keyword, prefix in (("target", ""), ("to", "to_")):
        name, at = fields.pop(f"{prefix}name", None), fields.pop(f"{prefix}at", None)
        if name or at:
            fields = {keyword: name or _pair(at), **fields}
    if "by" in fields:
        fields["by"] = _pair(fields["by"])
    if verb == "run":
        timeout = fields.pop("timeout", retake.command.timeout)
        fields |= {} if timeout == COMMAND_SECONDS else {"timeout": timeout}
    positional = []
    for name in POSITIONAL.get(verb, ("target",)):
        if name not in fields:
            break
        positional.append(fields.pop(name))
    method = f"run.{METHODS.get(verb, verb).replace('-', '_')}"
    if retake.wanted is Status.OBSERVED:
        yield from _call(method, positional, fields | {"goal": goal})
        return
    yield f'with pytest.raises(skfiy.StepFailed, match="^{retake.wanted}"):'
    yield from (INDENT + line for line in _call(method, positional, fields | {"goal": goal}, 2))


def _change_of_files(verb: str, fields: dict[str, Any], goal: str) -> Iterator[str]:
    """In Python each change is a run of its own, so the test's run checks what came of it."""
    expect = fields.pop("expect", None)
    yield from _call(f"files.{verb}", list(fields.pop("file", ())), fields)
    if expect:
        yield from _call("run.check", [], {"expect": expect, "goal": goal})


def _call(
    callee: str, positional: list[Any], keywords: dict[str, Any], depth: int = 1
) -> list[str]:
    arguments = [*map(_value, positional), *(f"{k}={_value(v)}" for k, v in keywords.items())]
    whole = f"{callee}({', '.join(arguments)})"
    if len(INDENT * depth + whole) <= WIDTH:
        return [whole]
    lines = []
    for argument, value in zip(arguments, [*positional, *keywords.values()], strict=True):
        if isinstance(value, dict) and len(INDENT * (depth + 1) + argument) >= WIDTH:
            items = (f"{INDENT}{_value(key)}: {_value(each)}," for key, each in value.items())
            lines += [f"{argument.partition('=')[0]}={{", *items, "},"]
        else:
            lines.append(f"{argument},")
    return [f"{callee}(", *(INDENT + line for line in lines), ")"]


def _pair(numbers: str) -> Point:
    return Point(*map(float, numbers.split(",")))


def _value(value: object) -> str:
    match value:
        case str():
            return literal(value)
        case Point(x, y):
            return f"({x:g}, {y:g})"
        case (only,):
            return _value(only)
        case tuple():
            return f"[{', '.join(map(_value, value))}]"
        case dict():
            return f"{{{', '.join(f'{_value(k)}: {_value(v)}' for k, v in value.items())}}}"
        case bool():
            return str(value)
    return f"{value:g}"


SUFFIXES: dict[str, ExportFormat] = {".py": "pytest", ".yaml": "scenario", ".yml": "scenario"}


def export(command: Export, home: Home, caller: Caller) -> ExportResult:
    path = Path(os.path.abspath(caller.path(command.output))) if command.output else None
    format = _format(command, path)
    source = Source.load(command.run, home.runs, caller)
    script = make_script(source, command, caller, path.parent if path else caller.directory)
    text = as_pytest(script) if format == "pytest" else as_scenario(script)
    if len(script.chapters) > MAX_GOALS:
        message = f"The run changes goals so often that its test would have over {MAX_GOALS}."
        raise cannot_repeat(message, "Take the steps again in shorter runs.")
    if format == "scenario" and len(text.encode()) > MAX_BYTES:
        message = f"The scenario would be over its limit of {MAX_BYTES // 1024} KB."
        raise cannot_repeat(message, "Export it with --format pytest.")
    if path:
        _check_place(path, command.force)
        write_output(path, text.encode(), caller.umask, command.force)
    return ExportResult(
        run_id=script.run_id,
        format=format,
        file=str(path) if path else None,
        text=None if path else text,
        steps=len(script.retakes),
        caveats=script.caveats,
    )


def _format(command: Export, path: Path | None) -> ExportFormat:
    implied = SUFFIXES.get(path.suffix.lower()) if path else None
    if implied and command.format not in (None, implied):
        message = f"--format {command.format} does not fit the name {command.output}."
        raise BadInput("usage", message, "Name a scenario .yaml, and a pytest file .py.")
    return command.format or implied or "scenario"


def _check_place(path: Path, may_replace: bool) -> None:
    if not path.parent.is_dir():
        raise BadInput("bad_path", f"There is no folder {path.parent}.", "Make it first.")
    if os.path.lexists(path) and not (may_replace and path.is_file()):
        fix = "Name another file" + ", or add --force to replace it" * path.is_file()
        raise BadInput("file_exists", f"{path} exists.", f"{fix}.")
