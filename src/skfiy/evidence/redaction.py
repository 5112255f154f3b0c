"""Replaces secrets in text and data with markers such as `[password]` and `[token-2]`.

A named secret is one that the run was given. A detected secret is one that it came across.
"""

import dataclasses
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from enum import Enum
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args, get_origin
from urllib.parse import quote

import msgspec

from skfiy.evidence.detection import (
    PRIVATE_KEY,
    SECRET_KINDS,
    SecretSpan,
    detect,
    secret_kind_of_field,
)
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
"""Matches the label of a detected secret. Each value has its own label."""
_MARKER = re.compile(r"\[([\w-]+)\]|%5[Bb]([\w-]+)%5[Dd]")

T = TypeVar("T")

MIN_SUBSTRING = 4
"""A shorter secret is redacted only as a whole word, or it would match in every text."""
MIN_WORD_SUBSTRING = 8
"""Like `MIN_SUBSTRING`, for a secret of only letters or only digits."""

# Fields that skfiy fills, and that a caller or an audit must get back unchanged.
_ID_FIELDS = {
    "id",
    "run",
    "run_id",
    "approval",
    "approval_id",
    "goal",
    "tab",
    "ref",
    "to_ref",
    "within",
}
_KEYWORD_FIELDS = {"action", "kind", "role", "level", "secret", "front", "version", "code"}
_FILE_FIELDS = {"run_dir", "report", "screenshot", "file", "path", "sha256"}
UNREDACTED_FIELDS = _ID_FIELDS | _KEYWORD_FIELDS | _FILE_FIELDS | {"tree", "undo_id"}
CONDITION_FIELDS = {"condition", "expect", "done_when", "false_at_start"}

_PRESERVED = rf"\[ref=e\d+\]|--(?:ref|to-ref|within) e\d+\b|\[{DETECTED_LABEL}\]"
_ENDS_WITH_ESCAPE = re.compile(r"(?:%(?:25)*[0-9a-f]{2}|\\[nrt]|\\u[0-9a-f]{4})$", re.IGNORECASE)
_URL_SO_FAR = re.compile(r"""https?://[^\s"<>]*+\Z""")
_SHELL_SYNTAX = re.compile(r"[\s;|&<>`(]")
_MAX_URL_CONTEXT = 2000

MIN_OCR_SECRET = 6
"""A shorter secret resembles too many words, so it must be read exactly."""
MIN_OCR_SIMILARITY = 0.7
HIDDEN_LINE = "[a line that may hold a secret]"
_OCR_CONFUSIONS = str.maketrans("0o1li|!5s8b2z9g.,", "001111155882299..", " ")


class _SecretPattern(NamedTuple):
    """One encoding of a named secret, and the label that replaces it."""

    regex: LazyPattern
    label: str
    whole_word: bool


class Secrets:
    """The values that a run must never show, each with the label that replaces it."""

    def __init__(self) -> None:
        self._known: set[tuple[str, bool]] = set()
        self._named: dict[str, str] = {}
        """The named secrets, by label."""
        self._reserved: set[str] = set()
        """The labels that `--secret` can read, which a detected secret must not get."""
        self._patterns: list[_SecretPattern] = []
        self._common: dict[str, str] = {}
        """The labels of the passwords that are common words."""
        self._typed: dict[tuple[str, str], str] = {}
        """The label of each secret that was typed, by the field's name and the value."""
        self._typed_unmasked: dict[tuple[str, str], str] = {}
        """The typed secrets that their fields display in clear text."""
        self._entered_passwords: dict[str, str] = {}
        """The label of each value that was entered as a password, or that is the run's password."""
        self._detected = DetectedSecrets()
        self._in_urls: dict[tuple[str, str], str] = {}
        """How a URL encoded a secret, by the URL's origin and the secret's label."""
        self._preserved = re.compile(_PRESERVED)

    @classmethod
    def of(cls, credentials: Credentials) -> "Secrets":
        secrets = cls()
        secrets._reserved |= credentials.names
        for label, value in credentials.values().items():
            secrets.add(value, label, whole_word=is_username(label))
            if label == "password":
                secrets.label_password(value, label)
        return secrets

    @classmethod
    def of_caller(cls, caller: Caller) -> "Secrets":
        """Returns the secrets in the caller's environment, to redact an answer outside any run."""
        return cls.of(Credentials.load(Begin(), caller))

    def add(self, value: str, label: str, whole_word: bool = False) -> bool:
        """Adds a named secret. Returns whether it is new, so that earlier output may contain it."""
        if not value.strip() or {(value, whole_word), (value, False)} & self._known:
            return False
        self._known.add((value, whole_word))
        self._named.setdefault(label, value)
        self._reserved.add(label)
        self._detected.search_words.append("")
        stripped = value.strip()
        if not is_common_word(value):
            is_word = stripped.isascii() and (stripped.isalpha() or stripped.isdigit())
            whole_word = whole_word or len(stripped) < (
                MIN_WORD_SUBSTRING if is_word else MIN_SUBSTRING
            )
            self._patterns += [
                _SecretPattern(pattern, label, whole_word) for pattern in text_patterns(value)
            ]
            self._patterns += [
                _SecretPattern(pattern, label, False) for pattern in base64_patterns(value)
            ]
        elif not is_username(label):
            self._common[stripped] = label
        self._preserved = re.compile(
            "|".join([_PRESERVED, *(re.escape(f"[{x}]") for x in self._named)])
        )
        return True

    def label_password(self, value: str, name: str | None) -> str:
        """Returns the label for an entered password: the name that it was given by, or a number.

        Different passwords get different labels, so that an export can tell them apart.
        """
        entered = self._entered_passwords
        if not (label := name or entered.get(value)):
            numbered = (f"password-{number}" for number in itertools.count(2))
            free = (each for each in numbered if each not in {*self._reserved, *entered.values()})
            label = next(free) if "password" in entered.values() else "password"
        entered.setdefault(value, label)
        return label

    def add_detected(self, value: str, kind: str) -> str:
        """Adds a secret that was recognized by the field it was typed into. Returns its label."""
        return self._detected.add(value, kind, self._reserved)

    def add_field_value(self, field: str, value: str, label: str, is_shown: bool) -> None:
        """Hides a value in this field, even if it is too short or common to hide elsewhere."""
        self._typed[field, value] = label
        if is_shown:
            self._typed_unmasked[field, value] = label

    @property
    def detected(self) -> Mapping[str, str]:
        """The detected secrets, by label."""
        return self._detected.values

    def has_label(self, label: str) -> bool:
        return label in self._reserved or label in self.detected

    def redact(self, text: str) -> str:
        """Replaces every secret with its marker, and remembers any new one that it detects."""
        known = [*self._named_secret_spans(text), *self._detected.spans(text)]
        detected, count = detect(text), len(self._detected.search_words)
        if not known and not detected:
            return text
        spans = self._assign_labels(text, known, detected)
        if len(self._detected.search_words) > count:
            spans = _merge_spans([*spans, *self._detected.spans(text)])
        if "://" in text:
            for span in spans:
                self._remember_url_form(text, span)
        return _insert_markers(text, spans)

    def mask(self, text: str) -> str:
        """Replaces every secret with `[hidden]`. It remembers nothing, so it suits partial text."""
        spans = _merge_spans(
            [*self._named_secret_spans(text), *self._detected.spans(text), *detect(text)]
        )
        return _insert_markers(text, [span._replace(label="hidden") for span in spans])

    def found_in(self, text: str) -> dict[str, str]:
        """Returns the label of each secret in the text but a username, and remembers nothing."""
        spans = (*detect(text), *self._detected.spans(text), *self._named_secret_spans(text))
        return {
            text[each.start : each.end]: each.label for each in spans if not is_username(each.label)
        }

    def redact_known(self, text: str) -> str:
        """Redacts only the secrets that are already known. It suits text from another run."""
        return _insert_markers(
            text, _merge_spans([*self._named_secret_spans(text), *self._detected.spans(text)])
        )

    def redact_command(self, line: str) -> str:
        """Redacts a command for a person to approve. A value that could run code stays visible."""
        unnamed = (*self._detected.spans(line), *detect(line))
        inert = (span for span in unnamed if not _SHELL_SYNTAX.search(line, *span[:2]))
        return _insert_markers(line, _merge_spans([*self._named_secret_spans(line), *inert]))

    def redact_data(self, value: T) -> T:
        """Redacts all the text in a data structure. Parts that change are copied."""
        count = len(self._detected.search_words)
        redacted = self._redact_value(value)
        # An earlier field may contain a secret that was only detected in a later one.
        return cast(
            T, self._redact_value(value) if len(self._detected.search_words) > count else redacted
        )

    def contains_secret(self, content: str | bytes, include_weak: bool = True) -> bool:
        """Whether there is any secret other than a username. It is safe to call from a thread."""
        text = content if isinstance(content, str) else content.decode(errors="replace")
        if self.contains_named_secret(text) or any(self._detected.spans(text)):
            return True
        # Binary data would match some pattern by chance.
        return "\0" not in text and any(include_weak or not span.is_weak for span in detect(text))

    def contains_named_secret(self, text: str) -> bool:
        """Whether there is a named secret other than a username."""
        return any(not is_username(span.label) for span in self._named_secret_spans(text))

    def is_on_screen(self, text: str) -> bool:
        """Whether text from a screen shows a secret, even one that wraps across lines."""
        lines = text.split("\n")
        entered = (
            word for (_, word), label in self._typed_unmasked.items() if not is_username(label)
        )
        return (
            self.contains_secret(text, include_weak=False)
            or (len(lines) > 1 and self.contains_named_secret("".join(lines)))
            or any(word in lines for word in entered)
        )

    def restore_url(self, url: str, origin: str, is_own: bool) -> str:
        """Replaces a URL's markers with the values that URLs of the same origin contained.

        If the origin is the run's own, usernames and detected secrets are restored too.
        """

        def value_of(label: str) -> str | None:
            if spelled := self._in_urls.get((origin, label)):
                return spelled
            value = self._named.get(label) if is_username(label) else self.detected.get(label)
            return quote(value, safe="") if value and is_own else None

        return replace_markers(url, value_of)

    def restore_username(self, text: str) -> str:
        """Restores usernames in text that is only compared with the app's, like a target's name."""
        return replace_markers(
            text, lambda label: self._named.get(label) if is_username(label) else None
        )

    def passwords(self) -> list[str]:
        """Returns the named secrets, except usernames and common words."""
        return [
            value for value, is_name in self._known if not is_name and not is_common_word(value)
        ]

    @property
    def search_words(self) -> Sequence[str]:
        """Returns, for each secret, a word that appears in any text that contains it.

        A named secret has many encodings, so its word is the empty string.
        """
        return self._detected.search_words

    def __len__(self) -> int:
        return len(self._known) + len(self._detected.values)

    def __repr__(self) -> str:
        return f"Secrets({len(self)} hidden)"

    def _assign_labels(
        self, text: str, known: list[SecretSpan], detected: tuple[SecretSpan, ...]
    ) -> list[SecretSpan]:
        """Merges overlapping spans, and labels each newly detected secret."""
        named = {
            (span.start, span.end): span.label
            for span in known
            if span.label in self._named and not is_username(span.label)
        }
        spans, fresh = [], set(detected) - set(known)
        for group in _group_overlapping([*known, *detected]):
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
        # A private key or a truncated secret is not worth remembering.
        if span.label == PRIVATE_KEY or text.startswith(ELLIPSIS, span.end):
            return self._detected.label_of(value) or span.label
        before = text[max(0, span.start - 200) : span.start]
        is_encoded = "%" in value and bool(re.search(r"[?&#]|://", before))
        return self._detected.add(value, span.label, self._reserved, is_encoded, span.is_weak)

    def _remember_url_form(self, text: str, span: SecretSpan) -> None:
        reach = max(0, span.start - _MAX_URL_CONTEXT)
        word = max(text.rfind(" ", reach, span.start), text.rfind("\n", reach, span.start), reach)
        if url := _URL_SO_FAR.search(text, word, span.start):
            whole = text[url.start() : span.end + _MAX_URL_CONTEXT].split(maxsplit=1)[0]
            self._in_urls[origin_of(whole), span.label] = text[span.start : span.end]

    def _named_secret_spans(self, text: str) -> Iterator[SecretSpan]:
        for entry in self._patterns:
            if entry.regex.needle in text:
                yield from self._pattern_spans(entry, text)
        for password, label in self._common.items():
            usernames = [value for name, value in self._named.items() if is_username(name)]
            yield from (
                SecretSpan(*place, label)
                for place in find_common_password(password, usernames, text)
            )

    def _pattern_spans(self, entry: _SecretPattern, text: str) -> Iterator[SecretSpan]:
        position = 0
        while match := entry.regex.pattern.search(text, position):
            start, end = match.span()
            is_partial = entry.whole_word and not _is_whole_word(text, start, end)
            if is_partial or self._is_in_preserved_text(text, start, end):
                position = start + 1
            else:
                yield SecretSpan(start, end, entry.label)
                position = end

    def _is_in_preserved_text(self, text: str, start: int, end: int) -> bool:
        near = self._preserved.finditer(text, max(0, start - 80), end + 80)
        return any(preserved.start() <= start and end <= preserved.end() for preserved in near)

    def _redact_value(self, value: Any, name: str = "", limit: int | None = None) -> Any:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self._redact_field(value, name)[:limit]
        if isinstance(value, msgspec.Struct):
            limits, value = _text_fields(type(value)), self._with_fields_hidden(value)
            changed = self._redacted_fields(value, limits)
            return msgspec.structs.replace(value, **changed) if changed else value
        if isinstance(value, list | tuple):
            items = [self._redact_value(item, name, limit) for item in value]
            if all(map(operator.is_, items, value)):
                return value
            return getattr(type(value), "_make", type(value))(items)
        if isinstance(value, dict):
            return {
                key: self._redact_value(self._redact_field_value(key, item))
                for key, item in value.items()
            }
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = dict.fromkeys(field.name for field in dataclasses.fields(value) if field.init)
            return dataclasses.replace(value, **self._redacted_fields(value, names))
        return value

    def _redacted_fields(self, owner: object, limits: dict[str, int | None]) -> dict[str, Any]:
        changed = {}
        for name, limit in limits.items():
            value = getattr(owner, name)
            is_exempt = name == "states" or (name in UNREDACTED_FIELDS and isinstance(value, str))
            if not value or is_exempt:
                continue
            if (copy := self._redact_value(value, name, limit)) is not value:
                changed[name] = copy
        return changed

    def _with_fields_hidden(self, struct: msgspec.Struct) -> msgspec.Struct:
        if isinstance(struct, Element) and struct.value:
            return msgspec.structs.replace(
                struct, value=self._redact_field_value(struct.name, struct.value)
            )
        if isinstance(struct, Change) and struct.element and struct.was:
            was = self._redact_field_value(struct.element.name, struct.was)
            return msgspec.structs.replace(struct, was=was)
        if isinstance(struct, Step) and struct.target and self._typed:
            field = struct.target.name
            results = [
                msgspec.structs.replace(
                    each,
                    condition=self._redact_condition(field, each.condition),
                    found=self._redact_condition(field, each.found),
                )
                for each in struct.conditions
            ]
            reason = self._redact_condition(field, struct.reason)
            return msgspec.structs.replace(struct, conditions=results, reason=reason)
        if isinstance(struct, StepEntry) and struct.answer.target and self._typed:
            field = struct.answer.target.name
            act, check = (
                x and self._redact_command_fields(field, x) for x in (struct.act, struct.check)
            )
            return msgspec.structs.replace(struct, act=act, check=check)
        return struct

    def _redact_command_fields(self, field: str, command: Act | Check) -> Act | Check:
        expect = tuple(self._redact_condition(field, each) for each in command.expect)
        if isinstance(command, Act) and (typed := (command.text or "").strip("\n")):
            label = self._typed.get((field, typed))
            text = command.text and label and command.text.replace(typed, f"[{label}]")
            command = msgspec.structs.replace(command, text=text or command.text)
        return msgspec.structs.replace(command, expect=expect)

    def _redact_condition(self, field: str, text: str) -> str:
        """Hides a secret that was typed into the field, in a condition or in its result."""
        for (name, value), label in self._typed.items():
            if name == field and value in text:
                whole = rf'(?:^|(?<=value=)|(?<=")){re.escape(value)}(?=$|[" ])'
                text = re.sub(whole, f"[{label}]", text)
        return text

    def _redact_field_value(self, name: object, value: T) -> T | str:
        """Returns a field's or header's value, or a marker if its name shows it is a secret."""
        if not isinstance(name, str) or not isinstance(value, str):
            return value
        label = self._typed_unmasked.get((name, value))
        if (
            not label
            and (kind := secret_kind_of_field(name, value))
            and self.redact(value) == value
        ):
            label = self.add_detected(value, kind)
        return f"[{label}]" if label else value

    def _redact_field(self, text: str, name: str) -> str:
        if name in CONDITION_FIELDS:
            kind, equals, operand = text.partition("=")
            if kind in KINDS:
                return kind + equals + self.redact(operand)
        return self.redact(text)


class OcrRedactor:
    """Redacts text that OCR has read, in which one misread letter must not expose a secret."""

    def __init__(self, secrets: list[Secrets]) -> None:
        self._secrets = secrets

    @property
    def has_secrets(self) -> bool:
        return any(map(len, self._secrets))

    def is_on_screen(self, text: str) -> bool:
        return any(each.is_on_screen(text) for each in self._secrets)

    def may_contain_secret(self, line: str) -> bool:
        is_known = any(each.redact_known(line) != line for each in self._secrets)
        return is_known or self.is_on_screen(line) or self._has_misread_secret(line)

    def hide(self, line: str) -> str:
        for each in self._secrets:
            line = each.redact(line)
        return HIDDEN_LINE if self._has_misread_secret(line) else line

    def _has_misread_secret(self, line: str) -> bool:
        normalized = _ocr_normalize(line)
        return any(_nearly_contains(normalized, secret) for secret in self._normalized_passwords())

    def _normalized_passwords(self) -> Iterator[str]:
        passwords = (_ocr_normalize(value) for each in self._secrets for value in each.passwords())
        return (normalized for normalized in passwords if len(normalized) >= MIN_OCR_SECRET)


def is_standard_label(label: str) -> bool:
    """Whether a marker's label is built in, and not the name of one run's secret."""
    return label == "username" or bool(re.fullmatch(rf"password(?:-\d+)?|{DETECTED_LABEL}", label))


def marker_labels(text: str) -> list[str]:
    """Returns the labels of the markers in the text, without duplicates."""
    return list(
        dict.fromkeys(m[1] or m[2] for m in _MARKER.finditer(text) if not _is_parameter_name(m))
    )


def replace_markers(text: str, value_of: Callable[[str], str | None]) -> str:
    """Replaces each marker with its label's value. A marker with no value is left as it is."""

    def replacement(match: re.Match[str]) -> str:
        return (not _is_parameter_name(match) and value_of(match[1] or match[2])) or match[0]

    return _MARKER.sub(replacement, text)


def _is_parameter_name(match: re.Match[str]) -> bool:
    """Whether the brackets are part of a parameter's name, as in `user[password]=…`."""
    text, (start, end) = match.string, match.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    return after in ("=", "[") and (before.isalnum() or before == "]")


def _group_overlapping(spans: list[SecretSpan]) -> Iterator[list[SecretSpan]]:
    """Groups spans that overlap. Each group becomes one marker, so that no fragment is left."""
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


def _insert_markers(text: str, spans: list[SecretSpan]) -> str:
    pieces, done = [], 0
    for start, end, label, _ in spans:
        pieces += [text[done:start], f"[{label}]"]
        done = end
    return "".join([*pieces, text[done:]])


def _merge_spans(spans: list[SecretSpan]) -> list[SecretSpan]:
    return [g[0]._replace(end=max(span.end for span in g)) for g in _group_overlapping(spans)]


@cache
def _text_fields(struct: type[msgspec.Struct]) -> dict[str, int | None]:
    """Returns the fields that may contain free text, each with its maximum length, if any."""
    fields = {}
    for field in msgspec.structs.fields(struct):
        parts = list(_type_parts(field.type))
        if str in parts or not any(get_origin(part) is Literal for part in parts):
            limits = (part.max_length for part in parts if isinstance(part, msgspec.Meta))
            fields[field.name] = next(filter(None, limits), None)
    return fields


def _type_parts(annotation: object) -> Iterator[object]:
    yield annotation
    for argument in get_args(annotation):
        yield from _type_parts(argument)


def _is_whole_word(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 8) : start]
    follows_letter = _are_word_characters(before[-1:], text[start])
    joins_before = follows_letter and not _ENDS_WITH_ESCAPE.search(before)
    return not joins_before and not _are_word_characters(text[end - 1], text[end : end + 1])


def _are_word_characters(*characters: str) -> bool:
    # Chinese, Japanese and Korean put no space around a name.
    return all((c.isalnum() or c == "_") and c < "\u2e80" for c in characters)


def _ocr_normalize(text: str) -> str:
    return text.casefold().translate(_OCR_CONFUSIONS)


def _nearly_contains(line: str, secret: str) -> bool:
    matcher = SequenceMatcher(b=secret, autojunk=False)
    for start in range(max(1, len(line) - len(secret) + 1)):
        matcher.set_seq1(line[start : start + len(secret)])
        if matcher.quick_ratio() >= MIN_OCR_SIMILARITY and matcher.ratio() >= MIN_OCR_SIMILARITY:
            return True
    return False
