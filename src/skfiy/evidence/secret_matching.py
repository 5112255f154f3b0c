"""Finds the values of known secrets in text, however an app has encoded them."""

import json
import re
import unicodedata
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, cached_property
from html.entities import html5
from urllib.parse import quote, unquote

from skfiy.evidence.detection import SecretSpan

MAX_PATTERN_UNITS = 160
"""A longer secret is matched by its two ends, since a full pattern is slow to compile."""
MIN_TRUNCATED_PREFIX = 6
"""A secret that an ellipsis cuts short is redacted if this many characters remain."""

# Each alternative starts with a literal, which lets the engine skip to the next candidate.
_PERCENT = "%(?:25){0,2}"
_BACKSLASHES = (r"\\\\{0,3}", f"{_PERCENT}5[Cc]")
_ESCAPE = rf"(?:\\|{_PERCENT}5[Cc]){{0,3}}"
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}

_DEFAULT_CREDENTIALS = """
    admin administrator root user username test testing demo guest pass password passwd secret
    login default dev developer example sample local localhost staff owner manager editor viewer
    operator system service support public private welcome hello changeme postgres mysql redis
    mongo django grafana jenkins gitea elastic airflow ubuntu app web api token key
"""
COMMON_WORDS = frozenset(_DEFAULT_CREDENTIALS.split())
_PASSWORD_INTRO = (
    r"(?i:(?:passw(?:or)?d|pwd|\bpw|\bpass)(?:\W{0,3}[:=]| is| was)"
    r"|(?:wrong|invalid|incorrect|hint|credentials?)[^\n:]{0,20}:|[?&]p=)\s{0,3}\\?[\"'“]?"
    r"|(?i:password) [\"'“]"
)

MAX_DETECTED = 20_000
"""Further secrets are still hidden where they are detected, but are not remembered."""
MAX_DETECTED_LENGTH = 20_000
MAX_PER_SEARCH_WORD = 50
"""The most values to index under one word, such as the header that many JWTs share."""
MAX_SCANNED_WORDS = 100
"""Scanning a text for up to this many words is faster than looking up each of its words."""
GENERIC_LABEL = "hidden"
"""The label of a secret that is not remembered."""

_SEARCH_WORD = re.compile(r"%(?:25)?[0-9A-Fa-f]{2}|\\[nrt]|\\u[0-9a-f]{4}|([A-Za-z0-9]{4,})")


class DetectedSecrets:
    """The secrets that a run has detected, each of which is then recognized in any text.

    A value is indexed by its longest word, so that a search is no slower when many are known.
    """

    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        """Each secret's value, by its label."""
        self._labels: dict[str, str] = {}
        self._weak: set[str] = set()
        """The labels of values that are hidden only where they are detected."""
        self._counts: Counter[str] = Counter()
        self._spellings: dict[str, dict[str, str]] = {}
        self.search_words: list[str] = []
        """The words under which the values are indexed, in the order in which they were added."""

    def label_of(self, value: str) -> str | None:
        return self._labels.get(value)

    def add(
        self,
        value: str,
        kind: str,
        taken: Container[str],
        is_encoded: bool = False,
        is_weak: bool = False,
    ) -> str:
        """Remembers a secret, and returns its label, which is never one of `taken`."""
        decoded = unquote(value) if is_encoded else value
        if label := self._labels.get(value) or self._labels.get(decoded):
            if label in self._weak and not is_weak:
                self._weak.remove(label)
                self._index_value(value, label, kind)
            return label
        if len(self.values) >= MAX_DETECTED or len(value) > MAX_DETECTED_LENGTH:
            return GENERIC_LABEL
        while not label or label in taken:
            self._counts[kind] += 1
            label = kind if self._counts[kind] == 1 else f"{kind}-{self._counts[kind]}"
        self.values[label], self._labels[value], self._labels[decoded] = decoded, label, label
        if is_weak:
            self._weak.add(label)
        else:
            self._index_value(value, label, kind)
        return label

    def _index_value(self, value: str, label: str, kind: str) -> None:
        decoded = self.values[label]
        if _is_distinctive(decoded, kind):
            for spelling in {value, *_value_spellings(decoded, kind)}:
                if search_word := max(_SEARCH_WORD.findall(spelling), key=len, default=""):
                    alike = self._spellings.setdefault(search_word, {})
                    if len(alike) < MAX_PER_SEARCH_WORD:
                        alike[spelling] = label
                        self.search_words.append(search_word)

    def spans(self, text: str) -> Iterator[SecretSpan]:
        if len(self._spellings) <= MAX_SCANNED_WORDS and not any(
            word in text for word in list(self._spellings)
        ):
            return
        for word in _SEARCH_WORD.finditer(text):
            if alike := self._spellings.get(word[1]):
                for spelling, label in list(alike.items()):
                    start = word.start() - spelling.index(word[1])
                    if start >= 0 and text.startswith(spelling, start):
                        yield SecretSpan(start, start + len(spelling), label)


class LazyPattern:
    """A regular expression that is compiled only when a text contains its `needle`."""

    def __init__(self, source: Callable[[], str], needle: str = "") -> None:
        self._source, self.needle = source, needle

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source(), re.DOTALL)


def text_patterns(secret: str) -> list[LazyPattern]:
    """Returns patterns for any mix of raw, URL, JSON and HTML encoding, in any case and spacing."""
    forms = {secret, unicodedata.normalize("NFC", secret), unicodedata.normalize("NFD", secret)}
    # This is how UTF-8 appears on a page that declares no encoding.
    forms.add(_utf8(secret).decode("cp1252", "ignore"))
    return [_text_pattern(form.strip()) for form in sorted(forms) if form.strip()]


def base64_patterns(secret: str) -> list[LazyPattern]:
    """Returns patterns for standard and URL-safe base64, at any offset in the encoded data."""
    forms = {
        _utf8(secret),
        _utf8(json.dumps(secret, ensure_ascii=False)[1:-1]),
        json.dumps(secret)[1:-1].encode(),
        quote(_utf8(secret), safe="!*'()").encode(),
    }
    if max(secret) <= "\xff":
        forms.add(secret.encode("latin-1"))  # What btoa() encodes.
    return [spelling for form in sorted(forms) for spelling in _base64_alignments(form)]


def is_common_word(value: str) -> bool:
    """Whether a credential is also an ordinary word, such as "admin"."""
    return value.strip().lower() in COMMON_WORDS


def find_common_password(
    password: str, usernames: Iterable[str], text: str
) -> Iterator[tuple[int, int]]:
    """Finds a password that is an ordinary word, only where the text presents it as one.

    That is after "Password:" or the username, or in base64. Hiding the word everywhere would spoil
    a report, and "Django [password]" would give it away.
    """
    intros = [
        _PASSWORD_INTRO,
        *(rf"(?<![\w/.-]){re.escape(name)}(?::| ?/ ?)" for name in usernames),
    ]
    if password in text:
        pattern = rf"(?:{'|'.join(intros)})({re.escape(password)})(?![\w/-]|\.\w| [a-z])"
        yield from (match.span(1) for match in re.finditer(pattern, text))
    if (encoded := b64encode(password.encode()).decode()) in text:
        pattern = rf"(?<![\w+/]){re.escape(encoded)}(?![\w+/])"
        yield from (match.span() for match in re.finditer(pattern, text))


def _text_pattern(secret: str) -> LazyPattern:
    def source(index: int, unit: str) -> str:
        if unit.isspace():
            spaces = {*unit, " ", "\n", "\r", "\t", "\xa0"}
            forms = [r"\s", r"\+", "%2[Bb]", *_character_encodings(spaces)]
            return _regex_alternation(forms) + "{0,64}"
        if unit[0] == "\\":
            forms = [r"\\", *_character_encodings("\\")]
            return _regex_alternation(forms) + f"{{{len(unit)},{4 * len(unit)}}}"
        return _character_pattern(unit, may_be_truncated=index >= MIN_TRUNCATED_PREFIX)

    units = re.findall(r"\s+|\\+|.", secret)
    return LazyPattern(lambda: _join_unit_patterns(units, source))


@cache
def _character_pattern(character: str, may_be_truncated: bool) -> str:
    cases = {character, character.lower(), character.upper(), character.title()}
    forms = [*map(re.escape, sorted(cases)), *_character_encodings(c for c in cases if len(c) == 1)]
    if may_be_truncated:
        forms.append("(?=…)")
    return (_ESCAPE if character in "\"'/" else "") + _regex_alternation(forms)


def _character_encodings(characters: Iterable[str]) -> list[str]:
    percent, escaped, entity = set(), set(), set()
    for character in characters:
        code, utf8 = ord(character), _utf8(character)
        utf16 = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        percent.add(_PERCENT.join(utf8.hex(" ").split()))
        escaped.add("u" + f"{_ESCAPE}u".join(utf16))
        escaped.add("x" + r"\\x".join(utf8.hex(" ").split()))
        percent.add(f"{code:02x}" if code < 0x100 else "u" + "%u".join(utf16))
        if code < 0x100:
            escaped.add(f"x{code:02x}")
        if character in _SHORT_ESCAPES:
            escaped.add(_SHORT_ESCAPES[character])
        entity |= {f"#0*{code};", f"#x0*{code:x};", *_html_entity_names().get(character, ())}
    return [
        _PERCENT + _regex_alternation(sorted(percent), "i"),
        *(backslash + _regex_alternation(sorted(escaped), "i") for backslash in _BACKSLASHES),
        *(
            f"{start}(?:amp;)?" + _regex_alternation(sorted(entity), "i")
            for start in ("&", r"\\u0026")
        ),
    ]


@cache
def _html_entity_names() -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, character in html5.items():
        if name.endswith(";"):
            names.setdefault(character, []).append(name.lower())
    return names


def _base64_alignments(data: bytes) -> Iterator[LazyPattern]:
    if len(data) < 3:
        # Such a short pattern would match in any text, so only the padded form counts.
        whole = b64encode(data).decode()
        yield LazyPattern(lambda: re.escape(whole), whole)
        return
    for offset in range(3):
        yield _aligned_base64(data, offset)


def _aligned_base64(data: bytes, offset: int) -> LazyPattern:
    first_bit, last_bit = 8 * offset, 8 * (offset + len(data))
    encoded = b64encode(bytes(offset) + data).decode()
    core = encoded[-(-first_bit // 6) : last_bit // 6]

    def source() -> str:
        # The digits at the two ends share their bits with the bytes next to the secret.
        units, tail = list(core), data[len(data) - last_bit // 8 % 3 :]
        if offset:
            starts = (bytes([byte] * offset) + data[:1] for byte in range(16))
            units.insert(0, "".join({chr(b64encode(start)[offset]) for start in starts}))
        if tail:
            ends = (tail + bytes([byte << 4]) for byte in range(16))
            units.append("".join({chr(b64encode(end)[len(tail)]) for end in ends}))
        padding = f"(?:=|{_PERCENT}3[Dd]){{0,{-len(tail) % 3}}}"
        return _join_unit_patterns(units, _base64_digit_pattern) + padding

    return LazyPattern(source, max(re.split("[+/]", core[:40]), key=len))


def _base64_digit_pattern(_index: int, digits: str) -> str:
    special = {
        "+": ["[+ -]", *_character_encodings("+")],
        "/": [r"\\?/", "_", *_character_encodings("/")],
    }
    return _regex_alternation(
        form for digit in sorted(digits) for form in special.get(digit, digit)
    )


def _join_unit_patterns(units: Sequence[str], source: Callable[[int, str], str]) -> str:
    if len(units) <= MAX_PATTERN_UNITS:
        return "".join(source(index, unit) for index, unit in enumerate(units))
    start = _join_unit_patterns(units[: MAX_PATTERN_UNITS // 2], source)
    end = _join_unit_patterns(units[-MAX_PATTERN_UNITS // 4 :], source)
    between = len(units) - MAX_PATTERN_UNITS // 2 - MAX_PATTERN_UNITS // 4
    rest = len(units) - MAX_PATTERN_UNITS // 2
    return f"{start}(?:.{{{between * 3 // 4},{between * 12}}}?{end}|.{{0,{rest}}})"


def _regex_alternation(forms: Iterable[str], flags: str = "") -> str:
    return f"(?{flags}:{'|'.join(forms)})"


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _is_distinctive(value: str, kind: str) -> bool:
    """Whether a value can be hidden everywhere, unlike the word in `DB_PASSWORD=postgres`."""
    if kind in ("code", "card"):
        return len(value) >= 6
    is_wordy = re.fullmatch(r"[A-Z]?[a-z_ .-]{1,15}|[A-Z_]{1,15}|[\d.]{1,9}", value)
    return len(value) >= 6 and not is_wordy


def _value_spellings(value: str, kind: str) -> set[str]:
    data = value.encode(errors="replace")
    forms = {value, quote(data, safe=""), b64encode(data).decode().rstrip("=")}
    return forms | {re.sub(r"[ +-]", "", value)} if kind in ("code", "card") else forms
