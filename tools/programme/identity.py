"""Reads a build's platform, code signature and commit."""

import platform
import plistlib
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from skfiy.fronts.setup.mac_app import BUNDLE_ID
from skfiy.host.handover import CODESIGN, app_path
from skfiy.model.data import Data
from skfiy.model.errors import Refused
from tools.programme.model import Commit, FileName
from tools.programme.pages import INSTALL_APP
from tools.programme.programs import output_tail, run

REBUILD_FIX = "Use a complete build, as `scripts/build` makes it from a commit."


class Install(Data):
    version: FileName
    commit: Commit


class _Evidence(Data):
    install: Install


class _Status(Data):
    evidence: _Evidence


class Identity(NamedTuple):
    install: Install
    signed_as: str | None


def this_platform() -> str:
    return f"{sys.platform}-{platform.machine()}"


def identify(build: Path, is_for_mac: bool) -> Identity:
    """Read a build's signature and commit. The signature is checked before the build is run."""
    signed_as = _signed_as(build.absolute() / "skfiy.app", REBUILD_FIX) if is_for_mac else None
    program = build.absolute() / "skfiy"
    with TemporaryDirectory(prefix="skfiy-") as home:
        env = {"SKFIY_HOME": home}
        try:
            status = run(program, "status", "--json", fix=REBUILD_FIX, cwd=Path(home), env=env)
        finally:
            run(program, "daemon", "stop", fix=REBUILD_FIX, env=env, check=False)
    try:
        install = msgspec.json.decode(status.stdout, type=_Status).evidence.install
    except msgspec.DecodeError as error:
        message = f"{build / 'skfiy'} does not report its commit: {error}."
        raise Refused("wrong_build", message, REBUILD_FIX) from error
    return Identity(install, signed_as)


def check_installed_app() -> None:
    """Require a validly signed skfiy.app, or the smokes would use the terminal's permissions."""
    if not (app := app_path()).exists():
        raise Refused("app_not_installed", f"There is no {app}.", f"Run `{INSTALL_APP}`.")
    _signed_as(app, f"Run `{INSTALL_APP} --replace --bundle-id {BUNDLE_ID}`.")


def _signed_as(app: Path, fix: str) -> str:
    verified = run(CODESIGN, "--verify", "--deep", "--strict", app, fix=fix, check=False)
    if verified.returncode:
        message = f"The signature of {app} is invalid: {output_tail(verified)}"
        raise Refused("bad_signature", message, fix)
    # codesign describes a signature on standard error.
    described = run(CODESIGN, "--display", "--verbose", app, fix=fix).stderr
    signed = re.findall(r"^Identifier=(.*)$", described, re.MULTILINE)
    try:
        bundle_id = plistlib.loads((app / "Contents/Info.plist").read_bytes())["CFBundleIdentifier"]
    except Exception:  # plistlib lets the errors of each of its parsers through.
        bundle_id = None
    if signed != [BUNDLE_ID] or bundle_id != BUNDLE_ID:
        message = (
            f"{app} is {bundle_id}, signed as {', '.join(signed) or None}, "
            f"and macOS keeps skfiy's grants for {BUNDLE_ID}."
        )
        raise Refused("wrong_identity", message, fix)
    return BUNDLE_ID
