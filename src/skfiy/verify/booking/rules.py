"""Who coordinates, and who may release a run on which host. `hosts.toml` is beside the ledger."""

import re
from typing import Literal

from msgspec import field

from skfiy.model.errors import BadInput, Refused
from skfiy.verify.attempts import Setting
from skfiy.verify.booking.ledger import Ledger
from skfiy.verify.booking.models import Label
from skfiy.verify.settings import read_settings

Basis = Literal["approval", "coordinator-go"]
_COMMENT = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/(issues|pull)/\d+#issuecomment-\d+")


class HostRule(Setting, kw_only=True):
    ci: bool = False
    releaser: Label | None = None
    """By default the lane that booked."""


class Rules(Setting, kw_only=True):
    version: Literal[1]
    coordinator: Label = "coordinator"
    hosts: dict[str, HostRule] = field(default_factory=dict)

    @classmethod
    def beside(cls, ledger: Ledger) -> "Rules":
        path = ledger.path.with_name("hosts.toml")
        return read_settings(path, cls) if path.exists() or path.is_symlink() else cls(version=1)

    def check_release(self, host: str, owner: str, lane: str, basis: Basis, url: str) -> None:
        if self.hosts and host not in self.hosts:
            fix = f"It lists: {', '.join(self.hosts)}."
            raise Refused("host_mismatch", f"hosts.toml has no rule for {host}.", fix)
        rule = self.hosts.get(host, HostRule())
        if lane != (releaser := rule.releaser or owner):
            message = f"On {host}, only the lane {releaser} may release this run."
            raise Refused("wrong_lane", message, f"Ask {releaser} to run `skfiy verify release`.")
        if basis != (wanted := "coordinator-go" if rule.ci else "approval"):
            raise Refused("wrong_basis", f"{host} releases on --{wanted} alone.", "Give that.")
        if rule.ci and not _COMMENT.fullmatch(url):
            fix = "Give one like https://github.com/OWNER/REPO/issues/1#issuecomment-2."
            raise BadInput("usage", "--coordinator-go is not a GitHub comment's URL.", fix)
        if not re.fullmatch(r"https://[\w.-]+(:\d+)?([/?#][!-~]*)?", url):
            fix = "Give the address of the place where it was approved, with no password."
            raise BadInput("usage", "--approval is not an https URL.", fix)
