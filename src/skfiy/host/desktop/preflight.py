"""Checks whether a desktop can be used, before any input is sent."""

import os
import sys
from collections.abc import Mapping

import msgspec

from skfiy.host.desktop import blockers
from skfiy.host.desktop.grants import grant_holder, has_grants
from skfiy.host.desktop.lock import display_name
from skfiy.host.desktop.private import PACKAGES, check_programs
from skfiy.host.environment import without_secrets
from skfiy.host.processes import output_of
from skfiy.model.answers import Readiness
from skfiy.model.desktop import Blocker
from skfiy.model.errors import Fault, SkfiyError

PROBE_SECONDS = 20


async def require_ready(env: Mapping[str, str]) -> list[Blocker]:
    """Raises a Fault for the first blocker that stops a run, or else returns the blockers."""
    found = await preflight(env)
    for blocker in found:
        if blocker.stops:
            raise Fault(blocker.code, blocker.message, blocker.fix)
    return found


async def preflight(env: Mapping[str, str]) -> list[Blocker]:
    """Returns the blockers of the desktop that `env` names, root cause first."""
    if blocker := environment_blocker(env):
        return [blocker]
    # It takes a new process, as a display can hang and macOS caches a process's grants.
    probe = [sys.executable, "-P", "-m", "skfiy.host.desktop.probe", str(2 * PROBE_SECONDS)]
    try:
        output = await output_of("The desktop's check", probe, without_secrets(env), PROBE_SECONDS)
    except TimeoutError:
        return [blockers.display_frozen()]
    return [blockers.respell(each) for each in msgspec.json.decode(output, type=list[Blocker])]


def environment_blocker(env: Mapping[str, str]) -> Blocker | None:
    """Returns a blocker that the environment variables alone reveal."""
    if sys.platform != "darwin":
        if env.get("WAYLAND_DISPLAY"):
            return blockers.wayland()
        if not env.get("DISPLAY"):
            return blockers.no_display("DISPLAY is not set")
    return None


def desktop_readiness(env: Mapping[str, str]) -> dict[str, Readiness]:
    """Returns the desktop lines of `skfiy status`, without starting or connecting to anything."""
    if sys.platform == "darwin":
        return {"desktop": _grant_readiness()}
    return {"desktop": _display_readiness(env), "privateDesktop": _private_desktop_readiness(env)}


def _grant_readiness() -> Readiness:
    if has_grants():
        return Readiness(True, f"{grant_holder()} has the grants")
    return Readiness(False, f"{grant_holder()} lacks a grant.", "Run `skfiy permissions`.")


def _display_readiness(env: Mapping[str, str]) -> Readiness:
    blocker, name = environment_blocker(env), display_name(env)
    if not blocker and name.isdigit() and not os.path.exists(f"/tmp/.X11-unix/X{name}"):
        blocker = blockers.no_display(f"display :{name} has no socket")
    if blocker:
        return Readiness(False, blocker.message, blocker.fix)
    return Readiness(True, f"display {env['DISPLAY']}; `skfiy permissions` checks it in full")


def _private_desktop_readiness(env: Mapping[str, str]) -> Readiness:
    try:
        check_programs(env)
    except SkfiyError as error:
        return Readiness(False, error.message, error.fix)
    return Readiness(True, ", ".join(PACKAGES))
