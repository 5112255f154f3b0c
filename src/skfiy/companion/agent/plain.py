"""Requests that need no model."""

import re
import shutil
from collections.abc import Mapping
from typing import NamedTuple, cast

from skfiy.companion.agent.proposals import Screenshot, Supervise
from skfiy.model.commands import TerminalApp

_PLEASE = re.compile(r"^(please,? |请|帮我)+", re.IGNORECASE)
_WHERE = r"(?:(?P<via>ghostty|xterm)|(?:a |the )?terminal|终端)"
_SCREENSHOTS = (
    r"(?:take )?(?:a )?screenshot(?: of (?:the screen|my screen|(?P<app>.+?)))?[.!]?",
    r"截(?:个|一?张)?(?:图|屏)。?",
)
_SUPERVISIONS = (r"(?:supervise |监督 ?)(?:the )?(?:tmux )?(?:session )?(?P<session>[\w-]+)[.。]?",)
_COMMANDS = (
    rf"(?:run|execute) (?P<line>.+?) in {_WHERE}[.!]?",
    rf"在 ?{_WHERE} ?[里中]?(?:运行|执行) ?(?P<line>.+?)。?",
    r"(?:run|execute) (?P<line>`[^`]+`)[.!]?",
    r"\$ (?P<line>.+)",
)
_MAYBE_COMMANDS = (r"(?:run |execute |运行 ?|执行 ?)(?P<line>.+)",)
_BARE_COMMANDS = (r"(?P<line>(?:pwd|ls|mkdir)(?: .+)?)",)
"""Programs whose names start no sentence."""


class Command(NamedTuple):
    line: str
    via: TerminalApp | None


def plain_intent(request: str, env: Mapping[str, str]) -> Command | Screenshot | Supervise | None:
    text = _PLEASE.sub("", request.strip().replace("\xa0", " "))
    if (found := _match(_SCREENSHOTS, text)) is not None:
        app = found.get("app")
        is_name = not app or re.fullmatch(r"[\w.-]+( [A-Z]\w*)*", app)
        return Screenshot(app=app) if is_name else None
    if found := _match(_SUPERVISIONS, text):
        return Supervise(session=found["session"])
    if not (found := _match((*_COMMANDS, *_MAYBE_COMMANDS, *_BARE_COMMANDS), text)):
        return None
    line = found["line"].strip()
    if quoted := re.fullmatch(r"`([^`]+)`|“([^“”]+)”", line):
        line = quoted[1] or quoted[2]
    elif not (text.startswith("$") or _starts_with_program(line, env)):
        return None  # As in "run the tests in a terminal".
    return Command(line, cast(TerminalApp | None, found.get("via", "").lower() or None))


def _starts_with_program(line: str, env: Mapping[str, str]) -> bool:
    first = next(iter(line.split()), "")
    return "/" in first or bool(shutil.which(first, path=env.get("PATH")))


def _match(patterns: tuple[str, ...], text: str) -> dict[str, str] | None:
    for pattern in patterns:
        if found := re.fullmatch(pattern, text, re.IGNORECASE):
            return {key: part for key, part in found.groupdict().items() if part}
    return None
