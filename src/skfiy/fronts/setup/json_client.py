"""Clients that list their MCP servers in a JSON file."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skfiy.fronts.setup import config
from skfiy.fronts.setup.config import NAME, ServerEntry, SetupOutcome, SetupResult, server_entry
from skfiy.model.errors import BadInput

BOM = "\ufeff"
# An open string or comment matches too, or a broken file would be searched over and over.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|\A{BOM}|//[^\r\n]*|/\*(?s:.*?)\*/|(/\*(?s:.*))")
_LAST_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s:,]*")
_REST_OF_LINE = re.compile(r"(?:[ \t,]|/\*(?s:.*?)\*/|//[^\r\n]*)*")
_INDENT = re.compile(r"[ \t]*")


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def load_jsonc(text: str) -> Any:
    """Takes comments, trailing commas and a BOM. With nothing else, it is an empty object."""
    bare = _bare(text)
    return json.loads(bare) if bare.strip() else {}


def set_member(text: str, keys: Sequence[str], value: object) -> str:
    """Gives `text` with `value` under those keys. What is on the way must be an object."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _bare(text).strip():
        text += newline if text.strip(BOM) and not text.endswith("\n") else ""
        text += "{}" + newline
    return _Editor(text, newline).put(keys, value)


def _bare(text: str) -> str:
    def blank(found: re.Match[str]) -> str:
        return found[0] if found.lastindex else re.sub(r"[^\r\n]", " ", found[0])

    return _LAST_COMMA.sub(blank, _COMMENT.sub(blank, text))


class _Editor:
    def __init__(self, text: str, newline: str) -> None:
        self._text, self._bare, self._newline = text, _bare(text), newline
        self._root = self._bare.index("{")
        top, _ = self._members(self._root)
        self._step = (top and self._indent_at(top[0].start)) or "  "

    def put(self, keys: Sequence[str], value: object) -> str:
        opening = self._root
        for depth, key in enumerate(keys):
            # Of two with one key, the last counts.
            member = {each.key: each for each in self._members(opening)[0]}.get(key)
            if member is None:
                for inner in reversed(keys[depth + 1 :]):
                    value = {inner: value}
                return self._add(opening, key, value)
            opening, end = member.value_start, member.end
        written = self._write(value, self._indent_at(opening))
        return self._text[:opening] + written + self._text[end:]

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """Those of the object that opens there, and where it closes."""
        decode, members = json.JSONDecoder().raw_decode, []
        start = _past(_GAP, self._bare, opening + 1)
        while self._bare[start] != "}":
            key, end = decode(self._bare, start)
            value_start = _past(_GAP, self._bare, end)
            _, end = decode(self._bare, value_start)
            members.append(_Member(key, start, value_start, end))
            start = _past(_GAP, self._bare, end)
        return members, start

    def _add(self, opening: int, key: str, value: object) -> str:
        """It goes last, after any comment on the line of the member before it."""
        text, outer = self._text, self._indent_at(opening)
        members, closing = self._members(opening)
        on_own_line = members and "\n" in text[opening : members[-1].start]
        indent = self._indent_at(members[-1].start) if on_own_line else outer + self._step
        end = members[-1].end if members else opening + 1
        # A trailing comma is a blank in the bare text, but must not be doubled.
        has_comma = "," in _COMMENT.sub("", text[end:closing])
        comma = "," if members and not has_comma else ""
        place = closing if has_comma else _past(_REST_OF_LINE, text, end)
        place = len(text[:place].rstrip()) if has_comma else place
        added = f"{self._newline}{indent}{json.dumps(key)}: {self._write(value, indent)}"
        if "\n" not in text[place:closing]:
            added += self._newline + outer
        return text[:end] + comma + text[end:place] + added + text[place:]

    def _write(self, value: object, indent: str) -> str:
        written = json.dumps(value, indent=self._step, ensure_ascii=False)
        return written.replace("\n", self._newline + indent)

    def _indent_at(self, place: int) -> str:
        line = self._text.rfind("\n", 0, place) + 1
        return self._text[line : _past(_INDENT, self._text, line)]


def _past(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


# Without these, the server would use another state folder, browser or mode than the shell does.
SETTINGS = ("SKFIY_HOME", "SKFIY_BROWSER", "SKFIY_BYPASS_APPROVAL")
MEND = "Mend it, then try again."


@dataclass(frozen=True)
class JsonClient:
    title: str
    path: Path | None
    section: str = "mcpServers"
    extra: ServerEntry = field(default_factory=dict)

    def show(self) -> SetupResult:
        if self.path is None:
            return self._answer("printed", "Add this to your client's MCP configuration.")
        return self._answer("printed", f"Add this to {self.path}, or repeat with --install.")

    def install(self, replace: bool) -> SetupResult:
        if self.path is None:
            raise BadInput("usage", "There is no file to install into.", "Name it with --file.")
        text = config.read_config(self.path)
        servers = self._servers(text, self.path)
        present = servers.get(NAME)
        changes = _changes(present, self._entry)
        if not changes:
            return self._answer("unchanged", f"{self.path} already has skfiy.")
        if NAME in servers and not replace:
            raise _differs(self.path, present)
        for keys, value in changes.items():
            text = set_member(text, (self.section, NAME, *keys), value)
        config.write_config(self.path, text.encode())
        restart = f"Restart {self.title} to use it."
        if NAME in servers:
            return self._answer("replaced", f"Replaced skfiy in {self.path}. {restart}")
        return self._answer("installed", f"Added skfiy to {self.path}. {restart}")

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
            raise config.bad_config(path, problem, MEND) from error
        except (RecursionError, ValueError) as error:
            raise config.bad_config(path, "nests too deeply or has a vast number", MEND) from error
        if not isinstance(document, dict):
            raise config.bad_config(path, "holds no JSON object", MEND)
        if not isinstance(servers := document.get(self.section, {}), dict):
            raise config.bad_config(path, f'has a "{self.section}" that is no object', MEND)
        return servers

    def _answer(self, outcome: SetupOutcome, note: str) -> SetupResult:
        config = json.dumps({self.section: {NAME: self._entry}}, indent=2, ensure_ascii=False)
        notes = [note]
        if outcome != "unchanged" and (names := [name for name in SETTINGS if os.getenv(name)]):
            advice = 'if the client does not inherit your shell\'s, add them to the entry as "env"'
            notes.append(f"These variables are set here; {advice}: {', '.join(names)}.")
        return SetupResult(outcome, str(self.path) if self.path else None, config, notes)


def _changes(present: object, wanted: ServerEntry) -> dict[tuple[str, ...], object]:
    """By their keys in the entry. What the user has added to it, such as `env`, stays."""
    if not isinstance(present, dict) or not isinstance(present.get("command"), str):
        return {(): wanted}
    if "\0" not in present["command"] and _same_file(present["command"], wanted["command"]):
        wanted = wanted | {"command": present["command"]}
    return {(key,): value for key, value in wanted.items() if present.get(key) != value}


def _same_file(one: str, other: str) -> bool:
    return os.path.isabs(one) and os.path.realpath(one) == os.path.realpath(other)


def _differs(path: Path, present: object) -> BadInput:
    """Quotes only the program: an entry's arguments and variables may hold secrets."""
    command = present.get("command") if isinstance(present, dict) else None
    starts = f", which starts {command!r}" if isinstance(command, str) else ""
    message = f"{path} has a different skfiy entry{starts}. It was left as it is."
    return BadInput("entry_differs", message, "Repeat with --replace to replace it.")
