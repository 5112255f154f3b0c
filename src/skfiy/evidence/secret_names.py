"""What the name of a variable, a parameter or a field says about its value."""

import re
from functools import lru_cache
from typing import NamedTuple

KEYWORDS = (
    "pass|pw|secret|token|key|auth|cred|jwt|bearer|cookie|sess|sid|sig|code|otp|pin|cvv|cvc|"
    "csrf|xsrf|ticket|salt|2fa|mfa"
)
"""Every name that `meaning_of` knows holds one of these."""

_WORDS = re.compile(r"2[Ff][Aa]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PASSWORD = re.compile(
    r"(passw(or)?d|passphrase|secret|(?<![a-z])(db|pg)?pass|(?<=\w )pwd?)"
    r"( (confirm\w*|again|hash|base))?$"
)
_TOKEN = re.compile(
    r"(token|jwt|credentials?|"
    r"(api|access|secret|private|signing|encryption|license|master|account|app|auth) ?key)"
    r"( base)?$"
)
_CODE = re.compile(
    r"\b(t?otp|pin|cvv|cvc|passcode|(2fa|mfa|t?otp|pin|one ?time|verif\w+|security|confirmation|"
    r"authenticat\w+|login|sign in|sms|recovery|backup|two factor|digit|your|"
    r"enter (the|this)) code|one ?time password)$"
)
_MAYBE = re.compile(
    r"passw|secret|token|^(o?auth\w* |device |access |invite |reset )?code$|"
    r"\b(key|pwd|o?auth|authorization|bearer|cookie|sid|sig|signature|csrf|xsrf|ticket|salt|"
    r"\w*sess(ion)? ?(id)?)$"
)
_ABOUT_ONE = re.compile(
    r"\b(file|path|dir|ur[il]|endpoint|name|type|label|length|field|header|at|expir\w+|"
    r"(?<!session )(?<!sess )id|(public|primary|foreign|sort|cache|idempotency|row|socket) key)$"
)


class Meaning(NamedTuple):
    kind: str
    """The label of its marker: `secret`, `token` or `code`."""
    is_certain: bool
    """If not, as with `key` or `session`, only a value that looks random is a secret."""


@lru_cache(4096)
def meaning_of(name: str) -> Meaning | None:
    """For `DB_PASSWORD`, `accessToken`, `user[password]` or "One-time code"."""
    words = " ".join(_WORDS.findall(name[-60:])).lower()
    if _CODE.search(words):
        return Meaning("code", True)
    if _PASSWORD.search(words):
        return Meaning("secret", True)
    if _ABOUT_ONE.search(words) or name in ("PWD", "OLDPWD"):
        return None
    if _TOKEN.search(words):
        return Meaning("token", True)
    if words in ("pwd", "pw") or (name.isupper() and "PASSW" in name):
        return Meaning("secret", words in ("pwd", "pw"))
    return Meaning("token", False) if _MAYBE.search(words) else None
