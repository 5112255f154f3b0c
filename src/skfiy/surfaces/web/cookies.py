"""A named profile keeps its session cookies too, which the browser drops when it closes."""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec

from skfiy.host.storage import atomic_write
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.web.cdp import CdpError, Json, Session

FILE_NAME = "skfiy-cookies.json"
_KEPT = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "partitionKey")


class Jar(msgspec.Struct):
    cookies: list[Json]
    version: int = 1


async def restore_cookies(browser: Session, profile: Path) -> None:
    file = profile / FILE_NAME
    if file.exists():
        try:
            jar = msgspec.json.decode(file.read_bytes(), type=Jar)
            await browser.ask("Storage.setCookies", cookies=jar.cookies)
        except (msgspec.DecodeError, CdpError) as error:
            fix = "Remove that file, and sign in again."
            raise BadInput("bad_profile", f"{file} is damaged.", fix) from error


async def save_cookies(browser: Session, profile: Path) -> None:
    # After a crash there is nobody to ask, and the last run's cookies stay.
    with suppress(Fault, CdpError, TimeoutError):
        answer = await asyncio.wait_for(browser.ask("Storage.getCookies"), 5)
        cookies = [
            {key: cookie[key] for key in _KEPT if key in cookie}
            for cookie in answer["cookies"]
            if cookie["session"]
        ]
        with atomic_write(profile / FILE_NAME) as file:
            file.write(msgspec.json.encode(Jar(cookies)))
