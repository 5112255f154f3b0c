"""The gate for a DELETE that a step sends, though nothing about its control said so."""

from collections.abc import Sequence
from contextlib import closing, suppress

from skfiy.core.answer import StepDraft
from skfiy.core.gate import Gate, GateClosed
from skfiy.core.journal import RedactingJournal
from skfiy.core.observer import app_timeout
from skfiy.core.request import StepRequest
from skfiy.core.settling import wait_until_idle
from skfiy.core.surface import StepRefused, StepWatcher, Surface, interception_of
from skfiy.model.commands import Act
from skfiy.model.entries import GateOverride
from skfiy.model.errors import Fault, Refused
from skfiy.model.intents import Intent
from skfiy.model.steps import Status, listed_requests

ANSWERS = ("accept", "dismiss")
REACTION_SECONDS = 1
"""How long an app gets to take in a dropped request, before the next input."""
ACCEPT = StepRequest(Act(action="accept"), Intent("accept"), [])
HOW_TO_ANSWER = (
    "Do not repeat the step. Ask the user. `skfiy act accept` sends it, and is gated: add "
    "--gate requested if they asked for this, --gate approved once they say go, or --approval "
    "{id} after their `skfiy approve {id}`. `skfiy act dismiss` or any other action drops it."
)


class HeldRequests:
    """On a surface that sends no requests, nothing is ever held."""

    def __init__(self, surface: Surface, gate: Gate, journal: RedactingJournal) -> None:
        self._surface, self._gate, self._journal = surface, gate, journal
        self._interception = interception_of(surface)
        self._approval_id = ""

    @property
    def held(self) -> Sequence[str]:
        return self._interception.held if self._interception else ()

    def drop(self) -> None:
        if self._interception:
            self._interception.drop()
        self._withdraw_approval()

    async def close(self) -> None:
        """A browser sends what it has paused as soon as nothing controls it."""
        if self._interception:
            await self._interception.close()

    async def drop_unless_answered(
        self, request: StepRequest, latest: StepWatcher, draft: StepDraft
    ) -> None:
        """Any action but an answer to them drops them, even one that is then refused."""
        if not self.held or request.intent.action in ANSWERS:
            return
        self.drop()
        assert self._interception
        draft.answer.findings += self._interception.take_findings()
        with closing(latest):
            await wait_until_idle(latest, REACTION_SECONDS)

    def before_input(
        self, request: StepRequest, aim_url: str, passage: GateOverride | None
    ) -> None:
        """A claim counts for the request, even if the control's words needed none."""
        has_passed = passage and passage.opened_by != "bypass"
        if self._interception and (has_passed or self._gate.takes_claim(request, aim_url)):
            self._interception.allow_deletes()
        self._withdraw_approval()

    async def after_step(self, draft: StepDraft) -> None:
        """Records the claim that let a DELETE go, and asks about those that are held."""
        command = draft.command
        sent = self._interception.deletes if self._interception else ()
        if sent and not draft.override and isinstance(command, Act) and command.gate:
            draft.override = GateOverride(f"it sends {listed_requests(sent)}", command.gate)
        if not (held := self.held):
            return
        is_one = len(held) == 1
        reason = (
            f"the request{'s' * (not is_one)} {listed_requests(self._journal.redact(list(held)))} "
            f"{'waits' if is_one else 'wait'} in the browser, as no gate was passed for deleting"
        )
        self._approval_id = await self._ask()
        draft.answer.approval_id = self._approval_id or None
        fix = HOW_TO_ANSWER.format(id=self._approval_id or "ID")
        draft.conclude(Status.UNSETTLED if draft.is_sent else draft.answer.status, reason, fix)

    async def _ask(self) -> str:
        """The approval is the one that `accept` will ask for."""

        async def keep_still() -> None:
            pass

        with suppress(StepRefused, Fault, Refused):
            try:
                async with app_timeout():
                    self._gate.admit(ACCEPT, await self._surface.aim(ACCEPT.intent, keep_still))
            except GateClosed as held:
                return held.approval_id
        return ""

    def _withdraw_approval(self) -> None:
        if self._approval_id:
            self._gate.withdraw(self._approval_id)
            self._approval_id = ""
