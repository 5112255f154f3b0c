"""The operations as tools. Their schemas and hints are read from the table of operations."""

import base64
import json
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, inspect

from skfiy.core.operation import Operation
from skfiy.core.text import text_of
from skfiy.fronts.jsonrpc import JsonObject
from skfiy.fronts.operations import OPERATIONS
from skfiy.host.connection import CallResult
from skfiy.model.errors import ErrorInfo, SkfiyError, disk_fault
from skfiy.model.fixes import COMMAND_LINE, Call, Flag, Spelling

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


_NAMES = {operation.name: name for name, operation in TOOLS.items()}


def _key(flag: str) -> str:
    return re.sub(r"-(\w)", lambda found: found[1].upper(), flag.removeprefix("--"))


class ToolSpelling(Spelling):
    """Spells a flag as a tool's argument, and a command as a call of its tool if it has one."""

    def flag(self, flag: Flag) -> str:
        return f"`{_key(COMMAND_LINE.flag(flag))}`"

    def call(self, call: Call) -> str:
        if not (tool := _NAMES.get(call.operation)):
            return COMMAND_LINE.call(call)
        arguments: dict[str, object] = dict(
            zip(TOOLS[tool].positional, call.positional, strict=False)
        )
        for name, value in call.options.items():
            if name != "help":
                arguments[_key(COMMAND_LINE.flag(Flag(name)))] = value
        return f"{tool} {json.dumps(arguments)}" if arguments else tool


class _ObservationFields(Struct):
    screenshot: str | None = None


class _AnswerFields(Struct):
    """What any answer may have that matters here."""

    error: ErrorInfo | None = None
    trouble: ErrorInfo | None = None
    status: str | None = None
    observation: _ObservationFields | None = None


def tool_result(result: CallResult) -> JsonObject:
    """It has no `structuredContent`: where there is some, Claude Code drops the text."""
    gist = msgspec.json.decode(result.json, type=_AnswerFields)
    content = [_text(result.text)]
    if gist.observation and gist.observation.screenshot:
        content.append(_image(Path(gist.observation.screenshot)))
    # A client that looks no further than this flag must not take a dead click for a success.
    failed = gist.error or gist.trouble or gist.status not in (None, "OBSERVED")
    return {"content": content, "isError": bool(failed)}


def error_result(error: SkfiyError) -> JsonObject:
    return {"content": [_text(text_of(error))], "isError": True}


def _text(text: str) -> JsonObject:
    return {"type": "text", "text": text}


def _image(path: Path) -> JsonObject:
    try:
        data = base64.b64encode(path.read_bytes()).decode()
    except OSError as error:
        return _text(f"no screenshot: {disk_fault(error).message}")
    return {"type": "image", "mimeType": "image/jpeg", "data": data}
