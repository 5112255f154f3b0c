"""`skfiy export`: a stored run as a scenario or a pytest file."""

import os
from pathlib import Path

from skfiy.core.plan import MAX_GOALS
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput
from skfiy.testing.document import MAX_BYTES
from skfiy.testing.export.as_pytest import as_pytest
from skfiy.testing.export.as_scenario import as_scenario
from skfiy.testing.export.models import Export, Exported, Format
from skfiy.testing.export.script import make_script
from skfiy.testing.export.source import Source, cannot_repeat
from skfiy.testing.outputs import write_output

SUFFIXES: dict[str, Format] = {".py": "pytest", ".yaml": "scenario", ".yml": "scenario"}


def export(command: Export, home: Home, caller: Caller) -> Exported:
    path = Path(os.path.abspath(caller.path(command.output))) if command.output else None
    format = _format(command, path)
    source = Source.load(command.run, home.runs, caller)
    script = make_script(source, command, caller, path.parent if path else caller.directory)
    text = as_pytest(script) if format == "pytest" else as_scenario(script)
    if len(script.chapters) > MAX_GOALS:
        message = f"The run changes goals so often that its test would have over {MAX_GOALS}."
        raise cannot_repeat(message, "Take the steps again in shorter runs.")
    if format == "scenario" and len(text.encode()) > MAX_BYTES:
        message = f"The scenario would be over its limit of {MAX_BYTES // 1024} KB."
        raise cannot_repeat(message, "Export it with --format pytest.")
    if path:
        _check_place(path, command.force)
        write_output(path, text.encode(), caller.umask, command.force)
    return Exported(
        run_id=script.run_id,
        format=format,
        file=str(path) if path else None,
        text=None if path else text,
        steps=len(script.retakes),
        caveats=script.caveats,
    )


def _format(command: Export, path: Path | None) -> Format:
    implied = SUFFIXES.get(path.suffix.lower()) if path else None
    if implied and command.format not in (None, implied):
        message = f"--format {command.format} does not fit the name {command.output}."
        raise BadInput("usage", message, "Name a scenario .yaml, and a pytest file .py.")
    return command.format or implied or "scenario"


def _check_place(path: Path, may_replace: bool) -> None:
    if not path.parent.is_dir():
        raise BadInput("bad_path", f"There is no folder {path.parent}.", "Make it first.")
    if os.path.lexists(path) and not (may_replace and path.is_file()):
        fix = "Name another file" + ", or add --force to replace it" * path.is_file()
        raise BadInput("file_exists", f"{path} exists.", f"{fix}.")
