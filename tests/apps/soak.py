"""Repeats the real apps' flows, and counts skfiy's wrong answers."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.apps import django_admin, jupyter_lab, planted, react_mui
from tests.apps.tally import Tally
from tests.support.cli import Skfiy, temporary_home

APPS = {"django": django_admin, "jupyter": jupyter_lab, "mui": react_mui}
APPS |= {"gtk": planted.GTK, "qt": planted.QT}
ROW = "{:10}{:>8}{:>8}{:>14}{:>16}{:>14}"


def soak(name, repeats):
    tally, app = Tally(), APPS[name]
    with (
        tempfile.TemporaryDirectory() as folder,
        app.prepare(Path(folder)) as prepared,
        temporary_home() as home,
    ):
        for repeat in range(1, repeats + 1):
            app.flow(Skfiy(home, folder), prepared, tally)
            print(f"{name} {repeat}/{repeats}: {len(tally.faults)} wrong so far", file=sys.stderr)
    for answer in tally.faults:
        print(answer, file=sys.stderr)
    return tally


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--app", action="append", choices=APPS, help="default: all")
    parser.add_argument("--repeats", type=int, default=20, help="default: 20")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    tallies = {name: soak(name, options.repeats) for name in options.app or APPS}
    print(ROW.format("App", "Repeats", "Steps", "False passes", "Missed effects", "Other faults"))
    for name, tally in tallies.items():
        wrong = (tally.false_passes, tally.missed_effects, tally.other_faults)
        print(ROW.format(name, options.repeats, tally.steps, *map(len, wrong)))
    return 1 if any(tally.faults for tally in tallies.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
