"""A whole Chromium browser: attaching to its tabs, frames and workers; downloads and cookies."""

import asyncio
import os
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakSet

import msgspec

from skfiy.host.storage import atomic_write
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.web.browser import MAX_TABS, Browser
from skfiy.surfaces.web.chromium import storage, surroundings
from skfiy.surfaces.web.chromium.cdp import CdpConnection, CdpError, CdpSession, Json
from skfiy.surfaces.web.chromium.network import (
    FetchDomain,
    log_console,
    log_requests,
    refuse_deletes,
    take_hosts_offline,
)
from skfiy.surfaces.web.chromium.page import (
    ChromiumMainRealm,
    ChromiumPage,
    ChromiumWorker,
    hooks_script,
)
from skfiy.surfaces.web.chromium.transport import Transport
from skfiy.surfaces.web.engine import BrowserDelegate
from skfiy.surfaces.web.history import MAX_DOWNLOAD_BYTES, PageDownload
from skfiy.surfaces.web.reader import page_script
from skfiy.surfaces.web.storage_state import StorageState
from skfiy.surfaces.web.surroundings import unknown_timezone

SHARED_WORKERS = ("shared_worker", "service_worker")
OWN_TARGETS = ("browser", "other")
"""The types of the browser's second session and of a hidden page, which are no tabs."""
DOWNLOAD_STATES: dict[str, Literal["running", "completed", "failed"]] = {
    "inProgress": "running",
    "completed": "completed",
    "canceled": "failed",
}
COOKIE_FILE = "skfiy-cookies.json"
COOKIE_KEYS = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "partitionKey")
COOKIE_SECONDS = 5
OPENING_SECONDS = 3
"""How long after an input a tab that names no opener can still be its result."""


class BrowserIdentity(NamedTuple):
    product: str
    """The browser's name and version, such as `Chrome/140.0.0.0`."""
    pids: set[int]
    """The id of the browser's main process."""


class CookieFile(msgspec.Struct):
    """The session cookies of a named profile, which the browser itself drops when it closes."""

    cookies: list[Json]
    version: int = 1


@dataclass
class TabBeside:
    """A tab that skfiy opens for itself. Its first address tells it from the app's tabs."""

    browser: Browser
    url: str = field(default_factory=lambda: f"about:blank#{os.urandom(8).hex()}")
    id: str = ""
    is_ready: asyncio.Event = field(default_factory=asyncio.Event)


class ChromiumBrowser(BrowserDelegate):
    intercepts_everything = True
    page_class = ChromiumPage
    child_types: tuple[str, ...] = ("iframe", "worker")
    """The kinds of target to attach to through a tab's own session."""

    def __init__(
        self,
        transport: Transport,
        download_folder: Path | None = None,
        is_launched: bool = False,
        gets_users_links: bool = False,
    ) -> None:
        """`is_launched` means a browser with no tab yet. An app's pages are there already."""
        self._connection = CdpConnection(transport)
        self._root = self._connection.root
        self._download_folder, self._is_launched = download_folder, is_launched
        self._gets_users_links = gets_users_links
        """macOS may give this browser the links that the user clicks in other apps."""
        self._pages: list[ChromiumPage] = []
        self._sessions: WeakSet[CdpSession] = WeakSet()
        """The sessions of all pages, frames and dedicated workers."""
        self._main_realms: set[ChromiumMainRealm] = set()
        self._first_tab_ready = asyncio.Event()
        self._beside: TabBeside | None = None

    async def start(self, browser: Browser) -> None:
        self._browser, self._fetch = browser, FetchDomain(browser)
        await self._prepare_browser()
        self._attach_children(self._root, None)
        if self._is_launched:
            await self._root.call("Target.createTarget", url="about:blank")
        await self._first_tab_ready.wait()

    def check_connection(self) -> None:
        self._connection.check()

    def explain_no_tab(self) -> str:
        return "The page has closed its last tab."

    async def titles(self) -> dict[str, str]:
        targets = (await self._root.call("Target.getTargets"))["targetInfos"]
        return {target["targetId"]: target["title"] for target in targets}

    @asynccontextmanager
    async def open_beside(self, beside: Browser) -> AsyncIterator[None]:
        tab = self._beside = TabBeside(beside)
        creating = self._root.call("Target.createTarget", url=tab.url, background=True)

        def close(_: object) -> None:
            if tab.id:
                self._root.send("Target.closeTarget", targetId=tab.id)

        try:
            await asyncio.shield(creating)
            await tab.is_ready.wait()
            yield
        finally:
            creating.add_done_callback(close)

    def refresh_blocked_hosts(self) -> None:
        request_filter = self._browser.request_filter
        if self._sessions and request_filter.blocked_hosts.refresh():
            for session in self._sessions:
                take_hosts_offline(session, request_filter.host_ranges)

    def cover_shared_workers(self) -> None:
        """Attaches to them, only for their sockets. They belong to no tab."""
        _auto_attach(self._root, "page", *SHARED_WORKERS)

    async def pause_every_request(self, is_on: bool) -> None:
        if is_on != self._fetch.pauses_everything:
            for session in self._sessions:
                session.send("Network.setCacheDisabled", cacheDisabled=is_on)
            await self._fetch.pause_everything(is_on)

    async def leave_pages(self) -> None:
        await asyncio.gather(*(page.leave() for page in self._pages))

    async def flush_aborts(self) -> None:
        await self._fetch.flush_aborts()

    async def set_permissions(self, names: Sequence[str], url: str, is_granted: bool) -> None:
        await surroundings.set_permissions(self._root, names, url, is_granted)

    async def read_storage(self, origins: Sequence[str]) -> StorageState:
        return await storage.read_storage(self._root, origins)

    async def write_storage(self, state: StorageState) -> None:
        await storage.write_storage(self._root, state)

    def new_download_path(self) -> Path:
        assert self._download_folder
        self._download_folder.mkdir(exist_ok=True)
        return self._download_folder / uuid.uuid4().hex

    async def apply_surroundings(self) -> None:
        """Does what a launched browser needs once. Each target is prepared as it appears."""
        given = self._browser.surroundings
        for name in given.granted:
            try:
                await self.set_permissions([name], "", is_granted=True)
            except CdpError:
                message = f"This browser has no permission {name}."
                raise BadInput("unknown_permission", message, "Leave it out.") from None
        if zone := given.timezone:
            try:
                await self._pages[0].session.call("Emulation.setTimezoneOverride", timezoneId=zone)
            except CdpError:
                raise unknown_timezone(zone, []) from None
        if given.locale or given.timezone:
            self.cover_shared_workers()

    async def identify(self) -> BrowserIdentity:
        version = self._root.call("Browser.getVersion")
        processes = (await self._root.call("SystemInfo.getProcessInfo"))["processInfo"]
        pids = {each["id"] for each in processes if each["type"] == "browser"}
        return BrowserIdentity((await version)["product"], pids)

    async def wait_closed(self) -> None:
        await self._connection.wait_closed()

    async def restore_cookies(self, profile: Path) -> None:
        file = profile / COOKIE_FILE
        if file.exists():
            try:
                saved = msgspec.json.decode(file.read_bytes(), type=CookieFile)
                await self._root.call("Storage.setCookies", cookies=saved.cookies)
            except (msgspec.DecodeError, CdpError) as error:
                fix = "Remove that file, and sign in again."
                raise BadInput("bad_profile", f"{file} is damaged.", fix) from error

    async def save_cookies(self, profile: Path) -> None:
        # If the browser has crashed, the previous run's cookies stay.
        with suppress(Fault, CdpError, TimeoutError):
            answer = await asyncio.wait_for(self._root.call("Storage.getCookies"), COOKIE_SECONDS)
            cookies = [
                {key: cookie[key] for key in COOKIE_KEYS if key in cookie}
                for cookie in answer["cookies"]
                if cookie["session"]
            ]
            with atomic_write(profile / COOKIE_FILE) as file:
                file.write(msgspec.json.encode(CookieFile(cookies)))

    async def _prepare_browser(self) -> None:
        if self._download_folder:
            self._save_downloads(self._download_folder)
        await self._fetch.enable(self._root)
        if self._is_launched:
            attached = await self._root.call("Target.attachToBrowserTarget")
            session = self._connection.session(attached["sessionId"])
            await surroundings.TrafficSession(session, self._browser).enable()

    def _save_downloads(self, folder: Path) -> None:
        downloads = self._browser.downloads

        def on_begin(event: Json) -> None:
            if self._is_beside(event["frameId"]):
                self._root.send("Browser.cancelDownload", guid=event["guid"])
            else:
                downloads.append(PageDownload(event["suggestedFilename"], folder / event["guid"]))

        def on_progress(event: Json) -> None:
            if event["receivedBytes"] > MAX_DOWNLOAD_BYTES:
                self._root.send("Browser.cancelDownload", guid=event["guid"])
            for download in downloads:
                if download.path.name == event["guid"]:
                    download.state = DOWNLOAD_STATES[event["state"]]

        self._root.on(
            {"Browser.downloadWillBegin": on_begin, "Browser.downloadProgress": on_progress}
        )
        self._root.send(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            downloadPath=str(folder),
            eventsEnabled=True,
        )

    def _attach_children(self, session: CdpSession, page: ChromiumPage | None) -> None:
        session.on(
            {
                "Target.attachedToTarget": partial(self._on_attached, page),
                "Target.detachedFromTarget": partial(self._on_detached, page),
            }
        )
        if page:
            _auto_attach(session, *self.child_types)
        else:
            _auto_attach(session, "page")

    def _on_attached(self, page: ChromiumPage | None, event: Json) -> None:
        """Prepares a new target, which waits until then. `page` is the tab that contains it."""
        session, target = self._connection.session(event["sessionId"]), event["targetInfo"]
        beside = self._beside
        if target["type"] in OWN_TARGETS:
            return
        if target["type"] in SHARED_WORKERS:
            self._prepare_shared_worker(session, target)
        elif self._ignores(target["url"]):
            _resume(session)
        elif beside and target["url"] == beside.url:
            beside.id = target["targetId"]
            self._prepare_beside(session, target, beside)
        elif not page and self._refuses_tab(target.get("openerId")):
            _resume(session)  # While the new tab waits, so does its opener.
            self._root.send("Target.closeTarget", targetId=target["targetId"])
        else:
            if not page:
                page = self.page_class(session, target, self._browser)
                self._pages.append(page)
            self._prepare_target(session, target, page)
            _resume(session)

    def _refuses_tab(self, opener_id: str | None) -> bool:
        if len(self._pages) >= MAX_TABS or self._is_beside(opener_id):
            return True
        if opener_id or not (self._gets_users_links and self._pages):
            return False
        # A click with Command also opens a tab that has no opener.
        return all(time.monotonic() - each.input.sent_at > OPENING_SECONDS for each in self._pages)

    def _is_beside(self, frame_id: str | None) -> bool:
        tab = self._beside
        return bool(
            tab and (frame_id == tab.id or any(frame_id in t.frames for t in tab.browser.tabs))
        )

    def _prepare_beside(self, session: CdpSession, target: Json, beside: TabBeside) -> None:
        page = self.page_class(session, target, beside.browser)
        self._pages.append(page)
        self._prepare_target(session, target, page)
        refuse_deletes(session)
        session.call_then("Runtime.getIsolateId", lambda _: beside.is_ready.set())
        _resume(session)

    def _ignores(self, url: str) -> bool:
        return url.startswith("devtools:")

    def _prepare_target(self, session: CdpSession, target: Json, page: ChromiumPage) -> None:
        browser, tab = page.browser, page.tab
        worker = ChromiumWorker(session) if target["type"] == "worker" else None

        def is_readable() -> bool:
            frame = tab.frames.get(target["targetId"], tab.main)
            # A page that was there already repeats its messages before its URL is known.
            is_unknown = frame.url == "about:blank" and target["url"].startswith("http")
            return browser.access.allows(target["url"] if is_unknown else frame.owner_url)

        log_requests(session, worker or session, browser.requests)
        log_console(session, browser.console, is_readable)
        self._follow_main_realms(session, target, browser)
        # Interception for the whole browser misses a page that loaded before it was turned on.
        if not self._is_launched and not worker:
            self._fetch.enable(session)
        if self._fetch.pauses_everything:
            session.send("Network.setCacheDisabled", cacheDisabled=True)
        self._on_session_added(session)
        surroundings.emulate_region(session, browser.surroundings)
        if worker:
            tab.workers.add(worker)
            worker.prepare(hooks_script(browser))
        else:
            tab.on_frame_attached(target["targetId"], target.get("parentFrameId", ""))
            page.prepare_documents(session)
            session.call_then("Runtime.getIsolateId", lambda _: self._on_ready(session))
        self._attach_children(session, page)
        self._block_hosts_in(session)

    def _on_session_added(self, session: CdpSession) -> None:
        self._sessions.add(session)

    def _block_hosts_in(self, session: CdpSession) -> None:
        if ranges := self._browser.request_filter.host_ranges:
            take_hosts_offline(session, ranges)

    def _prepare_shared_worker(self, session: CdpSession, target: Json) -> None:
        """The worker keeps its session when it restarts, as it does with each load of its page."""

        def add_hooks(_: Json) -> None:
            session.send("Runtime.evaluate", expression=page_script("withholding"))

        session.on(
            {
                "Runtime.executionContextCreated": add_hooks,
                "Inspector.targetReloadedAfterCrash": lambda _: _resume(session),
            }
        )
        self._follow_main_realms(session, target, self._browser)
        surroundings.emulate_region(session, self._browser.surroundings)
        session.send("Inspector.enable")
        session.send("Runtime.enable")
        _resume(session)

    def _follow_main_realms(self, session: CdpSession, target: Json, browser: Browser) -> None:
        def on_created(event: Json) -> None:
            context = event["context"]
            details = context.get("auxData") or {"isDefault": True}
            if details.get("isDefault"):
                realm = ChromiumMainRealm(session, context["id"])
                self._main_realms.add(realm)
                is_main = target["type"] == "page" and details.get("frameId") == target["targetId"]
                browser.sockets.on_realm_created(realm, is_main)

        def on_binding(event: Json) -> None:
            browser.on_script_message(event["name"], event["payload"])

        session.on(
            {
                "Runtime.executionContextCreated": on_created,
                "Runtime.executionContextDestroyed": lambda event: self._forget_main_realms(
                    session, event["executionContextId"]
                ),
                "Runtime.executionContextsCleared": lambda _: self._forget_main_realms(session),
                "Runtime.bindingCalled": on_binding,
            }
        )

    def _forget_main_realms(self, session: CdpSession, context_id: int | None = None) -> None:
        for realm in list(self._main_realms):
            if realm.session is session and context_id in (None, realm.context_id):
                self._main_realms.remove(realm)
                self._browser.sockets.on_realm_destroyed(realm)

    def _on_ready(self, session: CdpSession) -> None:
        # Without this, a tab in the background draws one frame a second. Any sooner, it would
        # crash a page that is just being created.
        session.send("Emulation.setFocusEmulationEnabled", enabled=True)
        self._first_tab_ready.set()

    def _on_detached(self, parent: ChromiumPage | None, event: Json) -> None:
        session = self._connection.session(event["sessionId"])
        self._connection.detach(session.id)
        self._forget_main_realms(session)
        if parent:
            parent.tab.workers.discard(ChromiumWorker(session))
            parent.forget_documents(session)
        if page := self._page_of(session.id):
            self._pages.remove(page)
            page.browser.on_tab_closed(page.tab)

    def _page_of(self, session_id: str) -> ChromiumPage | None:
        return next((page for page in self._pages if page.session.id == session_id), None)


def _auto_attach(session: CdpSession, *target_types: str) -> None:
    session.send(
        "Target.setAutoAttach",
        autoAttach=True,
        waitForDebuggerOnStart=True,
        flatten=True,
        filter=[{"type": each} for each in target_types],
    )


def _resume(session: CdpSession) -> None:
    session.send("Runtime.runIfWaitingForDebugger")
