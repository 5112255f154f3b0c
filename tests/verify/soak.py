"""The tests for `scripts/soak-verify`, which are too slow or need an idle machine."""

import json
import subprocess

import psutil
import pytest

from skfiy.model.entries import SendEntry
from tests.support.processes import wait_until
from tests.verify.killing import MOMENTS, VICTIMS, kill_and_check
from tests.verify.machine import APPROVAL, PHASES


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("victim", VICTIMS)
def test_sigkill_at_each_phase(bench, victim, moment):
    # Long enough for the kill to fall in the phase that is meant.
    bench.configure(phases=PHASES | {"baseline": 1, "close": 1, "post_close": 1})
    kill_and_check(bench, victim, moment)


@pytest.mark.parametrize("page", ["light", "busy"])
def test_cpu_agrees_with_top(bench, page):
    bench.configure(page, phases={"baseline": 1, "open": 11, "close": 1, "post_close": 1})
    with bench.start(f"run --epoch 1 {APPROVAL}") as run:
        wait_until(
            lambda: any(s["cycle"] == 2 and s["phase"] == "open" for s in bench.facts("sample")), 90
        )
        subject = psutil.Process(bench.state()["launches"][-1]["subject"][0])
        pids = ",".join(str(each.pid) for each in (subject, *subject.children(True)))
        printed = subprocess.check_output(["top", "-b", "-n2", "-d10", "-p", pids], text=True)
        figures = json.load(run.stdout)["result"]["figures"]
    top = sum(float(row.split()[8]) for row in printed.rpartition("COMMAND")[2].strip().split("\n"))
    [own] = (
        f["value"] for f in figures if (f["name"], f["cycle"], f["phase"]) == ("cpu", 2, "open")
    )
    print(f"\n{page}: skfiy {own:.1f}%, top {top:.1f}%")
    assert abs(own - top) <= max(2, 0.05 * top)


def test_an_action_that_never_arrives_is_not_sent_again(bench):
    bench.configure(open={"item": "Dead", "via": "status-menu"})
    answer = bench.verify(f"run --epoch 1 {APPROVAL}")
    assert (answer["result"]["outcome"], "the app got nothing" in answer) == ("not-run", True)
    assert len([each for each in bench.journal("preflight") if isinstance(each, SendEntry)]) == 1


def test_a_missing_item_is_not_run(bench):
    bench.configure(open={"item": "Absent", "via": "status-menu"})
    answer = bench.verify(f"run --epoch 1 {APPROVAL}")
    assert (answer["result"]["outcome"], "has 0 enabled items" in answer) == ("not-run", True)


def test_a_page_that_never_loads_is_not_run(bench):
    bench.configure("absent", budget={"cpu_percent": 15, "static": True})
    answer = bench.verify(f"run --epoch 1 {APPROVAL}")
    assert (answer["result"]["outcome"], "did not keep advancing" in answer) == ("not-run", True)
