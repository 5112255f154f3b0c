"""Finds all that an action names, and refuses what a person could not do either."""

from contextlib import suppress

from skfiy.core.surface import BeforeMoving, StepRefused
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.policy.gates import is_assent
from skfiy.surfaces.native.backend import Unsupported, Window
from skfiy.surfaces.native.eye import Eye
from skfiy.surfaces.native.finding import Finder, grade_of, no_window, point_of
from skfiy.surfaces.native.geometry import centre, contains
from skfiy.surfaces.native.ladder import KEYED, Errand
from skfiy.surfaces.native.refs import Refs
from skfiy.surfaces.native.scene import CHOICES, CONTROLS, ITEMS, Scene, Thing, is_main

LOOKING = ("hover", "scroll", "right-click")
TYPED_IN = ("textbox", "searchbox", "spinbutton", "slider")
PREFERRED = {"type": TYPED_IN, "fill": TYPED_IN, "select": ("combobox", "listbox", "tablist")}
"""The roles that an action means, of several elements with one name."""
MAX_CHOICES = 20


class Errands:
    def __init__(self, eye: Eye, refs: Refs, finder: Finder) -> None:
        self._eye, self._refs, self._finder = eye, refs, finder
        self.has_scrolled = False
        self.destination: Thing | None = None
        self.focus: int | None = None
        """What had the focus when the app was last in front. From behind, it does not say."""

    async def make(self, intent: Intent, scene: Scene, before_moving: BeforeMoving) -> Errand:
        self.has_scrolled, self.destination = False, None
        if not (front := scene.front) or not front.window:
            raise no_window()
        if intent.action in ("switch", "close"):
            root = self._window(intent.tab, scene) if intent.tab else front
            return Errand(intent, root, root.window)
        if intent.action in ("accept", "dismiss"):
            return self._answer(intent, scene, front)
        if intent.target:
            return await self._aimed(intent, intent.target, scene, before_moving)
        if intent.action == "scroll":
            areas = [
                t for t in front.descendants() if t.role in ("scrollarea", "listbox") and t.box
            ]
            area = max(
                areas, key=lambda t: t.box.width * t.box.height if t.box else 0, default=front
            )
            return Errand(intent, area, front.window, point_of(area, None))
        return self._unaimed(intent, scene, front)

    def _unaimed(self, intent: Intent, scene: Scene, front: Thing) -> Errand:
        thing = scene.focused or scene.things.get(self.focus or 0)
        if thing and thing.root is not front:
            thing = None
        # Keys for a focus that nobody can name could be a password, or press any button.
        chord = intent.chord
        is_for_window = chord and (chord.key == "Escape" or set(chord.modifiers) - {"Shift"})
        is_known = bool(thing or is_for_window or front.has("active") or front in scene.bare)
        return Errand(intent, thing, front.window, has_focus=is_known or bool(scene.menu))

    async def _aimed(
        self, intent: Intent, query: TargetQuery, scene: Scene, pause: BeforeMoving
    ) -> Errand:
        prefer = PREFERRED.get(intent.action, CONTROLS)
        thing = await self._reach(await self._finder.find(query, scene, prefer), pause)
        scene = self._eye.latest
        point = point_of(thing, query)
        self._check(thing, intent, scene)
        errand = Errand(intent, thing, thing.window, point)
        if point and (top := _window_at(point, scene)) and top.kind == "popup":
            if not _is_in(top, thing):
                fix = "Close it first: skfiy act press --key Escape"
                raise self._refusal(Status.NOT_VISIBLE, thing, "an open menu covers it", fix)
            errand.window = top
        if intent.action in KEYED:
            focused = scene.focused or scene.things.get(self.focus or 0)
            errand.has_focus = not thing.parent or (focused is not None and focused.id == thing.id)
            errand.window = thing.window
        if intent.action == "select":
            errand.option = await self._option(thing, intent.text or "")
            errand.point = point if errand.option.has("hidden") else point_of(errand.option, None)
        if intent.destination:
            self.destination = end = await self._finder.find(intent.destination, scene)
            if not (to := point_of(end, intent.destination)):
                raise self._refusal(Status.NOT_VISIBLE, end, "it is not on screen", "Scroll to it.")
            errand.to = to
        return errand

    async def _reach(self, thing: Thing, before_moving: BeforeMoving) -> Thing:
        """Scrolls to it, where that can be done without input."""
        eye = self._eye
        if thing.has("offscreen") and "reveal" in thing.node.verbs:
            await before_moving()
            with suppress(Unsupported):
                await eye.backend.perform(eye.pid, thing.node.key, "reveal", "")
                self.has_scrolled, eye.is_in_step = True, True
                try:
                    scene = await eye.look()
                finally:
                    eye.is_in_step = False
                eye.reshaped_at = scene.at
                return scene.things.get(thing.id, thing)
        return thing

    def _check(self, thing: Thing, intent: Intent, scene: Scene) -> None:
        root = scene.things.get(thing.root.id)
        if root and (dialog := scene.blocker(root)):
            refusal = self._refusal(Status.NOT_VISIBLE, thing, "it is covered", "Answer it first.")
            refusal.cover = self._refs.element(dialog)
            raise refusal
        menus = [above for above in thing.ancestors() if above.role in ITEMS]
        is_disabled = any(each.has("disabled") for each in (thing, *menus))
        if is_disabled and intent.action not in LOOKING:
            fix = "Find out what the app needs first."
            raise self._refusal(Status.NOT_ENABLED, thing, "it is disabled", fix)
        if intent.action in ("fill", "type") and thing.has("readonly"):
            raise self._refusal(Status.NOT_ENABLED, thing, "it is read-only", "Choose another.")
        if intent.action == "fill" and not (thing.takes_text or thing.role == "slider"):
            fix = "Name a text field. For a list use select, and where the app has no tree, type."
            refusal = self._refusal(Status.NOT_ENABLED, thing, "it takes no text", fix)
            refusal.may_pass = False
            raise refusal
        opens_more = thing.role in ITEMS and thing.children
        if thing.has("hidden") and (
            intent.action != "click" or opens_more or thing.role == "option"
        ):
            opener = next((a for a in thing.ancestors() if a.box and a.role in CONTROLS), thing)
            fix = f"Open it first: skfiy act click --ref {self._refs.element(opener).ref}"
            refusal = self._refusal(Status.NOT_VISIBLE, thing, "it is in a closed menu", fix)
            refusal.may_pass = False
            raise refusal

    async def _option(self, field: Thing, text: str) -> Thing:
        full = (await self._eye.with_menus()).things.get(field.id, field)
        options = [t for t in full.descendants() if t.role in (*CHOICES, *ITEMS, "tab") and t.name]
        grades = {t: grade for t in options if (grade := grade_of(text, t.name)) is not None}
        found = [t for t in grades if grades[t] == min(grades.values())]
        if len(found) != 1:
            status = Status.AMBIGUOUS if found else Status.NOT_FOUND
            reason = f"{len(found) or 'none'} of its options fit that text"
            refusal = self._refusal(status, field, reason, "Give the whole name of one.")
            shown = (found or options)[:MAX_CHOICES]
            refusal.candidates = [self._refs.element(each, has_ref=False) for each in shown]
            refusal.may_pass = not options
            raise refusal
        if found[0].has("disabled"):
            raise self._refusal(Status.NOT_ENABLED, found[0], "it is disabled", "Choose another.")
        return found[0]

    def _answer(self, intent: Intent, scene: Scene, front: Thing) -> Errand:
        if intent.text is not None:
            fix = "Fill the dialog's field first, then accept."
            raise BadInput("usage", "In a desktop app, accept takes no text.", fix)
        if not front.is_dialog:
            fix = "Run `skfiy observe` to see what is there."
            raise StepRefused(Status.NOT_FOUND, "no dialog is open", fix, may_pass=True)
        if intent.action == "dismiss":
            escape = Intent("press", chord=Chord("Escape"), foreground=intent.foreground)
            return Errand(escape, front, front.window)
        buttons = front.buttons
        # The default button of a dangerous question is often Cancel.
        agreeing = [button for button in buttons if is_assent(button.name)]
        button = agreeing[0] if len(agreeing) == 1 else None
        if not button and (default := front.default_button) and default is _last(buttons):
            button = default
        if not button:
            candidates = [self._refs.element(each) for each in buttons[-MAX_CHOICES:]]
            reason = "no one button of the dialog accepts it"
            raise StepRefused(Status.AMBIGUOUS, reason, "Click one.", candidates=candidates)
        return Errand(intent, button, front.window, point_of(button, None))

    def _window(self, tab: str, scene: Scene) -> Thing:
        roots = [root for root in scene.roots if is_main(root.window)]
        if found := next((root for root in roots if self._refs.element(root).ref == tab), None):
            return found
        candidates = [self._refs.element(root) for root in roots]
        reason, fix = f"the app has no window {tab}", "Give a window's ref as --tab."
        raise StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates)

    def _refusal(self, status: Status, thing: Thing, reason: str, fix: str) -> StepRefused:
        element = self._refs.element(thing)
        return StepRefused(status, reason, fix, element, may_pass=True, box=thing.box)


def _window_at(point: Point, scene: Scene) -> Window | None:
    return next((w for w in scene.windows if w.kind != "tooltip" and contains(w.box, point)), None)


def _is_in(popup: Window, thing: Thing) -> bool:
    is_item = any(above.role in ("menu", "combobox", *ITEMS) for above in thing.ancestors())
    return thing.window == popup or is_item


def _last(buttons: list[Thing]) -> Thing:
    """The one furthest to the right, where GTK and macOS put the button that goes ahead."""
    return max(buttons, key=lambda button: centre(button.box).x if button.box else 0)
