"""The rules that weigh a change, in their order. The first that applies decides."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from skfiy.judge import words
from skfiy.judge.facts import Control, Difference, Popup, Trace

WATCH = 1100
"""Long enough to see a clock's next second."""
PROMPT = 1500
"""A change with no known cause that comes later than this after the step's code may be chance."""
ROUNDS = 3
"""A place that has kept still for this many rounds of a rhythm was not following it."""
SLOWEST_DRAWING = 2000
"""A loop with a longer period is not how a page draws its state."""
RING = {"outline", "boxShadow"}
CHOICES = ("option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem")
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")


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


Test = Callable[[Difference, Trace], bool]


@dataclass(frozen=True)
class Rule:
    name: str
    outcome: Outcome
    reason: str
    applies: Test


RULES: list[Rule] = []


def rule(name: str, outcome: Outcome, reason: str) -> Callable[[Test], Test]:
    def add(applies: Test) -> Test:
        RULES.append(Rule(name, outcome, reason, applies))
        return applies

    return add


# Changes that the step did not cause.


@rule("earlier-work", Outcome.SET_ASIDE, "work from before the step did it")
def _is_earlier_work(change: Difference, _: Trace) -> bool:
    # A framework may draw a toast's going in the step's own task.
    is_leaving = change.facet in ("disappeared", "look") and "live-region" in change.traits
    holds_target = "target" in change.areas or "holds-target" in change.traits
    has_expired = change.follows_expiry and is_leaving and not holds_target
    return (
        has_expired or change.has_loop_ended or (change.cause == "earlier" and not change.is_shared)
    )


@rule("hover", Outcome.SET_ASIDE, "the pointer's presence did it")
def _is_hover(change: Difference, trace: Trace) -> bool:
    if change.cause == "hover":
        return not (change.popup and change.popup.holds_target)
    if trace.gesture == "hover":
        reveals_words = change.after != change.before and any(map(str.isalpha, change.after))
        is_styling = change.facet == "look" and not reveals_words
        return is_styling or ("tooltip" in change.traits and not change.after)
    if "tooltip" in change.traits and "control" not in change.traits and change.popup is None:
        if change.facet == "appeared" and change.follows_hover:
            return True
        if change.facet in ("disappeared", "text") and not change.after:
            return "opened-by-target" not in change.traits
    is_shown_or_hidden = (
        change.facet in ("appeared", "disappeared") and "holds-target" not in change.traits
    )
    is_styled = change.is_inferred and (change.facet == "look" or is_shown_or_hidden)
    return is_styled and "pointer" in change.areas


@rule("moves-by-itself", Outcome.SET_ASIDE, "this place keeps changing so by itself")
def _is_habit(change: Difference, _: Trace) -> bool:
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


@rule("time-passing", Outcome.SET_ASIDE, "it only shows that time has passed")
def _is_time_passing(change: Difference, trace: Trace) -> bool:
    if change.facet != "text" or (change.follows_answer and change.is_own and trace.has_success):
        return False
    if words.is_relative_time(change.before) and words.is_relative_time(change.after):
        is_younger = change.is_tick and _digits(change.after) < _digits(change.before)
        return not (is_younger or words.is_now(change.after))
    return change.is_untied and _is_clock(change)


@rule("no-listener", Outcome.SET_ASIDE, "no code took notice of the input")
def _is_unheard(change: Difference, trace: Trace) -> bool:
    is_guess = change.is_untied or change.cause == "reply" or (change.is_own and change.is_inferred)
    return is_guess and not trace.is_heard and change.popup is None


@rule("moves-by-itself", Outcome.SET_ASIDE, "this place keeps changing so by itself")
def _has_rhythm(change: Difference, _: Trace) -> bool:
    history = change.history
    if change.is_untied:
        rhythm = max(history.repeat_gap, change.period)
        return history.repeats > 1 and history.still_for <= ROUNDS * rhythm + WATCH / ROUNDS
    return _may_be_young_clock(change) and history.repeats > 0 and not history.is_reversal


@rule("not-asked-for", Outcome.SET_ASIDE, "the page's own updates brought it")
def _is_unasked(change: Difference, trace: Trace) -> bool:
    if change.cause == "loop":
        return change.is_new_loop or change.period > SLOWEST_DRAWING
    has_asked = bool(trace.requests) or trace.message != "none"
    return change.cause in ("poll", "push") and not has_asked and not change.is_shared


# The working of the widgets around the control.


@rule("closed-on-purpose", Outcome.RESULT, "closing it is the target's job")
def _is_closed_on_purpose(change: Difference, trace: Trace) -> bool:
    popup = change.popup
    if not popup or change.is_transient or change.cause in ("loop", "poll"):
        return False
    if "tooltip" in change.traits and popup.kind == "list" and not popup.is_of_target:
        return False
    return _is_meant_to_close(popup, change, trace)


@rule("widget-mechanics", Outcome.TOLD, "a dialog closes whether or not its button works")
def _is_dialog_closing(change: Difference, trace: Trace) -> bool:
    popup = change.popup
    if "confirmed" in change.traits:
        return not trace.has_success and trace.message != "answered"
    if not popup or popup.kind != "dialog" or not popup.holds_target or change.is_transient:
        return False
    return not trace.writes and trace.message != "answered"


@rule("widget-mechanics", Outcome.SET_ASIDE, "a pop-up closes whether or not the control works")
def _is_popup_closing(change: Difference, trace: Trace) -> bool:
    if popup := change.popup:
        if popup.kind == "list" or change.is_transient:
            return True
        is_by_own_listener = change.cause in ("input", "reply") and not change.is_delegated
        return not (popup.holds_target or is_by_own_listener or change.is_untied)
    # A listener on the whole page closes what the last step opened, or clears a selection.
    if not change.is_delegated or "target" in change.areas or not _accuses_control(trace):
        return False
    if change.cause == "press":
        return change.facet == "disappeared" or _loses_state(change)
    is_menu_like = {"just-opened", "control"} <= set(change.traits)
    return is_menu_like and trace.listener != "own" and "opened-by-target" not in change.traits


@rule("widget-mechanics", Outcome.SET_ASIDE, "it comes with the closing of a pop-up")
def _follows_closing(change: Difference, trace: Trace) -> bool:
    has_closed = any(each.popup for each in trace.differences)
    if "beside-trigger" in change.areas and change.is_appearance and "target" not in change.areas:
        return has_closed or _is_choice(trace)
    if "trigger" in change.areas and "target" not in change.areas:
        if change.facet == "states":
            return has_closed or _is_choice(trace)
        is_emptied = change.facet == "value" and not change.after and _is_choice(trace)
        return "restored-trigger" in change.areas or is_emptied or _is_complaint(change, trace)
    if not has_closed:
        return False
    if "trigger" in change.areas and (change.is_appearance or change.facet == "states"):
        return True
    is_backdrop = change.facet == "disappeared" and change.is_appearance
    is_shift = change.facet == "look" and change.properties == ("box",)
    is_collapse = change.facet == "states" and _lost(change) == {"expanded"}
    is_return = change.facet in ("focus", "selection") and trace.key != "Tab"
    return (is_backdrop and "floating" in change.traits) or is_shift or is_collapse or is_return


@rule("widget-mechanics", Outcome.SET_ASIDE, "a list moves its highlight whatever is chosen")
def _is_highlight(change: Difference, trace: Trace) -> bool:
    is_of_other_option = "floating" in change.traits and "target" not in change.areas
    return _is_choice(trace) and change.facet == "look" and is_of_other_option


@rule("layout", Outcome.SET_ASIDE, "it only made way for another change")
def _is_knock_on(change: Difference, trace: Trace) -> bool:
    is_moved = change.facet == "look" and change.properties == ("box",) and not change.is_restyled
    return is_moved and any(
        each.facet in ("appeared", "disappeared", "text") and not each.is_transient
        for each in trace.differences
    )


@rule("any-input", Outcome.SET_ASIDE, "any click or key on this page sets it off")
def _is_for_any_input(change: Difference, trace: Trace) -> bool:
    is_dismissal = change.facet == "disappeared" and "just-opened" in change.traits
    is_meant = not _accuses_control(trace) or "opened-by-target" in change.traits
    return change.cause == "any-input" and not (is_dismissal and is_meant)


@rule("styling", Outcome.SET_ASIDE, "it is hover, focus or press styling")
def _is_focus_styling(change: Difference, _: Trace) -> bool:
    return change.facet == "look" and change.cause in ("leaving", "focus") and not change.is_shared


@rule("leaving-field", Outcome.TOLD, "leaving the last field did it")
def _is_leaving(change: Difference, trace: Trace) -> bool:
    # Leaving is all that a click on nothing, or Tab, is for.
    is_meant = trace.key == "Tab" or (trace.gesture == "click" and not _accuses_control(trace))
    if is_meant and not change.is_appearance:
        return False
    if "trigger" in change.areas and change.facet == "value":
        return False
    if change.cause == "leaving" and not change.is_shared:
        return True
    is_prelude = change.cause in ("leaving", "focus", "press")
    return is_prelude and "left-field" in change.areas and "trigger" not in change.areas


@rule("focus", Outcome.TOLD, "the target's getting the focus did it")
def _is_by_focus(change: Difference, _: Trace) -> bool:
    opens_menu = change.facet == "appeared" and "control" in change.traits
    return change.cause == "focus" and not change.is_shared and not opens_menu


@rule("styling", Outcome.SET_ASIDE, "it is hover, focus or press styling")
def _is_styling(change: Difference, trace: Trace) -> bool:
    is_handled = "target" in change.areas or "focus" in change.areas
    if change.facet in ("appeared", "disappeared"):
        is_bare = not {"content", "control", "spinner"}.intersection(change.traits)
        is_tick = bool(trace.target and trace.target.has_toggled)
        is_ripple = change.is_transient or (is_handled and not is_tick)
        return is_bare and "overlay" in change.traits and is_ripple
    if change.facet != "look":
        return change.is_transient and change.cause == "press" and change.facet == "states"
    if change.is_transient:
        return (is_handled or change.cause == "press") and not change.follows_answer
    if not is_handled:
        return False
    is_ring = RING.issuperset(change.properties)
    if change.is_inferred or change.is_shared:
        return change.is_inferred or is_ring or not change.is_restyled
    if change.cause == "input" and "target" in change.areas:
        return False
    return is_ring or not change.is_restyled


@rule("hidden-input", Outcome.TOLD, "only a hidden input changed, and not what a person sees")
def _is_hidden(change: Difference, _: Trace) -> bool:
    return "hidden-input" in change.traits


@rule("broken-promise", Outcome.TOLD, "a tab must change its panel")
def _is_only_tab(change: Difference, trace: Trace) -> bool:
    is_tab = bool(trace.target and trace.target.role == "tab") and trace.gesture == "click"
    is_in_strip = "tab-list" in change.areas or change.facet == "focus"
    is_selection = change.facet == "states" or change.is_appearance or change.facet == "scroll"
    return is_tab and is_in_strip and is_selection and not trace.has_success


@rule("broken-promise", Outcome.SET_ASIDE, "the control's own state stayed as it was")
def _is_stuck(change: Difference, trace: Trace) -> bool:
    target = trace.target or Control()
    if target.role == "slider" and target.has_new_value is False and trace.key != "Tab":
        return trace.gesture in ("keys", "drag", "click") and change.facet != "notice"
    is_of_face = "target" in change.areas and change.is_appearance
    return target.has_toggled is False and is_of_face and trace.gesture in ("keys", "click")


# Changes that did not last, or that only say that work is going on.


@rule("busy-state", Outcome.BUSY, "it only says that work is going on")
def _is_still_busy(change: Difference, trace: Trace) -> bool:
    is_status = change.follows_answer and trace.has_success and "spinner" not in change.traits
    return not change.is_transient and _is_indicator(change) and not is_status


@rule("busy-state", Outcome.SET_ASIDE, "it only says that work is going on")
def _is_busy_in_vain(change: Difference, trace: Trace) -> bool:
    if not _is_busy(change, trace):
        return False
    if not change.is_transient and any(_is_still_busy(each, trace) for each in trace.differences):
        return True
    # A page that reports each click may show a bar for that, far from the control.
    is_for_control = trace.listener == "own" or "target" in change.areas
    return not (trace.has_success and is_for_control and change.cause in ("input", "press"))


@rule("taken-back", Outcome.SET_ASIDE, "it was taken back")
def _is_taken_back(change: Difference, trace: Trace) -> bool:
    if not change.is_transient or _is_busy(change, trace):
        return False
    if change.follows_answer and change.is_own and trace.has_success:
        return False
    has_rolled_back = any(
        each.is_transient and each.facet == "states" and not _is_busy(each, trace)
        for each in trace.differences
        if "target" in each.areas and each.cause == "input"
    )
    return has_rolled_back or not _is_notice(change)


@rule("going-nowhere", Outcome.TOLD, "it leads nowhere")
def _goes_nowhere(change: Difference, trace: Trace) -> bool:
    if change.facet == "scroll" and trace.target and trace.target.is_empty_link:
        return change.after.endswith(",0") and not words.leads_to_top(trace.target.name)
    return "names-nothing" in change.traits or "same-page" in change.traits


# Changes that may be the step's, though they do not descend from its input.


@rule("leaving-field", Outcome.UNCERTAIN, "a list that the click closed may have stored its choice")
def _may_be_commit(change: Difference, trace: Trace) -> bool:
    has_left_list = any(
        each.is_delegated and not (each.popup.holds_target or each.popup.is_of_target)
        for each in trace.differences
        if each.popup
    )
    is_elsewhere = change.is_delegated and "target" not in change.areas
    is_near = "beside-trigger" in change.areas or (
        change.follows_answer and trace.listener != "own"
    )
    is_other_control = _accuses_control(trace) and not _is_choice(trace)
    return has_left_list and is_elsewhere and is_near and is_other_control


@rule("coincidence", Outcome.UNCERTAIN, "it cannot be tied to the step")
def _may_be_chance(change: Difference, trace: Trace) -> bool:
    history = change.history
    if change.cause == "leaving" and change.is_shared and change.is_appearance:
        return True
    if change.is_own:
        is_running = history.is_usual and change.is_tick and history.gap < WATCH / 2
        is_own_value = change.facet == "value" and "target" in change.areas
        return (is_running and not history.is_reversal and not is_own_value) or _reads_time(change)
    if not change.is_untied:
        return False
    has_own_life = change.cause == "loop" and history.changed_alone > 0
    if has_own_life or (change.cause == "poll" and not change.is_shared):
        return True
    prompt = PROMPT * trace.slowness
    if change.cause == "push" and any(each.duration > prompt for each in trace.requests):
        return True
    return change.lag > prompt + change.period and not trace.loaded_code


@rule("coincidence", Outcome.WATCH, "it may come again by itself")
def _needs_watching(change: Difference, _: Trace) -> bool:
    history = change.history
    if _may_be_young_clock(change) and history.repeats:
        return history.repeats < ROUNDS and history.quiet_for < WATCH
    is_doubtful = change.is_untied or change.facet == "stopped" or _may_be_young_clock(change)
    rhythm = history.gap if change.facet == "stopped" else change.period
    return is_doubtful and history.quiet_for < max(WATCH, 1.5 * rhythm)


@rule("result", Outcome.RESULT, "the step caused it, and a person could perceive it")
def _is_result(_change: Difference, _trace: Trace) -> bool:
    return True


def _accuses_control(trace: Trace) -> bool:
    """False for a click on nothing."""
    return bool(trace.target and trace.target.is_control)


def _is_choice(trace: Trace) -> bool:
    target = trace.target or Control()
    is_by_key = target.has_active_option and trace.key == "Enter"
    return target.role in CHOICES or target.is_option or is_by_key


def _is_meant_to_close(popup: Popup, change: Difference, trace: Trace) -> bool:
    target = trace.target
    if trace.key == "Escape" or not target:
        return trace.gesture != "edit"
    if trace.gesture == "edit" or _is_choice(trace):
        return False
    if popup.is_of_target:
        return trace.gesture == "click" or target.role not in ("combobox", "textbox")
    names = {target.name, target.text or target.name}
    closes = any(words.closes(name, target.markup) for name in names)
    if not popup.holds_target:
        is_by_target = change.cause == "input" and closes
        return not target.is_control or (is_by_target and popup.kind == "dialog")
    if closes:
        return popup.kind == "dialog" or bool(target.name)
    if popup.kind == "list" or any(map(words.cancels, popup.buttons)):
        return False
    # A notice that came with the page, such as one on cookies, asks only to be put away.
    is_notice = not popup.was_opened and not popup.has_fields
    return is_notice or any(map(words.acknowledges, names))


def _states(text: str) -> set[str]:
    return set(text.split())


def _lost(change: Difference) -> set[str]:
    return _states(change.before) - _states(change.after)


def _loses_state(change: Difference) -> bool:
    return change.facet == "states" and _states(change.after) < _states(change.before)


def _is_complaint(change: Difference, trace: Trace) -> bool:
    """A field that is closed with nothing chosen says that it is required."""
    return change.facet == "appeared" and any(
        each.facet == "states" and "invalid" in _states(each.after) - _states(each.before)
        for each in trace.differences
        if "trigger" in each.areas
    )


def _is_indicator(change: Difference) -> bool:
    """Whether it brings a spinner, or words such as "Saving…"."""
    if change.facet == "look":
        return "spinner" in change.traits and not {"::before", "::after"}.isdisjoint(
            change.properties
        )
    if change.facet not in ("appeared", "text"):
        return False
    if any(map(words.says_busy, change.labels)) and len(change.after) <= words.LONGEST_BUSY_TEXT:
        return True
    if "spinner" in change.traits and (change.is_transient or not change.after):
        return True
    is_new_control = change.facet == "appeared" and "control" in change.traits
    return words.says_busy(change.after) and ("spinner" in change.traits or not is_new_control)


def _is_disabling(change: Difference) -> bool:
    before, after = _states(change.before), _states(change.after)
    is_gained = change.facet == "states" and before < after
    return is_gained and after - before <= {"disabled", "readonly"}


def _is_busy(change: Difference, trace: Trace) -> bool:
    """Whether it is a busy indicator, or comes with one."""
    is_of_disabling = _is_disabling(change) or (
        change.is_appearance and "disabled" in change.traits
    )
    if change.is_transient:
        is_label = "target" in change.areas and change.facet != "states"
        is_mute = change.is_appearance and not _is_notice(change)
        is_news = change.follows_answer and not _is_indicator(change)
        return not is_news and (_is_indicator(change) or is_of_disabling or is_label or is_mute)
    lasting = [each for each in trace.differences if each.is_own and not each.is_transient]
    is_dressing = change.is_appearance or ("target" in change.areas and not change.after)
    if any(map(_is_indicator, lasting)):
        return is_of_disabling or is_dressing
    is_target_disabled = any(_is_disabling(each) and "target" in each.areas for each in lasting)
    return is_target_disabled and (is_of_disabling or (is_dressing and "target" in change.areas))


def _is_notice(change: Difference) -> bool:
    """Whether what came and went was made to do so, as a toast or a highlight is."""
    if change.facet == "look":
        return change.properties == ("backgroundColor",) and "in-control" not in change.traits
    if change.facet not in ("appeared", "text") or not change.after or "target" in change.areas:
        return False
    if "live-region" in change.traits or ("floating" in change.traits and not change.before):
        return True
    return not change.before and "item" not in change.traits and change.cause != "reply"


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
