"""Chromium's network and console events, and the interception and blocking of its requests."""

import asyncio
import base64
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from http.client import responses
from weakref import WeakSet

from skfiy.model.errors import Fault
from skfiy.policy import writes
from skfiy.policy.rules import HostRange
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.chromium.cdp import CdpError, CdpSession, Handler, Json
from skfiy.surfaces.web.chromium.surroundings import report_challenges
from skfiy.surfaces.web.engine import (
    PausedRequest,
    ReportedRequest,
    ResourceKind,
    Response,
    ResponseCallback,
    StackFrame,
)
from skfiy.surfaces.web.history import (
    MAX_BODY,
    MAX_FETCHED_BYTES,
    MAX_MESSAGES,
    ConsoleLog,
    RequestLog,
)

BUFFER_BYTES = 20_000_000
FLUSH_SECONDS = 2
# A pattern cannot name a method. Scripts, styles and images are never writes, so they pass.
_WRITE_PATTERNS = [{"resourceType": kind} for kind in ("Document", "XHR", "Fetch", "Ping", "Other")]
_RESOURCE_KINDS: dict[str, ResourceKind] = {
    "Document": "document",
    "Script": "script",
    "Stylesheet": "asset",
    "Image": "asset",
    "Font": "asset",
    "Fetch": "fetch",
    "XHR": "fetch",
    "Ping": "ping",
    "Preflight": "internal",
}
_UNTHROTTLED = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
_SCHEMES_BY_PORT = {"80": ("http", "ws"), "443": ("https", "wss")}
_FORMAT_SPECIFIER = re.compile(r"%([sdifoOc])")


def log_requests(session: CdpSession, source: object, log: RequestLog) -> None:
    """Reports a session's requests to the log, as coming from `source`."""

    async def read_body(key: str) -> str:
        answer = await session.call("Network.getResponseBody", requestId=key)
        if answer["base64Encoded"]:
            return base64.b64decode(answer["body"]).decode(errors="replace")
        return str(answer["body"])

    def on_request(event: Json) -> None:
        key, request, kind = event["requestId"], event["request"], event.get("type", "Other")
        is_favicon = kind == "Other" and request["url"].endswith("/favicon.ico")
        sent = ReportedRequest(
            request["method"],
            request["url"],
            "internal" if is_favicon else _RESOURCE_KINDS.get(kind, "other"),
            request["headers"],
            request.get("postData"),
            key,
            source,
            frame_id=event.get("frameId", ""),
            document_id=event["loaderId"],
            document_url=event["documentURL"],
            stack=_stack_of(event["initiator"].get("stack")),
            read_response_body=partial(read_body, key),
        )
        redirect = event.get("redirectResponse")
        log.on_request(
            sent, Response(redirect["status"], redirect["headers"]) if redirect else None
        )

    def on_response(event: Json) -> None:
        response = event["response"]
        log.on_response(event["requestId"], Response(response["status"], response["headers"]))

    def on_finished(event: Json) -> None:
        log.on_finished(event["requestId"], event["encodedDataLength"])

    def on_failed(event: Json) -> None:
        reason, is_cancelled = event["errorText"], bool(event.get("canceled"))
        log.on_failed(event["requestId"], reason, is_cancelled, "BLOCKED_BY_CLIENT" in reason)

    def on_navigated(event: Json) -> None:
        if "parentId" not in event["frame"]:
            log.on_page_replaced(source, event["frame"]["loaderId"])

    session.on(
        {
            "Network.requestWillBeSent": on_request,
            "Network.responseReceived": on_response,
            "Network.loadingFinished": on_finished,
            "Network.loadingFailed": on_failed,
            "Page.frameNavigated": on_navigated,
        }
    )
    session.send("Network.enable", maxPostDataSize=MAX_BODY, maxTotalBufferSize=BUFFER_BYTES)
    # This keeps a response's body even if the page never reads it, or is left too quickly.
    session.send(
        "Network.configureDurableMessages",
        maxTotalBufferSize=BUFFER_BYTES,
        maxResourceBufferSize=MAX_FETCHED_BYTES,
    )


def log_console(session: CdpSession, log: ConsoleLog, is_readable: Callable[[], bool]) -> None:
    """Reports a session's messages and exceptions to the log, while the run may read its page."""

    def if_readable(handler: Handler) -> Handler:
        return lambda event: handler(event) if is_readable() else None

    def on_call(event: Json) -> None:
        level = "error" if event["type"] == "assert" else event["type"]
        log.on_message(level, _format_arguments(event["args"]), _stack_of(event.get("stackTrace")))
        # The browser would keep each logged object alive for the debugger.
        if log.count % MAX_MESSAGES == 0:
            session.send("Runtime.discardConsoleEntries")

    def on_exception(event: Json) -> None:
        details = event["exceptionDetails"]
        thrown = _format_value(details["exception"]) if "exception" in details else ""
        text = f"{details['text']} {thrown}".strip()
        log.on_message("error", text, _stack_of(details.get("stackTrace")))

    def on_entry(event: Json) -> None:
        entry = event["entry"]
        # A sandbox without scripts also blocks the hooks, which is no fault of the page.
        if entry["text"].startswith("Blocked script execution in "):
            return
        # Failed requests are in the request log, and workers have their own sessions.
        if entry["source"] not in ("network", "worker") and entry["level"] != "verbose":
            log.on_message(entry["level"], entry["text"], _stack_of(entry.get("stackTrace")))

    session.on(
        {
            "Runtime.consoleAPICalled": if_readable(on_call),
            "Runtime.exceptionThrown": if_readable(on_exception),
            "Log.entryAdded": if_readable(on_entry),
        }
    )
    session.send("Log.enable")


class FetchDomain:
    """Pauses requests, fails those that the run's filter forbids, and passes the others on."""

    def __init__(self, browser: Browser) -> None:
        self._filter, self._interceptor = browser.request_filter, browser.interceptor
        self._browser = browser
        self.response_callbacks: dict[str, ResponseCallback] = {}
        self.sessions_with_aborts: WeakSet[CdpSession] = WeakSet()
        self._sessions: WeakSet[CdpSession] = WeakSet()
        self.pauses_everything = False

    def enable(self, session: CdpSession) -> asyncio.Future[Json]:
        session.on({"Fetch.requestPaused": partial(self._on_paused, session)})
        report_challenges(session, self._browser)
        self._sessions.add(session)
        return self._set_patterns(session)

    async def pause_everything(self, is_on: bool) -> None:
        self.pauses_everything = is_on
        for session in list(self._sessions):
            with suppress(CdpError, TimeoutError):  # Its page may be gone, or show a dialog.
                await asyncio.wait_for(self._set_patterns(session), FLUSH_SECONDS)

    def _set_patterns(self, session: CdpSession) -> asyncio.Future[Json]:
        answers_sign_ins = bool(self._browser.surroundings.url)
        if self._filter.checks_every_request or self.pauses_everything:
            return session.call("Fetch.enable", handleAuthRequests=answers_sign_ins)
        patterns = list(_WRITE_PATTERNS)
        if port := self._filter.dashboard_port:
            patterns.append({"urlPattern": f"*:{port}/*"})
        return session.call("Fetch.enable", patterns=patterns, handleAuthRequests=answers_sign_ins)

    async def flush_aborts(self) -> None:
        for session in list(self.sessions_with_aborts):
            # Any answer shows that the browser has received the commands before this one.
            with suppress(CdpError, Fault, TimeoutError):
                answer = session.call("Fetch.failRequest", requestId="", errorReason="Aborted")
                await asyncio.wait_for(answer, FLUSH_SECONDS)

    def _on_paused(self, session: CdpSession, event: Json) -> None:
        id = event["requestId"]
        if not self._filter.allows_request(event["request"]["url"]):
            session.send("Fetch.failRequest", requestId=id, errorReason="BlockedByClient")
        elif on_response := self.response_callbacks.pop(id, None):
            on_response(event.get("responseStatusCode"), event.get("responseErrorReason"))
            session.send("Fetch.continueRequest", requestId=id)
        else:
            self._interceptor.on_paused(ChromiumPausedRequest(self, session, event))


class ChromiumPausedRequest(PausedRequest):
    def __init__(self, fetch: FetchDomain, session: CdpSession, event: Json) -> None:
        request = event["request"]
        self._fetch, self._session, self._id = fetch, session, event["requestId"]
        self._key: str | None = event.get("networkId")
        self._kind = _RESOURCE_KINDS.get(event.get("resourceType", ""), "other")
        self._headers, self._text = (
            request.get("headers", {}),
            request.get("postData", "")[:MAX_BODY],
        )
        body = _start_of_body(request)
        self._http = writes.HttpRequest(request["method"], request["url"], self._headers, body)

    @property
    def http(self) -> writes.HttpRequest:
        return self._http

    @property
    def key(self) -> str | None:
        return self._key

    def as_sent(self) -> ReportedRequest:
        method, url = self._http.sent_method, self._http.url
        return ReportedRequest(method, url, self._kind, self._headers, self._text or None)

    def resume(self) -> None:
        self._session.send("Fetch.continueRequest", requestId=self._id)

    def release(self, on_response: ResponseCallback | None) -> asyncio.Future[Json]:
        if on_response:
            self._fetch.response_callbacks[self._id] = on_response
        return self._session.call(
            "Fetch.continueRequest", requestId=self._id, interceptResponse=bool(on_response)
        )

    def abort(self) -> None:
        self._abort(self._session.send)

    def fulfill(self, response: Response, body: bytes) -> None:
        self._session.send(
            "Fetch.fulfillRequest",
            requestId=self._id,
            responseCode=response.status,
            responsePhrase=responses.get(response.status, "Unknown"),
            responseHeaders=[{"name": k, "value": v} for k, v in response.headers.items()],
            body=base64.b64encode(body).decode(),
        )

    def fail(self) -> None:
        self._session.send("Fetch.failRequest", requestId=self._id, errorReason="Failed")

    def abort_if_daemon_dies(self) -> None:
        self._abort(self._session.send_if_daemon_dies)

    def _abort(self, send: Callable[..., None]) -> None:
        self._fetch.sessions_with_aborts.add(self._session)
        send("Fetch.failRequest", requestId=self._id, errorReason="Aborted")


def refuse_deletes(session: CdpSession) -> None:
    """Fails a page's DELETE requests, before the interception for the whole browser gets them."""

    def on_paused(event: Json) -> None:
        request, id = event["request"], event["requestId"]
        body = _start_of_body(request)
        http = writes.HttpRequest(request["method"], request["url"], request["headers"], body)
        if http.method == "DELETE":
            session.send("Fetch.failRequest", requestId=id, errorReason="Aborted")
        else:
            session.send("Fetch.continueRequest", requestId=id)

    session.on({"Fetch.requestPaused": on_paused})
    session.send("Fetch.enable", patterns=_WRITE_PATTERNS)


def take_hosts_offline(session: CdpSession, ranges: Sequence[HostRange]) -> None:
    """Makes blocked hosts look offline to a page, a frame or a worker.

    Interception misses WebSockets, and is not on for a host that is blocked while the run is open.
    """
    conditions = [  # The last matching range decides, whereas the first matching condition does.
        {"urlPattern": pattern, "offline": hosts.is_blocked, **_UNTHROTTLED}
        for hosts in reversed(ranges)
        for pattern in _url_patterns(hosts)
    ]
    session.send("Network.emulateNetworkConditionsByRule", matchedNetworkConditions=conditions)


def _url_patterns(hosts: HostRange) -> list[str]:
    """Uses the syntax of URLPattern, without regular expressions, which Chromium refuses here."""
    if not hosts.host:
        name = "*"
    elif hosts.host.startswith("["):
        name = hosts.host.replace(":", r"\:")
    else:
        subdomains = "{*.}?" if hosts.has_subdomains else ""
        name = subdomains + hosts.host + "{.}?"
    patterns = [f"*://{name}:{hosts.port or '*'}/*"]
    # A URL leaves out its scheme's default port.
    return patterns + [f"{scheme}://{name}/*" for scheme in _SCHEMES_BY_PORT.get(hosts.port, ())]


def _start_of_body(request: Json) -> str:
    """Returns as much as the policy reads, and one character more if the body is longer."""
    length = writes.MAX_BODY + 1
    if "postData" in request:
        return str(request["postData"][:length])
    entries = request.get("postDataEntries", ())  # A binary body comes only in this form.
    parts = (entry.get("bytes", "")[: 4 * writes.MAX_BODY] for entry in entries)
    return b"".join(map(base64.b64decode, parts))[:length].decode("latin-1")


def _stack_of(trace: Json | None) -> list[StackFrame]:
    frames = (trace or {}).get("callFrames", ())
    return [
        StackFrame(each["functionName"], each["url"], each["lineNumber"] + 1) for each in frames
    ]


def _format_arguments(arguments: list[Json]) -> str:
    """Formats the arguments of a call such as `console.log`."""
    text, *rest = [_format_value(argument) for argument in arguments] or [""]

    def substitute(specifier: re.Match[str]) -> str:
        if not rest:
            return specifier[0]
        value = rest.pop(0)
        return "" if specifier[1] == "c" else value  # The argument of %c is a style.

    text = _FORMAT_SPECIFIER.sub(substitute, text)
    return " ".join([text, *rest])


def _format_value(value: Json) -> str:
    if value.get("subtype") == "error":
        return str(value.get("description", "")).split("\n    at ")[0]
    if preview := value.get("preview"):
        # The browser cuts long strings short, and half a secret would pass redaction.
        pairs = [(each["name"], each.get("value", "…")) for each in preview["properties"]]
        fields = [f"{name}: {'…' if '…' in text else text}" for name, text in pairs]
        return f"{{{', '.join(fields)}}}"
    return str(value.get("description") or value.get("value", value["type"]))
