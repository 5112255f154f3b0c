"""The harness of `skfiy mac check`, with stand-ins for its checks. No Mac is involved."""

import ast
import asyncio
import importlib.util
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from skfiy.health.commands import CheckMac
from skfiy.health.macos import runner
from skfiy.health.macos.assumptions import ASSUMPTIONS, Assumption
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput
from tests.support.cli import clean_environment


def stand_in(function, **fields):
    return Assumption(function, "A stand-in", f"mac_stand_ins:{function}", **fields)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "IS_MAC", True)
    monkeypatch.setenv("HOME", str(tmp_path))
    env = clean_environment() | {"HOME": str(tmp_path), "USER": "ada"}
    env |= {"PYTHONPATH": str(Path(__file__).parent), "SKFIY_PASSWORD": "correct-horse-42"}
    command, caller = CheckMac(output="report.json"), Caller(tmp_path, env)
    return lambda *assumptions: asyncio.run(runner.check_mac(command, caller, assumptions))


@pytest.mark.skipif(sys.platform == "darwin", reason="It would run the real checks")
def test_off_a_mac_it_says_so_and_writes_nothing(lone_skfiy):
    answer = lone_skfiy("mac check")
    assert (answer.exit_code, "Nothing was run" in answer) == (2, True)
    assert not list(lone_skfiy.directory.glob("*.json"))


def test_each_check_has_its_own_result_in_a_redacted_report(check, tmp_path):
    report = check(
        stand_in("own-app"),
        *map(stand_in, ("crashes", "tells_too_much", "is_blocked", "passes")),
        stand_in("never_runs", needs="is_blocked"),
        stand_in("takes_the_pointer", uses_foreground=True),
    )
    text = (tmp_path / "report.json").read_text()
    stored = json.loads(text)
    assert [each["result"] for each in stored["results"]] == [
        *("skipped", "failed", "failed", "blocked", "passed", "skipped", "skipped")
    ]
    assert (stored["schemaVersion"], stored["finished"], report.exit_code) == (1, True, 1)
    assert stored["results"][2]["detail"] == "Not so: it holds. ~/a [host] [user] [password]"
    assert str(tmp_path) not in text
    with pytest.raises(BadInput, match="is left as it is"):
        check()


def test_a_check_that_hangs_is_ended_with_what_it_started(check, tmp_path, monkeypatch):
    left = tmp_path / "left"

    def clock():
        """Jumps past the time limit once the check has started its program."""
        return time.monotonic() + (1000 if left.exists() and left.read_text() else 0)

    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=clock))
    [result] = check(stand_in("hangs", seconds=200)).results
    assert result.result == "timed-out"
    assert not alive_pid(int(left.read_text()))


def alive_pid(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_every_assumption_has_its_check_and_comes_after_what_it_needs():
    earlier = {""}
    for each in ASSUMPTIONS:
        module, function = each.function.split(":")
        source = ast.parse(Path(importlib.util.find_spec(module).origin).read_text())
        assert function in [getattr(node, "name", "") for node in source.body]
        assert each.needs in earlier
        earlier.add(each.name)
