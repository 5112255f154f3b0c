"""From what a step was seen to do, to conditions that hold next time only if it does so again."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from urllib.parse import urlsplit

from skfiy.model.entries import StepEntry
from skfiy.model.file_plans import FilePlan
from skfiy.model.steps import Change, Step, TerminalOutcome
from skfiy.testing.export.stable_text import FROM_SERVERS, IN_RESULTS, StableText

MOST_MOVES = 3
MOST_LINES = 20
FEW_WORDS = 3
BEACON = ("POST", 204)
# Any other role may have its name from a label that no one sees.
READABLE = ("text", "heading", "paragraph")
READABLE_WHOLE = (*READABLE, "listitem", "row", "alert", "status", "generic", "cell")
REMOVABLE = ("listitem", "row", "article")
TOGGLES = ("checkbox", "switch", "radio", "menuitemcheckbox", "menuitemradio")


def routine_paths(steps: Sequence[StepEntry]) -> set[str]:
    """Those that different steps all wrote to, as an app does with its heartbeat or its log."""
    writes = {
        (urlsplit(request.url).path, step.answer.action, str(step.answer.target))
        for step in steps
        for request in step.answer.requests
        if request.is_write
    }
    return {path for path, count in Counter(path for path, *_ in writes).items() if count > 1}


def infer_conditions(
    entry: StepEntry, url_before: str, steady: StableText, routine: set[str]
) -> list[str]:
    answer = entry.answer
    if answer.plan:
        return _of_files(answer.plan, steady)
    if answer.terminal:
        return _of_terminal(answer.terminal, steady)
    kinds = {change.kind for change in answer.changes}
    is_served = bool(answer.requests) or "page" in kinds
    fleeting = FROM_SERVERS if is_served else IN_RESULTS
    shown = next(_new_texts(answer.changes, steady, fleeting), None)
    conditions = (
        _toggled(entry),
        f"text={shown}" if shown else _removed(answer.changes, steady),
        kinds & {"url", "page", "tab"} and _address(entry.url, url_before, steady),
        "dialog" in kinds and "dialog",
        "download" in kinds and "download",
        _request(answer, url_before, steady, routine),
    )
    return [condition for condition in conditions if isinstance(condition, str) and condition]


def _of_files(plan: FilePlan, steady: StableText) -> list[str]:
    """Of the last moves, since a later one may take away what an earlier one made."""
    there: dict[str, bool] = {}
    for move in [move for move in plan.moves if move.state == "done"][-MOST_MOVES:]:
        if move.kind not in ("copy", "discard"):
            there[move.name] = move.kind in ("mkdir", "restore")
        if move.to:
            there[move.to] = True
    # Where a disk ignores case, a file that was renamed so still answers to its old name.
    kept = {path.casefold() for path, is_there in there.items() if is_there}
    return [
        f"{'text' if is_there else 'no-text'}={path}"
        for path, is_there in there.items()
        if not steady.secret_in(path) and (is_there or path.casefold() not in kept)
    ]


def _of_terminal(turn: TerminalOutcome, steady: StableText) -> list[str]:
    conditions = [] if turn.code is None else [f"exit={turn.code}"]
    # A screen also holds what was there before, and a command that runs on has printed only some.
    if turn.is_screen or turn.state == "running":
        return conditions
    last = islice(reversed(turn.output.splitlines()), MOST_LINES)
    found = (text for line in last for text in steady.phrases(" ".join(line.split()), IN_RESULTS))
    # A path may be another one on another machine.
    return conditions + [f"text={text}" for text in islice((t for t in found if "/" not in t), 1)]


def _new_texts(
    changes: list[Change], steady: StableText, fleeting: re.Pattern[str]
) -> Iterator[str]:
    """Those that hold something typed come first: they show that it arrived."""
    old = "\n".join(
        change.was or (change.element.name if change.element else "")
        for change in changes
        if change.was or change.kind == "disappeared"
    )
    texts = [part for change in changes for part in _news(_readable(change), change.was or "")]
    phrases = [each for text in texts for each in steady.phrases(text, fleeting) if each not in old]
    return iter(sorted(phrases, key=lambda phrase: not steady.typed_in(phrase)))


def _news(text: str, was: str) -> list[str]:
    """Of a long text, first the words that are new: the rest may change for other reasons."""
    words, old = text.split(), was.split()
    if len(words) <= FEW_WORDS:
        return [text]
    start = _alike(words, old)
    end = len(words) - _alike(words[start:][::-1], old[start:][::-1])
    new = " ".join(words[start:end])
    return [new, text] if any(map(str.isalpha, new)) else [text]


def _alike(words: list[str], others: list[str]) -> int:
    """How many they begin with in common."""
    return sum(takewhile(bool, map(str.__eq__, words, others)))


def _readable(change: Change) -> str:
    element = change.element
    if change.kind not in ("appeared", "changed") or not element or element.value is not None:
        return ""
    is_named_by_text = element.role in (READABLE_WHOLE if element.ref is None else READABLE)
    is_notice = element.role in ("status", "alert", "listitem") and not element.states
    return change.text or (element.name if is_named_by_text or is_notice else "")


def _removed(changes: list[Change], steady: StableText) -> str | None:
    """Only a row is likely to have been the one place with its text, unless it merely moved."""
    if any(change.kind in ("appeared", "more", "page") for change in changes):
        return None
    for gone in (c.element for c in changes if c.kind == "disappeared" and c.element):
        # Text with a clock in it would be absent whatever the app did.
        if gone.role in REMOVABLE and steady.phrases(gone.name, IN_RESULTS) == [gone.name]:
            return f"no-text={gone.name}"
    return None


def _toggled(entry: StepEntry) -> str | None:
    target, changes = entry.answer.target, entry.answer.changes
    if not target or target.role not in TOGGLES or not target.ref:
        return None
    for change in changes:
        if change.kind == "changed" and (now := change.element) and now.ref == target.ref:
            is_checked = "checked" in now.states
            if is_checked != ("checked" in (change.was or "")) and "mixed" not in now.states:
                return "checked" if is_checked else "unchecked"
    return None


def _address(url: str, before: str, steady: StableText) -> str | None:
    if url == before or not url:
        return None
    parts = urlsplit(url)
    # The folders above a local file are those of one machine.
    path = parts.path[parts.path.rfind("/") :] if parts.scheme == "file" else parts.path
    after_ids = re.sub(r".*\d[^/]*", "", path)
    places = (_steady_path(part, steady) for part in (path, after_ids, f"#{parts.fragment}"))
    return next((f"url={place}" for place in places if place and place not in before), "url")


def _request(answer: Step, page: str, steady: StableText, routine: set[str]) -> str | None:
    """Of one that wrote to the app's own host, which leaves out most analytics."""
    host = urlsplit(page).hostname
    own = [each for each in answer.requests if urlsplit(each.url).hostname == host]
    writes = [each for each in own if each.is_write and each.succeeded]
    for request in writes:
        whole = urlsplit(request.url).path
        is_incidental = whole in routine or (request.method, request.status) == BEACON
        path = None if is_incidental else _steady_path(whole, steady)
        if path and not any(each.failed and path in each.url for each in answer.requests):
            return f"request={path}"
    # What may not be sent next time cannot be required, but it must not fail.
    return "clean" if writes and not (answer.findings or answer.failure) else None


def _steady_path(path: str, steady: StableText) -> str | None:
    """Up to its first id: /orders/17/edit gives /orders/."""

    def is_steady(segment: str) -> bool:
        is_id = re.search(r"\d", segment) and not re.fullmatch(r"v\d+/?", segment)
        return not is_id and not steady.secret_in(segment)

    start = "".join(takewhile(is_steady, re.findall(r"[^/]*/|[^/]+", path.partition("?")[0])))
    return start if start.strip("/#") else None
