"""Blocking calls to the daemon, from any thread, whether or not it runs an event loop."""

import asyncio
import os
import threading
from collections.abc import Mapping
from typing import Any

import msgspec

from skfiy.host.connection import CallResult, DaemonConnection
from skfiy.model.errors import BadInput, ErrorInfo, Fault, NoCredentials, Refused

_ERRORS = {error.exit_code: error for error in (BadInput, Refused, Fault, NoCredentials)}
# A new link reads the umask by setting it, which two threads must not do at once.
_LINKING = threading.Lock()


class _Failure(msgspec.Struct):
    error: ErrorInfo | None = None


class Bridge:
    """A link, and the thread that serves it."""

    def __init__(self) -> None:
        with _LINKING:
            self._link = DaemonConnection("python")
        self._pid, self._loop = os.getpid(), asyncio.new_event_loop()
        self._closing = asyncio.Event()
        # Reentrant, as the garbage collector may call `close` at any moment.
        self._lock, self._is_closed = threading.RLock(), False
        self._thread = threading.Thread(target=self._serve, name="skfiy", daemon=True)
        self._thread.start()

    def call(self, operation: str, arguments: Mapping[str, Any]) -> CallResult:
        """Raises the daemon's errors. An interruption, such as Ctrl-C, cancels the step."""
        if os.getpid() != self._pid:
            message = "The run belongs to the process that began it, not to its forks."
            raise BadInput("usage", message, "Begin a run in this process.")
        with self._lock:
            if self._is_closed:
                raise BadInput("run_ended", "The run has ended.", "Begin another.")
            calling = self._link.call(operation, arguments)
            future = asyncio.run_coroutine_threadsafe(calling, self._loop)
        try:
            result = future.result()
        finally:
            future.cancel()
        if error := msgspec.json.decode(result.json, type=_Failure).error:
            raise _ERRORS[result.exit_code](error.code, error.message, error.fix)
        return result

    def close(self) -> None:
        """Does not wait. The daemon ends what is still open."""
        with self._lock:
            if not self._is_closed and os.getpid() == self._pid:
                self._is_closed = True
                self._loop.call_soon_threadsafe(self._closing.set)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self._link.close())
