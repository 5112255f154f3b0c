"""The dist/skfiy launcher, with the tests' Python in place of the bundled one."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).parents[2] / "tools/standalone/skfiy"


@pytest.fixture
def built(tmp_path):
    python = tmp_path / "a folder/skfiy-runtime/bin/python3"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P "$@"\n')
    python.chmod(0o700)
    return Path(shutil.copy(LAUNCHER, python.parents[2]))


def run(*argv, home):
    env = {"PATH": "/nowhere", "HOME": str(home)}
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=30)


def test_the_launcher_keeps_its_name_when_called_through_links(built, tmp_path):
    (tmp_path / "first").symlink_to(built.relative_to(tmp_path))
    link = tmp_path / "second"
    link.symlink_to(tmp_path / "first")
    done = run(link, "setup", "json", home=tmp_path)
    assert json.loads(done.stdout)["mcpServers"]["skfiy"]["command"] == str(link)


def test_the_launcher_reports_a_missing_runtime(built, tmp_path):
    assert run(built, "--version", home=tmp_path).returncode == 0
    done = run(built.rename(tmp_path / "skfiy"), "--version", home=tmp_path)
    assert done.returncode == 4
    assert "needs the folder skfiy-runtime" in done.stderr
