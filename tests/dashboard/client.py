"""Starts a dashboard, and sends it plain HTTP requests."""

import http.client
import json
from contextlib import closing
from pathlib import Path
from typing import NamedTuple


class Response(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def data(self):
        return json.loads(self.text)


class Dashboard:
    def __init__(self, skfiy):
        self.skfiy, self.opened = skfiy, skfiy("dashboard --no-open")
        self.url, self.port = self.opened["url"], self.opened["descriptor"]["port"]
        self.entry = self.opened["auth"]["entryFile"]
        self.token = Path(self.opened["auth"]["tokenFile"]).read_text()

    def connect(self, path, body=None, **headers):
        """Sends a request, and returns its open connection. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        given = {name: value for name, value in headers.items() if value is not None}
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, sent, given)
        return closing(connection)

    def __call__(self, path, body=None, **headers):
        with (
            self.connect(path, body, **headers) as connection,
            connection.getresponse() as response,
        ):
            return Response(response.status, response.read().decode(), dict(response.headers))

    def address(self, path=""):
        return f"{self.url}{path}#token={self.token}"

    def turn(self):
        return self("/snapshot.json").data["currentTurn"] or {}
