"""Keeps a subject on macOS away from the user's own preferences, which a new HOME does not.

macOS stores them by the user's account and the app's domain. So a subject may start only if its
domain is empty, and what it has stored there is removed when it ends.
"""

import plistlib
import sys
from contextlib import suppress
from pathlib import Path
from xml.parsers.expat import ExpatError

from skfiy.host.processes import output_of
from skfiy.model.errors import BadInput, Fault

HAS_DEFAULTS = sys.platform == "darwin"
DEFAULTS = "/usr/bin/defaults"
DEFAULTS_SECONDS = 15


async def unused_domain(executable: Path) -> str:
    """Returns the domain of a program's preferences, or "" off a Mac. Raises if it has any."""
    if not HAS_DEFAULTS:
        return ""
    domain = _domain_of(executable)
    if await _has_preferences(domain):
        raise BadInput(
            "bad_config",
            f"You have preferences under {domain}, which the app would read and could overwrite.",
            "Give the test build a bundle id of its own.",
        )
    return domain


async def remove_preferences(domain: str) -> None:
    """Empties a domain that `unused_domain` returned. After a failure, the next launch refuses."""
    with suppress(Fault, OSError, TimeoutError):
        await output_of("defaults", [DEFAULTS, "delete", domain], {}, DEFAULTS_SECONDS)


def _domain_of(executable: Path) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError, ExpatError):
        info = (executable.resolve().parents[1] / "Info.plist").read_bytes()
        return str(plistlib.loads(info)["CFBundleIdentifier"])
    return executable.name


async def _has_preferences(domain: str) -> bool:
    try:
        argv = [DEFAULTS, "export", domain, "-"]
        return bool(plistlib.loads(await output_of("defaults", argv, {}, DEFAULTS_SECONDS)))
    except (TimeoutError, ValueError, ExpatError):
        message = f"macOS did not tell whether you have preferences under {domain}."
        raise Fault("launch_failed", message, f"Try: defaults read {domain}") from None
