"""The accessibility API itself, for what xa11y leaves out."""

from typing import Any

import ApplicationServices

from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import AppNotResponding, Window

# The window server and an app round a frame differently.
SLACK = 2


def limit_messages(seconds: float) -> None:
    """For the whole process, and so for xa11y too."""
    everything = ApplicationServices.AXUIElementCreateSystemWide()
    ApplicationServices.AXUIElementSetMessagingTimeout(everything, seconds)


def app(pid: int) -> Any:
    return ApplicationServices.AXUIElementCreateApplication(pid)


def get(element: Any, name: str) -> Any:
    """None if there is no such element or attribute."""
    if element is None:
        return None
    error, value = ApplicationServices.AXUIElementCopyAttributeValue(element, name, None)
    _check(error)
    return None if error else value


def get_all(element: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """In one message. Those that it lacks are left out."""
    ask = ApplicationServices.AXUIElementCopyMultipleAttributeValues
    error, values = ask(element, list(names), 0, None)
    _check(error)
    pairs = () if error else zip(names, values, strict=True)
    return {name: value for name, value in pairs if not _is_error(value)}


def put(element: Any, name: str, value: object) -> bool:
    """Says whether the element took it."""
    error = ApplicationServices.AXUIElementSetAttributeValue(element, name, value)
    _check(error)
    return not error


def can_put(element: Any, name: str) -> bool:
    error, settable = ApplicationServices.AXUIElementIsAttributeSettable(element, name, None)
    _check(error)
    return not error and bool(settable)


def act(element: Any, action: str) -> None:
    _check(ApplicationServices.AXUIElementPerformAction(element, action))


def pid_of(element: Any) -> int:
    error, pid = ApplicationServices.AXUIElementGetPid(element, None)
    return 0 if error else int(pid)


def box_of(element: Any) -> Box | None:
    return box_in(get_all(element, ("AXPosition", "AXSize"))) if element is not None else None


def box_in(attributes: dict[str, Any]) -> Box | None:
    place = _unpack(attributes.get("AXPosition"), ApplicationServices.kAXValueTypeCGPoint)
    size = _unpack(attributes.get("AXSize"), ApplicationServices.kAXValueTypeCGSize)
    return Box(*map(int, (*place, *size))) if place and size and any(size) else None


def selection_of(element: Any) -> tuple[int, int] | None:
    """Its start and length, in UTF-16 units."""
    found = _unpack(get(element, "AXSelectedTextRange"), ApplicationServices.kAXValueTypeCFRange)
    return (found[0], found[1]) if found else None


def select(element: Any, start: int, length: int) -> None:
    span = ApplicationServices.AXValueCreate(
        ApplicationServices.kAXValueTypeCFRange, (start, length)
    )
    put(element, "AXSelectedTextRange", span)


def is_at(box: Box | None, other: Box) -> bool:
    return box is not None and all(abs(a - b) <= SLACK for a, b in zip(box, other, strict=True))


def sheets_of(window: Any) -> list[Any]:
    """A sheet can have one of its own, such as the question whether to replace a file."""
    sheets = [c for c in get(window, "AXChildren") or () if get(c, "AXRole") == "AXSheet"]
    return [each for sheet in sheets for each in (sheet, *sheets_of(sheet))]


def window_element(window: Window) -> Any:
    """The window server's id means nothing to an app, so its frame and title must find it."""
    windows = list(get(app(window.pid), "AXWindows") or ())
    sheets = [sheet for parent in windows for sheet in sheets_of(parent)]
    found = [element for element in windows + sheets if is_at(box_of(element), window.box)]
    if len(found) > 1:
        found = [element for element in found if get(element, "AXTitle") == window.title]
    return found[0] if len(found) == 1 else None


def _unpack(value: Any, kind: int) -> tuple[Any, ...] | None:
    if not isinstance(value, ApplicationServices.AXValueRef):
        return None
    unpacked, content = ApplicationServices.AXValueGetValue(value, kind, None)
    return tuple(content) if unpacked else None


def _is_error(value: Any) -> bool:
    return value is None or (
        isinstance(value, ApplicationServices.AXValueRef)
        and ApplicationServices.AXValueGetType(value) == ApplicationServices.kAXValueTypeAXError
    )


def _check(error: int) -> None:
    if error == ApplicationServices.kAXErrorCannotComplete:
        raise AppNotResponding("the app does not answer")
