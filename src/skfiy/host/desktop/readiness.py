"""The desktops' lines in `skfiy status`. They start nothing, and connect to nothing."""

import os
import sys
from collections.abc import Mapping

from skfiy.host.desktop import blockers
from skfiy.host.desktop.lock import display_name
from skfiy.host.desktop.macos.holder import grant_holder, has_grants
from skfiy.host.desktop.preflight import at_a_glance
from skfiy.host.desktop.private import PACKAGES, check_programs
from skfiy.model.answers import Readiness
from skfiy.model.errors import SkfiyError


def desktop_readiness(env: Mapping[str, str]) -> dict[str, Readiness]:
    if sys.platform == "darwin":
        return {"desktop": _grants()}
    return {"desktop": _display(env), "privateDesktop": _programs(env)}


def _grants() -> Readiness:
    if has_grants():
        return Readiness(True, f"{grant_holder()} has the grants")
    return Readiness(False, f"{grant_holder()} lacks a grant.", "Run `skfiy permissions`.")


def _display(env: Mapping[str, str]) -> Readiness:
    blocker, name = at_a_glance(env), display_name(env)
    if not blocker and name.isdigit() and not os.path.exists(f"/tmp/.X11-unix/X{name}"):
        blocker = blockers.no_display(f"display :{name} has no socket")
    if blocker:
        return Readiness(False, blocker.message, blocker.fix)
    return Readiness(True, f"display {env['DISPLAY']}; `skfiy permissions` checks it in full")


def _programs(env: Mapping[str, str]) -> Readiness:
    try:
        check_programs(env)
    except SkfiyError as error:
        return Readiness(False, error.message, error.fix)
    return Readiness(True, ", ".join(PACKAGES))
