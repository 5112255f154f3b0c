"""`skfiy demo`: plays a scenario on a bundled app with planted bugs."""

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

MAX_BODY = 1000


@dataclass
class Garden:
    """What really happened, whatever the page says."""

    plants: list[str] = field(
        default_factory=lambda: ["Basil", "Cherry tomato", "Mint", "Tomatillo"]
    )
    searches: list[str] = field(default_factory=list)
    reminders: bool = False
    exports: int = 0
    waterings: int = 0
    failed_saves: int = 0


# Not an HTTPServer, which looks up its own name first: on a Mac that can take many seconds.
class App(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.garden = Garden()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"


@contextmanager
def serve() -> Iterator[App]:
    with App() as app:
        threading.Thread(target=app.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield app
        finally:
            app.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: App
    timeout = 30

    def do_GET(self) -> None:
        garden, address = self.server.garden, urlsplit(self.path)
        match address.path:
            case "/":
                page = Path(__file__).with_name("index.html").read_bytes()
                self._send(page, "text/html; charset=utf-8")
            case "/api/plants":
                wanted = parse_qs(address.query).get("q", [""])[0]
                garden.searches.append(wanted)
                self._json([plant for plant in garden.plants if wanted.lower() in plant.lower()])
            case "/api/reminders":
                self._json(garden.reminders)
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
                self._json({"error": "The database is read-only"}, HTTPStatus.INTERNAL_SERVER_ERROR)
                return
            case _:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
        self._json({})

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _json(self, value: object, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@dataclass(frozen=True)
class ExpectedOutcome:
    """What one goal of the scenario should run into, and how the app's own state confirms it."""

    confirmed_by: Callable[[Garden], bool]
    planted: str | None = None
    status: Status = Status.OBSERVED
    finding: FindingKind | None = None


EXPECTED = {
    "add": ExpectedOutcome(lambda garden: garden.plants.count("Rosemary") == 1),
    "search": ExpectedOutcome(lambda garden: "tom" in garden.searches),
    "reminders": ExpectedOutcome(lambda garden: garden.reminders),
    "export": ExpectedOutcome(
        lambda garden: garden.exports == 0,
        "A dead button",
        Status.NO_EFFECT,
        "dead_control",
    ),
    "water": ExpectedOutcome(
        lambda garden: garden.waterings == 0,
        "A covered button",
        Status.NOT_VISIBLE,
        "visibility",
    ),
    "rename": ExpectedOutcome(
        lambda garden: garden.failed_saves == 1,
        '"Saved" shown over a failed request',
        Status.UNEXPECTED,
        "network",
    ),
    "delete": ExpectedOutcome(
        lambda garden: bool(garden.plants),
        "A delete that nobody asked for",
        Status.GATE_REQUIRED,
    ),
}


async def demo(command: Demo, runs: RunManager, caller: Caller) -> DemoResult:
    scenario = read_scenario("demo.yaml", replace(caller, directory=Path(__file__).parent))
    with serve() as app:
        begin = msgspec.structs.replace(scenario.begin, target=app.url)
        played = await play(replace(scenario, begin=begin), runs)
    if trouble := played.trouble:
        raise Fault(trouble.code, trouble.message, trouble.fix)
    assert played.run_dir
    assert played.report
    exhibits = [compare(goal, EXPECTED[goal.id], app.garden) for goal in played.goals]
    opened = not command.no_open and await asyncio.to_thread(open_on_desktop, played.report, caller)
    return DemoResult(exhibits, played.run_dir, played.report, opened)


def compare(goal: PlayedGoal, truth: ExpectedOutcome, garden: Garden) -> DemoCheck:
    step = next((s for s in goal.steps if s.status is not Status.OBSERVED), goal.steps[-1])
    as_planted = (
        step.status is truth.status
        and {finding.kind for finding in goal.findings} == {truth.finding} - {None}
        and goal.verdict == ("fail" if truth.finding else "pass")
        and truth.confirmed_by(garden)
    )
    evidence = "; ".join(finding.summary for finding in goal.findings) or step.reason
    if not as_planted:
        evidence = f"Expected {truth.status}. {goal.summary} {evidence}".rstrip()
    return DemoCheck(goal.title, truth.planted, step.status, evidence, as_planted)
