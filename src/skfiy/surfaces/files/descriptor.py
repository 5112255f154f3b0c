"""Describes the `files` surface: the files below one root folder."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from skfiy.core.descriptor import PAGE_FLAGS, SurfaceDescriptor, first_given
from skfiy.core.plan import RunPlan
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.actions import FILE_ACTIONS
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.model.errors import BadInput
from skfiy.model.file_plans import escape_path, quote_whole, unescape_path
from skfiy.model.fixes import Fix, Flag
from skfiy.model.intents import Intent, TargetQuery

if TYPE_CHECKING:
    from skfiy.core.surface import Surface


def root_of(given: str | None, caller: Caller) -> Path:
    """Resolves the root once, so that a link which changes later cannot move it."""
    if not given:
        raise BadInput("bad_root", "No root was named.", Fix("Add {} FOLDER.", Flag("root")))
    path = caller.path(unescape_path(given))
    if not os.path.isdir(path):
        message = f"The root {quote_whole(escape_path(path))} is not a folder."
        raise BadInput("bad_root", message, "Name a folder that exists.")
    return path.resolve()


def file_intent(command: Act, caller: Caller) -> Intent:
    """Parses a file action. `text` is the destination or rule, and `target` the change to undo."""
    return Intent(
        command.action,
        target=TargetQuery(command.ref) if command.ref else None,
        text=command.by or (command.to and caller.expand_home(command.to)),
        files=tuple(Path(caller.expand_home(name)) for name in command.file),
    )


def _locate(command: Begin, caller: Caller) -> str:
    if flag := first_given(command, ("launch", "launch_env", "private_desktop", *PAGE_FLAGS)):
        raise BadInput("usage", Fix("A run on files takes no {}.", flag), "Leave it out.")
    return root_of(command.target, caller).as_uri()


async def _open(plan: RunPlan, caller: Caller, home: Home, cleanup: Cleanup) -> "Surface":
    from skfiy.surfaces.files.root import RootFolder
    from skfiy.surfaces.files.surface import FileSurface

    root, manager = root_of(plan.began.command.target, caller), None
    if plan.began.command.via:
        from skfiy.surfaces.files.file_managers import open_file_manager

        manager = await open_file_manager(RootFolder(root), plan, caller, home, cleanup)
    return FileSurface(root, caller, home, plan.secrets, manager)


DESCRIPTOR = SurfaceDescriptor(
    noun="A run on files",
    input_hint=f"Use: {', '.join(FILE_ACTIONS)}.",
    locate=_locate,
    open=_open,
    parse_action=file_intent,
    via=("finder",),
    works_in_folder=True,
)
