"""A second DevTools client on skfiy's browser, which reads the page independently of skfiy."""

import json
import os
import shlex
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import websocket

import skfiy
from skfiy.model.caller import Caller
from skfiy.surfaces.web.chromium.launch import find_browser
from tests.support.cli import temporary_home
from tests.support.site import free_port

TIMEOUT_SECONDS = 60
WORLD = "benchmark"
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class PageError(Exception):
    """The browser refused a call, as it does while a document is being replaced."""


class DevToolsClient:
    def __init__(self, port: int) -> None:
        self.port = port
        with urllib.request.urlopen(
            f"http://127.0.0.1:{port}/json", timeout=TIMEOUT_SECONDS
        ) as answer:
            self._page = next(each for each in json.load(answer) if each["type"] == "page")
        address = self._page["webSocketDebuggerUrl"]
        self._socket = websocket.create_connection(address, TIMEOUT_SECONDS, suppress_origin=True)
        self._ids = count(1)

    def close(self) -> None:
        self._socket.close(timeout=0)

    def send(self, method: str, **params: object) -> int:
        """Send a command, and return its id without waiting for the response."""
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        return id

    def messages(self) -> Iterator[Any]:
        """Yield every response and event until `abort` is called."""
        self._socket.settimeout(None)
        with suppress(OSError, websocket.WebSocketException):
            while text := self._socket.recv():
                yield json.loads(text)

    def abort(self) -> None:
        """Stop the `messages` iterator from another thread."""
        with suppress(OSError):
            self._socket.abort()  # type: ignore[no-untyped-call]

    def request(self, method: str, **params: object) -> Any:
        id = self.send(method, **params)
        while (message := json.loads(self._socket.recv())).get("id") != id:
            pass
        if "error" in message:
            raise PageError(message["error"]["message"])
        return message["result"]

    def inject(self, script: str) -> None:
        """Run a script first in each later document, in an isolated world of its own."""
        self.request("Page.enable")
        self.request("Page.addScriptToEvaluateOnNewDocument", source=script, worldName=WORLD)

    def call(self, function: str, *arguments: object) -> Any:
        """Call a function that the injected script defines."""
        world = self.request("Page.createIsolatedWorld", frameId=self._page["id"], worldName=WORLD)
        expression = f"{function}(...{json.dumps(arguments)})"
        return self.evaluate(expression, contextId=world["executionContextId"])

    def evaluate(self, expression: str, **where: int) -> Any:
        answer = self.request(
            "Runtime.evaluate", expression=expression, returnByValue=True, **where
        )
        if "exceptionDetails" in answer:
            raise PageError(answer["result"]["description"])
        return answer["result"].get("value")


RunWithDevTools = tuple[skfiy.Run, DevToolsClient]


@contextmanager
def private_daemon() -> Iterator[Callable[[str, str], AbstractContextManager[RunWithDevTools]]]:
    """Point this process at a fresh daemon, and yield a function that begins a run on a URL."""
    before = dict(os.environ)
    browser = find_browser(Caller(Path.cwd(), before))

    @contextmanager
    def begin(url: str, viewport: str) -> Iterator[RunWithDevTools]:
        port = free_port()
        command = shlex.join([browser, f"--remote-debugging-port={port}", ONLY_LOOPBACK])
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        with skfiy.begin(url, viewport=viewport) as run, closing(DevToolsClient(port)) as devtools:
            yield run, devtools

    with temporary_home() as home:
        launcher = home.with_name("browser")
        launcher.touch(0o700)
        os.environ.update(SKFIY_HOME=str(home), SKFIY_BROWSER=str(launcher))
        try:
            yield begin
        finally:
            os.environ.clear()
            os.environ.update(before)
