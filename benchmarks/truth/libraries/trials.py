"""Plans and runs a library's trials, and compares each of skfiy's answers with what happened."""

import re
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import skfiy
from benchmarks.devtools import DevToolsClient, PageError, private_daemon
from benchmarks.truth.libraries.catalog import LIBRARIES
from benchmarks.truth.libraries.moves import (
    AFTER_LEFTOVERS,
    FILLED_EMAIL,
    HALF_FILLED_EMAIL,
    At,
    Input,
    Move,
)
from benchmarks.truth.libraries.server import PageLoad, Server, serve
from benchmarks.truth.results import Trial

WORKING = ("local", "toast", "optimistic", "quiet", "late", "local", "quiet-slow")
BROKEN = {
    "missing": ("missing",),
    "500": ("unchecked-500", "toast-500", "quiet-500"),
    "throws": ("throws",),
    "rollback": ("optimistic-500", "undone", "optimistic-403", "undone"),
    "403": ("quiet-403", "unchecked-403", "toast-403"),
}
"""The broken handlers, by the fault that they simulate."""
WITNESS = Path(__file__).with_name("witness.js").read_text()
READ_APP_STATE = "({ state: gallery.get(), calls: gallery.calls, running: gallery.running })"
VIEWPORT = "1280x900"
WORKING_SECONDS = 10
BROKEN_SECONDS = 3
"""The timeout of a broken trial. It is short, because a step with no result may use all of it."""
LOAD_SECONDS = 60


@dataclass(frozen=True)
class Case:
    name: str
    move: Move
    handler: str
    leftover: str = ""
    leftover_inputs: tuple[Input, ...] = ()

    @property
    def fault(self) -> str:
        return next((fault for fault, each in BROKEN.items() if self.handler in each), "")

    @property
    def query(self) -> str:
        return f"?{self.move.control}={self.handler}"


def take_trials(
    name: str, rounds: int, matching: str = "", handlers: Sequence[str] | None = None
) -> Iterator[Trial]:
    """Run the moves that match the regular expression, with `handlers` or the planned ones."""
    with (
        serve(name) as server,
        private_daemon() as begin,
        begin(server.url, VIEWPORT) as (run, devtools),
    ):
        devtools.inject(WITNESS)
        for round in range(rounds):
            for case in plan(name, round, handlers):
                if re.search(matching, case.name, re.IGNORECASE):
                    yield _run_trial(name, case, server, run, devtools)


def plan(name: str, round: int, handlers: Sequence[str] | None = None) -> Iterator[Case]:
    """Yield a round's cases, which depend only on the library's name and the round number."""
    library = LIBRARIES[name]
    fields = {"an email": FILLED_EMAIL, "half an email": HALF_FILLED_EMAIL}
    leftovers = [*library.leftovers.items(), *fields.items()]
    # Libraries start at different places, so that one round of them all has every pairing.
    start = zlib.crc32(name.encode())
    for index, (label, move) in enumerate(library.moves.items(), start):
        excluded = library.excluded(move.control)
        chosen = handlers or _handlers(move, index, round, excluded)
        for turn, handler in enumerate(chosen if move.faults else ["local"], index + round):
            if handler in excluded:
                continue
            if label in AFTER_LEFTOVERS and turn % 2:
                yield Case(label, move, handler, *leftovers[turn // 2 % len(leftovers)])
            else:
                yield Case(label, move, handler)


def _handlers(move: Move, index: int, round: int, excluded: set[str]) -> Iterator[str]:
    working = 2 if move.faults > 2 else 1
    for turn in range(working):
        yield WORKING[(index + round * working + turn) % len(WORKING)]
    allowed = ([each for each in handlers if each not in excluded] for handlers in BROKEN.values())
    faults = [handlers for handlers in allowed if handlers]
    for turn in range(move.faults):
        cycle, place = divmod(index * 2 + round * move.faults + turn, len(faults))
        yield faults[place][cycle % len(faults[place])]


def _run_trial(
    name: str, case: Case, server: Server, run: skfiy.Run, devtools: DevToolsClient
) -> Trial:
    *setup, last = (*case.leftover_inputs, *case.move.inputs)
    _send(Input("navigate", None, {"url": server.url + case.query}), LOAD_SECONDS, run, devtools)
    _wait_for(lambda: devtools.call("isDrawn"), LOAD_SECONDS)
    for each in setup:
        _send(each, WORKING_SECONDS, run, devtools)
    page_load, before = server.page_load, _app_state(devtools)
    devtools.call("watch")
    seconds = BROKEN_SECONDS if case.fault else WORKING_SECONDS
    status, answer = _send(last, seconds, run, devtools)
    is_valid = before["state"][case.move.control] != case.move.value and _wait_for(
        lambda: _is_valid(case, page_load, before, devtools), BROKEN_SECONDS
    )
    return Trial(
        app=name,
        move=case.name,
        action=last.action,
        fault=case.fault,
        is_valid=is_valid,
        status=status,
        answer=f"[{case.query}{case.leftover and f', after {case.leftover}'}] {answer}",
    )


def _is_valid(case: Case, page_load: PageLoad, before: Any, devtools: DevToolsClient) -> bool:
    """Return whether the server's record and the app's state show the intended outcome."""
    control, value, now = case.move.control, case.move.value, _app_state(devtools)
    if now["running"]:
        return False
    if not case.fault:
        is_local = case.handler in ("local", "late")
        return bool((now["state"] if is_local else page_load.stored).get(control) == value)
    if control in page_load.stored:
        return False
    # The trial counts only if the input actually triggered the fault.
    if case.handler[-1].isdigit():
        return control in page_load.refused
    if now["state"][control] != before["state"][control]:
        return False
    if case.fault == "missing":
        return bool(devtools.call("hasHadInput"))
    return bool(now["calls"].get(control, 0) > before["calls"].get(control, 0))


def _send(
    input: Input, seconds: float, run: skfiy.Run, devtools: DevToolsClient
) -> tuple[str, str]:
    """Send an input through skfiy, and return the status and a summary of the answer."""
    target: dict[str, object] = {"target": input.target} if input.target else {}
    if isinstance(at := input.target, At):
        pixel = _wait_for(lambda: devtools.call("pixel", at.selector, at.across), BROKEN_SECONDS)
        if not pixel:
            return "NOT_SENT", f"Nothing shown matches {at.selector}"
        target["target"] = tuple(pixel)
    try:
        step = getattr(run, input.action)(**target, **input.options, timeout=seconds)
    except skfiy.StepFailed as failure:
        step = failure.step
    except skfiy.SkfiyError as error:
        return error.code, error.message
    return step.status.name, "; ".join([step.reason, *map(str, step.changes[:5])]).strip("; ")


def _app_state(devtools: DevToolsClient) -> Any:
    return _wait_for(lambda: devtools.evaluate(READ_APP_STATE), LOAD_SECONDS) or devtools.evaluate(
        READ_APP_STATE
    )


def _wait_for(read: Callable[[], Any], seconds: float) -> Any:
    """Return the first truthy value that `read` returns, or False on timeout."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PageError):
            if value := read():
                return value
        time.sleep(0.05)
    return False
