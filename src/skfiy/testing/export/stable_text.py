"""Finds the parts of a text that another run would see again: no clocks, ids or secrets."""

import re
from dataclasses import dataclass, field

from skfiy.evidence.detection import PRIVATE_KEY
from skfiy.evidence.redaction import is_standard_label, marker_labels
from skfiy.evidence.secret_matching import GENERIC_LABEL
from skfiy.host.environment import looks_sensitive
from skfiy.policy.credentials import is_username

MAX_PHRASE = 80
MIN_TYPED = 3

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
# skfiy joins cells and options, and cuts long text, so no page shows the text across these.
_SEPARATORS = r"\s\|\s|[\x00-\x1f]|\S*…$"
_EDGE_PUNCTUATION = " ,;:-–—·•|/#([{<$€£¥=+"
_BREAK = "\x00"


def _pattern(*parts: str) -> re.Pattern[str]:
    return re.compile("|".join(parts), re.IGNORECASE | re.VERBOSE | re.ASCII)


VOLATILE_IN_NAMES = _pattern(_SEPARATORS, _TIME, _ID)
"""What to cut from a name. A plain number stays, since it may be all that sets two rows apart."""
VOLATILE_IN_RESULTS = _pattern(_SEPARATORS, _TIME, _ID, _LONG_NUMBER)
"""What to cut from text that a step made appear."""
VOLATILE_FROM_SERVER = _pattern(_SEPARATORS, _TIME, _ID, _NUMBER)
"""What to cut from text that a server sent. Its counters carry over, so every number goes."""


@dataclass
class StableText:
    """Separates a stored run's repeatable text from what is volatile or redacted."""

    labels: set[str]
    """The labels of the secrets that the run named, beyond those that every run redacts."""
    typed: list[str] = field(default_factory=list)
    """The text that the run has typed so far. It is stable, since the next run types it too."""

    def secret_in(self, text: str | None) -> str | None:
        """Returns the label of the first redacted secret in the text."""
        return next(iter(self.secrets_in(text)), None)

    def secrets_in(self, text: str | None) -> list[str]:
        if not text:
            return []
        labels = list(marker_labels(text))
        if f"[{PRIVATE_KEY}]" in text:
            labels.append(PRIVATE_KEY)
        return list(filter(self._is_label, labels))

    def unredacted(self, text: str) -> list[str]:
        """Returns the parts of the text between its redaction markers."""
        broken = _MARKER.sub(lambda found: _BREAK if self._is_label(found[1]) else found[0], text)
        return broken.split(_BREAK)

    def phrases(self, text: str, volatile: re.Pattern[str]) -> list[str]:
        """Returns the stable parts of the text, longest first."""
        found: list[str] = []
        for part in self.unredacted(text):
            typed = [m.span() for each in self.typed for m in re.finditer(re.escape(each), part)]
            start = 0
            for match in volatile.finditer(part):
                if not any(left <= match.start() and match.end() <= right for left, right in typed):
                    found.append(part[start : match.start()])
                    start = match.end()
            found.append(part[start:])
        if found == [text] and len(text) <= MAX_PHRASE:
            return [text] if text.strip() else []
        return sorted(filter(_has_a_word, map(_trim, found)), key=len, reverse=True)

    def typed_in(self, text: str) -> str | None:
        """Returns the longest typed text that this text contains as whole words."""
        found = (each for each in self.typed if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text))
        return max(found, key=len, default=None)

    def add_typed(self, text: str) -> None:
        lines = (" ".join(line.split()) for line in text.splitlines())
        self.typed += [line for line in lines if MIN_TYPED <= len(line) <= MAX_PHRASE]

    def _is_label(self, label: str) -> bool:
        is_variable = label.isupper() and (looks_sensitive(label, "") or is_username(label))
        is_built_in = is_standard_label(label) or label in (PRIVATE_KEY, GENERIC_LABEL)
        return is_built_in or is_variable or label in self.labels


def _trim(text: str) -> str:
    text = text.strip(_EDGE_PUNCTUATION).lstrip(".)]}>% ")
    return text if len(text) <= MAX_PHRASE else text[: MAX_PHRASE + 1].rsplit(" ", 1)[0]


def _has_a_word(text: str) -> bool:
    """Rules out a leftover such as the "at" or "on" beside a clock, which any page contains."""
    return sum(1 if c.isascii() else 2 for c in text if c.isalpha()) > 2
