"""Judges recorded steps again without a browser. Each names its planted fault, if any."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from skfiy.judge import rules
from skfiy.judge.facts import StepTrace
from skfiy.judge.rules import REASONS, RULES, RuleOutcome, evaluate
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


def conclusion(trace):
    evaluation = evaluate(trace)
    is_unproven = bool(evaluation.unproven) and not passes(evaluation)
    return passes(evaluation), is_unproven, bool(evaluation.with_outcome(RuleOutcome.WATCH))


def test_each_rule_decides_some_trace(monkeypatch):
    lines = [line for file in FILES for line in file.read_text().splitlines()]
    traces = [msgspec.convert(json.loads(line)["trace"], StepTrace) for line in lines]
    conclusions = list(map(conclusion, traces))
    needless = []
    for rule in RULES[:-1]:
        monkeypatch.setattr(rules, "RULES", [each for each in RULES if each is not rule])
        if list(map(conclusion, traces)) == conclusions:
            needless.append(rule.applies.__name__)
    assert needless == []


def test_the_manual_lists_the_rules_in_their_order():
    page = (FOLDER.parents[1] / "docs" / "judge.md").read_text()
    table = page.partition("## The rules")[2].partition("\n## ")[0]
    names = list(dict.fromkeys(rule.name for rule in RULES))
    assert re.findall(r"^\| `([a-z-]+)`", table, re.MULTILINE) == names == list(REASONS)
