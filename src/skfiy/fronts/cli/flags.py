"""An operation's arguments as the command line spells them, read from its command's type."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from skfiy.core.operation import Operation
from skfiy.model.errors import BadInput, suggest


@dataclass(frozen=True)
class Argument:
    field: str
    spelling: str
    """`--done-when` for a flag, `TARGET` for a positional."""
    description: str
    type: Any
    required: bool
    default: object
    is_switch: bool
    repeats: bool
    choices: tuple[str, ...]

    @property
    def is_flag(self) -> bool:
        return self.spelling.startswith("--")

    def convert(self, values: list[str]) -> Any:
        if self.is_switch:
            return True
        for value in values:
            if self.choices and value not in self.choices:
                message = f"{self.spelling} cannot be {value!r}."
                raise BadInput("usage", message, suggest(value, self.choices))
        try:
            return msgspec.convert(values if self.repeats else values[0], self.type, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput("usage", f"{self.spelling} {_plainly(error)}.", self.hint) from error

    @property
    def hint(self) -> str:
        if self.choices:
            return f"Use one of: {', '.join(self.choices)}."
        return f"{self.spelling}: {self.description}."


@cache
def arguments_of(operation: Operation) -> tuple[Argument, ...]:
    """Positionals first, in their order."""
    fields = {field.name: field for field in msgspec.structs.fields(operation.command)}
    names = [*operation.positional, *(name for name in fields if name not in operation.positional)]
    return tuple(_argument(fields[name], name in operation.positional) for name in names)


def _argument(field: msgspec.structs.FieldInfo, positional: bool) -> Argument:
    kind, description = inspect.type_info(field.type), ""
    if isinstance(kind, inspect.Metadata):
        description = (kind.extra_json_schema or {}).get("description", "")
        kind = kind.type
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    choices = tuple(map(str, kind.values)) if isinstance(kind, inspect.LiteralType) else ()
    return Argument(
        field=field.name,
        spelling=field.name.upper() if positional else f"--{field.name.replace('_', '-')}",
        description=description,
        type=field.type,
        required=field.required,
        default=field.default,
        is_switch=isinstance(kind, inspect.BoolType),
        repeats=isinstance(kind, inspect.VarTupleType),
        choices=choices,
    )


def _plainly(error: msgspec.ValidationError) -> str:
    if "matching regex" in str(error):
        return "must be one word of up to 100 letters, digits and . / # : @ + -"
    problem = re.sub(r" \| null|\.0$|(, got| - at) .*", "", str(error))
    for jargon, words in (
        ("Expected `str` of length >= 1", "cannot be empty"),
        ("Expected `str` of length <=", "has more characters than its limit of"),
        ("Expected `float`", "must be a number"),
        ("Expected `int`", "must be a whole number"),
    ):
        problem = problem.replace(jargon, words)
    return problem
