"""A tab's frames, and calls to the reader script in each."""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from skfiy.model.elements import Element
from skfiy.surfaces.web.cdp import CdpError, Json, Session

T = TypeVar("T")

WORLD = "skfiy-reader"
"""Not the name of the extension, which Chrome gives to the world of its probe."""
CLOSE_DIALOG = "Close it first: skfiy act accept, or skfiy act dismiss"
# The arguments go as JSON text, because `chrome.debugger` drops each property that is null.
_CALL = "(name, args, ...nodes) => skfiy(name, ...nodes, ...JSON.parse(args))"


class Blocked(Exception):
    """A dialog is open, and the page answers nothing until it closes."""


@dataclass(frozen=True)
class Dialog:
    session: Session
    kind: str
    message: str
    default: str
    url: str

    @property
    def element(self) -> Element:
        text = "Leave this page?" if self.kind == "beforeunload" else self.message
        return Element("dialog", text, self.default or None, (self.kind,))


class Dialogs:
    """One dialog can hold up several tabs, so they are kept for the whole browser."""

    def __init__(self) -> None:
        self.open: list[Dialog] = []
        self._opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def listen(self, session: Session) -> None:
        def on_opening(event: Json) -> None:
            texts = event["message"], event.get("defaultPrompt", ""), event["url"]
            self.add(Dialog(session, event["type"], *texts))

        session.on(
            {
                "Page.javascriptDialogOpening": on_opening,
                "Page.javascriptDialogClosed": lambda _: self.forget(session),
            }
        )

    def add(self, dialog: Dialog) -> None:
        self.open.append(dialog)
        self._opened.set_result(None)
        self._opened = asyncio.get_running_loop().create_future()

    def forget(self, session: Session) -> None:
        self.open = [dialog for dialog in self.open if dialog.session is not session]

    async def unless_blocked(self, answer: Awaitable[T]) -> T:
        future = asyncio.ensure_future(answer)
        if not self.open:
            either: list[asyncio.Future[Any]] = [future, self._opened]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise Blocked
        return future.result()


@dataclass(frozen=True)
class Document:
    """One loaded document of a frame: the place where its reader lives."""

    session: Session
    context: int
    unique: str
    dialogs: Dialogs
    born: float = field(default_factory=time.monotonic)

    def _params(self, name: str, args: tuple[Any, ...]) -> Json:
        arguments = [{"value": value} for value in (name, msgspec.json.encode(args).decode())]
        return {
            "functionDeclaration": _CALL,
            "uniqueContextId": self.unique,
            "arguments": arguments,
        }

    def tell(self, name: str, *args: Any) -> None:
        self.session.tell("Runtime.callFunctionOn", **self._params(name, args))

    async def call(self, name: str, *args: Any) -> Any:
        return (await self._evaluate(name, args, by_value=True)).get("value")

    async def object_id(self, name: str, *args: Any) -> str:
        return str((await self._evaluate(name, args, by_value=False)).get("objectId"))

    async def hand_over(self, node: int, name: str, *args: Any) -> None:
        """Calls the reader with a node that only the browser can find."""
        where = {"backendNodeId": node, "executionContextId": self.context}
        found = await self.dialogs.unless_blocked(self.session.ask("DOM.resolveNode", **where))
        params = self._params(name, args)
        params["arguments"].append({"objectId": found["object"]["objectId"]})
        self.session.tell("Runtime.callFunctionOn", **params)

    async def _evaluate(self, name: str, args: tuple[Any, ...], by_value: bool) -> Json:
        if self.dialogs.open:
            raise Blocked
        asking = self.session.ask(
            "Runtime.callFunctionOn",
            **self._params(name, args),
            returnByValue=by_value,
            awaitPromise=True,
        )
        answer = await self.dialogs.unless_blocked(asking)
        if details := answer.get("exceptionDetails"):
            description = details.get("exception", {}).get("description", details["text"])
            raise (CdpError if "skfiy: gone" in description else RuntimeError)(description)
        result: Json = answer["result"]
        return result


@dataclass(eq=False)
class Frame:
    id: str
    parent: "Frame | None" = None
    url: str = "about:blank"
    document: Document | None = None
    left_at: float = 0
    """When it last began to load another document, unless that was its own timed refresh."""
    is_refreshing: bool = False
    adopted_by: Document | None = None
    """The parent's document, once it has been told which of its elements shows this frame."""
    requested_at: float = 0
    """When it last asked to navigate, until that begins."""
    loading_since: float = 0
    loaded_at: float = 0
    is_unreachable: bool = False
    searched: Document | None = None
    """The document that has been searched for closed shadow roots."""

    @property
    def reader(self) -> Document:
        if not self.document:
            raise CdpError("The frame has no document.")
        return self.document

    @property
    def owner_url(self) -> str:
        """A document without an address of its own belongs to whoever made it."""
        return self.parent.owner_url if self.parent and self.url.startswith("about:") else self.url

    async def find_closed_roots(self) -> None:
        """Those written in HTML pass no hook. The search is too slow for a large page."""
        reader, ask = self.reader, self.reader.session.ask
        if self.searched is reader or not await reader.call("isSmallAndParsed"):
            return
        self.searched = reader
        root = await reader.object_id("root")
        asking = ask("DOM.describeNode", objectId=root, depth=-1, pierce=True)
        nodes = [(await reader.dialogs.unless_blocked(asking))["node"]]
        for node in nodes:
            nodes += [*node.get("children", ()), *node.get("shadowRoots", ())]
            if node.get("shadowRootType") == "closed":
                await reader.hand_over(node["backendNodeId"], "adoptShadow")

    async def introduce(self) -> None:
        """Tells the parent's reader which of its elements shows this frame."""
        assert self.parent
        reader = self.parent.reader
        if self.adopted_by is reader:
            return
        asking = reader.session.ask("DOM.getFrameOwner", frameId=self.id)
        owner = await reader.dialogs.unless_blocked(asking)
        await reader.hand_over(owner["backendNodeId"], "adoptFrame", self.id)
        self.adopted_by = reader
