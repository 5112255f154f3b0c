"""Codex and Claude Code. Their own commands install the plugin and edit their settings."""

import json
import os
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from skfiy.fronts.setup import config
from skfiy.fronts.setup.config import NAME, ServerEntry, SetupOutcome, SetupResult, server_entry
from skfiy.model.errors import BadInput, Fault

MARKETPLACE = "skfiy-local"
PLUGIN = f"{NAME}@{MARKETPLACE}"
_PARTS = (".agents/plugins", ".claude-plugin", "plugins/skfiy")
_SERVERS = Path("plugins/skfiy/.mcp.json")


def plugin_entry() -> ServerEntry:
    """The plugin's server, as this installation starts it."""
    entry: ServerEntry = json.loads((_source() / _SERVERS).read_bytes())["mcpServers"][NAME]
    return entry | server_entry()


def copy_marketplace(folder: Path) -> None:
    """A client goes on reading its marketplace, and skfiy's own folder may move in an upgrade."""
    source = _source()
    contents = {path.relative_to(source): path.read_bytes() for path in _files_in(source)}
    servers = json.dumps({"mcpServers": {NAME: plugin_entry()}}, indent=2, ensure_ascii=False)
    contents[_SERVERS] = f"{servers}\n".encode()
    for name, content in contents.items():
        config.write_config(folder / name, content)
    for path in _files_in(folder):
        if path.relative_to(folder) not in contents:
            path.unlink()


def _source() -> Path:
    """In a wheel it is beside this file; in a checkout, it is the checkout."""
    packaged = Path(__file__).with_name("bundled")
    return packaged if packaged.is_dir() else Path(__file__).parents[4]


def _files_in(root: Path) -> list[Path]:
    return [path for part in _PARTS for path in (root / part).rglob("*") if path.is_file()]


TIME_LIMIT = 120
MAX_QUOTED = 1000
BY_INSTALL = "Or repeat with --install, for the plugin with its skill."


@dataclass(frozen=True)
class _PluginClient(ABC):
    home: Path
    title: ClassVar[str]
    program: ClassVar[str]

    @property
    def _copy(self) -> Path:
        return self.home / "skfiy-marketplace"

    @abstractmethod
    def _config(self) -> str: ...

    def _lay_out(self) -> None:
        if not shutil.which(self.program):
            message = f"{self.title} is not installed: there is no {self.program} on the PATH."
            fix = "Install it, or leave out --install to get the configuration."
            raise Fault("no_client", message, fix)
        copy_marketplace(self._copy)

    def _run(self, *words: str) -> str:
        command = [self.program, *words]
        fix = f"Mend that, then try again. To see more, run: {shlex.join(command)}"
        try:
            done = subprocess.run(
                command,
                # A project's own settings are no part of this.
                cwd=self._copy,
                env=os.environ | self._variables(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired as error:
            message = f"{self.title} did not answer in {TIME_LIMIT} s."
            raise Fault("client_failed", message, fix) from error
        if done.returncode:
            said = (done.stderr.strip() or done.stdout.strip())[-MAX_QUOTED:]
            raise Fault("client_failed", f"{self.title} failed:\n{said}", fix)
        return done.stdout

    def _ask(self, *words: str) -> Any:
        try:
            return json.loads(self._run(*words, "--json"))
        except ValueError as error:
            message = f"{self.program} {' '.join(words)} did not answer in JSON."
            raise Fault("client_failed", message, f"Update {self.title}.") from error

    @abstractmethod
    def _variables(self) -> dict[str, str]: ...

    def _differs(self) -> BadInput:
        message = f"{self.title} has {MARKETPLACE} from another source. It was left as it is."
        return BadInput("entry_differs", message, "Repeat with --replace to replace it.")

    def _installed(self, replaced: bool, *notes: str) -> SetupResult:
        source = f", in place of the other {MARKETPLACE}" if replaced else ""
        done = f"Installed {PLUGIN} in {self.title}{source}. New sessions have it."
        outcome: SetupOutcome = "replaced" if replaced else "installed"
        return SetupResult(outcome, str(self._copy), self._config(), [done, *notes])


class Codex(_PluginClient):
    title = "Codex"
    program = "codex"

    def show(self) -> SetupResult:
        path = self.home / "config.toml"
        return SetupResult(
            "printed", str(path), self._config(), [f"Add this to {path}. {BY_INSTALL}"]
        )

    def install(self, replace: bool) -> SetupResult:
        self._lay_out()
        # Asking first would not do: Codex lists no marketplace once the folder of any is gone.
        taken = not self._add_marketplace()
        if taken and not replace:
            raise self._differs()
        if taken:
            self._run("plugin", "marketplace", "remove", MARKETPLACE)
            self._run("plugin", "marketplace", "add", str(self._copy))
        self._run("plugin", "add", PLUGIN)
        return self._installed(taken, *self._overrides())

    def _add_marketplace(self) -> bool:
        try:
            self._run("plugin", "marketplace", "add", str(self._copy))
        except Fault as fault:
            if "already added from a different source" in fault.message:
                return False
            raise
        return True

    def _overrides(self) -> list[str]:
        in_use = self._ask("mcp", "get", NAME).get("transport", {})
        wanted = plugin_entry()
        if all(in_use.get(key) == wanted[key] for key in ("command", "args", "env_vars")):
            return []
        place = self.home / "config.toml"
        return [f"Your own [mcp_servers.skfiy] in {place} stays, and overrides the plugin's."]

    def _config(self) -> str:
        # JSON spells these values as TOML does.
        rows = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in plugin_entry().items()
        ]
        return "\n".join([f"[mcp_servers.{NAME}]", *rows])

    def _variables(self) -> dict[str, str]:
        return {"CODEX_HOME": str(self.home)}


class ClaudeCode(_PluginClient):
    title = "Claude Code"
    program = "claude"

    def show(self) -> SetupResult:
        return SetupResult("printed", None, self._config(), [f"Run this. {BY_INSTALL}"])

    def install(self, replace: bool) -> SetupResult:
        self._lay_out()
        # It would point a marketplace of the same name elsewhere without asking.
        taken = any(
            each.get("name") == MARKETPLACE
            and os.path.realpath(each.get("path", "")) != os.path.realpath(self._copy)
            for each in self._ask("plugin", "marketplace", "list")
        )
        if taken and not replace:
            raise self._differs()
        self._run("plugin", "marketplace", "add", str(self._copy))
        self._run("plugin", "install", PLUGIN)
        return self._installed(taken)

    def _config(self) -> str:
        entry = server_entry()
        add = ["claude", "mcp", "add", "--scope", "user", NAME, "--"]
        return shlex.join([*add, entry["command"], *entry["args"]])

    def _variables(self) -> dict[str, str]:
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        # Setting this, even to its default, would move the user's .claude.json.
        moved = os.getenv("CLAUDE_CONFIG_DIR")
        return quiet | ({"CLAUDE_CONFIG_DIR": str(self.home)} if moved else {})
