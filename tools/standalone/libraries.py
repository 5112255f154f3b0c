"""The shared libraries that a binary loads."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.standalone.programs import BuildFailed, run

# The C library belongs to the machine's loader, and every Linux has the compiler's.
OF_LINUX = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|util|gcc_s))\.so")
OF_MACOS_OR_RELATIVE = ("/usr/lib/", "/System/Library/", "@")


def linked(binary: Path) -> list[str]:
    """As the binary names them: a file's name on Linux, and a path on macOS."""
    if sys.platform != "darwin":
        return run("patchelf", "--print-needed", binary).split()
    # Unlike -L, this tells a library's own name from those that it loads.
    loads = r"cmd LC_(?:LOAD|LOAD_WEAK|REEXPORT)_DYLIB\n.*\n\s*name (.+) \(offset"
    return re.findall(loads, run("otool", "-l", binary))


def bring_along(copies: dict[Path, Path], folder: Path) -> list[Path]:
    """Makes each copy load from `folder` what its original loads here. Gives what it copied."""
    brought = []
    for original, copy in copies.items():
        names = [name for name in linked(original) if not OF_LINUX.match(name)]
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
                brought += [Path(source), *bring_along({Path(source): library}, folder)]
            run("patchelf", "--replace-needed", name, library.name, copy)
        run("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, copy.parent)}", copy)
    return brought


def require_portable(binaries: Sequence[Path]) -> None:
    """For macOS, where changing a binary would void its signature."""
    for binary in binaries:
        for name in linked(binary):
            if not name.startswith(OF_MACOS_OR_RELATIVE):
                fix = "Build with one of uv's own Pythons: unset UV_PYTHON."
                raise BuildFailed(f"{binary.name} loads {name}, which another Mac lacks. {fix}")
