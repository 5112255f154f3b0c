"""Turns a `mock` command into the response that the browser gives in place of the server's."""

import mimetypes
from pathlib import Path

from skfiy.core.answer import StepDraft
from skfiy.core.gate import Gate
from skfiy.core.surface import MockRule, Surface, interception_of
from skfiy.model.caller import Caller
from skfiy.model.commands import Mock
from skfiy.model.errors import BadInput, Refused, disk_fault
from skfiy.model.fixes import Fix, Flag
from skfiy.model.steps import Status

MAX_FILE_BYTES = 10_000_000


def validate_mock(command: Mock) -> None:
    given = [
        name
        for name in ("clear", "abort", "body", "file", "status", "delay", "method")
        if getattr(command, name) is not None and getattr(command, name) is not False
    ]
    excluded = {"clear": given, "abort": ["body", "file", "status"], "body": ["file"]}
    for name in given:
        if others := [each for each in excluded.get(name, ()) if each in given and each != name]:
            message = Fix("{} and {} contradict each other.", Flag(name), Flag(others[0]))
            raise BadInput("usage", message, "Give only one.")
    if not (command.clear or (command.url or "").strip()):
        fix = Fix("Give a part of the address, such as /api/items, or {}.", Flag("clear"))
        raise BadInput("usage", Fix("mock needs {}.", Flag("url")), fix)
    if not set(given) - {"method"}:
        fix = Fix(
            "Add {}, {}, {}, {} or {}.", *map(Flag, ("status", "body", "file", "delay", "abort"))
        )
        raise BadInput("usage", "The mock does not say what to answer.", fix)


async def set_mock(
    command: Mock, caller: Caller, surface: Surface, gate: Gate, draft: StepDraft
) -> None:
    interception = interception_of(surface)
    assert interception
    if command.clear:
        count = await interception.mocks.clear(command.url)
        return draft.conclude(Status.OBSERVED, f"mocks removed: {count}")
    assert command.url
    body, path = (command.body or "").encode(), command.file and caller.path(command.file)
    # A body may be code, which would run in the page without passing a gate.
    if (body or path) and not gate.is_open_to_mocks:
        message = "In strict mode, or in a third party's app, a mock has no body."
        fix = Fix("Use only {}, {} or {}.", Flag("status"), Flag("delay"), Flag("abort"))
        raise Refused("mock_body_refused", message, fix)
    if path:
        gate.require_ordinary_file(path)
        body = _read_file(path)
    is_answered = command.body is not None or path or command.status
    rule = MockRule(
        step=draft.answer.step,
        url=command.url,
        method=(command.method or "").upper(),
        status=(command.status or 200) if is_answered else None,
        body=body,
        content_type=(path and mimetypes.guess_type(path)[0]) or "",
        delay=(command.delay or 0) / 1000,
        aborts=command.abort,
        is_yours=lambda url: gate.owner_of(url or surface.url) == "yours",
    )
    await interception.mocks.add(rule)
    return draft.conclude(Status.OBSERVED)


def _read_file(path: Path) -> bytes:
    if not path.is_file():
        fix = Fix("Check the path of {}.", Flag("file"))
        raise BadInput("no_file", f"There is no file {path}.", fix)
    try:
        with path.open("rb") as file:
            body = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise disk_fault(error) from error
    if len(body) > MAX_FILE_BYTES:
        message = f"{path} has more than {MAX_FILE_BYTES // 10**6} MB."
        raise BadInput("usage", message, "Give a smaller file.")
    return body
