"""Live activity: the agent's tasks, open runs and closed gates, as the pet and dashboard show it.

The daemon also stores a snapshot of it on disk, so the snapshot's fields are never renamed.
"""

import sys
from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.commands import Command, Seconds, about
from skfiy.model.data import SCHEMA_VERSION, Data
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
    """One line about a step, for a list of recent steps."""

    status: str
    text: str

    def __str__(self) -> str:
        return f"{self.status} {self.text}"


class LiveRun(Data, kw_only=True):
    """The progress of a run that is open or has just ended."""

    run_id: str
    url: str
    front: str
    steps: list[StepSummary] = []
    """The most recent steps."""
    verdicts: dict[str, str | None] = {}
    report: str | None = None
    """The path of the report, once the run has ended."""
    began_at: float = 0
    has_input: bool = False
    has_fault: bool = False
    """The run ended with a failed step or a dead control that never worked afterwards."""

    @property
    def status(self) -> TaskStatus:
        if not self.report:
            return "running"
        outcomes = set(self.verdicts.values())
        if outcomes == {"pass"} and not self.has_fault:
            return "done" if self.has_input else "answered"
        if "fail" in outcomes:
            return "failed"
        return "blocked" if "blocked" in outcomes else "idle"


class AgentTask(Data, kw_only=True):
    """One request to the background agent, and how far it has got."""

    id: str
    request: str
    status: TaskStatus = "thinking"
    message: str = ""
    runs: list[LiveRun] = []
    is_from_screen: bool = False
    """The message may contain text from an app."""
    began_at: float = 0

    @property
    def exit_code(self) -> int:
        if self.status in ("done", "answered", "question"):
            return 0
        return 1 if self.status == "failed" else 3

    def __str__(self) -> str:
        # Each line is marked, so that text from a model or an app cannot pass for skfiy's own.
        said = (f"  | {line}".rstrip() for line in self.message.splitlines())
        reports = (f"report {run.report}" for run in self.runs if run.report)
        return "\n".join([self.status.upper(), *said, *reports])


class TargetScreenshot(Data):
    """A screenshot, and the position of a step's target in it."""

    path: str
    viewport: tuple[int, int]
    box: Box | None


class ClosedGate(PendingApproval):
    """A pending approval, with a screenshot for the person who decides."""

    picture: TargetScreenshot | None = None


class Activity(Data):
    """Everything that the pet shows. The daemon sends it again after each change."""

    tasks: list[AgentTask] = []
    """The conversation, oldest first."""
    runs: list[LiveRun] = []
    """The runs that the agent did not begin. The most recently active is last."""
    gates: list[ClosedGate] = []
    setting_changes: int = 0
    """Counts changes of skin and of policy, after which a view asks for them again."""


class PetInfo(Data):
    """What a running pet reports to the daemon about itself."""

    pid: int
    hotkey_problem: str
    """Why the stop hotkey is not registered, if it is not."""


TurnKind = Literal["task", "run"]


class TurnMarker(Data, kw_only=True):
    """A file that shows a run or task has started, to tell a lost snapshot from a new install."""

    schema_version: int = SCHEMA_VERSION
    kind: TurnKind
    id: str
    started_at: float


class CurrentTurn(Data, kw_only=True):
    """The work under way: the agent's task, or a run that another caller began."""

    kind: TurnKind
    id: str
    front: str
    subject: str
    """A run's URL, or the request of a task that is under way."""
    state: TaskStatus | Literal["interrupted"]
    started_at: float
    approval_state: Literal["none", "required"] = "none"
    stop_state: Literal["unavailable", "available", "stopped"] = "unavailable"


class ReplayInfo(Data, kw_only=True):
    """The recent steps and verdicts of the latest run."""

    run_id: str
    latest_action: StepSummary | None = None
    latest_verification: StepSummary | None = None
    """The last step that has its answer."""
    latest_screenshot: str | None = None
    verdicts: dict[str, str | None] = {}
    timeline_tail: list[StepSummary] = []


class RuntimeSnapshot(Data, kw_only=True):
    """The daemon's activity as it is stored on disk, for `status` and the dashboard."""

    schema_version: int = SCHEMA_VERSION
    updated_at: float = 0
    daemon: tuple[int, float] | None = None
    """The daemon's process id and start time."""
    current_turn: CurrentTurn | None = None
    replay: ReplayInfo | None = None
    approvals: list[ClosedGate] = []
    open_runs: list[str] = []


class SnapshotState(Data):
    """Whether the stored snapshot is present and up to date."""

    state: Literal["freshInstall", "current", "missing-after-turn", "stale-after-turn", "invalid"]
    path: str
    age_seconds: int | None = None
    """The age of the snapshot, or of the marker if the snapshot is missing or invalid."""

    @property
    def is_sound(self) -> bool:
        return self.state in ("freshInstall", "current")

    def __str__(self) -> str:
        age = "" if self.age_seconds is None else f", {self.age_seconds} s old"
        return f"{self.state}{age}: {self.path}"


MAX_REQUEST_LENGTH = 8000


class Ask(Command, kw_only=True):
    """The arguments of `skfiy ask`."""

    request: Annotated[
        Annotated[str, Meta(min_length=1, max_length=MAX_REQUEST_LENGTH)],
        about("In your own words"),
    ]
    new: Annotated[bool, about("Forget the conversation first")] = False
    budget: Annotated[int, Meta(ge=1, le=200), about("Most steps")] = 20
    wait_approval: Annotated[Seconds, about("Seconds to wait for a person")] = 300
