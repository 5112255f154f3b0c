"""Reads a policy file. Whatever is wrong with it is an error that names the line."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from skfiy.model.entries import Mode
from skfiy.model.errors import BadInput, suggest
from skfiy.model.policies import Decision
from skfiy.policy.gates import EFFECTS, HARMLESS
from skfiy.policy.mode import STRICTNESS
from skfiy.policy.patterns import Rule, app_rule, host_rule, shell_rule
from skfiy.policy.phrases import plain

VERSION = 1
MAX_BYTES = 64_000
MAX_PHRASES, MAX_PHRASE_LENGTH = 200, 100
TABLES: dict[str, Callable[[str, Decision], Rule]] = {
    "shell": shell_rule,
    "apps": app_rule,
    "hosts": host_rule,
}
WORDS: dict[str, Decision] = {"allow": "allow", "ask": "ask", "deny": "deny", "block": "deny"}


@dataclass(frozen=True)
class PolicyFile:
    path: Path
    mode: Mode | None = None
    rules: dict[str, list[Rule]] = field(default_factory=lambda: {name: [] for name in TABLES})
    words: dict[str, list[str]] = field(default_factory=dict)


class _Mistake(Exception):
    def __init__(self, keys: tuple[str, ...], message: str, fix: str) -> None:
        self.keys, self.message, self.fix = keys, message, fix


def read_text(path: Path) -> str | None:
    """None if there is no such file. One that cannot be read is not taken for a missing one."""
    try:
        if not path.is_file():
            path.lstat()
            raise _broken(path, None, "it is not a file", "Remove it.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _broken(path, None, str(error.strerror), "Check its permissions.") from error
    if len(data) > MAX_BYTES:
        raise _broken(path, None, f"it is over {MAX_BYTES:,} bytes", "Join rules with *.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _broken(path, line, "it is not UTF-8", "Save it as UTF-8.") from error


def parse(text: str, path: Path) -> PolicyFile:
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
        raise _Mistake((), "it has no version", f"Put version = {VERSION} on the first line.")
    if type(version) is not int or version != VERSION:
        fix = f"This skfiy reads version = {VERSION}; a later one needs an upgrade."
        raise _Mistake(("version",), f"its version is {version!r}", fix)
    for key in data:
        if key not in (known := ("version", "mode", "words", *TABLES)):
            raise _Mistake((key,), f"{key!r} is no setting", suggest(key, known))
    mode = data.get("mode")
    if mode is not None and mode not in STRICTNESS:
        raise _Mistake(("mode",), f"{mode!r} is no mode", f"Use one of: {', '.join(STRICTNESS)}.")
    rules = {name: list(_rules(name, data.get(name, {}))) for name in TABLES}
    return PolicyFile(path, cast(Mode | None, mode), rules, _words(data.get("words", {})))


def _rules(name: str, table: object) -> Iterator[Rule]:
    if not isinstance(table, dict):
        raise _Mistake((name,), f"{name} is not a table", f"Write [{name}], and rules below it.")
    for pattern, word in table.items():
        if not isinstance(word, str) or word not in WORDS:
            fix = 'Write "PATTERN" = "allow", "ask" or "deny", with the pattern in quotes.'
            raise _Mistake((name, pattern), f"{pattern!r} is set to {word!r}", fix)
        try:
            yield TABLES[name](pattern, WORDS[word])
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
        if not all(map(plain, phrases)):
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
