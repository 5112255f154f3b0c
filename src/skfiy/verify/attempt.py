"""One attempt at a measurement: its release, and the checks that it may continue."""

import re
import time
from dataclasses import dataclass

from skfiy.core.stop import has_stopped_since
from skfiy.host.home import Home
from skfiy.host.processes import ProcessIdentity
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Refused
from skfiy.verify.commands import ReleaseAttempt
from skfiy.verify.config import HostConfig, HostsFile, RunConfig, RunConfigFile
from skfiy.verify.ledger import LeaseFiles, Ledger
from skfiy.verify.models import Receipt, ReleaseBasis

HOST_VARIABLE = "SKFIY_VERIFICATION_HOST"
MAX_HEARTBEAT_AGE = 2
START_OVER_FIX = "Run `skfiy verify cleanup`. Another attempt needs a new booking and epoch."
GITHUB_COMMENT_URL = r"https://github\.com/[\w.-]+/[\w.-]+/(issues|pull)/\d+#issuecomment-\d+"
HTTPS_URL = r"https://[\w.-]+(:\d+)?([/?#][!-~]*)?"


@dataclass(frozen=True)
class Attempt:
    """A run config with its lease. Each check reads the files again, as others write them too."""

    config_file: RunConfigFile
    files: LeaseFiles
    caller: Caller

    @classmethod
    def load(cls, config_path: str, caller: Caller, booking_id: str | None = None) -> "Attempt":
        """Finds the latest booking that was started for the config's lane, unit and scenario."""
        file, ledger = RunConfigFile.read(caller.path(config_path)), Ledger.of(caller)
        wanted = file.config.lane, file.config.unit, file.config.scenario
        leases = [
            each.lease
            for each in ledger.bookings().values()
            if each.lease
            and (each.lane, each.unit, each.scenario) == wanted
            and booking_id in (None, each.id)
        ]
        if not leases:
            message = "No booking was started for lane {}, unit {} and scenario {}.".format(*wanted)
            raise Refused("not_booked", message, "Run `skfiy book request`, then `book start`.")
        return cls(file, LeaseFiles(ledger, max(leases, key=lambda each: each.started_at)), caller)

    @property
    def config(self) -> RunConfig:
        return self.config_file.config

    def release(self, command: ReleaseAttempt) -> Receipt:
        """Checks the approval, and writes the receipt that lets the attempt start."""
        files = self.files
        lane, basis, url = check_release(command, self.config_file, files.ledger, self.caller)
        with files.ledger.transaction():
            self._check_booking()
            now = time.time()
            deadline = min(files.lease.expires_at, now + command.seconds)
            receipt = Receipt(
                lease=files.lease,
                host=self.config.host,
                released_by=lane,
                basis=basis,
                url=url,
                inputs_sha256=self.config_file.fingerprint(),
                released_at=now,
                deadline=deadline,
                stop_at=deadline - self.config.stop_margin,
            )
            files.write_receipt(receipt)
        return receipt

    def require_released(self) -> Receipt:
        """Raises unless the attempt is booked, released, within its time and not stopped."""
        if stop := self.files.stop_reason():
            raise Refused("stopped", f"The run was stopped. {stop.reason}", START_OVER_FIX)
        self._check_booking()
        if not (receipt := self.files.receipt()) or receipt.lease != self.files.lease:
            fix = "Run `skfiy verify release`. An approval in the run config grants nothing."
            raise Refused("not_released", "This lease has no receipt.", fix)
        # `verify run` takes a while to reach the release, and a stop meanwhile counts too.
        asked_at = time.time() - (time.monotonic() - self.caller.asked_at)
        if has_stopped_since(Home.of(self.caller.env), min(asked_at, receipt.released_at)):
            raise Refused("stopped", "It was stopped by `skfiy stop`.", START_OVER_FIX)
        _check_host(self.config, self.caller)
        if receipt.host != self.config.host:
            message = f"The receipt is for {receipt.host}, and this is {self.config.host}."
            raise Refused("host_mismatch", message, START_OVER_FIX)
        if not receipt.released_at - MAX_HEARTBEAT_AGE <= time.time() < receipt.stop_at:
            message = "The time before the deadline is needed to clean up."
            raise Refused("deadline", message, START_OVER_FIX)
        return receipt

    def require_guarded(self, seconds_needed: float = 0) -> Receipt:
        """Raises unless the attempt is released, has a live guardian, and has that time left."""
        receipt, state = self.require_released(), self.files.state()
        if not state.guardian or not state.heartbeat:
            fix = "Start `skfiy verify guardian` in another terminal."
            raise Refused("no_guardian", "No guardian watches this lease.", fix)
        if not ProcessIdentity(*state.guardian).find():
            raise Refused("guardian_lost", "The guardian has died.", START_OVER_FIX)
        if abs(age := time.time() - state.heartbeat) > MAX_HEARTBEAT_AGE:
            message = f"The guardian's heartbeat is {age:.1f} s old."
            raise Refused("guardian_lost", message, START_OVER_FIX)
        if (left := receipt.stop_at - time.time()) < seconds_needed:
            message = f"{left:.0f} s are left before the cleanup, of {seconds_needed:.0f} needed."
            raise Refused("no_time", message, START_OVER_FIX)
        return receipt

    def check_inputs(self) -> None:
        """Raises if the config, the profile or a pinned file has changed since the release."""
        self.check_fingerprint(self.require_released())
        self.config_file.check_files()

    def check_fingerprint(self, receipt: Receipt) -> None:
        """Refuses a changed config, so that nobody can raise a budget after seeing the figures."""
        if self.config_file.fingerprint() != receipt.inputs_sha256:
            message = "The run config or the profile is not the one that was released."
            raise Refused("inputs_changed", message, "Undo the change, or book again.")

    def _check_booking(self) -> None:
        lease = self.files.lease
        booking = self.files.ledger.bookings().get(lease.id)
        if not booking or booking.state != "started" or booking.lease != lease:
            raise Refused("not_booked", f"Booking {lease.id} is no longer started.", "Book again.")
        if booking.expired:
            raise Refused("lease_expired", f"The lease of {lease.id} has expired.", START_OVER_FIX)


def check_release(
    command: ReleaseAttempt, file: RunConfigFile, ledger: Ledger, caller: Caller
) -> tuple[str, ReleaseBasis, str]:
    """Makes the checks of a release that need no booking. Returns its lane, basis and URL."""
    if (command.approval is None) == (command.coordinator_go is None):
        message = "A release needs either --approval or --coordinator-go."
        raise BadInput("usage", message, "An approval in the run config grants nothing.")
    basis: ReleaseBasis = "approval" if command.approval else "coordinator-go"
    url = (command.approval or command.coordinator_go or "").strip()
    host, lane = file.config.host, command.lane or file.config.lane
    _check_host(file.config, caller)
    hosts = HostsFile.beside(ledger.path).hosts
    if hosts and host not in hosts:
        fix = f"It lists: {', '.join(hosts)}."
        raise Refused("host_mismatch", f"hosts.toml has no rule for {host}.", fix)
    rule = hosts.get(host, HostConfig())
    if lane != (releaser := rule.releaser or file.config.lane):
        message = f"On {host}, only the lane {releaser} may release this run."
        raise Refused("wrong_lane", message, f"Ask {releaser} to run `skfiy verify release`.")
    if basis != (wanted := "coordinator-go" if rule.ci else "approval"):
        raise Refused("wrong_basis", f"On {host}, a release needs --{wanted}.", "Give that.")
    if rule.ci and not re.fullmatch(GITHUB_COMMENT_URL, url):
        fix = "Give one like https://github.com/OWNER/REPO/issues/1#issuecomment-2."
        raise BadInput("usage", "--coordinator-go is not a GitHub comment's URL.", fix)
    if not re.fullmatch(HTTPS_URL, url):
        fix = "Give the address of the place where it was approved, with no password."
        raise BadInput("usage", "--approval is not an https URL.", fix)
    file.check_files()
    return lane, basis, url


def _check_host(config: RunConfig, caller: Caller) -> None:
    if (here := caller.env.get(HOST_VARIABLE, "").strip()) != config.host:
        message = f"The config is for {config.host}, and {HOST_VARIABLE} is {here or 'unset'}."
        raise Refused("host_mismatch", message, "Run it on that host, where the variable is set.")
