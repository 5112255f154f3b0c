"""A command's fields as the keys of a scenario, so that each is defined once."""

from typing import Any

import msgspec
from msgspec import inspect
from yaml import Node

from skfiy.model.commands import Command
from skfiy.model.elements import quote
from skfiy.testing.document import Document

SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Keys(dict[str, msgspec.structs.FieldInfo]):
    def __init__(self, command: type[Command], *, without: tuple[str, ...]) -> None:
        for field in msgspec.structs.fields(command):
            if field.name not in without:
                self[field.name.replace("_", "-")] = field

    def read(self, document: Document, entries: dict[str, Node]) -> dict[str, Any]:
        """Gives the command's arguments."""
        return {self[key].name: self._value(document, key, node) for key, node in entries.items()}

    def _value(self, document: Document, key: str, node: Node) -> Any:
        value: object
        match _bare(inspect.type_info(self[key].type)):
            case inspect.VarTupleType():
                value = [document.text(item, key) for item in document.one_or_more(node, key)]
            case inspect.LiteralType(values=choices):
                value = document.word(node, key, [str(choice) for choice in choices])
            case inspect.BoolType():
                typed = document.text(node, key)
                if typed.lower() not in SWITCH:
                    message = f"{quote(typed)} is not a valid value of {key}."
                    raise document.mistake(node, message, "Write true or false.")
                value = SWITCH[typed.lower()]
            case inspect.IntType() | inspect.FloatType():
                value = _number(document, key, node)
            case _:
                value = document.text(node, key)
        try:
            return msgspec.convert(value, self[key].type, strict=False)
        except msgspec.ValidationError as error:
            message = f"{key} is out of range: {error}."
            raise document.mistake(node, message, "Give a value within that limit.") from error


def _number(document: Document, key: str, node: Node) -> float:
    typed = document.text(node, key)
    try:
        return float(typed)
    except ValueError as error:
        message = f"{key} must be a number, not {quote(typed)}."
        raise document.mistake(node, message, "Write digits, with no unit or comma.") from error


def _bare(kind: inspect.Type) -> inspect.Type:
    """The type, less its description and its `| None`."""
    if isinstance(kind, inspect.Metadata):
        return _bare(kind.type)
    return _bare(kind.types[0]) if isinstance(kind, inspect.UnionType) else kind
