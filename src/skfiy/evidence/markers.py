"""The markers that stand in for secrets, such as `[password]` and `[token-2]`."""

import re
from collections.abc import Callable

from skfiy.evidence.detection import KINDS

OF_FOUND = rf"(?:{'|'.join(KINDS)})(?:-\d+)?"
"""The labels of secrets that nobody named. Each value has its own."""
_MARKER = re.compile(r"\[([\w-]+)\]|%5[Bb]([\w-]+)%5[Dd]")


def is_usual(label: str) -> bool:
    """Whether any run may write it."""
    return label in ("username", "password") or bool(re.fullmatch(OF_FOUND, label))


def labels_in(text: str) -> list[str]:
    return list(dict.fromkeys(m[1] or m[2] for m in _MARKER.finditer(text) if not _is_key(m)))


def fill_in(text: str, value_of: Callable[[str], str | None]) -> str:
    """A marker whose label has no value stays."""

    def filled(match: re.Match[str]) -> str:
        return (not _is_key(match) and value_of(match[1] or match[2])) or match[0]

    return _MARKER.sub(filled, text)


def _is_key(match: re.Match[str]) -> bool:
    """As in `user[password]=…`, where the brackets are part of a parameter's name."""
    text, (start, end) = match.string, match.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    return after in ("=", "[") and (before.isalnum() or before == "]")
