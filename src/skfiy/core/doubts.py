"""The UNPROVEN steps of a run's goals, and the later conditions that prove them."""

from contextlib import suppress
from dataclasses import dataclass

from skfiy.core.baseline import Baseline
from skfiy.core.observer import Observer
from skfiy.core.surface import Refusal, View
from skfiy.evidence.history import has_asked_server, is_idle, is_input
from skfiy.model.entries import Stepped
from skfiy.model.errors import Fault
from skfiy.model.steps import Status


@dataclass
class _Doubt:
    step: Stepped
    baseline: Baseline
    is_latest: bool = True
    """No input has come since."""
    is_reread: bool = False
    """The app has asked its server since, and so may show what the step wrote."""


class Doubts:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._open: list[_Doubt] = []

    def proved_by(self, step: Stepped) -> list[int]:
        """The steps that this one's conditions prove."""
        answer, proved = step.answer, []
        if is_input(step) and not is_idle(step):
            for doubt in self._open:
                doubt.is_latest = False
                doubt.baseline.note(answer.changes)
                doubt.is_reread |= has_asked_server(step)
        if answer.status is not Status.OBSERVED or answer.failure:
            return []
        for doubt in [each for each in self._open if each.step.goal == step.goal]:
            # What another input shows without asking the server is that input's own result.
            may_tell = doubt.is_reread or not is_input(step)
            if may_tell and doubt.baseline.news(answer, doubt.is_latest):
                self._open.remove(doubt)
                proved.append(doubt.step.answer.step)
        return proved

    async def look_after(self, step: Stepped) -> None:
        answer = step.answer
        is_new = answer.status is Status.UNPROVEN and step.goal
        outdated = [each for each in self._open if is_input(step) and not each.is_reread]
        if not (is_new or outdated):
            return
        # Of an app that cannot be read, no text is known to have been absent.
        view = View(step.url, "", [], left_out=1)
        with suppress(Fault, Refusal):
            view = await self._observer.read()
        for doubt in outdated:
            doubt.baseline = Baseline(view, doubt.baseline.since)
        if is_new:
            since = [*answer.changes, *(each.change for each in answer.set_aside)]
            self._open.append(_Doubt(step, Baseline(view, since)))
