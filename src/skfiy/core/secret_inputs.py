"""Puts secrets into a command, for `--secret` and for the markers that an answer had."""

from typing import TypeVar
from urllib.parse import quote

from msgspec.structs import replace

from skfiy.core.scribe import Scribe
from skfiy.core.wishes import address_of, secret_names
from skfiy.evidence.markers import fill_in, labels_in
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Check
from skfiy.model.entries import Began
from skfiy.model.errors import BadInput, NoCredentials
from skfiy.policy.credentials import Credentials
from skfiy.policy.ownership import OPAQUE, origin_of, parse_origin

AnyStep = TypeVar("AnyStep", Act, Check)


class SecretInputs:
    def __init__(
        self, credentials: Credentials, scribe: Scribe, began: Began, landing_url: str
    ) -> None:
        """The target may have sent the browser on to its sign-in page, at `landing_url`."""
        self._credentials, self._secrets, self._scribe = credentials, scribe.secrets, scribe
        self._origins = {*_aliases(origin_of(began.url)), origin_of(landing_url)} - {OPAQUE}
        self._origins.update(map(parse_origin, began.command.allow_origin))

    def values(self, command: Act, caller: Caller) -> dict[str, str]:
        """Of the secrets that it names: the caller's, or else one that the run has come across."""
        values = {}
        for name in secret_names(command):
            try:
                values[name] = self._credentials.secret(name, caller)
            except NoCredentials:
                if not (found := self._secrets.found.get(name)):
                    raise
                values[name] = found
        return values

    def resolve(self, command: Act, caller: Caller, current_url: str) -> Act:
        """The command as the app is to get it. It must not be stored."""
        values = self.values(command, caller)
        for name, value in values.items():
            if value != self._secrets.found.get(name):
                self._scribe.learn(value, name)
        command = self.with_username(command)
        if command.url:
            url = fill_in(command.url, lambda label: quote(values.get(label.lower(), ""), safe=""))
            return replace(command, url=self._restored(url, caller, current_url))
        if values and command.text:
            text = fill_in(command.text, lambda label: values.get(label.lower()))
            return replace(command, text=text)
        return replace(command, text=next(iter(values.values()), command.text))

    def with_username(self, command: AnyStep) -> AnyStep:
        """A target and a condition may have `[username]` in them, as the answers do."""
        restore = self._secrets.restore_username
        return replace(
            command,
            name=command.name and restore(command.name),
            row=command.row and restore(command.row),
            expect=tuple(map(restore, command.expect)),
        )

    def why_gated(self, command: Act, url: str) -> str:
        """For a secret that is about to go to `url`. A desktop app and a terminal have none."""
        origin = origin_of(url)
        if not command.secret or origin in self._origins or not url.startswith(_PAGES):
            return ""
        return f"it gives a secret to {origin}, which is not the target or in --allow-origin"

    def _restored(self, url: str, caller: Caller, current_url: str) -> str:
        if not labels_in(url):
            return url
        origin = origin_of(address_of(fill_in(url.strip(), lambda _: "x"), current_url, caller))
        if origin != OPAQUE:
            url = self._secrets.restore_url(url, origin, is_own=origin in self._origins)
        if label := next(filter(self._secrets.has_label, labels_in(url)), None):
            message = f"The address has [{label}], which no address of {origin} had in this run."
            raise BadInput("unknown_marker", message, f"To fill it in, add --secret {label}.")
        return url


_PAGES = ("http:", "https:", "file:", "blob:", "data:", "about:")


def _aliases(origin: str) -> set[str]:
    """A site often answers from its `www.` name, or over TLS."""
    scheme, _, host = origin.partition("://")
    bare = host.removeprefix("www.")
    return {f"{each}://{name}" for each in {scheme, "https"} for name in (bare, f"www.{bare}")}
