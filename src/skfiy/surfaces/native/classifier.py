"""Separates the effects of a step from the changes that an app makes by itself."""

import re
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from skfiy.judge.words import is_busy_text
from skfiy.model.elements import Box
from skfiy.model.intents import Chord, Intent
from skfiy.surfaces.native.backend import is_on_same_line, overlap
from skfiy.surfaces.native.closing import AppView, Closing, EarlierViews
from skfiy.surfaces.native.monitor import (
    RESPONSE_SECONDS,
    AppMonitor,
    ChangeCause,
    ChangeEvent,
    numeric_by_location,
)
from skfiy.surfaces.native.pixels import Captures, Tile, changed_tiles
from skfiy.surfaces.native.snapshot import (
    BUTTONS,
    CHOICES,
    LISTS,
    TICKED,
    AppSnapshot,
    ElementChange,
    UiElement,
    diff_snapshots,
    id_of,
    moved_elements,
)
from skfiy.surfaces.native.targets import KEYBOARD_ACTIONS

MESSAGE_LIFETIME_SECONDS = 20
"""A message that a step brought up may still expire by itself for this long."""
HOVER_STYLED = (*BUTTONS, "combobox", "scrollbar", "progressbar", "slider", "tooltip")
"""The roles that are repainted on hover or focus, and whose real state is in the tree."""
FIELD_COMMAND_KEYS = tuple(map(Chord, ("ArrowUp", "ArrowDown", "PageUp", "PageDown", "Enter")))
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d{1,2})[:.](\d\d)(?!\d)")


class EarlierEffect(NamedTuple):
    """A record that an earlier step made an element appear or change."""

    at: float
    previous_text: str


@dataclass
class StepHistory:
    """What a run's earlier steps have shown, as far as it helps to judge a later one."""

    effects: dict[int, EarlierEffect] = field(default_factory=dict)
    views: EarlierViews = field(default_factory=EarlierViews)
    before_scrolling: AppSnapshot | None = None
    """What the app showed before skfiy turned the wheel to reach the current step's target."""


@dataclass
class ClassifiedChanges:
    """The differences between a step's baseline and the latest snapshot, grouped by cause."""

    effects: list[ElementChange] = field(default_factory=list)
    likely_effects: list[ElementChange] = field(default_factory=list)
    """The changes that came promptly, but whose cause is still unknown."""
    transients: list[UiElement] = field(default_factory=list)
    """Text that the step brought up and that has since gone."""
    closing: list[ElementChange] = field(default_factory=list)
    """The changes that only close a pop-up or a dialog, which was not the input's purpose."""
    set_aside: dict[str, list[ElementChange]] = field(default_factory=lambda: defaultdict(list))
    """The other changes that are no result, by the name of the judge's rule."""
    is_doubtful: bool = False
    """The cause of some change is still unknown."""


class ClassifiedTiles(NamedTuple):
    """The tiles that a step repainted, and whether the cause of any others is still unknown."""

    effects: set[Tile]
    is_doubtful: bool


class ChangeClassifier:
    """Follows the snapshots and captures of one step, and decides what caused each change."""

    def __init__(
        self,
        monitor: AppMonitor,
        history: StepHistory,
        target: UiElement | None,
        intent: Intent,
    ) -> None:
        self._monitor, self._earlier_effects = monitor, history.effects
        self._action, self._uses_keyboard = intent.action, intent.action in KEYBOARD_ACTIONS
        self.baseline = self.latest = monitor.latest
        self.baseline_captures = self.captures = monitor.captures
        self.sent_at = self._captured_at = time.monotonic()
        self.response_seconds = RESPONSE_SECONDS
        """An earlier step's message that goes within this time was removed by this step."""
        self._first_seen_at = dict(monitor.first_seen_at)
        self._ticked_at = dict(monitor.ticked_at)
        self._has_reflowed = False
        self._events: dict[Hashable, list[ChangeEvent]] = defaultdict(list)
        self._unchanged_at: dict[Hashable, float] = {}
        """The last time at which each changed location was still as in the baseline."""
        self._expired_locations: set[Hashable] = set()
        self._texts_seen: dict[tuple[int, str], ElementChange] = {}
        """Every text that has come up during the step, by its element's id and its content."""
        self._causes: dict[Hashable, ChangeCause] = {}
        self._target_ids: set[int] = set()
        if target and target.parent:
            self._target_ids = {each.id for each in (target, *target.descendants())}
        is_popover_tick = target and target.role in TICKED and target.is_in_popup
        self._drawn_tick = target.box if target and is_popover_tick else None
        """The box of a popover's item, whose tick GTK 3 draws but does not report."""
        history.views.add(AppView(self.baseline, self.baseline_captures))
        self.closing = Closing(intent, target, self.baseline, history.views)
        has_lines = target and (target.has("multiline") or target.has("terminal"))
        is_line = target and target.takes_text and not has_lines
        is_command_key = intent.chord in FIELD_COMMAND_KEYS
        self.commanded_field_id = id_of(target) if is_line and is_command_key else None
        """The field that gets a key which is not meant to move its caret or select its text."""
        self._scrolled_list = _scrolled_list(target, history.before_scrolling)

    def add_snapshot(self, snapshot: AppSnapshot) -> bool:
        """Records a snapshot. Returns whether it has a change that the step may have caused."""
        before, self.latest = self.latest, snapshot
        is_late = before.taken_at > self.sent_at + RESPONSE_SECONDS
        changes = list(diff_snapshots(before, snapshot))
        for location, is_numeric in numeric_by_location(changes).items():
            self._events[location].append(ChangeEvent(snapshot.taken_at, is_numeric, is_late))
            self._unchanged_at.setdefault(location, before.taken_at)
        for change in changes:
            element = change.element
            # A dialog is in the tree for a moment before its window opens, and after it closes.
            is_shown = element.window or element.root.id in self.baseline.elements
            is_text = element.role in ("text", "status")
            if change.kind in ("appeared", "changed") and is_text and is_shown:
                self._texts_seen[element.id, element.text] = change
        causes = {self._cause_of(change) for change in changes}
        if changes and "step" not in causes and moved_elements(before, snapshot):
            self._has_reflowed = True
        if causes - {"ambient"}:
            return True
        if [each.box for each in snapshot.windows] != [each.box for each in before.windows]:
            return True
        return not changes and bool(moved_elements(before, snapshot))

    def add_captures(self, captures: Captures) -> bool:
        """Records window captures. Returns whether the step changed pixels since the last ones."""
        is_late = self._captured_at > self.sent_at + RESPONSE_SECONDS
        self._captured_at = time.monotonic()
        if self._has_reflowed:
            # A change that may be ambient has moved other elements, so the old pixels are useless.
            self.baseline_captures = self.captures = captures
            self._has_reflowed = False
        tiles = self._changed_tiles(self.captures, captures)
        self.captures = captures
        for tile in tiles:
            self._events[tile].append(ChangeEvent(self._captured_at, False, is_late))
        return bool(self._classify_tiles(tiles).effects)

    def classify_tree(self) -> ClassifiedChanges:
        result, restored = ClassifiedChanges(), self._restored_list()
        for change in diff_snapshots(self.baseline, self.latest):
            if restored and any(each.id == restored.id for each in change.element.ancestors()):
                result.set_aside["taken-back"].append(change)
                continue
            if self.closing.explains(change, self.latest):
                result.closing.append(change)
                continue
            cause = self._causes[change.location] = self._cause_of(change)
            if cause == "step":
                result.effects.append(change)
            elif cause == "unknown":
                result.is_doubtful = True
                if not any(event.is_late for event in self._events.get(change.location, ())):
                    result.likely_effects.append(change)
                result.set_aside["coincidence"].append(change)
            else:
                result.set_aside[self._ambient_rule(change)].append(change)
        self._add_transients(result)
        return result

    def _add_transients(self, result: ClassifiedChanges) -> None:
        """Classifies the texts that came and went during the step."""
        elements = (*self.baseline.elements.values(), *self.latest.elements.values())
        lasting = {(element.id, element.text) for element in elements}
        for (id, text), change in self._texts_seen.items():
            if text and (id, text) not in lasting and not change.is_numeric:
                cause = self._cause_of(change)
                if cause == "step" and is_busy_text(text):
                    result.set_aside["busy-state"].append(change)
                elif cause == "step" and self._is_taken_back(change.element):
                    result.set_aside["taken-back"].append(change)
                elif cause == "step":
                    result.transients.append(change.element)
                elif cause == "unknown":
                    result.is_doubtful = True

    def classify_pixels(self) -> ClassifiedTiles:
        tiles = self._changed_tiles(self.baseline_captures, self.captures)
        latest, view = self.latest, self.closing.earlier_view(self.latest)
        if tiles and view:
            # A window that is uncovered and active again only looks as it did before.
            tiles &= self._changed_tiles(view.captures, self.captures)
        is_comparable = latest.treeless_roots or (
            view and latest.front and latest.front.has("active")
        )
        if self.closing.has_closed_dialog(latest) and not is_comparable:
            tiles = set()
        return self._classify_tiles(tiles)

    def new_spinners(self) -> list[UiElement]:
        """Returns the busy indicators that the step has started in windows that were open."""
        spinners = []
        for element in self.latest.elements.values():
            previous, window = self.baseline.elements.get(element.id), element.window
            if element.root.id not in self.baseline.elements or not window:
                continue
            if element.has("busy") and not (previous and previous.has("busy")):
                spinners.append(element)
            elif element.role == "progressbar" and element.node.value is None and element.box:
                # An idle GTK spinner is still in the tree, but draws nothing.
                before, now = self.baseline_captures.get(window.id), self.captures.get(window.id)
                was_drawn = (
                    previous and previous.box and before and not before.is_blank(previous.box)
                )
                if not was_drawn and now and not now.is_blank(element.box):
                    spinners.append(element)
        return spinners

    def finish(self, effects: Iterable[ElementChange]) -> None:
        """Records the step's effects and the app's ambient changes, to classify later steps."""
        now, ambient = time.monotonic(), self._monitor.ambient
        for location, events in self._events.items():
            cause = self._causes.get(location)
            if cause == "step":
                ambient.forget(location)
                self._monitor.ticked_at.pop(location, None)
            elif cause == "ambient" and location not in self._expired_locations:
                for event in events:
                    ambient.record(location, event)
        for id, effect in list(self._earlier_effects.items()):
            if effect.at < now - MESSAGE_LIFETIME_SECONDS:
                del self._earlier_effects[id]
        for kind, element, previous in effects:
            if kind in ("appeared", "changed"):
                previous_text = previous.text if previous else ""
                self._earlier_effects[element.id] = EarlierEffect(now, previous_text)

    def _cause_of(self, change: ElementChange) -> ChangeCause:
        kind, element, previous = change
        root, location, now = element.root, change.location, self.latest.taken_at
        if _is_tooltip(element):
            return "step" if self._action == "hover" else "ambient"
        has_window_stayed = root.id in self.baseline.elements and root.id in self.latest.elements
        if kind != "changed" and not has_window_stayed:
            return "step"
        is_renamed = previous is not None and previous.node.name != element.node.name
        if element.id in self._target_ids and not is_renamed:
            return "step"
        if previous and change.is_numeric and _is_minute_change(previous.text, element.text):
            return "ambient"
        is_late = self._unchanged_at.get(location, 0) > self.sent_at + self.response_seconds
        if is_late and self._is_message_expiry(change):
            self._expired_locations.add(location)
            return "ambient"
        owner_id = location[1] if isinstance(location, tuple) else element.id
        quiet_since = max(self._first_seen_at.get(owner_id, 0), self._ticked_at.get(location, 0))
        events = self._events.get(location) or [ChangeEvent(now, change.is_numeric)]
        return self._monitor.ambient.classify(location, events, self.sent_at - quiet_since, now)

    def _is_taken_back(self, label: UiElement) -> bool:
        """Tells whether a label has its old text again. In a status bar, messages come and go."""
        before, now = self.baseline.elements.get(label.id), self.latest.elements.get(label.id)
        is_in_status_bar = any(each.role == "status" for each in (label, *label.ancestors()))
        has_old_text = bool(before and now and before.text and before.text == now.text)
        return has_old_text and not is_in_status_bar and not is_busy_text(label.text)

    def _restored_list(self) -> UiElement | None:
        """Returns the target's list, if it is again as it was before skfiy scrolled it."""
        before = self._scrolled_list
        now = before and self.latest.elements.get(before.id)
        return now if before and now and _shown_rows(before) == _shown_rows(now) else None

    def _ambient_rule(self, change: ElementChange) -> str:
        if _is_tooltip(change.element):
            return "hover"
        if change.location in self._expired_locations:
            return "earlier-work"
        if change.previous and _is_minute_change(change.previous.text, change.element.text):
            return "time-passing"
        return "moves-by-itself"

    def _is_message_expiry(self, change: ElementChange) -> bool:
        """Tells whether the change only undoes an earlier step's effect, as a toast's end does."""
        kind, element, _ = change
        if not (earlier := self._earlier_effects.get(element.id)):
            return False
        is_reverted = kind == "changed" and element.text in ("", earlier.previous_text)
        return kind == "disappeared" or (is_reverted and element.role in ("text", "status"))

    def _changed_tiles(self, before: Captures, after: Captures) -> set[Tile]:
        # In a window without a tree, a moved caret may be the only effect of a key.
        needs_caret = self._uses_keyboard and self.latest.treeless_roots
        masks = self._areas_to_ignore()
        return changed_tiles(before, after, masks, ignores_focus_rings=not needs_caret)

    def _areas_to_ignore(self) -> list[tuple[int, Box]]:
        """Returns the areas whose repainting the tree explains, or the step did not cause."""
        baseline, latest, ambient = self.baseline, self.latest, self._monitor.ambient
        masks = list(self._monitor.pending_repaints)
        # A clock whose text grows pushes its neighbours aside.
        pushed = {
            element.id
            for element, _ in moved_elements(baseline, latest)
            if element.box and any(is_on_same_line(element.box, box) for _, box in masks)
        }
        # A focus ring, a caret and a selection's colour all move with the focus.
        # A pop-up only borrows the focus, so that is compared with the view before it opened.
        view = self.closing.earlier_view(latest)
        focused = {id_of((view.snapshot if view else baseline).focused), id_of(latest.focused)}
        refocused = (focused if len(focused) > 1 else set()) | {self.commanded_field_id}
        for element in (*baseline.elements.values(), *latest.elements.values()):
            if not (element.parent and element.box and element.window):
                continue
            id, role = element.id, element.role
            if self._drawn_tick and overlap(element.box, self._drawn_tick):
                continue
            is_leaf = not any(child.box for child in element.children)
            is_unstable = id in pushed or role in HOVER_STYLED or ambient.keeps_changing(id)
            is_highlighted = role in CHOICES and (element.has("focused") or id in self._target_ids)
            is_refocused_field = id in refocused and element.takes_text
            is_menu_title = role == "menuitem" and bool(element.children)
            if (is_leaf and is_unstable) or is_menu_title or is_highlighted or is_refocused_field:
                masks.append((element.window.id, element.box))
        if (restored := self._restored_list()) and restored.window and restored.box:
            masks.append((restored.window.id, restored.box))
        covered = self.closing.covered_boxes(latest)
        masks += [(window.id, box) for window in latest.windows for box in covered]
        return masks

    def _classify_tiles(self, tiles: set[Tile]) -> ClassifiedTiles:
        ambient, now = self._monitor.ambient, self._captured_at
        first_seen_at = {
            root.window.id: self._first_seen_at.get(root.id, 0)
            for root in self.baseline.roots
            if root.window
        }
        causes = {}
        for tile in tiles:
            events = self._events.get(tile) or [ChangeEvent(now, False)]
            watched_seconds = self.sent_at - first_seen_at.get(tile.window_id, 0)
            causes[tile] = self._causes[tile] = ambient.classify(tile, events, watched_seconds, now)
        effects = {tile for tile, cause in causes.items() if cause == "step"}
        if not self._uses_keyboard:
            # A clock's tens change too seldom to be learned, but they lie next to its units.
            effects -= {near for tile in tiles - effects for near in tile.neighbours(4, 1)}
        return ClassifiedTiles(effects, "unknown" in causes.values())


def _scrolled_list(row: UiElement | None, before: AppSnapshot | None) -> UiElement | None:
    """Returns the row's list as it was in the earlier snapshot."""
    lists = (each for each in row.ancestors() if each.role in LISTS) if row else ()
    return next((before.elements.get(each.id) for each in lists), None) if before else None


def _shown_rows(rows: UiElement) -> list[tuple[str, frozenset[str]]]:
    return [(each.text, each.visible_states) for each in rows.descendants() if each.box]


def _is_tooltip(element: UiElement) -> bool:
    window = element.window
    return element.root.role == "tooltip" or (window is not None and window.kind == "tooltip")


def _is_minute_change(old_text: str, new_text: str) -> bool:
    """Tells whether a text went from the previous minute to the current one, as a clock does."""

    def shows(text: str, moment: datetime) -> bool:
        times = {(int(hour) % 12, int(minute)) for hour, minute in _TIME_OF_DAY.findall(text)}
        return (moment.hour % 12, moment.minute) in times

    now = datetime.now()
    return now.second < 10 and shows(new_text, now) and shows(old_text, now - timedelta(minutes=1))
