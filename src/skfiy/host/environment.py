"""The environment of the programs that skfiy starts: their variables, and the PATH to them."""

import re
import shutil
import sys
from collections.abc import Mapping

from skfiy.model.errors import Fault

_SENSITIVE_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|PRIVATE|WEBHOOK|TOKENS?(?![A-Z])|_PWD|"
    r"(?<![A-Z])(KEYS?|PASS|PAT|PIN|T?OTP|O?AUTH|AUTHORIZATION|BEARER|COOKIES?|DSN|JWT|SALT|"
    r"SESSION|CONNECTION_?STRING)(?![A-Z])",
    re.IGNORECASE,
)
_SENSITIVE_VALUE = re.compile(r"://[^/@\s:]*:[^/@\s]+@|PRIVATE KEY-----")
# These only sound sensitive, and a window cannot open without some of them.
_DESKTOP_VARIABLE = re.compile(r"XDG_SESSION_\w+|DBUS_SESSION_BUS_ADDRESS|DESKTOP_SESSION")


def looks_sensitive(name: str, value: str) -> bool:
    """Whether an environment variable seems to contain a credential."""
    if _DESKTOP_VARIABLE.fullmatch(name):
        return False
    return bool(_SENSITIVE_NAME.search(name) or _SENSITIVE_VALUE.search(value))


def without_secrets(env: Mapping[str, str], prefix: str | None = None) -> dict[str, str]:
    """Removes the variables that look sensitive, and all that `--secret NAME` could read."""
    prefixes = ("SKFIY_", f"{prefix.rstrip('_')}_") if prefix else ("SKFIY_",)
    return {
        name: value
        for name, value in env.items()
        if not name.startswith(prefixes) and not looks_sensitive(name, value)
    }


def find_program(name: str, env: Mapping[str, str]) -> str:
    """Returns a program's path, or raises an error that says how to install it."""
    if found := shutil.which(name, path=env.get("PATH")):
        return found
    install = "brew install" if sys.platform == "darwin" else "sudo apt-get install"
    raise Fault(f"{name}_missing", f"There is no {name} on the PATH.", f"Run: {install} {name}")
