"""The GTK and Qt apps with planted bugs, and a flow that meets each bug while a clock ticks."""

import contextlib
import shlex
from pathlib import Path

from tests.support.desktop import private_desktop

# The system's Python has the GTK and Qt bindings.
PYTHON = "/usr/bin/python3"
FOLDER = Path(__file__).parents[1] / "native" / "apps"


class Witness:
    """The file in which an app writes what really happened."""

    def __init__(self, path):
        self.path = path
        path.write_text("")

    def __call__(self):
        return self.path.read_text().splitlines()

    def adds(self, line):
        """Return a function that checks that exactly this line has been added since the call."""
        before = self()
        return lambda: self() == [*before, line]


class Planted:
    def __init__(self, toolkit):
        self.toolkit = toolkit

    def argv(self, witness):
        return [PYTHON, str(FOLDER / f"{self.toolkit}_app.py"), str(witness.path)]

    def prepare(self, _folder):
        return private_desktop()

    def flow(self, skfiy, desktop, tally):
        seen = Witness(skfiy.directory / "witness")
        launch = shlex.join(self.argv(seen))
        with contextlib.closing(skfiy.begin("--launch", launch, env=desktop.variables)) as run:
            # This comes first, before the clock has been seen to tick.
            tally.does_nothing(run, "act click --name Dead", seen)
            tally.works(run, "act click --name Count", seen.adds("count"), "Count 1")
            tally.works(run, "act click --name Count", seen.adds("count"), "Count 2")
            tally.works(run, "act click --name Slow", seen.adds("slow"), "slow (1)")
            tally.works(run, "act click --name Work", seen.adds("worked"), "worked (2)")
            tally.works(run, "act click --name Paint", seen.adds("paint"))
            tally.does_nothing(run, "act click --name Locked", seen, "NOT_ENABLED", timeout=0.1)
            tally.does_nothing(run, "act click --name Delete", seen, "GATE_REQUIRED")
            tally.works(run, "act click --name Delete --gate created", seen.adds("deleted"))
            tally.works(run, "act click --name Agree --expect checked", seen.adds("agree True"))
            tally.works(run, "act select --name Size --text Large", seen.adds("size Large"))
            tally.works(run, "act fill --name Name --text 'Zoë 你好'")
            tally.works(run, "act click --name Store", seen.adds("stored Zoë 你好"))
            tally.works(run, "act click --name Tidy", shows="Erase all notes?")
            tally.does_nothing(run, "act press --key Enter", seen, "GATE_REQUIRED")
            tally.works(run, "act dismiss", seen.adds("kept"))
            # The toast expires while the dead button, under the real pointer, is watched.
            tally.works(run, "act click --name Toast", seen.adds("toast"), "toast")
            tally.does_nothing(run, "act click --name Dead --foreground", seen)
        return run


GTK, QT = Planted("gtk"), Planted("qt")
