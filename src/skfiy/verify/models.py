"""The stored formats of bookings: the ledger's lines, and the files of a lease."""

import time
from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.commands import Command, about
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.elements import quote

MAX_BOOKING_MINUTES = 240
MAX_ATTEMPT_SECONDS = 1200

Label = Annotated[str, Meta(pattern=r"^\w[\w./#:@+-]{0,99}\Z")]
"""A name of one word. The pattern keeps a spreadsheet from reading it as a formula."""
Minutes = Annotated[int, Meta(ge=1, le=MAX_BOOKING_MINUTES)]
ProcessId = tuple[int, float]
"""A process id with the process's start time, which tells it from a later use of the id."""
BookingState = Literal["requested", "started", "finished", "withdrawn", "recovered"]
ReleaseBasis = Literal["approval", "coordinator-go"]
Stage = Literal["qualify", "preflight", "launch", "drive"]
LaunchState = Literal[
    "launching", "running", "closing", "closed", "never-started", "unregistered-stopped"
]


class RequestBooking(Command, kw_only=True):
    """The arguments of `book request`, which the ledger stores as they are."""

    lane: Annotated[Label, about("Who books, in one word")]
    unit: Annotated[Label, about("The work being verified, in one word")]
    scenario: Annotated[Label, about("What is to be measured, in one word")]
    minutes: Annotated[Minutes, about("How long the lease lasts once it starts")]


class Lease(Data, kw_only=True):
    """The time for which a started booking has the machine."""

    id: str
    lane: str
    unit: str
    scenario: str
    run_id: str
    epoch: int
    started_at: float
    expires_at: float

    def __str__(self) -> str:
        until = time.strftime("%H:%M:%S", time.localtime(self.expires_at))
        return f"lease {self.id}: {self.lane}, run {self.run_id}, epoch {self.epoch}, until {until}"


class LedgerLine(Data, kw_only=True, omit_defaults=True):
    """One line of the ledger, which moves a booking to a new state."""

    schema_version: int
    at: float
    state: BookingState
    id: str
    lane: str
    user: str
    """The account that wrote the line. It is recorded because lanes are not authenticated."""
    request: RequestBooking | None = None
    lease: Lease | None = None
    reason: str = ""
    cleaned: bool = False
    previous: str = ""
    """The SHA-256 of the line before."""


class Booking(Data, kw_only=True):
    """The current state of a booking, computed from its lines in the ledger."""

    id: str
    state: BookingState
    lane: str
    unit: str
    scenario: str
    minutes: int
    lease: Lease | None = None
    expired: bool = False
    """The booking is started and its lease has run out. It still blocks the machine."""
    cleaned: bool = False
    history: list[LedgerLine] = []

    def __str__(self) -> str:
        state = "started, expired" if self.expired else self.state
        lines = [
            f"{self.id} {state}: {self.lane} for {self.unit} {self.scenario}, {self.minutes} min"
        ]
        if self.state == "started":
            lines.append(f"  {self.lease}")
        lines += [f"  {x.state} by {x.lane}: {quote(x.reason)}" for x in self.history if x.reason]
        return "\n".join(lines)


class Receipt(Data, kw_only=True):
    """The record that one attempt was approved. It is stored as `receipt.json`."""

    schema_version: int = SCHEMA_VERSION
    lease: Lease
    host: str
    released_by: str
    basis: ReleaseBasis
    url: str
    inputs_sha256: str
    """The hash of the run config together with the profile."""
    released_at: float
    deadline: float
    stop_at: float
    """When measuring must stop, to leave time for the cleanup before the deadline."""

    def __str__(self) -> str:
        seconds = round(self.deadline - self.released_at)
        return f"released {self.lease.id} on {self.host}, with {seconds} s until its deadline"


class Launch(Data, kw_only=True):
    """One start of the subject. An attempt starts it several times."""

    purpose: str
    """Why the subject was started: `preflight`, `measured` or the name of a control page."""
    executable: str
    home: str
    launcher: ProcessId
    state: LaunchState = "launching"
    subject: ProcessId | None = None
    family: list[ProcessId] = []
    """The other processes that were seen to belong to this launch."""
    preferences: str = ""
    """On macOS, the domain of its preferences, which was empty before the launch."""


class CleanupRecord(Data):
    """The result of `verify cleanup`, which is confirmed if nothing was left behind."""

    at: float
    confirmed: bool
    left: list[str]


class StopReason(Data):
    """Why an attempt ended. It is stored as the lease's `stop` file."""

    code: str
    reason: str
    at: float = 0
    schema_version: int = SCHEMA_VERSION

    def __str__(self) -> str:
        return f"stopped ({self.code}): {self.reason}"


class LeaseState(Data, kw_only=True):
    """The state that an attempt's processes share. It is stored as `lease.json`."""

    schema_version: int = SCHEMA_VERSION
    lease: Lease
    guardian: ProcessId | None = None
    heartbeat: float = 0
    controller: ProcessId | None = None
    stages: list[Stage] = []
    """The stages that have begun. A stage never begins twice."""
    scratch: str | None = None
    """The temporary folder that contains the HOME and TMPDIR of each launch."""
    launches: list[Launch] = []
    activations: dict[str, str] = {}
    """The system call that brought the subject to the front, by the launch's purpose."""
    closure: CleanupRecord | None = None

    @property
    def is_cleaned(self) -> bool:
        return bool(self.closure and self.closure.confirmed)
