"""Reads typed values from a YAML file, and reports each mistake with its line number."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from skfiy.model.commands import Command
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, suggest

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
QUOTE_HINT = 'Put text in quotes if it holds ": " or " #", or starts with a symbol.'
UTF8_HINT = "Save the file as UTF-8, not as UTF-16 or Latin-1."
# YAML reads `Order #12` as `Order`, which would quietly weaken a condition.
ACCIDENTAL_COMMENT = re.compile(r" +(#[^\s#]+)")
# Text pasted from a web page may have a no-break space in its indentation, or after `-` or a key.
NO_BREAK_SPACE = re.compile(r"^[ -]*(\w[\w-]*:)?\xa0", re.MULTILINE)
ANCHOR = re.compile(r"&[\w-]+(?=[ \t]+[^\s\"'|>]|[ \t]*(\r?\n|\Z))")
# In double quotes, the \n and \t of C:\new\table are a newline and a tab.
WINDOWS_PATH = re.compile(r"""(?<![^\s"'=])[C-H]:\\[abefnrtvNLP_0]\w\w""")
# Under a value without quotes, a line that is indented too far becomes part of that value.
JOINED_ITEM = re.compile(r"\n *(- +\w.*)")


class YamlDocument:
    """A parsed YAML file. It refuses text that YAML would silently change."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self._remaining_size = MAX_BYTES
        self._source = self._read(path)
        self._aliased: set[Node] = set()
        self.root = self._compose()

    def error(self, where: Node | int, message: str, fix: str) -> BadInput:
        """Returns an error that names the file, and the line of this node."""
        line = where if isinstance(where, int) else line_of(where)
        return BadInput("bad_scenario", f"{self.name}:{line}: {message}", fix)

    @contextmanager
    def errors_at(self, node: Node) -> Iterator[None]:
        """Adds this node's line to any `BadInput` that the block raises."""
        try:
            yield
        except BadInput as error:
            raise self.error(node, error.message, error.fix) from error

    def check_version(self, known: int) -> None:
        """Refuses an unknown format version. Call it first, as a newer format may have new keys."""
        for key, node in self.root.value if isinstance(self.root, MappingNode) else ():
            if key.value != "version":
                continue
            if (version := self.text(node, "version")) not in (f"{known}", f"{known}.0"):
                message = f"This skfiy reads version {known}, not {quote(version)}."
                raise self.error(node, message, "For a newer one, upgrade skfiy.")

    def require(self, node: Node, entries: dict[str, Node], key: str, fix: str) -> None:
        if key not in entries:
            raise self.error(node, f"{key} is missing.", fix)

    def text(self, node: Node, what: str) -> str:
        if not isinstance(node, ScalarNode):
            raise self.error(node, f"{what} must be text, not {_describe_kind(node)}.", QUOTE_HINT)
        if not node.style and (
            comment := ACCIDENTAL_COMMENT.match(self._source, node.end_mark.index)
        ):
            raise self.error(
                node,
                f"YAML reads {quote(comment[1])} as a comment.",
                "Put the text in quotes, or, for a comment, put a space after the #.",
            )
        self._refuse_altered_text(node)
        if is_blank(node):
            self.refuse_anchor(node)
            raise self.error(node, f"{what} has no value.", 'Give it one; empty text is "".')
        self._count_expanded_size(node, len(node.value))
        # JSON writes an emoji as two escapes, which YAML leaves unjoined.
        return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def refuse_anchor(self, node: Node) -> None:
        """Refuses an anchor that no alias uses, since it was meant as text that starts with &."""
        found = ANCHOR.match(self._source, node.start_mark.index)
        # An anchor whose text is in quotes or on the next line is deliberate.
        is_in_text = found and (found[1] is None or is_blank(node))
        if found and is_in_text and isinstance(node, ScalarNode) and node not in self._aliased:
            message = f"YAML reads {quote(found[0])} as an anchor, and drops it from the text."
            raise self.error(node, message, "Put the text in quotes, or remove the anchor.")

    def source_of(self, node: Node) -> str:
        return self._source[node.start_mark.index : node.end_mark.index]

    def items(self, node: Node, what: str) -> list[Node]:
        if not isinstance(node, SequenceNode) or not node.value:
            message = f"{what} must be a list with something in it, not {_describe_kind(node)}."
            raise self.error(node, message, 'Start each item with "- ".')
        self._count_expanded_size(node, len(node.value))
        return list(node.value)

    def one_or_more(self, node: Node, what: str) -> list[Node]:
        if not isinstance(node, SequenceNode):
            return [node]
        return self.items(node, what) if node.value else []

    def entries(self, node: Node, what: str, valid: Collection[str]) -> dict[str, Node]:
        if not isinstance(node, MappingNode):
            message = f"{what} must be keys with values, not {_describe_kind(node)}."
            raise self.error(node, message, 'Write "key: value", with a space after the colon.')
        entries: dict[str, Node] = {}
        for key_node, value in node.value:
            key = self.choice(key_node, f"key of {what.lower()}", valid)
            if key in entries:
                message = f"{key} is given twice; the first is on line {line_of(entries[key])}."
                raise self.error(key_node, message, 'Keep one, or start a new item with "- ".')
            entries[key] = value
        return entries

    def choice(self, node: Node, what: str, valid: Collection[str]) -> str:
        """Returns the node's text, which must be one of `valid`."""
        word = self.text(node, f"The {what}")
        if word not in valid:
            # Statuses and the keys of an app's state have capitals, which `suggest` cannot match.
            by_lower_case = {choice.lower(): choice for choice in valid}
            nearest = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.5)
            fix = f"Did you mean {by_lower_case[nearest[0]]}?" if nearest else suggest(word, valid)
            raise self.error(node, f"{quote(word)} is not a valid {what}.", fix)
        return word

    def _refuse_altered_text(self, node: ScalarNode) -> None:
        written, fix = self.source_of(node), "Put the text in single quotes."
        if node.style in ("|", ">") and not node.value:
            message = f"YAML reads {quote(written.strip())} as the start of an empty block."
        elif node.style == '"' and (path := WINDOWS_PATH.search(written)):
            message = f"In double quotes, YAML reads {path[0][2:4]} as a control character."
        elif not node.style and (item := JOINED_ITEM.search(written)):
            message = f"YAML joins {quote(item[1].strip())} to the text on this line."
            fix = "Indent that line less, or put the text in quotes."
        elif "\x85" in written:
            message = "YAML reads the character U+0085 as a line break."
            fix = r"Remove it, or write \N in double quotes."
        else:
            return
        raise self.error(node, message, fix)

    def _count_expanded_size(self, node: Node, amount: int) -> None:
        """Limits the total size read, since aliases can make a small file expand without end."""
        self._remaining_size -= amount
        if self._remaining_size < 0:
            message = f"With its aliases written out, the file is over {MAX_BYTES // 1024} KB."
            raise self.error(node, message, "Use fewer aliases, or split the file.")

    def _read(self, path: Path) -> str:
        try:
            # Reading a pipe or a device might never end.
            if path.exists() and not path.is_file():
                raise OSError("Not a regular file")
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            message = f"{self.name}: {error.strerror or error}."
            raise BadInput("bad_scenario", message, "Name a readable YAML file.") from error
        if len(data) > MAX_BYTES:
            message = f"{self.name} is over {MAX_BYTES // 1024} KB."
            raise BadInput("bad_scenario", message, "Split it into several files.")
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self.error(line, "This is not UTF-8 text.", UTF8_HINT) from error

    def _compose(self) -> Node:
        try:
            loader = _StrictLoader(self._source, self._aliased)
            root: Node | None = loader.get_single_node()
        except yaml.reader.ReaderError as error:
            line = self._source.count("\n", 0, error.position) + 1
            message = f"The control character U+{error.character:04X} is not allowed."
            raise self.error(line, message, f"Remove it. {UTF8_HINT}") from error
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from error
        if root is None:
            raise self.error(1, "The file is empty.", "Give it a target and goals.")
        return root

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> BadInput:
        mark, start = error.problem_mark, error.context_mark
        line = mark.line + 1 if mark else 1
        if mark and self._source.startswith("\t", mark.index):
            return self.error(line, "YAML does not allow a tab here.", "Use spaces.")
        if pasted := NO_BREAK_SPACE.search(self._source, 0, mark.index + 2 if mark else 0):
            line = self._source.count("\n", 0, pasted.end()) + 1
            return self.error(line, "This line has a no-break space.", "Use a plain space.")
        context = f" ({error.context} on line {start.line + 1})" if start else ""
        message = f"Bad YAML: {error.problem}{context}."
        return self.error(line, message, f"Check the indentation. {QUOTE_HINT}")


class _StrictLoader(yaml.BaseLoader):
    """Refuses tags and deep nesting, and records which nodes an alias refers to."""

    def __init__(self, source: str, aliased: set[Node]) -> None:
        super().__init__(source)
        self.depth, self._aliased = 0, aliased

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if self.depth == MAX_DEPTH:
            problem = f"nested more than {MAX_DEPTH} deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            problem = f"{quote(event.tag)} is read as a tag"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor not in self.anchors:
            problem = f"{quote(f'*{event.anchor}')} is read as an alias, and has no anchor"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if is_alias and node:
            self._aliased.add(node)
        return node


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def is_blank(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value and not node.style


def _describe_kind(node: Node) -> str:
    if not node.value:
        return "nothing"
    if isinstance(node, ScalarNode):
        return "text"
    return "a list" if isinstance(node, SequenceNode) else "keys with values"


class CommandKeys(dict[str, msgspec.structs.FieldInfo]):
    """A command's fields, by the keys that stand for them in a scenario."""

    def __init__(self, command: type[Command], *, without: tuple[str, ...]) -> None:
        for field in msgspec.structs.fields(command):
            if field.name not in without:
                self[field.name.replace("_", "-")] = field

    def read(self, document: YamlDocument, entries: dict[str, Node]) -> dict[str, Any]:
        """Converts these entries to the command's keyword arguments."""
        return {
            self[key].name: self._read_value(document, key, node) for key, node in entries.items()
        }

    def _read_value(self, document: YamlDocument, key: str, node: Node) -> Any:
        value: object
        match _unwrap_type(inspect.type_info(self[key].type)):
            case inspect.VarTupleType():
                value = [document.text(item, key) for item in document.one_or_more(node, key)]
            case inspect.LiteralType(values=choices):
                value = document.choice(node, key, [str(choice) for choice in choices])
            case inspect.BoolType():
                typed = document.text(node, key)
                if typed.lower() not in BOOLEANS:
                    message = f"{quote(typed)} is not a valid value of {key}."
                    raise document.error(node, message, "Write true or false.")
                value = BOOLEANS[typed.lower()]
            case inspect.IntType() | inspect.FloatType():
                value = _read_number(document, key, node)
            case _:
                value = document.text(node, key)
        try:
            return msgspec.convert(value, self[key].type, strict=False)
        except msgspec.ValidationError as error:
            message = f"{key} is out of range: {error}."
            raise document.error(node, message, "Give a value within that limit.") from error


def _read_number(document: YamlDocument, key: str, node: Node) -> float:
    typed = document.text(node, key)
    try:
        return float(typed)
    except ValueError as error:
        message = f"{key} must be a number, not {quote(typed)}."
        raise document.error(node, message, "Write digits, with no unit or comma.") from error


def _unwrap_type(kind: inspect.Type) -> inspect.Type:
    """Returns the type without its description and its `| None`."""
    if isinstance(kind, inspect.Metadata):
        return _unwrap_type(kind.type)
    return _unwrap_type(kind.types[0]) if isinstance(kind, inspect.UnionType) else kind
