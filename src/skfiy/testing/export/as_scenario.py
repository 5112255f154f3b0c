"""Writes a script as a scenario file."""

import re
from collections.abc import Iterator

from skfiy.model.steps import Status
from skfiy.testing.export.fields import given, literal
from skfiy.testing.export.script import Script, caveats_of
from skfiy.testing.export.steps import Retake
from skfiy.testing.scenario import FORMAT_VERSION, OPERANDS

# What no YAML reader takes for anything but text, in a list in brackets too.
_PLAIN = re.compile(r"(?:[^\W\d]|\.{0,2}/)(?:[\w./=@+()-]|:(?=[\w/])| (?=\S))*")
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null", "y", "n")


def as_scenario(script: Script) -> str:
    lines = [f"# {note}" for note in (f"Exported from the run {script.run_id}.", *script.notes)]
    lines += [f"version: {FORMAT_VERSION}", *_entries(given(script.begin)), "goals:"]
    for index, chapter in enumerate(script.chapters):
        lines += [""] * bool(index) + [f"  - id: {spelled(chapter.id)}"]
        about = {"title": chapter.title, "done_when": tuple(chapter.done_when)}
        lines += [f"    {line}" for line in _entries({k: v for k, v in about.items() if v})]
        lines += ["    steps:", *(f"      {x}" for each in chapter.retakes for x in _step(each))]
    return "\n".join([*lines, ""])


def _step(retake: Retake) -> Iterator[str]:
    yield from (f"# {caveat}" for caveat in caveats_of(retake))
    fields = given(retake.command)
    operand = fields.pop(OPERANDS.get(retake.verb, "name"), None)
    if retake.wanted is not Status.OBSERVED:
        fields["status"] = retake.wanted.value
    if operand is not None:
        yield f"- {retake.verb}: {spelled(operand)}"
    else:
        yield f"- {retake.verb}{':' * bool(fields)}"
    yield from (f"  {line}" for line in _entries(fields))


def _entries(fields: dict[str, object]) -> Iterator[str]:
    return (f"{name.replace('_', '-')}: {spelled(value)}" for name, value in fields.items())


def spelled(value: object) -> str:
    match value:
        case (only,):
            return spelled(only)
        case tuple():
            return f"[{', '.join(map(spelled, value))}]"
        case bool():
            return str(value).lower()
        case str() if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
            return value if value.isprintable() else literal(value)
        case str():
            return literal(value)
    return f"{value:g}"
