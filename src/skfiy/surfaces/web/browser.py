"""What is known of a browser's tabs and frames. The engine's delegate keeps it up to date."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from skfiy.judge.facts import Cause
from skfiy.model.data import Data
from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.policy.origins import origin_of
from skfiy.surfaces.web.access import PageAccess, RequestFilter
from skfiy.surfaces.web.devices import EmulatedScreen
from skfiy.surfaces.web.engine import (
    BrowserDelegate,
    Dialogs,
    EngineError,
    FileChooser,
    PageDelegate,
    ReaderRealm,
    WebWorkerDelegate,
)
from skfiy.surfaces.web.history import ConsoleLog, PageDownload, PageEventLog, RequestLog
from skfiy.surfaces.web.interception import SOCKET_BINDING, Interceptor, SocketBlocker
from skfiy.surfaces.web.pdf import PdfLibrary
from skfiy.surfaces.web.reader import DocumentReader
from skfiy.surfaces.web.sign_in import HttpSignIn
from skfiy.surfaces.web.storage_state import MAX_ORIGINS
from skfiy.surfaces.web.surroundings import Surroundings

MAX_TABS = 30
MAX_FRAMES = 50
MAX_PROMPTS = 20
READER_BINDINGS = ("skfiyPassword", "skfiyEvent", "skfiyPrompt", "skfiyPdf")
"""The global functions through which the reader script sends messages without being asked."""
PASSWORD_BINDING, EVENT_BINDING, PROMPT_BINDING, PDF_BINDING = READER_BINDINGS
PAGE_SCHEMES = ("http", "file:", "about:", "blob:", "data:", "javascript:")


class Browser:
    """A browser's tabs, with the dialogs, requests, messages and downloads of all of them."""

    def __init__(
        self,
        delegate: BrowserDelegate,
        request_filter: RequestFilter,
        screen: EmulatedScreen | None = None,
        access: PageAccess | None = None,
        surroundings: Surroundings | None = None,
    ) -> None:
        """Without a `screen`, the tabs belong to an app or a user, and keep their size."""
        self.delegate, self.request_filter, self.screen = delegate, request_filter, screen
        self.access = access or PageAccess()
        self.surroundings = surroundings or Surroundings()
        self.dialogs = Dialogs()
        self.requests = RequestLog(self.access, self.surroundings.ignored_requests)
        self.console = ConsoleLog()
        self.page_events = PageEventLog()
        self.interceptor = Interceptor(
            delegate, self.requests, self.console, self.dialogs, lambda: self.url
        )
        self.sockets = SocketBlocker(self.interceptor, delegate.intercepts_everything)
        self.sign_in = HttpSignIn(self.surroundings, self.dialogs, self.requests, self.access)
        self.pdfs = PdfLibrary()
        self.visited_origins: list[str] = []
        """The origins that may have storage to save: those of the run's documents and its state."""
        self.downloads: list[PageDownload] = []
        self.passwords: set[str] = set()
        self.tabs: list[Tab] = []
        self.opened_count = 0
        self._current: Tab | None = None

    @property
    def current(self) -> "Tab":
        self.delegate.check_connection()
        if not self._current:
            raise Fault("no_page", self.delegate.explain_no_tab(), "End the run.")
        return self._current

    @property
    def url(self) -> str:
        """The current tab's URL, or the last one known if the browser has gone."""
        return self._current.main.url if self._current else ""

    async def start(self) -> None:
        await self.delegate.start(self)

    async def titles(self) -> dict["Tab", str]:
        """Returns each tab's title, which is empty if the run may not read the tab."""
        titles = await self.delegate.titles()
        return {
            tab: titles.get(tab.main.id, "") if self.access.allows(tab.main.url) else ""
            for tab in self.tabs
        }

    def switch(self, tab: "Tab") -> None:
        self._current = tab
        tab.delegate.bring_to_front()

    def on_tab_opened(self, page: PageDelegate, frame_id: str, opener_id: str | None) -> "Tab":
        """Adds a tab. The ids are those of its main frame and of its opener's."""
        self.opened_count += 1
        opener = next((tab for tab in self.tabs if tab.main.id == opener_id), self._current)
        tab = Tab(f"t{self.opened_count}", page, frame_id, opener, self.access)
        self.tabs.append(tab)
        self._current = self._current or tab
        return tab

    def on_tab_closed(self, tab: "Tab") -> None:
        self.dialogs.on_closed(tab.delegate)
        self.tabs.remove(tab)
        if tab is self._current:
            self._current = None
            if self.tabs:
                self.switch(tab.opener if tab.opener in self.tabs else self.tabs[-1])

    def on_origin_visited(self, url: str) -> None:
        origin, visited = origin_of(url), self.visited_origins
        if origin.startswith("http") and origin not in visited and len(visited) < MAX_ORIGINS:
            visited.append(origin)

    def on_script_message(self, binding: str, payload: str) -> None:
        if binding == EVENT_BINDING:
            self.page_events.add(payload)
        elif binding == PASSWORD_BINDING:
            self.passwords.add(payload)
        elif binding == PDF_BINDING:
            self.pdfs.on_blob(payload)
        elif binding == SOCKET_BINDING:
            self.sockets.on_blocked(payload)


class Tab:
    """One tab, with its frames and workers."""

    def __init__(
        self,
        id: str,
        delegate: PageDelegate,
        frame_id: str,
        opener: "Tab | None",
        access: PageAccess,
    ) -> None:
        self.id, self.delegate, self.opener = id, delegate, opener
        self.main = Frame(frame_id)
        self.frames = {frame_id: self.main}
        self.workers: set[WebWorkerDelegate] = set()
        self.opened_at = time.monotonic()
        self.has_loaded = self.has_crashed = False
        self.file_chooser: FileChooser | None = None
        self.prompts: list[Prompt] = []
        """The latest prompts, including those that have closed."""
        self.popups: list[tuple[float, str]] = []
        """The time and the URL of its latest requests for a new tab."""
        self.external_links: list[str] = []
        """The links that it passed to other programs, such as `mailto:`."""
        self._access = access
        self._early_documents: dict[str, DocumentReader] = {}
        """The documents of frames that are not known yet, since events can overtake answers."""

    @property
    def prompt(self) -> "Prompt | None":
        """The open prompt that is in front, which is the latest."""
        shown = (each for each in reversed(self.prompts) if each.frame.id in self.frames)
        return next((each for each in shown if each.is_open), None)

    async def visible_frames(
        self, refresh: bool = False, include_denied: bool = False
    ) -> list["Frame"]:
        """Returns the visible frames, parents first. `refresh` updates their snapshots too."""

        async def descend(frame: Frame) -> list[Frame]:
            children = [child for child in self._children_of(frame) if child.document][:MAX_FRAMES]
            if not children and not refresh:
                return [frame]
            for child in children:
                with suppress(EngineError):
                    await child.register_with_parent()
            ids = [c.id for c in children if include_denied or self._access.allows(c.owner_url)]
            reader = frame.reader
            visible = await (reader.refresh(ids) if refresh else reader.visible_frames(ids))
            branches = await asyncio.gather(*(try_descend(c) for c in children if c.id in visible))
            return [frame, *(each for branch in branches for each in branch)]

        async def try_descend(frame: Frame) -> list[Frame]:
            try:
                return await descend(frame)
            except EngineError:
                return []

        return (await descend(self.main))[:MAX_FRAMES]

    def on_frame_attached(self, id: str, parent_id: str) -> None:
        if id not in self.frames and parent_id in self.frames:
            document = self._early_documents.pop(id, None)
            self.frames[id] = Frame(id, self.frames[parent_id], document=document)

    def on_frame_detached(self, id: str) -> None:
        if frame := self.frames.pop(id, None):
            self._remove_children(frame)

    def on_frame_found(self, id: str, url: str, is_unreachable: bool, is_pdf: bool) -> None:
        """Sets the URL of a frame that began to load before its events could be received."""
        frame = self.frames.get(id)
        if frame and frame.url == "about:blank":
            self._set_url(frame, url, is_unreachable, is_pdf)

    def on_navigation_requested(
        self, frame_id: str, url: str, opens_tab: bool, is_timed_refresh: bool
    ) -> None:
        if not url.startswith(PAGE_SCHEMES):
            self.external_links = [*self.external_links[-9:], url]
        elif opens_tab:
            self.on_popup_requested(url)
        elif frame := self.frames.get(frame_id):
            frame.requested_at, frame.is_timed_refresh = time.monotonic(), is_timed_refresh

    def on_prompt(self, frame_id: str, payload: str) -> None:
        frame, asked = self.frames.get(frame_id), msgspec.json.decode(payload, type=_PromptMessage)
        if not (frame and frame.document and self._access.allows(frame.owner_url)):
            return
        same = (each for each in self.prompts if each.frame is frame and each.key == asked.key)
        if earlier := next((each for each in same if each.is_open), None):
            # A page that keeps asking by itself must not push its prompt in front of a step's.
            if asked.cause in ("earlier", "loop", "poll"):
                return
            self.prompts.remove(earlier)
        prompt = Prompt(asked.key, asked.kind, asked.names, asked.cause, frame, frame.document)
        self.prompts = [*self.prompts[1 - MAX_PROMPTS :], prompt]

    def on_popup_requested(self, url: str) -> None:
        self.popups = [*self.popups[-9:], (time.monotonic(), url)]

    def on_loading_changed(self, frame_id: str, is_loading: bool) -> None:
        if frame := self.frames.get(frame_id):
            now = time.monotonic()
            frame.requested_at, frame.loaded_at = 0, now
            frame.loading_since = now if is_loading else 0
            if is_loading and not frame.is_timed_refresh:
                frame.left_at = now

    def on_navigated(self, frame_id: str, url: str, is_unreachable: bool, is_pdf: bool) -> None:
        if frame := self.frames.get(frame_id):
            self._remove_children(frame)
            self._set_url(frame, url, is_unreachable, is_pdf)

    def on_navigated_within_document(self, frame_id: str, url: str) -> None:
        if frame := self.frames.get(frame_id):
            frame.url, frame.requested_at = url, 0

    def on_document_created(self, frame_id: str, realm: ReaderRealm) -> None:
        if frame := self.frames.get(frame_id):
            frame.document = DocumentReader(realm)
        else:
            self._early_documents[frame_id] = DocumentReader(realm)

    def on_documents_destroyed(self, realm_ids: Collection[str]) -> None:
        for frame in self.frames.values():
            if frame.document and frame.document.realm.id in realm_ids:
                frame.document = None
        for frame_id, document in list(self._early_documents.items()):
            if document.realm.id in realm_ids:
                del self._early_documents[frame_id]

    def on_reconnected(self, url: str) -> None:
        """Forgets the tab's content, after a time in which its events were not received."""
        main = self.main
        self.frames, self.workers, self.has_loaded = {main.id: main}, set(), True
        main.url, main.document = url, None
        main.loading_since = main.requested_at = 0

    def _children_of(self, parent: "Frame") -> list["Frame"]:
        return [frame for frame in self.frames.values() if frame.parent is parent]

    def _remove_children(self, parent: "Frame") -> None:
        for frame in self._children_of(parent):
            del self.frames[frame.id]
            self._remove_children(frame)

    def _set_url(self, frame: "Frame", url: str, is_unreachable: bool, is_pdf: bool) -> None:
        frame.url, frame.is_unreachable, frame.is_pdf = url, is_unreachable, is_pdf
        if frame is self.main:
            self.has_loaded, self.has_crashed, self.file_chooser = True, False, None


PromptKind = Literal["permission", "chooser", "print"]


class _PromptMessage(Data):
    key: str
    kind: PromptKind
    names: list[str]
    cause: Cause


@dataclass(eq=False)
class Prompt:
    """A question of the browser's own, which leaves the page usable while it is open."""

    key: str
    """Identifies the prompt to its document."""
    kind: PromptKind
    names: list[str]
    """The permissions, or what is to be chosen."""
    cause: Cause
    frame: "Frame"
    reader: DocumentReader
    opened_at: float = field(default_factory=time.monotonic)
    is_closed: bool = False

    @property
    def is_open(self) -> bool:
        return not self.is_closed and self.frame.document is self.reader

    @property
    def element(self) -> Element:
        names = " and ".join(self.names)
        wish = {"permission": f"use {names}", "chooser": f"choose a {names}", "print": "print"}
        text = f"{origin_of(self.frame.owner_url)} wants to {wish[self.kind]}"
        return Element("dialog", text, None, (self.kind,))


@dataclass(eq=False)
class Frame:
    """A tab's main frame, or an iframe. Times are those of `time.monotonic`, and 0 means never."""

    id: str
    parent: "Frame | None" = None
    url: str = "about:blank"
    document: DocumentReader | None = None
    is_unreachable: bool = False
    """It shows the browser's error page."""
    is_pdf: bool = False
    is_timed_refresh: bool = False
    """Its latest navigation came from a `refresh` header or meta tag."""
    requested_at: float = 0
    """When it asked for a navigation that has not begun yet."""
    left_at: float = 0
    """When it last began to load another document, other than by a timed refresh."""
    loading_since: float = 0
    loaded_at: float = 0
    _registered_with: DocumentReader | None = None
    _searched_document: DocumentReader | None = None

    @property
    def reader(self) -> DocumentReader:
        """The current document. Raises `EngineError` while there is none."""
        if not self.document:
            raise EngineError("The frame has no document.")
        return self.document

    @property
    def owner_url(self) -> str:
        """The frame's URL, or for an `about:` document that of the frame that created it."""
        return self.parent.owner_url if self.parent and self.url.startswith("about:") else self.url

    async def register_closed_shadow_roots(self) -> None:
        """Finds the roots declared in HTML, which pass no hook. Large pages would take too long."""
        reader = self.reader
        if self._searched_document is reader or not await reader.is_small_and_parsed():
            return
        self._searched_document = reader
        async for root in reader.realm.closed_shadow_roots(await reader.root_element()):
            reader.register_shadow_root(root)

    async def register_with_parent(self) -> None:
        """Lets the parent's reader know which of its elements shows this frame."""
        assert self.parent
        reader = self.parent.reader
        if self._registered_with is not reader:
            reader.register_frame(await reader.realm.frame_owner(self.id), self.id)
            self._registered_with = reader
