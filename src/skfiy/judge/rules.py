"""The rules that weigh a change, in their order. The first that applies decides."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from skfiy.judge import busy, causes, widgets
from skfiy.judge.facts import Difference, Trace


class Outcome(IntEnum):
    """When a change has several causes, the highest of their outcomes holds."""

    SET_ASIDE = 0
    TOLD = 1
    """No result by itself, but worth telling beside one."""
    BUSY = 2
    """It says that the step's work goes on."""
    UNCERTAIN = 3
    WATCH = 4
    """It is too early to say."""
    RESULT = 5


SET_ASIDE, TOLD, BUSY, UNCERTAIN, WATCH, RESULT = Outcome


class Rule(NamedTuple):
    name: str
    outcome: Outcome
    applies: Callable[[Difference, Trace], bool]

    @property
    def reason(self) -> str:
        return REASONS[self.name]


RULES = (
    # The step did not cause it.
    Rule("earlier-work", SET_ASIDE, causes.is_earlier_work),
    Rule("hover", SET_ASIDE, causes.is_hover),
    Rule("moves-by-itself", SET_ASIDE, causes.is_habit),
    Rule("time-passing", SET_ASIDE, causes.is_time_passing),
    Rule("no-listener", SET_ASIDE, causes.is_unheard),
    Rule("moves-by-itself", SET_ASIDE, causes.has_rhythm),
    Rule("not-asked-for", SET_ASIDE, causes.is_unasked),
    # It is the working of the widgets around the control.
    Rule("closed-on-purpose", RESULT, widgets.is_closed_on_purpose),
    Rule("widget-mechanics", TOLD, widgets.is_dialog_closing),
    Rule("widget-mechanics", SET_ASIDE, widgets.is_popup_closing),
    Rule("widget-mechanics", SET_ASIDE, widgets.follows_closing),
    Rule("widget-mechanics", SET_ASIDE, widgets.is_highlight),
    Rule("layout", SET_ASIDE, widgets.is_knock_on),
    Rule("any-input", SET_ASIDE, widgets.is_for_any_input),
    Rule("styling", SET_ASIDE, widgets.is_focus_styling),
    Rule("leaving-field", TOLD, widgets.is_leaving),
    Rule("focus", TOLD, widgets.is_by_focus),
    Rule("styling", SET_ASIDE, widgets.is_ripple),
    Rule("styling", SET_ASIDE, widgets.is_styling),
    Rule("hidden-input", TOLD, widgets.is_hidden),
    Rule("role", TOLD, widgets.is_only_tab),
    Rule("role", SET_ASIDE, widgets.is_stuck),
    # It did not last, says only that work is going on, or leads nowhere.
    Rule("busy-state", BUSY, busy.is_still_busy),
    Rule("busy-state", SET_ASIDE, busy.is_busy_in_vain),
    Rule("taken-back", SET_ASIDE, busy.is_taken_back),
    Rule("going-nowhere", TOLD, widgets.goes_nowhere),
    # It may be the step's, though it does not descend from the control's own code.
    Rule("leaving-field", UNCERTAIN, widgets.may_be_commit),
    Rule("coincidence", UNCERTAIN, causes.may_be_chance),
    Rule("coincidence", WATCH, causes.needs_watching),
    Rule("result", RESULT, lambda *_: True),
)

REASONS = {
    "earlier-work": "work from before the step did it",
    "hover": "the pointer's presence did it",
    "moves-by-itself": "this place keeps changing so by itself",
    "time-passing": "it only shows that time has passed",
    "no-listener": "no code took notice of the input",
    "not-asked-for": "the page's own updates brought it",
    "closed-on-purpose": "closing it is the target's job",
    "widget-mechanics": "a pop-up does this whether or not the control works",
    "layout": "it only made way for another change",
    "any-input": "any click or key on this page sets it off",
    "styling": "it is hover, focus or press styling",
    "leaving-field": "it comes of leaving the last field",
    "focus": "it comes of getting the focus",
    "hidden-input": "only a hidden input changed, and not what a person sees",
    "role": "the control did not change what its role promises",
    "busy-state": "it only says that work is going on",
    "taken-back": "it was taken back",
    "going-nowhere": "it leads nowhere",
    "coincidence": "it cannot be tied to the step",
    "result": "the step caused it, and a person could perceive it",
}
