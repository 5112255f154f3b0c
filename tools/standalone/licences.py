"""Collects the licence texts of the bundled libraries from Debian's packages."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tools.standalone.runtime import BuildFailed, run

COMMON_LICENCES = Path("/usr/share/common-licenses")
# Qt's wheels do not include their licence text. LGPL-3 is a set of additions to GPL-3.
QT_LICENCES = ("LGPL-3", "GPL-3")
INDEX = """\
LIBRARY.txt    That library in ../lib, which has the prefix skfiy- there
Other files    The licences that those files refer to
LGPL-3, GPL-3  Qt, PySide6 and Shiboken6, in ../lib/packages. Source: https://code.qt.io

Python's licence is ../lib/python3.*/LICENSE.txt.
Those of the other packages are in ../lib/packages/*.dist-info.
Third-party material inside skfiy: ../lib/packages/skfiy-*.dist-info/licenses/NOTICE.
"""


def gather_licences(libraries: Iterable[Path], folder: Path) -> list[str]:
    """Copy the licence texts into `folder`, and return the names for which none was found."""
    folder.mkdir()
    (folder / "README").write_text(INDEX)
    common, missing = {*QT_LICENCES}, []
    for library in libraries:
        if notice := _notice_of(library):
            shutil.copyfile(notice, folder / f"{library.name}.txt")
            text = notice.read_text(errors="replace")
            common |= {*re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", text)}
        elif not library.name.startswith("libpython"):
            missing.append(library.name)
    for name in sorted(common):
        if (COMMON_LICENCES / name).is_file():
            shutil.copyfile(COMMON_LICENCES / name, folder / name)
        else:
            missing.append(name)
    return missing


def _notice_of(library: Path) -> Path | None:
    if library.name.startswith("libicu"):
        # Qt's wheel has its own ICU, so the text comes from whichever version Debian has.
        return max(Path("/usr/share/doc").glob("libicu[0-9]*/copyright"), default=None)
    real = str(library.resolve())
    # /lib is a link to /usr/lib, and dpkg knows a file only as its package spelt it.
    for path in (real, real.removeprefix("/usr")):
        with suppress(BuildFailed):
            owner = re.search(r"^([\w.+-]+)(:\w+)?: ", run("dpkg-query", "-S", path), re.MULTILINE)
            if owner and (notice := Path("/usr/share/doc", owner[1], "copyright")).is_file():
                return notice
    return None
