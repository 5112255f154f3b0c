"""Operations: the typed commands that every front offers, and the decoding of their arguments."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import msgspec
from msgspec import inspect

from skfiy.model.activity import AgentTask, Ask
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.commands import Command
from skfiy.model.errors import BadInput, suggest

if TYPE_CHECKING:
    from skfiy.core.runs import RunManager

Handler = Callable[..., Awaitable[object]]
H = TypeVar("H", bound=Handler)


class Agent(Protocol):
    """The background agent, as the operations use it."""

    def readiness(self, caller: Caller) -> Readiness: ...

    async def ask(self, command: Ask, service: "Service", caller: Caller) -> AgentTask: ...

    def stop(self) -> bool:
        """Stops the agent, and returns whether a task was under way."""


@dataclass(frozen=True)
class Service:
    """The daemon's state, which every handler receives."""

    runs: "RunManager"
    agent: Agent
    shut_down: Callable[[], None]


@dataclass(frozen=True)
class Operation:
    """A command type with its handler. Flags, MCP tools and help are derived from it."""

    name: str
    command: type[Command]
    handler: Handler
    """An async function that takes the command, the service and the caller."""
    summary: str
    positional: tuple[str, ...] = ()
    """The fields that the command line takes without a flag."""
    read_only: bool = False
    destructive: bool = False
    """The operation may do something that cannot be undone."""
    tool: bool = False
    """The MCP server offers the operation as a tool."""
    is_local: bool = False
    """The operation runs in the command line's process, so its handler takes no service."""
    reads_disk: bool = False
    """The operation only reads files, so it also works where no daemon can start."""
    advice: str = ""
    """What a model must know beyond the summary, to use the tool well."""

    @property
    def tool_name(self) -> str:
        """The MCP name. Some clients refuse every tool of a server if one name has a dot."""
        return f"skfiy_{self.name.replace(' ', '_').replace('-', '_')}"


@dataclass(frozen=True)
class Topic:
    """A group of operations that help and the reference list together."""

    title: str
    operations: list[Operation] = field(default_factory=list)

    def operation(self, name: str, summary: str, **traits: Any) -> Callable[[H], H]:
        """Registers a handler as an operation. Its first parameter's type is the command."""

        def add(handler: H) -> H:
            command = next(iter(handler.__annotations__.values()))
            self.operations.append(Operation(name, command, handler, summary, **traits))
            return handler

        return add


def read_command(operation: Operation, arguments: bytes) -> Command:
    try:
        return msgspec.json.decode(arguments, type=operation.command)
    except (msgspec.DecodeError, RecursionError):
        pass  # The slower, tolerant decoding below is needed only now.
    try:
        given = msgspec.json.decode(arguments)
        normalized = _normalize(given, inspect.type_info(operation.command), operation.name)
        return msgspec.convert(normalized, operation.command)
    except (msgspec.DecodeError, RecursionError) as error:
        keys = ", ".join(operation.command.__struct_encode_fields__) or "nothing"
        raise BadInput("usage", f"{error}.", f"{operation.name} takes: {keys}.") from error


def _normalize(value: Any, kind: inspect.Type, place: str) -> Any:
    """Treats null as absent and a single value as a list, and names a misspelled argument."""
    match kind, value:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, *_)), _:
            return _normalize(value, inner, place)
        case inspect.VarTupleType(), str() | int():
            return [value]
        case inspect.VarTupleType(item_type=item), list():
            return [_normalize(each, item, f"{place}[{index}]") for index, each in enumerate(value)]
        case inspect.LiteralType(values=choices), str() if value not in choices:
            fix = suggest(value[:100], map(str, choices))
            raise BadInput("usage", f"{place} cannot be {value[:100]!r}.", fix)
        case inspect.StructType(fields=fields), dict():
            kinds = {field.encode_name: field.type for field in fields}
            for key in value.keys() - kinds.keys():
                fix = suggest(key[:100], kinds) if kinds else "It takes none."
                raise BadInput("usage", f"{place} has no argument {key[:100]!r}.", fix)
            given = {key: each for key, each in value.items() if each is not None}
            return {
                key: _normalize(each, kinds[key], f"{place}.{key}") for key, each in given.items()
            }
    return value
