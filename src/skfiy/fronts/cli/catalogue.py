"""`skfiy commands` and `skfiy completion`, both read from the table of operations."""

from skfiy.companion import commands as companion
from skfiy.core import commands
from skfiy.core.operation import Operation
from skfiy.fronts.cli.flags import arguments_of
from skfiy.fronts.cli.parser import STDIN_FLAGS
from skfiy.fronts.operations import TOPICS
from skfiy.health import commands as health
from skfiy.model.data import Data

SHELLS = ("bash", "zsh")
# For bash 3.2, which macOS ships. zsh runs the same function through bashcompinit.
SCRIPT = """\
_skfiy() {{
  local typed="" word words="" index=1
  while [ "$index" -lt "$COMP_CWORD" ]; do
    word=${{COMP_WORDS[$index]}}
    [ "$word" = --json ] || typed="$typed$word "
    index=$((index + 1))
  done
  case "$typed" in
{cases}
  esac
  COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[$COMP_CWORD]}}"))
}}
complete -o default -F _skfiy skfiy"""
ZSH_PREAMBLE = """\
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
autoload -Uz bashcompinit && bashcompinit
"""


class ParameterInfo(Data):
    name: str
    """`--flag`, or a positional in capitals."""
    description: str = ""
    takes_value: bool = True
    required: bool = False
    repeats: bool = False
    choices: tuple[str, ...] = ()
    default: object = None


class CommandInfo(Data):
    name: str
    summary: str
    arguments: list[ParameterInfo]
    read_only: bool = False
    destructive: bool = False
    tool: str | None = None
    """Its name over MCP, if it is offered there."""


class Catalogue(Data):
    commands: list[CommandInfo]

    def __str__(self) -> str:
        width = max(len(entry.name) for entry in self.commands) + 2
        return "\n".join(f"  {entry.name:{width}}{entry.summary}" for entry in self.commands)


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
_BY_TOPIC = {
    commands.policy_topic.title: [_APPROVE],
    companion.topic.title: [_PET],
    health.topic.title: [_SETUP, _MCP, _COMMANDS, _COMPLETION],
}
LOCAL_COMMANDS = {entry.name: entry for entries in _BY_TOPIC.values() for entry in entries}
"""The commands of the command line itself, which are no operations."""


def sections() -> dict[str, list[CommandInfo]]:
    return {
        topic.title: [*_BY_TOPIC.get(topic.title, ()), *map(_entry, topic.operations)]
        for topic in TOPICS
    }


def catalogue() -> Catalogue:
    return Catalogue([entry for entries in sections().values() for entry in entries])


def completion(shell: str) -> str:
    entries = catalogue().commands
    following: dict[str, list[str]] = {}
    for entry in entries:
        words = entry.name.split()
        for place, word in enumerate(words):
            following.setdefault("".join(f"{each} " for each in words[:place]), []).append(word)
    cases = []
    # The longest name first, since `case` takes the first pattern that fits.
    for entry in sorted(entries, key=lambda entry: -len(entry.name)):
        typed, flags = f"{entry.name} ", [each for each in entry.arguments if each.name[0] == "-"]
        names = [*(flag.name for flag in flags), "--json", "--help"]
        first = next((each.choices for each in entry.arguments if each not in flags), ())
        cases += [(f'"{typed}"*"{f.name} "', list(f.choices)) for f in flags if f.takes_value]
        cases.append((f'"{typed}"', [*following.pop(typed, ()), *first, *names]))
        cases.append((f'"{typed}"*', names))
    cases = [*((f'"{typed}"', words) for typed, words in following.items()), *cases]
    lines = (f'    {case}) words="{" ".join(dict.fromkeys(words))}" ;;' for case, words in cases)
    return ZSH_PREAMBLE * (shell == "zsh") + SCRIPT.format(cases="\n".join(lines))


def _entry(operation: Operation) -> CommandInfo:
    arguments = [
        ParameterInfo(
            each.spelling,
            each.description,
            not each.is_switch,
            each.required,
            each.repeats,
            each.choices,
            None if each.required else each.default or None,
        )
        for each in arguments_of(operation)
    ]
    if flag := STDIN_FLAGS.get(operation.command):
        arguments.append(ParameterInfo(flag, "Read it from standard input", takes_value=False))
    return CommandInfo(
        operation.name,
        operation.summary,
        arguments,
        operation.read_only,
        operation.destructive,
        operation.tool_name if operation.tool else None,
    )
