"""`--via`: opens the window through which a run on files or in a terminal works."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress

import psutil
from msgspec.structs import replace

from skfiy.core.launch import Launched
from skfiy.core.plan import Plan
from skfiy.host.cleanup import Cleanup
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.surfaces.files.managers import finder, thunar
from skfiy.surfaces.files.managers.manager import FileManager
from skfiy.surfaces.files.root import Root
from skfiy.surfaces.native.backend import App
from skfiy.surfaces.native.opening import Desktop
from skfiy.surfaces.native.puppet import Puppet
from skfiy.surfaces.terminal.output import Outputs
from skfiy.surfaces.terminal.session import Session
from skfiy.surfaces.terminal.shell import find_program, shell_environment
from skfiy.surfaces.terminal.window import WindowedTerminal, window_command


class Windows:
    def __init__(self, plan: Plan, caller: Caller, home: Home, cleanup: Cleanup) -> None:
        self._plan, self._caller, self._home, self._cleanup = plan, caller, home, cleanup
        self._begin = plan.began.command

    async def terminal(self, session: Session, outputs: Outputs) -> WindowedTerminal:
        attach, env = session.tmux.attach_argv, shell_environment(self._plan.launch_env)
        argv = window_command(self._begin.via or "", attach, env)
        window = await self._launch(argv, env, mark=str(session.tmux.socket))
        return WindowedTerminal(session, outputs, window)

    async def file_manager(self, root: Root) -> FileManager:
        begin, env, umask = self._begin, self._plan.launch_env, self._caller.umask
        if sys.platform != "darwin":
            find_program("thunar", env)
            # It takes only the real pointer and keys.
            self._begin = replace(begin, private_desktop=not begin.allow_foreground)
            return thunar.Thunar(
                await self._launch([*thunar.COMMAND, str(root.path)], env), root, umask
            )
        # The preflight comes first, so that a locked desktop is never taken for a missing grant.
        desktop, events = await self._reach(), finder.Events(env)
        self._cleanup.add("Finder's window", events.close_window)
        await events.open_window(root.path)
        window = await desktop.open(Puppet, await desktop.find(finder.BUNDLE_ID), is_launched=True)
        return finder.Finder(window, root, umask, events)

    async def _reach(self) -> Desktop:
        run_id = self._plan.began.run_id
        return await Desktop.reach(self._begin, run_id, self._caller, self._home, self._cleanup)

    async def _launch(self, argv: list[str], env: Mapping[str, str], mark: str = "") -> Puppet:
        """`mark` is in the arguments of an app that macOS starts on the command's behalf."""
        desktop, launched = await self._reach(), Launched(self._plan.secrets, self._cleanup)
        command = replace(self._begin, launch=f"exec {shlex.join(argv)}", launch_env=())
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
