"""The conditions of the judge's rules. Each tests one change within its step's trace.

They ask whether the step caused the change, whether the change is only a widget's usual behaviour,
and whether it only shows that work is going on.
"""

import re

from skfiy.judge import words
from skfiy.judge.facts import ClosedPopup, Difference, StepTrace, TargetFacts

WATCH_MS = 1100
"""How long a doubtful change is watched, which is enough to see a clock's next second."""
MAX_LAG_MS = 1500
"""An unlinked change that comes later than this after the step's code may be a coincidence."""
MIN_ROUNDS = 3
"""An element that stayed unchanged for this many periods was not following that period."""
MAX_RENDER_PERIOD_MS = 2000
"""A loop with a longer period than this is not a page's render loop."""
FOCUS_RING_PROPERTIES = {"outline", "boxShadow"}
CHOICE_ROLES = ("option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem")
CHOSEN_STATES = {"selected", "checked"}
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")


def is_earlier_work(change: Difference, _: StepTrace) -> bool:
    """Whether work from before the step made the change, such as a toast's timer."""
    # A framework may remove an expired toast in the step's own task.
    is_fading = change.facet in ("disappeared", "look") and "live-region" in change.traits
    holds_target = "target" in change.areas or "holds-target" in change.traits
    has_expired = change.follows_expiry and is_fading and not holds_target
    is_only_earlier = change.cause == "earlier" and not change.is_shared
    return has_expired or change.has_loop_ended or is_only_earlier


def is_hover(change: Difference, trace: StepTrace) -> bool:
    """Whether the pointer's position alone made the change, as hover styling or a tooltip."""
    if change.cause == "hover":
        return not (change.popup and change.popup.holds_target)
    if trace.gesture == "hover":
        reveals_words = change.after != change.before and any(map(str.isalpha, change.after))
        is_styling = change.facet == "look" and not reveals_words
        return is_styling or ("tooltip" in change.traits and not change.after)
    if "tooltip" in change.traits and "control" not in change.traits and change.popup is None:
        # A press gives the focus, which shows a tooltip just as hovering does.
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
    is_uncovered = (
        change.facet == "look"
        and not change.is_restyled
        and "target" not in change.areas
        and _has_popup_closed(trace)
    )
    return (is_styled or is_uncovered) and "pointer" in change.areas


def is_background_change(change: Difference, _: StepTrace) -> bool:
    """Whether the element was already seen to make this change without any input."""
    history = change.history
    if not history.is_usual:
        return False
    if change.is_unlinked or change.cause == "reply":
        return True
    # One render may draw a clock's update along with the step's.
    is_targets_value = change.facet == "value" and "target" in change.areas
    is_reset = history.is_reversal and history.changed_alone >= MIN_ROUNDS
    is_batched = history.is_other_pending and change.facet != "scroll"
    return (is_batched or _is_clock(change)) and not (is_targets_value or is_reset)


def is_time_passing(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a clock, or a text such as "2 minutes ago", moving on."""
    if change.facet != "text" or (change.follows_answer and change.is_own and trace.has_success):
        return False
    if words.is_relative_time(change.before) and words.is_relative_time(change.after):
        is_younger = change.is_number_change and _digits(change.after) < _digits(change.before)
        return not (is_younger or words.means_now(change.after))
    return change.is_unlinked and _is_clock(change)


def is_unhandled(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is only presumed to come from the input, which no listener handled."""
    is_guess = (
        change.is_unlinked or change.cause == "reply" or (change.is_own and change.is_inferred)
    )
    return is_guess and not trace.was_handled and change.popup is None


def is_periodic(change: Difference, _: StepTrace) -> bool:
    """Whether the change kept repeating during the step with nothing linking it to the input."""
    history = change.history
    if change.is_unlinked:
        period = max(history.repeat_gap, change.period)
        longest_pause = MIN_ROUNDS * period + WATCH_MS / MIN_ROUNDS
        return history.repeats > 1 and history.still_for <= longest_pause
    return _may_be_new_counter(change) and history.repeats > 0 and not history.is_reversal


def is_unrequested_update(change: Difference, trace: StepTrace) -> bool:
    """Whether the page's own timer, polling or server push made the change."""
    if change.cause == "loop":
        return change.is_new_loop or change.period > MAX_RENDER_PERIOD_MS
    has_sent = bool(trace.requests) or trace.message != "none"
    return change.cause in ("poll", "push") and not has_sent and not change.is_shared


def is_closed_on_purpose(change: Difference, trace: StepTrace) -> bool:
    """Whether the change closes a pop-up, and closing it is the target's purpose."""
    popup = change.popup
    if not popup or change.is_transient or change.cause in ("loop", "poll"):
        return False
    if "tooltip" in change.traits and popup.kind == "list" and not popup.is_of_target:
        return False
    return _is_meant_to_close(popup, change, trace)


def is_dialog_closing(change: Difference, trace: StepTrace) -> bool:
    """Whether the target's dialog closed with no sign that anything was saved."""
    popup = change.popup
    if "confirmed" in change.traits:
        return not trace.has_success and trace.message != "answered"
    if not popup or popup.kind != "dialog" or not popup.holds_target or change.is_transient:
        return False
    return not trace.writes and trace.message != "answered"


def is_popup_closing(change: Difference, trace: StepTrace) -> bool:
    """Whether a pop-up closed as it would have whether or not the control works."""
    if popup := change.popup:
        if popup.kind == "list" or change.is_transient:
            return True
        is_by_own_listener = change.cause in ("input", "reply") and not change.is_delegated
        return not (popup.holds_target or is_by_own_listener or change.is_unlinked)
    # A page-wide listener closes what the last step opened, or clears a selection.
    if not change.is_delegated or "target" in change.areas or not _targets_control(trace):
        return False
    if change.cause == "press":
        only_lost_states = bool(change.lost_states and not change.gained_states)
        return change.facet == "disappeared" or only_lost_states
    is_menu_like = {"just-opened", "control"} <= set(change.traits)
    return is_menu_like and trace.listener != "own" and "opened-by-target" not in change.traits


def follows_popup_closing(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a side effect of a pop-up closing, such as focus returning."""
    has_closed = _has_popup_closed(trace)
    if "beside-trigger" in change.areas and change.is_visual_only and "target" not in change.areas:
        return has_closed or _chose_option(trace)
    if "trigger" in change.areas and "target" not in change.areas:
        if change.facet == "states":
            return has_closed or _chose_option(trace)
        is_emptied = change.facet == "value" and not change.after and _chose_option(trace)
        is_restored = "restored-trigger" in change.areas
        return is_restored or is_emptied or _is_validation_message(change, trace)
    if not has_closed:
        return False
    if "trigger" in change.areas and (change.is_visual_only or change.facet == "states"):
        return True
    is_backdrop = change.facet == "disappeared" and change.is_visual_only
    is_shift = change.facet == "look" and change.properties == ("box",)
    is_collapse = change.lost_states == {"expanded"}
    is_return = change.facet in ("focus", "selection") and trace.key != "Tab"
    return (is_backdrop and "floating" in change.traits) or is_shift or is_collapse or is_return


def is_option_highlight(change: Difference, trace: StepTrace) -> bool:
    """Whether choosing an option only moved the highlight among the other options."""
    is_other_option = "floating" in change.traits and "target" not in change.areas
    return _chose_option(trace) and change.facet == "look" and is_other_option


def is_layout_shift(change: Difference, trace: StepTrace) -> bool:
    """Whether an element only moved to make room for another change."""
    is_moved = change.facet == "look" and change.properties == ("box",) and not change.is_restyled
    return is_moved and any(
        each.facet in ("appeared", "disappeared", "text") and not each.is_transient
        for each in trace.differences
    )


def is_for_any_input(change: Difference, trace: StepTrace) -> bool:
    """Whether a listener that reacts to every click or key made the change."""
    is_dismissal = change.facet == "disappeared" and "just-opened" in change.traits
    is_meant = not _targets_control(trace) or "opened-by-target" in change.traits
    return change.cause == "any-input" and not (is_dismissal and is_meant)


def is_caused_by_blur(change: Difference, trace: StepTrace) -> bool:
    """Whether the change comes from leaving the field that had the focus."""
    # Leaving the field is the whole purpose of Tab, or of a click on no control.
    is_meant = trace.key == "Tab" or (trace.gesture == "click" and not _targets_control(trace))
    if is_meant and not change.is_visual_only:
        return False
    if "trigger" in change.areas and change.facet == "value":
        return False
    if change.cause == "leaving" and not change.is_shared:
        return True
    precedes_click = change.cause in ("leaving", "focus", "press")
    return precedes_click and "left-field" in change.areas and "trigger" not in change.areas


def is_caused_by_focus(change: Difference, trace: StepTrace) -> bool:
    """Whether the change comes from the focus moving, and not from the action."""
    if change.facet == "focus":
        # A field may give up the focus on Enter whether or not its value was saved.
        return trace.key == "Enter" and "control" not in change.traits
    opens_menu = change.facet == "appeared" and "control" in change.traits
    return change.cause == "focus" and not change.is_shared and not opens_menu


def is_ripple(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is an empty overlay that a press draws, such as a ripple."""
    is_bare = not {"content", "control", "spinner"}.intersection(change.traits)
    if change.facet not in ("appeared", "disappeared") or not is_bare:
        return False
    is_on_trigger = "in-control" in change.traits and _has_popup_closed(trace)
    is_on_control = _is_interacted_with(change) or is_on_trigger
    stays_on_control = is_on_control and not _has_target_toggled(trace)
    return "overlay" in change.traits and (change.is_transient or stays_on_control)


def is_interaction_styling(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is only the styling of being pressed, hovered or focused."""
    is_by_press = change.cause == "press"
    if change.facet != "look":
        return change.is_transient and is_by_press and change.facet == "states"
    if change.is_transient:
        return (_is_interacted_with(change) or is_by_press) and not change.follows_answer
    if not _is_interacted_with(change):
        # An app may dim the pane that a press takes the focus from.
        is_elsewhere = "holds-target" not in change.traits and "tab-list" not in change.areas
        is_tint = not {"box", "transform", "translate"}.intersection(change.properties)
        return is_by_press and is_elsewhere and is_tint and trace.gesture == "click"
    if change.is_inferred or ("undone" in change.traits and not _has_target_toggled(trace)):
        return True
    if change.cause == "input" and "target" in change.areas:
        return False
    return FOCUS_RING_PROPERTIES.issuperset(change.properties) or not change.is_restyled


def is_hidden_input(change: Difference, _: StepTrace) -> bool:
    """Whether the change is to an input that the user cannot see."""
    return "hidden-input" in change.traits


def is_only_tab_selection(change: Difference, trace: StepTrace) -> bool:
    """Whether a click on a tab changed the strip of tabs, as opposed to a panel."""
    is_tab = bool(trace.target and trace.target.role == "tab") and trace.gesture == "click"
    is_in_strip = "tab-list" in change.areas or change.facet == "focus"
    is_selection = change.facet == "states" or change.is_visual_only or change.facet == "scroll"
    return is_tab and is_in_strip and is_selection and not trace.has_success


def is_value_unchanged(change: Difference, trace: StepTrace) -> bool:
    """Whether the target is a slider or toggle whose appearance changed but whose value did not."""
    target = trace.target or TargetFacts()
    if target.role == "slider" and target.has_new_value is False and trace.key != "Tab":
        return trace.gesture in ("keys", "drag", "click") and change.facet != "notice"
    is_target_restyled = "target" in change.areas and change.is_visual_only
    return target.has_toggled is False and is_target_restyled and trace.gesture in ("keys", "click")


def is_still_busy(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a busy indicator that is still showing."""
    is_status = change.follows_answer and trace.has_success and "spinner" not in change.traits
    may_be_spinner = _replaces_label_with_image(change, trace) and not trace.has_success
    looks_busy = _is_busy_indicator(change) or may_be_spinner
    return not change.is_transient and looks_busy and not is_status


def is_fruitless_busy_state(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is part of a busy state that no successful request followed."""
    if not _is_part_of_busy_state(change, trace):
        return False
    if not change.is_transient and any(is_still_busy(each, trace) for each in trace.differences):
        return True
    # A page that logs every click may show a progress bar for that, far from the control.
    is_for_control = trace.listener == "own" or "target" in change.areas
    # Refetching after a rejected write restyles and enables much, and proves nothing.
    is_meaningful = bool(trace.writes) or "target" in change.areas or _is_busy_indicator(change)
    is_by_input = change.cause in ("input", "press")
    return not (trace.has_success and is_for_control and is_meaningful and is_by_input)


def is_reverted(change: Difference, trace: StepTrace) -> bool:
    """Whether the change was undone, and was not a notice that is meant to go away."""
    if not change.is_transient or _is_part_of_busy_state(change, trace):
        return False
    if change.follows_answer and change.is_own and trace.has_success:
        return False
    has_rolled_back = any(
        each.is_transient
        and each.facet in ("states", "text")
        and not each.follows_answer
        and not _is_part_of_busy_state(each, trace)
        for each in trace.differences
        if "target" in each.areas and (each.cause == "input" or each.gained_states & CHOSEN_STATES)
    )
    return has_rolled_back or not _is_brief_notice(change)


def goes_nowhere(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a navigation or a jump to the top that leads to nothing new."""
    if change.facet == "scroll" and trace.target and trace.target.is_empty_link:
        return change.after.endswith(",0") and not words.is_back_to_top_label(trace.target.name)
    return "names-nothing" in change.traits or "same-page" in change.traits


def may_be_committed_by_blur(change: Difference, trace: StepTrace) -> bool:
    """Whether the change may come from another field's dropdown saving its value on blur."""
    has_left_list = any(
        each.is_delegated and not (each.popup.holds_target or each.popup.is_of_target)
        for each in trace.differences
        if each.popup
    )
    is_elsewhere = change.is_delegated and "target" not in change.areas
    follows_other_answer = change.follows_answer and trace.listener != "own"
    is_near = "beside-trigger" in change.areas or follows_other_answer
    is_other_control = _targets_control(trace) and not _chose_option(trace)
    return has_left_list and is_elsewhere and is_near and is_other_control


def may_be_coincidence(change: Difference, trace: StepTrace) -> bool:
    """Whether the change might have happened even without the step."""
    history = change.history
    if change.cause == "leaving" and change.is_shared and change.is_visual_only:
        return True
    if change.is_own:
        is_running = history.is_usual and change.is_number_change and history.gap < WATCH_MS / 2
        is_own_value = change.facet == "value" and "target" in change.areas
        keeps_counting = is_running and not history.is_reversal and not is_own_value
        return keeps_counting or _is_clock_advance(change)
    if not change.is_unlinked:
        return False
    if change.cause == "loop" and history.changed_alone > 0:
        # The loop's next round may still show that the element changes by itself.
        return not needs_watching(change, trace)
    if change.cause == "poll" and not change.is_shared:
        return True
    max_lag = MAX_LAG_MS * trace.slowness
    if change.cause == "push" and any(each.duration > max_lag for each in trace.requests):
        return True
    return change.lag > max_lag + change.period and not trace.loaded_code


def needs_watching(change: Difference, _: StepTrace) -> bool:
    """Whether the element must be watched longer to see if it changes without input."""
    history = change.history
    if _may_be_new_counter(change) and history.repeats:
        return history.repeats < MIN_ROUNDS and history.quiet_for < WATCH_MS
    is_doubtful = change.is_unlinked or change.facet == "stopped" or _may_be_new_counter(change)
    period = history.gap if change.facet == "stopped" else change.period
    return is_doubtful and history.quiet_for < max(WATCH_MS, 1.5 * period)


def is_certain_indicator(indicator: Difference) -> bool:
    """Whether a busy indicator is unambiguous, so that even a step with a result must wait."""
    is_picture = "spinner" in indicator.traits or bool(indicator.labels)
    return is_picture or "target" in indicator.areas or words.is_certain_busy_text(indicator.after)


def _digits(text: str) -> int:
    return int(re.sub(r"\D", "", text) or 0)


def _is_clock(change: Difference) -> bool:
    return change.is_number_change and bool(_TIME_OF_DAY.search(change.after))


def _is_clock_advance(change: Difference) -> bool:
    """Whether a time with seconds advanced by no more than the time that has passed."""
    times = [_TIME_OF_DAY.search(text) for text in (change.before, change.after)]
    seconds = [int(t[1]) * 3600 + int(t[2]) * 60 + int(t[3]) for t in times if t and t[3]]
    is_number_text = change.facet == "text" and change.is_number_change
    if not is_number_text or len(seconds) < 2 or change.follows_answer:
        return False
    return 0 < (seconds[1] - seconds[0]) * 1000 <= change.history.still_for + MAX_LAG_MS


def _may_be_new_counter(change: Difference) -> bool:
    """Whether the step may have rendered a counter that has not yet been seen to tick."""
    history = change.history
    is_new = history.still_for < 2 * WATCH_MS and not history.is_usual
    is_elsewhere = "target" not in change.areas
    is_own_number = change.is_own and change.is_number_change
    return is_own_number and history.is_other_pending and is_new and is_elsewhere


def _is_interacted_with(change: Difference) -> bool:
    return "target" in change.areas or "focus" in change.areas


def _has_popup_closed(trace: StepTrace) -> bool:
    return any(each.popup for each in trace.differences)


def _has_target_toggled(trace: StepTrace) -> bool:
    return bool(trace.target and trace.target.has_toggled)


def _targets_control(trace: StepTrace) -> bool:
    """Whether the step acted on a control, and not on an empty part of the page."""
    return bool(trace.target and trace.target.is_control)


def _chose_option(trace: StepTrace) -> bool:
    """Whether the step chose an option or a menu item."""
    target = trace.target or TargetFacts()
    is_by_key = target.has_active_option and trace.key == "Enter"
    return target.role in CHOICE_ROLES or target.is_option or is_by_key


def _is_meant_to_close(popup: ClosedPopup, change: Difference, trace: StepTrace) -> bool:
    target = trace.target
    if trace.key == "Escape" or not target:
        return trace.gesture != "edit"
    if trace.gesture == "edit" or _chose_option(trace):
        return False
    if popup.is_of_target:
        return trace.gesture == "click" or target.role not in ("combobox", "textbox")
    names = {target.name, target.text or target.name}
    closes = any(words.is_close_label(name, target.markup) for name in names)
    if not popup.holds_target:
        is_by_target = change.cause == "input" and closes
        return not target.is_control or (is_by_target and popup.kind == "dialog")
    if closes:
        return popup.kind == "dialog" or bool(target.name)
    if popup.kind == "list" or any(map(words.is_cancel_label, popup.buttons)):
        return False
    # A notice that came with the page, such as a cookie banner, only asks to be dismissed.
    is_notice = not popup.was_opened and not popup.has_fields
    return is_notice or any(map(words.is_acknowledgement, names))


def _is_validation_message(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is the error of a field whose list closed with nothing chosen."""
    return change.facet == "appeared" and any(
        "invalid" in each.gained_states for each in trace.differences if "trigger" in each.areas
    )


def _is_busy_indicator(change: Difference) -> bool:
    """Whether the change shows a spinner or a progress message."""
    if change.facet == "look":
        return "spinner" in change.traits and not {"::before", "::after"}.isdisjoint(
            change.properties
        )
    if change.facet not in ("appeared", "text"):
        return False
    if any(map(words.is_busy_text, change.labels)) and len(change.after) <= words.MAX_BUSY_LENGTH:
        return True
    if "spinner" in change.traits and (change.is_transient or not change.after):
        return True
    is_new_control = change.facet == "appeared" and "control" in change.traits
    return words.is_busy_text(change.after) and ("spinner" in change.traits or not is_new_control)


def _replaces_label_with_image(change: Difference, trace: StepTrace) -> bool:
    """Whether a button's text gave way to an image, which may be a spinner in any format."""
    target = trace.target
    if change.facet != "disappeared" or "target" not in change.areas or change.popup:
        return False
    is_label = bool(target and target.text and change.before == target.text)
    replacements = [e for e in trace.differences if e.facet == "appeared" and "target" in e.areas]
    has_no_text = bool(replacements) and not any(each.after for each in replacements)
    return is_label and has_no_text and "holds-target" not in change.traits


def _is_disabling(change: Difference) -> bool:
    gained = change.gained_states
    return bool(gained) and gained <= {"disabled", "readonly"} and not change.lost_states


def _is_part_of_busy_state(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a busy indicator, or accompanies one."""
    is_disabling = _is_disabling(change) or (change.is_visual_only and "disabled" in change.traits)
    if change.is_transient:
        has_no_text = change.is_visual_only and not _is_brief_notice(change)
        is_response_content = change.follows_answer and not _is_busy_indicator(change)
        looks_busy = _is_busy_indicator(change) or is_disabling or has_no_text
        return looks_busy and not is_response_content
    lasting = [each for each in trace.differences if each.is_own and not each.is_transient]
    is_decoration = change.is_visual_only or ("target" in change.areas and not change.after)
    if any(_is_busy_indicator(each) or _replaces_label_with_image(each, trace) for each in lasting):
        return is_disabling or is_decoration
    is_target_disabled = any(_is_disabling(each) and "target" in each.areas for each in lasting)
    return is_target_disabled and (is_disabling or (is_decoration and "target" in change.areas))


def _is_brief_notice(change: Difference) -> bool:
    """Whether a transient change was meant to be brief, as a toast or a highlight is."""
    if change.facet == "look":
        return change.properties == ("backgroundColor",) and "in-control" not in change.traits
    if change.facet not in ("appeared", "text") or not change.after or "target" in change.areas:
        return False
    if "live-region" in change.traits or ("floating" in change.traits and not change.before):
        return True
    return not change.before and "item" not in change.traits and change.cause != "reply"
