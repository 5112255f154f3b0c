"""Assembles the standalone runtime: a relocatable Python, its shared libraries and a trimmed Qt."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

TIMEOUT_SECONDS = 900
# These are not bundled: libc must match the machine's loader, and every Linux has libgcc.
LINUX_SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|util|gcc_s))\.so")
PORTABLE_MACOS_PREFIXES = ("/usr/lib/", "/System/Library/", "@")
STANDARD_LIBRARY = f"lib/python{sysconfig.get_python_version()}"
PACKAGES = "lib/packages"
UNUSED_MODULES = (
    *("site-packages", "dist-packages", "sitecustomize.py", "EXTERNALLY-MANAGED", "__pycache__"),
    *("config-*", "ensurepip", "venv", "distutils", "lib2to3", "pydoc_data", "idlelib", "turtle*"),
    *("test", "_test*", "_ctypes_test*", "xx*", "_xx*"),
    # Each of these needs a shared library, some of which are under the GPL.
    *("tkinter", "_tkinter*", "readline.*", "curses", "_curses*", "dbm", "_dbm*", "_gdbm*"),
    *("sqlite3", "_sqlite3*", "nis.*", "_crypt.*"),
)
QT_MODULES = ("QtCore", "QtGui", "QtSvg", "QtWidgets")
QT_PLUGINS = (
    *(f"platforms/libq{name}.*" for name in ("cocoa", "xcb", "offscreen")),
    *(f"imageformats/libq{name}.*" for name in ("gif", "jpeg", "svg", "webp")),
    *(f"platforminputcontexts/lib{name}*" for name in ("compose", "ibus")),
    "styles/*",
)


class BuildFailed(Exception):
    """The build cannot continue. The message gives the cause and the fix."""


def copy_interpreter(runtime: Path) -> tuple[Path, list[Path]]:
    """Copy the running Python into `runtime`. Return the copy and the bundled system libraries."""
    original, python = Path(sys.executable).resolve(), runtime / "bin/python3"
    standard = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(
        standard, runtime / STANDARD_LIBRARY, ignore=shutil.ignore_patterns(*UNUSED_MODULES)
    )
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
    return python, bundle_libraries({original: python, **originals}, runtime / "lib")


def trim_qt(pyside: Path) -> None:
    """Cut PySide6 down to the parts that the pet and the skins use, about a third of it."""
    modules = [pyside / f"{name}.abi3.so" for name in QT_MODULES]
    plugins = [file for pattern in QT_PLUGINS for file in pyside.glob(f"Qt/plugins/{pattern}")]
    available = {file.name: file for file in (*pyside.glob("lib*"), *pyside.glob("Qt/lib/*"))}
    kept = {*pyside.glob("*.py"), pyside / "support", *modules, *plugins}
    pending = [*modules, *plugins]
    while pending:
        for name in linked_libraries(pending.pop()):
            # On macOS, a name looks like @rpath/QtCore.framework/Versions/A/QtCore.
            first, *inside = name.removeprefix("@rpath/").split("/")
            if (library := available.get(first)) and library not in kept:
                kept.add(library)
                pending.append(library.joinpath(*inside))
    _remove_all_but(kept, pyside.iterdir())


def _remove_all_but(kept: set[Path], entries: Iterable[Path]) -> None:
    for entry in set(entries) - kept:
        if any(entry in file.parents for file in kept):
            _remove_all_but(kept, entry.iterdir())
        elif entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def bundle_libraries(copies: dict[Path, Path], folder: Path) -> list[Path]:
    """Copy each binary's libraries into `folder`, relink it, and return the libraries' sources."""
    bundled = []
    for original, copy in copies.items():
        names = [
            name for name in linked_libraries(original) if not LINUX_SYSTEM_LIBRARIES.match(name)
        ]
        if not names:
            continue
        found = dict(re.findall(r"^\t(\S+)(?: => (.+))? \(0x", run("ldd", original), re.MULTILINE))
        for name in names:
            # ldd gives a library that is named by a path as that path, with $ORIGIN filled in.
            source = found.get(name) or name.replace("$ORIGIN", str(original.parent))
            if not os.path.isabs(source):
                raise BuildFailed(f"{original} needs {name}, which is missing. Install it.")
            # Under its own name, it would also serve the desktop's libraries that Qt loads,
            # and those may need a newer one.
            library = folder / f"skfiy-{Path(name).name}"
            if not library.exists():
                shutil.copyfile(source, library)
                run("patchelf", "--set-soname", library.name, library)
                bundled += [Path(source), *bundle_libraries({Path(source): library}, folder)]
            run("patchelf", "--replace-needed", name, library.name, copy)
        run("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, copy.parent)}", copy)
    return bundled


def require_portable(binaries: Sequence[Path]) -> None:
    """Fail if a macOS binary loads a non-system library. Relinking would break its signature."""
    for binary in binaries:
        for name in linked_libraries(binary):
            if not name.startswith(PORTABLE_MACOS_PREFIXES):
                fix = "Build with one of uv's own Pythons: unset UV_PYTHON."
                raise BuildFailed(f"{binary.name} loads {name}, which another Mac lacks. {fix}")


def linked_libraries(binary: Path) -> list[str]:
    """List the libraries that a binary loads, as file names on Linux and as paths on macOS."""
    if sys.platform != "darwin":
        return run("patchelf", "--print-needed", binary).split()
    # Unlike -L, -l distinguishes a library's own name from those that it loads.
    loads = r"cmd LC_(?:LOAD|LOAD_WEAK|REEXPORT)_DYLIB\n.*\n\s*name (.+) \(offset"
    return re.findall(loads, run("otool", "-l", binary))


def run(*argv: str | Path) -> str:
    try:
        process = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BuildFailed(f"{argv[0]} did not run: {error}. Build with scripts/build.") from error
    if process.returncode:
        raise BuildFailed(f"{argv[0]} failed. Fix this error, and build again.\n{process.stderr}")
    return process.stdout
