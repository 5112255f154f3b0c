"""The files of one lease. Every writer goes through `update`; readers need no lock."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skfiy.host.storage import load_json, write_json
from skfiy.model.errors import Refused, SkfiyError
from skfiy.verify.attempts import LeaseState, Stop
from skfiy.verify.booking.ledger import Ledger
from skfiy.verify.booking.models import Lease, Receipt
from skfiy.verify.booking.shared import locked, share


class LeaseFiles:
    def __init__(self, ledger: Ledger, lease: Lease) -> None:
        self.ledger, self.lease = ledger, lease
        self.folder = ledger.path.with_name(f"{ledger.path.name}.leases") / lease.id
        self.records = self.folder / "records"
        """Private to the user who runs it: facts, and the subject's output."""

    def state(self) -> LeaseState:
        return load_json(self.folder / "lease.json", LeaseState) or LeaseState(lease=self.lease)

    def receipt(self) -> Receipt | None:
        return load_json(self.folder / "receipt.json", Receipt)

    def stopped(self) -> Stop | None:
        """Any file of that name stops the run, so that a person can `touch` it."""
        if not os.path.lexists(path := self.folder / "stop"):
            return None
        with suppress(SkfiyError):
            if told := load_json(path, Stop):
                return told
        return Stop("stop_file", "Someone made the stop file.")

    @contextmanager
    def update(self) -> Iterator[LeaseState]:
        for folder in (self.folder.parent, self.folder):
            if not folder.exists():
                folder.mkdir(0o700, exist_ok=True)
                share(folder)
        with locked(self.folder / "lease.lock"):
            state = self.state()
            yield state
            self._write(self.folder / "lease.json", state)

    def stop(self, code: str, reason: str) -> None:
        """The first reason stands."""
        with self.update():
            if not self.stopped():
                self._write(self.folder / "stop", Stop(code, reason, time.time()))

    def grant(self, receipt: Receipt) -> None:
        with self.update():
            if os.path.lexists(path := self.folder / "receipt.json"):
                fix = "A receipt is never replaced. For another attempt, book again."
                raise Refused("receipt_exists", f"Booking {self.lease.id} has its receipt.", fix)
            self._write(path, receipt)

    def _write(self, path: Path, data: object) -> None:
        write_json(path, data, prepare=share)
