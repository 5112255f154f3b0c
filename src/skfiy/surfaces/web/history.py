"""The logs of a browser's requests, console messages and downloads, which outlive navigations."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple
from zlib import crc32

import msgspec

from skfiy.judge.facts import Cause, SentRequest
from skfiy.model.answers import ConsoleMessage, HttpExchange, InspectResult
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, Fault
from skfiy.model.fixes import Call, Fix
from skfiy.model.steps import Finding, Request
from skfiy.surfaces.web.access import PageAccess
from skfiy.surfaces.web.engine import EngineError, ReportedRequest, Response, StackFrame

Owner = Literal["step", "incidental", "background"]
"""Who caused something. `incidental` is a step's side effect, such as a beacon or a blur."""

MAX_REQUESTS = 1000
MAX_BODIES = 100
MAX_BODY = 40_000
MAX_FETCHED_BYTES = 1_000_000
BODY_SECONDS = 2
MAX_MESSAGES = 500
MAX_TEXT = 20_000
MAX_PAGE_EVENTS = 100
MAX_DOWNLOAD_BYTES = 1_000_000_000
MAX_LISTED = 100
STACK_MARKERS: dict[str, Owner] = {
    "skfiyIncidental": "incidental",
    "skfiyBeacon": "incidental",
    "skfiyBackground": "background",
}
"""The hooks put a function with such a name on the stack of whatever is not the step's own."""
_EARLIER_STEP = re.compile(r"skfiyAfterStep(\d{1,9})")
ORIGIN_BLOCKED = "blocked, as its origin is not allowed"
INVALID_DATA_STATUSES = (400, 409, 422)
_SECRET_HEADER = re.compile(
    r"cookie|authorization|token|secret|api-?key|csrf|xsrf|session", re.IGNORECASE
)
# Fetches are left out, since the page's hooks follow them and know who caused them.
_SUBRESOURCES = ("script", "asset")


class StackAttribution(NamedTuple):
    """Who caused a request or a message, according to the hooks' markers on its stack."""

    owner: Owner = "step"
    is_from_step: bool = True
    """The step's own code sent it, even if it is a beacon."""
    earlier_step: int = 0
    """The number of the step whose code sent it after that step had ended."""
    is_beacon: bool = False
    is_blocking: bool = False
    """It is a synchronous request, so the page is frozen until it is answered."""

    @classmethod
    def of(cls, stack: Sequence[StackFrame]) -> "StackAttribution":
        names = [frame.function for frame in stack]
        markers = [name for name in names if name in STACK_MARKERS]
        earlier = (int(match[1]) for name in names if (match := _EARLIER_STEP.fullmatch(name)))
        return cls(
            owner=STACK_MARKERS[markers[0]] if markers else "step",
            is_from_step=set(markers) <= {"skfiyBeacon"},
            earlier_step=next(earlier, 0),
            is_beacon="skfiyBeacon" in markers,
            is_blocking="skfiyBlocking" in names,
        )


@dataclass(eq=False)
class RequestRecord:
    """A request, and what has become of it so far."""

    number: int
    request: Request
    sent: ReportedRequest
    attribution: StackAttribution
    response_headers: dict[str, str] = field(default_factory=dict)
    response_body: str | None = None
    started_at: float = field(default_factory=time.monotonic)
    answered_at: float | None = None
    is_finished: bool = False
    is_cancelled: bool = False
    is_reported: bool = False

    @property
    def is_document(self) -> bool:
        return self.sent.kind == "document"

    @property
    def is_background(self) -> bool:
        return self.attribution.owner == "background"

    @property
    def is_awaited(self) -> bool:
        """Whether the step must wait for this request before it can settle."""
        kind = self.sent.kind
        if self.request.held in ("dropped", "withheld") or self.is_finished or self.is_background:
            return False
        # A worker's script belongs to no document, and a shared worker's is never seen to end.
        if kind == "script" and not self.sent.document_id:
            return False
        if self.attribution.owner == "incidental" and kind != "ping":
            return False
        is_unanswered = self.request.status is None
        return kind in _SUBRESOURCES or (is_unanswered and kind in ("ping", "document"))

    @property
    def is_loaded_asset(self) -> bool:
        return self.sent.kind in _SUBRESOURCES and not self.request.failed

    @property
    def is_attachment(self) -> bool:
        headers = {name.lower(): value for name, value in self.response_headers.items()}
        disposition = headers.get("content-disposition", "")
        return self.is_document and disposition.lower().startswith("attachment")

    @property
    def finding(self) -> Finding:
        request = self.request
        outcome = request.failure or f"status {request.status}"
        if request.mocked:
            outcome += " (mocked)"
        finding = Finding("network", f"{request.method} {request.url} failed: {outcome}")
        if request.failure == ORIGIN_BLOCKED:
            finding.cause = "blocked"
        elif request.method in ("POST", "PUT", "PATCH") and request.status in INVALID_DATA_STATUSES:
            finding.cause = "rejected"
        return finding

    def as_fact(self, has_left_page: bool) -> SentRequest:
        """Describes it for the judge. Leaving a page cancels requests that may have arrived."""
        request = self.request
        return SentRequest(
            request.method,
            request.url,
            request.status,
            request.failure or "",
            f"{crc32((self.sent.body or '').encode(errors='replace')):x}",
            is_page=self.is_document,
            is_cancelled=self.is_cancelled and not has_left_page,
            duration=((self.answered_at or time.monotonic()) - self.started_at) * 1000,
        )

    async def exchange(self) -> HttpExchange:
        if self.response_body is None and self.request.status:
            await self.fetch_body()
        return HttpExchange(
            self.request,
            _hide_secrets(self.sent.headers),
            self.sent.body,
            _hide_secrets(self.response_headers),
            self.response_body,
        )

    async def fetch_body(self) -> None:
        if read := self.sent.read_response_body:
            with suppress(EngineError, Fault, TimeoutError):
                async with asyncio.timeout(BODY_SECONDS):
                    self.response_body = (await read())[:MAX_BODY]


class RequestLog:
    """The latest requests of all tabs."""

    def __init__(self, access: PageAccess, ignored: Sequence[str] = ()) -> None:
        """A request whose URL has an `ignored` part is listed, but is no step's and no finding."""
        self._access, self._ignored = access, ignored
        self.count = 0
        self.records: deque[RequestRecord] = deque(maxlen=MAX_REQUESTS)
        self._pending: dict[str, RequestRecord] = {}
        self._mocked_keys: deque[str | None] = deque(maxlen=MAX_REQUESTS)
        self._with_bodies: deque[tuple[RequestRecord, asyncio.Task[None]]] = deque()

    def since(self, count: int) -> list[RequestRecord]:
        newer = takewhile(lambda each: each.number > count, reversed(self.records))
        return list(newer)[::-1]

    def find_unanswered(self, key: str | None, method: str, url: str) -> RequestRecord | None:
        """Finds a request by its key, or without one the latest with this method and URL."""
        url = url.partition("#")[0][:MAX_BODY]
        pending = (
            filter(None, [self._pending.get(key)]) if key else reversed(self._pending.values())
        )
        for record in pending:
            request = record.request
            matches = (request.method, request.url, request.status) == (method, url, None)
            if matches and (key or not (request.held or record.is_finished)):
                return record
        # The page may have cancelled it already.
        cancelled = (each for each in reversed(self.records) if each.is_cancelled)
        return next((each for each in cancelled if each.sent.key == key), None)

    def add(self, sent: ReportedRequest, attribution: StackAttribution) -> RequestRecord:
        self.count += 1
        request = Request(f"r{self.count}", sent.method, sent.url[:MAX_BODY])
        request.mocked = sent.key in self._mocked_keys
        self.records.append(RequestRecord(self.count, request, sent, attribution))
        return self.records[-1]

    def mark_mocked(self, key: str | None) -> None:
        """The browser may pause a request before or after its page reports it."""
        if record := self._pending.get(key or ""):
            record.request.mocked = True
        else:
            self._mocked_keys.append(key)

    def listing(self) -> InspectResult:
        requests = [record.request for record in self.records][-MAX_LISTED:]
        return InspectResult(requests=requests, left_out=self.count - len(requests))

    async def details(self, id: str) -> InspectResult:
        for record in self.records:
            if record.request.id == id:
                return InspectResult(exchange=await record.exchange())
        fix = Fix("{} lists them; the last {} are kept.", Call("inspect", "requests"), MAX_REQUESTS)
        raise BadInput("unknown_request", f"There is no request {id!r}.", fix)

    def on_request(self, sent: ReportedRequest, redirect: Response | None) -> None:
        """Logs a request. `redirect` is the response to the previous one with the same key."""
        previous = self._pending.pop(sent.key, None)
        if previous and redirect:
            previous.request.status, previous.response_headers = redirect
            previous.is_finished = True
        if sent.kind == "internal" or not sent.url.startswith(("http", "file:")):
            return
        if not self._access.allows(sent.document_url):
            return
        attribution = previous.attribution if previous else StackAttribution.of(sent.stack)
        record = self._pending[sent.key] = self.add(sent, attribution)
        if not record.is_document and any(part in sent.url for part in self._ignored):
            record.attribution, record.is_reported = attribution._replace(owner="background"), True
        if len(self._pending) > MAX_REQUESTS:
            del self._pending[next(iter(self._pending))]

    def on_response(self, key: str, response: Response) -> None:
        if record := self._pending.get(key):
            record.request.status, record.response_headers = response
            record.answered_at = time.monotonic()

    def on_finished(self, key: str, size: float) -> None:
        if not (record := self._pending.pop(key, None)):
            return
        record.is_finished = True
        # The body is fetched now, since the browser forgets it when the page changes.
        if (record.sent.kind == "fetch" or record.request.failed) and size <= MAX_FETCHED_BYTES:
            self._with_bodies.append((record, asyncio.create_task(record.fetch_body())))
            if len(self._with_bodies) > MAX_BODIES:
                oldest, _ = self._with_bodies.popleft()
                oldest.sent.body = oldest.response_body = None

    def on_failed(self, key: str, reason: str, is_cancelled: bool, is_filtered: bool) -> None:
        """Ends a request. `is_filtered` means that the run's `RequestFilter` blocked it."""
        if not (record := self._pending.pop(key, None)):
            return
        record.is_cancelled = is_cancelled and not record.is_finished
        record.is_finished = True
        if is_filtered:
            reason = ORIGIN_BLOCKED
        if not (is_cancelled or record.request.failed or record.request.held):
            record.request.failure = reason or "blocked"

    def on_page_replaced(self, source: object, document_id: str) -> None:
        """Ends the requests of the previous page, about which no more events will come."""
        for record in self._pending.values():
            if record.sent.source is source and record.sent.document_id != document_id:
                record.is_finished = True


@dataclass
class ConsoleRecord:
    number: int
    message: ConsoleMessage
    is_background: bool
    is_reported: bool = False

    @property
    def finding(self) -> Finding:
        place = f" ({self.message.source})" if self.message.source else ""
        return Finding("console", self.message.text + place)


class ConsoleLog:
    """The latest console messages and uncaught exceptions of all tabs."""

    def __init__(self) -> None:
        self.count = 0
        self.messages: deque[ConsoleRecord] = deque(maxlen=MAX_MESSAGES)
        self.errors: deque[ConsoleRecord] = deque(maxlen=MAX_MESSAGES)
        """Errors are also kept here, so that other messages cannot push them out."""
        self.expects_errors = False
        """skfiy has kept a request from the server, so errors are not the page's fault."""

    def listing(self) -> InspectResult:
        records = [*list(self.errors)[-MAX_LISTED // 2 :], *list(self.messages)[-MAX_LISTED:]]
        by_number = {record.number: record.message for record in records}
        messages = [by_number[number] for number in sorted(by_number)]
        return InspectResult(console=messages, left_out=self.count - len(messages))

    def on_message(self, level: str, text: str, stack: Sequence[StackFrame]) -> None:
        own = next((each for each in stack if each.url and not each.url.startswith("skfiy-")), None)
        source = f"{own.url}:{own.line}" if own else ""
        self.count += 1
        message = ConsoleMessage(level, text[:MAX_TEXT], source[:MAX_TEXT])
        is_background = StackAttribution.of(stack).owner == "background"
        self.messages.append(ConsoleRecord(self.count, message, is_background))
        if level == "error" and not self.expects_errors:
            self.errors.append(self.messages[-1])


class PageEvent(Data):
    """The step's own code threw an `error`, or the page is `leaving` for another."""

    type: Literal["error", "leaving"]
    text: str = ""
    was_caught: bool = False
    cause: Cause = "input"
    texts: tuple[str, ...] = ()
    """The page's text now and when it loaded, if the link or form that leaves has no URL."""


class PageEventLog:
    """The events that pages send at once, because they may be gone before they are polled."""

    def __init__(self) -> None:
        self.count = 0
        self._latest: deque[PageEvent] = deque(maxlen=MAX_PAGE_EVENTS)

    def add(self, payload: str) -> None:
        self._latest.append(msgspec.json.decode(payload, type=PageEvent))
        self.count += 1

    def since(self, count: int) -> list[PageEvent]:
        return list(self._latest)[max(len(self._latest) - (self.count - count), 0) :]


@dataclass
class PageDownload:
    """A file that a page downloads."""

    name: str
    path: Path
    state: Literal["running", "completed", "failed"] = "running"
    failure: str = ""
    """Why the run does not get the file, if that is known."""

    @property
    def finding(self) -> Finding:
        return Finding("network", self.failure or f"The download of {self.name} failed")


def take_findings(records: Sequence[ConsoleRecord | RequestRecord]) -> list[Finding]:
    """Returns the records as findings, and marks them as reported."""
    for record in records:
        record.is_reported = True
    return [record.finding for record in records]


def _hide_secrets(headers: dict[str, str]) -> dict[str, str]:
    return {
        name: "[hidden]" if _SECRET_HEADER.search(name) else value
        for name, value in headers.items()
    }
