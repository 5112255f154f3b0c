"""The surface for a desktop app, and its variant for the native frame around a web page."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from urllib.parse import quote

from skfiy.core.launch import LaunchedProgram
from skfiy.core.probes import Unreadable
from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    FieldState,
    HasElements,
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
from skfiy.model.actions import InputKind
from skfiy.model.answers import InspectResult, TabInfo
from skfiy.model.commands import Inspect
from skfiy.model.dashboard import DASHBOARD_TITLE
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput, Fault
from skfiy.model.fixes import Call, Fix, Flag, spell
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Finding, Status
from skfiy.surfaces.native.backend import DesktopApp, format_shortcut
from skfiy.surfaces.native.classifier import StepHistory
from skfiy.surfaces.native.dispatcher import InputDispatcher
from skfiy.surfaces.native.failures import PrintedErrors
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.pixels import Captures, compose_screenshot
from skfiy.surfaces.native.sending import SENDERS, InputPlan
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import CHOICES, AppSnapshot, UiElement, id_of
from skfiy.surfaces.native.targets import (
    TYPING_ACTIONS,
    ElementFinder,
    ResolvedAction,
    TargetResolver,
)
from skfiy.surfaces.native.triggers import TerminalAppTracker, triggers_of
from skfiy.surfaces.native.view import RefRegistry, collapse_spaces, outline
from skfiy.surfaces.native.watcher import NativeStartWatcher, NativeStepWatcher
from skfiy.surfaces.terminal.line import InputLine

MAX_SNAPSHOT_AGE = 0.04
FRAME_REF_PREFIX = "n"
"""The prefix of a native frame's refs. The page inside the frame uses `e`."""


class NativeSurface(Surface, HasStartUp, HasFields, HasElements, HasHistory, SharesDesktop):
    """Operates one desktop app."""

    actions = tuple(SENDERS)
    is_frame = False

    def __init__(
        self,
        app: DesktopApp,
        monitor: AppMonitor,
        session: DesktopSession,
        findings: list[Finding],
        is_launched: bool,
    ) -> None:
        self.app = app
        self._monitor, self._session, self._findings = monitor, session, findings
        self._refs = RefRegistry(monitor.ambient, FRAME_REF_PREFIX if self.is_frame else "e")
        self._finder = ElementFinder(monitor, self._refs)
        self._resolver = TargetResolver(monitor, self._refs, self._finder)
        self._dispatcher = InputDispatcher(monitor, session)
        self._terminal = TerminalAppTracker(app, is_launched)
        self._history, self._errors = StepHistory(), PrintedErrors()
        self._aimed: tuple[ResolvedAction, InputPlan, InputLine] | None = None
        """What the latest `aim` has worked out, for `arm` and `send`."""
        self._watcher: NativeStepWatcher | None = None
        self._typed_passwords: dict[int, str] = {}
        """The text that was typed into each password field, by the field's id."""
        self._untraceable_texts: list[str] = []
        """The typed texts that the app may draw on screen without listing them in its tree."""
        self._has_warned_of_ocr = False
        self._has_used_ocr = False

    def follow_errors(self, program: LaunchedProgram) -> None:
        """Makes the errors that the launched app prints during a step that step's failures."""
        self._errors.program = program

    def take_ocr_use(self) -> bool:
        has_used, self._has_used_ocr = self._has_used_ocr, False
        return has_used

    @property
    def url(self) -> str:
        return f"app:{quote(self.app.name)}"

    async def load(self, url: str) -> StepWatcher:
        return NativeStartWatcher(self._monitor)

    async def view(self, size: int, find: str | None = None, within: str | None = None) -> View:
        snapshot = await self._recent_snapshot()
        if snapshot.treeless_roots and not self._has_warned_of_ocr:
            self._has_warned_of_ocr = True
            self._findings.append(_no_tree_finding(self.app))
        snapshot = await self._monitor.add_ocr_text(snapshot)
        scope = await self._finder.find_by_ref(within, snapshot) if within else None
        needs_menus = find or (scope and scope.role in ("menuitem", "combobox"))
        if needs_menus and not snapshot.treeless_roots:
            if find:
                await self._finder.seek_row(find, snapshot)
            snapshot = await self._monitor.snapshot_with_menus()
            scope = scope and snapshot.elements.get(scope.id, scope)
        lines = outline(snapshot, self._refs, find, scope)
        left_out = 0 if find or within else snapshot.left_out
        return View(self.url, _front_title(snapshot), lines, left_out)

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        if self._monitor.is_in_step:
            raise ScreenshotWithheld("a step is under way")
        snapshot = await self._recent_snapshot()
        captures = await self._capture_windows(snapshot)
        if snapshot.treeless_roots:
            snapshot = await self._monitor.ocr.add_text(snapshot, captures)
        # Typed text is checked too, as OCR may misread a secret and does not read a canvas.
        if any(map(is_secret, [*_visible_texts(snapshot), *self._untraceable_texts])):
            raise ScreenshotWithheld("a secret may be readable on screen")
        return await asyncio.to_thread(compose_screenshot, captures, self._session.state.screen)

    async def inspect(self, command: Inspect) -> InspectResult:
        if command.what != "tabs" or command.request:
            message = "A desktop app has no console or requests to show."
            raise BadInput("usage", message, Fix("{} lists its windows.", Call("inspect", "tabs")))
        snapshot = await self._recent_snapshot()
        tabs = [
            TabInfo(self._refs.ref_of(root), self.url, root.name, root is snapshot.front)
            for root in snapshot.main_roots
        ]
        return InspectResult(tabs=tabs)

    async def title(self) -> str:
        return _front_title(await self._recent_snapshot())

    async def shows(self, text: str) -> bool:
        snapshot = await self._monitor.add_ocr_text(await self._recent_snapshot())
        wanted = collapse_spaces(text)
        self._has_used_ocr = bool(snapshot.treeless_roots)
        if any(wanted in collapse_spaces(shown) for shown in _visible_texts(snapshot)):
            return True
        return wanted in await self._drawn_text(snapshot, snapshot.canvases)

    async def locate(self, query: TargetQuery) -> Target:
        return self._refs.as_target(await self._finder.find(query, await self._recent_snapshot()))

    async def count(self, query: TargetQuery) -> int:
        return await self._finder.count(query, await self._recent_snapshot())

    async def text_of(self, target: Target | None) -> str | None:
        snapshot = await self._monitor.add_ocr_text(await self._recent_snapshot())
        elements = list(snapshot.elements.values())
        if target:
            if not (root := snapshot.elements.get(self._refs.id_of(target.element.ref) or 0)):
                return None
            elements = [root, *(each for each in root.descendants() if each is not root)]
        # A button repeats the text of its label, and a label may have it as its value too.
        texts = groupby(filter(None, _texts_of(elements)))
        self._has_used_ocr = any(each.ocr_words for each in elements)
        drawn = await self._drawn_text(snapshot, [c for c in snapshot.canvases if c in elements])
        return collapse_spaces(" ".join([*(text for text, _ in texts), drawn]))

    async def field(self, target: Target) -> FieldState | None:
        id = self._refs.id_of(target.element.ref) or 0
        element = (await self._recent_snapshot()).elements.get(id)
        if not element and target.element.role.startswith("menuitem"):
            element = (await self._monitor.snapshot_with_menus()).elements.get(id)
        if not element:
            return None
        checked = None
        if box := element if element.role == "button" else element.tick_box:
            checked = box.has("checked") or box.has("pressed")
        value, typed = element.node.value, self._typed_passwords.get(id, "")
        # A password field reveals only the length of its value.
        if element.has("password") and len(typed) == len(value or ""):
            values = [typed]
        elif value is not None:
            values = [value, *filter(None, [element.node.number])]
        else:
            options = (each for each in element.descendants() if each.role in (*CHOICES, "tab"))
            values = [option.name for option in options if option.has("selected")]
        return FieldState(values, checked, element.has("password"))

    async def text_fields(self) -> list[Target]:
        elements = (await self._recent_snapshot()).elements.values()
        return [self._refs.as_target(element) for element in elements if element.takes_text]

    async def resume_after_approval(self) -> None:
        await self._session.resume_after_approval()

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        await self._session.check_available()
        action = await self._resolve_intent(intent, before_moving)
        if action.window and intent.spec.kind is not InputKind.TAB:
            all_windows = self._monitor.latest.all_windows
            point = None if action.uses_keyboard else action.point
            await self._session.check_unobstructed(all_windows, action.window, point)
        plan = await self._dispatcher.plan(action)
        if not action.has_focus and not action.target and plan.window:
            # The gate must know the focused element, which the app reports only when in front.
            await before_moving()
            await self._session.bring_to_front(plan.window, None)
            await self._monitor.wait_for_change(0.2)
            action = await self._resolve_intent(intent, before_moving)
        target, snapshot = action.target, self._monitor.latest
        triggers = await triggers_of(action, snapshot, self._monitor)
        shell = self._terminal.predict(action, snapshot)
        self._aimed = action, plan, shell.line
        names = self.app.names
        window = target.root if target else snapshot.front
        # In a browser, only the window's title shows that the page is skfiy's own dashboard.
        if window and DASHBOARD_TITLE in window.name:
            names = (DASHBOARD_TITLE, *names)
        return Aim(
            replace(triggers, app=names, command=shell.command, concern=shell.concern),
            self._refs.as_target(target) if target else None,
            action.point,
            target.box if target else None,
            action.has_scrolled,
            rung=plan.method,
            destination=self._refs.as_target(action.destination) if action.destination else None,
        )

    async def arm(self, intent: Intent, aim: Aim) -> StepWatcher:
        assert self._aimed
        action, plan, line = self._aimed
        before = self._monitor.latest
        needs_wheel = plan.point and action.clicked and action.clicked.has("offscreen")
        self._history.before_scrolling = before if needs_wheel else None
        plan = await self._dispatcher.scroll_to_row(action, plan)
        self._aimed, target = (action, plan, line), action.target
        after = await self._dispatcher.prepare(plan, hovers=intent.action != "hover")
        was_in_tree = target and target.id in before.elements
        if target and was_in_tree and not _is_target_unchanged(target, after, plan):
            reason, fix = "it changed just before the input was sent", "Wait until it keeps still."
            raise StepRefused(Status.NOT_VISIBLE, reason, fix, may_pass=True)
        if id_of(after.modal) != id_of(before.modal):
            reason = "a dialog opened or closed"
            raise StepRefused(Status.NOT_VISIBLE, reason, "Try again.", may_pass=True)
        await self._session.check_available()
        if window := plan.window_to_raise:
            await self._session.bring_to_front(window, plan.point)
        target = target and after.elements.get(target.id, target)
        self._watcher = self._new_watcher(target, action.intent)
        return self._watcher

    async def send(self, intent: Intent, aim: Aim) -> None:
        assert self._aimed
        assert self._watcher
        action, plan, self._terminal.line = self._aimed
        self._record_typing(action)
        await self._dispatcher.send(action, plan, self._watcher.set_aside_leaving)
        if intent.action == "select" and action.target and not action.option:
            match = partial(self._match_unforeseen_option, intent, action.target)
            await self._dispatcher.choose_in_open_list(plan, action.target, match)
        self._watcher.mark_sent(is_handled=bool(plan.events))

    def take_findings(self) -> list[Finding]:
        if not self._monitor.is_in_step:
            self._errors.set_aside()
        findings, self._findings = self._findings, []
        return findings + self._errors.take_findings()

    async def _drawn_text(self, snapshot: AppSnapshot, canvases: list[UiElement]) -> str:
        """Reads the text of canvases by OCR."""
        if not canvases:
            return ""
        captures = await self._monitor.capture(snapshot)
        try:
            lines = await self._monitor.ocr.read_canvases(canvases, captures)
        except Fault as fault:
            raise Unreadable(f"a canvas cannot be read: {fault.message}") from None
        self._has_used_ocr |= bool(lines)
        return collapse_spaces(" ".join(lines))

    async def _recent_snapshot(self, max_age: float = MAX_SNAPSHOT_AGE) -> AppSnapshot:
        monitor = self._monitor
        # During a step, conditions must be checked against the snapshot that was just judged.
        is_pinned = monitor.is_in_step and max_age
        snapshot = monitor.latest if is_pinned else await monitor.snapshot(max_age)
        if focused := snapshot.focused:
            self._resolver.last_focus_id = focused.id
        return snapshot

    async def _capture_windows(self, snapshot: AppSnapshot) -> Captures:
        if not (captures := await self._monitor.capture(snapshot)):
            raise ScreenshotWithheld("the app has no window on screen")
        return captures

    async def _resolve_intent(self, intent: Intent, before_moving: BeforeMoving) -> ResolvedAction:
        snapshot = await self._recent_snapshot(max_age=0)
        return await self._resolver.resolve(intent, snapshot, before_moving)

    def _match_unforeseen_option(
        self, intent: Intent, field: UiElement, options: list[UiElement]
    ) -> UiElement:
        """Finds the option of a list that was closed when the gate judged the step's text."""
        option = self._resolver.match_option(field, options, intent.text or "")
        if not intent.may_choose(option.name):
            reason, fix = "the option that fits is gated", "Give its whole name."
            candidates = [self._refs.describe(option, has_ref=False)]
            raise StepRefused(Status.NOT_FOUND, reason, fix, candidates=candidates)
        return option

    def _new_watcher(self, target: UiElement | None, intent: Intent) -> NativeStepWatcher:
        return NativeStepWatcher(
            self._monitor, self._session, self._refs, self._history, self._errors, target, intent
        )

    def _record_typing(self, action: ResolvedAction) -> None:
        """Remembers typed text that the tree will not list, and forgets a focus that may move."""
        intent, target, text = action.intent, action.target, action.intent.text or ""
        if target and target.has("password") and text:
            is_appending = intent.action == "type" and target.node.value
            prefix = self._typed_passwords.get(target.id, "") if is_appending else ""
            self._typed_passwords[target.id] = prefix + text.rstrip("\n")
        if text and _may_draw_unlisted_text(target, self._monitor.latest):
            self._untraceable_texts.append(text)
        if intent.action not in TYPING_ACTIONS or "\t" in text or "\n" in text:
            self._resolver.last_focus_id = None


class NativeFrame(NativeSurface):
    """Operates the native menus and dialogs around a web page that another surface operates."""

    is_frame = True

    @property
    def cover(self) -> Element | None:
        """The modal dialog or open menu that blocks the page, as of the latest snapshot."""
        snapshot = self._monitor.latest
        if snapshot.modal and snapshot.modal not in snapshot.page_hosts:
            return self._refs.describe(snapshot.modal)
        return Element("menu") if snapshot.open_popup else None

    @property
    def has_dialog(self) -> bool:
        snapshot = self._monitor.latest
        return snapshot.front is not None and snapshot.front not in snapshot.page_hosts

    @property
    def is_in_step(self) -> bool:
        return self._monitor.is_in_step

    async def find_cover(self) -> Element | None:
        """Reads the app again, and returns the modal dialog or open menu that blocks the page."""
        await self._monitor.snapshot()
        return self.cover

    async def check_desktop(self) -> None:
        """Refuses a step if another run or a person is using the desktop."""
        await self._session.check_available()

    async def has_shortcut(self, chord: Chord) -> bool:
        elements = (await self._monitor.snapshot_with_menus()).elements.values()
        return any(element.node.shortcut == format_shortcut(chord) for element in elements)

    async def watch_during_page_input(self, intent: Intent) -> NativeStepWatcher:
        """Starts watching the frame for the effects of an input that goes to the page."""
        await self._session.before_input(moves_pointer=False)
        await self._monitor.capture(await self._recent_snapshot())
        # The page judges its own focus and scrolling, so the frame treats those inputs as clicks.
        watcher = self._new_watcher(None, Intent("hover" if intent.action == "hover" else "click"))
        watcher.mark_sent()
        return watcher


def _no_tree_finding(app: DesktopApp) -> Finding:
    return Finding(
        "other",
        f"{app.name} offers no accessibility tree, so its text is read by OCR, which can misread, "
        "and input needs the real pointer and keyboard. If it has a tree to offer, start it with "
        f"{spell(Flag('launch'))}; Chromium and Electron apps also need "
        "--force-renderer-accessibility.",
    )


def _front_title(snapshot: AppSnapshot) -> str:
    return snapshot.front.name if snapshot.front else ""


def _texts_of(elements: Iterable[UiElement]) -> Iterator[str]:
    for element in elements:
        if element.parent and element.role not in ("scrollbar", "progressbar"):
            yield element.node.name
            yield "" if element.has("password") else element.node.value or ""


def _visible_texts(snapshot: AppSnapshot) -> Iterator[str]:
    yield from _texts_of(snapshot.elements.values())
    for root in snapshot.roots:
        yield " ".join(child.name for child in root.children if child.ocr_words)


def _may_draw_unlisted_text(target: UiElement | None, snapshot: AppSnapshot) -> bool:
    """Tells whether text that is typed into the target may be drawn without being in the tree."""
    if snapshot.treeless_roots or not target or not target.takes_text:
        return True
    has_canvas = any(element.role == "canvas" for element in snapshot.elements.values())
    return has_canvas and not target.has("password")


def _is_target_unchanged(target: UiElement, snapshot: AppSnapshot, plan: InputPlan) -> bool:
    """Tells whether the target is still as it was when the gate judged it."""
    current = snapshot.elements.get(target.id)
    if not current or current.has("disabled") != target.has("disabled"):
        return False
    has_same_name = not target.parent or target.role == "text" or current.name == target.name
    return has_same_name and (not plan.point or current.box == target.box)
