"""The daemon's socket server, and the requests of each client that connects to it."""

import asyncio
import os
import re
import signal
import socket
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from skfiy import __version__
from skfiy.companion.agent.assistant import Assistant
from skfiy.core.operation import Service
from skfiy.core.runs import RunManager
from skfiy.core.text import Reply, text_of
from skfiy.daemon.snapshots import SnapshotWriter
from skfiy.fronts.cli.approve import needs_terminal_error
from skfiy.fronts.cli.parser import MAX_STDIN_BYTES, parse
from skfiy.fronts.operations import call
from skfiy.host import wire
from skfiy.host.home import Home
from skfiy.model.activity import PetInfo
from skfiy.model.answers import ApprovalQuestion
from skfiy.model.caller import Caller
from skfiy.model.errors import Fault, SkfiyError, disk_fault
from skfiy.model.fixes import current_spelling

IDLE_SECONDS = 600.0
TICK_SECONDS = 5.0
HELLO_SECONDS = 30
DRAIN_SECONDS = 5
MAX_LOG_BYTES = 512 * 1024
MAX_LOG_ENTRY = 32 * 1024


class Daemon:
    """Serves clients until it is stopped, replaced by a newer version, or idle for too long."""

    def __init__(self, home: Home) -> None:
        self._home, self._runs = home, RunManager(home)
        self._connections: set[ClientConnection] = set()
        self._stopping = asyncio.Event()
        self._service = Service(self._runs, Assistant(self._runs), self._stopping.set)
        self._last_busy = time.monotonic()

    async def serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._log_unhandled)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._stopping.set)
        self._own_socket = self._socket_identity()
        snapshots = SnapshotWriter(self._runs)
        writing = asyncio.create_task(snapshots.keep_current())
        server = await asyncio.start_unix_server(
            self._accept, sock=listener, backlog=socket.SOMAXCONN
        )
        while not self._stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), TICK_SECONDS)
            self._check_idle()
        server.close()
        self._service.agent.stop()
        if self._socket_identity() == self._own_socket:
            self._home.socket.unlink(missing_ok=True)
        with suppress(SkfiyError):  # A run that fails to close stays on disk, for a later `end`.
            await self._runs.close()
        writing.cancel()
        snapshots.write()
        drains = (connection.drain(DRAIN_SECONDS) for connection in self._connections)
        await asyncio.gather(*drains)

    def _check_idle(self) -> None:
        """Ends idle runs, and stops the daemon if it is idle or unreachable."""
        self._runs.end_idle()
        if self._connections or self._runs.busy:
            self._last_busy = time.monotonic()
        # Once its socket is removed, no client can reach this daemon again.
        unreachable = self._socket_identity() != self._own_socket or not self._home.root.exists()
        if unreachable or time.monotonic() - self._last_busy > IDLE_SECONDS:
            self._stopping.set()

    def _socket_identity(self) -> tuple[int, float] | None:
        """Returns the socket file's inode and mtime, which change if another daemon replaces it."""
        with suppress(OSError):
            status = self._home.socket.lstat()
            return status.st_ino, status.st_mtime
        return None

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            hello = await asyncio.wait_for(_read_frame(reader), HELLO_SECONDS)
            if hello and self._admit_client(hello[1]):
                writer.write(wire.pack(wire.WELCOME, __version__))
                await self._serve(ClientConnection(reader, writer, hello[2], self._service))
        finally:
            writer.close()

    def _admit_client(self, version: str) -> bool:
        """Returns whether to serve a client. An idle daemon stops for one of a newer version."""
        in_use = self._runs.busy or any(connection.busy for connection in self._connections)
        if _version_numbers(version) > _version_numbers(__version__) and not in_use:
            self._stopping.set()
        return not self._stopping.is_set()

    async def _serve(self, connection: "ClientConnection") -> None:
        self._connections.add(connection)
        try:
            await connection.serve()
        finally:
            self._connections.remove(connection)
            self._last_busy = time.monotonic()

    def _log_unhandled(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        log_failure(self._home.log, context["message"], context.get("exception"), self._runs.redact)


class ClientConnection:
    """Serves one client. Each request is a task, which is cancelled if the client disconnects."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        context: dict[str, Any],
        service: Service,
    ) -> None:
        self._reader, self._writer, self._service = reader, writer, service
        front = context["front"]
        if front != "cli":
            front = f"{front}-{context.get('name') or os.urandom(4).hex()}"
        self._caller = Caller(
            directory=Path(context["directory"]),
            env=context["env"],
            front=front,
            client=front,
            umask=context["umask"],
        )
        self._at_terminal = front == "cli" and context["terminals"][0]
        self._requests: dict[int, asyncio.Task[None]] = {}
        self._stdin: asyncio.Queue[bytes] = asyncio.Queue()
        self._watching: asyncio.Task[None] | None = None
        self._pending_answers: dict[int, asyncio.Future[bool | None]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._requests)

    async def serve(self) -> None:
        if self._caller.is_model:
            from skfiy.fronts.mcp_tools import ToolSpelling

            current_spelling.set(ToolSpelling())
        try:
            while frame := await _read_frame(self._reader):
                self._dispatch(*frame)
        finally:
            if self._watching:
                self._watching.cancel()
            for task in self._requests.values():
                task.cancel()
            await asyncio.gather(*self._requests.values(), return_exceptions=True)
            if self._caller.front != "cli":
                self._service.runs.abandon(self._caller.front)

    async def drain(self, seconds: float) -> None:
        """Waits for the last answers to be sent, before the daemon exits."""
        self._writer.transport.set_write_buffer_limits(0)
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*self._requests.values(), return_exceptions=True)
                await self._writer.drain()

    def _dispatch(self, kind: str, request: int, *fields: Any) -> None:
        if kind == wire.STDIN:
            self._stdin.put_nowait(*fields)
        elif kind == wire.SETTING:
            self._caller = replace(self._caller, directory=Path(fields[0]), env=fields[1])
        elif kind == wire.ANSWER:
            if (answer := self._pending_answers.get(request)) and not answer.done():
                answer.set_result(*fields)
        elif kind == wire.WATCH:
            if self._caller.is_pet and not self._watching:
                self._watching = asyncio.create_task(self._send_activity(request, PetInfo(*fields)))
        elif kind == wire.CANCEL:
            if task := self._requests.get(request):
                task.cancel()
        else:
            caller = replace(self._caller, asked_at=time.monotonic())
            handlers: dict[str, Callable[..., Any]] = {
                wire.ARGV: partial(self._run_command_line, caller),
                wire.CALL: partial(self._call, caller),
                wire.CALL_ASKING: partial(
                    self._call, replace(caller, ask=partial(self._ask_user, request))
                ),
                wire.APPROVAL: self._approve,
            }
            task = self._requests[request] = asyncio.create_task(handlers[kind](request, *fields))
            task.add_done_callback(lambda _: self._requests.pop(request, None))

    async def _run_command_line(self, caller: Caller, request: int, words: list[str]) -> None:
        as_json = "--json" in words  # Until parsing shows whether that word is a flag's value.

        async def run() -> object:
            nonlocal as_json
            invocation = parse(words)
            as_json, stdin = invocation.arguments.json, b""
            if invocation.wants_stdin:
                self._send(wire.STDIN, request, MAX_STDIN_BYTES)
                stdin = await self._stdin.get()
            command = invocation.command(stdin)
            return await invocation.operation.handler(command, self._service, caller)

        def progress(message: str) -> None:
            self._send(wire.STDERR, request, f"{text_of(message)}\n")

        def show(reply: Reply) -> None:
            stream = wire.STDERR if reply.failed and not as_json else wire.STDOUT
            self._send(stream, request, f"{reply.json() if as_json else reply.text()}\n")
            self._send(wire.EXIT, request, reply.exit_code)

        caller = replace(caller, progress=progress)
        if self._at_terminal:
            caller = replace(caller, ask_at_terminal=partial(self._ask_user, request))
        await self._respond(run(), show)

    async def _call(self, caller: Caller, request: int, name: str, arguments: bytes) -> None:
        def progress(message: str) -> None:
            self._send(wire.PROGRESS, request, text_of(message))

        caller = replace(caller, progress=progress)
        work = call(name, arguments, self._service, caller)
        await self._respond(work, partial(self._send_result, request))

    async def _send_activity(self, request: int, pet: PetInfo) -> None:
        """Streams activity to the pet. This does not count as busy, so it delays no upgrade."""
        board = self._service.runs.board
        board.pet = pet
        try:
            with suppress(ConnectionError):
                async with aclosing(board.follow()) as activities:
                    async for activity in activities:
                        self._send(wire.ACTIVITY, request, Reply(activity).json())
                        await self._writer.drain()
        finally:
            if board.pet is pet:
                board.pet = None

    async def _ask_user(self, request: int, question: str) -> bool | None:
        """Has the client ask its user a yes-or-no question. None means that there was no answer."""
        answer = self._pending_answers[request] = asyncio.Future()
        self._send(wire.QUESTION, request, text_of(question))
        try:
            return await answer
        finally:
            del self._pending_answers[request]

    async def _approve(self, request: int, approval_id: str, decision: bool | None) -> None:
        async def decide() -> ApprovalQuestion:
            if not (self._at_terminal or self._caller.is_person):
                raise needs_terminal_error()
            approvals = self._service.runs.approvals
            approval = approvals.get(approval_id)
            # Deciding a closed approval raises, which spares the person a pointless question.
            if decision is not None or approval.state != "pending":
                approvals.decide(approval_id, bool(decision))
            return ApprovalQuestion(
                approval.id, approval.run_id, approval.action, approval.reason, decision
            )

        await self._respond(decide(), partial(self._send_result, request))

    async def _respond(self, work: Awaitable[object], show: Callable[[Reply], None]) -> None:
        try:
            show(Reply(await work))
        except Exception as error:
            show(Reply(self._to_safe_error(error)))

    def _to_safe_error(self, error: Exception) -> SkfiyError:
        """Turns any exception into a redacted error for the client. A bug is logged too."""
        runs = self._service.runs
        redact = partial(runs.redact, caller=self._caller)
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            error = disk_fault(error)
        if not isinstance(error, SkfiyError):
            log_failure(runs.home.log, "A request failed", error, redact)
            fix = f"Please report it, with {runs.home.log}. An action's input may have been sent."
            return Fault("internal_error", f"skfiy failed with {type(error).__name__}.", fix)
        return error.redacted(redact)

    def _send_result(self, request: int, reply: Reply) -> None:
        json = reply.json().encode(errors="replace")
        self._send(wire.RESULT, request, reply.exit_code, json, reply.text())

    def _send(self, *frame: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(wire.pack(*frame))


def log_failure(
    path: Path, summary: str, error: BaseException | None, redact: Callable[[str], str]
) -> None:
    """Appends a redacted traceback to the daemon's log, which is emptied when it grows too big."""
    trace = "".join(traceback.format_exception(error)) if error else ""
    entry = f"{time.strftime('%F %T')} {redact(summary)}\n{redact(trace)[-MAX_LOG_ENTRY:]}\n"
    with suppress(OSError), path.open("ab") as log:
        if log.tell() > MAX_LOG_BYTES:
            log.truncate(0)
        log.write(entry.encode(errors="replace"))


async def _read_frame(reader: asyncio.StreamReader) -> "wire.Frame | None":
    """Reads one frame. Returns None if the client has disconnected or sent an invalid frame."""
    with suppress(EOFError, ConnectionError, ValueError, TypeError):
        size = wire.body_size(await reader.readexactly(wire.HEADER_SIZE))
        if size <= wire.MAX_REQUEST:
            return wire.unpack(await reader.readexactly(size))
    return None


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
