"""The few things that only words can tell, as no role or structure says them."""

import re


def _any_of(words: str) -> str:
    return "|".join(word.strip() for word in words.split(","))


_CLOSE = _any_of(
    """close, dismiss, hide, exit, collapse, toggle, schließen, fermer, cerrar, chiudi, fechar,
    sluiten, закрыть, zamknij, 关闭, 關閉, 閉じる, 닫기, [×✕✖✗╳x]"""
)
_CANCEL = _any_of(
    """cancel, no, no thanks, not now, later, maybe later, never ?mind, back, go back, skip,
    discard, keep( \\w+)?, stay, abbrechen, nein, annuler, non, cancelar, annulla, não, annuleren,
    отмена, нет, anuluj, 取 ?消, 否, キャンセル, いいえ, 취소"""
)
_WHAT_CLOSES = _any_of(
    """dialog, modal, window, menu, panel, drawer, pop-?up, popover, overlay, sidebar, picker,
    calendar, message, notification, alert, toast, banner, preview, settings, help, search"""
)
_ACKNOWLEDGE = _any_of(
    """ok, okay, done, got it, continue, understood, i understand, finish, thanks, fertig,
    verstanden, compris, entendido, aceptar, 知道了, 确 ?定, 好, 完成, 了解, 확인"""
)
_NOW = "just now|now|gerade eben|à l'instant|ahora|刚刚|たった今"

_CLOSES = re.compile(rf"({_CLOSE}|{_CANCEL})( (this |the |all )?({_WHAT_CLOSES})s?)?")
_CLOSES_BY_MARKUP = re.compile(r"(?<![a-z])(close|cancel|dismiss)(?![a-z])", re.IGNORECASE)
_BUSY = re.compile(
    r"(loading|saving|sending|submitting|updating)( \w+)?|working|processing|running"
)
_PROMPT = re.compile(r"(please )?(select|choose|search|pick|type|enter|add|filter|more)\b")
_AGO = re.compile(rf"\bago\b|^vor |^il y a |^hace |前$|^({_NOW})$")
_TO_THE_TOP = re.compile(r"\b(top|oben|haut|arriba)\b|顶|頂|トップ|先頭|[↑▲⬆]")
_SCRIPT_ERROR = re.compile(
    r"Cannot (read|set) properties of (undefined|null)|(?<=\w )is not (a function|a constructor)"
    r"|ReferenceError: \S+ is not defined"
)
_FAILURE_SENTENCE = re.compile(
    r"(?i:\b(failed to|could not|couldn['’]t|unable to|went wrong|error occurred)\b)"
    r"|(?i:^\W*(\w+ )?error:)|\w failed([:.!]|$)"
)
_FAILURE_WORD = re.compile(r"\b(failed|fehlgeschlagen|échec)\b|^\W*(\w+ )?error\b|失败|失敗")
LONGEST_BUSY_TEXT = 40
LONGEST_NOTICE = 190


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[,.!]", " ", text.casefold()).split())


def closes(name: str, markup: str) -> bool:
    """For a button inside a pop-up. One that shows only an icon may say it in its class."""
    if _CLOSES.fullmatch(_plain(name)):
        return True
    return not any(map(str.isalpha, name)) and bool(_CLOSES_BY_MARKUP.search(markup) or not name)


def cancels(name: str) -> bool:
    return bool(re.fullmatch(_CANCEL, _plain(name)))


def acknowledges(name: str) -> bool:
    return all(
        re.fullmatch(_ACKNOWLEDGE, part) for part in re.split(", ", name.casefold().strip("!. "))
    )


def says_busy(text: str) -> bool:
    plain = _plain(text).removesuffix("…").strip()
    is_open_ended = text.endswith(("…", "...")) and not _PROMPT.match(plain)
    if "please wait" in plain:
        return len(text) <= LONGEST_NOTICE
    return len(text) <= LONGEST_BUSY_TEXT and (is_open_ended or bool(_BUSY.fullmatch(plain)))


def surely_says_busy(text: str) -> bool:
    """A bare word such as "Running", or a text that is cut short, may be the app's data."""
    plain = _plain(text).removesuffix("…").strip()
    is_open_ended = text.endswith(("…", "...")) and bool(_BUSY.fullmatch(plain))
    return is_open_ended or "please wait" in plain


def reports_failure(text: str, is_alert: bool) -> bool:
    """Outside an alert it takes a sentence, since "Failed" also names a filter or a state."""
    found = _FAILURE_SENTENCE.search(text) or (is_alert and _FAILURE_WORD.search(text.casefold()))
    return len(text) <= LONGEST_NOTICE and bool(found)


def is_relative_time(text: str) -> bool:
    return bool(_AGO.search(_plain(text)))


def is_now(text: str) -> bool:
    return bool(re.search(rf"({_NOW})$", _plain(text)))


def script_error_in(text: str) -> str:
    """The words in which the browser reports a fault in a script, if the text has them."""
    found = _SCRIPT_ERROR.search(text)
    return found[0] if found else ""


def leads_to_top(name: str) -> bool:
    return bool(_TO_THE_TOP.search(name.casefold()))
