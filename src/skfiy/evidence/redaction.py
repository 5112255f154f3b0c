"""Keeps secrets out of text and data."""

import dataclasses
import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args, get_origin

import msgspec

from skfiy.evidence.spellings import Spelling, as_base64, as_text
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.conditions import KINDS
from skfiy.policy.credentials import Credentials, is_username

T = TypeVar("T")

SHORT = 4
"""A shorter secret counts only as a whole word, or it would be part of every text."""

# Fields that skfiy fills, and that a caller or an audit must get back unchanged.
_IDS = {"id", "run", "run_id", "approval", "approval_id", "goal", "tab", "ref", "to_ref", "within"}
_WORDS = {"action", "kind", "role", "level", "secret", "front", "version", "code"}
_FILES = {"run_dir", "report", "screenshot", "file", "path", "sha256"}
STRUCTURAL = _IDS | _WORDS | _FILES | {"tree", "undo_id"}
CONDITIONS = {"condition", "expect", "done_when", "false_at_start"}

_REF = r"\[ref=e\d+\]|--(?:ref|to-ref|within) e\d+\b"
_ENDS_WITH_ESCAPE = re.compile(r"(?:%(?:25)*[0-9a-f]{2}|\\[nrt]|\\u[0-9a-f]{4})$", re.IGNORECASE)


class Form(NamedTuple):
    spelling: Spelling
    label: str
    whole_word: bool


class Secrets:
    """The values that a run must never show, each with the label that stands in for it."""

    def __init__(self) -> None:
        self._known: set[tuple[str, bool]] = set()
        self._forms: list[Form] = []
        self._kept = re.compile(_REF)

    @classmethod
    def of(cls, credentials: Credentials) -> "Secrets":
        secrets = cls()
        for label, value in credentials.values().items():
            secrets.add(value, label, whole_word=is_username(label))
        return secrets

    @classmethod
    def of_caller(cls, caller: Caller) -> "Secrets":
        """For an answer outside any run."""
        return cls.of(Credentials.load(Begin(), caller))

    def add(self, value: str, label: str, whole_word: bool = False) -> bool:
        """Says whether the secret is new, in which case what was written before may hold it."""
        if not value.strip() or {(value, whole_word), (value, False)} & self._known:
            return False
        self._known.add((value, whole_word))
        whole_word = whole_word or len(value.strip()) < SHORT
        self._forms += [Form(spelling, label, whole_word) for spelling in as_text(value)]
        self._forms += [Form(spelling, label, False) for spelling in as_base64(value)]
        markers = sorted({re.escape(f"[{form.label}]") for form in self._forms})
        self._kept = re.compile("|".join([_REF, *markers]))
        return True

    def text(self, text: str) -> str:
        found = [
            (start, end, form.label)
            for form in self._forms
            if form.spelling.needle in text
            for start, end in self._spans(form, text)
        ]
        if not found:
            return text
        pieces, done = [], 0
        # Secrets that overlap become one marker, so that no part of either is left.
        for start, end, label in sorted(found, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], f"[{label}]"]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def data(self, value: T) -> T:
        """A copy in which all text is redacted, and all structure is as it was."""
        return cast(T, self._copy(value)) if self._forms else value

    def found_in(self, content: str | bytes) -> bool:
        """Whether it holds any secret but a username."""
        text = content if isinstance(content, str) else content.decode(errors="replace")
        return any(
            any(self._spans(form, text))
            for form in self._forms
            if not is_username(form.label) and form.spelling.needle in text
        )

    def passwords(self) -> list[str]:
        """Every secret but the usernames, to compare with text that may be misread."""
        return [value for value, whole_word in self._known if not whole_word]

    def __len__(self) -> int:
        return len(self._known)

    def __repr__(self) -> str:
        return f"Secrets({len(self._known)} hidden)"

    def _spans(self, form: Form, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        while match := form.spelling.pattern.search(text, position):
            start, end = match.span()
            is_partial = form.whole_word and not _is_whole_word(text, start, end)
            if is_partial or self._is_kept(text, start, end):
                position = start + 1
            else:
                yield start, end
                position = end

    def _is_kept(self, text: str, start: int, end: int) -> bool:
        near = self._kept.finditer(text, max(0, start - 80), end + 80)
        return any(kept.start() <= start and end <= kept.end() for kept in near)

    def _copy(self, value: Any, name: str = "", limit: int | None = None) -> Any:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self._field(value, name)[:limit]
        if isinstance(value, msgspec.Struct):
            fields = _text_fields(type(value)).items()
            copies = {n: self._member(getattr(value, n), n, most) for n, most in fields}
            return msgspec.structs.replace(value, **copies)
        if isinstance(value, list | tuple):
            items = [self._copy(item, name, limit) for item in value]
            return getattr(type(value), "_make", type(value))(items)
        if isinstance(value, dict):
            return {key: self._copy(item) for key, item in value.items()}
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            copies = {n: self._member(getattr(value, n), n, None) for n in names}
            return dataclasses.replace(value, **copies)
        return value

    def _member(self, value: object, name: str, limit: int | None) -> object:
        if not value or name == "states" or (name in STRUCTURAL and isinstance(value, str)):
            return value
        return self._copy(value, name, limit)

    def _field(self, text: str, name: str) -> str:
        if name in CONDITIONS:
            kind, equals, operand = text.partition("=")
            if kind in KINDS:
                return kind + equals + self.text(operand)
        return self.text(text)


@cache
def _text_fields(struct: type[msgspec.Struct]) -> dict[str, int | None]:
    """The fields that may hold free text, and the length past which one would not load again."""
    fields = {}
    for field in msgspec.structs.fields(struct):
        parts = list(_parts(field.type))
        if str in parts or not any(get_origin(part) is Literal for part in parts):
            limits = (part.max_length for part in parts if isinstance(part, msgspec.Meta))
            fields[field.name] = next(filter(None, limits), None)
    return fields


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _is_whole_word(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 8) : start]
    joins_before = _joins(before[-1:], text[start]) and not _ENDS_WITH_ESCAPE.search(before)
    return not joins_before and not _joins(text[end - 1], text[end : end + 1])


def _joins(*characters: str) -> bool:
    # Chinese, Japanese and Korean put no space around a name.
    return all((c.isalnum() or c == "_") and c < "\u2e80" for c in characters)
