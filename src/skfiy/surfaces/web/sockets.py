"""Withholds messages on sockets. The browser cannot intercept them, so the page's hooks do.

A page may talk on its socket until it has had an input, since many cannot draw themselves without.
"""

import asyncio
from contextlib import suppress

import msgspec

from skfiy.core.surface import BlockedWrite
from skfiy.model.data import Data
from skfiy.surfaces.web.cdp import CdpError, Json, Session
from skfiy.surfaces.web.interception import Interceptor

BINDING = "skfiyWithheld"
SWITCH = "globalThis[Symbol.for('skfiy.withhold')]?.(%s, %s)"
SWITCH_SECONDS = 1
"""A busy worker takes the command before its next message, so it need not be waited for."""
MAX_URL = 2000


class _Report(Data):
    method: str
    url: str
    is_own: bool


class Sockets:
    def __init__(self, interceptor: Interceptor) -> None:
        self._interceptor = interceptor
        self._contexts: dict[tuple[Session, int], bool] = {}
        """Each page's, frame's and worker's own world, and whether it withholds."""
        self._has_had_input = False
        """Since the last page load. A frame or a worker that starts then is that input's doing."""
        self.sees_all = True
        """The browser pauses the requests of new tabs, and of shared and service workers."""

    def listen(self, session: Session, target: Json) -> None:
        def on_created(event: Json) -> None:
            context = event["context"]
            facts = context.get("auxData") or {"isDefault": True}
            if not facts.get("isDefault"):
                return
            self._contexts[session, context["id"]] = False
            if target["type"] == "page" and facts.get("frameId") == target["targetId"]:
                self._has_had_input = False
            elif self._has_had_input:
                self._switch(session, context["id"], True)

        def on_destroyed(event: Json) -> None:
            self._contexts.pop((session, event["executionContextId"]), None)

        session.on(
            {
                "Runtime.executionContextCreated": on_created,
                "Runtime.executionContextDestroyed": on_destroyed,
                "Runtime.executionContextsCleared": lambda _: self.forget(session),
                "Runtime.bindingCalled": self._on_binding,
            }
        )

    def forget(self, session: Session) -> None:
        self._contexts = {key: is_on for key, is_on in self._contexts.items() if key[0] != session}

    async def before_input(self) -> None:
        is_on = self._has_had_input = self._interceptor.is_withholding
        stale = [key for key, was_on in self._contexts.items() if was_on != is_on]
        if asked := [answer for key in stale if (answer := self._switch(*key, is_on))]:
            await asyncio.wait(asked, timeout=SWITCH_SECONDS)

    def _switch(self, session: Session, context: int, is_on: bool) -> asyncio.Future[Json] | None:
        self._contexts[session, context] = is_on
        session.tell("Runtime.addBinding", name=BINDING)
        expression = SWITCH % (str(is_on).lower(), str(self.sees_all).lower())
        with suppress(CdpError):
            return session.ask("Runtime.evaluate", expression=expression, contextId=context)
        return None

    def _on_binding(self, event: Json) -> None:
        if event["name"] == BINDING:
            with suppress(msgspec.DecodeError):  # The page can call it too.
                found = msgspec.json.decode(event["payload"], type=_Report)
                is_own = found.is_own and self._interceptor.step.is_under_way
                write = BlockedWrite(found.method[:10], found.url[:MAX_URL], is_own)
                self._interceptor.note_withheld(write)
