"""The `skfiy setup` command, and the MCP clients that it supports."""

import dataclasses
import sys
from collections.abc import Callable
from os.path import expanduser
from pathlib import Path

from skfiy.fronts.setup.config import McpClient, SetupResult, folder_from_env
from skfiy.fronts.setup.json_client import JsonClient
from skfiy.fronts.setup.mac_app import BUNDLE_ID, set_up_app
from skfiy.fronts.setup.plugin_clients import ClaudeCode, Codex
from skfiy.host.handover import app_path
from skfiy.model.errors import BadInput, suggest

STDIO = {"type": "stdio"}


def _app_settings() -> Path:
    """Returns the folder in which desktop apps keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return folder_from_env("XDG_CONFIG_HOME", Path.home() / ".config")


CLIENTS: dict[str, Callable[[], McpClient]] = {
    "codex": lambda: Codex(folder_from_env("CODEX_HOME", Path.home() / ".codex")),
    "claude-code": lambda: ClaudeCode(
        folder_from_env("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    ),
    "claude-desktop": lambda: JsonClient(
        "Claude Desktop", _app_settings() / "Claude/claude_desktop_config.json"
    ),
    "cursor": lambda: JsonClient("Cursor", Path.home() / ".cursor/mcp.json", extra=STDIO),
    "gemini": lambda: JsonClient(
        "Gemini CLI", folder_from_env("GEMINI_CLI_HOME", Path.home()) / ".gemini/settings.json"
    ),
    "vscode": lambda: JsonClient(
        "VS Code", _app_settings() / "Code/User/mcp.json", section="servers", extra=STDIO
    ),
    "json": lambda: JsonClient("the client", None),
}
HELP_NOTES = (
    "Without --install, it only prints the configuration.\n\n"
    f"The clients are {', '.join(CLIENTS)}.\n\n"
    "`skfiy setup app` builds skfiy.app, to which macOS grants permissions. Its bundle id is by "
    f"default that of the existing app, or {BUNDLE_ID}."
)


def set_up(
    client: str | None = None,
    install: bool = False,
    replace: bool = False,
    file: str | None = None,
    bundle_id: str | None = None,
    identity: str | None = None,
) -> SetupResult:
    """Prints or installs a client's configuration. The parameters are the command's arguments."""
    if client is None:
        raise BadInput("usage", "skfiy setup needs a client.", suggest("", CLIENTS))
    if client == "app":
        if sys.platform != "darwin":
            raise BadInput("usage", "skfiy.app is for macOS.", "Linux needs no grants, so skip it.")
        if file is not None:
            raise BadInput("usage", "app takes no --file.", "Leave it out.")
        return set_up_app(app_path(), bundle_id, identity, replace)
    if bundle_id or identity:
        raise BadInput("usage", "Only `setup app` takes that option.", "Leave it out.")
    if client not in CLIENTS:
        message = f"skfiy setup knows no client {client!r}."
        raise BadInput("usage", message, suggest(client, CLIENTS))
    chosen = CLIENTS[client]()
    if file is not None:
        if not isinstance(chosen, JsonClient):
            raise BadInput("usage", f"{client} takes no --file.", "Leave it out.")
        chosen = dataclasses.replace(chosen, path=Path(expanduser(file)).absolute())
    if replace and not install:
        raise BadInput("usage", "--replace needs --install.", "Give both, or neither.")
    return chosen.install(replace) if install else chosen.show()
