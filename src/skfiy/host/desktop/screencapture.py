"""Decides which process may use ScreenCaptureKit, and captures the screen for all the others.

While a process that has used ScreenCaptureKit lives, the calls of a second copy of that program
can hang. So one process keeps it until it exits, and the others run macOS's `screencapture`.
"""

import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from PIL import Image

from skfiy.host.address import UnsafeFolder, check_folder
from skfiy.host.processes import output_of
from skfiy.model.elements import Box
from skfiy.model.errors import Fault
from skfiy.model.fixes import Call, Fix

PROGRAM = "/usr/sbin/screencapture"
PROGRAM_SECONDS = 6
ROUNDING_PIXELS = 4


class CaptureKitLock:
    """The lock on ScreenCaptureKit among a user's processes. The kernel releases it at exit."""

    def __init__(self, folder: str = f"/tmp/skfiy-{os.geteuid()}") -> None:
        self._folder = folder
        self._descriptor: int | None = None

    def take(self) -> bool:
        """Returns whether this process has the lock now. It does not wait."""
        with suppress(OSError, UnsafeFolder):
            if self._descriptor is None:
                os.makedirs(self._folder, 0o700, exist_ok=True)
                check_folder(self._folder)
                path = f"{self._folder}/capture-kit.lock"
                self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False


async def run_screencapture(window_id: int | None, box: Box) -> Image.Image:
    """Captures the window that has this box, or else that part of the screen."""
    region = ",".join(str(round(side)) for side in box)
    source = [f"-R{region}"] if window_id is None else ["-o", f"-l{window_id}"]
    with tempfile.TemporaryDirectory(prefix="skfiy-") as folder:
        file = Path(folder, "capture.png")
        try:
            argv = [PROGRAM, "-x", "-tpng", *source, str(file)]
            await output_of("screencapture", argv, {}, PROGRAM_SECONDS)
            with Image.open(file) as opened:
                image = opened.convert("RGB")
        except TimeoutError:
            raise capture_fault("screencapture did not answer") from None
        except (Fault, OSError) as error:
            why = error.message if isinstance(error, Fault) else "screencapture wrote none"
            raise capture_fault(why.removesuffix(".")) from None
    # The program adds attached windows, such as a popover, which would shift every box.
    if abs(image.height - image.width * box.height / box.width) > ROUNDING_PIXELS:
        raise capture_fault("another window is attached to that one, and reaches beyond it")
    return image


def capture_fault(why: str) -> Fault:
    fix = Fix("See {}.", Call("permissions"))
    return Fault("capture_failed", f"macOS gave no picture: {why}.", fix)
