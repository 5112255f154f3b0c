"""The steps of `skfiy batch`, each written as the command that would take it alone."""

import shlex

import msgspec

from skfiy.fronts.cli.parser import Invocation
from skfiy.model.commands import BatchStep
from skfiy.model.errors import BadInput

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
