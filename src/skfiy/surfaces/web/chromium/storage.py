"""Reads and writes Chromium's cookies and site storage, without a request to any site."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

from skfiy.policy.origins import origin_of
from skfiy.surfaces.web.chromium.cdp import CdpError, CdpSession, Json, exception_text
from skfiy.surfaces.web.reader import page_script
from skfiy.surfaces.web.storage_state import Cookie, OriginStorage, StorageState

_BLANK_PAGE = {
    "responseCode": 200,
    "responseHeaders": [{"name": "Content-Type", "value": "text/html"}],
}


async def read_storage(root: CdpSession, origins: Sequence[str]) -> StorageState:
    cookies = (await root.call("Storage.getCookies"))["cookies"]
    state = StorageState([_to_cookie(each) for each in cookies], [])
    async with _hidden_page(root) as page:
        for origin in origins:
            found = await _call_at(page, origin, "readStorage()")
            storage = msgspec.convert({"origin": origin, **found}, OriginStorage)
            if storage.local_storage:
                state.origins.append(storage)
    return state


async def write_storage(root: CdpSession, state: StorageState) -> None:
    """Raises a `CdpError` that names the part that the browser refuses."""
    now = time.time()
    answers = {
        index: root.call("Storage.setCookies", cookies=[_from_cookie(cookie)])
        for index, cookie in enumerate(state.cookies)
        if cookie.expires < 0 or cookie.expires > now
    }
    for index, answer in answers.items():
        try:
            await answer
        except CdpError:
            raise CdpError(f"the browser refuses `$.cookies[{index}]`") from None
    if not state.origins:
        return
    async with _hidden_page(root) as page:
        for index, storage in enumerate(state.origins):
            # As text, since an object literal would give `__proto__` a meaning.
            argument = msgspec.json.encode(msgspec.json.encode(storage).decode()).decode()
            try:
                await _call_at(page, origin_of(storage.origin), f"writeStorage({argument})")
            except CdpError as error:
                cause = str(error).partition(":")[0]
                raise CdpError(f"the browser refuses `$.origins[{index}]` ({cause})") from None


@asynccontextmanager
async def _hidden_page(root: CdpSession) -> AsyncIterator[CdpSession]:
    """Opens a page that is no tab of the run, and on which every address is a blank document."""
    target = await root.call("Target.createTarget", url="about:blank", hidden=True, background=True)
    try:
        attached = await root.call("Target.attachToTarget", **target, flatten=True)
        page = root.connection.session(attached["sessionId"])

        def answer(event: Json) -> None:
            page.send("Fetch.fulfillRequest", requestId=event["requestId"], body="", **_BLANK_PAGE)

        page.on({"Fetch.requestPaused": answer})
        page.send("Network.enable")
        page.send("Network.setBypassServiceWorker", bypass=True)
        await page.call("Fetch.enable")
        yield page
    finally:
        with suppress(CdpError):
            await root.call("Target.closeTarget", **target)


async def _call_at(page: CdpSession, origin: str, call: str) -> Any:
    """Calls a function of the storage script in a document of that origin."""
    if error := (await page.call("Page.navigate", url=f"{origin}/")).get("errorText"):
        raise CdpError(error)
    # HSTS may have led elsewhere, and one origin's storage must never reach another.
    guard = f"if (origin !== {msgspec.json.encode(origin).decode()}) throw new URIError();"
    expression = f"{guard}{page_script('storage')}\n{call}"
    answer = await page.call(
        "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
    )
    if (thrown := exception_text(answer)) is not None:
        raise CdpError(thrown)
    return answer["result"].get("value")


def _to_cookie(found: Json) -> Cookie:
    partition = found.pop("partitionKey", None)
    cookie = msgspec.convert(found, Cookie)
    if isinstance(partition, dict):
        cookie.partition_key = partition["topLevelSite"]
        cookie.has_cross_site_ancestor = partition["hasCrossSiteAncestor"]
    return cookie


def _from_cookie(cookie: Cookie) -> Json:
    params: Json = msgspec.to_builtins(cookie)
    has_ancestor = params.pop("_crHasCrossSiteAncestor", True)
    if site := params.pop("partitionKey", None):
        params["partitionKey"] = {"topLevelSite": site, "hasCrossSiteAncestor": has_ancestor}
    if not cookie.domain:
        del params["domain"]
    if cookie.expires < 0:
        del params["expires"]
    return params
