"""The rules of a policy file: what each pattern matches, and which of several applies."""

import posixpath
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from skfiy.model.errors import BadInput
from skfiy.model.policies import Decision
from skfiy.policy.decisions import DECISIONS
from skfiy.policy.ownership import origin_of

_HOST = re.compile(r"([a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])\.?(?::(\d+))?")
_SHORT = {"--force": "-f", "--recursive": "-r", "--all": "-a", "--global": "-g", "--yes": "-y"}
# They have no subcommands, so each operand is like the first.
_TAKE_A_LIST = ("make", "rake", "gradle", "gradlew", "mvn", "rm", "mv", "cp", "cat", "touch", "ls")


class _Operand(NamedTuple):
    text: str
    follows_flag: bool


@dataclass(frozen=True)
class Rule:
    pattern: str
    decision: Decision
    matches: Callable[[Sequence[str]], bool]
    """Given a command's words, an app's names, or a host and its port."""
    covers: Callable[[Sequence[str]], bool] = lambda _: False
    """A command that does what the pattern names, and maybe more. It only ever tightens."""
    words: Sequence[str] = ()

    @property
    def length(self) -> int:
        return len(self.pattern.replace("*", ""))


def best(rules: Iterable[Rule], subject: Sequence[str]) -> Rule | None:
    """The longest pattern that matches, and of equally long ones the strictest."""
    return max(
        (rule for rule in rules if rule.matches(subject)),
        key=lambda rule: (rule.length, DECISIONS.index(rule.decision)),
        default=None,
    )


def stricter(rules: Iterable[Rule], command: Sequence[str], chosen: Rule | None) -> Rule | None:
    """The strictest rule that covers the command, unless the chosen rule is an exception to it."""

    def is_excepted(rule: Rule) -> bool:
        if not chosen or rule.matches(command):
            return bool(chosen)
        return rule.covers(chosen.words) and chosen.length > rule.length

    found = (r for r in rules if r.decision != "allow" and r.covers(command) and not is_excepted(r))
    return max(found, key=lambda rule: DECISIONS.index(rule.decision), default=None)


def shell_rule(pattern: str, decision: Decision) -> Rule:
    """Word by word. A last `*` stands for any further words, or none."""
    lexer = shlex.shlex(pattern, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    wanted: list[str] = []
    with suppress(ValueError):
        wanted = list(lexer)
    if not wanted or any(word and not word.strip("&|<>()") for word in wanted):
        fix = "Write one command, such as 'npm test *'. Each part of a line is judged by itself."
        raise BadInput("bad_rule", f"{pattern!r} is not a pattern for one command.", fix)
    is_open = wanted[-1] == "*"
    wanted = wanted[:-1] if is_open else wanted

    def matches(words: Sequence[str]) -> bool:
        fits = len(words) >= len(wanted) if is_open else len(words) == len(wanted)
        return fits and all(map(is_like, words, wanted))

    def is_like(word: str, pattern: str) -> bool:
        # An allowed build/* does not reach build/../.. by its wildcard.
        escapes = decision == "allow" and ".." in word.split("/") and word != pattern
        return _is_like(word, pattern) and not escapes

    return Rule(pattern, decision, matches, partial(_covers, wanted), wanted)


def _covers(pattern: Sequence[str], command: Sequence[str]) -> bool:
    """The same program, with the pattern's flags anywhere and its operands in their order."""
    if not (pattern and command and _is_like(name := _program(command[0]), _program(pattern[0]))):
        return False
    (wanted_flags, wanted), (flags, operands) = _arguments(pattern[1:]), _arguments(command[1:])
    if not all(_has_flag(flag, flags) for flag in wanted_flags):
        return False
    # A subcommand is the first operand, but what follows a flag may be just that flag's value.
    if wanted and not wanted[0].follows_flag and not _is_path(wanted[0].text):
        first = next((at for at, each in enumerate(operands) if not each.follows_flag), None)
        leading = operands if first is None or name in _TAKE_A_LIST else operands[: first + 1]
        if not any(_is_operand(each.text, wanted[0].text) for each in leading):
            return False
    rest = iter(operands)
    return all(any(_is_operand(each.text, want.text) for each in rest) for want in wanted)


def _program(word: str) -> str:
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", word.rpartition("/")[2].casefold())


def _arguments(words: Sequence[str]) -> tuple[list[str], list[_Operand]]:
    """`--env=prod` is taken as `--env prod`."""
    flags, operands, follows_flag = [], [], False
    for word in words:
        is_flag = word.startswith("-") and word != "-"
        flag, has_value, value = word.partition("=")
        if is_flag:
            flags.append(flag)
        if has_value or not is_flag:
            # `+nightly` and `NAME=value` can stand before a subcommand too.
            is_option = follows_flag or bool(has_value) or word.startswith("+")
            operands.append(_Operand(value if is_flag else word, is_option))
        follows_flag = is_flag and not has_value and word != "--"
    return flags, operands


def _has_flag(wanted: str, flags: Sequence[str]) -> bool:
    def letters(flag: str) -> set[str]:
        short = _SHORT.get(flag, flag)
        return set(short[1:].replace("R", "r")) if re.fullmatch(r"-[A-Za-z]{1,6}", short) else set()

    given = {letter for flag in flags for letter in letters(flag)}
    return any(_is_like(flag, wanted) for flag in flags) or set() < letters(wanted) <= given


def _is_operand(word: str, pattern: str) -> bool:
    """A path is also named by a longer way to it, and by what is below it."""
    word, pattern = posixpath.normpath(word), posixpath.normpath(pattern)
    if not _is_path(pattern):
        return _is_like(word, pattern) or _is_like(word, f"*:{pattern}")
    pattern = re.sub(r"^(~|\$HOME)/", "", pattern)
    starts = [pattern] if pattern.startswith("/") else [pattern, f"*/{pattern}"]
    return any(_is_like(word, start) or _is_like(word, f"{start}/*") for start in starts)


def _is_path(word: str) -> bool:
    return "/" in word or "." in word


def app_rule(pattern: str, decision: Decision) -> Rule:
    if not (wanted := fold(pattern)):
        raise BadInput("bad_rule", "An app's name is empty.", "`skfiy apps` lists the names.")
    return Rule(pattern, decision, lambda names: any(_is_like(fold(n), wanted) for n in names))


def host_rule(pattern: str, decision: Decision) -> Rule:
    """A host stands for its subdomains too, and `*.HOST` for those alone."""
    if pattern == "*":
        return Rule(pattern, decision, lambda _: True)
    given = pattern.removeprefix("*.")
    has_port = re.search(r":(\d+)$", given)
    place = None if re.search(r"[/@?#\\\s]", given) else host_of(f"http://{given}")
    if not place:
        fix = "Write a host with no scheme or path: example.com, *.example.com or localhost:3000."
        raise BadInput("bad_rule", f"{pattern!r} is not a host.", fix)
    host, port = place

    def matches(subject: Sequence[str]) -> bool:
        is_host = subject[0].endswith(f".{host}") or (subject[0] == host and given == pattern)
        return is_host and (not has_port or subject[1] == port)

    return Rule(pattern, decision, matches)


def host_of(url: str) -> tuple[str, str] | None:
    """With its port. None for a URL that has no host, such as a file's."""
    scheme, _, authority = origin_of(url).partition("://")
    if scheme == "file" or not (found := _HOST.fullmatch(authority)):
        return None
    return found[1], found[2] or ("443" if scheme in ("https", "wss") else "80")


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip().removesuffix(".app")


def _is_like(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))
