"""The pet's connection to the daemon, in Qt's event loop."""

import itertools
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from PySide6.QtCore import QObject, QSocketNotifier, QTimer, Signal

from skfiy.host import wire
from skfiy.host.client import ANSWER_SECONDS, BlockingConnection, connect, own_context
from skfiy.model.activity import Activity
from skfiy.model.errors import Fault, SkfiyError

T = TypeVar("T")
Failed = Callable[[SkfiyError], None]
REDIAL_MS = 2000


class DaemonLine(QObject):
    """It starts a daemon only for its person, so `skfiy daemon stop` holds."""

    stirred = Signal(object)
    """With the `Activity`."""
    lost = Signal()

    def __init__(self, hotkey_problem: str, on_failure: Failed) -> None:
        super().__init__()
        self._context, self._hotkey_problem = own_context("pet"), hotkey_problem
        self._on_failure = on_failure
        self._line: BlockingConnection | None = None
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[bytes], None]] = {}
        self._redial = QTimer(self, interval=REDIAL_MS)
        self._redial.timeout.connect(self._look_again)

    @property
    def is_open(self) -> bool:
        return self._line is not None

    def open(self, start: bool = True) -> None:
        if self._line or not (line := connect(self._context, start=start)):
            return
        self._line = line
        line.socket.settimeout(ANSWER_SECONDS)
        self._redial.stop()
        self._notifier = QSocketNotifier(line.socket.fileno(), QSocketNotifier.Type.Read, self)
        self._notifier.activated.connect(self._receive)
        self._send(wire.WATCH, 0, os.getpid(), self._hotkey_problem)

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any],
        answer: type[T],
        then: Callable[[T], None] = lambda _answer: None,
        on_failure: Failed | None = None,
    ) -> None:
        fields = operation, msgspec.json.encode(arguments)
        self._request(wire.CALL, fields, answer, then, on_failure or self._on_failure)

    def decide(self, approval_id: str, approve: bool) -> None:
        self._request(wire.APPROVAL, (approval_id, approve), dict, bool, self._on_failure)

    def _request(
        self,
        kind: str,
        fields: tuple[object, ...],
        answer: type[T],
        then: Callable[[T], object],
        on_failure: Failed,
    ) -> None:
        def hear(json: bytes) -> None:
            said = msgspec.json.decode(json)
            if error := said.get("error"):
                on_failure(Fault(**error))
            else:
                then(msgspec.convert(said, answer))

        try:
            self.open()
        except SkfiyError as error:
            on_failure(error)
            return
        self._waiting[request := next(self._ids)] = hear
        self._send(kind, request, *fields)

    def _send(self, *frame: object) -> None:
        try:
            if self._line:
                self._line.send(*frame)
        except OSError:
            self._hang_up()

    def _receive(self) -> None:
        assert self._line
        try:
            kind, request, *fields = self._line.receive()
        except OSError:
            self._hang_up()
            return
        if kind == wire.ACTIVITY:
            self.stirred.emit(msgspec.json.decode(fields[0], type=Activity))
        elif kind == wire.RESULT:
            self._waiting.pop(request)(fields[1])

    def _hang_up(self) -> None:
        assert self._line
        self._notifier.setEnabled(False)
        self._notifier.deleteLater()
        self._line.socket.close()
        self._line = None
        self._waiting.clear()
        self._redial.start()
        self.lost.emit()

    def _look_again(self) -> None:
        with suppress(SkfiyError):
            self.open(start=False)
