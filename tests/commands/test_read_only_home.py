"""What only reads works where no daemon can start."""

import json
import os
import shutil
import subprocess

import pytest

from tests.evidence.runs import FORMAT_1
from tests.support.cli import EXECUTABLE, clean_environment

# Permissions do not bind root, unless it gives up these capabilities.
BOUND = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


@pytest.mark.parametrize("has_state", [False, True])
def test_doctor_audit_and_policy_check(tmp_path, has_state):
    home, state = tmp_path / "home", tmp_path / "home/state"
    home.mkdir()
    if has_state:
        shutil.copytree(FORMAT_1, state / "runs" / FORMAT_1.name)
        (state / "policy.toml").write_text('version = 1\n[shell]\nls = "deny"')
        (state / "daemon.lock").touch()
    env = clean_environment() | {"HOME": str(home), "SKFIY_HOME": str(state)}

    def skfiy(*words):
        argv = [*BOUND, EXECUTABLE, *words, "--json"]
        done = subprocess.run(argv, env=env, cwd=home, capture_output=True, timeout=120)
        return json.loads(done.stdout)

    def listing():
        return {path: path.stat().st_mode & 0o222 for path in home.rglob("*")}

    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        before = listing()
        assert skfiy("audit", FORMAT_1.name if has_state else FORMAT_1)["ok"]
        decision = skfiy("policy", "check", "--command", "ls")["decision"]
        assert decision == ("deny" if has_state else "allow")
        checks = skfiy("doctor")["preflight"]
        assert (checks["paths"]["state"], checks["tmux"]["state"]) == ("failed", "ok")
        assert "SKFIY_HOME" in checks["paths"]["fix"]
        assert skfiy("begin", "--surface", "terminal")["error"]["code"] == "file_error"
        assert listing() == before
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
