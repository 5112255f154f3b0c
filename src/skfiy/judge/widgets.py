"""Tests of whether a change is only the working of the widgets around a control."""

from skfiy.judge import words
from skfiy.judge.facts import Control, Difference, Popup, Trace

RING = {"outline", "boxShadow"}
CHOICES = ("option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem")


def is_closed_on_purpose(change: Difference, trace: Trace) -> bool:
    popup = change.popup
    if not popup or change.is_transient or change.cause in ("loop", "poll"):
        return False
    if "tooltip" in change.traits and popup.kind == "list" and not popup.is_of_target:
        return False
    return _is_meant_to_close(popup, change, trace)


def is_dialog_closing(change: Difference, trace: Trace) -> bool:
    popup = change.popup
    if "confirmed" in change.traits:
        return not trace.has_success and trace.message != "answered"
    if not popup or popup.kind != "dialog" or not popup.holds_target or change.is_transient:
        return False
    return not trace.writes and trace.message != "answered"


def is_popup_closing(change: Difference, trace: Trace) -> bool:
    if popup := change.popup:
        if popup.kind == "list" or change.is_transient:
            return True
        is_by_own_listener = change.cause in ("input", "reply") and not change.is_delegated
        return not (popup.holds_target or is_by_own_listener or change.is_untied)
    # A listener on the whole page closes what the last step opened, or clears a selection.
    if not change.is_delegated or "target" in change.areas or not _accuses_control(trace):
        return False
    if change.cause == "press":
        return change.facet == "disappeared" or bool(
            change.lost_states and not change.gained_states
        )
    is_menu_like = {"just-opened", "control"} <= set(change.traits)
    return is_menu_like and trace.listener != "own" and "opened-by-target" not in change.traits


def follows_closing(change: Difference, trace: Trace) -> bool:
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
    is_collapse = change.lost_states == {"expanded"}
    is_return = change.facet in ("focus", "selection") and trace.key != "Tab"
    return (is_backdrop and "floating" in change.traits) or is_shift or is_collapse or is_return


def is_highlight(change: Difference, trace: Trace) -> bool:
    is_of_other_option = "floating" in change.traits and "target" not in change.areas
    return _is_choice(trace) and change.facet == "look" and is_of_other_option


def is_knock_on(change: Difference, trace: Trace) -> bool:
    is_moved = change.facet == "look" and change.properties == ("box",) and not change.is_restyled
    return is_moved and any(
        each.facet in ("appeared", "disappeared", "text") and not each.is_transient
        for each in trace.differences
    )


def is_for_any_input(change: Difference, trace: Trace) -> bool:
    is_dismissal = change.facet == "disappeared" and "just-opened" in change.traits
    is_meant = not _accuses_control(trace) or "opened-by-target" in change.traits
    return change.cause == "any-input" and not (is_dismissal and is_meant)


def is_focus_styling(change: Difference, _: Trace) -> bool:
    return change.facet == "look" and change.cause in ("leaving", "focus") and not change.is_shared


def is_leaving(change: Difference, trace: Trace) -> bool:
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


def is_by_focus(change: Difference, trace: Trace) -> bool:
    if change.facet == "focus":
        # A field gives the focus up on Enter whatever becomes of its value.
        return trace.key == "Enter" and "control" not in change.traits
    opens_menu = change.facet == "appeared" and "control" in change.traits
    return change.cause == "focus" and not change.is_shared and not opens_menu


def is_ripple(change: Difference, trace: Trace) -> bool:
    is_bare = not {"content", "control", "spinner"}.intersection(change.traits)
    if change.facet not in ("appeared", "disappeared") or not is_bare:
        return False
    is_on_trigger = "in-control" in change.traits and any(each.popup for each in trace.differences)
    stays_on_control = (_is_handled(change) or is_on_trigger) and not _has_toggled(trace)
    return "overlay" in change.traits and (change.is_transient or stays_on_control)


def is_styling(change: Difference, trace: Trace) -> bool:
    is_by_press = change.cause == "press"
    if change.facet != "look":
        return change.is_transient and is_by_press and change.facet == "states"
    if change.is_transient:
        return (_is_handled(change) or is_by_press) and not change.follows_answer
    if not _is_handled(change):
        # An app may dim the pane that a press takes the focus from.
        is_elsewhere = "holds-target" not in change.traits and "tab-list" not in change.areas
        is_tint = not {"box", "transform", "translate"}.intersection(change.properties)
        return is_by_press and is_elsewhere and is_tint and trace.gesture == "click"
    if change.is_inferred or ("undone" in change.traits and not _has_toggled(trace)):
        return True
    if change.cause == "input" and "target" in change.areas:
        return False
    return RING.issuperset(change.properties) or not change.is_restyled


def is_hidden(change: Difference, _: Trace) -> bool:
    return "hidden-input" in change.traits


def is_only_tab(change: Difference, trace: Trace) -> bool:
    is_tab = bool(trace.target and trace.target.role == "tab") and trace.gesture == "click"
    is_in_strip = "tab-list" in change.areas or change.facet == "focus"
    is_selection = change.facet == "states" or change.is_appearance or change.facet == "scroll"
    return is_tab and is_in_strip and is_selection and not trace.has_success


def is_stuck(change: Difference, trace: Trace) -> bool:
    target = trace.target or Control()
    if target.role == "slider" and target.has_new_value is False and trace.key != "Tab":
        return trace.gesture in ("keys", "drag", "click") and change.facet != "notice"
    is_of_face = "target" in change.areas and change.is_appearance
    return target.has_toggled is False and is_of_face and trace.gesture in ("keys", "click")


def goes_nowhere(change: Difference, trace: Trace) -> bool:
    if change.facet == "scroll" and trace.target and trace.target.is_empty_link:
        return change.after.endswith(",0") and not words.leads_to_top(trace.target.name)
    return "names-nothing" in change.traits or "same-page" in change.traits


def may_be_commit(change: Difference, trace: Trace) -> bool:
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


def _is_handled(change: Difference) -> bool:
    return "target" in change.areas or "focus" in change.areas


def _has_toggled(trace: Trace) -> bool:
    return bool(trace.target and trace.target.has_toggled)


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


def _is_complaint(change: Difference, trace: Trace) -> bool:
    """A field that is closed with nothing chosen says that it is required."""
    return change.facet == "appeared" and any(
        "invalid" in each.gained_states for each in trace.differences if "trigger" in each.areas
    )
