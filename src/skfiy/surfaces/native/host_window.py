"""Opens the app window through which a run on files or in a terminal works, for `--via`."""

import shlex
from collections.abc import Mapping
from contextlib import suppress

import psutil
from msgspec.structs import replace

from skfiy.core.launch import LaunchedProgram
from skfiy.core.plan import RunPlan
from skfiy.host.cleanup import Cleanup
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.surfaces.native.backend import App
from skfiy.surfaces.native.opening import Desktop
from skfiy.surfaces.native.puppet import Puppet


class WindowLauncher:
    def __init__(self, plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> None:
        self._plan, self._caller, self._home, self._cleanup = plan, caller, home, cleanup
        self.begin = plan.began.command

    async def desktop(self) -> Desktop:
        run_id = self._plan.began.run_id
        return await Desktop.reach(self.begin, run_id, self._caller, self._home, self._cleanup)

    async def launch(self, argv: list[str], env: Mapping[str, str], mark: str = "") -> Puppet:
        """`mark` is in the arguments of an app that macOS starts on the command's behalf."""
        desktop, launched = await self.desktop(), LaunchedProgram(self._plan.secrets, self._cleanup)
        command = replace(self.begin, launch=f"exec {shlex.join(argv)}", launch_env=())
        launched.run("the window", command, desktop.environment(env), self._caller)

        async def find(pids: set[int]) -> App | None:
            apps = await desktop.backend.apps()
            return next((app for app in apps if app.pid in pids or _is_marked(app, mark)), None)

        app = await launched.wait_for("a window", find, self._caller)
        return await desktop.open(Puppet, app, is_launched=True)


def _is_marked(app: App, mark: str) -> bool:
    with suppress(psutil.Error):
        return bool(mark) and any(mark in word for word in psutil.Process(app.pid).cmdline())
    return False
