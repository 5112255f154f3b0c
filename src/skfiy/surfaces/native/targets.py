"""Finds the elements that an action names, and refuses what a person could not do either."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum

from skfiy.core.surface import BeforeMoving, StepRefused
from skfiy.judge.words import is_cancel_label, is_close_label
from skfiy.model.actions import SINGLE_CLICKS, InputKind, Operand, actions_of, spec_of
from skfiy.model.elements import Box, Point
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.policy.hazards import is_confirmation, is_proceed_label
from skfiy.surfaces.native.backend import (
    AppNotResponding,
    UnsupportedOperation,
    Window,
    area,
    centre,
    contains,
)
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.scrolling import reveal, wheel_point
from skfiy.surfaces.native.snapshot import (
    CHOICES,
    CONTROLS,
    LISTS,
    MENU_ITEMS,
    AppSnapshot,
    UiElement,
)
from skfiy.surfaces.native.view import SCROLLABLE, RefRegistry, collapse_spaces, is_listed

KEYBOARD_ACTIONS = (*actions_of(InputKind.KEYS), "fill")
"""The actions that a desktop app gets as keys, and whose target therefore needs the focus."""
TYPING_ACTIONS = tuple(name for name in KEYBOARD_ACTIONS if Operand.TEXT in spec_of(name).required)
TEXT_FIELDS = ("textbox", "searchbox", "spinbutton", "slider")
OPTION_LISTS = ("combobox", "listbox", "tablist")
HELP_LABEL = re.compile(r"help|hilfe|aide|ayuda|aiuto|ajuda|справка|帮助|ヘルプ|\?", re.IGNORECASE)
EDGE_INSET = 10
"""The distance from an item's left edge to the middle of the check box that it draws."""
MAX_CANDIDATES = 8
MAX_LISTED_OPTIONS = 20
RUN_OBSERVE = Fix("Run {} to see what is there.", Call("observe"))


@dataclass
class ResolvedAction:
    """An action, together with the elements and points that it refers to."""

    intent: Intent
    target: UiElement | None
    window: Window | None
    point: Point | None = None
    has_focus: bool = True
    """Keys can be sent without first giving the target the focus."""
    has_scrolled: bool = False
    option: UiElement | None = None
    """The option that `select` chooses, unless its list has options only while it is open."""
    tick_box: UiElement | None = None
    """The element that a click must tick or untick, if the target is a row."""
    focused: UiElement | None = None
    """The element that has the focus before the action."""
    destination: UiElement | None = None
    destination_point: Point | None = None

    @property
    def uses_keyboard(self) -> bool:
        return self.intent.action in KEYBOARD_ACTIONS

    @property
    def clicked(self) -> UiElement | None:
        """The element that the pointer is aimed at."""
        is_option_shown = self.option and not self.option.has("hidden")
        return self.option if is_option_shown else self.tick_box or self.target

    def aim_at(self, element: UiElement) -> None:
        """Takes a newer version of the `clicked` element, and works out the point to click."""
        if self.tick_box:
            self.tick_box = element
        if self.option and self.option.id == element.id:
            self.option = element
        if self.target and self.target.id == element.id:
            self.target = element
        query = self.intent.target if element is self.target else None
        self.point = _aim_point(element, query) or wheel_point(element)
        if self.tick_box and element.box and element.has("tickable") and not (query and query.at):
            self.point = _near_left_edge(element.box)


class TargetResolver:
    """Turns an intent into a `ResolvedAction`, or refuses it."""

    def __init__(self, monitor: AppMonitor, refs: RefRegistry, finder: "ElementFinder") -> None:
        self._monitor, self._refs, self._finder = monitor, refs, finder
        self.last_focus_id: int | None = None
        """The element that last had the focus, which an app in the background does not report."""

    async def resolve(
        self, intent: Intent, snapshot: AppSnapshot, before_moving: BeforeMoving
    ) -> ResolvedAction:
        if not (front := snapshot.front) or not front.window:
            raise no_window_refusal()
        if intent.spec.kind is InputKind.TAB:
            root = self._find_window(intent.tab, snapshot) if intent.tab else front
            return ResolvedAction(intent, root, root.window)
        if intent.spec.kind is InputKind.DIALOG:
            answer = self._resolve_dialog_answer(intent, front)
            answer.focused = self._focused_element(snapshot)
            return answer
        if intent.target:
            return await self._resolve_target(intent, intent.target, snapshot, before_moving)
        if intent.action == "scroll":
            panes = [each for each in front.descendants() if each.role in SCROLLABLE and each.box]
            largest = max(panes, key=lambda pane: area(pane.box), default=front)
            return ResolvedAction(intent, largest, front.window, _aim_point(largest))
        return self._resolve_without_target(intent, snapshot, front)

    def _focused_element(self, snapshot: AppSnapshot) -> UiElement | None:
        return snapshot.focused or snapshot.elements.get(self.last_focus_id or 0)

    def _resolve_without_target(
        self, intent: Intent, snapshot: AppSnapshot, front: UiElement
    ) -> ResolvedAction:
        """Resolves an action that has no target, and so goes to the focused element."""
        focused = self._focused_element(snapshot)
        if focused and focused.root is not front:
            focused = None
        # If the focus is unknown, the keys could go into a password field or press any button.
        chord = intent.chord
        is_for_window = chord and (chord.key == "Escape" or set(chord.modifiers) - {"Shift"})
        is_known = focused or front.has("active") or front in snapshot.treeless_roots
        has_focus = bool(is_known or is_for_window or snapshot.open_popup)
        return ResolvedAction(intent, focused, front.window, has_focus=has_focus)

    async def _resolve_target(
        self, intent: Intent, query: TargetQuery, snapshot: AppSnapshot, before_moving: BeforeMoving
    ) -> ResolvedAction:
        target = await self._finder.find(query, snapshot, _preferred_roles(intent))
        if intent.action in TYPING_ACTIONS and target.role == "combobox":
            entries = (each for each in target.descendants() if each.takes_text and each.box)
            target = next(entries, target)
        self._check_usable(target, intent, self._monitor.latest)
        action = ResolvedAction(intent, target, target.window)
        if intent.action == "select":
            action.option = await self._find_option(target, intent.text or "")
        elif intent.action in SINGLE_CLICKS and (intent.spec.ends_as or intent.expects_tick):
            action.tick_box = target.tick_box if target.role in CHOICES else None
        clicked = action.clicked or target
        if clicked.has("offscreen") and "reveal" in clicked.node.actions:
            await before_moving()
            clicked, action.has_scrolled = await reveal(clicked, self._monitor), True
        action.aim_at(clicked)
        point, snapshot = action.point, self._monitor.latest
        if point and (topmost := _window_at(point, snapshot)) and topmost.kind == "popup":
            if target.window != topmost and not clicked.is_in_popup:
                fix = Fix("Close it first: {}", Call("act", "press", key="Escape"))
                raise self._refusal(Status.NOT_VISIBLE, target, "an open menu covers it", fix)
            action.window = topmost
        focused = action.focused = self._focused_element(snapshot)
        if action.uses_keyboard:
            action.has_focus = not target.parent or bool(focused and focused.id == target.id)
            action.window = target.window
        if intent.destination:
            end = await self._finder.find(intent.destination, snapshot)
            action.destination, action.destination_point = end, _aim_point(end, intent.destination)
            if not action.destination_point:
                raise self._refusal(Status.NOT_VISIBLE, end, "it is not on screen", "Scroll to it.")
        return action

    def _check_usable(self, target: UiElement, intent: Intent, snapshot: AppSnapshot) -> None:
        """Refuses a target that is covered, disabled, or unsuitable for the action."""
        root = snapshot.elements.get(target.root.id)
        if root and (dialog := snapshot.blocking_dialog(root)):
            refusal = self._refusal(Status.NOT_VISIBLE, target, "it is covered", "Answer it first.")
            refusal.cover = self._refs.describe(dialog)
            raise refusal
        menus = [each for each in target.ancestors() if each.role in MENU_ITEMS]
        if any(each.has("disabled") for each in (target, *menus)) and not intent.spec.is_harmless:
            fix = "Find out what the app needs first."
            raise self._refusal(Status.NOT_ENABLED, target, "it is disabled", fix)
        if intent.action in TYPING_ACTIONS and target.has("readonly"):
            raise self._refusal(Status.NOT_ENABLED, target, "it is read-only", "Choose another.")
        if intent.action == "fill" and not (target.takes_text or target.role == "slider"):
            fix = "Name a text field. Use select for a list, and type for an app with no tree."
            raise self._refusal(Status.NOT_ENABLED, target, "it takes no text", fix, may_pass=False)
        opens_submenu = target.role in MENU_ITEMS and target.children
        works_while_hidden = intent.action in SINGLE_CLICKS and not opens_submenu
        if target.has("hidden") and (target.role == "option" or not works_while_hidden):
            # In GTK 4, a menu stands beside the button that opens it.
            around = (each for up in target.ancestors() for each in (up, *up.children))
            openers = (each for each in around if each.box and each.role in CONTROLS)
            click = Call("act", "click", ref=self._refs.ref_of(next(openers, target)))
            reason, open_it = "it is in a closed menu", Fix("Open it first: {}", click)
            raise self._refusal(Status.NOT_VISIBLE, target, reason, open_it, may_pass=False)

    async def _find_option(self, field: UiElement, text: str) -> UiElement | None:
        if "seek" in field.node.actions:
            await self._finder.seek_row(text, self._monitor.latest)
        with_menus = await self._monitor.snapshot_with_menus()
        options = options_of(with_menus.elements.get(field.id, field))
        if not options and field.role == "combobox":
            return None
        return self.match_option(field, options, text)

    def match_option(self, field: UiElement, options: list[UiElement], text: str) -> UiElement:
        """Returns the one enabled option that the text names, or refuses the step."""
        matches = {option: match_name(text, option.name) for option in options}
        best = min(matches.values(), default=NameMatch.NONE)
        found = [option for option in options if matches[option] == best != NameMatch.NONE]
        if len(found) != 1:
            status = Status.AMBIGUOUS if found else Status.NOT_FOUND
            reason = f"{len(found) or 'none'} of its options fit that text"
            fix = "Give the whole name of one."
            refusal = self._refusal(status, field, reason, fix, may_pass=not options)
            listed = (found or options)[:MAX_LISTED_OPTIONS]
            refusal.candidates = [self._refs.describe(each, has_ref=False) for each in listed]
            raise refusal
        if found[0].has("disabled"):
            raise self._refusal(Status.NOT_ENABLED, found[0], "it is disabled", "Choose another.")
        return found[0]

    def _resolve_dialog_answer(self, intent: Intent, front: UiElement) -> ResolvedAction:
        if intent.text is not None:
            fix = "Fill the dialog's field first, then accept."
            raise BadInput("usage", "In a desktop app, accept takes no text.", fix)
        if not front.is_dialog:
            raise StepRefused(Status.NOT_FOUND, "no dialog is open", RUN_OBSERVE, may_pass=True)
        if intent.action == "dismiss":
            escape = Intent("press", chord=Chord("Escape"), foreground=intent.foreground)
            return ResolvedAction(escape, front, front.window)
        if not (button := _find_accept_button(front)):
            listed = front.enabled_buttons[-MAX_LISTED_OPTIONS:]
            candidates = [self._refs.describe(each) for each in listed]
            reason = "it is not clear which button accepts the dialog"
            raise StepRefused(Status.AMBIGUOUS, reason, "Click one.", candidates=candidates)
        self._check_usable(button, intent, self._monitor.latest)
        return ResolvedAction(intent, button, front.window, _aim_point(button))

    def _find_window(self, ref: str, snapshot: AppSnapshot) -> UiElement:
        for root in snapshot.main_roots:
            if self._refs.ref_of(root) == ref:
                return root
        raise StepRefused(
            Status.NOT_FOUND,
            f"the app has no window {ref}",
            Fix("Give a window's ref as {}.", Flag("tab")),
            candidates=[self._refs.describe(root) for root in snapshot.main_roots],
        )

    def _refusal(
        self, status: Status, target: UiElement, reason: str, fix: str | Fix, may_pass: bool = True
    ) -> StepRefused:
        described = self._refs.describe(target)
        return StepRefused(status, reason, fix, described, may_pass=may_pass, box=target.box)


class NameMatch(IntEnum):
    """How closely an element's name matches the name that was asked for. Lower is closer."""

    EXACT = 0
    IGNORING_CASE = 1
    IGNORING_PUNCTUATION = 2
    WORDS = 3
    SUBSTRING = 4
    NONE = 5

    @property
    def is_partial(self) -> bool:
        return self > NameMatch.IGNORING_PUNCTUATION


class ElementFinder:
    """Finds the one element that a ref, a name or a point refers to."""

    def __init__(self, monitor: AppMonitor, refs: RefRegistry) -> None:
        self._monitor, self._refs = monitor, refs

    async def find(
        self, query: TargetQuery, snapshot: AppSnapshot, preferred: tuple[str, ...] = CONTROLS
    ) -> UiElement:
        """Finds an element. Closed menus are searched only if no visible name matches in full."""
        snapshot = await self._monitor.add_ocr_text(snapshot)
        if query.at:
            return _element_at(query.at, snapshot)
        if query.ref:
            return await self.find_by_ref(query.ref, snapshot)
        match, found = await self._find_by_name(query, snapshot, preferred)
        if match.is_partial and not snapshot.treeless_roots:
            snapshot = await self._monitor.snapshot_with_menus()
            menu_match, in_menus = await self._find_by_name(query, snapshot, preferred)
            if menu_match < match:
                found = in_menus
            may_be_far_row = min(match, menu_match).is_partial and not query.within
            if may_be_far_row and query.name and all(each.is_inside(*LISTS) for each in found):
                with_row = await self.seek_row(query.name, snapshot)
                row_match, rows = await self._find_by_name(query, with_row, preferred)
                if row_match < min(match, menu_match):
                    found = rows
        if not found:
            raise self._not_found_refusal(query, snapshot)
        if query.nth and query.nth <= len(found):
            return found[query.nth - 1]
        if query.nth:
            reason = f"there is no {query}, only {len(found)}"
            raise StepRefused(Status.NOT_FOUND, reason, RUN_OBSERVE, may_pass=True)
        if len(found) > 1:
            raise StepRefused(
                Status.AMBIGUOUS,
                f"{len(found)} elements fit {query}",
                Fix("Choose one with {} or {}.", Flag("ref"), Flag("nth")),
                candidates=[self._refs.describe(each) for each in found[:MAX_CANDIDATES]],
            )
        return found[0]

    async def seek_row(self, text: str, snapshot: AppSnapshot) -> AppSnapshot:
        """Returns a snapshot in which each list has its row with this text, even out of view."""
        monitor = self._monitor
        if not (lists := [e for e in snapshot.elements.values() if "seek" in e.node.actions]):
            return snapshot
        for each in lists:
            with suppress(UnsupportedOperation, AppNotResponding):
                await monitor.backend.perform(monitor.pid, each.node.key, "seek", text)
        with monitor.own_changes():
            return await monitor.snapshot()

    async def count(self, query: TargetQuery, snapshot: AppSnapshot) -> int:
        """Counts the visible elements that fit, whichever of them `nth` picks."""
        snapshot = await self._monitor.add_ocr_text(snapshot)
        _, found = await self._find_by_name(query, snapshot, CONTROLS)
        return len([each for each in found if not each.has("hidden")])

    async def find_by_ref(self, ref: str, snapshot: AppSnapshot) -> UiElement:
        id = self._refs.id_of(ref)
        if id and id not in snapshot.elements and not snapshot.treeless_roots:
            snapshot = await self._monitor.snapshot_with_menus()
        return self._refs.resolve(ref, snapshot)

    async def _find_by_name(
        self, query: TargetQuery, snapshot: AppSnapshot, preferred: tuple[str, ...]
    ) -> tuple[NameMatch, list[UiElement]]:
        """Returns the elements that tie for the best rank, and how closely their name matches."""
        elements: Iterable[UiElement] = snapshot.elements.values()
        if query.within:
            elements = (await self.find_by_ref(query.within, snapshot)).descendants()
        ranked = []
        for element in elements:
            if query.role not in (None, element.role):
                continue
            if element.role != "text" and not is_listed(element):
                continue
            match = row_match = NameMatch.EXACT
            if query.name:
                match = match_name(query.name, element.name)
            if query.row and match is not NameMatch.NONE:
                row_match = match_name(query.row, self._refs.row_text(element))
            if NameMatch.NONE in (match, row_match):
                continue
            rank = (
                match.is_partial,
                bool(snapshot.blocking_dialog(element)),
                element.role not in preferred,
                element.has("hidden"),
                element.role not in CONTROLS,
                not element.parent,
                match,
                row_match,
                element.has("disabled"),
            )
            ranked.append((rank, match, element))
        if not ranked:
            return NameMatch.NONE, []
        best_rank, best_match, _ = min(ranked, key=lambda entry: entry[0])
        found = [element for rank, _, element in ranked if rank == best_rank]
        # To a person, a row and its only cell are one element, and so is a button in a button.
        outermost = [each for each in found if not any(up in found for up in each.ancestors())]
        return best_match, outermost

    def _not_found_refusal(self, query: TargetQuery, snapshot: AppSnapshot) -> StepRefused:
        if not snapshot.roots:
            return no_window_refusal()
        listed = (each for each in snapshot.elements.values() if each.name and is_listed(each))
        by_name = {normalize_name(element.name): element for element in listed}
        wanted = normalize_name(query.name or "")
        similar = get_close_matches(wanted, by_name, MAX_CANDIDATES // 2, 0.5)
        fix = RUN_OBSERVE
        if snapshot.left_out:
            fix = Fix("{} Only the visible rows of a long list are read, so scroll it.", fix)
        candidates = [self._refs.describe(by_name[name]) for name in similar]
        reason = f"nothing fits {query}"
        return StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates, may_pass=True)


def options_of(field: UiElement) -> list[UiElement]:
    roles = (*CHOICES, *MENU_ITEMS, "tab")
    return [each for each in field.descendants() if each.role in roles and each.name]


def no_window_refusal() -> StepRefused:
    reason, fix = "the app has no window on screen", "If it has quit, end the run."
    return StepRefused(Status.NOT_FOUND, reason, fix, may_pass=True)


def normalize_name(name: str) -> str:
    """Folds a name's case, and drops the dots or colon that menu items and labels end in."""
    return collapse_spaces(name).rstrip(".…:： ").casefold()


def match_name(wanted: str, name: str) -> NameMatch:
    if not name or not wanted.strip():
        return NameMatch.NONE
    if collapse_spaces(wanted) == collapse_spaces(name):
        return NameMatch.EXACT
    if collapse_spaces(wanted).casefold() == collapse_spaces(name).casefold():
        return NameMatch.IGNORING_CASE
    wanted, name = normalize_name(wanted), normalize_name(name)
    if not wanted:
        return NameMatch.NONE
    if wanted == name:
        return NameMatch.IGNORING_PUNCTUATION
    if re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", name):
        return NameMatch.WORDS
    # Many scripts put no spaces between words.
    if not wanted.isascii() and wanted in name:
        return NameMatch.SUBSTRING
    return NameMatch.NONE


def _preferred_roles(intent: Intent) -> tuple[str, ...]:
    """Returns the roles that win if several elements have the name of the action's target."""
    if intent.spec.prefers != "field":
        return CONTROLS
    return TEXT_FIELDS if intent.action in TYPING_ACTIONS else OPTION_LISTS


def _aim_point(element: UiElement, query: TargetQuery | None = None) -> Point | None:
    """Returns the point to click: the element's centre, or the queried word in a line of OCR."""
    if query and query.at:
        return query.at
    if query and (wanted := normalize_name(query.name or "").split()):
        for word in element.ocr_words:
            if word.box and match_name(wanted[0], word.name) is not NameMatch.NONE:
                return centre(word.box)
    # The middle of a narrow spin button is on its minus button.
    if element.box and element.role == "spinbutton":
        return _near_left_edge(element.box)
    # A group box has its check box in its title, above its contents.
    if element.box and element.role == "checkbox" and _is_group_box(element, element.box):
        return Point(element.box.x + EDGE_INSET, element.box.y + EDGE_INSET)
    return centre(element.box) if element.box else None


def _is_group_box(element: UiElement, box: Box) -> bool:
    tops = [child.box.y for child in element.children if child.box]
    return bool(tops) and min(tops) >= box.y + 2 * EDGE_INSET


def _near_left_edge(box: Box) -> Point:
    return Point(box.x + min(EDGE_INSET, box.width / 2), centre(box).y)


def _element_at(point: Point, snapshot: AppSnapshot) -> UiElement:
    """Returns the smallest control at the point, or else the smallest element there."""
    window = next((each for each in snapshot.windows if contains(each.box, point)), None)
    if not window:
        reason = f"the point {point.x:g},{point.y:g} is in no window of the app"
        raise StepRefused(Status.NOT_FOUND, reason, "Take a screenshot, and choose a point in it.")
    is_popup = window.kind == "popup"
    hits = [
        element
        for element in snapshot.elements.values()
        if element.box and contains(element.box, point)
        if element.window == window or (is_popup and contains(window.box, centre(element.box)))
    ]
    if not hits:
        raise StepRefused(Status.NOT_FOUND, "the window there is still opening", "", may_pass=True)
    if is_popup:  # The elements beneath a pop-up would not get the input.
        hits = [each for each in hits if each.window == window or each.is_in_popup] or hits
    controls = [element for element in hits if element.role in CONTROLS]
    return min(reversed(controls or hits), key=lambda element: area(element.box))


def _window_at(point: Point, snapshot: AppSnapshot) -> Window | None:
    windows = (window for window in snapshot.windows if window.kind != "tooltip")
    return next((window for window in windows if contains(window.box, point)), None)


def _find_accept_button(dialog: UiElement) -> UiElement | None:
    buttons = dialog.enabled_buttons
    agreeing = [button for button in buttons if is_confirmation(button.name)]
    if len(agreeing) == 1:
        return agreeing[0]
    default = dialog.default_button
    # The answers come last. An earlier "Back" belongs to the contents, such as a file browser.
    cancel = next((button for button in reversed(buttons) if is_cancel_label(button.name)), None)
    if cancel and cancel.parent:
        # The buttons that answer the dialog stand together, apart from those of its contents.
        answers = [
            each
            for each in cancel.parent.children
            if each.role == "button" and not is_close_label(each.name, "")
            if not HELP_LABEL.fullmatch(each.name)
        ]
        proceeding = [button for button in answers if is_proceed_label(button.name)]
        for found in ([button for button in answers if button.has("default")], proceeding, answers):
            if len(found) == 1:
                return found[0]
    # A dangerous question's default button is often Cancel, in a language that may be unknown. So
    # the default counts only if it is the rightmost, where GTK and macOS put the one that agrees.
    rightmost = max(buttons, key=lambda each: centre(each.box).x if each.box else 0, default=None)
    return rightmost if rightmost is default and default is not cancel else None
