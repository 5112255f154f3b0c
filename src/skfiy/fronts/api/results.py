"""What the API gives and raises, beyond the answers that every front shares."""

from msgspec.structs import asdict

from skfiy.model.answers import BeginResult, ObserveResult
from skfiy.model.elements import Observation
from skfiy.model.errors import SkfiyError
from skfiy.model.steps import Finding, Step


class Screen(Observation, kw_only=True):
    """A look at the app, and what was found amiss in it."""

    findings: list[Finding]

    @classmethod
    def of(cls, answer: BeginResult | ObserveResult) -> "Screen":
        return cls(**asdict(answer.observation), findings=answer.findings)


class StepFailed(SkfiyError):
    """A step was not OBSERVED. Its text is the step's whole answer, and `step` has it as data."""

    __module__ = "skfiy"  # A traceback then gives the name by which it is caught.
    exit_code = 1

    def __init__(self, step: Step, message: str) -> None:
        super().__init__("step_failed", message, step.fix)
        self.step, self.args = step, (step, message)

    def __str__(self) -> str:
        return self.message
