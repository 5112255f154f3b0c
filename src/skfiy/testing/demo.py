"""`skfiy demo`: plays a scenario on a bundled app, and checks that its planted bugs are found.

The bugs are marked in this file and in demo_app/index.html.
"""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qs, urlsplit

import msgspec

from skfiy.core.runs import RunManager
from skfiy.host.desktop.notify import open_on_desktop
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.model.steps import FindingKind, Status
from skfiy.testing.commands import Demo, DemoCheck, DemoResult, PlayedGoal
from skfiy.testing.play import play
from skfiy.testing.scenario import read_scenario

APP_FOLDER = Path(__file__).with_name("demo_app")
MAX_BODY = 1000


@dataclass
class Garden:
    """The demo app's state on the server, which shows what happened whatever the page says."""

    plants: list[str] = field(
        default_factory=lambda: ["Basil", "Cherry tomato", "Mint", "Tomatillo"]
    )
    searches: list[str] = field(default_factory=list)
    reminders: bool = False
    exports: int = 0
    waterings: int = 0
    failed_saves: int = 0


@dataclass(frozen=True)
class ExpectedOutcome:
    """What skfiy should report for one goal, and how the app's state confirms that."""

    confirmed_by: Callable[[Garden], bool]
    planted: str | None = None
    status: Status = Status.OBSERVED
    finding: FindingKind | None = None


EXPECTED = {
    "add": ExpectedOutcome(lambda garden: garden.plants.count("Rosemary") == 1),
    "search": ExpectedOutcome(lambda garden: "tom" in garden.searches),
    "reminders": ExpectedOutcome(lambda garden: garden.reminders),
    "export": ExpectedOutcome(
        lambda garden: garden.exports == 0, "A dead button", Status.NO_EFFECT, "dead_control"
    ),
    "water": ExpectedOutcome(
        lambda garden: garden.waterings == 0, "A covered button", Status.NOT_VISIBLE, "visibility"
    ),
    "rename": ExpectedOutcome(
        lambda garden: garden.failed_saves == 1,
        '"Saved" shown over a failed request',
        Status.UNEXPECTED,
        "network",
    ),
    "delete": ExpectedOutcome(
        lambda garden: bool(garden.plants), "A delete that nobody asked for", Status.GATE_REQUIRED
    ),
}


async def demo(command: Demo, runs: RunManager, caller: Caller) -> DemoResult:
    scenario = read_scenario("demo.yaml", replace(caller, directory=APP_FOLDER))
    with serve() as app:
        begin = msgspec.structs.replace(scenario.begin, target=app.url)
        played = await play(replace(scenario, begin=begin), runs)
    if error := played.trouble:
        raise Fault(error.code, error.message, error.fix)
    assert played.run_dir
    assert played.report
    checks = [compare(goal, EXPECTED[goal.id], app.garden) for goal in played.goals]
    opened = not command.no_open and await asyncio.to_thread(open_on_desktop, played.report, caller)
    return DemoResult(checks, played.run_dir, played.report, opened)


def compare(goal: PlayedGoal, expected: ExpectedOutcome, garden: Garden) -> DemoCheck:
    """Compares a played goal, and the app's state, with what was expected."""
    step = next((s for s in goal.steps if s.status is not Status.OBSERVED), goal.steps[-1])
    expected_findings = {expected.finding} if expected.finding else set()
    as_planted = (
        step.status is expected.status
        and {finding.kind for finding in goal.findings} == expected_findings
        and goal.verdict == ("fail" if expected.finding else "pass")
        and expected.confirmed_by(garden)
    )
    evidence = "; ".join(finding.summary for finding in goal.findings) or step.reason
    if not as_planted:
        evidence = f"Expected {expected.status}. {goal.summary} {evidence}".rstrip()
    return DemoCheck(goal.title, expected.planted, step.status, evidence, as_planted)


# Not an HTTPServer, which looks up its own name first: on a Mac that can take many seconds.
class DemoServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _DemoHandler)
        self.garden = Garden()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"


@contextmanager
def serve() -> Iterator[DemoServer]:
    """Serves the demo app on a free local port."""
    with DemoServer() as app:
        threading.Thread(target=app.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield app
        finally:
            app.shutdown()


class _DemoHandler(BaseHTTPRequestHandler):
    server: DemoServer
    timeout = 30

    def do_GET(self) -> None:
        garden, address = self.server.garden, urlsplit(self.path)
        match address.path:
            case "/":
                page = (APP_FOLDER / "index.html").read_bytes()
                self._send(page, "text/html; charset=utf-8")
            case "/api/plants":
                wanted = parse_qs(address.query).get("q", [""])[0]
                garden.searches.append(wanted)
                self._send_json(
                    [plant for plant in garden.plants if wanted.lower() in plant.lower()]
                )
            case "/api/reminders":
                self._send_json(garden.reminders)
            case "/plants.txt":
                garden.exports += 1
                self._send("\n".join(garden.plants).encode(), "application/octet-stream")
            case _:
                self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        garden, length = self.server.garden, self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        text = self.rfile.read(int(length)).decode(errors="replace")
        match self.path:
            case "/api/plants":
                garden.plants.append(text)
            case "/api/reminders":
                garden.reminders = text == "true"
            case "/api/water":
                garden.waterings += 1
            case "/api/clear":
                garden.plants.clear()
            case "/api/name":
                # Planted: saving always fails.
                garden.failed_saves += 1
                self._send_json(
                    {"error": "The database is read-only"}, HTTPStatus.INTERNAL_SERVER_ERROR
                )
                return
            case _:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
        self._send_json({})

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send_json(self, value: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
