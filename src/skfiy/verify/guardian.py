"""The guardian, a watchdog process that ends an attempt, and the cleanup that follows.

If the guardian is killed, a shell that it left behind runs this module to close the subject.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from skfiy.host.desktop.lock import DisplayBusy, DisplayLock
from skfiy.host.desktop.preflight import require_ready
from skfiy.host.processes import (
    Cleanup,
    ProcessIdentity,
    adopt_orphans,
    terminate_all,
    wait_until_gone,
)
from skfiy.model.errors import Fault, Refused, SkfiyError
from skfiy.surfaces.native.backend import Backend
from skfiy.surfaces.native.worker import start_backend
from skfiy.verify.attempt import START_OVER_FIX, Attempt
from skfiy.verify.commands import CleanupAnswer
from skfiy.verify.ledger import LeaseFiles, Ledger
from skfiy.verify.models import CleanupRecord, Launch, LaunchState, LeaseState, StopReason
from skfiy.verify.preferences import remove_preferences
from skfiy.verify.processes import launch_processes, processes_with_home, recorded_processes

HEARTBEAT_SECONDS = 0.25
HEARTBEATS_PER_SCAN = 4
GRACE_SECONDS = 2
"""How long a process gets to exit after SIGTERM."""
SUPERVISOR_EXIT_SECONDS = 12
"""How long the guardian and the controller get to notice a stop, and exit by themselves."""
RESCAN_SECONDS = 1
TERMINATION_ROUNDS = 3
ACTIVE_STATES = ("launching", "running", "closing")
FALLBACK_SCRIPT = 'read -r _ || exec "$@"'
"""Runs its arguments if its input closes with no line, which means that the guardian was killed."""


async def run_guardian(attempt: Attempt) -> StopReason:
    """Holds the display's lock until the attempt must end, and then closes the subject."""
    files, env = attempt.files, attempt.caller.env
    attempt.check_inputs()
    await require_desktop(env)
    lock = DisplayLock(env, f"of booking {files.lease.id}", files.folder)
    try:
        lock.take()
    except DisplayBusy as busy:
        raise Refused("desktop_busy", str(busy), "Wait for that run to end.") from None
    signalled = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    with files.update() as state:
        attempt.require_released()
        if state.guardian:
            message = "This lease has already had a guardian."
            raise Refused("guardian_exists", message, START_OVER_FIX)
        state.guardian = ProcessIdentity.of(psutil.Process())
        files.records.mkdir(0o700, exist_ok=True)
    fallback, cleanup = _start_fallback_shell(files), Cleanup(files.records)
    stop = StopReason("guardian_failed", "The guardian failed.")
    try:
        stop = await _wait_for_stop(attempt, start_backend(env, cleanup), lock, signalled)
    except SkfiyError as error:
        stop = StopReason(error.code, error.message)
    finally:
        await stop_attempt(files, stop.code, stop.reason)
        await cleanup.run()
        await lock.release()
        fallback.communicate(b"\n")
    return files.stop_reason() or stop


async def require_desktop(env: Mapping[str, str]) -> None:
    try:
        await require_ready(env)
    except Fault as fault:
        # The usual fix for these is a run's private desktop, which a verification cannot use.
        if fault.code in ("no_display", "wayland_session"):
            fix = "Run it from a terminal on the machine's desktop; on Linux, an X11 session."
            raise Fault(fault.code, fault.message, fix) from fault
        raise


def find_dead_process(state: LeaseState) -> StopReason | None:
    """Returns a reason to stop if the launcher, the subject or the controller has died."""
    for launch in state.launches:
        if launch.state == "launching" and not ProcessIdentity(*launch.launcher).find():
            reason = "The launcher died before it registered the subject."
            return StopReason("launcher_died", reason)
        subject = launch.subject if launch.state == "running" else None
        if subject and not ProcessIdentity(*subject).find():
            return StopReason("subject_died", "The subject ended by itself.")
    if state.controller and not ProcessIdentity(*state.controller).find():
        return StopReason("controller_died", "The controller died.")
    return None


def _start_fallback_shell(files: LeaseFiles) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", __name__, str(files.ledger.path), files.lease.id]
    return subprocess.Popen(
        ["/bin/sh", "-c", FALLBACK_SCRIPT, "skfiy", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )


async def _wait_for_stop(
    attempt: Attempt, backend: Backend, lock: DisplayLock, signalled: asyncio.Event
) -> StopReason:
    async def wait_for_signal() -> StopReason:
        await signalled.wait()
        return StopReason("guardian_signalled", "The guardian got a signal to exit.")

    async def wait_for_user_input() -> StopReason:
        while (await backend.desktop_state()).user_input_count == user_input_count:
            await asyncio.sleep(HEARTBEAT_SECONDS)
        return StopReason("takeover", "A person used the keyboard or the pointer.")

    user_input_count = (await backend.desktop_state()).user_input_count
    attempt.caller.progress(f"Guarding {attempt.files.lease}")
    waits = [_write_heartbeats(attempt, lock), wait_for_user_input(), wait_for_signal()]
    tasks = [asyncio.create_task(wait) for wait in waits]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


async def _write_heartbeats(attempt: Attempt, lock: DisplayLock) -> StopReason:
    """Keeps the heartbeat and the subject's recorded processes current, until a check fails."""
    heartbeats = 0
    while lock.held:
        attempt.require_released()
        with attempt.files.update() as state:
            if stop := find_dead_process(state):
                return stop
            state.heartbeat = time.time()
            for launch in state.launches:
                if launch.state == "running" and heartbeats % HEARTBEATS_PER_SCAN == 0:
                    launch.family = [p for p in launch_processes(launch) if p != launch.subject]
        heartbeats += 1
        await asyncio.sleep(HEARTBEAT_SECONDS)
    return StopReason("desktop_lost", "The desktop's lock was taken away.")


async def clean_up(files: LeaseFiles) -> CleanupAnswer:
    """Ends all of the attempt's processes, removes its temporary files, and records the result."""
    stop = StopReason("cleanup", "It was cleaned up.")
    files.stop(stop.code, stop.reason)
    supervisors = list(_other_supervisors(files.state()).values())
    await wait_until_gone(supervisors, SUPERVISOR_EXIT_SECONDS)
    await terminate_all(supervisors, GRACE_SECONDS)
    await stop_attempt(files, stop.code, stop.reason)
    workers = Cleanup(files.records)
    adopt_orphans(workers)
    left = await workers.run()
    state = files.state()
    left = [*left, *live_processes(state)]
    if state.scratch and not left:
        _remove_tree(state.scratch)
    left += _leftover_scratch(state)
    with files.update() as state:
        state.closure = record = CleanupRecord(time.time(), not left, left)
    return CleanupAnswer(record, files.stop_reason(), state.launches)


async def stop_attempt(files: LeaseFiles, code: str, reason: str) -> None:
    """Writes the stop file, so that nothing new can be launched, and then closes every launch."""
    with suppress(SkfiyError, OSError):
        files.stop(code, reason)
    for launch in files.state().launches:
        if launch.state in ACTIVE_STATES or _live_pids(launch):
            await close_launch(files, launch.purpose)


async def close_launch(files: LeaseFiles, purpose: str) -> None:
    """Ends a launch's processes before it writes anything, so that a full disk cannot stop it."""
    state = files.state()
    launch = next(each for each in state.launches if each.purpose == purpose)
    session_until = state.heartbeat + GRACE_SECONDS if launch.state in ACTIVE_STATES else 0
    final_state: LaunchState = "closed"
    if not launch.subject:
        # The subject may still be starting, so one scan is not enough.
        found = processes_with_home(launch, launch.executable)
        await asyncio.sleep(RESCAN_SECONDS)
        found += processes_with_home(launch, launch.executable)
        launch.family += found
        final_state = "unregistered-stopped" if found else "never-started"
    for _ in range(TERMINATION_ROUNDS):  # A process may start another as it exits.
        alive = launch_processes(launch, session_until)
        if not alive:
            break
        launch.family = list({*launch.family, *alive})
        await terminate_all(alive, GRACE_SECONDS)
    if launch.preferences:
        await remove_preferences(launch.preferences)
    with files.update() as state:
        stored = next(each for each in state.launches if each.purpose == purpose)
        stored.family = list({*stored.family, *launch.family})
        if stored.state in ACTIVE_STATES or final_state == "unregistered-stopped":
            stored.state = "closing" if recorded_processes(stored) else final_state


def stop_and_list_leftovers(files: LeaseFiles) -> list[str]:
    """Lists what keeps a booking from being finished, looking again even after a cleanup.

    An attempt that never had a guardian is stopped, so that none can start afterwards.
    """
    if not files.state().guardian:
        files.stop("finished", "The booking was finished.")
    state = files.state()
    if not state.guardian:
        return []
    unconfirmed = [] if state.is_cleaned else ["`verify cleanup` has not confirmed it"]
    return [*unconfirmed, *live_processes(state), *_leftover_scratch(state)]


def live_processes(state: LeaseState) -> list[str]:
    """Describes each of the attempt's processes that is still running, apart from this one."""
    supervisors = _other_supervisors(state).items()
    found = [f"{name}, process {process.pid}" for name, process in supervisors if process.find()]
    for launch in state.launches:
        found += [f"process {pid} of the {launch.purpose} launch" for pid in _live_pids(launch)]
    return found


def _other_supervisors(state: LeaseState) -> dict[str, ProcessIdentity]:
    recorded = {"the guardian": state.guardian, "the controller": state.controller}
    return {name: ProcessIdentity(*p) for name, p in recorded.items() if p and p[0] != os.getpid()}


def _live_pids(launch: Launch) -> list[int]:
    pids = {process.pid for process in recorded_processes(launch)}
    return sorted(pids.union(process.pid for process in processes_with_home(launch)))


def _leftover_scratch(state: LeaseState) -> list[str]:
    exists = state.scratch and os.path.lexists(state.scratch)
    return [f"the scratch folder {state.scratch}"] if exists else []


def _remove_tree(root: str) -> None:
    """Removes a folder even if it has read-only subfolders. Links are not followed."""
    for parent, names, _ in os.walk(root):
        for folder in (os.path.join(parent, name) for name in names):
            with suppress(OSError):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
    shutil.rmtree(root, ignore_errors=True)


def _stop_after_guardian_died(ledger_path: str, booking_id: str) -> None:
    ledger = Ledger(Path(ledger_path))
    lease = ledger.bookings()[booking_id].lease
    assert lease
    asyncio.run(stop_attempt(LeaseFiles(ledger, lease), "guardian_lost", "The guardian has died."))


if __name__ == "__main__":
    _stop_after_guardian_died(*sys.argv[1:])
