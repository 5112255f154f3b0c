"""All that a provider can say. Nothing in it opens a gate."""

from functools import cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from skfiy.model.actions import Action
from skfiy.model.commands import ShortText, Text
from skfiy.model.data import Data

MAX_INTENTS = 4
Said = Annotated[str, Meta(min_length=1, max_length=8000)]


class Proposal(Data, kw_only=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower):
    pass


class Answer(Proposal):
    text: Said


class Question(Proposal):
    text: Said


class Refuse(Proposal):
    text: Said


class Recall(Proposal):
    """Asks to be shown what earlier tasks found, and so gives up the right to plan."""


class Operate(Proposal):
    surface: Literal["web", "app", "terminal", "files"]
    goal: ShortText
    target: ShortText | None = None
    launch: ShortText | None = None
    done_when: tuple[ShortText, ...] = ()


class Screenshot(Proposal):
    app: ShortText | None = None


class Supervise(Proposal):
    session: ShortText


Intent = Operate | Screenshot | Supervise


class Plan(Proposal):
    intents: Annotated[tuple[Intent, ...], Meta(min_length=1, max_length=MAX_INTENTS)]


class Act(Proposal):
    action: Action
    ref: ShortText | None = None
    name: ShortText | None = None
    text: Text | None = None
    secret: Literal["username", "password", "otp", "token", "secret", "code", "card"] | None = None
    key: ShortText | None = None
    url: ShortText | None = None
    tab: ShortText | None = None
    to_ref: ShortText | None = None
    file: tuple[ShortText, ...] = ()
    to: ShortText | None = None
    by: ShortText | None = None
    expect: tuple[ShortText, ...] = ()


class Look(Proposal):
    find: ShortText | None = None


class Finish(Proposal):
    outcome: Literal["pass", "fail", "blocked"]
    summary: Said
    expect: tuple[ShortText, ...] = ()


Move = Act | Look | Finish


# A schema for structured output must have an object at its root.
class Reply(Data, forbid_unknown_fields=True):
    pass


class Opening(Reply):
    proposal: Answer | Question | Refuse | Recall | Plan


class Recollection(Reply):
    proposal: Answer | Question


class NextMove(Reply):
    proposal: Move


R = TypeVar("R", bound=Reply)
_KEPT = ("type", "enum", "items", "anyOf", "$ref")


@cache
def schema_of(reply: type[Reply]) -> dict[str, Any]:
    """In the subset of JSON Schema that strict structured output takes."""
    parts = {name: _strict(part) for name, part in msgspec.json.schema(reply)["$defs"].items()}
    return {**parts.pop(reply.__name__), "$defs": parts}


def _strict(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_strict, schema))
    if not isinstance(schema, dict):
        return schema
    kept = {key: _strict(schema[key]) for key in _KEPT if key in schema}
    if "enum" in kept:
        kept["type"] = "string"
    if fields := schema.get("properties"):
        kept["properties"] = {name: _strict(field) for name, field in fields.items()}
        kept |= {"required": list(fields), "additionalProperties": False}
    return kept
