"""Builds from a journal the `RunRecord` that reports, audits and listings share.

An audit builds the record again and compares it with report.json, so every text that goes into the
record is part of the stored format.
"""

from collections import defaultdict
from pathlib import Path
from typing import Literal

from skfiy.evidence.journal import JOURNAL_FILE, JournalContents, file_in_run, read_journal
from skfiy.evidence.proof import GoalEvidence, WorkingControls, is_noop, missing_proof_v1
from skfiy.model.commands import Act, Mock
from skfiy.model.elements import Element, quote, shorten
from skfiy.model.entries import (
    AnyEntry,
    BeginEntry,
    EndEntry,
    Goal,
    NoteEntry,
    ScreenshotEntry,
    SendEntry,
    StepEntry,
    SweepEntry,
    VerdictEntry,
)
from skfiy.model.errors import BadInput, disk_fault
from skfiy.model.records import FindingRecord, GoalRecord, RunRecord, ScreenshotRecord, StepRecord
from skfiy.model.steps import Finding, Status

MAX_NAMED_FILES = 10

Reporter = Literal["caller", "skfiy"]


def load_record(run_dir: Path) -> RunRecord:
    return build_record(open_journal(run_dir), run_dir.name)


def open_journal(run_dir: Path) -> JournalContents:
    """Reads a run's journal, and raises `BadInput` if the folder has none."""
    if not file_in_run(run_dir, JOURNAL_FILE):
        raise BadInput(
            "not_a_run",
            f"{run_dir} is not a run's folder: it has no {JOURNAL_FILE}.",
            "Give the runDir that begin or end printed. `skfiy runs` lists the runs.",
        )
    try:
        return read_journal(run_dir)
    except OSError as error:
        raise disk_fault(error) from error


def build_record(contents: JournalContents, folder_name: str) -> RunRecord:
    record = RunRecord(
        run_id=folder_name,
        damage=contents.damage,
        journal_format=contents.format,
        journal_head=contents.head,
        journal_entries=len(contents.entries),
    )
    # Format 1 withdrew no findings, and its reports must still pass an audit.
    steps = (
        each for each in contents.entries if isinstance(each, StepEntry) and contents.format > 1
    )
    builder = _RecordBuilder(record, WorkingControls(steps))
    for entry in contents.entries:
        builder.add_entry(entry)
    return builder.finish()


class _Findings(dict[tuple[str, str, Reporter], FindingRecord]):
    """Findings without duplicates, each with the steps in which it occurred."""

    def add(self, finding: Finding, step: int | None, by: Reporter) -> None:
        key = (finding.kind, finding.summary, by)
        known = self.setdefault(key, FindingRecord(finding.kind, finding.summary, by))
        if step is not None and step not in known.steps[-1:]:
            known.steps.append(step)


class _RecordBuilder:
    """Takes a journal's entries in order, and builds the run's record."""

    def __init__(self, record: RunRecord, working: WorkingControls) -> None:
        self.record, self.working = record, working
        self.goals: dict[str, GoalRecord] = {}
        self.steps: dict[int, StepRecord] = {}
        self.screenshots: dict[tuple[int, str], ScreenshotRecord] = {}
        self.answered: list[StepEntry] = []
        self.noops: set[int] = set()
        self.is_strict = False
        self.judged_after: dict[str, int] = {}
        """The number of steps that each goal had at its last verdict."""
        self.findings = _Findings()
        self.findings_of: defaultdict[str, _Findings] = defaultdict(_Findings)

    def add_entry(self, entry: AnyEntry) -> None:
        match entry:
            case BeginEntry():
                self._add_begin(entry)
            case SendEntry(step=number, action=action, target=target):
                self._add_step(
                    StepRecord(step=number, at=entry.at, action=action, target=target), entry.goal
                )
            case StepEntry():
                self._add_step_result(entry)
            case ScreenshotEntry():
                screenshot = ScreenshotRecord(
                    entry.file, entry.sha256, entry.viewport, entry.withheld
                )
                self.screenshots[entry.step, entry.moment] = screenshot
            case NoteEntry():
                self._add_finding(entry.finding, entry.goal, None, entry.by)
            case VerdictEntry():
                self._add_verdict(entry)
            case SweepEntry():
                self.record.sweep = entry.survey
            case EndEntry():
                # A retried clean-up changes what is left, not when or why the run ended.
                self.record.ended_at = self.record.ended_at or entry.at
                self.record.end_reason = self.record.end_reason or entry.reason
                self.record.left = entry.left

    def finish(self) -> RunRecord:
        record = self.record
        if record.began_at is None:
            record.damage = record.damage or "it does not tell how the run began"
        if record.damage:
            record.state = "damaged"
        elif record.end_reason:
            record.state = "unclean" if record.left else "ended"
        record.steps = sorted(self.steps.values(), key=lambda step: step.step)
        record.start = latest = self.screenshots.get((0, "after"))
        for step in record.steps:
            step.before = self.screenshots.get((step.step, "before"), latest)
            step.after = latest = self.screenshots.get((step.step, "after"))
            if latest and not latest.file:
                latest = ScreenshotRecord(
                    None, "", latest.viewport, f"none was kept of step {step.step}"
                )
            if step.answer is None:
                summary = (
                    f"The input of step {step.step} may have been sent; its outcome is unknown."
                )
                self._add_finding(Finding("other", summary), step.goal, step.step)
        for goal in self.goals.values():
            goal.findings = list(self.findings_of[goal.id].values())
            if goal.verdict == "pass" and (reason := goal.void or self._why_pass_is_void(goal)):
                goal.verdict, goal.void, goal.only_looked = None, reason, False
        record.goals, record.findings = list(self.goals.values()), list(self.findings.values())
        return record

    def _add_begin(self, entry: BeginEntry) -> None:
        record = self.record
        if record.began_at is not None:
            record.damage = record.damage or "it begins twice"
            return
        record.run_id, record.version, record.began_at = entry.run_id, entry.version, entry.at
        record.url, record.owner, record.mode = entry.url, entry.owner, entry.mode
        record.surface = entry.surface
        record.ignored_requests = entry.command.ignore_request
        self.is_strict = entry.mode == "strict"
        for goal in entry.goals:
            self.goals[goal.id] = GoalRecord(id=goal.id, title=goal.title, done_when=goal.done_when)

    def _add_step_result(self, entry: StepEntry) -> None:
        answer = entry.answer
        sent = self.steps.get(answer.step)
        step = StepRecord(
            step=answer.step,
            at=sent.at if sent else entry.at,
            status=answer.status.value,
            action=answer.action,
            target=_describe_element(answer.target)
            if answer.target
            else _describe_requested_target(entry),
            given=_describe_given(entry),
            url=entry.url,
            passage=entry.passage,
            answer=answer,
            target_box=entry.target_box,
            change_boxes=entry.change_boxes,
        )
        self._add_step(step, entry.goal)
        self.answered.append(entry)
        if is_noop(entry) and self.record.journal_format > 1:
            self.noops.add(answer.step)
        for number in filter(self.steps.__contains__, entry.proves):
            self.steps[number].proved_by = answer.step
        for finding in answer.findings:
            if worked_in := self.working.refutes(entry, finding):
                step.worked_in = worked_in
            else:
                self._add_finding(finding, entry.goal, answer.step)

    def _add_step(self, step: StepRecord, goal: str | None) -> None:
        step.goal, self.steps[step.step] = goal, step
        if goal and step.step not in self._goal_by_id(goal).steps[-1:]:
            self._goal_by_id(goal).steps.append(step.step)

    def _add_finding(
        self, finding: Finding, goal: str | None, step: int | None, by: Reporter = "skfiy"
    ) -> None:
        self.findings.add(finding, step, by)
        if goal:
            self.findings_of[self._goal_by_id(goal).id].add(finding, step, by)

    def _add_verdict(self, entry: VerdictEntry) -> None:
        goal = self._goal_by_id(entry.goal)
        goal.verdict, goal.summary, goal.conditions = entry.outcome, entry.summary, entry.done_when
        goal.void, self.judged_after[goal.id] = "", len(goal.steps)
        goal.set_aside, goal.only_looked = entry.set_aside, False
        evidence = GoalEvidence(Goal(goal.id, goal.title, goal.done_when), self.answered, entry)
        goal.mocks, goal.scripts = evidence.mocks, evidence.scripts
        if entry.outcome == "pass":
            self._check_proof(goal, entry)
            if goal.void:
                self.record.unproved.append(f"The pass of {goal.id} has no proof: {goal.void}.")
        elif not entry.summary.strip():
            self.record.unproved.append(f"The verdict {entry.outcome} of {goal.id} has no summary.")

    def _check_proof(self, goal: GoalRecord, entry: VerdictEntry) -> None:
        declared = Goal(goal.id, goal.title, goal.done_when)
        if self.record.journal_format == 1:
            goal.void = missing_proof_v1(declared, self.answered, entry)
        else:
            evidence = GoalEvidence(declared, self.answered, entry, self.is_strict)
            goal.void = gap.reason if (gap := evidence.gap()) else ""
            goal.only_looked = evidence.is_look

    def _why_pass_is_void(self, goal: GoalRecord) -> str:
        """Returns why a pass that was proved no longer stands, or an empty string."""
        if self.record.damage:
            return "the journal is damaged"
        count, discounted = self.judged_after[goal.id], self.noops.union(goal.set_aside)
        # The last step before the verdict may have no result, and then the proof did not see it.
        last = [number for number in goal.steps[:count] if number not in discounted][-1:]
        for number in [*last, *goal.steps[count:]]:
            if (
                number not in self.noops
                and (status := self.steps[number].status) != Status.OBSERVED
            ):
                return f"step {number} was {status} after its last proof"
        return ""

    def _goal_by_id(self, id: str) -> GoalRecord:
        return self.goals.setdefault(id, GoalRecord(id=id, title=id))


def _describe_element(target: Element) -> str:
    return str(Element(target.role, target.name, row=target.row))


def _describe_requested_target(entry: StepEntry) -> str:
    """Describes the target that the caller asked for, when no element matched it."""
    command = entry.act or entry.check
    if command is None:
        return ""
    parts = (
        command.role,
        command.name and quote(command.name),
        command.test_id and f"with the test id {quote(command.test_id)}",
        command.selector and quote(command.selector),
        command.row and f"in {quote(command.row, 80)}",
        command.ref and f"[ref={command.ref}]",
        command.at and f"at {command.at}",
    )
    return " ".join(filter(None, parts))


def _describe_given(entry: StepEntry) -> str:
    if script := entry.script:
        return script.script
    if entry.mock:
        return _describe_mock(entry.mock)
    return _describe_operands(entry.act) if entry.act else ""


def _describe_mock(mock: Mock) -> str:
    parts = (
        mock.clear and "clear",
        mock.method,
        mock.url and quote(mock.url),
        mock.abort and "abort",
        mock.status and f"status {mock.status}",
        mock.body and f"body {quote(mock.body)}",
        mock.file and f"file {quote(mock.file)}",
        mock.delay and f"after {mock.delay} ms",
    )
    return " ".join(str(part) for part in parts if part)


def _describe_operands(act: Act) -> str:
    if act.action == "eval":
        return f"writing: {act.text}"
    shorten_text = shorten if act.action == "run" else quote
    named = act.to_name or act.to_test_id or act.to_selector
    destination = (named and quote(named)) or act.to_ref or act.to_at
    parts = (
        act.secret and f"secret {act.secret}",
        None if act.text is None else shorten_text(act.text),
        act.key,
        f"with {'+'.join(act.modifier)}" if act.modifier else None,
        None if act.hold is None else f"held for {act.hold} ms",
        None if act.scale is None else f"by {act.scale:g}",
        act.url and quote(act.url),
        act.tab,
        act.by and f"by {act.by}",
        destination and f"to {destination}",
        *map(quote, act.file[:MAX_NAMED_FILES]),
        f"and {len(act.file) - MAX_NAMED_FILES:,} more" if act.file[MAX_NAMED_FILES:] else None,
        act.to and f"to {quote(act.to)}",
    )
    return " ".join(filter(None, parts))
