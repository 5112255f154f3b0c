"""Describes the `native` surface: a desktop app, through its accessibility tree."""

from typing import TYPE_CHECKING
from urllib.parse import quote

from skfiy.core.descriptor import PAGE_FLAGS, SurfaceDescriptor, first_given
from skfiy.core.launch import LaunchedProgram
from skfiy.core.plan import RunPlan, names_an_app
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag

if TYPE_CHECKING:
    from skfiy.core.surface import Surface


def locate_app(command: Begin, _caller: Caller) -> str:
    """Returns an `app:` URL, which stands for the app until its window is found."""
    name = (command.target or "").strip() or (command.launch or "").strip()
    if not name:
        fix = Fix("Name a running app, or add {}.", Flag("launch"))
        raise BadInput("bad_target", "begin needs a target.", fix)
    if command.private_desktop and not command.launch:
        message = "A private desktop starts empty, so no app is running there."
        raise BadInput("usage", message, Fix("Add {} COMMAND.", Flag("launch")))
    if flag := first_given(command, PAGE_FLAGS):
        problem = Fix("{} is for web pages, not for a desktop app.", flag)
        raise BadInput("usage", problem, "Leave it out, or give a URL as the target.")
    return f"app:{quote(name if command.target else name.split()[0].rpartition('/')[2])}"


async def _open(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    from skfiy.surfaces.native.desktop import DesktopConnection
    from skfiy.surfaces.native.surface import NativeSurface

    command = plan.began.command
    desktop = await DesktopConnection.connect(command, plan.began.run_id, caller, home, cleanup)
    if not command.launch:
        app = await desktop.find(command.target or "")
        return await desktop.open(NativeSurface, app, is_launched=False)
    launched = LaunchedProgram(plan.secrets, cleanup)
    launched.run("the launched app", command, desktop.environment(plan.launch_env), caller)
    app = await launched.wait_for(
        "a window", lambda pids: desktop.find_by_pids(pids, command.target), caller
    )
    surface = await desktop.open(NativeSurface, app, is_launched=True)
    surface.follow_errors(launched)
    return surface


DESCRIPTOR = SurfaceDescriptor(
    noun="A desktop app",
    input_hint="Use the app's own menus and dialogs, with click, type and hotkey.",
    locate=locate_app,
    open=_open,
    recognizes=names_an_app,
    is_desktop_app=True,
)
