"""Decides which controls a sweep must not touch. The gate still applies, and a sweep opens none."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from skfiy.policy.hazards import Effect, hazard_of, is_submit_like
from skfiy.policy.phrases import Phrases, fold_accents, normalize
from skfiy.testing.sweep.screens import (
    TEXT_FIELD_ROLES,
    AppSite,
    ControlKey,
    SweepControl,
    SweepScreen,
)

DELETES = "it deletes"
MAY_HAVE_WORKED = "it may have worked, but nothing showed it"
DISABLED = "it is disabled or read-only"
SIGNS_OUT = "it signs out"
MAY_WRITE = "it may write where no sweep can stop that"
_SIGN_IN_WORDS = Phrases(
    [
        """
        (sign|log) ?(me )?(in|on), anmelden, anmeldung, einloggen, connexion, se connecter
        iniciar (la )?sesion, ^entrar$, accedi, inloggen, zaloguj*
        """,
        "войти, 로그인, 登录, 登入, ログイン, サインイン",
    ]
)
_PASSWORD_NAME = re.compile(
    r"pass(word|wd|code|phrase|wort)|(?<![a-z])pwd?(?![a-z])", re.IGNORECASE
)
_SIGN_OUT_WORDS = Phrases(
    [
        """
        (sign|log) ?(me )?(out|off), end (the |this |all )?sessions?, switch (user|account)
        abmelden, ausloggen, deconnexion, deconnecter, (cerrar|finalizar) (la )?sesion, ^salir$
        """,
        "退出, 登出, 注销, ログアウト, サインアウト",
    ]
)
_QUIT_WORDS = Phrases(
    [
        """
        ^quit, ^exit, shut ?down, ^restart, ^reboot, power off, close (window|all), ^hide
        ^minimi[sz]e, ^maximi[sz]e, ^zoom$, full ?screen, beenden, quitter
        """,
        "終了",
    ]
)


def is_destructive(text: str) -> bool:
    return hazard_of(text, "yours") is not None


def is_sign_in_text(text: str) -> bool:
    return bool(_SIGN_IN_WORDS.search(fold_accents(normalize(text))))


@dataclass(frozen=True)
class SafetyRules:
    """The rules and the memory by which a sweep avoids harmful controls."""

    site: AppSite
    skip_texts: tuple[str, ...]
    """The texts given with `--skip`."""
    reads: tuple[str, ...] | None = None
    """A POST may be sent if its URL contains one of these. None if every write may be sent."""
    is_desktop: bool = False
    """Whether this is a desktop app, whose writes cannot be intercepted."""
    passwords: set[ControlKey] = field(default_factory=set)
    """The password fields seen so far. A Show button can make one look like a plain field."""
    unproven: set[ControlKey] = field(default_factory=set)
    """The controls that may have written something unseen, and so are not pressed again."""

    def track_passwords(self, screen: SweepScreen) -> None:
        for key, control in screen.controls.items():
            if control.has("password"):
                self.passwords.add(key)
            elif key in self.passwords:
                control.element.states = (*control.element.states, "password")

    def is_skipped_by_user(self, control: SweepControl) -> bool:
        words = f"{control.element.name}\n{control.hints.link}".casefold()
        return any(text.casefold() in words for text in self.skip_texts)

    def skip_reason(self, control: SweepControl) -> str | None:
        """Returns the reason not to touch the control, or None if it is safe."""
        if reason := self._danger(control):
            return reason
        may_write = self.is_desktop and self.reads is not None and not _only_navigates(control)
        return MAY_WRITE if may_write else None

    def _danger(self, control: SweepControl) -> str | None:
        name, hints = control.element.name, control.hints
        if control.key in self.unproven:
            return MAY_HAVE_WORKED
        if not all(self.site.contains(url) for url in (hints.link, hints.frame) if url):
            return "it belongs to another origin"
        if self.is_skipped_by_user(control):
            return "--skip names it"
        if _takes_password(control):
            return "it takes a password"
        if control.is_field:
            is_toggle = control.element.role in ("checkbox", "switch", "radio")
            deletes = is_toggle and (is_destructive(name) or is_destructive(hints.id))
            return DELETES if deletes else None
        return self._danger_in_label(control) or _danger_in_form(control)

    def _danger_in_label(self, control: SweepControl) -> str | None:
        name, hints = control.element.name, control.hints
        address = urlsplit(hints.link or hints.posts_to)
        segments = re.findall(r"[^/]+", unquote(f"{address.path}/{address.fragment}"))
        words = [name, *segments[-2:], *re.findall(r"=([^&]+)", unquote(address.query))]
        if any(map(is_destructive, words)):
            return DELETES
        if any(_SIGN_OUT_WORDS.search(fold_accents(normalize(word))) for word in words):
            return SIGNS_OUT
        hazard = None if hints.link else hazard_of(name, "third-party")
        if hazard and hazard.effect is Effect.CHANGES_ACCOUNT:
            return "it changes an account"
        closes_window = name == "Close" and not control.is_in_popup
        if not self.site.has_addresses and (
            closes_window or _QUIT_WORDS.search(fold_accents(normalize(name)))
        ):
            return "it ends the app, or acts on its window"
        return None


def _only_navigates(control: SweepControl) -> bool:
    """Tells whether a desktop control only opens a tab, menu or dialog, as "Save as…" does."""
    element = control.element
    if element.role == "tab" or control.is_in_menu_bar or control.hints.link:
        return True
    is_opener = control.has("collapsed", "expanded") or element.name.endswith(("…", "..."))
    return is_opener and element.role in ("button", "menuitem")


def _takes_password(control: SweepControl) -> bool:
    is_named_password = _PASSWORD_NAME.search(f"{control.element.name}\n{control.hints.id}")
    return control.has("password") or (
        control.element.role in TEXT_FIELD_ROLES and bool(is_named_password)
    )


def _danger_in_form(control: SweepControl) -> str | None:
    has_password = any(map(_takes_password, control.fields))
    submits = control.hints.submits or is_submit_like(control.element.name)
    if control.hints.submits_password or (has_password and submits):
        return "it submits a password"
    for each in control.fields:
        is_chosen = each.element.role == "combobox" and is_destructive(each.element.value or "")
        is_checked = each.has("checked") and (
            is_destructive(each.element.name) or is_destructive(each.hints.id)
        )
        if is_chosen or is_checked:
            return "it submits a choice that deletes"
    return None
