"""The words of `skfiy setup`, and the clients that it knows."""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from os.path import expanduser
from pathlib import Path
from typing import NoReturn

from skfiy.fronts.cli.catalogue import LOCAL_COMMANDS
from skfiy.fronts.setup.config import McpClient, SetupResult, folder_in
from skfiy.fronts.setup.json_client import JsonClient
from skfiy.fronts.setup.mac_app import BUNDLE_ID, set_up_app
from skfiy.fronts.setup.plugin_clients import ClaudeCode, Codex
from skfiy.host.handover import app_path
from skfiy.model.errors import BadInput, suggest

SUMMARY = LOCAL_COMMANDS["setup"].summary
STDIO = {"type": "stdio"}


def _app_settings() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return folder_in("XDG_CONFIG_HOME", Path.home() / ".config")


CLIENTS: dict[str, Callable[[], McpClient]] = {
    "codex": lambda: Codex(folder_in("CODEX_HOME", Path.home() / ".codex")),
    "claude-code": lambda: ClaudeCode(folder_in("CLAUDE_CONFIG_DIR", Path.home() / ".claude")),
    "claude-desktop": lambda: JsonClient(
        "Claude Desktop", _app_settings() / "Claude/claude_desktop_config.json"
    ),
    "cursor": lambda: JsonClient("Cursor", Path.home() / ".cursor/mcp.json", extra=STDIO),
    "gemini": lambda: JsonClient(
        "Gemini CLI", folder_in("GEMINI_CLI_HOME", Path.home()) / ".gemini/settings.json"
    ),
    "vscode": lambda: JsonClient(
        "VS Code", _app_settings() / "Code/User/mcp.json", section="servers", extra=STDIO
    ),
    "json": lambda: JsonClient("the client", None),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput("usage", f"skfiy setup: {message}.", "See skfiy setup --help.")


def set_up(words: list[str]) -> SetupResult:
    asked = _parser().parse_args(words)
    if asked.client is None:
        raise BadInput("usage", "skfiy setup needs a client.", suggest("", CLIENTS))
    if asked.client == "app":
        return _set_up_app(asked)
    if asked.bundle_id or asked.identity:
        raise BadInput("usage", "Only `setup app` takes that option.", "Leave it out.")
    if asked.client not in CLIENTS:
        message = f"skfiy setup knows no client {asked.client!r}."
        raise BadInput("usage", message, suggest(asked.client, CLIENTS))
    client = CLIENTS[asked.client]()
    if asked.file is not None:
        if not isinstance(client, JsonClient):
            raise BadInput("usage", f"{asked.client} takes no --file.", "Leave it out.")
        client = dataclasses.replace(client, path=Path(expanduser(asked.file)).absolute())
    if asked.replace and not asked.install:
        raise BadInput("usage", "--replace needs --install.", "Give both, or neither.")
    return client.install(asked.replace) if asked.install else client.show()


def _set_up_app(asked: argparse.Namespace) -> SetupResult:
    if sys.platform != "darwin":
        raise BadInput("usage", "skfiy.app is for macOS.", "Linux needs no grants, so skip it.")
    if asked.file is not None:
        raise BadInput("usage", "app takes no --file.", "Leave it out.")
    return set_up_app(app_path(), asked.bundle_id, asked.identity, asked.replace)


def help_text() -> str:
    return _parser().format_help().rstrip()


def _parser() -> _Parser:
    parser = _Parser(
        usage="skfiy setup CLIENT [options]",
        description=f"{SUMMARY}. Without --install, it only prints the configuration.",
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("client", nargs="?", metavar="CLIENT", help=" | ".join(CLIENTS))
    parser.add_argument("--install", action="store_true", help="Install it for this user")
    parser.add_argument("--replace", action="store_true", help="Replace a different skfiy entry")
    parser.add_argument("--file", metavar="PATH", help="Another JSON file than the client's usual")
    app = parser.add_argument_group("skfiy setup app builds skfiy.app, which holds macOS's grants")
    app.add_argument("--bundle-id", metavar="ID", help=f"Default the present one, or {BUNDLE_ID}")
    app.add_argument("--identity", metavar="NAME", help="A signing certificate; default ad hoc")
    parser.add_argument("--json", action="store_true", help="Answer with one JSON object")
    return parser
