"""A YAML file as a tree of typed text, in which every mistake has a line."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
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
QUOTE_IT = 'Put text in quotes if it holds ": " or " #", or starts with a symbol.'
SAVE_AS_UTF8 = "Save the file as UTF-8, not as UTF-16 or Latin-1."
# YAML reads `Order #12` as `Order`, which would quietly weaken a condition.
SWALLOWED = re.compile(r" +(#[^\s#]+)")
# Web pages put these where YAML needs a real space: in the indentation, and after `-` or a key.
PASTED_SPACE = re.compile(r"^[ -]*(\w[\w-]*:)?\xa0", re.MULTILINE)
ANCHOR = re.compile(r"&[\w-]+(?=[ \t]+[^\s\"'|>]|[ \t]*(\r?\n|\Z))")
# In double quotes, the \n and \t of C:\new\table are a newline and a tab.
DRIVE = re.compile(r"""(?<![^\s"'=])[C-H]:\\[abefnrtvNLP_0]\w\w""")
# Under a value without quotes, a line that is indented too far becomes part of that value.
JOINED_ITEM = re.compile(r"\n *(- +\w.*)")


class Document:
    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self._allowance = MAX_BYTES
        self._source = self._read(path)
        self._aliased: set[Node] = set()
        self.root = self._compose()

    def mistake(self, where: Node | int, message: str, fix: str) -> BadInput:
        line = where if isinstance(where, int) else line_of(where)
        return BadInput("bad_scenario", f"{self.name}:{line}: {message}", fix)

    @contextmanager
    def blame(self, node: Node) -> Iterator[None]:
        """Gives this node's line to bad input that other code finds."""
        try:
            yield
        except BadInput as error:
            raise self.mistake(node, error.message, error.fix) from error

    def check_version(self, known: int) -> None:
        """Comes first, as a newer format may well have keys that this one does not."""
        for key, node in self.root.value if isinstance(self.root, MappingNode) else ():
            if key.value != "version":
                continue
            if (version := self.text(node, "version")) not in (f"{known}", f"{known}.0"):
                message = f"This skfiy reads version {known}, not {quote(version)}."
                raise self.mistake(node, message, "For a newer one, upgrade skfiy.")

    def need(self, node: Node, entries: dict[str, Node], key: str, fix: str) -> None:
        if key not in entries:
            raise self.mistake(node, f"{key} is missing.", fix)

    def text(self, node: Node, what: str) -> str:
        if not isinstance(node, ScalarNode):
            raise self.mistake(node, f"{what} must be text, not {_shape(node)}.", QUOTE_IT)
        if not node.style and (comment := SWALLOWED.match(self._source, node.end_mark.index)):
            raise self.mistake(
                node,
                f"YAML reads {quote(comment[1])} as a comment.",
                "Put the text in quotes, or, for a comment, put a space after the #.",
            )
        self._refuse_changed(node)
        if is_blank(node):
            self.refuse_anchor(node)
            raise self.mistake(node, f"{what} has no value.", 'Give it one; empty text is "".')
        self._spend(node, len(node.value))
        # JSON writes an emoji as two escapes, which YAML leaves unjoined.
        return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def refuse_anchor(self, node: Node) -> None:
        """For text that may start with &. An anchor that no alias uses was meant as that."""
        found = ANCHOR.match(self._source, node.start_mark.index)
        # With its text in quotes or on the next line, it is set apart on purpose.
        is_in_text = found and (found[1] is None or is_blank(node))
        if found and is_in_text and isinstance(node, ScalarNode) and node not in self._aliased:
            message = f"YAML reads {quote(found[0])} as an anchor, and drops it from the text."
            raise self.mistake(node, message, "Put the text in quotes, or remove the anchor.")

    def written(self, node: Node) -> str:
        return self._source[node.start_mark.index : node.end_mark.index]

    def items(self, node: Node, what: str) -> list[Node]:
        if not isinstance(node, SequenceNode) or not node.value:
            message = f"{what} must be a list with something in it, not {_shape(node)}."
            raise self.mistake(node, message, 'Start each item with "- ".')
        self._spend(node, len(node.value))
        return list(node.value)

    def one_or_more(self, node: Node, what: str) -> list[Node]:
        if not isinstance(node, SequenceNode):
            return [node]
        return self.items(node, what) if node.value else []

    def entries(self, node: Node, what: str, valid: Collection[str]) -> dict[str, Node]:
        if not isinstance(node, MappingNode):
            message = f"{what} must be keys with values, not {_shape(node)}."
            raise self.mistake(node, message, 'Write "key: value", with a space after the colon.')
        entries: dict[str, Node] = {}
        for key_node, value in node.value:
            key = self.word(key_node, f"key of {what.lower()}", valid)
            if key in entries:
                message = f"{key} is given twice; the first is on line {line_of(entries[key])}."
                raise self.mistake(key_node, message, 'Keep one, or start a new item with "- ".')
            entries[key] = value
        return entries

    def word(self, node: Node, what: str, valid: Collection[str]) -> str:
        word = self.text(node, f"The {what}")
        if word not in valid:
            by_lower_case = {choice.lower(): choice for choice in valid}
            fix = suggest(word, by_lower_case)
            fix = re.sub(r"[\w-]+", lambda found: by_lower_case.get(found[0], found[0]), fix)
            raise self.mistake(node, f"{quote(word)} is not a valid {what}.", fix)
        return word

    def _refuse_changed(self, node: ScalarNode) -> None:
        written, fix = self.written(node), "Put the text in single quotes."
        if node.style in ("|", ">") and not node.value:
            message = f"YAML reads {quote(written.strip())} as the start of an empty block."
        elif node.style == '"' and (path := DRIVE.search(written)):
            message = f"In double quotes, YAML reads {path[0][2:4]} as a control character."
        elif not node.style and (item := JOINED_ITEM.search(written)):
            message = f"YAML joins {quote(item[1].strip())} to the text on this line."
            fix = "Indent that line less, or put the text in quotes."
        elif "\x85" in written:
            message = "YAML reads the character U+0085 as a line break."
            fix = r"Remove it, or write \N in double quotes."
        else:
            return
        raise self.mistake(node, message, fix)

    def _spend(self, node: Node, amount: int) -> None:
        self._allowance -= amount
        if self._allowance < 0:
            message = f"With its aliases written out, the file is over {MAX_BYTES // 1024} KB."
            raise self.mistake(node, message, "Use fewer aliases, or split the file.")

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
            raise self.mistake(line, "This is not UTF-8 text.", SAVE_AS_UTF8) from error

    def _compose(self) -> Node:
        try:
            loader = _Loader(self._source, self._aliased)
            root: Node | None = loader.get_single_node()
        except yaml.reader.ReaderError as error:
            line = self._source.count("\n", 0, error.position) + 1
            message = f"The control character U+{error.character:04X} is not allowed."
            raise self.mistake(line, message, f"Remove it. {SAVE_AS_UTF8}") from error
        except yaml.MarkedYAMLError as error:
            raise self._syntax_mistake(error) from error
        if root is None:
            raise self.mistake(1, "The file is empty.", "Give it a target and goals.")
        return root

    def _syntax_mistake(self, error: yaml.MarkedYAMLError) -> BadInput:
        mark, start = error.problem_mark, error.context_mark
        line = mark.line + 1 if mark else 1
        if mark and self._source.startswith("\t", mark.index):
            return self.mistake(line, "YAML does not allow a tab here.", "Use spaces.")
        if pasted := PASTED_SPACE.search(self._source, 0, mark.index + 2 if mark else 0):
            line = self._source.count("\n", 0, pasted.end()) + 1
            return self.mistake(line, "This line has a no-break space.", "Use a plain space.")
        context = f" ({error.context} on line {start.line + 1})" if start else ""
        message = f"Bad YAML: {error.problem}{context}."
        return self.mistake(line, message, f"Check the indentation. {QUOTE_IT}")


class _Loader(yaml.BaseLoader):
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


def _shape(node: Node) -> str:
    if not node.value:
        return "nothing"
    if isinstance(node, ScalarNode):
        return "text"
    return "a list" if isinstance(node, SequenceNode) else "keys with values"


SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Keys(dict[str, msgspec.structs.FieldInfo]):
    def __init__(self, command: type[Command], *, without: tuple[str, ...]) -> None:
        for field in msgspec.structs.fields(command):
            if field.name not in without:
                self[field.name.replace("_", "-")] = field

    def read(self, document: Document, entries: dict[str, Node]) -> dict[str, Any]:
        """Gives the command's arguments."""
        return {self[key].name: self._value(document, key, node) for key, node in entries.items()}

    def _value(self, document: Document, key: str, node: Node) -> Any:
        value: object
        match _bare(inspect.type_info(self[key].type)):
            case inspect.VarTupleType():
                value = [document.text(item, key) for item in document.one_or_more(node, key)]
            case inspect.LiteralType(values=choices):
                value = document.word(node, key, [str(choice) for choice in choices])
            case inspect.BoolType():
                typed = document.text(node, key)
                if typed.lower() not in SWITCH:
                    message = f"{quote(typed)} is not a valid value of {key}."
                    raise document.mistake(node, message, "Write true or false.")
                value = SWITCH[typed.lower()]
            case inspect.IntType() | inspect.FloatType():
                value = _number(document, key, node)
            case _:
                value = document.text(node, key)
        try:
            return msgspec.convert(value, self[key].type, strict=False)
        except msgspec.ValidationError as error:
            message = f"{key} is out of range: {error}."
            raise document.mistake(node, message, "Give a value within that limit.") from error


def _number(document: Document, key: str, node: Node) -> float:
    typed = document.text(node, key)
    try:
        return float(typed)
    except ValueError as error:
        message = f"{key} must be a number, not {quote(typed)}."
        raise document.mistake(node, message, "Write digits, with no unit or comma.") from error


def _bare(kind: inspect.Type) -> inspect.Type:
    """The type, less its description and its `| None`."""
    if isinstance(kind, inspect.Metadata):
        return _bare(kind.type)
    return _bare(kind.types[0]) if isinstance(kind, inspect.UnionType) else kind
