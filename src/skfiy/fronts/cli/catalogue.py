"""The catalogue of commands and their parameters.

It is derived from the table of operations. The parser, the help, shell completion and the
reference all read it, and `skfiy commands` prints it.
"""

from functools import cache

import msgspec
from msgspec import inspect

from skfiy.companion import commands as companion
from skfiy.core import commands
from skfiy.core.operation import Operation
from skfiy.fronts.operations import TOPICS
from skfiy.health import commands as health
from skfiy.model.data import Data
from skfiy.model.fixes import COMMAND_LINE, Flag

SHELLS = ("bash", "zsh")
DEFAULT_SUBCOMMANDS = {
    "runs": "list",
    "skin": "list",
    "state": "save",
    "daemon": "status",
    "policy": "show",
    "terminal": "run",
    "book": "list",
    "verify": "run",
    "chrome": "status",
    "chrome policy": "show",
}
"""The groups of commands, each with the subcommand that its name alone stands for."""


class ParameterInfo(Data):
    """A flag or a positional argument of a command."""

    name: str
    """`--flag`, or a positional in capitals."""
    description: str = ""
    takes_value: bool = True
    required: bool = False
    repeats: bool = False
    choices: tuple[str, ...] = ()
    default: object = None

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("--")

    @property
    def field(self) -> str:
        """The name of the command's field that this parameter sets."""
        return self.name.removeprefix("--").replace("-", "_").lower()

    @property
    def hint(self) -> str:
        """The fix for a value that is missing or invalid."""
        if self.choices:
            return f"Use one of: {', '.join(self.choices)}."
        return f"{self.name}: {self.description}."


class CommandInfo(Data):
    """A command of the command line. Its positional arguments come first, in order."""

    name: str
    summary: str
    arguments: list[ParameterInfo]
    read_only: bool = False
    destructive: bool = False
    tool: str | None = None
    """The name of the command's MCP tool, if it has one."""

    @property
    def flags(self) -> list[ParameterInfo]:
        return [parameter for parameter in self.arguments if parameter.is_flag]

    @property
    def positionals(self) -> list[ParameterInfo]:
        return [parameter for parameter in self.arguments if not parameter.is_flag]


class Catalogue(Data):
    """The answer of `skfiy commands`."""

    commands: list[CommandInfo]

    def __str__(self) -> str:
        width = max(len(entry.name) for entry in self.commands) + 2
        return "\n".join(f"  {entry.name:{width}}{entry.summary}" for entry in self.commands)


STDIN_FLAGS = {
    "act": ParameterInfo("--text-stdin", "Read --text from standard input", takes_value=False),
    "batch": ParameterInfo(
        "--stdin", "Read steps from standard input, one a line", takes_value=False
    ),
}
_APPROVE = CommandInfo(
    "approve",
    "Open a gate, as a person at a terminal",
    [ParameterInfo("ID", "The approvalId of an answer", required=True)],
)
_PET = CommandInfo("pet", "Put the pet on the desktop, until you quit it", [])
_SETUP = CommandInfo(
    "setup",
    "Give skfiy to Codex, Claude Code or another MCP client",
    [
        ParameterInfo("CLIENT", "An MCP client, or app for macOS's skfiy.app", required=True),
        ParameterInfo("--install", "Install it for this user", takes_value=False),
        ParameterInfo("--replace", "Replace a different skfiy entry", takes_value=False),
        ParameterInfo("--file", "Another JSON file than the client's usual"),
        ParameterInfo("--bundle-id", "For app: its bundle id"),
        ParameterInfo("--identity", "For app: a signing certificate; default ad hoc"),
    ],
)
_MCP = CommandInfo(
    "mcp serve",
    "Serve the tools to an MCP client, with --stdio",
    [ParameterInfo("--stdio", "Use the standard streams", takes_value=False, required=True)],
)
_COMMANDS = CommandInfo(
    "commands", "List every command; with --json, their arguments too", [], read_only=True
)
_COMPLETION = CommandInfo(
    "completion",
    "Print a script that completes commands in your shell",
    [ParameterInfo("SHELL", required=True, choices=SHELLS)],
    read_only=True,
)
_LOCAL_BY_TOPIC = {
    commands.policy_topic.title: [_APPROVE],
    companion.topic.title: [_PET],
    health.topic.title: [_SETUP, _MCP, _COMMANDS, _COMPLETION],
}
LOCAL_COMMANDS = {entry.name: entry for entries in _LOCAL_BY_TOPIC.values() for entry in entries}
"""The commands that exist only on the command line, and are not in the table of operations."""


def catalogue() -> Catalogue:
    return Catalogue([entry for entries in commands_by_topic().values() for entry in entries])


def commands_by_topic() -> dict[str, list[CommandInfo]]:
    return {
        topic.title: [*_LOCAL_BY_TOPIC.get(topic.title, ()), *map(describe, topic.operations)]
        for topic in TOPICS
    }


@cache
def describe(operation: Operation) -> CommandInfo:
    """Derives an operation's parameters from the fields of its command type."""
    fields = dict(fields_of(operation))
    parameters = [_parameter_info(name.upper(), fields.pop(name)) for name in operation.positional]
    for name, field in fields.items():
        parameters.append(_parameter_info(COMMAND_LINE.flag(Flag(name)), field))
    if flag := STDIN_FLAGS.get(operation.name):
        parameters.append(flag)
    return CommandInfo(
        operation.name,
        operation.summary,
        parameters,
        operation.read_only,
        operation.destructive,
        operation.tool_name if operation.tool else None,
    )


@cache
def fields_of(operation: Operation) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(operation.command)}


def _parameter_info(name: str, field: msgspec.structs.FieldInfo) -> ParameterInfo:
    kind, description = inspect.type_info(field.type), ""
    if isinstance(kind, inspect.Metadata):
        description = (kind.extra_json_schema or {}).get("description", "")
        kind = kind.type
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    return ParameterInfo(
        name,
        description,
        takes_value=not isinstance(kind, inspect.BoolType),
        required=field.required,
        repeats=isinstance(kind, inspect.VarTupleType),
        choices=tuple(map(str, kind.values)) if isinstance(kind, inspect.LiteralType) else (),
        default=field.default if field.default and not field.required else None,
    )
