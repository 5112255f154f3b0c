"""Follows one step through the browser: its frames, tabs, requests, dialogs and downloads."""

import asyncio
import time
from contextlib import suppress
from urllib.parse import urlsplit

from skfiy.core.surface import SideEffects, StepProgress
from skfiy.host.load import load_factor
from skfiy.judge.facts import ThrownError, Trait, without_numbers
from skfiy.model.elements import Element
from skfiy.model.steps import Change, Finding, listed_requests
from skfiy.surfaces.web.cdp import CdpError, Json
from skfiy.surfaces.web.downloads import Downloads
from skfiy.surfaces.web.events import PageEvent
from skfiy.surfaces.web.frames import Blocked, Document, Frame
from skfiy.surfaces.web.interception import Paused
from skfiy.surfaces.web.refs import Refs
from skfiy.surfaces.web.tab import Tab
from skfiy.surfaces.web.tabs import Tabs
from skfiy.surfaces.web.trace import TraceBuilder
from skfiy.surfaces.web.traffic import Transfer

POLL_SECONDS = 0.15
"""How long the page gets to answer before it counts as busy."""
ANNOUNCED_SECONDS = 1.5
"""How long a navigation, tab or download that was announced gets to begin."""
LOAD_SECONDS = 3
"""How long the requests of a page that has loaded are waited for."""
GATHER_SECONDS = 0.1
"""How long after a held request more are waited for, so that one answer covers them all."""
GIVEN_UP = (
    "the page gave its request up while that waited, so it was not sent; "
    "if the user wants it, repeat the step that made it, with --gate"
)
_WORKER_WORK = "globalThis[Symbol.for('skfiy.work')]?.(%d)"

Reading = tuple[Frame, Document, Json]


class WebWatch:
    def __init__(self, tabs: Tabs, downloads: Downloads, refs: Refs) -> None:
        self._tabs, self._downloads, self._refs = tabs, downloads, refs
        self._since = time.monotonic()
        self._tab, self._open = tabs.current, list(tabs.open)
        self._url, self._document = self._tab.main.url, self._tab.main.document
        self._counts = tabs.traffic.count, tabs.console.count, len(downloads.all)
        self._event_count = tabs.events.count
        self._kept: dict[Document, list[int]] = {}
        self._new_text: str | None = None
        """Of the page that a link or form without an address has led to."""
        self._dialog = tabs.dialogs.open[0] if tabs.dialogs.open else None
        self._known_tabs = self._tabs_at_start = tabs.opened_count
        self._closing: Tab | None = None
        self._polling: asyncio.Task[list[Reading]] | None = None
        self._readings: list[Reading] = []
        self._read_at = 0.0
        self._worker_work: list[str] = []
        self.armed: list[Document] = []
        self.focus: Frame | None = None
        """The frame that gets the input."""
        self.must_load = self.is_accepting = False
        self.is_given_up = False
        self._step = tabs.interceptor.step
        self._answered: list[Paused] = []
        """The held requests that this step has sent or dropped."""
        self._is_answer_told = False
        self._tab.handed_off.clear()

    def expect_answer(self, is_told: bool) -> None:
        """To the held requests. `is_told` if that is to count as a result by itself."""
        self._answered, self._is_answer_told = list(self._tabs.interceptor.waiting), is_told
        for each in self._answered:
            each.is_told = True

    def expect_closing(self, tab: Tab) -> None:
        self._closing = tab

    def forget_readings(self) -> None:
        """For a page that has been armed again, or left for another tab."""
        if self._polling:
            self._polling.cancel()
        self._polling, self._readings = None, []

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        # What a dialog or a held request holds up goes on under this baseline.
        is_held = any(each.step is self._step for each in self._tabs.interceptor.waiting)
        if not (self._tabs.dialogs.open or is_held):
            self._step.is_under_way = False
            for document in {*self.armed, *(document for _, document, _ in self._readings)}:
                document.tell("rest", self._kept.get(document, []))

    def traces(self) -> SideEffects:
        sent, messages, downloads = self._counts
        transfers = [each for each in self._tabs.traffic.since(sent) if not each.is_background]
        stopped = [each.transfer for each in (*self._answered, *self._tabs.interceptor.waiting)]
        transfers += [each for each in stopped if each not in transfers]
        errors = [e for e in self._tabs.console.errors if e.number > messages]
        errors = [error for error in errors if not error.is_background]
        failed = [transfer for transfer in transfers if transfer.request.failed]
        findings = [each.finding for each in errors] + [each.finding for each in failed]
        for error in errors:
            error.is_told = True
        for transfer in failed:
            transfer.is_told = True
        arrivals = self._downloads.all[downloads:]
        findings += [
            Finding("network", each.cause or f"The download of {each.name} failed")
            for each in arrivals
            if each.state == "canceled"
        ]
        if barred := self._tabs.access.objection(self._tabs.url):
            findings.append(Finding("visibility", f"{barred.code}: {barred}"))
        files = [(each.name, each.path) for each in arrivals if each.state == "completed"]
        requests = [each.request for each in transfers if not each.is_plain_asset]
        assets = [each.request for each in transfers if each.is_plain_asset]
        return SideEffects(requests, assets, findings, files)

    async def progress(self, patience: float) -> StepProgress:
        self._tabs.connection.check()
        self._follow_new_tab()
        is_answered = not self._tabs.open or await self._poll(patience)
        self._follow_new_tab()
        progress, builder = StepProgress(is_silent=not is_answered), TraceBuilder(self._refs)
        self._add_tab_changes(progress, builder)
        if self._tabs.open:
            progress.work = self._browser_work()
            for reading in self._readings:
                self._add_reading(progress, builder, *reading)
            progress.work += self._worker_work
            self._add_dialog_changes(progress, builder)
        self._add_requests_and_errors(builder)
        self._add_answered(progress, builder)
        kept = builder.judge(progress)
        self._add_interception(progress)
        self._kept = {reader: builder.entries_in(reader, kept) for reader in self.armed}
        return progress

    def _add_answered(self, progress: StepProgress, builder: TraceBuilder) -> None:
        for each in self._answered:
            transfer = each.transfer
            if transfer.request.is_under_way and not transfer.is_over:
                progress.work.append(str(each))
        if self._answered and self._is_answer_told:
            names = listed_requests([str(each) for each in self._answered])
            builder.add_change(Change("disappeared", Element("request", names, None, ("held",))))

    def _add_interception(self, progress: StepProgress) -> None:
        interceptor, step = self._tabs.interceptor, self._step
        step.has_asked_worker |= any(
            found["work"]["usedWorker"] or found["work"]["message"] != "none"
            for _, _, found in self._readings
        )
        if step.has_lost_request:
            progress.failures, progress.has_complaint = [], False
        if self.is_given_up:
            progress.failure = GIVEN_UP
        if step.has_withheld:
            progress.is_withheld = True
            progress.unproven = "its write was withheld, so nothing shows what it would have done"
        if interceptor.deciding:
            progress.work.append("a request")
        if waiting := interceptor.waiting:
            progress.work.append(str(waiting[0]))
            is_gathered = time.monotonic() > waiting[-1].since + GATHER_SECONDS * load_factor()
            is_endless = time.monotonic() > waiting[0].since + 10 * GATHER_SECONDS * load_factor()
            progress.is_held = is_gathered or is_endless or progress.is_blocked
            for each in waiting:
                each.is_told = True

    def _add_requests_and_errors(self, builder: TraceBuilder) -> None:
        trace, events = builder.trace, self._tabs.events.since(self._event_count)
        trace.errors = [
            ThrownError(each.text, each.was_caught) for each in events if each.type == "error"
        ]
        transfers = self._tabs.traffic.since(self._counts[0])
        own = [each for each in transfers if each.owner == "step"]
        # What a new page asks for as it loads is its own affair.
        new_pages = {each.loader for each in transfers if each.kind == "Document"}
        is_left = self._tab.main.document is not self._document
        uses_worker = any(found["work"]["usedWorker"] for _, _, found in self._readings)

        def is_steps(transfer: Transfer) -> bool:
            if transfer.kind == "Document":
                return self._is_steps_page(transfer)
            is_asked = transfer.session not in self._tab.workers or uses_worker
            is_call = transfer.kind in ("Fetch", "XHR") and transfer.loader not in new_pages
            return is_call and is_asked and trace.was_handled

        judged = [each for each in own if is_steps(each)]
        judged += [each.transfer for each in self._answered if each.transfer not in judged]
        trace.requests = [each.as_fact(is_left) for each in judged]
        trace.loaded_code = any(each.kind == "Script" for each in own)

    def _is_steps_page(self, transfer: Transfer) -> bool:
        if any(transfer.frame == tab.main.id for tab in [self._tab, *self._tabs.open]):
            return True
        frame = self._tab.frames.get(transfer.frame)
        return bool(frame and self._is_steps_frame(frame))

    @property
    def _leaving(self) -> PageEvent | None:
        events = self._tabs.events.since(self._event_count)
        return next((each for each in events if each.type == "leaving"), None)

    def _is_same_page(self) -> bool:
        """Whether a link or form without an address has only loaded its page again."""
        leaving, now = self._leaving, self._new_text
        old, new = urlsplit(self._url), urlsplit(self._tab.main.url)
        if not leaving or not leaving.texts or now is None or old.path != new.path:
            return False
        has_posted = any(
            t.request.method == "POST" for t in self._tabs.traffic.since(self._counts[0])
        )
        if has_posted or old.query != new.query:
            return now in leaving.texts
        known = set(without_numbers(" ".join(leaving.texts)).split())
        return known.issuperset(without_numbers(now).split())

    def _follow_new_tab(self) -> None:
        if self._tabs.opened_count > self._known_tabs:
            self._known_tabs = self._tabs.opened_count
            if fresh := [tab for tab in self._tabs.open if tab not in self._open]:
                self._tabs.switch(fresh[-1])
                self.forget_readings()

    async def _poll(self, patience: float) -> bool:
        if self._tabs.dialogs.open or self._tabs.current.has_crashed:
            return True
        self._polling = polling = self._polling or asyncio.create_task(self._read(patience))
        await asyncio.wait([polling], timeout=patience + POLL_SECONDS * load_factor())
        if not polling.done():
            return False
        self._polling = None
        try:
            self._readings = polling.result()
        except (CdpError, Blocked):
            # The document is being replaced, and there is nothing to wait on until it has been.
            await asyncio.sleep(0.005)
            return False
        return True

    async def _read(self, patience: float) -> list[Reading]:
        tab, self._read_at = self._tabs.current, time.monotonic()
        frames = await tab.shown_frames(refresh=False)
        lead = self.focus if self.focus in frames else tab.main
        assert lead

        async def read(frame: Frame, patience: float) -> Reading:
            reader = frame.reader
            return frame, reader, await reader.call("poll", patience * 1000, frame is lead)

        readings = [await read(lead, patience)]
        for frame in frames:
            if frame is not lead:
                with suppress(CdpError):
                    readings.append(await read(frame, 0))
        if (leaving := self._leaving) and leaving.texts and tab.main.document not in self.armed:
            self._new_text = await tab.main.reader.call("text")
        if any(found["work"]["usedWorker"] for _, _, found in readings):
            was_working, self._worker_work = self._worker_work, ["a worker is busy"]
            self._worker_work = await self._ask_workers(tab)
            # Its last message may still be on its way to the page.
            if was_working and not self._worker_work:
                return await self._read(0)
        return readings

    async def _ask_workers(self, tab: Tab) -> list[str]:
        work: list[str] = []
        expression = _WORKER_WORK % ((time.monotonic() - self._since) * 1000)
        for worker in list(tab.workers):
            with suppress(CdpError):
                answer = await worker.ask(
                    "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
                )
                work += [f"{what} in a worker" for what in answer["result"].get("value") or ()]
        return work

    def _add_reading(
        self,
        progress: StepProgress,
        builder: TraceBuilder,
        frame: Frame,
        reader: Document,
        found: Json,
    ) -> None:
        if frame.document is not reader:
            return
        work = found["work"]
        if reader not in self.armed or not found.get("facts"):
            loaded_at = max(frame.loaded_at, reader.born)
            is_loading = time.monotonic() < loaded_at + LOAD_SECONDS * load_factor()
            progress.is_lingering |= is_loading and bool(work["firm"] or work["loose"])
            if frame.parent and reader.born > self._since and self._is_steps_frame(frame):
                builder.add_change(Change("page", Element("iframe"), frame.url), "page")
                progress.is_new_view = True
            return
        builder.add_document(frame, reader, found)
        progress.work += work["firm"]
        progress.late_work += work["late"]
        progress.may_be_answered |= work["isConnected"]
        progress.is_lingering |= work["loose"]
        progress.is_doubtful |= work["loopDue"] and builder.trace.was_handled
        progress.is_doubtful |= work["hasIncidentalTimer"]
        progress.has_focus_moved |= found["hasFocusMoved"]
        progress.has_missed |= found["missed"]
        if found["heldBack"]:
            progress.failure = "the focus moved to a button, which the typed text did not press"
        if found["expectsDownload"] and len(self._downloads.all) == self._counts[2]:
            progress.work.append("a download")

    def _is_steps_frame(self, frame: Frame) -> bool:
        """Frames also reload by themselves, as advertisements do."""
        transfers = self._tabs.traffic.since(self._counts[0])
        is_foreign = any(each.is_background and each.request.url == frame.url for each in transfers)
        is_in_place = self._document is self._tabs.current.main.document
        return is_in_place and not is_foreign and frame.left_at > self._since

    def _is_frame_unread(self, transfer: Transfer) -> bool:
        """A frame that moves to another process seems for a moment to have finished loading."""
        frame = self._tab.frames.get(transfer.frame) if transfer.kind == "Document" else None
        if not (frame and frame.parent and transfer.answered) or transfer.is_attachment:
            return False
        is_read = frame.document and transfer.answered < frame.document.born < self._read_at
        is_recent = time.monotonic() < transfer.answered + ANNOUNCED_SECONDS * load_factor()
        return is_recent and not (is_read and transfer.is_over) and self._is_steps_frame(frame)

    def _add_tab_changes(self, progress: StepProgress, builder: TraceBuilder) -> None:
        tabs = self._tabs
        opened = [tab for tab in tabs.open if tab not in self._open]
        news = [f"{tab.id} closed" for tab in self._open if tab not in tabs.open]
        news += [f"{tab.id} opened: {tab.main.url}" for tab in opened]
        tab = tabs.current if tabs.open else None
        if tab and tab is not self._tab and tab not in opened:
            news.append(f"{tab.id} is current: {tab.main.url}")
        for text in news:
            builder.add_change(Change("tab", text=text))
        for link in self._tab.handed_off:
            builder.add_change(Change("url", text=link))
        if not tab:
            return
        if tab is not self._tab:
            progress.is_new_view = True
        elif tab.has_crashed:
            progress.failure = "the page crashed"
            builder.add_change(Change("page", text="crashed"))
        elif tab.main.document and tab.main.document is not self._document:
            progress.is_new_view = True
            self._add_new_page(builder)
        if self.must_load and tab.main.is_unreachable:
            progress.failure = "the page did not load"

    def _add_new_page(self, builder: TraceBuilder) -> None:
        change, leaving = Change("page", text=self._tab.main.url), self._leaving
        is_foreign = leaving and leaving.cause in ("earlier", "loop", "poll")
        if (is_foreign or self._tab.main.is_refreshing) and not self.must_load:
            builder.add_change(change, "page", "earlier")
        elif self._is_same_page():
            builder.add_change(change, "page", "input", "same-page")
        else:
            builder.add_change(change, "page")

    def _add_dialog_changes(self, progress: StepProgress, builder: TraceBuilder) -> None:
        dialogs = self._tabs.dialogs.open
        if self._dialog and self._dialog not in dialogs and self._dialog.kind != "request":
            asks = self.is_accepting and self._dialog.kind in ("confirm", "prompt")
            traits: list[Trait] = ["confirmed"] if asks else []
            builder.add_change(
                Change("disappeared", self._dialog.element), "notice", "input", *traits
            )
        if dialogs:
            change = Change("dialog", dialogs[0].element)
            if dialogs[0].kind == "alert":
                builder.add_alert(change, dialogs[0].message)
            else:
                builder.add_change(change)
            progress.is_blocked = progress.is_new_view = True
        elif self._tab.file_chooser:
            builder.add_change(Change("dialog", text="file chooser; answer it with upload"))

    def _browser_work(self) -> list[str]:
        tab, now = self._tabs.current, time.monotonic()
        recently = max(self._since, now - ANNOUNCED_SECONDS * load_factor())
        transfers = self._tabs.traffic.since(self._counts[0])
        arrivals = self._downloads.all[self._counts[2] :]
        is_blank = tab.opener and any(url == "about:blank" for _, url in tab.opener.popups[-1:])
        is_announced = any(at > recently for at, _ in self._tab.popups)
        is_under_way = {
            "the page is loading": (
                tab.main.loading_since > 0
                and (tab.main.loading_since > self._since or bool(self._dialog))
            )
            or any(frame.requested_at > recently for frame in tab.frames.values()),
            "a frame is loading": any(
                frame.loading_since > self._since and self._is_steps_frame(frame)
                for frame in tab.frames.values()
                if frame.parent
            )
            or any(map(self._is_frame_unread, transfers)),
            "a tab is opening": (is_announced and self._known_tabs == self._tabs_at_start)
            or (tab.born > recently and not tab.has_loaded and not is_blank),
            "a tab is closing": self._closing in self._tabs.open,
            "a download": any(each.state == "inProgress" for each in arrivals)
            or (not arrivals and any(each.is_attachment for each in transfers)),
        }
        requests = [f"{t.request.method} {t.request.url}" for t in transfers if t.is_awaited]
        return [what for what, is_so in is_under_way.items() if is_so] + requests
