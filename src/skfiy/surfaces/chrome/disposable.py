"""A browser with a profile made for the occasion, the extension loaded and the host installed."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import without_secrets
from skfiy.host.home import Home
from skfiy.host.processes import ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import Fault, Refused
from skfiy.surfaces.chrome import registration
from skfiy.surfaces.chrome.bridge import has_reported, read_beat
from skfiy.surfaces.chrome.commands import InstallHost, UninstallHost
from skfiy.surfaces.chrome.registration import FOLDER, OWN_ID, origin_for
from skfiy.surfaces.web.cdp import CdpError, Connection, Session
from skfiy.surfaces.web.chromium import launch as browsers

SECONDS = 30
LOADING = ("chromium", "chromium-browser", "google-chrome-for-testing")
LOADING_APPS = ("Chromium", "Google Chrome for Testing")
DISABLED_FEATURES = sorted({*browsers.DISABLED_FEATURES} - {"BackForwardCache", "PaintHolding"})
# Few, so that tabs behind others are slowed and pop-ups are blocked as in a user's browser.
FLAGS = (
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-field-trial-config",
    "--disable-sync",
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    "--window-size=1280,860",
)


class DisposableChrome:
    """Its `connection` stands for the person at the browser. Runs go through the extension."""

    def __init__(self, browser: browsers.Browser) -> None:
        def on_loss() -> Fault:
            message = f"The browser has closed. {browser.last_words()}"
            return Fault("browser_failed", message, "Set SKFIY_BROWSER to another browser.")

        self.connection = Connection(browser.messages(), browser.send, on_loss)
        self.downloads = browser.scratch / "downloads"

    @classmethod
    async def start(
        cls, home: Home, caller: Caller, cleanup: Cleanup, headed: bool = False
    ) -> "DisposableChrome":
        """It is connected to `home` when this returns, and `cleanup` ends it."""
        executable = await find_loading_browser(caller)
        if read_beat(home.prepare())[0].state == "connected":
            message = f"A browser is connected to {home.root} already."
            raise Refused("chrome_in_use", message, "Set SKFIY_HOME to a new folder.")
        self = cls(await _launch(executable, home, caller, cleanup, headed))
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS):
                while not has_reported(home):
                    self.connection.check()
                    await asyncio.sleep(0.05)
                return self
        message = f"{executable} did not connect the extension within {SECONDS} s."
        raise Fault("chrome_not_connected", message, "Use Chromium or Chrome for Testing.")

    @asynccontextmanager
    async def visit(self, url: str) -> AsyncIterator[Session]:
        """A tab behind the others, once its page has loaded."""
        browser = self.connection.browser
        target = await browser.ask("Target.createTarget", url=url, background=True)
        try:
            attached = await browser.ask("Target.attachToTarget", **target, flatten=True)
            session = self.connection.session(attached["sessionId"])
            await until(
                session, "location.href != 'about:blank' && document.readyState == 'complete'"
            )
            yield session
        finally:
            with suppress(CdpError):
                await browser.ask("Target.closeTarget", **target)

    async def grant(self, *patterns: str) -> None:
        """Chrome skips its question, which nothing can press, for a site in its settings."""
        async with self.visit("chrome://extensions/") as settings:
            for pattern in patterns:
                call = f"addHostPermission({json.dumps(OWN_ID)}, {json.dumps(pattern)})"
                await evaluate(settings, f"chrome.developerPrivate.{call}")
        async with self.visit(f"{origin_for(OWN_ID)}popup.html") as popup:
            await evaluate(
                popup, f"chrome.permissions.request({json.dumps({'origins': patterns})})"
            )


async def evaluate(session: Session, expression: str) -> Any:
    async with asyncio.timeout(SECONDS):
        answer = await session.ask(
            "Runtime.evaluate",
            expression=expression,
            awaitPromise=True,
            returnByValue=True,
            userGesture=True,
        )
    if details := answer.get("exceptionDetails"):
        raise CdpError(details.get("exception", {}).get("description", details["text"]))
    return answer["result"].get("value")


async def until(session: Session, expression: str) -> Any:
    async with asyncio.timeout(SECONDS):
        while True:
            with suppress(CdpError):  # The document is being replaced.
                if value := await evaluate(session, expression):
                    return value
            await asyncio.sleep(0.02)


async def find_loading_browser(caller: Caller) -> str:
    """One that heeds `--load-extension`, unless SKFIY_BROWSER names another."""
    folders = (Path("/Applications"), caller.path("~/Applications"))
    apps = [f"{f}/{app}.app/Contents/MacOS/{app}" for app in LOADING_APPS for f in folders]
    preferred = [] if caller.env.get("SKFIY_BROWSER") else [*apps, *LOADING]
    found = (shutil.which(name, path=caller.env.get("PATH", os.defpath)) for name in preferred)
    executable = next(filter(None, found), None) or browsers.find_browser(caller)
    version = await asyncio.to_thread(_version_of, executable, caller)
    if (match := re.match(r"Google Chrome (\d+)", version)) and int(match[1]) >= 137:
        raise Fault(
            "branded_chrome_load_extension_removed",
            f"{version} ignores --load-extension, so it cannot load the extension by itself.",
            "Install Chromium or Chrome for Testing, or set SKFIY_BROWSER to one. In Google "
            "Chrome, load the extension by hand: skfiy chrome extension-info",
        )
    return executable


def _version_of(executable: str, caller: Caller) -> str:
    env = without_secrets(caller.env, None)
    try:
        asked = subprocess.run(
            [executable, "--version"], capture_output=True, timeout=SECONDS, env=env
        )
    except (OSError, subprocess.TimeoutExpired):  # Starting it tells more.
        return ""
    return asked.stdout.decode(errors="replace").strip()


async def _launch(
    executable: str, home: Home, caller: Caller, cleanup: Cleanup, headed: bool
) -> browsers.Browser:
    ours, theirs = socket.socketpair()
    with theirs, ExitStack() as on_failure:
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=browsers.MAX_MESSAGE)
        on_failure.callback(writer.close)
        scratch = browsers.make_scratch(caller)
        on_failure.callback(shutil.rmtree, scratch, ignore_errors=True)
        profile = _make_profile(scratch)
        registration.install(InstallHost(user_data_dir=str(profile)), home, caller)

        async def leave() -> None:
            writer.close()
            registration.uninstall(UninstallHost(user_data_dir=str(profile)), home, caller)

        cleanup.add("the native host's manifest", leave)
        flags = [*FLAGS, f"--user-data-dir={profile}", f"--load-extension={FOLDER}"]
        flags += [] if headed else ["--headless", "--mute-audio", browsers.HAS_A_MOUSE]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        program = ManagedProgram(
            "the browser",
            [executable, *flags, "about:blank"],
            env=browsers.environment(Begin(), caller, scratch),
            directory=scratch,
            cleanup=cleanup,
            grace=0,
            folder=scratch,
            channel=theirs,
        )
        on_failure.pop_all()
    return browsers.Browser(reader, writer, scratch, None, program)


def _make_profile(scratch: Path) -> Path:
    settings = {
        "download": {"default_directory": str(scratch / "downloads")},
        # Without it, an unpacked extension stays off after a reload.
        "extensions": {"ui": {"developer_mode": True}},
    }
    (scratch / "profile" / "Default").mkdir(0o700, parents=True)
    (scratch / "profile" / "Default" / "Preferences").write_text(json.dumps(settings))
    return scratch / "profile"
