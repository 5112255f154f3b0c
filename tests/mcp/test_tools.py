import json
import re
from contextvars import copy_context
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from skfiy.fronts.mcp_tools import TOOLS, ToolSpelling, list_tools
from skfiy.model.fixes import Call, Fix, Flag, current_spelling


def test_the_list_stays_under_18_kb():
    assert len(json.dumps(list_tools(), separators=(",", ":"))) < 18_000


def test_every_client_can_take_the_names():
    assert [name for name in TOOLS if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name)] == []


def test_each_schema_is_valid_and_has_its_commands_arguments():
    for tool in list_tools():
        Draft202012Validator.check_schema(tool["inputSchema"])
        arguments = TOOLS[tool["name"]].command.__struct_encode_fields__
        assert set(tool["inputSchema"]["properties"]) == set(arguments)


def test_the_hints_are_true():
    def having(hint):
        return {tool["name"][6:] for tool in list_tools() if tool["annotations"][hint]}

    assert having("readOnlyHint") == {
        "status",
        "observe",
        "inspect",
        "supervise",
        "files_list",
    }
    assert having("destructiveHint") == {"begin", "act", "batch", "eval", "terminal_run", "files"}


def test_the_manual_names_every_tool():
    manual = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()
    assert [name for name in TOOLS if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("part", "on_the_command_line", "over_mcp"),
    [
        (
            Call("act", "click", ref="e3"),
            "`skfiy act click --ref e3`",
            'skfiy_act {"action": "click", "ref": "e3"}',
        ),
        (Call("end", all=True), "`skfiy end --all`", 'skfiy_end {"all": true}'),
        (Call("inspect"), "`skfiy inspect`", "skfiy_inspect"),
        (Call("act", help=True), "`skfiy act --help`", "skfiy_act"),
        (Flag("target_name"), "--target-name", "`targetName`"),
        (Call("approve", "a1"), "`skfiy approve a1`", "`skfiy approve a1`"),
        (
            "an app's skfiy end --all {}",
            "an app's skfiy end --all {}",
            "an app's skfiy end --all {}",
        ),
    ],
)
def test_each_front_spells_advice_in_its_own_way(part, on_the_command_line, over_mcp):
    fix, context = Fix("Try {} now.", part), copy_context()
    context.run(current_spelling.set, ToolSpelling())
    assert str(fix) == f"Try {on_the_command_line} now."
    assert context.run(str, fix) == f"Try {over_mcp} now."
