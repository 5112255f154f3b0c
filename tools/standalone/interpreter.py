"""A copy of the running Python that works from any folder."""

import shutil
import sys
import sysconfig
from pathlib import Path

from tools.standalone.libraries import bring_along, require_portable

STANDARD_LIBRARY = f"lib/python{sysconfig.get_python_version()}"
PACKAGES = "lib/packages"
UNUSED = (
    *("site-packages", "dist-packages", "sitecustomize.py", "EXTERNALLY-MANAGED", "__pycache__"),
    *("config-*", "ensurepip", "venv", "distutils", "lib2to3", "pydoc_data", "idlelib", "turtle*"),
    *("test", "_test*", "_ctypes_test*", "xx*", "_xx*"),
    # Each of these would bring a library along, some under the GPL.
    *("tkinter", "_tkinter*", "readline.*", "curses", "_curses*", "dbm", "_dbm*", "_gdbm*"),
    *("sqlite3", "_sqlite3*", "nis.*", "_crypt.*"),
)


def copy_interpreter(runtime: Path) -> tuple[Path, list[Path]]:
    """Gives the copy, and this machine's libraries that came along."""
    original, python = Path(sys.executable).resolve(), runtime / "bin/python3"
    standard = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(standard, runtime / STANDARD_LIBRARY, ignore=shutil.ignore_patterns(*UNUSED))
    python.parent.mkdir()
    shutil.copy(original, python)
    # With this file, Python searches nowhere else, and ignores PYTHONPATH and PYTHONHOME.
    search = (STANDARD_LIBRARY, f"{STANDARD_LIBRARY}/lib-dynload", PACKAGES)
    python.with_suffix("._pth").write_text("".join(f"../{folder}\n" for folder in search))

    modules = sorted((runtime / STANDARD_LIBRARY).glob("lib-dynload/*.so"))
    if sys.platform == "darwin":
        shared = Path(sys.base_prefix).glob("lib/libpython*.dylib")
        copies = [Path(shutil.copy(library, runtime / "lib")) for library in shared]
        require_portable([python, *modules, *copies])
        return python, []
    originals = {standard / "lib-dynload" / module.name: module for module in modules}
    return python, bring_along({original: python, **originals}, runtime / "lib")
