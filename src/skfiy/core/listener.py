"""The hooks through which screenshots, passwords and the sign-in limit follow a step."""

from skfiy.core.answer import StepDraft
from skfiy.core.request import StepRequest
from skfiy.core.surface import Aim


class StepListener:
    """Hooks for the stages of a step, in calling order. A subclass overrides those it needs."""

    async def before_action(self, request: StepRequest) -> None:
        """The action is about to start. Raising refuses it."""

    async def before_screen_changes(self) -> None:
        """Aiming is about to change what is on screen, such as by scrolling."""

    def after_aim(self, request: StepRequest, aim: Aim, draft: StepDraft) -> None:
        """The target is known, and the gate has not yet been asked."""

    async def before_approval(self, request: StepRequest, draft: StepDraft) -> None:
        """The gate is closed, and the step is about to wait for a person."""

    async def before_arm(self, request: StepRequest, aim: Aim, draft: StepDraft) -> None:
        """The gate has let the input through, and nothing has been sent yet."""

    def after_send(self, request: StepRequest) -> None:
        """The input has been sent."""

    def after_effects(self, draft: StepDraft) -> None:
        """The step's requests, findings and other side effects are in its draft."""

    async def after_settle(self) -> None:
        """The app has finished responding to the input."""

    def before_journal(self, draft: StepDraft) -> None:
        """The step has its answer and is about to be journaled. This is called for checks too."""
