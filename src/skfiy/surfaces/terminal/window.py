"""The run's shell in a window of a terminal app, which skfiy opens for it alone."""

import asyncio
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace

from skfiy.core.plan import RunPlan
from skfiy.core.surface import (
    Aim,
    BeforeMoving,
    InputNotSent,
    Screenshot,
    ScreenshotWithheld,
    SharesDesktop,
    StepRefused,
)
from skfiy.host.cleanup import Cleanup
from skfiy.host.environment import find_program
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.model.intents import Intent
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import TypeText
from skfiy.surfaces.native.desktop import HostWindow, WindowLauncher
from skfiy.surfaces.terminal.output import OutputStore
from skfiy.surfaces.terminal.session import COLUMNS, ROWS, ShellSession, shell_environment
from skfiy.surfaces.terminal.surface import TerminalSurface

TITLE = "skfiy"
ARRIVAL_SECONDS = 3
PAINT_SECONDS = 0.05
MOST_TAKES = 10
# A process of its own, which restores none of the user's windows and ends with its one.
GHOSTTY = (
    "--gtk-single-instance=false",
    "--window-save-state=never",
    "--quit-after-last-window-closed=true",
    "--confirm-close-surface=false",
    f"--title={TITLE}",
    f"--window-width={COLUMNS}",
    f"--window-height={ROWS}",
)


def window_command(app: str, attach: list[str], env: Mapping[str, str]) -> list[str]:
    if app == "xterm":
        looks = ("-T", TITLE, "-fa", "Monospace", "-fs", "10", "-geometry", f"{COLUMNS}x{ROWS}")
        return [find_program(app, env), *looks, "-e", *attach]
    flags = [*GHOSTTY, f"--initial-command={shlex.join(attach)}"]
    if sys.platform == "darwin":  # There, its program only takes actions, and opens no window.
        return ["open", "-W", "-n", "-a", "Ghostty", "--args", *flags]
    try:
        return [find_program(app, env), *flags]
    except Fault as fault:
        raise Fault(fault.code, fault.message, "Install it, or use --via xterm.") from None


class WindowedTerminal(TerminalSurface, SharesDesktop):
    def __init__(self, session: ShellSession, outputs: OutputStore, window: HostWindow) -> None:
        super().__init__(session, outputs)
        self._window = window

    async def resume_after_approval(self) -> None:
        await self._window.resume_after_approval()

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        """Once the app has drawn all that it was sent. The shell's own text is what is checked."""
        last = None
        for _ in range(MOST_TAKES):
            await self._refuse_secrets(is_secret)
            picture = await self._window.unchecked_screenshot()
            await self._refuse_secrets(is_secret)
            if picture == last:
                break
            last = picture
            await asyncio.sleep(PAINT_SECONDS)
        return picture

    async def aim(self, intent: Intent, before_moving: BeforeMoving) -> Aim:
        aim = await super().aim(intent, before_moving)
        is_typed = intent.action == "run" and (intent.text or "").isprintable()
        return replace(aim, rung="foreground") if is_typed and self._window.has_consent else aim

    async def send(self, intent: Intent, aim: Aim) -> None:
        if aim.rung:
            await self._type(intent.text or "")
            self._stroke = replace(self._stroke, keys="\r")
        await super().send(intent, aim)

    async def _type(self, command: str) -> None:
        """Real keys can be lost or joined by others, so Enter waits for the very line."""
        session = self.session
        try:
            await self._window.send_inputs(TypeText(command))
        except StepRefused as refusal:
            raise InputNotSent(refusal.status, refusal.reason, refusal.fix) from None
        try:
            async with asyncio.timeout(ARRIVAL_SECONDS):
                while await session.read_line() != (command, len(command)):
                    await asyncio.sleep(PAINT_SECONDS)
        except TimeoutError:
            reason = "the window did not pass the command on as it was typed, so it was not run"
            fix = "Clear the line with `skfiy act press --key ctrl+c`."
            raise InputNotSent(Status.NOT_ENABLED, reason, fix) from None

    async def _refuse_secrets(self, is_secret: Callable[[str], bool]) -> None:
        if await self.session.shows_a_secret(is_secret):
            raise ScreenshotWithheld("a secret may be readable on screen")


async def open_window(
    session: ShellSession,
    outputs: OutputStore,
    plan: RunPlan,
    caller: Caller,
    home: Home,
    cleanup: Cleanup,
) -> WindowedTerminal:
    env = shell_environment(plan.launch_env)
    argv = window_command(plan.began.command.via or "", session.tmux.attach_argv, env)
    launcher = WindowLauncher(plan, caller, home, cleanup)
    window = await launcher.launch(argv, env, mark=str(session.tmux.socket))
    return WindowedTerminal(session, outputs, window)
