"""The judge: one pure function from a step's facts to what they amount to."""

from dataclasses import dataclass

from skfiy.judge.busy import is_unmistakable
from skfiy.judge.facts import Difference, Trace
from skfiy.judge.failures import Failure, complains, failures_of
from skfiy.judge.rules import RULES, Outcome, Rule


@dataclass(frozen=True)
class Decision:
    change: Difference
    rule: Rule


@dataclass(frozen=True)
class Weighing:
    decisions: list[Decision]
    """One for each entry of the trace."""
    failures: list[Failure]
    unproven: str
    """Why the step may have worked, should it have no result."""
    shows_choice: bool
    """Whether the target, as an option, has been given a tick or its name has appeared."""
    has_complaint: bool
    """Whether the page says in a notice that the step failed."""
    is_unfinished: bool
    """Whether it shows that its work goes on, and no request of it has been answered."""

    def having(self, *outcomes: Outcome) -> list[Decision]:
        return [each for each in self.decisions if each.rule.outcome in outcomes]


def weigh(trace: Trace) -> Weighing:
    best: dict[int, Decision] = {}
    for change in trace.differences:
        rule = next(each for each in RULES if each.applies(change, trace))
        known = best.get(change.entry)
        if not known or rule.outcome > known.rule.outcome:
            best[change.entry] = Decision(change, rule)
    decisions = list(best.values())
    results = [each.change for each in decisions if each.rule.outcome is Outcome.RESULT]
    indicators = [each.change for each in decisions if each.rule.outcome is Outcome.BUSY]
    is_busy = any(change.is_own and is_unmistakable(change) for change in indicators)
    return Weighing(
        decisions,
        failures_of(trace),
        _unproven(trace, decisions),
        shows_choice=any(_shows_choice(change, trace) for change in results),
        has_complaint=any(complains(change, trace) for change in results),
        is_unfinished=is_busy and not trace.has_success and trace.message != "answered",
    )


def _shows_choice(change: Difference, trace: Trace) -> bool:
    if not trace.target or trace.gesture != "click" or change.is_transient or change.popup:
        return False
    name = trace.target.name.casefold()
    if "target" in change.areas:
        is_unticked = change.facet == "disappeared" or len(change.after) < len(change.before)
        return not is_unticked
    return bool(name) and name in change.after.casefold() and name not in change.before.casefold()


def _unproven(trace: Trace, decisions: list[Decision]) -> str:
    if trace.writes:
        return f"it wrote to the server ({trace.writes[0]}), but nothing shows that"
    if trace.message == "unanswered":
        return "it sent a message that got no answer"
    if trace.message == "answered":
        return "it sent a message, but nothing shows what came of that"
    if any(each.rule.outcome in (Outcome.UNCERTAIN, Outcome.WATCH) for each in decisions):
        return "something changed that cannot be tied to it"
    return ""
