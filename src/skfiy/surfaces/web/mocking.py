"""Answers a page's requests in place of its server."""

import asyncio
import mimetypes
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

import msgspec

from skfiy.core.surface import MockRule
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Call, Fix
from skfiy.surfaces.web.engine import BrowserDelegate, PausedRequest, Response
from skfiy.surfaces.web.history import RequestLog

MAX_MOCKS = 100


class MockTable:
    """A run's mocks. The latest one that matches a request decides. It implements `Mocks`."""

    def __init__(self, delegate: BrowserDelegate, requests: RequestLog) -> None:
        self._delegate, self._requests = delegate, requests
        self._rules: list[MockRule] = []
        self._met: set[int] = set()

    async def add(self, rule: MockRule) -> None:
        others = [
            each for each in self._rules if (each.url, each.method) != (rule.url, rule.method)
        ]
        if len(others) >= MAX_MOCKS:
            fix = Fix("Remove them with {}.", Call("mock", clear=True))
            raise BadInput("usage", f"A run has at most {MAX_MOCKS} mocks.", fix)
        self._rules = [rule, *others]
        await self._delegate.pause_every_request(True)

    async def clear(self, url: str | None) -> int:
        count = len(self._rules)
        self._rules = [each for each in self._rules if url not in (None, each.url)]
        await self._delegate.pause_every_request(bool(self._rules))
        return count - len(self._rules)

    @property
    def met(self) -> list[int]:
        return sorted(self._met)

    def take_met(self) -> list[int]:
        met, self._met = self.met, set()
        return met

    def intercept(self, paused: PausedRequest, pass_on: Callable[[PausedRequest], None]) -> None:
        """Answers the request if a mock matches it. Otherwise it goes to `pass_on`."""
        if not self._rules:
            return pass_on(paused)
        sent = paused.as_sent()
        headers = {name.lower(): value for name, value in sent.headers.items()}
        asked_method = sent.method == "OPTIONS" and headers.get("access-control-request-method")
        rule = self._rule_for(asked_method or sent.method, sent.url)
        if not rule or (asked_method and not (rule.status or rule.aborts)):
            return pass_on(paused)
        if asked_method:  # The server may not be there to allow the request that follows.
            return paused.fulfill(Response(204, _cross_origin_headers(headers)), b"")
        self._met.add(rule.step)
        self._requests.mark_mocked(paused.key)

        def answer() -> None:
            self._met.add(rule.step)
            if rule.aborts:
                paused.fail()
            elif rule.status:
                _fulfill(paused, rule, headers)
            else:
                pass_on(paused)

        asyncio.get_running_loop().call_later(rule.delay, answer)
        return None

    def _rule_for(self, method: str, url: str) -> MockRule | None:
        for rule in self._rules:
            if rule.method in ("", method) and (rule.url in url or rule.url in unquote(url)):
                return rule
        return None


def _fulfill(paused: PausedRequest, rule: MockRule, asked: dict[str, str]) -> None:
    assert rule.status
    sent, body = paused.as_sent(), rule.body
    headers = {"Content-Type": _content_type(rule, paused), "Cache-Control": "no-store"}
    # A body may be code, which must not run where it could read a third party's cookies.
    if sent.kind == "document" and not rule.is_yours(sent.url):
        headers["Content-Security-Policy"] = "sandbox allow-scripts allow-forms"
    elif sent.kind != "document" and not rule.is_yours(_sender_of(asked)):
        body = b""
    paused.fulfill(Response(rule.status, headers | _cross_origin_headers(asked)), body)


def _sender_of(headers: dict[str, str]) -> str:
    """Returns the address of the page that sent a request, or "" if the request names none."""
    return headers.get("referer") or headers.get("origin", "").removesuffix("null")


def _content_type(rule: MockRule, paused: PausedRequest) -> str:
    sent = paused.as_sent()
    kind = rule.content_type or mimetypes.guess_type(urlsplit(sent.url).path)[0]
    if sent.kind == "script":
        kind = "text/javascript"
    elif not rule.content_type and _is_json(rule.body):
        kind = "application/json"
    kind = kind or ("text/html" if sent.kind == "document" else "text/plain")
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


def _is_json(body: bytes) -> bool:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _cross_origin_headers(asked: dict[str, str]) -> dict[str, str]:
    """Allows whatever a request from another origin asks for."""
    allowed = {
        "Access-Control-Allow-Origin": asked.get("origin"),
        "Access-Control-Allow-Credentials": asked.get("origin") and "true",
        "Access-Control-Allow-Methods": asked.get("access-control-request-method"),
        "Access-Control-Allow-Headers": asked.get("access-control-request-headers"),
        "Access-Control-Max-Age": asked.get("access-control-request-method") and "0",
    }
    return {name: value for name, value in allowed.items() if value}
