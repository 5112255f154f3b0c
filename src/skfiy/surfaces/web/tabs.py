"""The browser's tabs. Each page, frame and worker gets skfiy's scripts before it runs its own."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files

from skfiy.model.errors import Fault
from skfiy.surfaces.web.access import Access
from skfiy.surfaces.web.cdp import CdpError, Connection, Json, Session
from skfiy.surfaces.web.console import Console
from skfiy.surfaces.web.devices import Screen
from skfiy.surfaces.web.events import BINDING, PageEvents
from skfiy.surfaces.web.fence import Fence
from skfiy.surfaces.web.frames import WORLD, Dialogs
from skfiy.surfaces.web.interception import Interceptor
from skfiy.surfaces.web.sockets import Sockets
from skfiy.surfaces.web.tab import Tab
from skfiy.surfaces.web.traffic import Traffic

MAX_TABS = 30
LEAVE_SECONDS = 3
SHARED_WORKERS = ("shared_worker", "service_worker")
ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


@cache
def _script(name: str) -> str:
    source = (files(__package__) / "bundled" / f"{name}.js").read_text(encoding="utf-8")
    return f"{source}\n//# sourceURL=skfiy-{name}.js"


class Tabs:
    def __init__(
        self, connection: Connection, screen: Screen | None, access: Access | None = None
    ) -> None:
        """Without a `screen`, the pages are an app's own, and keep their size."""
        self.connection, self.screen, self.access = connection, screen, access or Access()
        self.dialogs, self.traffic, self.console = Dialogs(), Traffic(self.access), Console()
        self.interceptor = Interceptor(self.traffic, self.console, self.dialogs)
        self.sockets = Sockets(self.interceptor)
        self.interceptor.on_withholding = self._adopt_shared_workers
        self.interceptor.leave_pages = self._leave_pages
        self.page_fence: Fence | None = None
        """It stands in each page, where one for the whole browser would miss some."""
        self.open: list[Tab] = []
        self.passwords: set[str] = set()
        self.events = PageEvents()
        self.opened_count = 0
        self._current: Tab | None = None
        self._ready = asyncio.Event()
        self.on_session: Callable[[Session], None] = lambda _session: None
        """Told of each page, frame and worker before it runs."""

    @property
    def current(self) -> Tab:
        self.connection.check()
        if not self._current:
            raise Fault("no_page", "The page has closed its last tab.", "End the run.")
        return self._current

    @property
    def url(self) -> str:
        """The last one known, if the browser has gone."""
        return self._current.main.url if self._current else ""

    async def start(self) -> None:
        browser = self.connection.browser
        self._adopt_children(browser, None)
        if self.screen:
            await browser.ask("Target.createTarget", url="about:blank")
        await self._ready.wait()

    async def titles(self) -> dict[Tab, str]:
        targets = (await self.connection.browser.ask("Target.getTargets"))["targetInfos"]
        titles = {target["targetId"]: target["title"] for target in targets}
        return {
            tab: titles.get(tab.main.id, "") * self.access.allows(tab.main.url) for tab in self.open
        }

    def switch(self, tab: Tab) -> None:
        self._current = tab
        tab.session.tell("Page.bringToFront")

    def _adopt_children(self, session: Session, tab: Tab | None) -> None:
        session.on(
            {
                "Target.attachedToTarget": partial(self._on_attached, tab),
                "Target.detachedFromTarget": partial(self._on_detached, tab),
            }
        )
        kinds = ["iframe", "worker"] if tab else ["page"]
        session.tell("Target.setAutoAttach", **ATTACH, filter=[{"type": kind} for kind in kinds])

    async def _leave_pages(self) -> None:
        async def leave(session: Session) -> None:
            def agree(event: Json) -> None:
                session.tell("Page.handleJavaScriptDialog", accept=event["type"] == "beforeunload")

            session.on({"Page.javascriptDialogOpening": agree})
            with suppress(CdpError, Fault, TimeoutError):
                async with asyncio.timeout(LEAVE_SECONDS):
                    await session.ask("Page.navigate", url="about:blank")
                    await session.ask("Runtime.evaluate", expression="0")

        await asyncio.gather(*(leave(tab.session) for tab in self.open))

    def _adopt_shared_workers(self) -> None:
        """Only for their sockets. They belong to no tab."""
        kinds = [{"type": kind} for kind in ("page", *SHARED_WORKERS)]
        self.connection.browser.tell("Target.setAutoAttach", **ATTACH, filter=kinds)

    def _on_attached(self, tab: Tab | None, event: Json) -> None:
        session, target = self.connection.session(event["sessionId"]), event["targetInfo"]
        if target["type"] in SHARED_WORKERS:
            self._prepare_shared_worker(session, target)
            return
        if target["url"].startswith("devtools:"):
            session.tell("Runtime.runIfWaitingForDebugger")
            return
        if not tab and len(self.open) >= MAX_TABS:
            # While it waits, so does its opener.
            session.tell("Runtime.runIfWaitingForDebugger")
            self.connection.browser.tell("Target.closeTarget", targetId=target["targetId"])
            return
        tab = tab or self._add_tab(session, target)
        self._listen(session, tab, target)
        if target["type"] == "worker":
            tab.workers.add(session)
            session.tell("Runtime.enable")
            session.tell("Runtime.evaluate", expression=_script("withholding"))
            # A worker has no `setTimeout` until it runs, and no share of a step until it is asked.
            hooks = f"addEventListener('message', () => {{{_script('hooks')}\n}}, {{once: true}})"
            session.tell("Runtime.evaluate", expression=hooks)
        else:
            tab.add_frame(target["targetId"], target.get("parentFrameId", ""))
            self._prepare_documents(session, tab)
        self._adopt_children(session, tab)
        self.on_session(session)
        session.tell("Runtime.runIfWaitingForDebugger")

    def _prepare_shared_worker(self, session: Session, target: Json) -> None:
        """It keeps its session when it starts again, as it does with each load of its page."""

        def add_hooks(_: Json) -> None:
            session.tell("Runtime.evaluate", expression=_script("withholding"))

        def resume(_: Json) -> None:
            session.tell("Runtime.runIfWaitingForDebugger")

        session.on(
            {
                "Runtime.executionContextCreated": add_hooks,
                "Inspector.targetReloadedAfterCrash": resume,
            }
        )
        self.sockets.listen(session, target)
        session.tell("Inspector.enable")
        session.tell("Runtime.enable")
        resume({})

    def _listen(self, session: Session, tab: Tab, target: Json) -> None:
        def may_hear() -> bool:
            frame = tab.frames.get(target["targetId"], tab.main)
            # A page that was there already repeats its messages before its address is known.
            is_unknown = frame.url == "about:blank" and target["url"].startswith("http")
            return self.access.allows(target["url"] if is_unknown else frame.owner_url)

        self.traffic.listen(session)
        self.console.listen(session, may_hear)
        self.sockets.listen(session, target)
        if self.page_fence and target["type"] != "worker":
            self.page_fence.put_up(session, self.interceptor)

    def _add_tab(self, session: Session, target: Json) -> Tab:
        self.opened_count += 1
        opener = next((each for each in self.open if each.main.id == target.get("openerId")), None)
        id = f"t{self.opened_count}"
        tab = Tab(
            id, target["targetId"], session, self.dialogs, opener or self._current, self.access
        )
        self.open.append(tab)
        self._current = self._current or tab
        self.dialogs.listen(session)
        if screen := self.screen:
            session.tell(
                "Emulation.setDeviceMetricsOverride",
                width=screen.width,
                height=screen.height,
                deviceScaleFactor=screen.scale,
                mobile=screen.mobile,
            )
        return tab

    def _prepare_documents(self, session: Session, tab: Tab) -> None:
        tab.listen(session)
        session.on({"Runtime.bindingCalled": self._on_binding})
        session.tell("Page.enable")
        session.then("Page.getFrameTree", lambda answer: tab.catch_up(answer["frameTree"]))
        session.tell("Runtime.enable")
        for name in ("skfiyPassword", BINDING):
            session.tell("Runtime.addBinding", name=name, executionContextName=WORLD)
        add = partial(session.tell, "Page.addScriptToEvaluateOnNewDocument", runImmediately=True)
        add(source=_script("hooks"))
        add(source=_script("reader"), worldName=WORLD)
        session.tell("Page.setInterceptFileChooserDialog", enabled=True)
        if self.screen and self.screen.touch:
            session.tell("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=5)
        if self.screen and self.screen.user_agent:
            session.tell("Emulation.setUserAgentOverride", userAgent=self.screen.user_agent)
        session.then("Runtime.getIsolateId", lambda _: self._on_ready(session))

    def _on_binding(self, event: Json) -> None:
        if event["name"] == BINDING:
            self.events.add(event["payload"])
        elif event["name"] == "skfiyPassword":
            self.passwords.add(event["payload"])

    def _on_ready(self, session: Session) -> None:
        # Without this, a tab in the background draws one frame a second. Any sooner, it would
        # crash a page that is just being created.
        session.tell("Emulation.setFocusEmulationEnabled", enabled=True)
        self._ready.set()

    def _on_detached(self, parent: Tab | None, event: Json) -> None:
        session = self.connection.session(event["sessionId"])
        self.connection.detach(session.id)
        self.dialogs.forget(session)
        self.sockets.forget(session)
        if parent:
            parent.workers.discard(session)
            parent.drop_documents(session)
        for tab in [each for each in self.open if each.session is session]:
            self.open.remove(tab)
            if tab is self._current:
                self._current = None
                if self.open:
                    self.switch(tab.opener if tab.opener in self.open else self.open[-1])
