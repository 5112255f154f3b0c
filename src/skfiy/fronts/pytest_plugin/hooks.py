"""All that pytest calls. Until a test uses skfiy, each hook only looks and returns."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from skfiy.fronts.pytest_plugin.fixture import Skfiy

RUNS = pytest.StashKey[list[str]]()
"""The folders of a test's runs."""
FIXTURE = pytest.StashKey["Skfiy"]()
IS_REMOTE = "skfiy_is_remote"
SUFFIXES = (".yaml", ".yml")
SNIFFED_BYTES = 256 * 1024


@pytest.fixture
def skfiy(request: pytest.FixtureRequest) -> Iterator["Skfiy"]:
    """Begins runs as the skfiy module does. They end with the test, and a failure names them."""
    from skfiy.fronts.pytest_plugin.fixture import Skfiy

    stash = request.node.stash
    stash[FIXTURE] = fixture = Skfiy(stash.setdefault(RUNS, []))
    with fixture.endings:
        yield fixture


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Receiver(), "skfiy-receiver")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix not in SUFFIXES or not _is_scenario(file_path, parent.session):
        return None

    return ScenarioFile.from_parent(parent, path=file_path)


def _is_scenario(path: Path, session: pytest.Session) -> bool:
    """Other tools keep YAML among the tests too, so a name alone counts only if it says skfiy."""
    if path.stem.endswith(".skfiy"):
        return True
    if not (path.name.startswith("test_") or session.isinitpath(path)):
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            keys = re.findall(r"^([a-z]+):", file.read(SNIFFED_BYTES), re.MULTILINE)
    except OSError:
        return False
    return "goals" in keys and ("target" in keys or "launch" in keys)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    yield
    if FIXTURE in item.stash and (unproved := item.stash[FIXTURE].unproved()):
        pytest.fail("\n".join(unproved), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if folders := item.stash.get(RUNS, None):
        from skfiy.fronts.pytest_plugin.fixture import attach

        attach(report, folders, getattr(item.config, "workerinput", {}).get(IS_REMOTE, False))
    return report


class _Receiver:
    """In the process that shows the results."""

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[IS_REMOTE] = not node.gateway.spec.popen or bool(node.gateway.spec.via)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "skfiy_runs"):
            from skfiy.fronts.pytest_plugin.fixture import receive

            receive(report)


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        # As a function, it gets the project's autouse fixtures, which may start the app.
        yield ScenarioTest.from_parent(self, name="scenario", callobj=_play)


class ScenarioTest(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


def _play(request: pytest.FixtureRequest) -> None:
    import msgspec

    from skfiy.fronts.api import BlockingLink
    from skfiy.model.elements import printable
    from skfiy.model.errors import SkfiyError
    from skfiy.testing.commands import PlayResult

    try:
        with closing(BlockingLink()) as bridge:
            result = bridge.call("run", {"files": [os.path.relpath(request.path)]})
    except SkfiyError as error:
        raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
    [played] = msgspec.json.decode(result.json, type=PlayResult).scenarios
    request.node.stash.setdefault(RUNS, []).extend(filter(None, [played.run_dir]))
    if not played.passed:
        played.report = None  # It is named later, by its path on the machine that shows it.
        pytest.fail(str(played), pytrace=False)
