"""Keeps secrets out of text and data: those that a run is given, and those that it comes across."""

import dataclasses
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from enum import Enum
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args, get_origin
from urllib.parse import quote

import msgspec

from skfiy.evidence.detection import PRIVATE_KEY, SECRET_KINDS, SecretSpan, detect, kind_of_field
from skfiy.evidence.secret_matching import (
    DetectedSecrets,
    LazyPattern,
    base64_patterns,
    find_common_password,
    is_common_word,
    text_patterns,
)
from skfiy.evidence.secret_patterns import ELLIPSIS
from skfiy.model.caller import Caller
from skfiy.model.commands import KINDS, Act, Begin, Check
from skfiy.model.elements import Element
from skfiy.model.entries import StepEntry
from skfiy.model.steps import Change, Step
from skfiy.policy.credentials import Credentials, is_username
from skfiy.policy.origins import origin_of

DETECTED_LABEL = rf"(?:{'|'.join(SECRET_KINDS)})(?:-\d+)?"
"""The labels of secrets that nobody named. Each value has its own."""
_MARKER = re.compile(r"\[([\w-]+)\]|%5[Bb]([\w-]+)%5[Dd]")


def is_standard_label(label: str) -> bool:
    """Whether any run may write it."""
    return label in ("username", "password") or bool(re.fullmatch(DETECTED_LABEL, label))


def marker_labels(text: str) -> list[str]:
    return list(dict.fromkeys(m[1] or m[2] for m in _MARKER.finditer(text) if not _is_key(m)))


def replace_markers(text: str, value_of: Callable[[str], str | None]) -> str:
    """A marker whose label has no value stays."""

    def filled(match: re.Match[str]) -> str:
        return (not _is_key(match) and value_of(match[1] or match[2])) or match[0]

    return _MARKER.sub(filled, text)


def _is_key(match: re.Match[str]) -> bool:
    """As in `user[password]=…`, where the brackets are part of a parameter's name."""
    text, (start, end) = match.string, match.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    return after in ("=", "[") and (before.isalnum() or before == "]")


T = TypeVar("T")

SHORT = 4
"""A shorter secret counts only as a whole word, or it would be part of every text."""
SHORT_WORD = 8
"""The same, for a secret of only letters or only digits."""

# Fields that skfiy fills, and that a caller or an audit must get back unchanged.
_IDS = {"id", "run", "run_id", "approval", "approval_id", "goal", "tab", "ref", "to_ref", "within"}
_WORDS = {"action", "kind", "role", "level", "secret", "front", "version", "code"}
_FILES = {"run_dir", "report", "screenshot", "file", "path", "sha256"}
STRUCTURAL = _IDS | _WORDS | _FILES | {"tree", "undo_id"}
CONDITIONS = {"condition", "expect", "done_when", "false_at_start"}

_KEPT = rf"\[ref=e\d+\]|--(?:ref|to-ref|within) e\d+\b|\[{DETECTED_LABEL}\]"
_ENDS_WITH_ESCAPE = re.compile(r"(?:%(?:25)*[0-9a-f]{2}|\\[nrt]|\\u[0-9a-f]{4})$", re.IGNORECASE)
_URL_SO_FAR = re.compile(r"""https?://[^\s"<>]*+\Z""")
_SHELL_SYNTAX = re.compile(r"[\s;|&<>`(]")
_URL_REACH = 2000


class Form(NamedTuple):
    spelling: LazyPattern
    label: str
    whole_word: bool


class Secrets:
    """The values that a run must never show, each with the label that stands in for it."""

    def __init__(self) -> None:
        self._known: set[tuple[str, bool]] = set()
        self._named: dict[str, str] = {}
        """By label."""
        self._reserved: set[str] = set()
        """Labels that `--secret` can read, which a found secret must not get."""
        self._forms: list[Form] = []
        self._common: dict[str, str] = {}
        """The labels of the passwords that are common words."""
        self._entered: dict[tuple[str, str], str] = {}
        """The label of each secret that went into a field, by the field's name and the value."""
        self._shown: dict[tuple[str, str], str] = {}
        """Those of them that their fields do not mask."""
        self._found = DetectedSecrets()
        self._in_urls: dict[tuple[str, str], str] = {}
        """How a URL spelled a secret, by the URL's origin and the secret's label."""
        self._kept = re.compile(_KEPT)

    @classmethod
    def of(cls, credentials: Credentials) -> "Secrets":
        secrets = cls()
        secrets._reserved |= credentials.names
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
        self._named.setdefault(label, value)
        self._reserved.add(label)
        self._found.anchors.append("")
        core = value.strip()
        if not is_common_word(value):
            is_word = core.isascii() and (core.isalpha() or core.isdigit())
            whole_word = whole_word or len(core) < (SHORT_WORD if is_word else SHORT)
            self._forms += [Form(spelling, label, whole_word) for spelling in text_patterns(value)]
            self._forms += [Form(spelling, label, False) for spelling in base64_patterns(value)]
        elif not is_username(label):
            self._common[core] = label
        self._kept = re.compile("|".join([_KEPT, *(re.escape(f"[{x}]") for x in self._named)]))
        return True

    def add_detected(self, value: str, kind: str) -> str:
        """For a secret that is known by the field that it goes into. Gives its label."""
        return self._found.add(value, kind, self._reserved)

    def add_field_value(self, field: str, value: str, label: str, is_shown: bool) -> None:
        """Hides it as this field's value, even if it is too short or common to hide elsewhere."""
        self._entered[field, value] = label
        if is_shown:
            self._shown[field, value] = label

    @property
    def detected(self) -> Mapping[str, str]:
        """The secrets that nobody named, by label."""
        return self._found.values

    def has_label(self, label: str) -> bool:
        return label in self._reserved or label in self.detected

    def redact(self, text: str) -> str:
        known = [*self._named_spans(text), *self._found.spans(text)]
        detected, count = detect(text), len(self._found.anchors)
        if not known and not detected:
            return text
        spans = self._labelled(text, known, detected)
        if len(self._found.anchors) > count:
            spans = _merged([*spans, *self._found.spans(text)])
        if "://" in text:
            for span in spans:
                self._note_url(text, span)
        return _with_markers(text, spans)

    def mask(self, text: str) -> str:
        """As `text`, with one marker for all. It learns nothing, so it suits a part of a text."""
        spans = _merged([*self._named_spans(text), *self._found.spans(text), *detect(text)])
        return _with_markers(text, [span._replace(label="hidden") for span in spans])

    def redact_known(self, text: str) -> str:
        """As `text`, for only the secrets that are known already. It suits another run's text."""
        return _with_markers(text, _merged([*self._named_spans(text), *self._found.spans(text)]))

    def redact_command(self, line: str) -> str:
        """For a person who approves it. A value that could run something stays in view."""
        unnamed = (*self._found.spans(line), *detect(line))
        inert = (span for span in unnamed if not _SHELL_SYNTAX.search(line, *span[:2]))
        return _with_markers(line, _merged([*self._named_spans(line), *inert]))

    def redact_data(self, value: T) -> T:
        """With all text redacted, and all structure as it was. What changes is a copy."""
        count = len(self._found.anchors)
        redacted = self._copy(value)
        # An earlier field may hold what a later one has shown to be a secret.
        return cast(T, self._copy(value) if len(self._found.anchors) > count else redacted)

    def contains_secret(self, content: str | bytes, counts_weak: bool = True) -> bool:
        """Whether it holds any secret but a username. It learns nothing, so a thread may ask."""
        text = content if isinstance(content, str) else content.decode(errors="replace")
        if self.contains_named_secret(text) or any(self._found.spans(text)):
            return True
        # Binary data has every shape somewhere.
        return "\0" not in text and any(counts_weak or not span.is_weak for span in detect(text))

    def contains_named_secret(self, text: str) -> bool:
        """As `found_in`, for only the secrets that were added."""
        return any(not is_username(span.label) for span in self._named_spans(text))

    def is_on_screen(self, text: str) -> bool:
        """As `found_in`, for a picture's text, in which a line break may be no more than layout."""
        lines = text.split("\n")
        entered = (word for (_, word), label in self._shown.items() if not is_username(label))
        return (
            self.contains_secret(text, counts_weak=False)
            or (len(lines) > 1 and self.contains_named_secret("".join(lines)))
            or any(word in lines for word in entered)
        )

    def restore_url(self, url: str, origin: str, is_own: bool) -> str:
        """Puts back what URLs of its origin had. The run's own gets found secrets as well."""

        def value_of(label: str) -> str | None:
            if spelled := self._in_urls.get((origin, label)):
                return spelled
            value = self._named.get(label) if is_username(label) else self.detected.get(label)
            return quote(value, safe="") if value and is_own else None

        return replace_markers(url, value_of)

    def restore_username(self, text: str) -> str:
        """For text that is only compared with the app's, such as a target's name."""
        return replace_markers(
            text, lambda label: self._named.get(label) if is_username(label) else None
        )

    def passwords(self) -> list[str]:
        """Every named secret but usernames and common words, to compare with misread text."""
        return [
            value for value, is_name in self._known if not is_name and not is_common_word(value)
        ]

    @property
    def search_words(self) -> Sequence[str]:
        """For each secret in the order of learning, a word that any text with it has.

        A named secret has many spellings, so its word is empty.
        """
        return self._found.anchors

    def __len__(self) -> int:
        return len(self._known) + len(self._found.values)

    def __repr__(self) -> str:
        return f"Secrets({len(self)} hidden)"

    def _labelled(
        self, text: str, known: list[SecretSpan], detected: tuple[SecretSpan, ...]
    ) -> list[SecretSpan]:
        """A detected secret gets a label of its own, unless a named one is in it."""
        named = {
            (span.start, span.end): span.label
            for span in known
            if span.label in self._named and not is_username(span.label)
        }
        spans, fresh = [], set(detected) - set(known)
        for group in _overlapping([*known, *detected]):
            start, end = group[0].start, max(span.end for span in group)
            new = [span for span in group if span in fresh]
            label = next(filter(None, (named.get(span[:2]) for span in group)), None)
            if not label and new:
                is_weak = all(span.is_weak for span in new)
                label = self._label_for(text, SecretSpan(start, end, new[0].label, is_weak))
            spans.append(SecretSpan(start, end, label or group[0].label))
        return spans

    def _label_for(self, text: str, span: SecretSpan) -> str:
        value = text[span.start : span.end]
        if label := self._common.get(value):
            return label
        # The start of a secret is not worth remembering.
        if span.label == PRIVATE_KEY or text.startswith(ELLIPSIS, span.end):
            return self._found.label_of(value) or span.label
        before = text[max(0, span.start - 200) : span.start]
        is_encoded = "%" in value and bool(re.search(r"[?&#]|://", before))
        return self._found.add(value, span.label, self._reserved, is_encoded, span.is_weak)

    def _note_url(self, text: str, span: SecretSpan) -> None:
        reach = max(0, span.start - _URL_REACH)
        word = max(text.rfind(" ", reach, span.start), text.rfind("\n", reach, span.start), reach)
        if url := _URL_SO_FAR.search(text, word, span.start):
            whole = text[url.start() : span.end + _URL_REACH].split(maxsplit=1)[0]
            self._in_urls[origin_of(whole), span.label] = text[span.start : span.end]

    def _named_spans(self, text: str) -> Iterator[SecretSpan]:
        for form in self._forms:
            if form.spelling.needle in text:
                yield from self._spans(form, text)
        for password, label in self._common.items():
            usernames = [value for name, value in self._named.items() if is_username(name)]
            yield from (
                SecretSpan(*place, label)
                for place in find_common_password(password, usernames, text)
            )

    def _spans(self, form: Form, text: str) -> Iterator[SecretSpan]:
        position = 0
        while match := form.spelling.pattern.search(text, position):
            start, end = match.span()
            is_partial = form.whole_word and not _is_whole_word(text, start, end)
            if is_partial or self._is_kept(text, start, end):
                position = start + 1
            else:
                yield SecretSpan(start, end, form.label)
                position = end

    def _is_kept(self, text: str, start: int, end: int) -> bool:
        near = self._kept.finditer(text, max(0, start - 80), end + 80)
        return any(kept.start() <= start and end <= kept.end() for kept in near)

    def _copy(self, value: Any, name: str = "", limit: int | None = None) -> Any:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self._field(value, name)[:limit]
        if isinstance(value, msgspec.Struct):
            limits, value = _text_fields(type(value)), self._with_fields_hidden(value)
            changed = self._changed(value, limits)
            return msgspec.structs.replace(value, **changed) if changed else value
        if isinstance(value, list | tuple):
            items = [self._copy(item, name, limit) for item in value]
            if all(map(operator.is_, items, value)):
                return value
            return getattr(type(value), "_make", type(value))(items)
        if isinstance(value, dict):
            return {key: self._copy(self._in_field(key, item)) for key, item in value.items()}
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = dict.fromkeys(field.name for field in dataclasses.fields(value) if field.init)
            return dataclasses.replace(value, **self._changed(value, names))
        return value

    def _changed(self, owner: object, limits: dict[str, int | None]) -> dict[str, Any]:
        changed = {}
        for name, limit in limits.items():
            value = getattr(owner, name)
            if not value or name == "states" or (name in STRUCTURAL and isinstance(value, str)):
                continue
            if (copy := self._copy(value, name, limit)) is not value:
                changed[name] = copy
        return changed

    def _with_fields_hidden(self, struct: msgspec.Struct) -> msgspec.Struct:
        if isinstance(struct, Element) and struct.value:
            return msgspec.structs.replace(struct, value=self._in_field(struct.name, struct.value))
        if isinstance(struct, Change) and struct.element and struct.was:
            was = self._in_field(struct.element.name, struct.was)
            return msgspec.structs.replace(struct, was=was)
        if isinstance(struct, Step) and struct.target and self._entered:
            field = struct.target.name
            results = [
                msgspec.structs.replace(
                    each,
                    condition=self._in_condition(field, each.condition),
                    found=self._in_condition(field, each.found),
                )
                for each in struct.conditions
            ]
            reason = self._in_condition(field, struct.reason)
            return msgspec.structs.replace(struct, conditions=results, reason=reason)
        if isinstance(struct, StepEntry) and struct.answer.target and self._entered:
            field = struct.answer.target.name
            act, check = (x and self._in_command(field, x) for x in (struct.act, struct.check))
            return msgspec.structs.replace(struct, act=act, check=check)
        return struct

    def _in_command(self, field: str, command: Act | Check) -> Act | Check:
        expect = tuple(self._in_condition(field, each) for each in command.expect)
        if isinstance(command, Act) and (typed := (command.text or "").strip("\n")):
            label = self._entered.get((field, typed))
            text = command.text and label and command.text.replace(typed, f"[{label}]")
            command = msgspec.structs.replace(command, text=text or command.text)
        return msgspec.structs.replace(command, expect=expect)

    def _in_condition(self, field: str, text: str) -> str:
        """Hides what went into the field in a condition on its value, and in what was found."""
        for (name, value), label in self._entered.items():
            if name == field and value in text:
                whole = rf'(?:^|(?<=value=)|(?<=")){re.escape(value)}(?=$|[" ])'
                text = re.sub(whole, f"[{label}]", text)
        return text

    def _in_field(self, name: object, value: T) -> T | str:
        """The value of a field or a header, or a marker if its name shows it to be a secret."""
        if not isinstance(name, str) or not isinstance(value, str):
            return value
        label = self._shown.get((name, value))
        if not label and (kind := kind_of_field(name, value)) and self.redact(value) == value:
            label = self.add_detected(value, kind)
        return f"[{label}]" if label else value

    def _field(self, text: str, name: str) -> str:
        if name in CONDITIONS:
            kind, equals, operand = text.partition("=")
            if kind in KINDS:
                return kind + equals + self.redact(operand)
        return self.redact(text)


def _overlapping(spans: list[SecretSpan]) -> Iterator[list[SecretSpan]]:
    """Secrets that overlap become one marker, so that no part of either is left."""
    group: list[SecretSpan] = []
    done = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if group and span.start >= done:
            yield group
            group = []
        group.append(span)
        done = max(done, span.end)
    if group:
        yield group


def _with_markers(text: str, spans: list[SecretSpan]) -> str:
    pieces, done = [], 0
    for start, end, label, _ in spans:
        pieces += [text[done:start], f"[{label}]"]
        done = end
    return "".join([*pieces, text[done:]])


def _merged(spans: list[SecretSpan]) -> list[SecretSpan]:
    return [g[0]._replace(end=max(span.end for span in g)) for g in _overlapping(spans)]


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


SHORTEST = 6
"""A shorter secret resembles too many words, and counts only as it is spelled."""
LIKENESS = 0.7
HIDDEN_LINE = "[a line that may hold a secret]"
_CONFUSED = str.maketrans("0o1li|!5s8b2z9g.,", "001111155882299..", " ")


class OcrRedactor:
    def __init__(self, secrets: list[Secrets]) -> None:
        self._secrets = secrets

    @property
    def has_secrets(self) -> bool:
        return any(map(len, self._secrets))

    def is_on_screen(self, text: str) -> bool:
        return any(each.is_on_screen(text) for each in self._secrets)

    def may_contain_secret(self, line: str) -> bool:
        is_known = any(each.redact_known(line) != line for each in self._secrets)
        return is_known or self.is_on_screen(line) or self._is_misread_in(line)

    def hide(self, line: str) -> str:
        for each in self._secrets:
            line = each.redact(line)
        return HIDDEN_LINE if self._is_misread_in(line) else line

    def _is_misread_in(self, line: str) -> bool:
        shape = _shape(line)
        return any(_is_within(secret, shape) for secret in self._shapes())

    def _shapes(self) -> Iterator[str]:
        shapes = (_shape(value) for each in self._secrets for value in each.passwords())
        return (shape for shape in shapes if len(shape) >= SHORTEST)


def _shape(text: str) -> str:
    return text.casefold().translate(_CONFUSED)


def _is_within(secret: str, line: str) -> bool:
    matcher = SequenceMatcher(b=secret, autojunk=False)
    for start in range(max(1, len(line) - len(secret) + 1)):
        matcher.set_seq1(line[start : start + len(secret)])
        if matcher.quick_ratio() >= LIKENESS and matcher.ratio() >= LIKENESS:
            return True
    return False
