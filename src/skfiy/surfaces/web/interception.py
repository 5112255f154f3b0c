"""Stops requests before they leave the browser: a step's ungated DELETE, and a sweep's writes."""

import asyncio
import base64
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakSet

from skfiy.core.surface import BlockedWrite
from skfiy.host.load import load_factor
from skfiy.model.elements import shorten
from skfiy.model.errors import Fault
from skfiy.model.steps import Finding
from skfiy.policy.writes import MAX_BODY, READ_METHODS, HttpRequest
from skfiy.surfaces.web.cdp import CdpError, Json, Session
from skfiy.surfaces.web.console import Console
from skfiy.surfaces.web.frames import Dialog, Dialogs
from skfiy.surfaces.web.traffic import Traffic, Transfer

PATTERNS = [{"resourceType": kind} for kind in ("Document", "XHR", "Fetch", "Ping", "Other")]
"""A pattern cannot name a method. Scripts, styles and images are never written, so they pass."""
REPORT_SECONDS = 2
"""How long a page gets to report a request that the browser has paused."""
FORWARD_SECONDS = 0.1
"""The same, for one without an id. A service worker may be passing a page's request on."""
MAX_HELD = 1000
MAX_REMEMBERED = 1000


@dataclass(eq=False)
class StepRequests:
    """What is known of one step's requests. Its dialogs' answers belong to it."""

    number: int
    first: int
    """How many requests there were before it."""
    on_delete: Literal["hold", "send", "drop"] = "hold"
    is_under_way: bool = True
    has_asked_worker: bool = False
    has_lost_request: bool = False
    """One was dropped or withheld, so what fails from then on is not the app's fault."""
    has_withheld: bool = False
    deletes: list[str] = field(default_factory=list)
    """Those that were sent without being held."""


@dataclass(eq=False)
class Paused:
    session: Session
    id: str
    http: HttpRequest
    transfer: Transfer
    step: StepRequests | None
    """None unless it is a step's own."""
    is_unreported: bool
    """No page told of it, as it comes from a shared or service worker, or from a closing page."""
    dialog: Dialog | None = None
    is_told: bool = False
    since: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        return f"{self.http.method} {self.transfer.request.url}"

    def fail(self) -> None:
        # A navigation that is aborted leaves its page in place.
        self.session.tell("Fetch.failRequest", requestId=self.id, errorReason="Aborted")


class Interceptor:
    def __init__(self, traffic: Traffic, console: Console, dialogs: Dialogs) -> None:
        self._traffic, self._console, self._dialogs = traffic, console, dialogs
        self.step = StepRequests(0, 0, "send", is_under_way=False)
        """The latest. The first stands for the app's start."""
        self._steps = {0: self.step}
        self.waiting: list[Paused] = []
        self.deciding: set[asyncio.Task[None]] = set()
        self._answers: dict[str, Transfer] = {}
        """Those whose status no page will report."""
        self._untold: list[Paused] = []
        self._routine: set[int] = set()
        """The writes that went before any were withheld. The app may repeat them by itself."""
        self._unasked: set[int] = set()
        """Those that no step caused."""
        self._allowed: Sequence[str] | None = None
        """None unless writes are withheld."""
        self._withheld: deque[BlockedWrite] = deque(maxlen=MAX_REMEMBERED)
        self._refusers: WeakSet[Session] = WeakSet()
        self._is_closed = False
        self.leave_pages: Callable[[], Awaitable[None]] | None = None
        self.on_withholding: Callable[[], None] = lambda: None

    @property
    def held(self) -> list[str]:
        return [str(each) for each in self.waiting]

    @property
    def deletes(self) -> list[str]:
        return list(dict.fromkeys(self.step.deletes))

    @property
    def is_withholding(self) -> bool:
        return self._allowed is not None

    @property
    def _has_room(self) -> bool:
        return len(self.waiting) < MAX_HELD and not self._is_closed

    def begin_step(self) -> int:
        number = self.step.number + 1
        self.step = self._steps[number] = StepRequests(number, self._traffic.count)
        self._steps.pop(number - MAX_REMEMBERED, None)
        self._console.is_excused = False
        return number

    def allow_deletes(self) -> None:
        self.step.on_delete = "send"

    async def release(self) -> bool:
        """Says whether the page still wanted all of them."""
        asked = []
        for each in self._take_waiting():
            assert each.step
            each.step.on_delete, each.transfer.request.held = "send", None
            each.transfer.began = time.monotonic()
            if each.is_unreported:
                self._answers[each.id] = each.transfer
            asking = each.session.ask(
                "Fetch.continueRequest", requestId=each.id, interceptResponse=each.is_unreported
            )
            asked.append((each.transfer, each.transfer.is_cancelled, asking))
        is_whole = True
        for transfer, is_cancelled, asking in asked:
            try:
                await asking
            except CdpError:
                is_cancelled = True
            if is_cancelled:
                transfer.request.held, is_whole = "dropped", False
        return is_whole

    def drop(self) -> None:
        for each in self._take_waiting():
            self._drop(each)
        if self.step.on_delete == "hold" and (self.step.is_under_way or self.deciding):
            self.step.on_delete = "drop"

    async def close(self) -> None:
        self._is_closed = True
        self.drop()
        if self.is_withholding and self.leave_pages:
            # A page may write as it goes, and nothing is intercepted once the browser is closing.
            await self.leave_pages()
            await asyncio.sleep(FORWARD_SECONDS * load_factor())
        if self.deciding:
            await asyncio.wait(self.deciding)
        for session in list(self._refusers):
            # Its answer shows that the browser has had the commands before it.
            with suppress(CdpError, Fault, TimeoutError):
                asking = session.ask("Fetch.failRequest", requestId="", errorReason="Aborted")
                await asyncio.wait_for(asking, REPORT_SECONDS)

    def withhold(self, allowed: Sequence[str] | None) -> None:
        self._allowed = allowed
        if allowed is not None:
            self.on_withholding()

    def take_withheld(self) -> list[BlockedWrite]:
        writes = list(self._withheld)
        self._withheld.clear()
        return writes

    def note_withheld(self, write: BlockedWrite) -> None:
        self._withheld.append(write)
        self.step.has_withheld |= write.is_own

    def take_findings(self) -> list[Finding]:
        """Of the requests that came after their step had answered, and that no step has told of."""
        late, self._untold = [each for each in self._untold if not each.is_told], []
        waits = "waits in the browser; `skfiy act accept` sends it, and `dismiss` drops it"
        return [
            Finding(
                "other",
                f"{each} came after its step, which passed no gate. "
                f"It {waits if each in self.waiting else 'was never sent'}",
            )
            for each in late
        ]

    def on_paused(self, session: Session, event: Json) -> None:
        id, facts = event["requestId"], event["request"]
        if transfer := self._answers.pop(id, None):
            transfer.request.status = event.get("responseStatusCode")
            transfer.request.failure = event.get("responseErrorReason")
            transfer.is_over = True
            session.tell("Fetch.continueRequest", requestId=id)
            return
        http = HttpRequest(facts["method"], facts["url"], facts.get("headers", {}), _body(facts))
        if self._may_stop(http):
            task = asyncio.create_task(self._decide(session, event, http))
            self.deciding.add(task)
            task.add_done_callback(self.deciding.discard)
            return
        if http.method not in READ_METHODS and not (self.is_withholding and self.step.number):
            _remember(self._routine, http)
            if not self.step.number:
                _remember(self._unasked, http)
        session.tell("Fetch.continueRequest", requestId=id)

    def _may_stop(self, http: HttpRequest) -> bool:
        return bool(self.step.number) and (http.method == "DELETE" or self._is_unwanted(http))

    def _is_unwanted(self, http: HttpRequest) -> bool:
        if self._allowed is None or http.is_read or http.renews_sign_in:
            return False
        return http.method != "POST" or not any(part in http.url for part in self._allowed)

    async def _decide(self, session: Session, event: Json, http: HttpRequest) -> None:
        latest, is_unwanted = self.step, self._is_unwanted(http)
        # A worker's request, or a closing page's, has no cause on its stack.
        is_workers = latest.is_under_way or latest.has_asked_worker
        is_workers &= http.identity not in self._unasked
        if transfer := await self._reported(event, http):
            step = self._step_of(transfer, latest, is_workers)
        else:
            step = latest if is_workers else None
        if not step:
            _remember(self._unasked, http)
        is_routine = not step and http.identity in self._routine
        is_withheld = is_unwanted and not is_routine
        if not is_withheld and (not step or step.on_delete == "send" or http.method != "DELETE"):
            if step and http.method == "DELETE":
                step.deletes.append(f"DELETE {http.url}")
            session.tell("Fetch.continueRequest", requestId=event["requestId"])
            return
        is_unreported = not transfer
        transfer = transfer or self._traffic.add_unreported(session, event, bool(step))
        self._refusers.add(session)
        paused = Paused(session, event["requestId"], http, transfer, step, is_unreported)
        if is_withheld:
            self._withhold(paused)
        elif step and step.on_delete == "hold" and self._has_room:
            self._hold(paused)
        else:
            self._drop(paused)

    async def _reported(self, event: Json, http: HttpRequest) -> Transfer | None:
        """The page's report has the stack that tells whose it is, and may come second."""
        key = event.get("networkId")
        deadline = time.monotonic() + (REPORT_SECONDS if key else FORWARD_SECONDS) * load_factor()
        while not (transfer := self._traffic.find(key, http.sent_method, http.url)):
            if time.monotonic() > deadline or self._is_closed:
                return None
            await asyncio.sleep(0.002)
        return transfer

    def _step_of(
        self, transfer: Transfer, latest: StepRequests, is_workers: bool
    ) -> StepRequests | None:
        if transfer.marks.earlier_step:
            return self._steps.get(transfer.marks.earlier_step)
        if not transfer.marks.is_steps:
            return None
        if transfer.kind == "Document":
            return latest
        if not transfer.loader:
            return latest if is_workers else None
        # What a new page asks for as it loads is its own affair.
        return None if transfer.loader in self._new_pages(latest) else latest

    def _new_pages(self, step: StepRequests) -> set[str]:
        return {each.loader for each in self._traffic.since(step.first) if each.kind == "Document"}

    def _hold(self, paused: Paused) -> None:
        transfer = paused.transfer
        transfer.request.held = "waiting"
        paused.session.tell_if_lost("Fetch.failRequest", requestId=paused.id, errorReason="Aborted")
        self.waiting.append(paused)
        self._untold.append(paused)
        # The page answers nothing while it waits for its next document, or for a synchronous call.
        if transfer.kind == "Document" or transfer.marks.is_blocking:
            browser = paused.session.connection.browser
            paused.dialog = Dialog(browser, "request", shorten(str(paused)), "", paused.http.url)
            self._dialogs.add(paused.dialog)

    def _take_waiting(self) -> list[Paused]:
        waiting, self.waiting = self.waiting, []
        gone = [each.dialog for each in waiting]
        self._dialogs.open = [each for each in self._dialogs.open if each not in gone]
        return waiting

    def _drop(self, paused: Paused) -> None:
        """Its step's later ones go the same way, since an app may try again."""
        assert paused.step
        paused.step.on_delete, paused.transfer.request.held = "drop", "dropped"
        self._excuse_failures()
        paused.fail()

    def _withhold(self, paused: Paused) -> None:
        transfer = paused.transfer
        transfer.request.held = "withheld"
        is_beacon = transfer.kind == "Ping" or transfer.marks.is_beacon
        # What a page sends as it closes says nothing of the link that leaves it.
        is_parting = paused.is_unreported and bool(self._new_pages(self.step))
        if not (is_beacon or is_parting or transfer.is_background):
            self._excuse_failures()
        is_own = paused.step is self.step and not is_parting
        self.note_withheld(
            BlockedWrite(paused.http.method, transfer.request.url, is_own, is_beacon)
        )
        paused.fail()

    def _excuse_failures(self) -> None:
        self.step.has_lost_request = self._console.is_excused = True


def _remember(known: set[int], http: HttpRequest) -> None:
    if len(known) < MAX_REMEMBERED:
        known.add(http.identity)


def _body(facts: Json) -> str:
    """The start of it, and one character more if it is longer. Bytes come only as entries."""
    if "postData" in facts:
        return str(facts["postData"][: MAX_BODY + 1])
    parts = (each.get("bytes", "")[: 4 * MAX_BODY] for each in facts.get("postDataEntries", ()))
    return b"".join(map(base64.b64decode, parts))[: MAX_BODY + 1].decode("latin-1")
