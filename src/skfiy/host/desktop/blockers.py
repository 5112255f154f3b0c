"""The things that can keep a run from using a desktop, each with a stable code and a fix."""

import platform
import sys

from msgspec.structs import replace

from skfiy.model.desktop import Blocker
from skfiy.model.fixes import Fix, Flag

NO_ACCESSIBILITY_BUS = "no_accessibility_bus"
SYSTEM_PROMPT_APP = "com.apple.UserNotificationCenter"
"""The bundle id of the program that shows macOS's own prompts."""
SYSTEM_PROMPT = "a prompt of macOS, such as its recurring question about screen capture,"

_PRIVACY_PANE_URL = "x-apple.systempreferences:com.apple.preference.security?Privacy_"
PANES = {
    "accessibility_denied": f"{_PRIVACY_PANE_URL}Accessibility",
    "screen_recording_denied": f"{_PRIVACY_PANE_URL}ScreenCapture",
}
"""The System Settings pane of each macOS grant, by the code of its blocker."""

_PRIVATE_DESKTOP_FLAGS = Fix("{} and {}", Flag("private_desktop"), Flag("launch"))
_OR_PRIVATE_DESKTOP = (
    Fix(", or begin with {}.", _PRIVATE_DESKTOP_FLAGS) if sys.platform == "linux" else Fix(".")
)
_FIXES = {
    "wayland_session": Fix(
        "Web runs work here, and so do native runs with {}. "
        "To share your own desktop, log in to an X11 session.",
        _PRIVATE_DESKTOP_FLAGS,
    ),
    "no_display": Fix("Run skfiy from the desktop's own session{}", _OR_PRIVATE_DESKTOP),
    "display_frozen": Fix("Wait for it or restart it{}", _OR_PRIVATE_DESKTOP),
    "session_locked": Fix(
        "Unlock it yourself, as skfiy never types into a lock screen{}", _OR_PRIVATE_DESKTOP
    ),
    "display_asleep": Fix("Wake it, and keep it awake{}", _OR_PRIVATE_DESKTOP),
    "black_screen": Fix(
        "Open the lid, connect a display, or close what covers it{}", _OR_PRIVATE_DESKTOP
    ),
    "system_prompt": Fix("Answer it yourself, as skfiy never does."),
    NO_ACCESSIBILITY_BUS: Fix(
        "Install at-spi2-core and pass DBUS_SESSION_BUS_ADDRESS on to skfiy{}", _OR_PRIVATE_DESKTOP
    ),
}


def or_private_desktop(fix: str | Fix) -> Fix:
    """Ends a fix, and offers a private desktop as another way where the system has one."""
    if sys.platform != "linux":
        return Fix("{}.", fix)
    return Fix("{}, or begin with {}.", fix, Flag("private_desktop"))


def wayland() -> Blocker:
    return _blocker(
        "wayland_session",
        "This is a Wayland session, where skfiy can neither place windows nor notice your own "
        "input.",
    )


def no_display(why: str) -> Blocker:
    return _blocker("no_display", f"There is no display to use: {why}.")


def display_frozen() -> Blocker:
    return _blocker("display_frozen", "The display does not answer.")


def locked() -> Blocker:
    return _blocker("session_locked", "The screen is locked, or another user is at it.")


def asleep() -> Blocker:
    return _blocker("display_asleep", "The display is asleep.")


def black_screen() -> Blocker:
    message = "The whole screen is black, so a screenshot would prove nothing."
    return _blocker("black_screen", message)


def no_accessibility_bus() -> Blocker:
    message = "There is no accessibility bus, so apps are read by OCR alone."
    return _blocker(NO_ACCESSIBILITY_BUS, message, stops=False)


def system_prompt() -> Blocker:
    message = f"The screen shows {SYSTEM_PROMPT} which may cover an app or take its focus."
    return _blocker("system_prompt", message, stops=False)


def accessibility_pane() -> str:
    """Returns the name under which this version of macOS lists the Accessibility grant."""
    major = platform.mac_ver()[0].partition(".")[0]
    return "Device Control and Data Access" if int(major or 0) >= 27 else "Accessibility"


def accessibility_denied(holder: str) -> Blocker:
    purpose = "read and operate other apps"
    return _grant_blocker("accessibility_denied", accessibility_pane(), purpose, holder)


def screen_recording_denied(holder: str) -> Blocker:
    return _grant_blocker(
        "screen_recording_denied", "Screen Recording", "see other apps' windows", holder
    )


def respell(blocker: Blocker) -> Blocker:
    """Rewords a blocker's fix, which another process wrote, for the calling CLI or MCP front."""
    return replace(blocker, fix=str(_FIXES.get(blocker.code, blocker.fix)))


def _blocker(code: str, message: str, stops: bool = True) -> Blocker:
    return Blocker(code, message, str(_FIXES[code]), stops)


def _grant_blocker(code: str, grant: str, purpose: str, holder: str) -> Blocker:
    return Blocker(
        code,
        f"macOS has not granted {grant} to {holder}, so skfiy cannot {purpose}.",
        f"Run `skfiy permissions --open`, switch {holder} on there, then `skfiy daemon stop`.",
    )
