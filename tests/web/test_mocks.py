"""A mock answers in place of the server, and whatever met it says so."""

import subprocess
import sys
from pathlib import Path

from tests.support.waiting import eventually

PAGE = """<p id=o></p><script>
load = (url, options) => fetch(url, options).then(r => r.text().then(t => `${r.status} ${t}`))
  .catch(() => 'offline').then(text => o.textContent = text)</script>
<button onclick="load('/hit')">Load</button>
<button onclick="load('{other}/hit', {method: 'PUT', headers: {'X-A': 1}})">Far</button>
<button onclick="document.body.append(Object.assign(document.createElement('script'),
  {src: '/late.js'}))">Script</button>"""


def test_a_mock_answers_for_the_server_and_is_named(page, skfiy, tmp_path):
    run = page(PAGE, "--goal g1=Load")
    for flags in ("", "--url /hit", "--url /hit --abort --body x", "--clear --status 500"):
        assert run(f"mock {flags}").status == "usage"
    assert run("mock --url /hit --file missing.json").status == "no_file"
    assert run("mock --url /hit --body Nothing-today").status == "ok"
    step = run(
        "act", "click", "--name", "Load", "--expect", "text=200 Nothing-today", "--goal", "g1"
    )
    assert (step["status"], step["mocks"], step["requests"][0]["mocked"]) == ("OBSERVED", [1], True)
    assert run("verdict g1 pass")["mocks"] == [1]

    run("mock --url /hit --method put --status 201 --body Far-away")
    assert (
        run("act", "click", "--name", "Far", "--expect", "text=201 Far-away").status == "OBSERVED"
    )
    run("mock --url /hit --status 503")
    failed = run("act click --name Load --expect failure=503")
    assert (failed.status, "failed: status 503 (mocked)" in failed) == ("OBSERVED", True)
    run("mock --url /hit --abort")
    assert run("act click --name Load --expect failure --expect text=offline").status == "OBSERVED"
    (tmp_path / "late.js").write_text("o.textContent = 'From a file'")
    run("mock", "--url", "late.js", "--delay", "50", "--file", tmp_path / "late.js")
    assert (
        run("act", "click", "--name", "Script", "--expect", "text=From a file").status == "OBSERVED"
    )
    assert not run.site.asked("/hit") + run.site.asked("/late.js")

    assert run("mock --clear").status == "ok"
    step = run("act", "click", "--name", "Load", "--expect", "text=200 ok")
    assert (step["status"], step["mocks"], run.site.hits) == ("OBSERVED", [], 1)
    ended = run("end")
    folder = Path(ended["runDir"])
    assert ended["goals"][0]["mocks"] == [1]
    assert skfiy("audit", folder)["ok"]
    for name in ("report.md", "report.html"):
        assert "It rested on the mock of step 1." in (folder / name).read_text()


def test_mocks_and_scripts_are_exported(page, skfiy, tmp_path):
    run = page(PAGE, "--goal g1=Load")
    run("mock --url /hit --status 202 --body Queued")
    run("eval", "--write", "--gate", "requested", "--script", "localStorage.seed = 7")
    run("act click --name Load --goal g1")
    run("eval --script localStorage.seed --equals 7")
    assert run("verdict g1 pass")["verdict"] == "pass"
    id = run("end")["runId"]
    scenario, test = tmp_path / "load.yaml", tmp_path / "test_load.py"
    for file in (scenario, test):
        skfiy("export", id, "--open-gates", "--output", file)
    assert "- eval: localStorage.seed" in scenario.read_text()
    assert skfiy("run", scenario)["passed"], scenario.read_text()
    pytest = [sys.executable, "-m", "pytest", "-q", test]
    played = subprocess.run(pytest, cwd=tmp_path, env=skfiy.env, capture_output=True, text=True)
    assert played.returncode == 0, played.stdout
    assert run.site.hits == 0


def test_a_replay_sets_the_mocks_and_an_export_warns_of_a_redacted_one(page, skfiy, tmp_path):
    run = page(PAGE, "--goal g1=Load")
    run("mock", "--url", "/other", "--body", '{"access_token": "4f9d2c7e1b8a46d3905c7e2f1a6b8d40"}')
    run("mock --url /hit --body Queued")
    run("act click --name Load --goal g1 --expect text=Queued")
    run("mock --clear")
    run("act", "click", "--name", "Load", "--goal", "g1", "--expect", "text=200 ok")
    assert run("verdict g1 pass")["mocks"] == [2]
    id = run("end")["runId"]
    replayed = skfiy("replay", id)
    assert (replayed["same"], run.site.hits) == (True, 2), replayed
    assert "It rested on the mock of step 2." in Path(replayed["runDir"], "report.md").read_text()
    skfiy("export", id, "--output", tmp_path / "load.yaml")
    assert "mock of step 1, which was redacted" in (tmp_path / "load.yaml").read_text()


def test_a_later_gate_does_not_cover_a_delayed_delete(page):
    run = page(
        """<button onclick="fetch('/hit', {method: 'DELETE'})">Tidy</button>
        <button onclick="this.append('d')">Delete</button>"""
    )
    run("mock --url /hit --delay 2500")
    assert run("act click --name Tidy --timeout 0.1").status == "UNSETTLED"
    run("act click --name Delete --gate requested --timeout 0.1")
    eventually(lambda: run.site.hits or any("held" in each for each in run("inspect")["requests"]))
    assert run.site.hits == 0
