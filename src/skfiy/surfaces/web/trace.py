"""Collects a step's facts for the judge, and turns its decisions into the lines of an answer."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import msgspec

from skfiy.core.surface import StepProgress
from skfiy.host.load import load_factor
from skfiy.judge.facts import Cause, Difference, Facet, StepTrace, Trait
from skfiy.judge.rules import Evaluation, RuleMatch, RuleOutcome, evaluate
from skfiy.model.elements import Box
from skfiy.model.steps import Change, ChangeKind, SetAside
from skfiy.surfaces.web.browser import Frame
from skfiy.surfaces.web.finding import WebRefRegistry
from skfiy.surfaces.web.reader import ChangeReport, DocumentProgress, DocumentReader

MAX_LINES = 25
MAX_VISUAL_CHANGES = 3
MAX_SET_ASIDE = 8
MAX_SET_ASIDE_BY_RULE = 3
# The values of two fields of a trace, from the weakest to the strongest.
_LISTENERS = ("none", "delegated", "own")
_MESSAGES = ("none", "unanswered", "answered")


class AnswerLine(NamedTuple):
    """One change, as an answer reports it."""

    change: Change
    box: Box | None = None
    is_replaced: bool = False
    """It is text that came and went, and other text took its place."""


class TraceBuilder:
    """Merges the facts of each frame and of the browser into one trace, and has it judged."""

    def __init__(self, refs: WebRefRegistry) -> None:
        self.trace = StepTrace()
        self._refs = refs
        self._left_out = 0
        self._entries: list[Callable[[], list[AnswerLine]]] = []
        """Each entry's lines. They are built on demand, so only reported elements get a ref."""
        self._entry_ranges: dict[DocumentReader, range] = {}

    def add_change(
        self, change: Change, facet: Facet = "notice", cause: Cause = "input", *traits: Trait
    ) -> None:
        """Adds a change that only the browser sees, such as a new tab."""
        self.trace.differences.append(Difference(len(self._entries), facet, cause, traits=traits))
        self._entries.append(lambda: [AnswerLine(change)])

    def add_alert(self, change: Change, text: str) -> None:
        """Adds an `alert()` as a notice, since an app may report a failure in one."""
        self.add_change(change, "notice", "input", "live-region")
        self.trace.differences[-1].after = text

    def add_document(self, frame: Frame, reader: DocumentReader, state: DocumentProgress) -> None:
        facts, trace = state["facts"], self.trace
        own = msgspec.convert({**facts, **state["work"]}, StepTrace)
        if not self._entry_ranges:
            trace.gesture, trace.listener = own.gesture, own.listener
        trace.target = own.target or trace.target
        trace.key = trace.key or own.key
        trace.listener = max(trace.listener, own.listener, key=_LISTENERS.index)
        trace.message = max(trace.message, own.message, key=_MESSAGES.index)
        first = len(self._entries)
        for difference in own.differences:
            difference.entry += first
        trace.differences += own.differences
        for reports in facts["reports"]:
            self._entries.append(cache(partial(self._to_lines, frame, reader, reports)))
        self._entry_ranges[reader] = range(first, len(self._entries))
        self._left_out += facts["leftOut"]

    def judge(self, progress: StepProgress) -> list[int]:
        """Adds the judge's decisions to `progress`. Returns the entries that may be results."""
        trace = self.trace
        trace.slowness = load_factor()
        evaluation = evaluate(trace)
        lines = self._result_lines(evaluation)
        progress.changes = [line.change for line in lines]
        progress.boxes = [line.box for line in lines if line.box]
        progress.glimpsed = [
            change.element.name
            for change, _, is_replaced in lines
            if change.kind == "transient" and change.element and not is_replaced
        ]
        progress.set_aside = list(self._set_aside(evaluation))[:MAX_SET_ASIDE]
        progress.failures, progress.unproven = evaluation.failures, evaluation.unproven
        progress.shows_choice = evaluation.shows_choice
        progress.has_complaint = evaluation.has_complaint
        progress.may_be_answered &= bool(trace.writes)
        progress.may_be_answered |= trace.message != "none"
        doubts = evaluation.with_outcome(RuleOutcome.WATCH)
        progress.is_doubtful |= bool(doubts)
        progress.is_lingering |= any(each.change.is_shared for each in doubts)
        if evaluation.with_outcome(RuleOutcome.BUSY):
            is_firm = evaluation.is_unfinished and not (evaluation.failures or trace.requests)
            work = progress.work if is_firm else progress.late_work
            work.append("what it shows as busy")
            # Nothing else shows when the answer to a message is complete.
            progress.is_lingering |= trace.message != "none"
        moves = [change for change in progress.changes if change.kind == "url" and change.was]
        progress.is_new_route = any(urlsplit(m.text).path != urlsplit(m.was).path for m in moves)
        kept = evaluation.with_outcome(RuleOutcome.RESULT, RuleOutcome.WATCH)
        return [each.change.entry for each in kept]

    def entries_in(self, reader: DocumentReader, entries: list[int]) -> list[int]:
        """Returns those of the entries that came from a document, in that document's numbering."""
        own = self._entry_ranges.get(reader, range(0))
        return [entry - own.start for entry in entries if entry in own]

    def _to_lines(
        self, frame: Frame, reader: DocumentReader, reports: list[ChangeReport]
    ) -> list[AnswerLine]:
        lines = []
        for report in reports:
            description = report.get("element")
            element = self._refs.element(frame, reader, description) if description else None
            kind = cast(ChangeKind, report["kind"])
            change = Change(kind, element, report.get("text", ""), report.get("was"))
            box = Box(*report["box"]) if report.get("box") and not frame.parent else None
            lines.append(AnswerLine(change, box, report.get("replaced", False)))
        return lines

    def _lines_of(self, match: RuleMatch) -> list[AnswerLine]:
        """Returns a change's lines. Changes beyond the page's limit have none."""
        return self._entries[match.change.entry]()

    def _result_lines(self, evaluation: Evaluation) -> list[AnswerLine]:
        """Puts the result first. Purely visual changes are listed only if there is no other."""
        results = evaluation.with_outcome(RuleOutcome.RESULT)
        if not results:
            return []
        reported = evaluation.with_outcome(RuleOutcome.RESULT, RuleOutcome.SECONDARY)
        chosen = sorted((each for each in reported if not _is_wordless(each)), key=_rank)
        if all(map(_is_wordless, results)):
            chosen += [each for each in results if self._lines_of(each)][:MAX_VISUAL_CHANGES]
        unique: dict[object, AnswerLine] = {}
        left_out = self._left_out
        for match in chosen:
            found = self._lines_of(match) if len(unique) < MAX_LINES else []
            if not found:
                left_out += 1
            for line in found:
                if line.change.kind == "more":
                    left_out += int(line.change.text)
                else:
                    unique.setdefault(_identity(line), line)
        lines = [line for line in unique.values() if _is_informative(line.change)]
        if not lines:
            box = next((line.box for line in unique.values()), None)
            lines = [AnswerLine(Change("look", text="a part without words"), box)]
        if left_out:
            lines.append(AnswerLine(Change("more", text=str(left_out))))
        return lines

    def _set_aside(self, evaluation: Evaluation) -> Iterator[SetAside]:
        """Yields a few unreported changes for each rule, first those that nearly counted."""
        has_result = bool(evaluation.with_outcome(RuleOutcome.RESULT))

        def is_reported(match: RuleMatch) -> bool:
            if match.rule.outcome is RuleOutcome.SECONDARY:
                return has_result and not _is_wordless(match)
            return match.rule.outcome is RuleOutcome.RESULT

        rest = [each for each in evaluation.decisions if not is_reported(each)]
        counts = Counter[str]()
        for match in sorted(rest, key=lambda each: (_is_wordless(each), -each.rule.outcome)):
            rule = match.rule
            limit = 1 if _is_wordless(match) else MAX_SET_ASIDE_BY_RULE
            if counts[rule.name] < limit and (lines := self._lines_of(match)):
                counts[rule.name] += 1
                yield SetAside(rule.name, rule.reason, lines[0].change)


def _is_wordless(match: RuleMatch) -> bool:
    """Tells whether a change has no text or lasting state that an answer could quote."""
    change = match.change
    is_fleeting = change.is_transient and (change.facet == "states" or not change.after)
    return is_fleeting or change.facet in ("look", "picture", "stopped")


def _rank(match: RuleMatch) -> int:
    """Orders the lines of an answer, starting with the target's own new value."""
    change = match.change
    is_own_value = "target" in change.areas and change.facet in ("value", "states", "text")
    is_choice = "trigger" in change.areas and bool(change.after) and change.facet != "states"
    if change.is_transient:
        return 3
    if is_own_value or is_choice:
        return 0
    if match.rule.outcome is RuleOutcome.SECONDARY:
        return 4
    return 2 if change.facet == "disappeared" else 1


def _identity(line: AnswerLine) -> object:
    """Returns a key that is equal for lines that would repeat each other."""
    element = line.change.element
    if element and element.ref:
        return element.ref
    return line.change.kind, element and element.name, line.change.text, line.box


def _is_informative(change: Change) -> bool:
    element = change.element
    if change.text or not element:
        return True
    if change.kind == "changed" and change.was == element.name and not element.states:
        return element.value is not None
    is_blank = element.role in ("generic", "img", "presentation") and not element.name
    return not is_blank or change.kind == "scroll" or element.value is not None
