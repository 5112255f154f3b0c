"""Starts the app or server of `--launch`, and ends it with the run."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from skfiy.core.descriptor import descriptor_of
from skfiy.evidence.redaction import Secrets
from skfiy.host.environment import without_secrets
from skfiy.host.processes import HAS_LAUNCH_SERVICES, Cleanup, ManagedProgram
from skfiy.host.system_apps import through_launch_services
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.entries import BeginEntry
from skfiy.model.errors import BadInput, Fault
from skfiy.model.fixes import Fix, Flag, spell
from skfiy.policy.credentials import Credentials
from skfiy.policy.origins import DEFAULT_PORTS

T = TypeVar("T")

OPEN_SECONDS = 60.0
GRACE_SECONDS = 3
TRACK_SECONDS = 5
LOG_NAME = "launch.log"
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP)


def launch_environment(
    began: BeginEntry, caller: Caller, credentials: Credentials
) -> dict[str, str]:
    command, url = began.command, began.url
    message: str | Fix
    if not (command.launch or command.via or descriptor_of(began.surface).starts_shell):
        if command.launch_env:
            message = Fix("{} needs {}.", Flag("launch_env"), Flag("launch"))
            raise BadInput("usage", message, "Add that, or drop this.")
        return {}
    if command.launch and url.startswith("file:"):
        fix = "Give the server's address as the target, such as localhost:3000."
        message = Fix("{} waits for the target's port, and a file has none.", Flag("launch"))
        raise BadInput("usage", message, fix)
    # Usernames are not checked, since one may be the account's name, which is in HOME and PATH.
    holds_password = Secrets.of(credentials).contains_named_secret
    env = {
        name: value
        for name, value in without_secrets(caller.env, credentials.prefix).items()
        if not holds_password(value)
    }
    # An editor sets this for its own helpers. It would make an Electron app start as plain Node.
    env.pop("ELECTRON_RUN_AS_NODE", None)
    if command.launch and url.startswith("http"):
        # A dev server would open the user's own browser, which would then end with the run.
        env["BROWSER"] = "true"
    for name in command.launch_env:
        if "=" in name:
            fix = "Export the variable, and give only its name."
            raise BadInput("bad_launch_env", Fix("{} takes no value.", Flag("launch_env")), fix)
        if name not in caller.env:
            raise BadInput("bad_launch_env", f"{name} is not set.", "Export it, or check its name.")
        if credentials.contains_credential(name, caller.env[name]):
            message = f"{name} holds a credential, which a launched program never gets."
            fix = "Have the app read it from a file of its own."
            raise BadInput("bad_launch_env", message, fix)
        env[name] = caller.env[name]
    return env


class LaunchedProgram:
    """A launched command, together with every process that it starts."""

    def __init__(self, secrets: Secrets, cleanup: Cleanup) -> None:
        self._secrets, self._cleanup = secrets, cleanup
        self._launch_env_secrets = Secrets()
        self._program: ManagedProgram | None = None
        self._taken_output = ""

    def run(
        self,
        what: str,
        begin: Begin,
        env: dict[str, str],
        caller: Caller,
        folder: Path | None = None,
    ) -> None:
        """Starts the command. `folder` is removed when the command has ended."""
        for name in begin.launch_env:
            self._launch_env_secrets.add(env[name], name)
        self._cleanup.add(f"the log of {what}", self._save_log)
        line = begin.launch or ""
        if HAS_LAUNCH_SERVICES:
            line = through_launch_services(line)
        self._program = ManagedProgram(
            what,
            ["/bin/sh", "-c", f"exec 3<&- 4>&-\n{line}"],
            env=env,
            directory=caller.directory,
            cleanup=self._cleanup,
            grace=GRACE_SECONDS,
            umask=caller.umask,
            folder=folder,
            may_detach=True,
        )

    async def wait_for(
        self, what: str, find: Callable[[set[int]], Awaitable[T | None]], caller: Caller
    ) -> T:
        """Polls `find` with the command's process ids, and returns its first true result."""
        assert self._program
        started, is_reported = time.monotonic(), False
        while not (found := await find(self._program.pids())):
            waited = time.monotonic() - started
            if ending := self._describe_exit():
                raise self._launch_error(f"{ending} before {what} opened")
            if waited > OPEN_SECONDS:
                raise self._launch_error(f"did not open {what} in {OPEN_SECONDS:g} s")
            if waited > 3 and not is_reported:
                caller.progress(f"Waiting for {what}…")
                is_reported = True
            await asyncio.sleep(min(0.25, 0.02 + waited / 20))
        self._program.track()
        # Reading the log teaches the redactor its secrets before the app can show them.
        self._redacted_output()
        return found

    def take_output(self) -> str:
        """Returns the whole lines that were printed since the last call, redacted."""
        output = self._program.output() if self._program else ""
        taken, output = self._taken_output, output[: output.rfind("\n") + 1]
        self._taken_output = output
        # Only the end of a long output is kept, so its start may have moved.
        new = (
            output[len(taken) :] if output.startswith(taken) else output.split(taken[-2000:], 1)[-1]
        )
        return new and self._secrets.redact(self._launch_env_secrets.redact_known(new))

    def describe_crash(self) -> str:
        """Describes the fault that ended the command, or returns "" if none has."""
        exited = self._program and self._program.exited
        code = exited.result() if exited and exited.done() else None
        return next((f"the app crashed ({s.name})" for s in CRASH_SIGNALS if code == 128 + s), "")

    def _describe_exit(self) -> str | None:
        """Describes how the command ended, or returns None if it is still running."""
        assert self._program
        alive, exited = self._program.track(), self._program.exited
        # A command that succeeds may have left its server running in the background.
        if not exited.done() or (exited.result() == 0 and alive):
            return None
        return "was killed" if exited.result() is None else f"exited with code {exited.result()}"

    def _launch_error(self, what: str) -> Fault:
        tail = "\n".join(self._redacted_output().strip().splitlines()[-15:])[-1500:]
        said = f"Its last output:\n{tail}" if tail else "It printed nothing."
        flag = spell(Flag("launch_env"))
        fix = f"Run the command yourself. If it needs a stripped variable, add {flag} NAME."
        if self._program and self._program.exited.done() and self._program.exited.result() == 0:
            fix += " If it handed over to a copy that is running already, give that as the target."
        return Fault("launch_failed", f"The launched command {what}. {said}", fix)

    def _redacted_output(self) -> str:
        output = self._program.output() if self._program else ""
        return self._secrets.redact(self._launch_env_secrets.redact_known(output))

    async def _save_log(self) -> None:
        # Written last, when every secret of the run is known.
        if output := self._redacted_output():
            (self._cleanup.directory / LOG_NAME).write_text(output)


class LaunchedServer(LaunchedProgram):
    """A launched command that serves the run's target on a port."""

    def __init__(self, url: str, secrets: Secrets, cleanup: Cleanup) -> None:
        super().__init__(secrets, cleanup)
        parts = urlsplit(url)
        host = parts.hostname or ""
        # Browsers resolve these names themselves; not every system does.
        self._host = "localhost" if host.endswith(".localhost") else host
        self._port = parts.port or DEFAULT_PORTS[parts.scheme]

    async def start(self, begin: Begin, env: dict[str, str], caller: Caller) -> None:
        if await self._is_listening():
            raise Fault(
                "port_in_use",
                f"Something already listens on port {self._port}, so the run would test that.",
                Fix("End it, use another port, or drop {} to use it as it is.", Flag("launch")),
            )
        self.run("the launched server", begin, env, caller)

    async def wait_for_port(self, caller: Caller) -> None:
        await self.wait_for(f"port {self._port}", lambda _pids: self._is_listening(), caller)

    def watch(self) -> None:
        """Adds a finding to the run if the server dies."""

        async def follow(program: ManagedProgram) -> None:
            while not (ending := self._describe_exit()) or await self._is_listening():
                if program.exited.done():
                    await asyncio.sleep(TRACK_SECONDS)
                else:
                    await asyncio.wait([program.exited], timeout=TRACK_SECONDS)
            self._cleanup.on_death(self._launch_error(f"{ending} during the run").message)

        async def stop() -> None:
            task.cancel()

        assert self._program
        task = asyncio.create_task(follow(self._program))
        self._cleanup.add("the watch on the server", stop)

    async def _is_listening(self) -> bool:
        with suppress(OSError):
            _, writer = await asyncio.wait_for(asyncio.open_connection(self._host, self._port), 2)
            writer.close()
            return True
        return False
