"""The trials' error rates, their Markdown summary, and whether they meet the goal."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import comb, exp, log

from benchmarks.report import table

TAIL = 0.025
MAX_MISSED = 0.01
MAX_VOID = 0.02
"""The largest share of invalid trials. More means that a tour has gone off course."""
RATES = ["False passes", "Missed"]


@dataclass(frozen=True)
class Trial:
    app: str
    move: str
    action: str
    fault: str
    """The injected fault, or empty if the control was left working."""
    is_valid: bool
    """Whether the true outcome was the intended one, regardless of skfiy's status."""
    status: str
    answer: str

    @property
    def is_wrong(self) -> bool:
        """Whether skfiy passed a broken control, or failed a working one."""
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
    """Return the highest rate at which `seen` or fewer events have a probability above `TAIL`."""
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


def valid_trials(trials: Iterable[Trial], is_broken: bool) -> list[Trial]:
    return [trial for trial in trials if trial.is_valid and bool(trial.fault) == is_broken]


def by_trial(trials: Sequence[Trial]) -> Rate:
    return Rate(sum(trial.is_wrong for trial in trials), len(trials))


def by_control(trials: Sequence[Trial]) -> Rate:
    """Count each control once, as wrong if it ever was, because repeats are not independent."""
    wrong = {(trial.app, trial.move) for trial in trials if trial.is_wrong}
    return Rate(len(wrong), len({(trial.app, trial.move) for trial in trials}))


def describe(trial: Trial) -> str:
    kind = ("false pass" if trial.fault else "miss") if trial.is_valid else "void"
    move = f"{trial.app}: {trial.move} [{trial.fault or 'intact'}]"
    return f"{kind}: {move}: {trial.status} {trial.answer}"


def summarize(trials: Sequence[Trial]) -> tuple[str, bool]:
    kinds = broken, intact = valid_trials(trials, True), valid_trials(trials, False)
    void = len(trials) - len(broken) - len(intact)
    totals = [
        [name, *(str(count(kind)) for kind in kinds)]
        for name, count in (("Trials", by_trial), ("Controls, if ever", by_control))
    ]
    is_met = (
        bool(broken and intact)
        and not by_trial(broken).wrong
        and by_trial(intact).wrong <= MAX_MISSED * len(intact)
        and void <= MAX_VOID * len(trials)
    )
    parts = [
        table(["Of", *RATES], totals),
        _breakdown("App", trials, lambda trial: trial.app),
        _breakdown("Action", trials, lambda trial: trial.action),
        _breakdown("Fault", trials, lambda trial: trial.fault or "none"),
        f"Answers to broken moves: {_statuses(broken)}.",
        f"Answers to working moves: {_statuses(intact)}.",
        f"Void trials: {void} of {len(trials)}. The goal is {'met' if is_met else 'missed'}.",
    ]
    return "\n\n".join(filter(None, parts)), is_met


def _statuses(trials: Sequence[Trial]) -> str:
    counts = Counter(trial.status for trial in trials).most_common()
    return ", ".join(f"{count} {status}" for status, count in counts) or "none"


def _breakdown(title: str, trials: Sequence[Trial], key: Callable[[Trial], str]) -> str:
    rows = []
    for name in sorted({key(trial) for trial in trials}):
        own = [trial for trial in trials if key(trial) == name]
        valid = [trial for trial in own if trial.is_valid]
        rates = [str(by_trial(valid_trials(own, is_broken))) for is_broken in (True, False)]
        rows.append(
            [name or "none", str(by_control(valid).total), *rates, str(len(own) - len(valid))]
        )
    return table([title, "Controls", *RATES, "Void"], rows)
