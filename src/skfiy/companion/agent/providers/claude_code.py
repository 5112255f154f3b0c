"""`claude --print`, left with no tool of its own."""

import json
from typing import Any

import msgspec

from skfiy.companion.agent.prompts import Prompt
from skfiy.companion.agent.providers.program import ProgramProvider, event_in, scratch_folder

FLAGS = (
    *("--print", "--output-format", "stream-json", "--verbose", "--tools", ""),
    *("--strict-mcp-config", "--safe-mode", "--restricted", "--setting-sources", ""),
    *("--no-session-persistence", "--disable-slash-commands", "--permission-mode", "dontAsk"),
)


class Event(msgspec.Struct):
    type: str = ""
    subtype: str = ""
    error_status: int | None = None
    is_error: bool = True
    result: str = ""
    structured_output: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class ClaudeCode(ProgramProvider):
    name, program, variable = "Claude Code", "claude", "SKFIY_CLAUDE_CODE_BIN"
    how_to_sign_in = "Start `claude`, and use /login."
    extra_env = {
        # Otherwise an @/path in an app's text would send that file to the model.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str | bytes:
        words = [*FLAGS, "--json-schema", json.dumps(schema)]
        words += ["--system-prompt", prompt.instructions]
        words += ["--model", self._model] * bool(self._model)
        with scratch_folder() as scratch:
            lines, complaint = await self._run(words, prompt.data, scratch, self._heed)
        events = (event_in(line, Event) for line in lines)
        last = next((event for event in events if event.type == "result"), None)
        if last and last.subtype == "error_max_structured_output_retries":
            raise self._babbling("gave no valid proposal")
        # It calls some failures a success, too.
        if not last or last.is_error:
            raise self._failure((last and last.result) or complaint or "it gave no result")
        return bytes(last.structured_output) or last.result

    def _heed(self, line: bytes) -> None:
        """It would go on trying for longer than anyone waits."""
        if event_in(line, Event).error_status == 401:
            raise self._failure("401")
