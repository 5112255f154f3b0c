"""Decides from its words whether a control, a question or a URL is hazardous.

The words come from these lists, which each file in words/ defines:

    deletes      destroys, whatever its object is
    removes      deletes, unless its object is in `filters`
    clears       deletes, unless it has no object or its object is in `filters` or `views`
    resets       resets, with the same exceptions as `clears`
    restores     restores the defaults or a saved state, with the same exceptions
    revokes, ends
                 take away access, or end something permanently
    changes_account, pays, sends, subscribes, grants, saves
                 gated only in a third party's app
    will_delete, will_commit
                 further ways in which a question announces a deletion or an irreversible step

    stores       stored data, such as files; these words cancel the exceptions above
    filters      things that only filter or format
    chosen       marks one entry of a list, as in "Remove selected filter", so that it is stored
    filter_bars  the whole name of a group of filters
    views        things that can be cleared or reset without losing data
    commanding, everything
                 words that mark a command and not a title, such as "this", "selected" and "all"
    look_alikes  harmless phrases, which are blanked out before the search for gated words
    prompt_settings
                 the same for settings such as "Ask before deleting", but not in a question
    bins         names of the trash folder, beside which a trash icon is not a delete button

    assent       says yes to a question, unless the label also has a word of `refusal`
    proceeds     carries out a choice that was made beside it
    submit       submits a sign-in form, unless the label also has a word of `side_doors`
    lead_ins     words that may come before the start of a clause
    variants     pairs of characters, in which the first is read as the second
"""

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
    to_searchable,
    word_count,
)

TRASH_ICONS = "🗑🚮"
MAX_END_LENGTH = 5000
"""Of a very long text, only this many characters at each end are searched."""
HARMLESS = "harmless"
"""The name of the list in which a policy file exempts labels from the gate."""
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z])(?=\d)")

MAX_CHOICE_WORDS = 5
"""A longer choice describes a setting, as "Remove old files after 30 days" does."""
MAX_HARMLESS_OBJECT_WORDS = 5
"""A longer object that mentions a filter or a view is mostly about something else."""
_FILE_NAME = re.compile(r"\S+\.\w{1,4}")
_VERB_PARAMETERS = ("action", "do", "op", "cmd", "method", "_method", "mode")


class Effect(Enum):
    """What a hazardous control does. The value is its wording in a message."""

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
"""These effects are gated in every app, and the others only in a third party's app."""
EFFECTS = {effect.name.lower(): effect for effect in Effect if effect is not Effect.IRREVERSIBLE}
"""Each effect, by the name of its word list in a language file or a policy file."""

_THIRD_PARTY_LISTS = [
    (name, effect) for name, effect in EFFECTS.items() if effect not in DESTRUCTIVE
]
_DESTRUCTIVE_LISTS = [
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
_GATED_LISTS = {
    ("yours", False): _DESTRUCTIVE_LISTS,
    ("yours", True): _DESTRUCTIVE_LISTS + _WILL_DELETE,
    ("third-party", False): _DESTRUCTIVE_LISTS + _THIRD_PARTY_LISTS,
    ("third-party", True): _DESTRUCTIVE_LISTS + _WILL_DELETE + _THIRD_PARTY_LISTS + _WILL_COMMIT,
}
"""The lists to search, by the app's owner and by whether the text is a question."""


@dataclass(frozen=True)
class Hazard:
    """The reason why a control is gated."""

    effect: Effect
    words: str
    """The words that matched."""

    def __str__(self) -> str:
        return f"{self.effect.value} ({quote(self.words)})"


@dataclass(frozen=True)
class CustomWords:
    """The literal phrases that policy files add, by the name of the list."""

    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def hazards(self, text: str, owner: Owner) -> Iterator[Hazard]:
        for name in self.lists:
            effect = EFFECTS.get(name)
            if effect and (effect in DESTRUCTIVE or owner == "third-party"):
                match = Phrases(map(literal_phrase, self.lists[name])).search(fold_accents(text))
                if match:
                    yield Hazard(effect, text[match.start() : match.end()])

    def is_harmless(self, label: str) -> bool:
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
    """Returns the hazard in a control's label, or with `question`, in a prompt's text."""
    if len(label) > 2 * MAX_END_LENGTH:
        label = f"{label[:MAX_END_LENGTH]}. {label[-MAX_END_LENGTH:]}"
    variants = [*map(normalize, dict.fromkeys((_CAMEL_CASE_BOUNDARY.sub(" ", label), label)))]
    custom = next((hazard for text in variants for hazard in added.hazards(text, owner)), None)
    if custom or added.is_harmless(label):
        return custom
    for text in variants:
        if hazard := next(_builtin_hazards(text, owner, question, among_filters), None):
            return hazard
    icon = next((icon for icon in TRASH_ICONS if icon in label), None)
    if icon and not question and not builtin_phrases("bins").search(to_searchable(label)):
        return Hazard(Effect.DELETES, icon)
    return None


def hazard_of_control(
    label: str, placement: Placement, owner: Owner, added: CustomWords
) -> Hazard | None:
    """Returns the hazard in a label, taking the control's role and position into account."""
    if placement.role == "disclosure":
        return None
    among_filters = placement.role == "form-reset" or is_filter_bar(placement.group)
    hazard = hazard_of(label, owner, among_filters=among_filters, added=added)
    return None if hazard and _is_record_title(label, placement) else hazard


def hazard_of_url(url: str, added: CustomWords, label: str = "") -> Hazard | None:
    """Returns the hazard in a URL such as `/items/7/delete` or `?action=delete`.

    A slug that is made from the link's `label` does not count.
    """
    hazards = (hazard_of(each, "yours", added=added) for each in _verbs_in_url(url, label))
    return next(filter(None, hazards), None)


def hazard_of_choice(choice: str, added: CustomWords) -> Hazard | None:
    """Returns the hazard in submitting an option, a radio button or a checkbox."""
    is_short = word_count(normalize(choice)) <= MAX_CHOICE_WORDS
    return hazard_of(choice, "yours", added=added) if is_short else None


def is_command(label: str) -> bool:
    """Whether a label can only be a command, like "Delete all" or "Delete this page"."""
    rest = _without_verbs(label)
    if not word_count(rest) or builtin_phrases("commanding").search(rest):
        return True
    return builtin_phrases("everything").fullmatch(rest.replace(BLANK, "").strip())


def is_title_like(label: str) -> bool:
    """Whether a label has several words besides its verbs, and names no stored data."""
    rest = _without_verbs(label)
    return word_count(rest) >= 2 and not builtin_phrases("stores").search(rest)


def is_trash(name: str) -> bool:
    return builtin_phrases("bins").fullmatch(to_searchable(name))


def is_filter_bar(name: str) -> bool:
    return builtin_phrases("filter_bars").fullmatch(to_searchable(name).partition("\n")[0])


def is_confirmation(label: str) -> bool:
    """Whether a control answers yes to a question, so that the question must be checked."""
    text, assent = to_searchable(label), builtin_phrases("assent")
    if not text:
        return any(mark in label for mark in "✓✔✅☑👍")
    # "Yes, do that" and "Continue anyway" agree, whatever follows their first words.
    words = text.partition("\n")[0].split()
    starts = [" ".join(words[:count]) for count in range(1, 5)]
    if not any(map(assent.fullmatch, starts)):
        return False
    return assent.fullmatch(text.partition("\n")[0]) or not builtin_phrases("refusal").search(text)


def is_bare_reset(label: str) -> bool:
    """Whether a label is just "Reset" or "Clear", so that only its context says what is lost."""
    text = to_searchable(label)
    return builtin_phrases("resets").fullmatch(text) or builtin_phrases("clears").fullmatch(text)


def is_refusal(label: str) -> bool:
    return bool(builtin_phrases("refusal").search(to_searchable(label)))


def is_proceed_label(label: str) -> bool:
    """Whether a control applies the option chosen beside it, as "Go" and "Apply" do."""
    return builtin_phrases("proceeds").fullmatch(to_searchable(label)) or is_confirmation(label)


def is_submit_like(label: str) -> bool:
    """Whether a control beside a password field would submit the sign-in form."""
    text = to_searchable(_CAMEL_CASE_BOUNDARY.sub(" ", label))
    if not text:
        return any(arrow in label for arrow in "→➔➜➡⏎↵›>")
    is_submit = builtin_phrases("submit").search(text) or builtin_phrases("assent").fullmatch(text)
    return bool(is_submit) and not builtin_phrases("side_doors").search(text)


def _builtin_hazards(
    text: str, owner: Owner, question: bool, among_filters: bool
) -> Iterator[Hazard]:
    folded = fold_accents(text)
    lists = [
        each for each in _GATED_LISTS[owner, question] if builtin_phrases(each[0]).search(folded)
    ]
    if not lists:
        return
    if not question:
        folded = builtin_phrases("prompt_settings").blank_out(folded)
    clauses = builtin_phrases("look_alikes").blank_out(folded).split("\n")
    for name, effect in lists:
        verbs = builtin_phrases(name)
        for written, clause in zip(text.split("\n"), clauses, strict=True):
            if not (match := verbs.search(clause)):
                continue
            # A phrase of `restores` can enclose its object, as in "Set the zoom to default".
            without_verbs = str if name == "restores" else verbs.blank_out
            # Look-alikes are kept here, as "saved" is one in Chinese, Japanese and Korean.
            stored_data = builtin_phrases("stores").search(without_verbs(fold_accents(written)))
            if stored_data or _loses_data(name, without_verbs(clause), question, among_filters):
                yield Hazard(effect, written[match.start() : match.end()])


def _loses_data(verbs: str, rest: str, question: bool, among_filters: bool) -> bool:
    """Whether a verb from the word list named `verbs` loses data, given the rest of its clause."""
    if verbs not in ("removes", "clears", "resets", "restores"):
        return True
    if among_filters:
        return False
    is_short = word_count(rest) <= MAX_HARMLESS_OBJECT_WORDS
    is_filter = is_short and builtin_phrases("filters").search(rest)
    if verbs == "removes":
        # An app that asks for confirmation is about to remove more than a filter.
        return question or not is_filter or bool(builtin_phrases("chosen").search(rest))
    is_view = (is_short or verbs != "restores") and builtin_phrases("views").search(rest)
    return word_count(rest) > 0 and not (is_filter or is_view)


def _without_verbs(label: str) -> str:
    rest = to_searchable(label)
    for name, _ in _DESTRUCTIVE_LISTS + _THIRD_PARTY_LISTS:
        rest = builtin_phrases(name).blank_out(rest)
    return rest


def _is_record_title(label: str, placement: Placement) -> bool:
    """Whether a label is the title of a record or a folder, and not a command."""
    if is_trash(label):
        return placement.role == "link" or (placement.role == "row" and placement.is_title)
    if placement.role not in ("link", "row", "item") or is_command(label):
        return False
    is_record = placement.role == "row" or _is_record_url(placement.address, label)
    signs = [is_record, placement.is_title, is_title_like(label)]
    return signs.count(True) >= 2


def _is_record_url(url: str, label: str) -> bool:
    return any(re.search(r"\d", each) or _is_slug(each, label) for each in _url_segments(url)[-1:])


def _is_slug(segment: str, label: str) -> bool:
    """Whether a URL segment only repeats the label, which is a title or a file name."""
    is_name = word_count(normalize(label)) > 2 or _FILE_NAME.fullmatch(label)
    return bool(is_name) and normalize(label) in normalize(segment)


def _url_segments(url: str) -> list[str]:
    """Returns the segments of a URL's path, and of a route in its fragment."""
    parts = urlsplit(url)
    route = parts.fragment.partition("?")[0] if "/" in parts.fragment else ""
    return [unquote(each) for each in f"{parts.path}/{route}".split("/") if each]


def _verbs_in_url(url: str, label: str) -> Iterator[str]:
    segments = _url_segments(url)
    has_id = any(map(str.isdigit, segments[-2:]))
    for segment in segments[-2:] if has_id else segments[-1:]:
        is_trash_folder = is_trash(segment) and not has_id
        if not (is_trash_folder or _is_slug(segment, label) or is_title_like(segment)):
            yield segment
    yield from (value for key, value in parse_qsl(urlsplit(url).query) if key in _VERB_PARAMETERS)
