"""Which surface a `begin` is for, the URL that stands for its target, and the flags that fit it."""

import re
import shlex
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from skfiy.core.file_wishes import root_of
from skfiy.core.target import file_url, target_url
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, SurfaceName
from skfiy.model.errors import BadInput

_OF_OWN_BROWSER = ("headed", "viewport", "device", "profile", "insecure")
_OF_PAGES = (*_OF_OWN_BROWSER, "allow_origin")
_ELECTRON = re.compile(r"(^|[;&|]|\bnpx|\byarn|\bexec)\s*(\S*/)?electron(-vite)?(\s|$)")
_RESOURCES = ("resources", "../Resources")


def locate(command: Begin, caller: Caller) -> tuple[SurfaceName, str]:
    surface = command.surface or infer_surface(command, caller)
    _check_via(command, surface)
    return surface, _LOCATORS[surface](command, caller)


def infer_surface(command: Begin, caller: Caller) -> SurfaceName:
    if not _names_an_app(command, caller):
        return "web"
    return "electron" if _starts_electron(command.launch or "", caller) else "native"


def _starts_electron(launch: str, caller: Caller) -> bool:
    """By a program's name, or by the archive that a packaged app keeps beside its program."""
    if _ELECTRON.search(launch):
        return True
    with suppress(ValueError, IndexError, OSError):
        first = shlex.split(launch)[0]
        first = str(caller.path(first)) if "/" in first else first
        if program := shutil.which(first, path=caller.env.get("PATH")):
            folder = Path(program).resolve().parent
            return any((folder / place / "app.asar").is_file() for place in _RESOURCES)
    return False


def _names_an_app(command: Begin, caller: Caller) -> bool:
    """A name with nothing of an address or a path in it, or a launch with no address at all."""
    if not (target := (command.target or "").strip()):
        return command.launch is not None
    is_address = target.lower() == "localhost" or re.search(r"[./:~?#@]", target)
    return not is_address and not file_url(target, caller)


def _check_via(command: Begin, surface: str) -> None:
    wanted = "files" if command.via == "finder" else "terminal"
    if command.via and surface != wanted:
        message = f"--via {command.via} is for the surface {wanted}, not {surface}."
        raise BadInput("usage", message, f"Add --surface {wanted}, or leave it out.")
    needs_window = command.private_desktop or command.allow_foreground
    if needs_window and surface in ("files", "terminal") and not command.via:
        message = "Without --via, this run has no window, and so no desktop or pointer to use."
        raise BadInput("usage", message, "Add --via, or leave the desktop's flags out.")


def _app(command: Begin, _caller: Caller) -> str:
    """Stands for a desktop app until it is found."""
    if not (name := (command.target or "").strip() or (command.launch or "").strip()):
        fix = "Name a running app, or add --launch."
        raise BadInput("bad_target", "begin needs a target.", fix)
    if command.surface == "electron" and not command.launch:
        message = "An Electron app's page is reached through a port that is opened as it starts."
        fix = "Add --launch COMMAND, or use --surface native for one that is running."
        raise BadInput("usage", message, fix)
    if command.private_desktop and not command.launch:
        message = "A private desktop starts empty, so no app is running there."
        raise BadInput("usage", message, "Add --launch COMMAND.")
    if flag := _first_given(command, _OF_PAGES):
        message = f"{flag} is for web pages, not for a desktop app."
        raise BadInput("usage", message, "Leave it out, or give a URL as the target.")
    return f"app:{quote(name if command.target else name.split()[0].rpartition('/')[2])}"


def _tab(command: Begin, caller: Caller) -> str:
    """`tab:active` or `tab:ID` stands for a tab of the user's Chrome that is open already."""
    if flag := _first_given(command, (*_OF_OWN_BROWSER, "private_desktop")):
        message = f"{flag} is for a browser that skfiy starts."
        raise BadInput("usage", message, "Leave it out, or use --surface web.")
    target = (command.target or "").strip() or "tab:active"
    fix = "Give an http or https URL, tab:active, or tab:ID with the id in the extension's popup."
    if re.fullmatch(r"tab:(active|[0-9]{1,10})", target):
        if command.launch:
            raise BadInput("usage", "--launch needs the server's URL as the target.", "Give it.")
        return target
    if target.startswith("tab:") or (url := target_url(target, caller)).startswith("file:"):
        raise BadInput("bad_target", f"skfiy does not open {target!r} in your own Chrome.", fix)
    return url


def _shell_folder(command: Begin, caller: Caller) -> str:
    if flag := _first_given(command, ("owner", "launch", *_OF_PAGES)):
        raise BadInput("usage", f"A run in a terminal takes no {flag}.", "Leave it out.")
    folder = caller.path(command.target or ".")
    if not folder.is_dir():
        fix = "Name the folder to start in, or none. Then: skfiy terminal run -- COMMAND"
        raise BadInput("bad_target", f"There is no folder {folder}.", fix)
    return folder.resolve().as_uri()


def _root(command: Begin, caller: Caller) -> str:
    if flag := _first_given(command, ("launch", "launch_env", "private_desktop", *_OF_PAGES)):
        raise BadInput("usage", f"A run on files takes no {flag}.", "Leave it out.")
    return root_of(command.target, caller).as_uri()


def _first_given(command: Begin, fields: Iterable[str]) -> str | None:
    return next((f"--{each.replace('_', '-')}" for each in fields if getattr(command, each)), None)


_LOCATORS: dict[SurfaceName, Callable[[Begin, Caller], str]] = {
    "web": lambda command, caller: target_url(command.target, caller),
    "chrome": _tab,
    "native": _app,
    "electron": _app,
    "terminal": _shell_folder,
    "files": _root,
}
