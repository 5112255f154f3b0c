"""The guardian: a process of its own that ends the attempt, whatever becomes of the others."""

import asyncio
import signal
import subprocess
import sys
import time
from collections.abc import Mapping

import psutil

from skfiy.host.cleanup import Cleanup
from skfiy.host.desktop.lock import DisplayBusy, DisplayLock
from skfiy.host.desktop.preflight import require_ready
from skfiy.host.processes import ProcessIdentity
from skfiy.model.errors import Fault, Refused, SkfiyError
from skfiy.surfaces.native.backend import Backend
from skfiy.surfaces.native.worker import start_backend
from skfiy.verify.attempts import LeaseState, Stop
from skfiy.verify.booking.admission import AGAIN, Attempt
from skfiy.verify.closing import close_subjects
from skfiy.verify.family import family_of

BEAT_SECONDS = 0.25
BEATS_A_SCAN = 4
SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# The shell waits on a pipe from the guardian. If that closes without a word, it was killed.
SENTINEL = 'read -r _ || exec "$@"'


async def guard(attempt: Attempt) -> Stop:
    files, env = attempt.files, attempt.caller.env
    attempt.check_inputs()
    await require_desktop(env)
    lock = DisplayLock(env, f"of booking {files.lease.id}", files.folder)
    try:
        lock.take()
    except DisplayBusy as busy:
        raise Refused("desktop_busy", str(busy), "Wait for that run to end.") from None
    signalled = asyncio.Event()
    for number in SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    with files.update() as state:
        attempt.granted()
        if state.guardian:
            raise Refused("guardian_exists", "This lease has had its guardian.", AGAIN)
        state.guardian = ProcessIdentity.of(psutil.Process())
        files.records.mkdir(0o700, exist_ok=True)
    sentinel, cleanup = _post_sentinel(attempt), Cleanup(files.records)
    stop = Stop("guardian_failed", "The guardian failed.")
    try:
        stop = await _watch(attempt, start_backend(env, cleanup), lock, signalled)
    except SkfiyError as error:
        stop = Stop(error.code, error.message)
    finally:
        await close_subjects(files, stop.code, stop.reason)
        await cleanup.run()
        await lock.release()
        sentinel.communicate(b"\n")
    return files.stopped() or stop


async def require_desktop(env: Mapping[str, str]) -> None:
    try:
        await require_ready(env)
    except Fault as fault:
        # The usual fix for these is a run's private desktop, which a verification cannot use.
        if fault.code in ("no_display", "wayland_session"):
            fix = "Run it from a terminal on the machine's desktop; on Linux, an X11 session."
            raise Fault(fault.code, fault.message, fix) from fault
        raise


def _post_sentinel(attempt: Attempt) -> "subprocess.Popen[bytes]":
    closer = [sys.executable, "-P", "-m", "skfiy.verify.sentinel"]
    lease = [str(attempt.files.ledger.path), attempt.files.lease.id]
    return subprocess.Popen(
        ["/bin/sh", "-c", SENTINEL, "skfiy", *closer, *lease],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )


async def _watch(
    attempt: Attempt, backend: Backend, lock: DisplayLock, signalled: asyncio.Event
) -> Stop:
    async def on_signal() -> Stop:
        await signalled.wait()
        return Stop("guardian_signalled", "The guardian was told to end.")

    user_input_count = (await backend.desktop_state()).user_input_count
    attempt.caller.progress(f"Guarding {attempt.files.lease}")
    duties = [_beat(attempt, lock), _on_takeover(backend, user_input_count), on_signal()]
    tasks = [asyncio.create_task(duty) for duty in duties]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


async def _on_takeover(backend: Backend, user_input_count: int) -> Stop:
    while (await backend.desktop_state()).user_input_count == user_input_count:
        await asyncio.sleep(BEAT_SECONDS)
    return Stop("takeover", "A person used the keyboard or the pointer.")


async def _beat(attempt: Attempt, lock: DisplayLock) -> Stop:
    beats = 0
    while lock.held:
        attempt.granted()
        with attempt.files.update() as state:
            if stop := death_in(state):
                return stop
            state.heartbeat = time.time()
            for launch in state.launches:
                if launch.state == "running" and beats % BEATS_A_SCAN == 0:
                    launch.family = [
                        each for each in family_of(launch, 0) if each != launch.subject
                    ]
        beats += 1
        await asyncio.sleep(BEAT_SECONDS)
    return Stop("desktop_lost", "The desktop's lock was taken away.")


def death_in(state: LeaseState) -> Stop | None:
    for launch in state.launches:
        if launch.state == "launching" and not ProcessIdentity(*launch.launcher).find():
            return Stop("launcher_died", "The launcher died before it registered the subject.")
        if (
            launch.state == "running"
            and launch.subject
            and not ProcessIdentity(*launch.subject).find()
        ):
            return Stop("subject_died", "The subject ended by itself.")
    if state.controller and not ProcessIdentity(*state.controller).find():
        return Stop("controller_died", "The controller died.")
    return None
