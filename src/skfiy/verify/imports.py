"""Follows an app's relative imports and finds those that are missing, for `verify check-inputs`."""

import ast
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from skfiy.model.elements import count
from skfiy.model.errors import BadInput
from skfiy.verify.commands import ProblemReport

MAX_MODULES = 20_000
MAX_MODULE_BYTES = 20 * 1024 * 1024
SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
SUPPORTED_SUFFIXES = (*SCRIPT_SUFFIXES, ".py", ".css", ".html", ".htm")
IMPLIED_ENDINGS = (*SCRIPT_SUFFIXES, ".json", *(f"/index{each}" for each in SCRIPT_SUFFIXES))
"""The endings that an import in a script may leave out."""
# Comments, regular expressions and strings are matched too, so that imports in them are skipped.
SCRIPT_IMPORT = re.compile(
    r"""//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)
    |(?<![\w$.])(?:from\s*|import\s*(?:\(\s*)?|require\s*\(\s*)(["'`])(?P<name>\.\.?(?:/[^"'`$\n]*)?)\1
    |[(=,:!&|?;]\s{0,8}/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n\[]){1,500}/
    |"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`(?:\\[\s\S]|[^`\\])*`?""",
    re.VERBOSE,
)
CSS_IMPORT = re.compile(
    r"""/\*[\s\S]*?(?:\*/|\Z)|@import\s*(?:url\(\s*)?["']?(?P<name>[^"')\s;]+)"""
)
NOT_RELATIVE_URL = re.compile(r"[a-zA-Z][\w+.-]*:|/|#")

RelativeImport = tuple[str, list[Path]]
"""An import as it is written, with the files that it could refer to, in order of priority."""


def check_imports(root: Path, entry: Path) -> ProblemReport:
    root, entry = root.resolve(), entry.resolve()
    if not (entry.is_file() and entry.is_relative_to(root)):
        raise BadInput("no_file", f"{entry} is not a file inside {root}.", "Give ROOT, then ENTRY.")
    if entry.suffix.lower() not in SUPPORTED_SUFFIXES:
        message = f"The imports of {entry.name} cannot be followed, so nothing would be checked."
        fix = f"Give a file that ends in {', '.join(SUPPORTED_SUFFIXES)}."
        raise BadInput("bad_path", message, fix)
    seen, pending, problems = {entry}, [entry], set()
    while pending:
        path = pending.pop()
        if len(seen) > MAX_MODULES or path.stat().st_size > MAX_MODULE_BYTES:
            limits = f"{MAX_MODULES:,} modules of {MAX_MODULE_BYTES:,} bytes"
            raise BadInput("bad_path", f"At {path}: the limits are {limits}.", "Check it in parts.")
        for name, candidates in _imports_of(path):
            found = next((each.resolve() for each in candidates if each.is_file()), None)
            if not found or not found.is_relative_to(root):
                why = "is outside the root" if found else "is missing"
                problems.add(f"{path.relative_to(root)}: {name} {why}")
            elif found not in seen:
                seen.add(found)
                pending.append(found)
    summary = f"{count(len(seen), 'module')} found, and {len(problems)} missing."
    return ProblemReport(not problems, sorted(problems), summary)


def _imports_of(path: Path) -> Iterator[RelativeImport]:
    suffix = path.suffix.lower()
    if suffix not in SUPPORTED_SUFFIXES:
        return
    try:
        text = path.read_text(encoding="utf-8-sig")
        if suffix == ".py":
            yield from _python_imports(ast.parse(text), path)
    except (ValueError, SyntaxError, RecursionError) as error:
        message = f"{path} cannot be read: {error}."
        raise BadInput("bad_encoding", message, "Correct it, and save it as UTF-8.") from error
    if suffix in SCRIPT_SUFFIXES:
        yield from _script_imports(text, path)
    elif suffix == ".css":
        yield from _url_imports([m["name"] for m in CSS_IMPORT.finditer(text) if m["name"]], path)
    elif suffix in (".html", ".htm"):
        page = _HtmlImportParser()
        page.feed(text)
        yield from _url_imports(page.urls, path)
        yield from _script_imports("\n".join(page.inline_scripts), path)


def _script_imports(text: str, path: Path) -> Iterator[RelativeImport]:
    for name in (match["name"] for match in SCRIPT_IMPORT.finditer(text) if match["name"]):
        base = path.parent / re.split(r"[?#]", name)[0]
        candidates = [base]
        # TypeScript imports a file by the name that it has once it is compiled.
        if "ts" in path.suffix and base.suffix == ".js":
            candidates += [base.with_suffix(".ts"), base.with_suffix(".tsx")]
        yield name, [*candidates, *(Path(f"{base}{ending}") for ending in IMPLIED_ENDINGS)]


def _url_imports(urls: list[str], path: Path) -> Iterator[RelativeImport]:
    for url in urls:
        if url and not NOT_RELATIVE_URL.match(url):
            yield url, [path.parent / unquote(re.split(r"[?#]", url)[0])]


def _python_imports(tree: ast.AST, path: Path) -> Iterator[RelativeImport]:
    for node in ast.walk(tree):
        if not (isinstance(node, ast.ImportFrom) and node.level):
            continue
        module, parents = node.module or "", [".."] * (node.level - 1)
        base, source = path.parent.joinpath(*parents, *module.split(".")), "." * node.level + module
        if module and not base.is_dir():
            yield source, [base.with_suffix(".py")]
            continue
        # A name that is imported from a package is a module, or is defined in its __init__.py.
        init = base / "__init__.py"
        init_text = init.read_text(errors="replace") if init.is_file() and init != path else ""
        for name in (alias.name for alias in node.names):
            candidates = [base / f"{name}.py", base / name / "__init__.py"]
            if re.search(rf"\b{re.escape(name)}\b|\*", init_text):
                candidates.append(init)
            yield f"{source} {name}", candidates


class _HtmlImportParser(HTMLParser):
    """Collects a page's inline scripts, and the URLs of its scripts and style sheets."""

    def __init__(self) -> None:
        super().__init__()
        self.urls: list[str] = []
        self.inline_scripts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: (value or "").strip() for name, value in attrs}
        if tag == "script":
            self.urls.append(values.get("src", ""))
        elif tag == "link" and values.get("rel", "").lower() in ("stylesheet", "modulepreload"):
            self.urls.append(values.get("href", ""))

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "script":
            self.inline_scripts.append(data)
