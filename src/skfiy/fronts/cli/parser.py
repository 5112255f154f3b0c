"""From the words of a command line to an operation and its command.

The word after a flag is its value whatever it looks like, as in `--by -200,0` and `--text --help`.
argparse cannot do that, so it only lays out the help.
"""

import os
import shlex
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from difflib import get_close_matches

import msgspec

from skfiy.core.operation import Operation, Service
from skfiy.fronts.cli.flags import Argument, arguments_of
from skfiy.fronts.operations import OPERATIONS
from skfiy.model.activity import Ask
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_TEXT, Act, Batch, BatchStep, Command
from skfiy.model.errors import BadInput, suggest
from skfiy.surfaces.terminal.commands import RunCommand

HELP_FLAGS = ("--help", "-h")
STDIN_FLAGS: dict[type[Command], str] = {Act: "--text-stdin", Batch: "--stdin"}
# One word is a line for the shell; several are an argv.
JOINERS: dict[type[Command], Callable[[list[str]], str]] = {RunCommand: shlex.join, Ask: " ".join}
DEFAULT_MEMBERS = {
    "runs": "list",
    "skin": "list",
    "daemon": "status",
    "policy": "show",
    "terminal": "run",
    "book": "list",
    "verify": "run",
    "chrome": "status",
    "chrome policy": "show",
}


@dataclass
class Invocation:
    """Reads a command line. Even after an error, `json` tells how to print it."""

    words: list[str]
    json: bool = False
    wants_help: bool = False
    wants_stdin: bool = False
    given: dict[Argument, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.json = "--json" in self.words

    def read(self) -> Operation:
        rest = deque(self.words)
        operation = _take_operation(rest)
        if operation.name.startswith("files"):
            # A shell's glob gives a name's very bytes, which need not be UTF-8.
            spelled = (os.fsencode(word).decode(errors="backslashreplace") for word in rest)
            rest = deque(spelled)
        # From here on, a --json may turn out to be some flag's value.
        spare_json = self.words.count("--json")
        loose: list[str] = []
        while rest:
            word = rest.popleft()
            if word == "--" and operation.command is RunCommand:
                # The command may have a --json of its own. Only the very last word can be skfiy's.
                spare_json -= rest.count("--json")
                if not spare_json and rest and rest[-1] == "--json":
                    rest.pop()
                    spare_json = 1
                loose += rest
                break
            if word == "--":
                loose += [word for word in rest if word != "--json"]
                break
            if word in HELP_FLAGS:
                self.wants_help = True
            elif word == STDIN_FLAGS.get(operation.command):
                self.wants_stdin = True
            elif not word.startswith("-"):
                loose.append(word)
            elif word != "--json":
                spare_json -= self._take_flag(operation, word, rest, spare_json)
        self.json = spare_json > 0
        if len(loose) > 1 and (join := JOINERS.get(operation.command)):
            loose = [join(loose)]
        if not self.wants_help:
            self._place(operation, loose)
        return operation

    def take(self, field: str) -> list[str]:
        """The words given for a field that the caller reads by itself."""
        return next((self.given.pop(each) for each in self.given if each.field == field), [])

    def command(self, operation: Operation, stdin: str | None = None, **read: object) -> Command:
        for argument in arguments_of(operation):
            if argument.field == "text" and stdin is not None:
                self._add(argument, stdin)
            if argument.required and argument not in self.given and argument.field not in read:
                message = f"skfiy {operation.name} needs {argument.spelling}."
                raise BadInput("usage", message, argument.hint)
        values = {argument.field: argument.convert(words) for argument, words in self.given.items()}
        return operation.command(**values, **read)

    def _take_flag(self, operation: Operation, word: str, rest: deque[str], jsons: int) -> bool:
        """Says whether a --json was used up as the flag's value."""
        spelling, has_value, value = word.partition("=")
        flag = _flag(operation, spelling)
        if flag.is_switch and has_value:
            raise BadInput("usage", f"{spelling} takes no value.", f"Write just {spelling}.")
        takes_next = not flag.is_switch and not has_value
        if takes_next:
            if not rest or (list(rest) == ["--json"] and jsons == 1):
                raise BadInput("usage", f"{spelling} needs a value.", flag.hint)
            value = rest.popleft()
        self._add(flag, value)
        return takes_next and value == "--json"

    def _place(self, operation: Operation, loose: list[str]) -> None:
        places = deque(argument for argument in arguments_of(operation) if not argument.is_flag)
        for word in loose:
            if not places:
                fix = f"Quote a value that has spaces, or see skfiy {operation.name} --help."
                if operation.command is Act:
                    fix = f"Name a target with --name or --ref. {fix}"
                raise BadInput("usage", f"skfiy {operation.name} got a stray {word!r}.", fix)
            self._add(places[0] if places[0].repeats else places.popleft(), word)

    def _add(self, argument: Argument, value: str) -> None:
        if argument in self.given and not (argument.repeats or argument.is_switch):
            raise BadInput("usage", f"{argument.spelling} is given twice.", "Give it once.")
        try:
            value.encode()
        except UnicodeEncodeError as error:
            message = f"{argument.spelling} holds bytes that are not UTF-8."
            raise BadInput("bad_encoding", message, "Pass it as UTF-8 text.") from error
        self.given.setdefault(argument, []).append(value)


def _take_operation(rest: deque[str]) -> Operation:
    name = _take_word(rest)
    while name in DEFAULT_MEMBERS or (rest and f"{name} {rest[0]}" in OPERATIONS):
        name = f"{name} {_take_word(rest) or DEFAULT_MEMBERS[name]}"
    if name in OPERATIONS:
        return OPERATIONS[name]
    if not name:
        raise BadInput("usage", "The command must come first.", "See skfiy --help.")
    actions = [f"act {action}" for action in arguments_of(OPERATIONS["act"])[0].choices]
    known = [*OPERATIONS, "approve", "setup", *actions]
    if nearest := get_close_matches(name.lower(), known, n=1):
        fix = f"Did you mean {nearest[0]}?"
    else:
        fix = "See skfiy --help."
    raise BadInput("usage", f"There is no command {name!r}.", fix)


def _take_word(rest: deque[str]) -> str:
    while rest and rest[0] == "--json":
        rest.popleft()
    return rest.popleft() if rest and not rest[0].startswith("-") else ""


def _flag(operation: Operation, spelling: str) -> Argument:
    flags = {
        argument.spelling: argument for argument in arguments_of(operation) if argument.is_flag
    }
    if spelling not in flags:
        others = [STDIN_FLAGS[operation.command]] if operation.command in STDIN_FLAGS else []
        fix = suggest(spelling, [*flags, *others, "--json", "--help"])
        raise BadInput("usage", f"skfiy {operation.name} has no flag {spelling!r}.", fix)
    return flags[spelling]


EXAMPLE = "Write a step as act or check takes it, such as 'click --name Save'."


def read_steps(lines: list[str]) -> tuple[BatchStep, ...]:
    steps = []
    for place, line in enumerate(lines, 1):
        try:
            steps.append(_read_step(line))
        except BadInput as error:
            message = f"No step was run, as step {place} is wrong: {error.message}"
            raise BadInput(error.code, message, error.fix) from None
    return tuple(steps)


def lines_of(script: str) -> list[str]:
    lines = map(str.strip, script.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _read_step(line: str) -> BatchStep:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise BadInput("usage", f"{error}.", "Quote as in a shell.") from None
    words = words[1:] if words[:1] == ["skfiy"] else words
    invocation = Invocation(words if words[:1] in (["act"], ["check"]) else ["act", *words])
    operation = invocation.read()
    if invocation.wants_stdin or invocation.wants_help:
        raise BadInput("usage", "A step takes neither --text-stdin nor --help.", EXAMPLE)
    fields = msgspec.to_builtins(invocation.command(operation))
    return msgspec.convert({"action": "check"} | fields, BatchStep)


MAX_STDIN = 4 * MAX_TEXT + 8


async def run_words(
    invocation: Invocation,
    service: Service,
    caller: Caller,
    read_stdin: Callable[[int], Awaitable[bytes]],
) -> object:
    operation = invocation.read()
    text = None
    if invocation.wants_stdin:
        text = _as_text(await read_stdin(MAX_STDIN), STDIN_FLAGS[operation.command])
    if operation.command is Batch:
        steps = read_steps([*invocation.take("steps"), *lines_of(text or "")])
        command = invocation.command(operation, steps=steps)
    else:
        command = invocation.command(operation, text)
    return await operation.handler(command, service, caller)


def _as_text(data: bytes, flag: str) -> str:
    """Drops the newline with which `echo` and editors end a text: `type` would press Enter."""
    if len(data) >= MAX_STDIN:
        message = f"{flag} got more than {MAX_TEXT} characters."
        raise BadInput("usage", message, "Send the text in parts.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
    except UnicodeDecodeError as error:
        message = f"{flag} got bytes that are not UTF-8."
        raise BadInput("bad_encoding", message, "Convert the text to UTF-8.") from error
