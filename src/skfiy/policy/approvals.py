"""Requests for a person's approval. Each is valid once, for one exact action, and expires."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from skfiy.model.elements import Box
from skfiy.model.errors import BadInput, Refused
from skfiy.model.fixes import Fix, Flag
from skfiy.model.policies import Risk

APPROVAL_SECONDS = 300
"""How long a person has to decide, and then how long the caller has to use the approval."""
MAX_APPROVALS = 256

ApprovalState = Literal["pending", "granted", "denied", "used", "expired"]
OPEN_STATES: tuple[ApprovalState, ...] = ("pending", "granted")


@dataclass
class Approval:
    """A request that a person approve one action."""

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
    state: ApprovalState = "pending"
    kept_for: str = ""
    """The client that asked in a single-step run. The approval outlives that run, for the retry."""
    decided: asyncio.Event = field(default_factory=asyncio.Event, repr=False)

    def is_for(self, run_id: str, fingerprint: str) -> bool:
        return self.fingerprint == fingerprint and (self.run_id == run_id or bool(self.kept_for))


class Approvals:
    """The daemon's approvals, for all of its runs."""

    # This uses the wall clock, because a monotonic clock stops while a laptop sleeps.
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._approvals: dict[str, Approval] = {}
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
        """Returns the action's pending approval, and creates one if there is none."""
        for known in self.pending():
            if (known.run_id, known.fingerprint) == (run_id, fingerprint):
                return known
        self._evict_if_full()
        id, now = f"a{os.urandom(5).hex()}", self._clock()
        self._approvals[id] = Approval(
            id, run_id, action, reason, fingerprint, now + APPROVAL_SECONDS, risk, now, box
        )
        self.on_change()
        return self._approvals[id]

    def get(self, id: str) -> Approval:
        self._expire_overdue()
        if id not in self._approvals:
            raise BadInput(
                "unknown_approval",
                f"There is no approval {id!r}.",
                Fix("Repeat the action without {} to get a new id.", Flag("approval")),
            )
        return self._approvals[id]

    def decide(self, id: str, approve: bool) -> Approval:
        approval = self._require_state(id, "pending")
        approval.expires = self._clock() + APPROVAL_SECONDS
        self._set_state(approval, "granted" if approve else "denied")
        return approval

    async def wait(self, id: str, seconds: float) -> bool:
        """Waits for a person's decision. If none comes, expires the approval and returns False."""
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
        self._expire_where(lambda approval: approval.id == id)

    def authorizes(self, id: str, run_id: str, fingerprint: str) -> bool:
        """Whether the approval is granted, and is for this action in this run."""
        wanted = (id, "granted", run_id, fingerprint)
        return any(
            (a.id, a.state, a.run_id, a.fingerprint) == wanted for a in self._expire_overdue()
        )

    def use(self, id: str) -> None:
        approval = self._require_state(id, "granted")
        self._set_state(approval, "used")
        self.withdraw(approval.run_id, approval.fingerprint)

    def pending(self) -> list[Approval]:
        return [approval for approval in self._expire_overdue() if approval.state == "pending"]

    def adopt(self, id: str, run_id: str) -> None:
        """Moves an approval from an ended single-step run to the run that retries the action."""
        if (approval := self.get(id)).kept_for:
            approval.run_id = run_id

    def keep_denials(self, run_id: str, client: str) -> None:
        """Makes the denials in a single-step run apply to the run that retries the action."""
        for approval in self._approvals.values():
            if (approval.run_id, approval.state) == (run_id, "denied"):
                approval.kept_for = client

    def cancel(self, run_id: str) -> None:
        self._expire_where(lambda approval: approval.run_id == run_id and not approval.kept_for)

    def cancel_kept_for(self, client: str) -> None:
        self._expire_where(lambda approval: approval.kept_for == client)

    def cancel_all(self) -> None:
        self._expire_where(lambda _approval: True)

    def withdraw(self, run_id: str, fingerprint: str) -> None:
        """Expires the approvals of an action that no longer needs one."""
        self._expire_where(lambda approval: approval.is_for(run_id, fingerprint))

    def is_declined(self, run_id: str, fingerprint: str) -> bool:
        """Whether a person has denied the action. A denial lasts as long as a grant would."""
        denied = (each for each in self._approvals.values() if each.state == "denied")
        return any(a.is_for(run_id, fingerprint) and self._clock() < a.expires for a in denied)

    def is_granted(self, id: str | None, run_id: str) -> bool:
        return any(
            (a.id, a.state, a.run_id) == (id, "granted", run_id) for a in self._expire_overdue()
        )

    def _expire_where(self, should_expire: Callable[[Approval], bool]) -> None:
        for approval in self._approvals.values():
            if approval.state in OPEN_STATES and should_expire(approval):
                self._set_state(approval, "expired")

    def _set_state(self, approval: Approval, state: ApprovalState) -> None:
        approval.state = state
        approval.decided.set()
        self.on_change()

    def _expire_overdue(self) -> list[Approval]:
        now = self._clock()
        self._expire_where(lambda approval: now >= approval.expires)
        return list(self._approvals.values())

    def _require_state(self, id: str, state: ApprovalState) -> Approval:
        approval = self.get(id)
        if approval.state != state:
            raise Refused(
                "approval_closed",
                f"Approval {id} is {approval.state}, not {state}.",
                Fix("Repeat the action without {} to ask again.", Flag("approval")),
            )
        return approval

    def _evict_if_full(self) -> None:
        if len(self._approvals) < MAX_APPROVALS:
            return
        oldest = next((a for a in self._approvals.values() if a.state not in OPEN_STATES), None)
        # If all are open, the oldest expires early, so that no run can block the others.
        oldest = oldest or next(iter(self._approvals.values()))
        self._set_state(self._approvals.pop(oldest.id), "expired")
