"""The ways in which each action can reach an app: an accessibility call, or input events."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skfiy.model.actions import SINGLE_CLICKS
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import MOD, Chord
from skfiy.model.steps import InputMethod
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    InputEvent,
    MouseClick,
    MouseDrag,
    MouseMove,
    MouseWheel,
    PressKey,
    TypeText,
    Window,
)
from skfiy.surfaces.native.snapshot import CHOICES, LISTS, MENU_ITEMS, UiElement
from skfiy.surfaces.native.targets import ResolvedAction

MAX_TYPED_LENGTH = 5000
"""`fill` sets a longer text through accessibility, and types only its last character."""
SCROLL_FRACTION = 0.8
"""By default, `scroll` moves by this part of its target's height."""

WindowCommand = Literal["activate", "close"]
SupportsAction = Callable[[UiElement | None, AccessibilityAction], bool]
"""Tells whether an element offers an accessibility action, and has not just rejected it."""


class AccessibilityCall(NamedTuple):
    element: UiElement
    action: AccessibilityAction
    value: str = ""


@dataclass
class InputPlan:
    """How one action is sent: an accessibility call and then events, each of them optional."""

    method: InputMethod
    window: Window | None
    call: AccessibilityCall | None = None
    events: list[InputEvent] = field(default_factory=list)
    point: Point | None = None
    """Where the real pointer goes."""
    focus: UiElement | None = None
    """The element that must be given the keyboard focus first."""
    option: UiElement | None = None
    """In the list that the call opens, the option that must be highlighted before the last key."""
    window_command: WindowCommand | None = None
    taking_focus: UiElement | None = None
    """The control that takes the focus from a field, and is activated once that has committed."""
    committing: UiElement | None = None
    """The spin button that takes its typed number only when the focus leaves it."""

    @property
    def window_to_raise(self) -> Window | None:
        """The window that must be in front before real input is sent to it."""
        return self.window if self.method == "foreground" and not self.window_command else None


EventPlanner = Callable[[InputPlan, ResolvedAction, SupportsAction], None]
"""Adds an action's events to a plan. It adds none if the target is out of reach."""


class ActionSender(NamedTuple):
    """How to send one kind of action: as events, an accessibility call or a window command."""

    add_events: EventPlanner | None = None
    find_call: Callable[[ResolvedAction, SupportsAction], AccessibilityCall | None] | None = None
    """Returns an accessibility call that does the whole action, if there is one."""
    window_command: WindowCommand | None = None


def _pointer_planner(event_at: Callable[[Point, ResolvedAction], InputEvent]) -> EventPlanner:
    """Makes the planner of an action that is one pointer event at the target's point."""

    def add_events(plan: InputPlan, action: ResolvedAction, _: SupportsAction) -> None:
        if action.point:
            plan.events = [event_at(action.point, action)]

    return add_events


plan_click_events = _pointer_planner(lambda point, _: MouseClick(point))


def _drag_event(point: Point, action: ResolvedAction) -> InputEvent:
    assert action.destination_point
    return MouseDrag(point, action.destination_point)


def _wheel_event(point: Point, action: ResolvedAction) -> InputEvent:
    height = action.target.box.height if action.target and action.target.box else 400
    return MouseWheel(point, action.intent.by or Point(0, SCROLL_FRACTION * height))


def _plan_chord_events(plan: InputPlan, action: ResolvedAction, _: SupportsAction) -> None:
    assert action.intent.chord
    plan.events = [PressKey(action.intent.chord)]


def _plan_type_events(plan: InputPlan, action: ResolvedAction, _: SupportsAction) -> None:
    plan.events = [TypeText(action.intent.text or "")]
    # Giving a field the focus selects its text, which must not be typed over.
    if action.target and action.target.takes_text and not action.has_focus:
        plan.events.insert(0, _caret_to_end_key(action.target))


def _plan_fill_events(plan: InputPlan, action: ResolvedAction, supports: SupportsAction) -> None:
    target, text = action.target, action.intent.text or ""
    assert target
    if not target.has("multiline"):
        text = text.replace("\n", " ").replace("\t", " ")
    if len(text) > MAX_TYPED_LENGTH and supports(target, "set"):
        plan.call = AccessibilityCall(target, "set", text[:-1])
        plan.events = [_caret_to_end_key(target), TypeText(text[-1])]
    else:
        plan.events = [key_press("a", MOD), TypeText(text) if text else key_press("Backspace")]
    # In a table, Tab would go on to edit the next cell.
    if target.role == "spinbutton" and not target.is_inside(*LISTS):
        plan.committing = target


def _plan_select_events(plan: InputPlan, action: ResolvedAction, supports: SupportsAction) -> None:
    """Plans a click on a visible option, or the arrow keys that reach one in a closed list."""
    option = action.option
    assert action.target
    if not option and supports(action.target, "press"):
        plan.call = AccessibilityCall(action.target, "press")
        return
    if not option or not option.has("hidden"):
        plan_click_events(plan, action, supports)
        return
    assert option.parent
    rows = [each for each in option.parent.children if each.role == "option"]
    index = [row for row in rows if not row.has("disabled")].index(option)
    plan.call, plan.option = AccessibilityCall(action.target, "press"), option
    plan.events = [key_press("Home"), *[key_press("ArrowDown")] * index, key_press("Enter")]


def _find_click_call(action: ResolvedAction, supports: SupportsAction) -> AccessibilityCall | None:
    target = action.clicked
    assert target
    candidates: tuple[AccessibilityAction, ...]
    # A click at given coordinates must land there, unless they only point at something to press.
    if action.intent.target and action.intent.target.at:
        candidates = () if target.takes_text else ("press",)
    elif target.takes_text:
        candidates = ("focus",)
    else:
        # An app that listens for clicks on its rows hears nothing if one is only selected.
        candidates = ("press",) if target.role in CHOICES else ("press", "select")
    return next((AccessibilityCall(target, c) for c in candidates if supports(target, c)), None)


def _find_select_call(action: ResolvedAction, supports: SupportsAction) -> AccessibilityCall | None:
    option = action.option
    if option and option.has("hidden") and supports(option, "select"):
        return AccessibilityCall(option, "select")
    return _find_click_call(action, supports) if option and not option.has("hidden") else None


def _find_slider_call(action: ResolvedAction, supports: SupportsAction) -> AccessibilityCall | None:
    target = action.target
    if not (target and target.role == "slider" and supports(target, "set")):
        return None
    with suppress(ValueError):
        if math.isfinite(number := float(action.intent.text or "")):
            return AccessibilityCall(target, "set", str(number))
    raise BadInput("usage", "A slider takes a number.", "Write one, such as 50.")


def acts_on_release(control: UiElement) -> bool:
    """Tells whether a press on the control only gives it the focus, after which Space works."""
    is_button = control.role in ("button", "checkbox", "radio", "switch", "link")
    return is_button and not control.is_inside("table")


def takes_focus_from_field(action: ResolvedAction) -> bool:
    """Tells whether a person's click would move the focus out of a text field."""
    field, control = action.focused, action.clicked
    if not (field and field.takes_text and control and control.root.id == field.root.id):
        return False
    if control.takes_text or control.has("hidden") or control.is_inside("toolbar", "menu"):
        return False
    is_in_control = any(each.id == control.id for each in field.ancestors())
    may_take_focus = control.has("focusable") or control.role == "combobox"
    return may_take_focus and not is_in_control and control.role not in ("tab", *MENU_ITEMS)


def key_press(key: str, *modifiers: str) -> PressKey:
    return PressKey(Chord(key, modifiers))


def _caret_to_end_key(field: UiElement) -> PressKey:
    return key_press("End", MOD) if field.has("multiline") else key_press("End")


SENDERS = {
    **dict.fromkeys(SINGLE_CLICKS, ActionSender(plan_click_events, _find_click_call)),
    "double-click": ActionSender(_pointer_planner(lambda point, _: MouseClick(point, count=2))),
    "right-click": ActionSender(_pointer_planner(lambda point, _: MouseClick(point, "right"))),
    "hover": ActionSender(_pointer_planner(lambda point, _: MouseMove(point))),
    "scroll": ActionSender(_pointer_planner(_wheel_event)),
    "drag": ActionSender(_pointer_planner(_drag_event)),
    "fill": ActionSender(_plan_fill_events, _find_slider_call),
    "type": ActionSender(_plan_type_events),
    "select": ActionSender(_plan_select_events, _find_select_call),
    "press": ActionSender(_plan_chord_events),
    "hotkey": ActionSender(_plan_chord_events),
    # `TargetResolver` turns these into a click on a button, and a press of Escape.
    "accept": ActionSender(plan_click_events, _find_click_call),
    "dismiss": ActionSender(_plan_chord_events),
    "switch": ActionSender(window_command="activate"),
    "close": ActionSender(window_command="close"),
}
"""The actions that a desktop app takes. Any other action is refused."""
