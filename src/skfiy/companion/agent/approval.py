"""Decides which of the agent's inputs need the user's approval, and asks the user for it."""

import asyncio
from urllib.parse import urlsplit

from skfiy.core.runs import RunManager
from skfiy.evidence.redaction import Secrets
from skfiy.model.actions import InputKind, spec_of
from skfiy.model.activity import AgentTask, TaskStatus
from skfiy.model.caller import Caller
from skfiy.model.commands import Act
from skfiy.model.elements import quote
from skfiy.model.entries import Mode
from skfiy.model.steps import Finding
from skfiy.policy.approvals import Approval
from skfiy.policy.decisions import PolicyDecision
from skfiy.policy.origins import origin_of
from skfiy.policy.rules import raise_if_denied


class TaskBlocked(Exception):
    """The task cannot go on, and the agent must not look for another way."""

    @classmethod
    def declined(cls, action: str) -> "TaskBlocked":
        return cls(f"You declined to {action}.")


class UserChannel:
    """Shows a task's status to its user, and waits for their decisions on approvals.

    The user can decide at the pet, at the task's own terminal, or with `skfiy approve`.
    """

    def __init__(self, task: AgentTask, runs: RunManager, caller: Caller, timeout: float) -> None:
        self._task, self._runs, self._caller, self._timeout = task, runs, caller, timeout

    def set_status(self, status: TaskStatus, message: str = "") -> None:
        if self._task.status != "idle":  # A stopped task keeps its status.
            self._task.status, self._task.message = status, message
            self._runs.board.notify()

    async def authorize(self, action: str, policy: PolicyDecision, mode: Mode) -> None:
        """Enforces the policy on an action that comes before any run, and so passes no gate."""
        raise_if_denied(policy)
        if policy.decision == "allow" or mode == "bypass":
            return
        approvals = self._runs.approvals
        action = Secrets.of_caller(self._caller).redact_command(self._runs.redact_known(action))
        reason = self._runs.redact(policy.reason(), self._caller)
        approval = approvals.request(self._task.id, action, action, reason, policy.risk)
        try:
            await self.require_grant(approval)
            approvals.use(approval.id)
        finally:
            approvals.cancel(self._task.id)

    async def require_grant(self, approval: Approval) -> None:
        """Waits for the user, and raises `TaskBlocked` unless they approve."""
        await self.wait_for_decision(approval)
        if approval.state != "granted":
            raise TaskBlocked.declined(approval.action)

    async def wait_for_decision(self, approval: Approval) -> None:
        """Returns once the user has approved or declined. Raises `TaskBlocked` on a timeout."""
        self.set_status("approval_required")
        waiting = asyncio.create_task(self._runs.approvals.wait(approval.id, self._timeout))
        asking = asyncio.create_task(self._ask_at_terminal(approval))
        try:
            await waiting
        finally:
            asking.cancel()
        if approval.state not in ("granted", "denied"):
            raise TaskBlocked(f"Nobody approved in time, so skfiy did not {approval.action}.")
        self._caller.progress("Approved." if approval.state == "granted" else "Declined.")
        self.set_status("running")

    async def _ask_at_terminal(self, approval: Approval) -> None:
        question = f"skfiy asks to {approval.action}\n  {approval.risk} risk: {approval.reason}"
        if not self._caller.ask_at_terminal:
            hint = f"Decide at the pet, or with `skfiy approve {approval.id}`."
            self._caller.progress(f"{question}\n{hint}")
            return
        decision = await self._caller.ask_at_terminal(f"{question}\nAllow it?")
        if decision is not None and approval.state == "pending":
            self._runs.approvals.decide(approval.id, decision)


class TaskScope:
    """Limits a task to what was planned before any screen was read. More needs an approval."""

    def __init__(self) -> None:
        self._sites: set[str] = set()
        self._may_use_foreground = False
        self._has_seen_injection = False

    def allow_sites(self, *urls: str) -> None:
        self._sites.update(map(_site_of, urls))

    def note_findings(self, findings: list[Finding]) -> None:
        if any(finding.kind == "injection" for finding in findings):
            self._has_seen_injection = True

    def why_gated(self, act: Act, url: str | None) -> str:
        """Returns why this input to the page at `url` needs an approval, or "" if it does not."""
        spec, reasons = spec_of(act.action), []
        if act.foreground and not self._may_use_foreground:
            reasons.append("it takes the real pointer and keyboard")
        if url and not spec.leaves_page and _site_of(url) not in self._sites:
            reasons.append(f"{quote(_site_of(url))} is not where the task began")
        if self._has_seen_injection:
            reasons.append("the app has shown text that addresses an AI agent")
        if act.secret:
            reasons.append(f"it enters your stored {act.secret}")
        if spec.kind is InputKind.UPLOAD:
            reasons.append("it hands a file to the app")
        return ", and ".join(reasons)

    def widen(self, act: Act, url: str | None) -> None:
        """Allows an approved input's site, and its use of the foreground, for the whole task."""
        if act.foreground:
            self._may_use_foreground = True
        if url and not spec_of(act.action).leaves_page:
            self.allow_sites(url)


def _site_of(url: str) -> str:
    # All local files share an origin, but allowing one page must not allow the whole disk.
    return urlsplit(url).path if url.startswith("file:") else origin_of(url)
