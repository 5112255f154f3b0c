"""Which processes count, and in which role. What the subject claims is checked first."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil
from msgspec.structs import replace

from skfiy.host.desktop.grants import responsible_for
from skfiy.host.processes import CLOCK_SLACK, ProcessIdentity
from skfiy.verify.attempts import Launch
from skfiy.verify.family import family_of, of_this_user
from skfiy.verify.measurements import Attributed, Helper, Reading, Role

IS_MAC = sys.platform == "darwin"
_OWN = (
    "macOS holds the subject responsible for it, or it is new since a snapshot before the window "
    "opened and has the same responsible process as the subject"
    if IS_MAC
    else "it descends from the subject, or is in the subject's session"
)
METHOD = (
    "By process id and start time. The test build names each helper for a view and a generation. "
    f"It counts only if a snapshot of this user's processes shows that {_OWN}. "
    "The subject's further processes count under the role other."
)


class Attribution:
    def __init__(self, launch: Launch) -> None:
        assert launch.subject
        self._subject, self._launch = ProcessIdentity(*launch.subject), replace(launch, family=[])
        self._before: set[int] = set()
        self._last_read: list[ProcessIdentity] = []
        self._bound: dict[tuple[str, Role], Attributed] = {}

    def take_snapshot(self) -> None:
        """Before a window opens."""
        self._before = {process.pid for process in of_this_user()}

    def has(self, role: Role) -> bool:
        return any(each.role == role for each in self._bound.values())

    def claim(self, helper: Helper, views: Mapping[str, int]) -> Iterator[Attributed]:
        """Gives what becomes of the helper that it replaces, and then of this one."""
        told = Attributed(
            view=helper.view,
            generation=helper.generation,
            role=helper.role,
            process=(helper.pid, 0),
            state="bound",
        )
        try:
            told.process = process = ProcessIdentity.of(psutil.Process(helper.pid))
        except psutil.NoSuchProcess:
            yield replace(told, state="retired", why="it had ended before it was seen")
            return
        if why := self._objection(helper, process, views):
            yield replace(told, state="refused", why=why)
        elif (old := self._bound.get((helper.view, helper.role))) != told:
            if old:
                yield replace(old, state="retired", why="it was replaced")
            self._bound[helper.view, helper.role] = told
            self._launch.family.append(process)
            yield replace(told)

    def release(self, view: str) -> Iterator[Attributed]:
        for key in [key for key in self._bound if key[0] == view]:
            yield replace(self._bound.pop(key), state="retired", why="its view has closed")

    def read(self) -> list[Reading]:
        """A retired helper counts as `other` for as long as it lives."""
        roles: dict[int, Role] = {each.process[0]: each.role for each in self._bound.values()}
        roles[self._subject.pid] = "app"
        alive = {each.pid: each for each in self._members()}
        # One that has ended stays until its parent waits for it, and so takes over its time.
        # Were it missing from a sample before then, that time would look new, and count twice.
        ended = [_reading(each, "other") for each in self._last_read if each.pid not in alive]
        living = [_reading(each, roles.get(each.pid, "other")) for each in alive.values()]
        readings = [each for each in (*living, *ended) if each]
        self._last_read = [ProcessIdentity(*each.process) for each in readings]
        return readings

    def _members(self) -> list[ProcessIdentity]:
        # The first spelling of each identity is kept: a clock's correction moves start times.
        known = {pid: ProcessIdentity(pid, at) for pid, at in (*self._launch.family, self._subject)}
        found = family_of(self._launch, 0)
        if IS_MAC:  # Its XPC services are launchd's children.
            own = (p for p in of_this_user() if responsible_for(p.pid) == self._subject.pid)
            found += map(ProcessIdentity.of, own)
        members = {
            e.pid: known[e.pid] if e.pid in known and known[e.pid].find() else e for e in found
        }
        self._launch.family = list(members.values())
        return list(members.values())

    def _objection(self, helper: Helper, process: ProcessIdentity, views: Mapping[str, int]) -> str:
        roles = {each.role for each in self._bound.values() if each.process[0] == helper.pid}
        if views.get(helper.view) != helper.generation:
            return "it is ambiguous: that generation of the view is not open"
        if roles - {helper.role} or helper.pid == self._subject.pid:
            return "it is ambiguous: that process has another role"
        if helper.pid in {each.pid for each in self._members()} or self._is_new_service(process):
            return ""
        return "it is foreign: the subject did not start that process"

    def _is_new_service(self, process: ProcessIdentity) -> bool:
        """Of an app that was started directly, macOS holds the terminal responsible."""
        if not IS_MAC or process.pid in self._before or process.started < self._subject.started:
            return False
        is_own = process.pid in {each.pid for each in of_this_user()}
        return is_own and 0 < responsible_for(process.pid) == responsible_for(self._subject.pid)


def _reading(identity: ProcessIdentity, role: Role) -> Reading | None:
    """Also of a zombie, which `Identity.find` would pass over."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(identity.pid)
        if abs(process.create_time() - identity.started) < CLOCK_SLACK:
            times, resident = process.cpu_times(), process.memory_info().rss
            own, waited = times.user + times.system, times.children_user + times.children_system
            return Reading(identity, role, own, waited, resident)
    return None
