"""Chromium as skfiy's extension presents it: a browser that has only the tabs given to the run.

The extension relays the DevTools protocol, and adds commands and events named `skfiy.*`.
"""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

from skfiy.model.errors import Fault
from skfiy.policy.rules import BlockedHosts, HostRange
from skfiy.surfaces.web.chromium.browser import DOWNLOAD_STATES, ChromiumBrowser
from skfiy.surfaces.web.chromium.cdp import CdpError, CdpSession, Json
from skfiy.surfaces.web.chromium.page import ChromiumPage
from skfiy.surfaces.web.chromium.transport import Transport
from skfiy.surfaces.web.history import MAX_DOWNLOAD_BYTES, PageDownload

ANSWER_SECONDS = 10
_SCHEMES_BY_PORT = {"80": "http|ws", "443": "https|wss"}
_ANY_HOST = r"([^/:]*|\[[^/]*\])"


class UserTab(NamedTuple):
    """A tab that is open in the user's Chrome."""

    id: int
    url: str
    is_in_use: bool
    """Another run is working in it."""


class ExtensionPage(ChromiumPage):
    @contextmanager
    def keep_painting(self) -> Iterator[None]:
        """Chrome paints a background tab only during a screencast, whose frames are not used."""
        session = self.session
        session.send("Page.startScreencast", maxWidth=16, maxHeight=16, everyNthFrame=1000)
        try:
            yield
        finally:
            session.send("Page.stopScreencast")


class ExtensionBrowser(ChromiumBrowser):
    """One channel to the extension. When it closes, the extension releases the channel's tabs."""

    intercepts_everything = False
    page_class = ExtensionPage
    child_types = (*ChromiumBrowser.child_types, "service_worker")

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        super().__init__(Transport(self._messages(), self._send, _disconnected))
        self.granted_patterns: list[str] = []
        """The match patterns of the sites that the user has granted to the extension."""
        self.has_file_access = False
        """Chrome lets the extension give a local file to a page."""
        self.is_taken_back = False
        """The user has pressed Cancel in Chrome's bar about debugging."""
        self._downloads: dict[int, PageDownload] = {}
        self._service_workers: WeakSet[CdpSession] = WeakSet()
        self._root.on({"skfiy.access.changed": self._on_access_changed})

    async def aclose(self) -> None:
        self._writer.transport.abort()
        await self.wait_closed()

    async def read_access(self) -> None:
        self._on_access_changed(await self._call("skfiy.access"))

    def request_access(self, origin: str) -> None:
        """Has the popup offer the site. Chrome is not asked for it until the user does that."""
        self._root.send("skfiy.access.want", url=origin)

    async def probe_active_tab(self) -> None:
        """Has the extension check the active tab, and report to the native host."""
        await self._call("skfiy.page_control.health")

    def reload_extension(self, tab_id: int | None) -> None:
        self._root.send("skfiy.extension.reload", tabId=tab_id)

    async def find_tab(self, id: int | None) -> UserTab | None:
        """Finds a tab by its id, or without one the active tab."""
        tab = await self._call("skfiy.tab.find", tabId=id)
        return UserTab(tab["id"], tab["url"], tab["isHeld"]) if tab else None

    async def open_tab(self) -> None:
        await self._call("skfiy.tab.open")

    async def borrow_tab(self, id: int) -> None:
        await self._call("skfiy.tab.borrow", tabId=id)

    async def release_tabs(self) -> None:
        await self._call("skfiy.release")

    async def set_blocking(self, origins: set[str], hosts: BlockedHosts, url: str) -> None:
        """Gives Chrome's own request filter the allowed origins, or else the blocked hosts."""
        await self._call("skfiy.blocking.set", rules=list(_rules(origins, hosts)), url=url)

    def explain_no_tab(self) -> str:
        if self.is_taken_back:
            cause = "The person took the run's tab back"
        else:
            cause = "The run's tab was closed, or Chrome keeps extensions out of what it shows"
        return f"{cause}. No other takes its place."

    def refresh_blocked_hosts(self) -> None:
        """Does nothing, since hosts are blocked through `set_blocking`."""

    def cover_shared_workers(self) -> None:
        """Sends the pages' requests past service workers, and stops intercepting those.

        The user's own tabs share a service worker, and their writes must not be withheld.
        """
        for session in self._service_workers:
            session.send("Fetch.disable")
        for session in self._sessions:
            _bypass_service_workers(session)

    async def _prepare_browser(self) -> None:
        """Intercepts nothing for the whole browser, whose other tabs are not the run's."""
        self._root.on(
            {
                "skfiy.taken_back": self._on_taken_back,
                "skfiy.attached_again": self._on_attached_again,
                "skfiy.download": self._on_download,
            }
        )

    def _ignores(self, url: str) -> bool:
        # The PDF viewer's frame is Chrome's own, and no place for skfiy's scripts.
        return url.startswith("chrome-extension:") or super()._ignores(url)

    def _prepare_shared_worker(self, session: CdpSession, target: Json) -> None:
        """Intercepts a service worker's requests, which its tab's session does not see."""

        def resume(_event: Json) -> None:
            session.send("Runtime.runIfWaitingForDebugger")

        if not self._browser.interceptor.is_withholding:
            self._service_workers.add(session)
            self._fetch.enable(session)
        session.on({"Inspector.targetReloadedAfterCrash": resume})
        session.send("Inspector.enable")
        resume({})

    def _on_session_added(self, session: CdpSession) -> None:
        super()._on_session_added(session)
        if self._browser.interceptor.is_withholding:
            _bypass_service_workers(session)

    def _block_hosts_in(self, session: CdpSession) -> None:
        """Does nothing, since hosts are blocked through `set_blocking`."""

    def _on_access_changed(self, event: Json) -> None:
        self.granted_patterns, self.has_file_access = event["patterns"], event["files"]

    def _on_taken_back(self, _event: Json) -> None:
        self.is_taken_back = True

    def _on_attached_again(self, event: Json) -> None:
        """Prepares a tab anew, after Chrome had detached the extension from it for a while."""
        id = event["sessionId"]
        if not (page := self._page_of(id)):
            return
        main = page.tab.main

        def set_url(answer: Json) -> None:
            frame = answer["frameTree"]["frame"]
            main.url = frame["url"] + frame.get("urlFragment", "")

        self._connection.detach(id)
        page.reconnect(self._connection.session(id), event["targetInfo"]["url"])
        self._on_attached(page, event)
        page.session.call_then("Page.getFrameTree", set_url)

    def _on_download(self, event: Json) -> None:
        """Follows a download, which Chrome saves where it always does."""
        if not (download := self._downloads.get(event["id"])):
            download = self._downloads[event["id"]] = PageDownload("", Path())
            self._browser.downloads.append(download)
        download.name, download.path = event["name"], Path(event["path"])
        download.state = DOWNLOAD_STATES[event["state"]]
        if download.state == "completed" and (problem := _copy_problem(download.path)):
            download.state = "failed"
            download.failure = f"Chrome saved {download.path}, but {problem}"

    async def _call(self, method: str, /, **params: Any) -> Json:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._root.call(method, **params)
        except (CdpError, TimeoutError) as error:
            cause = str(error) or f"It did not answer in {ANSWER_SECONDS} s."
            message = f"The extension failed at {method}: {cause}"
            fix = "Try again; if it stays so, run `skfiy chrome reload-extension`."
            raise Fault("chrome_failed", message, fix) from None

    def _send(self, message: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(message + b"\0")

    async def _messages(self) -> AsyncIterator[bytes]:
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, OSError):
            while True:
                yield (await self._reader.readuntil(b"\0"))[:-1]


def _disconnected() -> Fault:
    message = "Chrome has closed, or its extension was stopped or reloaded."
    return Fault("chrome_disconnected", message, "End the run, if there is one, and begin again.")


def _bypass_service_workers(session: CdpSession) -> None:
    session.send("Network.setBypassServiceWorker", bypass=True)


def _copy_problem(path: Path) -> str | None:
    """Returns why a download cannot be copied. macOS lets only some apps read that folder."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
    except OSError as error:
        return f"skfiy cannot read it: {error.strerror}"
    return "it is too large to copy" if size > MAX_DOWNLOAD_BYTES else None


def _rules(origins: set[str], blocked: BlockedHosts) -> Iterator[Json]:
    """Yields rules for `declarativeNetRequest`, of which the last that matches decides."""
    for hosts in [HostRange(is_blocked=True)] if origins else blocked.ranges:
        for condition in _conditions(hosts):
            yield {"action": "block" if hosts.is_blocked else "allow", "condition": condition}
    for origin in sorted(origins):
        if not blocked.blocks(origin):
            for start in (origin, f"ws{origin.removeprefix('http')}"):
                yield {"action": "allow", "condition": {"urlFilter": f"|{start}/"}}


def _conditions(hosts: HostRange) -> list[Json]:
    if not hosts.host:
        return [{"urlFilter": "|http"}, {"urlFilter": "|ws"}]
    domain = {"requestDomains": [hosts.host]}
    if hosts.has_subdomains and not hosts.port:
        return [domain]  # Chrome takes only 1,000 rules that have a regular expression.
    name = _ANY_HOST if hosts.has_subdomains else rf"{re.escape(hosts.host)}\.?"
    port = f":{hosts.port}" if hosts.port else r"(:\d+)?"
    expressions = [rf"^\w+://([^/]*@)?{name}{port}/"]
    if schemes := _SCHEMES_BY_PORT.get(hosts.port):  # A URL leaves out its scheme's default port.
        expressions.append(rf"^({schemes})://([^/]*@)?{name}/")
    return [{**domain, "regexFilter": expression} for expression in expressions]
