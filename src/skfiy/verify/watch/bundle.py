"""The smallest app that LaunchServices will open, made round the pinned executable."""

import plistlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from skfiy.host import handover
from skfiy.host.processes import output_of
from skfiy.model.errors import Fault
from skfiy.verify.plan import Plan, check_pin

SIGN_SECONDS = 60


async def wrap(plan: Plan, folder: Path) -> Path:
    """Gives the copy of the executable that is inside it."""
    subject, name = plan.config.subject, plan.executable.name
    app = folder / f"{name}.app"
    program, resources = app / "Contents/MacOS" / name, app / "Contents/Resources"
    program.parent.mkdir(parents=True)
    resources.mkdir()
    shutil.copy(plan.executable, program)
    for path in map(plan.file, subject.bundle.resources):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, resources / path.name)
    facts = {
        "CFBundleExecutable": name,
        "CFBundleName": name,
        "CFBundlePackageType": "APPL",
        "LSUIElement": subject.bundle.ui_element,
        **({"CFBundleIdentifier": subject.bundle.id} if subject.bundle.id else {}),
    }
    (app / "Contents/Info.plist").write_bytes(plistlib.dumps(facts))
    # Before the signature, which is written into the program.
    check_pin(program, subject.sha256)
    if subject.bundle.sign:
        argv = [handover.CODESIGN, "--force", "--sign", "-", str(app)]
        try:
            await output_of("codesign", argv, {}, SIGN_SECONDS)
        except TimeoutError:
            raise Fault("launch_failed", "codesign gave no answer.", "Try it by hand.") from None
    return program


def opening(program: Path, args: Sequence[str], env: Mapping[str, str], log: Path) -> list[str]:
    variables = [word for name, value in env.items() for word in ("--env", f"{name}={value}")]
    streams = ["--stdout", str(log), "--stderr", str(log)]
    app = str(program.parents[2])
    return [handover.OPEN, "-n", "-W", *variables, *streams, "-a", app, "--args", *args]
