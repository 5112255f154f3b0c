"""Starting the subject, in such a way that it is on record before it can do anything."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from skfiy.host.home import Home, private_opener
from skfiy.host.processes import ProcessIdentity
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault
from skfiy.policy.rules import Policy, raise_if_denied
from skfiy.surfaces.native.desktop import ACCESSIBILITY_ENV
from skfiy.verify.attempts import Launch
from skfiy.verify.booking.admission import Attempt
from skfiy.verify.family import MARK, at_home
from skfiy.verify.plan import Plan, check_pin
from skfiy.verify.watch import bundle

HAS_LAUNCH_SERVICES = sys.platform == "darwin"
ARRIVAL_SECONDS = 30
# The child waits for a word from its launcher, without which it never becomes the app.
HELD = 'read -r _ && exec "$@" </dev/null'
INHERITED = (
    *("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME"),
    *("DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "QT_QPA_PLATFORM", "GDK_BACKEND"),
    # Not AT_SPI_BUS_ADDRESS, with which Qt 6.4 offers no tree.
    "DBUS_SESSION_BUS_ADDRESS",
)


def validate(plan: Plan) -> None:
    plan.check_pins()
    plan.profile()
    if plan.config.subject.mode == "launchservices" and not HAS_LAUNCH_SERVICES:
        raise BadInput("bad_config", "Only macOS has LaunchServices.", 'Set mode = "direct".')


def require_allowed(plan: Plan, caller: Caller) -> None:
    names = plan.executable.name, str(plan.executable), plan.config.subject.bundle.id
    raise_if_denied(
        Policy(Home.of(caller.env), caller).app([*filter(None, names)], is_launched=True)
    )


async def launch(attempt: Attempt, purpose: str, page: Path | None = None) -> Launch:
    """`page` is one that the test build shows in place of its own."""
    plan, files, caller = attempt.plan, attempt.files, attempt.caller
    validate(plan)
    require_allowed(plan, caller)
    folder = _scratch(attempt) / purpose
    home, is_direct = folder / "home", plan.config.subject.mode == "direct"
    (folder / "tmp").mkdir(0o700, parents=True)
    home.mkdir(0o700)
    if profile := plan.config.subject.profile:
        shutil.copytree(plan.file(profile), home, dirs_exist_ok=True)
    executable = plan.executable if is_direct else await bundle.wrap(plan, folder)
    env = {
        **_inherited(caller.env),
        **plan.config.subject.env,
        **dict.fromkeys(("HOME", "CFFIXED_USER_HOME", MARK), str(home)),
        "TMPDIR": str(folder / "tmp"),
        "SKFIY_VERIFY_EVENTS": str(files.records / f"{purpose}.events"),
        **({"SKFIY_VERIFY_PAGE": page.as_uri()} if page else {}),
    }
    launcher, real = ProcessIdentity.of(psutil.Process()), str(executable.resolve())
    intent = Launch(purpose=purpose, executable=real, home=str(home), launcher=launcher)
    with files.update() as state:
        attempt.admit()
        state.launches.append(intent)
    log = files.records / f"{purpose}.log"
    if is_direct:
        return _start_held(attempt, env, log)
    opener = _spawn(bundle.opening(executable, plan.arguments, env, log), env, log)
    with files.update() as state:
        state.launches[-1].family.append(ProcessIdentity.of(psutil.Process(opener.pid)))
    return _register(attempt, await _arrival(attempt, intent, opener))


def _start_held(attempt: Attempt, env: Mapping[str, str], log: Path) -> Launch:
    subject, executable = attempt.plan.config.subject, attempt.plan.executable
    child = _spawn(
        ["/bin/sh", "-c", HELD, "skfiy", str(executable), *attempt.plan.arguments], env, log
    )
    assert child.stdin
    with child.stdin as word:
        registered = _register(attempt, ProcessIdentity.of(psutil.Process(child.pid)))
        check_pin(executable, subject.sha256)
        word.write(b"\n")
    return registered


def _spawn(argv: list[str], env: Mapping[str, str], log: Path) -> "subprocess.Popen[bytes]":
    with open(log, "ab", opener=private_opener) as output:
        return subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=env["HOME"],
            env=env,
            umask=0o077,
            start_new_session=True,
        )


def _register(attempt: Attempt, subject: ProcessIdentity) -> Launch:
    with attempt.files.update() as state:
        attempt.admit()
        state.launches[-1].subject, state.launches[-1].state = subject, "running"
    return state.launches[-1]


async def _arrival(
    attempt: Attempt, intent: Launch, opener: "subprocess.Popen[bytes]"
) -> ProcessIdentity:
    deadline = time.monotonic() + ARRIVAL_SECONDS
    while opener.poll() is None and time.monotonic() < deadline:
        attempt.admit()
        found = {each.pid: each.find() for each in at_home(intent, intent.executable)}
        # An app may start its own program again, as a helper.
        first = [each for each in found.values() if each and each.ppid() not in found]
        if len(first) == 1:
            return ProcessIdentity.of(first[0])
        await asyncio.sleep(0.05)
    message = f"`open` did not bring up exactly one {intent.executable}."
    raise Fault("launch_failed", message, f"See its output in {attempt.files.records}.")


def _scratch(attempt: Attempt) -> Path:
    """Its name is on record before it exists. It is short, as sockets go into it."""
    with attempt.files.update() as state:
        is_new = not state.scratch
        state.scratch = state.scratch or os.path.realpath(
            f"/tmp/skfiy-verify-{os.urandom(6).hex()}"
        )
    if is_new:
        os.mkdir(state.scratch, 0o700)
    return Path(state.scratch)


def _inherited(env: Mapping[str, str]) -> dict[str, str]:
    if sys.platform == "darwin":
        return {name: env[name] for name in INHERITED if env.get(name)}
    # X looks for its cookie under HOME, which is about to be another.
    given = {"XAUTHORITY": f"{env.get('HOME', '')}/.Xauthority", **env}
    return ACCESSIBILITY_ENV | {name: given[name] for name in INHERITED if given.get(name)}
