"""Tells which values of headers, cookies and site storage are secrets, and hides those.

Hiding every value would spoil ordinary text, since sites also store values such as `dark` and `1`.
"""

import re
from collections.abc import Iterator
from itertools import count
from urllib.parse import unquote

import msgspec

from skfiy.evidence.redaction import Secrets
from skfiy.evidence.secret_matching import GENERIC_LABEL

MIN_NAMED = 6
"""A shorter value is ordinary, whatever its name."""
MIN_MIXED, MIN_OPAQUE = 8, 16
"""The lengths from which a word with digits and letters, and any word, may be a secret."""
MAX_DEPTH = 8
MAX_WORDY = 20
"""The most word-like secrets to hide from one source, since each slows every redaction."""

_SECRET_NAME = re.compile(
    r"auth(?!or(?!iz))|bypass|cookie|credential|[cx]srf|jwt|key|pass|remember|secret|sess|sid\b"
    r"|signature|token",
    re.IGNORECASE,
)
_SWITCH = re.compile(r"(?:dis|en)abled|(?:in)?active|undefined|accepted|expired", re.IGNORECASE)
_ORDINARY = re.compile(
    r"""(?:https?://|/).*                      # An address, whose tokens are detected anyway.
    | [^@]+@[^@]+\.[a-z]+
    | \d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?
    | v?\d+(?:\.\d+){1,2} | \d+x\d+
    | [A-Za-z]+/[A-Za-z_/+.-]{1,30}            # A time zone, or a media type.
    """,
    re.VERBOSE,
)


def is_secret_value(name: str, value: str, is_private: bool = False) -> bool:
    """Goes by the name and the value's shape. `is_private` says that scripts cannot read it."""
    if is_private or _SECRET_NAME.search(name):
        return len(value) >= MIN_NAMED and not _SWITCH.fullmatch(value)
    if len(value) < MIN_MIXED or re.search(r"\s", value) or _ORDINARY.fullmatch(value):
        return False
    is_mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return value.isascii() and (len(value) >= MIN_OPAQUE or bool(is_mixed))


def hide_header(secrets: Secrets, line: str) -> None:
    """Hides the secret part of `NAME: VALUE`, which for `Bearer TOKEN` is the token."""
    name, _, value = (part.strip() for part in line.partition(":"))
    if name.lower() == "cookie":
        pairs = [cookie.strip().partition("=")[::2] for cookie in value.split(";")]
    elif name.lower().endswith("authorization"):
        return hide_given(secrets, value.partition(" ")[2].strip() or value, "token")
    else:
        pairs = [(name, value)]
    for each_name, each_value in pairs:
        if is_secret_value(each_name, each_value):
            hide_given(secrets, each_value, "token")
    return None


def hide_given(secrets: Secrets, value: str, kind: str) -> None:
    """Hides a secret of `begin` under a label of its own, from which an export can take it."""
    if secrets.redact_known(value) == value:
        labels = (kind if number == 1 else f"{kind}-{number}" for number in count(1))
        secrets.add(value, next(label for label in labels if not secrets.has_label(label)))


def hide_stored_values(secrets: Secrets, values: Iterator[tuple[str, object, bool]]) -> None:
    """Hides the secrets among these names and values, each with its `is_private`."""
    wordy = 0
    for stored_name, stored, is_private in values:
        for name, value in _strings_in(stored_name, stored, MAX_DEPTH):
            if not is_secret_value(name, value, is_private and name == stored_name):
                continue
            for form in {value, unquote(value)}:
                secrets.add_detected(form, "secret")
            # A detected secret that looks like a word is hidden only beside its name.
            if wordy < MAX_WORDY and secrets.redact_known(value) == value:
                wordy += 1
                secrets.add(value, GENERIC_LABEL, whole_word=True)


def _strings_in(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    """Yields a value with its name, or if it is JSON each of its strings with that one's key."""
    if depth and isinstance(value, str) and value.startswith(("{", "[", '"', "%7B")):
        try:
            decoded = msgspec.json.decode(unquote(value) if value[0] == "%" else value)
        except (msgspec.DecodeError, RecursionError):
            yield name, value
        else:
            yield from _strings_in(name, decoded, depth - 1)
    elif isinstance(value, str):
        yield name, value
    elif depth and isinstance(value, dict):
        for key, each in value.items():
            yield from _strings_in(key, each, depth - 1)
    elif depth and isinstance(value, list):
        for each in value:
            yield from _strings_in(name, each, depth - 1)
