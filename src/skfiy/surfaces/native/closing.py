"""Recognises the changes that only close a menu, a pop-up or a dialog.

Those close whether or not the control in them works, so that is the result only of an input that
is meant to close them.
"""

from typing import NamedTuple

from skfiy.judge.words import is_acknowledgement, is_cancel_label, is_close_label
from skfiy.model.elements import Box
from skfiy.model.intents import Intent
from skfiy.surfaces.native.pixels import Captures
from skfiy.surfaces.native.snapshot import (
    CONTROLS,
    MENU_ITEMS,
    AppSnapshot,
    ElementChange,
    UiElement,
    id_of,
)

CLOSING_KEYS = ("Escape", "ArrowLeft", "ArrowRight", "Tab", "F10")
MAX_VIEWS = 6


class AppView(NamedTuple):
    """What an app showed before a step."""

    snapshot: AppSnapshot
    captures: Captures


class EarlierViews:
    """Remembers what the app showed before each of its pop-ups and dialogs opened."""

    def __init__(self) -> None:
        self._views: dict[frozenset[int], AppView] = {}

    def add(self, view: AppView) -> None:
        self._views.pop(view.snapshot.layers, None)
        self._views[view.snapshot.layers] = view
        if len(self._views) > MAX_VIEWS:
            del self._views[next(iter(self._views))]

    def like(self, snapshot: AppSnapshot) -> AppView | None:
        """Returns the latest view that had the same windows and pop-ups open."""
        return self._views.get(snapshot.layers)


class Closing:
    """The pop-ups and the dialog that one input may close without that being its purpose."""

    def __init__(
        self, intent: Intent, target: UiElement | None, baseline: AppSnapshot, views: EarlierViews
    ) -> None:
        self._baseline, self._views = baseline, views
        self._popups: dict[int, Box] = {}
        """The box of each such pop-up, by its entry in `AppSnapshot.layers`."""
        self._is_on_command = bool(target and target.role in ("button", *MENU_ITEMS))
        self.is_outside = bool(target and not intent.chord and not _is_part_of_popup(target))
        """The input is aimed beside the pop-ups, which may keep it from its target."""
        self._dialog: UiElement | None = None
        key = intent.chord.key if intent.chord else None
        if key in CLOSING_KEYS or intent.action in ("close", "hover") or not (key or target):
            return
        if key or not (target and _is_meant_to_close_popup(target)):
            self._popups = {each.id: each.box for each in baseline.windows if each.kind == "popup"}
            self._popups |= {-each.id: each.box for each in baseline.popovers if each.box}
        front = baseline.front
        is_shortcut = intent.chord and intent.chord.modifiers
        if front and front.is_dialog and not is_shortcut:
            self._dialog = None if _is_meant_to_close_dialog(front, target) else front

    def has_closed_popup(self, latest: AppSnapshot) -> bool:
        return not self._popups.keys() <= latest.layers

    def has_closed_dialog(self, latest: AppSnapshot) -> bool:
        """Tells whether the dialog has gone from an app that is still there."""
        return bool(self._dialog and self._dialog.id not in latest.elements and latest.main_roots)

    def earlier_view(self, latest: AppSnapshot) -> AppView | None:
        """Returns what the app showed before it opened what has now closed."""
        has_closed = self.has_closed_popup(latest) or self.has_closed_dialog(latest)
        return self._views.like(latest) if has_closed else None

    def covered_boxes(self, latest: AppSnapshot) -> list[Box]:
        """Returns the areas that are repainted as the pop-ups fade and close."""
        is_closing = self._is_on_command or self.has_closed_popup(latest)
        return list(self._popups.values()) if is_closing else []

    def explains(self, change: ElementChange, latest: AppSnapshot) -> bool:
        kind, element, previous = change
        # The dialog's elements outlast its window, and get new ids meanwhile.
        is_remnant = not element.window and element.root.id not in self._baseline.elements
        if self.has_closed_dialog(latest) and (
            is_remnant or element.root.id == id_of(self._dialog)
        ):
            return True
        if kind == "disappeared" and _is_part_of_popup(element):
            return self.has_closed_popup(latest)
        if view := self.earlier_view(latest):
            # The trigger is released, and the status bar drops the highlighted item's hint.
            earlier = view.snapshot.elements.get(element.id)
            if kind == "disappeared":
                return not earlier and element.role in ("text", "status")
            is_hint = element.role in ("text", "status")
            has_same_text = previous is not None and previous.text == element.text
            look = element.text, element.visible_states
            is_restored = earlier is not None and (earlier.text, earlier.visible_states) == look
            return is_restored and kind != "order" and (is_hint or has_same_text)
        was_open = previous is not None and _is_open_trigger(previous)
        return was_open and self.has_closed_popup(latest)


def _is_part_of_popup(element: UiElement) -> bool:
    is_in_own_window = element.window is not None and element.window.kind == "popup"
    return is_in_own_window or element.is_in_popup or element.role == "menu" or element.has("popup")


def _is_open_trigger(element: UiElement) -> bool:
    return element.has("pressed") or element.has("expanded")


def _is_meant_to_close_popup(target: UiElement) -> bool:
    """Tells whether the target is a pop-up's trigger or Cancel button, or no control at all."""
    contents = ("menu", "listbox", *MENU_ITEMS)
    if any(each.box and (each.role in contents or each.has("popup")) for each in target.children):
        return True
    if not _is_part_of_popup(target) or (target.parent and target.parent.role == "combobox"):
        return target.role not in CONTROLS or _is_open_trigger(target)
    # In a menu, Close, Back and Discard are commands.
    if target.role in MENU_ITEMS:
        return target.name.casefold() == "cancel"
    is_close = target.role == "button" and bool(target.name) and is_close_label(target.name, "")
    return is_close or is_cancel_label(target.name)


def _is_meant_to_close_dialog(dialog: UiElement, target: UiElement | None) -> bool:
    button = target if target and target.role == "button" else dialog.default_button
    buttons = dialog.enabled_buttons
    if len(buttons) <= 1 and not any(each.takes_text for each in dialog.descendants()):
        return True
    if button and button is target and is_close_label(button.name, button.node.id):
        return True
    has_cancel = any(is_cancel_label(each.name) for each in buttons)
    return bool(button and not has_cancel and is_acknowledgement(button.name))
