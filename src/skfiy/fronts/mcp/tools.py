"""The operations as tools. Their schemas and hints are read from the table of operations."""

from typing import Any

from msgspec import inspect

from skfiy.core.operation import Operation
from skfiy.fronts.operations import OPERATIONS

Schema = dict[str, Any]

TOOLS = {operation.tool_name: operation for operation in OPERATIONS.values() if operation.tool}
_SCALARS = {
    inspect.StrType: "string",
    inspect.BoolType: "boolean",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
}


def list_tools() -> list[Schema]:
    return [_describe(name, operation) for name, operation in TOOLS.items()]


def _describe(name: str, operation: Operation) -> Schema:
    return {
        "name": name,
        "description": f"{operation.summary}. {operation.advice}".rstrip(),
        "inputSchema": _schema(inspect.type_info(operation.command), explain=True),
        "annotations": {
            "readOnlyHint": operation.read_only,
            "destructiveHint": operation.destructive,
        },
    }


def _schema(kind: inspect.Type, explain: bool) -> Schema:
    """Plainer than msgspec's, since a model pays for every word, and not all can follow a $ref.

    Limits are left to the error that names them. Nested objects repeat another tool's arguments,
    so they go unexplained.
    """
    match kind:
        case inspect.Metadata():
            about = kind.extra_json_schema if explain else None
            return _schema(kind.type, explain) | (about or {})
        case inspect.UnionType():
            (member,) = (each for each in kind.types if not isinstance(each, inspect.NoneType))
            return _schema(member, explain)
        case inspect.LiteralType():
            return {"type": "string", "enum": list(kind.values)}
        case inspect.VarTupleType():
            return {"type": "array", "items": _schema(kind.item_type, explain=False)}
        case inspect.StructType():
            return _object(kind.fields, explain)
    return {"type": _SCALARS[type(kind)]}


def _object(fields: tuple[inspect.Field, ...], explain: bool) -> Schema:
    properties = {}
    for field in sorted(fields, key=lambda field: not field.required):
        properties[field.encode_name] = _schema(field.type, explain)
        if explain and field.default and not field.required:
            properties[field.encode_name]["default"] = field.default
    required = [field.encode_name for field in fields if field.required]
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": required} if required else {})
