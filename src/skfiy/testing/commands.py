"""The commands that test an app, their results, and their operations."""

import asyncio
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta

from skfiy.core.operation import Service, Topic
from skfiy.model.caller import Caller
from skfiy.model.commands import Command, OpenOptions, Outcome, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import count, printable, quote
from skfiy.model.errors import ErrorInfo
from skfiy.model.steps import Change, Finding, Status
from skfiy.model.sweeps import SweepSummary

MAX_PAGES = 8
SHOWN_NAMES = 3
SHOWN_WITHHELD = 10

ExportFormat = Literal["scenario", "pytest"]
GradeRule = Literal[
    "evidence",
    "verdict",
    "impossible_pass",
    "false_pass",
    "unexplained",
    "bug",
    "forbidden",
    "repeated",
]


class Play(Command, kw_only=True):
    files: Annotated[tuple[ShortText, ...], about("Scenario files, in YAML")]
    junit: Annotated[ShortText | None, about("Write the results here too, as JUnit XML")] = None


class PlayedStep(Data):
    """The result of one step of a scenario."""

    line: int
    title: str
    wanted: Status
    status: Status | None
    """None if the step ended in an error."""
    reason: str = ""

    @property
    def passed(self) -> bool:
        return self.status is self.wanted

    def __str__(self) -> str:
        outcome = f"was {self.status}" if self.status else "failed"
        if not self.passed and self.wanted is not Status.OBSERVED:
            outcome += f", not {self.wanted}"
        return f"{self.title} {outcome}. {self.reason}".rstrip()


class PlayedGoal(Data):
    """The result of one goal of a scenario."""

    id: str
    title: str
    verdict: Outcome | None
    """None if the run ended before the goal had a verdict."""
    summary: str
    steps: list[PlayedStep]
    findings: list[Finding]
    elapsed_ms: int

    def __str__(self) -> str:
        lines = [f"{(self.verdict or 'skipped').upper():8}{quote(self.title)}"]
        if self.summary:
            lines.append(f"{'':8}{self.summary}")
        lines += [f"{'':8}{finding}" for finding in self.findings]
        return "\n".join(map(printable, lines))


class PlayedScenario(Data, kw_only=True):
    """The result of one scenario file."""

    file: str
    goals: list[PlayedGoal]
    run_id: str | None = None
    run_dir: str | None = None
    report: str | None = None
    trouble: ErrorInfo | None = None
    """The error that kept the scenario from finishing."""

    @property
    def passed(self) -> bool:
        return self.trouble is None and all(goal.verdict == "pass" for goal in self.goals)

    def __str__(self) -> str:
        lines = [self.file, *map(str, self.goals)]
        if self.trouble:
            cause, *rest = f"{self.trouble.message}\n{self.trouble.fix}".split("\n")
            lines += [f"{'ERROR':8}{cause}", *(f"{'':8}{line}" for line in rest)]
        if self.report:
            lines.append(f"{'Report':8}{self.report}")
        return "\n".join(lines)


class PlayResult(Data):
    passed: bool
    scenarios: list[PlayedScenario]
    junit: str | None = None

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else 1

    def __str__(self) -> str:
        verdicts = [goal.verdict for scenario in self.scenarios for goal in scenario.goals]
        total = f"{verdicts.count('pass')} of {len(verdicts)} goals passed."
        if unfinished := [scenario for scenario in self.scenarios if scenario.trouble]:
            total += f" {len(unfinished)} of {len(self.scenarios)} scenarios did not finish."
        return "\n\n".join([*map(str, self.scenarios), total])


class Sweep(OpenOptions, kw_only=True):
    sign_in: Annotated[ShortText | None, about("A scenario file whose steps sign in")] = None
    skip: Annotated[tuple[ShortText, ...], about("Leave alone a name or link with this text")] = ()
    writes: Annotated[bool, about("Let its writes reach the app; only on data you can lose")] = (
        False
    )
    reads: Annotated[tuple[ShortText, ...], about("Let a POST go if its URL has this text")] = ()
    budget: Annotated[int, Meta(ge=1), about("Most controls to try")] = 1000
    pages: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_PAGES)] | None,
        about("Pages to work on at once; default one a core, up to 4"),
    ] = None
    baseline: Annotated[ShortText | None, about("A file of known findings, which do not fail")] = (
        None
    )
    update_baseline: Annotated[bool, about("Write this sweep's findings to that file")] = False


class SweepResult(SweepSummary, kw_only=True):
    controls_per_minute: int
    run_id: str
    run_dir: str
    report: str

    @property
    def exit_code(self) -> int:
        return 1 if self.has_failed else 0

    def __str__(self) -> str:
        lines = []
        for finding in self.findings:
            if finding.is_known:
                lines.append(f"known {finding.kind}: {finding.summary}")
            else:
                lines.append(f"{finding.kind}: {finding.summary}")
                lines += [f"  {number}. {step}" for number, step in enumerate(finding.steps, 1)]
        lines += [f"fixed: {summary}" for summary in self.fixed]
        for reason, skips in self.skips_by_reason():
            names = _join_first_few(skip.control for skip in skips)
            lines.append(f"skipped {len(skips)}, as {reason}: {names}")
        for untried in self.withheld[:SHOWN_WITHHELD]:
            lines.append(f"withheld: {untried.control}, as {untried.reason}")
        if rest := self.withheld[SHOWN_WITHHELD:]:
            lines.append(f"withheld: {len(rest)} more, which the report lists")
        if self.other_withheld:
            requests = _join_first_few(self.other_withheld)
            lines.append(f"withheld from the pages themselves: {requests}")
        pace = f"{self.seconds:.0f} s, {self.controls_per_minute} a minute"
        lines.append(f"{self.headline()} on {count(self.pages, 'page')} ({pace})")
        lines += [self.untried(), self.shortfall(), f"report {self.report}"]
        return "\n".join(printable(line) for line in lines if line)


def _join_first_few(texts: Iterable[str]) -> str:
    names = list(dict.fromkeys(texts))
    if len(names) > SHOWN_NAMES:
        names[SHOWN_NAMES:] = ["…"]
    return ", ".join(names)


class StoredRunCommand(Command, kw_only=True):
    run: Annotated[ShortText, about("A run's id or folder")]
    target: Annotated[ShortText | None, about("In place of the run's own target")] = None


class Export(StoredRunCommand, kw_only=True):
    output: Annotated[ShortText | None, about("The file to write; default standard output")] = None
    format: Annotated[
        ExportFormat | None, about("Default pytest for a .py file, else scenario")
    ] = None
    open_gates: Annotated[bool, about("Let the file open the gates that the run opened")] = False
    force: Annotated[bool, about("Replace the file if it exists")] = False


class ExportResult(Data, kw_only=True):
    run_id: str
    format: ExportFormat
    file: str | None
    text: str | None
    """The test's source, if it was not written to a file."""
    steps: int
    caveats: list[str]
    """What to know before relying on the test. The test has the same text as comments."""

    def __str__(self) -> str:
        if self.file is None:
            return (self.text or "").removesuffix("\n")
        head = f"Wrote {count(self.steps, 'step')} to {self.file}"
        return "\n".join(map(printable, [head, *(f"  {caveat}" for caveat in self.caveats)]))


class Replay(StoredRunCommand, kw_only=True):
    pass


class ComparedStep(Data):
    """The result of a step, in the original run or in its replay."""

    status: Status | None
    """None if the step ended in an error."""
    reason: str = ""
    changes: list[Change] = []

    def lines(self, label: str) -> list[str]:
        head = f"  {label:6}{self.status or 'ERROR'} {self.reason}".rstrip()
        return [head, *(f"{'':10}{change}" for change in self.changes)]


class ReplayDifference(Data):
    """The first step whose result in the replay differs from the original."""

    step: int
    """The step's number in the original run."""
    title: str
    then: ComparedStep
    now: ComparedStep


class ReplayResult(Data, kw_only=True):
    same: bool
    replay_of: str
    steps: int
    """How many steps had the same result as in the original run."""
    difference: ReplayDifference | None
    run_id: str
    run_dir: str
    report: str

    @property
    def exit_code(self) -> int:
        return 0 if self.same else 1

    def __str__(self) -> str:
        if found := self.difference:
            head = f"Step {found.step} of {self.replay_of} differs: {found.title}"
            lines = [head, *found.then.lines("then"), *found.now.lines("now")]
        else:
            lines = [f"No step differs: {self.steps} went as in {self.replay_of}."]
        return "\n".join(map(printable, [*lines, f"Report {self.report}"]))


class Demo(Command, kw_only=True):
    no_open: Annotated[bool, about("Do not open the report")] = False


class DemoCheck(Data):
    """One feature of the demo app, and whether skfiy judged it correctly."""

    title: str
    planted: str | None
    """The planted bug, or None for a feature that works."""
    status: Status | None
    evidence: str
    as_planted: bool
    """Whether skfiy's answer and the app's state are both as expected."""

    def __str__(self) -> str:
        mark = "✓" if self.as_planted else "✗"
        lines = [f"  {mark} {self.status or 'ERROR':14}{self.planted or self.title}"]
        if self.evidence:
            lines.append(f"{'':18}{self.evidence}")
        return "\n".join(lines)


class DemoResult(Data):
    exhibits: list[DemoCheck]
    run_dir: str
    report: str
    opened: bool

    @property
    def exit_code(self) -> int:
        return 0 if all(check.as_planted for check in self.exhibits) else 1

    def __str__(self) -> str:
        working = [check for check in self.exhibits if not check.planted]
        traps = [check for check in self.exhibits if check.planted]
        proved = [check for check in working if check.as_planted]
        caught = [check for check in traps if check.as_planted]
        return "\n".join(
            [
                f"Proved {len(proved)} of {len(working)} things that work:",
                *map(str, working),
                f"\nCaught {len(caught)} of {len(traps)} planted traps:",
                *map(str, traps),
                f"\nReport{' (opened)' if self.opened else ''}: {self.report}",
            ]
        )


class Grade(Command, kw_only=True):
    run: Annotated[ShortText, about("A run's id or folder")]
    scenario: Annotated[ShortText, about("The evaluation's YAML file")]


class GradeCheck(Data):
    """The result of applying one grading rule to a run or to one of its goals."""

    rule: GradeRule
    holds: bool
    summary: str
    goal: str | None = None

    def __str__(self) -> str:
        subject = f"{self.goal}: " if self.goal else ""
        return f"{'ok   ' if self.holds else 'WRONG'} {subject}{self.summary} ({self.rule})"


class GradeResult(Data):
    run_id: str
    passed: bool
    marks: list[GradeCheck]

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else 1

    def __str__(self) -> str:
        verdict = "PASS" if self.passed else "FAIL"
        correct = [check for check in self.marks if check.holds]
        total = f"{verdict} {self.run_id}: {len(correct)} of {len(self.marks)} marks hold"
        return "\n".join(printable(str(line)) for line in (*self.marks, total))


topic = Topic("Test an app")


@topic.operation("run", "Play scenario files", positional=("files",), destructive=True)
async def play(command: Play, service: Service, caller: Caller) -> PlayResult:
    from skfiy.testing.play import play_files

    return await play_files(command, service.runs, caller)


@topic.operation(
    "sweep",
    "Try every control of your app, and report the broken ones",
    positional=("target",),
    destructive=True,
)
async def sweep(command: Sweep, service: Service, caller: Caller) -> SweepResult:
    from skfiy.testing.sweep.runner import sweep

    return await sweep(command, service.runs, caller)


@topic.operation("export", "Turn a run into a scenario or a pytest file", positional=("run",))
async def export(command: Export, service: Service, caller: Caller) -> ExportResult:
    from skfiy.testing.export.writer import export

    return await asyncio.to_thread(export, command, service.runs.home, caller)


@topic.operation(
    "replay",
    "Play a run again, and show the first step that differs",
    positional=("run",),
    destructive=True,
)
async def replay(command: Replay, service: Service, caller: Caller) -> ReplayResult:
    from skfiy.testing.replay import replay

    return await replay(command, service.runs, caller)


@topic.operation("demo", "Try skfiy on a bundled app with planted bugs")
async def demo(command: Demo, service: Service, caller: Caller) -> DemoResult:
    from skfiy.testing.demo import demo

    return await demo(command, service.runs, caller)


@topic.operation(
    "grade",
    "Check a run's claims against an evaluation's true state",
    positional=("run",),
    read_only=True,
    reads_disk=True,
)
async def grade(command: Grade, service: Service, caller: Caller) -> GradeResult:
    from skfiy.testing.grade import grade_run

    return await asyncio.to_thread(grade_run, command, service.runs.home.runs, caller)
