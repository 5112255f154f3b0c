"""A throwaway Chrome with the extension loaded and the host installed, for smokes and tests."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from skfiy.host.environment import without_secrets
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import Fault, Refused
from skfiy.surfaces.chrome import registration
from skfiy.surfaces.chrome.bridge import has_reported, read_heartbeat
from skfiy.surfaces.chrome.commands import InstallHost, UninstallHost
from skfiy.surfaces.chrome.registration import EXTENSION_FOLDER, OWN_ID, origin_for
from skfiy.surfaces.web.chromium import launch
from skfiy.surfaces.web.chromium.transport import Transport, read_pipe

START_SECONDS = 30
PROGRAMS = ("chromium", "chromium-browser", "google-chrome-for-testing")
MAC_APPS = ("Chromium", "Google Chrome for Testing")
DISABLED_FEATURES = sorted({*launch.DISABLED_FEATURES} - {"BackForwardCache", "PaintHolding"})
# Few flags, so that background tabs are slowed and pop-ups are blocked as in a user's browser.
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
    """Stands in for the user's browser. Runs use the extension, and `remote` plays the user."""

    def __init__(self, process: launch.BrowserProcess) -> None:
        def closed_error() -> Fault:
            message = f"The browser has closed. {process.last_output()}"
            return Fault("browser_failed", message, "Set SKFIY_BROWSER to another browser.")

        transport = Transport(read_pipe(process.reader), process.send, closed_error)
        self.remote = launch.RemoteControl(transport)
        self.downloads = process.scratch / "downloads"

    @classmethod
    async def start(
        cls, home: Home, caller: Caller, cleanup: Cleanup, headed: bool = False
    ) -> "DisposableChrome":
        """Returns once the extension has connected to `home`. `cleanup` ends the browser."""
        executable = await find_extension_browser(caller)
        if read_heartbeat(home.prepare())[0].state == "connected":
            message = f"A browser is connected to {home.root} already."
            raise Refused("chrome_in_use", message, "Set SKFIY_HOME to a new folder.")
        self = cls(await _launch(executable, home, caller, cleanup, headed))
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                while not has_reported(home):
                    self.remote.check_connection()
                    await asyncio.sleep(0.05)
                return self
        message = f"{executable} did not connect the extension within {START_SECONDS} s."
        raise Fault("chrome_not_connected", message, "Use Chromium or Chrome for Testing.")

    async def grant(self, *patterns: str) -> None:
        """Grants sites to the extension. Chrome does not ask about one that its settings list."""
        async with self.remote.visit("chrome://extensions/") as settings:
            for pattern in patterns:
                call = f"addHostPermission({json.dumps(OWN_ID)}, {json.dumps(pattern)})"
                await settings.evaluate(f"chrome.developerPrivate.{call}")
        async with self.remote.visit(f"{origin_for(OWN_ID)}popup.html") as popup:
            await popup.evaluate(f"chrome.permissions.request({json.dumps({'origins': patterns})})")


async def find_extension_browser(caller: Caller) -> str:
    """Finds a browser that obeys `--load-extension`, unless SKFIY_BROWSER names another."""
    apps = launch.mac_programs(MAC_APPS, caller)
    preferred = [] if caller.env.get("SKFIY_BROWSER") else [*apps, *PROGRAMS]
    found = (shutil.which(name, path=caller.env.get("PATH", os.defpath)) for name in preferred)
    executable = next(filter(None, found), None) or launch.find_browser(caller)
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
        result = subprocess.run(
            [executable, "--version"], capture_output=True, timeout=START_SECONDS, env=env
        )
    except (OSError, subprocess.TimeoutExpired):  # Starting it will give a better error.
        return ""
    return result.stdout.decode(errors="replace").strip()


async def _launch(
    executable: str, home: Home, caller: Caller, cleanup: Cleanup, headed: bool
) -> launch.BrowserProcess:
    def prepare(scratch: Path, pipe: asyncio.StreamWriter) -> list[str]:
        profile = _make_profile(scratch)
        registration.install(InstallHost(user_data_dir=str(profile)), home, caller)

        async def uninstall() -> None:
            pipe.close()
            registration.uninstall(UninstallHost(user_data_dir=str(profile)), home, caller)

        cleanup.add("the native host's manifest", uninstall)
        flags = [*FLAGS, f"--user-data-dir={profile}", f"--load-extension={EXTENSION_FOLDER}"]
        if not headed:
            flags += ["--headless", "--mute-audio", launch.MOUSE_FLAG]
        return [executable, *flags, "about:blank"]

    env = without_secrets(caller.env, Begin().credentials_env)
    return await launch.spawn_browser(prepare, env, caller, cleanup)


def _make_profile(scratch: Path) -> Path:
    settings = {
        "download": {"default_directory": str(scratch / "downloads")},
        # Without it, an unpacked extension stays off after a reload.
        "extensions": {"ui": {"developer_mode": True}},
    }
    (scratch / "profile" / "Default").mkdir(0o700, parents=True)
    (scratch / "profile" / "Default" / "Preferences").write_text(json.dumps(settings))
    return scratch / "profile"
