"""The part of the command line that runs in the daemon."""

from collections.abc import Awaitable, Callable

from skfiy.core.operation import Service
from skfiy.fronts.cli.parser import STDIN_FLAGS, Invocation
from skfiy.fronts.cli.steps import lines_of, read_steps
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_TEXT, Batch
from skfiy.model.errors import BadInput

MAX_STDIN = 4 * MAX_TEXT + 8


async def run_words(
    invocation: Invocation,
    service: Service,
    caller: Caller,
    read_stdin: Callable[[int], Awaitable[bytes]],
) -> object:
    operation = invocation.read()
    text = None
    if invocation.wants_stdin:
        text = _as_text(await read_stdin(MAX_STDIN), STDIN_FLAGS[operation.command])
    if operation.command is Batch:
        steps = read_steps([*invocation.take("steps"), *lines_of(text or "")])
        command = invocation.command(operation, steps=steps)
    else:
        command = invocation.command(operation, text)
    return await operation.handler(command, service, caller)


def _as_text(data: bytes, flag: str) -> str:
    """Drops the newline with which `echo` and editors end a text: `type` would press Enter."""
    if len(data) >= MAX_STDIN:
        message = f"{flag} got more than {MAX_TEXT} characters."
        raise BadInput("usage", message, "Send the text in parts.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
    except UnicodeDecodeError as error:
        message = f"{flag} got bytes that are not UTF-8."
        raise BadInput("bad_encoding", message, "Convert the text to UTF-8.") from error
