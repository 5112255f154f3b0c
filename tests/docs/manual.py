"""Finds the manual's pages and the examples in them."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("development/*.md"))]


def examples(page, language, section=None):
    """Returns the page's code blocks in that language, or only those under one `##` heading."""
    path = page if isinstance(page, Path) else DOCS / f"{page}.md"
    text = path.read_text()
    if section:
        _, text = text.split(f"\n## {section}\n")
        text = text.partition("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
