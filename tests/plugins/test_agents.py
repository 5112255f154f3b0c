"""The real Codex and Claude Code install the plugin, and call skfiy when a mock model says so."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.docs.manual import CHECKOUT, examples
from tests.plugins.agents import AGENTS, SKILL, fresh, install_programs
from tests.plugins.offline import offline

PASSWORD = "correct-horse-42"
PAGE = """
<input id=p type=password aria-label=Password>
<button onclick="fetch('/hit', {method: 'POST', body: p.value}); o.append('Saved')">Save</button>
<button onclick="fetch('/deleted'); o.append('Gone')">Delete</button>
<p id=o>
"""


@pytest.fixture(scope="module", params=AGENTS)
def name(request):
    install_programs()
    return request.param


def work_on_a_page(name):
    with fresh(name) as agent:
        [setup] = (line for line in examples("agents", "sh")[0].splitlines() if name in line)
        assert agent.skfiy(setup.removeprefix("skfiy "))["outcome"] == "installed"
        agent.env |= {"SKFIY_PASSWORD": PASSWORD, "SKFIY_BYPASS_APPROVAL": "strict"}
        agent.site.pages["/"] = PAGE
        fill = {"action": "fill", "name": "Password", "secret": "password"}
        save = {"action": "click", "name": "Save", "expect": ["text=Saved"], "goal": "g1"}
        calls = {
            "status": ("skfiy_status", {}),
            "begin": ("skfiy_begin", {"target": agent.site.url, "goal": ["g1=Save"]}),
            "look": ("skfiy_observe", {"screenshot": True}),
            "fill": ("skfiy_batch", {"steps": [fill]}),
            "save": ("skfiy_act", save),
            "delete": ("skfiy_act", {"action": "click", "name": "Delete", "gate": "approved"}),
            "typo": ("skfiy_act", {"action": "clck"}),
            "verdict": ("skfiy_verdict", {"goal": "g1", "outcome": "pass"}),
            "end": ("skfiy_end", {}),
        }
        results, sent = agent.follow(calls.values())
        (run,) = (agent.skfiy.home / "runs").iterdir()
        return {
            "told": dict(zip(calls, map(json.dumps, results), strict=True)),
            "sent": sent,
            "saved": [request.body for request in agent.site.asked("/hit")],
            "deleted": len(agent.site.asked("/deleted")),
            "audit": agent.skfiy("audit", run).exit_code,
        }


@pytest.mark.long
def test_a_model_works_through_the_plugin(name):
    session = offline(work_on_a_page, name)
    told = session["told"]

    assert session["saved"] == [PASSWORD]
    assert "OBSERVED click" in told["save"]
    assert "report.html" in told["end"]
    assert session["audit"] == 0

    assert "image/jpeg" in told["look"]
    assert "Did you mean click?" in told["typo"]
    assert SKILL in session["sent"]

    # The user's variables reached the server, and the password did not reach the model.
    assert "approval mode strict" in told["status"]
    assert "GATE_REQUIRED" in told["delete"]
    assert session["deleted"] == 0
    assert PASSWORD not in session["sent"]


def install_beside_the_users_own(name):
    with fresh(name) as agent:
        real, settings = agent.home / "dotfiles", agent.home / agent.settings
        settings.parent.mkdir()
        settings.symlink_to(real)

        real.write_text("{ broken")
        broken = agent.skfiy("setup", name, "--install")
        assert (broken.status, broken.exit_code) == ("client_failed", 4)
        assert settings.name in broken
        assert real.read_text() == "{ broken"

        real.write_text(agent.own_settings)
        agent("plugin", "marketplace", "add", CHECKOUT)
        agent("plugin", agent.install, "skfiy@skfiy-local")
        before = real.read_text()
        assert agent.skfiy("setup", name, "--install").status == "entry_differs"
        assert real.read_text() == before

        replaced = agent.skfiy("setup", name, "--install", "--replace")
        assert replaced["outcome"] == "replaced"
        assert replaced["path"] in real.read_text()
        assert str(CHECKOUT) not in real.read_text()

        stale = Path(replaced["path"], "plugins/skfiy/skills/old.md")
        stale.touch()
        assert agent.skfiy("setup", name, "--install")["outcome"] == "installed"
        assert not stale.exists()
        assert settings.is_symlink()
        return real.read_text()


@pytest.mark.long
def test_setup_keeps_the_users_own_settings(name):
    settings = offline(install_beside_the_users_own, name)
    if name == "codex":
        assert settings.startswith(AGENTS[name].own_settings)
        assert tomllib.loads(settings)["plugins"]["skfiy@skfiy-local"]["enabled"]
    else:
        assert json.loads(settings)["env"] == {"MINE": "kept"}
        assert json.loads(settings)["enabledPlugins"]["skfiy@skfiy-local"]


def paste_into_codex():
    with fresh("codex") as codex:
        settings = codex.home / codex.settings
        settings.parent.mkdir()
        printed = codex.skfiy.text("setup codex")
        settings.write_text(printed.replace('"DISPLAY"', '"DISPLAY", "MY_TOKEN"'))
        installed = codex.skfiy("setup codex --install")
        return installed["notes"], json.loads(codex("mcp", "get", "skfiy", "--json"))


@pytest.mark.long
def test_codex_takes_the_printed_entry_and_setup_says_that_it_wins():
    install_programs()
    notes, server = offline(paste_into_codex)
    assert "MY_TOKEN" in server["transport"]["env_vars"]
    assert "overrides the plugin's" in notes[-1]
