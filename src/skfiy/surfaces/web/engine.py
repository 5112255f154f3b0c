"""The interfaces that a browser engine implements, and the data that it reports.

Commands go down through the delegates in this module. Events come up as calls of the `on_...`
methods of `Browser`, `Tab`, `Dialogs`, `RequestLog`, `ConsoleLog`, `Interceptor` and
`SocketBlocker`. Commands reach the browser in the order of the calls. A method that returns None
without being awaited does not wait for the browser's answer.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NewType, Protocol, TypeVar

from skfiy.model.elements import Box, Element, Point
from skfiy.model.intents import Chord
from skfiy.policy.writes import HttpRequest

if TYPE_CHECKING:
    from skfiy.surfaces.web.browser import Browser
    from skfiy.surfaces.web.devices import EmulatedScreen
    from skfiy.surfaces.web.storage_state import StorageState

T = TypeVar("T")

NodeHandle = NewType("NodeHandle", str)
"""The engine's reference to a DOM node, valid in the realm that returned it."""
MouseButton = Literal["left", "middle", "right"]
ResourceKind = Literal["document", "script", "asset", "fetch", "ping", "other", "internal"]
"""An `asset` is a style, image or font. An `internal` one is a preflight or a favicon."""
FileChoice = Literal["file", "files", "folder"]
"""What a file input or a file chooser takes."""
MoveFingers = Callable[..., Awaitable[None]]
"""Takes the new point of each finger that is down."""


class EngineError(Exception):
    """The browser refused a command, usually because its page, frame or worker is gone."""


class BlockedByDialog(Exception):
    """A dialog is open, and the page answers nothing until it closes."""


class ScriptHasEffects(Exception):
    """The browser stopped a script before it could change anything."""


class ScriptThrew(Exception):
    """A script threw an exception, whose text is the message."""


class BrowserDelegate(Protocol):
    """Controls a whole browser."""

    intercepts_everything: bool
    """The engine also pauses the requests of new tabs, and of shared and service workers."""

    async def start(self, browser: "Browser") -> None:
        """Starts to report events to `browser`, and returns once the first tab is ready.

        Each document and worker must get skfiy's scripts before it runs its own.
        """

    def check_connection(self) -> None:
        """Raises a `Fault` if the browser has gone."""

    def explain_no_tab(self) -> str:
        """Returns the message for a run whose last tab has gone."""

    async def titles(self) -> dict[str, str]:
        """Returns the title of each tab, by the id of its main frame."""

    def open_beside(self, beside: "Browser") -> AbstractAsyncContextManager[None]:
        """Opens a blank tab behind the current one, with the same cookies and local storage.

        It reports to `beside` alone, and is then closed. It may not delete, download or open tabs.
        """

    def refresh_blocked_hosts(self) -> None:
        """Applies any change in the policy's blocked hosts to the open pages."""

    def cover_shared_workers(self) -> None:
        """Makes sure that no write can leave through a shared or service worker unseen."""

    async def pause_every_request(self, is_on: bool) -> None:
        """Has the `Interceptor` see scripts, styles and images too, with no cache in between."""

    async def leave_pages(self) -> None:
        """Navigates every tab to a blank page, whatever dialogs it opens."""

    async def flush_aborts(self) -> None:
        """Waits until the browser has received every abort of a paused request."""

    async def set_permissions(self, names: Sequence[str], url: str, is_granted: bool) -> None:
        """Grants or denies permissions to the URL's origin."""

    async def read_storage(self, origins: Sequence[str]) -> "StorageState":
        """Returns all cookies, and the local storage of these origins."""

    async def write_storage(self, state: "StorageState") -> None: ...

    def new_download_path(self) -> Path:
        """Returns a path for a file that the run is to get as a download."""


class PageDelegate(Protocol):
    """Controls one tab."""

    @property
    def input(self) -> "InputDelegate": ...

    async def load(self, url: str) -> "LoadFailure | None":
        """Navigates, and waits for the response. An HTTP error status is not a failure."""

    def navigate(self, url: str) -> None: ...

    def reload(self) -> None: ...

    async def earlier_entries(self) -> list["HistoryEntry"]:
        """Returns the session history before the current page, oldest first."""

    def go_to(self, entry: "HistoryEntry") -> None: ...

    def bring_to_front(self) -> None: ...

    def close(self) -> None: ...

    def terminate_script(self) -> None:
        """Stops the script that keeps the page from answering."""

    async def answer_dialog(self, accept: bool, text: str) -> None: ...

    def emulate_screen(self, screen: "EmulatedScreen") -> None: ...

    async def print_to_pdf(self) -> bytes: ...

    async def content_box(self) -> Box:
        """Returns the extent of the whole page, in CSS pixels."""

    async def screenshot(
        self, quality: int, clip: Box | None, scale: float, is_full_page: bool = False
    ) -> bytes:
        """Returns a JPEG of the viewport, or of `clip` at `scale`. May raise `BlockedByDialog`."""

    def keep_painting(self) -> AbstractContextManager[None]:
        """Makes the browser paint the tab even while it is behind another."""


class InputDelegate(Protocol):
    """Sends trusted input to one tab. Whatever is awaited may raise `BlockedByDialog`."""

    def holding(self, modifiers: Sequence[str]) -> AbstractContextManager[None]:
        """Keeps these keys down, for the pointer's events in between."""

    async def move(self, point: Point) -> None: ...

    async def click(self, point: Point, button: MouseButton, count: int) -> None: ...

    async def long_click(self, point: Point, button: MouseButton, seconds: float) -> None: ...

    async def tap(self, point: Point, count: int) -> None: ...

    async def long_tap(self, point: Point, seconds: float) -> None: ...

    def touching(self, *fingers: Point) -> AbstractAsyncContextManager[MoveFingers]:
        """Puts fingers down, and lifts them afterwards. An exception cancels the touch instead."""

    async def wheel(self, point: Point, by: Point) -> None: ...

    async def press(self, chord: Chord) -> None: ...

    async def insert_text(self, text: str) -> None: ...

    async def start_drag(self, point: Point) -> None:
        """Presses the left button. The caller must call `end_drag`, even if this raises."""

    async def drag_to(self, point: Point) -> None: ...

    async def drag_over(self, point: Point) -> None:
        """Brings what is being dragged over the point, if the page uses HTML drag and drop."""

    async def drop(self, point: Point) -> None:
        """Drops what is being dragged, if the page uses HTML drag and drop."""

    def cancel_drag(self, start: Point) -> None: ...

    def end_drag(self, point: Point) -> None:
        """Releases the left button."""

    async def drop_files(
        self, point: Point, paths: Sequence[str], is_accepted: Callable[[], Awaitable[bool]]
    ) -> None:
        """Drags files over the point, and drops them if `is_accepted` then returns True."""


class FileChooser(Protocol):
    """A file chooser that a page has opened."""

    async def takes(self) -> FileChoice: ...

    async def choose(self, paths: Sequence[str]) -> None: ...


class ReaderRealm(Protocol):
    """The isolated world of one document, in which the reader script runs.

    Whatever is awaited may raise `BlockedByDialog`.
    """

    @property
    def id(self) -> str:
        """An id that no other document has had."""

    async def call(self, method: str, *args: object) -> Any:
        """Calls a method of the reader, and returns its result as JSON data."""

    async def call_for_node(self, method: str, *args: object) -> NodeHandle:
        """Calls a method of the reader that returns a DOM node."""

    def notify(self, method: str, *args: object, node: NodeHandle | None = None) -> None:
        """Calls a method of the reader without waiting. `node` becomes the first argument."""

    async def load(self, script: str) -> None:
        """Runs one of skfiy's own scripts in this world."""

    async def script_realm(self) -> "ScriptRealm":
        """Returns the document's world for a caller's scripts, which is made on first use."""

    async def frame_owner(self, frame_id: str) -> NodeHandle:
        """Returns the element that shows a child frame."""

    def closed_shadow_roots(self, root: NodeHandle) -> AsyncIterator[NodeHandle]: ...

    async def set_files(self, file_input: NodeHandle, paths: Sequence[str]) -> None: ...


class ScriptRealm(Protocol):
    """The isolated world of one document, in which page/src/evaluate runs a caller's script.

    A read raises `ScriptHasEffects` before the script changes anything, and `TimeoutError` once it
    has been stopped. Whatever is awaited may raise `BlockedByDialog`.
    """

    async def call(self, method: str, *args: object, node: NodeHandle | None = None) -> Any:
        """Calls an export of its main.ts. `node`, which is the reader's, is the last argument."""

    async def read(self, seconds: float) -> str | dict[str, Any] | None:
        """Runs the script once. Returns its outcome, or else what `resolve` returned."""

    async def read_in_page(self, expression: str, seconds: float) -> str:
        """Evaluates an expression that gives a string, in the page's own world."""

    async def page_variables(self) -> list[str]:
        """Returns the names of the page's own global variables."""

    async def write(self, function: str, node: NodeHandle | None) -> asyncio.Future[str]:
        """Calls a function in the page's own world, unchecked. The future has its string."""

    def terminate(self) -> None:
        """Stops the script that is running."""

    def release(self) -> None:
        """Frees what the reads have returned."""


class MainRealm(Protocol):
    """The world in which a document or a worker runs its own scripts."""

    def expose(self, name: str) -> None:
        """Adds a global function whose calls reach `Browser.on_script_message`."""

    def run(self, script: str) -> asyncio.Future[Any]:
        """Sends the script at once. The future is done when the script has run."""


class WebWorkerDelegate(Protocol):
    """A dedicated worker of a tab."""

    async def evaluate(self, expression: str) -> Any:
        """Returns the expression's awaited value as JSON data."""


class PausedRequest(Protocol):
    """A request that waits in the browser until it is resumed or aborted."""

    @property
    def http(self) -> HttpRequest: ...

    @property
    def key(self) -> str | None:
        """The key of the matching `ReportedRequest`, if the engine knows it."""

    def as_sent(self) -> "ReportedRequest":
        """Describes the request, for when no page has reported it."""

    def resume(self) -> None: ...

    def release(self, on_response: "ResponseCallback | None") -> Awaitable[object]:
        """Resumes it at once. Awaiting the result raises `EngineError` if the request is gone."""

    def abort(self) -> None:
        """Fails the request. If it is a navigation, the current page stays."""

    def fulfill(self, response: "Response", body: bytes) -> None:
        """Answers the request, which never leaves the browser."""

    def fail(self) -> None:
        """Fails the request, as a broken connection would."""

    def abort_if_daemon_dies(self) -> None:
        """Keeps the browser from sending the request when it loses its debugger."""


ResponseCallback = Callable[[int | None, str | None], None]
"""Takes a response's status, or else the reason why the request failed."""


class StackFrame(NamedTuple):
    """One call on a JavaScript stack."""

    function: str
    url: str
    line: int
    """The line number, counted from 1."""


@dataclass
class ReportedRequest:
    """A network request, as the browser reported it."""

    method: str
    url: str
    kind: ResourceKind
    headers: dict[str, str]
    body: str | None
    key: str = ""
    """The engine's id of the request, which stays the same across redirects."""
    source: object = None
    """Identifies the page, separate frame or worker that reported it. A worker is its delegate."""
    frame_id: str = ""
    document_id: str = ""
    """The id of the navigation that loaded the requesting document. Empty for a worker."""
    document_url: str = ""
    stack: Sequence[StackFrame] = ()
    read_response_body: Callable[[], Awaitable[str]] | None = None


class Response(NamedTuple):
    status: int
    headers: dict[str, str]


class HistoryEntry(NamedTuple):
    """One page in a tab's session history."""

    id: int
    url: str


class LoadFailure(NamedTuple):
    """Why a page could not be opened."""

    message: str
    cause: Literal["certificate", "blocked", "other"] = "other"


@dataclass(frozen=True)
class Dialog:
    """An `alert`, `confirm`, `prompt` or `beforeunload` dialog, or a request that blocks a page."""

    page: PageDelegate | None
    """The tab that opened it. None for a held request or an HTTP sign-in."""
    kind: str
    message: str
    default_text: str
    url: str
    is_readable: Callable[[], bool] = field(default=lambda: True, compare=False)
    """Tells whether the run may read the page that wrote the dialog's text."""

    @property
    def element(self) -> Element:
        if not self.is_readable():
            return Element("dialog", "", None, (self.kind,))
        text = "Leave this page?" if self.kind == "beforeunload" else self.message
        return Element("dialog", text, self.default_text or None, (self.kind,))


class Dialogs:
    """The open dialogs of a whole browser, since one dialog can block several tabs."""

    def __init__(self) -> None:
        self.open: list[Dialog] = []
        self._next_opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def on_opened(self, dialog: Dialog) -> None:
        self.open.append(dialog)
        self._next_opened.set_result(None)
        self._next_opened = asyncio.get_running_loop().create_future()

    def on_closed(self, page: PageDelegate) -> None:
        self.open = [dialog for dialog in self.open if dialog.page is not page]

    async def unless_blocked(self, answer: Awaitable[T]) -> T:
        """Waits for a page's answer, or raises `BlockedByDialog` as soon as a dialog is open."""
        future = asyncio.ensure_future(answer)
        if not self.open:
            either: list[asyncio.Future[Any]] = [future, self._next_opened]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise BlockedByDialog
        return future.result()
