"""How an alpha stands to the git checkout."""

from skfiy.health.smoke_artifacts import RELEASE_FILE
from tools.programme.programs import run

FIX = "Run this in a git checkout of skfiy."


def is_at_head(commit: str) -> bool:
    """Committing the release's own evidence does not leave the release behind."""
    if run("git", "rev-parse", "HEAD", fix=FIX).stdout.strip() == commit:
        return True
    changed = run("git", "diff", "--name-only", commit, "HEAD", "--", fix=FIX, check=False)
    return changed.stdout.splitlines() == [RELEASE_FILE]
