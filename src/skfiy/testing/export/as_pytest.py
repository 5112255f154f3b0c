"""Writes a script as a pytest file."""

import re
from collections.abc import Iterator
from typing import Any

from skfiy.model.actions import FILE_ACTIONS
from skfiy.model.elements import Point
from skfiy.model.steps import Status
from skfiy.surfaces.terminal.commands import COMMAND_SECONDS
from skfiy.testing.export.fields import given, literal
from skfiy.testing.export.script import Script, caveats_of
from skfiy.testing.export.steps import Retake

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
