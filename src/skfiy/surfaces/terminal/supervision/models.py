"""`skfiy supervise`: what is asked, and what comes of it."""

from typing import Annotated, Literal

from msgspec import Meta, field

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.model.steps import Finding

PaneState = Literal["working", "waiting_input", "waiting_approval", "stalled", "failed", "dead"]
Long = Annotated[float, Meta(gt=0, le=366 * 86400)]


class Supervise(Command, kw_only=True):
    session: Annotated[ShortText, about("Its exact name")] = "money-run"
    stall_after: Annotated[Long, about("Seconds without output")] = 300
    watch: Annotated[bool, about("Go on, and tell of changes of state")] = False
    interval: Annotated[float, Meta(ge=0.05, le=3600), about("Seconds between looks")] = 2
    timeout: Annotated[Long | None, about("Seconds after which a watch ends")] = None


class PaneReport(Data, kw_only=True):
    id: str
    place: str
    """WINDOW.PANE, by their numbers."""
    window: str
    command: str
    state: PaneState
    reason: str
    lines: list[str]
    """Those that show the state."""
    recommendation: str
    quiet_seconds: int
    code: int | None = field(default=None, name="exitCode")

    @property
    def headline(self) -> str:
        return f"{self.state.upper()} pane {self.place} {quote(self.command)}: {self.reason}"

    def __str__(self) -> str:
        lines = (f"  | {line}" for line in self.lines)
        return "\n".join([self.headline, *lines, f"  {self.recommendation}"])


class StateChange(Data):
    at: float
    pane: str
    was: PaneState | None
    state: PaneState


class Supervised(Data, kw_only=True):
    session: str
    mutates_session: bool = False
    state: PaneState
    """That of the pane which most needs attention."""
    recommendation: str
    panes: list[PaneReport]
    findings: list[Finding] = []
    changes: list[StateChange] = []
    """The latest that a watch saw."""

    def __str__(self) -> str:
        head = f"session {quote(self.session)}: {self.state.replace('_', ' for ')}"
        return "\n".join([head, *map(str, self.panes), *(f"finding {f}" for f in self.findings)])
