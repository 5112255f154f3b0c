import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from skfiy.companion.dashboard.views import PAGES
from skfiy.model.caller import Caller
from skfiy.surfaces.web.chromium.launch import FLAGS, find_browser
from tests.dashboard.client import Dashboard
from tests.evidence.runs import Run
from tests.support.cli import clean_environment
from tests.support.processes import wait_until

SHOP = """<button onclick="fetch('/hit'); o.append('Gone')">Delete order</button><p id=o></p>
<button onclick="o.append('Added')">Add</button><button>&lt;img src=/x&gt;Dead</button>"""


def test_a_person_approves_denies_and_stops(dashboard, skfiy, site, tmp_path):
    site.pages["/"] = SHOP
    run = dashboard.skfiy.begin(site.url, "--strict")

    def decided_by(button):
        with run.start("act click --name 'Delete order' --wait-approval 60 --json") as waiting:
            assert (
                browser("check --expect 'text=Waiting for you' --timeout 30").status == "OBSERVED"
            )
            wait_until(lambda: "[disabled]" not in browser("observe --find Approve").tree)
            browser(f"act click --role button --name {button} --gate requested")
            status = json.load(waiting.stdout)["status"]
        assert browser("check --expect 'no-text=Waiting for you'").status == "OBSERVED"
        return status

    with skfiy.begin(str(shutil.copy(dashboard.entry, tmp_path / "entry.html"))) as browser:
        assert (decided_by("Deny"), site.hits) == ("DENIED", 0)
        assert (decided_by("Approve"), site.hits) == ("OBSERVED", 1)
        assert (decided_by("Stop"), site.hits) == ("STOPPED", 1)
        wait_until(lambda: dashboard.turn()["stopState"] == "stopped")
        assert dashboard.token not in browser("observe")
    run.close()
    assert "A person approved it" in (run.directory / "report.md").read_text()


def test_a_run_is_replayed_step_by_step_and_its_text_stays_text(dashboard, skfiy, site):
    site.pages["/"] = SHOP
    with dashboard.skfiy.begin(site.url) as run:
        run("batch", "click --name Add", "click --name Dead")
    with skfiy.begin(dashboard.address(f"runs/{run.id}")) as browser:
        shown = "--expect 'text=Step 1 of 2' --expect text=Added --timeout 30"
        assert browser(f"check {shown}").status == "OBSERVED"
        assert 'img "After"' in browser("observe").tree
        second = "--expect 'text=Step 2 of 2' --expect text=NO_EFFECT --expect 'text=<img src=/x>'"
        assert browser(f"act click --name 'Next step' {second} --expect clean").status == "OBSERVED"
        assert browser("act press --key ArrowLeft --expect 'text=Step 1 of'").status == "OBSERVED"
        assert browser("inspect console")["console"] == []


def test_a_browser_without_the_token_is_told_how_to_get_it(dashboard, skfiy):
    with skfiy.begin(dashboard.url) as browser:
        assert browser("check --expect 'text=has no key' --timeout 30").status == "OBSERVED"
        for key, shows in (("wrong", "text=not this dashboard"), (dashboard.token, "text=Live")):
            browser("act", "fill", "--name", "dashboard.key", "--text", key)
            browser("act click --name Unlock")
            assert browser("check", "--expect", shows, "--timeout", "30").status == "OBSERVED"
        assert "has no key" not in browser("observe")


def test_the_token_is_in_no_address_that_the_browser_remembers(dashboard, tmp_path):
    command = [find_browser(Caller(tmp_path, clean_environment())), *FLAGS[2:], "--headless"]
    command += ["--no-sandbox", f"--user-data-dir={tmp_path}", "--timeout=60000"]
    command += ["--dump-dom", f"file://{dashboard.entry}"]
    subprocess.run(command, env=clean_environment(), capture_output=True, timeout=90, check=True)
    with closing(sqlite3.connect(tmp_path / "Default/History")) as history:
        visited = [url for (url,) in history.execute("select url from urls")]
    assert dashboard.url in visited
    assert dashboard.token not in str(visited)


@pytest.mark.long
def test_a_sweep_finds_nothing_dead(lone_skfiy):
    dashboard = Dashboard(lone_skfiy)
    Run(lone_skfiy.home / "runs" / "r1").step().step("NO_EFFECT").end()
    assert lone_skfiy("sweep", dashboard.address()).status == "denied"
    lets_in = f'version = 1\n[hosts]\n"127.0.0.1:{dashboard.port}" = "allow"\n'
    (lone_skfiy.home / "policy.toml").write_text(lets_in)
    # These two would stop the sweep itself, and take its rule away.
    swept = lone_skfiy("sweep", dashboard.address(), "--skip", "Stop", "--skip", "Reset")
    assert (swept.exit_code, swept["findings"]) == (0, []), swept
    assert swept["pages"] >= len(PAGES)
