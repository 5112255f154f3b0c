"""The trials as Markdown tables, and whether they meet the goal."""

from collections import Counter
from collections.abc import Callable, Sequence

from benchmarks.tables import table
from benchmarks.truth.rates import Trial, by_control, by_trial, of_kind

MOST_MISSED = 0.01
MOST_VOID = 0.02
"""More than this means that a tour has lost its way, and the figures cover less than they seem."""
RATES = ["False passes", "Missed"]


def describe(trial: Trial) -> str:
    kind = ("false pass" if trial.fault else "miss") if trial.is_valid else "void"
    move = f"{trial.app}: {trial.move} [{trial.fault or 'intact'}]"
    return f"{kind}: {move}: {trial.status} {trial.answer}"


def summarize(trials: Sequence[Trial]) -> tuple[str, bool]:
    kinds = broken, intact = of_kind(trials, True), of_kind(trials, False)
    void = len(trials) - len(broken) - len(intact)
    totals = [
        [name, *(str(count(kind)) for kind in kinds)]
        for name, count in (("Trials", by_trial), ("Controls, if ever", by_control))
    ]
    is_met = (
        bool(broken and intact)
        and not by_trial(broken).wrong
        and by_trial(intact).wrong <= MOST_MISSED * len(intact)
        and void <= MOST_VOID * len(trials)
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
        rates = [str(by_trial(of_kind(own, is_broken))) for is_broken in (True, False)]
        rows.append(
            [name or "none", str(by_control(valid).total), *rates, str(len(own) - len(valid))]
        )
    return table([title, "Controls", *RATES, "Void"], rows)
