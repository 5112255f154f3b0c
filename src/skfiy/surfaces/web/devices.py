"""The screens that a page can be shown on: the default one, and those of `--device`."""

import re
from dataclasses import dataclass, replace

from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput, suggest

MIN_SIDE, MAX_SIDE = 100, 4096


@dataclass(frozen=True)
class EmulatedScreen:
    """The screen that the browser emulates. Its size is in CSS pixels."""

    width: int = 1280
    height: int = 720
    scale: float = 1
    mobile: bool = False
    touch: bool = False
    user_agent: str | None = None


_SAFARI = "AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
_IPHONE = f"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) {_SAFARI}"
_IPAD = f"Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) {_SAFARI}"
_ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko)"
_ANDROID_PHONE = f"{_ANDROID} Chrome/140.0.0.0 Mobile Safari/537.36"
_ANDROID_TABLET = f"{_ANDROID} Chrome/140.0.0.0 Safari/537.36"

DEVICES = {
    name: EmulatedScreen(width, height, scale, mobile=True, touch=True, user_agent=user_agent)
    for name, width, height, scale, user_agent in (
        ("iphone-se", 375, 667, 2, _IPHONE),
        ("iphone-13", 390, 844, 3, _IPHONE),
        ("iphone-14", 390, 844, 3, _IPHONE),
        ("iphone-15", 393, 852, 3, _IPHONE),
        ("iphone-15-pro-max", 430, 932, 3, _IPHONE),
        ("iphone-16", 393, 852, 3, _IPHONE),
        ("pixel-5", 393, 851, 2.75, _ANDROID_PHONE),
        ("pixel-7", 412, 915, 2.625, _ANDROID_PHONE),
        ("pixel-8", 412, 915, 2.625, _ANDROID_PHONE),
        ("galaxy-s24", 360, 780, 3, _ANDROID_PHONE),
        ("ipad", 820, 1180, 2, _IPAD),
        ("ipad-mini", 768, 1024, 2, _IPAD),
        ("ipad-pro", 1024, 1366, 2, _IPAD),
        ("galaxy-tab-a8", 800, 1280, 1.5, _ANDROID_TABLET),
    )
}


def screen_for(begin: Begin) -> EmulatedScreen:
    """Returns the run's screen. `--viewport` together with `--device` changes only the size."""
    screen = _device(begin.device) if begin.device else EmulatedScreen()
    if begin.viewport:
        width, height = parse_size(begin.viewport)
        return replace(screen, width=width, height=height)
    return screen


def _device(name: str) -> EmulatedScreen:
    for known, screen in DEVICES.items():
        if known.replace("-", "") == re.sub(r"[\W_]", "", name.lower()):
            return screen
    fix = suggest(name.replace(" ", "-"), DEVICES)
    raise BadInput("unknown_device", f"There is no device {name!r}.", fix)


def parse_size(viewport: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*[xX×]\s*(\d{1,6})\s*", viewport)
    if not match or not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups()):
        raise BadInput(
            "bad_viewport",
            f"{viewport!r} is not a viewport.",
            f"Write WxH, such as 1280x720, with sides of {MIN_SIDE} to {MAX_SIDE} pixels.",
        )
    return int(match[1]), int(match[2])
