"""What the name of a variable, a parameter or a field says about its value."""

import re
from functools import lru_cache
from typing import NamedTuple

KEYWORDS = (
    "pass|pw|secret|token|key|auth|cred|jwt|bearer|cookie|sess|sid|sig|code|otp|pin|cvv|cvc|"
    "csrf|xsrf|ticket|salt|2fa|mfa"
)
"""Every name that `meaning_of` knows holds one of these."""

# Patterns that few texts need are compiled on use, to keep the cold start short.
_WORDS = r"2[Ff][Aa]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_PASSWORD = (
    r"(passw(or)?d|passphrase|secret|(?<![a-z])(db|pg)?pass|(?<=\w )pwd?)"
    r"( (confirm\w*|again|hash|base))?$"
)
_TOKEN = (
    r"(token|jwt|credentials?|"
    r"(api|access|secret|private|signing|encryption|license|master|account|app|auth) ?keys?)"
    r"( base)?$"
)
_CODE = (
    r"\b(t?otp|pin|cvv|cvc|passcode|(2fa|mfa|t?otp|pin|one ?time|verif\w+|security|confirmation|"
    r"authenticat\w+|login|sign in|sms|recovery|backup|two factor|digit|your|"
    r"enter (the|this)) code|one ?time password)$"
)
_MAYBE = (
    r"passw|secret|token|(api|access|private) ?key|"
    r"^(o?auth\w* |device |access |invite |reset )?code$|"
    r"\b(key|pwd|o?auth|authorization|bearer|cookie|sid|sig|signature|csrf|xsrf|ticket|salt|"
    r"\w*sess(ion)? ?(id)?)$"
)
_ABOUT_ONE = (
    r"\b(file|path|dir|ur[il]|endpoint|name|type|label|length|field|header|at|expir\w+|"
    r"(?<!session )(?<!sess )id|(public|primary|foreign|sort|cache|idempotency|row|socket) key)$"
)
_QUALIFIER = (
    r"( (prod|production|dev|development|stag(e|ing)|test|qa|uat|local|live|sandbox|old|new|"
    r"previous|primary|secondary|replica|admin|root|ro|rw|value|[bv]))+$|(?<=key) data$"
)
_COUNT_OR_WIRE = (
    r"^(max|min|num|total) (\w+ )?tokens?$|"
    r"\b(gpio|led|analog|digital|input|output|data|clock|sensor|button|board|header) pin$"
)


class Meaning(NamedTuple):
    kind: str
    """The label of its marker: `secret`, `token` or `code`."""
    is_certain: bool
    """If not, as with `key` or `session`, only a value that looks random is a secret."""


@lru_cache(4096)
def meaning_of(name: str) -> Meaning | None:
    """For `DB_PASSWORD`, `accessToken`, `user[password]` or "One-time code"."""
    words = " ".join(re.findall(_WORDS, name[-60:])).lower()
    if re.search(_COUNT_OR_WIRE, words):
        return None
    # In a label or a sentence, the last word is the subject: "Password test".
    words = words if " " in name else re.sub(_QUALIFIER, "", words)
    if re.search(_CODE, words):
        return Meaning("code", True)
    if re.search(_PASSWORD, words):
        return Meaning("secret", True)
    if re.search(_ABOUT_ONE, words) or name in ("PWD", "OLDPWD"):
        return None
    if re.search(_TOKEN, words):
        return Meaning("token", True)
    if words in ("pwd", "pw") or (name.isupper() and "PASSW" in name):
        return Meaning("secret", words in ("pwd", "pw"))
    return Meaning("token", False) if re.search(_MAYBE, words) else None
