"""The plugin's hooks and fixture, and the collection of scenario files.

Until a test uses skfiy, the hooks import nothing else from it.
"""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from skfiy.fronts.pytest_plugin.fixture import SkfiyFixture

RUN_FOLDERS = pytest.StashKey[list[str]]()
"""The stash key for the folders of a test's runs."""
FIXTURE = pytest.StashKey["SkfiyFixture"]()
IS_REMOTE = "skfiy_is_remote"
SCENARIO_SUFFIXES = (".yaml", ".yml")
SNIFFED_BYTES = 256 * 1024


@pytest.fixture
def skfiy(request: pytest.FixtureRequest) -> Iterator["SkfiyFixture"]:
    """Begins runs as the skfiy module does. They end with the test, and a failure names them."""
    from skfiy.fronts.pytest_plugin.fixture import SkfiyFixture

    stash = request.node.stash
    stash[FIXTURE] = fixture = SkfiyFixture(stash.setdefault(RUN_FOLDERS, []))
    with fixture.exit_stack:
        yield fixture


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_ControllerHooks(), "skfiy-receiver")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix not in SCENARIO_SUFFIXES or not _is_scenario(file_path, parent.session):
        return None

    return ScenarioFile.from_parent(parent, path=file_path)


def _is_scenario(path: Path, session: pytest.Session) -> bool:
    """Recognizes a scenario by `.skfiy` in its name, or by its keys: other tools use YAML too."""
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
    if FIXTURE in item.stash and (failures := item.stash[FIXTURE].unpassed_goals()):
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if folders := item.stash.get(RUN_FOLDERS, None):
        from skfiy.fronts.pytest_plugin.fixture import attach_runs

        attach_runs(report, folders, getattr(item.config, "workerinput", {}).get(IS_REMOTE, False))
    return report


class _ControllerHooks:
    """The hooks of the process that shows the results, which under xdist is the controller."""

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[IS_REMOTE] = not node.gateway.spec.popen or bool(node.gateway.spec.via)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "skfiy_runs"):
            from skfiy.fronts.pytest_plugin.fixture import receive_runs

            receive_runs(report)


class ScenarioFile(pytest.File):
    """A scenario file. It is one test, since its goals share a run and must keep their order."""

    def collect(self) -> Iterator[pytest.Item]:
        # As a function, it gets the project's autouse fixtures, which may start the app.
        yield ScenarioTest.from_parent(self, name="scenario", callobj=_run_scenario)


class ScenarioTest(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


def _run_scenario(request: pytest.FixtureRequest) -> None:
    import msgspec

    from skfiy.fronts.api import SyncClient
    from skfiy.model.elements import printable
    from skfiy.model.errors import SkfiyError
    from skfiy.testing.commands import PlayResult

    try:
        with closing(SyncClient()) as daemon:
            result = daemon.call("run", {"files": [os.path.relpath(request.path)]})
    except SkfiyError as error:
        raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
    [played] = msgspec.json.decode(result.json, type=PlayResult).scenarios
    request.node.stash.setdefault(RUN_FOLDERS, []).extend(filter(None, [played.run_dir]))
    if not played.passed:
        played.report = None  # `receive_runs` adds the report's path on the controller.
        pytest.fail(str(played), pytrace=False)
