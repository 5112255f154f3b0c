"""Writes docs/reference.md from the catalogue of commands: python -m tools.write_reference"""

from collections.abc import Iterator
from pathlib import Path

from skfiy.fronts.cli.catalogue import CommandInfo, ParameterInfo, commands_by_topic
from skfiy.fronts.cli.help import explain, operand_legend, operand_usage, with_value
from skfiy.model.actions import ACTIONS

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Command reference

`python -m tools.write_reference` writes this page. Every command also takes `--json` and `--help`;
[Commands](commands.md) has what else they share.
"""


def reference() -> str:
    lines = [OPENING]
    for title, entries in commands_by_topic().items():
        lines += [f"## {title}\n", *(line for entry in entries for line in _section(entry))]
    return "\n".join(lines)


def _section(entry: CommandInfo) -> Iterator[str]:
    tool = f" Over MCP it is `{entry.tool}`." if entry.tool else ""
    yield f"### {entry.name}\n\n{entry.summary}.{tool}\n"
    if entry.arguments:
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *map(_row, entry.arguments), ""])
    if entry.name == "act":
        yield _actions_table()


def _row(argument: ParameterInfo) -> str:
    meaning = explain(argument, quote="`").replace("|", "\\|")
    return f"| `{with_value(argument)}` | {meaning} |"


def _actions_table() -> str:
    lines = ["| Action | Operands | Meaning |", "|---|---|---|"]
    for spec in ACTIONS.values():
        operands = f"`{operand_usage(spec)}`" if spec.operands else ""
        lines.append(f"| `{spec.name}` | {operands} | {spec.summary} |")
    return "\n".join([*lines, "", f"{operand_legend()} Operands in brackets are optional.", ""])


if __name__ == "__main__":
    PAGE.write_text(reference())
