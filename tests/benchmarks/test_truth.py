"""The truth benchmark breaks what it says it breaks. skfiy's statuses are not under test here."""

from contextlib import contextmanager
from dataclasses import replace
from threading import Thread

import pytest
from websockets.sync.server import serve as serve_sockets

from benchmarks.truth import tour
from benchmarks.truth.results import Trial, by_control, by_trial, summarize
from benchmarks.truth.tour import REQUEST, SOCKET, App, Task, Write, click
from benchmarks.truth.trials import SWALLOWED, take_tours
from tests.support.site import Reply, Site

PAGE = """<title>Notes</title><p id=said></p>
<button onclick="save()">Fetch</button>
<button onclick="request()">Request</button>
<button onclick="socket.send(new TextEncoder().encode('save'))">Socket</button>
<button>Dead</button>
<script>
  const send = fetch, show = () => (said.textContent = "Answered");
  const socket = new WebSocket("ws://127.0.0.1:PORT");
  socket.onmessage = show;
  socket.onopen = () => document.body.append("Ready");
  const save = () => send(new Request("/api", {method: "POST", body: "save"})).then(show);
  function request() {
    const request = new XMLHttpRequest();
    request.open("POST", "/api");
    request.onload = show;
    request.send("save");
  }
  const fail = () => navigator.sendBeacon("/api", "a poll failed");
  setInterval(async () => {
    try {
      (await send("/api", {method: "POST", body: "poll"})).ok || fail();
    } catch (error) {
      if (error.message.includes("undefined")) fail();
    }
  }, 100);
</script>"""


class Notes:
    def __init__(self):
        self.received = []

    def saves(self, _site):
        return self.received.count(b"save")

    def _answer_request(self, request):
        body = request.body
        self.received.append(body.encode() if isinstance(body, str) else body)
        return Reply("{}")

    def _answer_messages(self, socket):
        for message in socket:
            self.received.append(message)
            socket.send("saved")

    @contextmanager
    def serve(self, folder):
        with Site() as site, serve_sockets(self._answer_messages, "127.0.0.1", 0) as sockets:
            Thread(target=sockets.serve_forever, daemon=True).start()
            site.pages["/"] = PAGE.replace("PORT", str(sockets.socket.getsockname()[1]))
            site.routes["/api"] = self._answer_request
            yield tour.Site(site.url.rstrip("/"), folder)


@pytest.mark.parametrize(
    ("button", "faults"), [("Fetch", REQUEST), ("Request", REQUEST), ("Socket", SOCKET)]
)
@pytest.mark.long
def test_a_fault_stops_the_write_and_nothing_else(button, faults):
    notes = Notes()
    moves = [tour.wait_for("Ready"), click(button, notes.saves, write=Write(" save$", faults))]
    app = App(notes.serve, [Task("save", "/", moves)])

    trials = list(take_tours("notes", app, 1, seconds=1))

    assert [trial.fault for trial in trials] == [*faults, SWALLOWED, ""]
    assert [trial for trial in trials if not trial.is_valid] == []
    assert set(notes.received) == {b"save", b"poll"}
    assert notes.received.count(b"save") == 1


@pytest.mark.long
def test_a_trial_without_its_intended_outcome_is_void(monkeypatch):
    monkeypatch.setattr("benchmarks.truth.trials.WITNESS_SECONDS", 2)
    notes = Notes()
    tasks = [
        Task("crash", lambda site: 1 / 0, [click("Fetch", "#said")]),
        Task("dead", "/", [click("Dead", notes.saves, None)]),
        Task("elsewhere", "/", [click("Fetch", notes.saves, None, write=Write("other", ["500"]))]),
    ]

    trials = list(take_tours("notes", App(notes.serve, tasks), 1, seconds=1))

    assert [(trial.move, trial.fault, trial.is_valid) for trial in trials] == [
        ("crash", "", False),
        ("dead: click Dead", "", False),
        ("elsewhere: click Fetch", "500", False),
        ("elsewhere: click Fetch", "", True),
    ]


WORKING = Trial("app", "click Save", "click", "", True, "OBSERVED", "")
BROKEN = replace(WORKING, fault="500", status="UNEXPECTED")


@pytest.mark.parametrize(
    ("more", "is_met"),
    [
        ([], True),
        ([replace(BROKEN, status="OBSERVED")], False),
        ([replace(BROKEN, status="OBSERVED", is_valid=False)], True),
        ([replace(WORKING, status="UNPROVEN")], True),
        ([replace(WORKING, status="UNPROVEN"), replace(WORKING, status="UNSETTLED")], False),
        ([replace(WORKING, is_valid=False)] * 3, False),
    ],
)
def test_the_goal_limits_false_passes_misses_and_void_trials(more, is_met):
    assert summarize([BROKEN, *[WORKING] * 100, *more])[1] is is_met


def test_a_control_counts_once():
    trials = [BROKEN, replace(BROKEN, status="OBSERVED"), replace(BROKEN, move="click Send")]

    assert (by_trial(trials).wrong, by_trial(trials).total) == (1, 3)
    assert (by_control(trials).wrong, by_control(trials).total) == (1, 2)
