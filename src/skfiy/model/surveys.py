"""What a sweep found. It is stored in the journal, so a field is never renamed or removed."""

from collections import Counter
from typing import Literal

from skfiy.model.commands import Action
from skfiy.model.data import Data, Sparse
from skfiy.model.elements import count, quote
from skfiy.model.trouble import Trouble

FlawKind = Literal["dead_control", "covered", "unnamed", "console", "network"]


class Deed(Sparse):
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


class Flaw(Data, kw_only=True):
    """A finding that a second try has confirmed."""

    id: str
    """The same in every sweep of the app, on whatever port."""
    kind: FlawKind
    summary: str
    url: str
    steps: list[Deed]
    step: int
    """The number of the second try, in the sweep's first run."""
    is_known: bool = False
    """The baseline has it."""


class Skip(Data):
    control: str
    url: str
    reason: str


class Survey(Data, kw_only=True):
    findings: list[Flaw] = []
    skipped: list[Skip] = []
    tried: int = 0
    pages: int = 0
    seconds: float = 0
    is_complete: bool = False
    """Neither the budget nor an error ended it."""
    cut_short: Trouble | None = None
    fixed: list[str] = []
    """The baseline's findings that a complete sweep did not meet."""
    other_runs: list[str] = []
    """Those that worked on further pages at the same time."""

    @property
    def has_failed(self) -> bool:
        return bool(self.cut_short) or any(not flaw.is_known for flaw in self.findings)

    def skips_by_reason(self) -> list[tuple[str, list[Skip]]]:
        reasons = Counter(skip.reason for skip in self.skipped).most_common()
        return [(why, [skip for skip in self.skipped if skip.reason == why]) for why, _ in reasons]

    def headline(self) -> str:
        found = f"{len(self.findings) or 'No'} finding{'s' * (len(self.findings) > 1)}"
        if any(flaw.is_known for flaw in self.findings):
            found += f", {sum(not flaw.is_known for flaw in self.findings) or 'none'} new,"
        return f"{found} in {count(self.tried, 'control')}"

    def shortfall(self) -> str:
        if self.cut_short:
            return f"The sweep did not finish. {self.cut_short.message} {self.cut_short.fix}"
        return "" if self.is_complete else "The budget ran out before every control was tried."
