"""What a trial was, and the rates that trials add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb, exp, log

TAIL = 0.025


@dataclass(frozen=True)
class Trial:
    app: str
    move: str
    action: str
    fault: str
    """Empty for a working trial."""
    is_valid: bool
    """Whether the witness agrees with what the trial was meant to be. The status has no say."""
    status: str
    answer: str

    @property
    def is_wrong(self) -> bool:
        """Whether it is a false pass or a miss."""
        return self.is_valid and (self.status == "OBSERVED") == bool(self.fault)


@dataclass(frozen=True)
class Rate:
    wrong: int
    total: int

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's exact 95% interval."""
        right = self.total - self.wrong
        return 1 - _upper_bound(right, self.total), _upper_bound(self.wrong, self.total)

    def __str__(self) -> str:
        if not self.total:
            return "none"
        low, high = (100 * bound for bound in self.interval)
        return f"{self.wrong}/{self.total}, {self.wrong / self.total:.1%} ({low:.1f}–{high:.1f})"


def _upper_bound(seen: int, total: int) -> float:
    """The highest rate at which so few are still likely enough."""
    if seen == total:
        return 1
    low, high = 0.0, 1.0
    for _ in range(30):
        rate = (low + high) / 2
        logs = (
            log(comb(total, k)) + k * log(rate) + (total - k) * log(1 - rate)
            for k in range(seen + 1)
        )
        low, high = (rate, high) if sum(map(exp, logs)) > TAIL else (low, rate)
    return high


def of_kind(trials: Iterable[Trial], is_broken: bool) -> list[Trial]:
    return [trial for trial in trials if trial.is_valid and bool(trial.fault) == is_broken]


def by_trial(trials: Sequence[Trial]) -> Rate:
    return Rate(sum(trial.is_wrong for trial in trials), len(trials))


def by_control(trials: Sequence[Trial]) -> Rate:
    """Repeats are not independent, so this counts a control once: as wrong if it ever was."""
    wrong = {(trial.app, trial.move) for trial in trials if trial.is_wrong}
    return Rate(len(wrong), len({(trial.app, trial.move) for trial in trials}))
