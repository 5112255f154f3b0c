"""Reads a policy file. Whatever is wrong with it is an error that names the line."""

import posixpath
import re
import shlex
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import tomlkit

from skfiy.model.entries import Mode
from skfiy.model.errors import BadInput, suggest
from skfiy.model.policies import Decision
from skfiy.policy.decisions import DECISIONS
from skfiy.policy.hazards import EFFECTS, HARMLESS
from skfiy.policy.origins import host_of
from skfiy.policy.phrases import normalize

MODE_VARIABLE = "SKFIY_BYPASS_APPROVAL"
STRICTNESS: tuple[Mode, ...] = ("bypass", "default", "strict")
MODES: dict[str, Mode] = {
    "": "default",
    "0": "strict",
    "false": "strict",
    "strict": "strict",
    "ask": "strict",
    "1": "bypass",
    "true": "bypass",
}


def mode_for(strict: bool, env: Mapping[str, str], of_policy: Mode | None = None) -> Mode:
    value = env.get(MODE_VARIABLE, "")
    mode = MODES.get(value.strip().lower())
    if mode is None:
        raise BadInput(
            "bad_setting",
            f"{MODE_VARIABLE} is {value!r}, which names no mode.",
            f"Unset it, or use one of: {', '.join(filter(None, MODES))}.",
        )
    if of_policy:
        mode = max(mode, of_policy, key=STRICTNESS.index) if value.strip() else of_policy
    return "strict" if strict else mode


_SHORT = {"--force": "-f", "--recursive": "-r", "--all": "-a", "--global": "-g", "--yes": "-y"}
# They have no subcommands, so each operand is like the first.
_TAKE_A_LIST = ("make", "rake", "gradle", "gradlew", "mvn", "rm", "mv", "cp", "cat", "touch", "ls")


class _Operand(NamedTuple):
    text: str
    follows_flag: bool


@dataclass(frozen=True)
class PolicyRule:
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


def best_match(rules: Iterable[PolicyRule], subject: Sequence[str]) -> PolicyRule | None:
    """The longest pattern that matches, and of equally long ones the strictest."""
    return max(
        (rule for rule in rules if rule.matches(subject)),
        key=lambda rule: (rule.length, DECISIONS.index(rule.decision)),
        default=None,
    )


def strictest_covering(
    rules: Iterable[PolicyRule], command: Sequence[str], chosen: PolicyRule | None
) -> PolicyRule | None:
    """The strictest rule that covers the command, unless the chosen rule is an exception to it."""

    def is_excepted(rule: PolicyRule) -> bool:
        if not chosen or rule.matches(command):
            return bool(chosen)
        return rule.covers(chosen.words) and chosen.length > rule.length

    found = (r for r in rules if r.decision != "allow" and r.covers(command) and not is_excepted(r))
    return max(found, key=lambda rule: DECISIONS.index(rule.decision), default=None)


def shell_rule(pattern: str, decision: Decision) -> PolicyRule:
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

    return PolicyRule(pattern, decision, matches, partial(_covers, wanted), wanted)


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


def app_rule(pattern: str, decision: Decision) -> PolicyRule:
    if not (wanted := normalize_app_name(pattern)):
        raise BadInput("bad_rule", "An app's name is empty.", "`skfiy apps` lists the names.")
    return PolicyRule(
        pattern, decision, lambda names: any(_is_like(normalize_app_name(n), wanted) for n in names)
    )


def host_rule(pattern: str, decision: Decision) -> PolicyRule:
    """A host stands for its subdomains too, and `*.HOST` for those alone."""
    if pattern == "*":
        return PolicyRule(pattern, decision, lambda _: True)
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

    return PolicyRule(pattern, decision, matches)


def normalize_app_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip().removesuffix(".app")


def _is_like(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))


POLICY_VERSION = 1
MAX_POLICY_BYTES = 64_000
MAX_PHRASES, MAX_PHRASE_LENGTH = 200, 100
RULE_TABLES: dict[str, Callable[[str, Decision], PolicyRule]] = {
    "shell": shell_rule,
    "apps": app_rule,
    "hosts": host_rule,
}
DECISION_WORDS: dict[str, Decision] = {
    "allow": "allow",
    "ask": "ask",
    "deny": "deny",
    "block": "deny",
}


@dataclass(frozen=True)
class PolicyFile:
    path: Path
    mode: Mode | None = None
    rules: dict[str, list[PolicyRule]] = field(
        default_factory=lambda: {name: [] for name in RULE_TABLES}
    )
    words: dict[str, list[str]] = field(default_factory=dict)


class _Mistake(Exception):
    def __init__(self, keys: tuple[str, ...], message: str, fix: str) -> None:
        self.keys, self.message, self.fix = keys, message, fix


def read_policy_text(path: Path) -> str | None:
    """None if there is no such file. One that cannot be read is not taken for a missing one."""
    try:
        if not path.is_file():
            path.lstat()
            raise _broken(path, None, "it is not a file", "Remove it.")
        with path.open("rb") as file:
            data = file.read(MAX_POLICY_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _broken(path, None, str(error.strerror), "Check its permissions.") from error
    if len(data) > MAX_POLICY_BYTES:
        raise _broken(path, None, f"it is over {MAX_POLICY_BYTES:,} bytes", "Join rules with *.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _broken(path, line, "it is not UTF-8", "Save it as UTF-8.") from error


def parse_policy(text: str, path: Path) -> PolicyFile:
    try:
        return _checked(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        raise _broken(path, line, cause, 'Write TOML, such as "npm test" = "allow".') from error
    except RecursionError:
        raise _broken(path, None, "it is nested too deeply", "Nest no lists.") from None
    except _Mistake as mistake:
        raise _broken(path, _line_of(mistake.keys, text), mistake.message, mistake.fix) from None


def _checked(data: dict[str, Any], path: Path) -> PolicyFile:
    version = data.get("version")
    if version is None:
        raise _Mistake(
            (), "it has no version", f"Put version = {POLICY_VERSION} on the first line."
        )
    if type(version) is not int or version != POLICY_VERSION:
        fix = f"This skfiy reads version = {POLICY_VERSION}; a later one needs an upgrade."
        raise _Mistake(("version",), f"its version is {version!r}", fix)
    for key in data:
        if key not in (known := ("version", "mode", "words", *RULE_TABLES)):
            raise _Mistake((key,), f"{key!r} is no setting", suggest(key, known))
    mode = data.get("mode")
    if mode is not None and mode not in STRICTNESS:
        raise _Mistake(("mode",), f"{mode!r} is no mode", f"Use one of: {', '.join(STRICTNESS)}.")
    rules = {name: list(_rules(name, data.get(name, {}))) for name in RULE_TABLES}
    return PolicyFile(path, cast(Mode | None, mode), rules, _words(data.get("words", {})))


def _rules(name: str, table: object) -> Iterator[PolicyRule]:
    if not isinstance(table, dict):
        raise _Mistake((name,), f"{name} is not a table", f"Write [{name}], and rules below it.")
    for pattern, word in table.items():
        if not isinstance(word, str) or word not in DECISION_WORDS:
            fix = 'Write "PATTERN" = "allow", "ask" or "deny", with the pattern in quotes.'
            raise _Mistake((name, pattern), f"{pattern!r} is set to {word!r}", fix)
        try:
            yield RULE_TABLES[name](pattern, DECISION_WORDS[word])
        except BadInput as error:
            raise _Mistake((name, pattern), error.message.rstrip("."), error.fix) from None


def _words(table: object) -> dict[str, list[str]]:
    if not isinstance(table, dict):
        raise _Mistake(("words",), "words is not a table", "Write [words], and lists below it.")
    for name, phrases in table.items():
        keys = ("words", name)
        if name not in (known := (*EFFECTS, HARMLESS)):
            raise _Mistake(keys, f"{name!r} is no list of words", suggest(name, known))
        if not isinstance(phrases, list) or not all(isinstance(each, str) for each in phrases):
            raise _Mistake(keys, f"{name} is no list of texts", f'Write {name} = ["Tidy up"].')
        if len(phrases) > MAX_PHRASES or any(len(each) > MAX_PHRASE_LENGTH for each in phrases):
            fix = f"Keep to {MAX_PHRASES} phrases of {MAX_PHRASE_LENGTH} characters."
            raise _Mistake(keys, f"{name} is too long", fix)
        if not all(map(normalize, phrases)):
            raise _Mistake(keys, f"a phrase in {name} has no words", "Write letters or digits.")
    return table


def _line_of(keys: tuple[str, ...], text: str) -> int:
    """tomllib keeps no positions, so this finds the shortest start of the text with those keys."""
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if keys and keys[-1] in line:
            try:
                data = tomllib.loads("\n".join(lines[:number]) + "\n")
            except tomllib.TOMLDecodeError:
                return number
            if keys[-1] in (data.get(keys[0], ()) if keys[1:] else data):
                return number
    return 1


def _broken(path: Path, line: int | None, cause: str, fix: str) -> BadInput:
    place = f"{path}, line {line}" if line else str(path)
    return BadInput("bad_policy", f"The policy is broken, so nothing runs: {place}: {cause}.", fix)


def with_setting(text: str | None, table: str | None, key: str, value: str | None) -> str:
    """With no value, the setting is taken out. The text must be that of a sound file."""
    text = text or f"version = {POLICY_VERSION}\n"
    document = tomlkit.parse(text.replace("\r\n", "\n").removesuffix("\n") + "\n")
    place = document.setdefault(table, tomlkit.table()) if table else document
    if value is None:
        place.pop(key, None)
    else:
        place[key] = value
    return document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
