"""Takes a user's sign-in from the settings files of Codex and Claude Code, and nothing else.

The providers run without those files, which can also give the model tools, hooks and servers.
"""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from skfiy.host.storage import MAX_BYTES
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput

CODEX_KEYS = (
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
    *("chatgpt_base_url", "openai_base_url", "model_provider"),
)
CLAUDE_CODE_KEYS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("forceLoginMethod", "forceLoginOrgUUID"),
)
_CLAUDE_CODE_VARIABLE = re.compile(
    r"(ANTHROPIC|AWS|VERTEX_REGION|CLAUDE_CODE_(OAUTH|CLIENT))_\w+|CLOUD_ML_REGION"
    r"|CLAUDE_CODE_(USE|SKIP)_(BEDROCK|VERTEX|FOUNDRY)(_AUTH)?|GOOGLE_APPLICATION_CREDENTIALS"
    r"|(?i:https?_proxy|no_proxy)|NODE_EXTRA_CA_CERTS"
)


class SignIn(NamedTuple):
    """The flags and variables that sign a provider's program in. No flag holds a key."""

    flags: list[str]
    env: dict[str, str]


def codex_sign_in(caller: Caller) -> SignIn:
    file = caller.path(caller.env.get("CODEX_HOME") or "~/.codex") / "config.toml"
    settings = _read_settings(file, tomllib.loads)
    settings |= _table(_table(settings, "profiles"), settings.get("profile"))
    kept = {key: settings[key] for key in CODEX_KEYS if key in settings}
    env: dict[str, str] = {}
    if provider := _table(_table(settings, "model_providers"), kept.get("model_provider")):
        # Any user can read a program's arguments, so keys and headers go in its environment.
        if token := provider.pop("experimental_bearer_token", None):
            provider["env_key"], env["PROVIDER_TOKEN"] = "PROVIDER_TOKEN", str(token)
        headers = _table(provider, "env_http_headers")
        for number, (name, value) in enumerate(_table(provider, "http_headers").items()):
            env[headers.setdefault(name, f"PROVIDER_HEADER_{number}")] = str(value)
        provider.pop("http_headers", None)
        kept["model_providers"] = {kept["model_provider"]: provider | {"env_http_headers": headers}}
    if kept.get("model_provider", "openai") != "openai" and "model" in settings:
        kept["model"] = settings["model"]  # Another provider lacks Codex's default model.
    flags = [word for key, value in kept.items() for word in ("-c", f"{key}={_as_toml(value)}")]
    return SignIn(flags, env)


def claude_code_sign_in(caller: Caller, scratch: Path) -> SignIn:
    """Returns Claude Code's sign-in, which may need a settings file of its own in `scratch`."""
    file = caller.path(caller.env.get("CLAUDE_CONFIG_DIR") or "~/.claude") / "settings.json"
    settings = _read_settings(file, json.loads)
    variables = _table(settings, "env").items()
    env = {name: str(value) for name, value in variables if _CLAUDE_CODE_VARIABLE.fullmatch(name)}
    if not (kept := {key: settings[key] for key in CLAUDE_CODE_KEYS if key in settings}):
        return SignIn([], env)
    (own_file := scratch / "sign-in.json").write_text(json.dumps(kept))
    return SignIn(["--settings", str(own_file)], env)


def _read_settings(file: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        if not file.is_file():
            return {}
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it has more than {MAX_BYTES:,} bytes")
        text = file.read_text("utf-8-sig")
        return dict(parse(text)) if text.strip() else {}
    except (OSError, ValueError, TypeError, RecursionError) as error:
        # To go on could send the prompt to another provider than the one that the file names.
        raise BadInput("bad_setting", f"{file} cannot be read: {error}.", "Correct it.") from None


def _table(settings: dict[str, Any], key: object) -> dict[str, Any]:
    value = settings.get(str(key))
    return dict(value) if isinstance(value, dict) else {}


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_as_toml(key)}={_as_toml(each)}" for key, each in value.items())
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_as_toml, value))}]"
    return str(tomlkit.item(value).as_string())
