import re
import shlex

import pytest

from skfiy.fronts.cli.catalogue import LOCAL_COMMANDS
from skfiy.fronts.cli.parser import parse
from tests.docs.manual import CHECKOUT, DOCS, PAGES, examples
from tools.write_reference import PAGE, reference


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    assert PAGE.read_text() == reference(), "Run: python -m tools.write_reference"


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, CHECKOUT / "CHANGELOG.md"]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    index = (DOCS / "README.md").read_text()
    names = [page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")]
    assert [name for name in names if f"({name})" not in index] == ["README.md"]


def test_every_page_that_the_code_mentions_exists():
    mentioned = {
        name
        for pattern in ("benchmarks/**/*.py", "scripts/*", "src/**/*.py", "tools/**/*.py")
        for path in CHECKOUT.glob(pattern)
        for name in re.findall(r"\bdocs/([\w/]+\.md)", path.read_text())
    }
    assert "verify.md" in mentioned
    assert [name for name in mentioned if not (DOCS / name).exists()] == []


def test_every_error_code_is_listed():
    source = "".join(path.read_text() for path in (CHECKOUT / "src").rglob("*.py"))
    codes = set(re.findall(r'\b(?:BadInput|Refused|Fault)\(\s*"([a-z_]+)"', source))
    listed = set(re.findall(r"`(\w+)`", (DOCS / "commands.md").read_text()))
    assert ("usage" in codes, codes - listed) == (True, set())


@pytest.mark.parametrize(
    "line",
    [
        line
        for page in PAGES
        for example in examples(page, "(?:sh|console)")
        for line in re.findall(r"^(?:\$ )?skfiy (.*?)(?: <<.*| &)?$", example, re.MULTILINE)
    ],
)
def test_every_command_in_an_example_is_well_formed(line):
    words = shlex.split(line, comments=True)
    if words[0] not in {name.split()[0] for name in LOCAL_COMMANDS}:
        invocation = parse(words)
        assert isinstance(invocation.command(), invocation.operation.command)


def test_every_file_that_the_architecture_names_exists():
    text = (CHECKOUT / "docs/architecture.md").read_text()
    paths = set(re.findall(r"`((?:\w+/)+[\w.]+\.\w+)`", text))
    roots = (CHECKOUT, CHECKOUT / "src/skfiy")
    assert "core/step.py" in paths
    assert [path for path in paths if not any((root / path).is_file() for root in roots)] == []
