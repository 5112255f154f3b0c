"""The part of the command line that runs in the caller: help, approvals and the other fronts."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from skfiy import __version__
from skfiy.core.operation import Operation, Service
from skfiy.core.text import Reply
from skfiy.fronts.cli.approve import approve
from skfiy.fronts.cli.catalogue import LOCAL_COMMANDS, SHELLS, catalogue, completion
from skfiy.fronts.cli.help import group_help, help_for, local_help, overview
from skfiy.fronts.cli.parser import DEFAULT_MEMBERS, HELP_FLAGS, Invocation
from skfiy.fronts.operations import OPERATIONS
from skfiy.host.home import Home
from skfiy.model.activity import PET_MODULE
from skfiy.model.answers import DaemonStopped
from skfiy.model.caller import Caller
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput, Fault, SkfiyError, disk_fault


def run_locally(words: list[str]) -> int | None:
    """Gives the exit code, or None if the command is one for the daemon."""
    as_json = "--json" in words
    command = [word for word in words if word != "--json"]
    if command[:1] == ["help"]:
        command = [*command[1:], "--help"]
    match command:
        case [] | ["--help" | "-h", *_]:
            return _say("help", overview(), as_json)
        case [*group, "--help" | "-h"] if " ".join(group) in DEFAULT_MEMBERS:
            return _say("help", group_help(" ".join(group)), as_json)
        case ["--version"]:
            return _say("version", __version__ if as_json else f"skfiy {__version__}", as_json)
        case ["setup", *rest]:
            return _setup(rest, as_json)
        case [name, *rest] if name in _RUNNERS:
            if any(word in HELP_FLAGS for word in rest):
                return _say(
                    "help", local_help(name if name in LOCAL_COMMANDS else "mcp serve"), as_json
                )
            return _RUNNERS[name](rest, as_json)
    return _operate(command, as_json)


def _operate(command: list[str], as_json: bool) -> int | None:
    invocation = Invocation([*command, *["--json"] * as_json])
    try:
        operation = invocation.read()
    except BadInput:
        if any(
            each.is_local and each.name.split()[0] == command[0] for each in OPERATIONS.values()
        ):
            raise
        return None  # The daemon reports it, without the secrets that it may quote.
    if invocation.wants_help:
        return _say("help", help_for(operation), as_json)
    return _perform(operation, invocation) if operation.is_local else None


def _perform(operation: Operation, invocation: Invocation) -> int:
    def progress(message: str) -> None:
        _print(Reply(message).text(), to_stderr=True)

    async def answer() -> object:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGHUP):  # Like Ctrl-C, so that it cleans up.
            loop.add_signal_handler(number, signal.raise_signal, signal.SIGINT)
        caller = Caller(Path.cwd(), os.environ, progress=progress)
        return await operation.handler(invocation.command(operation), caller)

    return _show(Reply(asyncio.run(answer())), invocation.json)


def run_without_daemon(words: list[str], error: Exception) -> int:
    """Answers from the disk if the state folder is read-only. Otherwise the error stands."""
    home, invocation = Home.of(os.environ), Invocation(words)
    code = error.code if isinstance(error, Fault) else ""
    is_read_only = code in ("file_error", "disk_full") or (code == "unsafe_home" and home.is_roots)
    try:
        operation = invocation.read()
    except BadInput:
        raise error from None
    if not (is_read_only and operation.reads_disk):
        raise error
    from skfiy.companion.agent.assistant import Assistant
    from skfiy.core.runs import RunManager

    runs, caller = RunManager(home), Caller(Path.cwd(), os.environ)
    service = Service(runs, Assistant(runs), shut_down=lambda: None)

    async def answer() -> object:
        try:
            return await operation.handler(invocation.command(operation), service, caller)
        except SkfiyError as failure:
            return failure.redacted(lambda text: runs.redact(text, caller))

    return _show(Reply(asyncio.run(answer())), invocation.json)


def _approve(words: list[str], as_json: bool) -> int:
    if len(words) != 1:
        fix = "Write skfiy approve ID, with the approvalId of the answer."
        raise BadInput("usage", "skfiy approve takes one ID.", fix)
    return approve(words[0], as_json)


def _commands(words: list[str], as_json: bool) -> int:
    if words:
        raise BadInput("usage", "skfiy commands takes no arguments.", "See skfiy COMMAND --help.")
    return _show(Reply(catalogue()), as_json)


def _completion(words: list[str], as_json: bool) -> int:
    if len(words) != 1 or words[0] not in SHELLS:
        message = "skfiy completion needs the name of a shell that it knows."
        raise BadInput("usage", message, f"Use one of: {', '.join(SHELLS)}.")
    return _say("script", completion(words[0]), as_json)


def _mcp(words: list[str], _as_json: bool) -> int:
    if words != ["serve", "--stdio"]:
        message = "skfiy serves MCP on its standard streams only."
        raise BadInput("usage", message, "Write skfiy mcp serve --stdio.")
    from skfiy.fronts.mcp_server import serve

    asyncio.run(serve())
    return 0


def _pet(words: list[str], as_json: bool) -> int:
    if words:
        raise BadInput("usage", "skfiy pet takes no arguments.", "To ask it, use `skfiy ask`.")
    return os.execv(sys.executable, [sys.executable, "-P", "-m", PET_MODULE, *["--json"] * as_json])


_RUNNERS = {
    "approve": _approve,
    "commands": _commands,
    "completion": _completion,
    "mcp": _mcp,
    "pet": _pet,
}


def _setup(words: list[str], as_json: bool) -> int:
    from skfiy.fronts.setup.command import help_text, set_up

    if any(word in HELP_FLAGS for word in words):
        return _say("help", help_text(), as_json)
    answer = set_up(words)
    if answer.outcome == "printed" and not as_json:
        # Only the configuration goes to stdout, so that it can be piped.
        _print(Reply("\n".join(answer.notes)).text(), to_stderr=True)
    return _show(Reply(answer), as_json)


def nothing_to_stop(words: list[str]) -> int:
    return _show(Reply(DaemonStopped(stopped=False, runs=[])), "--json" in words)


def report(error: Exception, words: list[str]) -> int:
    if isinstance(error, OSError):
        error = disk_fault(error)
    elif not isinstance(error, SkfiyError):
        error = Fault("internal_error", f"skfiy failed: {error!r}.", "Please report it.")
    return _show(Reply(error), "--json" in words)


def _show(reply: Reply, as_json: bool) -> int:
    if as_json:
        _print(reply.json())
    else:
        _print(reply.text(), to_stderr=reply.failed)
    return reply.exit_code


def _say(key: str, text: str, as_json: bool) -> int:
    _print(json.dumps({"schemaVersion": SCHEMA_VERSION, key: text}) if as_json else text)
    return 0


def _print(text: str, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    with suppress(OSError), open(stream.fileno(), "wb", closefd=False) as file:
        file.write(f"{text}\n".encode(errors="replace"))
