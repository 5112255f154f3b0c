"""What a sweep found. It is stored in the journal, so a field is never renamed or removed."""

from collections import Counter
from typing import Literal

from skfiy.model.actions import Action
from skfiy.model.data import Data, Sparse
from skfiy.model.elements import count, quote
from skfiy.model.errors import ErrorInfo

HOW_TO_TRY = "To try that, add --writes, on data that you can lose."
SweepFindingKind = Literal["dead_control", "covered", "unnamed", "console", "network"]


class ReproStep(Sparse):
    """One of the steps that reproduce a finding."""

    action: Action
    role: str = ""
    name: str = ""
    nth: int = 1
    """Among the controls of that role and name."""
    given: str | None = None
    """The URL, text or key."""

    def __str__(self) -> str:
        parts = (
            self.action,
            self.role,
            self.name and quote(self.name, 80),
            self.nth > 1 and f"(number {self.nth})",
            self.given is not None and f"{'with ' * bool(self.role)}{quote(self.given)}",
        )
        return " ".join(part for part in parts if part)


class ConfirmedFinding(Data, kw_only=True):
    """A finding that a second try has confirmed."""

    id: str
    """The same in every sweep of the app, on whatever port."""
    kind: SweepFindingKind
    summary: str
    url: str
    steps: list[ReproStep]
    step: int
    """The number of the second try, in the sweep's first run."""
    is_known: bool = False
    """The baseline has it."""


class SkippedControl(Data):
    control: str
    url: str
    reason: str


class UntriedControl(Data):
    """A control that is neither dead nor sound, as its write was kept from the app."""

    control: str
    url: str
    reason: str
    requests: list[str]
    """Each as `METHOD URL`. A desktop app's control has none, as it was not pressed."""

    @property
    def is_delete(self) -> bool:
        """No sweep sends one."""
        return any(each.startswith("DELETE ") for each in self.requests)


class SweepSummary(Data, kw_only=True):
    findings: list[ConfirmedFinding] = []
    skipped: list[SkippedControl] = []
    withheld: list[UntriedControl] = []
    other_withheld: list[str] = []
    """The writes of pages themselves, as they load or on a timer."""
    tried: int = 0
    pages: int = 0
    seconds: float = 0
    is_complete: bool = False
    """Neither the budget nor an error ended it."""
    cut_short: ErrorInfo | None = None
    fixed: list[str] = []
    """The baseline's findings that a complete sweep did not meet."""
    other_runs: list[str] = []
    """Those that worked on further pages at the same time."""

    @property
    def has_failed(self) -> bool:
        return bool(self.cut_short) or any(not flaw.is_known for flaw in self.findings)

    def skips_by_reason(self) -> list[tuple[str, list[SkippedControl]]]:
        reasons = Counter(skip.reason for skip in self.skipped).most_common()
        return [(why, [skip for skip in self.skipped if skip.reason == why]) for why, _ in reasons]

    def headline(self) -> str:
        found = f"{len(self.findings) or 'No'} finding{'s' * (len(self.findings) > 1)}"
        if any(flaw.is_known for flaw in self.findings):
            found += f", {sum(not flaw.is_known for flaw in self.findings) or 'none'} new,"
        return f"{found} in {count(self.tried, 'control')}"

    def untried(self) -> str:
        if not self.withheld:
            return ""
        is_one = len(self.withheld) == 1
        would_go = any(not each.is_delete for each in self.withheld)
        return (
            f"{count(len(self.withheld), 'control')} {'was' if is_one else 'were'} kept from "
            f"writing, so it is not known whether {'it works' if is_one else 'they work'}, and "
            f"what comes after a write was not tried. {HOW_TO_TRY * would_go}"
        ).strip()

    def shortfall(self) -> str:
        if self.cut_short:
            return f"The sweep did not finish. {self.cut_short.message} {self.cut_short.fix}"
        return "" if self.is_complete else "The budget ran out before every control was tried."
