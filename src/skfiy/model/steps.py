"""The answer to a step: its status, changes, requests and findings."""

import json
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Literal

from msgspec import UNSET, field

from skfiy.model.data import Data, Sparse
from skfiy.model.elements import Element, Observation, quote
from skfiy.model.file_plans import FilePlan

TerminalState = Literal["finished", "waiting", "running", "ready"]
"""`ready` is a prompt at which no command has been submitted."""


class TerminalOutcome(Data, kw_only=True):
    """The state and new output of a terminal after a step."""

    state: TerminalState
    command: str = ""
    code: int | None = field(default=None, name="exitCode")
    output: str = ""
    """What the command printed since the last answer."""
    is_screen: bool = False
    """The output is the screen as it is now, since a program draws on it."""
    only_changed_rows: bool = False
    """The output has only the screen's rows that changed since the last answer, numbered."""
    cursor: tuple[int, int] | None = None
    """The cursor's row and column on that screen, counted from 1."""
    file: str | None = field(default=None, name="outputFile")
    """A file with all of the output, if that is too long for an answer."""
    jobs: int = 0
    """The number of background jobs that are still running."""

    @property
    def is_over(self) -> bool:
        """Whether the terminal can be closed without killing a running command."""
        return self.state in ("finished", "ready") and not self.jobs

    def __str__(self) -> str:
        match self.state:
            case "finished":
                code = "" if self.code is None else f" with exit code {self.code}"
                jobs = f", {self.jobs} in the background" if self.jobs else ""
                return f"finished{code}{jobs}"
            case "waiting":
                return "waiting for input"
            case "running":
                return "still running"
        return "at the prompt"


class Status(StrEnum):
    OBSERVED = "OBSERVED"
    UNEXPECTED = "UNEXPECTED"
    NO_EFFECT = "NO_EFFECT"
    UNPROVEN = "UNPROVEN"
    UNSETTLED = "UNSETTLED"
    NOT_FOUND = "NOT_FOUND"
    AMBIGUOUS = "AMBIGUOUS"
    STALE = "STALE"
    NOT_VISIBLE = "NOT_VISIBLE"
    NOT_ENABLED = "NOT_ENABLED"
    GATE_REQUIRED = "GATE_REQUIRED"
    DENIED = "DENIED"
    DRIFT = "DRIFT"
    FOREGROUND_REQUIRED = "FOREGROUND_REQUIRED"
    DESKTOP_BUSY = "DESKTOP_BUSY"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    STOPPED = "STOPPED"

    @property
    def exit_code(self) -> int:
        if self is Status.OBSERVED:
            return 0
        was_sent = self in (Status.UNEXPECTED, Status.NO_EFFECT, Status.UNPROVEN, Status.UNSETTLED)
        return 1 if was_sent else 3


InputMethod = Literal["accessibility", "process", "foreground"]
"""How input reached a desktop app: by accessibility, as process events, or by real devices."""
FindingKind = Literal["dead_control", "console", "network", "visibility", "injection", "other"]
ChangeKind = Literal[
    "appeared",
    "disappeared",
    "changed",
    "transient",
    "order",
    "look",
    "scroll",
    "focus",
    "selection",
    "url",
    "title",
    "page",
    "tab",
    "dialog",
    "download",
    "clipboard",
    "resized",
    "saved",
    "more",
]

_VERBS = {"transient": "came and went", "selection": "selected"}
_STATES = re.compile(
    "checked|mixed|selected|pressed|expanded|disabled|readonly|invalid|busy|current|playing|muted"
    "|ascending|descending"
)


def _parse_states(was: str) -> list[str]:
    """Returns the states in a change's `was`, or nothing if it is a name or a value."""
    words = was.replace(",", " ").split()
    return words if all(map(_STATES.fullmatch, words)) else []


class Finding(Sparse):
    """A fault seen in the app, such as a dead control or a console error."""

    kind: FindingKind
    summary: str
    cause: Literal["covered", "rejected", "blocked", "more"] | None = None
    """Something `covered` the target, the server `rejected` the data of a write, skfiy `blocked`
    the request, or the finding only counts `more` findings that are not listed."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.summary}"


class Download(Data):
    path: str | None
    """None if the file contained a credential. Then neither it nor its hash is kept."""
    size: int
    sha256: str


class Change(Sparse):
    """One change that a step caused. Kind `transient` came and went; `more` counts the rest."""

    kind: ChangeKind
    element: Element | None = None
    text: str = ""
    was: str | None = None
    download: Download | None = None

    @property
    def verb(self) -> str:
        return _VERBS.get(self.kind, self.kind)

    def before(self) -> str:
        """Describes the earlier value, unless it is the same as the new one."""
        was, element = self.was, self.element
        if was is None:
            return ""
        if element and (states := _parse_states(was)):
            lost = [state for state in states if state not in element.states]
            return f"no longer {' or '.join(lost)}" if lost else ""
        now = self.text or (element and (element.name if element.value is None else element.value))
        if was == now:
            return ""
        return f"was {quote(was, 80)}" if was else "was empty"

    def __str__(self) -> str:
        if self.kind == "more":
            return f"and {self.text} more {'change' if self.text == '1' else 'changes'}"
        parts = [self.verb]
        if self.element:
            parts.append(str(self.element).removeprefix(f"{self.kind} "))
        if self.text:
            parts.append(quote(self.text))
        if before := self.before():
            parts.append(f"({before})")
        if file := self.download:
            kept = file.path and f"sha256 {file.sha256}, {quote(file.path)}"
            parts.append(f"{file.size} bytes, {kept or 'not kept, as it holds a credential'}")
        return " ".join(parts)


class SetAside(Data):
    """A change that was seen during a step and not counted as its result."""

    rule: str
    reason: str
    change: Change

    def __str__(self) -> str:
        return f"{self.change} ({self.rule}: {self.reason})"


class Request(Sparse):
    """A network request. Without a status or a failure, it is under way or was never sent."""

    id: str
    method: str
    url: str
    status: int | None = None
    failure: str | None = None
    held: Literal["waiting", "dropped", "withheld"] | None = None
    """Set if the request has not left the browser. Only a `waiting` one can still be sent."""
    mocked: bool = False

    @property
    def failed(self) -> bool:
        return self.failure is not None or (self.status or 0) >= 400

    @property
    def succeeded(self) -> bool:
        return self.status is not None and not self.failed

    @property
    def is_under_way(self) -> bool:
        return self.status is None and self.failure is None and self.held in (None, "waiting")

    @property
    def is_write(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS")

    def __str__(self) -> str:
        return f"{self.method} {quote(self.url)} {self.outcome}"

    @property
    def outcome(self) -> str:
        outcome = self.held or self.failure or self.status or "no answer"
        return f"{outcome} (mocked)" if self.mocked else str(outcome)


def listed_requests(requests: Sequence[str], most: int = 3) -> str:
    rest = len(requests) - most
    return ", ".join(requests[:most]) + (f" and {rest} more" if rest > 0 else "")


def listed_steps(numbers: Sequence[int]) -> str:
    return f"{'steps' if len(numbers) > 1 else 'step'} {', '.join(map(str, numbers))}"


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class ConditionResult(Sparse):
    """A condition, and whether it held. `found` says what was there when it did not."""

    condition: str
    holds: bool
    found: str = ""
    false_before: int | None = None
    """For a goal's condition, the last input before which it did not hold."""
    by_ocr: bool = False
    """The text was read from pixels, which can misread it."""

    @property
    def kind(self) -> str:
        return self.condition.partition("=")[0]


class Step(Data, kw_only=True):
    """The answer to an action or a check."""

    status: Status
    step: int
    action: str
    target: Element | None = None
    reason: str = ""
    fix: str = ""
    failure: str = ""
    """What failed, if the step's own code threw or its own request failed."""
    changes: list[Change] = []
    set_aside: list[SetAside] = []
    requests: list[Request] = []
    findings: list[Finding] = []
    conditions: list[ConditionResult] = []
    candidates: list[Element] = []
    approval_id: str | None = None
    rung: InputMethod | None = None
    allowed_by: str | None = None
    """The rule of the user's policy that let the step's command run without approval."""
    plan: FilePlan | None = None
    terminal: TerminalOutcome | None = None
    observation: Observation | None = None
    elapsed_ms: int = 0
    value: Any = UNSET
    """The value of a script. The journal has it as JSON text."""
    mocks: list[int] = []
    """The steps that set the mocks which have answered since the previous step."""

    @property
    def has_value(self) -> bool:
        return self.value is not UNSET

    @property
    def extra_failure(self) -> str:
        """The step's failure text, unless its reason already includes it."""
        is_repeated = self.failure.casefold().removesuffix(".") in self.reason.casefold()
        return "" if is_repeated else self.failure

    @property
    def exit_code(self) -> int:
        return self.status.exit_code
