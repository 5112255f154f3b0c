"""One desktop app, as the guard sees it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import quote

from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    FieldState,
    HasFields,
    HasHistory,
    HasStartUp,
    Screenshot,
    ScreenshotWithheld,
    SharesDesktop,
    StepRefused,
    StepWatcher,
    Surface,
    Target,
    View,
)
from skfiy.model.actions import InputKind, actions_of
from skfiy.model.answers import InspectResult, TabInfo
from skfiy.model.commands import Inspect
from skfiy.model.dashboard import DASHBOARD_TITLE
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Finding, Status
from skfiy.surfaces.native.backend import DesktopApp, format_shortcut
from skfiy.surfaces.native.classifier import Echoes
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.pixels import develop
from skfiy.surfaces.native.sending import KEYED, Errand, Hands, Ladder, Way
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import CHOICES, AppSnapshot, UiElement, id_of, is_main_window
from skfiy.surfaces.native.targets import Errands, Finder
from skfiy.surfaces.native.triggers import CommandLine, triggers_of
from skfiy.surfaces.native.view import Refs, outline, squeeze
from skfiy.surfaces.native.watcher import StartWatch, StepWatch
from skfiy.surfaces.terminal.line import KeyResult

FRESH = 0.04
FRAME_REF_PREFIX = "n"
"""Starts a ref where `e` is taken by the app's page."""
TREE_SECONDS = 1.5
"""How long a window that has just opened gets to offer a tree."""
NO_TREE = (
    "{} offers no accessibility tree, so its text is read by OCR, which can misread, and input "
    "needs the real pointer and keyboard. If it has a tree to offer, start it with --launch; "
    "Chromium and Electron apps also need --force-renderer-accessibility."
)
TICKED = ("checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio")


class NativeSurface(Surface, HasStartUp, HasFields, HasHistory, SharesDesktop):
    actions = actions_of(
        InputKind.POINTER, InputKind.KEYS, InputKind.VALUE, InputKind.DIALOG, InputKind.TAB
    )
    is_frame = False

    def __init__(
        self,
        app: DesktopApp,
        eye: AppMonitor,
        seat: DesktopSession,
        findings: list[Finding],
        is_launched: bool,
    ) -> None:
        self.app = app
        self._eye, self._seat, self._findings = eye, seat, findings
        self._refs = Refs(eye.habits, FRAME_REF_PREFIX if eye.is_frame else "e")
        self._finder = Finder(eye, self._refs)
        self._errands = Errands(eye, self._refs, self._finder)
        self._ladder = Ladder(eye.backend, seat)
        self._hands = Hands(eye, seat, self._ladder)
        self._commands = CommandLine(app, is_launched)
        self._echoes: Echoes = {}
        self._next: tuple[Errand, Way, KeyResult] | None = None
        """What the latest aim has found, for `arm` and `send`."""
        self._watch: StepWatch | None = None
        self._entered: dict[int, str] = {}
        """What was typed into each password field."""
        self._typed_blindly: list[str] = []
        self._has_told_of_ocr = False

    @property
    def url(self) -> str:
        return f"app:{quote(self.app.name)}"

    async def load(self, url: str) -> StepWatcher:
        return StartWatch(self._eye, TREE_SECONDS)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        eye, scene = self._eye, await self._look()
        if scene.bare and not self._has_told_of_ocr:
            self._has_told_of_ocr = True
            self._findings.append(Finding("other", NO_TREE.format(self.app.name)))
        scene = await eye.with_words(scene)
        scope = await self._finder.by_ref(within, scene) if within else None
        if not scene.bare and (find or (scope and scope.role in ("menuitem", "combobox"))):
            scene = await eye.with_menus()
            scope = scope and scene.elements.get(scope.id, scope)
        lines = outline(scene, self._refs, find, scope)
        return View(self.url, _title(scene), lines, 0 if find or within else scene.left_out)

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        eye = self._eye
        if eye.is_in_step:
            raise ScreenshotWithheld("a step is under way")
        film = await eye.shoot(scene := await self._look())
        if not film:
            raise ScreenshotWithheld("the app has no window on screen")
        if scene.bare:
            scene = await eye.reader.add_words(scene, film)
        # OCR may misread the one character that would give a secret away, and reads no canvas.
        if any(map(is_secret, [*_texts(scene), *self._typed_blindly])):
            raise ScreenshotWithheld("a secret may be readable on screen")
        return await asyncio.to_thread(develop, film, self._seat.desk.screen)

    async def inspect(self, command: Inspect) -> InspectResult:
        if command.what != "tabs" or command.request:
            message = "A desktop app has no console or requests to show."
            raise BadInput("usage", message, "`skfiy inspect tabs` lists its windows.")
        scene = await self._look()
        roots = [root for root in scene.roots if is_main_window(root.window)]
        refs = [self._refs.element(root).ref or "" for root in roots]
        tabs = zip(refs, roots, strict=True)
        return InspectResult(
            tabs=[TabInfo(ref, self.url, r.name, r is scene.front) for ref, r in tabs]
        )

    async def title(self) -> str:
        return _title(await self._look())

    async def shows(self, text: str) -> bool:
        scene = await self._eye.with_words(await self._look())
        return any(squeeze(text) in squeeze(each) for each in _texts(scene))

    async def locate(self, query: TargetQuery) -> Target:
        return self._refs.target(await self._finder.find(query, await self._look()))

    async def field(self, target: Target) -> FieldState | None:
        id = self._refs.id_of(target.element.ref) or 0
        thing = (await self._look()).elements.get(id)
        if not thing and target.element.role.startswith("menuitem"):
            thing = (await self._eye.with_menus()).elements.get(id)
        if not thing:
            return None
        is_toggle = thing.role in TICKED or thing.role == "button"
        checked = thing.has("checked") or thing.has("pressed") if is_toggle else None
        chosen = [
            t.name for t in thing.descendants() if t.role in (*CHOICES, "tab") and t.has("selected")
        ]
        values = chosen if thing.node.value is None else [thing.node.value]
        # A password field tells only how much is in it.
        if thing.has("password") and len(self._entered.get(id, "")) == len(thing.node.value or ""):
            values = [self._entered.get(id, "")]
        return FieldState(values, checked, thing.has("password"))

    async def text_fields(self) -> list[Target]:
        elements = (await self._look()).elements.values()
        return [self._refs.target(thing) for thing in elements if thing.takes_text]

    async def resume_after_approval(self) -> None:
        await self._seat.resume_after_approval()

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        await self._seat.check()
        scene = await self._look(max_age=0)
        errand = await self._errands.make(intent, scene, before_moving)
        await self._check_way(errand)
        way = await self._ladder.way(errand)
        if not errand.has_focus and not errand.thing and way.window:
            # It names its focus only once it is in front, and the gate must know it.
            await before_moving()
            await self._seat.come_forward(way.window, None)
            await self._eye.backend.wait(self._eye.pid, 0.2)
            errand = await self._errands.make(intent, await self._look(max_age=0), before_moving)
        thing, scene = errand.thing, self._eye.latest
        others = filter(None, [errand.option, self._errands.destination])
        triggers = await triggers_of(errand.intent, thing, others, scene, self._eye)
        typed = self._commands.follow(errand.intent, thing, scene)
        self._next = errand, way, typed
        window = thing.root if thing else scene.front
        # In a browser, only the window's title tells that it is skfiy's own.
        own = (DASHBOARD_TITLE,) * bool(window and DASHBOARD_TITLE in window.name)
        names = (*own, *self.app.names)
        return Aim(
            replace(triggers, app=names, command=typed.command, concern=typed.concern),
            self._refs.target(thing) if thing else None,
            errand.point,
            thing.box if thing else None,
            self._errands.has_scrolled,
            rung=way.rung,
            destination=self._refs.target(end) if (end := self._errands.destination) else None,
        )

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        assert self._next
        errand, way, _ = self._next
        before = self._eye.latest
        scene = await self._hands.get_ready(way, hovers=intent.action != "hover")
        thing = errand.thing
        if thing and thing.id in before.elements and not _is_alike(thing, scene, way):
            reason = "it changed just as the input was to go"
            raise StepRefused(
                Status.NOT_VISIBLE, reason, "Wait until it keeps still.", may_pass=True
            )
        if id_of(scene.modal) != id_of(before.modal):
            raise StepRefused(
                Status.NOT_VISIBLE, "a dialog came or went", "Try again.", may_pass=True
            )
        await self._seat.check()
        if way.rung == "foreground" and way.window and not way.on_window:
            await self._seat.come_forward(way.window, way.point)
        thing = thing and scene.elements.get(thing.id, thing)
        action = intent.action
        self._watch = StepWatch(self._eye, self._seat, self._refs, self._echoes, thing, action)
        return self._watch

    async def send(self, intent: Intent, aim: Aim) -> None:
        assert self._next
        assert self._watch
        errand, way, typed = self._next
        self._remember(errand)
        self._commands.line = typed.line
        await self._hands.deliver(way)
        self._watch.sent(is_handled=bool(way.inputs))

    def take_findings(self) -> list[Finding]:
        findings, self._findings = self._findings, []
        return findings

    async def _look(self, max_age: float = FRESH) -> AppSnapshot:
        eye = self._eye
        # In a step, conditions are about the scene that the judge has just seen.
        scene = eye.latest if eye.is_in_step and max_age else await eye.look(max_age)
        if scene.focused:
            self._errands.focus = scene.focused.id
        return scene

    async def _check_way(self, errand: Errand) -> None:
        if errand.window and errand.intent.action not in ("switch", "close"):
            point = None if errand.intent.action in KEYED else errand.point
            await self._seat.check_way(self._eye.latest.stack, errand.window, point)

    def _remember(self, errand: Errand) -> None:
        intent, thing, text = errand.intent, errand.thing, errand.intent.text or ""
        if thing and thing.has("password") and text:
            kept = self._entered.get(thing.id, "") if intent.action == "type" else ""
            self._entered[thing.id] = (kept if thing.node.value else "") + text.rstrip("\n")
        if text and _may_hide(thing, self._eye.latest):
            self._typed_blindly.append(text)
        is_only_text = intent.action in ("type", "fill") and not {"\t", "\n"} & set(text)
        if not is_only_text:
            self._errands.focus = None


def _title(scene: AppSnapshot) -> str:
    return scene.front.name if scene.front else ""


def _texts(scene: AppSnapshot) -> Iterator[str]:
    for thing in scene.elements.values():
        if thing.parent and thing.role not in ("scrollbar", "progressbar"):
            yield thing.node.name
            yield "" if thing.has("password") else thing.node.value or ""
    for root in scene.roots:
        yield " ".join(child.name for child in root.children if child.words)


def _may_hide(target: UiElement | None, scene: AppSnapshot) -> bool:
    """Whether what is typed there may come to be drawn where the tree does not tell of it."""
    if scene.bare or not target or not target.takes_text:
        return True
    return not target.has("password") and any(t.role == "canvas" for t in scene.elements.values())


def _is_alike(thing: UiElement, scene: AppSnapshot, way: Way) -> bool:
    now = scene.elements.get(thing.id)
    if not now or now.has("disabled") != thing.has("disabled"):
        return False
    is_named_alike = not thing.parent or thing.role == "text" or now.name == thing.name
    return is_named_alike and (not way.point or now.box == thing.box)


class NativeFrame(NativeSurface):
    is_frame = True

    @property
    def cover(self) -> Element | None:
        """The modal dialog or the open menu that keeps input from the page, when last seen."""
        scene = self._eye.latest
        if scene.modal and scene.modal not in scene.hosts:
            return self._refs.element(scene.modal)
        return Element("menu") if scene.menu else None

    @property
    def has_dialog(self) -> bool:
        scene = self._eye.latest
        return scene.front is not None and scene.front not in scene.hosts

    @property
    def is_in_step(self) -> bool:
        return self._eye.is_in_step

    async def find_cover(self) -> Element | None:
        await self._eye.look()
        return self.cover

    async def check_desktop(self) -> None:
        await self._seat.check()

    async def has_shortcut(self, chord: Chord) -> bool:
        elements = (await self._eye.with_menus()).elements.values()
        return any(thing.node.shortcut == format_shortcut(chord) for thing in elements)

    async def stand_by(self, intent: Intent) -> StepWatch:
        """Takes the baseline for an input that goes to the page."""
        await self._seat.before_input(moves_pointer=False)
        await self._eye.shoot(await self._look())
        # The page judges its own focus and scrolling.
        action = intent.action if intent.action == "hover" else "click"
        watch = StepWatch(self._eye, self._seat, self._refs, self._echoes, None, action)
        watch.sent()
        return watch
