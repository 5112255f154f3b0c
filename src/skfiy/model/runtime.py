"""What the daemon keeps on disk of the work at hand. It is stored, so no field is ever renamed."""

from typing import Literal

from skfiy.model.activity import ClosedGate, StepSummary, TaskStatus
from skfiy.model.data import SCHEMA_VERSION, Data

TurnKind = Literal["task", "run"]


class TurnMarker(Data, kw_only=True):
    """Written apart from the snapshot, so that a lost snapshot is not taken for a fresh install."""

    schema_version: int = SCHEMA_VERSION
    kind: TurnKind
    id: str
    started_at: float


class CurrentTurn(Data, kw_only=True):
    """The agent's task, or a run that someone else began."""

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
    """Of the turn's latest run."""

    run_id: str
    latest_action: StepSummary | None = None
    latest_verification: StepSummary | None = None
    """The last step that has its answer."""
    latest_screenshot: str | None = None
    verdicts: dict[str, str | None] = {}
    timeline_tail: list[StepSummary] = []


class Snapshot(Data, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    updated_at: float = 0
    daemon: tuple[int, float] | None = None
    """Its process id and start time."""
    current_turn: CurrentTurn | None = None
    replay: ReplayInfo | None = None
    approvals: list[ClosedGate] = []
    open_runs: list[str] = []


class SnapshotState(Data):
    state: Literal["freshInstall", "current", "missing-after-turn", "stale-after-turn", "invalid"]
    path: str
    age_seconds: int | None = None
    """The snapshot's; or, where that is missing or invalid, the marker's."""

    @property
    def is_sound(self) -> bool:
        return self.state in ("freshInstall", "current")

    def __str__(self) -> str:
        age = "" if self.age_seconds is None else f", {self.age_seconds} s old"
        return f"{self.state}{age}: {self.path}"
