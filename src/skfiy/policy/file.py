"""Policy files: their rules and mode, and how they are read, validated and edited."""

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

_SHORT_FLAGS = {
    "--force": "-f",
    "--recursive": "-r",
    "--all": "-a",
    "--global": "-g",
    "--yes": "-y",
}
# These programs have no subcommands, so a rule's operand may be in any position.
_NO_SUBCOMMANDS = (
    "make",
    "rake",
    "gradle",
    "gradlew",
    "mvn",
    "rm",
    "mv",
    "cp",
    "cat",
    "touch",
    "ls",
)

POLICY_VERSION = 1
MAX_POLICY_BYTES = 64_000
MAX_PHRASES, MAX_PHRASE_LENGTH = 200, 100
DECISION_WORDS: dict[str, Decision] = {
    "allow": "allow",
    "ask": "ask",
    "deny": "deny",
    "block": "deny",
}


@dataclass(frozen=True)
class PolicyRule:
    """One line of a policy file: a pattern and its decision."""

    pattern: str
    decision: Decision
    matches: Callable[[Sequence[str]], bool]
    """Tests a command's words, an app's names, or a host and its port."""
    covers: Callable[[Sequence[str]], bool] = lambda _: False
    """A looser test of a command, which allows extra arguments. It never allows a command."""
    words: Sequence[str] = ()

    @property
    def length(self) -> int:
        return len(self.pattern.replace("*", ""))


@dataclass(frozen=True)
class PolicyFile:
    """The validated contents of one policy file."""

    path: Path
    mode: Mode | None = None
    rules: dict[str, list[PolicyRule]] = field(
        default_factory=lambda: {name: [] for name in RULE_TABLES}
    )
    words: dict[str, list[str]] = field(default_factory=dict)


class _InvalidSetting(Exception):
    """A policy file has an invalid setting. `keys` is its path in the TOML document."""

    def __init__(self, keys: tuple[str, ...], message: str, fix: str) -> None:
        self.keys, self.message, self.fix = keys, message, fix


class _Operand(NamedTuple):
    """An argument that is not a flag. If it follows a flag, it may be that flag's value."""

    text: str
    follows_flag: bool


def read_policy_text(path: Path) -> str | None:
    """Reads a policy file. Returns None if it is missing, and raises if it is unreadable."""
    try:
        if not path.is_file():
            path.lstat()
            raise _bad_policy_error(path, None, "it is not a file", "Remove it.")
        with path.open("rb") as file:
            data = file.read(MAX_POLICY_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _bad_policy_error(
            path, None, str(error.strerror), "Check its permissions."
        ) from error
    if len(data) > MAX_POLICY_BYTES:
        raise _bad_policy_error(
            path, None, f"it is over {MAX_POLICY_BYTES:,} bytes", "Join rules with *."
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _bad_policy_error(path, line, "it is not UTF-8", "Save it as UTF-8.") from error


def parse_policy(text: str, path: Path) -> PolicyFile:
    """Parses a policy file. Any mistake raises `BadInput` with its line number."""
    try:
        return _validate_policy(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        raise _bad_policy_error(
            path, line, cause, 'Write TOML, such as "npm test" = "allow".'
        ) from error
    except RecursionError:
        raise _bad_policy_error(
            path, None, "it is nested too deeply", "Do not nest lists."
        ) from None
    except _InvalidSetting as invalid:
        raise _bad_policy_error(
            path, _line_of_setting(invalid.keys, text), invalid.message, invalid.fix
        ) from None


def with_setting(text: str | None, table: str | None, key: str, value: str | None) -> str:
    """Returns a valid policy's text with one setting changed, or removed if `value` is None."""
    import tomlkit

    text = text or f"version = {POLICY_VERSION}\n"
    document = tomlkit.parse(text.replace("\r\n", "\n").removesuffix("\n") + "\n")
    place = document.setdefault(table, tomlkit.table()) if table else document
    if value is None:
        place.pop(key, None)
    else:
        place[key] = value
    return document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")


def mode_for(strict: bool, env: Mapping[str, str], policy_mode: Mode | None = None) -> Mode:
    """Returns a run's mode: the strictest that the flag, the environment and the policy set."""
    value = env.get(MODE_VARIABLE, "")
    mode = MODES.get(value.strip().lower())
    if mode is None:
        raise BadInput(
            "bad_setting",
            f"{MODE_VARIABLE} is {value!r}, which is not a mode.",
            f"Unset it, or use one of: {', '.join(filter(None, MODES))}.",
        )
    if policy_mode:
        mode = max(mode, policy_mode, key=STRICTNESS.index) if value.strip() else policy_mode
    return "strict" if strict else mode


def best_matching_rule(rules: Iterable[PolicyRule], subject: Sequence[str]) -> PolicyRule | None:
    """Returns the matching rule with the longest pattern. The strictest wins a tie."""
    return max(
        (rule for rule in rules if rule.matches(subject)),
        key=lambda rule: (rule.length, DECISIONS.index(rule.decision)),
        default=None,
    )


def strictest_covering_rule(
    rules: Iterable[PolicyRule], command: Sequence[str], chosen: PolicyRule | None
) -> PolicyRule | None:
    """Returns the strictest rule for the command, except any that the `chosen` rule narrows."""

    def is_excepted(rule: PolicyRule) -> bool:
        if not chosen or rule.matches(command):
            return bool(chosen)
        return rule.covers(chosen.words) and chosen.length > rule.length

    found = (r for r in rules if r.decision != "allow" and r.covers(command) and not is_excepted(r))
    return max(found, key=lambda rule: DECISIONS.index(rule.decision), default=None)


def shell_rule(pattern: str, decision: Decision) -> PolicyRule:
    """Builds a rule that matches word by word. A final `*` matches any further words, or none."""
    lexer = shlex.shlex(pattern, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    wanted: list[str] = []
    with suppress(ValueError):
        wanted = list(lexer)
    if not wanted or any(word and not word.strip("&|<>()") for word in wanted):
        fix = "Write one command, such as 'npm test *'. Each part of a line is judged by itself."
        raise BadInput("bad_rule", f"{pattern!r} is not a pattern for one command.", fix)
    takes_more = wanted[-1] == "*"
    wanted = wanted[:-1] if takes_more else wanted

    def matches(words: Sequence[str]) -> bool:
        has_right_length = len(words) >= len(wanted) if takes_more else len(words) == len(wanted)
        return has_right_length and all(map(word_matches, words, wanted))

    def word_matches(word: str, pattern: str) -> bool:
        # A rule that allows build/* must not allow build/../.. too.
        escapes = decision == "allow" and ".." in word.split("/") and word != pattern
        return _glob_match(word, pattern) and not escapes

    return PolicyRule(pattern, decision, matches, partial(_covers_command, wanted), wanted)


def app_rule(pattern: str, decision: Decision) -> PolicyRule:
    if not (wanted := normalize_app_name(pattern)):
        raise BadInput("bad_rule", "An app's name is empty.", "`skfiy apps` lists the names.")
    return PolicyRule(
        pattern,
        decision,
        lambda names: any(_glob_match(normalize_app_name(n), wanted) for n in names),
    )


def host_rule(pattern: str, decision: Decision) -> PolicyRule:
    """Builds a rule for a host and its subdomains. `*.HOST` matches only the subdomains."""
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


RULE_TABLES: dict[str, Callable[[str, Decision], PolicyRule]] = {
    "shell": shell_rule,
    "apps": app_rule,
    "hosts": host_rule,
}


def normalize_app_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip().removesuffix(".app")


def _validate_policy(data: dict[str, Any], path: Path) -> PolicyFile:
    version = data.get("version")
    if version is None:
        raise _InvalidSetting(
            (), "it has no version", f"Put version = {POLICY_VERSION} on the first line."
        )
    if type(version) is not int or version != POLICY_VERSION:
        fix = f"This skfiy reads version = {POLICY_VERSION}; a later one needs an upgrade."
        raise _InvalidSetting(("version",), f"its version is {version!r}", fix)
    for key in data:
        if key not in (known := ("version", "mode", "words", *RULE_TABLES)):
            raise _InvalidSetting((key,), f"{key!r} is not a setting", suggest(key, known))
    mode = data.get("mode")
    if mode is not None and mode not in STRICTNESS:
        raise _InvalidSetting(
            ("mode",), f"{mode!r} is not a mode", f"Use one of: {', '.join(STRICTNESS)}."
        )
    rules = {name: list(_parse_rules(name, data.get(name, {}))) for name in RULE_TABLES}
    return PolicyFile(
        path, cast(Mode | None, mode), rules, _parse_word_lists(data.get("words", {}))
    )


def _parse_rules(name: str, table: object) -> Iterator[PolicyRule]:
    if not isinstance(table, dict):
        raise _InvalidSetting(
            (name,), f"{name} is not a table", f"Write [{name}], and rules below it."
        )
    for pattern, word in table.items():
        if not isinstance(word, str) or word not in DECISION_WORDS:
            fix = 'Write "PATTERN" = "allow", "ask" or "deny", with the pattern in quotes.'
            raise _InvalidSetting((name, pattern), f"{pattern!r} is set to {word!r}", fix)
        try:
            yield RULE_TABLES[name](pattern, DECISION_WORDS[word])
        except BadInput as error:
            raise _InvalidSetting((name, pattern), error.message.rstrip("."), error.fix) from None


def _parse_word_lists(table: object) -> dict[str, list[str]]:
    if not isinstance(table, dict):
        raise _InvalidSetting(
            ("words",), "words is not a table", "Write [words], and lists below it."
        )
    for name, phrases in table.items():
        keys = ("words", name)
        if name not in (known := (*EFFECTS, HARMLESS)):
            raise _InvalidSetting(keys, f"{name!r} is not a word list", suggest(name, known))
        if not isinstance(phrases, list) or not all(isinstance(each, str) for each in phrases):
            raise _InvalidSetting(
                keys, f"{name} is not a list of strings", f'Write {name} = ["Tidy up"].'
            )
        if len(phrases) > MAX_PHRASES or any(len(each) > MAX_PHRASE_LENGTH for each in phrases):
            fix = f"Keep to {MAX_PHRASES} phrases of {MAX_PHRASE_LENGTH} characters."
            raise _InvalidSetting(keys, f"{name} is too long", fix)
        if not all(map(normalize, phrases)):
            raise _InvalidSetting(
                keys, f"a phrase in {name} has no words", "Write letters or digits."
            )
    return table


def _line_of_setting(keys: tuple[str, ...], text: str) -> int:
    """Finds a setting's line by parsing ever more of the text, as tomllib keeps no positions."""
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


def _bad_policy_error(path: Path, line: int | None, cause: str, fix: str) -> BadInput:
    place = f"{path}, line {line}" if line else str(path)
    return BadInput("bad_policy", f"The policy is broken, so nothing runs: {place}: {cause}.", fix)


def _covers_command(pattern: Sequence[str], command: Sequence[str]) -> bool:
    """Whether the command has the pattern's program, its flags, and its operands in order."""
    if not pattern or not command:
        return False
    name = _program_name(command[0])
    if not _glob_match(name, _program_name(pattern[0])):
        return False
    (wanted_flags, wanted), (flags, operands) = (
        _split_arguments(pattern[1:]),
        _split_arguments(command[1:]),
    )
    if not all(_has_flag(flag, flags) for flag in wanted_flags):
        return False
    # A subcommand is the first operand, but what follows a flag may be that flag's value.
    if wanted and not wanted[0].follows_flag and not _is_path(wanted[0].text):
        first = next((at for at, each in enumerate(operands) if not each.follows_flag), None)
        leading = operands if first is None or name in _NO_SUBCOMMANDS else operands[: first + 1]
        if not any(_operand_matches(each.text, wanted[0].text) for each in leading):
            return False
    rest = iter(operands)
    return all(any(_operand_matches(each.text, want.text) for each in rest) for want in wanted)


def _program_name(word: str) -> str:
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", word.rpartition("/")[2].casefold())


def _split_arguments(words: Sequence[str]) -> tuple[list[str], list[_Operand]]:
    """Returns the flags and the operands. `--env=prod` is read as `--env prod`."""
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
        short = _SHORT_FLAGS.get(flag, flag)
        return set(short[1:].replace("R", "r")) if re.fullmatch(r"-[A-Za-z]{1,6}", short) else set()

    given = {letter for flag in flags for letter in letters(flag)}
    return any(_glob_match(flag, wanted) for flag in flags) or set() < letters(wanted) <= given


def _operand_matches(word: str, pattern: str) -> bool:
    """A path pattern also matches a longer path to the same file, and anything below it."""
    word, pattern = posixpath.normpath(word), posixpath.normpath(pattern)
    if not _is_path(pattern):
        return _glob_match(word, pattern) or _glob_match(word, f"*:{pattern}")
    pattern = re.sub(r"^(~|\$HOME)/", "", pattern)
    starts = [pattern] if pattern.startswith("/") else [pattern, f"*/{pattern}"]
    return any(_glob_match(word, start) or _glob_match(word, f"{start}/*") for start in starts)


def _is_path(word: str) -> bool:
    return "/" in word or "." in word


def _glob_match(text: str, pattern: str) -> bool:
    """Matches a pattern in which only `*` is special."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))
