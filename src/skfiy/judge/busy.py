"""Tests of whether a change only says that work is going on, or was taken back."""

from skfiy.judge import words
from skfiy.judge.facts import Difference, Trace

CHOSEN = {"selected", "checked"}


def is_still_busy(change: Difference, trace: Trace) -> bool:
    is_status = change.follows_answer and trace.has_success and "spinner" not in change.traits
    says_so = _is_indicator(change) or (_hides_label(change, trace) and not trace.has_success)
    return not change.is_transient and says_so and not is_status


def is_unmistakable(indicator: Difference) -> bool:
    """Whether it can be nothing else, and so holds up even a step that has a result."""
    is_picture = "spinner" in indicator.traits or bool(indicator.labels)
    return is_picture or "target" in indicator.areas or words.surely_says_busy(indicator.after)


def is_busy_in_vain(change: Difference, trace: Trace) -> bool:
    if not _is_busy(change, trace):
        return False
    if not change.is_transient and any(is_still_busy(each, trace) for each in trace.differences):
        return True
    # A page that reports each click may show a bar for that, far from the control.
    is_for_control = trace.listener == "own" or "target" in change.areas
    # Reading again after a refusal restyles and enables much, and proves nothing.
    is_for_control &= bool(trace.writes) or "target" in change.areas or _is_indicator(change)
    return not (trace.has_success and is_for_control and change.cause in ("input", "press"))


def is_taken_back(change: Difference, trace: Trace) -> bool:
    if not change.is_transient or _is_busy(change, trace):
        return False
    if change.follows_answer and change.is_own and trace.has_success:
        return False
    has_rolled_back = any(
        each.is_transient
        and each.facet in ("states", "text")
        and not each.follows_answer
        and not _is_busy(each, trace)
        for each in trace.differences
        if "target" in each.areas and (each.cause == "input" or each.gained_states & CHOSEN)
    )
    return has_rolled_back or not _is_notice(change)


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


def _hides_label(change: Difference, trace: Trace) -> bool:
    """Whether a button's words give way to a picture, which may be a spinner in any format."""
    target = trace.target
    if change.facet != "disappeared" or "target" not in change.areas or change.popup:
        return False
    is_label = bool(target and target.text and change.before == target.text)
    in_its_place = [e for e in trace.differences if e.facet == "appeared" and "target" in e.areas]
    is_mute = bool(in_its_place) and not any(each.after for each in in_its_place)
    return is_label and is_mute and "holds-target" not in change.traits


def _is_disabling(change: Difference) -> bool:
    gained = change.gained_states
    return bool(gained) and gained <= {"disabled", "readonly"} and not change.lost_states


def _is_busy(change: Difference, trace: Trace) -> bool:
    """Whether it is a busy indicator, or comes with one."""
    is_of_disabling = _is_disabling(change) or (
        change.is_appearance and "disabled" in change.traits
    )
    if change.is_transient:
        is_mute = change.is_appearance and not _is_notice(change)
        is_news = change.follows_answer and not _is_indicator(change)
        return not is_news and (_is_indicator(change) or is_of_disabling or is_mute)
    lasting = [each for each in trace.differences if each.is_own and not each.is_transient]
    is_dressing = change.is_appearance or ("target" in change.areas and not change.after)
    if any(_is_indicator(each) or _hides_label(each, trace) for each in lasting):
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
