"""Puts together the facts of a step, from each frame and from the browser, and has them judged."""

from collections.abc import Callable
from functools import cache, partial
from urllib.parse import urlsplit

import msgspec

from skfiy.core.surface import StepProgress
from skfiy.host.load import load_factor
from skfiy.judge.facts import Cause, Difference, Facet, StepTrace, Trait
from skfiy.judge.rules import RuleOutcome, evaluate
from skfiy.model.elements import Box
from skfiy.model.steps import Change
from skfiy.surfaces.web import telling
from skfiy.surfaces.web.cdp import Json
from skfiy.surfaces.web.frames import Document, Frame
from skfiy.surfaces.web.refs import Refs
from skfiy.surfaces.web.telling import Told

_LISTENERS = ("none", "delegated", "own")
_MESSAGES = ("none", "unanswered", "answered")


class TraceBuilder:
    def __init__(self, refs: Refs) -> None:
        self.trace = StepTrace()
        self._left_out = 0
        self._refs = refs
        self._lines: list[Callable[[], list[Told]]] = []
        self._entries_of: dict[Document, range] = {}

    def _lines_of(self, entry: int) -> list[Told]:
        return self._lines[entry]()

    def entries_in(self, reader: Document, entries: list[int]) -> list[int]:
        """Those of them that came from this document, by its own numbers."""
        own = self._entries_of.get(reader, range(0))
        return [entry - own.start for entry in entries if entry in own]

    def add_change(
        self, change: Change, facet: Facet = "notice", cause: Cause = "input", *traits: Trait
    ) -> None:
        """For what only the browser sees, such as a new tab."""
        self.trace.differences.append(Difference(len(self._lines), facet, cause, traits=traits))
        self._lines.append(lambda: [Told(change)])

    def add_alert(self, change: Change, text: str) -> None:
        """An app may report a failure in `alert()`, as in any other notice."""
        self.add_change(change, "notice", "input", "live-region")
        self.trace.differences[-1].after = text

    def add_document(self, frame: Frame, reader: Document, found: Json) -> None:
        facts, work, trace = found["facts"], found["work"], self.trace
        own = msgspec.convert({**facts, **work}, StepTrace)
        if not self._entries_of:
            trace.gesture, trace.listener = own.gesture, own.listener
        trace.target = own.target or trace.target
        trace.key = trace.key or own.key
        trace.listener = max(trace.listener, own.listener, key=_LISTENERS.index)
        trace.message = max(trace.message, own.message, key=_MESSAGES.index)
        first = len(self._lines)
        for difference in own.differences:
            difference.entry += first
        trace.differences += own.differences
        self._lines += [
            cache(partial(self._told, frame, reader, each)) for each in facts["reports"]
        ]
        self._entries_of[reader] = range(first, len(self._lines))
        self._left_out += facts["leftOut"]

    def judge(self, progress: StepProgress) -> list[int]:
        """Adds what the facts amount to. Gives the entries that are results, or may yet be."""
        trace = self.trace
        trace.slowness = load_factor()
        evaluation = evaluate(trace)
        lines = telling.results(evaluation, self._lines_of, self._left_out)
        progress.changes = [line.change for line in lines]
        progress.boxes = [line.box for line in lines if line.box]
        progress.glimpsed = [
            change.element.name
            for change, _, is_replaced in lines
            if change.kind == "transient" and change.element and not is_replaced
        ]
        progress.set_aside = telling.set_aside(evaluation, self._lines_of)
        progress.failures, progress.unproven = evaluation.failures, evaluation.unproven
        progress.shows_choice, progress.has_complaint = (
            evaluation.shows_choice,
            evaluation.has_complaint,
        )
        progress.may_be_answered &= bool(trace.writes)
        progress.may_be_answered |= trace.message != "none"
        doubts = evaluation.with_outcome(RuleOutcome.WATCH)
        progress.is_doubtful |= bool(doubts)
        progress.is_lingering |= any(each.change.is_shared for each in doubts)
        if evaluation.with_outcome(RuleOutcome.BUSY):
            is_firm = evaluation.is_unfinished and not (evaluation.failures or trace.requests)
            (progress.work if is_firm else progress.late_work).append("what it shows as busy")
            # Nothing else says when the answer to a message is complete.
            progress.is_lingering |= trace.message != "none"
        moves = [change for change in progress.changes if change.kind == "url" and change.was]
        progress.is_new_route = any(urlsplit(m.text).path != urlsplit(m.was).path for m in moves)
        return [
            each.change.entry
            for each in evaluation.with_outcome(RuleOutcome.RESULT, RuleOutcome.WATCH)
        ]

    def _told(self, frame: Frame, reader: Document, reports: list[Json]) -> list[Told]:
        """Only an element that an answer may name is given a ref."""
        lines = []
        for report in reports:
            described = report.get("element")
            element = self._refs.element(frame, reader, described) if described else None
            change = Change(report["kind"], element, report.get("text", ""), report.get("was"))
            box = Box(*report["box"]) if report.get("box") and not frame.parent else None
            lines.append(Told(change, box, report.get("replaced", False)))
        return lines
