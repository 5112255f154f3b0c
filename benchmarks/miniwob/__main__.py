"""Plays scripted solutions to MiniWoB++ tasks through skfiy, for the suite's own reward."""

import argparse
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import skfiy
from benchmarks.devtools import DevToolsClient, private_daemon
from benchmarks.miniwob.page import Page
from benchmarks.miniwob.solutions import SOLUTIONS
from benchmarks.report import table

TASKS = Path(__file__).with_name(".venv") / "miniwob" / "html" / "miniwob"
VIEWPORT = "500x400"
GOAL = 0.98
OUTCOME = "[WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : 0, WOB_REWARD_REASON]"


class Episode(NamedTuple):
    task: str
    seed: int
    reward: float
    error_text: str


def play(task: str, seed: int, run: skfiy.Run, devtools: DevToolsClient) -> Episode:
    devtools.evaluate(f"Math.seedrandom({seed})")
    error_text = ""
    try:
        # START begins a countdown, which skfiy would watch for two of the episode's ten seconds.
        with suppress(skfiy.StepFailed):
            run.click("START", timeout=0.5)
        SOLUTIONS[task](Page(run))
    # A solution that raises loses only its own episode.
    except (skfiy.SkfiyError, LookupError, StopIteration, ValueError) as error:
        error_text = f"{type(error).__name__}: {error}"
    reward, reason = devtools.evaluate(OUTCOME)
    return Episode(task, seed, reward, f"{reason or ''} {error_text}".strip())


def summarize(episodes: list[Episode]) -> tuple[str, bool]:
    kinds = defaultdict(list)
    for episode in episodes:
        kinds[SOLUTIONS[episode.task].__module__.rpartition(".")[2]].append(episode)
    rows = [
        [kind, str(len({e.task for e in own})), f"{sum(e.reward == 1 for e in own)}/{len(own)}"]
        for kind, own in {**dict(sorted(kinds.items())), "all": episodes}.items()
    ]
    share = sum(episode.reward == 1 for episode in episodes) / len(episodes)
    verdict = f"{share:.1%} won. The goal is {'met' if share >= GOAL else 'missed'}."
    return f"{table(['Kind', 'Tasks', 'Episodes won'], rows)}\n\n{verdict}", share >= GOAL


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/miniwob", description=__doc__)
    parser.add_argument("--task", action="append", choices=SOLUTIONS, metavar="NAME")
    parser.add_argument("--seeds", type=int, default=5, help="episodes of each task; default: 5")
    parser.add_argument("--first-seed", type=int, default=301, help="default: 301")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    episodes = []
    with private_daemon() as begin:
        for task in options.task or SOLUTIONS:
            for seed in range(options.first_seed, options.first_seed + options.seeds):
                with begin(str(TASKS / f"{task}.html"), VIEWPORT) as (run, devtools):
                    episodes.append(episode := play(task, seed, run, devtools))
                if episode.reward != 1:
                    print(*episode, file=sys.stderr)
    text, is_met = summarize(episodes)
    print(text)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
