"""Watches a desktop app until it settles, and reports a step's effects as its answer's changes."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import psutil
from msgspec.structs import replace

from skfiy.core.surface import IdleWatcher, SideEffects, StepProgress
from skfiy.judge.facts import StepFailure
from skfiy.judge.rules import REASONS
from skfiy.judge.words import is_certain_busy_text
from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.model.intents import Intent
from skfiy.model.steps import Change, Finding, SetAside
from skfiy.surfaces.native.backend import AppNotResponding
from skfiy.surfaces.native.classifier import ChangeClassifier, ClassifiedChanges, StepHistory
from skfiy.surfaces.native.failures import PrintedErrors, has_complaint
from skfiy.surfaces.native.monitor import RESPONSE_SECONDS, AppMonitor
from skfiy.surfaces.native.pixels import bounding_boxes
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import (
    MENU_ITEMS,
    ElementChange,
    UiElement,
    diff_snapshots,
    id_of,
    is_main_window,
    moved_elements,
)
from skfiy.surfaces.native.targets import KEYBOARD_ACTIONS
from skfiy.surfaces.native.view import RefRegistry, collapse_spaces, is_listed

TREE_QUIET_SECONDS = 0.03
"""The app has settled once its tree has not changed for this long."""
PIXEL_QUIET_SECONDS = 0.1
WINDOW_QUIET_SECONDS = 0.2
TIMER_SECONDS = 2.2
"""An app's timers cannot be seen, so an effect may take this long with no sign of work."""
ANIMATION_SECONDS = 1.5
"""A step waits this long after its first effect for the app to stop changing."""
START_SECONDS = 1.5
"""The time that a new window gets to expose an accessibility tree."""
POLL_SECONDS = 0.1
UNRESPONSIVE_SECONDS = 0.5
OCR_SECONDS = 10
MAX_TRANSIENTS = 5
MAX_SET_ASIDE_BY_RULE = 3
LEAVING_SECONDS = 0.5
"""The longest wait for a field that has lost the focus to stop changing the app."""
TICK_POLL_SECONDS = 1.0
MAX_ENABLED_CHANGES = 8
"""If more controls than this become enabled or disabled, only their number is reported."""


class NativeStartWatcher(IdleWatcher):
    """Watches an app until its first window is filled in."""

    def __init__(self, monitor: AppMonitor) -> None:
        self._monitor, self._deadline = monitor, time.monotonic() + START_SECONDS

    async def progress(self, patience: float) -> StepProgress:
        await asyncio.sleep(patience)
        before = self._monitor.latest
        self._monitor.is_in_step = True
        try:
            after = await self._monitor.try_snapshot()
        except AppNotResponding:
            return StepProgress(is_silent=True)
        has_same_elements = after.elements.keys() == before.elements.keys()
        is_growing = not has_same_elements or moved_elements(before, after)
        is_loading = (after.treeless_roots or after.is_busy) and time.monotonic() < self._deadline
        return StepProgress(is_lingering=bool(is_growing or is_loading))

    def close(self) -> None:
        self._monitor.end_step()


class NativeStepWatcher(IdleWatcher):
    """Watches a desktop app for the effects of one input."""

    def __init__(
        self,
        monitor: AppMonitor,
        session: DesktopSession,
        refs: RefRegistry,
        history: StepHistory,
        errors: PrintedErrors,
        target: UiElement | None,
        intent: Intent,
    ) -> None:
        self._monitor, self._session, self._refs = monitor, session, refs
        self._action, self._desktop_at_start = intent.action, session.state
        self._target, self._errors = target, errors
        self._new_classifier = partial(ChangeClassifier, monitor, history, target, intent)
        self._classifier = self._new_classifier()
        self._written_bytes = _written_bytes(monitor.pid)
        self._leaving: list[ElementChange] = []
        """What changed when the last field lost the focus."""
        self._ticks: list[ElementChange] = []
        """The ticks that have changed in menus that are closed."""
        self._is_tick_unreadable = False
        self._ticks_read_at = 0.0
        self._effects: list[ElementChange] = []
        self._polling: asyncio.Task[StepProgress] | None = None
        self._last_progress = StepProgress()
        self._changed_at = 0.0
        self._first_effect_at = 0.0
        self._failure = ""
        errors.set_aside()
        monitor.is_in_step = True

    async def set_aside_leaving(self) -> bool:
        """Starts anew once the last field has committed. Returns whether the target is usable."""
        monitor, before = self._monitor, self._classifier.baseline
        if not (field := before.focused) or not field.takes_text:
            return True
        after, deadline = await monitor.snapshot(), time.monotonic() + LEAVING_SECONDS
        while await monitor.wait_for_change(TREE_QUIET_SECONDS) and time.monotonic() < deadline:
            after = await monitor.snapshot()
        if after.open_popup and not before.open_popup:
            return True  # The target has opened its menu on being pressed.
        self._leaving = list(diff_snapshots(before, after))
        if self._leaving:
            await asyncio.sleep(PIXEL_QUIET_SECONDS)
            after = await monitor.snapshot()
        if field.window and field.box:
            monitor.pending_repaints[field.window.id, field.box] = time.monotonic()
        await monitor.capture(after)
        self._errors.set_aside()
        self._classifier, self._written_bytes = self._new_classifier(), _written_bytes(monitor.pid)
        target = self._target and after.elements.get(self._target.id)
        if id_of(after.modal) != id_of(before.modal):
            self._failure = "leaving the last field opened a dialog, so the click did not arrive"
        elif not target or target.has("disabled"):
            self._failure = "leaving the last field disabled it, so the click did not arrive"
        return not self._failure

    def mark_sent(self, is_handled: bool = False) -> None:
        """Records the time at which the input was sent.

        `is_handled` means that the app has already processed the input. That is not so for an
        accessibility action, which may run only after a button's animation.
        """
        if is_handled:
            self._classifier.response_seconds = TREE_QUIET_SECONDS
        self._classifier.sent_at = self._changed_at = time.monotonic()

    async def progress(self, patience: float) -> StepProgress:
        polling = self._polling = self._polling or asyncio.create_task(self._poll(patience))
        await asyncio.wait([polling], timeout=patience + UNRESPONSIVE_SECONDS)
        if polling.done():
            self._polling = None
            with suppress(AppNotResponding):
                self._last_progress = polling.result()
                return self._last_progress
        return StepProgress(self._last_progress.changes, self._last_progress.boxes, is_silent=True)

    def side_effects(self) -> SideEffects:
        findings = [Finding("console", each.text) for each in self._last_progress.failures]
        return SideEffects([], [], findings, [])

    def close(self) -> None:
        self._errors.end_step()
        if self._polling:
            self._polling.cancel()
        self._classifier.finish(self._effects)
        self._monitor.end_step()
        # The next capture must not record this step's last repaint as an ambient change.
        self._monitor.captures = {}

    async def _poll(self, patience: float) -> StepProgress:
        monitor, classifier = self._monitor, self._classifier
        if patience and self._last_progress.is_lingering:
            settles_at = self._changed_at + self._quiet_seconds()
            await asyncio.sleep(max(0.01, settles_at - time.monotonic()))
        elif patience:
            await asyncio.sleep(0.01)
            await monitor.wait_for_change(POLL_SECONDS)
        snapshot = await monitor.try_snapshot()
        has_changed = classifier.add_snapshot(snapshot)
        classified = classifier.classify_tree()
        if not classified.effects:
            await self._read_closed_menus()
        classified.effects += self._ticks
        needs_pixels = snapshot.treeless_roots or not classified.effects
        elements = snapshot.elements.values()
        if needs_pixels or any(each.role == "progressbar" and each.box for each in elements):
            is_repainted = classifier.add_captures(await monitor.capture(snapshot))
            if is_repainted and needs_pixels:
                has_changed = True
        if has_changed:
            self._changed_at = time.monotonic()
        if not await self._session.after_input(snapshot.all_windows, self._desktop_at_start):
            self._failure = "a person used the keyboard or the pointer during the step"
        self._effects = classified.effects
        return await self._build_progress(classified)

    async def _read_closed_menus(self) -> None:
        """Looks for a changed tick on the items that the input may have activated."""
        classifier, target, now = self._classifier, self._target, time.monotonic()
        items = [target] if target and target.role in MENU_ITEMS else []
        latest = classifier.latest
        if self._action in KEYBOARD_ACTIONS and classifier.closing.has_closed_popup(latest):
            items = [e for e in classifier.baseline.elements.values() if e.role in MENU_ITEMS]
        items = [each for each in items if each.tick_box and each.id not in latest.elements]
        if not items or self._ticks or now < self._ticks_read_at + TICK_POLL_SECONDS:
            return
        # Reading every menu is slow, and most items soon show another effect.
        is_early = now < classifier.sent_at + RESPONSE_SECONDS
        if is_early and all(each.role == "menuitem" for each in items):
            return
        self._ticks_read_at = now
        elements = (await self._monitor.snapshot_with_menus()).elements
        self._ticks = [
            ElementChange("changed", elements[each.id], each)
            for each in items
            if each.id in elements and elements[each.id].has("checked") != each.has("checked")
        ]
        has_tick = target and (target.role != "menuitem" or target.has("checked"))
        self._is_tick_unreadable = bool(target and has_tick and target.id not in elements)

    def _quiet_seconds(self) -> float:
        """Returns how long nothing must change before the app counts as settled."""
        baseline, latest = self._classifier.baseline, self._classifier.latest
        if [window.id for window in baseline.windows] != [window.id for window in latest.windows]:
            return WINDOW_QUIET_SECONDS
        # Some buttons stay down for a moment, to show that they were pressed.
        if any(effect.previous and effect.element.has("pressed") for effect in self._effects):
            return WINDOW_QUIET_SECONDS
        if self._effects and not latest.treeless_roots:
            return TREE_QUIET_SECONDS
        return PIXEL_QUIET_SECONDS

    async def _build_progress(self, classified: ClassifiedChanges) -> StepProgress:
        classifier, effects, now = self._classifier, classified.effects, time.monotonic()
        baseline, latest = classifier.baseline, classifier.latest
        progress = StepProgress(is_doubtful=classified.is_doubtful)
        if effects:
            # The other changes cannot decide the result, but are worth reporting beside an effect.
            reported = effects + classified.likely_effects + classified.closing
            progress.changes += _to_answer_changes(reported, self._refs)
        progress.changes += self._changes_outside_tree(classified)
        progress.boxes = [each.box for kind, each, _ in effects if each.box and kind != "order"]
        progress.glimpsed = [
            collapse_spaces(element.text)
            for element in classified.transients
            if not (current := latest.elements.get(element.id)) or not current.text
        ]
        settles_at = self._changed_at + self._quiet_seconds() - 0.002
        has_settled = latest.taken_at >= settles_at and not latest.is_busy
        if latest.treeless_roots or not progress.changes:
            await self._add_pixel_changes(progress, has_settled)
        is_early = now < classifier.sent_at + TIMER_SECONDS
        progress.is_doubtful |= is_early
        if progress.changes:
            self._first_effect_at = self._first_effect_at or now
            # What a step has started, such as a stopwatch or a video, may never settle.
            is_settling = not has_settled and now < self._first_effect_at + ANIMATION_SECONDS
            progress.is_lingering = is_settling or (is_early and self._is_app_working(effects))
        else:
            self._first_effect_at = 0
        progress.has_focus_moved = id_of(baseline.focused) != id_of(latest.focused)
        opened = [each for kind, each, _ in effects if kind == "appeared" and not each.parent]
        progress.is_new_view = self._action == "switch" or any(
            is_main_window(root.window) and not root.is_dialog for root in opened
        )
        if not any(root.is_dialog for root in opened):
            spinners = classifier.new_spinners()
            progress.work = [f"{each.role} {each.name}".strip() for each in spinners]
        if effects and all(is_certain_busy_text(each.element.text) for each in effects):
            shown = (each for kind, each, _ in effects if kind != "disappeared")
            progress.work += [each.text for each in shown if each.role in ("text", "status")]
        progress.failure = self._failure
        progress.failures = [StepFailure(text, False) for text in self._errors.of_step()]
        # What the handler changed before it failed may be missing from this snapshot.
        progress.is_lingering |= progress.failures != self._last_progress.failures
        progress.has_complaint = has_complaint(effects, baseline)
        progress.set_aside = list(self._set_aside(classified))
        progress.unproven = self._unproven_reason(classified)
        return progress

    def _set_aside(self, classified: ClassifiedChanges) -> Iterator[SetAside]:
        by_rule = {"leaving-field": self._leaving, **classified.set_aside}
        if classified.effects:
            by_rule.pop("coincidence", None)
        else:
            by_rule["widget-mechanics"] = classified.closing
        for rule, changes in by_rule.items():
            for change in islice(_to_answer_changes(changes, self._refs), MAX_SET_ASIDE_BY_RULE):
                yield SetAside(rule, REASONS[rule], change)

    def _unproven_reason(self, classified: ClassifiedChanges) -> str:
        classifier = self._classifier
        if classifier.closing.has_closed_dialog(classifier.latest):
            return "its dialog closed, but nothing shows that the app took the answer"
        if classifier.closing.is_outside and classifier.closing.has_closed_popup(classifier.latest):
            return "a pop-up closed, and may have kept the click from its target"
        if self._is_tick_unreadable:
            return "its tick cannot be read while its menu is closed"
        if _written_bytes(self._monitor.pid) > self._written_bytes:
            return "the app wrote to a file, but nothing shows that"
        return "something changed that cannot be tied to it" if classified.likely_effects else ""

    def _changes_outside_tree(self, classified: ClassifiedChanges) -> list[Change]:
        """Reports transient text, and changes to the focus, the clipboard and the windows."""
        latest, effects = self._classifier.latest, classified.effects
        transients = classified.transients[:MAX_TRANSIENTS]
        changes = [Change("transient", Element(each.role, each.text)) for each in transients]
        focus_change = self._focus_change()
        if focus_change and not effects and not classified.closing:
            changes.append(focus_change)
        if self._session.has_changed_clipboard(self._desktop_at_start):
            changes.append(Change("clipboard"))
        front = latest.front
        if self._action == "switch" and front and self._session.state.front == front.window:
            changes.append(Change("tab", self._refs.describe(front)))
        has_moved_scrollbar = any(effect.element.role == "scrollbar" for effect in effects)
        if self._action == "scroll" and effects and not has_moved_scrollbar:
            changes.append(Change("scroll"))
        if not changes and not effects:
            changes += self._window_changes()
        return changes

    def _focus_change(self) -> Change | None:
        """Reports a caret that enters a field, a new selection, or a focus that a key moved."""
        before, after = self._classifier.baseline.focused, self._classifier.latest.focused
        if not after:
            return None
        if not before or before.id != after.id:
            uses_keyboard = self._action in KEYBOARD_ACTIONS
            # skfiy itself gives the focus to the target of keys.
            is_moved = after.id != id_of(self._target) if uses_keyboard else after.takes_text
            return Change("focus", self._refs.describe(after)) if is_moved else None
        if after.id == self._classifier.commanded_field_id:
            return None
        if after.node.selection and after.node.selection != before.node.selection:
            start, end = sorted(after.node.selection)
            text = "" if after.has("password") else (after.node.value or "")[start:end]
            return Change("selection", replace(self._refs.describe(after), value=None), text)
        return None

    def _window_changes(self) -> Iterator[Change]:
        old_boxes = {window.id: window.box for window in self._classifier.baseline.all_windows}
        for window in self._classifier.latest.windows:
            if window.kind == "tooltip" and self._action != "hover":
                continue
            if window.id not in old_boxes:
                yield Change("look", text=f"a {window.kind} opened")
            elif window.box != old_boxes[window.id]:
                yield Change("look", text=f"a {window.kind} moved or changed its size")

    async def _add_pixel_changes(self, progress: StepProgress, has_settled: bool) -> None:
        classifier = self._classifier
        tiles, is_doubtful = classifier.classify_pixels()
        progress.is_doubtful |= is_doubtful
        if not tiles:
            return
        progress.boxes += bounding_boxes(tiles, classifier.captures)
        is_scroll = self._action == "scroll" or any(
            element.has("offscreen") != previous.has("offscreen")
            for element, previous in moved_elements(classifier.baseline, classifier.latest)
        )
        progress.changes.append(Change("scroll" if is_scroll else "look"))
        if has_settled and classifier.latest.treeless_roots:
            with suppress(TimeoutError, Fault):
                progress.changes += await asyncio.wait_for(self._new_ocr_text(), OCR_SECONDS)

    async def _new_ocr_text(self) -> list[Change]:
        classifier, ocr = self._classifier, self._monitor.ocr
        before, after = await asyncio.gather(
            ocr.add_text(classifier.baseline, classifier.baseline_captures),
            ocr.add_text(classifier.latest, classifier.captures),
        )
        old_texts = {element.name for element in before.elements.values()}
        return [
            Change("appeared", Element("text", element.name))
            for element in after.elements.values()
            if element.ocr_words and element.name not in old_texts
        ]

    def _is_app_working(self, effects: list[ElementChange]) -> bool:
        """Tells whether a window is incomplete, or the effects only show work in progress."""
        baseline, latest = self._classifier.baseline, self._classifier.latest
        if any(not root.window and root.id not in baseline.elements for root in latest.roots):
            return True
        if latest.treeless_roots and not baseline.treeless_roots:
            return True
        shown = [
            element
            for kind, element, _ in effects
            if kind in ("appeared", "changed") and element.root.id in baseline.elements
        ]
        texts = [element.name for element in shown if element.role in ("text", "status")]
        if any(text.endswith(("…", "...")) for text in texts):
            return True
        if any(element.role == "progressbar" and element.node.value for element in shown):
            return time.monotonic() < self._changed_at + ANIMATION_SECONDS / 2
        return len(shown) == len(effects) == 1 and shown[0].has("disabled")


def _written_bytes(pid: int) -> int:
    """Returns how much the process has written to files on disk. macOS does not tell."""
    if sys.platform == "linux":
        with suppress(psutil.Error, ValueError):
            return int(psutil.Process(pid).io_counters().write_bytes)
    return 0


def _to_answer_changes(changes: list[ElementChange], refs: RefRegistry) -> Iterator[Change]:
    """Converts tree changes to an answer's changes. A window or menu stands for its contents."""
    added_or_removed = {
        element.id
        for kind, element, _ in changes
        if kind in ("appeared", "disappeared") and is_main_window(element.window)
    }
    if has_scrolled := any(change.element.role == "scrollbar" for change in changes):
        yield Change("scroll")
    gone = (element for kind, element, _ in changes if kind == "disappeared")
    closed_menus = {menu for item in gone if item.role in MENU_ITEMS and (menu := _menu_of(item))}
    for menu in closed_menus:
        yield Change("disappeared", Element("menu", menu.name))
    toggled = [change.element for change in changes if _only_toggles_enabled(change)]
    if len(toggled) > MAX_ENABLED_CHANGES:  # A toolbar's buttons would crowd out what matters.
        changes = [change for change in changes if not _only_toggles_enabled(change)]
        counts = Counter("disabled" if each.has("disabled") else "enabled" for each in toggled)
        for state, number in counts.items():
            yield Change("look", text=f"controls {state}: {number}")
    for change in changes:
        kind, element, _ = change
        is_in_whole_window = element.parent and element.root.id in added_or_removed
        is_implied = is_in_whole_window and kind in ("appeared", "disappeared")
        if is_implied or element.role == "scrollbar":
            continue
        is_in_closed_menu = element in closed_menus or _menu_of(element) in closed_menus
        if kind == "disappeared" and (has_scrolled or is_in_closed_menu):
            continue
        if reported := _to_answer_change(change, refs):
            yield reported


def _to_answer_change(change: ElementChange, refs: RefRegistry) -> Change | None:
    kind, element, previous = change
    if previous:
        return _describe_update(element, previous, refs)
    if kind == "order":
        return Change(kind, refs.describe(element))
    if kind == "appeared" and element.is_dialog:
        return Change("dialog", replace(refs.describe(element), role="dialog"))
    if not is_listed(element):
        return None
    if kind == "appeared":
        return Change(kind, refs.describe(element, has_ref=element.role != "text"))
    return Change(kind, replace(refs.describe(element, has_ref=False), states=()))


def _describe_update(element: UiElement, previous: UiElement, refs: RefRegistry) -> Change:
    if not element.parent and element.name != previous.name:
        return Change("title", text=element.name, was=previous.name)
    described = refs.describe(element, has_ref=element.role != "text")
    if element.node.name != previous.node.name:
        return Change("changed", described, was=previous.name)
    if element.node.value != previous.node.value:
        old_value = None if element.has("password") else previous.node.value
        return Change("changed", described, was=old_value)
    lost_states = sorted(previous.visible_states - element.visible_states)
    return Change("changed", described, was=", ".join(lost_states) or None)


def _only_toggles_enabled(change: ElementChange) -> bool:
    _, element, previous = change
    if not previous or previous.text != element.text:
        return False
    return previous.visible_states ^ element.visible_states == {"disabled"}


def _menu_of(item: UiElement) -> UiElement | None:
    """Returns the item that opened the element's menu, or else that menu itself."""
    opener = next((each for each in item.ancestors() if each.role in MENU_ITEMS), None)
    return opener or next((each for each in item.ancestors() if each.role == "menu"), None)
