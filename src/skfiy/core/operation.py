"""What an operation is, and what it works on."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from skfiy.model.activity import Task
from skfiy.model.caller import Caller
from skfiy.model.commands import Command
from skfiy.model.service import Readiness
from skfiy.model.tasks import Ask

if TYPE_CHECKING:
    from skfiy.core.runs import Runs

Handler = Callable[..., Awaitable[object]]
H = TypeVar("H", bound=Handler)


class Agent(Protocol):
    def readiness(self, caller: Caller) -> Readiness: ...

    async def ask(self, command: Ask, service: "Service", caller: Caller) -> Task: ...

    def stop(self) -> bool:
        """Says whether a task was under way."""


@dataclass(frozen=True)
class Service:
    runs: "Runs"
    agent: Agent
    shut_down: Callable[[], None]


@dataclass(frozen=True)
class Operation:
    name: str
    command: type[Command]
    handler: Handler
    """It takes the command, the service and the caller."""
    summary: str
    positional: tuple[str, ...] = ()
    """The fields that the command line takes without a flag."""
    read_only: bool = False
    destructive: bool = False
    """It may do something that cannot be undone."""
    tool: bool = False
    """The MCP server offers it."""
    is_local: bool = False
    """It runs in the command line's own process, so its handler takes no service."""
    reads_disk: bool = False
    """It only reads files, so it also works where no daemon can start, as in a read-only home."""
    advice: str = ""
    """What a model must know beyond the summary, to use the tool well."""

    @property
    def tool_name(self) -> str:
        return f"skfiy.{self.name.replace(' ', '_').replace('-', '_')}"


@dataclass(frozen=True)
class Topic:
    """Operations that help and the reference list together."""

    title: str
    operations: list[Operation] = field(default_factory=list)

    def operation(self, name: str, summary: str, **traits: Any) -> Callable[[H], H]:
        """Makes an operation of a handler, whose first parameter has the command's type."""

        def add(handler: H) -> H:
            command = next(iter(handler.__annotations__.values()))
            self.operations.append(Operation(name, command, handler, summary, **traits))
            return handler

        return add
