"""The operations as MCP tools: their schemas, their results, and how advice refers to them."""

import base64
import json
from pathlib import Path

import msgspec
from msgspec import Struct, inspect

from skfiy.core.operation import Operation
from skfiy.core.text import text_of
from skfiy.fronts.jsonrpc import JsonObject
from skfiy.fronts.operations import OPERATIONS
from skfiy.host.connection import CallResult
from skfiy.model.data import camel_case
from skfiy.model.errors import ErrorInfo, SkfiyError, disk_fault
from skfiy.model.fixes import COMMAND_LINE, Call, Flag, Spelling

TOOLS = {operation.tool_name: operation for operation in OPERATIONS.values() if operation.tool}
_TOOL_NAMES = {operation.name: name for name, operation in TOOLS.items()}
_AS_IN_ACT = ("timeout", "goal", "gate", "approval")
_TARGET = ("ref", "name", "role", "within", "row", "at", "targetName", "testId", "selector", "nth")
_UNDESCRIBED = {
    "check": (*_TARGET, *_AS_IN_ACT),
    "eval": _AS_IN_ACT,
    "act": ("toTestId", "toSelector"),
}
"""The arguments that are like another of `act`, so need no words. No tool describes `run`."""
_JSON_TYPES = {
    inspect.StrType: "string",
    inspect.BoolType: "boolean",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
}


class ToolSpelling(Spelling):
    """Spells a flag as a tool's argument, and a command as a call of its tool if it has one."""

    def flag(self, flag: Flag) -> str:
        return f"`{camel_case(flag.name)}`"

    def call(self, call: Call) -> str:
        if not (tool := _TOOL_NAMES.get(call.operation)):
            return COMMAND_LINE.call(call)
        arguments: dict[str, object] = dict(
            zip(TOOLS[tool].positional, call.positional, strict=False)
        )
        for name, value in call.options.items():
            if name != "help":
                arguments[camel_case(name)] = value
        return f"{tool} {json.dumps(arguments)}" if arguments else tool


class _ObservationFields(Struct):
    screenshot: str | None = None


class _AnswerFields(Struct):
    """The fields of an answer that decide a tool result's image and error flag."""

    error: ErrorInfo | None = None
    trouble: ErrorInfo | None = None
    status: str | None = None
    observation: _ObservationFields | None = None


def list_tools() -> list[JsonObject]:
    return [_describe_tool(name, operation) for name, operation in TOOLS.items()]


def tool_result(result: CallResult) -> JsonObject:
    """Turns the daemon's answer into its text and, if there is one, its screenshot.

    It leaves out `structuredContent`, because Claude Code would then drop the text.
    """
    answer = msgspec.json.decode(result.json, type=_AnswerFields)
    content = [_text_content(result.text)]
    if answer.observation and answer.observation.screenshot:
        content.append(_image_content(Path(answer.observation.screenshot)))
    # A client that looks no further than this flag must not take a dead click for a success.
    failed = answer.error or answer.trouble or answer.status not in (None, "OBSERVED")
    return {"content": content, "isError": bool(failed)}


def error_result(error: SkfiyError) -> JsonObject:
    return {"content": [_text_content(text_of(error))], "isError": True}


def _describe_tool(name: str, operation: Operation) -> JsonObject:
    schema = _json_schema(inspect.type_info(operation.command), with_descriptions=True)
    for key in (*_UNDESCRIBED.get(operation.name, ()), "run"):
        schema["properties"].get(key, {}).pop("description", None)
    return {
        "name": name,
        "description": f"{operation.summary}. {operation.advice}".rstrip(),
        "inputSchema": schema,
        "annotations": {
            "readOnlyHint": operation.read_only,
            "destructiveHint": operation.destructive,
        },
    }


def _json_schema(kind: inspect.Type, with_descriptions: bool) -> JsonObject:
    """Builds a short JSON schema, as a model pays for each word and may not follow a $ref.

    It omits limits, which the errors state. Nested objects repeat another tool's arguments, so
    they get no descriptions.
    """
    match kind:
        case inspect.Metadata():
            extra = kind.extra_json_schema if with_descriptions else None
            return _json_schema(kind.type, with_descriptions) | (extra or {})
        case inspect.UnionType():
            (member,) = (each for each in kind.types if not isinstance(each, inspect.NoneType))
            return _json_schema(member, with_descriptions)
        case inspect.LiteralType():
            return {"type": "string", "enum": list(kind.values)}
        case inspect.VarTupleType():
            return {"type": "array", "items": _json_schema(kind.item_type, with_descriptions=False)}
        case inspect.StructType():
            return _object_schema(kind.fields, with_descriptions)
    return {"type": _JSON_TYPES[type(kind)]}


def _object_schema(fields: tuple[inspect.Field, ...], with_descriptions: bool) -> JsonObject:
    properties = {}
    for field in sorted(fields, key=lambda field: not field.required):
        properties[field.encode_name] = _json_schema(field.type, with_descriptions)
        if with_descriptions and field.default and not field.required:
            properties[field.encode_name]["default"] = field.default
    required = [field.encode_name for field in fields if field.required]
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if required:
        schema["required"] = required
    return schema


def _text_content(text: str) -> JsonObject:
    return {"type": "text", "text": text}


def _image_content(path: Path) -> JsonObject:
    try:
        data = base64.b64encode(path.read_bytes()).decode()
    except OSError as error:
        return _text_content(f"no screenshot: {disk_fault(error).message}")
    return {"type": "image", "mimeType": "image/jpeg", "data": data}
