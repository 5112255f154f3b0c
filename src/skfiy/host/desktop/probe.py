"""Prints the desktop's blockers as JSON. `preflight` runs it, with a time limit in seconds."""

import signal
import sys

import msgspec

if sys.platform == "darwin":
    from skfiy.host.desktop.macos import find_blockers
else:
    from skfiy.host.desktop.linux import find_blockers

signal.alarm(int(sys.argv[1]))  # In case the daemon is no longer there to end it.
sys.stdout.buffer.write(msgspec.json.encode(find_blockers()))
