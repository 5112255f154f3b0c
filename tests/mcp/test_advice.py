"""Advice that can reach a tool's caller must name flags and commands through `Fix`."""

import ast
import re
from pathlib import Path

import pytest

import skfiy
from skfiy.fronts.mcp_tools import TOOLS

SOURCE = Path(skfiy.__file__).parent
FOLDERS = ["core", "model", "evidence", "policy", "host"] + [
    f"surfaces/{each.parent.name}" for each in sorted(SOURCE.glob("surfaces/*/descriptor.py"))
]
# Reports are read by people, the shell's tables are about other programs' flags, and no tool
# changes the policy or sets up Chrome.
EXEMPT = (
    "evidence/reports/",
    "policy/shell/",
    "core/policy_changes.py",
    "surfaces/chrome/registration.py",
)
FLAGS = {
    field.replace("_", "-") for tool in TOOLS.values() for field in tool.command.__struct_fields__
}
COMMANDS = "|".join(tool.name for tool in TOOLS.values())
COMMAND_LINE = re.compile(rf"\bskfiy ({COMMANDS})\b|(?<![\w'|\[-])--({'|'.join(FLAGS)})(?![\w=-])")


def sentences(path):
    tree = ast.parse(path.read_text())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and node not in docstrings and " " in node.value and "\\" not in node.value:
            yield node


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_sentence_spells_a_tool_for_the_command_line(folder):
    spelled = [
        f"{path.relative_to(SOURCE)}:{node.lineno}: {node.value}"
        for path in (SOURCE / folder).rglob("*.py")
        if not str(path.relative_to(SOURCE)).startswith(EXEMPT)
        for node in sentences(path)
        if COMMAND_LINE.search(node.value)
    ]
    assert not spelled, "\n".join(spelled)
