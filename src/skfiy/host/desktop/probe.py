"""Run by `preflight`, in the desktop's environment: prints its blockers as JSON."""

import signal
import sys

import msgspec

from skfiy.host.desktop.preflight import PROBE_SECONDS

if sys.platform == "darwin":
    from skfiy.host.desktop.macos import find_blockers
else:
    from skfiy.host.desktop.linux import find_blockers

signal.alarm(2 * PROBE_SECONDS)  # In case the daemon is no longer there to end it.
sys.stdout.buffer.write(msgspec.json.encode(find_blockers()))
