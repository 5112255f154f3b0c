"""What a sweep leaves alone. The gate stands behind all of this, and a sweep opens none."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from skfiy.flows.sweep.screens import Control, Key
from skfiy.flows.sweep.site import Site
from skfiy.policy.gates import hazard_of, is_submit_like
from skfiy.policy.hazards import Effect
from skfiy.policy.phrases import Phrases, fold, plain

DELETES = "it deletes"
UNPROVEN = "it may have worked, but nothing showed it"
DISABLED = "it is disabled or read-only"
_SIGNS_OUT = Phrases(
    [
        """
        (sign|log) ?(me )?(out|off), end (the |this |all )?sessions?, switch (user|account)
        abmelden, ausloggen, deconnexion, deconnecter, (cerrar|finalizar) (la )?sesion, ^salir$
        """,
        "退出, 登出, 注销, ログアウト, サインアウト",
    ]
)
_QUITS = Phrases(
    [
        """
        ^quit, ^exit, shut ?down, ^restart, ^reboot, power off, close (window|all), ^hide
        ^minimi[sz]e, ^maximi[sz]e, ^zoom$, full ?screen, beenden, quitter
        """,
        "終了",
    ]
)


def deletes(text: str) -> bool:
    return hazard_of(text, "yours") is not None


@dataclass(frozen=True)
class Caution:
    site: Site
    unwanted: tuple[str, ...]
    unproven: set[Key] = field(default_factory=set)
    """Those whose press may have written something unseen. A second one could do so twice."""

    def against(self, control: Control) -> str | None:
        """The reason not to touch it."""
        name, hints = control.element.name, control.hints
        if control.key in self.unproven:
            return UNPROVEN
        if not all(self.site.holds(url) for url in (hints.link, hints.frame) if url):
            return "it belongs to another origin"
        if any(text.casefold() in f"{name}\n{hints.link}".casefold() for text in self.unwanted):
            return "--skip names it"
        if control.has("password"):
            return "it takes a password"
        if control.is_field:
            is_mark = control.element.role in ("checkbox", "switch", "radio")
            return DELETES if is_mark and (deletes(name) or deletes(hints.id)) else None
        return self._against_words(control) or _against_fields(control)

    def _against_words(self, control: Control) -> str | None:
        name, hints = control.element.name, control.hints
        address = urlsplit(hints.link or hints.posts_to)
        segments = re.findall(r"[^/]+", unquote(f"{address.path}/{address.fragment}"))
        words = [name, *segments[-2:], *re.findall(r"=([^&]+)", unquote(address.query))]
        if any(map(deletes, words)):
            return DELETES
        if any(_SIGNS_OUT.search(fold(plain(word))) for word in words):
            return "it signs out"
        hazard = None if hints.link else hazard_of(name, "third-party")
        if hazard and hazard.effect is Effect.CHANGES_ACCOUNT:
            return "it changes an account"
        is_frame_button = name == "Close" and not control.is_in_popup
        if not self.site.has_addresses and (is_frame_button or _QUITS.search(fold(plain(name)))):
            return "it ends the app, or acts on its window"
        return None


def _against_fields(control: Control) -> str | None:
    has_password = any(each.has("password") for each in control.fields)
    if control.hints.submits_password or (has_password and is_submit_like(control.element.name)):
        return "it submits a password"
    for each in control.fields:
        is_chosen = each.element.role == "combobox" and deletes(each.element.value or "")
        is_marked = each.has("checked") and (deletes(each.element.name) or deletes(each.hints.id))
        if is_chosen or is_marked:
            return "it submits a choice that deletes"
    return None
