"""Judges recorded steps again without a browser. Each names its planted fault, if any."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from skfiy.judge.facts import StepTrace
from skfiy.judge.rules import REASONS, RULES, evaluate
from tests.judge.record import passes

FOLDER = Path(__file__).parent
FILES = sorted((FOLDER / "traces").glob("*.jsonl"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_only_the_working_controls_pass(file):
    cases = [json.loads(line) for line in file.read_text().splitlines()]
    wrong = [
        (case["move"], case["fault"])
        for case in cases
        if passes(evaluate(msgspec.convert(case["trace"], StepTrace))) == bool(case["fault"])
    ]
    assert cases
    assert wrong == []


def test_the_manual_lists_the_rules_in_their_order():
    page = (FOLDER.parents[1] / "docs" / "judge.md").read_text()
    table = page.partition("## The rules")[2].partition("\n## ")[0]
    names = list(dict.fromkeys(rule.name for rule in RULES))
    assert re.findall(r"^\| `([a-z-]+)`", table, re.MULTILINE) == names == list(REASONS)
