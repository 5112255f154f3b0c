"""Runs a caller's script in a document. The other side is page/src/evaluate/main.ts."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from skfiy.core.surface import HiddenText, PageTexts
from skfiy.host.load import load_factor
from skfiy.model.errors import BadInput, Refused
from skfiy.model.fixes import Fix, Flag
from skfiy.surfaces.web.browser import Frame, Tab
from skfiy.surfaces.web.engine import (
    EngineError,
    NodeHandle,
    ScriptHasEffects,
    ScriptRealm,
    ScriptThrew,
)
from skfiy.surfaces.web.finding import WebTarget

LOOP_SECONDS = 2
"""How long a script may keep its page from doing anything else."""
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*")


@dataclass(frozen=True)
class ScriptScope:
    """The document in which a script runs, and the element that it gets."""

    tab: Tab
    target: WebTarget | None

    @property
    def frame(self) -> Frame:
        return self.target.handle.frame if self.target else self.tab.main

    async def texts(self) -> PageTexts:
        found = await (await self._realm()).call("texts")
        in_fields = []
        for frame in list(self.tab.frames.values()):
            with suppress(EngineError):
                in_fields += await frame.reader.secret_values()
        return PageTexts(
            url=self.frame.owner_url,
            shown=[(name, text) for name, text in found["shown"]],
            stored=[(name, text) for name, text in found["stored"]],
            unshown=found["unshown"],
            in_fields=in_fields,
            has_databases=found["hasDatabases"],
        )

    async def read(
        self,
        script: str,
        hidden: Sequence[HiddenText],
        redact_variable: Callable[[Any], Any] | None,
        seconds: float,
    ) -> str:
        """Runs the script until it needs no more answers, and returns its value as JSON."""
        realm = await self._realm()
        await self.compile(script)
        names = await realm.page_variables() if redact_variable else ()
        variables = sorted(set(_IDENTIFIER.findall(script)).intersection(names))
        secrets = [
            {"value": value, "marker": marker, "isWhole": is_whole}
            for value, marker, is_whole in hidden
        ]
        arguments = script, secrets, variables, not redact_variable
        await realm.call("begin", *arguments, node=await self._node())
        limit, deadline = LOOP_SECONDS * load_factor(), time.monotonic() + seconds * load_factor()
        try:
            while time.monotonic() < deadline:
                outcome = await realm.read(limit)
                if isinstance(outcome, str):
                    return _value_of(outcome, has_variables=bool(redact_variable))
                if outcome and redact_variable:
                    copy = await realm.read_in_page(outcome["expression"], limit)
                    # The name of a variable may show that its value is a secret.
                    named = redact_variable({outcome["name"]: msgspec.json.decode(copy)})
                    await realm.call("provide", named[outcome["name"]])
        except ScriptHasEffects:
            message = "The script would change something, or calls what the browser cannot check."
            fix = Fix("Only read; or add {}, which is gated.", Flag("write"))
            raise Refused("script_has_effects", message, fix) from None
        except ScriptThrew as error:
            raise BadInput("script_error", f"The script threw {error}.", "Correct it.") from None
        except TimeoutError:
            pass
        finally:
            realm.release()
        message = "The script did not end in time."
        raise BadInput("script_timeout", message, "Check its loops, its patterns and its arrays.")

    async def compile(self, script: str) -> str:
        """Returns a function that runs the script in the page's own world."""
        compiled = await (await self._realm()).call("compile", script)
        if "error" in compiled:
            raise BadInput("script_error", f"The script has a {compiled['error']}.", "Correct it.")
        return str(compiled["writer"])

    async def start(self, script: str) -> asyncio.Future[str]:
        """Starts a script that may write. The future has its value as JSON."""
        return await (await self._realm()).write(await self.compile(script), await self._node())

    async def stop_if_looping(self, running: asyncio.Future[str]) -> None:
        realm, reader = await self._realm(), self.frame.reader
        try:
            # The page answers this call only once the script has returned or is waiting.
            await asyncio.wait_for(reader.page_info(), LOOP_SECONDS * load_factor())
        except TimeoutError:
            realm.terminate()
            running.cancel()
        except asyncio.CancelledError:
            realm.terminate()
            raise

    async def _realm(self) -> ScriptRealm:
        return await self.frame.reader.realm.script_realm()

    async def _node(self) -> NodeHandle | None:
        handle = self.target and self.target.handle
        return await handle.reader.element(handle.id) if handle else None


class _Outcome(msgspec.Struct):
    value: msgspec.Raw = msgspec.Raw(b"null")
    error: str = ""
    secret: str = ""


def _value_of(json: str, has_variables: bool) -> str:
    outcome = msgspec.json.decode(json, type=_Outcome)
    if outcome.secret:
        message = f"The script was stopped: {outcome.secret}."
        raise Refused("script_reads_secret", message, "Read what the page shows.")
    if outcome.error:
        is_variable = outcome.error.startswith("ReferenceError") and not has_variables
        fix = "A third party's variables are not given out." if is_variable else "Correct it."
        raise BadInput("script_error", f"The script threw {outcome.error}.", fix)
    return bytes(outcome.value).decode()
