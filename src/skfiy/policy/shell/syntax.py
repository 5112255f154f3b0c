"""A shell word after quote removal, and what expansion can still make of it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from skfiy.policy.decisions import PolicyDecision, ask

MAX_BRACE_WORDS = 256

# A word is kept as a template. In it, private-use characters stand for the special ones that
# were not quoted, and mark the places of expansions.
_SPECIAL = "{,}*?["
_MARKS = "".join(chr(0xF0000 + index) for index in range(len(_SPECIAL)))
_OPEN, _COMMA, _CLOSE, _STAR, _ONE, _SET = list(_MARKS)
WHOLE, SPLIT = "\U000f0010", "\U000f0011"
"""Precede the likely value of a quoted expansion, and of one that can become several words."""
UNKNOWN = "\ufffd"
"""Stands for a value that cannot be guessed."""

_ACTIVATE = str.maketrans(_SPECIAL, _MARKS)
_SHOW = str.maketrans(_MARKS, _SPECIAL, WHOLE + SPLIT)
_GLOB = re.compile(f"[{_STAR}{_ONE}]|{_SET}[^{_SET}]*]")
_OPEN_PLACE = re.compile(f"[{WHOLE}{SPLIT}]|{_GLOB.pattern}")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")


@dataclass(frozen=True)
class Word:
    template: str

    @cached_property
    def text(self) -> str:
        """Exact if it is literal, and otherwise a guess that may only make a decision stricter."""
        return self.template.translate(_SHOW)

    @cached_property
    def is_literal(self) -> bool:
        return not _OPEN_PLACE.search(self.template)

    @property
    def is_glob(self) -> bool:
        return bool(_GLOB.search(self.template))

    @property
    def is_computed(self) -> bool:
        return WHOLE in self.template or SPLIT in self.template

    @property
    def may_be_several(self) -> bool:
        return SPLIT in self.template or self.is_glob

    @property
    def may_become_flag(self) -> bool:
        """As `*` does beside a file called `-o`, and `src/*` and `--since="$day"` cannot."""
        if not (place := _OPEN_PLACE.search(self.template)):
            return False
        start = self.template[: place.start()]
        is_named = start.startswith("--") and "=" in start
        return SPLIT in self.template or not start or (start.startswith("-") and not is_named)


ANY_WORDS = Word(SPLIT + UNKNOWN)


def unquoted(text: str) -> str:
    return text.translate(_ACTIVATE)


def has_stray_brace(template: str) -> bool:
    depths = accumulate(1 if mark == _OPEN else -1 for mark in template if mark in (_OPEN, _CLOSE))
    return _CLOSE in template and min(depths) < 0


def expand_braces(template: str) -> list[Word]:
    """Past the limit, the rest is taken for any words at all."""
    words: list[Word] = []
    waiting = [template]
    for _ in range(2 * MAX_BRACE_WORDS):
        if not waiting:
            return words
        template = waiting.pop()
        if found := _BRACES.search(template):
            start, end = template[: found.start()], template[found.end() :]
            waiting += [start + choice + end for choice in reversed(_choices(found[1]))]
        else:
            words.append(Word(template))
    return [*words, ANY_WORDS]


def _choices(inside: str) -> list[str]:
    if _COMMA in inside:
        return inside.split(_COMMA, MAX_BRACE_WORDS)
    if numbers := re.fullmatch(r"(\d+)\.\.(\d+)(\.\.\d+)?", inside):
        return [numbers[1], numbers[2]]
    return [_STAR if ".." in inside else f"{{{inside}}}"]


MAX_LENGTH = 20_000
MAX_DEPTH = 32
MAX_WORK = 10 * MAX_LENGTH
"""Characters read for one line, counting again what a wrapper or a substitution hands on."""
UNFINISHED = "is not complete"
LOCATION_VARIABLES = ("HOME", "SKFIY_HOME", "XDG_DATA_HOME")


class TooComplex(Exception):
    pass


@dataclass
class Redirect:
    operator: str
    target: Word
    """For `<<` and `<<<`, the text itself."""


@dataclass
class SimpleCommand:
    source: str = ""
    words: list[Word] = field(default_factory=list)
    assignments: list[tuple[str, Word]] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    is_piped: bool = False
    """Its input is another command's output."""


@dataclass
class ParseBudget:
    """Bounds the work on one line, across all of the texts that are nested in it."""

    depth: int = 0
    spent: int = 0

    @contextmanager
    def deeper(self, characters: int = 0) -> Iterator[None]:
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
    values: dict[str, str]
    """The likely values of variables."""
    effort: ParseBudget
    calls: list[SimpleCommand] = field(default_factory=list)
    """In the order in which they would start."""
    variables: list[str] = field(default_factory=list)
    """Those that it reads."""
    doubts: list[PolicyDecision] = field(default_factory=list)
    has_comment: bool = False

    def doubt(self, part: str, why: str, rule: str = "not-understood") -> None:
        self.doubts.append(ask(rule, part, why))
