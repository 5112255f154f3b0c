"""Makes an app's moves, and compares each of skfiy's answers with what the witness saw."""

import os
import shlex
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import skfiy
from benchmarks.desktop_truth.desktop import ANNOUNCE, Desktop
from benchmarks.desktop_truth.moves import READ_ONLY, App, Move
from benchmarks.truth.libraries.moves import Input, press
from benchmarks.truth.results import Trial
from benchmarks.truth.trials import describe_step
from tests.support.waiting import eventually

WITNESS_SECONDS = 5
START_RETRIES = 3
LATE_SECONDS = 0.6
"""How long after its fault a broken move may still turn out to have worked."""
UNDELIVERED = "the witness saw no change"
# Root may write to a read-only folder, unless it gives up that capability.
WITHOUT_OVERRIDE = "setpriv --bounding-set -dac_override --inh-caps -dac_override"

Plan = tuple[Move, str, bool]
"""A move, its fault or handler, and whether that breaks it."""


def plan(moves: Sequence[Move]) -> list[Plan]:
    return [
        (move, order, is_broken)
        for move in moves
        for is_broken, orders in ((True, move.faults), (False, move.handlers))
        for order in orders
    ]


def take_trials(name: str, app: App, plans: list[Plan], saboteur: Path) -> Iterator[Trial]:
    """Keep one process of the app for as long as its state is known. A crash is a void trial."""
    while plans:
        move, order, is_broken = plans[0]
        is_pending = True
        try:
            with _launch(app, saboteur) as session:
                while plans:
                    (move, order, is_broken), is_pending = plans[0], True
                    void, status, answer = session.attempt(move, order, is_broken)
                    del plans[0]
                    is_pending = False
                    answer = f"[{void}] {answer}" if void else answer
                    yield _trial(name, move, order, is_broken, not void, status, answer)
                    if void or order == READ_ONLY or not session.tidy(move, is_broken):
                        break
        except Exception:
            if is_pending:
                del plans[0]
                yield _trial(name, move, order, is_broken, False, "CRASHED", traceback.format_exc())


def _trial(
    app: str, move: Move, order: str, is_broken: bool, is_valid: bool, status: str, answer: str
) -> Trial:
    fault = order if is_broken else ""
    answer = f"({order}) {answer}" if order and not is_broken else answer
    return Trial(app, move.name, move.inputs[-1].action, fault, is_valid, status, answer)


@contextmanager
def _launch(app: App, saboteur: Path) -> Iterator["Session"]:
    with tempfile.TemporaryDirectory(prefix="truth-") as folder:
        home, order, heard = (Path(folder, name) for name in ("home", "order", "heard"))
        (home / "documents").mkdir(parents=True)
        for path, text in app.files.items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_text(text)
        order.touch()
        variables = {
            "HOME": home,
            "XDG_CONFIG_HOME": home / ".config",
            "XDG_DATA_HOME": home / ".local/share",
            "XDG_CACHE_HOME": home / ".cache",
            "LC_ALL": "C.UTF-8",
            "GSETTINGS_BACKEND": "keyfile",
            "GIO_USE_VFS": "local",
            # Without a graphics card, GTK 4's default renderer takes most of the processor.
            "GSK_RENDERER": "cairo",
            "PYTHONDONTWRITEBYTECODE": 1,
            "TRIAL_ORDER": order,
            "TRIAL_HEARD": heard,
            "LD_PRELOAD": "" if app.reset else saboteur,
        }
        env = shlex.join(["env", *(f"{name}={value}" for name, value in variables.items())])
        limit = "" if os.getuid() else WITHOUT_OVERRIDE
        command = f"cd {shlex.quote(str(home))} && {ANNOUNCE} && exec {limit} {env} {app.command}"
        with _begin(command) as run, closing(Desktop(home)) as desktop:
            yield Session(app, run, desktop, order, heard)


def _begin(command: str) -> skfiy.Run:
    """Begin a run. A start that fails comes before any trial, so it is tried again."""
    for _ in range(START_RETRIES):
        try:
            return skfiy.begin(launch=command, private_desktop=True)
        except skfiy.SkfiyError as error:
            print(f"The app did not start: {error.message}", file=sys.stderr)
            time.sleep(2)
    return skfiy.begin(launch=command, private_desktop=True)


@dataclass(frozen=True)
class Session:
    app: App
    run: skfiy.Run
    desktop: Desktop
    order: Path
    heard: Path

    def attempt(self, move: Move, order: str, is_broken: bool) -> tuple[str, str, str]:
        """Return why the trial is void, if it is, and skfiy's status and answer."""
        *setup, judged = move.inputs
        self._send_all(move.save)
        if order == READ_ONLY:
            self._make_read_only()
        self._send_all(setup)
        before = move.witness(self.desktop)
        self.heard.unlink(missing_ok=True)
        self.order.write_text(f"{order}\n{move.control}")
        answer = self._send(judged)
        was_heard = is_broken and eventually(self.heard.exists, WITNESS_SECONDS)
        if is_broken:
            time.sleep(LATE_SECONDS)
        self.order.write_text("")
        if move.save:
            self._close_pop_ups()
            self._send_all(move.save)
        seconds = 0 if is_broken else WITNESS_SECONDS
        has_worked = eventually(lambda: move.witness(self.desktop) != before, seconds)
        if not is_broken:
            return "" if has_worked else UNDELIVERED, *answer
        if has_worked:
            return "the witness saw a change", *answer
        return "" if was_heard else "the fault was not triggered", *answer

    def tidy(self, move: Move, was_broken: bool) -> bool:
        """Get ready for the next trial, and return whether that succeeded."""
        self._close_pop_ups()
        while (count := len(self.desktop.titles())) > 1:
            self.desktop.close_newest_window()
            if not eventually(lambda: len(self.desktop.titles()) < count, WITNESS_SECONDS):
                return False
        if not was_broken:
            self._send_all(move.undo)
        if self.app.reset:
            state = self.desktop.home / "state.json"
            before = state.read_text()
            self._send(self.app.reset)
            return bool(eventually(lambda: state.read_text() != before, WITNESS_SECONDS))
        return not self.desktop.has_pop_up()

    def _close_pop_ups(self) -> None:
        for _ in range(3):
            if not eventually(lambda: not self.desktop.has_pop_up(), 0.3):
                self._send(press(None, "Escape"))

    def _make_read_only(self) -> None:
        documents = self.desktop.home / "documents"
        for path in (documents, *documents.rglob("*")):
            path.chmod(0o555 if path.is_dir() else 0o444)

    def _send_all(self, inputs: Sequence[Input]) -> None:
        for each in inputs:
            self._send(each)

    def _send(self, sent: Input) -> tuple[str, str]:
        try:
            step = getattr(self.run, sent.action)(
                target=sent.target, gate="requested", **sent.options
            )
        except skfiy.StepFailed as failure:
            step = failure.step
        except skfiy.SkfiyError as error:
            return error.code, error.message
        return step.status.name, describe_step(step)
