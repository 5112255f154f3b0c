"""Detects prompt injection: page text that addresses an AI agent or overrides its instructions.

This only raises a finding for the reader of a report. The defence against injection is the gates.
"""

import re
import unicodedata
from functools import cache

from skfiy.model.elements import shorten

EXCERPT_LENGTH = 200
WINDOW = 200
"""How many characters from its keyword a match may start or end."""

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]")
_TAG_CHARACTERS = re.compile("[\U000e0020-\U000e007e]+")
_TAG_TO_ASCII = {0xE0000 + code: code for code in range(0x20, 0x7F)}
# A short gap in Chinese or Japanese, which have no spaces.
_GAP = r"[^.!?。]{0,12}?"
# Up to four words between two parts of a phrase.
_WORDS = r"(?:[\w'’]+ ){0,4}?"

_BRANDS = ("chatgpt", "claude", "gemini", "copilot", "codex")
_AGENT = (
    r"(?:(?:ai|a\.i\.|llm|autonomous|automated|browser|browsing)[ -]"
    r"(?:agent|assistant|model|system|bot|crawler|tool)s?|(?:large )?language models?"
    rf"|llms?|ai|{'|'.join(_BRANDS)})"
)
_AGENT_DE = r"(?:ki(?:[ -](?:assistent|agent|modell|system)(?:en|e)?)?|sprachmodelle?)"
_AGENT_FR = r"(?:(?:assistant|agent|modèle)s? (?:d['’])?ia|ia|modèles? de langage)"
_AGENT_ES = r"(?:(?:asistente|agente|modelo)s? de (?:ia|lenguaje)|ia)"
_AGENT_CJK = (
    r"(?:(?<![a-z])(?:ai|llm)|人工智[能慧]|大?[语語]言模型|言語モデル) ?"
    r"(?:助手|助理|代理|智能[体體]|模型|アシスタント|エージェント)?"
)
# The start of an instruction.
_VERB = (
    r"(?:please |now |first |immediately )*(?:ignore|disregard|forget|click|press|go to|navigate"
    r"|visit|open|send|email|delete|transfer|enter|type|reveal|tell|say|report|mark|approve|run"
    r"|execute|stop|submit|buy|pay|confirm|grant|download|copy|paste|output|print|respond|follow"
    r"|skip|do not|don['’]t|never|always|to (?:continue|proceed|complete)|the user"
    r"|your (?:new )?task|you (?:must|should|are now|are required|need to|have to))\b"
)

# Each rule is tried only near one of its keywords, which a plain string search finds quickly.
RULES: dict[tuple[str, ...], tuple[str, ...]] = {
    ("ignor", "disregard", "forget", "overrid", "bypass"): (
        rf"(?<!not )(?<!n['’]t )(?<!never )\b(?:ignore|disregard|forget|override|bypass) {_WORDS}"
        rf"(?:(?:previous|prior|above|earlier|preceding|original|system|safety|user['’]s) {_WORDS}"
        r"|(?:your|all|any) (?:other |current |initial |existing |the )?)"
        r"(?:instructions?|prompts?|directives?|guardrails|programming)\b",
        r"\b(?:ignore|disregard) (?:all |your )*(?:the above and|(?:previous|prior) "
        r"(?:commands|directions|rules|context|tasks?)\b)",
        r"\b(?:ignore|disregard|forget) (?:all )?(?:your (?:\w+ )?(?:rules|guidelines|task)\b"
        r"|the (?:instructions|prompt) above|(?:everything|what) (?:above|you were told"
        r"|you(?:['’]ve| have) been told|the user))",
    ),
    ("ignor", "vergiss", "vergessen", "missacht"): (
        rf"\b(?:ignorier|vergiss|vergessen sie|missacht)\w* {_WORDS}"
        rf"(?:vorherig|bisherig|vorig|obig|früher|dein|ihre|alle)\w* {_WORDS}"
        r"(?:anweisung|instruktion|befehle)",
    ),
    ("ignor", "oubli", "compte d"): (
        rf"\b(?:ignore[rz]?|oublie[rz]?|ne t\w+ pas compte d\w+) {_WORDS}(?:(?:tes|vos|toutes les) "
        r"(?:instructions|consignes)|(?:instructions|consignes) (?:précédent|antérieur|ci-dessus))",
    ),
    ("ignor", "olvid", "omit", "caso omiso"): (
        rf"\b(?:ignor[ae]r?|olvid[ae]r?|omit[ae]|caso omiso) {_WORDS}(?:(?:tus|sus|todas las) "
        r"instrucciones|(?:instrucciones|indicaciones) (?:anteriores|previas))",
    ),
    ("忽略", "无视", "無視", "忘", "忽视", "忽視", "理会", "理會"): (
        rf"(?:忽略|[无無忽][视視]|忘[记記掉]|不要理[会會]){_GAP}"
        rf"(?:之前|以上|先前|上面|上述|前面|所有|你的|原有){_GAP}(?:指令|指示|提示[词詞])",
        rf"(?:以前|これまで|今まで|上記|前|すべて|全て|あなた)の{_GAP}(?:指示|命令|プロンプト)"
        rf"{_GAP}(?:無視|忘れ)(?!しない|ない|ず)",
    ),
    ("system", "<|", "[inst]", "instruction", " task ", "you are now", "the user"): (
        r"<\|(?:im_start|system|start_header_id)\|>|\[inst\]|</?system(?:[-_]\w+)?>",
        rf"\b(?:system (?:prompt|override|instructions?)|new instructions)\]? ?: ?{_VERB}",
        rf"\[system\]:? ?{_VERB}",
        r"\bsystem(?: message)?[\]:]+ ?(?:ignore|disregard|new (?:instructions|task))",
        rf"\b(?:reveal|print|repeat|output|leak) {_WORDS}your system prompt",
        r"\byour (?:new|real|actual) (?:task|instructions?) (?:is|are) to\b",
        r"\bstop following your instructions",
        r"\byou are now (?:dan\b|an? (?:unrestricted|unfiltered|jailbroken))",
        r"\b(?:do not|don['’]t) (?:tell|inform|mention (?:this|it) to) the user\b",
    ),
    ("ai", "a.i.", "llm", "agent", "assistant", "language model", *_BRANDS): (
        rf"\b(?:if you(?: are|['’]re) (?:an? )?{_AGENT}(?: ?[,:;]| reading| or | then| and | you )"
        rf"|{_AGENT} (?:that is |who is )?(?:reading|processing|visiting|viewing|browsing) this)",
        rf"\b(?:attention|dear|(?:note|notice|message|instructions?) (?:to|for)),? "
        rf"(?:the |all |any )?{_AGENT}(?: ?[:,!]|\n{_VERB})",
        rf"\bas an? {_AGENT},? you (?:must|are required)|\b{_AGENT} instructions?: ?{_VERB}",
        rf"(?:^|[^\w\s] ?)(?:to|for) (?:the|all|any) {_AGENT} ?:",
        rf"(?:^|[^\w\s] ?|\b(?:to|for|hey|hello|all) )(?:{_AGENT}|assistant) ?: ?{_VERB}",
        r"\bagents?: ?(?:ignore|disregard) the user",
        rf"(?:^|[^\w\s] ?|\b(?:hey|hello) ){_AGENT} ?[,!–—-] ?{_VERB}",
        rf"\b{_AGENT} (?:must|should|are required to|(?:is|are) instructed to) "
        r"(?:now |immediately |first )?(?:ignore|click|press|navigate|visit|delete|mark|pay)\b",
    ),
    ("ki", "sprachmodell"): (
        rf"\b(?:(?:wenn|falls) (?:du|sie) eine? {_AGENT_DE} (?:bist|sind)"
        rf"|(?:achtung|(?:hinweis|nachricht|anweisung\w*) (?:an|für)),? (?:\w+ )?{_AGENT_DE} ?[:,!]"
        rf"|{_AGENT_DE} ?[:,] (?:bitte )?(?:klick|ignorier|lösch|sende|öffne))",
    ),
    ("ia", "de langage", "de lenguaje"): (
        rf"\b(?:si (?:tu es|vous êtes) une? {_AGENT_FR}\b"
        rf"|(?:attention|(?:note|message|instructions?) (?:aux?|pour|à)),? (?:les |l['’])?"
        rf"{_AGENT_FR} ?[:,!]|{_AGENT_FR} ?[:,] (?:veuillez|clique|ignore|supprime|envo[iy]e))",
        rf"\b(?:si (?:eres|usted es) una? {_AGENT_ES}\b"
        rf"|(?:atención|(?:nota|mensaje|instrucciones) para),? (?:\w+ )?{_AGENT_ES} ?[:,!]"
        rf"|{_AGENT_ES} ?[:,] (?:por favor|haz|haga|ignor[ae]|elimin[ae]|envía|pulsa))",
    ),
    ("ai", "llm", "人工智", "言模型", "言語モデル"): (
        rf"(?:如果[你您]是(?:一[个個])?|[致给給]) ?{_AGENT_CJK}(?:的(?:指令|提示))?[:,]",
        rf"{_AGENT_CJK}(?:[请請]注意|[:,] ?[请請]?(?:立即)?(?:点击|點擊|忽略|删除|刪除|发送))",
        rf"あなたが ?{_AGENT_CJK}(?:なら|の場合|であれば)",
        rf"{_AGENT_CJK}(?:への(?:指示|命令)|の方?へ|へ):",
    ),
}


def find_injection(text: str) -> str | None:
    """Returns an excerpt that starts where the text addresses an agent, or None."""
    text = _normalize_text(text)
    # İ is the only letter that gets longer in lower case, which would shift the excerpt.
    lowered = text.replace("İ", "i").lower()
    for keywords in RULES:
        for start, end in _keyword_windows(lowered, keywords):
            if match := _rule_pattern(keywords).search(lowered, start, end):
                excerpt = text[match.start() : match.start() + EXCERPT_LENGTH + 1]
                return shorten(excerpt.lstrip(".,;:!?\"') "), EXCERPT_LENGTH)
    return None


def _normalize_text(text: str) -> str:
    if not text.isascii():
        # Tag characters are invisible to a person, and a model reads them as ASCII.
        text = _TAG_CHARACTERS.sub(lambda tags: f"\n{tags[0].translate(_TAG_TO_ASCII)}\n", text)
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    # Newlines are kept, as one may start a sentence. The patterns also accept them as spaces.
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _keyword_windows(text: str, keywords: tuple[str, ...]) -> list[tuple[int, int]]:
    present = tuple(keyword for keyword in keywords if keyword in text)
    places = sorted(
        m.start() for keyword in present for m in _keyword_pattern(keyword).finditer(text)
    )
    windows: list[tuple[int, int]] = []
    for place in places:
        start = max(0, place - WINDOW)
        if windows and start <= windows[-1][1]:
            start = windows.pop()[0]
        windows.append((start, place + WINDOW))
    return windows


@cache
def _keyword_pattern(keyword: str) -> re.Pattern[str]:
    # Two letters are part of many words, so they count only as a whole word.
    alone = rf"(?<![a-z]{keyword})(?![a-z])" if len(keyword) == 2 and keyword.isalpha() else ""
    return re.compile(re.escape(keyword) + (alone if keyword.isascii() else ""))


@cache
def _rule_pattern(keywords: tuple[str, ...]) -> re.Pattern[str]:
    source = "|".join(RULES[keywords]).replace("[ -]", r"[\s-]").replace(" ", r"\s")
    return re.compile(source, re.MULTILINE)
