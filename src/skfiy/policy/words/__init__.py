"""The words that gates know, one TOML file a language. `phrases.py` explains their notation.

Every language is tried on every text, as a page's declared language is often wrong. A file's
`[terms]` are patterns that its lists use as `<name>`. The lists:

    deletes      destroys, whatever it is applied to
    removes      deletes, unless it is applied to `filters`
    clears       deletes, unless it stands alone or is applied to `filters` or `views`
    resets       resets, with the same exceptions
    restores     goes back to the defaults, unless of `filters` or `views`
    revokes, ends
    changes_account, pays, sends, subscribes, grants, saves
                 gated only in a third party's app
    will_delete, will_commit
                 how a question announces it, besides the words above

    stores       what is kept, such as files: no exception holds beside these
    filters      what only filters or formats
    filter_bars  the whole name of a group of such things
    views        what can be cleared or reset at no loss
    commanding   marks a command, as against a title: "this", "selected"; so does `everything`
    look_alikes  struck out before the gated words are sought
    bins         the place for deleted things, beside which a bin icon is no delete button

    assent       says yes to a question; `refusal` takes that back
    proceeds     carries out what was chosen beside it, as does `assent`
    submit       sends a sign-in; `side_doors` take that back
    lead_ins     may stand before the start of a clause
    variants     pairs of characters, of which the first is read as the second
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_TERM = re.compile(r"<([a-z]+)>")


@cache
def languages() -> dict[str, dict[str, Any]]:
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return {file.stem: tomllib.loads(file.read_text("utf-8")) for file in files}


def word_lists(name: str) -> list[str]:
    """The list of this name in each language that has one."""
    return [_expanded(words, name) for words in languages().values() if name in words]


def _expanded(words: dict[str, Any], name: str) -> str:
    return _TERM.sub(lambda term: words["terms"][term[1]], words[name])
