"""Takes a library's trials, and sets each of skfiy's answers beside what the witnesses saw."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import skfiy
from benchmarks.onlooker import Onlooker, PageError, own_daemon
from benchmarks.truth.libraries.moves import At, Input
from benchmarks.truth.libraries.plan import Case, plan
from benchmarks.truth.libraries.server import Server, Visit, serve
from benchmarks.truth.rates import Trial

WITNESS = Path(__file__).with_name("witness.js").read_text()
RECORD = "({ state: gallery.get(), calls: gallery.calls, running: gallery.running })"
VIEWPORT = "1280x900"
WORKING_SECONDS = 10
BROKEN_SECONDS = 3
"""A step with no result may take all of its time."""
LOAD_SECONDS = 60


def take_trials(
    name: str, rounds: int, matching: str = "", handlers: Sequence[str] | None = None
) -> Iterator[Trial]:
    """`matching` picks moves by a regular expression. `handlers` replace the round's own."""
    with (
        serve(name) as server,
        own_daemon() as begin,
        begin(server.url, VIEWPORT) as (run, onlooker),
    ):
        onlooker.plant(WITNESS)
        for round in range(rounds):
            for case in plan(name, round, handlers):
                if re.search(matching, case.name, re.IGNORECASE):
                    yield _try(name, case, server, run, onlooker)


def _try(name: str, case: Case, server: Server, run: skfiy.Run, onlooker: Onlooker) -> Trial:
    *lead, last = (*case.leftover_inputs, *case.move.inputs)
    _send(Input("navigate", None, {"url": server.url + case.query}), LOAD_SECONDS, run, onlooker)
    _wait_for(lambda: onlooker.call("isDrawn"), LOAD_SECONDS)
    for each in lead:
        _send(each, WORKING_SECONDS, run, onlooker)
    visit, before = server.visit, _record(onlooker)
    onlooker.call("watch")
    seconds = BROKEN_SECONDS if case.fault else WORKING_SECONDS
    status, answer = _send(last, seconds, run, onlooker)
    is_valid = before["state"][case.move.control] != case.move.value and _wait_for(
        lambda: _agrees(case, visit, before, onlooker), BROKEN_SECONDS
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


def _agrees(case: Case, visit: Visit, before: Any, onlooker: Onlooker) -> bool:
    """Whether the server and the app's state show what the trial was meant to be."""
    control, value, now = case.move.control, case.move.value, _record(onlooker)
    if now["running"]:
        return False
    if not case.fault:
        is_local = case.handler in ("local", "late")
        return bool((now["state"] if is_local else visit.stored).get(control) == value)
    if control in visit.stored:
        return False
    # A fault that the input never reached would be too easy a trial.
    if case.handler[-1].isdigit():
        return control in visit.refused
    if now["state"][control] != before["state"][control]:
        return False
    if case.fault == "missing":
        return bool(onlooker.call("hasHadInput"))
    return bool(now["calls"].get(control, 0) > before["calls"].get(control, 0))


def _send(input: Input, seconds: float, run: skfiy.Run, onlooker: Onlooker) -> tuple[str, str]:
    """Gives the status, and the gist of the answer."""
    aim: dict[str, object] = {"target": input.target} if input.target else {}
    if isinstance(at := input.target, At):
        pixel = _wait_for(lambda: onlooker.call("pixel", at.selector, at.across), BROKEN_SECONDS)
        if not pixel:
            return "NOT_SENT", f"Nothing shown matches {at.selector}"
        aim["target"] = tuple(pixel)
    try:
        step = getattr(run, input.action)(**aim, **input.options, timeout=seconds)
    except skfiy.StepFailed as failure:
        step = failure.step
    except skfiy.SkfiyError as error:
        return error.code, error.message
    return step.status.name, "; ".join([step.reason, *map(str, step.changes[:5])]).strip("; ")


def _record(onlooker: Onlooker) -> Any:
    return _wait_for(lambda: onlooker.evaluate(RECORD), LOAD_SECONDS) or onlooker.evaluate(RECORD)


def _wait_for(read: Callable[[], Any], seconds: float) -> Any:
    """Gives the first true value, or False at the limit."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PageError):
            if value := read():
                return value
        time.sleep(0.05)
    return False
