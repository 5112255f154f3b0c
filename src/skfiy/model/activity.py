"""What is going on, as the daemon shows it to a view: the agent's tasks, runs and closed gates."""

import sys
from typing import Literal

from skfiy.model.data import Data
from skfiy.model.elements import Box
from skfiy.model.policies import PendingApproval

TaskStatus = Literal[
    "idle",
    "thinking",
    "running",
    "approval_required",
    "answered",
    "question",
    "done",
    "failed",
    "blocked",
    "refused",
]
"""`done` has a proved result behind it. `answered` claims no effect. `idle` follows a stop."""

UNDER_WAY: tuple[TaskStatus, ...] = ("thinking", "running", "approval_required")
HOTKEY = f"Control+{'Option' if sys.platform == 'darwin' else 'Alt'}+Shift+Escape"
PET_MODULE = "skfiy.companion.pet"
STOPPED = "Task stopped."
SENDING = "SENDING"
"""The status of a step that has no answer yet."""


class StepSummary(Data):
    status: str
    text: str

    def __str__(self) -> str:
        return f"{self.status} {self.text}"


class LiveRun(Data, kw_only=True):
    run_id: str
    url: str
    front: str
    steps: list[StepSummary] = []
    """The latest."""
    verdicts: dict[str, str | None] = {}
    report: str | None = None
    """Set once it has ended."""
    began_at: float = 0
    has_input: bool = False
    has_fault: bool = False
    """A step failed or found a dead control, and has not worked since. Set once it has ended."""

    @property
    def status(self) -> TaskStatus:
        if not self.report:
            return "running"
        outcomes = set(self.verdicts.values())
        if outcomes == {"pass"} and not self.has_fault:
            return "done" if self.has_input else "answered"
        return "failed" if "fail" in outcomes else "blocked" if "blocked" in outcomes else "idle"


class AgentTask(Data, kw_only=True):
    id: str
    request: str
    status: TaskStatus = "thinking"
    message: str = ""
    runs: list[LiveRun] = []
    is_from_screen: bool = False
    """The message may hold what an app showed."""
    began_at: float = 0

    @property
    def exit_code(self) -> int:
        if self.status in ("done", "answered", "question"):
            return 0
        return 1 if self.status == "failed" else 3

    def __str__(self) -> str:
        # Each line has a mark, so that no model's or app's text can pass for skfiy's own words.
        said = (f"  | {line}".rstrip() for line in self.message.splitlines())
        reports = (f"report {run.report}" for run in self.runs if run.report)
        return "\n".join([self.status.upper(), *said, *reports])


class TargetScreenshot(Data):
    """A screenshot, and the target in it."""

    path: str
    viewport: tuple[int, int]
    box: Box | None


class ClosedGate(PendingApproval):
    picture: TargetScreenshot | None = None


class Activity(Data):
    tasks: list[AgentTask] = []
    """The conversation, oldest first."""
    runs: list[LiveRun] = []
    """Those that others began, the one that last stirred at the end."""
    gates: list[ClosedGate] = []
    setting_changes: int = 0
    """Counts changes of skin and of policy, after which a view asks for them again."""


class PetInfo(Data):
    """What the pet tells of itself."""

    pid: int
    hotkey_problem: str
    """Why the stop hotkey is not registered, if it is not."""
