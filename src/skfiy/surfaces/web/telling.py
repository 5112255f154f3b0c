"""Chooses and orders the lines of an answer from the judge's decisions: the result comes first."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skfiy.judge.rules import Evaluation, RuleMatch, RuleOutcome
from skfiy.model.elements import Box
from skfiy.model.steps import Change, SetAside

MAX_LINES = 25
MAX_LOOKS = 3
MAX_SET_ASIDE = 8
MAX_FOR_A_RULE = 3


class Told(NamedTuple):
    """A line of an answer."""

    change: Change
    box: Box | None = None
    is_replaced: bool = False
    """It is text that came and went, and other text took its place."""


Lines = Callable[[int], list[Told]]
"""Words an entry of the trace. It gives nothing for those beyond the page's limit."""


def results(evaluation: Evaluation, lines_of: Lines, left_out: int) -> list[Told]:
    """Changes of look are told only when there is nothing else."""
    counted = evaluation.with_outcome(RuleOutcome.RESULT)
    if not counted:
        return []
    worded = [
        each
        for each in evaluation.with_outcome(RuleOutcome.RESULT, RuleOutcome.SECONDARY)
        if not _is_mute(each)
    ]
    chosen = sorted(worded, key=_rank)
    if all(map(_is_mute, counted)):
        chosen += [each for each in counted if lines_of(each.change.entry)][:MAX_LOOKS]
    lines: dict[object, Told] = {}
    for decision in chosen:
        found = lines_of(decision.change.entry) if len(lines) < MAX_LINES else []
        if not found:
            left_out += 1
        for line in found:
            if line.change.kind == "more":
                left_out += int(line.change.text)
            else:
                lines.setdefault(_identity(line), line)
    telling = [line for line in lines.values() if _says_something(line.change)]
    if not telling:
        boxes = [line.box for line in lines.values()]
        telling = [Told(Change("look", text="a part without words"), next(iter(boxes), None))]
    return [*telling, Told(Change("more", text=str(left_out)))] if left_out else telling


def set_aside(evaluation: Evaluation, lines_of: Lines) -> list[SetAside]:
    """A few for each rule. What was nearly counted comes first."""
    has_result = bool(evaluation.with_outcome(RuleOutcome.RESULT))
    shown = (RuleOutcome.RESULT, RuleOutcome.SECONDARY) if has_result else (RuleOutcome.RESULT,)
    rest = [
        each
        for each in evaluation.decisions
        if each.rule.outcome not in shown
        or (each.rule.outcome is RuleOutcome.SECONDARY and _is_mute(each))
    ]
    rest.sort(key=lambda each: (_is_mute(each), -each.rule.outcome))
    return list(_few_for_each_rule(rest, lines_of))[:MAX_SET_ASIDE]


def _few_for_each_rule(decisions: list[RuleMatch], lines_of: Lines) -> Iterator[SetAside]:
    counts = Counter[str]()
    for decision in decisions:
        rule = decision.rule
        room = 1 if _is_mute(decision) else MAX_FOR_A_RULE
        if counts[rule.name] < room and (lines := lines_of(decision.change.entry)):
            counts[rule.name] += 1
            yield SetAside(rule.name, rule.reason, lines[0].change)


def _is_mute(decision: RuleMatch) -> bool:
    change = decision.change
    is_fleeting = change.is_transient and (change.facet == "states" or not change.after)
    return is_fleeting or change.facet in ("look", "picture", "stopped")


def _rank(decision: RuleMatch) -> int:
    change = decision.change
    is_own_value = "target" in change.areas and change.facet in ("value", "states", "text")
    is_choice = "trigger" in change.areas and bool(change.after) and change.facet != "states"
    if change.is_transient:
        return 3
    if is_own_value or is_choice:
        return 0
    if decision.rule.outcome is RuleOutcome.SECONDARY:
        return 4
    return 2 if change.facet == "disappeared" else 1


def _identity(line: Told) -> object:
    element = line.change.element
    if element and element.ref:
        return element.ref
    return line.change.kind, element and element.name, line.change.text, line.box


def _says_something(change: Change) -> bool:
    element = change.element
    if change.text or not element:
        return True
    if change.kind == "changed" and change.was == element.name and not element.states:
        return element.value is not None
    is_blank = element.role in ("generic", "img", "presentation") and not element.name
    return not is_blank or change.kind == "scroll" or element.value is not None
