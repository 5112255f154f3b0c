"""The world in which Chromium runs a caller's script, under V8's check for side effects."""

import asyncio
from contextlib import suppress
from secrets import token_hex
from typing import Any

import msgspec

from skfiy.surfaces.web.chromium.cdp import (
    CdpError,
    CdpSession,
    Json,
    exception_text,
    without_lone_surrogates,
)
from skfiy.surfaces.web.engine import (
    BlockedByDialog,
    Dialogs,
    NodeHandle,
    ScriptHasEffects,
    ScriptRealm,
    ScriptThrew,
)
from skfiy.surfaces.web.reader import page_script

SCRIPT_WORLD = "skfiy-script"
OBJECT_GROUP = "skfiy-script"
NAMES_SECONDS = 10
_CALL = "function (name, args, ...objects) { return this[name](...JSON.parse(args), ...objects) }"
_SIDE_EFFECT = "EvalError: Possible side-effect"


class ChromiumScriptRealm(ScriptRealm):
    def __init__(self, session: CdpSession, frame_id: str, dialogs: Dialogs) -> None:
        self._session, self._frame_id, self._dialogs = session, frame_id, dialogs
        self._context = 0
        self._exports = ""
        self._page: Json = {}

    async def start(self, page: Json) -> None:
        """`page` describes the context in which the document's own scripts run."""
        # Frames share a world of the same name, and each must prepare the others' windows itself.
        where = {"frameId": self._frame_id, "worldName": f"{SCRIPT_WORLD}-{token_hex(8)}"}
        world = await self._command("Page.createIsolatedWorld", **where)
        self._context, self._page = world["executionContextId"], page
        # The parser takes itself for a CommonJS module, and so leaves no global behind.
        parser = f"const exports = {{}}, module = {{}}, acorn = exports; {page_script('acorn')}"
        source = f"(() => {{{parser}\n;{page_script('evaluate')}\nreturn api}})()"
        answer = await self._command("Runtime.evaluate", expression=source, contextId=self._context)
        self._exports = _result_of(answer)["objectId"]

    async def call(self, method: str, *args: object, node: NodeHandle | None = None) -> Any:
        objects = [await self._adopt(node, self._context)] if node else []
        return await self._call(method, args, objects)

    async def read(self, seconds: float) -> str | Json | None:
        result = await self._evaluate_checked("skfiyRead()", seconds, contextId=self._context)
        if result["type"] == "string":
            return _json_of(result)
        request: Json | None = await self._call("resolve", (), [{"objectId": result["objectId"]}])
        return request

    async def read_in_page(self, expression: str, seconds: float) -> str:
        page = self._page["uniqueId"]
        result = await self._evaluate_checked(expression, seconds, uniqueContextId=page)
        return _json_of(result)

    async def page_variables(self) -> list[str]:
        context = self._page["id"]
        declared = await self._command(
            "Runtime.globalLexicalScopeNames", executionContextId=context
        )
        names = await self.read_in_page(
            "Object.getOwnPropertyNames(globalThis).join()", NAMES_SECONDS
        )
        return [*declared["names"], *names.split(",")]

    async def write(self, function: str, node: NodeHandle | None) -> asyncio.Future[str]:
        answer = self._session.call(
            "Runtime.callFunctionOn",
            functionDeclaration=function,
            uniqueContextId=self._page["uniqueId"],
            arguments=[await self._adopt(node, self._page["id"])] if node else [],
            awaitPromise=True,
        )

        async def value() -> str:
            with suppress(CdpError):  # A script that leaves its page has no value.
                return _json_of(_result_of(await answer))
            return "null"

        return asyncio.create_task(value())

    def terminate(self) -> None:
        self._session.send("Runtime.terminateExecution")

    def release(self) -> None:
        self._session.send("Runtime.releaseObjectGroup", objectGroup=OBJECT_GROUP)

    async def _command(self, method: str, **params: Any) -> Json:
        if self._dialogs.open:
            raise BlockedByDialog
        return await self._dialogs.unless_blocked(self._session.call(method, **params))

    async def _call(self, method: str, args: tuple[object, ...], objects: list[Json]) -> Any:
        values = [{"value": method}, {"value": msgspec.json.encode(args).decode()}]
        answer = await self._command(
            "Runtime.callFunctionOn",
            functionDeclaration=_CALL,
            objectId=self._exports,
            arguments=values + objects,
            returnByValue=True,
            awaitPromise=True,
        )
        return _result_of(answer).get("value")

    async def _adopt(self, node: NodeHandle, context: int) -> Json:
        """Returns an argument for the same node in another world."""
        described = (await self._command("DOM.describeNode", objectId=node))["node"]
        where = {"backendNodeId": described["backendNodeId"], "executionContextId": context}
        resolved = await self._command("DOM.resolveNode", **where, objectGroup=OBJECT_GROUP)
        return {"objectId": resolved["object"]["objectId"]}

    async def _evaluate_checked(self, expression: str, seconds: float, **context: object) -> Json:
        try:
            # The browser's own limit does not end a long call of one of its built-in functions.
            async with asyncio.timeout(2 * seconds):
                answer = await self._command(
                    "Runtime.evaluate",
                    expression=expression,
                    **context,
                    throwOnSideEffect=True,
                    timeout=seconds * 1000,
                    silent=True,
                    objectGroup=OBJECT_GROUP,
                )
        except CdpError as error:
            if "terminated" in str(error):
                raise TimeoutError from None
            raise
        return _result_of(answer)


def _json_of(result: Json) -> str:
    """Returns the JSON that a script wrote, in which `slice` may have cut a character in half."""
    return without_lone_surrogates(str(result.get("value")).encode()).decode()


def _result_of(answer: Json) -> Json:
    if (thrown := exception_text(answer)) is None:
        result: Json = answer["result"]
        return result
    if thrown.startswith(_SIDE_EFFECT):
        raise ScriptHasEffects
    value = answer["exceptionDetails"].get("exception", {}).get("value")
    raise ScriptThrew(value if isinstance(value, str) else thrown.split("\n    at ")[0])
