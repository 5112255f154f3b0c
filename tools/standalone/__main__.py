"""Run `python -m tools.standalone WHEEL FOLDER` in the checkout that the wheel was built from."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tools.standalone.licences import gather_licences
from tools.standalone.runtime import PACKAGES, BuildFailed, copy_interpreter, run, trim_qt

HERE = Path(__file__).parent
BUILD_APP = """
import pathlib, sys
from skfiy.fronts.setup.mac_app import AD_HOC, BUNDLE_ID, build_app
build_app(pathlib.Path(sys.argv[1]), BUNDLE_ID, sys.argv[2] or AD_HOC)
"""


def build(wheel: Path, folder: Path, identity: str) -> None:
    runtime = folder / "skfiy-runtime"
    python, libraries = copy_interpreter(runtime)
    _install(wheel, runtime / PACKAGES)
    trim_qt(runtime / PACKAGES / "PySide6")
    # Qt's Linux wheel includes ICU, which has its own licence, and no text of that licence.
    icu = sorted((runtime / PACKAGES).glob("PySide6/Qt/lib/libicu*"))
    if missing := gather_licences([*libraries, *icu], runtime / "licences"):
        fix = "Add them to skfiy-runtime/licences before you pass this build on."
        print(f"warning: No licence text was found: {', '.join(missing)}. {fix}", file=sys.stderr)
    # Timestamp-based bytecode goes stale on each copy, and cannot be refreshed if read-only.
    by_content = ("--invalidation-mode", "checked-hash")
    run(python, "-m", "compileall", "-qf", "-j0", "-s", runtime, *by_content, runtime / "lib")
    shutil.copy(HERE / "skfiy", folder)
    run(python, HERE / "self_check.py")
    run(folder / "skfiy", "--version")
    if sys.platform == "darwin":
        run(python, "-c", BUILD_APP, folder / "skfiy.app", identity)


def _install(wheel: Path, packages: Path) -> None:
    """Install the wheel and its dependencies, with the versions and hashes in uv.lock."""
    install = ("uv", "pip", "install", "--python", sys.executable, "--target", packages)
    # A hard link would let a change to the build reach uv's cache.
    flags = ("--no-deps", "--link-mode", "copy")
    with tempfile.TemporaryDirectory() as scratch:
        locked = Path(scratch, "requirements.txt")
        wanted = ("--no-dev", "--extra", "pet", "--no-emit-project")
        locked.write_text(run("uv", "export", "--locked", *wanted))
        run(*install, *flags, "--require-hashes", "-r", locked)
    run(*install, *flags, wheel)
    # The entry-point scripts and direct_url.json contain paths of the build machine.
    shutil.rmtree(packages / "bin")
    for origin in packages.glob("skfiy-*.dist-info/direct_url.json"):
        origin.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.standalone")
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--identity", default="", help="Signs skfiy.app; default ad hoc")
    options = parser.parse_args()
    try:
        build(options.wheel.resolve(), options.folder.resolve(), options.identity)
    except (BuildFailed, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 4
    return 0


if __name__ == "__main__":
    sys.exit(main())
