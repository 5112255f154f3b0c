"""Serves one library's gallery, or takes the trials of some of its moves."""

import argparse
import threading
from contextlib import suppress

from benchmarks.truth.libraries.catalog import LIBRARIES
from benchmarks.truth.libraries.server import serve
from benchmarks.truth.libraries.trials import take_trials


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.truth.libraries", description=__doc__
    )
    parser.add_argument("name", choices=LIBRARIES)
    parser.add_argument("--move", metavar="REGEX", help="take the trials of the moves that match")
    parser.add_argument("--handler", action="append", help="try these, such as toast-500")
    parser.add_argument("--rounds", type=int, default=1, help="default: 1")
    options = parser.parse_args()
    if options.move is None and not options.handler:
        with serve(options.name) as server, suppress(KeyboardInterrupt):
            print(server.url, flush=True)
            threading.Event().wait()
        return
    for trial in take_trials(options.name, options.rounds, options.move or "", options.handler):
        kind = (trial.fault or "working") + ("" if trial.is_valid else ", void")
        print(f"{trial.move} ({kind}): {trial.status} {trial.answer}", flush=True)


if __name__ == "__main__":
    main()
