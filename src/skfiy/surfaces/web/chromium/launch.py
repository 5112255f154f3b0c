"""Finding and starting a browser. Speaking to it is left to the caller."""

import asyncio
import os
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import without_secrets
from skfiy.host.home import Home
from skfiy.host.processes import ManagedProgram
from skfiy.host.profiles import Profile
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import Fault, disk_fault

MAX_MESSAGE = 256 * 1024 * 1024
ENVELOPE = 1024 * 1024
"""Room for all of a paused request but its body."""
SAVE_SECONDS = 10
# The browser puts a socket up to 68 bytes below this, and aborts if that path is too long for one.
MAX_TMPDIR = 34

PROGRAMS = (
    "google-chrome-stable",
    "google-chrome",
    "chromium",
    "chromium-browser",
    "microsoft-edge-stable",
    "microsoft-edge",
)
MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")

DISABLED_FEATURES = (
    "AutofillServerCommunication",
    "BackForwardCache",
    "CalculateNativeWinOcclusion",
    "DialMediaRouteProvider",
    "GlobalMediaControls",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PasswordLeakDetection",
    "Translate",
    # The address bar's hidden pages took a quarter of a cold start.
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
    # A screenshot is then the very next frame, and not the one after it.
    "--enable-features=CDPScreenshotNewSurface",
)
# Without a display, pages would be told that nothing can hover.
HAS_A_MOUSE = (
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,"
    "primaryPointerType=4,availablePointerTypes=4"
)
_NOISE = re.compile(r"dbus|crashpad|^\s*(#\d+ |\[end of stack|r\w+: |$)|cpufreq", re.IGNORECASE)
_PAUSED = re.compile(rb'\{"method":"Fetch\.requestPaused".*?\},(?="(has)?[pP]ostData":)')
_LOG_PREFIX = re.compile(r"^\[\d+:\d+:\S+\] ")


@dataclass(frozen=True)
class Browser:
    reader: asyncio.StreamReader
    """With `writer`, the DevTools pipe: JSON messages, each ended by a NUL."""
    writer: asyncio.StreamWriter
    scratch: Path
    """A private temporary folder, which goes with the browser."""
    profile: Path | None
    """A named profile's folder. Files in it whose names start with `skfiy` are kept."""
    program: ManagedProgram

    def messages(self) -> AsyncIterator[bytes]:
        return messages_of(self.reader)

    def send(self, message: bytes) -> None:
        self.writer.write(message + b"\0")

    def last_words(self) -> str:
        lines = [line for line in self.program.output().splitlines() if not _NOISE.search(line)]
        return "\n".join(_LOG_PREFIX.sub("", line) for line in lines[-6:])


async def messages_of(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    with suppress(asyncio.IncompleteReadError, OSError):
        while True:
            try:
                yield (await reader.readuntil(b"\0"))[:-1]
            except asyncio.LimitOverrunError:
                yield await _without_upload(reader)


async def _without_upload(reader: asyncio.StreamReader) -> bytes:
    """A paused request comes with all of its body, which for an upload may be any size."""
    head, end = await reader.read(ENVELOPE), b""
    start = _PAUSED.match(head)
    if not start:
        raise OSError("The browser sent too long a message.")
    while not end.endswith(b"\0"):
        try:
            piece = await reader.readuntil(b"\0")
        except asyncio.LimitOverrunError as overrun:
            piece = await reader.readexactly(overrun.consumed)
        end = end[-ENVELOPE:] + piece[-ENVELOPE:]
    return start[0] + end[end.rindex(b'"initialPriority":') : -1]


async def start_browser(
    begin: Begin, caller: Caller, home: Home, cleanup: Cleanup, more_flags: Sequence[str] = ()
) -> Browser:
    executable = find_browser(caller)
    if begin.headed:
        _require_display(caller)
    try:
        return await _start([executable, *more_flags], begin, caller, home, cleanup)
    except OSError as error:
        raise disk_fault(error) from error


def find_browser(caller: Caller) -> str:
    path = caller.env.get("PATH", os.defpath)
    if named := caller.env.get("SKFIY_BROWSER"):
        if named.rstrip("/").endswith(".app"):
            named = _inside_app(Path(named))
        candidates = [str(caller.path(named)) if "/" in named else named]
        message = f"SKFIY_BROWSER names {named!r}, which is not a program."
    else:
        folders = (Path("/Applications"), caller.path("~/Applications"))
        apps = [_inside_app(folder / f"{app}.app") for app in MAC_APPS for folder in folders]
        candidates = [*apps, *PROGRAMS] if sys.platform == "darwin" else [*PROGRAMS]
        message = "Found no Chrome, Chromium or Edge."
    for candidate in candidates:
        if found := shutil.which(candidate, path=path):
            return found
    fix = "Install Chrome, Chromium or Edge, or set SKFIY_BROWSER to its program."
    raise Fault("no_browser", message, fix)


async def _start(
    command: list[str], begin: Begin, caller: Caller, home: Home, cleanup: Cleanup
) -> Browser:
    profile = Profile(home, begin.profile) if begin.profile else None
    locks = []
    if profile:
        locks.append(await profile.acquire())
        cleanup.add(f"the profile {profile.name}", profile.release)
        profile.strip()
    ours, theirs = socket.socketpair()
    with theirs, ExitStack() as on_failure:
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=MAX_MESSAGE)
        on_failure.callback(writer.close)
        scratch = make_scratch(caller)
        on_failure.callback(shutil.rmtree, scratch, ignore_errors=True)
        program = ManagedProgram(
            "the browser",
            [*command, *_flags(begin, profile.folder if profile else scratch / "profile")],
            env=environment(begin, caller, scratch),
            directory=scratch,
            cleanup=cleanup,
            grace=0,
            folder=scratch,
            channel=theirs,
            keep_open=locks,
        )
        on_failure.pop_all()

    watch = asyncio.create_task(_clear_up_after_a_crash(program, cleanup))

    async def hang_up() -> None:
        if not program.exited.done():
            watch.cancel()
        await asyncio.wait([watch])
        writer.close()
        if profile:  # The browser saves its cookies as it closes.
            await asyncio.wait([program.exited], timeout=SAVE_SECONDS)

    cleanup.add("the browser's pipe", hang_up)
    return Browser(reader, writer, scratch, profile.folder if profile else None, program)


async def _clear_up_after_a_crash(program: ManagedProgram, cleanup: Cleanup) -> None:
    # With code 0, it may be a wrapper that has left the browser running.
    if code := await asyncio.shield(program.exited):
        cleanup.on_death(f"The browser crashed during the run, with exit code {code}.")
        with suppress(Fault, OSError):  # `end` tries again, and says what is left.
            await program.stop()


def make_scratch(caller: Caller) -> Path:
    temp = caller.path(caller.env.get("TMPDIR") or "/tmp")
    usable = len(bytes(temp)) <= MAX_TMPDIR and temp.is_dir()
    return Path(tempfile.mkdtemp(prefix="skfiy-", dir=temp if usable else "/tmp"))


def environment(begin: Begin, caller: Caller, scratch: Path) -> dict[str, str]:
    return without_secrets(caller.env, begin.credentials_env) | {
        "TMPDIR": str(scratch),
        "MAC_CHROMIUM_TMPDIR": str(scratch),
        # Crash dumps hold the page's memory, so they must go with the browser.
        "BREAKPAD_DUMP_LOCATION": str(scratch / "crashes"),
    }


def _flags(begin: Begin, user_data: Path) -> list[str]:
    flags = [*FLAGS, f"--user-data-dir={user_data}"]
    if not begin.headed:
        flags += ["--headless", "--mute-audio"]
    if not begin.headed and not begin.device:
        flags.append(HAS_A_MOUSE)
    if begin.insecure:
        flags.append("--ignore-certificate-errors")
    if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root.
        flags.append("--no-sandbox")
    return flags


def _inside_app(app: Path) -> str:
    return str(app / "Contents" / "MacOS" / app.stem)


def _require_display(caller: Caller) -> None:
    has_display = caller.env.get("DISPLAY") or caller.env.get("WAYLAND_DISPLAY")
    if sys.platform != "darwin" and not has_display:
        raise Fault("no_display", "--headed needs a display.", "Set DISPLAY, or drop --headed.")
