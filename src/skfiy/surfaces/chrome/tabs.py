"""The tab that a run was given, and those that it opens. It learns of no others."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakSet

from skfiy.model.elements import Element
from skfiy.model.errors import Fault
from skfiy.surfaces.web.access import Access
from skfiy.surfaces.web.cdp import Connection, Json, Session
from skfiy.surfaces.web.fence import Fence
from skfiy.surfaces.web.frames import Dialog
from skfiy.surfaces.web.tab import Tab
from skfiy.surfaces.web.tabs import Tabs


@dataclass(frozen=True)
class SiteDialog(Dialog):
    """Its words are its page's, so they are told only while that may be read."""

    may_be_read: Callable[[], bool]

    @property
    def element(self) -> Element:
        return super().element if self.may_be_read() else Element("dialog", "", None, (self.kind,))


class ChromeTabs(Tabs):
    def __init__(self, connection: Connection, access: Access, fence: Fence) -> None:
        super().__init__(connection, None, access)
        self.page_fence = fence  # The browser's other tabs are none of the run's business.
        self.sockets.sees_all = False
        self._pages: WeakSet[Session] = WeakSet()
        self.is_taken_back = False
        """The person has pressed Cancel in Chrome's bar about debugging."""
        connection.browser.on(
            {
                "skfiy.taken_back": lambda _: setattr(self, "is_taken_back", True),
                "skfiy.attached_again": self._on_attached_again,
            }
        )

    @property
    def current(self) -> Tab:
        self.connection.check()
        if not self._current:
            cause = (
                "The person took the run's tab back"
                if self.is_taken_back
                else "The run's tab was closed, or Chrome keeps extensions out of what it shows"
            )
            raise Fault("no_page", f"{cause}. No other takes its place.", "End the run.")
        return self._current

    def _adopt_shared_workers(self) -> None:
        """They are out of an extension's reach, so a page's requests go past them."""
        for session in self._pages:
            session.tell("Network.setBypassServiceWorker", bypass=True)

    def _on_attached(self, tab: Tab | None, event: Json) -> None:
        # The PDF viewer's frame is Chrome's own, and no place for skfiy's scripts.
        if event["targetInfo"]["url"].startswith("chrome-extension:"):
            self.connection.session(event["sessionId"]).tell("Runtime.runIfWaitingForDebugger")
        else:
            super()._on_attached(tab, event)

    def _listen(self, session: Session, tab: Tab, target: Json) -> None:
        def on_dialog(event: Json) -> None:
            urls = event["url"], tab.frames.get(event.get("frameId", ""), tab.main).owner_url
            self.dialogs.open[-1] = SiteDialog(
                **vars(self.dialogs.open[-1]),
                may_be_read=lambda: all(map(self.access.allows, urls)),
            )

        super()._listen(session, tab, target)
        self._pages.add(session)
        if self.interceptor.is_withholding:
            session.tell("Network.setBypassServiceWorker", bypass=True)
        if session is tab.session:
            session.on({"Page.javascriptDialogOpening": on_dialog})

    def _on_attached_again(self, event: Json) -> None:
        """The tab is the same, but what happened in it meanwhile went unheard."""
        id = event["sessionId"]
        if not (tab := next((each for each in self.open if each.session.id == id), None)):
            return
        main = tab.main

        def note_address(answer: Json) -> None:
            facts = answer["frameTree"]["frame"]
            main.url = facts["url"] + facts.get("urlFragment", "")

        self.connection.detach(id)
        self.dialogs.forget(tab.session)
        tab.session, tab.has_loaded = self.connection.session(id), True
        tab.frames, tab.workers = {main.id: main}, set()
        main.url, main.document = event["targetInfo"]["url"], None
        main.loading_since = main.requested_at = 0
        self.dialogs.listen(tab.session)
        self._on_attached(tab, event)
        tab.session.then("Page.getFrameTree", note_address)
