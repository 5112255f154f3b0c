"""Writes docs/reference.md from the commands' one definition: python -m tools.write_reference"""

from collections.abc import Iterator
from pathlib import Path

from skfiy.fronts.cli.catalogue import CommandInfo, ParameterInfo, sections

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Command reference

`python -m tools.write_reference` writes this page. Every command also takes `--json` and `--help`;
[Commands](commands.md) has what else they share.
"""


def reference() -> str:
    lines = [OPENING]
    for title, entries in sections().items():
        lines += [f"## {title}\n", *(line for entry in entries for line in _section(entry))]
    return "\n".join(lines)


def _section(entry: CommandInfo) -> Iterator[str]:
    tool = f" Over MCP it is `{entry.tool}`." if entry.tool else ""
    yield f"### {entry.name}\n\n{entry.summary}.{tool}\n"
    if entry.arguments:
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *map(_row, entry.arguments), ""])


def _row(argument: ParameterInfo) -> str:
    value = " VALUE" * (argument.takes_value and argument.name.startswith("--"))
    facts = (
        argument.description,
        ", ".join(f"`{choice}`" for choice in argument.choices),
        "required" * argument.required,
        "repeatable" * argument.repeats,
        f"default {argument.default}" if argument.default else "",
    )
    meaning = "; ".join(filter(None, facts)).replace("|", "\\|")
    return f"| `{argument.name}{value}` | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(reference())
