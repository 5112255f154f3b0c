"""How a surface describes itself to the core, and how the core finds that description.

A surface is a package under `skfiy.surfaces` whose `descriptor` module has a `DESCRIPTOR`. Its name
in `SurfaceName` registers it. A descriptor imports its surface only in `open`, so that no run waits
for the code of another surface.
"""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, SurfaceName
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.model.intents import Intent

if TYPE_CHECKING:
    from skfiy.core.plan import RunPlan
    from skfiy.core.surface import Surface
    from skfiy.host.home import Home
    from skfiy.host.processes import Cleanup

SURFACE_NAMES: tuple[SurfaceName, ...] = get_args(SurfaceName)
OWN_BROWSER_FLAGS = (
    "headed",
    "viewport",
    "device",
    "profile",
    "insecure",
    "storage_state",
    "header",
    "proxy",
    "locale",
    "timezone",
    "geolocation",
    "color_scheme",
    "grant",
)
PAGE_FLAGS = (*OWN_BROWSER_FLAGS, "allow_origin", "ignore_request")


@dataclass(frozen=True, kw_only=True)
class SurfaceDescriptor:
    """Everything that the core needs to know about a surface before it is open."""

    noun: str
    """What messages call the app, such as "A terminal"."""
    input_hint: str | Fix
    """What to do in place of an action that the surface does not take."""
    locate: Callable[[Begin, Caller], str]
    """Checks the flags of a `begin`, and returns the URL that stands for its target."""
    open: Callable[["RunPlan", Caller, "Home", "Cleanup"], Awaitable["Surface"]]
    """Opens the target. Whatever it starts is added to the cleanup first."""
    recognizes: Callable[[Begin, Caller], bool] = lambda _command, _caller: False
    """Tells whether a `begin` without `--surface` is for this surface. The first match wins."""
    parse_action: Callable[[Act, Caller], Intent] | None = None
    """Parses an action's operands, if they do not mean what they mean on a screen."""
    via: tuple[str, ...] = ()
    """The apps through whose window the surface can work, given with `--via`."""
    has_pages: bool = False
    """The surface shows web pages, so the owner and the host policy follow the current URL."""
    is_users_browser: bool = False
    """The surface works in the user's own browser, with their sign-ins and downloads folder."""
    is_desktop_app: bool = False
    """The surface works in the windows of a desktop app."""
    works_in_folder: bool = False
    """The target is a folder, and the surface has a window only with `--via`."""
    starts_shell: bool = False
    """The surface runs a shell, which gets the environment that a launched program would."""

    @property
    def is_own_browser(self) -> bool:
        """Whether skfiy starts the browser, so that several runs can show one app at once."""
        return self.has_pages and not self.is_users_browser


def descriptor_of(name: SurfaceName) -> SurfaceDescriptor:
    descriptor: SurfaceDescriptor = import_module(f"skfiy.surfaces.{name}.descriptor").DESCRIPTOR
    return descriptor


def choose_surface(command: Begin, caller: Caller) -> SurfaceName:
    """Returns the surface that a `begin` names, or else the first that recognizes its target."""
    if command.surface:
        return command.surface
    return next(name for name in SURFACE_NAMES if descriptor_of(name).recognizes(command, caller))


def locate(command: Begin, caller: Caller) -> tuple[SurfaceName, str]:
    """Returns the surface of a `begin`, and the URL that stands for its target."""
    name = choose_surface(command, caller)
    descriptor = descriptor_of(name)
    if command.via and command.via not in descriptor.via:
        wanted = next(each for each in SURFACE_NAMES if command.via in descriptor_of(each).via)
        raise BadInput(
            "usage",
            Fix("{} {} is for the surface {}, not {}.", Flag("via"), command.via, wanted, name),
            Fix("Add {} {}, or leave it out.", Flag("surface"), wanted),
        )
    needs_window = command.private_desktop or command.allow_foreground
    if needs_window and descriptor.works_in_folder and not command.via:
        raise BadInput(
            "usage",
            Fix(
                "Without {}, this run has no window, and so no desktop or pointer to use.",
                Flag("via"),
            ),
            Fix("Add {}, or leave the desktop's flags out.", Flag("via")),
        )
    return name, descriptor.locate(command, caller)


def first_given(command: Begin, fields: Iterable[str]) -> Flag | None:
    """Returns the first of `fields` that the command sets."""
    return next((Flag(name) for name in fields if getattr(command, name)), None)
