"""Reads the conditions that need more than a look at the app: `stored`, `command` and `matches`.

Each runs outside the daemon and the app's own page, under a time limit.
"""

import asyncio
import json
import math
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import DEVNULL, PIPE

from skfiy.core.gate import Gate
from skfiy.core.journal import RedactingJournal
from skfiy.core.stop import StopState, stoppable
from skfiy.core.surface import HasFreshLoad, StepRefused, Surface
from skfiy.host.environment import without_secrets
from skfiy.host.load import load_factor
from skfiy.host.processes import KILL_SECONDS, Cleanup, ManagedProgram
from skfiy.model.caller import Caller
from skfiy.model.commands import Condition
from skfiy.model.steps import Status

GOAL_SECONDS = 10
"""The time limit of a goal's condition, which has no step's timeout to go by."""
MIN_COMMAND_SECONDS = 2
MIN_LOAD_SECONDS = 10
REPEAT_SECONDS = 0.5
"""How long a step waits before it runs a command or loads the page once more."""
SHOWN_OUTPUT = 300
PATTERN_CPU_SECONDS = 1
PATTERN_SECONDS = 10
# Python cannot interrupt a search, so a process of its own does it, and the kernel ends that.
_SEARCH = f"""
import json, re, signal, sys
pattern, text = json.load(sys.stdin)
signal.setitimer(signal.ITIMER_PROF, {PATTERN_CPU_SECONDS})
print(bool(re.search(pattern, text)))
"""


class Unreadable(StepRefused):
    """A condition could not be read, so it is neither true nor known to be false."""

    def __init__(self, reason: str) -> None:
        super().__init__(Status.UNEXPECTED, reason, "")


class EndlessPattern(Unreadable):
    """The search for a `matches=` pattern used up its time."""


@dataclass
class Probes:
    """Reads conditions for one caller's step or goal."""

    surface: Surface
    journal: RedactingJournal
    gate: Gate
    stop_state: StopState
    run_directory: Path
    credentials_prefix: str
    caller: Caller
    seconds: float
    _repeat_seconds: float = REPEAT_SECONDS
    _readings: dict[Condition, tuple[float, tuple[bool, str]]] = field(default_factory=dict)
    _searches: dict[str, tuple[str, bool | None]] = field(default_factory=dict)
    """The text that each pattern last searched, and the result if there was one."""

    def for_goal(self, directory: Path) -> "Probes":
        caller = replace(self.caller, directory=directory)
        return replace(self, caller=caller, seconds=GOAL_SECONDS, _repeat_seconds=0, _readings={})

    def extra_seconds(self, conditions: list[Condition]) -> float:
        """Returns how much longer than a look at the app these conditions may take."""
        limits = {
            "stored": max(self.seconds, MIN_LOAD_SECONDS),
            "command": max(self.seconds, MIN_COMMAND_SECONDS) + KILL_SECONDS,
            "matches": PATTERN_SECONDS,
        }
        return sum(limits.get(each.kind, 0) for each in conditions)

    def forget(self) -> None:
        """Drops the readings so far, which an input is about to make out of date."""
        self._readings.clear()

    async def read(self, condition: Condition) -> tuple[bool, str]:
        """Returns whether a `stored` or `command` condition holds, and what was found."""
        read_at, reading = self._readings.get(condition, (-math.inf, (False, "")))
        if time.monotonic() >= read_at + self._repeat_seconds:
            read = self._load_afresh if condition.kind == "stored" else self._run_command
            reading = await read(condition.operand or "")
            self._readings[condition] = time.monotonic(), reading
        return reading

    async def search(self, pattern: str, text: str) -> bool:
        if pattern not in self._searches or self._searches[pattern][0] != text:
            self._searches[pattern] = text, await _search_in_process(pattern, text)
        if (is_found := self._searches[pattern][1]) is None:
            raise EndlessPattern(f"the search did not end in {PATTERN_CPU_SECONDS} s")
        return is_found

    async def _load_afresh(self, text: str) -> tuple[bool, str]:
        assert isinstance(self.surface, HasFreshLoad)
        seconds = max(self.seconds, MIN_LOAD_SECONDS) * load_factor()
        try:
            async with asyncio.timeout(seconds):
                return await self.surface.shows_afresh(text)
        except TimeoutError:
            raise Unreadable(f"the page did not load afresh in {seconds:.0f} s") from None

    async def _run_command(self, line: str) -> tuple[bool, str]:
        caller, secrets = self.caller, self.journal.secrets
        self.gate.require_command_admitted(line, caller.directory)
        env = without_secrets(caller.env, self.credentials_prefix)
        env = {name: v for name, v in env.items() if not secrets.contains_named_secret(v)}
        seconds = max(self.seconds, MIN_COMMAND_SECONDS) * load_factor()
        cleanup = Cleanup(self.run_directory)
        # A stopped run allows a check and a verdict, but not the commands that they would run.
        with self.stop_state.pending(is_action=True) as pending:
            try:
                async with stoppable(pending):
                    program = ManagedProgram(
                        "the command of a condition",
                        ["/bin/sh", "-c", f"exec 3<&- 4>&-\n{line}"],
                        env=env,
                        directory=caller.directory,
                        cleanup=cleanup,
                        grace=0,
                        umask=caller.umask,
                        may_detach=True,
                    )
                    await asyncio.wait([program.exited], timeout=seconds)
                    code = program.exited.result() if program.exited.done() else None
            except OSError as error:
                raise Unreadable(f"the command could not start: {error}") from None
            finally:
                await asyncio.shield(cleanup.run())
        if code is None:
            raise Unreadable(f"the command did not end in {seconds:.0f} s")
        # The output is redacted before it is cut, since half a secret is not recognized.
        output = self.journal.redact(program.output()).strip()[-SHOWN_OUTPUT:]
        return code == 0, f"exit code {code}: {output}" if output else f"exit code {code}"


async def _search_in_process(pattern: str, text: str) -> bool | None:
    """Returns whether the pattern is in the text, or None if the search had to be ended."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-I", "-S", "-c", _SEARCH, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(PATTERN_SECONDS * load_factor()):
            answer, _ = await process.communicate(json.dumps([pattern, text]).encode())
    except TimeoutError:
        return None
    finally:
        if process.returncode is None:
            process.kill()
    return answer.strip() == b"True" if process.returncode == 0 else None
