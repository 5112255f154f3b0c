import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import Skfiy, temporary_home
from tests.support.projects import run_pytest
from tests.support.site import free_port

PAGE = "<button onclick=\"fetch('/hit'); this.after('Saved')\">Save</button><button>Dead</button>"
SCENARIO = "target: {url}\ngoals:\n  - steps:\n      - click: {name}\n"


def write(skfiy, files):
    for name, text in files.items():
        (skfiy.directory / name).write_text(text)


def reports_in(printed):
    return [Path(path) for path in re.findall(r"^Report: (.*)$", printed, re.MULTILINE)]


def test_it_loads_nothing_and_takes_no_other_yaml_until_used(skfiy):
    scenario = SCENARIO.format(url="localhost:1", name="Save")
    write(
        skfiy,
        {
            "test_plain.py": "import sys\n"
            "def test_plain():\n"
            "    print(sorted(m for m in sys.modules if m.startswith(('skfiy', 'msgspec'))))\n",
            "test_api.tavern.yaml": "test_name: Theirs\nstages:\n  - target: x\n",
            "test_data.yaml": "goals: [a]\n",
            "production.yaml": scenario,
        },
    )
    printed = run_pytest(skfiy, "-s")
    assert "collected 1 item\n" in printed
    plugin = "skfiy.fronts.pytest_plugin"
    assert str(["skfiy", "skfiy.fronts", plugin, f"{plugin}.hooks"]) in printed
    assert "production.yaml::scenario" in run_pytest(skfiy, "--co", "-q", "production.yaml")


def test_each_failure_names_its_report_and_every_run_ends(skfiy, site):
    site.pages["/"] = PAGE
    write(
        skfiy,
        {
            "conftest.py": "import pathlib, pytest\n"
            "@pytest.fixture(autouse=True)\n"
            "def app(request): pathlib.Path(request.path.name + '.set-up').touch()\n",
            "test_app.py": f"def test_saves(skfiy): skfiy.begin('{site.url}').click('Save')\n"
            "def test_no_verdict(skfiy): skfiy.begin('.', surface='files', goals={'g': 'G'})\n"
            "def test_gated(skfiy): skfiy.Files('.').mkdir('new')\n"
            "def test_names(skfiy): assert issubclass(skfiy.StepFailed, skfiy.SkfiyError)\n",
            "dead.skfiy.yaml": SCENARIO.format(url=site.url, name="Dead"),
            "test_typo.yml": SCENARIO.format(url=site.url, name="Save").replace("click", "clik"),
        },
    )
    printed = run_pytest(skfiy, "--junitxml", "results.xml")
    assert "4 failed, 2 passed" in printed
    assert site.hits == 1
    assert 'Line 4: click "Dead" was NO_EFFECT' in printed
    assert 'test_typo.yml:4: "clik" is not a valid key' in printed
    assert "The goal g has not passed: no verdict" in printed
    assert (skfiy.directory / "dead.skfiy.yaml.set-up").exists()

    reports, xml = reports_in(printed), (skfiy.directory / "results.xml").read_text()
    assert len(set(reports)) == 3
    assert all(report.is_file() and str(report) in xml for report in reports)
    states = [run["state"] for run in skfiy("runs list --limit 4")["runs"]]
    assert states == ["ended"] * 4


@pytest.mark.long
def test_evidence_comes_back_over_a_socket_gateway(skfiy, site):
    site.pages["/"] = PAGE
    write(
        skfiy,
        {
            "test_app.py": f"def test_dead(skfiy): skfiy.begin('{site.url}').click('Dead')\n",
            "test_save.yaml": SCENARIO.format(url=site.url, name="Save"),
        },
    )
    port = free_port()
    with temporary_home() as far, temporary_home() as near:
        shutil.copytree(skfiy.directory, far.parent / "checkout")
        env = Skfiy(far, far.parent).env
        command = [sys.executable, "-um", "execnet.script.socketserver", f"127.0.0.1:{port}"]
        options = {"cwd": far.parent, "env": env, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **options) as gateway:
            try:
                assert "Accept loop" in gateway.stdout.readline()
                worker = f"socket=127.0.0.1:{port}//chdir=checkout"
                printed = run_pytest(Skfiy(near, skfiy.directory), "-d", "--tx", worker)
            finally:
                gateway.kill()

        assert "1 failed, 1 passed" in printed, printed
        assert site.hits == 1
        ids = sorted(run.name for run in (far / "runs").iterdir())
        assert len(ids) == 2
        assert sorted(run.name for run in (near / "runs").iterdir()) == ids
        [report] = reports_in(printed)
        assert report.is_relative_to(near)
        assert "NO_EFFECT" in report.read_text()
        assert [skfiy("audit", near / "runs" / id).exit_code for id in ids] == [0, 0]
