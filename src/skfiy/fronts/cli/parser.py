"""Parses a command line into an operation and its command.

Click splits the words into flags and positional arguments, and msgspec converts and validates the
values. The daemon parses for many callers at once, so no Click option here has an environment
variable, a prompt or a callback, and Click never prints or exits.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile
from typing import Any

import click
import msgspec

from skfiy.core.operation import Operation
from skfiy.fronts.cli.catalogue import (
    DEFAULT_SUBCOMMANDS,
    STDIN_FLAGS,
    CommandInfo,
    ParameterInfo,
    describe,
    fields_of,
)
from skfiy.fronts.operations import OPERATIONS
from skfiy.model.actions import ACTIONS
from skfiy.model.commands import MAX_TEXT, BatchStep, Command
from skfiy.model.errors import BadInput, suggest

HELP_FLAGS = ("--help", "-h")
MAX_STDIN_BYTES = 4 * MAX_TEXT + 8
_JOINERS: dict[str, Callable[[list[str]], str]] = {"terminal run": shlex.join, "ask": " ".join}
"""The commands that take several words as one argument, and how each joins them."""
_COMMON_OPTIONS = (click.Option(["--json"], is_flag=True), click.Option(HELP_FLAGS, is_flag=True))
_PLAIN_WORDING = {
    "Expected `str` of length >= 1": "cannot be empty",
    "Expected `str` of length <=": "has more characters than its limit of",
    "Expected `float`": "must be a number",
    "Expected `int`": "must be a whole number",
}


@dataclass(frozen=True)
class CommandLineValues:
    """The words after a command's name, sorted by parameter but not yet validated."""

    values: dict[str, Any]
    """For each given parameter's field, a sequence of words, or True for a switch."""
    json: bool
    wants_help: bool


@dataclass(frozen=True)
class Invocation:
    """A parsed command line that calls an operation."""

    operation: Operation
    arguments: CommandLineValues

    @property
    def wants_stdin(self) -> bool:
        values = self.arguments.values
        return "stdin" in values or "text_stdin" in values

    def command(self, stdin: bytes = b"") -> Command:
        """Validates the arguments and builds the operation's command from them."""
        info, fields = describe(self.operation), fields_of(self.operation)
        values, converted = dict(self.arguments.values), {}
        if values.pop("text_stdin", False):
            values["text"] = [*values.get("text", ()), _decode_stdin(stdin, info)]
        if values.pop("stdin", False):
            values["steps"] = [*values.get("steps", ()), *_step_lines(_decode_stdin(stdin, info))]
        if info.name == "batch":
            values.setdefault("steps", ())  # The operation itself reports an empty batch.
        validate(info, values)
        for parameter in info.arguments:
            name = parameter.field
            if info.name == "batch" and name == "steps":
                converted[name] = _parse_steps(values[name])
            elif name in values:
                converted[name] = _convert_argument(parameter, values[name], fields[name].type)
        return self.operation.command(**converted)


def parse(words: list[str]) -> Invocation:
    """Parses a whole command line, without the program's name."""
    operation, rest = _split_operation(words)
    if operation.name.startswith("files"):
        # A shell's glob passes a file name's raw bytes, which need not be UTF-8.
        rest = [os.fsencode(word).decode(errors="backslashreplace") for word in rest]
    return Invocation(operation, parse_arguments(describe(operation), rest))


def parse_arguments(command: CommandInfo, words: list[str]) -> CommandLineValues:
    """Parses the words after a command's name. The word after a flag is always its value."""
    values, positionals = _parse_flags(command, words)
    as_json, wants_help = values.pop("json", False), values.pop("help", False)
    if command.name != "terminal run":
        as_json = as_json or "--json" in positionals
        positionals = [word for word in positionals if word != "--json"]
    elif not as_json and positionals[-1:] == ["--json"]:
        # The shell command may have a --json of its own, so only the last word can be skfiy's.
        as_json, positionals = True, positionals[:-1]
    if not as_json and words[-1:] == ["--json"]:
        # In `--name --json`, the caller has forgotten the name.
        raise _flag_error(command, words[-2])
    if not wants_help:
        values |= _assign_positionals(command, positionals)
    return CommandLineValues(values, as_json, wants_help)


def validate(command: CommandInfo, values: dict[str, Any]) -> None:
    """Refuses an argument that is repeated, not UTF-8, missing, or not one of its choices."""
    given = [each for each in command.arguments if each.takes_value and each.field in values]
    for parameter in given:
        if len(values[parameter.field]) > 1 and not parameter.repeats:
            raise BadInput("usage", f"{parameter.name} is given twice.", "Give it once.")
        try:
            "".join(values[parameter.field]).encode()
        except UnicodeEncodeError as error:
            message = f"{parameter.name} holds bytes that are not UTF-8."
            raise BadInput("bad_encoding", message, "Pass it as UTF-8 text.") from error
    for parameter in command.arguments:
        if parameter.required and parameter.field not in values:
            raise BadInput("usage", f"skfiy {command.name} needs {parameter.name}.", parameter.hint)
    for parameter in given:
        for word in values[parameter.field]:
            if parameter.choices and word not in parameter.choices:
                message = f"{parameter.name} cannot be {word!r}."
                raise BadInput("usage", message, suggest(word, parameter.choices))


def _split_operation(words: list[str]) -> tuple[Operation, list[str]]:
    """Returns the operation that the first words name, and the remaining words."""
    leading = list(takewhile(lambda word: word == "--json" or not word.startswith("-"), words))
    names, rest = [word for word in leading if word != "--json"], words[len(leading) :]
    if "--json" in leading:
        rest.insert(0, "--json")
    if not names or not (name := names.pop(0)):
        raise BadInput("usage", "The command must come first.", "See skfiy --help.")
    while name in DEFAULT_SUBCOMMANDS or (names and f"{name} {names[0]}" in OPERATIONS):
        name = f"{name} {names.pop(0) if names else DEFAULT_SUBCOMMANDS[name]}"
    if name in OPERATIONS:
        return OPERATIONS[name], [*names, *rest]
    known = [*OPERATIONS, "approve", "setup", *(f"act {action}" for action in ACTIONS)]
    nearest = get_close_matches(name.lower(), known, n=1)
    fix = f"Did you mean {nearest[0]}?" if nearest else "See skfiy --help."
    raise BadInput("usage", f"There is no command {name!r}.", fix)


def _parse_flags(command: CommandInfo, words: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Returns the values of the given flags by field, and the words that are not flags."""
    # Click spends time on every option that it is given, so leave out those that no word names.
    named = {word.partition("=")[0] for word in words}
    options = [_click_option(flag) for flag in command.flags if flag.name in named]
    parser = click.Command(command.name, params=[*options, *_COMMON_OPTIONS], add_help_option=False)
    unread = list(words)
    try:
        context = parser.make_context(command.name, unread, allow_extra_args=True)
    except click.UsageError:
        # Click's error names only `-2` of `-200,0`. The whole word is the last one that it read.
        raise _flag_error(command, words[-len(unread) - 1]) from None
    if "-" in context.args and "--" not in words:
        raise _flag_error(command, "-")
    return {field: value for field, value in context.params.items() if value}, context.args


def _click_option(flag: ParameterInfo) -> click.Option:
    if flag.takes_value:
        # Every value is collected, so that a repeat can be refused. `is_flag=False` must not be
        # passed: it would make the value optional, and `-200,0` would then be read as a flag.
        return click.Option([flag.name], multiple=True)
    return click.Option([flag.name], is_flag=True)


def _flag_error(command: CommandInfo, word: str) -> BadInput:
    """Returns the error for a flag that is unknown, lacks its value, or must not have one."""
    name = word.partition("=")[0]
    flags = {flag.name: flag for flag in command.flags}
    if name not in flags:
        fix = suggest(name, [*flags, "--json", "--help"])
        return BadInput("usage", f"skfiy {command.name} has no flag {name!r}.", fix)
    if flags[name].takes_value:
        return BadInput("usage", f"{name} needs a value.", flags[name].hint)
    return BadInput("usage", f"{name} takes no value.", f"Write just {name}.")


def _assign_positionals(command: CommandInfo, words: list[str]) -> dict[str, list[str]]:
    if len(words) > 1 and (join := _JOINERS.get(command.name)):
        words = [join(words)]
    values = {}
    for parameter in command.positionals:
        if words:
            count = len(words) if parameter.repeats else 1
            values[parameter.field], words = words[:count], words[count:]
    if words:
        fix = f"Quote a value that has spaces, or see skfiy {command.name} --help."
        if command.name == "act":
            fix = f"Name a target with --name or --ref. {fix}"
        raise BadInput("usage", f"skfiy {command.name} got a stray {words[0]!r}.", fix)
    return values


def _convert_argument(parameter: ParameterInfo, words: Sequence[str], field_type: Any) -> Any:
    if not parameter.takes_value:
        return True
    try:
        return msgspec.convert(words if parameter.repeats else words[0], field_type, strict=False)
    except msgspec.ValidationError as error:
        message = f"{parameter.name} {_reword_error(error)}."
        raise BadInput("usage", message, parameter.hint) from error


def _reword_error(error: msgspec.ValidationError) -> str:
    """Turns msgspec's message into the end of a sentence that starts with a parameter's name."""
    if "matching regex" in str(error):
        return "must be one word of up to 100 letters, digits and . / # : @ + -"
    problem = re.sub(r" \| null|\.0$|(, got| - at) .*", "", str(error))
    for jargon, plain in _PLAIN_WORDING.items():
        problem = problem.replace(jargon, plain)
    return problem


def _decode_stdin(data: bytes, command: CommandInfo) -> str:
    """Decodes standard input without its final newline, which `type` would send as Enter."""
    flag = STDIN_FLAGS[command.name].name
    if len(data) >= MAX_STDIN_BYTES:
        message = f"{flag} got more than {MAX_TEXT} characters."
        raise BadInput("usage", message, "Send the text in parts.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
    except UnicodeDecodeError as error:
        message = f"{flag} got bytes that are not UTF-8."
        raise BadInput("bad_encoding", message, "Convert the text to UTF-8.") from error


def _step_lines(script: str) -> list[str]:
    """Returns the lines of a batch script that are neither blank nor comments."""
    lines = map(str.strip, script.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _parse_steps(lines: Sequence[str]) -> tuple[BatchStep, ...]:
    """Parses the steps of `skfiy batch`, each written as an `act` or `check` command."""
    steps = []
    for number, line in enumerate(lines, 1):
        try:
            steps.append(_parse_step(line))
        except BadInput as error:
            message = f"No step was run, as step {number} is wrong: {error.message}"
            raise BadInput(error.code, message, error.fix) from None
    return tuple(steps)


def _parse_step(line: str) -> BatchStep:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise BadInput("usage", f"{error}.", "Quote as in a shell.") from None
    if words[:1] == ["skfiy"]:
        words = words[1:]
    if words[:1] not in (["act"], ["check"]):
        words = ["act", *words]
    invocation = parse(words)
    if invocation.wants_stdin or invocation.arguments.wants_help:
        fix = "Write a step as act or check takes it, such as 'click --name Save'."
        raise BadInput("usage", "A step takes neither --text-stdin nor --help.", fix)
    fields = msgspec.to_builtins(invocation.command())
    return msgspec.convert({"action": "check"} | fields, BatchStep)
