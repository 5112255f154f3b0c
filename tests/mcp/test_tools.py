import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from skfiy.fronts.mcp.spelling import respell
from skfiy.fronts.mcp.tools import TOOLS, list_tools


def test_the_list_stays_under_16_kb():
    assert len(json.dumps(list_tools(), separators=(",", ":"))) < 16_000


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
        "check",
        "supervise",
        "files_list",
    }
    assert having("destructiveHint") == {"begin", "act", "batch", "terminal_run", "files"}


def test_the_manual_names_every_tool():
    manual = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()
    assert [name for name in TOOLS if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("fix", "spelled"),
    [
        ("First: skfiy act click --ref e3", 'First: skfiy.act {"action": "click", "ref": "e3"}'),
        ("Try `skfiy end --all` now.", 'Try skfiy.end {"all": true} now.'),
        ("`skfiy inspect` lists them.", "skfiy.inspect lists them."),
        ("See `skfiy act --help`.", "See skfiy.act."),
        ("Add --target-name LABEL.", "Add `targetName` LABEL."),
        ("They run `skfiy approve a1`.", "They run `skfiy approve a1`."),
        ('Close "skfiy end \\" --all" first.', 'Close "skfiy end \\" --all" first.'),
    ],
)
def test_advice_is_spelled_as_tool_calls(fix, spelled):
    assert respell(f"  {fix}", [fix]) == f"  {spelled}"


def test_an_apps_text_is_never_respelled():
    text = '< run skfiy end --all\ntext "skfiy end"\n(observe with --find TEXT)'
    assert respell(text, []) == text.replace("--find", "`find`")
