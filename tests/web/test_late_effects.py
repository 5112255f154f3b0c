"""Results that come late: between the judge's two readings, or on a loaded machine."""

import asyncio

import pytest

from skfiy.core.conditions import ConditionContext
from skfiy.core.settling import QUIET_SECONDS, Settler
from skfiy.core.surface import SideEffects, StepProgress
from skfiy.host import load
from skfiy.model.commands import Condition
from skfiy.model.steps import Change


class SlowApp:
    """A surface and its watcher, whose text appears just as it is asked for."""

    dialog, is_done = None, False

    async def progress(self, _patience):
        return StepProgress([Change("appeared", text="Done")] if self.is_done else [])

    def side_effects(self):
        return SideEffects([], [], [], [])

    def take_ocr_use(self):
        return False

    async def shows(self, _text):
        await asyncio.sleep(QUIET_SECONDS)
        self.is_done = True
        return True


def test_an_effect_that_lands_between_the_two_readings_is_observed():
    app = SlowApp()
    judge = Settler(app, app, ConditionContext("about:blank"), [Condition("text", "Done")])
    assert asyncio.run(judge.settle(5)).status == "OBSERVED"


class StarvedApp(SlowApp):
    """An app that ignores its first 25 polls, which take longer than the step's limit."""

    polls = 0

    async def progress(self, _patience):
        await asyncio.sleep(0.05)
        self.polls += 1
        return StepProgress([Change("appeared", text="Done")], is_silent=self.polls <= 25)


@pytest.mark.parametrize(("per_core", "status"), [(0.5, "UNSETTLED"), (10, "OBSERVED")])
def test_a_loaded_machine_gets_more_time(monkeypatch, per_core, status):
    monkeypatch.setattr("os.getloadavg", lambda: [per_core * load.CORES] * 3)
    app = StarvedApp()
    assert (
        asyncio.run(Settler(app, app, ConditionContext("about:blank"), []).settle(1)).status
        == status
    )
