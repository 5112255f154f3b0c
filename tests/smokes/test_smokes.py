import json
import sys
from pathlib import Path

import pytest

from tests.docs.manual import examples
from tests.plugins.agents import fresh, install_programs
from tests.plugins.offline import offline
from tests.support.cli import EXECUTABLE

NO_CODEX = {"SKFIY_CODEX_BIN": "/nowhere/codex"}


@pytest.mark.skipif(sys.platform != "linux", reason="It would take your own desktop")
@pytest.mark.long
def test_all_smokes_run_in_homes_of_their_own(lone_skfiy):
    [example] = examples("monitoring", "sh", "Smoke tests")
    answer = lone_skfiy(*example.split()[1:], "--basic", "--item-drag-drop", env=NO_CODEX)
    results = {each["name"]: each["result"] for each in answer["smokes"]}
    assert (results.pop("codex-plugin"), set(results.values())) == ("blocked", {"passed"}), answer
    assert (answer.exit_code, len(results), lone_skfiy.home.exists()) == (0, 8, False)
    [path] = lone_skfiy.directory.glob(".skfiy-smoke/finder-*.json")
    finder = json.loads(path.read_text())
    assert path.stem == f"finder-{finder['commit']}"
    assert (finder["productPath"], finder["standIn"][:6]) == (str(EXECUTABLE), "Thunar")
    assert finder["evidence"]["scorecard"]["steps"] == 4


def test_blocked_never_counts_as_passed(lone_skfiy):
    answer = lone_skfiy("smoke codex-plugin --require-passed --output out/a.json", env=NO_CODEX)
    stored = json.loads((lone_skfiy.directory / "out/a.json").read_text())
    assert (answer.exit_code, stored["result"], stored["blocker"]["code"]) == (
        1,
        "blocked",
        "no_client",
    )
    assert lone_skfiy("smoke cli --matrix").status == "usage"


def test_a_broken_route_fails(lone_skfiy):
    answer = lone_skfiy("smoke chrome --extension-chrome-app false")
    assert (answer.exit_code, answer["smokes"][0]["result"]) == (1, "failed")


def smoke_the_plugin():
    with fresh("codex") as agent:
        answer = agent.skfiy("smoke codex-plugin")
        return answer.exit_code, json.loads(Path(answer["smokes"][0]["path"]).read_text())


@pytest.mark.long
def test_the_real_codex_installs_the_plugin():
    install_programs()
    code, smoke = offline(smoke_the_plugin)
    assert (code, smoke["result"]) == (0, "passed"), smoke
    assert "plugins/cache" in smoke["evidence"]["cachedCopy"]
