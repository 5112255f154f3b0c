"""Follows one step through the browser: its frames, tabs, requests, dialogs and downloads."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from skfiy.core.surface import SideEffects, StepProgress
from skfiy.host.load import load_factor
from skfiy.judge.facts import StepFailure, ThrownError, Trait, without_numbers
from skfiy.model.elements import Element
from skfiy.model.fixes import Fix, Flag
from skfiy.model.steps import Change, Finding, listed_requests
from skfiy.surfaces.web.browser import Browser, Frame, Tab
from skfiy.surfaces.web.engine import BlockedByDialog, EngineError
from skfiy.surfaces.web.finding import WebRefRegistry
from skfiy.surfaces.web.history import PageDownload, PageEvent, RequestRecord, take_findings
from skfiy.surfaces.web.interception import StoppedRequest
from skfiy.surfaces.web.reader import DocumentProgress, DocumentReader
from skfiy.surfaces.web.sign_in import SIGN_IN
from skfiy.surfaces.web.trace import TraceBuilder

POLL_SECONDS = 0.15
"""How long the page gets to answer before it counts as busy."""
ANNOUNCED_SECONDS = 1.5
"""How long a navigation, tab or download that was announced gets to begin."""
LOAD_SECONDS = 3
"""How long the requests of a page that has loaded are waited for."""
GATHER_SECONDS = 0.1
"""How long after a held request more are waited for, so that one answer covers them all."""
REQUEST_CANCELLED = Fix(
    "the page gave its request up while that waited, so it was not sent; "
    "if the user wants it, repeat the step that made it, with {}",
    Flag("gate"),
)
OWN_CAUSES = ("input", "press", "reply")
_WORKER_WORK = "globalThis[Symbol.for('skfiy.work')]?.(%d)"


class FrameReading(NamedTuple):
    """A document's answer to a poll."""

    frame: Frame
    reader: DocumentReader
    state: DocumentProgress


class WebWatcher:
    """Compares the browser with how it was when the watcher was created."""

    def __init__(self, browser: Browser, refs: WebRefRegistry) -> None:
        self._browser, self._refs = browser, refs
        self._started_at = time.monotonic()
        self._tab, self._tabs_before = browser.current, list(browser.tabs)
        self._url, self._document = self._tab.main.url, self._tab.main.document
        self._dialog = browser.dialogs.open[0] if browser.dialogs.open else None
        self._step = browser.interceptor.step
        self._requests_before = browser.requests.count
        self._messages_before = browser.console.count
        self._downloads_before = len(browser.downloads)
        self._events_before = browser.page_events.count
        self._opened_before = self._opened_seen = browser.opened_count
        self._refusals_before = len(browser.sign_in.refusals)
        self._polling: asyncio.Task[list[FrameReading]] | None = None
        self._readings: list[FrameReading] = []
        self._read_at = 0.0
        self._worker_work: list[str] = []
        self._kept_entries: dict[DocumentReader, list[int]] = {}
        self._new_text: str | None = None
        """The text of the page that a link or a form without a URL has led to."""
        self._answered: list[StoppedRequest] = []
        """The held requests that this step has sent or dropped."""
        self._is_answer_a_result = False
        self.own_changes: list[Change] = []
        """What the action itself did to the browser, such as resizing it."""
        self.armed: list[DocumentReader] = []
        self.input_frame: Frame | None = None
        self.closing_tab: Tab | None = None
        self.must_load = False
        """The step fails unless a page loads."""
        self.script: asyncio.Future[str] | None = None
        """The step's script, whose result is its value as JSON."""
        self.accepts_dialog = False
        self.was_request_cancelled = False
        """The page cancelled a held request before the step could send it."""
        self._tab.external_links.clear()

    def expect_answer_to_held(self, is_result: bool) -> None:
        """Notes that the step answers the held requests, which may itself count as its result."""
        self._answered = list(self._browser.interceptor.waiting)
        self._is_answer_a_result = is_result
        for each in self._answered:
            each.is_reported = True

    def forget_readings(self) -> None:
        """Discards what was polled, when the page is armed again or another tab takes over."""
        if self._polling:
            self._polling.cancel()
        self._polling, self._readings = None, []

    async def progress(self, patience: float) -> StepProgress:
        self._browser.delegate.check_connection()
        self._follow_new_tab()
        has_answered = not self._browser.tabs or await self._poll(patience)
        self._follow_new_tab()
        progress, builder = StepProgress(is_silent=not has_answered), TraceBuilder(self._refs)
        self._add_tab_changes(progress, builder)
        if self._browser.tabs:
            progress.work = self._browser_work()
            for reading in self._readings:
                self._add_reading(progress, builder, reading)
            progress.work += self._worker_work
            self._add_dialog_changes(progress, builder)
            self._add_prompts(progress, builder)
        self._add_requests_and_errors(builder)
        self._add_answered(progress, builder)
        kept = builder.judge(progress)
        if self._dialog and self._dialog.kind == SIGN_IN:  # Its request is the previous step's.
            refusals = self._browser.sign_in.refusals[self._refusals_before :]
            progress.failures += [StepFailure(f"{r.method} {r.url} 401", True) for r in refusals]
        self._add_interception(progress)
        self._add_script(progress)
        self._kept_entries = {reader: builder.entries_in(reader, kept) for reader in self.armed}
        return progress

    def side_effects(self) -> SideEffects:
        browser, downloads = self._browser, self._new_downloads()
        records = [each for each in self._new_requests() if not each.is_background]
        stopped = [each.record for each in (*self._answered, *browser.interceptor.waiting)]
        records += [each for each in stopped if each not in records]
        errors = [each for each in browser.console.errors if each.number > self._messages_before]
        findings = take_findings([each for each in errors if not each.is_background])
        findings += take_findings([each for each in records if each.request.failed])
        findings += [each.finding for each in downloads if each.state == "failed"]
        findings += [each.finding for each in browser.sign_in.refusals[self._refusals_before :][:1]]
        if denial := browser.access.denial(browser.url):
            findings.append(Finding("visibility", f"{denial.code}: {denial}"))
        files = [(each.name, each.path) for each in downloads if each.state == "completed"]
        requests = [each.request for each in records if not each.is_loaded_asset]
        assets = [each.request for each in records if each.is_loaded_asset]
        return SideEffects(requests, assets, findings, files, script_value=self._script_value())

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        # Code that a dialog or a held request has paused will continue under this baseline.
        is_held = any(each.step is self._step for each in self._browser.interceptor.waiting)
        if not (self._browser.dialogs.open or is_held):
            self._step.is_running = False
            for reader in {*self.armed, *(reading.reader for reading in self._readings)}:
                reader.end_step(self._kept_entries.get(reader, []))

    def _new_requests(self) -> list[RequestRecord]:
        return self._browser.requests.since(self._requests_before)

    def _new_downloads(self) -> list[PageDownload]:
        return self._browser.downloads[self._downloads_before :]

    def _new_tabs(self) -> list[Tab]:
        return [tab for tab in self._browser.tabs if tab not in self._tabs_before]

    def _leaving_event(self) -> PageEvent | None:
        events = self._browser.page_events.since(self._events_before)
        return next((each for each in events if each.type == "leaving"), None)

    def _follow_new_tab(self) -> None:
        if self._browser.opened_count > self._opened_seen:
            self._opened_seen = self._browser.opened_count
            if new_tabs := self._new_tabs():
                self._browser.switch(new_tabs[-1])
                self.forget_readings()

    async def _poll(self, patience: float) -> bool:
        """Updates the readings. Returns False if the page did not answer in time."""
        if self._browser.dialogs.open or self._browser.current.has_crashed:
            return True
        self._polling = polling = self._polling or asyncio.create_task(self._read(patience))
        await asyncio.wait([polling], timeout=patience + POLL_SECONDS * load_factor())
        if not polling.done():
            return False
        self._polling = None
        try:
            self._readings = polling.result()
        except (EngineError, BlockedByDialog):
            # The document is being replaced, and there is nothing to wait on until it has been.
            await asyncio.sleep(0.005)
            return False
        return True

    async def _read(self, patience: float) -> list[FrameReading]:
        tab, self._read_at = self._browser.current, time.monotonic()
        frames = await tab.visible_frames()
        first = self.input_frame if self.input_frame in frames else tab.main
        assert first

        async def read(frame: Frame, patience: float) -> FrameReading:
            reader = frame.reader
            return FrameReading(frame, reader, await reader.poll(patience * 1000, frame is first))

        readings = [await read(first, patience)]
        for frame in frames:
            if frame is not first:
                with suppress(EngineError):
                    readings.append(await read(frame, 0))
        leaving = self._leaving_event()
        if leaving and leaving.texts and tab.main.document not in self.armed:
            self._new_text = await tab.main.reader.page_text()
        if _has_used_worker(readings):
            was_working, self._worker_work = self._worker_work, ["a worker is busy"]
            self._worker_work = await self._ask_workers(tab)
            # The worker's last message may still be on its way to the page.
            if was_working and not self._worker_work:
                return await self._read(0)
        return readings

    async def _ask_workers(self, tab: Tab) -> list[str]:
        work: list[str] = []
        expression = _WORKER_WORK % ((time.monotonic() - self._started_at) * 1000)
        for worker in list(tab.workers):
            with suppress(EngineError):
                work += [f"{what} in a worker" for what in await worker.evaluate(expression) or ()]
        return work

    def _add_tab_changes(self, progress: StepProgress, builder: TraceBuilder) -> None:
        browser, opened = self._browser, self._new_tabs()
        texts = [f"{tab.id} closed" for tab in self._tabs_before if tab not in browser.tabs]
        texts += [f"{tab.id} opened: {tab.main.url}" for tab in opened]
        tab = browser.current if browser.tabs else None
        if tab and tab is not self._tab and tab not in opened:
            texts.append(f"{tab.id} is current: {tab.main.url}")
        for text in texts:
            builder.add_change(Change("tab", text=text))
        for link in self._tab.external_links:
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
        change, leaving = Change("page", text=self._tab.main.url), self._leaving_event()
        is_background = leaving and leaving.cause in ("earlier", "loop", "poll")
        if (is_background or self._tab.main.is_timed_refresh) and not self.must_load:
            builder.add_change(change, "page", "earlier")
        elif self._is_same_page():
            builder.add_change(change, "page", "input", "same-page")
        else:
            builder.add_change(change, "page")

    def _is_same_page(self) -> bool:
        """Tells whether a link or a form without a URL has only loaded its page again."""
        leaving, text = self._leaving_event(), self._new_text
        old, new = urlsplit(self._url), urlsplit(self._tab.main.url)
        if not leaving or not leaving.texts or text is None or old.path != new.path:
            return False
        has_posted = any(each.request.method == "POST" for each in self._new_requests())
        if has_posted or old.query != new.query:
            return text in leaving.texts
        old_words = set(without_numbers(" ".join(leaving.texts)).split())
        return old_words.issuperset(without_numbers(text).split())

    def _browser_work(self) -> list[str]:
        """Returns the unfinished work that only the browser sees, and not the page's hooks."""
        tab, started_at = self._browser.current, self._started_at
        recently = max(started_at, time.monotonic() - ANNOUNCED_SECONDS * load_factor())
        records, downloads, frames = (
            self._new_requests(),
            self._new_downloads(),
            tab.frames.values(),
        )
        work = []
        loading_since = tab.main.loading_since
        is_loading = loading_since > started_at or (loading_since > 0 and self._dialog)
        if is_loading or any(frame.requested_at > recently for frame in frames):
            work.append("the page is loading")
        loading = [frame for frame in frames if frame.parent and frame.loading_since > started_at]
        if any(map(self._has_navigated_frame, loading)) or any(map(self._is_frame_unread, records)):
            work.append("a frame is loading")
        if self._is_tab_opening(tab, recently):
            work.append("a tab is opening")
        if self._browser.pdfs.is_reading(frames):
            work.append("reading a PDF")
        if self.closing_tab in self._browser.tabs:
            work.append("a tab is closing")
        expects_download = not downloads and any(each.is_attachment for each in records)
        if expects_download or any(each.state == "running" for each in downloads):
            work.append("a download")
        return work + [f"{r.request.method} {r.request.url}" for r in records if r.is_awaited]

    def _is_tab_opening(self, current: Tab, recently: float) -> bool:
        is_announced = any(at > recently for at, _ in self._tab.popups)
        if is_announced and self._opened_seen == self._opened_before:
            return True
        popups = current.opener.popups if current.opener else []
        stays_blank = bool(popups) and popups[-1][1] == "about:blank"
        return current.opened_at > recently and not current.has_loaded and not stays_blank

    def _has_navigated_frame(self, frame: Frame) -> bool:
        """Tells whether the step navigated the frame. Advertisements also reload by themselves."""
        records = self._new_requests()
        is_background = any(r.is_background and r.request.url == frame.url for r in records)
        is_same_document = self._document is self._browser.current.main.document
        return is_same_document and not is_background and frame.left_at > self._started_at

    def _is_frame_unread(self, record: RequestRecord) -> bool:
        """Catches a frame that seems to have loaded while it moves to another process."""
        frame = self._tab.frames.get(record.sent.frame_id) if record.is_document else None
        if not (frame and frame.parent and record.answered_at) or record.is_attachment:
            return False
        is_read = frame.document and record.answered_at < frame.document.created_at < self._read_at
        is_recent = time.monotonic() < record.answered_at + ANNOUNCED_SECONDS * load_factor()
        return (
            is_recent and not (is_read and record.is_finished) and self._has_navigated_frame(frame)
        )

    def _add_reading(
        self, progress: StepProgress, builder: TraceBuilder, reading: FrameReading
    ) -> None:
        frame, reader, state = reading
        if frame.document is not reader:
            return
        work = state["work"]
        if reader not in self.armed or not state.get("facts"):
            loaded_at = max(frame.loaded_at, reader.created_at)
            is_loading = time.monotonic() < loaded_at + LOAD_SECONDS * load_factor()
            progress.is_lingering |= is_loading and bool(work["firm"] or work["loose"])
            is_new = reader.created_at > self._started_at
            if frame.parent and is_new and self._has_navigated_frame(frame):
                builder.add_change(Change("page", Element("iframe"), frame.url), "page")
                progress.is_new_view = True
            return
        builder.add_document(frame, reader, state)
        progress.work += work["firm"]
        progress.late_work += work["late"]
        progress.may_be_answered |= work["isConnected"]
        progress.is_lingering |= work["loose"]
        progress.is_doubtful |= work["loopDue"] and builder.trace.was_handled
        progress.is_doubtful |= work["hasIncidentalTimer"]
        progress.has_focus_moved |= state["hasFocusMoved"]
        progress.has_missed |= state["missed"]
        if state["heldBack"]:
            progress.failure = "the focus moved to a button, which the typed text did not press"
        if state["expectsDownload"] and not self._new_downloads():
            progress.work.append("a download")

    def _add_dialog_changes(self, progress: StepProgress, builder: TraceBuilder) -> None:
        dialogs, before = self._browser.dialogs.open, self._dialog
        if before and before not in dialogs and before.kind != "request":
            is_confirmed = self.accepts_dialog and before.kind in ("confirm", "prompt")
            traits: list[Trait] = ["confirmed"] if is_confirmed else []
            builder.add_change(Change("disappeared", before.element), "notice", "input", *traits)
        if dialogs:
            change = Change("dialog", dialogs[0].element)
            if dialogs[0].kind == "alert":
                builder.add_alert(change, dialogs[0].message)
            else:
                builder.add_change(change)
            progress.is_blocked = progress.is_new_view = True
        elif self._tab.file_chooser:
            builder.add_change(Change("dialog", text="file chooser; answer it with upload"))

    def _add_prompts(self, progress: StepProgress, builder: TraceBuilder) -> None:
        for change in self.own_changes:
            builder.add_change(change)
            progress.is_new_view |= change.kind == "resized"
        for prompt in self._tab.prompts:
            if prompt.opened_at > self._started_at and prompt.reader in self.armed:
                builder.add_change(Change("dialog", prompt.element), "notice", prompt.cause)
                # Whatever the page shows as busy now waits for the answer.
                progress.is_blocked |= prompt.cause in OWN_CAUSES and not progress.work

    def _add_requests_and_errors(self, builder: TraceBuilder) -> None:
        trace, events = builder.trace, self._browser.page_events.since(self._events_before)
        trace.errors = [ThrownError(e.text, e.was_caught) for e in events if e.type == "error"]
        records = self._new_requests()
        own = [each for each in records if each.attribution.owner == "step"]
        # What a new page requests as it loads is not the step's doing.
        new_documents = {each.sent.document_id for each in records if each.is_document}
        has_used_worker = _has_used_worker(self._readings)

        def is_caused_by_step(record: RequestRecord) -> bool:
            sent = record.sent
            if record.is_document:
                return self._has_navigated(sent.frame_id)
            if sent.source in self._tab.workers and not has_used_worker:
                return False
            return (
                sent.kind == "fetch" and sent.document_id not in new_documents and trace.was_handled
            )

        judged = [each for each in own if is_caused_by_step(each)]
        judged += [each.record for each in self._answered if each.record not in judged]
        has_left_page = self._tab.main.document is not self._document
        trace.requests = [each.as_fact(has_left_page) for each in judged]
        trace.loaded_code = any(each.sent.kind == "script" for each in own)

    def _has_navigated(self, frame_id: str) -> bool:
        """Tells whether a request for this frame's document counts as the step's."""
        if any(frame_id == tab.main.id for tab in [self._tab, *self._browser.tabs]):
            return True
        frame = self._tab.frames.get(frame_id)
        return bool(frame and self._has_navigated_frame(frame))

    def _add_answered(self, progress: StepProgress, builder: TraceBuilder) -> None:
        for each in self._answered:
            if each.record.request.is_under_way and not each.record.is_finished:
                progress.work.append(str(each))
        if self._answered and self._is_answer_a_result:
            names = listed_requests([str(each) for each in self._answered])
            builder.add_change(Change("disappeared", Element("request", names, None, ("held",))))

    def _add_script(self, progress: StepProgress) -> None:
        if not (script := self.script):
            return
        if not script.done():
            progress.work.append("the script")
        elif script.cancelled():
            progress.failure = "the script kept the page busy, and was stopped"
        elif error := script.exception():
            progress.failure = f"the script threw {error}"

    def _script_value(self) -> str | None:
        script = self.script
        has_value = script and script.done() and not (script.cancelled() or script.exception())
        return script.result() if script and has_value else None

    def _add_interception(self, progress: StepProgress) -> None:
        interceptor, step = self._browser.interceptor, self._step
        step.has_messaged_worker |= _has_used_worker(self._readings) or any(
            reading.state["work"]["message"] != "none" for reading in self._readings
        )
        if step.has_lost_request:
            progress.failures, progress.has_complaint = [], False
        if self.was_request_cancelled:
            progress.failure = str(REQUEST_CANCELLED)
        if step.has_withheld:
            progress.is_withheld = True
            progress.unproven = "its write was withheld, so nothing shows what it would have done"
        if interceptor.deciding:
            progress.work.append("a request")
        if waiting := interceptor.waiting:
            progress.work.append(str(waiting[0]))
            now, gather_seconds = time.monotonic(), GATHER_SECONDS * load_factor()
            is_gathered = now > waiting[-1].stopped_at + gather_seconds
            is_endless = now > waiting[0].stopped_at + 10 * gather_seconds
            progress.is_held = is_gathered or is_endless or progress.is_blocked
            for each in waiting:
                each.is_reported = True


def _has_used_worker(readings: list[FrameReading]) -> bool:
    return any(reading.state["work"]["usedWorker"] for reading in readings)
