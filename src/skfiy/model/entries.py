"""The entries of a journal. They are stored, so a field is never renamed or removed."""

from typing import Literal

from skfiy.model.commands import Act, Begin, Check, Eval, Mock, Outcome, Owner, SurfaceName
from skfiy.model.data import Data
from skfiy.model.elements import Box, Element
from skfiy.model.intents import Locator
from skfiy.model.steps import ConditionResult, Finding, Request, Step
from skfiy.model.sweeps import SweepSummary

Mode = Literal["bypass", "default", "strict"]
Moment = Literal["before", "after", "observed"]
EndReason = Literal["asked", "idle", "interrupted", "failed_to_begin", "caller_left", "shutdown"]
"""Why a run ended."""


class Goal(Data):
    id: str
    title: str
    done_when: list[str] = []


class GateOverride(Data):
    """How a gate was opened: by the caller's claim, by a person, or by bypass mode."""

    reason: str
    opened_by: Literal["requested", "approved", "created", "person", "bypass"]
    approval_id: str | None = None


class Entry(Data, kw_only=True, tag_field="type"):
    at: float = 0
    """Seconds since 1970; the journal sets it."""


class BeginEntry(Entry, tag="began", kw_only=True):
    """The first entry of a journal: what the run was begun with."""

    run_id: str
    version: str
    url: str
    owner: Owner
    mode: Mode
    goals: list[Goal]
    command: Begin
    directory: str
    front: str
    has_credentials: bool
    surface: SurfaceName = "web"
    format: int = 1
    """The journal's format. It decides the rule for a pass, so the hash chain covers it."""


class SendEntry(Entry, tag="sending", kw_only=True):
    """Written before an input is sent, so that a crash cannot hide the input."""

    step: int
    action: str
    target: str
    goal: str | None = None


class StepEntry(Entry, tag="stepped", kw_only=True):
    """A step's command and its answer."""

    answer: Step
    act: Act | None = None
    check: Check | None = None
    script: Eval | None = None
    """A script that only read. One that may write is an `act`."""
    mock: Mock | None = None
    goal: str | None = None
    url: str = ""
    url_before: str = ""
    proves: list[int] = []
    """The earlier UNPROVEN steps that this step's conditions prove."""
    was_already_so: bool = False
    """The action sent nothing, since its control was in the wanted state."""
    passage: GateOverride | None = None
    target_box: Box | None = None
    change_boxes: list[Box] = []
    destination: Element | None = None
    """Where a drag ended."""
    locators: list[Locator] = []
    """Ways to find the target again, if the caller's own means nothing in another run."""
    destination_locators: list[Locator] = []
    scale: float = 1
    """The scale of the command's coordinates, in screenshot pixels per viewport pixel."""


class ScreenshotEntry(Entry, tag="pictured", kw_only=True):
    """A screenshot, or why there is none. Step 0 is the beginning.

    A step without a `before` of its own starts from the `after` of the step before it.
    """

    step: int
    moment: Moment
    file: str | None = None
    """The screenshot's path, relative to the run's folder."""
    sha256: str = ""
    viewport: tuple[int, int] = (0, 0)
    withheld: str = ""


class NoteEntry(Entry, tag="noted", kw_only=True):
    """A finding that belongs to no step."""

    finding: Finding
    goal: str | None = None
    by: Literal["caller", "skfiy"] = "skfiy"


class VerdictEntry(Entry, tag="judged", kw_only=True):
    """The verdict on a goal, with the evidence that a pass was checked against."""

    goal: str
    outcome: Outcome
    summary: str
    done_when: list[ConditionResult] = []
    """The goal's conditions at the time of a pass."""
    false_at_start: list[str] = []
    """The goal's conditions that were false before its first step."""
    set_aside: list[int] = []
    """The steps that the caller says were its own mistakes."""
    mocks: list[int] = []
    """The steps that set the mocks which have answered since the run's last step."""
    late_requests: list[Request] = []
    """The outcomes of the requests that were still under way when their steps were answered."""


class SweepEntry(Entry, tag="surveyed", kw_only=True):
    """The result of a sweep. It is written to the first of the sweep's runs."""

    survey: SweepSummary


class EndEntry(Entry, tag="ended", kw_only=True):
    """The end of a run. If the cleanup `left` something, a retry writes another such entry."""

    reason: EndReason
    left: list[str] = []
    attachments: dict[str, str] = {}
    """A hash for each of `output`, `downloads` and `launch.log` that the run has."""
    build: str = ""
    """The commit of the skfiy that writes the reports."""


AnyEntry = (
    BeginEntry
    | SendEntry
    | StepEntry
    | ScreenshotEntry
    | NoteEntry
    | VerdictEntry
    | SweepEntry
    | EndEntry
)
