"""A scenario file as one test: its goals share a run, so they cannot be split or reordered."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from skfiy.fronts.pytest_plugin.hooks import RUNS


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        # As a function, it gets the project's autouse fixtures, which may start the app.
        yield ScenarioTest.from_parent(self, name="scenario", callobj=_play)


class ScenarioTest(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


def _play(request: pytest.FixtureRequest) -> None:
    import msgspec

    from skfiy.fronts.api.bridge import Bridge
    from skfiy.model.elements import printable
    from skfiy.model.errors import SkfiyError
    from skfiy.testing.commands import PlayResult

    try:
        with closing(Bridge()) as bridge:
            result = bridge.call("run", {"files": [os.path.relpath(request.path)]})
    except SkfiyError as error:
        raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
    [played] = msgspec.json.decode(result.json, type=PlayResult).scenarios
    request.node.stash.setdefault(RUNS, []).extend(filter(None, [played.run_dir]))
    if not played.passed:
        played.report = None  # It is named later, by its path on the machine that shows it.
        pytest.fail(str(played), pytrace=False)
