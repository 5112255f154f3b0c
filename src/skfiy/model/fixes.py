"""Advice that names a command or a flag, which each front spells in its own way.

    Fix("Run {}, or add {}.", Call("act", "reload"), Flag("to_ref"))

reads "Run `skfiy act reload`, or add --to-ref." on the command line, and names a tool and its
argument over MCP. As with a lazy translation, a `Fix` is spelled when it is turned into a string.
"""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    """An argument of a command, by the name of its field."""

    name: str


class Call:
    """A use of an operation. A keyword that is `True` stands for a switch."""

    def __init__(self, operation: str, *positional: str, **options: str | bool) -> None:
        self.operation, self.positional, self.options = operation, positional, options


class Spelling:
    """Spells flags and calls for the command line. Another front overrides the methods."""

    def flag(self, flag: Flag) -> str:
        return f"--{flag.name.replace('_', '-')}"

    def call(self, call: Call) -> str:
        words = ["skfiy", call.operation, *call.positional]
        for name, value in call.options.items():
            words.append(self.flag(Flag(name)))
            if isinstance(value, str):
                words.append(value)
        return f"`{' '.join(words)}`"


COMMAND_LINE = Spelling()
current_spelling = ContextVar("current_spelling", default=COMMAND_LINE)
"""The daemon sets this for each connection, to suit the front that opened it."""


class Fix:
    """A sentence with a `{}` for each of its parts. Text from a user or an app must be a part."""

    def __init__(self, text: str, *parts: "Flag | Call | Fix | str | int") -> None:
        self.text, self.parts = text, parts

    def __str__(self) -> str:
        return self.text.format(*map(spell, self.parts))


def spell(part: Flag | Call | Fix | str | int) -> str:
    """Returns the words for a flag or a call that suit the current front."""
    if isinstance(part, Flag):
        return current_spelling.get().flag(part)
    if isinstance(part, Call):
        return current_spelling.get().call(part)
    return str(part)
