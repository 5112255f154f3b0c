"""`codex exec`, left with no tool of its own."""

import json
from pathlib import Path
from typing import Any

import msgspec

from skfiy.companion.agent.prompts import Prompt
from skfiy.companion.agent.providers.program import ProgramProvider, event_in, scratch_folder
from skfiy.companion.agent.providers.provider import is_signed_out

FLAGS = (
    *("--json", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check"),
    *("--sandbox", "read-only", "-c", 'approval_policy="never"', "-c", 'web_search="disabled"'),
    *("-c", "analytics.enabled=false"),
)
# Its read-only sandbox would still let it read files.
FEATURES = (
    *("shell_tool", "view_image", "multi_agent", "apps", "plugins", "hooks", "goals"),
    *("image_generation", "computer_use", "browser_use", "sleep_tool", "shell_snapshot"),
    *("unbounded_connection_retries", "code_mode_host"),
)


class Detail(msgspec.Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class Event(msgspec.Struct):
    type: str = ""
    message: str = ""
    item: Detail = msgspec.field(default_factory=Detail)
    error: Detail = msgspec.field(default_factory=Detail)


class Codex(ProgramProvider):
    name, program, variable = "Codex", "codex", "SKFIY_CODEX_BIN"
    how_to_sign_in = "Run `codex login`."

    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str:
        with scratch_folder() as scratch:
            (file := scratch / "schema.json").write_text(json.dumps(schema))
            words = ["exec", *FLAGS, *await self._without_tools(scratch)]
            words += ["--output-schema", str(file), *(["--model", self._model] * bool(self._model))]
            lines, complaint = await self._run(
                [*words, "-"], "\n\n".join(prompt), scratch, self._heed
            )
        events = [event_in(line, Event) for line in lines]
        failures = [event.error.message for event in events if event.type == "turn.failed"]
        if failures or complaint:
            raise self._failure(failures[-1] if failures else complaint)
        said = [event.item.text for event in events if event.item.type == "agent_message"]
        return said[-1] if said else ""

    async def _without_tools(self, scratch: Path) -> list[str]:
        """It refuses the name of a feature that it does not have."""
        lines, complaint = await self._run(["features", "list"], "", scratch)
        known = {word.decode(errors="replace") for line in lines for word in line.split()[:1]}
        if complaint or FEATURES[0] not in known:
            raise self._failure(complaint or "its shell cannot be switched off")
        return [word for name in FEATURES if name in known for word in ("--disable", name)]

    def _heed(self, line: bytes) -> None:
        """It would go on trying for longer than anyone waits."""
        if (event := event_in(line, Event)).type == "error" and is_signed_out(event.message):
            raise self._failure(event.message)
