"""`skfiy approve`: a person opens a gate. It is no operation, so no tool of a model reaches it."""

import os
import select
import sys
import termios

from skfiy.host import wire
from skfiy.host.client import BlockingConnection, connect, own_context
from skfiy.host.starter import daemon_gone
from skfiy.model.errors import BadInput, Refused


def approve(approval_id: str, as_json: bool) -> int:
    if not (os.isatty(0) and os.isatty(2)):
        raise needs_terminal()
    line = connect(own_context(), start=False)
    if line is None:
        message = f"No run is open, so there is no approval {approval_id!r}."
        raise BadInput("unknown_approval", message, "Check that SKFIY_HOME is the run's.")
    try:
        code, json, text = _send(line, approval_id, None)
        if code == 0:
            print(text, file=sys.stderr)
            approved = confirm("Allow this one action?")
            code, json, text = _send(line, approval_id, approved)
            code = code or int(not approved)
    except ConnectionError as error:
        raise daemon_gone() from error
    finally:
        line.socket.close()
    print(json.decode() if as_json else text)
    return code


def needs_terminal() -> Refused:
    return Refused(
        "needs_terminal",
        "Only a person at a terminal can approve.",
        "Ask the user to run this command in their own terminal.",
    )


def confirm(question: str, unless: BlockingConnection | None = None) -> bool | None:
    """None if the daemon speaks on `unless` first, as when it was decided at the pet."""
    # What was typed before the question was shown is no answer to it.
    termios.tcflush(0, termios.TCIFLUSH)
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if unless and 0 not in select.select([0, unless.socket.fileno()], [], [])[0]:
        print(file=sys.stderr)
        return None
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def _send(
    line: BlockingConnection, approval_id: str, decision: bool | None
) -> tuple[int, bytes, str]:
    line.send(wire.APPROVAL, 0, approval_id, decision)
    _, _, code, json, text = line.receive()
    return code, json, text
