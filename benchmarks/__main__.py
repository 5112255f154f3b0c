"""Compares skfiy with similar tools. Exits 1 if a goal is missed or a tool's answer is false."""

import argparse
import os
import shlex
import sys
import time
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from benchmarks import goals, report
from benchmarks.bench import Bench, Sizes, log
from benchmarks.parts import PARTS
from benchmarks.tools import ALL
from benchmarks.witness import serving
from skfiy.model.caller import Caller
from skfiy.surfaces.web.chromium.launch import find_browser

COMMAND = "scripts/benchmark"


def main() -> int:
    options = _parser().parse_args()
    sizes = Sizes(**{field.name: getattr(options, field.name) for field in fields(Sizes)})
    tools = tuple(tool for tool in ALL if tool.name in options.tools)
    browser = find_browser(Caller(Path.cwd(), os.environ))
    # This comes first, so that an error in it does not waste a whole run.
    command = shlex.join([COMMAND, *sys.argv[1:]])
    environment = report.describe_environment(command, browser) if options.write else ""
    with serving() as witness:
        bench = Bench(browser, witness, tools, sizes)
        for name in dict.fromkeys(options.parts):
            started = time.monotonic()
            PARTS[name](bench)
            log(f"The part {name} took {time.monotonic() - started:.0f} s.")
    results = bench.results
    if not results.samples and not results.problems:
        log("error: None of these parts measures any of these tools.")
        return 2
    verdicts = goals.evaluate(results, sizes)
    print(report.render(results, verdicts))
    if options.write:
        # The manual gives the figures without the project's goals.
        figures = report.render(results, verdicts=[])
        report.publish(options.write, environment, figures, report.chart(results, sizes))
    return 0 if goals.passed(results, verdicts) else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    for flag, names in (("--parts", list(PARTS)), ("--tools", [tool.name for tool in ALL])):
        help_text = f"default: {' '.join(names)}"
        parser.add_argument(
            flag, nargs="+", choices=names, default=names, metavar="NAME", help=help_text
        )
    for flag, minimum, default, help_text in (
        ("--rounds", 1, None, "turns or starts for each tool; default: 3 to 6, by part"),
        ("--steps", 1, Sizes.steps, "steps back to back in a turn; default: %(default)s"),
        ("--rows", 1, Sizes.rows, "rows of the table; default: %(default)s"),
        ("--long-steps", 4, Sizes.long_steps, "steps of the long run; default: %(default)s"),
        ("--runs", 1, Sizes.runs, "runs at once; default: %(default)s"),
        ("--pause", 0, Sizes.pause, "seconds idle before a round; default: %(default)s"),
    ):
        parser.add_argument(
            flag, type=_at_least(minimum), default=default, metavar="N", help=help_text
        )
    parser.add_argument(
        "--write",
        nargs="?",
        type=Path,
        const=report.DOCS,
        metavar="FOLDER",
        help="write measurements.md and benchmark.svg there; default: docs",
    )
    return parser


def _at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(word: str) -> int:
        if not word.isdecimal() or int(word) < minimum:
            raise argparse.ArgumentTypeError(f"give a whole number of at least {minimum}")
        return int(word)

    return whole_number


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
