"""Which controls and questions are gated, by their words."""

import re

from skfiy.model.commands import Owner
from skfiy.policy.hazards import Effect, Hazard
from skfiy.policy.phrases import Phrases, fold, plain
from skfiy.policy.words import chinese, english, french, german, japanese, spanish

LANGUAGES = [module.WORDS for module in (english, german, french, spanish, chinese, japanese)]
BIN_ICONS = "🗑🚮"
READ = 5000
"""So many characters are read at each end of a longer text."""


def _phrases(kind: str) -> Phrases:
    return Phrases(getattr(words, kind) for words in LANGUAGES)


_DELETING = [(Effect.DELETES, _phrases("deletes"))]
_OUTWARD = [
    (Effect.CHANGES_ACCOUNT, _phrases("changes_account")),
    (Effect.PAYS, _phrases("pays")),
    (Effect.SENDS, _phrases("sends")),
    (Effect.SUBSCRIBES, _phrases("subscribes")),
    (Effect.GRANTS, _phrases("grants")),
    (Effect.SAVES, _phrases("saves")),
]
_WILL_DELETE = [(Effect.DELETES, _phrases("will_delete"))]
_WILL_COMMIT = [(Effect.IRREVERSIBLE, _phrases("will_commit"))]
_RULES = {
    ("yours", False): _DELETING,
    ("yours", True): _DELETING + _WILL_DELETE,
    ("third-party", False): _DELETING + _OUTWARD,
    ("third-party", True): _DELETING + _WILL_DELETE + _OUTWARD + _WILL_COMMIT,
}
_LOOK_ALIKES, _BINS = _phrases("look_alikes"), _phrases("bins")
_ASSENT, _SUBMIT = _phrases("assent"), _phrases("submit")
_REFUSAL = Phrases(
    [
        "no, not, dont, cancel, editing, shopping, nein, nicht, non, pas, annuler, cancelar",
        "不, 取消, しない",
    ]
)
_SIDE_DOORS = Phrases(
    [
        """
        forgot*, trouble, help, cant, cannot, show, hide, reveal, remember, keep me, stay
        vergessen, hilfe, bleiben, anzeigen, oublié*, aide, afficher, rester, olvid*, ayuda, mostrar
        (with|via|using|mit|avec|con) (google|apple|github|microsoft|facebook|sso)
        """,
        "忘, 显示, 隐藏, 记住, 保持, 自动登录, 无法, 帮助, 表示, できない, ヘルプ",
    ]
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z])(?=\d)")


def hazard_of(label: str, owner: Owner, *, question: bool = False) -> Hazard | None:
    """Why a control is gated, or with `question`, that agreeing to this text is."""
    if len(label) > 2 * READ:
        label = f"{label[:READ]}. {label[-READ:]}"
    readings = dict.fromkeys((_CAMEL_HUMP.sub(" ", label), label))
    for text in map(plain, readings):
        folded = fold(text)
        for effect, phrases in _RULES[owner, question]:
            if phrases.search(folded) and (match := phrases.search(_LOOK_ALIKES.strike(folded))):
                return Hazard(effect, text[match.start() : match.end()])
    icon = next((icon for icon in BIN_ICONS if icon in label), None)
    if icon and not question and not _BINS.search(fold(plain(label))):
        return Hazard(Effect.DELETES, icon)
    return None


def is_assent(label: str) -> bool:
    """Whether a control says yes to whatever was asked, so that the question must be judged."""
    text = fold(plain(label))
    if not text:
        return any(mark in label for mark in "✓✔✅☑👍")
    # "Yes, do that" and "Continue anyway" agree, whatever follows their first words.
    words = text.partition("\n")[0].split()
    starts = [" ".join(words[:count]) for count in range(1, 5)]
    if not any(map(_ASSENT.is_all_of, starts)):
        return False
    return _ASSENT.is_all_of(text.partition("\n")[0]) or not _REFUSAL.search(text)


def is_submit_like(label: str) -> bool:
    """Whether a control beside a password field would send the sign-in."""
    text = fold(plain(_CAMEL_HUMP.sub(" ", label)))
    if not text:
        return any(arrow in label for arrow in "→➔➜➡⏎↵›>")
    return bool(_SUBMIT.search(text) or _ASSENT.is_all_of(text)) and not _SIDE_DOORS.search(text)
