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
    """The control's position among those with the same role and name."""
    given: str | None = None
    """The URL, text or key."""

    def __str__(self) -> str:
        parts = (
            self.action,
            self.role,
            self.name and quote(self.name, 80),
            self.nth > 1 and f"(number {self.nth})",
            self.given is not None and f"{'with ' if self.role else ''}{quote(self.given)}",
        )
        return " ".join(part for part in parts if part)


class ConfirmedFinding(Data, kw_only=True):
    """A finding that a second try has confirmed."""

    id: str
    """An id that stays the same in every sweep of the app, on any port."""
    kind: SweepFindingKind
    summary: str
    url: str
    steps: list[ReproStep]
    step: int
    """The number of the confirming step, in the sweep's first run."""
    is_known: bool = False
    """The finding is in the baseline."""


class SkippedControl(Data):
    """A control that the sweep did not press, and why."""

    control: str
    url: str
    reason: str


class UntriedControl(Data):
    """A control whose write was blocked, so that it is not known whether it works."""

    control: str
    url: str
    reason: str
    requests: list[str]
    """The blocked requests, as `METHOD URL`. Empty for a desktop control, which is not pressed."""

    @property
    def is_delete(self) -> bool:
        """Whether the control sends a DELETE, which a sweep blocks even with `--writes`."""
        return any(each.startswith("DELETE ") for each in self.requests)


class SweepSummary(Data, kw_only=True):
    """The result of a sweep."""

    findings: list[ConfirmedFinding] = []
    skipped: list[SkippedControl] = []
    withheld: list[UntriedControl] = []
    other_withheld: list[str] = []
    """The blocked writes that pages sent by themselves, on loading or on a timer."""
    tried: int = 0
    pages: int = 0
    seconds: float = 0
    is_complete: bool = False
    """The sweep was not ended early by its budget or an error."""
    cut_short: ErrorInfo | None = None
    fixed: list[str] = []
    """The baseline's findings that a complete sweep no longer found."""
    other_runs: list[str] = []
    """The ids of the runs that swept other pages in parallel."""

    @property
    def has_failed(self) -> bool:
        return bool(self.cut_short) or any(not each.is_known for each in self.findings)

    def skips_by_reason(self) -> list[tuple[str, list[SkippedControl]]]:
        reasons = Counter(skip.reason for skip in self.skipped).most_common()
        return [(why, [skip for skip in self.skipped if skip.reason == why]) for why, _ in reasons]

    def headline(self) -> str:
        found = count(len(self.findings), "finding") if self.findings else "No finding"
        if any(each.is_known for each in self.findings):
            found += f", {sum(not each.is_known for each in self.findings) or 'none'} new,"
        return f"{found} in {count(self.tried, 'control')}"

    def untried(self) -> str:
        if not self.withheld:
            return ""
        is_one = len(self.withheld) == 1
        would_go = any(not each.is_delete for each in self.withheld)
        return (
            f"{count(len(self.withheld), 'control')} {'was' if is_one else 'were'} kept from "
            f"writing, so it is not known whether {'it works' if is_one else 'they work'}, and "
            f"what comes after a write was not tried. {HOW_TO_TRY if would_go else ''}"
        ).strip()

    def shortfall(self) -> str:
        if self.cut_short:
            return f"The sweep did not finish. {self.cut_short.message} {self.cut_short.fix}"
        return "" if self.is_complete else "The budget ran out before every control was tried."
