"""Bookings of a shared machine: what is asked, what the ledger stores, and what comes of it."""

import time
from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.elements import quote

MAX_MINUTES = 240
Label = Annotated[str, Meta(pattern=r"^\w[\w./#:@+-]{0,99}\Z")]
"""One word, which no spreadsheet takes for a formula."""
Epoch = Annotated[int, Meta(ge=0, lt=2**53)]
Minutes = Annotated[int, Meta(ge=1, le=MAX_MINUTES)]
BookingState = Literal["requested", "started", "finished", "withdrawn", "recovered"]


class RequestBooking(Command, kw_only=True):
    lane: Annotated[Label, about("Who books, in one word")]
    unit: Annotated[Label, about("The work being verified, in one word")]
    scenario: Annotated[Label, about("What is to be measured, in one word")]
    minutes: Annotated[Minutes, about("How long the lease lasts once it starts")]


class _OnBooking(Command, kw_only=True):
    id: Annotated[Label, about("The id that `book request` gave")]
    lane: Annotated[Label, about("Who asks, in one word")]


class StartBooking(_OnBooking, kw_only=True):
    run_id: Annotated[Label, about("Your name for this attempt, in one word")]
    epoch: Annotated[Epoch, about("The coordinator's number for this attempt")]


class FinishBooking(_OnBooking, kw_only=True):
    run_id: Annotated[Label | None, about("Refuse unless it is the lease's")] = None
    epoch: Annotated[Epoch | None, about("Refuse unless it is the lease's")] = None
    cleaned: Annotated[bool, about("All is closed; skfiy checks it")] = False


class WithdrawBooking(_OnBooking, kw_only=True):
    reason: Annotated[ShortText, about("Why, for the ledger")]


class ListBookings(Command, kw_only=True):
    all: Annotated[bool, about("Also those that are over, and each one's history")] = False


class Lease(Data, kw_only=True):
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
    schema_version: int
    at: float
    state: BookingState
    """What the booking becomes."""
    id: str
    lane: str
    user: str
    """The account that wrote it. A lane is only declared."""
    request: RequestBooking | None = None
    lease: Lease | None = None
    reason: str = ""
    cleaned: bool = False
    previous: str = ""
    """The SHA-256 of the line before."""


class Booking(Data, kw_only=True):
    id: str
    state: BookingState
    lane: str
    unit: str
    scenario: str
    minutes: int
    lease: Lease | None = None
    expired: bool = False
    """It is started, and its time is up. It holds the machine all the same."""
    cleaned: bool = False
    history: list[LedgerLine] = []

    def __str__(self) -> str:
        state = "started, expired" if self.expired else self.state
        lines = [
            f"{self.id} {state}: {self.lane} for {self.unit} {self.scenario}, {self.minutes} min"
        ]
        lines += [f"  {self.lease}"] * (self.state == "started")
        lines += [f"  {x.state} by {x.lane}: {quote(x.reason)}" for x in self.history if x.reason]
        return "\n".join(lines)


class BookingList(Data):
    bookings: list[Booking]

    def __str__(self) -> str:
        return "\n".join(map(str, self.bookings)) or "Nobody holds the machine or waits for it."


class Receipt(Data, kw_only=True):
    """The go-ahead for one attempt."""

    schema_version: int = SCHEMA_VERSION
    lease: Lease
    host: str
    released_by: str
    basis: Literal["approval", "coordinator-go"]
    url: str
    inputs_sha256: str
    """Of the run config and the profile together."""
    released_at: float
    deadline: float
    stop_at: float

    def __str__(self) -> str:
        seconds = round(self.deadline - self.released_at)
        return f"released {self.lease.id} on {self.host}, with {seconds} s until its deadline"
