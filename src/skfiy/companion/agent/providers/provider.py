"""What all providers share: the time limit, the check of a reply, and the words for a failure."""

import asyncio
import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import msgspec

from skfiy.companion.agent.prompts import Prompt
from skfiy.companion.agent.proposals import R, schema_of
from skfiy.model.caller import Caller
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Fault

VARIABLE = "SKFIY_ASSISTANT_AGENT"
TIMEOUT = f"{VARIABLE}_TIMEOUT_MS"
DEFAULT_MS, MAX_MS = 45_000, 3_600_000
MAX_REPLY = 1024 * 1024
WITHOUT_MODEL = 'Plain requests, such as "run pwd", need no provider.'
_SIGNED_OUT = re.compile(r"\b401\b|unauthori[sz]ed|not logged in|/login|api[ _-]key", re.IGNORECASE)


class Provider(ABC):
    name: ClassVar[str]
    how_to_sign_in: ClassVar[str]

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._model = self._setting(f"{VARIABLE}_MODEL")
        given = self._setting(TIMEOUT) or str(DEFAULT_MS)
        if not re.fullmatch(r"[0-9]{1,7}", given) or not 0 < int(given) <= MAX_MS:
            fix = f"Give milliseconds from 1 to {MAX_MS}, such as {DEFAULT_MS}."
            raise BadInput("bad_setting", f"{TIMEOUT} is {given!r}.", fix)
        self._seconds = int(given) / 1000

    def __str__(self) -> str:
        return f"{self.name} ({self._model})" if self._model else self.name

    @abstractmethod
    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str | bytes:
        """Gives the reply, unchecked. When it is cancelled, nothing of it goes on."""

    async def propose(self, prompt: Prompt, reply: type[R]) -> R:
        """A reply that is not valid gets one more try."""
        try:
            return await self._try(prompt, reply)
        except (msgspec.DecodeError, RecursionError) as mistake:
            prompt = prompt.after_mistake(str(mistake)[:300])
        try:
            return await self._try(prompt, reply)
        except (msgspec.DecodeError, RecursionError) as mistake:
            raise self._babbling(f"twice gave no valid proposal: {quote(str(mistake))}") from None

    async def _try(self, prompt: Prompt, reply: type[R]) -> R:
        try:
            async with asyncio.timeout(self._seconds):
                said = await self._complete(prompt, schema_of(reply))
        except TimeoutError:
            message = f"{self.name} did not answer within {self._seconds:g} s."
            fix = f"Check its connection and its sign-in, or raise {TIMEOUT}."
            raise Fault("provider_timeout", message, fix) from None
        return msgspec.json.decode(said, type=reply)

    def _setting(self, name: str) -> str:
        return self._caller.env.get(name, "").strip()

    def _failure(self, said: str) -> Fault:
        if is_signed_out(said):
            return Fault(
                "provider_signed_out", f"{self.name} is not signed in.", self.how_to_sign_in
            )
        message = f"{self.name} failed: {quote(said.strip()[-400:], 400)}."
        return Fault("provider_failed", message, f"Check that it works by itself. {WITHOUT_MODEL}")

    def _babbling(self, what: str) -> Fault:
        fix = "Try again, or use a model that follows a JSON schema."
        return Fault("provider_babbled", f"{self.name} {what}.", fix)

    def _check_size(self, size: int) -> None:
        if size > MAX_REPLY:
            raise self._babbling(f"said more than {MAX_REPLY} bytes")


def is_signed_out(said: str) -> bool:
    return bool(_SIGNED_OUT.search(said))
