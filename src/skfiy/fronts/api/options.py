"""The API's keyword arguments, and their way into an operation's JSON arguments."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from skfiy.model.commands import GateClaim, Owner, SurfaceName, Via
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput

Strings = str | Sequence[str]
File = str | os.PathLike[str]
Pixel = tuple[float, float]
Target = str | Element | Pixel
"""A name, an element of an earlier answer, or a pixel of the latest screenshot."""


class BeginOptions(TypedDict, total=False):
    surface: SurfaceName
    via: Via
    owner: Owner
    launch: str
    launch_env: Strings
    credentials_env: str
    credentials_file: File
    private_desktop: bool
    allow_foreground: bool
    headed: bool
    viewport: str
    device: str
    profile: str
    insecure: bool
    allow_origin: Strings
    attended: bool
    strict: bool
    budget: int


class CheckOptions(TypedDict, total=False):
    ref: str
    role: str
    row: str
    within: str
    target_name: str
    expect: Strings
    timeout: float
    goal: str


class ActOptions(CheckOptions, total=False):
    gate: GateClaim
    approval: str
    wait_approval: float
    foreground: bool


def as_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    return {_camel(name): value for name, value in options.items() if value is not None}


def aim(target: Target | None, prefix: str = "") -> dict[str, str]:
    match target:
        case None:
            return {}
        case str():
            return {f"{prefix}name": target}
        case Element(ref=str(ref)):
            return {f"{prefix}ref": ref}
        case (_, _):
            return {f"{prefix}at": pair(target)}
    fix = "Give a name, an element that has a ref, or a pixel (x, y)."
    raise BadInput("usage", f"This {type(target).__name__} is no target.", fix)


def pair(numbers: Pixel) -> str:
    return ",".join(map(str, numbers))


def listed(strings: Strings) -> Sequence[str]:
    return [strings] if isinstance(strings, str) else strings


def _camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)
