"""Keeps the live activity that the pet and dashboard show. It reads only redacted entries."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from pathlib import Path

from skfiy.evidence.proof import compact_step, is_input, is_noop, unresolved_app_faults
from skfiy.model.activity import (
    SENDING,
    UNDER_WAY,
    Activity,
    AgentTask,
    ClosedGate,
    LiveRun,
    PetInfo,
    StepSummary,
    TargetScreenshot,
    TurnKind,
)
from skfiy.model.elements import Element, quote, shorten
from skfiy.model.entries import (
    AnyEntry,
    BeginEntry,
    EndEntry,
    ScreenshotEntry,
    SendEntry,
    StepEntry,
    VerdictEntry,
)
from skfiy.model.steps import Status
from skfiy.policy.approvals import Approval, Approvals

AGENT = "agent"
"""The `front` of the runs that the background agent begins."""
KEPT_TASKS = 20
KEPT_STEPS = 30
KEPT_ENDED = 3
UPDATE_SECONDS = 0.03
"""The shortest time between two updates to one view."""


class ActivityBoard:
    def __init__(self, approvals: Approvals) -> None:
        self.tasks: deque[AgentTask] = deque(maxlen=KEPT_TASKS)
        self.pet: PetInfo | None = None
        self.on_start: Callable[[TurnKind, str], None] = lambda _kind, _id: None
        self.stopped: str | None = None
        """The task or run that was stopped, until it is resumed."""
        self._setting_changes = 0
        self._approvals = approvals
        self._runs: dict[str, LiveRun] = {}
        self._screenshots: dict[str, tuple[Path, ScreenshotEntry]] = {}
        self._steps: dict[str, list[StepEntry]] = {}
        """The steps of each open run that has goals."""
        self._followers: set[asyncio.Event] = set()
        approvals.on_change = self.notify

    def notify(self) -> None:
        for follower in self._followers:
            follower.set()

    def note_setting_change(self) -> None:
        self._setting_changes += 1
        self.notify()

    def start(self, task: AgentTask) -> None:
        self.tasks.append(task)
        self.on_start("task", task.id)
        self.notify()

    def note_stop(self) -> None:
        if (work := self.current()) and work.status in UNDER_WAY:
            self.stopped = work.id if isinstance(work, AgentTask) else work.run_id
            self.notify()

    def current(self) -> AgentTask | LiveRun | None:
        """Returns the task under way, or the most recently active run, or whatever began last."""
        runs = [run for run in self._runs.values() if run.front != AGENT]
        known: list[AgentTask | LiveRun] = [*runs, *self.tasks]
        if under_way := [work for work in known if work.status in UNDER_WAY]:
            return under_way[-1]
        return max(known, key=lambda work: work.began_at, default=None)

    def redact(self, hide: Callable[[str], str]) -> None:
        """Hides secrets that a run learned after its steps were listed."""
        for run in self._runs.values():
            run.url = hide(run.url)
            run.steps = [StepSummary(step.status, hide(step.text)) for step in run.steps]

    def screenshot_of(self, id: str) -> str | None:
        directory, taken = self._screenshots.get(id, (None, None))
        path = directory / taken.file if directory and taken and taken.file else None
        # It is removed if it turns out to show a secret.
        return str(path) if path and path.exists() else None

    async def follow(self) -> AsyncGenerator[Activity, None]:
        """Yields the full activity after each change, so that a slow reader can skip updates."""
        changed = asyncio.Event()
        self._followers.add(changed)
        try:
            while True:
                changed.clear()
                yield (activity := self.activity())
                await asyncio.sleep(UPDATE_SECONDS)
                expiry = min((gate.seconds_left + 1 for gate in activity.gates), default=None)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), expiry)
        finally:
            self._followers.discard(changed)

    def activity(self) -> Activity:
        others = [run for run in self._runs.values() if run.front != AGENT]
        gates = list(map(self._closed_gate, self._approvals.pending()))
        return Activity(list(self.tasks), others, gates, self._setting_changes)

    def run(self, id: str) -> LiveRun:
        return self._runs[id]

    def on_entry(self, directory: Path, entry: AnyEntry) -> None:
        id = directory.name
        if isinstance(entry, BeginEntry):
            verdicts = dict.fromkeys(goal.id for goal in entry.goals)
            self._runs[id] = LiveRun(
                run_id=id,
                url=shorten(entry.url),
                front=entry.front,
                verdicts=verdicts,
                began_at=time.time(),
            )
            self.on_start("run", id)
        if not (run := self._runs.get(id)):
            return
        match entry:
            case SendEntry():
                _append_step_summary(run, StepSummary(SENDING, entry.action))
                self.stopped = None if self.stopped == id else self.stopped
            case StepEntry():
                self._on_step(run, entry)
            case ScreenshotEntry():
                self._screenshots[id] = directory, entry
            case VerdictEntry():
                run.verdicts[entry.goal] = entry.outcome
            case EndEntry():
                self._on_run_end(run, directory)
        self._runs[id] = self._runs.pop(id)
        self.notify()

    def forget(self, id: str) -> None:
        self._runs.pop(id, None)
        self._screenshots.pop(id, None)
        self._steps.pop(id, None)
        self.notify()

    def _on_step(self, run: LiveRun, entry: StepEntry) -> None:
        _append_step_summary(run, StepSummary(entry.answer.status, describe_step(entry)))
        if not run.verdicts or is_noop(entry):
            return
        self._steps.setdefault(run.run_id, []).append(compact_step(entry))
        run.has_input |= bool(entry.goal) and is_input(entry)
        voids_pass = entry.answer.status is not Status.OBSERVED
        if entry.goal and voids_pass and run.verdicts.get(entry.goal) == "pass":
            run.verdicts[entry.goal] = None

    def _on_run_end(self, run: LiveRun, directory: Path) -> None:
        older = [id for id, each in self._runs.items() if each.report and each is not run]
        run.report = str(directory / "report.html")
        run.has_fault = bool(unresolved_app_faults(self._steps.pop(run.run_id, [])))
        for id in older[:-KEPT_ENDED]:
            self.forget(id)

    def _closed_gate(self, approval: Approval) -> ClosedGate:
        left = int(approval.expires - time.time())
        gate = ClosedGate(
            approval.id, approval.run_id, approval.action, approval.reason, approval.risk, left
        )
        directory, taken = self._screenshots.get(approval.run_id, (None, None))
        # An older picture may not show the target where it now is.
        if directory and taken and taken.file and taken.at >= round(approval.asked_at, 3):
            gate.picture = TargetScreenshot(
                str(directory / taken.file), taken.viewport, approval.box
            )
        return gate


def describe_step(entry: StepEntry) -> str:
    """Summarises a step without its typed text, which may turn out to be a password."""
    answer, act = entry.answer, entry.act
    target = answer.target and Element(answer.target.role, answer.target.name)
    if act:
        given = (act.action == "run" and act.text) or act.key or act.url or " ".join(act.file)
        given = given or (not target and act.name) or ""
    else:
        given = ", ".join(result.condition for result in answer.conditions)
    parts = (answer.action, target.line(80) if target else "", given and quote(given, 120))
    return " ".join(filter(None, parts))


def _append_step_summary(run: LiveRun, line: StepSummary) -> None:
    run.steps = [*(each for each in run.steps if each.status != SENDING), line][-KEPT_STEPS:]
