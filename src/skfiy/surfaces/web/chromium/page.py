"""One tab in Chromium: its commands, the events of its frames, and the realms of its scripts."""

import asyncio
import base64
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.surfaces.web.browser import PROMPT_BINDING, READER_BINDINGS, Browser
from skfiy.surfaces.web.chromium.cdp import CdpError, CdpSession, Json, exception_text
from skfiy.surfaces.web.chromium.input import ChromiumFileChooser, ChromiumInput
from skfiy.surfaces.web.chromium.scripts import ChromiumScriptRealm
from skfiy.surfaces.web.chromium.surroundings import emulate_place
from skfiy.surfaces.web.devices import EmulatedScreen
from skfiy.surfaces.web.engine import (
    BlockedByDialog,
    Dialog,
    Dialogs,
    HistoryEntry,
    LoadFailure,
    MainRealm,
    NodeHandle,
    PageDelegate,
    ReaderRealm,
    WebWorkerDelegate,
)
from skfiy.surfaces.web.reader import GONE, page_script

READER_WORLD = "skfiy-reader"
"""The isolated world's name. It differs from the extension's name, which its probe's world has."""
LEAVE_SECONDS = 3
# The arguments go as JSON text, because `chrome.debugger` drops each property that is null.
_CALL_READER = "(name, args, ...nodes) => skfiy(name, ...nodes, ...JSON.parse(args))"


class ChromiumPage(PageDelegate):
    """A tab. Each of its frames that runs in another process has a session of its own."""

    def __init__(self, session: CdpSession, target: Json, browser: Browser) -> None:
        self.session, self._browser = session, browser
        self._input = ChromiumInput(session, browser.dialogs)
        self._realm_sessions: dict[str, CdpSession] = {}
        self._page_contexts: dict[str, Json] = {}
        """The context in which each frame runs its own scripts."""
        self.tab = browser.on_tab_opened(self, target["targetId"], target.get("openerId"))
        self._listen_for_dialogs()
        if screen := browser.screen:
            self.emulate_screen(screen)
            emulate_place(session, browser.surroundings)

    @property
    def browser(self) -> Browser:
        return self._browser

    @property
    def input(self) -> ChromiumInput:
        return self._input

    async def load(self, url: str) -> LoadFailure | None:
        url = self._browser.sign_in.without_credentials(url)
        navigating = self.session.call("Page.navigate", url=url)
        error = (await self._browser.dialogs.unless_blocked(navigating)).get("errorText", "")
        if not error or "RESPONSE_CODE" in error or "INVALID_AUTH_CREDENTIALS" in error:
            return None
        if "BLOCKED" in error:
            return LoadFailure(error, "blocked")
        return LoadFailure(error, "certificate" if "CERT" in error else "other")

    def navigate(self, url: str) -> None:
        self.session.send("Page.navigate", url=self._browser.sign_in.without_credentials(url))

    def reload(self) -> None:
        self.session.send("Page.reload")

    async def earlier_entries(self) -> list[HistoryEntry]:
        history = await self.session.call("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        return [HistoryEntry(entry["id"], entry["url"]) for entry in earlier]

    def go_to(self, entry: HistoryEntry) -> None:
        self.session.send("Page.navigateToHistoryEntry", entryId=entry.id)

    def bring_to_front(self) -> None:
        self.session.send("Page.bringToFront")

    def close(self) -> None:
        self.session.send("Page.close")

    def terminate_script(self) -> None:
        self.session.send("Runtime.terminateExecution")

    async def answer_dialog(self, accept: bool, text: str) -> None:
        await self.session.call("Page.handleJavaScriptDialog", accept=accept, promptText=text)

    def emulate_screen(self, screen: EmulatedScreen) -> None:
        self.session.send(
            "Emulation.setDeviceMetricsOverride",
            width=screen.width,
            height=screen.height,
            deviceScaleFactor=screen.scale,
            mobile=screen.mobile,
        )

    async def print_to_pdf(self) -> bytes:
        return base64.b64decode((await self.session.call("Page.printToPDF"))["data"])

    async def content_box(self) -> Box:
        measuring = self.session.call("Page.getLayoutMetrics")
        return Box(**(await self._browser.dialogs.unless_blocked(measuring))["cssContentSize"])

    async def screenshot(
        self, quality: int, clip: Box | None, scale: float, is_full_page: bool = False
    ) -> bytes:
        options: Json = {"format": "jpeg", "quality": quality, "optimizeForSpeed": True}
        if clip:
            options["clip"] = {**clip._asdict(), "scale": scale}
            options["captureBeyondViewport"] = is_full_page
        capturing = self.session.call("Page.captureScreenshot", **options)
        return base64.b64decode((await self._browser.dialogs.unless_blocked(capturing))["data"])

    @contextmanager
    def keep_painting(self) -> Iterator[None]:
        yield  # The emulation of focus already keeps every tab painting.

    async def leave(self) -> None:
        """Navigates to a blank page, agreeing to leave and dismissing any other dialog."""
        session = self.session

        def answer(event: Json) -> None:
            session.send("Page.handleJavaScriptDialog", accept=event["type"] == "beforeunload")

        session.on({"Page.javascriptDialogOpening": answer})
        with suppress(CdpError, Fault, TimeoutError):
            async with asyncio.timeout(LEAVE_SECONDS):
                await session.call("Page.navigate", url="about:blank")
                await session.call("Runtime.evaluate", expression="0")

    def reconnect(self, session: CdpSession, url: str) -> None:
        """Continues with a new session, after a time in which the tab's events were lost."""
        self.session = session
        self._input.attach(session)
        self._browser.dialogs.on_closed(self)
        self.tab.on_reconnected(url)
        self._listen_for_dialogs()

    def prepare_documents(self, session: CdpSession) -> None:
        """Follows the frames of a session, and has skfiy's scripts run first in each document."""
        self._listen_for_frames(session)
        session.send("Page.enable")
        session.call_then("Page.getFrameTree", lambda answer: self._add_frames(answer["frameTree"]))
        session.send("Runtime.enable")
        for name in READER_BINDINGS:
            session.send("Runtime.addBinding", name=name, executionContextName=READER_WORLD)
        add = partial(session.send, "Page.addScriptToEvaluateOnNewDocument", runImmediately=True)
        add(source=hooks_script(self._browser))
        add(source=page_script("reader"), worldName=READER_WORLD)
        session.send("Page.setInterceptFileChooserDialog", enabled=True)
        if scheme := self._browser.surroundings.color_scheme:
            feature = {"name": "prefers-color-scheme", "value": scheme}
            session.send("Emulation.setEmulatedMedia", features=[feature])
        screen = self._browser.screen
        if screen and screen.touch:
            session.send("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=5)
        if screen and screen.user_agent:
            session.send("Emulation.setUserAgentOverride", userAgent=screen.user_agent)

    def forget_documents(self, session: CdpSession, realm_id: str | None = None) -> None:
        """Forgets one document of a session, or all of them."""
        owned = [id for id, owner in self._realm_sessions.items() if owner is session]
        gone = [id for id in owned if realm_id in (None, id)]
        for id in gone:
            del self._realm_sessions[id]
        self.tab.on_documents_destroyed(gone)

    def _listen_for_dialogs(self) -> None:
        self.session.on(
            {
                "Page.javascriptDialogOpening": self._on_dialog_opening,
                "Page.javascriptDialogClosed": lambda _: self._browser.dialogs.on_closed(self),
            }
        )

    def _on_dialog_opening(self, event: Json) -> None:
        url, frame = event["url"], self.tab.frames.get(event.get("frameId", ""), self.tab.main)
        urls = url, frame.owner_url

        def is_readable() -> bool:
            return all(map(self._browser.access.allows, urls))

        message, default_text = event["message"], event.get("defaultPrompt", "")
        dialog = Dialog(self, event["type"], message, default_text, url, is_readable)
        self._browser.dialogs.on_opened(dialog)

    def _listen_for_frames(self, session: CdpSession) -> None:
        tab = self.tab
        session.on(
            {
                "Page.frameAttached": lambda e: tab.on_frame_attached(
                    e["frameId"], e["parentFrameId"]
                ),
                "Page.frameDetached": self._on_frame_detached,
                "Page.frameRequestedNavigation": self._on_navigation_requested,
                "Page.frameStartedLoading": lambda e: tab.on_loading_changed(e["frameId"], True),
                "Page.frameStoppedLoading": lambda e: tab.on_loading_changed(e["frameId"], False),
                "Page.frameNavigated": self._on_navigated,
                "Page.navigatedWithinDocument": lambda e: tab.on_navigated_within_document(
                    e["frameId"], e["url"]
                ),
                "Page.windowOpen": lambda e: tab.on_popup_requested(e["url"]),
                "Page.fileChooserOpened": partial(self._on_file_chooser, session),
                "Runtime.bindingCalled": partial(self._on_binding, session),
                "Runtime.executionContextCreated": partial(self._on_context_created, session),
                "Runtime.executionContextDestroyed": lambda e: self.forget_documents(
                    session, e["executionContextUniqueId"]
                ),
                "Runtime.executionContextsCleared": lambda _: self.forget_documents(session),
                "Inspector.targetCrashed": lambda _: self._on_crashed(session),
            }
        )

    def _add_frames(self, tree: Json) -> None:
        frame = tree["frame"]
        self.tab.on_frame_attached(frame["id"], frame.get("parentId", ""))
        if frame["url"] not in ("", ":", "about:blank"):
            self.tab.on_frame_found(*_location_of(frame))
        for child in tree.get("childFrames", ()):
            self._add_frames(child)

    def _on_navigated(self, event: Json) -> None:
        self.tab.on_navigated(*_location_of(event["frame"]))
        self._browser.on_origin_visited(event["frame"]["url"])

    def _on_binding(self, session: CdpSession, event: Json) -> None:
        if event["name"] != PROMPT_BINDING:
            return
        for frame in list(self.tab.frames.values()):
            realm = frame.document.realm if frame.document else None
            if isinstance(realm, ChromiumReaderRealm) and realm.has_sent(session, event):
                self.tab.on_prompt(frame.id, event["payload"])

    def _on_frame_detached(self, event: Json) -> None:
        if event.get("reason") != "swap":  # A swap only moves the frame to another process.
            self.tab.on_frame_detached(event["frameId"])
            self._page_contexts.pop(event["frameId"], None)

    def _on_navigation_requested(self, event: Json) -> None:
        self.tab.on_navigation_requested(
            event["frameId"],
            event["url"],
            opens_tab=event["disposition"] in ("newTab", "newWindow"),
            is_timed_refresh=event["reason"] in ("metaTagRefresh", "httpHeaderRefresh"),
        )

    def _on_file_chooser(self, session: CdpSession, event: Json) -> None:
        self.tab.file_chooser = ChromiumFileChooser(session, event.get("backendNodeId", 0))

    def _on_context_created(self, session: CdpSession, event: Json) -> None:
        context = event["context"]
        if (details := context.get("auxData", {})).get("isDefault"):
            self._page_contexts[details["frameId"]] = context
        if context["name"] == READER_WORLD:
            dialogs = self._browser.dialogs
            realm = ChromiumReaderRealm(session, context, dialogs, self._page_contexts.get)
            self._realm_sessions[realm.id] = session
            self.tab.on_document_created(context.get("auxData", {}).get("frameId"), realm)

    def _on_crashed(self, session: CdpSession) -> None:
        self.tab.has_crashed |= session is self.session
        self.forget_documents(session)
        session.connection.fail_pending(session.id, CdpError("The page has crashed."))


class ChromiumReaderRealm(ReaderRealm):
    def __init__(
        self,
        session: CdpSession,
        context: Json,
        dialogs: Dialogs,
        page_context_of: Callable[[str], Json | None],
    ) -> None:
        self._session, self._context, self._dialogs = session, context, dialogs
        self._page_context_of = page_context_of
        self._script_realm: ChromiumScriptRealm | None = None

    @property
    def id(self) -> str:
        return str(self._context["uniqueId"])

    def has_sent(self, session: CdpSession, event: Json) -> bool:
        return session is self._session and event["executionContextId"] == self._context["id"]

    async def call(self, method: str, *args: object) -> Any:
        return (await self._call(method, args, by_value=True)).get("value")

    async def call_for_node(self, method: str, *args: object) -> NodeHandle:
        return NodeHandle(str((await self._call(method, args, by_value=False)).get("objectId")))

    def notify(self, method: str, *args: object, node: NodeHandle | None = None) -> None:
        params = self._params(method, args)
        if node:
            params["arguments"].append({"objectId": node})
        self._session.send("Runtime.callFunctionOn", **params)

    async def load(self, script: str) -> None:
        answer = await self._command("Runtime.evaluate", expression=script, uniqueContextId=self.id)
        if (thrown := exception_text(answer)) is not None:
            raise RuntimeError(thrown)

    async def script_realm(self) -> ChromiumScriptRealm:
        if not self._script_realm:
            frame_id = self._context["auxData"]["frameId"]
            if not (page_context := self._page_context_of(frame_id)):
                raise CdpError("The frame has no context yet.")
            realm = ChromiumScriptRealm(self._session, frame_id, self._dialogs)
            await realm.start(page_context)
            self._script_realm = realm
        return self._script_realm

    async def frame_owner(self, frame_id: str) -> NodeHandle:
        return await self._resolve(await self._command("DOM.getFrameOwner", frameId=frame_id))

    async def closed_shadow_roots(self, root: NodeHandle) -> AsyncIterator[NodeHandle]:
        tree = await self._command("DOM.describeNode", objectId=root, depth=-1, pierce=True)
        nodes = [tree["node"]]
        for node in nodes:
            nodes += [*node.get("children", ()), *node.get("shadowRoots", ())]
            if node.get("shadowRootType") == "closed":
                yield await self._resolve(node)

    async def set_files(self, file_input: NodeHandle, paths: Sequence[str]) -> None:
        await self._session.call("DOM.setFileInputFiles", files=paths, objectId=file_input)

    async def _command(self, method: str, **params: Any) -> Json:
        return await self._dialogs.unless_blocked(self._session.call(method, **params))

    async def _resolve(self, node: Json) -> NodeHandle:
        where = {"backendNodeId": node["backendNodeId"], "executionContextId": self._context["id"]}
        return NodeHandle((await self._command("DOM.resolveNode", **where))["object"]["objectId"])

    def _params(self, method: str, args: tuple[object, ...]) -> Json:
        return {
            "functionDeclaration": _CALL_READER,
            "uniqueContextId": self.id,
            "arguments": [{"value": method}, {"value": msgspec.json.encode(args).decode()}],
        }

    async def _call(self, method: str, args: tuple[object, ...], by_value: bool) -> Json:
        if self._dialogs.open:
            raise BlockedByDialog
        params = self._params(method, args)
        answer = await self._command(
            "Runtime.callFunctionOn", **params, returnByValue=by_value, awaitPromise=True
        )
        if (thrown := exception_text(answer)) is not None:
            raise CdpError(thrown) if GONE in thrown else RuntimeError(thrown)
        result: Json = answer["result"]
        return result


@dataclass(frozen=True)
class ChromiumMainRealm(MainRealm):
    session: CdpSession
    context_id: int

    def expose(self, name: str) -> None:
        self.session.send("Runtime.addBinding", name=name)

    def run(self, script: str) -> asyncio.Future[Json]:
        return self.session.call("Runtime.evaluate", expression=script, contextId=self.context_id)


@dataclass(frozen=True)
class ChromiumWorker(WebWorkerDelegate):
    session: CdpSession

    def prepare(self, hooks: str) -> None:
        """Has skfiy's scripts run before the worker's own."""
        self.session.send("Runtime.enable")
        self.session.send("Runtime.evaluate", expression=page_script("withholding"))
        # A worker has no `setTimeout` until it runs, and no part in a step until it gets a message.
        later = f"addEventListener('message', () => {hooks}, {{once: true}})"
        self.session.send("Runtime.evaluate", expression=later)

    async def evaluate(self, expression: str) -> Any:
        answer = await self.session.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        return answer["result"].get("value")


def hooks_script(browser: Browser) -> str:
    """Returns the hooks in a block with the run's settings, which the page cannot reach."""
    settings = {
        "holdsPrompts": browser.screen is not None,
        "ignoredRequests": browser.surroundings.ignored_requests,
    }
    declaration = f"const skfiySettings = {msgspec.json.encode(settings).decode()};"
    return f"{{{declaration}{page_script('hooks')}\n}}"


def _location_of(frame: Json) -> tuple[str, str, bool, bool]:
    """Returns a frame's id and URL, whether that URL was unreachable, and whether it is a PDF."""
    url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
    return frame["id"], url, "unreachableUrl" in frame, frame["mimeType"] == "application/pdf"
