"""Puts together the facts of a step, from each frame's reader and from the browser."""

from collections.abc import Callable
from functools import cache, partial

import msgspec

from skfiy.judge.facts import Cause, Difference, Facet, Trace, Trait
from skfiy.model.elements import Box
from skfiy.model.steps import Change
from skfiy.surfaces.web.cdp import Json
from skfiy.surfaces.web.frames import Document, Frame
from skfiy.surfaces.web.refs import Refs
from skfiy.surfaces.web.telling import Told

_LISTENERS = ("none", "delegated", "own")
_MESSAGES = ("none", "unanswered", "answered")


class TraceBuilder:
    def __init__(self, refs: Refs) -> None:
        self.trace = Trace()
        self.left_out = 0
        self._refs = refs
        self._lines: list[Callable[[], list[Told]]] = []
        self._entries_of: dict[Document, range] = {}

    def lines_of(self, entry: int) -> list[Told]:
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

    def add_document(self, frame: Frame, reader: Document, found: Json) -> None:
        facts, work, trace = found["facts"], found["work"], self.trace
        own = msgspec.convert({**facts, **work}, Trace)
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
        self.left_out += facts["leftOut"]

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
