"""Infers conditions from a step's effects, without the clocks, ids and secrets that vary by run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from urllib.parse import urlsplit

from skfiy.evidence.detection import PRIVATE_KEY
from skfiy.evidence.redaction import is_standard_label, marker_labels
from skfiy.evidence.secret_matching import GENERIC_LABEL
from skfiy.host.environment import looks_sensitive
from skfiy.model.entries import StepEntry
from skfiy.model.file_plans import FilePlan
from skfiy.model.steps import Change, Step, TerminalOutcome
from skfiy.policy.credentials import is_username

MAX_PHRASE = 80
MIN_TYPED = 3
MAX_MOVES = 3
MAX_LINES = 20
SHORT_TEXT_WORDS = 3
BEACON_RESPONSE = ("POST", 204)
# Any other role may get its name from an invisible label.
TEXT_ROLES = ("text", "heading", "paragraph")
CONTAINER_TEXT_ROLES = (*TEXT_ROLES, "listitem", "row", "alert", "status", "generic", "cell")
ROW_ROLES = ("listitem", "row", "article")
TOGGLE_ROLES = ("checkbox", "switch", "radio", "menuitemcheckbox", "menuitemradio")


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


def _compile_alternatives(*parts: str) -> re.Pattern[str]:
    return re.compile("|".join(parts), re.IGNORECASE | re.VERBOSE | re.ASCII)


VOLATILE_IN_NAMES = _compile_alternatives(_SEPARATORS, _TIME, _ID)
"""What to cut from a name. A plain number stays, since it may be all that sets two rows apart."""
VOLATILE_IN_RESULTS = _compile_alternatives(_SEPARATORS, _TIME, _ID, _LONG_NUMBER)
"""What to cut from text that a step made appear."""
VOLATILE_FROM_SERVER = _compile_alternatives(_SEPARATORS, _TIME, _ID, _NUMBER)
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
        return list(filter(self._is_secret, labels))

    def unredacted(self, text: str) -> list[str]:
        """Returns the parts of the text between its redaction markers."""
        broken = _MARKER.sub(lambda found: _BREAK if self._is_secret(found[1]) else found[0], text)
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
        return sorted(filter(_has_a_word, map(_trim_phrase, found)), key=len, reverse=True)

    def typed_in(self, text: str) -> str | None:
        """Returns the longest typed text that this text contains as whole words."""
        found = (each for each in self.typed if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text))
        return max(found, key=len, default=None)

    def add_typed(self, text: str) -> None:
        lines = (" ".join(line.split()) for line in text.splitlines())
        self.typed += [line for line in lines if MIN_TYPED <= len(line) <= MAX_PHRASE]

    def _is_secret(self, label: str) -> bool:
        is_variable = label.isupper() and (looks_sensitive(label, "") or is_username(label))
        is_built_in = is_standard_label(label) or label in (PRIVATE_KEY, GENERIC_LABEL)
        return is_built_in or is_variable or label in self.labels


def _trim_phrase(text: str) -> str:
    text = text.strip(_EDGE_PUNCTUATION).lstrip(".)]}>% ")
    return text if len(text) <= MAX_PHRASE else text[: MAX_PHRASE + 1].rsplit(" ", 1)[0]


def _has_a_word(text: str) -> bool:
    """Tells whether a phrase is more than a leftover such as "at", which any page contains."""
    return sum(1 if c.isascii() else 2 for c in text if c.isalpha()) > 2


def routine_paths(steps: Sequence[StepEntry]) -> set[str]:
    """Returns the paths that different steps all wrote to, such as a heartbeat or a log."""
    writes = {
        (urlsplit(request.url).path, step.answer.action, str(step.answer.target))
        for step in steps
        for request in step.answer.requests
        if request.is_write
    }
    return {path for path, count in Counter(path for path, *_ in writes).items() if count > 1}


def infer_conditions(
    entry: StepEntry, url_before: str, stable: StableText, routine: set[str]
) -> list[str]:
    answer = entry.answer
    if answer.plan:
        return _file_conditions(answer.plan, stable)
    if answer.terminal:
        return _terminal_conditions(answer.terminal, stable)
    kinds = {change.kind for change in answer.changes}
    is_from_server = bool(answer.requests) or "page" in kinds
    volatile = VOLATILE_FROM_SERVER if is_from_server else VOLATILE_IN_RESULTS
    shown = next(_new_texts(answer.changes, stable, volatile), None)
    conditions = [
        _toggle_condition(entry),
        f"text={shown}" if shown else _removal_condition(answer.changes, stable),
    ]
    if kinds & {"url", "page", "tab"}:
        conditions.append(_url_condition(entry.url, url_before, stable))
    conditions += [kind for kind in ("dialog", "download") if kind in kinds]
    conditions.append(_request_condition(answer, url_before, stable, routine))
    return list(filter(None, conditions))


def _file_conditions(plan: FilePlan, stable: StableText) -> list[str]:
    """Returns conditions for a plan's last moves, as a later move may undo an earlier one."""
    exists: dict[str, bool] = {}
    for move in [move for move in plan.moves if move.state == "done"][-MAX_MOVES:]:
        if move.kind not in ("copy", "discard"):
            exists[move.name] = move.kind in ("mkdir", "restore")
        if move.to:
            exists[move.to] = True
    # On a disk that ignores case, a file whose name only changed case is still at its old path.
    kept = {path.casefold() for path, is_present in exists.items() if is_present}
    return [
        f"{'text' if is_present else 'no-text'}={path}"
        for path, is_present in exists.items()
        if not stable.secret_in(path) and (is_present or path.casefold() not in kept)
    ]


def _terminal_conditions(outcome: TerminalOutcome, stable: StableText) -> list[str]:
    conditions = [] if outcome.code is None else [f"exit={outcome.code}"]
    # A screen includes earlier output, and a running command's output is incomplete.
    if outcome.is_screen or outcome.state == "running":
        return conditions
    for line in islice(reversed(outcome.output.splitlines()), MAX_LINES):
        for text in stable.phrases(" ".join(line.split()), VOLATILE_IN_RESULTS):
            if "/" not in text:  # A path may differ on another machine.
                return [*conditions, f"text={text}"]
    return conditions


def _new_texts(
    changes: list[Change], stable: StableText, volatile: re.Pattern[str]
) -> Iterator[str]:
    """Yields the phrases that appeared. Those with typed text come first, as they prove most."""
    old = "\n".join(
        change.was or (change.element.name if change.element else "")
        for change in changes
        if change.was or change.kind == "disappeared"
    )
    texts = [
        part
        for change in sorted(changes, key=_is_named)
        for part in _new_words_first(_visible_text(change), change.was or "")
    ]
    phrases = [each for text in texts for each in stable.phrases(text, volatile) if each not in old]
    return iter(sorted(phrases, key=lambda phrase: not stable.typed_in(phrase)))


def _is_named(change: Change) -> bool:
    """Tells whether the change's text is an element's name, which only a screen reader may get."""
    return not change.text and bool(change.element and change.element.role != "text")


def _new_words_first(text: str, was: str) -> list[str]:
    """Puts a long text's new words before the whole, since the rest may change by itself."""
    words, old = text.split(), was.split()
    if len(words) <= SHORT_TEXT_WORDS:
        return [text]
    start = _common_prefix_length(words, old)
    end = len(words) - _common_prefix_length(words[start:][::-1], old[start:][::-1])
    new = " ".join(words[start:end])
    return [new, text] if any(map(str.isalpha, new)) else [text]


def _common_prefix_length(words: list[str], others: list[str]) -> int:
    pairs = zip(words, others, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _visible_text(change: Change) -> str:
    element = change.element
    if change.kind not in ("appeared", "changed") or not element or element.value is not None:
        return ""
    is_named_by_text = element.role in (CONTAINER_TEXT_ROLES if element.ref is None else TEXT_ROLES)
    is_notice = element.role in ("status", "alert", "listitem") and not element.states
    return change.text or (element.name if is_named_by_text or is_notice else "")


def _removal_condition(changes: list[Change], stable: StableText) -> str | None:
    """Returns a `no-text=` condition for a removed row. Other text is rarely unique."""
    if any(change.kind in ("appeared", "more", "page") for change in changes):
        return None
    for gone in (c.element for c in changes if c.kind == "disappeared" and c.element):
        # Text with a clock in it would be absent whatever the app did.
        if gone.role in ROW_ROLES and stable.phrases(gone.name, VOLATILE_IN_RESULTS) == [gone.name]:
            return f"no-text={gone.name}"
    return None


def _toggle_condition(entry: StepEntry) -> str | None:
    target, changes = entry.answer.target, entry.answer.changes
    if not target or target.role not in TOGGLE_ROLES or not target.ref:
        return None
    for change in changes:
        if change.kind == "changed" and (now := change.element) and now.ref == target.ref:
            is_checked = "checked" in now.states
            if is_checked != ("checked" in (change.was or "")) and "mixed" not in now.states:
                return "checked" if is_checked else "unchecked"
    return None


def _url_condition(url: str, before: str, stable: StableText) -> str | None:
    if url == before or not url:
        return None
    parts = urlsplit(url)
    # The folders above a local file differ between machines.
    path = parts.path[parts.path.rfind("/") :] if parts.scheme == "file" else parts.path
    after_ids = re.sub(r".*\d[^/]*", "", path)
    places = (_stable_path(part, stable) for part in (path, after_ids, f"#{parts.fragment}"))
    return next((f"url={place}" for place in places if place and place not in before), "url")


def _request_condition(
    answer: Step, page: str, stable: StableText, routine: set[str]
) -> str | None:
    """Returns a `request=` condition for a write to the app's host, which skips analytics."""
    host = urlsplit(page).hostname
    own = [each for each in answer.requests if urlsplit(each.url).hostname == host]
    writes = [each for each in own if each.is_write and each.succeeded]
    for request in writes:
        whole = urlsplit(request.url).path
        is_incidental = whole in routine or (request.method, request.status) == BEACON_RESPONSE
        path = None if is_incidental else _stable_path(whole, stable)
        if path and not any(each.failed and path in each.url for each in answer.requests):
            return f"request={path}"
    # A request that may not be sent next time cannot be required, but it must not fail.
    return "clean" if writes and not (answer.findings or answer.failure) else None


def _stable_path(path: str, stable: StableText) -> str | None:
    """Returns the path up to its first id: /orders/17/edit gives /orders/."""

    def is_stable(segment: str) -> bool:
        is_id = re.search(r"\d", segment) and not re.fullmatch(r"v\d+/?", segment)
        return not is_id and not stable.secret_in(segment)

    start = "".join(takewhile(is_stable, re.findall(r"[^/]*/|[^/]+", path.partition("?")[0])))
    return start if start.strip("/#") else None
