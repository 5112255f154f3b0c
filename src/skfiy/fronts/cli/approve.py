"""`skfiy approve`, with which a person opens a gate.

It is not in the table of operations, so a model cannot reach it through any tool.
"""

import os
import select
import sys
import termios

from skfiy.host import wire
from skfiy.host.client import BlockingConnection, connect, own_context
from skfiy.host.starter import daemon_gone_fault
from skfiy.model.errors import BadInput, Refused


def approve(approval_id: str, as_json: bool) -> int:
    """Shows what the approval is for, asks the person, and returns the exit code."""
    if not (os.isatty(0) and os.isatty(2)):
        raise needs_terminal_error()
    connection = connect(own_context(), start=False)
    if connection is None:
        message = f"No run is open, so there is no approval {approval_id!r}."
        raise BadInput("unknown_approval", message, "Check that SKFIY_HOME is the run's.")
    try:
        code, json, text = _send_decision(connection, approval_id, None)
        if code == 0:
            print(text, file=sys.stderr)
            approved = confirm("Allow this one action?")
            code, json, text = _send_decision(connection, approval_id, approved)
            if code == 0 and not approved:
                code = 1
    except ConnectionError as error:
        raise daemon_gone_fault() from error
    finally:
        connection.socket.close()
    print(json.decode() if as_json else text)
    return code


def needs_terminal_error() -> Refused:
    return Refused(
        "needs_terminal",
        "Only a person at a terminal can approve.",
        "Ask the user to run this command in their own terminal.",
    )


def confirm(question: str, interrupted_by: BlockingConnection | None = None) -> bool | None:
    """Asks a yes-or-no question at the terminal.

    Returns None if the daemon sends a frame first, as it does when the person answers at the pet.
    """
    # Discard anything that was typed before the question appeared.
    termios.tcflush(0, termios.TCIFLUSH)
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if interrupted_by and 0 not in select.select([0, interrupted_by.socket.fileno()], [], [])[0]:
        print(file=sys.stderr)
        return None
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def _send_decision(
    connection: BlockingConnection, approval_id: str, decision: bool | None
) -> tuple[int, bytes, str]:
    """Returns the daemon's exit code, JSON and text. A decision of None only asks for details."""
    connection.send(wire.APPROVAL, 0, approval_id, decision)
    _, _, code, json, text = connection.receive()
    return code, json, text
