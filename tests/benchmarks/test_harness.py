"""The benchmark's own checks can fail. These tests run no other tool, and time nothing."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks import goals, pages, report
from benchmarks.bench import Bench, ClickCounter, Sizes
from benchmarks.client import Answer, MeasurementError
from benchmarks.parts import FORM, LONG, TABLE
from benchmarks.results import Outcome, Results
from benchmarks.tools import (
    AgentBrowserBatch,
    ChromeDevtoolsMcp,
    Playwright,
    PlaywrightNoWait,
    SkfiyCli,
    SkfiyMcp,
)
from benchmarks.witness import serving
from skfiy.model.caller import Caller
from skfiy.surfaces.web.chromium.launch import find_browser


def test_false_answers_are_caught():
    browser = find_browser(Caller(Path.cwd(), os.environ))
    with serving() as witness:
        bench = Bench(browser, witness, (SkfiyMcp,), Sizes())
        with bench.running(SkfiyMcp) as tool:
            counter = ClickCounter(tool, witness.add_page(pages.form()))
            counter.step()
            counter.confirm()
            memory = tool.sandbox.memory()
            assert 0 < memory.own < memory.browser

            tool.click = lambda ref: Answer(pages.count_text(2))
            counter.step()
            with bench.recording_errors(SkfiyMcp):
                counter.confirm()
            with pytest.raises(MeasurementError, match="lacks the count"):
                counter.step()

    assert bench.results.problems == ["skfiy MCP: It reported 2 clicks, and the page counted 1."]
    assert not goals.passed(bench.results, [])
    assert not tool.sandbox.folder.exists()


def results_of(*samples):
    results = Results()
    for sample in samples:
        results.add(*sample)
    return results


FORM_PEERS = [(FORM.step, Playwright, 8), (FORM.step, ChromeDevtoolsMcp, 4)]


@pytest.mark.parametrize(
    ("samples", "met"),
    [
        ([(FORM.step, SkfiyMcp, 1), *FORM_PEERS], [True, None]),
        ([(FORM.step, SkfiyMcp, 1.5), *FORM_PEERS], [False, None]),
        ([(FORM.step, SkfiyMcp, 1), (FORM.step, PlaywrightNoWait, 1)], [None, False]),
        ([(FORM.step, SkfiyCli, 3), (FORM.step, AgentBrowserBatch, 4)], [False]),
        ([(TABLE.size, SkfiyMcp, 600)], [True]),
        ([(TABLE.size, SkfiyMcp, 90), (TABLE.size, SkfiyCli, 601)], [False]),
        ([(LONG.early.memory, SkfiyMcp, 100), (LONG.late.memory, SkfiyMcp, 111)], [False]),
    ],
)
def test_a_goal_compares_the_worse_front_with_the_best_peer(samples, met):
    results = results_of(*samples)
    verdicts = goals.evaluate(results, Sizes())
    assert [verdict.met for verdict in verdicts] == met
    assert goals.passed(results, verdicts) == (False not in met)
    assert ("MISSED" in report.render(results, verdicts)) == (False in met)


@pytest.mark.parametrize(
    ("worked", "succeeded", "shown", "is_accurate"),
    [
        (True, True, True, True),
        (True, True, False, False),
        (True, False, True, False),
        (False, True, False, False),
        (False, False, False, True),
    ],
)
def test_an_outcome_is_accurate_only_if_the_answer_matches_the_page(
    worked, succeeded, shown, is_accurate
):
    assert Outcome(True, worked, "", succeeded, shown, warned=False).is_accurate == is_accurate


def test_writing_replaces_only_the_results(tmp_path):
    results = results_of((FORM.step, SkfiyMcp, 0.123))
    report.publish(tmp_path, "the setting", "the tables", report.chart(results, Sizes()))
    page = (tmp_path / report.PAGE).read_text()
    assert "the tables" in page.split(report.START)[1].split(report.END)[0]
    assert "### How speed is measured" in page
    assert "123 ms" in ElementTree.parse(tmp_path / report.CHART).getroot().itertext()
