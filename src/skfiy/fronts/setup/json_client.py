"""Sets up clients that list their MCP servers in a JSON file.

The file may have comments, and an edit leaves every other character where it is. To that end,
`json` parses a copy of the same length in which comments and trailing commas are spaces.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skfiy.fronts.setup.config import (
    NAME,
    ServerEntry,
    SetupOutcome,
    SetupResult,
    bad_config,
    read_config,
    server_entry,
    write_config,
)
from skfiy.model.errors import BadInput

BOM = "\ufeff"
# An unterminated string or comment matches too, or a broken file would take quadratic time.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|\A{BOM}|//[^\r\n]*|/\*(?s:.*?)\*/|(/\*(?s:.*))")
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s:,]*")
_REST_OF_LINE = re.compile(r"(?:[ \t,]|/\*(?s:.*?)\*/|//[^\r\n]*)*")
_INDENT = re.compile(r"[ \t]*")
# Without these, the server would use another state folder, browser or mode than the shell does.
INHERITED_VARIABLES = ("SKFIY_HOME", "SKFIY_BROWSER", "SKFIY_BYPASS_APPROVAL")
FIX_FILE = "Fix it, then try again."


@dataclass(frozen=True)
class JsonClient:
    """A client with a JSON config file, in which the object `section` lists its servers."""

    title: str
    path: Path | None
    section: str = "mcpServers"
    extra: ServerEntry = field(default_factory=dict)

    def show(self) -> SetupResult:
        if self.path is None:
            return self._result("printed", "Add this to your client's MCP configuration.")
        return self._result("printed", f"Add this to {self.path}, or repeat with --install.")

    def install(self, replace: bool) -> SetupResult:
        if self.path is None:
            raise BadInput("usage", "There is no file to install into.", "Name it with --file.")
        text = read_config(self.path)
        servers = self._servers(text, self.path)
        existing = servers.get(NAME)
        changes = _entry_changes(existing, self._entry)
        if not changes:
            return self._result("unchanged", f"{self.path} already has skfiy.")
        if NAME in servers and not replace:
            raise _conflict_error(self.path, existing)
        for keys, value in changes.items():
            text = set_member(text, (self.section, NAME, *keys), value)
        write_config(self.path, text.encode())
        restart = f"Restart {self.title} to use it."
        if NAME in servers:
            return self._result("replaced", f"Replaced skfiy in {self.path}. {restart}")
        return self._result("installed", f"Added skfiy to {self.path}. {restart}")

    @property
    def _entry(self) -> ServerEntry:
        return self.extra | server_entry()

    def _servers(self, text: str, path: Path) -> ServerEntry:
        try:
            document = load_jsonc(text)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            found = repr(text[error.pos]) if error.pos < len(text) else "the end"
            problem = f"is not valid JSON at {place} ({found}): {error.msg.removesuffix(' at')}"
            raise bad_config(path, problem, FIX_FILE) from error
        except (RecursionError, ValueError) as error:
            raise bad_config(
                path, "nests too deeply or has too large a number", FIX_FILE
            ) from error
        if not isinstance(document, dict):
            raise bad_config(path, "contains no JSON object", FIX_FILE)
        if not isinstance(servers := document.get(self.section, {}), dict):
            raise bad_config(path, f'has a "{self.section}" that is not an object', FIX_FILE)
        return servers

    def _result(self, outcome: SetupOutcome, note: str) -> SetupResult:
        config = json.dumps({self.section: {NAME: self._entry}}, indent=2, ensure_ascii=False)
        notes = [note]
        if outcome != "unchanged" and (
            names := [name for name in INHERITED_VARIABLES if os.getenv(name)]
        ):
            advice = 'if the client does not inherit your shell\'s, add them to the entry as "env"'
            notes.append(f"These variables are set here; {advice}: {', '.join(names)}.")
        return SetupResult(outcome, str(self.path) if self.path else None, config, notes)


def _entry_changes(existing: object, wanted: ServerEntry) -> dict[tuple[str, ...], object]:
    """Returns the values to set, by path in the entry. The user's additions, like `env`, stay."""
    if not isinstance(existing, dict) or not isinstance(existing.get("command"), str):
        return {(): wanted}
    if "\0" not in existing["command"] and _same_file(existing["command"], wanted["command"]):
        wanted = wanted | {"command": existing["command"]}
    return {(key,): value for key, value in wanted.items() if existing.get(key) != value}


def _same_file(one: str, other: str) -> bool:
    return os.path.isabs(one) and os.path.realpath(one) == os.path.realpath(other)


def _conflict_error(path: Path, existing: object) -> BadInput:
    """Reports a conflicting entry by its program alone, as the rest may contain secrets."""
    command = existing.get("command") if isinstance(existing, dict) else None
    starts = f", which starts {command!r}" if isinstance(command, str) else ""
    message = f"{path} has a different skfiy entry{starts}. It was left as it is."
    return BadInput("entry_differs", message, "Repeat with --replace to replace it.")


class _Member(NamedTuple):
    """A key and value of a JSON object, with their positions in the text."""

    key: str
    start: int
    value_start: int
    end: int


def load_jsonc(text: str) -> Any:
    """Parses JSON with comments, trailing commas or a BOM. No value at all is an empty object."""
    stripped = _blank_non_json(text)
    return json.loads(stripped) if stripped.strip() else {}


def set_member(text: str, keys: Sequence[str], value: object) -> str:
    """Returns `text` with `value` at the path `keys`. Each existing parent must be an object."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _blank_non_json(text).strip():
        if text.strip(BOM) and not text.endswith("\n"):
            text += newline
        text += "{}" + newline
    return _JsoncEditor(text, newline).set(keys, value)


def _blank_non_json(text: str) -> str:
    """Replaces comments, trailing commas and a BOM with spaces, so that no index moves."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found.lastindex else re.sub(r"[^\r\n]", " ", found[0])

    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text))


class _JsoncEditor:
    """Sets one member in a JSON text, in the text's own indentation and line endings."""

    def __init__(self, text: str, newline: str) -> None:
        self._text, self._stripped, self._newline = text, _blank_non_json(text), newline
        self._root = self._stripped.index("{")
        top, _ = self._members(self._root)
        self._indent_unit = (top and self._indent_at(top[0].start)) or "  "

    def set(self, keys: Sequence[str], value: object) -> str:
        opening = self._root
        for depth, key in enumerate(keys):
            # If a key occurs twice, the last one counts.
            member = {each.key: each for each in self._members(opening)[0]}.get(key)
            if member is None:
                for inner in reversed(keys[depth + 1 :]):
                    value = {inner: value}
                return self._append_member(opening, key, value)
            opening, end = member.value_start, member.end
        written = self._serialize(value, self._indent_at(opening))
        return self._text[:opening] + written + self._text[end:]

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """Returns the members of the object at `opening`, and the index of its closing brace."""
        decode, members = json.JSONDecoder().raw_decode, []
        start = _match_end(_GAP, self._stripped, opening + 1)
        while self._stripped[start] != "}":
            key, end = decode(self._stripped, start)
            value_start = _match_end(_GAP, self._stripped, end)
            _, end = decode(self._stripped, value_start)
            members.append(_Member(key, start, value_start, end))
            start = _match_end(_GAP, self._stripped, end)
        return members, start

    def _append_member(self, opening: int, key: str, value: object) -> str:
        """Appends a member to an object, after any comment on the line of its last member."""
        text, outer = self._text, self._indent_at(opening)
        members, closing = self._members(opening)
        on_own_line = members and "\n" in text[opening : members[-1].start]
        indent = self._indent_at(members[-1].start) if on_own_line else outer + self._indent_unit
        end = members[-1].end if members else opening + 1
        # A trailing comma is missing from the stripped text, and must not be doubled.
        has_comma = "," in _COMMENT.sub("", text[end:closing])
        comma = "," if members and not has_comma else ""
        place = len(text[:closing].rstrip()) if has_comma else _match_end(_REST_OF_LINE, text, end)
        added = f"{self._newline}{indent}{json.dumps(key)}: {self._serialize(value, indent)}"
        if "\n" not in text[place:closing]:
            added += self._newline + outer
        return text[:end] + comma + text[end:place] + added + text[place:]

    def _serialize(self, value: object, indent: str) -> str:
        written = json.dumps(value, indent=self._indent_unit, ensure_ascii=False)
        return written.replace("\n", self._newline + indent)

    def _indent_at(self, place: int) -> str:
        line = self._text.rfind("\n", 0, place) + 1
        return self._text[line : _match_end(_INDENT, self._text, line)]


def _match_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
