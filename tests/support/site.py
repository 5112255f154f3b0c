"""A web server on loopback. Its log of requests is evidence that is independent of skfiy."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

DOWNLOAD = b"name,total\nAda,42\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Request(NamedTuple):
    method: str
    path: str
    host: str
    body: str
    query: dict
    headers: dict


class Reply(NamedTuple):
    body: str | bytes = ""
    status: int = 200
    headers: dict | None = None


class Site:
    """Serves `pages`, `routes` and these paths. `?ms=N` delays any of them.

    /hit              200, and counted in `hits`
    /fail             500
    /events           an event stream that sends 1, 2, 3… every 100 ms
    /download         DOWNLOAD, as report.csv
    /redirect?to=URL  302
    """

    def __init__(self):
        self.pages = {}
        self.requests = []
        self.routes = {
            "/favicon.ico": Reply(status=204),
            "/hit": Reply("ok"),
            "/fail": Reply("The server broke", 500),
            "/download": Reply(
                DOWNLOAD,
                headers={
                    "Content-Type": "text/csv",
                    "Content-Disposition": 'attachment; filename="report.csv"',
                },
            ),
            "/redirect": lambda request: Reply(
                status=302, headers={"Location": request.query.get("to", "/")}
            ),
        }
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self.other = f"http://localhost:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def route(self, path, body="", status=200, headers=None):
        """Adds a fixed reply. For a computed one, set `routes[path]` to a function of a Request."""
        self.routes[path] = Reply(body, status, headers)

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    @property
    def hits(self):
        return len(self.asked("/hit"))

    def reply_to(self, request):
        if request.path in self.pages:
            return Reply(self._document(self.pages[request.path]))
        route = self.routes.get(request.path, Reply("Not found", 404))
        return route(request) if callable(route) else route

    def _document(self, html):
        html = html.replace("{other}", self.other)
        return html if html.lower().startswith("<!doctype") else f"<!doctype html>{html}"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        site, address = self.server.site, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            method=self.command,
            path=address.path,
            host=self.headers.get("Host", ""),
            body=body.decode(errors="replace"),
            query=dict(parse_qsl(address.query)),
            headers={name.lower(): value for name, value in self.headers.items()},
        )
        site.requests.append(request)
        site.closing.wait(int(request.query.get("ms", 0)) / 1000)
        if request.path == "/events":
            self.stream_events(site)
        else:
            self.reply(site.reply_to(request), request.path)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def handle(self):
        # A browser may hang up at any time.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def reply(self, reply, path):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        kinds = {"js": "text/javascript", "css": "text/css", "json": "application/json"}
        kind = kinds.get(path.rpartition(".")[2], "text/html")
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}
        self.start(reply.status, headers | (reply.headers or {}))
        self.wfile.write(body)

    def stream_events(self, site):
        self.start(200, {"Content-Type": "text/event-stream"})
        number = 0
        while not site.closing.wait(0.1):
            number += 1
            self.wfile.write(f"data: {number}\n\n".encode())

    def start(self, status, headers):
        self.send_response(status)
        usual = {"Cache-Control": "no-store", "Access-Control-Allow-Origin": "*"}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
