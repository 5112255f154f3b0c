"""`--via`: shows the run's shell in a window of a terminal app that skfiy launches for it."""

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
from skfiy.host.environment import find_program
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import TypeText
from skfiy.surfaces.native.desktop import HostWindow, WindowLauncher
from skfiy.surfaces.terminal.output import OutputStore
from skfiy.surfaces.terminal.session import ShellSession, shell_environment
from skfiy.surfaces.terminal.surface import TerminalSurface
from skfiy.surfaces.terminal.tmux import COLUMNS, ROWS

TITLE = "skfiy"
ARRIVAL_SECONDS = 3
PAINT_SECONDS = 0.05
MAX_SCREENSHOTS = 10
# These start a separate process that restores no windows, and exits when its one window closes.
GHOSTTY_FLAGS = (
    "--gtk-single-instance=false",
    "--window-save-state=never",
    "--quit-after-last-window-closed=true",
    "--confirm-close-surface=false",
    f"--title={TITLE}",
    f"--window-width={COLUMNS}",
    f"--window-height={ROWS}",
)


def window_command(app: str, attach: list[str], env: Mapping[str, str]) -> list[str]:
    """Returns the command line that opens a terminal app's window and runs `attach` in it."""
    if app == "xterm":
        style = ("-T", TITLE, "-fa", "Monospace", "-fs", "10", "-geometry", f"{COLUMNS}x{ROWS}")
        return [find_program(app, env), *style, "-e", *attach]
    flags = [*GHOSTTY_FLAGS, f"--initial-command={shlex.join(attach)}"]
    if sys.platform == "darwin":  # On macOS, the ghostty program itself opens no window.
        return ["open", "-W", "-n", "-a", "Ghostty", "--args", *flags]
    try:
        return [find_program(app, env), *flags]
    except Fault as fault:
        fix = Fix("Install it, or use {} xterm.", Flag("via"))
        raise Fault(fault.code, fault.message, fix) from None


class WindowedTerminal(TerminalSurface, SharesDesktop):
    """A terminal with a window, which gives screenshots and can take real key presses."""

    def __init__(self, session: ShellSession, outputs: OutputStore, window: HostWindow) -> None:
        super().__init__(session, outputs)
        self._window = window

    async def resume_after_approval(self) -> None:
        await self._window.resume_after_approval()

    async def picture(self, is_secret: Callable[[str], bool]) -> Screenshot:
        """Takes a screenshot once the window is steady, unless the shell's text has a secret."""
        last = None
        for _ in range(MAX_SCREENSHOTS):
            await self._withhold_if_secret_shown(is_secret)
            picture = await self._window.unchecked_screenshot()
            await self._withhold_if_secret_shown(is_secret)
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
            await self._type_command(intent.text or "")
            self._pending = replace(self._pending, keys="\r")
        await super().send(intent, aim)

    async def _type_command(self, command: str) -> None:
        """Types a command on the real keyboard, and checks that exactly that reached the shell."""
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
            fix = Fix("Clear the line with {}.", Call("act", "press", key="ctrl+c"))
            raise InputNotSent(Status.NOT_ENABLED, reason, fix) from None

    async def _withhold_if_secret_shown(self, is_secret: Callable[[str], bool]) -> None:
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
