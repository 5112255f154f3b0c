"""Makes one of a page's writes fail, without touching its widgets or its other traffic."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from threading import Event, Thread
from typing import Any

from benchmarks.devtools import TIMEOUT_SECONDS, DevToolsClient, PageError
from benchmarks.truth.tour import SOCKET, WriteFault

SENDER = Path(__file__).with_name("sender.js").read_text().rstrip(";\n")
BINDING = "benchmarkFaultHit"


@contextmanager
def prepared(devtools: DevToolsClient, fault: WriteFault, pattern: str) -> Iterator[None]:
    """Add the script that a socket fault needs to each document that loads inside this block."""
    if fault not in SOCKET:
        yield
        return
    source = f"({SENDER})(...{json.dumps([fault, pattern, BINDING])})"
    script = devtools.request("Page.addScriptToEvaluateOnNewDocument", source=source)
    try:
        yield
    finally:
        devtools.request("Page.removeScriptToEvaluateOnNewDocument", **script)


@contextmanager
def applied(devtools: DevToolsClient, fault: WriteFault, pattern: str) -> Iterator[Event]:
    """Make each matching write fail, and yield an event that the first such write sets."""
    is_armed, hit = Event(), Event()

    def listen() -> None:
        for message in client.messages():
            if message.get("id") == arming and "result" in message:
                is_armed.set()
            elif message.get("method") == "Runtime.bindingCalled":
                hit.set()
            elif message.get("method") == "Fetch.requestPaused":
                id, request = message["params"]["requestId"], message["params"]["request"]
                text = f"{request['method']} {request['url']} {request.get('postData', '')}"
                if re.search(pattern, text):
                    hit.set()
                    _refuse(client, id, request, fault)
                else:
                    client.send("Fetch.continueRequest", requestId=id)

    # This needs a separate client, because it must respond while the step is running.
    with closing(DevToolsClient(devtools.port)) as client:
        if fault in SOCKET:
            arming = client.send("Runtime.addBinding", name=BINDING)
        else:
            arming = client.send("Fetch.enable")
        listener = Thread(target=listen, daemon=True)
        listener.start()
        try:
            if not is_armed.wait(TIMEOUT_SECONDS):
                raise PageError("The browser did not take the fault.")
            yield hit
        finally:
            client.abort()
            listener.join()


def _refuse(client: DevToolsClient, id: str, request: Any, fault: WriteFault) -> None:
    if fault == "no connection":
        client.send("Fetch.failRequest", requestId=id, errorReason="ConnectionReset")
        return
    status = HTTPStatus(int(fault))
    if "json" in request["headers"].get("Accept", ""):
        kind, body = "application/json", json.dumps({"message": status.phrase})
    else:
        kind, body = "text/html", f"<title>{status.phrase}</title><h1>{status.phrase}</h1>"
    client.send(
        "Fetch.fulfillRequest",
        requestId=id,
        responseCode=status.value,
        responseHeaders=[{"name": "Content-Type", "value": kind}],
        body=b64encode(body.encode()).decode(),
    )
