"""A backend that takes its trees, events and actions from the macOS one, and the rest from X11."""

from skfiy.surfaces.native.linux import backend as linux
from skfiy.surfaces.native.macos import accessibility


async def connect():
    accessibility.CALL_SECONDS = 4
    backend, client = await linux.connect(), accessibility.Xa11yClient()
    backend.tree, backend.wait_for_change = client.tree, client.wait_for_change
    backend.perform = lambda _pid, *action: client.perform(*action)
    return backend
