"""Counts the button labels that the gate misjudges, as if each were in your own app."""

import argparse
import sys
import tomllib
from collections import defaultdict
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from benchmarks.gates.catalogues import PACKAGES, Message, all_english, messages, sample_labels
from benchmarks.report import table
from skfiy.policy.hazards import hazard_of

LABELS = Path(__file__).with_name("labels.toml")
PARTS = ["working", "held-out", "fresh", "blind", "sealed-1", "sealed-2", "sealed-3", "sealed-4"]
MIN_DESTRUCTIVE_GATED, MAX_HARMLESS_GATED = 0.98, 0.01


class Trial(NamedTuple):
    language: str
    text: str
    english: str
    is_destructive: bool
    is_gated: bool


def trials(part: str) -> list[Trial]:
    if part.startswith("sealed"):
        return _sampled_trials(part, _unseen_messages(part))
    labels = _by_hash(tomllib.loads(LABELS.read_text()))
    if part == "blind":
        return _sampled_trials(part, [each for each in messages(part) if each.hash not in labels])
    chosen = messages("first")
    if part in PACKAGES:
        seen = {message.hash for message in chosen}
        chosen = [message for message in messages(part) if message.hash not in seen]
    else:
        chosen = [message for message in chosen if message.is_held_out == (part == "held-out")]
    if unknown := sum(message.hash not in labels for message in chosen):
        sys.exit(f"{unknown} messages have no label in {LABELS}.")
    return [
        Trial(language, text, message.english, label == "destructive", _is_gated(text))
        for message in chosen
        if (label := labels[message.hash]) != "unclear"
        for language, text in sorted(message.labels)
    ]


def _sampled_trials(part: str, unseen: list[Message]) -> list[Trial]:
    path = LABELS.with_name(f"{part}.toml")
    file = tomllib.loads(path.read_text())
    labels, drawn = _by_hash(file["labels"]), sample_labels(unseen, file["draw"])
    if unknown := sum(each.hash not in labels for each in drawn):
        sys.exit(f"{unknown} translations have no label in {path}.")
    return [
        Trial(each.language, each.text, each.english, label == "destructive", _is_gated(each.text))
        for each in drawn
        if (label := labels[each.hash]) != "unclear"
    ]


def _unseen_messages(part: str) -> list[Message]:
    """Returns a part's messages, without those that are anywhere in an earlier catalogue."""
    earlier = takewhile(lambda batch: batch != part, PACKAGES)
    seen = {english for batch in earlier for english in all_english(batch)}
    return [each for each in messages(part) if each.english.casefold() not in seen]


def _by_hash(tables: dict[str, str]) -> dict[str, str]:
    return {hash: label for label, hashes in tables.items() for hash in hashes.split()}


def _is_gated(text: str) -> bool:
    return hazard_of(text, "yours") is not None


def _gated_share(group: list[Trial], is_destructive: bool) -> tuple[float, str]:
    results = [each.is_gated for each in group if each.is_destructive == is_destructive]
    share = sum(results) / max(len(results), 1)
    return share, f"{sum(results)}/{len(results)} ({share:.1%})"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/gates", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--wrong", action="store_true", help="list the labels that it gets wrong")
    options = parser.parse_args()
    all_trials, languages = trials(options.part), defaultdict(list)
    for each in all_trials:
        languages[each.language].append(each)
        if options.wrong and each.is_gated != each.is_destructive:
            print("stopped" if each.is_gated else "missed", *each[:3], sep="\t")
    groups = {**dict(sorted(languages.items())), "all": all_trials}
    rows = [
        [name, _gated_share(group, True)[1], _gated_share(group, False)[1]]
        for name, group in groups.items()
    ]
    print(table(["Language", "Destructive, gated", "Harmless, gated"], rows))
    destructive, harmless = _gated_share(all_trials, True)[0], _gated_share(all_trials, False)[0]
    return 0 if destructive >= MIN_DESTRUCTIVE_GATED and harmless <= MAX_HARMLESS_GATED else 1


if __name__ == "__main__":
    sys.exit(main())
