"""The plugin's files agree with the product."""

import json
import re
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from skfiy import __version__
from skfiy.fronts.mcp_tools import TOOLS
from skfiy.model.actions import Action
from skfiy.model.commands import MAX_TIMEOUT
from skfiy.model.steps import Step

CHECKOUT = Path(__file__).parents[2]
PLUGIN = CHECKOUT / "plugins" / "skfiy"
SKILL = "\n".join(page.read_text() for page in sorted(PLUGIN.glob("skills/**/*.md")))


@pytest.mark.parametrize("folder", [".codex-plugin", ".claude-plugin"])
def test_it_has_skfiys_version(folder):
    assert json.loads((PLUGIN / folder / "plugin.json").read_text())["version"] == __version__


def test_codex_passes_on_every_setting_and_waits_longer_than_a_step():
    server = json.loads((PLUGIN / ".mcp.json").read_text())["mcpServers"]["skfiy"]
    # `book` and `verify` are not tools.
    paths = [path for path in (CHECKOUT / "src").rglob("*.py") if "verify" not in path.parts]
    source = "".join(path.read_text() for path in paths)
    # One run for all of a client's sessions would be a mistake.
    settings = set(re.findall(r'"(SKFIY_[A-Z_]+)"', source)) - {"SKFIY_RUN"}
    assert "SKFIY_HOME" in settings
    assert settings <= set(server["env_vars"])
    assert server["tool_timeout_sec"] > 2 * MAX_TIMEOUT


def test_the_skills_examples_are_valid_calls():
    examples = re.findall(r"^(skfiy_\w+) +(\{.*)$", SKILL, re.MULTILINE)
    assert len(examples) >= 5
    for tool, arguments in examples:
        msgspec.json.decode(arguments, type=TOOLS[tool].command)


def test_the_skill_names_real_tools_and_arguments_and_every_action():
    assert set(re.findall(r"skfiy_\w+", SKILL)) <= set(TOOLS)
    arguments = {
        field.encode_name
        for operation in TOOLS.values()
        for field in msgspec.structs.fields(operation.command)
    }
    answers = {field.encode_name for field in msgspec.structs.fields(Step)}
    assert set(re.findall(r"`([a-z]+[A-Z]\w*)`", SKILL)) <= arguments | answers
    assert [action for action in get_args(Action) if f"`{action}`" not in SKILL] == []
