"""The secrets that a run has come across. Each gets a label, and is then known anywhere."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Container, Iterator
from urllib.parse import quote, unquote

from skfiy.evidence.detection import Span

MOST = 20_000
"""Past so many, a secret is still hidden where it is detected, but is not remembered."""
LONGEST = 20_000
MOST_ALIKE = 50
"""Of values that share their longest word, such as the header of a JWT."""
FEW = 100
"""To search a text for so many words is quicker than to look each of its words up."""
UNLABELLED = "hidden"

_ANCHOR = re.compile(r"%(?:25)?[0-9A-Fa-f]{2}|\\[nrt]|\\u[0-9a-f]{4}|([A-Za-z0-9]{4,})")


class FoundSecrets:
    """A value is looked up by its longest word, so a search takes no longer when many are known."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        """By label."""
        self._labels: dict[str, str] = {}
        self._weak: set[str] = set()
        """Labels of values that are hidden only where they are detected."""
        self._counts: Counter[str] = Counter()
        self._spellings: dict[str, dict[str, str]] = {}
        self.anchors: list[str] = []
        """The words by which values are looked up, in the order in which they were learned."""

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
        meant = unquote(value) if is_encoded else value
        if label := self._labels.get(value) or self._labels.get(meant):
            if label in self._weak and not is_weak:
                self._weak.remove(label)
                self._index(value, label, kind)
            return label
        if len(self.values) >= MOST or len(value) > LONGEST:
            return UNLABELLED
        while not label or label in taken:
            self._counts[kind] += 1
            label = kind if self._counts[kind] == 1 else f"{kind}-{self._counts[kind]}"
        self.values[label], self._labels[value], self._labels[meant] = meant, label, label
        if is_weak:
            self._weak.add(label)
        else:
            self._index(value, label, kind)
        return label

    def _index(self, value: str, label: str, kind: str) -> None:
        meant = self.values[label]
        if _is_distinctive(meant, kind):
            for spelling in {value, *_spellings(meant, kind)}:
                if anchor := max(_ANCHOR.findall(spelling), key=len, default=""):
                    alike = self._spellings.setdefault(anchor, {})
                    if len(alike) < MOST_ALIKE:
                        alike[spelling] = label
                        self.anchors.append(anchor)

    def spans(self, text: str) -> Iterator[Span]:
        if len(self._spellings) <= FEW and not any(word in text for word in list(self._spellings)):
            return
        for word in _ANCHOR.finditer(text):
            if alike := self._spellings.get(word[1]):
                for spelling, label in list(alike.items()):
                    start = word.start() - spelling.index(word[1])
                    if start >= 0 and text.startswith(spelling, start):
                        yield Span(start, start + len(spelling), label)


def _is_distinctive(value: str, kind: str) -> bool:
    """Otherwise it may be a word or a number of any text, as in `DB_PASSWORD=postgres`."""
    if kind in ("code", "card"):
        return len(value) >= 6
    is_wordy = re.fullmatch(r"[A-Z]?[a-z_ .-]{1,15}|[A-Z_]{1,15}|[\d.]{1,9}", value)
    return len(value) >= 6 and not is_wordy


def _spellings(value: str, kind: str) -> set[str]:
    data = value.encode(errors="replace")
    forms = {value, quote(data, safe=""), b64encode(data).decode().rstrip("=")}
    return forms | {re.sub(r"[ +-]", "", value)} if kind in ("code", "card") else forms
