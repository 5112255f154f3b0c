"""The history of requests, which outlives navigations."""

import asyncio
import base64
import re
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from zlib import crc32

from skfiy.judge.facts import SentRequest
from skfiy.model.answers import HttpExchange
from skfiy.model.errors import Fault
from skfiy.model.steps import Finding, Request
from skfiy.surfaces.web.access import Access
from skfiy.surfaces.web.cdp import CdpError, Json, Session
from skfiy.surfaces.web.console import Marks, Owner, marks_of

MAX_REQUESTS = 1000
MAX_BODIES = 100
MAX_BODY = 40_000
MAX_FETCHED = 1_000_000
BUFFER = 20_000_000
_SECRET_HEADER = re.compile(
    r"cookie|authorization|token|secret|api-?key|csrf|xsrf|session", re.IGNORECASE
)
# The page's own hooks follow fetch and XHR, and know whose they are.
_AWAITED_WHOLE = ("Script", "Stylesheet", "Image", "Font")


@dataclass(eq=False)
class Transfer:
    number: int
    request: Request
    session: Session
    key: str
    loader: str
    kind: str
    frame: str
    marks: Marks
    request_headers: Json
    request_body: str | None
    response_headers: Json = field(default_factory=dict)
    response_body: str | None = None
    began: float = field(default_factory=time.monotonic)
    answered: float | None = None
    is_over: bool = False
    is_cancelled: bool = False
    is_told: bool = False

    @property
    def owner(self) -> Owner:
        return self.marks.owner

    @property
    def is_background(self) -> bool:
        return self.owner == "background"

    @property
    def is_awaited(self) -> bool:
        # A worker's script belongs to no document, and a shared worker's is never seen to end.
        if self.request.held in ("dropped", "withheld"):
            return False
        if self.is_over or self.is_background or (self.kind == "Script" and not self.loader):
            return False
        if self.owner == "incidental" and self.kind != "Ping":
            return False
        is_unanswered = self.request.status is None
        return self.kind in _AWAITED_WHOLE or (is_unanswered and self.kind in ("Ping", "Document"))

    @property
    def is_plain_asset(self) -> bool:
        return self.kind in _AWAITED_WHOLE and not self.request.failed

    @property
    def is_attachment(self) -> bool:
        headers = {name.lower(): value for name, value in self.response_headers.items()}
        disposition: str = headers.get("content-disposition", "")
        return self.kind == "Document" and disposition.lower().startswith("attachment")

    def as_fact(self, is_left: bool) -> SentRequest:
        """`is_left` if its page has gone, which cancels requests that may well have arrived."""
        request = self.request
        return SentRequest(
            request.method,
            request.url,
            request.status,
            request.failure or "",
            f"{crc32((self.request_body or '').encode(errors='replace')):x}",
            is_page=self.kind == "Document",
            is_cancelled=self.is_cancelled and not is_left,
            duration=((self.answered or time.monotonic()) - self.began) * 1000,
        )

    @property
    def finding(self) -> Finding:
        request = self.request
        outcome = request.failure or f"status {request.status}"
        return Finding("network", f"{request.method} {request.url} failed: {outcome}")

    async def exchange(self) -> HttpExchange:
        if self.response_body is None and self.request.status:
            await self.fetch_body()
        request_headers, response_headers = (
            {name: "[hidden]" if _SECRET_HEADER.search(name) else text for name, text in h.items()}
            for h in (self.request_headers, self.response_headers)
        )
        return HttpExchange(
            self.request, request_headers, self.request_body, response_headers, self.response_body
        )

    async def fetch_body(self) -> None:
        with suppress(CdpError, Fault, TimeoutError):
            asking = self.session.ask("Network.getResponseBody", requestId=self.key)
            answer = await asyncio.wait_for(asking, 2)
            body = answer["body"]
            if answer["base64Encoded"]:
                body = base64.b64decode(body).decode(errors="replace")
            self.response_body = body[:MAX_BODY]


class Traffic:
    def __init__(self, access: Access) -> None:
        self._access = access
        self.count = 0
        self.transfers: deque[Transfer] = deque(maxlen=MAX_REQUESTS)
        self._under_way: dict[str, Transfer] = {}
        self._with_bodies: deque[tuple[Transfer, asyncio.Task[None]]] = deque()

    def listen(self, session: Session) -> None:
        session.on(
            {
                "Network.requestWillBeSent": partial(self._on_request, session),
                "Network.responseReceived": self._on_response,
                "Network.loadingFinished": self._on_finished,
                "Network.loadingFailed": self._on_failed,
                "Page.frameNavigated": partial(self._on_navigated, session),
            }
        )
        session.tell("Network.enable", maxPostDataSize=MAX_BODY, maxTotalBufferSize=BUFFER)
        # This keeps the body that a page never read, or left too quickly to be asked for.
        session.tell(
            "Network.configureDurableMessages",
            maxTotalBufferSize=BUFFER,
            maxResourceBufferSize=MAX_FETCHED,
        )

    def since(self, count: int) -> list[Transfer]:
        newer = takewhile(lambda each: each.number > count, reversed(self.transfers))
        return list(newer)[::-1]

    def find(self, key: str | None, method: str, url: str) -> Transfer | None:
        """One that has no answer yet. Without its key, the latest of that method and URL."""
        url = url.partition("#")[0][:MAX_BODY]
        known = reversed(self._under_way.values())
        for each in filter(None, [self._under_way.get(key)]) if key else known:
            request = each.request
            is_alike = (request.method, request.url, request.status) == (method, url, None)
            if is_alike and (key or not (request.held or each.is_over)):
                return each
        # The page may have given it up already.
        return next((t for t in reversed(self.transfers) if t.key == key and t.is_cancelled), None)

    def add_unreported(self, session: Session, paused: Json, is_steps: bool) -> Transfer:
        """For a request that only the browser knows of."""
        self.count += 1
        facts = paused["request"]
        transfer = Transfer(
            self.count,
            Request(f"r{self.count}", facts["method"], facts["url"][:MAX_BODY]),
            session,
            "",
            "",
            paused.get("resourceType", "Other"),
            "",
            Marks("step" if is_steps else "background"),
            facts.get("headers", {}),
            facts.get("postData", "")[:MAX_BODY] or None,
        )
        self.transfers.append(transfer)
        return transfer

    def _on_request(self, session: Session, event: Json) -> None:
        key, facts, kind = event["requestId"], event["request"], event.get("type", "Other")
        earlier = self._under_way.pop(key, None)
        if earlier and (redirect := event.get("redirectResponse")):
            earlier.request.status, earlier.is_over = redirect["status"], True
            earlier.response_headers = redirect["headers"]
        url = facts["url"]
        is_browsers = kind == "Preflight" or (kind == "Other" and url.endswith("/favicon.ico"))
        if is_browsers or not url.startswith(("http", "file:")):
            return
        if not self._access.allows(event["documentURL"]):
            return
        self.count += 1
        transfer = self._under_way[key] = Transfer(
            self.count,
            Request(f"r{self.count}", facts["method"], url[:MAX_BODY]),
            session,
            key,
            event["loaderId"],
            kind,
            event.get("frameId", ""),
            earlier.marks if earlier else marks_of(event["initiator"].get("stack")),
            facts["headers"],
            facts.get("postData"),
        )
        self.transfers.append(transfer)
        if len(self._under_way) > MAX_REQUESTS:
            del self._under_way[next(iter(self._under_way))]

    def _on_response(self, event: Json) -> None:
        if transfer := self._under_way.get(event["requestId"]):
            transfer.request.status = event["response"]["status"]
            transfer.answered = time.monotonic()
            transfer.response_headers = event["response"]["headers"]

    def _on_finished(self, event: Json) -> None:
        if not (transfer := self._under_way.pop(event["requestId"], None)):
            return
        transfer.is_over = True
        # The browser forgets a body when the page changes.
        is_wanted = transfer.kind in ("XHR", "Fetch") or transfer.request.failed
        if is_wanted and event["encodedDataLength"] <= MAX_FETCHED:
            self._with_bodies.append((transfer, asyncio.create_task(transfer.fetch_body())))
            if len(self._with_bodies) > MAX_BODIES:
                oldest, _ = self._with_bodies.popleft()
                oldest.request_body = oldest.response_body = None

    def _on_failed(self, event: Json) -> None:
        if transfer := self._under_way.pop(event["requestId"], None):
            transfer.is_cancelled = bool(event.get("canceled")) and not transfer.is_over
            transfer.is_over = True
            if not (event.get("canceled") or transfer.request.failed or transfer.request.held):
                is_fenced = "BLOCKED_BY_CLIENT" in event["errorText"]
                cause = "blocked, as its origin is not allowed" if is_fenced else None
                transfer.request.failure = cause or event["errorText"] or "blocked"

    def _on_navigated(self, session: Session, event: Json) -> None:
        """A page that is left says nothing more of its requests."""
        if "parentId" not in event["frame"]:
            for transfer in self._under_way.values():
                if transfer.session is session and transfer.loader != event["frame"]["loaderId"]:
                    transfer.is_over = True
