"""Shows a notification or opens a file on the user's desktop, if there is one."""

import asyncio
import html
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

from skfiy.model.caller import Caller

NOTIFY_SECONDS = 5
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend"

OPEN_SECONDS = 2


async def notify(title: str, text: str, env: Mapping[str, str]) -> None:
    """Shows a notification, and ignores a failure. `title` is not escaped, so must be trusted."""
    if sys.platform == "darwin":
        name, *arguments = "osascript", "-e", _APPLESCRIPT, title, text
    else:
        name, *arguments = "notify-send", "--app-name=skfiy", "--", title, html.escape(text, False)
    if program := shutil.which(name, path=env.get("PATH")):
        with suppress(OSError, subprocess.TimeoutExpired):
            await asyncio.to_thread(
                subprocess.run,
                [program, *arguments],
                env=env,
                capture_output=True,
                timeout=NOTIFY_SECONDS,
            )


def open_on_desktop(path: str, caller: Caller) -> bool:
    """Opens a file in its default app, and returns whether that worked."""
    env = caller.env
    if sys.platform == "darwin":
        program, has_desktop = "open", not env.get("SSH_CONNECTION")
    else:
        program, has_desktop = "xdg-open", bool(env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"))
    if not has_desktop:
        return False
    try:
        opener = subprocess.Popen(
            [program, path],
            env=env,
            cwd=caller.directory,
            umask=caller.umask,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return False
    try:
        return opener.wait(OPEN_SECONDS) == 0
    except subprocess.TimeoutExpired:
        # xdg-open may stay for as long as the browser that it started, which is the user's.
        threading.Thread(target=opener.wait, daemon=True).start()
        return True
