"""The part of the command line that runs in the caller's process, without the daemon."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from skfiy import __version__
from skfiy.core.operation import Service
from skfiy.core.text import Reply
from skfiy.fronts.cli.approve import approve
from skfiy.fronts.cli.catalogue import (
    DEFAULT_SUBCOMMANDS,
    LOCAL_COMMANDS,
    SHELLS,
    catalogue,
    describe,
)
from skfiy.fronts.cli.help import command_help, completion_script, group_help, overview
from skfiy.fronts.cli.parser import HELP_FLAGS, Invocation, parse, parse_arguments, validate
from skfiy.fronts.operations import OPERATIONS
from skfiy.host.home import Home
from skfiy.model.activity import PET_MODULE
from skfiy.model.answers import DaemonStopped
from skfiy.model.caller import Caller
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput, Fault, SkfiyError, disk_fault

_USAGE_ERRORS = {
    "approve": (
        "skfiy approve takes one ID.",
        "Write skfiy approve ID, with the approvalId of the answer.",
    ),
    "commands": ("skfiy commands takes no arguments.", "See skfiy COMMAND --help."),
    "completion": (
        "skfiy completion needs the name of a shell that it knows.",
        f"Use one of: {', '.join(SHELLS)}.",
    ),
    "mcp serve": (
        "skfiy serves MCP on its standard streams only.",
        "Write skfiy mcp serve --stdio.",
    ),
    "pet": ("skfiy pet takes no arguments.", "To ask it, use `skfiy ask`."),
}
"""For the commands that have only one valid form, the message and fix for any other."""


def run_locally(words: list[str]) -> int | None:
    """Runs a command that needs no daemon, and returns its exit code. Returns None for others."""
    as_json = "--json" in words
    match [word for word in words if word != "--json"]:
        case ["help", *topic]:
            return run_locally([*topic, "--help", "--json"] if as_json else [*topic, "--help"])
        case [] | ["--help" | "-h", *_]:
            return _show_text("help", overview(), as_json)
        case [*group, "--help" | "-h"] if " ".join(group) in DEFAULT_SUBCOMMANDS:
            return _show_text("help", group_help(" ".join(group)), as_json)
        case ["--version"]:
            version = __version__ if as_json else f"skfiy {__version__}"
            return _show_text("version", version, as_json)
        case ["setup", *rest]:
            return _run_setup(rest, as_json)
        case ["mcp", "serve", *rest]:
            return _run_local_command("mcp serve", rest, as_json)
        case ["mcp", *rest] if any(word in HELP_FLAGS for word in rest):
            return _run_local_command("mcp serve", rest, as_json)
        case ["mcp", *_]:
            raise BadInput("usage", *_USAGE_ERRORS["mcp serve"])
        case [name, *rest] if name in LOCAL_COMMANDS:
            return _run_local_command(name, rest, as_json)
    return _run_local_operation(words)


def run_without_daemon(words: list[str], error: Exception) -> int:
    """Runs a command that only reads, if the state folder is read-only. Else raises `error`."""
    home = Home.of(os.environ)
    code = error.code if isinstance(error, Fault) else ""
    is_read_only = code in ("file_error", "disk_full") or (
        code == "unsafe_home" and home.is_owned_by_root
    )
    try:
        invocation = parse(words)
    except BadInput:
        raise error from None
    if not (is_read_only and invocation.operation.reads_disk):
        raise error
    from skfiy.companion.agent.assistant import Assistant
    from skfiy.core.runs import RunManager

    runs, caller = RunManager(home), Caller(Path.cwd(), os.environ)
    service = Service(runs, Assistant(runs), shut_down=lambda: None)

    async def answer() -> object:
        try:
            return await invocation.operation.handler(invocation.command(), service, caller)
        except SkfiyError as failure:
            return failure.redacted(lambda text: runs.redact(text, caller))

    return _show(Reply(asyncio.run(answer())), invocation.arguments.json)


def report_no_daemon(words: list[str]) -> int:
    """Answers `daemon stop` when no daemon is running."""
    return _show(Reply(DaemonStopped(stopped=False, runs=[])), "--json" in words)


def report_error(error: Exception, words: list[str]) -> int:
    """Prints any exception as a skfiy error, and returns the exit code."""
    if isinstance(error, OSError):
        error = disk_fault(error)
    elif not isinstance(error, SkfiyError):
        error = Fault("internal_error", f"skfiy failed: {error!r}.", "Please report it.")
    return _show(Reply(error), "--json" in words)


def _run_local_command(name: str, words: list[str], as_json: bool) -> int:
    command = LOCAL_COMMANDS[name]
    if any(word in HELP_FLAGS for word in words):
        return _show_text("help", command_help(command), as_json)
    try:
        values = parse_arguments(command, words).values
        validate(command, values)
    except BadInput:
        raise BadInput("usage", *_USAGE_ERRORS[name]) from None
    match name:
        case "approve":
            return approve(values["id"][0], as_json)
        case "commands":
            return _show(Reply(catalogue()), as_json)
        case "completion":
            return _show_text("script", completion_script(values["shell"][0]), as_json)
        case "pet":
            argv = [sys.executable, "-P", "-m", PET_MODULE]
            os.execv(sys.executable, [*argv, "--json"] if as_json else argv)
        case "mcp serve":
            from skfiy.fronts.mcp_server import serve

            asyncio.run(serve())
            return 0
    raise NotImplementedError(name)


def _run_setup(words: list[str], as_json: bool) -> int:
    from skfiy.fronts.setup.command import HELP_NOTES, set_up

    command = LOCAL_COMMANDS["setup"]
    if any(word in HELP_FLAGS for word in words):
        return _show_text("help", command_help(command, HELP_NOTES), as_json)
    # Of a repeated flag, the last value counts.
    options: dict[str, Any] = {
        field: value if value is True else value[-1]
        for field, value in parse_arguments(command, words).values.items()
    }
    result = set_up(**options)
    if result.outcome == "printed" and not as_json:
        # Only the configuration goes to stdout, so that it can be piped.
        _print(Reply("\n".join(result.notes)).text(), to_stderr=True)
    return _show(Reply(result), as_json)


def _run_local_operation(words: list[str]) -> int | None:
    """Prints an operation's help, or runs it if it is marked as local."""
    try:
        invocation = parse(words)
    except BadInput:
        group = next(word for word in words if word != "--json")
        if any(each.is_local and each.name.split()[0] == group for each in OPERATIONS.values()):
            raise
        return None  # The daemon reports the error, since only it can redact secrets from it.
    operation, as_json = invocation.operation, invocation.arguments.json
    if invocation.arguments.wants_help:
        return _show_text("help", command_help(describe(operation)), as_json)
    if not operation.is_local:
        return None
    return _show(Reply(asyncio.run(_call_handler(invocation))), as_json)


async def _call_handler(invocation: Invocation) -> object:
    def progress(message: str) -> None:
        _print(Reply(message).text(), to_stderr=True)

    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGHUP):  # Treat them as Ctrl-C, which cleans up.
        loop.add_signal_handler(number, signal.raise_signal, signal.SIGINT)
    caller = Caller(Path.cwd(), os.environ, progress=progress)
    return await invocation.operation.handler(invocation.command(), caller)


def _show(reply: Reply, as_json: bool) -> int:
    if as_json:
        _print(reply.json())
    else:
        _print(reply.text(), to_stderr=reply.failed)
    return reply.exit_code


def _show_text(key: str, text: str, as_json: bool) -> int:
    """Prints text as it is, or under `key` in a JSON object."""
    _print(json.dumps({"schemaVersion": SCHEMA_VERSION, key: text}) if as_json else text)
    return 0


def _print(text: str, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    with suppress(OSError), open(stream.fileno(), "wb", closefd=False) as file:
        file.write(f"{text}\n".encode(errors="replace"))
