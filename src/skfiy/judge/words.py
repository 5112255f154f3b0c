"""Recognizes labels and messages whose meaning no role or structure reveals, such as "Cancel"."""

import re


def _regex_alternatives(words: str) -> str:
    return "|".join(word.strip() for word in words.split(","))


_CLOSE = _regex_alternatives(
    """close, dismiss, hide, exit, collapse, toggle, schließen, fermer, cerrar, chiudi, fechar,
    sluiten, закрыть, zamknij, 关闭, 關閉, 閉じる, 닫기, [×✕✖✗╳x]"""
)
_CANCEL = _regex_alternatives(
    """cancel, no, no thanks, not now, later, maybe later, never ?mind, back, go back, skip,
    discard, keep( \\w+)?, stay, abbrechen, nein, annuler, non, cancelar, annulla, não, annuleren,
    отмена, нет, anuluj, 取 ?消, 否, キャンセル, いいえ, 취소"""
)
_CLOSABLE = _regex_alternatives(
    """dialog, modal, window, menu, panel, drawer, pop-?up, popover, overlay, sidebar, picker,
    calendar, message, notification, alert, toast, banner, preview, settings, help, search"""
)
_ACKNOWLEDGE = _regex_alternatives(
    """ok, okay, done, got it, continue, understood, i understand, finish, thanks, fertig,
    verstanden, compris, entendido, aceptar, 知道了, 确 ?定, 好, 完成, 了解, 확인"""
)
_NOW = "just now|now|gerade eben|à l'instant|ahora|刚刚|たった今"

_CLOSE_LABEL = re.compile(rf"({_CLOSE}|{_CANCEL})( (this |the |all )?({_CLOSABLE})s?)?")
_CLOSE_MARKUP = re.compile(r"(?<![a-z])(close|cancel|dismiss)(?![a-z])", re.IGNORECASE)
_BUSY = re.compile(
    r"(loading|saving|sending|submitting|updating)( \w+)?|working|processing|running"
)
_PLACEHOLDER = re.compile(r"(please )?(select|choose|search|pick|type|enter|add|filter|more)\b")
_RELATIVE_TIME = re.compile(rf"\bago\b|^vor |^il y a |^hace |前$|^({_NOW})$")
_BACK_TO_TOP = re.compile(r"\b(top|oben|haut|arriba)\b|顶|頂|トップ|先頭|[↑▲⬆]")
_SCRIPT_ERROR = re.compile(
    r"Cannot (read|set) properties of (undefined|null)|(?<=\w )is not (a function|a constructor)"
    r"|ReferenceError: \S+ is not defined"
)
_FAILURE_SENTENCE = re.compile(
    r"(?i:\b(failed to|could not|couldn['’]t|unable to|went wrong|error occurred)\b)"
    r"|(?i:^\W*(\w+ )?error:)|\w failed([:.!]|$)"
)
_FAILURE_WORD = re.compile(r"\b(failed|fehlgeschlagen|échec)\b|^\W*(\w+ )?error\b|失败|失敗")
MAX_BUSY_LENGTH = 40
MAX_NOTICE_LENGTH = 190


def _normalize_label(text: str) -> str:
    return " ".join(re.sub(r"[,.!]", " ", text.casefold()).split())


def is_close_label(name: str, markup: str) -> bool:
    """Whether a pop-up's button closes it. An icon button may say so only in its markup."""
    if _CLOSE_LABEL.fullmatch(_normalize_label(name)):
        return True
    return not any(map(str.isalpha, name)) and bool(_CLOSE_MARKUP.search(markup) or not name)


def is_cancel_label(name: str) -> bool:
    return bool(re.fullmatch(_CANCEL, _normalize_label(name)))


def is_acknowledgement(name: str) -> bool:
    return all(
        re.fullmatch(_ACKNOWLEDGE, part) for part in re.split(", ", name.casefold().strip("!. "))
    )


def is_busy_text(text: str) -> bool:
    """Whether the text reads like a progress message, such as "Saving…" or "Please wait"."""
    normalized = _normalize_label(text).removesuffix("…").strip()
    has_ellipsis = text.endswith(("…", "...")) and not _PLACEHOLDER.match(normalized)
    if "please wait" in normalized:
        return len(text) <= MAX_NOTICE_LENGTH
    return len(text) <= MAX_BUSY_LENGTH and (has_ellipsis or bool(_BUSY.fullmatch(normalized)))


def is_certain_busy_text(text: str) -> bool:
    """Whether the text cannot be app data, as a bare "Running" or a truncated title could be."""
    normalized = _normalize_label(text).removesuffix("…").strip()
    has_ellipsis = text.endswith(("…", "...")) and bool(_BUSY.fullmatch(normalized))
    return has_ellipsis or "please wait" in normalized


def reports_failure(text: str, is_alert: bool) -> bool:
    """Whether a notice reports a failure. A bare "Failed" counts only in an alert."""
    # Elsewhere, "Failed" may name a filter or a state.
    found = _FAILURE_SENTENCE.search(text) or (is_alert and _FAILURE_WORD.search(text.casefold()))
    return len(text) <= MAX_NOTICE_LENGTH and bool(found)


def is_relative_time(text: str) -> bool:
    return bool(_RELATIVE_TIME.search(_normalize_label(text)))


def means_now(text: str) -> bool:
    return bool(re.search(rf"({_NOW})$", _normalize_label(text)))


def script_error_in(text: str) -> str:
    """Return the browser's wording of a script error if the text contains it, or else nothing."""
    found = _SCRIPT_ERROR.search(text)
    return found[0] if found else ""


def is_back_to_top_label(name: str) -> bool:
    return bool(_BACK_TO_TOP.search(name.casefold()))
