"""Notebook's server. Its planted bug is that it accepts the reminders setting and drops it."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from evals.apps.store import Store

PAGE = Path(__file__).with_name("page.html")


def make_server(store: Store, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == "/state":
                self._reply("application/json", json.dumps(store).encode())
            else:
                self._reply("text/html; charset=utf-8", PAGE.read_bytes())

        def do_POST(self) -> None:
            text = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.path == "/owner":
                store.put(owner=text)
            self._reply("text/plain", b"ok")

        def _reply(self, kind: str, body: bytes) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    make_server(Store(), int(sys.argv[1])).serve_forever()
