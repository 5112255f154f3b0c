"""Sorts what differs from a step's baseline into its effects and what came by itself."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from skfiy.model.elements import Box
from skfiy.surfaces.native.geometry import is_level_with
from skfiy.surfaces.native.monitor import PROMPT, AppMonitor, Beat, Verdict, tells_the_time
from skfiy.surfaces.native.pixels import Film, Tile, around, changed_tiles, is_blank
from skfiy.surfaces.native.sending import KEYED
from skfiy.surfaces.native.snapshot import (
    BUTTONS,
    CHOICES,
    MENU_ITEMS,
    AppSnapshot,
    Difference,
    UiElement,
    differences,
    id_of,
    moved,
    words_of,
)

ECHO_SECONDS = 20
"""For how long a message that a step brought may still expire."""
STYLED = (*BUTTONS, "combobox", "scrollbar", "progressbar", "slider", "tooltip")
"""These change their looks under the pointer or with the focus. Their states are in the tree."""

Echoes = dict[int, tuple[float, str]]
"""By thing, when a step brought its text, and what it said before."""


@dataclass
class Sorted:
    effects: list[Difference] = field(default_factory=list)
    likely: list[Difference] = field(default_factory=list)
    """Those in doubt that came promptly."""
    transients: list[UiElement] = field(default_factory=list)
    closing: list[Difference] = field(default_factory=list)
    """Of the menu whose item was clicked."""
    tiles: set[Tile] = field(default_factory=set)
    is_doubtful: bool = False


class ChangeClassifier:
    def __init__(
        self, eye: AppMonitor, echoes: Echoes, target: UiElement | None, action: str
    ) -> None:
        self._eye, self._echoes, self._action = eye, echoes, action
        self._is_typing = action in KEYED
        self.base = self.scene = eye.latest
        self.base_film = self.film = eye.film
        self.sent_at = self._filmed_at = time.monotonic()
        self._since, self._stirred = dict(eye.since), dict(eye.stirred)
        self._has_reflowed = False
        self._seen: dict[Hashable, list[Beat]] = defaultdict(list)
        self._absent_at: dict[Hashable, float] = {}
        """When each place was last seen as it had been."""
        self._expired: set[Hashable] = set()
        self.prompt = PROMPT
        """Within this time of the input, what an earlier step brought is taken back by this one."""
        self._passing: dict[tuple[int, str], Difference] = {}
        self._verdicts: dict[Hashable, Verdict] = {}
        self._own = (
            {t.id for t in (target, *target.descendants())} if target and target.parent else set()
        )
        is_in_a_menu = action == "click" and self.base.menu
        self.closing_menus = _open_menus(target) if target and is_in_a_menu else {}
        """What is in the menus that the click closes, whether or not its item does anything."""

    def see(self, scene: AppSnapshot) -> bool:
        """Says whether anything is new, but for what is known to move by itself."""
        before, self.scene = self.scene, scene
        is_late = before.at > self.sent_at + PROMPT
        found = list(differences(before, scene))
        for place, is_numeric in {each.place: each.is_numeric for each in found}.items():
            self._seen[place].append(Beat(scene.at, is_numeric, is_late))
            self._absent_at.setdefault(place, before.at)
        for each in found:
            if each.kind in ("appeared", "changed") and each.thing.role in ("text", "status"):
                self._passing[each.thing.id, words_of(each.thing)] = each
        news = [each for each in found if self._judge(each) != "ambient"]
        is_answer = any(self._judge(each) == "effect" for each in news)
        self._has_reflowed |= bool(found and not is_answer and moved(before, scene))
        is_reshaped = [w.box for w in scene.windows] != [w.box for w in before.windows]
        return bool(news or is_reshaped or (not found and moved(before, scene)))

    def see_pixels(self, film: Film) -> bool:
        is_late, self._filmed_at = self._filmed_at > self.sent_at + PROMPT, time.monotonic()
        if self._has_reflowed:
            # What may have come or gone by itself has pushed other things about.
            self.base_film, self.film, self._has_reflowed = film, film, False
        tiles, self.film = self._changed(self.film, film), film
        for tile in tiles:
            self._seen[tile].append(Beat(self._filmed_at, False, is_late))
        return bool(self._sort_tiles(tiles).tiles)

    def sort(self) -> Sorted:
        found = Sorted()
        for each in differences(self.base, self.scene):
            if each.thing.id in self.closing_menus:
                found.closing.append(each)
                continue
            verdict = self._verdicts[each.place] = self._judge(each)
            found.is_doubtful |= verdict == "doubt"
            found.effects += [each] * (verdict == "effect")
            is_prompt = not any(beat.is_late for beat in self._seen.get(each.place, ()))
            found.likely += [each] * (verdict == "doubt" and is_prompt)
        lasting = {
            (t.id, words_of(t)) for s in (self.base, self.scene) for t in s.elements.values()
        }
        for (id, words), each in self._passing.items():
            if words and (id, words) not in lasting and not each.is_numeric:
                verdict = self._judge(each)
                found.is_doubtful |= verdict == "doubt"
                found.transients += [each.thing] * (verdict == "effect")
        return found

    def sort_pixels(self) -> Sorted:
        return self._sort_tiles(self._changed(self.base_film, self.film))

    def spinners(self) -> list[UiElement]:
        """The signs of work that the step has brought into the windows that were there."""
        found = []
        for thing in self.scene.elements.values():
            was, window = self.base.elements.get(thing.id), thing.window
            if thing.root.id not in self.base.elements or not window:
                continue
            if thing.has("busy") and not (was and was.has("busy")):
                found.append(thing)
            elif thing.role == "progressbar" and thing.node.value is None and thing.box:
                # GTK's spinner is in the tree also while it rests, and then draws nothing.
                before, now = self.base_film.get(window.id), self.film.get(window.id)
                was_resting = not (was and was.box and before and not is_blank(before, was.box))
                found += [thing] * bool(was_resting and now and not is_blank(now, thing.box))
        return found

    def conclude(self, effects: Iterable[Difference]) -> None:
        """Hands on what it has learned to the steps that follow."""
        now, habits = time.monotonic(), self._eye.habits
        for place, beats in self._seen.items():
            if self._verdicts.get(place) == "effect":
                habits.forget(place)
                self._eye.stirred.pop(place, None)
            elif self._verdicts.get(place) == "ambient" and place not in self._expired:
                for beat in beats:
                    habits.note(place, beat)
        for id in [id for id, (at, _) in self._echoes.items() if at < now - ECHO_SECONDS]:
            del self._echoes[id]
        for each in effects:
            if each.kind in ("appeared", "changed"):
                self._echoes[each.thing.id] = now, words_of(each.was) if each.was else ""

    def _judge(self, found: Difference) -> Verdict:
        thing, was = found.thing, found.was
        seen = self._seen.get(found.place) or [Beat(self.scene.at, found.is_numeric)]
        if thing.root.role == "tooltip" or (thing.window and thing.window.kind == "tooltip"):
            return "effect" if self._action == "hover" else "ambient"
        is_whole_window = found.kind != "changed" and not (
            thing.root.id in self.base.elements and thing.root.id in self.scene.elements
        )
        is_renamed = was is not None and was.node.name != thing.node.name
        if is_whole_window or (thing.id in self._own and not is_renamed):
            return "effect"
        if was and found.is_numeric and tells_the_time(words_of(was), words_of(thing)):
            return "ambient"
        is_late = self._absent_at.get(found.place, 0) > self.sent_at + self.prompt
        if is_late and self._is_expiry(found):
            self._expired.add(found.place)
            return "ambient"
        holder = found.place[1] if isinstance(found.place, tuple) else thing.id
        watched = self.sent_at - max(self._since.get(holder, 0), self._stirred.get(found.place, 0))
        return self._eye.habits.judge(found.place, seen, watched, self.scene.at)

    def _is_expiry(self, found: Difference) -> bool:
        """Whether it only takes back what an earlier step brought, as a toast does."""
        if not (echo := self._echoes.get(found.thing.id)):
            return False
        is_back = found.kind == "changed" and words_of(found.thing) in ("", echo[1])
        return found.kind == "disappeared" or (is_back and found.thing.role in ("text", "status"))

    def _changed(self, before: Film, after: Film) -> set[Tile]:
        is_bare = bool(self.scene.bare)
        return changed_tiles(
            before, after, self._masks(), skips_rings=not (is_bare and self._is_typing)
        )

    def _masks(self) -> list[tuple[int, Box]]:
        """All that the tree accounts for, or that changes its looks for no reason of the step's."""
        base, scene, habits = self.base, self.scene, self._eye.habits
        masks = list(self._eye.wet)
        # A clock that grows pushes its neighbours aside.
        pushed = {
            thing.id
            for thing, _ in moved(base, scene)
            if thing.box and any(is_level_with(thing.box, box) for _, box in masks)
        }
        # With the focus go a ring, a caret and the colour of a selection.
        holders = {id_of(base.focused), id_of(scene.focused)}
        refocused = holders if len(holders) > 1 else set()
        for thing in (*base.elements.values(), *scene.elements.values()):
            is_leaf = not any(child.box for child in thing.children)
            is_restless = thing.id in pushed or habits.is_restless(thing.id)
            is_marked = thing.role in CHOICES and (thing.has("focused") or thing.id in self._own)
            is_marked |= thing.id in refocused and thing.takes_text
            is_masked = is_marked or (is_leaf and (is_restless or thing.role in STYLED))
            if is_masked and thing.parent and thing.box and thing.window:
                masks.append((thing.window.id, thing.box))
        if self.closing_menus:
            popups = [window.box for window in base.windows if window.kind == "popup"]
            boxes = popups + [thing.box for thing in self.closing_menus.values() if thing.box]
            masks += [(window.id, box) for window in scene.windows for box in boxes]
        return masks

    def _sort_tiles(self, tiles: set[Tile]) -> Sorted:
        habits, verdicts = self._eye.habits, {}
        since = {
            root.window.id: self._since.get(root.id, 0) for root in self.base.roots if root.window
        }
        for tile in tiles:
            seen = self._seen.get(tile) or [Beat(self._filmed_at, False)]
            watched = self.sent_at - since.get(tile.window, 0)
            verdicts[tile] = self._verdicts[tile] = habits.judge(
                tile, seen, watched, self._filmed_at
            )
        effects = {tile for tile, verdict in verdicts.items() if verdict == "effect"}
        if not self._is_typing:
            # The tens of a clock change too seldom to be learned, but do so beside its ones.
            beside = {
                near for t, v in verdicts.items() if v != "effect" for near in around(t, 4, 1)
            }
            effects -= beside
        return Sorted(tiles=effects, is_doubtful="doubt" in verdicts.values())


def _open_menus(item: UiElement) -> dict[int, UiElement]:
    """Nothing for an item that opens a submenu, or whose own tick may be all that changes."""
    is_plain = item.role == "menuitem" and not item.children and not item.has("checked")
    menus = list(takewhile(lambda above: above.role in ("menu", *MENU_ITEMS), item.ancestors()))
    if not (is_plain and item.box and menus):
        return {}
    return {thing.id: thing for thing in (menus[-1], *menus[-1].descendants())}
