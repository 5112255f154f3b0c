"""Evaluates a step's trace: applies the ordered rules to its changes, and finds its failures."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from http import HTTPStatus
from typing import NamedTuple

from skfiy.judge import predicates, words
from skfiy.judge.facts import Difference, SentRequest, StepFailure, StepTrace

_CACHE_BUSTER = re.compile(r"(?<=[?&=])1\d{12}(?=&|$)")
"""Matches the timestamp that a client adds to a query to bypass caches."""
_PROGRAMMING_ERROR = re.compile(r"(Type|Reference)Error: (?!Failed to fetch)")


class RuleOutcome(IntEnum):
    """How a rule classifies a page change. If the change has several causes, the highest wins."""

    SET_ASIDE = 0
    SECONDARY = 1
    """The change is no result by itself, but is reported along with one."""
    BUSY = 2
    """The change shows that the step's work is still going on."""
    UNCERTAIN = 3
    WATCH = 4
    """The element must be watched longer before the change can be judged."""
    RESULT = 5


SET_ASIDE, SECONDARY, BUSY, UNCERTAIN, WATCH, RESULT = RuleOutcome


class Rule(NamedTuple):
    """A named condition on a change, and the outcome for a change that meets it."""

    name: str
    outcome: RuleOutcome
    applies: Callable[[Difference, StepTrace], bool]

    @property
    def reason(self) -> str:
        return REASONS[self.name]


RULES = (
    # The step did not cause the change.
    Rule("earlier-work", SET_ASIDE, predicates.is_earlier_work),
    Rule("hover", SET_ASIDE, predicates.is_hover),
    Rule("moves-by-itself", SET_ASIDE, predicates.is_background_change),
    Rule("time-passing", SET_ASIDE, predicates.is_time_passing),
    Rule("no-listener", SET_ASIDE, predicates.is_unhandled),
    Rule("moves-by-itself", SET_ASIDE, predicates.is_periodic),
    Rule("not-asked-for", SET_ASIDE, predicates.is_unrequested_update),
    # The change is the usual behaviour of the widgets around the control.
    Rule("closed-on-purpose", RESULT, predicates.is_closed_on_purpose),
    Rule("widget-mechanics", SECONDARY, predicates.is_dialog_closing),
    Rule("widget-mechanics", SET_ASIDE, predicates.is_popup_closing),
    Rule("widget-mechanics", SET_ASIDE, predicates.follows_popup_closing),
    Rule("widget-mechanics", SET_ASIDE, predicates.is_option_highlight),
    Rule("layout", SET_ASIDE, predicates.is_layout_shift),
    Rule("any-input", SET_ASIDE, predicates.is_for_any_input),
    Rule("leaving-field", SECONDARY, predicates.is_caused_by_blur),
    Rule("focus", SECONDARY, predicates.is_caused_by_focus),
    Rule("styling", SET_ASIDE, predicates.is_ripple),
    Rule("styling", SET_ASIDE, predicates.is_interaction_styling),
    Rule("hidden-input", SECONDARY, predicates.is_hidden_input),
    Rule("role", SECONDARY, predicates.is_only_tab_selection),
    Rule("role", SET_ASIDE, predicates.is_value_unchanged),
    # The change did not last, only shows that work is going on, or leads nowhere.
    Rule("busy-state", BUSY, predicates.is_still_busy),
    Rule("busy-state", SET_ASIDE, predicates.is_fruitless_busy_state),
    Rule("taken-back", SET_ASIDE, predicates.is_reverted),
    Rule("going-nowhere", SECONDARY, predicates.goes_nowhere),
    # The step may have caused the change, but not through the control's own code.
    Rule("leaving-field", UNCERTAIN, predicates.may_be_committed_by_blur),
    Rule("coincidence", UNCERTAIN, predicates.may_be_coincidence),
    Rule("coincidence", WATCH, predicates.needs_watching),
    Rule("result", RESULT, lambda *_: True),
)

REASONS = {
    "earlier-work": "work from before the step did it",
    "hover": "hovering caused it",
    "moves-by-itself": "this element keeps changing by itself",
    "time-passing": "it only shows that time has passed",
    "no-listener": "no code handled the input",
    "not-asked-for": "the page's own updates caused it",
    "closed-on-purpose": "closing it is the target's job",
    "widget-mechanics": "a pop-up does this whether or not the control works",
    "layout": "it only moved to make room for another change",
    "any-input": "any click or key on this page triggers it",
    "leaving-field": "leaving the previous field caused it",
    "focus": "getting the focus caused it",
    "styling": "it is hover, focus or press styling",
    "hidden-input": "only a hidden input changed, and not what a person sees",
    "role": "the control did not change what its role promises",
    "busy-state": "it only shows that work is going on",
    "taken-back": "it was undone",
    "going-nowhere": "it leads nowhere",
    "coincidence": "it cannot be tied to the step",
    "result": "the step caused it, and a person could perceive it",
}


@dataclass(frozen=True)
class RuleMatch:
    """A change, and the first rule that applies to it."""

    change: Difference
    rule: Rule


@dataclass(frozen=True)
class Evaluation:
    """What the judge concluded from a step's trace."""

    decisions: list[RuleMatch]
    """The deciding rule for each entry of the trace."""
    failures: list[StepFailure]
    unproven: str
    """Why the step may have worked even if it has no result, or an empty string."""
    shows_choice: bool
    """Whether the target option was marked as chosen, or its name appeared elsewhere."""
    has_complaint: bool
    """Whether the page says in a notice that the step failed."""
    is_unfinished: bool
    """Whether the page still shows a busy indicator, and the step has had no response."""

    def with_outcome(self, *outcomes: RuleOutcome) -> list[RuleMatch]:
        return [each for each in self.decisions if each.rule.outcome in outcomes]


def evaluate(trace: StepTrace) -> Evaluation:
    """Judge each change by the first rule that applies to it, and collect the step's failures."""
    strongest: dict[int, RuleMatch] = {}
    for change in trace.differences:
        rule = next(each for each in RULES if each.applies(change, trace))
        known = strongest.get(change.entry)
        if not known or rule.outcome > known.rule.outcome:
            strongest[change.entry] = RuleMatch(change, rule)
    decisions = list(strongest.values())
    results = [each.change for each in decisions if each.rule.outcome is RuleOutcome.RESULT]
    indicators = [each.change for each in decisions if each.rule.outcome is RuleOutcome.BUSY]
    is_busy = any(
        change.is_own and predicates.is_certain_indicator(change) for change in indicators
    )
    return Evaluation(
        decisions,
        failures_of(trace),
        _unproven_reason(trace, decisions),
        shows_choice=any(_shows_choice(change, trace) for change in results),
        has_complaint=any(is_failure_notice(change, trace) for change in results),
        is_unfinished=is_busy and not trace.has_success and trace.message != "answered",
    )


def _shows_choice(change: Difference, trace: StepTrace) -> bool:
    if not trace.target or trace.gesture != "click" or change.is_transient or change.popup:
        return False
    name = trace.target.name.casefold()
    if "target" in change.areas:
        is_deselected = change.facet == "disappeared" or len(change.after) < len(change.before)
        return not is_deselected
    return bool(name) and name in change.after.casefold() and name not in change.before.casefold()


def _unproven_reason(trace: StepTrace, decisions: list[RuleMatch]) -> str:
    if trace.writes:
        return f"it wrote to the server ({trace.writes[0]}), but nothing shows that"
    if trace.message == "unanswered":
        return "it sent a message that got no answer"
    if trace.message == "answered":
        return "it sent a message, but nothing shows what came of that"
    if any(each.rule.outcome in (RuleOutcome.UNCERTAIN, RuleOutcome.WATCH) for each in decisions):
        return "something changed that cannot be tied to it"
    return ""


def failures_of(trace: StepTrace) -> list[StepFailure]:
    """List the step's failed requests and errors, except those that the app recovered from."""
    requests = trace.requests
    retried = [
        any(_supersedes_request(later, request) for later in requests[index + 1 :])
        for index, request in enumerate(requests)
    ]
    pairs = list(zip(requests, retried, strict=True))
    failed = [each for each, was_retried in pairs if _has_request_failed(each) and not was_retried]
    # An app that recovers from a rejected request often logs it as an error anyway.
    has_recovered = not failed and any(
        (each.status or 0) >= 400 or (was_retried and not each.has_succeeded)
        for each, was_retried in pairs
    )
    errors = [
        each.text
        for each in trace.errors
        if not (each.was_caught and has_recovered) or _PROGRAMMING_ERROR.match(each.text)
    ]
    errors = errors or list(filter(None, map(_script_error_shown, trace.differences)))
    failures = [StepFailure(str(each), True) for each in failed]
    return list(dict.fromkeys([*failures, *(StepFailure(text, False) for text in errors)]))


def is_failure_notice(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a notice in which the page says that the step failed.

    After a successful request, such a notice may be the data that was requested.
    """
    got_response = trace.has_success or trace.message == "answered"
    reports_failure = words.reports_failure(change.after, is_alert="live-region" in change.traits)
    was_refused = any(each.status == HTTPStatus.FORBIDDEN for each in trace.requests)
    may_be_data = got_response or (change.follows_answer and not was_refused)
    return _is_new_notice(change) and reports_failure and not may_be_data


def _is_new_notice(change: Difference) -> bool:
    is_notice = not {"live-region", "floating", "overlay"}.isdisjoint(change.traits)
    return is_notice and change.is_own and change.facet in ("appeared", "text", "notice")


def _script_error_shown(change: Difference) -> str:
    """Return a script error that the app caught and showed in a notice, if there is one.

    Text that follows a response may be data, such as an error log, unless it is in a live region.
    """
    is_data = change.follows_answer and "live-region" not in change.traits
    return words.script_error_in(change.after) if _is_new_notice(change) and not is_data else ""


def _has_request_failed(request: SentRequest) -> bool:
    if request.error:
        return True
    if request.status is None:
        return request.is_cancelled and request.is_write
    is_4xx_failure = request.is_write or request.is_page
    return request.status >= (400 if is_4xx_failure else 500)


def _supersedes_request(later: SentRequest, failed: SentRequest) -> bool:
    """Whether a later request is a successful retry, or replaces one that the app cancelled."""
    if not later.has_succeeded or later.method != failed.method:
        return False
    if failed.is_cancelled:
        return later.url.partition("?")[0] == failed.url.partition("?")[0]
    is_same_url = _CACHE_BUSTER.sub("", later.url) == _CACHE_BUSTER.sub("", failed.url)
    return is_same_url and later.body == failed.body
