"""How a native run begins, from each front."""

import json
import os
import shlex

import pytest

import skfiy as api
from tests.apps.planted import GTK, QT

NO_DESKTOP = {"DISPLAY": None}


@pytest.mark.parametrize(
    ("words", "env", "code", "says"),
    [
        ("mousepad", NO_DESKTOP, "bad_target", "DISPLAY is not set"),
        ("--launch mousepad", NO_DESKTOP, "no_display", "DISPLAY is not set"),
        ("--surface native", None, "bad_target", "--launch"),
        ("mousepad --private-desktop", None, "usage", "starts empty"),
        ("mousepad --viewport 800x600", None, "usage", "--viewport is for web pages"),
        ("'$(touch made)'", None, "bad_target", "No app called"),
        ("--launch 'echo no such file >&2; exit 7'", None, "launch_failed", "no such file"),
    ],
)
def test_a_mistake_names_its_cause(skfiy, tmp_path, words, env, code, says):
    answer = skfiy(f"begin {words}", env=env)
    assert (answer.status, says in answer) == (code, True), answer
    assert not list(tmp_path.iterdir())


def test_a_scenario_on_a_private_desktop(skfiy, seen, tmp_path):
    app = shlex.join(GTK.argv(seen))
    scenario = {
        # Qt 6.4 would offer no tree with the first of these set, and Thunar none with the second.
        "launch": f"! printenv AT_SPI_BUS_ADDRESS && ! printenv WAYLAND_DISPLAY && exec {app}",
        "private-desktop": True,
        "goals": [
            {
                "title": "Open a row",
                "done-when": "text=opened Person 1",
                "steps": [{"double-click": "Person 1", "timeout": 30}],
            }
        ],
    }
    (tmp_path / "rows.yaml").write_text(json.dumps(scenario))
    own = {"AT_SPI_BUS_ADDRESS": f"unix:path={tmp_path}/own", "WAYLAND_DISPLAY": "wayland-9"}
    played = skfiy("run rows.yaml", env=NO_DESKTOP | own)
    assert (played.exit_code, seen()) == (0, ["opened Person 1"]), played


def test_the_python_api(skfiy, seen, monkeypatch):
    for name in set(os.environ) - set(skfiy.env):
        monkeypatch.delenv(name)
    for name, value in skfiy.env.items():
        monkeypatch.setenv(name, value)
    with api.begin(launch=shlex.join(QT.argv(seen))) as run:
        assert run.click("Agree", expect="checked", timeout=30).rung == "process"
        with pytest.raises(api.BadInput, match="A desktop app takes no reload"):
            run.reload()
    assert seen() == ["agree True"]


def test_a_window_that_shows_the_dashboard_is_denied(planted):
    run = planted("gtk", env={"TITLE": "skfiy dashboard · Now - Chromium"})
    answer = run("act press --key Tab")
    assert (answer.status, "own-state" in answer) == ("DENIED", True), answer
