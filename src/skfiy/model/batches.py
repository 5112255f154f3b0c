"""Several steps in one call: what is asked, and what comes of it."""

from typing import Annotated, Literal

import msgspec

from skfiy.model.actions import Action
from skfiy.model.commands import Act, Check, CommandInRun, ShortText, about
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, ErrorInfo
from skfiy.model.steps import Status, Step

MAX_STEPS = 50


class BatchStep(Act, kw_only=True):
    """An action, or a check."""

    action: Literal[Action, "check"]  # type: ignore[valid-type]

    def command(self, goal: str | None) -> Act | Check:
        fields = {"goal": goal} | msgspec.to_builtins(self)
        if self.action != "check":
            return msgspec.convert(fields, Act)
        del fields["action"]
        if strays := fields.keys() - set(Check.__struct_encode_fields__):
            raise BadInput("usage", f"check takes no {min(strays)}.", "Leave it out.")
        return msgspec.convert(fields, Check)


class Batch(CommandInRun, kw_only=True):
    steps: Annotated[
        tuple[BatchStep, ...], about(f"Up to {MAX_STEPS}, each with the arguments of act or check")
    ]
    goal: Annotated[ShortText | None, about("The goal of the steps that name none")] = None


class BatchResult(Data):
    status: Status | None
    """OBSERVED only if every step was. None if an error ended the batch."""
    steps: list[Step]
    not_run: list[int]
    """Places in the batch, counted from 1."""
    trouble: ErrorInfo | None
    """The error of the step that follows `steps`."""
    exit_code: int
