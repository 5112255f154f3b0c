"""The person whom a task asks: at the pet, at its own terminal, or by `skfiy approve`."""

import asyncio

from skfiy.core.runs import RunManager
from skfiy.evidence.redaction import Secrets
from skfiy.model.activity import AgentTask, TaskStatus
from skfiy.model.caller import Caller
from skfiy.model.entries import Mode
from skfiy.policy.approvals import Approval
from skfiy.policy.decisions import PolicyDecision
from skfiy.policy.rules import raise_if_denied


class Blocked(Exception):
    """The task cannot go on, for the reason given, and no other way is tried."""


class Person:
    def __init__(self, task: AgentTask, runs: RunManager, caller: Caller, seconds: float) -> None:
        self._task, self._runs, self._caller, self._seconds = task, runs, caller, seconds

    def show(self, status: TaskStatus, message: str = "") -> None:
        if self._task.status != "idle":  # Nothing follows a stop.
            self._task.status, self._task.message = status, message
            self._runs.board.notify()

    async def admit(self, action: str, decided: PolicyDecision, mode: Mode) -> None:
        """For what comes before a run, and so before its gates."""
        raise_if_denied(decided)
        if decided.decision == "allow" or mode == "bypass":
            return
        approvals, redact = self._runs.approvals, self._runs.redact
        action = Secrets.of_caller(self._caller).redact_command(self._runs.redact_known(action))
        reason = redact(decided.reason(), self._caller)
        approval = approvals.request(self._task.id, action, action, reason, decided.risk)
        try:
            await self.hear(approval)
            if approval.state != "granted":
                raise Blocked(f"You declined to {action}.")
            approvals.use(approval.id)
        finally:
            approvals.cancel(self._task.id)

    async def hear(self, approval: Approval) -> None:
        """Returns once they have decided."""
        self.show("approval_required")
        question = f"skfiy asks to {approval.action}\n  {approval.risk} risk: {approval.reason}"
        waiting = asyncio.create_task(self._runs.approvals.wait(approval.id, self._seconds))
        asking = asyncio.create_task(self._ask_here(approval, question))
        try:
            await waiting
        finally:
            asking.cancel()
        if approval.state not in ("granted", "denied"):
            raise Blocked(f"Nobody approved in time, so skfiy did not {approval.action}.")
        self._caller.progress("Approved." if approval.state == "granted" else "Declined.")
        self.show("running")

    async def _ask_here(self, approval: Approval, question: str) -> None:
        if not (ask := self._caller.ask_at_terminal):
            ways = f"Decide at the pet, or with `skfiy approve {approval.id}`."
            self._caller.progress(f"{question}\n{ways}")
            return
        decision = await ask(f"{question}\nAllow it?")
        if decision is not None and approval.state == "pending":
            self._runs.approvals.decide(approval.id, decision)
