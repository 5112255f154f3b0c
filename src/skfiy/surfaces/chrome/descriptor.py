"""Describes the `chrome` surface: pages in the user's own Chrome, through the extension."""

import re
from typing import TYPE_CHECKING

from skfiy.core.descriptor import OWN_BROWSER_FLAGS, SurfaceDescriptor, first_given
from skfiy.core.plan import RunPlan, target_url
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.surfaces.web import descriptor as web

if TYPE_CHECKING:
    from skfiy.core.surface import Surface


def _locate(command: Begin, caller: Caller) -> str:
    """Returns the target's URL, or `tab:active` or `tab:ID` for a tab that is open already."""
    if flag := first_given(command, (*OWN_BROWSER_FLAGS, "private_desktop")):
        message = Fix("{} is for a browser that skfiy starts.", flag)
        raise BadInput("usage", message, Fix("Leave it out, or use {} web.", Flag("surface")))
    target = (command.target or "").strip() or "tab:active"
    if re.fullmatch(r"tab:(active|[0-9]{1,10})", target):
        if command.launch:
            message = Fix("{} needs the server's URL as the target.", Flag("launch"))
            raise BadInput("usage", message, "Give it.")
        return target
    if target.startswith("tab:") or (url := target_url(target, caller)).startswith("file:"):
        fix = (
            "Give an http or https URL, tab:active, or tab:ID with the id in the extension's popup."
        )
        raise BadInput("bad_target", f"skfiy does not open {target!r} in your own Chrome.", fix)
    return url


async def _open(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    from skfiy.surfaces.chrome.surface import open_chrome

    return await web.open_with_server(open_chrome, plan, caller, home, cleanup)


DESCRIPTOR = SurfaceDescriptor(
    noun=web.DESCRIPTOR.noun,
    input_hint=web.DESCRIPTOR.input_hint,
    locate=_locate,
    open=_open,
    has_pages=True,
    is_users_browser=True,
)
