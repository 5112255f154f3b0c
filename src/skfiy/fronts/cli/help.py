"""The command line's help."""

import argparse
from typing import Any

from skfiy.core.operation import Operation
from skfiy.fronts.cli.catalogue import LOCAL_COMMANDS, Catalogue, catalogue, sections
from skfiy.fronts.cli.flags import Argument, arguments_of
from skfiy.fronts.cli.parser import DEFAULT_MEMBERS, STDIN_FLAGS
from skfiy.model.commands import Act

OVERVIEW = """\
skfiy operates apps, terminals and files, and proves what each action did.

  skfiy begin localhost:3000 --goal 'g1=Save the profile'
  skfiy act fill --name Email --text ada@example.test --goal g1
  skfiy act click --name Save --expect text=Saved --goal g1
  skfiy verdict g1 pass
  skfiy end

{commands}

Every command takes --json and --help. Exit codes: 0 done, 1 a negative result, 2 bad input,
3 refused, 4 the environment is at fault, 5 the run's credentials are not available."""


def overview() -> str:
    listed = (f"{title}:\n{Catalogue(entries)}" for title, entries in sections().items())
    return OVERVIEW.format(commands="\n\n".join(listed))


def group_help(group: str) -> str:
    members = Catalogue([e for e in catalogue().commands if e.name.startswith(f"{group} ")])
    default = f"Alone, it means `skfiy {group} {DEFAULT_MEMBERS[group]}`. Each takes --help."
    return f"usage: skfiy {group} COMMAND [options]\n\n{members}\n\n{default}"


def local_help(name: str) -> str:
    needed = (each.name for each in LOCAL_COMMANDS[name].arguments if each.required)
    return f"usage: {' '.join(['skfiy', name, *needed])}\n\n{LOCAL_COMMANDS[name].summary}."


def help_for(operation: Operation) -> str:
    arguments = arguments_of(operation)
    places = [
        _in_usage(argument) for argument in arguments if argument.required or not argument.is_flag
    ]
    parser = argparse.ArgumentParser(
        usage=" ".join(["skfiy", operation.name, *places, "[options]"]),
        description=f"{operation.summary}.",
        add_help=False,
    )
    for argument in arguments:
        style: dict[str, Any] = {}
        if argument.is_switch:
            style = {"action": "store_true"}
        elif argument.is_flag:
            style = {"metavar": "VALUE"}
        parser.add_argument(argument.spelling, help=_explain(argument), **style)
    if flag := STDIN_FLAGS.get(operation.command):
        what = "--text" if operation.command is Act else "the steps, one a line,"
        parser.add_argument(flag, action="store_true", help=f"Read {what} from standard input")
    parser.add_argument("--json", action="store_true", help="Answer with one JSON object")
    return parser.format_help().rstrip()


def _in_usage(argument: Argument) -> str:
    words = f"{argument.spelling} VALUE" if argument.is_flag else argument.spelling
    words += "..." if argument.repeats else ""
    return words if argument.required else f"[{words}]"


def _explain(argument: Argument) -> str:
    parts = [argument.description, " | ".join(argument.choices), "repeatable" * argument.repeats]
    if argument.default and not argument.required:
        parts.append(f"default {argument.default}")
    return "; ".join(filter(None, parts)).replace("%", "%%")
