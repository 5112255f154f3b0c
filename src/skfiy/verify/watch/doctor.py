"""How the subject is now. Each check has its own time and result, and none of them acts."""

import shutil
import time
from collections.abc import Awaitable, Callable

from skfiy.host.processes import ProcessIdentity
from skfiy.model.errors import SkfiyError
from skfiy.surfaces.native.backend import AppNotResponding, Backend
from skfiy.surfaces.native.geometry import centre
from skfiy.surfaces.native.session import covering_windows
from skfiy.surfaces.native.snapshot import is_main_window
from skfiy.verify.attempts import Launch
from skfiy.verify.booking.admission import Attempt
from skfiy.verify.measurements import Gate, Outcome, Ready

Finding = tuple[Outcome, str]
MIN_FREE_MB = 500
MAX_NODES = 200


class Doctor:
    def __init__(self, attempt: Attempt, launch: Launch | None, backend: Backend) -> None:
        self._attempt, self._backend = attempt, backend
        self._subject = ProcessIdentity(*launch.subject) if launch and launch.subject else None

    async def examine(self, ready: Ready | None) -> list[Gate]:
        async def engine(_pid: int) -> Finding:
            if ready and ready.engine:
                return "pass", ready.engine
            return "not-run", "the subject has not named one, as a test build does"

        checks: dict[str, Callable[[int], Awaitable[Finding]]] = {
            "active": self.active,
            "key": self._key,
            "visible": self.visible,
            "webEngine": engine,
        }
        gates = [_gate("running", self._running())]
        for name, check in checks.items():
            found: Finding = "not-run", "the subject is not running"
            if self._subject and gates[0].result == "pass":
                found = await check(self._subject.pid)
            gates.append(_gate(name, found))
        return [*gates, _gate("disk", self._disk()), _gate("lease", self._lease())]

    async def active(self, pid: int) -> Finding:
        front = (await self._backend.desktop_state()).front
        if front and front.pid == pid:
            return "pass", "the desktop has it in front"
        return "fail", f"process {front.pid} is in front" if front else "no window is in front"

    async def visible(self, pid: int) -> Finding:
        stack = await self._backend.windows()
        if not (window := next((w for w in stack if w.pid == pid and is_main_window(w)), None)):
            return "fail", "it has no window on screen"
        if covers := covering_windows(stack, window, centre(window.box)):
            return "fail", f"a window of process {covers[0].pid} covers it"
        return "pass", f"its window shows, {window.box.width:g}x{window.box.height:g}"

    async def _key(self, pid: int) -> Finding:
        try:
            nodes = (await self._backend.tree(pid, MAX_NODES, False, False)).nodes
        except AppNotResponding:
            return "not-run", "the subject does not answer"
        if any("active" in node.states for node in nodes):
            return "pass", "the app says that its window has the keyboard"
        if nodes or (await self.visible(pid))[0] != "pass":
            return "fail", "the app has no window with the keyboard"
        return "unsupported", "the app offers no accessibility tree to ask"

    def _running(self) -> Finding:
        if not self._subject:
            return "not-run", "it has not been launched"
        if self._subject.find():
            return "pass", f"process {self._subject.pid}"
        return "fail", f"process {self._subject.pid} has ended"

    def _disk(self) -> Finding:
        folders = self._attempt.files.ledger.path.parent, "/tmp"
        free = min(shutil.disk_usage(folder).free for folder in folders) // 10**6
        return (
            "pass" if free >= MIN_FREE_MB else "fail",
            f"{free:,} MB free, of {MIN_FREE_MB} needed",
        )

    def _lease(self) -> Finding:
        try:
            return "pass", f"{self._attempt.admit().stop_at - time.time():.0f} s are left"
        except SkfiyError as error:
            return "fail", f"{error.code}: {error.message}"


def _gate(name: str, found: Finding) -> Gate:
    return Gate(at=time.time(), name=name, result=found[0], detail=found[1])
