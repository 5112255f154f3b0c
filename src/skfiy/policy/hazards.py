"""What a gate finds, as data. Callers decide by the effect, and never by the message."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import parse_qsl, unquote, urlsplit

from skfiy.model.commands import Owner
from skfiy.model.elements import quote
from skfiy.model.intents import Placement
from skfiy.policy.phrases import (
    BLANK,
    Phrases,
    builtin_phrases,
    fold_accents,
    literal_phrase,
    normalize,
    word_count,
)


class Effect(Enum):
    """What a control does. The value is how a message says it."""

    DELETES = "it deletes"
    RESETS = "it resets data"
    REVOKES = "it revokes access"
    ENDS = "it ends something for good"
    CHANGES_ACCOUNT = "it changes an account"
    PAYS = "it spends or moves money"
    SENDS = "it sends or publishes"
    SUBSCRIBES = "it changes a subscription"
    GRANTS = "it grants access"
    SAVES = "it saves changes"
    IRREVERSIBLE = "it cannot be taken back"


DESTRUCTIVE = (Effect.DELETES, Effect.RESETS, Effect.REVOKES, Effect.ENDS)
"""Gated in every app. The other effects are gated only in a third party's."""


@dataclass(frozen=True)
class Hazard:
    effect: Effect
    words: str
    """Those that matched."""

    def __str__(self) -> str:
        return f"{self.effect.value} ({quote(self.words)})"


BIN_ICONS = "🗑🚮"
READ = 5000
"""So many characters are read at each end of a longer text."""
EFFECTS = {effect.name.lower(): effect for effect in Effect if effect is not Effect.IRREVERSIBLE}
"""By the name of the list that holds their words, in a language's file and in a policy."""
HARMLESS = "harmless"

_OUTWARD = [(name, effect) for name, effect in EFFECTS.items() if effect not in DESTRUCTIVE]
_DESTROYING = [
    ("deletes", Effect.DELETES),
    ("revokes", Effect.REVOKES),
    ("ends", Effect.ENDS),
    ("removes", Effect.DELETES),
    ("clears", Effect.DELETES),
    ("restores", Effect.RESETS),
    ("resets", Effect.RESETS),
]
_WILL_DELETE = [("will_delete", Effect.DELETES)]
_WILL_COMMIT = [("will_commit", Effect.IRREVERSIBLE)]
_LISTS = {
    ("yours", False): _DESTROYING,
    ("yours", True): _DESTROYING + _WILL_DELETE,
    ("third-party", False): _DESTROYING + _OUTWARD,
    ("third-party", True): _DESTROYING + _WILL_DELETE + _OUTWARD + _WILL_COMMIT,
}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z])(?=\d)")


@dataclass(frozen=True)
class CustomWords:
    """What policy files add, by the name of the list. They are plain words, and no patterns."""

    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def hazards(self, text: str, owner: Owner) -> Iterator[Hazard]:
        for name in self.lists:
            effect = EFFECTS.get(name)
            if effect and (effect in DESTRUCTIVE or owner == "third-party"):
                match = Phrases(map(literal_phrase, self.lists[name])).search(fold_accents(text))
                yield from [Hazard(effect, text[match.start() : match.end()])] if match else []

    def frees(self, label: str) -> bool:
        return any(
            literal_phrase(each) == literal_phrase(label) for each in self.lists.get(HARMLESS, ())
        )


NO_CUSTOM_WORDS = CustomWords()


def hazard_of(
    label: str,
    owner: Owner,
    *,
    question: bool = False,
    among_filters: bool = False,
    added: CustomWords = NO_CUSTOM_WORDS,
) -> Hazard | None:
    """Why a control is gated, or with `question`, why agreeing to this text is."""
    if len(label) > 2 * READ:
        label = f"{label[:READ]}. {label[-READ:]}"
    readings = [*map(normalize, dict.fromkeys((_CAMEL_HUMP.sub(" ", label), label)))]
    own = next((hazard for text in readings for hazard in added.hazards(text, owner)), None)
    if own or added.frees(label):
        return own
    for text in readings:
        if hazard := next(_hazards(text, owner, question, among_filters), None):
            return hazard
    icon = next((icon for icon in BIN_ICONS if icon in label), None)
    if icon and not question and not builtin_phrases("bins").search(fold_accents(normalize(label))):
        return Hazard(Effect.DELETES, icon)
    return None


def _hazards(text: str, owner: Owner, question: bool, among_filters: bool) -> Iterator[Hazard]:
    folded = fold_accents(text)
    lists = [each for each in _LISTS[owner, question] if builtin_phrases(each[0]).search(folded)]
    if not lists:
        return
    left = builtin_phrases("look_alikes").strike(folded).split("\n")
    for name, effect in lists:
        verbs = builtin_phrases(name)
        for written, clause in zip(text.split("\n"), left, strict=True):
            if not (match := verbs.search(clause)):
                continue
            # Sought among the look-alikes too: "saved" is one in Chinese, Japanese and Korean.
            is_kept = builtin_phrases("stores").search(verbs.strike(fold_accents(written)))
            if is_kept or _is_at_stake(name, verbs.strike(clause), question, among_filters):
                yield Hazard(effect, written[match.start() : match.end()])


def _is_at_stake(verbs: str, rest: str, question: bool, among_filters: bool) -> bool:
    """Removing, clearing and resetting are judged by the rest of their clause."""
    if verbs not in ("removes", "clears", "resets", "restores"):
        return True
    if among_filters:
        return False
    is_filter = builtin_phrases("filters").search(rest) and word_count(rest) <= 5
    if verbs == "removes":
        # An app that asks first is about to lose more than a filter.
        return question or not is_filter
    has_object = verbs == "restores" or word_count(rest) > 0
    return has_object and not (is_filter or builtin_phrases("views").search(rest))


def _is_everything(rest: str) -> bool:
    return builtin_phrases("everything").is_all_of(rest.replace(BLANK, "").strip())


def _beside_verbs(label: str) -> str:
    rest = fold_accents(normalize(label))
    for name, _ in _DESTROYING + _OUTWARD:
        rest = builtin_phrases(name).strike(rest)
    return rest


def is_command(label: str) -> bool:
    """Whether it can be no title: "Delete", "Delete all", "Delete this page"."""
    rest = _beside_verbs(label)
    return (
        not word_count(rest)
        or _is_everything(rest)
        or bool(builtin_phrases("commanding").search(rest))
    )


def is_title_like(label: str) -> bool:
    """Whether it says more than a command does, and names nothing that apps keep."""
    rest = _beside_verbs(label)
    return word_count(rest) >= 2 and not builtin_phrases("stores").search(rest)


def is_trash(name: str) -> bool:
    return builtin_phrases("bins").is_all_of(fold_accents(normalize(name)))


def is_filter_bar(name: str) -> bool:
    return builtin_phrases("filter_bars").is_all_of(
        fold_accents(normalize(name)).partition("\n")[0]
    )


def is_confirmation(label: str) -> bool:
    """Whether a control says yes to whatever was asked, so that the question must be judged."""
    text, assent = fold_accents(normalize(label)), builtin_phrases("assent")
    if not text:
        return any(mark in label for mark in "✓✔✅☑👍")
    # "Yes, do that" and "Continue anyway" agree, whatever follows their first words.
    words = text.partition("\n")[0].split()
    starts = [" ".join(words[:count]) for count in range(1, 5)]
    if not any(map(assent.is_all_of, starts)):
        return False
    return assent.is_all_of(text.partition("\n")[0]) or not builtin_phrases("refusal").search(text)


def is_bare_reset(label: str) -> bool:
    """Whether it is just "Reset" or "Clear", so that only the text around it says what is lost."""
    text = fold_accents(normalize(label))
    return builtin_phrases("resets").is_all_of(text) or builtin_phrases("clears").is_all_of(text)


def is_refusal(label: str) -> bool:
    return bool(builtin_phrases("refusal").search(fold_accents(normalize(label))))


def is_proceed_label(label: str) -> bool:
    """Whether it carries out what was chosen beside it, as "Go" and "Apply" do."""
    return builtin_phrases("proceeds").is_all_of(fold_accents(normalize(label))) or is_confirmation(
        label
    )


def is_submit_like(label: str) -> bool:
    """Whether a control beside a password field would send the sign-in."""
    text = fold_accents(normalize(_CAMEL_HUMP.sub(" ", label)))
    if not text:
        return any(arrow in label for arrow in "→➔➜➡⏎↵›>")
    is_submit = builtin_phrases("submit").search(text) or builtin_phrases("assent").is_all_of(text)
    return bool(is_submit) and not builtin_phrases("side_doors").search(text)


MAX_CHOICE_WORDS = 5
"""A longer choice describes a setting, as "Remove old files after 30 days" does."""
_FILE_NAME = re.compile(r"\S+\.\w{1,4}")
_VERB_KEYS = ("action", "do", "op", "cmd", "method", "_method", "mode")


def hazard_of_control(
    label: str, placement: Placement, owner: Owner, added: CustomWords
) -> Hazard | None:
    if placement.role == "disclosure":
        return None
    among_filters = placement.role == "form-reset" or is_filter_bar(placement.group)
    hazard = hazard_of(label, owner, among_filters=among_filters, added=added)
    return None if hazard and _only_names(label, placement) else hazard


def _only_names(label: str, placement: Placement) -> bool:
    """It takes two signs of three: it is one record, it is placed as a title, it reads as one."""
    if is_trash(label):
        return placement.role == "link" or (placement.role == "row" and placement.is_title)
    if placement.role not in ("link", "row", "item") or is_command(label):
        return False
    is_record = placement.role == "row" or _is_record(placement.address, label)
    return is_record + placement.is_title + is_title_like(label) >= 2


def _is_record(url: str, label: str) -> bool:
    return any(re.search(r"\d", each) or _is_slug(each, label) for each in _segments(url)[-1:])


def _is_slug(segment: str, label: str) -> bool:
    """Whether it only repeats a title or a file's name."""
    is_name = word_count(normalize(label)) > 2 or _FILE_NAME.fullmatch(label)
    return bool(is_name) and normalize(label) in normalize(segment)


def _segments(url: str) -> list[str]:
    """Of the path, and of a route in the fragment."""
    parts = urlsplit(url)
    route = parts.fragment.partition("?")[0] if "/" in parts.fragment else ""
    return [unquote(each) for each in f"{parts.path}/{route}".split("/") if each]


def hazard_of_url(url: str, added: CustomWords, label: str = "") -> Hazard | None:
    """Of `/items/7/delete`, `/delete/7` and `?action=delete`; not of a slug made of `label`."""
    hazards = (hazard_of(each, "yours", added=added) for each in _verbs_in(url, label))
    return next(filter(None, hazards), None)


def _verbs_in(url: str, label: str) -> Iterator[str]:
    segments = _segments(url)
    has_id = any(map(str.isdigit, segments[-2:]))
    for segment in segments[-1 - has_id :]:
        is_place = is_trash(segment) and not has_id
        if not (is_place or _is_slug(segment, label) or is_title_like(segment)):
            yield segment
    yield from (value for key, value in parse_qsl(urlsplit(url).query) if key in _VERB_KEYS)


def hazard_of_choice(choice: str, added: CustomWords) -> Hazard | None:
    """Of an option, a radio button or a checkbox, when it is submitted."""
    is_short = word_count(normalize(choice)) <= MAX_CHOICE_WORDS
    return hazard_of(choice, "yours", added=added) if is_short else None
