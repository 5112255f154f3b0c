"""`skfiy book`: the moves that a booking can make."""

import os

from msgspec.structs import replace

from skfiy.model.errors import BadInput, Refused
from skfiy.verify.booking.lease import LeaseFiles
from skfiy.verify.booking.ledger import Ledger
from skfiy.verify.booking.models import (
    Booking,
    BookingList,
    BookingState,
    FinishBooking,
    Lease,
    ListBookings,
    RequestBooking,
    StartBooking,
    WithdrawBooking,
)
from skfiy.verify.booking.rules import Rules
from skfiy.verify.closing import still_alive, still_open

MAX_WAITING = 200


def request(command: RequestBooking, ledger: Ledger) -> Booking:
    with ledger.editing() as edit:
        if sum(each.state == "requested" for each in edit.bookings.values()) >= MAX_WAITING:
            message = f"{MAX_WAITING} bookings are waiting, which is the limit."
            raise Refused("too_many_bookings", message, "Withdraw some.")
        return edit.append("requested", f"b{os.urandom(5).hex()}", command.lane, request=command)


def start(command: StartBooking, ledger: Ledger) -> Lease:
    with ledger.editing() as edit:
        booking = _own(edit.bookings, command.id, command.lane, "requested")
        for other in edit.bookings.values():
            if other.state == "started":
                fix = "See `skfiy book recover`." if other.expired else "Try again when it is done."
                raise Refused("machine_busy", f"The machine is held by {other.lease}.", fix)
            if other.lease and (other.unit, other.lease.epoch) == (booking.unit, command.epoch):
                message = f"Epoch {command.epoch} of {booking.unit} was used by {other.id}."
                raise Refused("epoch_used", message, "Ask the coordinator for a new one.")
        lease = Lease(
            id=booking.id,
            lane=booking.lane,
            unit=booking.unit,
            scenario=booking.scenario,
            run_id=command.run_id,
            epoch=command.epoch,
            started_at=(now := ledger.clock()),
            expires_at=now + booking.minutes * 60,
        )
        edit.append("started", booking.id, command.lane, lease=lease)
        return lease


def finish(command: FinishBooking, ledger: Ledger) -> Booking:
    if not command.cleaned:
        fix = "Run `skfiy verify cleanup`, then add --cleaned."
        raise BadInput("usage", "A booking is finished only as cleaned.", fix)
    with ledger.editing() as edit:
        lease = _own(edit.bookings, command.id, command.lane, "started").lease
        assert lease
        if command.run_id not in (None, lease.run_id) or command.epoch not in (None, lease.epoch):
            raise Refused("wrong_attempt", f"That is not the {lease}.", "Check the run and epoch.")
        if left := still_open(LeaseFiles(ledger, lease)):
            message = f"Closure is not confirmed: {'; '.join(left)}. The booking stays started."
            raise Refused("not_cleaned", message, "Run `skfiy verify cleanup`.")
        return edit.append("finished", lease.id, command.lane, cleaned=True)


def withdraw(command: WithdrawBooking, ledger: Ledger) -> Booking:
    with ledger.editing() as edit:
        _own(edit.bookings, command.id, command.lane, "requested", _coordinates(command, ledger))
        return edit.append("withdrawn", command.id, command.lane, reason=command.reason)


def recover(command: WithdrawBooking, ledger: Ledger) -> Booking:
    """Frees the machine of an expired booking. It ends no process, and never claims a clean-up."""
    with ledger.editing() as edit:
        booking = _own(
            edit.bookings, command.id, command.lane, "started", _coordinates(command, ledger)
        )
        assert booking.lease
        if not booking.expired:
            raise Refused("not_expired", f"The {booking.lease} still runs.", "Wait for its end.")
        files = LeaseFiles(ledger, booking.lease)
        files.stop("recovered", f"The lane {command.lane} recovered the expired booking.")
        if left := still_alive(files.state()):
            fix = "Its user runs `skfiy verify cleanup`, or an administrator ends those."
            raise Refused("not_cleaned", f"It still has {'; '.join(left)}.", fix)
        return edit.append("recovered", command.id, command.lane, reason=command.reason)


def listing(command: ListBookings, ledger: Ledger) -> BookingList:
    bookings = list(ledger.bookings().values())
    if command.all:
        return BookingList(bookings)
    return BookingList(
        [replace(b, history=[]) for b in bookings if b.state in ("requested", "started")]
    )


def _coordinates(command: WithdrawBooking, ledger: Ledger) -> bool:
    return command.lane == Rules.beside(ledger).coordinator


def _own(
    bookings: dict[str, Booking], id: str, lane: str, state: BookingState, overrules: bool = False
) -> Booking:
    if not (booking := bookings.get(id)):
        raise BadInput("unknown_booking", f"There is no booking {id}.", "See `skfiy book list`.")
    if lane != booking.lane and not overrules:
        raise Refused("wrong_lane", f"Booking {id} is of the lane {booking.lane}.", "Ask them.")
    if booking.state != state:
        message = f"Booking {id} is {booking.state}, and only one that is {state} can do that."
        raise Refused("wrong_state", message, "See `skfiy book list --all`.")
    return booking
