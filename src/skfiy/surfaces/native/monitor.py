"""Reads an app on demand, and also between steps to learn what changes by itself.

A desktop app does not report what caused a change, so the history of each location is the only
evidence. A location is an element, an element's list of children, or a tile of pixels.
"""

import asyncio
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar

from skfiy.model.elements import Box
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.native.backend import AppNotResponding, Backend
from skfiy.surfaces.native.ocr import WindowTextReader
from skfiy.surfaces.native.pixels import Captures, capture_windows, changed_tiles
from skfiy.surfaces.native.snapshot import (
    AppSnapshot,
    ElementChange,
    IdentityTracker,
    build_snapshot,
    diff_snapshots,
)

T = TypeVar("T")

MAX_NODES = 2500
ACTIVE_SECONDS = 5
"""For this long after a step, the app is polled at the faster rate."""
ACTIVE_POLL_SECONDS = 0.3
IDLE_POLL_SECONDS = 1.7
"""This interval is not a multiple of a caret's blink or a clock's tick."""
RETRY_SECONDS = 0.05
REPAINT_SECONDS = 0.7
TICK_SECONDS = 1.3
"""A clock that shows seconds changes at least once in this time."""
RESPONSE_SECONDS = 0.2
"""A change within this time of an input is taken as the app's response to it."""
MAX_PERIOD_SECONDS = 4.0
"""Changes that are further apart than this are not suspected of being periodic."""
EVENTS_PER_LOCATION = 4
MAX_LOCATIONS = 50_000

ChangeCause = Literal["step", "ambient", "unknown"]
"""What caused a change. An ambient change is one that the app made by itself."""


class AppMonitor:
    """Takes the snapshots and captures of one app, and keeps the latest of each."""

    def __init__(self, backend: Backend, pid: int, env: Mapping[str, str], is_frame: bool) -> None:
        """With `is_frame`, the app's web pages are left out, because another surface reads them."""
        self.backend, self.pid, self.is_frame = backend, pid, is_frame
        self.ambient = AmbientChanges()
        self.ocr = WindowTextReader(env)
        self.latest = AppSnapshot([], [], [], 0)
        self.captures: Captures = {}
        self.first_seen_at: dict[int, float] = {}
        """The time at which each current element was first seen, by its id."""
        self.ticked_at: dict[Hashable, float] = {}
        """The time of each location's recent numeric change, unless a step caused it."""
        self.pending_repaints: dict[tuple[int, Box], float] = {}
        """The window ids and boxes where the tree has just changed and the pixels may lag."""
        self.is_in_step = False
        self.step_ended_at = time.monotonic()
        self.layout_changed_at = time.monotonic()
        """The time at which a window last opened, closed, scrolled or came to the front."""
        self._identities = IdentityTracker()
        self._latest_with_menus: AppSnapshot | None = None
        self._lock = asyncio.Lock()

    async def snapshot(self, max_age: float = 0) -> AppSnapshot:
        """Returns a snapshot at most `max_age` seconds old. A frozen app is retried for ever."""
        oldest = time.monotonic() - max_age
        while True:
            try:
                return await self.try_snapshot(oldest)
            except AppNotResponding:
                await asyncio.sleep(RETRY_SECONDS)

    async def try_snapshot(self, oldest: float | None = None) -> AppSnapshot:
        """Returns a snapshot taken at `oldest` or later. Raises `AppNotResponding`."""
        if oldest is None:
            oldest = time.monotonic()
        async with self._lock:
            if self.latest.taken_at < oldest:
                snapshot = await self._read_snapshot(menus=False)
                self._record_changes(self.latest, snapshot)
                self.latest = snapshot
            return self.latest

    async def snapshot_with_menus(self) -> AppSnapshot:
        """Takes a snapshot that includes the items of closed menus and lists."""
        async with self._lock:
            while True:
                with suppress(AppNotResponding):
                    self._latest_with_menus = await self._read_snapshot(menus=True)
                    return self._latest_with_menus
                await asyncio.sleep(RETRY_SECONDS)

    async def wait_until(self, condition: Callable[[AppSnapshot], T], seconds: float) -> T:
        """Polls until the condition's result is true or the time is up, and returns that result."""
        deadline = time.monotonic() + seconds
        while not (result := condition(await self.snapshot())) and time.monotonic() < deadline:
            await self.wait_for_change(RETRY_SECONDS)
        return result

    async def wait_for_change(self, seconds: float) -> bool:
        """Returns True as soon as the app has reported a change since the latest snapshot."""
        return await self.backend.wait_for_change(self.pid, seconds)

    async def add_ocr_text(self, snapshot: AppSnapshot) -> AppSnapshot:
        """Adds the text of the windows that have no accessibility tree."""
        if not snapshot.treeless_roots:
            return snapshot
        return await self.ocr.add_text(snapshot, await self.capture(snapshot))

    async def capture(self, snapshot: AppSnapshot) -> Captures:
        """Captures the app's windows, except those that show another surface's web page."""
        was_in_step = self.is_in_step
        page_windows = [root.window for root in snapshot.page_hosts]
        windows = [window for window in snapshot.windows if window not in page_windows]
        captures = await capture_windows(self.backend, windows)
        if not (was_in_step or self.is_in_step):
            event = ChangeEvent(time.monotonic(), is_numeric=False)
            for tile in changed_tiles(self.captures, captures):
                self.ambient.record(tile, event)
        self.captures = captures
        return captures

    async def poll_between_steps(self) -> None:
        """Keeps reading the app while no step is running, until it is cancelled."""
        while True:
            is_active = time.monotonic() < self.step_ended_at + ACTIVE_SECONDS
            await asyncio.sleep(ACTIVE_POLL_SECONDS if is_active else IDLE_POLL_SECONDS)
            started = time.monotonic()
            if not self.is_in_step and started > self.latest.taken_at + ACTIVE_POLL_SECONDS / 2:
                with suppress(AppNotResponding, SkfiyError):
                    await self.capture(await self.try_snapshot())
                # Reading a large tree keeps the app busy, so a slow read earns a longer pause.
                await asyncio.sleep(min(2 * (time.monotonic() - started), IDLE_POLL_SECONDS))

    @contextmanager
    def own_changes(self) -> Iterator[None]:
        """Keeps what skfiy itself changes meanwhile from being recorded as ambient."""
        was_in_step, self.is_in_step = self.is_in_step, True
        try:
            yield
        finally:
            self.is_in_step = was_in_step

    def end_step(self) -> None:
        self.is_in_step = False
        self.step_ended_at = time.monotonic()

    async def _read_snapshot(self, menus: bool) -> AppSnapshot:
        started = time.monotonic()
        tree = await self.backend.tree(self.pid, MAX_NODES, menus, not self.is_frame)
        snapshot = build_snapshot(tree, await self.backend.windows(), self.pid, started)
        if self.is_frame:
            snapshot.remove_pages()
        self._identities.assign_ids(snapshot, self._latest_with_menus, self.latest)
        return snapshot

    def _record_changes(self, before: AppSnapshot, after: AppSnapshot) -> None:
        now = time.monotonic()
        self.first_seen_at = {id: self.first_seen_at.get(id, now) for id in after.elements}
        if [window.id for window in after.windows] != [window.id for window in before.windows]:
            self.layout_changed_at = now
        changes = list(diff_snapshots(before, after)) if before.roots else []
        self.ticked_at = _newer_than(now - TICK_SECONDS, self.ticked_at)
        self.ticked_at |= {change.location: now for change in changes if change.is_numeric}
        if not self.is_in_step:
            for location, is_numeric in numeric_by_location(changes).items():
                self.ambient.record(location, ChangeEvent(now, is_numeric))
            self.pending_repaints = _newer_than(now - REPAINT_SECONDS, self.pending_repaints)
        for change in changes:
            if change.kind == "order":
                continue
            for element in (change.element, change.previous):
                if element and element.parent and element.window and element.box:
                    self.pending_repaints[element.window.id, element.box] = now


class ChangeEvent(NamedTuple):
    """The time and kind of one change to an element, a list of children or a tile of pixels."""

    at: float
    is_numeric: bool
    is_late: bool = False
    """The change came during a step, but too long after the input to be a direct response."""


class AmbientChanges:
    """The recent history of the changes that an app made by itself, by location."""

    def __init__(self) -> None:
        self._events: dict[Hashable, list[ChangeEvent]] = {}

    def record(self, location: Hashable, event: ChangeEvent) -> None:
        """Adds a change that the app made by itself to a location's history."""
        if len(self._events) > MAX_LOCATIONS:
            self._events.clear()
        self._events[location] = [*self._events.get(location, []), event][-EVENTS_PER_LOCATION:]

    def forget(self, location: Hashable) -> None:
        """Drops the history of a location that has turned out to respond to input."""
        self._events.pop(location, None)

    def keeps_changing(self, location: Hashable, is_numeric: bool = True) -> bool:
        """Tells whether the location changes regularly, and has not missed three periods."""
        events = self._events.get(location, [])
        ticks = [event for event in events if event.is_numeric]
        if is_numeric and len(ticks) >= 2:
            events = ticks
        elif len(events) - len(ticks) < 3:
            return False
        period = (events[-1].at - events[0].at) / (len(events) - 1)
        return time.monotonic() - events[-1].at < 3 * max(period, TICK_SECONDS)

    def classify(
        self, location: Hashable, events: Sequence[ChangeEvent], watched_seconds: float, now: float
    ) -> ChangeCause:
        """Decides what caused the changes that a location showed during a step.

        `watched_seconds` is how long the location was watched before the step. If it may be a
        clock, the cause is unknown for one more period, and ambient if the change then recurs.
        """
        first = events[0]
        is_numeric = all(event.is_numeric for event in events)
        if self.keeps_changing(location, is_numeric):
            return "ambient"
        earlier = [each for each in self._events.get(location, []) if each.is_numeric == is_numeric]
        gap = first.at - earlier[-1].at if earlier else None
        if gap is not None and gap < MAX_PERIOD_SECONDS:
            period = max(TICK_SECONDS, gap * 1.25)
        elif watched_seconds < TICK_SECONDS or (is_numeric and (first.is_late or earlier)):
            period = TICK_SECONDS
        else:
            return "step"
        # Events that follow each other at once are stages of a single change.
        pauses = [
            pair for pair in pairwise(events) if pair[1].at - pair[0].at > RESPONSE_SECONDS / 2
        ]
        occasions = len(pauses) + 1
        if occasions >= (2 if is_numeric else 3) or len(events) > 8:
            return "ambient"
        return "unknown" if now < first.at + period * min(occasions, 2) else "step"


def numeric_by_location(changes: list[ElementChange]) -> dict[Hashable, bool]:
    """Maps each changed location in the tree to whether only numbers in its text changed."""
    return {change.location: change.is_numeric for change in changes}


def _newer_than(oldest: float, times: dict[T, float]) -> dict[T, float]:
    return {key: at for key, at in times.items() if at > oldest}
