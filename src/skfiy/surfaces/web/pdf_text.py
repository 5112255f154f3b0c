"""A program that reads a PDF from its standard input, and prints the text of its pages as JSON.

It is a process of its own, so that a PDF that hangs or crashes the parser can harm nothing else.
"""

import json
import resource
import sys
from contextlib import suppress

MAX_PAGES = 500
MAX_CHARACTERS = 2_000_000
MAX_MEMORY = 2_000_000_000
MAX_CPU_SECONDS = 60
"""This ends the process even if the daemon, which has a shorter limit, has died."""


def extract(data: bytes) -> tuple[list[str], str]:
    """Returns the text of each page, and the reason why any is missing."""
    import pypdfium2

    pages: list[str] = []
    try:
        for page in pypdfium2.PdfDocument(data):
            if len(pages) == MAX_PAGES or sum(map(len, pages)) > MAX_CHARACTERS:
                return pages, f"only its first {len(pages)} pages were read"
            # PDFium marks a hyphen at the end of a line with a control character.
            text = page.get_textpage().get_text_bounded().replace("\x02", "-")
            pages.append(text[:MAX_CHARACTERS].encode(errors="replace").decode())
            if len(text) > MAX_CHARACTERS:
                return pages, f"page {len(pages)} is too long"
    except pypdfium2.PdfiumError as error:
        return pages, "it needs a password" if "password" in str(error) else "it is damaged"
    return pages, ""


if __name__ == "__main__":
    for kind, limit in ((resource.RLIMIT_AS, MAX_MEMORY), (resource.RLIMIT_CPU, MAX_CPU_SECONDS)):
        with suppress(ValueError, OSError):  # macOS has no limit on memory.
            resource.setrlimit(kind, (limit, limit))
    json.dump(extract(sys.stdin.buffer.read()), sys.stdout)
