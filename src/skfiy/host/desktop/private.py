"""`--private-desktop`: a display, buses and a window manager that only one run uses."""

import asyncio
import os
import shutil
import socket
import struct
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from skfiy.host.environment import without_secrets
from skfiy.host.processes import Cleanup, ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault, disk_fault
from skfiy.model.fixes import Fix, Flag

T = TypeVar("T")

SCREEN = "1280x800x24"
START_SECONDS = 30
GRACE_SECONDS = 2
PACKAGES = {"Xvfb": "xvfb", "dbus-daemon": "dbus-daemon", "openbox": "openbox"}

REMOVED_VARIABLES = ("WAYLAND_DISPLAY", "AT_SPI_BUS_ADDRESS")
"""Variables that must be removed from an app's environment, not just emptied. Qt 6.4 exposes no
tree if AT_SPI_BUS_ADDRESS names a bus, and GTK does not look for the bus even if it is empty."""

# These override the caller's variables, which would lead a toolkit back to the user's desktop.
TOOLKIT_VARIABLES = {
    **dict.fromkeys(REMOVED_VARIABLES, ""),
    "SESSION_MANAGER": "",
    "XDG_CURRENT_DESKTOP": "",
    "XDG_SESSION_TYPE": "x11",
    "GDK_BACKEND": "x11",
    "QT_QPA_PLATFORM": "xcb",
    "NO_AT_BRIDGE": "0",
    "GTK_A11Y": "atspi",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
}

# No key is bound, so that every hotkey reaches the app.
OPENBOX_SETTINGS = """<openbox_config xmlns="http://openbox.org/3.4/rc">
  <desktops><number>1</number></desktops>
  <theme><animateIconify>no</animateIconify></theme>
  <keyboard/>
</openbox_config>
"""

_VARIABLES_BY_RUN: dict[Path, dict[str, str]] = {}


async def start_private_desktop(caller: Caller, cleanup: Cleanup) -> dict[str, str]:
    """Starts a private desktop. Returns the variables that make a program open on it."""
    check_programs(caller.env)
    try:
        # Not TMPDIR: sockets go in here, and their paths must be short.
        folder = Path(tempfile.mkdtemp(prefix="skfiy-desktop-", dir="/tmp"))
        desktop = _PrivateDesktop(folder, without_secrets(caller.env), cleanup)
        await desktop.start_display()
        await desktop.start_session_bus()
        await desktop.start_window_manager()
        await desktop.start_accessibility_bus()
    except OSError as error:
        raise disk_fault(error) from error

    async def forget() -> None:
        _VARIABLES_BY_RUN.pop(cleanup.directory, None)

    _VARIABLES_BY_RUN[cleanup.directory] = desktop.variables
    cleanup.add("the private desktop", forget)
    return desktop.variables


def private_desktop_of(run_dir: Path) -> Mapping[str, str]:
    """Returns the variables of a run's private desktop, which are empty if it has none."""
    return _VARIABLES_BY_RUN.get(run_dir, {})


def check_programs(env: Mapping[str, str]) -> None:
    """Raises an error unless the programs of a private desktop are installed."""
    if sys.platform != "linux":
        fix = "Drop it: the run then shares your desktop."
        raise BadInput("usage", Fix("{} needs Linux.", Flag("private_desktop")), fix)
    if missing := [name for name in PACKAGES if not shutil.which(name, path=env.get("PATH"))]:
        packages = " ".join(PACKAGES[name] for name in missing)
        raise _missing_program_fault(" and ".join(missing), packages)


def _missing_program_fault(what: str, packages: str) -> Fault:
    return Fault(
        "program_missing",
        f"A private desktop needs {what}, which skfiy cannot find.",
        f"On Debian or Ubuntu: sudo apt-get install {packages}",
    )


class _PrivateDesktop:
    def __init__(self, folder: Path, env: Mapping[str, str], cleanup: Cleanup) -> None:
        self._folder, self._env, self._cleanup = folder, env, cleanup
        self.variables = TOOLKIT_VARIABLES | {
            "XAUTHORITY": str(folder / "Xauthority"),
            "XDG_RUNTIME_DIR": str(folder),
        }

    async def start_display(self) -> None:
        cookies = Path(self.variables["XAUTHORITY"])
        cookies.write_bytes(_xauthority(os.urandom(16)))
        # Without -noreset the server forgets the accessibility bus when its last client leaves.
        flags = f"-displayfd 3 -screen 0 {SCREEN} -nolisten tcp -noreset -s 0 -auth".split()
        number = await self._start_and_read_line(
            "display", ["Xvfb", *flags, str(cookies)], self._folder
        )
        self.variables["DISPLAY"] = f":{number}"

    async def start_session_bus(self) -> None:
        address = f"unix:path={self._folder}/bus"
        argv = ["dbus-daemon", "--session", "--nofork", "--print-address=3", f"--address={address}"]
        self.variables["DBUS_SESSION_BUS_ADDRESS"] = address
        await self._start_and_read_line("session bus", argv)

    async def start_window_manager(self) -> None:
        settings, up = self._folder / "openbox.xml", self._folder / "up"
        settings.write_text(OPENBOX_SETTINGS)
        flags = ["--sm-disable", "--config-file", str(settings), "--startup", f"touch {up}"]
        # Openbox would parse the locale's compose table whenever typing borrows a keycode.
        argv = ["env", f"XCOMPOSEFILE={os.devnull}", "openbox", *flags]

        async def is_up() -> None:
            while not up.exists():
                await asyncio.sleep(0.01)

        await _wait_until_ready(
            "window manager", self._start_program("window manager", argv), is_up
        )

    async def start_accessibility_bus(self) -> None:
        from dbus_fast import DBusError

        from skfiy.host.desktop.dbus import switch_accessibility_on

        try:
            session = self.variables["DBUS_SESSION_BUS_ADDRESS"]
            await asyncio.wait_for(switch_accessibility_on(session), START_SECONDS)
        except DBusError as error:
            raise _missing_program_fault("the accessibility bus", "at-spi2-core") from error
        except TimeoutError as error:
            raise _start_fault("accessibility bus", "") from error

    async def _start_and_read_line(
        self, what: str, argv: list[str], folder: Path | None = None
    ) -> str:
        """Starts a program, and returns the line that it writes to descriptor 3 once ready."""
        near, far = socket.socketpair()
        with near:
            with far:
                program = self._start_program(what, argv, channel=far, folder=folder)
            near.setblocking(False)

            async def read_line() -> str:
                line = b""
                while not line.endswith(b"\n"):
                    if not (part := await asyncio.get_running_loop().sock_recv(near, 1024)):
                        raise _start_fault(what, program.output())
                    line += part
                return line.decode().strip()

            return await _wait_until_ready(what, program, read_line)

    def _start_program(
        self,
        what: str,
        argv: list[str],
        channel: socket.socket | None = None,
        folder: Path | None = None,
    ) -> ManagedProgram:
        # Switching accessibility on is stored as a setting, which must not be the person's.
        own = {"GSETTINGS_BACKEND": "memory", "XDG_CACHE_HOME": str(self._folder)}
        # The bus launcher takes even an empty WAYLAND_DISPLAY as a reason to leave X alone.
        env = {name: value for name, value in {**self._env, **self.variables}.items() if value}
        return ManagedProgram(
            f"the private desktop's {what}",
            argv,
            env=env | own,
            directory=self._folder,
            cleanup=self._cleanup,
            grace=GRACE_SECONDS,
            channel=channel,
            folder=folder,
        )


async def _wait_until_ready(
    what: str, program: ManagedProgram, wait: Callable[[], Awaitable[T]]
) -> T:
    waiting = asyncio.ensure_future(wait())
    either: list[asyncio.Future[Any]] = [waiting, program.exited]
    try:
        done, _ = await asyncio.wait(either, timeout=START_SECONDS, return_when="FIRST_COMPLETED")
    finally:
        waiting.cancel()
    if waiting not in done:
        raise _start_fault(what, program.output())
    return waiting.result()


def _start_fault(what: str, output: str) -> Fault:
    message = f"The private desktop's {what} did not start."
    if output.strip():
        message += f" It said: {output.strip()[-600:]}"
    return Fault("desktop_failed", message, "Check that /tmp is writable, then try again.")


def _xauthority(cookie: bytes) -> bytes:
    """Encodes an X authority file. Each entry is a family, host, display, scheme and cookie."""
    # An empty display matches any display number. python-xlib lacks the wildcard family.
    local, wild = 256, 65535
    fields = (socket.gethostname().encode(), b"", b"MIT-MAGIC-COOKIE-1", cookie)
    entry = b"".join(struct.pack(">H", len(field)) + field for field in fields)
    return b"".join(struct.pack(">H", family) + entry for family in (local, wild))
