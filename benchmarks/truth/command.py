"""Breaks controls of real apps from outside, and counts the judge's wrong answers."""

import argparse
import json
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.truth import apps, libraries
from benchmarks.truth.results import Trial, describe, summarize
from benchmarks.truth.tour import App
from benchmarks.truth.trials import STEP_SECONDS, take_tours

SETS = {
    name: apps.SETS.get(name, ()) + libraries.SETS.get(name, ())
    for name in apps.SETS | libraries.SETS
}
APPS = [name for names in apps.SETS.values() for name in names]


def _app(name: str) -> App:
    app: App = import_module(f"benchmarks.truth.apps.{name}").APP
    return app


def _trials(name: str, options: argparse.Namespace) -> Iterator[Trial]:
    if name in APPS:
        return take_tours(name, _app(name), options.rounds, options.only, options.timeout)
    return libraries.take_trials(name, options.rounds, re.escape(options.only))


def _send_trials(name: str, options: argparse.Namespace, pipe: Connection) -> None:
    # Turn SIGTERM into an exception, so that the servers and the browser are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for trial in _trials(name, options):
            pipe.send(trial)
    except Exception:
        traceback.print_exc()
        sys.exit(1)


def measure(name: str, options: argparse.Namespace) -> list[Trial]:
    """Run an app's trials in a separate process. If it crashes, the earlier trials are kept."""
    context = get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_send_trials, args=(name, options, writer))
    process.start()
    writer.close()
    trials: list[Trial] = []
    with reader, suppress(EOFError):
        while True:
            trials.append(trial := reader.recv())
            if trial.is_wrong or not trial.is_valid:
                print(describe(trial), file=sys.stderr)
    process.join()
    if process.exitcode:
        trials.append(Trial(name, "", "", "", False, "CRASHED", f"Exit {process.exitcode}"))
    print(f"{name}: {len(trials)} trials", file=sys.stderr)
    return trials


def serve(name: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory() as folder,
        _app(name).serve(Path(folder)) as site,
    ):
        for key, value in asdict(site).items():
            if value:
                print(f"{key}: {value}", flush=True)
        print("Ctrl-C stops it and removes its data.", file=sys.stderr)
        while True:
            signal.pause()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/truth", description=__doc__)
    names = [name for each in SETS.values() for name in each]
    add = parser.add_argument
    add("--set", choices=SETS, help="default: fitted, unless --app is given")
    add("--app", action="append", default=[], choices=names, metavar="NAME", help=", ".join(names))
    add("--only", default="", metavar="TEXT", help="try only the moves whose names contain this")
    add("--rounds", type=int, default=1, metavar="N", help="tours of each app; default: 1")
    add("--jobs", type=int, default=1, metavar="N", help="apps at a time; default: 1")
    add(
        "--timeout",
        type=float,
        default=STEP_SECONDS,
        help="seconds for each step; default: %(default)s",
    )
    add("--json", type=Path, metavar="FILE", help="write every trial there")
    add("--serve", choices=APPS, metavar="NAME", help="only start an app, and say how to reach it")
    options = parser.parse_args()
    if min(options.rounds, options.jobs) < 1 or options.timeout <= 0:
        parser.error("--rounds, --jobs and --timeout must be above 0")
    return options


def main() -> int:
    options = parse()
    if options.serve:
        serve(options.serve)
        return 0
    set_members = SETS[options.set or "fitted"] if options.set or not options.app else ()
    trials: list[Trial] = []
    with ThreadPoolExecutor(options.jobs) as pool:
        names = dict.fromkeys([*set_members, *options.app])
        for each in pool.map(partial(measure, options=options), names):
            trials += each
            if options.json:
                options.json.write_text(json.dumps([asdict(trial) for trial in trials], indent=1))
    text, is_met = summarize(trials)
    print(text)
    if crashed := sorted({trial.app for trial in trials if trial.status == "CRASHED"}):
        print(f"These crashed, so their tours are not complete: {', '.join(crashed)}.")
    return 0 if is_met and not crashed else 1
