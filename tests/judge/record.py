"""Records the traces of an app's trials in the truth benchmark: python -m tests.judge.record APP…

Of the trials that were judged rightly, it keeps the smallest for each way of being judged.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import msgspec

from benchmarks.truth import libraries
from benchmarks.truth.trials import take_tours
from skfiy.judge.facts import Trace
from skfiy.judge.rules import Outcome
from skfiy.judge.weighing import weigh

FOLDER = Path(__file__).parent
OF_THIS_MACHINE = (str(FOLDER.parents[2]), tempfile.gettempdir(), socket.gethostname())
LARGEST = 4000
JUDGED = ("OBSERVED", "UNEXPECTED", "NO_EFFECT", "UNPROVEN", "UNSETTLED")
# Their status rests on the field's value, which is not in the trace.
BY_VALUE = ("fill", "select")


def passes(weighing):
    """As far as a trace can tell, which knows nothing of conditions or of pending work."""
    has_trouble = weighing.failures or weighing.has_complaint or weighing.is_unfinished
    return bool(weighing.having(Outcome.RESULT)) and not has_trouble


def recorded(name):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(FOLDER / "recorder" / "sitecustomize.py", folder)
        os.environ["PYTHONPATH"] = folder
        if any(name in each for each in libraries.SETS.values()):
            trials = libraries.take_trials(name, 1)
        else:
            trials = take_tours(name, import_module(f"benchmarks.truth.apps.{name}").APP, 1)
        for trial in trials:
            yield {**vars(trial), "trace": json.loads(Path(folder, "last.json").read_text())}


def keep(name, trials):
    ways = {}
    for trial in trials:
        if trial["is_valid"] and trial["status"] in JUDGED and trial["action"] not in BY_VALUE:
            case = {key: trial[key] for key in ("move", "fault", "trace")}
            case = json.loads(json.dumps(case), parse_float=rounded)
            line = msgspec.json.encode(case).decode()
            weighing = weigh(msgspec.convert(case["trace"], Trace))
            has_path = any(part in line for part in OF_THIS_MACHINE)
            if passes(weighing) != bool(trial["fault"]) and len(line) < LARGEST and not has_path:
                rules = frozenset(
                    each.rule for each in weighing.decisions if each.rule.name != "styling"
                )
                ways.setdefault((rules, bool(weighing.failures)), []).append(line)
    lines = sorted(min(alike, key=len) for alike in ways.values())
    (FOLDER / "traces" / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines))


def rounded(number):
    return round(float(number), 1)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        keep(name, recorded(name))
