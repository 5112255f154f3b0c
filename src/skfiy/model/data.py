"""The base of all data that is stored or sent."""

from msgspec import Struct

SCHEMA_VERSION = 1


class Data(Struct, rename="camel"):
    """A record whose fields have camelCase names in JSON."""


class Sparse(Data, omit_defaults=True):
    """A record that leaves its default values out of JSON."""


def camel_case(name: str) -> str:
    """Returns the JSON key for a field's name."""
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
