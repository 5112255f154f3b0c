"""What the pet says while the desktop lacks something."""

from collections.abc import Callable

from skfiy.companion.pet.cards import Notice
from skfiy.host.desktop.blockers import PANES
from skfiy.model.desktop import Permissions

UNAFFECTED = "Web pages, terminals and files are not affected."


def onboarding(
    permissions: Permissions, open_settings: Callable[[], None], check_again: Callable[[], None]
) -> Notice:
    if not permissions.blockers:
        return Notice("The desktop is ready", "skfiy can see and operate your apps.")
    steps = [f"{blocker.message} {blocker.fix}" for blocker in permissions.blockers]
    is_grant = any(blocker.code in PANES for blocker in permissions.blockers)
    actions = (("Open Settings", open_settings),) * is_grant + (("Check again", check_again),)
    text = "\n\n".join(filter(None, [*steps, permissions.advice, UNAFFECTED]))
    return Notice("Before skfiy can use your apps", text, actions)
