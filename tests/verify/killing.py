"""Kills one process in the middle of a real run, and checks the cleanup and the result."""

import json
import os
import signal

from tests.support.processes import wait_until
from tests.verify.machine import APPROVAL

VICTIMS = {
    "controller": lambda state: state["controller"],
    "guardian": lambda state: state["guardian"],
    "subject": lambda state: state["launches"][-1]["subject"],
}
MOMENTS = ("preflight", "baseline", "open", "close", "post-close")


def kill_and_check(bench, victim, moment):
    def has_reached_moment():
        if moment == "preflight":
            return bench.facts("frames")
        return any(sample["phase"] == moment for sample in bench.facts("sample"))

    with bench.start(f"run --epoch 1 {APPROVAL}") as run:
        wait_until(has_reached_moment, 90)
        assert bench.processes()
        os.kill(VICTIMS[victim](bench.state())[0], signal.SIGKILL)
        printed = run.communicate(timeout=90)[0]
    wait_until(lambda: not bench.processes())
    if victim == "controller":
        assert (bench.finish().status, bench.booking["state"]) == ("not_cleaned", "started")
        assert bench.verify("cleanup")["closure"]["confirmed"]
        printed = bench.verify("evidence").stdout
        assert bench.finish()["cleaned"]
    result = json.loads(printed)["result"]
    assert (result["outcome"], result["attempt"]) == ("not-run", "interrupted")
    assert victim in result["reasons"][0]
    assert bench.booking["cleaned"]
    assert not os.path.exists(bench.state()["scratch"])
