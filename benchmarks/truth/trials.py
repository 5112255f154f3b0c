"""Runs an app's tour, and compares each of skfiy's answers with what the witness saw."""

import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import skfiy
from benchmarks.devtools import DevToolsClient, PageError, private_daemon
from benchmarks.truth import faults
from benchmarks.truth.results import Trial
from benchmarks.truth.tour import App, At, Move, Site, Task, WriteFault
from skfiy.model.steps import Step
from tests.support.waiting import eventually

SABOTEUR = Path(__file__).with_name("saboteur.js").read_text()
VIEWPORT = "1280x800"
SWALLOWED = "swallowed"
STEP_SECONDS = 30
"""A step's timeout. It is long for a busy machine, and a step returns as soon as it settles."""
VALUE_SECONDS = 8
"""The shorter timeout of `fill` and `select`, which wait it out if the value never appears."""
WITNESS_SECONDS = 20
LATE_SECONDS = 0.3
"""How long after skfiy's answer a broken move may still turn out to have worked."""
SKIP_FAULT_EVERY = 4
"""One in this many view-only moves is not broken first, so it starts with the focus elsewhere."""


def describe_step(step: Step) -> str:
    set_aside = [f"set aside: {each}" for each in step.set_aside[:5]]
    parts = [step.reason, step.failure, *map(str, step.changes[:5]), *set_aside]
    return "; ".join(filter(None, parts))


def take_tours(
    name: str, app: App, rounds: int, only: str = "", seconds: float = STEP_SECONDS
) -> Iterator[Trial]:
    """Try the moves whose names contain `only`. A task that crashes counts as one void trial."""
    with private_daemon() as begin:
        for round in range(rounds):
            with tempfile.TemporaryDirectory() as folder, app.serve(Path(folder)) as site:
                blank = Path(folder, "blank.html")
                blank.write_text("<title>Blank</title>")
                tasks = list(app.tasks)
                while tasks:
                    with begin(str(blank), VIEWPORT) as (run, devtools):
                        devtools.inject(SABOTEUR)
                        tour = Tour(name, site, run, devtools, round, only, seconds)
                        if app.sign_in:
                            yield from tour.take(app.sign_in, is_needed=True)
                        yield from _take_until_crash(tour, tasks)


def _take_until_crash(tour: "Tour", tasks: list[Task]) -> Iterator[Trial]:
    while tasks:
        task = tasks.pop(0)
        try:
            yield from tour.take(task)
        except Exception:
            yield Trial(tour.app, task.name, "", "", False, "CRASHED", traceback.format_exc())
            return


@dataclass(frozen=True)
class Tour:
    app: str
    site: Site
    run: skfiy.Run
    devtools: DevToolsClient
    round: int
    only: str
    seconds: float

    def take(self, task: Task, is_needed: bool = False) -> Iterator[Trial]:
        chosen = [
            index
            for index, move in enumerate(task.moves)
            if move.witness and self.only.lower() in f"{task.name}: {move}".lower()
        ]
        if not chosen and not is_needed:
            return
        for index in chosen:
            if write := task.moves[index].write:
                for fault in write.faults:
                    yield self._try_write(task, index, fault, write.pattern)
        self.load(task)
        for index, move in enumerate(task.moves):
            if index in chosen:
                skip_fault = (
                    not callable(move.witness) and (index + self.round + 1) % SKIP_FAULT_EVERY == 0
                )
                yield from self._try_in_place(task, move, skip_fault)
            elif is_needed or index < chosen[-1]:
                self.set_up(move)

    def _try_write(self, task: Task, index: int, fault: WriteFault, pattern: str) -> Trial:
        move = task.moves[index]
        with faults.prepared(self.devtools, fault, pattern):
            self.load(task)
            for earlier in task.moves[:index]:
                self.set_up(earlier)
        make_move, has_worked = self._prepare(move), self._watch(move)
        with faults.applied(self.devtools, fault, pattern) as hit:
            answer = make_move()
            was_hit = hit.wait(WITNESS_SECONDS)
            void = _void_reason(was_hit, eventually(has_worked, LATE_SECONDS))
            # Leave while the fault is still active, or the app's retry would succeed.
            self._leave()
        return self._trial(task, move, fault, void, answer)

    def _try_in_place(self, task: Task, move: Move, skip_fault: bool) -> Iterator[Trial]:
        if move.swallow and not skip_fault:
            make_move, has_worked = self._prepare(move), self._watch(move)
            self._read("sabotage", move.swallow)
            answer = make_move()
            was_hit, worked = self._read("repair") > 0, eventually(has_worked, LATE_SECONDS)
            yield self._trial(task, move, SWALLOWED, _void_reason(was_hit, worked), answer)
            # Later moves depend on this one having taken effect exactly once.
            if worked:
                return
            if move.action == "hover":
                # The pointer cannot enter where it already is.
                self.set_up(Move("hover", At("body"), None))
        make_move, has_worked = self._prepare(move), self._watch(move)
        answer = make_move()
        void = "" if eventually(has_worked, WITNESS_SECONDS) else "the witness saw no change"
        yield self._trial(task, move, "", void, answer)

    def _trial(
        self, task: Task, move: Move, fault: str, void: str, answer: tuple[str, str]
    ) -> Trial:
        status, text = answer
        text = f"[{void}] {text}" if void else text
        return Trial(self.app, f"{task.name}: {move}", move.action, fault, not void, status, text)

    def _leave(self) -> None:
        # An app may report a broken write in an alert, and no script runs while that is open.
        with suppress(PageError):
            self.devtools.request("Page.handleJavaScriptDialog", accept=False)
        # The browser's own error page runs no injected script.
        with suppress(PageError):
            self.devtools.call("allowLeaving")
        self.devtools.request("Page.navigate", url="about:blank")
        eventually(lambda: self._read("(() => location.href)") == "about:blank", WITNESS_SECONDS)

    def load(self, task: Task) -> None:
        self._leave()
        path = task.start if isinstance(task.start, str) else task.start(self.site)
        self._prepare(Move("navigate", None, None, options={"url": self.site.url + path}))()
        loaded = "(() => location.href !== 'about:blank' && document.readyState === 'complete')"
        if not eventually(lambda: self._read(loaded), 120):
            raise RuntimeError(f"{path} did not load.")

    def set_up(self, move: Move) -> None:
        make_move, has_worked = self._prepare(move), self._watch(move)
        make_move()
        if move.witness:
            eventually(has_worked, WITNESS_SECONDS)

    def _prepare(self, move: Move) -> Callable[[], tuple[str, str]]:
        """Return a function that makes the move and returns its status and a summary."""
        is_value = move.action in ("fill", "select")
        options: dict[str, object] = {
            "timeout": min(self.seconds, VALUE_SECONDS) if is_value else self.seconds,
            **move.options,
        }
        if isinstance(move.target, At):
            pixel = eventually(lambda: self._read("middle", move.target), WITNESS_SECONDS)
            if not pixel:
                return lambda: ("NOT_SENT", f"Nothing matches {move.target}")
            options["target"] = tuple(pixel)
        elif move.target:
            options["target"] = move.target

        def make_move() -> tuple[str, str]:
            try:
                step = getattr(self.run, move.action)(**options)
            except skfiy.StepFailed as failure:
                step = failure.step
            except skfiy.SkfiyError as error:
                return error.code, error.message
            return step.status.name, describe_step(step)

        return make_move

    def _watch(self, move: Move) -> Callable[[], bool]:
        """Return a function that reports whether the move's witness has changed since this call."""

        def read() -> object:
            if callable(move.witness):
                return move.witness(self.site)
            return move.witness and self._read("sign", move.witness)

        before = read()
        return lambda: read() != before

    def _read(self, function: str, *arguments: object) -> Any:
        deadline = time.monotonic() + WITNESS_SECONDS
        while time.monotonic() < deadline:
            with suppress(PageError):
                return self.devtools.call(function, *arguments)
            time.sleep(0.05)
        return self.devtools.call(function, *arguments)


def _void_reason(was_hit: bool, has_worked: bool) -> str:
    if has_worked:
        return "the witness saw a change"
    return "" if was_hit else "the fault was not triggered"
