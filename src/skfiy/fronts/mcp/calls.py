"""One call of a tool. It can outlive its request, to wait while the client asks the person."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from skfiy.fronts.mcp.content import failure, result_of
from skfiy.fronts.mcp.rpc import Object
from skfiy.host.connection import DaemonConnection
from skfiy.model.errors import SkfiyError

HEARTBEAT_SECONDS = 2


class _Elicited(Struct):
    action: Literal["accept", "decline", "cancel"]
    content: Object | None = None


def form(question: str) -> Object:
    """It has a field to tick, as some clients accept a form without fields unasked."""
    allow = {"type": "boolean", "title": "Allow this one action", "default": False}
    schema = {"type": "object", "properties": {"allow": allow}, "required": ["allow"]}
    return {"message": question, "requestedSchema": schema}


def decision_in(response: Raw) -> bool | None:
    """None if the person did not choose."""
    try:
        elicited = msgspec.json.decode(response, type=_Elicited)
    except (ValueError, RecursionError):
        return None
    if elicited.action == "cancel":
        return None
    return elicited.action == "accept" and (elicited.content or {}).get("allow") is True


class Call:
    def __init__(
        self, link: DaemonConnection, operation: str, arguments: Object, can_ask: bool
    ) -> None:
        self.operation, self.arguments = operation, arguments
        self._progress: Callable[[str], None] = lambda _message: None
        self._question: asyncio.Future[str] = asyncio.Future()
        self._decision: asyncio.Future[bool | None] = asyncio.Future()
        self._started = time.monotonic()
        self.task = asyncio.create_task(self._perform(link, can_ask))

    async def outcome(self, progress: Callable[[str], None]) -> Object | str:
        """The tool's result, or a question for the person. Cancelling this cancels the step."""
        self._progress = progress
        try:
            await self._wait(self._question, "Still working")
        finally:
            self._progress = lambda _message: None
        return self.task.result() if self.task.done() else self._question.result()

    async def ask(self, asking: Awaitable[Raw], progress: Callable[[str], None]) -> None:
        """Waits for the client's response, unless the question lapses first."""
        self._progress, response = progress, asyncio.ensure_future(asking)
        try:
            await self._wait(response, "Waiting for the user")
            if response.done():
                self.answer(response.result())
        finally:
            response.cancel()

    def answer(self, response: Raw) -> None:
        self._question = asyncio.Future()
        if not self._decision.done():
            self._decision.set_result(decision_in(response))

    async def _wait(self, other: asyncio.Future[Any], state: str) -> None:
        either = [self.task, other]
        try:
            while True:
                done, _ = await asyncio.wait(
                    either, timeout=HEARTBEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                if done:
                    return
                self._progress(f"{state}, after {time.monotonic() - self._started:.0f} s")
        except asyncio.CancelledError:
            self.task.cancel()
            raise

    async def _perform(self, link: DaemonConnection, can_ask: bool) -> Object:
        try:
            result = await link.call(
                self.operation,
                self.arguments,
                progress=lambda message: self._progress(message),
                ask=self._ask if can_ask else None,
            )
        except SkfiyError as error:
            return failure(error)
        return result_of(result)

    async def _ask(self, question: str) -> bool | None:
        self._decision = asyncio.Future()
        self._question.set_result(question)
        return await self._decision
