"""The facts that an attempt records in `facts.jsonl`, and the result computed from them.

All of these types are stored formats.
"""

import time
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from skfiy.host.home import private_opener
from skfiy.model.data import Data
from skfiy.model.errors import Fault
from skfiy.verify.models import Label, ProcessId

FACTS_FILE = "facts.jsonl"
MAX_EVENT_BYTES = 8 * 1024
MAX_EVENTS = 100_000

Outcome = Literal["pass", "fail", "not-run", "unsupported"]
PhaseName = Literal["baseline", "open", "close", "post-close"]
HelperRole = Literal["web-content", "gpu"]
ProcessRole = Literal["app", "web-content", "gpu", "other"]
Count = Annotated[int, Meta(ge=0, lt=2**53)]


class Fact(Data, kw_only=True, tag_field="type"):
    at: float = 0
    """When skfiy learned the fact, in seconds since 1970."""
    purpose: str = ""
    """The `Launch.purpose` of the launch that the fact is about."""


class ReadyEvent(Fact, kw_only=True, tag="ready"):
    """The subject has started, and its menus exist."""

    engine: Annotated[str, Meta(max_length=200)] = ""
    roles: list[HelperRole] = []
    """The kinds of helper process that the subject's hooks can identify."""


class ActionEvent(Fact, kw_only=True, tag="action"):
    """One of the subject's menu items was activated."""

    name: Annotated[str, Meta(max_length=200)]


class ViewFact(Fact, kw_only=True):
    """A fact about a web view of the subject. Each opening of a view has a new generation."""

    view: Label
    generation: Count


class OpenedEvent(ViewFact, kw_only=True, tag="opened"):
    """The subject has opened a view."""


class ClosedEvent(ViewFact, kw_only=True, tag="closed"):
    """The subject has closed a view."""


class HelperEvent(ViewFact, kw_only=True, tag="helper"):
    """The subject claims that a helper process serves a view."""

    role: HelperRole
    pid: Annotated[int, Meta(gt=0, lt=2**31)]


class FramesEvent(ViewFact, kw_only=True, tag="frames"):
    """How many frames a view has drawn so far, and in how many each marked region changed."""

    frames: Count
    regions: dict[Label, Count] = {}


SubjectEvent = ReadyEvent | ActionEvent | OpenedEvent | ClosedEvent | HelperEvent | FramesEvent
"""A line that the hooks of a test build write."""


class HelperAttribution(ViewFact, kw_only=True, tag="attributed"):
    """The decision to count a helper process in its role, to stop counting it, or to refuse it."""

    role: ProcessRole
    process: ProcessId
    state: Literal["bound", "retired", "refused"]
    why: str = ""


class ProcessUsage(Data):
    """The CPU time that a process has used so far, and its current memory."""

    process: ProcessId
    role: ProcessRole
    cpu_seconds: float
    children_seconds: float
    """The CPU time of the children that the process has reaped."""
    resident_bytes: int


class Sample(Fact, kw_only=True, tag="sample"):
    """The usage of all of the subject's processes at one moment."""

    cycle: int
    phase: PhaseName
    clock: float
    """The monotonic time in seconds, which a correction of the wall clock does not move."""
    readings: list[ProcessUsage]


class PhaseDone(Fact, kw_only=True, tag="phasedone"):
    """A phase was sampled to its end."""

    cycle: int
    phase: PhaseName


class GateResult(Fact, kw_only=True, tag="gate"):
    """The result of a check that must pass for the measurement to count."""

    name: str
    result: Outcome
    detail: str = ""
    cycle: int = 0

    def __str__(self) -> str:
        return f"{self.result:12}{self.name}: {self.detail}"


AnyFact = SubjectEvent | HelperAttribution | Sample | PhaseDone | GateResult


class Figure(Data, kw_only=True):
    """A CPU or memory figure. One that was not measured has the value None, never zero."""

    name: str
    state: Literal["measured", "not-run", "unsupported"]
    value: float | None
    unit: str
    source: str
    cycle: int | None = None
    phase: PhaseName | None = None


class AttemptResult(Data, kw_only=True):
    """The outcome of an attempt, with its reasons and figures."""

    outcome: Outcome
    attempt: Literal["never-launched", "interrupted", "completed"]
    reasons: list[str]
    figures: list[Figure]

    def figure(self, name: str, cycle: int | None = None, phase: str | None = None) -> Figure:
        return next(f for f in self.figures if (f.name, f.cycle, f.phase) == (name, cycle, phase))


def append_fact(folder: Path, fact: AnyFact) -> None:
    with open(folder / FACTS_FILE, "ab", opener=private_opener) as file:
        file.write(msgspec.json.encode(fact) + b"\n")


def read_facts(folder: Path) -> list[AnyFact]:
    """Reads the folder's facts, ignoring a last line that a crash has cut short."""
    path, decoder = folder / FACTS_FILE, msgspec.json.Decoder(AnyFact)
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    try:
        return [decoder.decode(line) for line in lines]
    except ValueError as error:
        raise Fault("journal_damaged", f"{path}: {error}.", "Measure again.") from error


class SubjectEventReader:
    """Follows the file to which the subject's hooks append their events."""

    def __init__(self, folder: Path, purpose: str) -> None:
        self.path, self._purpose = folder / f"{purpose}.events", purpose
        self._offset = self._line_number = 0

    def read_new(self) -> list[SubjectEvent]:
        """Returns the events that have been written in full since the last call."""
        if not self.path.exists():
            return []
        events = []
        with self.path.open("rb") as file:
            file.seek(self._offset)
            while line := file.readline(MAX_EVENT_BYTES):
                if not line.endswith(b"\n") and len(line) < MAX_EVENT_BYTES:
                    break
                self._offset += len(line)
                self._line_number += 1
                if line.strip():
                    events.append(self._decode(line))
        return events

    def _decode(self, line: bytes) -> SubjectEvent:
        try:
            if self._line_number > MAX_EVENTS or not line.endswith(b"\n"):
                limits = f"{MAX_EVENTS:,} lines of {MAX_EVENT_BYTES:,} bytes"
                raise ValueError(f"The limits are {limits}")
            event: SubjectEvent = msgspec.json.decode(line, type=SubjectEvent)
        except ValueError as error:
            message = f"Line {self._line_number} of the subject's events is not valid: {error}."
            raise Fault("bad_event", message, "See the hooks: skfiy verify hooks") from error
        event.at, event.purpose = time.time(), self._purpose
        return event
