"""How much a removal takes: a few named files, what a tool makes again, or whole folders."""

import re
from collections.abc import Sequence

from skfiy.policy.shell.options import split
from skfiy.policy.shell.uses import CHANGES, DESTROYS, Use
from skfiy.policy.shell.words import SPLIT, WHOLE, Word

# `build`, `dist` and `target` are not here, as people keep their own work under those names too.
_CACHES = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|nox|venv|cache|coverage|nyc_output|turbo)"
    r"|\.(next|nuxt|svelte-kit|vite|parcel-cache|sass-cache|eslintcache|DS_Store)"
    r"|node_modules|htmlcov|coverage|[^/]+\.(egg-info|py[co]|o|class)"
)
_LEFTOVERS = re.compile(r"[^/]*(\.(log|tmp|temp|bak|orig|rej|sw[op]|aux)|~)")
"""Nothing makes these again, but to clear one folder of them is routine."""
_LOCK_FILES = re.compile(r"package-lock\.json|pnpm-lock\.yaml|\w+\.lockb?")
"""They go with a cache, and -r adds nothing to the removal of one file."""
# `*`, `.*`, `*.*`, `[a-z]*` and `*.py`, but not `draft-*.png`.
_EVERY_NAME = re.compile(r"([*?.]|\[[^\]]*\])+|\*+(\.[\w*]+)+")


def is_disposable(word: Word) -> bool:
    """It names what a tool makes again: a cache, something in one, or a compiled file."""
    *folders, name = parts = word.text.rstrip("/").split("/")
    if (
        SPLIT in word.template
        or ".." in parts
        or WHOLE in word.template.rstrip("/").rpartition("/")[2]
    ):
        return False
    # After a cache's name, an expansion could lead out of it again.
    is_known = word.is_literal or (name == "*" and not word.is_computed)
    is_inside = is_known and any(map(_CACHES.fullmatch, folders))
    return is_inside or bool(_CACHES.fullmatch(name))


def is_sweeping(word: Word) -> bool:
    """It is a wildcard for all of a folder's files, or for all of a type."""
    name = word.text.rstrip("/").rpartition("/")[2]
    is_wild = not word.is_literal and "*" in name
    return is_wild and bool(_EVERY_NAME.fullmatch(name)) and not _LEFTOVERS.fullmatch(name)


def remove(args: Sequence[Word]) -> Use:
    options = split(args)
    at_stake = [word for word in options.operands if not is_disposable(word)]
    if options.find("-r -R --recursive --no-preserve-root"):
        trees = [word for word in at_stake if not _LOCK_FILES.fullmatch(word.template)]
        return Use(DESTROYS if trees or not options.operands else CHANGES, trees=args)
    return Use(DESTROYS if any(map(is_sweeping, at_stake)) else CHANGES, removes=at_stake)


def truncate(args: Sequence[Word]) -> Use:
    return remove([Word("--"), *split(args, "-s -r --size --reference").operands])
