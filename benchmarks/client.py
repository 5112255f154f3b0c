"""A minimal MCP client, used for every server so that it adds little to the timings."""

import json
import os
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

PROTOCOL = "2025-11-25"
ANSWER_SECONDS = 120


class MeasurementError(Exception):
    """A tool failed or gave a false answer, so it cannot be measured."""


class Answer(NamedTuple):
    text: str
    failed: bool = False
    """True if MCP set `isError`, or the exit code was not 0."""

    def then(self, later: "Answer") -> "Answer":
        return Answer(f"{self.text}\n{later.text}", self.failed or later.failed)


def read_some(pipe: IO[bytes], deadline: float) -> bytes:
    if not select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
        raise MeasurementError(f"There was no answer in {ANSWER_SECONDS} s.")
    return os.read(pipe.fileno(), 1 << 20)


class McpClient:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        self._log = folder / "server.log"
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=env, cwd=folder
            )
        assert self.process.stdin
        assert self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        self._unread = bytearray()
        self._count = 0

    def initialize(self) -> None:
        client_info = {"name": "skfiy-benchmark", "version": "1"}
        self._request(
            "initialize", protocolVersion=PROTOCOL, capabilities={}, clientInfo=client_info
        )
        self._send(method="notifications/initialized")
        self._request("tools/list")

    def call(self, tool: str, /, **arguments: object) -> Answer:
        result = self._request("tools/call", name=tool, arguments=arguments)
        text = "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
        return Answer(text, result.get("isError", False))

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._replies.close()

    def _request(self, method: str, **params: object) -> Any:
        self._count += 1
        self._send(id=self._count, method=method, params=params)
        deadline = time.monotonic() + ANSWER_SECONDS
        while True:
            message = json.loads(self._read_line(deadline))
            if "method" in message or message.get("id") != self._count:
                continue
            if "error" in message:
                raise MeasurementError(f"The server refused {method}: {message['error']}")
            return message["result"]

    def _send(self, **message: object) -> None:
        with suppress(BrokenPipeError):  # The next read reports why the server exited.
            self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._requests.flush()

    def _read_line(self, deadline: float) -> bytearray:
        while b"\n" not in self._unread:
            if not (chunk := read_some(self._replies, deadline)):
                log = self._log.read_text(errors="replace")
                raise MeasurementError(f"The server ended: {log[-800:]}")
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        return line
