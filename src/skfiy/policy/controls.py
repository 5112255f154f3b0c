"""Judges what an input would set off: each label, by its control's role and place."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote, urlsplit

from skfiy.model.commands import Owner
from skfiy.model.intents import Placement
from skfiy.policy.gates import (
    AddedWords,
    hazard_of,
    is_bin,
    is_command,
    is_filter_bar,
    is_title_like,
)
from skfiy.policy.hazards import Hazard
from skfiy.policy.phrases import length, plain

MAX_CHOICE_WORDS = 5
"""A longer choice describes a setting, as "Remove old files after 30 days" does."""
_FILE_NAME = re.compile(r"\S+\.\w{1,4}")
_VERB_KEYS = ("action", "do", "op", "cmd", "method", "_method", "mode")


def hazard_of_control(
    label: str, placement: Placement, owner: Owner, added: AddedWords
) -> Hazard | None:
    if placement.role == "disclosure":
        return None
    among_filters = placement.role == "form-reset" or is_filter_bar(placement.group)
    hazard = hazard_of(label, owner, among_filters=among_filters, added=added)
    return None if hazard and _only_names(label, placement) else hazard


def _only_names(label: str, placement: Placement) -> bool:
    """It takes two signs of three: it is one record, it is placed as a title, it reads as one."""
    if is_bin(label):
        return placement.role == "link" or (placement.role == "row" and placement.is_title)
    if placement.role not in ("link", "row", "item") or is_command(label):
        return False
    is_record = placement.role == "row" or _is_record(placement.address, label)
    return is_record + placement.is_title + is_title_like(label) >= 2


def _is_record(url: str, label: str) -> bool:
    return any(re.search(r"\d", each) or _is_slug(each, label) for each in _segments(url)[-1:])


def _is_slug(segment: str, label: str) -> bool:
    """Whether it only repeats a title or a file's name."""
    is_name = length(plain(label)) > 2 or _FILE_NAME.fullmatch(label)
    return bool(is_name) and plain(label) in plain(segment)


def _segments(url: str) -> list[str]:
    """Of the path, and of a route in the fragment."""
    parts = urlsplit(url)
    route = parts.fragment.partition("?")[0] if "/" in parts.fragment else ""
    return [unquote(each) for each in f"{parts.path}/{route}".split("/") if each]


def hazard_of_address(url: str, added: AddedWords, label: str = "") -> Hazard | None:
    """Of `/items/7/delete`, `/delete/7` and `?action=delete`; not of a slug made of `label`."""
    hazards = (hazard_of(each, "yours", added=added) for each in _verbs_in(url, label))
    return next(filter(None, hazards), None)


def _verbs_in(url: str, label: str) -> Iterator[str]:
    segments = _segments(url)
    has_id = any(map(str.isdigit, segments[-2:]))
    for segment in segments[-1 - has_id :]:
        is_place = is_bin(segment) and not has_id
        if not (is_place or _is_slug(segment, label) or is_title_like(segment)):
            yield segment
    yield from (value for key, value in parse_qsl(urlsplit(url).query) if key in _VERB_KEYS)


def hazard_of_choice(choice: str, added: AddedWords) -> Hazard | None:
    """Of an option, a radio button or a checkbox, when it is submitted."""
    is_short = length(plain(choice)) <= MAX_CHOICE_WORDS
    return hazard_of(choice, "yours", added=added) if is_short else None
