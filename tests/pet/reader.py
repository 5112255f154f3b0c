"""For each process id on its input, prints that app's accessible elements as a line of JSON."""

import json
import sys

import xa11y
from Xlib.display import Display
from Xlib.error import XError

display = Display()


def corner_of(window, pid):
    """Returns the offset from Qt's window coordinates to those of the X screen."""
    root, size = display.screen().root, (window.bounds.width, window.bounds.height)
    for top in root.query_tree().children:
        for each in (top, *top.query_tree().children):
            owner, box = (
                each.get_full_property(display.get_atom("_NET_WM_PID"), 0),
                each.get_geometry(),
            )
            if owner and owner.value[0] == pid and (box.width, box.height) == size:
                corner = root.translate_coords(each, 0, 0)
                return corner.x - window.bounds.x, corner.y - window.bounds.y
    raise LookupError


def shown(element, corner):
    if not element.visible:
        return
    if box := element.bounds:
        yield {
            "role": element.role,
            "text": element.value or element.name or "",
            "name": element.name or "",
            "description": element.description or "",
            "enabled": element.enabled,
            "box": [box.x + corner[0], box.y + corner[1], box.width, box.height],
        }
    for child in element.children():
        yield from shown(child, corner)


for line in sys.stdin:
    try:
        windows = xa11y.App.by_pid(int(line), timeout=0).children()
        elements = [
            each
            for window in windows
            if window.visible
            for each in shown(window, corner_of(window, int(line)))
        ]
    except (xa11y.XA11yError, XError, LookupError):  # It has not started yet, or is changing.
        elements = []
    print(json.dumps(elements), flush=True)
