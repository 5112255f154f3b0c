"""Runs each check of an assumption in a process of its own, and writes the redacted report.

A check may crash or hang, as none of them has to hold. That process runs this module.
"""

import asyncio
import faulthandler
import getpass
import os
import platform
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import msgspec
import psutil

from skfiy import __version__
from skfiy.evidence.redaction import Secrets
from skfiy.health.commands import AssumptionResult, AssumptionState, CheckMac, MacReport
from skfiy.health.macos.assumptions import ASSUMPTIONS, NOT_CHECKED, Assumption, Lab, NotSo
from skfiy.health.smokes import BLOCKER_CODES
from skfiy.host.build import build_commit
from skfiy.host.environment import without_secrets
from skfiy.host.handover import app_path, start_through_app
from skfiy.host.processes import (
    RECORD_SUFFIX,
    Cleanup,
    ProcessIdentity,
    adopt_orphans,
    wait_until_gone,
)
from skfiy.host.storage import write_json
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, SkfiyError

IS_MAC = sys.platform == "darwin"
MAX_DETAIL = 600
EXIT_SECONDS = 10
Outcome = tuple[AssumptionState, str]


async def check_mac(
    command: CheckMac, caller: Caller, assumptions: Sequence[Assumption] = ASSUMPTIONS
) -> MacReport:
    if not IS_MAC:
        message = f"This checks a Mac, and this system is {platform.system()}. Nothing was run."
        raise BadInput("usage", message, "Here, run `skfiy doctor` and `skfiy smoke all`.")
    path = caller.path(command.output or time.strftime("skfiy-mac-check-%Y%m%d-%H%M%S.json"))
    if os.path.lexists(path):
        raise BadInput("usage", f"{path} exists, and is left as it is.", "Give another name.")
    report = MacReport(
        version=__version__,
        commit=build_commit(),
        system=platform.platform(terse=True),
        machine=platform.machine(),
        python=platform.python_version(),
        results=[],
        not_checked=list(NOT_CHECKED),
    )
    write_json(path, report)
    secrets, app = Secrets.of_caller(caller), app_path()
    env = without_secrets(caller.env)
    env |= {name: caller.env[name] for name in ("SKFIY_BROWSER",) if name in caller.env}
    states: dict[str, AssumptionState] = {}
    for each in assumptions:
        caller.progress(f"Checking {each.name}")
        started = time.monotonic()
        outcome: Outcome
        if each.uses_foreground and not command.allow_foreground:
            outcome = "skipped", "It takes the pointer and keyboard. Add --allow-foreground."
        elif each.needs and states[each.needs] != "passed":
            outcome = "skipped", f"It needs {each.needs} to pass."
        elif each.name == "own-app" and not app.exists():
            outcome = "skipped", "There is no skfiy.app. `skfiy setup app` builds it."
        else:
            # The checks must have the permissions that the daemon has.
            uses_app = each.name == "own-app" or states.get("own-app") == "passed"
            outcome = await _run_apart(each, env, app if uses_app else None)
        states[each.name], detail = outcome
        detail = _without_identity(secrets.redact(detail), caller.env)[-MAX_DETAIL:]
        seconds = round(time.monotonic() - started, 1)
        report.results.append(AssumptionResult(each.name, each.claim, outcome[0], detail, seconds))
        write_json(path, report)  # An interrupted check leaves what it has found.
    report.finished = True
    write_json(path, report)
    report.path = str(path)
    return report


async def _run_apart(assumption: Assumption, env: Mapping[str, str], app: Path | None) -> Outcome:
    # TMPDIR may be too long for the paths of the sockets that go in this folder.
    with tempfile.TemporaryDirectory(prefix="skfiy-", dir="/tmp", ignore_cleanup_errors=True) as at:
        folder, deadline = Path(at).resolve(), time.monotonic() + assumption.seconds
        limit = str(round(assumption.seconds + EXIT_SECONDS))
        argv = [sys.executable, "-P", "-m", __name__, assumption.function, str(folder), limit]
        child, process = None, None
        try:
            with open(folder / "log", "ab") as log:
                if app:
                    start_through_app(app, folder / "socket", argv, env, [log.fileno()])
                else:
                    child = subprocess.Popen(
                        argv,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        cwd="/",
                        env=env,
                        start_new_session=True,
                    )
                    process = ProcessIdentity.of(psutil.Process(child.pid))
            while not (folder / "outcome").exists():
                if not process and (folder / "process").exists():
                    identity = (folder / "process").read_bytes()
                    process = msgspec.json.decode(identity, type=ProcessIdentity)
                if time.monotonic() > deadline:
                    return "timed-out", f"It took over {assumption.seconds:g} s. {_log(folder)}"
                if process and not process.find() and not (folder / "outcome").exists():
                    return "failed", f"Its process ended with no result. {_log(folder)}"
                await asyncio.sleep(0.05)
            return msgspec.json.decode((folder / "outcome").read_bytes(), type=Outcome)
        except (SkfiyError, OSError, psutil.Error) as error:
            return "failed", f"It did not start: {error}"
        finally:
            if process and process.find():
                with suppress(OSError):  # The keepers then end whatever it has started.
                    os.killpg(process.pid, signal.SIGKILL)
                await wait_until_gone([process], EXIT_SECONDS)
            if child:
                child.poll()
            await _release_programs(folder)


async def _release_programs(folder: Path) -> None:
    """Ends what a check has left, while the records that list its processes are still there."""
    for records in {path.parent for path in folder.rglob(f"*{RECORD_SUFFIX}")}:
        adopt_orphans(cleanup := Cleanup(records))
        await cleanup.run()


def _log(folder: Path) -> str:
    return " ".join((folder / "log").read_text(errors="replace").splitlines()[-4:])


def _without_identity(text: str, env: Mapping[str, str]) -> str:
    """Replaces the home folder, and the names of the account and the machine."""
    host = socket.gethostname()
    names = {env.get("HOME", ""): "~", host: "[host]", host.partition(".")[0]: "[host]"}
    names |= dict.fromkeys((env.get("USER", ""), getpass.getuser()), "[user]")
    for name in sorted(filter(None, names), key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", names[name], text)
    return text.strip()


async def _check_here(function: str, folder: Path) -> Outcome:
    (work := folder / "work").mkdir()
    lab = Lab(Caller(work, os.environ), Cleanup(folder))
    try:
        return "passed", await resolve_name(function)(lab) or ""
    except NotSo as failure:
        return "failed", str(failure)
    except SkfiyError as error:
        return "blocked" if error.code in BLOCKER_CODES else "failed", f"{error.code}: {error}"
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "failed", f"{error!r} in {Path(place.filename).name}, line {place.lineno}"
    finally:
        await lab.cleanup.run()


def _main(function: str, folder: str, seconds: str) -> None:
    signal.alarm(int(seconds))  # In case the command is no longer there to end it.
    faulthandler.enable()
    write_json(Path(folder, "process"), ProcessIdentity.of(psutil.Process()))
    write_json(Path(folder, "outcome"), asyncio.run(_check_here(function, Path(folder))))


if __name__ == "__main__":
    _main(*sys.argv[1:])
