"""Stops requests before they leave the browser: a step's ungated DELETE, and a sweep's writes.

A held request waits for `accept` or `dismiss`. A withheld one is failed at once.
"""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import msgspec

from skfiy.core.surface import BlockedWrite
from skfiy.host.load import load_factor
from skfiy.model.data import Data
from skfiy.model.elements import shorten
from skfiy.model.fixes import Call, Fix
from skfiy.model.steps import Finding
from skfiy.policy.writes import READ_METHODS, HttpRequest
from skfiy.surfaces.web.engine import (
    BrowserDelegate,
    Dialog,
    Dialogs,
    EngineError,
    MainRealm,
    PausedRequest,
)
from skfiy.surfaces.web.history import ConsoleLog, RequestLog, RequestRecord, StackAttribution
from skfiy.surfaces.web.mocking import MockTable

REPORT_SECONDS = 2
"""How long a page gets to report a request that the browser has paused."""
FORWARD_SECONDS = 0.1
"""The same, for a request without a key, which a service worker may be forwarding for a page."""
MAX_HELD = 1000
MAX_REMEMBERED = 1000
STILL_HELD = Fix("waits in the browser; {} sends it, and `dismiss` drops it", Call("act", "accept"))

SOCKET_BINDING = "skfiyWithheld"
SOCKET_SWITCH = "globalThis[Symbol.for('skfiy.withhold')]?.(%s, %s)"
SOCKET_SWITCH_SECONDS = 1
"""A busy worker runs the switch before its next message, so it need not be waited for longer."""
MAX_SOCKET_URL = 2000


@dataclass(eq=False)
class StepRequests:
    """What is known of one step's requests, including those that follow its dialogs' answers."""

    number: int
    requests_before: int
    """How many requests were logged before the step."""
    on_delete: Literal["hold", "send", "drop"] = "hold"
    is_running: bool = True
    has_messaged_worker: bool = False
    has_lost_request: bool = False
    """A request was dropped or withheld, so later failures are not the app's fault."""
    has_withheld: bool = False
    deletes: list[str] = field(default_factory=list)
    """The DELETE requests that were sent without being held."""


@dataclass(eq=False)
class StoppedRequest:
    """A paused request that is to be held, dropped or withheld."""

    paused: PausedRequest
    record: RequestRecord
    step: StepRequests | None
    """The step that caused it, if any did."""
    has_no_page: bool
    """No page reported it: it comes from a shared or service worker, or from a closing page."""
    dialog: Dialog | None = None
    is_reported: bool = False
    stopped_at: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        return f"{self.paused.http.method} {self.record.request.url}"

    def on_response(self, status: int | None, failure: str | None) -> None:
        self.record.request.status, self.record.request.failure = status, failure
        self.record.is_finished = True


class Interceptor:
    """Decides about each paused request. It implements the core's `Interception`."""

    def __init__(
        self,
        delegate: BrowserDelegate,
        requests: RequestLog,
        console: ConsoleLog,
        dialogs: Dialogs,
        page_url: Callable[[], str],
    ) -> None:
        self._delegate, self._requests, self._page_url = delegate, requests, page_url
        self._console, self._dialogs = console, dialogs
        self.step = StepRequests(0, 0, "send", is_running=False)
        """The latest step. Step 0 stands for the app's start."""
        self.mocks = MockTable(delegate, requests)
        self._steps = {0: self.step}
        self.waiting: list[StoppedRequest] = []
        self.deciding: set[asyncio.Task[None]] = set()
        self._unreported: list[StoppedRequest] = []
        self._routine_writes: set[int] = set()
        """The writes sent before withholding began, which the app may repeat by itself."""
        self._background_writes: set[int] = set()
        """The writes that no step caused."""
        self._initial_reads: set[int] = set()
        """The reads sent before withholding began. A sweep must be able to load its start page."""
        self._allowed_posts: Sequence[str] | None = None
        """None unless writes are withheld."""
        self._withheld: deque[BlockedWrite] = deque(maxlen=MAX_REMEMBERED)
        self._is_closed = False

    @property
    def held(self) -> list[str]:
        return [str(each) for each in self.waiting]

    @property
    def deletes(self) -> list[str]:
        return list(dict.fromkeys(self.step.deletes))

    @property
    def is_withholding(self) -> bool:
        return self._allowed_posts is not None

    def begin_step(self) -> int:
        """Returns the new step's number."""
        number = self.step.number + 1
        self.step = self._steps[number] = StepRequests(number, self._requests.count)
        self._steps.pop(number - MAX_REMEMBERED, None)
        self._console.expects_errors = False
        return number

    def allow_deletes(self) -> None:
        self.step.on_delete = "send"

    async def release(self) -> bool:
        """Sends the held requests. Returns False if the page had cancelled any of them."""
        released = []
        for each in self._take_waiting():
            assert each.step
            each.step.on_delete, each.record.request.held = "send", None
            each.record.started_at = time.monotonic()
            answer = each.paused.release(each.on_response if each.has_no_page else None)
            released.append((each.record, each.record.is_cancelled, answer))
        has_sent_all = True
        for record, is_cancelled, answer in released:
            try:
                await answer
            except EngineError:
                is_cancelled = True
            if is_cancelled:
                record.request.held, has_sent_all = "dropped", False
        return has_sent_all

    def drop(self) -> None:
        for each in self._take_waiting():
            self._drop(each)
        if self.step.on_delete == "hold" and (self.step.is_running or self.deciding):
            self.step.on_delete = "drop"

    async def close(self) -> None:
        self._is_closed = True
        self.drop()
        if self.is_withholding:
            # A page may write as it unloads, and a closing browser intercepts nothing.
            await self._delegate.leave_pages()
            await asyncio.sleep(FORWARD_SECONDS * load_factor())
        if self.deciding:
            await asyncio.wait(self.deciding)
        await self._delegate.flush_aborts()

    def withhold(self, allowed: Sequence[str] | None) -> None:
        self._allowed_posts = allowed
        if allowed is not None:
            self._delegate.cover_shared_workers()

    def take_withheld(self) -> list[BlockedWrite]:
        writes = list(self._withheld)
        self._withheld.clear()
        return writes

    def record_withheld(self, write: BlockedWrite) -> None:
        self._withheld.append(write)
        self.step.has_withheld |= write.is_own

    def take_findings(self) -> list[Finding]:
        """Returns, once, the held requests that came after their step had answered."""
        late = [each for each in self._unreported if not each.is_reported]
        self._unreported = []
        return [
            Finding(
                "other",
                f"{each} came after its step, which passed no gate. "
                f"It {STILL_HELD if each in self.waiting else 'was never sent'}",
            )
            for each in late
        ]

    def on_paused(self, paused: PausedRequest) -> None:
        """Decides about a request that the `RequestFilter` has allowed."""
        # A mock's delay may outlast the step, and a later step's gate must not cover its request.
        self.mocks.intercept(paused, partial(self._on_unmocked, self.step))

    def _on_unmocked(self, latest: StepRequests, paused: PausedRequest) -> None:
        http = paused.http
        if self.step.number and (http.method == "DELETE" or self._is_forbidden_write(http)):
            task = asyncio.create_task(self._decide(paused, latest))
            self.deciding.add(task)
            task.add_done_callback(self.deciding.discard)
            return
        if not (self.is_withholding and self.step.number):
            if http.method in READ_METHODS:
                _remember(self._initial_reads, http)
            else:
                _remember(self._routine_writes, http)
                if not self.step.number:
                    _remember(self._background_writes, http)
        paused.resume()

    def _is_forbidden_write(self, http: HttpRequest) -> bool:
        if self._allowed_posts is None or http.renews_sign_in:
            return False
        if http.method in ("GET", "POST") and any(part in http.url for part in self._allowed_posts):
            return False
        if http.may_store_by_get(self._page_url()):
            return http.identity not in self._initial_reads
        return not http.is_read

    async def _decide(self, paused: PausedRequest, latest: StepRequests) -> None:
        http = paused.http
        is_forbidden = self._is_forbidden_write(http)
        # The stack does not show who caused a worker's request, or a closing page's.
        is_active = latest.is_running or latest.has_messaged_worker
        presumed = latest if is_active and http.identity not in self._background_writes else None
        record = await self._wait_for_record(paused)
        step = self._step_of(record, latest, presumed) if record else presumed
        if not step:
            _remember(self._background_writes, http)
        is_routine = not step and (http.method == "GET" or http.identity in self._routine_writes)
        is_withheld = is_forbidden and not is_routine
        if not is_withheld and (not step or step.on_delete == "send" or http.method != "DELETE"):
            if step and http.method == "DELETE":
                step.deletes.append(f"DELETE {http.url}")
            paused.resume()
            return
        has_no_page = not record
        if not record:
            attribution = StackAttribution("step" if step else "background")
            record = self._requests.add(paused.as_sent(), attribution)
        stopped = StoppedRequest(paused, record, step, has_no_page)
        has_room = len(self.waiting) < MAX_HELD and not self._is_closed
        if is_withheld:
            self._withhold(stopped)
        elif step and step.on_delete == "hold" and has_room:
            self._hold(stopped)
        else:
            self._drop(stopped)

    async def _wait_for_record(self, paused: PausedRequest) -> RequestRecord | None:
        """Waits for the page's own report, which has the stack and may come after the pause."""
        key, http = paused.key, paused.http
        deadline = time.monotonic() + (REPORT_SECONDS if key else FORWARD_SECONDS) * load_factor()
        while not (record := self._requests.find_unanswered(key, http.sent_method, http.url)):
            if time.monotonic() > deadline or self._is_closed:
                return None
            await asyncio.sleep(0.002)
        return record

    def _step_of(
        self, record: RequestRecord, latest: StepRequests, presumed: StepRequests | None
    ) -> StepRequests | None:
        if record.attribution.earlier_step:
            return self._steps.get(record.attribution.earlier_step)
        if not record.attribution.is_from_step:
            return None
        if record.is_document:
            return latest
        if not record.sent.document_id:
            return presumed
        # What a new page requests as it loads is not the step's doing.
        return None if record.sent.document_id in self._new_documents(latest) else latest

    def _new_documents(self, step: StepRequests) -> set[str]:
        records = self._requests.since(step.requests_before)
        return {record.sent.document_id for record in records if record.is_document}

    def _hold(self, stopped: StoppedRequest) -> None:
        record = stopped.record
        record.request.held = "waiting"
        stopped.paused.abort_if_daemon_dies()
        self.waiting.append(stopped)
        self._unreported.append(stopped)
        # The page answers nothing while it waits for its next document, or for a synchronous call.
        if record.is_document or record.attribution.is_blocking:
            url = stopped.paused.http.url
            stopped.dialog = Dialog(None, "request", shorten(str(stopped)), "", url)
            self._dialogs.on_opened(stopped.dialog)

    def _take_waiting(self) -> list[StoppedRequest]:
        waiting, self.waiting = self.waiting, []
        closed = [each.dialog for each in waiting]
        self._dialogs.open = [dialog for dialog in self._dialogs.open if dialog not in closed]
        return waiting

    def _drop(self, stopped: StoppedRequest) -> None:
        """Drops the request and its step's later ones, since an app may try again."""
        assert stopped.step
        stopped.step.on_delete, stopped.record.request.held = "drop", "dropped"
        self._expect_failures()
        stopped.paused.abort()

    def _withhold(self, stopped: StoppedRequest) -> None:
        record = stopped.record
        record.request.held = "withheld"
        is_beacon = record.sent.kind == "ping" or record.attribution.is_beacon
        # What a page sends as it unloads says nothing about the link that leaves it.
        is_unloading = stopped.has_no_page and bool(self._new_documents(self.step))
        if not (is_beacon or is_unloading or record.is_background):
            self._expect_failures()
        is_own = stopped.step is self.step and not is_unloading
        method = stopped.paused.http.method
        self.record_withheld(BlockedWrite(method, record.request.url, is_own, is_beacon))
        stopped.paused.abort()

    def _expect_failures(self) -> None:
        self.step.has_lost_request = self._console.expects_errors = True


class _BlockedMessage(Data):
    """The hooks' report of a message that they did not send."""

    method: str
    url: str
    is_own: bool


class SocketBlocker:
    """Has the page's hooks withhold messages on sockets, which the browser cannot intercept.

    A page may use its socket until it has had an input, since many cannot render without it.
    """

    def __init__(self, interceptor: Interceptor, engine_intercepts_everything: bool) -> None:
        self._interceptor = interceptor
        self._engine_intercepts_everything = engine_intercepts_everything
        self._is_blocking: dict[MainRealm, bool] = {}
        self._has_had_input = False
        """There was an input since the page loaded, so new frames and workers are its result."""

    async def before_input(self) -> None:
        is_on = self._has_had_input = self._interceptor.is_withholding
        stale = [realm for realm, was_on in self._is_blocking.items() if was_on != is_on]
        if answers := [answer for realm in stale if (answer := self._switch(realm, is_on))]:
            await asyncio.wait(answers, timeout=SOCKET_SWITCH_SECONDS)

    def on_realm_created(self, realm: MainRealm, is_main_frame: bool) -> None:
        self._is_blocking[realm] = False
        if is_main_frame:
            self._has_had_input = False
        elif self._has_had_input:
            self._switch(realm, True)

    def on_realm_destroyed(self, realm: MainRealm) -> None:
        self._is_blocking.pop(realm, None)

    def on_blocked(self, payload: str) -> None:
        with suppress(msgspec.DecodeError):  # The page's own code can call the binding too.
            message = msgspec.json.decode(payload, type=_BlockedMessage)
            is_own = message.is_own and self._interceptor.step.is_running
            write = BlockedWrite(message.method[:10], message.url[:MAX_SOCKET_URL], is_own)
            self._interceptor.record_withheld(write)

    def _switch(self, realm: MainRealm, is_on: bool) -> asyncio.Future[Any] | None:
        self._is_blocking[realm] = is_on
        realm.expose(SOCKET_BINDING)
        arguments = json.dumps(is_on), json.dumps(self._engine_intercepts_everything)
        with suppress(EngineError):
            return realm.run(SOCKET_SWITCH % arguments)
        return None


def _remember(identities: set[int], http: HttpRequest) -> None:
    if len(identities) < MAX_REMEMBERED:
        identities.add(http.identity)
