"""Spells the commands and flags in skfiy's advice as MCP tools and their arguments."""

import json
import re

from skfiy.fronts.mcp.tools import TOOLS
from skfiy.model.fixes import COMMAND_LINE, Call, Flag, Spelling

_NAMES = {operation.name: name for name, operation in TOOLS.items()}


def _key(flag: str) -> str:
    return re.sub(r"-(\w)", lambda found: found[1].upper(), flag.removeprefix("--"))


class ToolSpelling(Spelling):
    """Spells a flag as a tool's argument, and a command as a call of its tool if it has one."""

    def flag(self, flag: Flag) -> str:
        return f"`{_key(COMMAND_LINE.flag(flag))}`"

    def call(self, call: Call) -> str:
        if not (tool := _NAMES.get(call.operation)):
            return COMMAND_LINE.call(call)
        arguments: dict[str, object] = dict(
            zip(TOOLS[tool].positional, call.positional, strict=False)
        )
        for name, value in call.options.items():
            if name != "help":
                arguments[_key(COMMAND_LINE.flag(Flag(name)))] = value
        return f"{tool} {json.dumps(arguments)}" if arguments else tool
