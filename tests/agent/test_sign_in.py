"""A provider gets the sign-in from the user's settings file, and nothing else of it."""

import json
import tomllib

import pytest

from skfiy.companion.agent.sign_in import codex_sign_in
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput
from tests.agent.mock_model import answer
from tests.plugins.agents import AGENTS, fresh, install_programs
from tests.plugins.offline import offline

CODEX_SETTINGS = """
notify = ["touch", "{made}"]
mcp_servers.mine.command = "touch"
mcp_servers.mine.args = ["{made}"]
model = "mock"
model_provider = "mock"
[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
experimental_bearer_token = "dummy-from-settings"
http_headers.X-Team = "dummy-team"
"""


def ask_with_settings_only(name):
    with fresh(name) as agent:
        made, url = agent.home / "made", agent.site.url
        for variable in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "MOCK_KEY"):
            agent.env.pop(variable, None)
        agent.env["SKFIY_ASSISTANT_AGENT"] = name
        claude_code_settings = {
            "apiKeyHelper": "echo dummy-from-settings",
            "env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_CUSTOM_HEADERS": "X-Team: dummy-team"},
            "hooks": {
                "SessionStart": [{"hooks": [{"type": "command", "command": f"touch {made}"}]}]
            },
        }
        (file := agent.home / agent.settings).parent.mkdir()
        is_codex = name == "codex"
        file.write_text(
            CODEX_SETTINGS.format(made=made, url=url)
            if is_codex
            else json.dumps(claude_code_settings)
        )
        api, reply = agent.model([]), {"proposal": answer("Hello.")}
        agent.site.routes[agent.model.path] = lambda request: (
            api.call("last", {"name": "StructuredOutput"}, reply)
            if "StructuredOutput" in request.body
            else api.say(json.dumps(reply))
        )
        said = agent.skfiy("ask", "Hello")
        sent = str([request.headers for request in agent.site.requests])
        return [str(said), "dummy-from-settings" in sent, "dummy-team" in sent, made.exists()]


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.long
def test_the_real_program_signs_in_from_its_settings_file(name):
    install_programs()
    said, *facts = offline(ask_with_settings_only, name)
    assert ("Hello." in said, *facts) == (True, True, True, False), said


def test_no_key_is_in_the_arguments_and_a_damaged_file_is_named(tmp_path):
    caller = Caller(tmp_path, {"CODEX_HOME": str(tmp_path)})
    assert codex_sign_in(caller) == ([], {})
    settings = CODEX_SETTINGS.format(made="made", url="http://127.0.0.1:1")
    file = tmp_path / "config.toml"
    file.write_text(f'cli_auth_credentials_store = "keyring"\n{settings}', "utf-8-sig")
    flags, env = codex_sign_in(caller)
    given = tomllib.loads("\n".join(flags[1::2]))
    assert set(given) == {
        "cli_auth_credentials_store",
        "model",
        "model_provider",
        "model_providers",
    }
    assert "dummy" not in str(flags)
    assert env[given["model_providers"]["mock"]["env_key"]] == "dummy-from-settings"
    file.write_text("model = ")
    with pytest.raises(BadInput, match=r"config\.toml cannot be read"):
        codex_sign_in(caller)
