"""Isolates a benchmarked tool in its own folder and environment, and tracks its processes."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.client import ANSWER_SECONDS, Answer, McpClient, MeasurementError, read_some

# Every tool starts the browser through a script that adds these flags, which block the network.
BROWSER_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)
QUIET_WINDOW = 0.15
QUIET_CPU = 0.1
QUIET_LIMIT = 10


class Memory(NamedTuple):
    """The resident memory of a tool and of its browser, in bytes."""

    own: int
    browser: int


class Sandbox:
    def __init__(self, browser: str) -> None:
        # Sockets go below this folder, and their paths must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="bench-", dir="/tmp"))
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.env |= dict.fromkeys(("HOME", "TMPDIR"), str(self.folder))
        self.daemon_pid_file: Path | None = None
        self._clients: list[McpClient] = []
        self._browser_pids = self.folder / "browsers"
        self._browser_pids.touch()
        self.browser = self.folder / "browser"
        self.browser.write_text(
            f"#!/bin/sh\necho $$ >>{self._browser_pids}\n"
            f'exec {shlex.quote(browser)} "$@" {shlex.join(BROWSER_FLAGS)}\n'
        )
        self.browser.chmod(0o700)

    def serve(self, *argv: str | Path) -> McpClient:
        client = McpClient(list(map(str, argv)), self.env, self.folder)
        self._clients.append(client)
        client.initialize()
        return client

    def run(self, *argv: str | Path) -> Answer:
        # `subprocess.run` with a time limit polls for the exit, which would add to every figure.
        with subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.env,
            cwd=self.folder,
        ) as process:
            assert process.stdout
            output, deadline = bytearray(), time.monotonic() + ANSWER_SECONDS
            try:
                while chunk := read_some(process.stdout, deadline):
                    output += chunk
            except MeasurementError:
                process.kill()
                raise
        return Answer(output.decode(), process.returncode != 0)

    def memory(self) -> Memory:
        everything = self._processes()
        pids = set(map(int, self._browser_pids.read_text().split()))
        browser = _with_descendants(process for process in everything if process.pid in pids)
        if pids and not browser:
            raise MeasurementError("The browser is not among the tool's processes.")
        return Memory(_resident(everything - browser), _resident(browser))

    def wait_until_quiet(self) -> None:
        """Wait for the tool and its browser to finish any work that follows an answer."""
        processes = self._processes()
        deadline = time.monotonic() + QUIET_LIMIT
        while time.monotonic() < deadline:
            before = _cpu_seconds(processes)
            time.sleep(QUIET_WINDOW)
            if _cpu_seconds(processes) - before <= QUIET_CPU * QUIET_WINDOW:
                return

    def stop(self, stop_command: Sequence[str | Path] = ()) -> None:
        """Ends the servers, runs the command that ends the daemon, and kills what is left."""
        processes = self._processes()
        try:
            while self._clients:
                self._clients.pop().close()
            if stop_command and self._daemon():
                self.run(*stop_command)
        finally:
            deadline = time.monotonic() + 5
            while _resident(processes) and time.monotonic() < deadline:
                time.sleep(0.02)
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _daemon(self) -> list[psutil.Process]:
        if self.daemon_pid_file:
            with suppress(OSError, ValueError, psutil.Error):
                daemon = psutil.Process(int(self.daemon_pid_file.read_text()))
                # The file may outlive the daemon, and another process may reuse its pid.
                if daemon.environ().get("HOME") == str(self.folder):
                    return [daemon]
        return []

    def _processes(self) -> set[psutil.Process]:
        running = [client.process for client in self._clients if client.process.poll() is None]
        servers = [psutil.Process(server.pid) for server in running]
        return _with_descendants([*servers, *self._daemon()])


def _with_descendants(roots: Iterable[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            found |= {root, *root.children(recursive=True)}
    return found


def _resident(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def _cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system
    return total
