"""Each action as the input that a person would give. Nothing here is ever sent twice."""

import time
from collections.abc import Sequence

from skfiy.core.surface import StepRefused
from skfiy.host.load import load_factor
from skfiy.model.elements import Element, Point, quote
from skfiy.model.intents import Chord, Intent, TargetQuery
from skfiy.model.steps import Status
from skfiy.surfaces.web.aiming import WebAim
from skfiy.surfaces.web.devices import Screen
from skfiy.surfaces.web.finder import Finder, WebTarget
from skfiy.surfaces.web.frames import CLOSE_DIALOG, Blocked
from skfiy.surfaces.web.hands import Hands
from skfiy.surfaces.web.tabs import Tabs
from skfiy.surfaces.web.watch import WebWatch

CHOOSER_SECONDS = 1
OPTION_SECONDS = 2
COPY = 1
ALWAYS_OPEN = ("listbox", "radiogroup", "group")


class Performance:
    """One action, from its first input to its last."""

    def __init__(
        self, intent: Intent, aim: WebAim, tabs: Tabs, finder: Finder, hands: Hands, watch: WebWatch
    ) -> None:
        self._intent, self._aim, self._text = intent, aim, intent.text or ""
        self._tabs, self._finder, self._hands, self._watch = tabs, finder, hands, watch

    @property
    def _point(self) -> Point:
        assert self._aim.point
        return self._aim.point

    @property
    def _target(self) -> WebTarget:
        assert self._aim.target
        return self._aim.target

    async def play(self) -> None:
        hands = self._hands
        actions = {
            "click": lambda: hands.click(self._point),
            "double-click": lambda: hands.click(self._point, times=2),
            "right-click": lambda: hands.click(self._point, button="right"),
            "hover": lambda: hands.move(self._point),
            "drag": self._drag,
            **dict.fromkeys(("fill", "select"), self._set_value),
            **dict.fromkeys(("type", "press", "hotkey"), self._use_keys),
            **dict.fromkeys(("accept", "dismiss"), self._answer_dialog),
            "scroll": self._scroll,
            "upload": self._upload,
        }
        if self._aim.is_for_held:
            await self._answer_held()
        else:
            await actions.get(self._intent.action, self._steer_tab)()

    async def _call(self, name: str, *args: object) -> object:
        _, reader, id = self._target.handle
        return await reader.call(name, id, *args)

    async def _focus(self, caret: str) -> None:
        try:
            has_focus = await self._call("focus", caret)
        except Blocked:
            reason = "as it got the focus, and before any key was sent, it was covered"
            cover = self._tabs.dialogs.open[0].element
            raise StepRefused(Status.NOT_VISIBLE, reason, CLOSE_DIALOG, cover=cover) from None
        if not has_focus:
            fix = "Click it, then send the keys without a target."
            raise StepRefused(Status.NOT_ENABLED, "it does not take the focus", fix)
        if self._target.handle.frame.parent:
            # The browser must hear which frame has the focus before keys can follow it there.
            await self._tabs.current.main.reader.call("nextFrame")

    async def _use_keys(self) -> None:
        chord = self._intent.chord
        if self._intent.target:
            await self._focus("end")
        await (self._hands.press(chord) if chord else self._hands.type(self._text))

    async def _set_value(self) -> None:
        if self._aim.option is not None or self._target.kind == "picked":
            await self._call("focus", "keep")
            await self._call("pick", self._text if self._aim.option is None else self._aim.option)
        elif self._intent.action == "select" and not await self._call("hasSuggestions"):
            await self._select_from_list()
        else:
            await self._fill(self._text)

    async def _fill(self, text: str) -> None:
        await self._focus("all")
        await (self._hands.insert(text) if text else self._hands.press(Chord("Delete")))

    async def _select_from_list(self) -> None:
        """If the option cannot be chosen, the list and its field are left as they were found."""
        target = self._target
        is_open = "expanded" in target.element.states or target.element.role in ALWAYS_OPEN
        can_search, has_searched = target.takes_text and not target.is_read_only, False
        choices: Sequence[Element] = ()
        if not is_open:
            await self._open_list(target)
        try:
            try:
                option = await self._await_option(is_last_try=not can_search)
            except StepRefused as refusal:
                if not can_search or refusal.status is not Status.NOT_FOUND:
                    raise
                choices, has_searched = refusal.candidates, True
                await self._fill(self._text)
                option = await self._await_option(is_last_try=True)
            self._require_meant(option)
        except StepRefused as refusal:
            if has_searched:
                await self._fill(target.element.value or "")
            if not is_open:
                await self._hands.press(Chord("Escape"))
            raise self._without_option(refusal, refusal.candidates or choices) from None
        # In a list that stays open, a second click would take the choice back.
        is_chosen = {"selected", "checked"}.intersection(option.element.states)
        _, reader, id = option.handle
        stays_open = target.element.role in ALWAYS_OPEN or await reader.call("takesSeveral", id)
        if not (is_chosen and stays_open):
            await self._press_on(option, is_choice=True)

    async def _open_list(self, target: WebTarget) -> None:
        await self._press_on(target)
        if target.takes_text and target.element.role == "combobox":
            progress = await self._watch.progress(0)
            is_opening = progress.changes or progress.work or progress.is_silent
            # Some of these open only to a key, as the pattern for comboboxes allows.
            if not (is_opening or await self._call("isExpanded")):
                await self._hands.press(Chord("ArrowDown"))

    def _require_meant(self, option: WebTarget) -> None:
        if option.is_disabled:
            raise StepRefused(Status.NOT_ENABLED, "that option is disabled", "Choose another.")
        if not self._intent.may_choose(option.element.name):
            raise StepRefused(Status.NOT_FOUND, "", "", candidates=[option.element])

    def _without_option(self, refusal: StepRefused, choices: Sequence[Element]) -> StepRefused:
        if refusal.status is Status.NOT_ENABLED:
            return refusal
        amount = "several options like" if refusal.status is Status.AMBIGUOUS else "no option"
        fix = "Give the whole name of one of these." if choices else "Click it to see its options."
        # Their refs went with the list.
        names = [Element(each.role, each.name, states=each.states) for each in choices]
        return StepRefused(refusal.status, f"it has {amount} {quote(self._text)}", fix, None, names)

    async def _await_option(self, is_last_try: bool) -> WebTarget:
        """Looks once the list has finished opening, and for longer if it seems slow to fill."""
        deadline, element = time.monotonic() + OPTION_SECONDS * load_factor(), self._target.element
        query = TargetQuery(
            name=self._text, within=element.ref if element.role in ALWAYS_OPEN else None
        )
        while True:
            is_busy = bool((await self._watch.progress(0.02)).work)
            try:
                option = await self._finder.locate(query, "option")
                if not is_busy or time.monotonic() > deadline:
                    return option
            except StepRefused as refusal:
                is_final = not is_busy and (refusal.candidates or not is_last_try)
                if is_final or time.monotonic() > deadline:
                    raise

    async def _press_on(self, target: WebTarget, is_choice: bool = False) -> None:
        point = (await self._finder.spot(target, needs_pointer=False)).point
        await self._hands.approach(point)
        if is_choice:
            # Opening the list and searching it were only the way to the option.
            self._watch.forget_readings()
            number = self._tabs.interceptor.step.number
            await target.handle.reader.call("arm", "click", target.handle.id, False, False, number)
        await self._hands.click(point)

    async def _drag(self) -> None:
        assert self._intent.destination
        pixel, element = self._intent.destination.at, self._aim.destination

        async def find_end() -> Point:
            assert element
            return pixel or await self._finder.middle(element)

        await self._hands.drag(self._point, find_end, is_exact=bool(pixel))

    async def _scroll(self) -> None:
        if self._aim.point:
            page = Point(0, (self._tabs.screen or Screen()).height * 0.8)
            await self._hands.wheel(self._point, self._intent.by or page)
        else:
            await self._call("scrollTo")

    async def _upload(self) -> None:
        tab, target = self._tabs.current, self._aim.target
        files = [str(path) for path in self._intent.files]
        if target and target.has_file_input:
            _, reader, id = target.handle
            session, where = reader.session, {"objectId": await reader.object_id("fileInput", id)}
            await session.ask("DOM.setFileInputFiles", files=files, **where)
            return
        if target and target.is_control:
            await self._hands.click(self._point)
            deadline = time.monotonic() + CHOOSER_SECONDS * load_factor()
            while not tab.file_chooser and time.monotonic() < deadline:
                await self._watch.progress(0.02)
        if tab.file_chooser:
            (session, node), tab.file_chooser = tab.file_chooser, None
            await session.ask("DOM.setFileInputFiles", files=files, backendNodeId=node)
        else:
            data = {"items": [], "files": files, "dragOperationsMask": COPY}
            await self._hands.drop(self._point, data, lambda: self._call("takesDrop"))

    async def _answer_held(self) -> None:
        if self._intent.action == "dismiss":
            self._tabs.interceptor.drop()
        else:
            self._watch.is_given_up = not await self._tabs.interceptor.release()

    async def _answer_dialog(self) -> None:
        dialogs = self._tabs.dialogs
        dialog, text = dialogs.open[0], self._intent.text
        dialogs.forget(dialog.session)
        await dialog.session.ask(
            "Page.handleJavaScriptDialog",
            accept=self._intent.action == "accept",
            promptText=dialog.default if text is None else text,
        )

    async def _steer_tab(self) -> None:
        tab, action = self._aim.tab, self._intent.action
        assert tab
        if action == "switch":
            self._tabs.switch(tab)
            return
        if action == "close":
            self._watch.expect_closing(tab)
            tab.session.tell("Page.close")
            return
        tab.main.requested_at, tab.has_crashed = time.monotonic(), False
        if action == "navigate":
            tab.session.tell("Page.navigate", url=self._intent.url)
        elif action == "back":
            tab.session.tell("Page.navigateToHistoryEntry", entryId=self._aim.history_entry)
        else:
            tab.session.tell("Page.reload")
