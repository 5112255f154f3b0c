"""Tests of whether the step caused a change, or the page would have made it anyway."""

import re

from skfiy.judge import words
from skfiy.judge.facts import Difference, Trace

WATCH = 1100
"""Long enough to see a clock's next second."""
PROMPT = 1500
"""A change with no known cause that comes later than this after the step's code may be chance."""
ROUNDS = 3
"""A place that has kept still for this many rounds of a rhythm was not following it."""
SLOWEST_DRAWING = 2000
"""A loop with a longer period is not how a page draws its state."""
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")


def is_earlier_work(change: Difference, _: Trace) -> bool:
    # A framework may draw a toast's going in the step's own task.
    is_leaving = change.facet in ("disappeared", "look") and "live-region" in change.traits
    holds_target = "target" in change.areas or "holds-target" in change.traits
    has_expired = change.follows_expiry and is_leaving and not holds_target
    return (
        has_expired or change.has_loop_ended or (change.cause == "earlier" and not change.is_shared)
    )


def is_hover(change: Difference, trace: Trace) -> bool:
    if change.cause == "hover":
        return not (change.popup and change.popup.holds_target)
    if trace.gesture == "hover":
        reveals_words = change.after != change.before and any(map(str.isalpha, change.after))
        is_styling = change.facet == "look" and not reveals_words
        return is_styling or ("tooltip" in change.traits and not change.after)
    if "tooltip" in change.traits and "control" not in change.traits and change.popup is None:
        # A press gives the focus, which brings a tooltip as hovering does.
        is_by_press = change.cause == "press" and change.is_transient
        if change.facet == "appeared" and (change.follows_hover or is_by_press):
            return True
        if change.facet in ("disappeared", "text") and not change.after:
            return "opened-by-target" not in change.traits
    is_shown_or_hidden = (
        change.facet in ("appeared", "disappeared") and "holds-target" not in change.traits
    )
    is_styled = change.is_inferred and (change.facet == "look" or is_shown_or_hidden)
    # A pop-up that closes leaves the pointer over what it covered.
    is_uncovered = change.facet == "look" and not change.is_restyled
    is_uncovered &= "target" not in change.areas and any(each.popup for each in trace.differences)
    return (is_styled or is_uncovered) and "pointer" in change.areas


def is_habit(change: Difference, _: Trace) -> bool:
    history = change.history
    if not history.is_usual:
        return False
    if change.is_untied or change.cause == "reply":
        return True
    # One render may draw a clock's update along with the step's.
    is_targets_value = change.facet == "value" and "target" in change.areas
    is_reset = history.is_reversal and history.changed_alone >= ROUNDS
    is_drawn_along = history.is_other_pending and change.facet != "scroll"
    return (is_drawn_along or _is_clock(change)) and not (is_targets_value or is_reset)


def is_time_passing(change: Difference, trace: Trace) -> bool:
    if change.facet != "text" or (change.follows_answer and change.is_own and trace.has_success):
        return False
    if words.is_relative_time(change.before) and words.is_relative_time(change.after):
        is_younger = change.is_tick and _digits(change.after) < _digits(change.before)
        return not (is_younger or words.is_now(change.after))
    return change.is_untied and _is_clock(change)


def is_unheard(change: Difference, trace: Trace) -> bool:
    is_guess = change.is_untied or change.cause == "reply" or (change.is_own and change.is_inferred)
    return is_guess and not trace.is_heard and change.popup is None


def has_rhythm(change: Difference, _: Trace) -> bool:
    history = change.history
    if change.is_untied:
        rhythm = max(history.repeat_gap, change.period)
        return history.repeats > 1 and history.still_for <= ROUNDS * rhythm + WATCH / ROUNDS
    return _may_be_young_clock(change) and history.repeats > 0 and not history.is_reversal


def is_unasked(change: Difference, trace: Trace) -> bool:
    if change.cause == "loop":
        return change.is_new_loop or change.period > SLOWEST_DRAWING
    has_asked = bool(trace.requests) or trace.message != "none"
    return change.cause in ("poll", "push") and not has_asked and not change.is_shared


def may_be_chance(change: Difference, trace: Trace) -> bool:
    history = change.history
    if change.cause == "leaving" and change.is_shared and change.is_appearance:
        return True
    if change.is_own:
        is_running = history.is_usual and change.is_tick and history.gap < WATCH / 2
        is_own_value = change.facet == "value" and "target" in change.areas
        return (is_running and not history.is_reversal and not is_own_value) or _reads_time(change)
    if not change.is_untied:
        return False
    if change.cause == "loop" and history.changed_alone > 0:
        # Its next round may yet show that it moves by itself.
        return not needs_watching(change, trace)
    if change.cause == "poll" and not change.is_shared:
        return True
    prompt = PROMPT * trace.slowness
    if change.cause == "push" and any(each.duration > prompt for each in trace.requests):
        return True
    return change.lag > prompt + change.period and not trace.loaded_code


def needs_watching(change: Difference, _: Trace) -> bool:
    history = change.history
    if _may_be_young_clock(change) and history.repeats:
        return history.repeats < ROUNDS and history.quiet_for < WATCH
    is_doubtful = change.is_untied or change.facet == "stopped" or _may_be_young_clock(change)
    rhythm = history.gap if change.facet == "stopped" else change.period
    return is_doubtful and history.quiet_for < max(WATCH, 1.5 * rhythm)


def _digits(text: str) -> int:
    return int(re.sub(r"\D", "", text) or 0)


def _is_clock(change: Difference) -> bool:
    return change.is_tick and bool(_TIME_OF_DAY.search(change.after))


def _reads_time(change: Difference) -> bool:
    """Whether a time with seconds has moved on by no more than has passed, as any render does."""
    times = [_TIME_OF_DAY.search(text) for text in (change.before, change.after)]
    seconds = [int(t[1]) * 3600 + int(t[2]) * 60 + int(t[3]) for t in times if t and t[3]]
    if change.facet != "text" or not change.is_tick or len(seconds) < 2 or change.follows_answer:
        return False
    return 0 < (seconds[1] - seconds[0]) * 1000 <= change.history.still_for + PROMPT


def _may_be_young_clock(change: Difference) -> bool:
    """The step's render may have drawn a counter that has not yet been seen to tick."""
    history = change.history
    is_young = history.still_for < 2 * WATCH and not history.is_usual
    is_elsewhere = "target" not in change.areas
    return (
        change.is_own and change.is_tick and history.is_other_pending and is_young and is_elsewhere
    )
