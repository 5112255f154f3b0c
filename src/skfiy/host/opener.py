"""Shows a file on the caller's desktop, if there is one."""

import subprocess
import sys
import threading

from skfiy.model.caller import Caller

PATIENCE = 2


def open_on_desktop(path: str, caller: Caller) -> bool:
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
        return opener.wait(PATIENCE) == 0
    except subprocess.TimeoutExpired:
        # xdg-open may stay for as long as the browser that it started, which is the user's.
        threading.Thread(target=opener.wait, daemon=True).start()
        return True
