"""What every smoke test uses: the real command in a fresh home, assertions, and a test page."""

import asyncio
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Thread
from typing import Any, TypeVar

from skfiy.health.smoke_artifacts import SmokeEvent
from skfiy.host.desktop.private import start_private_desktop
from skfiy.host.environment import find_program, without_secrets
from skfiy.host.processes import Cleanup, ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.desktop import Blocker
from skfiy.model.errors import Fault

T = TypeVar("T")
Json = dict[str, Any]
COMMAND_SECONDS = 180
WAIT_SECONDS = 30
NOTE_PAGE = b"""<!doctype html><title>Smoke</title><form id=form><input aria-label=Note id=note>
<button>Save</button></form><button>Dead</button><button>Delete</button><p id=result></p>
<script>form.onsubmit = (event) => { event.preventDefault();
fetch("/" + note.value, {method: "POST"}).then(() => result.append("Saved")); };</script>"""


class SmokeFailure(Exception):
    """An assertion of a smoke test failed."""


def skfiy_command() -> list[str]:
    """Returns the command line that starts the running installation of skfiy."""
    given = os.path.abspath(sys.argv[0])
    is_command = os.access(given, os.X_OK) and not given.endswith(".py")
    return [given] if is_command else [sys.executable, "-P", "-m", "skfiy"]


class SmokeHarness:
    """Runs skfiy in a temporary home, and records the assertions that passed."""

    def __init__(self, folder: Path, caller: Caller) -> None:
        self.folder, self.work_dir, self.home = folder, folder / "work", folder / "home"
        self.work_dir.mkdir()
        self.cleanup, self._user = Cleanup(folder), caller
        kept = {name: caller.env[name] for name in ("SKFIY_BROWSER",) if name in caller.env}
        self.env = without_secrets(caller.env) | kept | {"SKFIY_HOME": str(self.home)}
        # Without these, `status` would look at the user's own tmux.
        self.env |= {"TMUX": "", "TMUX_TMPDIR": str(folder)}
        self.events: list[SmokeEvent] = []
        self.evidence: Json = {}
        self.stand_ins: list[str] = []
        self.permissions: list[Blocker] = []
        self.counters: Counter[str] = Counter()

    @property
    def caller(self) -> Caller:
        return Caller(self.work_dir, self.env)

    def user_variable(self, name: str) -> str:
        """Returns a variable from the user's environment, which the tested skfiy does not get."""
        return self._user.env.get(name, "")

    def expect(self, condition: object, claim: str, seen: object = "") -> None:
        if not condition:
            raise SmokeFailure(f"Not so: {claim}. {str(seen)[:1000]}".strip())
        self.events.append(SmokeEvent(round(time.time(), 3), claim))
        self._user.progress(f"  {claim}")

    async def wait_until(self, poll: Callable[[], Awaitable[T | None]], claim: str) -> T:
        deadline = time.monotonic() + WAIT_SECONDS
        while not (seen := await poll()) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self.expect(seen, claim)
        assert seen
        return seen

    async def start(
        self, *argv: str, env: Mapping[str, str] | None = None, terminal: int | None = None
    ) -> asyncio.subprocess.Process:
        process = await asyncio.create_subprocess_exec(
            *argv,
            stdin=PIPE if terminal is None else terminal,
            stdout=PIPE,
            stderr=DEVNULL if terminal is None else terminal,
            cwd=self.work_dir,
            env=self.env if env is None else env,
        )

        async def end() -> None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

        self.cleanup.add(argv[0], end)
        return process

    async def skfiy(self, *words: str, env: Mapping[str, str] | None = None) -> Json:
        """Runs a command, and returns its JSON. Only a fault of the environment is raised."""
        process = await self.start(*skfiy_command(), "--json", *words, env=env)
        try:
            printed, _ = await asyncio.wait_for(process.communicate(), COMMAND_SECONDS)
            answer: Json = json.loads(printed)
        except (TimeoutError, ValueError) as error:
            raise SmokeFailure(f"skfiy {words[0]} gave no JSON: {error!r}") from error
        code = answer.get("error", {}).get("code")
        if code and (process.returncode == Fault.exit_code or code == "desktop_busy"):
            raise Fault(**answer["error"])
        return answer

    async def answer_approval(self, approve: bool) -> None:
        """Answers the one pending approval through `skfiy approve`, as a person would."""
        waiting = await self.wait_until(self.approvals, "it waits for a person")
        keyboard, terminal = os.openpty()
        try:
            os.set_blocking(keyboard, False)
            asking = await self.start(
                *skfiy_command(), "approve", waiting[0]["approvalId"], terminal=terminal
            )
            shown = bytearray()

            async def is_asked() -> bool:
                with suppress(BlockingIOError):
                    shown.extend(os.read(keyboard, 4096))
                return b"[y/N]" in shown

            await self.wait_until(is_asked, "`skfiy approve` asks the person")
            os.write(keyboard, b"y\n" if approve else b"n\n")
            await asyncio.wait_for(asking.wait(), WAIT_SECONDS)
        finally:
            os.close(keyboard)
            os.close(terminal)
        self.counters["interventions"] += 1

    async def approvals(self) -> list[Json]:
        return list((await self.skfiy("approvals"))["approvals"])

    async def require_desktop(self) -> None:
        """Uses the user's desktop. On Linux without one, starts a private desktop and a window."""
        if sys.platform == "linux" and not (
            self.env.get("DISPLAY") or self.env.get("WAYLAND_DISPLAY")
        ):
            xterm = find_program("xterm", self.env)
            self.env |= await start_private_desktop(self.caller, self.cleanup)
            self.stand_ins.append("a private Xvfb desktop")
            argv = [xterm, "-bg", "white", "-e", "cat"]
            ManagedProgram(
                "a window",
                argv,
                env=self.env,
                directory=self.work_dir,
                cleanup=self.cleanup,
                grace=0,
            )

            async def has_window() -> object:
                return (await self.skfiy("apps"))["apps"]

            await self.wait_until(has_window, "the private desktop has a window")
        self.permissions = [
            Blocker(**each) for each in (await self.skfiy("permissions"))["blockers"]
        ]
        if first := next((each for each in self.permissions if each.stops), None):
            raise Fault(first.code, first.message, first.fix)


class SampleNotesApp:
    """Serves a page with a form, and records each note that the form saves."""

    def __init__(self, cleanup: Cleanup) -> None:
        saved: list[str] = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(NOTE_PAGE)

            def do_POST(self) -> None:
                saved.append(self.path[1:])
                self.do_GET()

            def log_message(self, *_: object) -> None:
                pass

        async def close() -> None:
            await asyncio.to_thread(server.shutdown)
            server.server_close()

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        cleanup.add("the page's server", close)
        self.url, self.saved = f"http://127.0.0.1:{server.server_port}/", saved
