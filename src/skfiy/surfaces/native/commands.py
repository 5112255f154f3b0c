"""The commands that read a desktop outside a run: `apps`, `screenshot`, `ocr` and `permissions`."""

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
from skfiy.model.fixes import Fix, Flag

if TYPE_CHECKING:
    from skfiy.evidence.redaction import OcrRedactor

GRANT_SECONDS = 30

topic = Topic("Look at the desktop")


@topic.operation("apps", "List the desktop's apps", read_only=True)
async def apps(command: ListApps, service: Service, caller: Caller) -> AppList:
    from skfiy.surfaces.native.screen import open_viewer

    async with open_viewer(command.run, service.runs, caller) as viewer:
        listed = await viewer.apps()
    for window in (window for app in listed for window in app.windows):
        window.title = window.title and service.runs.redact(window.title, caller)
    return AppList(listed)


@topic.operation(
    "screenshot", "Save a picture of an app's window, or of the screen", positional=("app",)
)
async def screenshot(command: TakeScreenshot, service: Service, caller: Caller) -> ScreenshotResult:
    from skfiy.surfaces.native.ocr import read_text
    from skfiy.surfaces.native.screen import open_viewer

    path = _screenshot_path(command.out, caller)
    async with open_viewer(command.run, service.runs, caller) as viewer:
        capture = await viewer.capture(command.app)
        secrets, recognized = _ocr_redactor(service, caller), []
        if secrets.has_secrets:
            recognized = [line.text for line in await read_text(capture.image, caller.env)]
        exact_texts = await viewer.accessible_texts(capture)
        is_in_tree = any(map(secrets.is_on_screen, exact_texts))
        if is_in_tree or any(map(secrets.may_contain_secret, recognized)):
            message = "A secret may be readable on screen, so no screenshot was kept."
            raise Refused("secret_on_screen", message, "Hide it, or name another app.")
    try:
        with open(path, "xb", opener=private_opener) as file:
            await asyncio.to_thread(capture.image.save, file, "PNG")
    except OSError as error:
        if not isinstance(error, FileExistsError):
            path.unlink(missing_ok=True)
        raise disk_fault(error) from error
    return ScreenshotResult(str(path), capture.box, capture.scale, capture.covered)


@topic.operation(
    "ocr", "Read the text in an app's window, or on the screen", positional=("app",), read_only=True
)
async def ocr(command: ReadScreen, service: Service, caller: Caller) -> ScreenText:
    from skfiy.surfaces.native.ocr import read_text
    from skfiy.surfaces.native.screen import open_viewer

    async with open_viewer(command.run, service.runs, caller) as viewer:
        capture = await viewer.capture(command.app)
    recognized, lines = await read_text(capture.image, caller.env), []
    secrets = _ocr_redactor(service, caller)
    for line in recognized:
        text, box = secrets.hide(line.text), capture.to_screen(line.box)
        # A secret may span several words, so a redacted line lists none.
        words = line.words if text == line.text else []
        lines.append(OcrLine(text, box, [OcrWord(w.text, capture.to_screen(w.box)) for w in words]))
    return ScreenText(lines, capture.covered)


@topic.operation("permissions", "Show what keeps skfiy from this desktop")
async def permissions(command: ShowPermissions, _service: Service, caller: Caller) -> Permissions:
    from skfiy.host.desktop.blockers import PANES
    from skfiy.host.desktop.grants import OWN_APP, grant_holder
    from skfiy.host.desktop.preflight import preflight

    if command.open and sys.platform != "darwin":
        fix = Fix("Drop {}.", Flag("open"))
        raise BadInput("usage", "Only macOS has such settings to open.", fix)
    blockers = await preflight(caller.env)
    answer = Permissions(not any(blocker.stops for blocker in blockers), blockers)
    if sys.platform == "darwin":
        answer.holder = grant_holder()
        if answer.holder != OWN_APP:
            answer.advice = "Run `skfiy setup app` to give skfiy its own permissions."
    # System Settings shows one pane at a time, so only the first missing grant is requested.
    if command.open and (code := next((b.code for b in blockers if b.code in PANES), None)):
        await _request_macos_grant(code, caller)
    return answer


async def _request_macos_grant(code: str, caller: Caller) -> None:
    from skfiy.host.environment import without_secrets
    from skfiy.host.processes import output_of

    argv = [sys.executable, "-P", "-m", "skfiy.host.desktop.macos", code]
    try:
        await output_of("Asking for the grant", argv, without_secrets(caller.env), GRANT_SECONDS)
    except TimeoutError:
        fix = "Open Privacy & Security in it yourself."
        raise Fault("driver_failed", "System Settings did not open in time.", fix) from None


def _ocr_redactor(service: Service, caller: Caller) -> "OcrRedactor":
    from skfiy.evidence.redaction import OcrRedactor, Secrets

    run_secrets = [run.secrets for run in service.runs.usable_runs(caller).values()]
    return OcrRedactor([*run_secrets, Secrets.of_caller(caller)])


def _screenshot_path(given: str | None, caller: Caller) -> Path:
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() // 10**6 % 1000:03}"
    path = caller.path(given or f"screenshot-{stamp}.png")
    if path.suffix.lower() != ".png":
        fix = Fix("End {} with .png.", Flag("out"))
        raise BadInput("usage", "A screenshot is a PNG file.", fix)
    if path.exists():
        raise BadInput("usage", f"{path} exists, and is left as it is.", "Give another name.")
    return path
