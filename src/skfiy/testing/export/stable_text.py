"""Tells the text that another run would meet again from clocks, ids and what was redacted."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from skfiy.evidence.detection import PRIVATE_KEY
from skfiy.evidence.redaction import is_standard_label, marker_labels
from skfiy.evidence.secret_matching import GENERIC_LABEL
from skfiy.host.environment import looks_sensitive
from skfiy.policy.credentials import is_username

LONGEST = 80
SHORTEST_GIVEN = 3

_DAYS = "mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun"
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
)
_UNITS = r"[mµn]?s|[mhd]|(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year)s?"
_TIME = rf"""
    \d{{1,2}}:\d\d(?::\d\d)?(?:\.\d+)?(?:\s?[ap]\.?m\b\.?)?(?:\s?(?-i:[A-Z]{{1,3}}T|UTC|Z)\b)?
  | \d+[-/.]\d+[-/.]\d+T? | \d+\s?[年月日時时分秒]
  | \b(?:\d{{1,2}}\S{{0,2}}\s)?(?:{_MONTHS})\b\.?,?\s+\d+(?:st|nd|rd|th)?(?:,?\s\d{{4}})?
  | \b\d{{1,2}}\S{{0,2}}\s(?:{_MONTHS})\b | \b(?:{_DAYS})day\b | \b(?:{_DAYS})\b(?=\.?,?\s+\S*\s*\d)
  | \b(?:\d[\d.,]*\s?|an?\s|a\sfew\s)(?:{_UNITS})\b(?:\sago)?
  | \b(?:just\snow|today|yesterday|tomorrow)\b
"""
# Letters and digits in a long run are a hash, a token or a generated name.
_ID = r"\b(?=[\w-]*\d)(?=[\w-]*[a-z])[a-z\d][\w-]{5,}\b"
_LONG_NUMBER = r"\#\d+|\d{4,}(?:[.,]\d+)*"
_NUMBER = r"\#?\d+(?:[.,]\d+)*"
_MARKER = re.compile(r"\[([\w -]+)\]")
# A list of a row's cells or a select's options is not the text that a page shows.
_SEAMS = r"\s\|\s|[\x00-\x1f]|\S*…$"
_LOOSE_ENDS = " ,;:-–—·•|/#([{<$€£¥=+"
_BREAK = "\x00"


def _pattern(*parts: str) -> re.Pattern[str]:
    return re.compile("|".join(parts), re.IGNORECASE | re.VERBOSE | re.ASCII)


IN_NAMES = _pattern(_SEAMS, _TIME, _ID)
"""A plain number stays in a name, as it is often all that tells two rows apart."""
IN_RESULTS = _pattern(_SEAMS, _TIME, _ID, _LONG_NUMBER)
FROM_SERVERS = _pattern(_SEAMS, _TIME, _ID, _NUMBER)
"""A server counts on from one run to the next, so none of its numbers can be relied on."""


@dataclass
class StableText:
    labels: set[str]
    """Of the secrets that the run named, beyond those that every run hides."""
    given: list[str] = field(default_factory=list)
    """What the run has typed so far. The next run types the same, whatever it looks like."""

    def secret_in(self, text: str | None) -> str | None:
        """The label of the first thing that was redacted."""
        return next(iter(self.secrets_in(text)), None)

    def secrets_in(self, text: str | None) -> list[str]:
        labels = [*marker_labels(text or ""), *[PRIVATE_KEY] * (f"[{PRIVATE_KEY}]" in (text or ""))]
        return list(filter(self._is_label, labels))

    def unredacted(self, text: str) -> list[str]:
        """The stretches between what was redacted."""
        broken = _MARKER.sub(lambda found: _BREAK if self._is_label(found[1]) else found[0], text)
        return broken.split(_BREAK)

    def phrases(self, text: str, fleeting: re.Pattern[str]) -> list[str]:
        """Its steady stretches, the longest first."""
        found: list[str] = []
        for part in self.unredacted(text):
            given = [m.span() for each in self.given for m in re.finditer(re.escape(each), part)]
            start = 0
            for match in fleeting.finditer(part):
                if not any(left <= match.start() and match.end() <= right for left, right in given):
                    found.append(part[start : match.start()])
                    start = match.end()
            found.append(part[start:])
        if found == [text] and len(text) <= LONGEST:
            return [text] if text.strip() else []
        return sorted(filter(_has_a_word, map(_tidy, found)), key=len, reverse=True)

    def typed_in(self, text: str) -> str | None:
        """The longest thing typed that it holds as whole words."""
        held = (each for each in self.given if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text))
        return max(held, key=len, default=None)

    def note_typed(self, texts: Iterable[str]) -> None:
        lines = (" ".join(line.split()) for text in texts for line in text.splitlines())
        self.given += [line for line in lines if SHORTEST_GIVEN <= len(line) <= LONGEST]

    def _is_label(self, label: str) -> bool:
        is_variable = label.isupper() and (looks_sensitive(label, "") or is_username(label))
        is_own = is_standard_label(label) or label in (PRIVATE_KEY, GENERIC_LABEL)
        return is_own or is_variable or label in self.labels


def _tidy(text: str) -> str:
    text = text.strip(_LOOSE_ENDS).lstrip(".)]}>% ")
    return text if len(text) <= LONGEST else text[: LONGEST + 1].rsplit(" ", 1)[0]


def _has_a_word(text: str) -> bool:
    """What is left around a clock may be a mere "at" or "on", which any page holds."""
    return sum(1 if c.isascii() else 2 for c in text if c.isalpha()) > 2
