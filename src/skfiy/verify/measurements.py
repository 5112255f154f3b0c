"""What is recorded of a subject, and what the reducer makes of it. All of it is stored."""

from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.verify.attempts import LeaseState, PhaseName, ProcessId, RunConfig, Stop
from skfiy.verify.booking.models import Label, Receipt

Outcome = Literal["pass", "fail", "not-run", "unsupported"]
Count = Annotated[int, Meta(ge=0, lt=2**53)]
Role = Literal["app", "web-content", "gpu", "other"]


class Fact(Data, kw_only=True, tag_field="type", tag=str.lower):
    at: float = 0
    """When skfiy learned it."""
    purpose: str = ""
    """Of the launch that it is about."""


class Ready(Fact, kw_only=True):
    engine: Annotated[str, Meta(max_length=200)] = ""
    roles: list[Literal["web-content", "gpu"]] = []
    """The helpers that its hooks can name."""


class Action(Fact, kw_only=True):
    name: Annotated[str, Meta(max_length=200)]


class OfView(Fact, kw_only=True):
    view: Label
    generation: Count


class Opened(OfView, kw_only=True):
    pass


class Closed(OfView, kw_only=True):
    pass


class Helper(OfView, kw_only=True):
    role: Literal["web-content", "gpu"]
    pid: Annotated[int, Meta(gt=0, lt=2**31)]


class Frames(OfView, kw_only=True):
    frames: Count
    regions: dict[Label, Count] = {}


SubjectEvent = Ready | Action | Opened | Closed | Helper | Frames
"""A line that the test build writes."""


class Attributed(OfView, kw_only=True):
    role: Role
    process: ProcessId
    state: Literal["bound", "retired", "refused"]
    why: str = ""


class Reading(Data):
    process: ProcessId
    role: Role
    cpu_seconds: float
    children_seconds: float
    """Of those that it has waited for."""
    resident_bytes: int


class Sample(Fact, kw_only=True):
    cycle: int
    phase: PhaseName
    clock: float
    """Monotonic seconds, which no correction of the time moves."""
    readings: list[Reading]


class PhaseDone(Fact, kw_only=True):
    cycle: int
    phase: PhaseName


class Gate(Fact, kw_only=True):
    name: str
    result: Outcome
    detail: str = ""
    cycle: int = 0

    def __str__(self) -> str:
        return f"{self.result:12}{self.name}: {self.detail}"


AnyFact = SubjectEvent | Attributed | Sample | PhaseDone | Gate


class Figure(Data, kw_only=True):
    name: str
    state: Literal["measured", "not-run", "unsupported"]
    value: float | None
    unit: str
    source: str
    cycle: int | None = None
    phase: PhaseName | None = None


class Result(Data, kw_only=True):
    outcome: Outcome
    attempt: Literal["never-launched", "interrupted", "completed"]
    reasons: list[str]
    figures: list[Figure]

    def figure(self, name: str, cycle: int | None = None, phase: str | None = None) -> Figure:
        return next(f for f in self.figures if (f.name, f.cycle, f.phase) == (name, cycle, phase))


class Manifest(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    skfiy: str
    platform: str
    source_commit: str
    scenarios: list[str]
    launch_mode: str
    attribution: str
    profile: dict[str, str]
    """The SHA-256 of each of its files."""
    config: RunConfig
    receipt: Receipt | None
    stop: Stop | None
    cleanup: LeaseState
    """The lease file as it was, with each launch's end and the closure."""
    outcomes: Result
    files: dict[str, str] = {}
