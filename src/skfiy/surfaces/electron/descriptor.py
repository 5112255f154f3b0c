"""Describes the `electron` surface: a web page together with the native window around it."""

import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from skfiy.core.descriptor import SurfaceDescriptor
from skfiy.core.launch import LaunchedProgram
from skfiy.core.plan import RunPlan, names_an_app
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.policy.rules import Policy
from skfiy.surfaces.native.descriptor import locate_app
from skfiy.surfaces.web import descriptor as web

if TYPE_CHECKING:
    from skfiy.core.surface import Surface

ELECTRON_COMMAND = re.compile(r"(^|[;&|]|\bnpx|\byarn|\bexec)\s*(\S*/)?electron(-vite)?(\s|$)")
RESOURCE_FOLDERS = ("resources", "../Resources")


def _recognizes(command: Begin, caller: Caller) -> bool:
    """Recognizes Electron by the program's name, or by the `app.asar` of a packaged app."""
    if not (command.launch and names_an_app(command, caller)):
        return False
    if ELECTRON_COMMAND.search(command.launch):
        return True
    with suppress(ValueError, IndexError, OSError):
        first = shlex.split(command.launch)[0]
        first = str(caller.path(first)) if "/" in first else first
        if program := shutil.which(first, path=caller.env.get("PATH")):
            folder = Path(program).resolve().parent
            return any((folder / place / "app.asar").is_file() for place in RESOURCE_FOLDERS)
    return False


def _locate(command: Begin, caller: Caller) -> str:
    if command.target and not command.launch:
        message = "An Electron app's page is reached through a port that is opened as it starts."
        fix = Fix(
            "Add {} COMMAND, or use {} native for one that is running.",
            Flag("launch"),
            Flag("surface"),
        )
        raise BadInput("usage", message, fix)
    return locate_app(command, caller)


async def _open(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    from skfiy.surfaces.electron.debugging import AppDebugger
    from skfiy.surfaces.electron.surface import ElectronSurface
    from skfiy.surfaces.native.desktop import DesktopConnection
    from skfiy.surfaces.native.surface import NativeFrame
    from skfiy.surfaces.web.access import RequestFilter
    from skfiy.surfaces.web.chromium.launch import make_scratch

    command = plan.began.command
    assert command.launch
    desktop = await DesktopConnection.connect(command, plan.began.run_id, caller, home, cleanup)
    debugger = AppDebugger(folder := make_scratch(caller), cleanup)
    line, env = debugger.add_flags(command.launch, desktop.environment(plan.launch_env))
    launched = LaunchedProgram(plan.secrets, cleanup)
    command = replace(command, launch=line)
    launched.run("the launched app", command, env, caller, folder)
    owners = await launched.wait_for("its debugging pipe or port", debugger.owners, caller)
    page = await debugger.attach(RequestFilter(command, plan.began.url, Policy(home, caller)))
    # Only the process that has the page counts, whatever else the command has started.
    app = await launched.wait_for("a window", lambda _: desktop.find_by_pids(owners), caller)
    return ElectronSurface(page, await desktop.open(NativeFrame, app, is_launched=True))


DESCRIPTOR = SurfaceDescriptor(
    noun="An Electron app",
    input_hint=web.DESCRIPTOR.input_hint,
    locate=_locate,
    open=_open,
    recognizes=_recognizes,
    is_desktop_app=True,
)
