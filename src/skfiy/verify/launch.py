"""Starts the subject in such a way that its process is recorded before it can do anything."""

import asyncio
import os
import plistlib
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from skfiy.host import handover
from skfiy.host.home import Home, private_opener
from skfiy.host.processes import HAS_LAUNCH_SERVICES, ProcessIdentity, output_of
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault
from skfiy.policy.rules import Policy, raise_if_denied
from skfiy.surfaces.native.desktop import ACCESSIBILITY_ENV
from skfiy.verify.attempt import Attempt
from skfiy.verify.config import RunConfigFile, check_hash
from skfiy.verify.facts import SubjectEventReader
from skfiy.verify.models import Launch
from skfiy.verify.preferences import unused_domain
from skfiy.verify.processes import HOME_MARKER, processes_with_home

OPEN_SECONDS = 30
CODESIGN_SECONDS = 60
WAIT_THEN_EXEC = 'read -r _ && exec "$@" </dev/null'
"""A shell script that executes the subject only after the launcher has written it a line."""
INHERITED_VARIABLES = (
    *("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME"),
    *("DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "QT_QPA_PLATFORM", "GDK_BACKEND"),
    # AT_SPI_BUS_ADDRESS is left out, because Qt 6.4 offers no tree if it is set.
    "DBUS_SESSION_BUS_ADDRESS",
)


async def launch_subject(attempt: Attempt, purpose: str, page: Path | None = None) -> Launch:
    """Starts the subject with a new HOME. If `page` is given, it shows that in place of its own."""
    file, files, subject = attempt.config_file, attempt.files, attempt.config.subject
    validate_subject(file)
    require_allowed(file, attempt.caller)
    folder = _scratch_folder(attempt) / purpose
    home, is_direct = folder / "home", subject.mode == "direct"
    (folder / "tmp").mkdir(0o700, parents=True)
    home.mkdir(0o700)
    if subject.profile:
        shutil.copytree(file.resolve(subject.profile), home, dirs_exist_ok=True)
    executable = file.executable if is_direct else await _build_bundle(file, folder)
    env = {
        **_inherited_environment(attempt.caller.env),
        **subject.env,
        **dict.fromkeys(("HOME", "CFFIXED_USER_HOME", HOME_MARKER), str(home)),
        "TMPDIR": str(folder / "tmp"),
        "SKFIY_VERIFY_EVENTS": str(SubjectEventReader(files.records, purpose).path),
    }
    if page:
        env["SKFIY_VERIFY_PAGE"] = page.as_uri()
    launcher, real_path = ProcessIdentity.of(psutil.Process()), str(executable.resolve())
    launch = Launch(purpose=purpose, executable=real_path, home=str(home), launcher=launcher)
    launch.preferences = await unused_domain(executable)
    with files.update() as state:
        attempt.require_guarded()
        state.launches.append(launch)
    log = files.records / f"{purpose}.log"
    if is_direct:
        return _start_directly(attempt, env, log)
    opener = _spawn(_open_command(executable, file.arguments, env, log), env, log)
    with files.update() as state:
        state.launches[-1].family.append(ProcessIdentity.of(psutil.Process(opener.pid)))
    return _register(attempt, await _wait_for_process(attempt, launch, opener))


def validate_subject(file: RunConfigFile) -> None:
    """Raises if the subject's files, profile or launch mode would keep it from starting."""
    file.check_files()
    file.profile_hashes()
    if file.config.subject.mode == "launchservices" and not HAS_LAUNCH_SERVICES:
        raise BadInput("bad_config", "Only macOS has LaunchServices.", 'Set mode = "direct".')


def require_allowed(file: RunConfigFile, caller: Caller) -> None:
    """Raises if the policy denies the subject."""
    raise_if_denied(Policy(Home.of(caller.env), caller).app(file.app_names, is_launched=True))


def _start_directly(attempt: Attempt, env: Mapping[str, str], log: Path) -> Launch:
    file = attempt.config_file
    command = ["/bin/sh", "-c", WAIT_THEN_EXEC, "skfiy", str(file.executable), *file.arguments]
    shell = _spawn(command, env, log)
    assert shell.stdin
    with shell.stdin:
        launch = _register(attempt, ProcessIdentity.of(psutil.Process(shell.pid)))
        check_hash(file.executable, file.config.subject.sha256)
        shell.stdin.write(b"\n")
    return launch


def _spawn(command: list[str], env: Mapping[str, str], log: Path) -> "subprocess.Popen[bytes]":
    with open(log, "ab", opener=private_opener) as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=env["HOME"],
            env=env,
            umask=0o077,
            start_new_session=True,
        )


def _register(attempt: Attempt, subject: ProcessIdentity) -> Launch:
    """Records the subject's process in the latest launch, which is then running."""
    with attempt.files.update() as state:
        attempt.require_guarded()
        launch = state.launches[-1]
        launch.subject, launch.state = subject, "running"
    return launch


def _scratch_folder(attempt: Attempt) -> Path:
    """Returns the attempt's temporary folder, whose name is recorded before it is created."""
    with attempt.files.update() as state:
        if state.scratch:
            return Path(state.scratch)
        # The path is short, because the subject may put sockets in the folder.
        state.scratch = os.path.realpath(f"/tmp/skfiy-verify-{os.urandom(6).hex()}")
    os.mkdir(state.scratch, 0o700)
    return Path(state.scratch)


def _inherited_environment(env: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: env[name] for name in INHERITED_VARIABLES if env.get(name)}
    if sys.platform == "darwin":
        return inherited
    if "XAUTHORITY" not in env:  # X would look for its cookie in the subject's new HOME.
        inherited["XAUTHORITY"] = f"{env.get('HOME', '')}/.Xauthority"
    return ACCESSIBILITY_ENV | inherited


async def _build_bundle(file: RunConfigFile, folder: Path) -> Path:
    """Builds a minimal `.app` for LaunchServices, and returns the executable's copy inside it."""
    bundle, name = file.config.subject.bundle, file.executable.name
    app = folder / f"{name}.app"
    program, resources = app / "Contents/MacOS" / name, app / "Contents/Resources"
    program.parent.mkdir(parents=True)
    resources.mkdir()
    shutil.copy(file.executable, program)
    for path in map(file.resolve, bundle.resources):
        copy = shutil.copytree if path.is_dir() else shutil.copy
        copy(path, resources / path.name)
    info = {
        "CFBundleExecutable": name,
        "CFBundleName": name,
        "CFBundlePackageType": "APPL",
        "LSUIElement": bundle.ui_element,
    }
    if bundle.id:
        info["CFBundleIdentifier"] = bundle.id
    (app / "Contents/Info.plist").write_bytes(plistlib.dumps(info))
    # The hash is checked first, because signing changes the program.
    check_hash(program, file.config.subject.sha256)
    if bundle.sign:
        command = [handover.CODESIGN, "--force", "--sign", "-", str(app)]
        try:
            await output_of("codesign", command, {}, CODESIGN_SECONDS)
        except TimeoutError:
            raise Fault("launch_failed", "codesign gave no answer.", "Try it by hand.") from None
    return program


def _open_command(program: Path, args: list[str], env: Mapping[str, str], log: Path) -> list[str]:
    """Returns the macOS `open` command that starts the bundle that contains the program."""
    variables = [word for name, value in env.items() for word in ("--env", f"{name}={value}")]
    streams = ["--stdout", str(log), "--stderr", str(log)]
    app = str(program.parents[2])
    return [handover.OPEN, "-n", "-W", *variables, *streams, "-a", app, "--args", *args]


async def _wait_for_process(
    attempt: Attempt, launch: Launch, opener: "subprocess.Popen[bytes]"
) -> ProcessIdentity:
    """Waits for the process that `open` starts, and finds it by its executable and HOME."""
    deadline = time.monotonic() + OPEN_SECONDS
    while opener.poll() is None and time.monotonic() < deadline:
        attempt.require_guarded()
        found = {each.pid: each.find() for each in processes_with_home(launch, launch.executable)}
        # An app may start its own program again, as a helper.
        roots = [each for each in found.values() if each and each.ppid() not in found]
        if len(roots) == 1:
            return ProcessIdentity.of(roots[0])
        await asyncio.sleep(0.05)
    message = f"`open` did not start exactly one {launch.executable}."
    raise Fault("launch_failed", message, f"See its output in {attempt.files.records}.")
