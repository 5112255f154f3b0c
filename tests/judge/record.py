"""Records the traces of an app's trials in the truth benchmark: python -m tests.judge.record APP…

The name `pages` stands for the small pages of tests/web. Of the trials that were judged correctly,
it keeps the smallest for each combination of rules and status.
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
import pytest

from benchmarks.truth import libraries
from benchmarks.truth.trials import take_tours
from skfiy.judge.facts import StepTrace
from skfiy.judge.rules import RuleOutcome, evaluate

FOLDER = Path(__file__).parent
LOCAL_STRINGS = (str(FOLDER.parents[2]), tempfile.gettempdir(), socket.gethostname())
PAGE_TESTS = [
    "tests/web/test_judge.py::test_no_effect",
    "tests/web/test_judge.py::test_observed",
    "tests/web/test_results.py::test_status",
    "tests/web/test_frameworks.py::test_status",
]
MAX_LINE_LENGTH = 4000
JUDGED = ("OBSERVED", "UNEXPECTED", "NO_EFFECT", "UNPROVEN", "UNSETTLED")
# These actions' status depends on the field's value, which is not in the trace.
VALUE_ACTIONS = ("fill", "select")


def passes(evaluation):
    """Whether the trace alone shows a working control, ignoring conditions and pending work."""
    has_trouble = evaluation.failures or evaluation.has_complaint or evaluation.is_unfinished
    return bool(evaluation.with_outcome(RuleOutcome.RESULT)) and not has_trouble


class PageTrials:
    """A pytest plugin that records each passing test of a small page as a trial."""

    def __init__(self, last):
        self.last, self.trials = last, []

    def pytest_runtest_makereport(self, item, call):
        if call.when == "call" and not call.excinfo:
            case = item.callspec.params["case"]
            status = {"test_observed": "OBSERVED", "test_no_effect": "NO_EFFECT"}.get(
                item.originalname
            )
            status = status or item.module.CASES[case][2]
            fault = "" if status == "OBSERVED" else "dead"
            trial = {"move": case, "action": "", "fault": fault, "status": status, "is_valid": True}
            self.trials.append({**trial, "trace": json.loads(self.last.read_text())})


def record_trials(name):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(FOLDER / "recorder" / "sitecustomize.py", folder)
        os.environ["PYTHONPATH"] = folder
        last = Path(folder, "last.json")
        if name == "pages":
            pytest.main(["-q", "--assert=plain", *PAGE_TESTS], plugins=[plugin := PageTrials(last)])
            yield from plugin.trials
            return
        if any(name in each for each in libraries.SETS.values()):
            trials = libraries.take_trials(name, 1)
        else:
            trials = take_tours(name, import_module(f"benchmarks.truth.apps.{name}").APP, 1)
        for trial in trials:
            yield {**vars(trial), "trace": json.loads(last.read_text())}


def save_smallest(name, trials):
    groups = {}
    for trial in trials:
        if trial["is_valid"] and trial["status"] in JUDGED and trial["action"] not in VALUE_ACTIONS:
            case = {key: trial[key] for key in ("move", "fault", "trace")}
            case = json.loads(json.dumps(case), parse_float=rounded)
            line = msgspec.json.encode(case).decode()
            evaluation = evaluate(msgspec.convert(case["trace"], StepTrace))
            is_usable = len(line) < MAX_LINE_LENGTH and not any(s in line for s in LOCAL_STRINGS)
            if passes(evaluation) != bool(trial["fault"]) and is_usable:
                rules = frozenset(
                    each.rule for each in evaluation.decisions if each.rule.name != "styling"
                )
                groups.setdefault((rules, trial["status"]), []).append(line)
    lines = sorted(min(group, key=len) for group in groups.values())
    (FOLDER / "traces" / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines))


def rounded(number):
    return round(float(number), 1)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        save_smallest(name, record_trials(name))
