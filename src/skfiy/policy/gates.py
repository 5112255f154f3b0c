"""Which controls and questions are gated, by their words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from skfiy.model.commands import Owner
from skfiy.policy.hazards import DESTRUCTIVE, Effect, Hazard
from skfiy.policy.phrases import STRUCK, Phrases, fold, known, length, literal, plain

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
class AddedWords:
    """What policy files add, by the name of the list. They are plain words, and no patterns."""

    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def hazards(self, text: str, owner: Owner) -> Iterator[Hazard]:
        for name in self.lists:
            effect = EFFECTS.get(name)
            if effect and (effect in DESTRUCTIVE or owner == "third-party"):
                match = Phrases(map(literal, self.lists[name])).search(fold(text))
                yield from [Hazard(effect, text[match.start() : match.end()])] if match else []

    def frees(self, label: str) -> bool:
        return any(literal(each) == literal(label) for each in self.lists.get(HARMLESS, ()))


NO_WORDS = AddedWords()


def hazard_of(
    label: str,
    owner: Owner,
    *,
    question: bool = False,
    among_filters: bool = False,
    added: AddedWords = NO_WORDS,
) -> Hazard | None:
    """Why a control is gated, or with `question`, why agreeing to this text is."""
    if len(label) > 2 * READ:
        label = f"{label[:READ]}. {label[-READ:]}"
    readings = [*map(plain, dict.fromkeys((_CAMEL_HUMP.sub(" ", label), label)))]
    own = next((hazard for text in readings for hazard in added.hazards(text, owner)), None)
    if own or added.frees(label):
        return own
    for text in readings:
        if hazard := next(_hazards(text, owner, question, among_filters), None):
            return hazard
    icon = next((icon for icon in BIN_ICONS if icon in label), None)
    if icon and not question and not known("bins").search(fold(plain(label))):
        return Hazard(Effect.DELETES, icon)
    return None


def _hazards(text: str, owner: Owner, question: bool, among_filters: bool) -> Iterator[Hazard]:
    folded = fold(text)
    lists = [each for each in _LISTS[owner, question] if known(each[0]).search(folded)]
    if not lists:
        return
    left = known("look_alikes").strike(folded).split("\n")
    for name, effect in lists:
        verbs = known(name)
        for written, clause in zip(text.split("\n"), left, strict=True):
            if not (match := verbs.search(clause)):
                continue
            # Sought among the look-alikes too: "saved" is one in Chinese, Japanese and Korean.
            is_kept = known("stores").search(verbs.strike(fold(written)))
            if is_kept or _is_at_stake(name, verbs.strike(clause), question, among_filters):
                yield Hazard(effect, written[match.start() : match.end()])


def _is_at_stake(verbs: str, rest: str, question: bool, among_filters: bool) -> bool:
    """Removing, clearing and resetting are judged by the rest of their clause."""
    if verbs not in ("removes", "clears", "resets", "restores"):
        return True
    if among_filters:
        return False
    is_filter = known("filters").search(rest) and length(rest) <= 5
    if verbs == "removes":
        # An app that asks first is about to lose more than a filter.
        return question or not is_filter
    has_object = verbs == "restores" or length(rest) > 0
    return has_object and not (is_filter or known("views").search(rest))


def _is_everything(rest: str) -> bool:
    return known("everything").is_all_of(rest.replace(STRUCK, "").strip())


def _beside_verbs(label: str) -> str:
    rest = fold(plain(label))
    for name, _ in _DESTROYING + _OUTWARD:
        rest = known(name).strike(rest)
    return rest


def is_command(label: str) -> bool:
    """Whether it can be no title: "Delete", "Delete all", "Delete this page"."""
    rest = _beside_verbs(label)
    return not length(rest) or _is_everything(rest) or bool(known("commanding").search(rest))


def is_title_like(label: str) -> bool:
    """Whether it says more than a command does, and names nothing that apps keep."""
    rest = _beside_verbs(label)
    return length(rest) >= 2 and not known("stores").search(rest)


def is_bin(name: str) -> bool:
    return known("bins").is_all_of(fold(plain(name)))


def is_filter_bar(name: str) -> bool:
    return known("filter_bars").is_all_of(fold(plain(name)).partition("\n")[0])


def is_assent(label: str) -> bool:
    """Whether a control says yes to whatever was asked, so that the question must be judged."""
    text, assent = fold(plain(label)), known("assent")
    if not text:
        return any(mark in label for mark in "✓✔✅☑👍")
    # "Yes, do that" and "Continue anyway" agree, whatever follows their first words.
    words = text.partition("\n")[0].split()
    starts = [" ".join(words[:count]) for count in range(1, 5)]
    if not any(map(assent.is_all_of, starts)):
        return False
    return assent.is_all_of(text.partition("\n")[0]) or not known("refusal").search(text)


def is_lone_verb(label: str) -> bool:
    """Whether it is just "Reset" or "Clear", so that only the text around it says what is lost."""
    text = fold(plain(label))
    return known("resets").is_all_of(text) or known("clears").is_all_of(text)


def is_refusal(label: str) -> bool:
    return bool(known("refusal").search(fold(plain(label))))


def proceeds(label: str) -> bool:
    """Whether it carries out what was chosen beside it, as "Go" and "Apply" do."""
    return known("proceeds").is_all_of(fold(plain(label))) or is_assent(label)


def is_submit_like(label: str) -> bool:
    """Whether a control beside a password field would send the sign-in."""
    text = fold(plain(_CAMEL_HUMP.sub(" ", label)))
    if not text:
        return any(arrow in label for arrow in "→➔➜➡⏎↵›>")
    is_submit = known("submit").search(text) or known("assent").is_all_of(text)
    return bool(is_submit) and not known("side_doors").search(text)
