"""The daemon's answer as a tool's result: its compact text, and the screenshot if there is one."""

import base64
from pathlib import Path

import msgspec
from msgspec import Struct

from skfiy.core.text import text_of
from skfiy.fronts.mcp.rpc import Object
from skfiy.host.connection import CallResult
from skfiy.model.errors import ErrorInfo, SkfiyError, disk_fault


class _Pictured(Struct):
    screenshot: str | None = None


class _Gist(Struct):
    """What any answer may have that matters here."""

    error: ErrorInfo | None = None
    trouble: ErrorInfo | None = None
    status: str | None = None
    observation: _Pictured | None = None


def result_of(result: CallResult) -> Object:
    """It has no `structuredContent`: where there is some, Claude Code drops the text."""
    gist = msgspec.json.decode(result.json, type=_Gist)
    content = [_text(result.text)]
    if gist.observation and gist.observation.screenshot:
        content.append(_image(Path(gist.observation.screenshot)))
    # A client that looks no further than this flag must not take a dead click for a success.
    failed = gist.error or gist.trouble or gist.status not in (None, "OBSERVED")
    return {"content": content, "isError": bool(failed)}


def failure(error: SkfiyError) -> Object:
    return {"content": [_text(text_of(error))], "isError": True}


def _text(text: str) -> Object:
    return {"type": "text", "text": text}


def _image(path: Path) -> Object:
    try:
        data = base64.b64encode(path.read_bytes()).decode()
    except OSError as error:
        return _text(f"no screenshot: {disk_fault(error).message}")
    return {"type": "image", "mimeType": "image/jpeg", "data": data}
