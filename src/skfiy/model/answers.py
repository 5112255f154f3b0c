"""The results of the operations on runs and on the daemon. A step's result is in `steps`."""

from collections.abc import Callable
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from skfiy.model.commands import Outcome
from skfiy.model.data import Data
from skfiy.model.elements import Element, Observation, shorten
from skfiy.model.entries import Mode
from skfiy.model.errors import ErrorInfo, SkfiyError
from skfiy.model.steps import Change, Finding, Request, Status, Step

MAX_VIOLATING = 5
MAX_LINE = 1000
MAX_BODY = 16_000


class BeginResult(Data):
    run_id: str
    run_dir: str
    observation: Observation
    findings: list[Finding]


class ObserveResult(Data):
    observation: Observation
    findings: list[Finding]


class ConsoleMessage(Data):
    level: str
    text: str
    source: str = ""


class TabInfo(Data):
    id: str
    url: str
    title: str
    current: bool


class HttpExchange(Data):
    """One request and its response, with their headers and bodies."""

    request: Request
    request_headers: dict[str, str]
    request_body: str | None
    response_headers: dict[str, str]
    response_body: str | None


class Violation(Data):
    """A rule of axe-core that the page breaks, with the first of the elements that break it."""

    rule: str
    impact: str
    help: str
    count: int
    elements: list[Element]


class InspectResult(Data, omit_defaults=True):
    console: list[ConsoleMessage] | None = None
    requests: list[Request] | None = None
    tabs: list[TabInfo] | None = None
    exchange: HttpExchange | None = None
    violations: list[Violation] | None = None
    unchecked_frames: list[str] = []
    """The frames in which axe-core could not run."""
    left_out: int = 0
    """How many older entries are not listed."""

    def bounded(self) -> "InspectResult":
        """Shortens long texts. Call it after redaction, which cannot recognise a cut secret."""
        console = self.console and [
            replace(each, text=shorten(each.text, MAX_LINE)) for each in self.console
        ]
        requests = self.requests and [
            replace(each, url=shorten(each.url, MAX_LINE)) for each in self.requests
        ]
        if exchange := self.exchange:
            sent, received = exchange.request_body, exchange.response_body
            exchange = replace(
                exchange,
                request_body=sent and shorten(sent, MAX_BODY),
                response_body=received and shorten(received, MAX_BODY),
            )
        violations = self.violations and [
            replace(each, elements=[*map(_briefly, each.elements)]) for each in self.violations
        ]
        return replace(
            self, console=console, requests=requests, exchange=exchange, violations=violations
        )


def _briefly(element: Element) -> Element:
    return Element(element.role, shorten(element.name, 40), ref=element.ref)


class Ran(Data, omit_defaults=True):
    """A script that ran, or a mock that was set. It has no status, since it proves nothing."""

    step: int
    value: Any = UNSET
    note: str = ""
    changes: list[Change] = []
    requests: list[Request] = []
    findings: list[Finding] = []
    observation: Observation | None = None

    @classmethod
    def unless_failed(cls, step: Step) -> "Ran | Step":
        if step.status is not Status.OBSERVED:
            return step
        note, effects = step.reason or step.fix, (step.changes, step.requests, step.findings)
        return cls(step.step, step.value, note, *effects, step.observation)


class GoalResult(Data):
    id: str
    title: str
    verdict: Outcome | None
    summary: str
    findings: list[Finding]
    set_aside: list[int] = []
    """The steps that the caller says were its own mistakes."""
    only_looked: bool = False
    """The goal passed without any input being sent."""
    mocks: list[int] = []
    """The steps that set the mocks on which the goal's steps rested."""
    scripts: list[int] = []
    """The steps in which a script changed the page before the verdict."""


class Finished(Data):
    """The result of ending a run."""

    run_id: str
    run_dir: str
    report: str
    goals: list[GoalResult]
    steps: int
    findings: list[Finding]

    @property
    def exit_code(self) -> int:
        return 0 if all(goal.verdict == "pass" for goal in self.goals) else 1


class BatchResult(Data):
    status: Status | None
    """OBSERVED only if every step was. None if an error ended the batch."""
    steps: list[Step]
    not_run: list[int]
    """The positions of the steps that were not run, counted from 1."""
    trouble: ErrorInfo | None
    """The error of the step that follows `steps`."""
    exit_code: int


class EndAllResult(Data):
    runs: list[Finished]

    @property
    def exit_code(self) -> int:
        return max((run.exit_code for run in self.runs), default=0)


class StopResult(Data):
    halted: list[str]
    """The runs that had a step under way."""
    held: list[str]
    """The open and opening runs. Each answers its next action with STOPPED."""
    task_stopped: bool = False
    """The agent had a task under way."""


class DaemonStatus(Data):
    pid: int
    version: str
    home: str
    open_runs: list[str]


class OpenRun(Data):
    """An open run, as `status` lists it."""

    run_id: str
    url: str
    """The URL at which the run began."""
    mode: Mode


class Readiness(Data):
    """Whether one part of skfiy, such as the browser, can be used on this machine."""

    ready: bool
    detail: str
    """What was found, or what is missing."""
    fix: str = ""

    @classmethod
    def of(cls, find: Callable[[], str]) -> "Readiness":
        try:
            return cls(True, find())
        except SkfiyError as error:
            return cls(False, error.message, error.fix)


class StatusSummary(Data):
    """The part of `status` that the pet needs. It leaves out the evidence to save memory."""

    version: str
    pid: int
    home: str
    approval_mode: Mode
    """The mode that a new run of this caller would have."""
    readiness: dict[str, Readiness]
    """The readiness of each part, by name. Later versions may add parts."""
    open_runs: list[OpenRun]


class DaemonStopped(Data):
    stopped: bool
    """False if no daemon was running."""
    runs: list[Finished]


class ApprovalQuestion(Data):
    """What a person is asked to approve, and their answer once they have given it."""

    approval_id: str
    run_id: str
    action: str
    reason: str
    approved: bool | None
