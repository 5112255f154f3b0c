"""A person's approvals. Each fits one exact action, once, and expires."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from skfiy.model.elements import Box
from skfiy.model.errors import BadInput, Refused
from skfiy.model.policies import Risk

APPROVAL_SECONDS = 300
"""Seconds for a person to decide, and then again for the caller to use a grant."""
MAX_APPROVALS = 256

State = Literal["pending", "granted", "denied", "used", "expired"]
OPEN: tuple[State, ...] = ("pending", "granted")


@dataclass
class Approval:
    id: str
    run_id: str
    action: str
    reason: str
    fingerprint: str = field(repr=False)
    expires: float
    risk: Risk
    asked_at: float
    box: Box | None = None
    """Where the target is on the screen."""
    state: State = "pending"
    kept_for: str = ""
    """The client whose run of one action asked for it. Another such run has to use it."""
    decided: asyncio.Event = field(default_factory=asyncio.Event, repr=False)

    def is_for(self, run_id: str, fingerprint: str) -> bool:
        return self.fingerprint == fingerprint and (self.run_id == run_id or bool(self.kept_for))


class Approvals:
    # The wall clock, since a monotonic one stands still while a laptop sleeps.
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._all: dict[str, Approval] = {}
        self.on_change: Callable[[], None] = lambda: None

    def request(
        self,
        run_id: str,
        fingerprint: str,
        action: str,
        reason: str,
        risk: Risk = "high",
        box: Box | None = None,
    ) -> Approval:
        """A grant is never given out here: only a caller that names it can use it."""
        for known in self.pending():
            if (known.run_id, known.fingerprint) == (run_id, fingerprint):
                return known
        self._make_room()
        id, now = f"a{os.urandom(5).hex()}", self._clock()
        self._all[id] = Approval(
            id, run_id, action, reason, fingerprint, now + APPROVAL_SECONDS, risk, now, box
        )
        self.on_change()
        return self._all[id]

    def get(self, id: str) -> Approval:
        self._current()
        if id not in self._all:
            raise BadInput(
                "unknown_approval",
                f"There is no approval {id!r}.",
                "Repeat the action without --approval to get a new id.",
            )
        return self._all[id]

    def decide(self, id: str, approve: bool) -> Approval:
        approval = self._in_state(id, "pending")
        approval.expires = self._clock() + APPROVAL_SECONDS
        self._settle(approval, "granted" if approve else "denied")
        return approval

    async def wait(self, id: str, seconds: float) -> bool:
        """Says whether a person decided in time. If the caller gives up, the approval lapses."""
        approval = self.get(id)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, approval.expires - self._clock())):
                    await approval.decided.wait()
        except asyncio.CancelledError:
            self.expire(id)
            raise
        if approval.state == "pending":
            self.expire(id)
        return approval.state in ("granted", "denied")

    def expire(self, id: str) -> None:
        self._expire(lambda approval: approval.id == id)

    def authorizes(self, id: str, run_id: str, fingerprint: str) -> bool:
        wanted = (id, "granted", run_id, fingerprint)
        return any((a.id, a.state, a.run_id, a.fingerprint) == wanted for a in self._current())

    def use(self, id: str) -> None:
        approval = self._in_state(id, "granted")
        self._settle(approval, "used")
        self.withdraw(approval.run_id, approval.fingerprint)

    def pending(self) -> list[Approval]:
        return [approval for approval in self._current() if approval.state == "pending"]

    def adopt(self, id: str, run_id: str) -> None:
        if (approval := self.get(id)).kept_for:
            approval.run_id = run_id

    def keep_denials(self, run_id: str, client: str) -> None:
        """A no to a run of one action holds for the run that repeats it."""
        for approval in self._all.values():
            if (approval.run_id, approval.state) == (run_id, "denied"):
                approval.kept_for = client

    def cancel(self, run_id: str) -> None:
        self._expire(lambda approval: approval.run_id == run_id and not approval.kept_for)

    def cancel_kept_for(self, client: str) -> None:
        self._expire(lambda approval: approval.kept_for == client)

    def cancel_all(self) -> None:
        self._expire(lambda _approval: True)

    def withdraw(self, run_id: str, fingerprint: str) -> None:
        """The action goes ahead in another way, so nobody need be asked any more."""
        self._expire(lambda approval: approval.is_for(run_id, fingerprint))

    def is_declined(self, run_id: str, fingerprint: str) -> bool:
        """A person's no lasts as long as their yes would."""
        denied = (each for each in self._all.values() if each.state == "denied")
        return any(a.is_for(run_id, fingerprint) and self._clock() < a.expires for a in denied)

    def is_granted(self, id: str | None, run_id: str) -> bool:
        return any((a.id, a.state, a.run_id) == (id, "granted", run_id) for a in self._current())

    def _expire(self, is_meant: Callable[[Approval], bool]) -> None:
        for approval in self._all.values():
            if approval.state in OPEN and is_meant(approval):
                self._settle(approval, "expired")

    def _settle(self, approval: Approval, state: State) -> None:
        approval.state = state
        approval.decided.set()
        self.on_change()

    def _current(self) -> list[Approval]:
        now = self._clock()
        self._expire(lambda approval: now >= approval.expires)
        return list(self._all.values())

    def _in_state(self, id: str, state: State) -> Approval:
        approval = self.get(id)
        if approval.state != state:
            raise Refused(
                "approval_closed",
                f"Approval {id} is {approval.state}, not {state}.",
                "Repeat the action without --approval to ask again.",
            )
        return approval

    def _make_room(self) -> None:
        if len(self._all) < MAX_APPROVALS:
            return
        oldest = next((a for a in self._all.values() if a.state not in OPEN), None)
        # With all of them open, the oldest lapses early, so that no run can block the others.
        oldest = oldest or next(iter(self._all.values()))
        self._settle(self._all.pop(oldest.id), "expired")
