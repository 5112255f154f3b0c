"""Starts one of Apple's own apps through LaunchServices, as macOS kills one that is run directly.

A launch command runs this module in place of such an app's program, with the same arguments.
"""

import os
import re
import shlex
import sys
from pathlib import Path

from skfiy.host.handover import OPEN
from skfiy.host.processes import MARK_VARIABLE

_SYSTEM_APP_COMMAND = re.compile(
    r"""(?:^|[;&|(\n])\s*(?:exec\s+)?(?=["']?/System/(?:Applications|Library/CoreServices)/)"""
)


def through_launch_services(command: str) -> str:
    """Rewrites a shell command so that it starts each of Apple's apps through this module."""
    starter = shlex.join([sys.executable, "-P", "-m", "skfiy.host.system_apps"])
    return _SYSTEM_APP_COMMAND.sub(lambda start: f"{start[0]}{starter} ", command)


def open_command(program: str, words: list[str], mark: str) -> list[str]:
    """Returns the command that starts a new instance of an app, given its bundle or its program."""
    if not (bundle := re.fullmatch(r"(.*\.app)(/|/Contents/MacOS/[^/]+)?", program)):
        return [program, *words]
    # An app in a sandbox may read only the files that LaunchServices gives it.
    documents, arguments = list[str](), list[str]()
    for previous, word in zip(["", *words], words, strict=False):
        is_setting = word.startswith("-") or previous.startswith("-")
        if not is_setting and os.path.exists(word):
            documents.append(str(Path(word).absolute()))
        else:
            arguments.append(word)
    # The app is a child of launchd, and macOS may hide its environment. Only its arguments can
    # show whose it is, and AppKit takes such a pair for a setting that lasts for one launch.
    marked = [*arguments, f"-{MARK_VARIABLE}", mark]
    return [OPEN, "-n", "-W", "-a", bundle[1], *documents, "--args", *marked]


if __name__ == "__main__":
    argv = open_command(sys.argv[1], sys.argv[2:], os.environ[MARK_VARIABLE])
    os.execv(argv[0], argv)
