"""Choosing an item of the subject's menus by its name. It is sent once, and moves no pointer."""

import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from skfiy.surfaces.native.backend import STATUS_MENU, Backend
from skfiy.surfaces.native.snapshot import MENU_ITEMS
from skfiy.verify.config import MenuItemConfig

Press = Callable[[], Awaitable[None]]
MAX_NODES = 3000


async def find_items(
    action: MenuItemConfig, pid: int, backend: Backend, env: Mapping[str, str]
) -> list[Press]:
    """One way to press each enabled item of that name."""
    is_status = action.via == STATUS_MENU
    if is_status and sys.platform == "linux":
        from skfiy.verify.tray import find_tray_items

        return await find_tray_items(action.item, pid, env.get("DBUS_SESSION_BUS_ADDRESS", ""))
    tree = await backend.tree(pid, MAX_NODES, True, False)
    return [
        partial(backend.perform, pid, node.key, "press", "")
        for node in tree.nodes
        if node.role in MENU_ITEMS and node.name == action.item and "disabled" not in node.states
        if (node.id == STATUS_MENU) == is_status
    ]
