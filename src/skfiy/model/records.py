"""A run as read back from its journal. `RunRecord` is report.json, so no field is renamed."""

from typing import Literal

from skfiy.model.answers import GoalResult
from skfiy.model.commands import Outcome, Owner, SurfaceName
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.elements import Box
from skfiy.model.entries import GateOverride, Mode
from skfiy.model.steps import ConditionResult, FindingKind, Step, listed_steps
from skfiy.model.sweeps import SweepSummary

RunState = Literal["open", "ended", "unclean", "damaged"]
"""An `unclean` run has ended, but its cleanup left something behind."""


class ScreenshotRecord(Data):
    """A step's screenshot, or the reason why it has none."""

    file: str | None
    sha256: str
    viewport: tuple[int, int]
    withheld: str


class FindingRecord(Data):
    """A distinct finding, with the numbers of the steps that reported it."""

    kind: FindingKind
    summary: str
    by: Literal["caller", "skfiy"] = "skfiy"
    steps: list[int] = []

    def __str__(self) -> str:
        return f"{self.kind}: {self.summary}"


class StepRecord(Data, kw_only=True):
    step: int
    at: float
    status: str = "UNKNOWN"
    """The step's status, or UNKNOWN if an input was sent and no answer was recorded."""
    action: str
    target: str = ""
    given: str = ""
    """The text, key or other operand of the action."""
    goal: str | None = None
    url: str = ""
    passage: GateOverride | None = None
    answer: Step | None = None
    target_box: Box | None = None
    change_boxes: list[Box] = []
    before: ScreenshotRecord | None = None
    after: ScreenshotRecord | None = None
    worked_in: int | None = None
    """Another step in which the same control worked, which withdraws this step's finding."""
    proved_by: int | None = None
    """For an UNPROVEN step, the later one whose condition proved it."""


class GoalRecord(Data, kw_only=True):
    id: str
    title: str
    done_when: list[str] = []
    verdict: Outcome | None = None
    summary: str = ""
    """The caller's own account of the outcome."""
    void: str = ""
    """Why a pass in the journal does not stand. The verdict is then None."""
    conditions: list[ConditionResult] = []
    steps: list[int] = []
    findings: list[FindingRecord] = []
    set_aside: list[int] = []
    """The steps that the caller says were its own mistakes."""
    only_looked: bool = False
    """The goal passed without any input being sent."""
    mocks: list[int] = []
    """The steps that set the mocks on which the goal's steps rested."""
    scripts: list[int] = []
    """The steps in which a script changed the page before the verdict."""


def pass_caveats(goal: GoalRecord | GoalResult) -> list[str]:
    """Returns the sentences that tell a reader what a pass does not prove."""
    lines = ["It was only looked at: it passed with no input."] if goal.only_looked else []
    if goal.verdict == "pass" and (numbers := goal.set_aside):
        steps = listed_steps(numbers)
        slips = "slips" if len(numbers) > 1 else "a slip"
        lines.append(
            f"The caller set {steps} aside, as {slips} of its own. skfiy did not verify this."
        )
    if goal.verdict and goal.mocks:
        lines.append(f"It rested on the mock of {listed_steps(goal.mocks)}.")
    if goal.verdict and goal.scripts:
        lines.append(f"A script changed the page before it, in {listed_steps(goal.scripts)}.")
    return lines


class RunRecord(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    run_id: str
    state: RunState = "open"
    damage: str | None = None
    version: str = ""
    url: str = ""
    surface: SurfaceName = "web"
    owner: Owner | None = None
    mode: Mode | None = None
    ignored_requests: tuple[str, ...] = ()
    began_at: float | None = None
    ended_at: float | None = None
    end_reason: str | None = None
    left: list[str] = []
    goals: list[GoalRecord] = []
    findings: list[FindingRecord] = []
    unproved: list[str] = []
    """Verdicts that lacked their evidence when they were given."""
    sweep: SweepSummary | None = None
    start: ScreenshotRecord | None = None
    steps: list[StepRecord] = []
    journal_format: int = 1
    journal_head: str = ""
    journal_entries: int = 0
    report_hashes: dict[str, str] = {}
    """The SHA-256 of the two other reports."""

    @property
    def has_screen(self) -> bool:
        """Whether the surface always has a screen. A test keeps this true to the descriptors."""
        return self.surface not in ("terminal", "files")
