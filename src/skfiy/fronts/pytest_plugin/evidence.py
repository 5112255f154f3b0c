"""Names a test's reports in its failure, and brings its runs back from other machines.

Both travel as attributes of pytest's own reports, which xdist sends to the controller.
"""

import os
import shutil
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import Any

from skfiy.host.home import Home, private_opener
from skfiy.model.errors import SkfiyError

REPORT = "report.html"
MAX_BYTES = 100_000_000
"""Of one test's runs, which cross in a single message."""

Files = dict[str, bytes]


def attach(report: Any, folders: list[str], is_remote: bool) -> None:
    report.skfiy_runs, report.skfiy_is_remote = list(folders), is_remote
    # Only now have the runs ended, and got their reports.
    if is_remote and report.when == "teardown":
        report.skfiy_files = _pack([Path(folder) for folder in folders])


def receive(report: Any) -> None:
    """Takes the attributes off again, as other plugins write a report as JSON."""
    folders = [Path(folder) for folder in vars(report).pop("skfiy_runs")]
    if vars(report).pop("skfiy_is_remote"):
        home = Home.of(os.environ)
        for folder, files in vars(report).pop("skfiy_files", {}).items():
            if trouble := _unpack(home, Path(folder).name, files):
                message = f"The run {folder} stays on its worker: {trouble}"
                report.node.config.get_terminal_writer().line(f"\n{message}", yellow=True)
        folders = [home.runs / folder.name for folder in folders]
    if report.failed:
        text = "\n".join(f"Report: {folder / REPORT}" for folder in folders)
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("skfiy", text)
        else:
            report.longrepr = f"{report.longrepr}\n{text}"


def _pack(folders: list[Path]) -> dict[str, Files | str]:
    """Each run's files, or why they are not sent."""
    packed: dict[str, Files | str] = {}
    room = MAX_BYTES
    for folder in folders:
        try:
            paths = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
            if (size := sum(path.stat().st_size for path in paths)) > room:
                packed[str(folder)] = f"its test's runs have over {MAX_BYTES // 10**6} MB."
                continue
            room -= size
            packed[str(folder)] = {str(p.relative_to(folder)): p.read_bytes() for p in paths}
        except OSError as error:
            packed[str(folder)] = str(error)
    return packed


def _unpack(home: Home, id: str, files: Files | str) -> str | None:
    """Says what went wrong, if anything. A run appears whole or not at all."""
    if isinstance(files, str):
        return files
    names = [PurePosixPath(name) for name in (id, *files)]
    if any(name.is_absolute() or ".." in name.parts or not name.parts for name in names):
        return "a name in it leads out of its folder."
    # A worker on this machine may share the state folder.
    if (home.runs / id).exists():
        return None
    draft = None
    try:
        draft = Path(mkdtemp(dir=home.prepare().root))
        for name, content in files.items():
            for folder in reversed(Path(name).parents):
                (draft / folder).mkdir(0o700, exist_ok=True)
            with open(draft / name, "xb", opener=private_opener) as file:
                file.write(content)
        draft.rename(home.runs / id)
    except (OSError, SkfiyError) as error:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)
        return str(error)
    return None
