"""`apps`, `screenshot`, `ocr` and `permissions`."""

import asyncio
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from skfiy.core.operation import Service, Topic
from skfiy.host.home import private_opener
from skfiy.model.caller import Caller
from skfiy.model.desktop import (
    AppList,
    ListApps,
    OcrLine,
    OcrWord,
    Permissions,
    ReadScreen,
    ScreenshotResult,
    ScreenText,
    ShowPermissions,
    TakeScreenshot,
)
from skfiy.model.errors import BadInput, Fault, Refused, disk_fault

if TYPE_CHECKING:
    from skfiy.evidence.redaction import OcrRedactor

ASK_SECONDS = 30

topic = Topic("Look at the desktop")


@topic.operation("apps", "List the desktop's apps", read_only=True)
async def apps(command: ListApps, service: Service, caller: Caller) -> AppList:
    from skfiy.surfaces.native.screen import onlooker

    async with onlooker(command.run, service.runs, caller) as looker:
        listed = await looker.apps()
    for window in (window for app in listed for window in app.windows):
        window.title = window.title and service.runs.redact(window.title, caller)
    return AppList(listed)


@topic.operation(
    "screenshot", "Save a picture of an app's window, or of the screen", positional=("app",)
)
async def screenshot(command: TakeScreenshot, service: Service, caller: Caller) -> ScreenshotResult:
    from skfiy.surfaces.native.ocr import read_text
    from skfiy.surfaces.native.screen import onlooker

    path = _new_picture(command.out, caller)
    async with onlooker(command.run, service.runs, caller) as looker:
        sight = await looker.see(command.app)
        secrets, read = _secrets(service, caller), []
        if secrets.has_secrets:
            read = [line.text for line in await read_text(sight.picture, caller.env)]
        exact = await looker.texts(sight)
        if any(map(secrets.is_on_screen, exact)) or any(map(secrets.may_contain_secret, read)):
            message = "A secret may be readable on screen, so no screenshot was kept."
            raise Refused("secret_on_screen", message, "Hide it, or name another app.")
    try:
        with open(path, "xb", opener=private_opener) as file:
            await asyncio.to_thread(sight.picture.save, file, "PNG")
    except OSError as error:
        if not isinstance(error, FileExistsError):
            path.unlink(missing_ok=True)
        raise disk_fault(error) from error
    return ScreenshotResult(str(path), sight.box, sight.scale, sight.covered)


@topic.operation(
    "ocr", "Read the text in an app's window, or on the screen", positional=("app",), read_only=True
)
async def ocr(command: ReadScreen, service: Service, caller: Caller) -> ScreenText:
    from skfiy.surfaces.native.ocr import read_text
    from skfiy.surfaces.native.screen import onlooker

    async with onlooker(command.run, service.runs, caller) as looker:
        sight = await looker.see(command.app)
    read, lines = await read_text(sight.picture, caller.env), []
    secrets = _secrets(service, caller)
    for line in read:
        text, box = secrets.hide(line.text), sight.on_screen(line.box)
        # A secret may span words.
        words = line.words if text == line.text else []
        lines.append(OcrLine(text, box, [OcrWord(w.text, sight.on_screen(w.box)) for w in words]))
    return ScreenText(lines, sight.covered)


@topic.operation("permissions", "Show what keeps skfiy from this desktop")
async def permissions(command: ShowPermissions, _service: Service, caller: Caller) -> Permissions:
    from skfiy.host.desktop.blockers import PANES
    from skfiy.host.desktop.grants import OWN_APP, grant_holder
    from skfiy.host.desktop.preflight import preflight

    if command.open and sys.platform != "darwin":
        raise BadInput("usage", "Only macOS has such settings to open.", "Drop --open.")
    found = await preflight(caller.env)
    answer = Permissions(not any(blocker.stops for blocker in found), found)
    if sys.platform == "darwin":
        answer.holder = grant_holder()
        if answer.holder != OWN_APP:
            answer.advice = "`skfiy setup app` gives skfiy grants of its own."
    # One at a time, as System Settings shows one pane.
    if command.open and (code := next((b.code for b in found if b.code in PANES), None)):
        await _ask_for(code, caller)
    return answer


async def _ask_for(code: str, caller: Caller) -> None:
    from skfiy.host.environment import without_secrets
    from skfiy.host.processes import output_of

    argv = [sys.executable, "-P", "-m", "skfiy.host.desktop.macos", code]
    try:
        await output_of("Asking for the grant", argv, without_secrets(caller.env), ASK_SECONDS)
    except TimeoutError:
        fix = "Open Privacy & Security in it yourself."
        raise Fault("driver_failed", "System Settings did not open in time.", fix) from None


def _secrets(service: Service, caller: Caller) -> "OcrRedactor":
    from skfiy.evidence.redaction import OcrRedactor, Secrets

    of_runs = [run.secrets for run in service.runs.open_to(caller).values()]
    return OcrRedactor([*of_runs, Secrets.of_caller(caller)])


def _new_picture(given: str | None, caller: Caller) -> Path:
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() // 10**6 % 1000:03}"
    path = caller.path(given or f"screenshot-{stamp}.png")
    if path.suffix.lower() != ".png":
        raise BadInput("usage", "A screenshot is a PNG file.", "End --out with .png.")
    if path.exists():
        raise BadInput("usage", f"{path} exists, and is left as it is.", "Give another name.")
    return path
