"""What the two kinds of test file share."""

from typing import Any

from msgspec.structs import fields

from skfiy.model.commands import Command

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
