"""A page with one button, and the server that knows whether it was pressed."""

import asyncio
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from skfiy.host.cleanup import Cleanup

PAGE = b"""<!doctype html><title>Smoke</title><form id=form><input aria-label=Note id=note>
<button>Save</button></form><button>Dead</button><button>Delete</button><p id=told></p>
<script>form.onsubmit = (event) => { event.preventDefault();
fetch("/" + note.value, {method: "POST"}).then(() => told.append("Saved")); };</script>"""


class Witness:
    def __init__(self, cleanup: Cleanup) -> None:
        saved: list[str] = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(PAGE)

            def do_POST(self) -> None:
                saved.append(self.path[1:])
                self.do_GET()

            def log_message(self, *_: object) -> None:
                pass

        async def close() -> None:
            await asyncio.to_thread(server.shutdown)
            server.server_close()

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        cleanup.add("the page's server", close)
        self.url, self.saved = f"http://127.0.0.1:{server.server_port}/", saved
