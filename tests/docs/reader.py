"""Does what a reader of the manual does, with a real app in the place of localhost:3000."""

import re
import subprocess

from tests.support.cli import EXECUTABLE, TIME_LIMIT

ADDRESS = "localhost:3000"
VARYING = "|".join(
    (
        r"\d{8}-\d{6}-\w{6}|(?<=--id )\w+|\be\d+\b",  # Ids
        r"/home/ada|~/\.local/share/skfiy|(?:http://)?localhost:3000",
        r"Order \d+|\d\d:\d\d:\d\d|\w{8}-…|\(\d+ s, \d+ a minute\)|-{9,}|…",
    )
)


def shell_of(skfiy, url=ADDRESS):
    """Runs a script in that command line's directory, which is its HOME too."""
    path = f"{EXECUTABLE.parent}:{skfiy.env['PATH']}"

    def run(script, *program):
        return subprocess.run(
            [*(program or ("bash", "-e")), "-c", script.replace(ADDRESS, url)],
            env=skfiy.env | {"PATH": path, "HOME": str(skfiy.directory)},
            cwd=skfiy.directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIME_LIMIT,
        )

    return run


def assert_shown(shown, printed):
    """Each line that the manual shows must be printed, in that order."""
    lines = (".*".join(map(re.escape, re.split(VARYING, each))) for each in shown.splitlines())
    assert re.search(r"[\s\S]*?".join(lines), printed), f"Shown:\n{shown}\nPrinted:\n{printed}"


def follow(session, shell):
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        assert_shown(shown, shell(command).stdout)
