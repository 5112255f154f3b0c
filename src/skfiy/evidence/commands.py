"""The commands on stored runs, and their answers."""

from typing import Annotated, Literal

from msgspec import Meta

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import count, printable, quote, shorten
from skfiy.model.fixes import Flag, spell
from skfiy.model.records import FindingRecord, GoalRecord, RunState, pass_caveats

Count = Annotated[int, Meta(ge=0)]


class AuditRun(Command, kw_only=True):
    run_dir: Annotated[ShortText, about("The run's folder, or its id")]


class ListRuns(Command, kw_only=True):
    limit: Annotated[Count, about("Most runs to list")] = 20


class ShowRun(Command, kw_only=True):
    id: Annotated[ShortText, about("The run's id")]


class PruneRuns(Command, kw_only=True):
    ids: Annotated[tuple[ShortText, ...], about("Runs to remove")] = ()
    older_than: Annotated[ShortText | None, about("Remove runs older than this: 30d, 12h")] = None
    keep: Annotated[Count | None, about("Keep this many of the latest ended runs")] = None
    dry_run: Annotated[bool, about("Only say what would be removed")] = False


class Audit(Data):
    """The result of auditing a run's folder."""

    run_id: str
    run_dir: str
    ok: bool
    problems: list[str]
    entries: int
    pictures: int
    verdicts: int
    journal_head: str
    """The journal's last hash. A copy kept elsewhere reveals if the whole journal is replaced."""

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 1

    def __str__(self) -> str:
        if not self.ok:
            problems = [f"  {printable(problem)}" for problem in self.problems]
            return "\n".join([f"Audit of {printable(self.run_id)} failed:", *problems])
        return (
            f"Audit of {printable(self.run_id)} passed: {count(self.entries, 'journal line')}, "
            f"{count(self.pictures, 'screenshot')} and {count(self.verdicts, 'verdict')}.\n"
            f"Journal head: {self.journal_head}"
        )


class RunSummary(Data, kw_only=True):
    """One row in the list of runs."""

    run_id: str
    run_dir: str
    state: RunState | Literal["interrupted"]
    """An `interrupted` run has not ended, and no daemon has it open."""
    damage: str | None = None
    url: str = ""
    began_at: float | None = None
    steps: int = 0
    goals: int = 0
    passed: int = 0
    only_looked: int = 0
    """The number of passed goals that sent no input."""
    findings: int = 0
    only_step: str = ""
    """The step of a single-step run, whose URL alone would not distinguish it."""

    def __str__(self) -> str:
        parts = [self.run_id, self.state.ljust(11)]
        facts = [shorten(self.only_step, 80) or count(self.steps, "step")]
        if self.goals:
            facts.append(f"{self.passed} of {self.goals} passed")
        if self.only_looked:
            facts.append(f"{self.only_looked} only looked at")
        if self.findings:
            facts.append(count(self.findings, "finding"))
        parts += [self.damage] if self.damage else [", ".join(facts), quote(self.url)]
        return printable("  ".join(parts))


class RunList(Data):
    runs: list[RunSummary]
    left_out: int

    def __str__(self) -> str:
        lines = [str(run) for run in self.runs]
        if self.left_out:
            limit = spell(Flag("limit"))
            lines.append(f"{count(self.left_out, 'older run')} not listed; raise {limit}.")
        return "\n".join(lines) or "No runs yet. Try `skfiy demo`."


class RunDetails(Data):
    """The answer to `skfiy runs show`."""

    run: RunSummary
    goals: list[GoalRecord]
    findings: list[FindingRecord]
    steps: list[str]
    report: str | None

    def __str__(self) -> str:
        lines = [str(self.run)]
        for goal in self.goals:
            verdict = f"pass void ({goal.void})" if goal.void else goal.verdict or "no verdict"
            summary = f": {goal.summary}" if goal.summary else ""
            lines.append(f"{goal.id} {quote(goal.title)}  {verdict}{summary}")
            lines += [f"  {line}" for line in (*pass_caveats(goal), *goal.findings)]
        shown_with_goals = {str(finding) for goal in self.goals for finding in goal.findings}
        lines += [str(finding) for finding in self.findings if str(finding) not in shown_with_goals]
        lines += self.steps
        lines.append(f"Report: {self.report}" if self.report else f"Folder: {self.run.run_dir}")
        return "\n".join(map(printable, lines))


class PruneResult(Data):
    """The answer to `skfiy runs prune`."""

    removed: list[str]
    kept: dict[str, str]
    """The runs that matched the rules but were kept, with the reasons."""
    freed_bytes: int
    dry_run: bool

    def __str__(self) -> str:
        verb = "Would remove" if self.dry_run else "Removed"
        lines = [f"{verb} {count(len(self.removed), 'run')}, {self.freed_bytes / 1e6:.1f} MB."]
        lines += [f"  {id}" for id in self.removed]
        lines += [f"Kept {id}: {reason}." for id, reason in self.kept.items()]
        return "\n".join(map(printable, lines))
