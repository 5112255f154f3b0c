"""The rules for who may move a booking from one state to the next, and when."""

import os

from msgspec.structs import replace

from skfiy.model.errors import BadInput, Refused
from skfiy.verify.commands import (
    BookingCommand,
    FinishBooking,
    ListBookings,
    StartBooking,
    WithdrawBooking,
)
from skfiy.verify.config import HostsFile
from skfiy.verify.guardian import live_processes, stop_and_list_leftovers
from skfiy.verify.ledger import LeaseFiles, Ledger
from skfiy.verify.models import Booking, BookingState, Lease, RequestBooking

MAX_WAITING_BOOKINGS = 200


class BookingService:
    """Carries out the `skfiy book` commands on one ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def request(self, command: RequestBooking) -> Booking:
        with self._ledger.transaction() as transaction:
            waiting = [each for each in transaction.bookings.values() if each.state == "requested"]
            if len(waiting) >= MAX_WAITING_BOOKINGS:
                message = f"{MAX_WAITING_BOOKINGS} bookings are waiting, which is the limit."
                raise Refused("too_many_bookings", message, "Withdraw some.")
            id = f"b{os.urandom(5).hex()}"
            return transaction.append("requested", id, command.lane, request=command)

    def start(self, command: StartBooking) -> Lease:
        with self._ledger.transaction() as transaction:
            booking = _require_booking(transaction.bookings, command, "requested")
            for other in transaction.bookings.values():
                if other.state == "started":
                    fix = "See `skfiy book recover`." if other.expired else "Try again later."
                    raise Refused("machine_busy", f"The machine is held by {other.lease}.", fix)
                if other.lease and (other.unit, other.lease.epoch) == (booking.unit, command.epoch):
                    message = f"Epoch {command.epoch} of {booking.unit} was used by {other.id}."
                    raise Refused("epoch_used", message, "Ask the coordinator for a new one.")
            now = self._ledger.clock()
            lease = Lease(
                id=booking.id,
                lane=booking.lane,
                unit=booking.unit,
                scenario=booking.scenario,
                run_id=command.run_id,
                epoch=command.epoch,
                started_at=now,
                expires_at=now + booking.minutes * 60,
            )
            transaction.append("started", booking.id, command.lane, lease=lease)
            return lease

    def finish(self, command: FinishBooking) -> Booking:
        if not command.cleaned:
            fix = "Run `skfiy verify cleanup`, then add --cleaned."
            raise BadInput("usage", "A booking can be finished only after its cleanup.", fix)
        with self._ledger.transaction() as transaction:
            lease = _require_booking(transaction.bookings, command, "started").lease
            assert lease
            is_other_run = command.run_id not in (None, lease.run_id)
            if is_other_run or command.epoch not in (None, lease.epoch):
                message = f"The run or the epoch differs from that of {lease}."
                raise Refused("wrong_attempt", message, "Check the run and epoch.")
            if left := stop_and_list_leftovers(LeaseFiles(self._ledger, lease)):
                message = f"Closure is not confirmed: {'; '.join(left)}. The booking stays started."
                raise Refused("not_cleaned", message, "Run `skfiy verify cleanup`.")
            return transaction.append("finished", lease.id, command.lane, cleaned=True)

    def withdraw(self, command: WithdrawBooking) -> Booking:
        with self._ledger.transaction() as transaction:
            _require_booking(transaction.bookings, command, "requested", self._coordinator())
            return transaction.append("withdrawn", command.id, command.lane, reason=command.reason)

    def recover(self, command: WithdrawBooking) -> Booking:
        """Frees the machine from an expired booking. It ends no process and records no cleanup."""
        with self._ledger.transaction() as transaction:
            bookings = transaction.bookings
            booking = _require_booking(bookings, command, "started", self._coordinator())
            assert booking.lease
            if not booking.expired:
                message = f"The {booking.lease} has not expired."
                raise Refused("not_expired", message, "Wait until it does.")
            files = LeaseFiles(self._ledger, booking.lease)
            files.stop("recovered", f"The lane {command.lane} recovered the expired booking.")
            if left := live_processes(files.state()):
                fix = "Its user must run `skfiy verify cleanup`, or an administrator end them."
                raise Refused("not_cleaned", f"These are still running: {'; '.join(left)}.", fix)
            return transaction.append("recovered", command.id, command.lane, reason=command.reason)

    def listed(self, command: ListBookings) -> list[Booking]:
        bookings = list(self._ledger.bookings().values())
        if command.all:
            return bookings
        return [replace(b, history=[]) for b in bookings if b.state in ("requested", "started")]

    def _coordinator(self) -> str:
        return HostsFile.beside(self._ledger.path).coordinator


def _require_booking(
    bookings: dict[str, Booking],
    command: BookingCommand,
    state: BookingState,
    coordinator: str | None = None,
) -> Booking:
    """Returns the command's booking, if it is in that state and the command's lane may change it.

    If a `coordinator` is given, that lane may change any booking.
    """
    id = command.id
    if not (booking := bookings.get(id)):
        raise BadInput("unknown_booking", f"There is no booking {id}.", "See `skfiy book list`.")
    if command.lane not in (booking.lane, coordinator):
        message = f"Booking {id} belongs to the lane {booking.lane}."
        raise Refused("wrong_lane", message, "Ask them.")
    if booking.state != state:
        message = f"Booking {id} is {booking.state}, and only one that is {state} can do that."
        raise Refused("wrong_state", message, "See `skfiy book list --all`.")
    return booking
