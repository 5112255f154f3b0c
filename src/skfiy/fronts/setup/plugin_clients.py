"""Sets up Codex and Claude Code, which install skfiy as a plugin from a local marketplace.

skfiy copies the marketplace, and the clients' own commands install it and edit their settings.
"""

import json
import os
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from skfiy.fronts.setup.config import (
    NAME,
    ServerEntry,
    SetupOutcome,
    SetupResult,
    server_entry,
    write_config,
)
from skfiy.model.errors import BadInput, Fault

MARKETPLACE = "skfiy-local"
PLUGIN = f"{NAME}@{MARKETPLACE}"
_MARKETPLACE_FOLDERS = (".agents/plugins", ".claude-plugin", "plugins/skfiy")
_SERVERS_FILE = Path("plugins/skfiy/.mcp.json")
TIMEOUT_SECONDS = 120
MAX_QUOTED_OUTPUT = 1000
INSTALL_HINT = "Or repeat with --install, for the plugin with its skill."


@dataclass(frozen=True)
class _PluginClient(ABC):
    """A client whose own program installs plugins. `home` is its settings folder."""

    home: Path
    title: ClassVar[str]
    program: ClassVar[str]

    @property
    def _marketplace(self) -> Path:
        return self.home / "skfiy-marketplace"

    @abstractmethod
    def _config_text(self) -> str:
        """Returns the text with which a user sets up the server by hand."""

    def _prepare_marketplace(self) -> None:
        if not shutil.which(self.program):
            message = f"{self.title} is not installed: there is no {self.program} on the PATH."
            fix = "Install it, or leave out --install to get the configuration."
            raise Fault("no_client", message, fix)
        _copy_marketplace(self._marketplace)

    def _run(self, *words: str) -> str:
        command = [self.program, *words]
        fix = f"Fix that, then try again. To see more, run: {shlex.join(command)}"
        try:
            process = subprocess.run(
                command,
                # This keeps the settings of the user's current project out of it.
                cwd=self._marketplace,
                env=os.environ | self._env_variables(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            message = f"{self.title} did not answer in {TIMEOUT_SECONDS} s."
            raise Fault("client_failed", message, fix) from error
        if process.returncode:
            output = (process.stderr.strip() or process.stdout.strip())[-MAX_QUOTED_OUTPUT:]
            raise Fault("client_failed", f"{self.title} failed:\n{output}", fix)
        return process.stdout

    def _run_json(self, *words: str) -> Any:
        try:
            return json.loads(self._run(*words, "--json"))
        except ValueError as error:
            message = f"{self.program} {' '.join(words)} did not answer in JSON."
            raise Fault("client_failed", message, f"Update {self.title}.") from error

    @abstractmethod
    def _env_variables(self) -> dict[str, str]:
        """Returns the environment variables to add for the client's commands."""

    def _conflict_error(self) -> BadInput:
        message = f"{self.title} has {MARKETPLACE} from another source. It was left as it is."
        return BadInput("entry_differs", message, "Repeat with --replace to replace it.")

    def _installed_result(self, replaced: bool, *notes: str) -> SetupResult:
        source = f", in place of the other {MARKETPLACE}" if replaced else ""
        summary = f"Installed {PLUGIN} in {self.title}{source}. New sessions have it."
        outcome: SetupOutcome = "replaced" if replaced else "installed"
        return SetupResult(outcome, str(self._marketplace), self._config_text(), [summary, *notes])


class Codex(_PluginClient):
    title = "Codex"
    program = "codex"

    def show(self) -> SetupResult:
        path = self.home / "config.toml"
        return SetupResult(
            "printed", str(path), self._config_text(), [f"Add this to {path}. {INSTALL_HINT}"]
        )

    def install(self, replace: bool) -> SetupResult:
        self._prepare_marketplace()
        # Listing first is unreliable: Codex lists no marketplaces if any one's folder is missing.
        conflicts = not self._add_marketplace()
        if conflicts and not replace:
            raise self._conflict_error()
        if conflicts:
            self._run("plugin", "marketplace", "remove", MARKETPLACE)
            self._run("plugin", "marketplace", "add", str(self._marketplace))
        self._run("plugin", "add", PLUGIN)
        return self._installed_result(conflicts, *self._override_notes())

    def _add_marketplace(self) -> bool:
        """Adds the marketplace. Returns False if Codex has another one of the same name."""
        try:
            self._run("plugin", "marketplace", "add", str(self._marketplace))
        except Fault as fault:
            if "already added from a different source" in fault.message:
                return False
            raise
        return True

    def _override_notes(self) -> list[str]:
        """Returns a warning if the user's own server entry overrides the plugin's."""
        in_use = self._run_json("mcp", "get", NAME).get("transport", {})
        wanted = _plugin_entry()
        if all(in_use.get(key) == wanted[key] for key in ("command", "args", "env_vars")):
            return []
        place = self.home / "config.toml"
        return [f"Your own [mcp_servers.skfiy] in {place} stays, and overrides the plugin's."]

    def _config_text(self) -> str:
        # These values look the same in JSON and in TOML.
        rows = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in _plugin_entry().items()
        ]
        return "\n".join([f"[mcp_servers.{NAME}]", *rows])

    def _env_variables(self) -> dict[str, str]:
        return {"CODEX_HOME": str(self.home)}


class ClaudeCode(_PluginClient):
    title = "Claude Code"
    program = "claude"

    def show(self) -> SetupResult:
        return SetupResult("printed", None, self._config_text(), [f"Run this. {INSTALL_HINT}"])

    def install(self, replace: bool) -> SetupResult:
        self._prepare_marketplace()
        # Claude Code would silently repoint a marketplace of the same name, so check first.
        conflicts = any(
            each.get("name") == MARKETPLACE
            and os.path.realpath(each.get("path", "")) != os.path.realpath(self._marketplace)
            for each in self._run_json("plugin", "marketplace", "list")
        )
        if conflicts and not replace:
            raise self._conflict_error()
        self._run("plugin", "marketplace", "add", str(self._marketplace))
        self._run("plugin", "install", PLUGIN)
        return self._installed_result(conflicts)

    def _config_text(self) -> str:
        entry = server_entry()
        add = ["claude", "mcp", "add", "--scope", "user", NAME, "--"]
        return shlex.join([*add, entry["command"], *entry["args"]])

    def _env_variables(self) -> dict[str, str]:
        variables = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        # Setting this, even to its default, would move the user's .claude.json.
        if os.getenv("CLAUDE_CONFIG_DIR"):
            variables["CLAUDE_CONFIG_DIR"] = str(self.home)
        return variables


def _plugin_entry() -> ServerEntry:
    """Returns the plugin's server entry, with the command of this installation."""
    entry: ServerEntry = json.loads((_marketplace_source() / _SERVERS_FILE).read_bytes())[
        "mcpServers"
    ][NAME]
    return entry | server_entry()


def _copy_marketplace(folder: Path) -> None:
    """Copies the marketplace, as a client keeps reading it and an upgrade may move skfiy."""
    source = _marketplace_source()
    contents = {path.relative_to(source): path.read_bytes() for path in _files_in(source)}
    servers = json.dumps({"mcpServers": {NAME: _plugin_entry()}}, indent=2, ensure_ascii=False)
    contents[_SERVERS_FILE] = f"{servers}\n".encode()
    for name, content in contents.items():
        write_config(folder / name, content)
    for path in _files_in(folder):
        if path.relative_to(folder) not in contents:
            path.unlink()


def _marketplace_source() -> Path:
    """Returns the marketplace's root: a folder beside this file in a wheel, or the checkout."""
    packaged = Path(__file__).with_name("bundled")
    return packaged if packaged.is_dir() else Path(__file__).parents[4]


def _files_in(root: Path) -> list[Path]:
    return [
        path for part in _MARKETPLACE_FOLDERS for path in (root / part).rglob("*") if path.is_file()
    ]
