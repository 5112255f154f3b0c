"""Runs in the built Python, and fails if the build lacks a module or uses one from outside."""

import ast
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from PySide6.QtGui import QImageReader
from PySide6.QtWidgets import QApplication

from skfiy.host.build import PACKAGE

LINUX_ONLY = {"Xlib", "dbus_fast"}
MACOS_ONLY = {"AppKit", "ApplicationServices", "Foundation", "Quartz", "ScreenCaptureKit", "Vision"}
MACOS_ONLY |= {"objc", "quickmachotkey", "xa11y"}
# The plugin runs in the user's own pytest.
NOT_NEEDED = {
    "skfiy",
    "pytest",
    "_pytest",
    *(LINUX_ONLY if sys.platform == "darwin" else MACOS_ONLY),
}


def imports_of(source: Path) -> Iterator[str]:
    """Yield a file's imports, including those inside functions, without running the file."""
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def main() -> None:
    # The hooks run in the user's own app.
    for source in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("verify/hooks/*")):
        for name in imports_of(source):
            if name.partition(".")[0] not in NOT_NEEDED:
                import_module(name)
    runtime = Path(sys.executable).parents[1]
    if outside := [folder for folder in sys.path if runtime not in Path(folder).parents]:
        sys.exit(f"The built Python searches {outside}, outside its own folder.")
    QApplication(["skfiy", "-platform", "offscreen"])
    formats = {bytes(name.data()) for name in QImageReader.supportedImageFormats()}
    if missing := {b"gif", b"png", b"svg", b"webp"} - formats:
        sys.exit(f"The bundled Qt cannot read {missing}.")


if __name__ == "__main__":
    main()
