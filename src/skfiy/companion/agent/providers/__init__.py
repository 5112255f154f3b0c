"""Who proposes. The caller's environment chooses."""

from skfiy.companion.agent.providers.claude_code import ClaudeCode
from skfiy.companion.agent.providers.codex import Codex
from skfiy.companion.agent.providers.endpoint import Endpoint
from skfiy.companion.agent.providers.provider import VARIABLE, Provider
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, suggest

PROVIDERS: dict[str, type[Provider]] = {
    "codex": Codex,
    "claude-code": ClaudeCode,
    "openai": Endpoint,
}


def provider_for(caller: Caller) -> Provider:
    name = caller.env.get(VARIABLE, "").strip().lower() or "codex"
    if name not in PROVIDERS:
        message = f"{VARIABLE} is {name!r}, which names no provider."
        raise BadInput("bad_setting", message, suggest(name, PROVIDERS))
    return PROVIDERS[name](caller)


def provider_readiness(caller: Caller) -> Readiness:
    return Readiness.of(lambda: str(provider_for(caller)))
