"""From JSON arguments to an operation's command, with errors that say how to mend them."""

from typing import Any

import msgspec
from msgspec import inspect

from skfiy.core.operation import Operation
from skfiy.model.commands import Command
from skfiy.model.errors import BadInput, suggest


def read_command(operation: Operation, arguments: bytes) -> Command:
    try:
        return msgspec.json.decode(arguments, type=operation.command)
    except (msgspec.DecodeError, RecursionError):
        pass  # Only now is the slower way worth its time.
    try:
        given = msgspec.json.decode(arguments)
        tidied = _tidy(given, inspect.type_info(operation.command), operation.name)
        return msgspec.convert(tidied, operation.command)
    except (msgspec.DecodeError, RecursionError) as error:
        keys = ", ".join(operation.command.__struct_encode_fields__) or "nothing"
        raise BadInput("usage", f"{error}.", f"{operation.name} takes: {keys}.") from error


def _tidy(value: Any, kind: inspect.Type, place: str) -> Any:
    """Takes null as not given and a lone value as a list of one. Names what is misspelled."""
    match kind, value:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, *_)), _:
            return _tidy(value, inner, place)
        case inspect.VarTupleType(), str() | int():
            return [value]
        case inspect.VarTupleType(item_type=item), list():
            return [_tidy(each, item, f"{place}[{index}]") for index, each in enumerate(value)]
        case inspect.LiteralType(values=choices), str() if value not in choices:
            fix = suggest(value[:100], map(str, choices))
            raise BadInput("usage", f"{place} cannot be {value[:100]!r}.", fix)
        case inspect.StructType(fields=fields), dict():
            kinds = {field.encode_name: field.type for field in fields}
            for key in value.keys() - kinds.keys():
                fix = suggest(key[:100], kinds) if kinds else "It takes none."
                raise BadInput("usage", f"{place} has no argument {key[:100]!r}.", fix)
            given = {key: each for key, each in value.items() if each is not None}
            return {key: _tidy(each, kinds[key], f"{place}.{key}") for key, each in given.items()}
    return value
