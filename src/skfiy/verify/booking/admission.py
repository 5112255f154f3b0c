"""Whether an attempt may go on. Nothing is remembered: each question reads the files again."""

import time
from dataclasses import dataclass

from skfiy.host.processes import ProcessIdentity
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Refused
from skfiy.verify.booking.lease import LeaseFiles
from skfiy.verify.booking.ledger import Ledger
from skfiy.verify.booking.models import Receipt
from skfiy.verify.booking.rules import Basis, Rules
from skfiy.verify.models import ReleaseRun
from skfiy.verify.plan import Plan

HOST_VARIABLE = "SKFIY_VERIFICATION_HOST"
HEARTBEAT_SECONDS = 2
AGAIN = "Run `skfiy verify cleanup`. Another attempt needs a new booking and epoch."


@dataclass(frozen=True)
class Attempt:
    plan: Plan
    files: LeaseFiles
    caller: Caller

    @classmethod
    def of(cls, config: str, caller: Caller, id: str | None = None) -> "Attempt":
        """The latest booking that was started for the config's lane, unit and scenario."""
        plan, ledger = Plan.read(caller.path(config)), Ledger.of(caller)
        wanted = plan.config.lane, plan.config.unit, plan.config.scenario
        leases = [
            each.lease
            for each in ledger.bookings().values()
            if each.lease
            and (each.lane, each.unit, each.scenario) == wanted
            and id in (None, each.id)
        ]
        if not leases:
            message = "No booking was started for lane {}, unit {} and scenario {}.".format(*wanted)
            raise Refused("not_booked", message, "Run `skfiy book request`, then `book start`.")
        return cls(plan, LeaseFiles(ledger, max(leases, key=lambda each: each.started_at)), caller)

    def release(self, command: ReleaseRun) -> Receipt:
        config, files, lease = self.plan.config, self.files, self.files.lease
        lane, basis, url = vet_release(command, self.plan, files.ledger, self.caller)
        with files.ledger.editing():
            self._check_booking()
            deadline = min(lease.expires_at, (now := time.time()) + command.seconds)
            receipt = Receipt(
                lease=lease,
                host=config.host,
                released_by=lane,
                basis=basis,
                url=url,
                inputs_sha256=self.plan.fingerprint(),
                released_at=now,
                deadline=deadline,
                stop_at=deadline - config.stop_margin,
            )
            files.grant(receipt)
        return receipt

    def granted(self) -> Receipt:
        """All that admission asks but a guardian, which asks this itself."""
        if stop := self.files.stopped():
            raise Refused("stopped", f"The run was stopped. {stop.reason}", AGAIN)
        self._check_booking()
        if not (receipt := self.files.receipt()) or receipt.lease != self.files.lease:
            fix = "Run `skfiy verify release`. An approval in the run config grants nothing."
            raise Refused("not_released", "This lease has no receipt.", fix)
        check_host(self.plan, self.caller)
        if receipt.host != self.plan.config.host:
            message = f"The receipt is for {receipt.host}, and this is {self.plan.config.host}."
            raise Refused("host_mismatch", message, AGAIN)
        if not receipt.released_at - HEARTBEAT_SECONDS <= time.time() < receipt.stop_at:
            raise Refused("deadline", "The time before the deadline is needed to clean up.", AGAIN)
        return receipt

    def admit(self, seconds: float = 0) -> Receipt:
        """For work that will take so long."""
        receipt, state = self.granted(), self.files.state()
        if not state.guardian or not state.heartbeat:
            fix = "Start `skfiy verify guardian` in another terminal."
            raise Refused("no_guardian", "No guardian watches this lease.", fix)
        if not ProcessIdentity(*state.guardian).find():
            raise Refused("guardian_lost", "The guardian has died.", AGAIN)
        if abs(age := time.time() - state.heartbeat) > HEARTBEAT_SECONDS:
            raise Refused("guardian_lost", f"The guardian's heartbeat is {age:.1f} s old.", AGAIN)
        if (left := receipt.stop_at - time.time()) < seconds:
            message = f"{left:.0f} s are left before the clean-up, and {seconds:.0f} are needed."
            raise Refused("no_time", message, AGAIN)
        return receipt

    def check_inputs(self) -> None:
        self.check_config(self.granted())
        self.plan.check_pins()

    def check_config(self, receipt: Receipt) -> None:
        """Or a budget could be raised once the figures are known."""
        if self.plan.fingerprint() != receipt.inputs_sha256:
            message = "The run config or the profile is not the one that was released."
            raise Refused("inputs_changed", message, "Undo the change, or book again.")

    def _check_booking(self) -> None:
        lease = self.files.lease
        booking = self.files.ledger.bookings().get(lease.id)
        if not booking or booking.state != "started" or booking.lease != lease:
            raise Refused("not_booked", f"Booking {lease.id} is no longer started.", "Book again.")
        if booking.expired:
            raise Refused("lease_expired", f"The lease of {lease.id} has expired.", AGAIN)


def vet_release(
    command: ReleaseRun, plan: Plan, ledger: Ledger, caller: Caller
) -> tuple[str, Basis, str]:
    """All that can be checked with no booking. Gives the lane, the basis and its URL."""
    if (command.approval is None) == (command.coordinator_go is None):
        message = "A release needs either --approval or --coordinator-go."
        raise BadInput("usage", message, "An approval in the run config grants nothing.")
    basis: Basis = "approval" if command.approval else "coordinator-go"
    url, config = (command.approval or command.coordinator_go or "").strip(), plan.config
    lane = command.lane or config.lane
    check_host(plan, caller)
    Rules.beside(ledger).check_release(config.host, config.lane, lane, basis, url)
    plan.check_pins()
    return lane, basis, url


def check_host(plan: Plan, caller: Caller) -> None:
    if (here := caller.env.get(HOST_VARIABLE, "").strip()) != plan.config.host:
        message = f"The config is for {plan.config.host}, and {HOST_VARIABLE} is {here or 'unset'}."
        raise Refused("host_mismatch", message, "Run it on that host, where the variable is set.")
