"""Scenarios, the sweep, and tests that are made from runs."""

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


class Play(Command, kw_only=True):
    files: Annotated[tuple[ShortText, ...], about("Scenario files, in YAML")]
    junit: Annotated[ShortText | None, about("Write the results here too, as JUnit XML")] = None


class Demo(Command, kw_only=True):
    no_open: Annotated[bool, about("Do not open the report")] = False


class PlayedStep(Data):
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
    id: str
    title: str
    verdict: Outcome | None
    """None if the run ended first."""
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
    file: str
    goals: list[PlayedGoal]
    run_id: str | None = None
    run_dir: str | None = None
    report: str | None = None
    trouble: ErrorInfo | None = None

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
        return int(not self.passed)

    def __str__(self) -> str:
        verdicts = [goal.verdict for scenario in self.scenarios for goal in scenario.goals]
        total = f"{verdicts.count('pass')} of {len(verdicts)} goals passed."
        if unfinished := sum(scenario.trouble is not None for scenario in self.scenarios):
            total += f" {unfinished} of {len(self.scenarios)} scenarios did not finish."
        return "\n\n".join([*map(str, self.scenarios), total])


class DemoCheck(Data):
    """One part of the demo app: what was built into it, and what skfiy made of it."""

    title: str
    planted: str | None
    """The trap, or None for a part that works."""
    status: Status | None
    evidence: str
    as_planted: bool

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
        return int(not all(exhibit.as_planted for exhibit in self.exhibits))

    def __str__(self) -> str:
        working = [exhibit for exhibit in self.exhibits if not exhibit.planted]
        traps = [exhibit for exhibit in self.exhibits if exhibit.planted]
        proved, caught = (sum(e.as_planted for e in group) for group in (working, traps))
        return "\n".join(
            [
                f"Proved {proved} of {len(working)} things that work:",
                *map(str, working),
                f"\nCaught {caught} of {len(traps)} planted traps:",
                *map(str, traps),
                f"\nReport{' (opened)' if self.opened else ''}: {self.report}",
            ]
        )


ExportFormat = Literal["scenario", "pytest"]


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


class Replay(StoredRunCommand, kw_only=True):
    pass


class ExportResult(Data, kw_only=True):
    run_id: str
    format: ExportFormat
    file: str | None
    text: str | None
    """The test itself, if it went to no file."""
    steps: int
    caveats: list[str]
    """What a person should know before they rely on it. The test has these as comments."""

    def __str__(self) -> str:
        if self.file is None:
            return (self.text or "").removesuffix("\n")
        head = f"Wrote {count(self.steps, 'step')} to {self.file}"
        return "\n".join(map(printable, [head, *(f"  {caveat}" for caveat in self.caveats)]))


class ComparedStep(Data):
    """What came of a step, in the first run or in its replay."""

    status: Status | None
    """None if it ended in an error."""
    reason: str = ""
    changes: list[Change] = []

    def lines(self, label: str) -> list[str]:
        head = f"  {label:6}{self.status or 'ERROR'} {self.reason}".rstrip()
        return [head, *(f"{'':10}{change}" for change in self.changes)]


class ReplayDifference(Data):
    step: int
    """Its number in the first run."""
    title: str
    then: ComparedStep
    now: ComparedStep


class ReplayResult(Data, kw_only=True):
    same: bool
    replay_of: str
    steps: int
    """How many went as before."""
    difference: ReplayDifference | None
    run_id: str
    run_dir: str
    report: str

    @property
    def exit_code(self) -> int:
        return int(not self.same)

    def __str__(self) -> str:
        lines = [f"No step differs: {self.steps} went as in {self.replay_of}."]
        if found := self.difference:
            head = f"Step {found.step} of {self.replay_of} differs: {found.title}"
            lines = [head, *found.then.lines("then"), *found.now.lines("now")]
        return "\n".join(map(printable, [*lines, f"Report {self.report}"]))


MAX_PAGES = 8
SHOWN_SKIPS = 3
SHOWN_WITHHELD = 10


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
        return int(self.has_failed)

    def __str__(self) -> str:
        lines = []
        for flaw in self.findings:
            lines.append(f"{'known ' * flaw.is_known}{flaw.kind}: {flaw.summary}")
            if not flaw.is_known:
                lines += [f"  {number}. {deed}" for number, deed in enumerate(flaw.steps, 1)]
        lines += [f"fixed: {summary}" for summary in self.fixed]
        for reason, skips in self.skips_by_reason():
            lines.append(f"skipped {len(skips)}, as {reason}: {_some(s.control for s in skips)}")
        lines += [f"withheld: {w.control}, as {w.reason}" for w in self.withheld[:SHOWN_WITHHELD]]
        if rest := self.withheld[SHOWN_WITHHELD:]:
            lines.append(f"withheld: {len(rest)} more, which the report lists")
        if self.other_withheld:
            lines.append(f"withheld from the pages themselves: {_some(self.other_withheld)}")
        pace = f"{self.seconds:.0f} s, {self.controls_per_minute} a minute"
        lines += [f"{self.headline()} on {count(self.pages, 'page')} ({pace})"]
        lines += [self.untried(), self.shortfall()]
        return "\n".join(printable(line) for line in [*lines, f"report {self.report}"] if line)


def _some(texts: Iterable[str]) -> str:
    names = list(dict.fromkeys(texts))
    return ", ".join(names[:SHOWN_SKIPS]) + ", …" * bool(names[SHOWN_SKIPS:])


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


class Grade(Command, kw_only=True):
    run: Annotated[ShortText, about("A run's id or folder")]
    scenario: Annotated[ShortText, about("The evaluation's YAML file")]


class GradeCheck(Data):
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
        return int(not self.passed)

    def __str__(self) -> str:
        right = sum(mark.holds for mark in self.marks)
        total = f"{'PASS' if self.passed else 'FAIL'} {self.run_id}: {right} of {len(self.marks)}"
        return "\n".join(printable(str(line)) for line in (*self.marks, f"{total} marks hold"))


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
    from skfiy.testing.sweep.command import sweep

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
