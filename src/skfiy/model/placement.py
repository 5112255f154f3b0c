"""A control's role and place, which a gate weighs with its words."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["command", "disclosure", "form-reset", "link", "row", "item"]
"""A `link` only leads to an address, a `row` is of a table or tree, an `item` is all else that
is no button. Whatever may act is a `command`."""


@dataclass(frozen=True)
class Placement:
    role: Role = "command"
    is_title: bool = False
    """It is a heading, or the first text of its row or list item."""
    address: str = ""
    """Where its link leads, or its form is sent."""
    group: str = ""
    """The name of the toolbar, group or list that it is in."""
