"""Finds the processes that belong to a launch, and reads their usage. It never goes by name."""

import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil
from msgspec.structs import replace

from skfiy.host.desktop.grants import responsible_pid
from skfiy.host.processes import CLOCK_SLACK, PROCESS_ERRORS, ProcessIdentity
from skfiy.verify.facts import HelperAttribution, HelperEvent, ProcessRole, ProcessUsage
from skfiy.verify.models import Launch

HOME_MARKER = "SKFIY_VERIFY_HOME"
"""A copy of the subject's HOME, which identifies a child that detaches and changes its HOME."""
IS_MAC = sys.platform == "darwin"
_OWNERSHIP_TEST = (
    "macOS holds the subject responsible for it, or it is new since a snapshot before the window "
    "opened and has the same responsible process as the subject"
    if IS_MAC
    else "it descends from the subject, or is in the subject's session"
)
ATTRIBUTION_METHOD = (
    "By process id and start time. The test build names each helper for a view and a generation. "
    f"It counts only if a snapshot of this user's processes shows that {_OWNERSHIP_TEST}. "
    "The subject's further processes count under the role other."
)


def launch_processes(launch: Launch, session_until: float = 0) -> list[ProcessIdentity]:
    """Returns the processes that are recorded, have the launch's HOME or are in its session.

    Their descendants are included. A session's id is its leader's pid, which can be reused. So
    once the subject has exited, only the members that started before `session_until` count.
    """
    members = {process.pid: ProcessIdentity.of(process) for process in recorded_processes(launch)}
    leader = ProcessIdentity(*launch.subject) if launch.subject else None
    if leader and leader.pid in members:
        session_until = math.inf
    children: dict[int, list[ProcessIdentity]] = {}
    for process in user_processes():
        # Everything is read now, since any process may be gone by the end of the scan.
        with suppress(*PROCESS_ERRORS):
            identity = ProcessIdentity.of(process)
            children.setdefault(process.ppid(), []).append(identity)
            is_in_session = (
                leader
                and os.getsid(identity.pid) == leader.pid
                and leader.started - CLOCK_SLACK < identity.started < session_until
            )
            if is_in_session or _has_home(process, launch):
                members[identity.pid] = identity
    parents = list(members)
    while parents:
        for child in children.get(parents.pop(), ()):
            if child.pid not in members:
                members[child.pid] = child
                parents.append(child.pid)
    return list(members.values())


def recorded_processes(launch: Launch) -> list[psutil.Process]:
    """Returns the processes in the launch's record that are still running."""
    known = [launch.subject, *launch.family]
    return [process for each in known if each and (process := ProcessIdentity(*each).find())]


def processes_with_home(launch: Launch, executable: str | None = None) -> list[ProcessIdentity]:
    """Returns the processes that have the launch's HOME and, if one is given, that executable."""
    found = []
    for process in user_processes():
        with suppress(*PROCESS_ERRORS):
            if (not executable or process.exe() == executable) and _has_home(process, launch):
                found.append(ProcessIdentity.of(process))
    return found


def user_processes() -> Iterator[psutil.Process]:
    """Yields the current user's processes, except for zombies and this process."""
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            with process.oneshot():
                is_own = process.uids().real == os.getuid() and pid not in (0, os.getpid())
                if is_own and process.status() != psutil.STATUS_ZOMBIE:
                    yield process


def _has_home(process: psutil.Process, launch: Launch) -> bool:
    return launch.home in map(process.environ().get, ("HOME", HOME_MARKER))


class ProcessTracker:
    """Tracks the role of each of the subject's processes, and checks the helpers that it claims."""

    def __init__(self, launch: Launch) -> None:
        assert launch.subject
        self._subject, self._launch = ProcessIdentity(*launch.subject), replace(launch, family=[])
        self._pids_before_window: set[int] = set()
        self._last_sampled: list[ProcessIdentity] = []
        self._helpers: dict[tuple[str, ProcessRole], HelperAttribution] = {}
        """The current helper for each view and role."""

    def note_existing_processes(self) -> None:
        """Remembers what is running before a window opens, to recognize its new helpers."""
        self._pids_before_window = {process.pid for process in user_processes()}

    def has_helper(self, role: ProcessRole) -> bool:
        return any(each.role == role for each in self._helpers.values())

    def attribute(
        self, helper: HelperEvent, open_views: Mapping[str, int]
    ) -> Iterator[HelperAttribution]:
        """Yields the decision on a claimed helper, after retiring the helper that it replaces."""
        decision = HelperAttribution(
            view=helper.view,
            generation=helper.generation,
            role=helper.role,
            process=(helper.pid, 0),
            state="bound",
        )
        try:
            decision.process = process = ProcessIdentity.of(psutil.Process(helper.pid))
        except psutil.NoSuchProcess:
            yield replace(decision, state="retired", why="it had ended before it was seen")
            return
        if why := self._why_refused(helper, process, open_views):
            yield replace(decision, state="refused", why=why)
        elif (previous := self._helpers.get((helper.view, helper.role))) != decision:
            if previous:
                yield replace(previous, state="retired", why="it was replaced")
            self._helpers[helper.view, helper.role] = decision
            self._launch.family.append(process)
            yield replace(decision)  # The caller timestamps this copy.

    def retire_helpers(self, view: str) -> Iterator[HelperAttribution]:
        for key in [key for key in self._helpers if key[0] == view]:
            yield replace(self._helpers.pop(key), state="retired", why="its view has closed")

    def sample(self) -> list[ProcessUsage]:
        """Reads each process's usage. A retired helper counts as `other` while it lives."""
        roles: dict[int, ProcessRole] = {h.process[0]: h.role for h in self._helpers.values()}
        roles[self._subject.pid] = "app"
        alive = {each.pid: each for each in self._scan()}
        # A zombie is sampled until its parent reaps it, and so takes over its CPU time.
        # If a sample missed it before then, that time would look new, and count twice.
        ended = [_usage_of(each, "other") for each in self._last_sampled if each.pid not in alive]
        living = [_usage_of(each, roles.get(each.pid, "other")) for each in alive.values()]
        usages = [each for each in (*living, *ended) if each]
        self._last_sampled = [ProcessIdentity(*each.process) for each in usages]
        return usages

    def _scan(self) -> list[ProcessIdentity]:
        known = {pid: ProcessIdentity(pid, at) for pid, at in (*self._launch.family, self._subject)}
        found = launch_processes(self._launch)
        if IS_MAC:  # The subject's XPC services are children of launchd.
            services = (p for p in user_processes() if responsible_pid(p.pid) == self._subject.pid)
            found += map(ProcessIdentity.of, services)
        members = {}
        for each in found:
            # Correcting the clock shifts start times, so the first one seen is kept.
            first_seen = known.get(each.pid)
            members[each.pid] = first_seen if first_seen and first_seen.find() else each
        self._launch.family = list(members.values())
        return list(members.values())

    def _why_refused(
        self, helper: HelperEvent, process: ProcessIdentity, open_views: Mapping[str, int]
    ) -> str:
        roles = {each.role for each in self._helpers.values() if each.process[0] == helper.pid}
        if open_views.get(helper.view) != helper.generation:
            return "it is ambiguous: that generation of the view is not open"
        if roles - {helper.role} or helper.pid == self._subject.pid:
            return "it is ambiguous: that process has another role"
        if helper.pid in {each.pid for each in self._scan()} or self._is_new_service(process):
            return ""
        return "it is foreign: the subject did not start that process"

    def _is_new_service(self, process: ProcessIdentity) -> bool:
        """Recognizes an XPC service of a directly started app, which macOS ties to the terminal."""
        is_old = process.pid in self._pids_before_window or process.started < self._subject.started
        if not IS_MAC or is_old:
            return False
        is_own = process.pid in {each.pid for each in user_processes()}
        return is_own and 0 < responsible_pid(process.pid) == responsible_pid(self._subject.pid)


def _usage_of(identity: ProcessIdentity, role: ProcessRole) -> ProcessUsage | None:
    """Reads the usage of a process, even of a zombie, which `ProcessIdentity.find` would skip."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(identity.pid)
        if abs(process.create_time() - identity.started) < CLOCK_SLACK:
            times, resident = process.cpu_times(), process.memory_info().rss
            own, children = times.user + times.system, times.children_user + times.children_system
            return ProcessUsage(identity, role, own, children, resident)
    return None
