"""Which processes are a launch's own. None is ever found by its name."""

import os
from collections.abc import Iterator
from contextlib import suppress

import psutil

from skfiy.host.processes import CLOCK_SLACK, ProcessIdentity
from skfiy.verify.attempts import Launch

MARK = "SKFIY_VERIFY_HOME"
"""A child that detaches itself and takes another HOME still inherits this."""


def recorded(launch: Launch) -> list[psutil.Process]:
    known = [launch.subject, *launch.family]
    return [process for each in known if each and (process := ProcessIdentity(*each).find())]


def family_of(launch: Launch, watched_until: float) -> list[ProcessIdentity]:
    """Those on record, those at its home, the subject's session, and their descendants.

    A session's id is its leader's pid, which another may get once all of it has ended. So without
    its leader it counts only for what began while the subject was being watched.
    """
    members = {process.pid: ProcessIdentity.of(process) for process in recorded(launch)}
    leader = ProcessIdentity(*launch.subject) if launch.subject else None
    until = float("inf") if leader and leader.pid in members else watched_until
    children: dict[int, list[ProcessIdentity]] = {}
    for process in of_this_user():
        # All of it is read now, since any process may be gone by the end of the walk.
        with suppress(psutil.Error, OSError):
            children.setdefault(process.ppid(), []).append(each := ProcessIdentity.of(process))
            is_in_session = (
                leader
                and os.getsid(each.pid) == leader.pid
                and leader.started - CLOCK_SLACK < each.started < until
            )
            if is_in_session or _is_at_home(process, launch):
                members[each.pid] = each
    waiting = list(members)
    while waiting:
        born = [child for child in children.get(waiting.pop(), ()) if child.pid not in members]
        members |= {child.pid: child for child in born}
        waiting += [child.pid for child in born]
    return list(members.values())


def at_home(launch: Launch, executable: str | None = None) -> list[ProcessIdentity]:
    """Those with the launch's own HOME or its mark, and that very program if one is given."""
    found = []
    for process in of_this_user():
        with suppress(psutil.Error, OSError):
            if (not executable or process.exe() == executable) and _is_at_home(process, launch):
                found.append(ProcessIdentity.of(process))
    return found


def _is_at_home(process: psutil.Process, launch: Launch) -> bool:
    return launch.home in map(process.environ().get, ("HOME", MARK))


def of_this_user() -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            with process.oneshot():
                is_own = process.uids().real == os.getuid() and pid not in (0, os.getpid())
                if is_own and process.status() != psutil.STATUS_ZOMBIE:
                    yield process
