"""Starts what a run acts on. Each surface loads on use, so that no run waits for another's."""

from dataclasses import replace

import msgspec

from skfiy.core.file_wishes import root_of
from skfiy.core.launch import Launched, Server
from skfiy.core.plan import Plan
from skfiy.core.surface import Surface
from skfiy.host.cleanup import Cleanup
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.policy.rules import Policy


async def open_surface(plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    """Whatever it starts is added to `cleanup` first."""
    return await _OPENERS[plan.began.surface](plan, caller, home, cleanup)


async def _web(plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    if plan.began.surface == "chrome":
        from skfiy.surfaces.chrome.opening import open_chrome as open_pages
    else:
        from skfiy.surfaces.web.surface import open_web as open_pages

    command, url = plan.began.command, plan.began.url
    server = Server(url, plan.secrets, cleanup) if command.launch else None
    if server:
        await server.start(command, plan.launch_env, caller)
    surface = await open_pages(command, url, caller, home, cleanup)
    if server:
        await server.wait_for_port(caller)
        server.watch()
    return surface


async def _files(plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    from skfiy.surfaces.files.root import Root
    from skfiy.surfaces.files.surface import FileSurface

    root, hands = root_of(plan.began.command.target, caller), None
    if plan.began.command.via:
        from skfiy.core.windows import Windows

        hands = await Windows(plan, caller, home, cleanup).file_manager(Root(root))
    return FileSurface(root, caller, home, plan.secrets, hands)


async def _terminal(plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    from skfiy.surfaces.terminal.surface import TerminalSurface, open_shell

    caller = replace(caller, directory=caller.path(plan.began.command.target or "."))
    session, outputs = await open_shell(plan.launch_env, plan.secrets, caller, cleanup)
    if not plan.began.command.via:
        return TerminalSurface(session, outputs)
    from skfiy.core.windows import Windows

    return await Windows(plan, caller, home, cleanup).terminal(session, outputs)


async def _native(plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    from skfiy.surfaces.native.opening import Desktop
    from skfiy.surfaces.native.surface import NativeSurface

    command = plan.began.command
    desktop = await Desktop.reach(command, plan.began.run_id, caller, home, cleanup)
    if not command.launch:
        app = await desktop.find(command.target or "")
        return await desktop.open(NativeSurface, app, is_launched=False)
    launched = Launched(plan.secrets, cleanup)
    launched.run("the launched app", command, desktop.environment(plan.launch_env), caller)
    app = await launched.wait_for(
        "a window", lambda pids: desktop.among(pids, command.target), caller
    )
    return await desktop.open(NativeSurface, app, is_launched=True)


async def _electron(plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> Surface:
    from skfiy.surfaces.electron.opening import Debugging
    from skfiy.surfaces.electron.surface import ElectronSurface
    from skfiy.surfaces.native.frame import Frame
    from skfiy.surfaces.native.opening import Desktop
    from skfiy.surfaces.web.browser import make_scratch
    from skfiy.surfaces.web.fence import Fence

    command = plan.began.command
    assert command.launch
    desktop = await Desktop.reach(command, plan.began.run_id, caller, home, cleanup)
    debugging = Debugging(folder := make_scratch(caller), cleanup)
    line, env = debugging.ask_for(command.launch, desktop.environment(plan.launch_env))
    launched = Launched(plan.secrets, cleanup)
    command = msgspec.structs.replace(command, launch=line)
    launched.run("the launched app", command, env, caller, folder)
    owners = await launched.wait_for("its debugging pipe or port", debugging.owners, caller)
    page = await debugging.attach(Fence(command, plan.began.url, Policy(home, caller)))
    # Only the windows of the process that has the page, whatever else the command has started.
    app = await launched.wait_for("a window", lambda _: desktop.among(owners), caller)
    return ElectronSurface(page, await desktop.open(Frame, app, is_launched=True))


_OPENERS = {
    "web": _web,
    "chrome": _web,
    "native": _native,
    "electron": _electron,
    "terminal": _terminal,
    "files": _files,
}
