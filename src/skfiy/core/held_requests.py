"""Gates a DELETE request that a step sends although its control looked harmless."""

from collections.abc import Sequence
from contextlib import closing, suppress

from skfiy.core.answer import StepDraft
from skfiy.core.gate import Gate, GateClosed
from skfiy.core.journal import RedactingJournal
from skfiy.core.observer import app_timeout
from skfiy.core.request import StepRequest
from skfiy.core.settling import wait_until_idle
from skfiy.core.surface import StepRefused, StepWatcher, Surface, interception_of
from skfiy.model.actions import InputKind
from skfiy.model.commands import Act
from skfiy.model.entries import GateOverride
from skfiy.model.errors import Fault, Refused
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent
from skfiy.model.steps import Status, listed_requests

REACTION_SECONDS = 1
"""The time that an app gets to react to a dropped request before the next input."""
ACCEPT = StepRequest(Act(action="accept"), Intent("accept"), [])


class HeldRequests:
    """The DELETE requests that a browser holds back until a gate is opened for them."""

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
        """Drops the held requests, which a browser would send once skfiy disconnects."""
        if self._interception:
            await self._interception.close()

    async def drop_unless_answered(
        self, request: StepRequest, latest: StepWatcher, draft: StepDraft
    ) -> None:
        """Drops the held requests before any action but `accept` or `dismiss`."""
        if not self.held or request.intent.spec.kind is InputKind.DIALOG:
            return
        self.drop()
        assert self._interception
        draft.answer.findings += self._interception.take_findings()
        with closing(latest):
            await wait_until_idle(latest, REACTION_SECONDS)

    def before_input(
        self, request: StepRequest, aim_url: str, override: GateOverride | None
    ) -> None:
        """Lets the step's DELETE through if a gate was opened, or if its claim would open one."""
        has_passed = override and override.opened_by != "bypass"
        if self._interception and (has_passed or self._gate.accepts_claim(request, aim_url)):
            self._interception.allow_deletes()
        self._withdraw_approval()

    async def after_step(self, draft: StepDraft) -> None:
        """Records a claim that let a DELETE through, and requests approval for held requests."""
        command = draft.command
        sent = self._interception.deletes if self._interception else ()
        if sent and not draft.override and isinstance(command, Act) and command.gate:
            draft.override = GateOverride(f"it sends {listed_requests(sent)}", command.gate)
        if not (held := self.held):
            return
        listed = listed_requests(self._journal.redact(list(held)))
        waiting = f"request {listed} waits" if len(held) == 1 else f"requests {listed} wait"
        reason = f"the {waiting} in the browser, as no gate was passed for deleting"
        self._approval_id = await self._create_approval()
        draft.answer.approval_id = self._approval_id or None
        fix = _how_to_send_or_drop(self._approval_id or "ID")
        draft.conclude(Status.UNSETTLED if draft.is_sent else draft.answer.status, reason, fix)

    async def _create_approval(self) -> str:
        """Creates the approval that a later `accept` will need, and returns its id."""

        async def no_screen_change() -> None:
            pass

        with suppress(StepRefused, Fault, Refused):
            try:
                async with app_timeout():
                    self._gate.admit(
                        ACCEPT, await self._surface.aim(ACCEPT.intent, no_screen_change)
                    )
            except GateClosed as held:
                return held.approval_id
        return ""

    def _withdraw_approval(self) -> None:
        if self._approval_id:
            self._gate.withdraw(self._approval_id)
            self._approval_id = ""


def _how_to_send_or_drop(approval_id: str) -> Fix:
    return Fix(
        "Do not repeat the step. Ask the user. {0} sends it, and is gated: add {1} requested if "
        "they asked for this, {1} approved once they say go, or {2} {3} after their {4}. "
        "{5} or any other action drops it.",
        Call("act", "accept"),
        Flag("gate"),
        Flag("approval"),
        approval_id,
        Call("approve", approval_id),
        Call("act", "dismiss"),
    )
