"""`--via finder`: a file manager as the hands of a plan."""

import sys

from msgspec.structs import replace

from skfiy.core.plan import RunPlan
from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import find_program
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.surfaces.files.managers import finder, thunar
from skfiy.surfaces.files.managers.manager import FileManager
from skfiy.surfaces.files.root import Root
from skfiy.surfaces.native.desktop import HostWindow, WindowLauncher


async def open_file_manager(
    root: Root, plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup
) -> FileManager:
    launcher, env = WindowLauncher(plan, caller, home, cleanup), plan.launch_env
    if sys.platform != "darwin":
        find_program("thunar", env)
        # Thunar takes only the real pointer and keys.
        launcher.begin = replace(
            launcher.begin, private_desktop=not launcher.begin.allow_foreground
        )
        window = await launcher.launch([*thunar.COMMAND, str(root.path)], env)
        return thunar.Thunar(window, root, caller.umask)
    # The preflight comes first, so that a locked desktop is never taken for a missing grant.
    desktop, events = await launcher.desktop(), finder.Events(env)
    cleanup.add("Finder's window", events.close_window)
    await events.open_window(root.path)
    window = await desktop.open(HostWindow, await desktop.find(finder.BUNDLE_ID), is_launched=True)
    return finder.Finder(window, root, caller.umask, events)
