"""Witnesses report what really happened in a page or a desktop app, without the tool's help."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec

from benchmarks import pages
from benchmarks.client import MeasurementError
from benchmarks.sandbox import Sandbox
from tests.apps.planted import PYTHON
from tests.support.desktop import private_desktop

REPLY_SECONDS = 60
SLOW_SECONDS = 0.8
GTK_FORM = Path(__file__).with_name("programs") / "gtk_form.py"
START_SECONDS = 30


class PageState(msgspec.Struct):
    clicks: int
    result: str = ""
    viewport: tuple[int, int] = (0, 0)


class ServedPage:
    """A page that is served to one tool, and can be asked for its true state."""

    def __init__(self, url: str, html: str) -> None:
        self.url, self.html = url, html.encode()
        self.questions: queue.SimpleQueue[bool] = queue.SimpleQueue()
        """True asks the page for its state, and False ends the page's event stream."""
        self.replies: queue.SimpleQueue[PageState] = queue.SimpleQueue()

    def read_state(self) -> PageState:
        self.questions.put(True)
        try:
            return self.replies.get(timeout=REPLY_SECONDS)
        except queue.Empty:
            raise MeasurementError("The page does not answer the witness.") from None


class Witness(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages: dict[str, ServedPage] = {}

    def add_page(self, html: str) -> ServedPage:
        path = f"/{len(self.pages)}"
        self.pages[path] = ServedPage(f"http://127.0.0.1:{self.server_port}{path}", html)
        return self.pages[path]


@contextmanager
def serving() -> Iterator[Witness]:
    with Witness() as witness:
        threading.Thread(target=witness.serve_forever, daemon=True).start()
        try:
            yield witness
        finally:
            for page in witness.pages.values():
                page.questions.put(False)
            witness.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Witness

    def handle(self) -> None:
        with suppress(ConnectionError):  # A browser has closed.
            super().handle()

    def do_GET(self) -> None:
        page = self.server.pages.get(self.path.removesuffix("/questions"))
        if self.path == "/slow":
            time.sleep(SLOW_SECONDS)
            self._send_headers(200)
        elif not page:
            self._send_headers(500 if self.path == "/failing" else 404)
        elif self.path.endswith("/questions"):
            self._send_headers(200, "text/event-stream")
            while page.questions.get():
                self.wfile.write(b"data: ?\n\n")
        else:
            self._send_headers(200)
            self.wfile.write(page.html)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self._send_headers(204)
        self.server.pages[self.path].replies.put(msgspec.json.decode(body, type=PageState))

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send_headers(self, status: int, kind: str = "text/html") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()


class DesktopApp:
    """A GTK form that records each click in a file."""

    def __init__(self, pid: int, clicks: Path) -> None:
        self.url, self._clicks = str(pid), clicks

    def read_state(self) -> PageState:
        return PageState(clicks=len(self._clicks.read_text()))


@contextmanager
def running_app(sandbox: Sandbox) -> Iterator[DesktopApp]:
    """Run the GTK form on a private desktop, and point the sandbox's programs at that desktop."""
    clicks, deadline = sandbox.folder / "clicks", time.monotonic() + START_SECONDS
    with (
        private_desktop() as desktop,
        desktop.app(PYTHON, GTK_FORM, clicks, pages.BUTTON, pages.count_text("{}")) as process,
    ):
        sandbox.env |= desktop.variables
        while not clicks.exists():
            if time.monotonic() > deadline:
                raise MeasurementError(f"The app showed no window in {START_SECONDS} s.")
            time.sleep(0.05)
        yield DesktopApp(process.pid, clicks)
