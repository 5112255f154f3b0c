"""The parsed form of a command line: its simple commands, redirections and words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from skfiy.policy.decisions import PolicyDecision, ask

MAX_BRACE_WORDS = 256

# A word is stored as a template, in which private-use characters stand for the special characters
# that were not quoted, and mark where expansions occur.
_SPECIAL = "{,}*?["
_MARKS = "".join(chr(0xF0000 + index) for index in range(len(_SPECIAL)))
_OPEN, _COMMA, _CLOSE, _STAR, _QUESTION, _BRACKET = list(_MARKS)
WHOLE, SPLIT = "\U000f0010", "\U000f0011"
"""These precede an expansion's likely value: `WHOLE` if it is quoted, and otherwise `SPLIT`."""
UNKNOWN = "\ufffd"
"""Stands for a value that cannot be predicted."""

_TO_MARKS = str.maketrans(_SPECIAL, _MARKS)
_FROM_MARKS = str.maketrans(_MARKS, _SPECIAL, WHOLE + SPLIT)
_GLOB = re.compile(f"[{_STAR}{_QUESTION}]|{_BRACKET}[^{_BRACKET}]*]")
_EXPANSION_OR_GLOB = re.compile(f"[{WHOLE}{SPLIT}]|{_GLOB.pattern}")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")

MAX_LENGTH = 20_000
MAX_DEPTH = 32
MAX_WORK = 10 * MAX_LENGTH
"""The most characters parsed for one line. Nested commands are counted each time they are read."""
LOCATION_VARIABLES = ("HOME", "SKFIY_HOME", "XDG_DATA_HOME")


@dataclass(frozen=True)
class Word:
    """A shell word after quote removal, and what expansion may still turn it into."""

    template: str

    @cached_property
    def text(self) -> str:
        """The word's text. With expansions it is a guess, which may only tighten a decision."""
        return self.template.translate(_FROM_MARKS)

    @cached_property
    def is_literal(self) -> bool:
        return not _EXPANSION_OR_GLOB.search(self.template)

    @property
    def is_glob(self) -> bool:
        return bool(_GLOB.search(self.template))

    @property
    def has_expansion(self) -> bool:
        return WHOLE in self.template or SPLIT in self.template

    @property
    def may_split(self) -> bool:
        """Whether the word may expand to several words, or to none."""
        return SPLIT in self.template or self.is_glob

    @property
    def may_become_flag(self) -> bool:
        """Whether the word may expand to a flag, as `*` does beside a file called `-o`.

        `src/*` and `--since="$day"` cannot.
        """
        if not (place := _EXPANSION_OR_GLOB.search(self.template)):
            return False
        start = self.template[: place.start()]
        is_flag_value = start.startswith("--") and "=" in start
        return SPLIT in self.template or not start or (start.startswith("-") and not is_flag_value)


ANY_WORDS = Word(SPLIT + UNKNOWN)
"""Stands for any number of unknown words."""


@dataclass
class Redirect:
    operator: str
    target: Word
    """The file, or for `<<` and `<<<`, the input text."""


@dataclass
class SimpleCommand:
    """One command with its assignments and redirections, as POSIX defines it."""

    source: str = ""
    words: list[Word] = field(default_factory=list)
    assignments: list[tuple[str, Word]] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    is_piped: bool = False
    """The command's input is another command's output."""

    @property
    def here_documents(self) -> list[Word]:
        """The input that `<<` and `<<<` give the command."""
        return [each.target for each in self.redirects if "<<" in each.operator]


class TooComplex(Exception):
    """The line nests too deeply or expands too far to be analyzed."""


@dataclass
class ParseBudget:
    """Limits the work spent on one line, including all the scripts nested in it."""

    depth: int = 0
    spent: int = 0

    @contextmanager
    def nest(self, characters: int = 0) -> Iterator[None]:
        self.spend(characters)
        if self.depth >= MAX_DEPTH:
            raise TooComplex
        self.depth += 1
        yield
        self.depth -= 1

    def spend(self, characters: int) -> None:
        self.spent += characters
        if self.spent > MAX_WORK:
            raise TooComplex


@dataclass
class ParsedLine:
    """The simple commands in a shell line, and the syntax that the parser could not analyze."""

    values: dict[str, str]
    """The likely values of variables."""
    budget: ParseBudget
    commands: list[SimpleCommand] = field(default_factory=list)
    """The commands, in the order in which they would start."""
    variables: list[str] = field(default_factory=list)
    """The names of the variables that the line reads."""
    issues: list[PolicyDecision] = field(default_factory=list)
    """A decision for each construct that is malformed, ambiguous or dangerous."""
    has_comment: bool = False

    def add_issue(self, part: str, why: str, rule: str = "not-understood") -> None:
        self.issues.append(ask(rule, part, why))


def unquoted(text: str) -> str:
    """Returns the template for unquoted text, in which globs and braces are active."""
    return text.translate(_TO_MARKS)


def has_stray_brace(template: str) -> bool:
    depths = accumulate(1 if mark == _OPEN else -1 for mark in template if mark in (_OPEN, _CLOSE))
    return _CLOSE in template and min(depths) < 0


def expand_braces(template: str) -> list[Word]:
    """Performs brace expansion. Past the limit, `ANY_WORDS` stands for the remaining words."""
    words: list[Word] = []
    pending = [template]
    for _ in range(2 * MAX_BRACE_WORDS):
        if not pending:
            return words
        template = pending.pop()
        if found := _BRACES.search(template):
            start, end = template[: found.start()], template[found.end() :]
            pending += [start + choice + end for choice in reversed(_brace_alternatives(found[1]))]
        else:
            words.append(Word(template))
    return [*words, ANY_WORDS]


def _brace_alternatives(inside: str) -> list[str]:
    if _COMMA in inside:
        return inside.split(_COMMA, MAX_BRACE_WORDS)
    if numbers := re.fullmatch(r"(\d+)\.\.(\d+)(\.\.\d+)?", inside):
        return [numbers[1], numbers[2]]
    return [_STAR if ".." in inside else f"{{{inside}}}"]
