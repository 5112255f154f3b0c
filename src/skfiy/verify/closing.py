"""Ending what an attempt started, and telling truly whether anything is left."""

import asyncio
import os
import shutil
import time
from contextlib import suppress

from skfiy.host.cleanup import Cleanup
from skfiy.host.processes import ProcessIdentity, adopt_orphans, terminate_all, wait_until_gone
from skfiy.model.errors import SkfiyError
from skfiy.verify.attempts import Closure, Launch, LaunchState, LeaseState
from skfiy.verify.booking.lease import LeaseFiles
from skfiy.verify.family import at_home, family_of, recorded
from skfiy.verify.models import Cleaned

GRACE_SECONDS = 2
SCAN_GAP_SECONDS = 1
PARTING_SECONDS = 12
ROUNDS = 3
UNDER_WAY = ("launching", "running", "closing")


async def close_launch(files: LeaseFiles, purpose: str) -> None:
    """The processes go first, so that a full disk or a stuck lock cannot keep them alive."""
    state = files.state()
    launch = next(each for each in state.launches if each.purpose == purpose)
    watched_until = state.heartbeat + GRACE_SECONDS if launch.state in UNDER_WAY else 0
    ended: LaunchState = "closed"
    if not launch.subject:
        # A launch that was asked for may still arrive, so one look is not enough.
        found = at_home(launch, launch.executable)
        await asyncio.sleep(SCAN_GAP_SECONDS)
        found += at_home(launch, launch.executable)
        launch.family += found
        ended = "unregistered-stopped" if found else "never-started"
    for _ in range(ROUNDS):
        # The same family again, since a process may start another as it ends.
        alive = family_of(launch, watched_until)
        if not alive:
            break
        launch.family = list({*launch.family, *alive})
        await terminate_all(alive, GRACE_SECONDS)
    with files.update() as state:
        kept = next(each for each in state.launches if each.purpose == purpose)
        kept.family = list({*kept.family, *launch.family})
        if kept.state in UNDER_WAY or ended == "unregistered-stopped":
            kept.state = "closing" if recorded(kept) else ended


async def close_subjects(files: LeaseFiles, code: str, reason: str) -> None:
    """The stop comes first: nothing is registered after it."""
    with suppress(SkfiyError, OSError):
        files.stop(code, reason)
    for launch in files.state().launches:
        if launch.state in UNDER_WAY or _pids(launch):
            await close_launch(files, launch.purpose)


async def clean_up(files: LeaseFiles) -> Cleaned:
    files.stop("cleanup", "It was cleaned up.")
    state = files.state()
    others = [
        ProcessIdentity(*p) for p in (state.guardian, state.controller) if p and p[0] != os.getpid()
    ]
    await wait_until_gone(others, PARTING_SECONDS)
    await terminate_all(others, GRACE_SECONDS)
    await close_subjects(files, "cleanup", "It was cleaned up.")
    adopt_orphans(workers := Cleanup(files.records))
    left = [*await workers.run(), *still_alive(state := files.state())]
    if state.scratch and not left:
        _remove(state.scratch)
    left += _scratch_left(state)
    with files.update() as state:
        state.closure = closure = Closure(time.time(), not left, left)
    return Cleaned(closure, files.stopped(), state.launches)


def still_open(files: LeaseFiles) -> list[str]:
    """What keeps a booking from being finished. It looks again, whatever the closure says."""
    if not files.state().guardian:
        files.stop("finished", "The booking was finished.")
    if not (state := files.state()).guardian:
        return []
    is_confirmed = bool(state.closure and state.closure.confirmed)
    unconfirmed = ["`verify cleanup` has not confirmed it"] * (not is_confirmed)
    return [*unconfirmed, *still_alive(state), *_scratch_left(state)]


def still_alive(state: LeaseState) -> list[str]:
    alive = {"the guardian": state.guardian, "the controller": state.controller}
    found = [
        f"{who}, process {each[0]}"
        for who, each in alive.items()
        if each and each[0] != os.getpid() and ProcessIdentity(*each).find()
    ]
    return found + [
        f"process {pid} of the {launch.purpose} launch"
        for launch in state.launches
        for pid in sorted(_pids(launch))
    ]


def _pids(launch: Launch) -> set[int]:
    return {each.pid for each in recorded(launch)} | {each.pid for each in at_home(launch)}


def _scratch_left(state: LeaseState) -> list[str]:
    is_there = state.scratch and os.path.lexists(state.scratch)
    return [f"the scratch folder {state.scratch}"] if is_there else []


def _remove(scratch: str) -> None:
    """Also its read-only folders. Links are not followed."""
    for above, folders, _ in os.walk(scratch):
        for folder in (os.path.join(above, name) for name in folders):
            with suppress(OSError):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
    shutil.rmtree(scratch, ignore_errors=True)
