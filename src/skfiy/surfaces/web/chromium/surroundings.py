"""Gives Chromium a run's surroundings: emulation, permissions, headers, sign-ins and PDF bodies."""

import asyncio
import base64
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from skfiy.model.errors import Fault
from skfiy.policy.origins import origin_of
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.chromium.cdp import CdpError, CdpSession, Json
from skfiy.surfaces.web.engine import ResourceKind
from skfiy.surfaces.web.pdf import MAX_PDF_BYTES
from skfiy.surfaces.web.sign_in import Challenge
from skfiy.surfaces.web.surroundings import Account, Surroundings

_KINDS: dict[str, ResourceKind] = {"Document": "document", "XHR": "fetch", "Fetch": "fetch"}
_ASSET_KINDS = ("Image", "Script", "Stylesheet", "Font", "Media")


def emulate_region(session: CdpSession, surroundings: Surroundings) -> None:
    """Sets the locale and the time zone of a page, a frame or a worker."""
    if surroundings.locale:
        session.send("Emulation.setLocaleOverride", locale=surroundings.locale)
    if surroundings.timezone:
        session.send("Emulation.setTimezoneOverride", timezoneId=surroundings.timezone)


def emulate_place(session: CdpSession, surroundings: Surroundings) -> None:
    """Without a place, the position is unavailable, so that no page learns the real one."""
    place = surroundings.place
    position = {**place._asdict(), "accuracy": 1} if place else {}
    session.send("Emulation.setGeolocationOverride", **position)


async def set_permissions(
    root: CdpSession, names: Sequence[str], url: str, is_granted: bool
) -> None:
    """Sets them for the URL's origin, or for every origin if it is not a site's."""
    origin = origin_of(url)
    options: Json = {"setting": "granted" if is_granted else "denied"}
    if origin.startswith("http"):
        options["origin"] = origin
    for name in names:
        # Chromium asks for all of MIDI, whichever part a page wants.
        permission = {"name": name, "sysex": True} if name == "midi" else {"name": name}
        await root.call("Browser.setPermission", permission=permission, **options)


def report_challenges(session: CdpSession, browser: Browser) -> None:
    """Reports HTTP sign-ins. Only the innermost session that intercepts a request hears of one."""

    def answer(id: str, account: Account | None, otherwise: str = "CancelAuth") -> None:
        response = {"response": otherwise}
        if account:
            response = {"response": "ProvideCredentials", **account._asdict()}
        session.send("Fetch.continueWithAuth", requestId=id, authChallengeResponse=response)

    def on_challenge(event: Json) -> None:
        id, request, asked = event["requestId"], event["request"], event["authChallenge"]
        is_from_proxy = asked.get("source") == "Proxy"
        if is_from_proxy and not browser.screen:
            return answer(id, None, "Default")  # The user's own Chrome knows its own proxy.
        kind = _KINDS.get(event["resourceType"], "other")
        method, url, realm = request["method"], request["url"], asked["realm"]
        return browser.sign_in.on_challenge(
            Challenge(id, method, url, kind, realm, is_from_proxy, partial(answer, id))
        )

    session.on({"Fetch.authRequired": on_challenge})


class TrafficSession:
    """A second session of the browser, which adds the run's headers and keeps the bodies of PDFs.

    Its interception comes after that of `FetchDomain`, so it sees only what that lets through.
    """

    def __init__(self, session: CdpSession, browser: Browser) -> None:
        self._session, self._browser = session, browser
        self._tasks: set[asyncio.Task[None]] = set()

    async def enable(self) -> None:
        surroundings = self._browser.surroundings
        patterns = [{"resourceType": "Document", "requestStage": "Response"}]
        own = {"urlPattern": f"http*://*{origin_of(surroundings.url).partition('://')[2]}/*"}
        if surroundings.headers:
            patterns.append(own)
        elif surroundings.account:  # The browser reports a sign-in only if it paused the request.
            patterns += [{**own, "resourceType": kind} for kind in _ASSET_KINDS]
        self._session.on({"Fetch.requestPaused": self._on_paused})
        report_challenges(self._session, self._browser)
        await self._session.call("Fetch.enable", patterns=patterns, handleAuthRequests=True)

    def _on_paused(self, event: Json) -> None:
        request, surroundings = event["request"], self._browser.surroundings
        resume = partial(self._session.send, "Fetch.continueRequest", requestId=event["requestId"])
        is_response = "responseStatusCode" in event or "responseErrorReason" in event
        if is_response and self._has_pdf_to_keep(event):
            task = asyncio.create_task(self._keep_pdf(event))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        elif (
            surroundings.headers and not is_response and surroundings.is_own_origin(request["url"])
        ):
            # The browser drops these headers at a redirect, and pauses the next request anew.
            both = (*request["headers"].items(), *surroundings.headers.items())
            headers = {name.lower(): {"name": name, "value": value} for name, value in both}
            resume(headers=list(headers.values()))
        else:
            resume()

    def _has_pdf_to_keep(self, event: Json) -> bool:
        headers = {each["name"].lower(): each["value"] for each in event.get("responseHeaders", ())}
        is_pdf = headers.get("content-type", "").lower().startswith("application/pdf")
        if not is_pdf or headers.get("content-disposition", "").lower().startswith("attachment"):
            return False
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_PDF_BYTES:
            self._browser.pdfs.on_body(event["request"]["url"], None)
            return False
        return True

    async def _keep_pdf(self, event: Json) -> None:
        """Asking the server again would fail for a form's answer, or a link that works once."""
        id = event["requestId"]
        with suppress(CdpError, Fault):
            answer = await self._session.call("Fetch.getResponseBody", requestId=id)
            text = answer["body"]
            body = base64.b64decode(text) if answer["base64Encoded"] else text.encode()
            url = event["request"]["url"]
            self._browser.pdfs.on_body(url, body if len(body) <= MAX_PDF_BYTES else None)
        self._session.send("Fetch.continueRequest", requestId=id)
