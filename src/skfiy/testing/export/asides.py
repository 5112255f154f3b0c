"""Places a run's mocks, and the scripts whose value it compared, among the steps of its test."""

from pathlib import Path

from msgspec.structs import replace

from skfiy.model.commands import Eval, Mock
from skfiy.model.entries import StepEntry
from skfiy.model.steps import Status
from skfiy.testing.export.steps import ScriptStep
from skfiy.testing.export.stored_run import StoredRun


def add_asides(steps: list[ScriptStep], stored: StoredRun, base: Path) -> set[int]:
    """Puts each before the step that followed it, or after the last. Returns their numbers."""
    kept = set()
    for entry in stored.steps:
        if command := _repeatable(entry, stored, base):
            kept.add(number := entry.answer.step)
            following = next((step for step in steps if step.number > number), None)
            (following.before if following else steps[-1].after).append(command)
            if entry.mock and stored.stable.secret_in(f"{entry.mock.url} {entry.mock.body}"):
                caveat = f"is next to the mock of step {number}, which was redacted; correct that"
                (following or steps[-1]).caveats.append(caveat)
    return kept


def _repeatable(entry: StepEntry, stored: StoredRun, base: Path) -> Eval | Mock | None:
    if entry.answer.status is not Status.OBSERVED:
        return None
    if mock := entry.mock:
        return replace(mock, run=None, file=mock.file and stored.rebase(mock.file, base))
    script = entry.script
    # A ref means nothing in another run.
    if not script or script.equals is None or script.ref:
        return None
    return Eval(script=script.script, equals=script.equals, timeout=script.timeout)
