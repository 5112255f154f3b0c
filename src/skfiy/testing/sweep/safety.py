"""What a sweep leaves alone. The gate stands behind all of this, and a sweep opens none."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from skfiy.policy.hazards import Effect, hazard_of, is_submit_like
from skfiy.policy.phrases import Phrases, fold_accents, normalize
from skfiy.testing.sweep.screens import TYPED, Control, Key, Screen, Site

DELETES = "it deletes"
UNPROVEN = "it may have worked, but nothing showed it"
DISABLED = "it is disabled or read-only"
SIGNS_OUT = "it signs out"
MAY_WRITE = "it may write where no sweep can stop that"
_SIGNS_IN = Phrases(
    [
        """
        (sign|log) ?(me )?(in|on), anmelden, anmeldung, einloggen, connexion, se connecter
        iniciar (la )?sesion, ^entrar$, accedi, inloggen, zaloguj*
        """,
        "войти, 로그인, 登录, 登入, ログイン, サインイン",
    ]
)
_PASSWORD = re.compile(r"pass(word|wd|code|phrase|wort)|(?<![a-z])pwd?(?![a-z])", re.IGNORECASE)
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


def signs_in(text: str) -> bool:
    return bool(_SIGNS_IN.search(fold_accents(normalize(text))))


@dataclass(frozen=True)
class Caution:
    site: Site
    unwanted: tuple[str, ...]
    reads: tuple[str, ...] | None = None
    """Parts of the URLs to which a POST may go. None if every write may."""
    is_desktop: bool = False
    """The app writes by its own code, which nothing intercepts."""
    passwords: set[Key] = field(default_factory=set)
    """A Show button makes a plain field of one, and it still takes a password."""
    unproven: set[Key] = field(default_factory=set)
    """Those whose press may have written something unseen. A second one could do so twice."""

    def note(self, screen: Screen) -> None:
        for key, control in screen.controls.items():
            if control.has("password"):
                self.passwords.add(key)
            elif key in self.passwords:
                control.element.states = (*control.element.states, "password")

    def is_unwanted(self, control: Control) -> bool:
        words = f"{control.element.name}\n{control.hints.link}".casefold()
        return any(text.casefold() in words for text in self.unwanted)

    def against(self, control: Control) -> str | None:
        """The reason not to touch it."""
        may_write = self.is_desktop and self.reads is not None and not _only_shows(control)
        return self._against(control) or (MAY_WRITE if may_write else None)

    def _against(self, control: Control) -> str | None:
        name, hints = control.element.name, control.hints
        if control.key in self.unproven:
            return UNPROVEN
        if not all(self.site.holds(url) for url in (hints.link, hints.frame) if url):
            return "it belongs to another origin"
        if self.is_unwanted(control):
            return "--skip names it"
        if _takes_password(control):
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
        if any(_SIGNS_OUT.search(fold_accents(normalize(word))) for word in words):
            return SIGNS_OUT
        hazard = None if hints.link else hazard_of(name, "third-party")
        if hazard and hazard.effect is Effect.CHANGES_ACCOUNT:
            return "it changes an account"
        is_frame_button = name == "Close" and not control.is_in_popup
        if not self.site.has_addresses and (
            is_frame_button or _QUITS.search(fold_accents(normalize(name)))
        ):
            return "it ends the app, or acts on its window"
        return None


def _only_shows(control: Control) -> bool:
    """By its role, or by the dots with which a desktop's label promises a dialog first."""
    element = control.element
    if element.role == "tab" or control.is_in_menu_bar or control.hints.link:
        return True
    is_opener = control.has("collapsed", "expanded") or element.name.endswith(("…", "..."))
    return is_opener and element.role in ("button", "menuitem")


def _takes_password(control: Control) -> bool:
    is_named_so = _PASSWORD.search(f"{control.element.name}\n{control.hints.id}")
    return control.has("password") or (control.element.role in TYPED and bool(is_named_so))


def _against_fields(control: Control) -> str | None:
    has_password = any(map(_takes_password, control.fields))
    submits = control.hints.submits or is_submit_like(control.element.name)
    if control.hints.submits_password or (has_password and submits):
        return "it submits a password"
    for each in control.fields:
        is_chosen = each.element.role == "combobox" and deletes(each.element.value or "")
        is_marked = each.has("checked") and (deletes(each.element.name) or deletes(each.hints.id))
        if is_chosen or is_marked:
            return "it submits a choice that deletes"
    return None
