"""Playing scenario files and the demo: what is asked, and what comes of it."""

from typing import Annotated

from skfiy.model.commands import Command, Outcome, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import printable, quote
from skfiy.model.errors import ErrorInfo
from skfiy.model.steps import Finding, Status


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


class PlayedFile(Data, kw_only=True):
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


class Played(Data):
    passed: bool
    scenarios: list[PlayedFile]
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


class Exhibit(Data):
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


class Demonstrated(Data):
    exhibits: list[Exhibit]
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
