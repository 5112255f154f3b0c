"""Describes the `terminal` surface: a shell in a private tmux session."""

from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from skfiy.core.descriptor import PAGE_FLAGS, SurfaceDescriptor, first_given
from skfiy.core.plan import RunPlan
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, TerminalApp
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Call, Fix

if TYPE_CHECKING:
    from skfiy.core.surface import Surface


def _locate(command: Begin, caller: Caller) -> str:
    if flag := first_given(command, ("owner", "launch", *PAGE_FLAGS)):
        raise BadInput("usage", Fix("A run in a terminal takes no {}.", flag), "Leave it out.")
    folder = caller.path(command.target or ".")
    if not folder.is_dir():
        fix = Fix("Name the folder to start in, or none. Then use {}.", Call("terminal run"))
        raise BadInput("bad_target", f"There is no folder {folder}.", fix)
    return folder.resolve().as_uri()


async def _open(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    from skfiy.surfaces.terminal.surface import TerminalSurface, open_shell

    caller = replace(caller, directory=caller.path(plan.began.command.target or "."))
    session, outputs = await open_shell(plan.launch_env, plan.secrets, caller, cleanup)
    if not plan.began.command.via:
        return TerminalSurface(session, outputs)
    from skfiy.surfaces.terminal.window import open_window

    return await open_window(session, outputs, plan, caller, home, cleanup)


DESCRIPTOR = SurfaceDescriptor(
    noun="A terminal",
    input_hint=Fix(
        "Use {}, {} or {}.", Call("terminal run"), Call("act", "type"), Call("act", "press")
    ),
    locate=_locate,
    open=_open,
    via=get_args(TerminalApp),
    works_in_folder=True,
    starts_shell=True,
)
