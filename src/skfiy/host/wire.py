"""The protocol between a client and the daemon, over a socket that only their user can open.

A frame is a four-byte length and a marshalled tuple: `json` would double a command's start-up time.
A client may talk to a daemon of another version, so a frame's fields never change.

A client opens with (HELLO, version, context), and sends nothing else until it gets (WELCOME,
version). Until then it can safely try again, so a daemon that is stopping just disconnects. The
context has `directory`, `env`, `umask`, `terminals` (whether each standard stream is one) and
`front`. It may have a `name` that distinguishes this client from others of its front.

Every later frame is (kind, request id, ...), so several requests can be under way:

    client                                 daemon
    ARGV, words                            STDOUT, text / STDERR, text / STDIN, limit; EXIT, code
    STDIN, bytes
    CALL, operation, JSON arguments        PROGRESS, text; RESULT, exit code, JSON, text
    CALL_ASKING, the same                  the same, and QUESTION, text for a person
    ANSWER, True, False or None
    SETTING, directory, env                nothing; later requests use these
    APPROVAL, id, True, False or None      RESULT (None only asks what the approval is for)
    WATCH, pid, why there is no hotkey     ACTIVITY, JSON, now and after each change; for the pet
    CANCEL                                 nothing more for that request
"""

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Frame = tuple[Any, ...]

HELLO, WELCOME = "hello", "welcome"
ARGV, CALL, APPROVAL, CANCEL = "argv", "call", "approval", "cancel"
STDIN, STDOUT, STDERR, EXIT = "stdin", "stdout", "stderr", "exit"
PROGRESS, RESULT, SETTING = "progress", "result", "setting"
CALL_ASKING, QUESTION, ANSWER = "call_asking", "question", "answer"
WATCH, ACTIVITY = "watch", "activity"

HEADER_SIZE = 4
MAX_REQUEST = 16 * 1024 * 1024
_MARSHAL_VERSION = 4


def pack(*frame: "Any") -> bytes:
    body = marshal.dumps(frame, _MARSHAL_VERSION)
    return len(body).to_bytes(HEADER_SIZE, "big") + body


def body_size(header: bytes) -> int:
    return int.from_bytes(header, "big")


def unpack(body: bytes) -> "Frame":
    return tuple(marshal.loads(body))
