"""A run's credentials, from its caller's environment or a .env file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput, NoCredentials
from skfiy.model.fixes import Fix, Flag

DEFAULT_PREFIX = "SKFIY"
ACCOUNT_LABELS = ("username", "password")
MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Credentials:
    """The username, password and other secrets that a run may type."""

    prefix: str = DEFAULT_PREFIX
    file: Path | None = None
    _values: Mapping[str, str] = field(default_factory=dict, repr=False)
    names: frozenset[str] = frozenset()
    """The names that `--secret` could read when the credentials were loaded."""

    @classmethod
    def load(cls, begin: Begin, caller: Caller) -> "Credentials":
        """Loads the credentials. A file that the command names overrides the environment."""
        prefix = (begin.credentials_env or DEFAULT_PREFIX).removesuffix("_")
        if not re.fullmatch(r"\w+", prefix):
            flag = Flag("credentials_env")
            raise BadInput(
                "bad_prefix",
                Fix("{} takes the start of a variable's name, not a value.", flag),
                Fix("For APP_USERNAME and APP_PASSWORD, write {} APP.", flag),
            )
        file = caller.path(begin.credentials_file) if begin.credentials_file else None
        stored = _read_env_file(file, prefix) if file else {}
        names = {label: variable_name(prefix, label) for label in ACCOUNT_LABELS}
        source = stored if file else caller.env
        if (file or begin.credentials_env) and not any(map(source.get, names.values())):
            raise _missing_variable_error(" or ".join(names.values()), file)
        if file and names["password"] not in stored and "password" in map(str.lower, stored):
            # Otherwise the environment's password would be typed instead of the file's.
            raise _missing_variable_error(names["password"], file)
        values = {
            label: value
            for label, name in names.items()
            if (value := stored.get(name) or caller.env.get(name))
        }
        # Credentials that this run does not use must be redacted too.
        default_names = [variable_name(DEFAULT_PREFIX, label) for label in ACCOUNT_LABELS]
        for name in (*names.values(), *default_names):
            value = caller.env.get(name) or stored.get(name)
            if value and value not in values.values():
                values[name] = value
        variables = (name for name in (*stored, *caller.env) if name.startswith(f"{prefix}_"))
        readable = (name.removeprefix(f"{prefix}_").lower().replace("_", "-") for name in variables)
        return cls(prefix, file, values, frozenset(readable))

    @property
    def available(self) -> bool:
        return bool(self._values)

    def values(self) -> dict[str, str]:
        """Returns the values by label: `username`, `password`, or an unused variable's name."""
        return dict(self._values)

    def secret(self, name: str, caller: Caller) -> str:
        """Returns the value that `--secret NAME` types."""
        if not re.fullmatch(r"[\w-]+", name):
            raise BadInput(
                "bad_secret",
                Fix("{} takes the name of a secret, not its value.", Flag("secret")),
                f"Write username, password, or NAME for the variable {self.prefix}_NAME.",
            )
        if name.lower() in ACCOUNT_LABELS and (value := self._values.get(name.lower())):
            return value
        variable = variable_name(self.prefix, name)
        value = caller.env.get(variable)
        if not value and self.file:
            value = _read_env_file(self.file, self.prefix).get(variable)
        if not value:
            raise _missing_variable_error(variable, self.file)
        return value

    def contains_credential(self, name: str, value: str) -> bool:
        """Whether an environment variable would expose a credential."""
        own = [variable_name(self.prefix, label).upper() for label in (*ACCOUNT_LABELS, "otp")]
        if name.upper() in own or name.upper().startswith(f"{DEFAULT_PREFIX}_"):
            return True
        # A database URL carries its password percent-encoded.
        text = "\n".join((value, unquote(value), unquote_plus(value)))
        return any(
            re.search(rf"(?<!\w){re.escape(known)}(?!\w)", text)
            if is_username(label)
            else known in text
            for label, known in self._values.items()
        )


def is_username(label: str) -> bool:
    return label.lower().endswith("username")


def variable_name(prefix: str, name: str) -> str:
    return f"{prefix}_{name.upper().replace('-', '_')}"


def _missing_variable_error(variable: str, file: Path | None) -> NoCredentials:
    place, fix = (file, "Add it to that file") if file else ("the environment", "Export it")
    return NoCredentials(
        "credentials_unavailable", f"There is no {variable} in {place}.", f"{fix}, then try again."
    )


def _read_env_file(file: Path, prefix: str) -> dict[str, str]:
    from dotenv.parser import parse_stream

    def unusable(cause: str, fix: str) -> NoCredentials:
        return NoCredentials("credentials_unavailable", f"{file} {cause}.", fix)

    try:
        # Reading a pipe or a device could take for ever.
        if file.stat().st_size > MAX_FILE_BYTES or not file.is_file():
            raise unusable("is not a regular file of at most 1 MB", "Name a .env file.")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unusable(f"cannot be read: {error.strerror}", "Check that path.") from None
    except UnicodeDecodeError:
        raise unusable("is not UTF-8 text", "Save it as UTF-8.") from None
    bindings = list(parse_stream(StringIO(text)))
    for binding in bindings:
        if binding.error and (name := re.search(rf"\b{prefix}_\w+", binding.original.string)):
            cause = f"has a line for {name[0]} that is not NAME=VALUE"
            raise unusable(cause, "Check its quotes.")
    stored = {binding.key: binding.value for binding in bindings if binding.key and binding.value}
    # Accept names such as skfiy_password too, but prefer the exact name.
    start = f"{prefix}_".upper()
    return {
        variable_name(prefix, name[len(start) :]): value
        for name, value in stored.items()
        if name.upper().startswith(start)
    } | stored
