"""Finds and starts a Chromium browser, and connects to it over its debugging pipe."""

import asyncio
import os
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from skfiy.core.plan import RunPlan
from skfiy.host.environment import without_secrets
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup, ManagedProgram
from skfiy.host.profiles import Profile
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import Fault, disk_fault
from skfiy.model.fixes import Fix, Flag
from skfiy.policy.origins import DEFAULT_PORTS
from skfiy.surfaces.web.access import RequestFilter
from skfiy.surfaces.web.browser import Browser
from skfiy.surfaces.web.chromium.browser import ChromiumBrowser
from skfiy.surfaces.web.chromium.cdp import CdpConnection, CdpError, CdpSession, exception_text
from skfiy.surfaces.web.chromium.transport import (
    MAX_MESSAGE,
    DeadMansSwitch,
    Transport,
    browser_closed,
    read_pipe,
)
from skfiy.surfaces.web.devices import screen_for
from skfiy.surfaces.web.storage_state import malformed_state, read_state
from skfiy.surfaces.web.surroundings import Proxy, Surroundings

START_SECONDS = 30
SCRIPT_SECONDS = 30
SAVE_SECONDS = 10
# The browser adds up to 68 bytes to TMPDIR for a socket's path, and aborts if that is too long.
MAX_TMPDIR = 34

PROGRAMS = (
    "google-chrome-stable",
    "google-chrome",
    "chromium",
    "chromium-browser",
    "microsoft-edge-stable",
    "microsoft-edge",
)
IS_MAC = sys.platform == "darwin"
# A second instance of the user's own browser gets their links and their clicks on the Dock.
MAC_APPS = ("Google Chrome for Testing", "Chromium", "Google Chrome", "Microsoft Edge")

DISABLED_FEATURES = (
    "AutofillServerCommunication",
    "BackForwardCache",
    "CalculateNativeWinOcclusion",
    "DialMediaRouteProvider",
    "GlobalMediaControls",
    "HttpsUpgrades",
    "LensOverlay",
    # Chrome would leave a copy of its app behind each time that it is killed.
    "MacAppCodeSignClone",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PasswordLeakDetection",
    "Translate",
    # The address bar's hidden pages would take a quarter of a cold start.
    "PreloadTopChromeWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
)
FLAGS = (
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    # Among other things, this keeps the password manager from offering to save.
    "--enable-automation",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-popup-blocking",
    "--disable-back-forward-cache",
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    # Only pages use the network.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-quic",
    "--disable-sync",
    "--metrics-recording-only",
    "--no-pings",
    # A page that nobody watches runs at full speed.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-renderer-backgrounding",
    "--force-color-profile=srgb",
    # A page that is given the camera or the microphone gets a test pattern and a tone.
    "--use-fake-device-for-media-stream",
    # A screenshot is then the very next frame, and not the one after it.
    "--enable-features=CDPScreenshotNewSurface",
)
# Without a display, pages would conclude that there is no mouse.
MOUSE_FLAG = (
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,"
    "primaryPointerType=4,availablePointerTypes=4"
)
_LOG_NOISE = re.compile(r"dbus|crashpad|^\s*(#\d+ |\[end of stack|r\w+: |$)|cpufreq", re.IGNORECASE)
_LOG_PREFIX = re.compile(r"^\[\d+:\d+:\S+\] ")


@dataclass(frozen=True)
class BrowserProcess:
    """A browser that skfiy has started, and its debugging pipe."""

    program: ManagedProgram
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    scratch: Path
    """A private temporary folder, which is removed when the browser ends."""

    def send(self, message: bytes) -> None:
        self.writer.write(message + b"\0")

    def last_output(self) -> str:
        lines = [line for line in self.program.output().splitlines() if not _LOG_NOISE.search(line)]
        return "\n".join(_LOG_PREFIX.sub("", line) for line in lines[-6:])


async def launch_chromium(
    plan: RunPlan, request_filter: RequestFilter, caller: Caller, home: Home, cleanup: Cleanup
) -> Browser:
    """Starts a browser for one run, and returns it with one blank tab."""
    begin, surroundings = plan.began.command, Surroundings.of(plan)
    command = [find_browser(caller), *_network_flags(request_filter.origins, surroundings.proxy)]
    if surroundings.locale:
        language = surroundings.locale.partition("-")[0]
        languages = ",".join(dict.fromkeys((surroundings.locale, language)))
        command.append(f"--accept-lang={languages}")
    if begin.headed:
        _require_display(caller)
    try:
        profile = Profile(home, begin.profile) if begin.profile else None
        process = await _start(command, begin, profile, caller, cleanup)
    except OSError as error:
        raise disk_fault(error) from error
    transport = Transport(
        read_pipe(process.reader),
        process.send,
        lambda: browser_closed("The browser has closed or crashed."),
        DeadMansSwitch(process.writer.get_extra_info("socket").fileno(), cleanup).add,
    )
    delegate = ChromiumBrowser(
        transport,
        process.scratch / "downloads",
        is_launched=True,
        gets_users_links=IS_MAC and not begin.headed,
    )
    browser = Browser(delegate, request_filter, screen_for(begin), surroundings=surroundings)
    try:
        async with asyncio.timeout(START_SECONDS):
            await browser.start()
            if profile:
                await delegate.restore_cookies(profile.folder)
                cleanup.add("the cookies", lambda: delegate.save_cookies(profile.folder))
            await delegate.apply_surroundings()
            if begin.storage_state:
                await _restore_state(browser, caller.path(begin.storage_state))
    except (Fault, CdpError, TimeoutError) as error:
        await asyncio.wait([process.program.exited], timeout=1)
        message = f"The browser did not start. {process.last_output() or 'It printed nothing.'}"
        fix = "Remove that cause, or set SKFIY_BROWSER to another browser."
        raise Fault("browser_failed", message, fix) from error
    return browser


async def _restore_state(browser: Browser, path: Path) -> None:
    state = read_state(path)
    state.hide_values(browser.surroundings.secrets)
    for each in state.origins:
        browser.on_origin_visited(each.origin)
    try:
        await browser.delegate.write_storage(state)
    except CdpError as error:
        raise malformed_state(path, str(error)) from None


def find_browser(caller: Caller) -> str:
    """Returns the path of the program that SKFIY_BROWSER names, or else of an installed browser."""
    path = caller.env.get("PATH", os.defpath)
    if named := caller.env.get("SKFIY_BROWSER"):
        if named.rstrip("/").endswith(".app"):
            named = _program_in_app(Path(named))
        candidates = [str(caller.path(named)) if "/" in named else named]
        message = f"SKFIY_BROWSER names {named!r}, which is not a program."
    else:
        apps = mac_programs(MAC_APPS, caller) if IS_MAC else []
        candidates = [*apps, *PROGRAMS]
        message = "Found no Chrome, Chromium or Edge."
    for candidate in candidates:
        if found := shutil.which(candidate, path=path):
            return found
    fix = "Install Chrome, Chromium or Edge, or set SKFIY_BROWSER to its program."
    raise Fault("no_browser", message, fix)


def mac_programs(apps: Sequence[str], caller: Caller) -> list[str]:
    """Returns the paths at which the programs of these Mac apps would be."""
    folders = (Path("/Applications"), caller.path("~/Applications"))
    return [_program_in_app(folder / f"{app}.app") for app in apps for folder in folders]


def make_scratch(caller: Caller) -> Path:
    """Creates a private temporary folder whose path is short enough for the browser's socket."""
    temp = caller.path(caller.env.get("TMPDIR") or "/tmp")
    is_usable = len(bytes(temp)) <= MAX_TMPDIR and temp.is_dir()
    return Path(tempfile.mkdtemp(prefix="skfiy-", dir=temp if is_usable else "/tmp"))


async def spawn_browser(
    prepare: Callable[[Path, asyncio.StreamWriter], list[str]],
    env: Mapping[str, str],
    caller: Caller,
    cleanup: Cleanup,
    keep_open: Sequence[int] = (),
) -> BrowserProcess:
    """Starts the command that `prepare` returns, given the scratch folder and the pipe."""
    ours, theirs = socket.socketpair()
    with theirs, ExitStack() as on_failure:
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=MAX_MESSAGE)
        on_failure.callback(writer.close)
        scratch = make_scratch(caller)
        on_failure.callback(shutil.rmtree, scratch, ignore_errors=True)
        command = prepare(scratch, writer)
        if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root.
            command.append("--no-sandbox")
        folders = {
            "TMPDIR": str(scratch),
            "MAC_CHROMIUM_TMPDIR": str(scratch),
            # Crash dumps contain the page's memory, so they must be removed with the browser.
            "BREAKPAD_DUMP_LOCATION": str(scratch / "crashes"),
        }
        program = ManagedProgram(
            "the browser",
            command,
            env={**env, **folders},
            directory=scratch,
            cleanup=cleanup,
            grace=0,
            folder=scratch,
            channel=theirs,
            keep_open=keep_open,
        )
        on_failure.pop_all()
    return BrowserProcess(program, reader, writer, scratch)


class RemoteControl:
    """Opens tabs and runs scripts in a browser directly, outside any run."""

    def __init__(self, transport: Transport) -> None:
        self.connection = CdpConnection(transport)

    def check_connection(self) -> None:
        self.connection.check()

    async def open_tab(self, url: str) -> None:
        await self.connection.root.call("Target.createTarget", url=url)

    @asynccontextmanager
    async def visit(self, url: str) -> AsyncIterator["RemoteTab"]:
        """Opens a background tab, waits until its page has loaded, and closes it afterwards."""
        root = self.connection.root
        target = await root.call("Target.createTarget", url=url, background=True)
        try:
            attached = await root.call("Target.attachToTarget", **target, flatten=True)
            tab = RemoteTab(self.connection.session(attached["sessionId"]))
            await tab.wait_for(
                "location.href != 'about:blank' && document.readyState == 'complete'"
            )
            yield tab
        finally:
            with suppress(CdpError):
                await root.call("Target.closeTarget", **target)


@dataclass(frozen=True)
class RemoteTab:
    """A tab of a `RemoteControl`."""

    session: CdpSession

    async def evaluate(self, expression: str) -> Any:
        """Evaluates the expression as if the user had just clicked, and returns its value."""
        async with asyncio.timeout(SCRIPT_SECONDS):
            answer = await self.session.call(
                "Runtime.evaluate",
                expression=expression,
                awaitPromise=True,
                returnByValue=True,
                userGesture=True,
            )
        if (thrown := exception_text(answer)) is not None:
            raise CdpError(thrown)
        return answer["result"].get("value")

    async def wait_for(self, expression: str) -> Any:
        """Evaluates the expression until its value is true, and returns that value."""
        async with asyncio.timeout(SCRIPT_SECONDS):
            while True:
                with suppress(CdpError):  # The document is being replaced.
                    if value := await self.evaluate(expression):
                        return value
                await asyncio.sleep(0.02)


async def _start(
    command: list[str], begin: Begin, profile: Profile | None, caller: Caller, cleanup: Cleanup
) -> BrowserProcess:
    locks = []
    if profile:
        locks.append(await profile.acquire())
        cleanup.add(f"the profile {profile.name}", profile.release)
        profile.strip()

    def prepare(scratch: Path, _pipe: asyncio.StreamWriter) -> list[str]:
        return [*command, *_flags(begin, profile.folder if profile else scratch / "profile")]

    env = without_secrets(caller.env, begin.credentials_env)
    process = await spawn_browser(prepare, env, caller, cleanup, locks)
    exited = process.program.exited
    crash_monitor = asyncio.create_task(_clean_up_after_crash(process.program, cleanup))

    async def close_pipe() -> None:
        if not exited.done():
            crash_monitor.cancel()
        await asyncio.wait([crash_monitor])
        process.writer.close()
        if profile:  # The browser saves its cookies as it closes.
            await asyncio.wait([exited], timeout=SAVE_SECONDS)

    cleanup.add("the browser's pipe", close_pipe)
    return process


async def _clean_up_after_crash(program: ManagedProgram, cleanup: Cleanup) -> None:
    # With exit code 0, the program may be a wrapper that has left the browser running.
    if code := await asyncio.shield(program.exited):
        cleanup.on_death(f"The browser crashed during the run, with exit code {code}.")
        with suppress(Fault, OSError):  # `end` tries again, and reports what is left.
            await program.stop()


def _flags(begin: Begin, user_data: Path) -> list[str]:
    flags = [*FLAGS, f"--user-data-dir={user_data}"]
    if not begin.headed:
        flags += ["--headless", "--mute-audio"]
    if not begin.headed and not begin.device:
        flags.append(MOUSE_FLAG)
    if begin.insecure:
        flags.append("--ignore-certificate-errors")
    return flags


def _network_flags(allowed_origins: set[str], proxy: Proxy | None) -> list[str]:
    if not proxy:
        return _host_resolver_flags(allowed_origins)
    # Without the second flag, requests to this machine would bypass the proxy.
    flags = [f"--proxy-server={proxy.scheme}://{proxy.host}", "--proxy-bypass-list=<-loopback>"]
    return flags + _host_resolver_flags({f"http://{proxy.host}"} if allowed_origins else set())


def _host_resolver_flags(allowed_origins: set[str]) -> list[str]:
    """Keeps other hosts from resolving, since WebSockets and preconnects pass no interception."""
    if not allowed_origins:
        return []
    hosts = [
        parts.netloc if parts.port else f"{parts.netloc}:{DEFAULT_PORTS[parts.scheme]}"
        for parts in map(urlsplit, sorted(allowed_origins))
        if parts.scheme in DEFAULT_PORTS
    ]
    rules = [*(f"MAP {host} {host}" for host in hosts), "MAP * ~NOTFOUND"]
    return [f"--host-resolver-rules={', '.join(rules)}"]


def _program_in_app(app: Path) -> str:
    return str(app / "Contents" / "MacOS" / app.stem)


def _require_display(caller: Caller) -> None:
    has_display = caller.env.get("DISPLAY") or caller.env.get("WAYLAND_DISPLAY")
    if not IS_MAC and not has_display:
        flag = Flag("headed")
        raise Fault(
            "no_display", Fix("{} needs a display.", flag), Fix("Set DISPLAY, or drop {}.", flag)
        )
