"""Breaks controls of desktop apps, and counts the judge's wrong answers."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

from benchmarks.desktop_truth import apps
from benchmarks.desktop_truth.galleries import TOOLKITS, gallery
from benchmarks.desktop_truth.trials import UNDELIVERED, Plan, plan, take_trials
from benchmarks.truth.results import Trial, describe, summarize
from tests.support.cli import temporary_home

SETS = {
    "first": apps.FIRST_SIGHT | {toolkit: gallery(toolkit) for toolkit in TOOLKITS},
    "fitted": apps.FITTED,
}
APPS = SETS["first"] | SETS["fitted"]
TRIALS_PER_JOB = 24


def _plans(name: str, options: argparse.Namespace) -> list[Plan]:
    wanted = [text.lower() for text in options.only or [""]]
    moves = [move for move in APPS[name].moves if any(text in move.name.lower() for text in wanted)]
    return plan(moves)


def measure(name: str, start: int, saboteur: Path, options: argparse.Namespace) -> list[Trial]:
    """Take one job's share of an app's trials, with a daemon of its own."""
    plans = _plans(name, options)[start : start + TRIALS_PER_JOB]
    trials = []
    with temporary_home() as home:
        os.environ["SKFIY_HOME"] = str(home)
        for trial in take_trials(name, APPS[name], plans, saboteur):
            trials.append(trial)
            if not trial.is_valid or (trial.is_wrong and not options.validate):
                print(describe(trial), file=sys.stderr)
    return trials


def report(title: str, trials: list[Trial]) -> bool:
    text, is_met = summarize(trials)
    lost = [trial for trial in trials if trial.answer.startswith(f"[{UNDELIVERED}]")]
    passed = sum(trial.status == "OBSERVED" for trial in lost)
    print(f"## {title}\n\n{text}\n")
    print(f"Void because a working control had no effect: {len(lost)}. skfiy passed {passed}.\n")
    return is_met and not passed


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/truth-desktop", description=__doc__)
    add = parser.add_argument
    add("--set", choices=SETS, help="default: both, unless --app is given")
    add("--app", action="append", default=[], choices=APPS, metavar="NAME", help=", ".join(APPS))
    add("--only", action="append", metavar="TEXT", help="try only the moves whose names have this")
    add("--jobs", type=int, default=1, metavar="N", help="desktops at a time; default: 1")
    add("--json", type=Path, metavar="FILE", help="write every trial there")
    add("--validate", action="store_true", help="list the void trials, and give no score")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be above 0")
    chosen = SETS[options.set] if options.set else () if options.app else APPS
    options.app = [name for name in dict.fromkeys([*chosen, *options.app]) if _plans(name, options)]
    if not options.app:
        parser.error("no move's name has the text of --only")
    return options


def main() -> int:
    options = parse()
    trials: list[Trial] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool,
    ):
        saboteur, source = Path(folder, "saboteur.so"), Path(__file__).with_name("saboteur.c")
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-Wl,-z,lazy", "-o", saboteur, source], check=True
        )
        jobs = [
            pool.submit(measure, name, start, saboteur, options)
            for name in options.app
            for start in range(0, len(_plans(name, options)), TRIALS_PER_JOB)
        ]
        for job in as_completed(jobs):
            trials += job.result()
            if options.json:
                options.json.write_text(json.dumps([asdict(trial) for trial in trials], indent=1))
    if options.validate:
        void = sum(not trial.is_valid for trial in trials)
        print(f"Void trials: {void} of {len(trials)}.")
        return 1 if void else 0
    by_set = {title: [each for each in trials if each.app in SETS[title]] for title in SETS}
    verdicts = [report(title, own) for title, own in by_set.items() if own]
    return 0 if all(verdicts) else 1
