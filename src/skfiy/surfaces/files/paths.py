"""From a path as a caller writes it to the one in the root that it means."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from pathlib import Path, PurePath
from unicodedata import normalize

from skfiy.core.surface import StepRefused
from skfiy.model.elements import Element
from skfiy.model.errors import BadInput, disk_fault
from skfiy.model.file_plans import escape_path, unescape_path
from skfiy.model.steps import Status
from skfiy.surfaces.files.root import TOP, Item, named
from skfiy.surfaces.files.tasks import Sketch, folded

MAX_NAME = 255
MAX_COMPARED = 2000
STAY_INSIDE = "Name a path inside the root, with no `..` and no link on the way."


def relative(given: str, root: Path) -> PurePath:
    """An absolute path may reach the root through links, as /tmp does on macOS."""
    path = PurePath(unescape_path(given))
    if "\0" in given or any(len(os.fsencode(name)) > MAX_NAME for name in path.parts):
        message = f"{named(path)} is no path: a name has at most {MAX_NAME} bytes, and no NUL."
        raise BadInput("bad_path", message, "Choose another name.")
    if ".." not in path.parts:
        if not path.is_absolute():
            return path
        for start in (*reversed(path.parents), path):
            if os.path.realpath(start) == str(root):
                return path.relative_to(start)
    raise StepRefused(Status.DENIED, f"{named(path)} may lead out of the root", STAY_INSIDE)


def as_on_disk(path: PurePath, sketch: Sketch) -> PurePath:
    """Nobody can see which Unicode form a name has, so the other one finds it too."""
    found = TOP
    for name in path.parts:
        if sketch.root.at(found) and name not in sketch.names_now(found):
            twins = sketch.lookalikes(found).get(folded(name), [])
            if not sketch.root.at(found / name):  # The disk tells case apart.
                twins = [each for each in twins if normalize("NFC", each) == normalize("NFC", name)]
            name = twins[0] if len(twins) == 1 else name
        found /= name
    return found


def find(given: str, sketch: Sketch) -> tuple[PurePath, Item]:
    path = as_on_disk(relative(given, sketch.root.path), sketch)
    if item := sketch.root.at(path):
        return path, item
    reason, fix = f"there is no {named(path)} in the root", "Paths are relative to the root."
    raise StepRefused(Status.NOT_FOUND, reason, fix, candidates=_near_misses(path, sketch))


@contextmanager
def refusing() -> Iterator[None]:
    """Says what the disk has against a plan. Nothing has been changed at that point."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        if error.errno == errno.ELOOP:
            raise StepRefused(Status.DENIED, reason, STAY_INSIDE) from None
        if error.errno in (errno.ENOTDIR, errno.ENOENT):
            raise StepRefused(Status.NOT_FOUND, reason, "List the folder, and try again.") from None
        if error.errno in (errno.E2BIG, errno.ENOTSUP):
            raise BadInput("cannot_copy", f"No copy was made: {reason}.", "Copy less.") from None
        error.filename = error.filename and escape_path(str(error.filename))
        raise disk_fault(error) from None


def _near_misses(path: PurePath, sketch: Sketch) -> list[Element]:
    if not sketch.root.at(path.parent):
        return []
    groups = sketch.lookalikes(path.parent)
    close = get_close_matches(folded(path.name), islice(groups, MAX_COMPARED))
    paths = [path.parent / name for key in close for name in groups[key]]
    return [
        Element(item.sort, escape_path(each)) for each in paths if (item := sketch.root.at(each))
    ]
