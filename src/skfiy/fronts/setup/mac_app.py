"""`skfiy setup app`: builds and signs the app to which macOS grants skfiy's permissions.

macOS stores a grant under the bundle id and the signature's designated requirement. For an ad hoc
signature that is a hash of the app, so a working app is rebuilt only on request.
"""

import plistlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from skfiy.fronts.setup.config import SetupOutcome, SetupResult
from skfiy.host.build import shipped_app
from skfiy.host.handover import CODESIGN
from skfiy.model.errors import BadInput, Fault, disk_fault

BUNDLE_ID = "dev.skfiy.app"
AD_HOC = "-"
COMPILER = "/usr/bin/cc"
# Without this flag, the app would need the macOS version that it was built on.
TARGET_FLAGS = ("-mmacosx-version-min=14.0",)
TOOL_SECONDS = 120
NEXT_STEPS = "Run `skfiy daemon stop`, then `skfiy permissions --open` to give it the grants."
LAUNCHER_VERSION = 2
OUTDATED = (
    "It is of an earlier version, under which macOS ends a program that uses Bluetooth or the "
    "camera. --replace builds the new one. Unless it has an --identity, grant that one anew."
)
# macOS holds the app responsible for all that the daemon starts. Without a resource's key, it ends
# the program that uses the resource, or refuses it and never asks.
USAGE_KEYS = {
    "AppleEvents": "control another app",
    "AudioCapture": "record the system's audio",
    "BluetoothAlways": "use Bluetooth",
    "Calendars": "use your calendars",
    "CalendarsFullAccess": "use your calendars",
    "CalendarsWriteOnlyAccess": "add to your calendars",
    "Camera": "use the camera",
    "Contacts": "use your contacts",
    "LocalNetwork": "reach your local network",
    "Location": "know your location",
    "LocationWhenInUse": "know your location",
    "Microphone": "use the microphone",
    "Motion": "use motion data",
    "PhotoLibrary": "use your photos",
    "Reminders": "use your reminders",
    "RemindersFullAccess": "use your reminders",
    "SpeechRecognition": "use speech recognition",
}


def set_up_app(
    app: Path, bundle_id: str | None, identity: str | None, replace: bool
) -> SetupResult:
    if bundle_id is not None and not re.fullmatch(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+", bundle_id):
        fix = f"Write one like {BUNDLE_ID}."
        raise BadInput("usage", f"{bundle_id!r} is not a bundle id.", fix)
    existing = _bundle_id_of(app) if app.exists() else None
    wanted = bundle_id or existing or BUNDLE_ID
    if existing and not replace:
        if wanted != existing or identity or not _has_valid_signature(app):
            message = f"{app} is there as {existing}, and building it again may void its grants."
            raise BadInput("entry_differs", message, "Add --replace to build it all the same.")
        notes = ["It is left as it is, and so are its grants."]
        if _read_info(app)["SkfiyLauncherVersion"] != LAUNCHER_VERSION:
            notes.append(OUTDATED)
        return _result("unchanged", app, wanted, *notes)
    try:
        build_app(app, wanted, identity or AD_HOC)
    except OSError as error:
        raise disk_fault(error) from error
    if not existing:
        return _result("installed", app, wanted, NEXT_STEPS)
    stale = f"If macOS lists it as allowed but refuses it, run `tccutil reset All {existing}`."
    return _result("replaced", app, wanted, NEXT_STEPS, stale)


def _result(outcome: SetupOutcome, app: Path, bundle_id: str, *notes: str) -> SetupResult:
    return SetupResult(
        outcome, str(app), "", [f"The daemon starts through {app} ({bundle_id}).", *notes]
    )


def _bundle_id_of(app: Path) -> str:
    return str(_read_info(app)["CFBundleIdentifier"])


def _read_info(app: Path) -> dict[str, object]:
    try:
        info = dict(plistlib.loads((app / "Contents/Info.plist").read_bytes()))
        if info["SkfiyLauncherVersion"] and info["CFBundleIdentifier"]:
            return info
    except Exception:  # plistlib lets the errors of each of its parsers through.
        pass
    message = f"{app} is not an app that `skfiy setup app` built, and is left as it is."
    raise BadInput("entry_differs", message, "Move it away, then try again.")


def _has_valid_signature(app: Path) -> bool:
    try:
        _run([CODESIGN, "--verify", "--strict", str(app)], "")
    except Fault:
        return False
    return True


def build_app(app: Path, bundle_id: str, identity: str) -> None:
    """Builds the app in a temporary folder first, so that a failure leaves the old one intact."""
    app.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".skfiy-", dir=app.parent) as folder:
        staged, shipped = Path(folder, app.name), shipped_app()
        if shipped and (bundle_id, identity) == (_bundle_id_of(shipped), AD_HOC):
            # A copy keeps the release's signature, and the user needs no compiler.
            shutil.copytree(shipped, staged)
            _run([CODESIGN, "--verify", "--strict", str(staged)], "Unpack skfiy's archive again.")
        else:
            _compile_and_sign(staged, bundle_id, identity)
        if app.exists():
            shutil.move(app, Path(folder, "old"))
        staged.rename(app)


def _compile_and_sign(app: Path, bundle_id: str, identity: str) -> None:
    program = app / "Contents/MacOS/skfiy"
    program.parent.mkdir(parents=True)
    (app / "Contents/Info.plist").write_bytes(plistlib.dumps(_info_plist(bundle_id)))
    # The launcher is compiled, since for a script macOS would ask about the interpreter.
    source = Path(__file__).with_name("launcher.c")
    _run(
        [COMPILER, "-Os", *TARGET_FLAGS, "-o", str(program), str(source)],
        "It needs Apple's command line tools: xcode-select --install",
    )
    _run(
        [CODESIGN, "--force", "--sign", identity, "--identifier", bundle_id, str(app)],
        "`security find-identity -v -p codesigning` lists what --identity takes.",
    )


def _info_plist(bundle_id: str) -> dict[str, object]:
    return {
        "CFBundleExecutable": "skfiy",
        "CFBundleIdentifier": bundle_id,
        "CFBundleInfoDictionaryVersion": "6.0",
        "CFBundleName": "skfiy",
        "CFBundlePackageType": "APPL",
        "CFBundleVersion": "1",
        "LSUIElement": True,
        "SkfiyLauncherVersion": LAUNCHER_VERSION,
        **{
            f"NS{key}UsageDescription": f"skfiy, or a program that it started, wants to {use}."
            for key, use in USAGE_KEYS.items()
        },
    }


def _run(argv: list[str], fix: str) -> None:
    try:
        process = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=TOOL_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Fault("setup_failed", f"{argv[0]} did not run: {error}.", fix) from error
    if process.returncode:
        output = process.stderr.decode(errors="replace").strip()[-600:]
        raise Fault("setup_failed", f"{argv[0]} failed.\n{output}", fix)
