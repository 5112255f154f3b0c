"""Choosing and ending runs, and what is left when something dies."""

import asyncio
import json
import os
import resource
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from skfiy.core import runs as runs_module
from skfiy.core.runs import RunManager
from skfiy.evidence.journal import read_journal
from skfiy.host.connection import DaemonConnection
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.entries import EndEntry, SendEntry, StepEntry
from tests.support.cli import clean_environment
from tests.support.processes import alive, daemon_of, kill, wait_until
from tests.support.site import Reply, free_port

PAGE = """<button onclick="fetch('/hit'); o.append('Done')">Save</button><p id=o></p>
<button onclick="fetch('/slow?ms=100000')">Wait</button><label>Note <textarea></textarea></label>"""
REPORTS = ("report.json", "report.md", "report.html")


@pytest.fixture
def url(site):
    site.pages["/"] = PAGE
    return site.url


@pytest.fixture
def temp():
    """A TMPDIR that is short enough for a browser's socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def entries(run_dir, kind):
    return [entry for entry in read_journal(Path(run_dir)).entries if isinstance(entry, kind)]


def is_reported(run_dir):
    return all(Path(run_dir, name).exists() for name in REPORTS)


def fake_browser(folder, script):
    path = folder / "browser"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    return {"SKFIY_BROWSER": path, "TMPDIR": folder}


def test_two_runs_at_once_are_told_apart(lone_skfiy, url, site, tmp_path):
    starts = [lone_skfiy.start(f"begin {url} --goal g=Goal --json") for _ in range(2)]
    ids = [json.loads(start.communicate()[0])["runId"] for start in starts]
    unclear = lone_skfiy("observe")
    assert unclear.status == "ambiguous_run"
    elsewhere = lone_skfiy("observe", cwd=tmp_path.parent)
    assert elsewhere.status == "no_run"
    assert all(id in unclear and id in elsewhere for id in ids)
    assert lone_skfiy("act click --name Save", env={"SKFIY_RUN": ids[0]}).status == "OBSERVED"
    assert "Done" not in lone_skfiy(f"observe --run {ids[1]}", env={"SKFIY_RUN": ids[0]})
    assert lone_skfiy(f"end --run {ids[1]}").exit_code == 1
    assert "Done" in lone_skfiy("observe")
    assert lone_skfiy(f"observe --run {ids[1]}").status == "run_ended"
    assert [run["runId"] for run in lone_skfiy("end --all")["runs"]] == ids[:1]
    assert daemon_of(lone_skfiy).children(recursive=True) == []


def test_a_killed_daemon_takes_only_its_own_browser_along(lone_skfiy, skfiy, url, temp):
    with skfiy.begin(url) as bystander:
        run = lone_skfiy.begin(url, env={"TMPDIR": temp})
        assert run("act click --name Save").status == "OBSERVED"
        daemon = daemon_of(lone_skfiy)
        owned = daemon.children(recursive=True)
        assert owned
        assert any(temp.iterdir())
        kill(daemon)
        wait_until(lambda: not alive(owned))
        assert not any(temp.iterdir())
        assert bystander("act click --name Save").status == "OBSERVED"
    answer = lone_skfiy("observe")
    assert (answer.status, answer.exit_code) == ("run_interrupted", 4)
    assert lone_skfiy("runs")["runs"][0]["state"] == "interrupted"
    assert lone_skfiy("end")["steps"] == 1
    assert is_reported(run.directory)
    assert [entry.reason for entry in entries(run.directory, EndEntry)] == ["interrupted"]
    assert lone_skfiy("audit", run.id).exit_code == 0


def test_a_damaged_journal_does_not_keep_a_run_from_ending(lone_skfiy, url):
    run = lone_skfiy.begin(f"{url} --goal g=Save")
    run("act click --name Save --goal g")
    assert run("verdict g pass").status == "ok"
    kill(daemon_of(lone_skfiy))
    with (run.directory / "journal.jsonl").open("a") as journal:
        journal.write("junk\n")
    ended = lone_skfiy("end")
    assert (ended.exit_code, ended["goals"][0]["verdict"]) == (1, None)
    assert "The journal is damaged" in (run.directory / "report.html").read_text()
    assert lone_skfiy(f"runs prune {run.id}")["removed"] == [run.id]


def test_a_kill_during_a_step_with_credentials(lone_skfiy, url, site):
    run = lone_skfiy.begin(url, env={"SKFIY_USERNAME": "ada", "SKFIY_PASSWORD": "hunter22"})
    daemon = daemon_of(lone_skfiy)
    step = run.start("act click --name Wait --timeout 90 --json")
    wait_until(lambda: site.asked("/slow"))
    kill(daemon)
    assert json.loads(step.communicate()[0])["error"]["code"] == "daemon_gone"
    assert run("act click --name Save").exit_code == 5
    assert len(lone_skfiy("end --all")["runs"]) == 1
    assert len(entries(run.directory, SendEntry)) == 1
    assert is_reported(run.directory)


def test_a_browser_crash_leaves_nothing_but_the_evidence(lone_skfiy, url, temp):
    run = lone_skfiy.begin(url, env={"TMPDIR": temp})
    run("act click --name Save")
    owned = daemon_of(lone_skfiy).children(recursive=True)
    kill(next(p for p in owned if "chrom" in p.name().lower() or "edge" in p.name().lower()))
    wait_until(lambda: not alive(owned) and not any(temp.iterdir()))
    assert run("act click --name Save").status == "browser_closed"
    assert "The browser crashed" in run("end")["findings"][0]["summary"]
    assert entries(run.directory, StepEntry)[0].answer.status == "OBSERVED"
    assert is_reported(run.directory)


def test_a_failed_begin_shows_the_cause_and_leaves_nothing(lone_skfiy, url, temp):
    broken = fake_browser(temp, "echo 'libnss3.so: cannot open' >&2; exit 127")
    answer = lone_skfiy("begin", url, env=broken)
    assert answer.exit_code == 4
    assert "libnss3.so: cannot open" in answer
    assert lone_skfiy("begin", url, env={"SKFIY_BROWSER": "./none"}).status == "no_browser"
    unreachable = lone_skfiy(f"begin me:hunter22@localhost:{free_port()}", env={"TMPDIR": temp})
    assert unreachable.exit_code in (2, 4)
    assert "hunter22" not in unreachable
    assert [path.name for path in temp.iterdir()] == ["browser"]
    assert list((lone_skfiy.home / "runs").iterdir()) == []
    assert daemon_of(lone_skfiy).children() == []


def test_a_failed_undo_is_left_for_end(lone_skfiy, url, temp):
    # skfiy does not remove a folder through a link.
    awkward = fake_browser(temp, 'mv "$PWD" ../moved; ln -s moved "$PWD"; exit 1')
    answer = lone_skfiy("begin", url, env=awkward)
    assert (answer.status, answer.exit_code) == ("cleanup_failed", 4)
    [run_dir] = (lone_skfiy.home / "runs").iterdir()
    assert f"end --run {run_dir.name}" in answer
    assert lone_skfiy("end").status == "cleanup_failed"
    lone_skfiy("daemon stop")
    [link] = temp.glob("skfiy-*")
    link.unlink()
    (temp / "moved").rename(link)
    assert lone_skfiy("end").status == "ok"
    assert not link.exists()
    assert [bool(entry.left) for entry in entries(run_dir, EndEntry)] == [True, False]


def test_end_writes_the_reports_again(skfiy, url):
    run = skfiy.begin(url)
    (run.directory / "report.html").mkdir()
    assert run("end").exit_code == 4
    assert run.id in skfiy("runs prune --keep 0 --dry-run")["kept"]
    (run.directory / "report.html").rmdir()
    assert skfiy("end").status == "ok"
    (run.directory / "report.md").unlink()
    assert run("end").status == "ok"
    assert is_reported(run.directory)
    assert len(entries(run.directory, EndEntry)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process")
def test_a_full_disk_sends_no_input_and_loses_no_evidence(lone_skfiy, url, site):
    run, daemon = lone_skfiy.begin(url), daemon_of(lone_skfiy)
    run("act click --name Save")
    usual = daemon.rlimit(resource.RLIMIT_FSIZE)
    size = (run.directory / "journal.jsonl").stat().st_size
    daemon.rlimit(resource.RLIMIT_FSIZE, (size + 10, usual[1]))
    assert run("act click --name Save").status == "disk_full"
    assert site.hits == 1
    assert run("end").status == "disk_full"
    daemon.rlimit(resource.RLIMIT_FSIZE, (10, usual[1]))
    assert lone_skfiy("begin", url).status == "disk_full"
    assert list(run.directory.parent.iterdir()) == [run.directory]
    assert daemon.children() == []
    daemon.rlimit(resource.RLIMIT_FSIZE, usual)
    assert run("end").status == "ok"
    assert lone_skfiy("audit", run.directory).exit_code == 0


def test_a_named_profile_keeps_logins_and_survives_its_owner(lone_skfiy, site):
    site.route("/in", "<h1>In</h1>", headers={"Set-Cookie": "id=7; Max-Age=9999"})
    site.routes["/"] = lambda request: Reply(f"<h1>Cookie {request.headers.get('cookie')}</h1>")
    lone_skfiy.begin(f"{site.url}/in?ticket=t0ps3cret --profile work").close()
    files = [path for path in (lone_skfiy.home / "profiles").rglob("*") if path.is_file()]
    assert [path for path in files if b"t0ps3cret" in path.read_bytes()] == []
    assert "id=7" in lone_skfiy.begin(f"{site.url} --profile work").tree
    assert lone_skfiy(f"begin {site.url} --profile work").status == "profile_in_use"
    assert lone_skfiy(f"begin {site.url} --profile ../work").status == "bad_profile"
    kill(daemon_of(lone_skfiy))
    with lone_skfiy.begin(f"{site.url} --profile work") as run:
        assert "id=7" in run.tree


def test_a_client_that_goes_away_halts_its_step(skfiy, url, site):
    with skfiy.begin(url) as run:
        step = run.start("act click --name Wait --timeout 600")
        wait_until(lambda: site.asked("/slow"))
        step.kill()
        step.communicate()
        assert run("act click --name Save").status == "OBSERVED"


def test_a_begin_whose_client_goes_away_is_undone(lone_skfiy, site):
    daemon = daemon_of(lone_skfiy)
    begin = lone_skfiy.start(f"begin {site.url}/slow?ms=100000")
    wait_until(lambda: site.asked("/slow"))
    begin.terminate()
    begin.communicate()
    wait_until(lambda: not any((lone_skfiy.home / "runs").iterdir()))
    assert daemon.children() == []


@pytest.mark.parametrize("how", ["command", "signal"])
def test_stopping_the_daemon_reports_its_runs(lone_skfiy, url, how):
    run, daemon = lone_skfiy.begin(url), daemon_of(lone_skfiy)
    owned = daemon.children(recursive=True)
    if how == "command":
        assert lone_skfiy("daemon stop")["runs"][0]["runId"] == run.id
    else:
        daemon.terminate()
        wait_until(lambda: not alive([daemon]))
    assert alive(owned) == []
    assert [entry.reason for entry in entries(run.directory, EndEntry)] == ["shutdown"]
    assert is_reported(run.directory)


def test_text_from_stdin(skfiy, url):
    with skfiy.begin(url) as run:
        piped = "\ufeffé one\r\ntwo\r\n"
        step = run("act", "fill", "--name", "Note", "--text-stdin", stdin=piped)
        assert step.status == "OBSERVED"
        assert entries(run.directory, StepEntry)[0].act.text == "é one\ntwo"
        assert run("act fill --name Note --text-stdin", stdin="x" * 500_000).exit_code == 2


def test_a_connection_cancels_its_calls_and_takes_its_runs_along(skfiy, url, site, monkeypatch):
    async def main():
        link = DaemonConnection("test")
        begun = json.loads((await link.call("begin", {"target": url})).json)
        slow = asyncio.create_task(
            link.call("act", {"action": "click", "name": "Wait", "timeout": 600})
        )
        await asyncio.to_thread(wait_until, lambda: site.asked("/slow"))
        assert begun["runId"] in (await link.call("daemon status", {})).text
        assert skfiy("observe").status == "no_run"
        slow.cancel()
        step = await asyncio.wait_for(link.call("act", {"action": "click", "name": "Save"}), 60)
        assert step.text.startswith("OBSERVED click")
        await link.close()
        return begun["runDir"]

    monkeypatch.setattr(os, "environ", skfiy.env)
    monkeypatch.chdir(skfiy.directory)
    run_dir = asyncio.run(main())
    wait_until(lambda: is_reported(run_dir))
    assert [entry.reason for entry in entries(run_dir, EndEntry)] == ["caller_left"]


def test_an_idle_run_is_ended(tmp_path, url, monkeypatch):
    async def main():
        runs = RunManager(Home(tmp_path / "home"))
        begun = await runs.begin(Begin(target=url), Caller(tmp_path, clean_environment()))
        runs.end_idle()
        assert runs.open_ids == [begun.run_id]
        monkeypatch.setattr(runs_module, "IDLE_SECONDS", 0)
        runs.end_idle()
        await runs.close()
        return begun.run_dir

    before = set(psutil.Process().children())
    assert [entry.reason for entry in entries(asyncio.run(main()), EndEntry)] == ["idle"]
    assert set(psutil.Process().children()) <= before
